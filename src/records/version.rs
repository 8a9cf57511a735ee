//! The `format` field of every stored record.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// Writes `N`, and refuses to read any other number.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Format<const N: u32>;

impl<const N: u32> Serialize for Format<N> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_u32(N)
    }
}

impl<'de, const N: u32> Deserialize<'de> for Format<N> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match u32::deserialize(deserializer)? {
            found if found == N => Ok(Self),
            found => Err(de::Error::custom(format!(
                "this is format {found}, and this release reads format {N}; upgrade understudy"
            ))),
        }
    }
}

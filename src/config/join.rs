//! `[[log.join]]`: facts about a request that came later, in another file.

use schemars::JsonSchema;
use serde::Deserialize;

use super::source::{At, Source};
use super::vocabulary::ROW;
use crate::expr::Expr;
use crate::util::error::Result;

/// A file whose rows are added to the log's.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct RawJoin {
    /// `row.NAME` is the matching row, or none.
    name: String,
    /// Files, folders or glob patterns, relative to the config.
    paths: Vec<String>,
    /// An expression on a row of the log.
    on: At<String>,
    /// An expression on a row of `paths`. The two rows match where it equals `on`.
    key: At<String>,
}

#[derive(Debug, Clone)]
pub struct Join {
    pub place: String,
    pub name: String,
    pub paths: Vec<String>,
    pub on: Expr,
    pub key: Expr,
}

impl Join {
    pub(super) fn check_all(all: &[At<RawJoin>], source: &Source) -> Result<Vec<Self>> {
        let check = |(index, raw): (usize, &At<RawJoin>)| {
            let on = source.expr(&raw.on, ROW)?;
            let is_new = !raw.name.is_empty()
                && all[..index].iter().all(|other| other.name != raw.name)
                && on
                    .reads()
                    .iter()
                    .all(|read| read.path.get(1) != Some(&raw.name));
            source.require(
                is_new,
                raw,
                "a join needs a `name` of its own, which `on` does not read",
            )?;
            source.require(!raw.paths.is_empty(), raw, "a join needs `paths`")?;
            Ok(Self {
                place: source.place(raw),
                name: raw.name.clone(),
                paths: raw.paths.clone(),
                on,
                key: source.expr(&raw.key, ROW)?,
            })
        };
        all.iter().enumerate().map(check).collect()
    }
}

//! What an arm asks of the machine that runs it: `speed`, `bench_speed`, `memory` and `hosted`.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;

use super::arm::RawArm;
use super::source::{At, Source};
use crate::records::capacity::Speed;
use crate::util::error::Result;

/// `prefill` and `decode`, or a `llama_bench` file.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct RawSpeed {
    /// Prompt tokens a second, for a request that has the machine to itself.
    prefill: Option<f64>,
    /// Generated tokens a second, likewise.
    decode: Option<f64>,
    /// A file written by `llama-bench -o json` or `-o jsonl`.
    llama_bench: Option<String>,
    /// Picks among that file's results by field, as in `{ model_filename = "9b" }`.
    #[serde(default)]
    select: serde_json::Map<String, serde_json::Value>,
}

/// GiB of GPU memory.
#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Memory {
    /// The weights, and whatever else is the same for any number of slots.
    pub weights: f64,
    /// The context of one slot.
    #[serde(default)]
    pub context: f64,
}

#[derive(Debug, Clone, Default)]
pub struct Hardware {
    /// On production's machine.
    pub speed: Option<SpeedSource>,
    /// On another machine, where production's model was measured too.
    pub bench_speed: Option<SpeedSource>,
    pub memory: Option<Memory>,
    /// It runs elsewhere, and takes no slot.
    pub hosted: bool,
}

#[derive(Debug, Clone)]
pub enum SpeedSource {
    Given(Speed),
    LlamaBench {
        path: PathBuf,
        select: serde_json::Map<String, serde_json::Value>,
    },
}

impl Hardware {
    pub(super) fn check(raw: &RawArm, source: &Source<'_>) -> Result<Self> {
        let speed = |raw: &Option<At<RawSpeed>>| {
            let checked = raw.as_ref().map(|raw| SpeedSource::check(raw, source));
            checked.transpose()
        };
        if let Some(memory) = &raw.memory {
            let sizes = [memory.weights, memory.context];
            if !sizes.iter().all(|size| size.is_finite() && *size >= 0.0) {
                return Err(source.error(memory, "`weights` and `context` are GiB, from 0 up"));
            }
        }
        Ok(Self {
            speed: speed(&raw.speed)?,
            bench_speed: speed(&raw.bench_speed)?,
            memory: raw.memory.as_deref().copied(),
            hosted: raw.hosted,
        })
    }

    pub fn has_speed(&self) -> bool {
        self.speed.is_some() || self.bench_speed.is_some()
    }
}

impl SpeedSource {
    fn check(raw: &At<RawSpeed>, source: &Source<'_>) -> Result<Self> {
        let is_speed = |speed: f64| speed.is_finite() && speed > 0.0;
        match (raw.prefill, raw.decode, &raw.llama_bench) {
            (Some(prefill), Some(decode), None) if raw.select.is_empty() => {
                if !is_speed(prefill) || !is_speed(decode) {
                    return Err(source.error(raw, "a speed is tokens a second, above 0"));
                }
                Ok(Self::Given(Speed { prefill, decode }))
            }
            (None, None, Some(file)) => Ok(Self::LlamaBench {
                path: source.resolve(file),
                select: raw.select.clone(),
            }),
            _ => Err(source.error(
                raw,
                "a speed is either `{ prefill = 749, decode = 42.6 }` or \
                 `{ llama_bench = \"bench.json\" }`",
            )),
        }
    }
}

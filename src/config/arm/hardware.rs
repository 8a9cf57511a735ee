//! What an arm asks of the machine that runs it: `speed`, `bench_speed`, `memory` and `hosted`.

use std::path::PathBuf;

use super::raw::{Memory, RawArm, RawSpeed};
use crate::config::source::{At, Source, is_amount, optional};
use crate::records::capacity::Speed;
use crate::util::error::Result;

#[derive(Debug, Clone, Default)]
pub struct Hardware {
    /// Its speed on production's machine.
    pub speed: Option<SpeedSource>,
    /// Its speed on another machine, where production's model was measured too.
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
    pub(super) fn check(raw: &RawArm, source: &Source) -> Result<Self> {
        let speed = |key| optional(key, |raw| SpeedSource::check(raw, source));
        let is_size = |memory: Memory| is_amount(memory.weights) && is_amount(memory.context);
        let rule = "`weights` and `context` are GiB, from 0 up";
        let memory = source.valid(&raw.memory, is_size, rule)?;
        Ok(Self {
            speed: speed(&raw.speed)?,
            bench_speed: speed(&raw.bench_speed)?,
            memory,
            hosted: raw.hosted,
        })
    }

    pub fn has_speed(&self) -> bool {
        self.speed.is_some() || self.bench_speed.is_some()
    }
}

impl SpeedSource {
    fn check(raw: &At<RawSpeed>, source: &Source) -> Result<Self> {
        let is_speed = |speed: f64| speed.is_finite() && speed > 0.0;
        match (raw.prefill, raw.decode, &raw.llama_bench) {
            (Some(prefill), Some(decode), None) if raw.select.is_empty() => {
                let rule = "a speed is tokens a second, above 0";
                source.require(is_speed(prefill) && is_speed(decode), raw, rule)?;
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

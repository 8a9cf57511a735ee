//! How long one model call would take on production's machine, with nothing else running.

use std::collections::HashMap;

use super::history::History;
use super::request::Tokens;
use super::speed;
use super::spread::Spread;
use crate::config::{Arm, Capacity, Config};
use crate::records::LOGGED;
use crate::records::capacity::Speed;
use crate::util::error::{Error, Result};

/// What production's model made of the same request.
#[derive(Debug, Clone, Copy, Default)]
pub struct Baseline {
    pub alone: Option<f64>,
    pub tokens: Option<Tokens>,
}

/// Each arm's service time, by the arm's name.
pub type ServiceTimes<'a> = HashMap<&'a str, ServiceTime>;

/// Where an arm's times come from.
#[derive(Debug, Clone, Copy)]
pub struct ServiceTime {
    pub hosted: bool,
    source: Source,
    margin: f64,
}

#[derive(Debug, Clone, Copy)]
enum Source {
    Log,
    Speed {
        speed: Speed,
        carried: bool,
        calibration: Option<Calibration>,
    },
    /// The replay's timings: as measured on production's machine, times `time_ratio` on another, and
    /// either where that is unknown.
    Replay {
        time_ratio: Option<f64>,
        on_production: Option<bool>,
    },
}

/// Production's speed, and the seconds of a logged request that it leaves unexplained on average.
#[derive(Debug, Clone, Copy)]
struct Calibration {
    speed: Speed,
    overhead: f64,
}

/// Finds where each arm's times come from. `time_ratio` is production's logged time over its time in the replay.
pub fn of_arms<'a>(
    config: &'a Config,
    capacity: &Capacity,
    history: &History,
    time_ratio: Option<f64>,
) -> Result<ServiceTimes<'a>> {
    let production = capacity.arm(&config.arms, LOGGED);
    let given = production.and_then(|arm| arm.hardware.speed.as_ref());
    let given = given.map(speed::load).transpose()?;
    let service_time = |source, hosted| ServiceTime {
        hosted,
        source,
        margin: capacity.speed_margin,
    };
    let of_log = service_time(Source::Log, capacity.production_is_hosted);
    let mut service_times = HashMap::from([(LOGGED, of_log)]);
    for arm in config.arms.values() {
        let hosted = arm.hardware.hosted;
        let source = if let Some(own) = &arm.hardware.speed {
            Source::Speed {
                speed: speed::load(own)?,
                carried: false,
                calibration: given
                    .filter(|_| !hosted)
                    .and_then(|s| calibrate(s, history)),
            }
        } else if let Some(bench) = &arm.hardware.bench_speed {
            carried(arm, speed::load(bench)?, production, given, history)?
        } else {
            let on_production = hosted.then_some(true).or(capacity.replayed_on_production);
            Source::Replay {
                time_ratio,
                on_production,
            }
        };
        service_times.insert(&arm.name, service_time(source, hosted));
    }
    Ok(service_times)
}

fn carried(
    arm: &Arm,
    bench: Speed,
    production: Option<&Arm>,
    given: Option<Speed>,
    history: &History,
) -> Result<Source> {
    let lacks = |what: &str| {
        Error::input(format!(
            "{}: `bench_speed` is carried over by its ratio to production's model, whose arm needs \
             {what}; that arm is the control's, or else `[capacity] production`",
            arm.place
        ))
    };
    let production_bench = production.and_then(|arm| arm.hardware.bench_speed.as_ref());
    let production_bench =
        production_bench.ok_or_else(|| lacks("a `bench_speed` from the same machine"))?;
    let base = given.or(history.speed);
    let base = base.ok_or_else(|| lacks("a `speed`, since none can be fitted to the log"))?;
    Ok(Source::Speed {
        speed: speed::carry(bench, speed::load(production_bench)?, base),
        carried: true,
        calibration: calibrate(base, history),
    })
}

fn calibrate(speed: Speed, history: &History) -> Option<Calibration> {
    let rows = history.alone.iter().zip(&history.tokens);
    let count = rows.len() as f64;
    let unexplained =
        rows.map(|(alone, tokens)| f64::from(*alone) - speed::seconds(speed, *tokens));
    (count > 0.0).then(|| Calibration {
        speed,
        overhead: (unexplained.sum::<f64>() / count).max(0.0),
    })
}

impl ServiceTime {
    /// The time of a call that took `latency` in the replay, unless its source lacks an input.
    pub fn seconds(
        &self,
        latency: Option<f64>,
        tokens: Option<Tokens>,
        baseline: Baseline,
    ) -> Option<Spread> {
        match self.source {
            Source::Log => baseline.alone.map(Spread::exact),
            Source::Speed {
                speed,
                carried,
                calibration,
            } => {
                let plain = speed::seconds(speed, tokens.or(baseline.tokens)?);
                Some(match calibration.and_then(|c| c.apply(plain, baseline)) {
                    Some(calibrated) if !carried => calibrated,
                    other => other
                        .unwrap_or(Spread::exact(plain))
                        .with_margin(self.margin),
                })
            }
            Source::Replay {
                time_ratio,
                on_production,
            } => {
                let measured = Spread::exact(latency?);
                Some(match on_production {
                    Some(true) => measured,
                    Some(false) => (measured * time_ratio?).with_margin(self.margin),
                    None => {
                        let carried = measured * time_ratio.unwrap_or(1.0);
                        measured.covering(carried).with_margin(self.margin)
                    }
                })
            }
        }
    }

    pub fn speed(&self) -> Option<Speed> {
        match self.source {
            Source::Speed { speed, .. } => Some(speed),
            Source::Log | Source::Replay { .. } => None,
        }
    }

    pub fn is_estimate(&self) -> bool {
        match self.source {
            Source::Log => false,
            Source::Speed { carried, .. } => carried,
            Source::Replay { on_production, .. } => on_production != Some(true),
        }
    }

    pub fn describe(&self) -> &'static str {
        match self.source {
            Source::Log => "the log",
            Source::Speed { carried: true, .. } => {
                "tokens and a speed carried from another machine"
            }
            Source::Speed { .. } => "tokens and speed",
            Source::Replay {
                on_production: Some(false),
                ..
            } => "replay timings carried from another machine",
            Source::Replay { .. } => "replay timings",
        }
    }

    /// What to do about a call that it cannot time.
    pub fn needs(&self) -> &'static str {
        match self.source {
            Source::Log => "the log has no service times; set `[capacity] service`",
            Source::Speed { .. } => {
                "a speed needs token counts; set both `prompt_tokens` and `completion_tokens`"
            }
            Source::Replay {
                time_ratio: None,
                on_production: Some(false),
            } => "carrying replay timings over needs a control, and service times in the log",
            Source::Replay { .. } => {
                "it has no timings; give it a `speed`, or replay it against a server"
            }
        }
    }
}

impl Calibration {
    /// Scales production's logged time by the ratio of the speeds. The range allows that the
    /// overhead stays as it is, however fast the model.
    fn apply(self, plain: f64, baseline: Baseline) -> Option<Spread> {
        let logged = baseline.alone?;
        let expected = speed::seconds(self.speed, baseline.tokens?);
        let scaled = logged * plain / expected;
        let with_overhead = logged * (plain + self.overhead) / (expected + self.overhead);
        Some(Spread::between(scaled, scaled, with_overhead))
    }
}

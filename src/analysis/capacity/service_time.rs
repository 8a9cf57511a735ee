//! How long one model call would take on production's machine, with nothing else running.

use std::collections::HashMap;

use super::history::History;
use super::request::Tokens;
use super::speed;
use crate::config::{Arm, Capacity, Config};
use crate::records::LOGGED;
use crate::records::capacity::Speed;
use crate::stats::Bounded;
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
    /// Tokens at a speed that was measured on production's machine.
    Speed(Speed, Option<Calibration>),
    /// Tokens at a speed that was carried over from another machine.
    CarriedSpeed(Speed, Option<Calibration>),
    /// The timings of a replay on production's machine.
    Replay,
    /// The timings of a replay on another machine, times the ratio that the control showed.
    CarriedReplay(Option<f64>),
    /// The timings of a replay that may have run on either, so that the range allows for both.
    UnplacedReplay(Option<f64>),
}

/// Production's speed, and the seconds of a logged request that it leaves unexplained on average.
#[derive(Debug, Clone, Copy)]
struct Calibration {
    speed: Speed,
    overhead: f64,
}

/// Finds where each arm's times come from.
///
/// `time_ratio` is production's logged time over its time in the replay.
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
            let production = given.filter(|_| !hosted);
            let calibration = production.and_then(|speed| calibrate(speed, history));
            Source::Speed(speed::load(own)?, calibration)
        } else if let Some(bench) = &arm.hardware.bench_speed {
            carried(arm, speed::load(bench)?, production, given, history)?
        } else {
            match hosted.then_some(true).or(capacity.replayed_on_production) {
                Some(true) => Source::Replay,
                Some(false) => Source::CarriedReplay(time_ratio),
                None => Source::UnplacedReplay(time_ratio),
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
    let speed = speed::carry(bench, speed::load(production_bench)?, base);
    Ok(Source::CarriedSpeed(speed, calibrate(base, history)))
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
    ) -> Option<Bounded> {
        let at_speed = |speed, calibration: Option<Calibration>| {
            let plain = speed::seconds(speed, tokens.or(baseline.tokens)?);
            let calibrated = calibration.and_then(|it| it.apply(plain, baseline));
            Some((Bounded::exact(plain), calibrated))
        };
        let measured = latency.map(Bounded::exact);
        let unconfirmed = |seconds: Bounded| seconds.with_margin(self.margin);
        Some(match self.source {
            Source::Log => Bounded::exact(baseline.alone?),
            Source::Speed(speed, calibration) => {
                let (plain, calibrated) = at_speed(speed, calibration)?;
                calibrated.unwrap_or(unconfirmed(plain))
            }
            Source::CarriedSpeed(speed, calibration) => {
                let (plain, calibrated) = at_speed(speed, calibration)?;
                unconfirmed(calibrated.unwrap_or(plain))
            }
            Source::Replay => measured?,
            Source::CarriedReplay(ratio) => unconfirmed(measured? * ratio?),
            Source::UnplacedReplay(ratio) => {
                unconfirmed(measured?.covering(measured? * ratio.unwrap_or(1.0)))
            }
        })
    }

    pub fn speed(&self) -> Option<Speed> {
        match self.source {
            Source::Speed(speed, _) | Source::CarriedSpeed(speed, _) => Some(speed),
            _ => None,
        }
    }

    /// Whether its times may come from another machine than production's.
    pub fn is_estimate(&self) -> bool {
        !matches!(
            self.source,
            Source::Log | Source::Speed(..) | Source::Replay
        )
    }

    pub fn describe(&self) -> &'static str {
        match self.source {
            Source::Log => "the log",
            Source::Speed(..) => "tokens and speed",
            Source::CarriedSpeed(..) => "tokens and a speed carried from another machine",
            Source::Replay | Source::UnplacedReplay(_) => "replay timings",
            Source::CarriedReplay(_) => "replay timings carried from another machine",
        }
    }

    /// What to do about a call that it cannot time.
    pub fn needs(&self) -> &'static str {
        match self.source {
            Source::Log => "the log has no service times; set `[capacity] service`",
            Source::Speed(..) | Source::CarriedSpeed(..) => {
                "a speed needs token counts; set both `prompt_tokens` and `completion_tokens`"
            }
            Source::CarriedReplay(None) => {
                "carrying replay timings over needs a control, and service times in the log"
            }
            _ => "it has no timings; give it a `speed`, or replay it against a server",
        }
    }
}

impl Calibration {
    /// Scales production's logged time by the ratio of the speeds. The range allows that the
    /// overhead stays as it is, however fast the model.
    fn apply(self, plain: f64, baseline: Baseline) -> Option<Bounded> {
        let logged = baseline.alone?;
        let expected = speed::seconds(self.speed, baseline.tokens?);
        let scaled = logged * plain / expected;
        let with_overhead = logged * (plain + self.overhead) / (expected + self.overhead);
        Some(Bounded::between(scaled, scaled, with_overhead))
    }
}

//! A race's settings: numbers of paths, each from never stopping down to a low bar.

use super::calibration;
use super::sweep::{Sequence, StoredRun, Sweep, THRESHOLDS};
use crate::config::spelling::quoted;
use crate::config::{self, Arm};
use crate::records::tuning::{Calibration, Pipeline, Setting};
use crate::records::{Race, Trace};
use crate::scoring::{Missing, Outcome};
use crate::util::error::{Error, Result};

/// Each number of paths takes a share of the error, so they thin out as one more matters less.
const PATHS: [usize; 12] = [1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 64, 128];

pub struct RaceSweep<'a> {
    stored: &'a StoredRun<'a>,
    settings: &'a config::Race,
    races: Vec<Result<Race, Missing>>,
}

impl<'a> RaceSweep<'a> {
    pub fn new(stored: &'a StoredRun<'a>, arm: &Arm, settings: &'a config::Race) -> Result<Self> {
        if settings.rule.stop.is_some() {
            return Err(Error::input(format!(
                "{}: the race `{}` stopped early, so its other paths are unknown; set `stop = \
                 false`, run once more, and then tune",
                arm.place, arm.name
            )));
        }
        let race = |case| match stored.reply(&arm.name, case)?.trace.map(|trace| *trace) {
            Some(Trace::Race(race)) => Ok(race),
            _ => Err(Missing::Failed("its paths were not stored".to_owned())),
        };
        Ok(Self {
            stored,
            settings,
            races: stored.cases().map(race).collect(),
        })
    }

    /// A bar that no score lies just above changes nothing, and is left out.
    fn stops(&self, paths: usize) -> Vec<Option<f64>> {
        let mut stops = vec![None];
        let mut run_before = self.paths_run(None, paths);
        for stop in THRESHOLDS.map(Some) {
            let run = self.paths_run(stop, paths);
            if run < run_before {
                stops.push(stop);
            }
            run_before = run;
        }
        stops
    }

    fn paths_run(&self, stop: Option<f64>, paths: usize) -> usize {
        let races = self.races.iter().flatten();
        races.map(|race| race.under(stop, paths).paths.len()).sum()
    }

    fn rule_of(&self, setting: &Setting) -> (Option<f64>, usize) {
        match *setting {
            Setting::Race { paths, stop } => (stop, paths),
            Setting::Cascade { .. } => (None, self.settings.rule.paths),
        }
    }
}

impl Sweep for RaceSweep<'_> {
    fn pipeline(&self) -> Pipeline {
        Pipeline::Race
    }

    fn sequences(&self) -> Result<Vec<Sequence>> {
        let most = self.settings.rule.paths;
        let sequence = |paths| Sequence {
            settings: self
                .stops(paths)
                .into_iter()
                .map(|stop| Setting::Race { paths, stop })
                .collect(),
            held_out: None,
        };
        let fewer = PATHS.into_iter().filter(|paths| *paths < most);
        Ok(fewer.chain([most]).map(sequence).collect())
    }

    fn answers(&self, setting: &Setting) -> Result<Vec<Outcome>> {
        let (stop, paths) = self.rule_of(setting);
        let answer = |(case, race): (usize, &Result<Race, Missing>)| match race
            .as_ref()
            .map(|race| race.under(stop, paths).into_reply())
        {
            Ok(Some(reply)) => self
                .stored
                .score(&self.settings.thinker, case, reply)
                .map(Ok),
            Ok(None) => Ok(Err(Missing::Failed(
                "none of these paths came back".to_owned(),
            ))),
            Err(cause) => Ok(Err(cause.clone())),
        };
        self.races.iter().enumerate().map(answer).collect()
    }

    fn definition(&self, setting: &Setting) -> String {
        let config::Race {
            thinker,
            judge,
            rule,
            temperature,
        } = self.settings;
        let (stop, paths) = self.rule_of(setting);
        let stop = stop.map_or("false".to_owned(), |stop| stop.to_string());
        format!(
            "race = {{ thinker = {}, judge = {}, paths = {paths}, stop = {stop}, temperature = \
             {temperature:?}, anchor = {}, parallel = {} }}",
            quoted(thinker),
            quoted(judge),
            rule.anchor,
            rule.parallel
        )
    }

    fn calibration(&self) -> Result<Vec<Calibration>> {
        let mut cases = Vec::new();
        for (case, race) in self.races.iter().enumerate() {
            let mut scored = Vec::new();
            for path in race.iter().flat_map(|race| &race.paths) {
                if let Some(confidence) = path.confidence() {
                    let score =
                        self.stored
                            .score(&self.settings.thinker, case, path.reply.clone())?;
                    scored.push((confidence, self.stored.is_good(case, &score)));
                }
            }
            cases.push(race.is_ok().then_some(scored));
        }
        Ok(calibration::table(
            &self.stored.comparison.estimator,
            &THRESHOLDS,
            &cases,
        ))
    }

    fn notes(&self) -> Vec<String> {
        Vec::new()
    }
}

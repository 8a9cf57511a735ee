//! A process that generates traffic, and samples of the logs that it leaves.

use rand::RngExt;
use rand::distr::{Distribution, weighted::WeightedIndex};
use rand_chacha::ChaCha8Rng;

use crate::records::draw_key;
use crate::sample::draw::{Draw, Drawn, Key};
use crate::stats::{Design, Fit, Observation, Scale, StratumFacts, Unit};

/// Requests that behave alike.
#[derive(Debug, Clone, Copy)]
pub struct Kind {
    pub stratum: usize,
    /// Logged rows to expect.
    pub rows: f64,
    /// The chance that a request is logged.
    pub logged: f64,
    /// The chance of being in the gate's domain.
    pub inside: f64,
    /// The chances of the values 1 and -1.
    pub fault: f64,
    pub fix: f64,
}

#[derive(Debug, Clone)]
pub struct Population {
    pub kinds: Vec<Kind>,
    /// Per stratum.
    pub takes: Vec<usize>,
    /// Posts in a thread, and the chance that a post shares its thread's luck.
    pub threads: Option<(usize, f64)>,
    /// The chance that a faulty answer, and that any other, never arrives.
    pub missing: (f64, f64),
}

struct Row {
    logged: f64,
    thread: Option<usize>,
    observation: Observation,
}

pub struct Sample {
    pub scale: Scale,
    pub observations: Vec<Observation>,
    design: Design,
    strata: usize,
}

impl Population {
    /// The mean value over all requests in the domain, logged or not.
    pub fn truth(&self) -> f64 {
        let requests = |kind: &Kind| kind.rows / kind.logged * kind.inside;
        let score = |kind: &Kind| requests(kind) * (kind.fault - kind.fix);
        self.kinds.iter().map(score).sum::<f64>() / self.kinds.iter().map(requests).sum::<f64>()
    }

    pub fn with_faults_times(&self, factor: f64) -> Self {
        let mut changed = self.clone();
        for kind in &mut changed.kinds {
            kind.fault *= factor;
        }
        changed
    }

    /// The keys of a log's rows. Each log has new rows under the same ids.
    pub fn keys(&self) -> Vec<Key> {
        let rows = self.kinds.iter().map(|kind| kind.rows).sum::<f64>() as usize;
        (0..rows).map(|id| draw_key(0, &id.to_string())).collect()
    }

    /// Generates a new log and samples it.
    pub fn draw(&self, keys: &[Key], random: &mut ChaCha8Rng) -> Sample {
        let kinds = WeightedIndex::new(self.kinds.iter().map(|kind| kind.rows)).unwrap();
        let mut strata: Vec<_> = self.takes.iter().map(|&take| Draw::new(take)).collect();
        let (posts, alike) = self.threads.unwrap_or((1, 0.0));
        for (thread, keys) in keys.chunks(posts).enumerate() {
            let thread_luck: f64 = random.random();
            for key in keys {
                let kind = &self.kinds[kinds.sample(random)];
                let draw = &mut strata[kind.stratum];
                draw.tally.count(kind.logged);
                if *key > draw.bar() {
                    continue;
                }
                let own_luck = random.random();
                let shares_luck = random.random_bool(alike);
                let luck = if shares_luck { thread_luck } else { own_luck };
                let row = Row {
                    logged: kind.logged,
                    thread: self.threads.map(|_| thread),
                    observation: self.observe(kind, luck, random),
                };
                draw.offer(*key, row);
            }
        }
        let is_paired = self.kinds.iter().any(|kind| kind.fix > 0.0);
        let scale = if is_paired {
            Scale::Change
        } else {
            Scale::Rate
        };
        Sample::new(scale, &strata)
    }

    fn observe(&self, kind: &Kind, luck: f64, random: &mut ChaCha8Rng) -> Observation {
        let value = i8::from(luck < kind.fault) - i8::from(luck > 1.0 - kind.fix);
        let (when_faulty, otherwise) = self.missing;
        if !random.random_bool(kind.inside) {
            Observation::Outside
        } else if random.random_bool(if value == 1 { when_faulty } else { otherwise }) {
            Observation::Missing
        } else {
            Observation::Value(value)
        }
    }
}

impl Sample {
    fn new(scale: Scale, strata: &[Draw<Row>]) -> Self {
        let (mut units, mut observations, mut facts) = (Vec::new(), Vec::new(), Vec::new());
        for (stratum, draw) in strata.iter().enumerate() {
            let weights = draw.weights();
            for kept in draw.kept.values() {
                units.push(Unit {
                    stratum,
                    weight: weights.of(kept.logged),
                    cluster: kept.thread,
                });
                observations.push(kept.observation);
            }
            facts.push(StratumFacts {
                rows: weights.stratum_rows,
                max_weight: weights.max_weight,
            });
        }
        Self {
            scale,
            observations,
            design: Design::new(&units, &facts),
            strata: strata.len(),
        }
    }

    pub fn fit(&self) -> Fit {
        let support = vec![self.scale.anything(); self.strata];
        self.design.fit(self.scale, &self.observations, &support)
    }
}

/// No id comes twice.
impl Drawn for Row {
    fn copies(&self) -> u64 {
        1
    }

    fn join(&mut self, _: Self) {}
}

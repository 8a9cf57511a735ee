//! What an arm is given: the settings of the run, and one case with its requests.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};

use crate::config::{Arm, Config};
use crate::endpoint::cache::{Cache, ModelCache};
use crate::endpoint::{Budget, Failure, Preview, Route};
use crate::records::{Attempt, Case, Request};
use crate::scoring::at_case;
use crate::util::error::{Error, Result};
use crate::util::files::{Fingerprint, Spooled};

/// What all the arms of a run share.
pub struct Context {
    /// None where no answer is to be kept.
    pub cache: Option<Arc<Cache>>,
    pub budget: Arc<Budget>,
    pub fresh: bool,
    pub offline: bool,
    pub reproducible: bool,
    /// Someone waits for each answer, so a pipeline gives the best it has when a part is down.
    pub live: bool,
    /// The endpoints, by their arms' names, whose servers have answered so far.
    pub reached: Mutex<HashSet<String>>,
    pub trust: Arc<Trust>,
}

/// What a replay has learnt of the stored answers whose model nothing proves.
#[derive(Default)]
pub struct Trust {
    /// The arms that have had their spot check. A replay in steps opens an arm many times.
    pub spot_checked: Mutex<HashSet<(String, Attempt)>>,
    /// Each such endpoint's answers, by its arm's name.
    pub caches: Mutex<HashMap<String, ModelCache>>,
    /// Whether any that an earlier replay stored has been used.
    pub has_used_earlier: AtomicBool,
    /// Whether some were found outdated, so that a gateway's cache may be as old as ours was.
    pub renews: AtomicBool,
}

impl Context {
    /// For a client that waits: no cache, and no limit on spending.
    pub fn live() -> Self {
        Self {
            cache: None,
            budget: Budget::new(None, None),
            fresh: false,
            offline: false,
            reproducible: false,
            live: true,
            reached: Mutex::default(),
            trust: Arc::default(),
        }
    }
}

/// Each endpoint's request for each case, with the number of earlier cases that have the same one.
pub struct Bodies<'a>(HashMap<(&'a str, &'a str, &'a str), (&'a Spooled, usize)>);

impl<'a> Bodies<'a> {
    pub fn new(requests: &'a [Request]) -> Result<Self> {
        let (mut seen, mut bodies) = (HashMap::new(), HashMap::with_capacity(requests.len()));
        for it in requests {
            let key = Fingerprint::new()
                .with(&it.arm)
                .with(&*it.body.text()?)
                .bytes();
            let copy = seen.entry(key).and_modify(|it| *it += 1).or_insert(0);
            bodies.insert((&*it.task, &*it.id, &*it.arm), (&it.body, *copy));
        }
        Ok(Self(bodies))
    }

    /// From each arm's name and its request for one case.
    pub fn of_case(case: &'a Case, bodies: &'a [(&'a str, Spooled)]) -> Self {
        Self(
            bodies
                .iter()
                .map(|(arm, body)| ((&*case.task, &*case.id, *arm), (body, 0)))
                .collect(),
        )
    }

    pub fn get(&self, case: &Case, arm: &str) -> Option<&'a Spooled> {
        self.0.get(&(&case.task, &case.id, arm)).map(|it| it.0)
    }

    pub fn text(&self, case: &Case, arm: &str) -> Result<Option<Cow<'a, str>>> {
        self.get(case, arm).map(Spooled::text).transpose()
    }

    pub(super) fn copy(&self, case: &Case, arm: &str) -> usize {
        self.0
            .get(&(&case.task, &case.id, arm))
            .map_or(0, |it| it.1)
    }
}

/// One case, as it is put to an arm.
#[derive(Clone, Copy)]
pub struct Question<'a> {
    pub config: &'a Config,
    pub case: &'a Case,
    pub bodies: &'a Bodies<'a>,
    pub attempt: Attempt,
    /// Whether a gate reads the answer's latency.
    pub is_timed: bool,
    /// How plain endpoints are asked. A race always streams its paths.
    pub route: Route,
    /// Is shown the text as it comes, where that is certain to be the answer.
    pub preview: Option<&'a Preview>,
}

impl<'a> Question<'a> {
    /// For a further asking: a number for all that any arm is asked about the case. With it in their
    /// keys, the two answers of a pair are always from one time.
    pub(super) fn occasion(&self) -> Result<Option<[u8; 32]>> {
        let Some(task) = self
            .config
            .tasks
            .get(&self.case.task)
            .filter(|_| self.attempt > Attempt::RERUN)
        else {
            return Ok(None);
        };
        let each = |(arm, _): (&Arm, _)| {
            Ok((
                arm.fingerprint.clone(),
                self.bodies.text(self.case, &arm.name)?,
            ))
        };
        let asked: Vec<_> = self
            .config
            .endpoints_for(task)
            .into_iter()
            .map(each)
            .collect::<Result<_>>()?;
        Ok(Some(Fingerprint::new().with_json(&asked).bytes()))
    }

    pub(super) fn body(&self, arm: &str) -> Result<Cow<'a, str>, Failure> {
        self.bodies.text(self.case, arm)?.ok_or_else(|| {
            let missing = Error::input("there is no request; run `understudy prompts`");
            Failure::Stop(at_case(missing, self.case))
        })
    }
}

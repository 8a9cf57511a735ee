//! Whatever answers a request: an endpoint, an answer in the row, a file of answers, a cascade or
//! a race.

mod answers_file;
mod cascade;
mod endpoint;
mod open;
mod race;

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};

use futures_util::future::BoxFuture;

use crate::chat::Unusable;
use crate::config::Config;
use crate::endpoint::cache::Cache;
use crate::endpoint::{Budget, Failure, Preview, Route};
use crate::expr::{Expr, Scope};
use crate::records::{Case, GREEDY, Note, Reply, Request};
use crate::scoring::at_case;
use crate::util::error::{Error, Result};
use answers_file::AnswersFile;
use cascade::Cascade;
pub use cascade::logged_hop;
pub use endpoint::{Call, EndpointArm};
use race::Race;

/// What all the arms of a run share.
pub struct Context {
    /// None where no answer is to be kept.
    pub cache: Option<Arc<Cache>>,
    pub allowance: Arc<Budget>,
    pub fresh: bool,
    pub offline: bool,
    pub reproducible: bool,
    /// Someone waits for each answer, so a pipeline gives the best it has when a part is down.
    pub live: bool,
    /// The endpoints, by their arms' names, whose servers have answered so far.
    pub reached: Mutex<HashSet<String>>,
}

impl Context {
    /// For a client that waits: no cache, and no limit on spending.
    pub fn live() -> Self {
        Self {
            cache: None,
            allowance: Budget::new(None, None),
            fresh: false,
            offline: false,
            reproducible: false,
            live: true,
            reached: Mutex::default(),
        }
    }
}

/// Each endpoint's request for each case.
pub struct Bodies<'a>(HashMap<(&'a str, &'a str, &'a str), &'a str>);

impl<'a> Bodies<'a> {
    pub fn new(requests: &'a [Request]) -> Self {
        let entry = |r: &'a Request| {
            (
                (r.task.as_str(), r.id.as_str(), r.arm.as_str()),
                r.body.get(),
            )
        };
        Self(requests.iter().map(entry).collect())
    }

    pub fn get(&self, case: &Case, arm: &str) -> Option<&'a str> {
        self.0.get(&(&case.task, &case.id, arm)).copied()
    }
}

/// One case, as it is put to an arm.
#[derive(Clone, Copy)]
pub struct Question<'a> {
    pub config: &'a Config,
    pub case: &'a Case,
    pub bodies: &'a Bodies<'a>,
    /// A control's rerun, which shares no answer with any other question.
    pub control: bool,
    /// How plain endpoints are asked. A race always streams its paths.
    pub route: Route,
    /// Is shown the text as it comes, where that is certain to be the answer.
    pub preview: Option<&'a Preview>,
}

impl<'a> Question<'a> {
    fn body(&self, arm: &str) -> Result<&'a str, Failure> {
        self.bodies.get(self.case, arm).ok_or_else(|| {
            let missing = Error::input("there is no request; run `understudy prompts`");
            Failure::Stop(at_case(missing, self.case))
        })
    }
}

/// An arm that is ready to answer.
pub enum Answerer {
    Endpoint(Arc<EndpointArm>),
    Recorded(Expr),
    File(AnswersFile),
    Cascade(Box<Cascade>),
    Race(Box<Race>),
}

impl Answerer {
    /// Dropping the future cancels whatever it has in flight.
    pub fn answer<'a>(&'a self, question: Question<'a>) -> BoxFuture<'a, Result<Reply, Failure>> {
        let case = question.case;
        Box::pin(async move {
            match self {
                Self::Endpoint(endpoint) => {
                    let call = Call {
                        body: question.body(endpoint.name())?,
                        route: question.route,
                        control: question.control,
                        path: GREEDY,
                    };
                    endpoint.ask_showing(call, question.preview).await
                }
                Self::Recorded(expr) => recorded(expr, case),
                Self::File(file) => file.answer(case).map_err(Failure::Case),
                Self::Cascade(cascade) => cascade.answer(question).await,
                Self::Race(race) => race.answer(question).await,
            }
        })
    }

    /// The endpoints that it calls, once each, in the order in which it first needs them.
    pub fn endpoints(&self) -> Vec<&EndpointArm> {
        let mut endpoints: Vec<&EndpointArm> = match self {
            Self::Endpoint(endpoint) => vec![endpoint],
            Self::Recorded(_) | Self::File(_) => Vec::new(),
            Self::Cascade(cascade) => std::iter::once(&cascade.first)
                .chain(&cascade.then)
                .flat_map(|stage| stage.answerer.endpoints())
                .collect(),
            Self::Race(race) => race.endpoints().to_vec(),
        };
        let mut seen = HashSet::new();
        endpoints.retain(|endpoint| seen.insert(endpoint.name().to_owned()));
        endpoints
    }
}

fn recorded(expr: &Expr, case: &Case) -> Result<Reply, Failure> {
    let value = expr.value(&Scope::of_row(case.row()));
    let value = value.map_err(|error| Failure::Stop(at_case(error, case)))?;
    Reply::from_logged(&value, &serde_json::Value::Null).map_err(|unusable| {
        Failure::Case(match unusable {
            Unusable::Missing => format!("the row has no answer in `{}`", expr.source()),
            other => other.to_string(),
        })
    })
}

/// Names the arm inside a pipeline that failed.
fn blame(arm: &str, failure: Failure) -> Failure {
    let place = format!("`{arm}`");
    match failure {
        Failure::Case(cause) => Failure::Case(format!("{place}: {cause}")),
        Failure::Stop(error) => Failure::Stop(error.at(place)),
        Failure::Swapped(error) => Failure::Swapped(error.at(place)),
    }
}

/// The note on a reply that a pipeline gave in spite of a failure.
fn passed_over(failure: Failure) -> Note {
    Note::PassedOver(failure.into_error().to_string())
}

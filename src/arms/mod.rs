//! Whatever answers a request: an endpoint, an answer in the row, a file of answers.

mod answers_file;
mod endpoint;

use std::collections::HashMap;
use std::sync::Arc;

use crate::assess::{at_case, reply_from_value};
use crate::cache::Cache;
use crate::client::{Allowance, Failure, Route};
use crate::config::{Arm, ArmKind, Config};
use crate::error::{Error, Result};
use crate::expr::{Expr, Scope};
use crate::records::{Case, Reply, Request};
use answers_file::AnswersFile;
pub use endpoint::{Call, EndpointArm};

/// What all the arms of a run share.
pub struct Context {
    /// None where no answer is to be kept.
    pub cache: Option<Arc<Cache>>,
    pub allowance: Arc<Allowance>,
    pub fresh: bool,
    pub offline: bool,
    pub reproducible: bool,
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
    pub case: &'a Case,
    pub bodies: &'a Bodies<'a>,
    /// A control's rerun, which shares no answer with any other question.
    pub control: bool,
}

/// An arm that is ready to answer.
pub enum Answerer {
    Endpoint(Arc<EndpointArm>),
    Recorded(Expr),
    File(AnswersFile),
}

impl Answerer {
    /// Starts and reaches the arm's server, or reads its file.
    pub async fn open(config: &Config, arm: &Arm, context: &Context) -> Result<Self> {
        Ok(match &arm.kind {
            ArmKind::Endpoint(endpoint) => {
                let opened =
                    EndpointArm::open(&arm.name, endpoint, &config.folder, context).await?;
                Self::Endpoint(Arc::new(opened))
            }
            ArmKind::Recorded(expr) => Self::Recorded(expr.clone()),
            ArmKind::Answers(path) => Self::File(AnswersFile::read(path)?),
            ArmKind::Cascade(_) | ArmKind::Race(_) => {
                return Err(Error::input("a pipeline cannot be asked yet").at(&arm.place));
            }
            ArmKind::OnPaper => {
                let message = format!(
                    "the arm `{}` has only a speed; give it a `url` and a `model` to ask it",
                    arm.name
                );
                return Err(Error::input(message).at(&arm.place));
            }
        })
    }

    /// Dropping the future cancels whatever it has in flight.
    pub async fn answer(&self, question: Question<'_>) -> Result<Reply, Failure> {
        let case = question.case;
        match self {
            Self::Endpoint(endpoint) => {
                let body = question.bodies.get(case, endpoint.name()).ok_or_else(|| {
                    let missing = Error::input("there is no request; run `understudy prompts`");
                    Failure::Stop(at_case(missing, case))
                })?;
                let call = Call {
                    body,
                    route: Route::Chat,
                    control: question.control,
                };
                endpoint.ask(call).await
            }
            Self::Recorded(expr) => {
                let value = expr.value(&Scope::of_row(case.row()));
                let value = value.map_err(|error| Failure::Stop(at_case(error, case)))?;
                let missing =
                    || Failure::Case(format!("the row has no answer in `{}`", expr.source()));
                reply_from_value(&value).ok_or_else(missing)
            }
            Self::File(file) => file.answer(case).map_err(Failure::Case),
        }
    }

    /// The endpoints that it calls.
    pub fn endpoints(&self) -> Vec<&EndpointArm> {
        match self {
            Self::Endpoint(endpoint) => vec![endpoint],
            Self::Recorded(_) | Self::File(_) => Vec::new(),
        }
    }
}

//! An arm that is ready to answer, with the arms inside it.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use futures_util::future::BoxFuture;

use super::race::RaceArm;
use super::recorded::{self, AnswersFile};
use super::{Call, Context, EndpointArm, Question, cascade};
use crate::config::{Arm, ArmKind, Cascade, Config};
use crate::endpoint::{Failure, input_for};
use crate::expr::Expr;
use crate::records::{LOGGED, Reply};
use crate::util::error::{Error, Result};

pub enum Answerer {
    Endpoint(Arc<EndpointArm>),
    Recorded(Expr),
    File(AnswersFile),
    Cascade {
        settings: Cascade,
        /// `first`, and `then` unless it is a what-if.
        stages: Vec<Answerer>,
        live: bool,
    },
    Race(Box<RaceArm>),
}

impl Answerer {
    /// Starts and reaches the arm's servers, or reads its file.
    pub async fn open(config: &Config, arm: &Arm, context: &Context) -> Result<Self> {
        // Each is opened once, so that its limits hold however many stages use it.
        let mut endpoints = HashMap::new();
        for leaf in config.leaves(arm) {
            let Some(settings) = leaf.endpoint() else {
                continue;
            };
            let opened = EndpointArm::open(&leaf.name, settings, context).await;
            let opened = opened.map_err(|error| match arm.is_pipeline() {
                true => error.at(format_args!("`{}`", leaf.name)),
                false => error,
            })?;
            endpoints.insert(&leaf.name, Arc::new(opened));
        }
        Self::assemble(config, arm, context, &endpoints)
    }

    fn assemble(
        config: &Config,
        arm: &Arm,
        context: &Context,
        endpoints: &HashMap<&String, Arc<EndpointArm>>,
    ) -> Result<Self> {
        Ok(match &arm.kind {
            ArmKind::Endpoint(_) => Self::Endpoint(endpoints[&arm.name].clone()),
            ArmKind::Recorded(expr) => Self::Recorded(expr.clone()),
            ArmKind::Answers(path) => Self::File(AnswersFile::read(path)?),
            ArmKind::Cascade(cascade) => {
                let stage = |name| Self::assemble(config, &config.arms[name], context, endpoints);
                let names = [&cascade.first, &cascade.then].into_iter();
                let stages = names.filter(|name| *name != LOGGED).map(stage);
                Self::Cascade {
                    settings: cascade.clone(),
                    stages: stages.collect::<Result<_>>()?,
                    live: context.live,
                }
            }
            ArmKind::Race(race) => {
                let parts = [&race.thinker, &race.judge].map(|name| endpoints[name].clone());
                Self::Race(Box::new(RaceArm::new(config, race, parts, context)))
            }
            ArmKind::SpeedOnly => {
                let message = format!(
                    "the arm `{}` has only a speed; give it a `url` and a `model` to ask it",
                    arm.name
                );
                return Err(Error::input(message).at(&arm.place));
            }
        })
    }

    /// Dropping the future cancels whatever it has in flight.
    pub fn answer<'a>(&'a self, question: Question<'a>) -> BoxFuture<'a, Result<Reply, Failure>> {
        Box::pin(async move {
            match self {
                Self::Endpoint(endpoint) => {
                    let (settings, case) = (endpoint.settings(), question.case);
                    let body = &*match settings.command {
                        Some(_) => Cow::Owned(input_for(
                            &case.row.json()?,
                            question.bodies.text(case, endpoint.name())?.as_deref(),
                            settings,
                        )?),
                        None => question.body(endpoint.name())?,
                    };
                    let call = Call {
                        copy: question.bodies.copy(question.case, endpoint.name()),
                        is_timed: question.is_timed,
                        occasion: question.occasion()?,
                        preview: question.preview,
                        ..Call::new(body, question.route, question.attempt)
                    };
                    endpoint.ask(call).await
                }
                Self::Recorded(expr) => recorded::in_row(expr, question.case),
                Self::File(file) => file.answer(question.case),
                Self::Cascade {
                    settings,
                    stages,
                    live,
                } => {
                    // The first stage's text may not be the answer, so the client is not shown it.
                    let mut unseen = question;
                    unseen.preview = None;
                    let then = stages.get(1).map(|stage| stage.answer(question));
                    cascade::answer(settings, *live, question, stages[0].answer(unseen), then).await
                }
                Self::Race(race) => race.answer(question).await,
            }
        })
    }

    /// The endpoints that it calls, once each, in the order in which it first needs them.
    pub fn endpoints(&self) -> Vec<&EndpointArm> {
        let mut endpoints: Vec<&EndpointArm> = match self {
            Self::Endpoint(endpoint) => vec![endpoint],
            Self::Recorded(_) | Self::File(_) => Vec::new(),
            Self::Cascade { stages, .. } => stages.iter().flat_map(Self::endpoints).collect(),
            Self::Race(race) => vec![&race.thinker, &race.judge],
        };
        let mut seen = HashSet::new();
        endpoints.retain(|endpoint| seen.insert(endpoint.name().to_owned()));
        endpoints
    }
}

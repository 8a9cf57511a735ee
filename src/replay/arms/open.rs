//! Makes an arm ready to answer, with the arms inside it.

use std::collections::HashMap;
use std::sync::Arc;

use super::answers_file::AnswersFile;
use super::cascade::{Cascade, Stage};
use super::race::Race;
use super::{Answerer, Context, EndpointArm};
use crate::config::{Arm, ArmKind, Config};
use crate::records::LOGGED;
use crate::util::error::{Error, Result};

impl Answerer {
    /// Starts and reaches the arm's servers, or reads its file.
    pub async fn open(config: &Config, arm: &Arm, context: &Context) -> Result<Self> {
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
            endpoints.insert(leaf.name.as_str(), Arc::new(opened));
        }
        let parts = Parts {
            config,
            context,
            endpoints,
        };
        parts.assemble(arm)
    }
}

struct Parts<'a> {
    config: &'a Config,
    context: &'a Context,
    /// Each is opened once, so that its limits hold however many stages use it.
    endpoints: HashMap<&'a str, Arc<EndpointArm>>,
}

impl Parts<'_> {
    fn assemble(&self, arm: &Arm) -> Result<Answerer> {
        let endpoint = |name: &String| self.endpoints[name.as_str()].clone();
        Ok(match &arm.kind {
            ArmKind::Endpoint(_) => Answerer::Endpoint(endpoint(&arm.name)),
            ArmKind::Recorded(expr) => Answerer::Recorded(expr.clone()),
            ArmKind::Answers(path) => Answerer::File(AnswersFile::read(path)?),
            ArmKind::Cascade(cascade) => {
                let then = Some(&cascade.then).filter(|then| *then != LOGGED);
                Answerer::Cascade(Box::new(Cascade {
                    first: self.stage(&cascade.first)?,
                    accept: cascade.accept.clone(),
                    then: then.map(|then| self.stage(then)).transpose()?,
                    live: self.context.live,
                }))
            }
            ArmKind::Race(race) => {
                let endpoints = [&race.thinker, &race.judge].map(endpoint);
                Answerer::Race(Box::new(Race::new(
                    self.config,
                    race,
                    endpoints,
                    self.context,
                )))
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

    fn stage(&self, name: &str) -> Result<Stage> {
        Ok(Stage {
            name: name.to_owned(),
            answerer: self.assemble(&self.config.arms[name])?,
        })
    }
}

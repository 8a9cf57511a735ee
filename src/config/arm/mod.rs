//! `[arms.NAME]`: whatever answers a request.

mod endpoint;
pub(super) mod graph;
mod hardware;
mod keys;
mod pipeline;
mod raw;

use std::path::PathBuf;

use indexmap::IndexMap;

use super::source::{At, Source};
use super::vocabulary::ROW;
use crate::expr::Expr;
use crate::records::LOGGED;
use crate::util::error::Result;
use crate::util::files::Fingerprint;
pub use endpoint::Endpoint;
use hardware::Hardware;
pub use hardware::SpeedSource;
pub use keys::BodyKeys;
pub use pipeline::{Cascade, Race};
pub(super) use raw::RawArm;
pub use raw::{Api, Memory};

pub type Arms = IndexMap<String, Arm>;

#[derive(Debug, Clone)]
pub struct Arm {
    pub name: String,
    pub place: String,
    pub kind: ArmKind,
    pub hardware: Hardware,
    /// The fingerprint of who answers. Time-outs, concurrency and keys are no part of it.
    pub fingerprint: String,
}

#[derive(Debug, Clone)]
pub enum ArmKind {
    Endpoint(Box<Endpoint>),
    Recorded(Expr),
    Answers(PathBuf),
    Cascade(Cascade),
    Race(Race),
    /// An arm with only a speed, which `capacity` can simulate and nothing can ask.
    SpeedOnly,
}

impl Arm {
    fn check(name: &str, raw: &At<RawArm>, source: &Source) -> Result<Self> {
        let rule = "`logged` stands for the log's own answers; give this arm another name";
        source.require(name != LOGGED, raw, rule)?;
        if (raw.cascade.is_some() || raw.race.is_some()) && raw.has_endpoint_settings() {
            let rule = format!(
                "`{name}` is a pipeline, which calls no server itself; settings such as `params`, \
                 `price` and `concurrency` belong to the arms inside it"
            );
            return Err(source.error(raw, rule));
        }
        let hardware = Hardware::check(raw, source)?;
        let one_form = || {
            let forms =
                "`url` (with `model`), `command`, `recorded`, `answers`, `cascade` or `race`";
            source.error(
                raw,
                format!("the arm `{name}` needs exactly one of {forms}"),
            )
        };
        let (url, cascade, race) = (&raw.url, &raw.cascade, &raw.race);
        let kind = match (url, &raw.recorded, &raw.answers, cascade, race) {
            (url, None, None, None, None) if url.is_some() != raw.command.is_some() => {
                ArmKind::Endpoint(Box::new(Endpoint::check(raw, source)?))
            }
            _ if raw.command.is_some() => return Err(one_form()),
            (None, Some(answer), None, None, None) => ArmKind::Recorded(source.expr(answer, ROW)?),
            (None, None, Some(file), None, None) => ArmKind::Answers(source.resolve(file)),
            (None, None, None, Some(raw), None) => ArmKind::Cascade(Cascade::check(raw, source)?),
            (None, None, None, None, Some(race)) => ArmKind::Race(Race::check(race, source)?),
            (None, None, None, None, None) if hardware.has_speed() => ArmKind::SpeedOnly,
            _ => return Err(one_form()),
        };
        Ok(Self {
            name: name.to_owned(),
            place: source.place(raw),
            fingerprint: kind.identity().hex(),
            kind,
            hardware,
        })
    }

    pub fn endpoint(&self) -> Option<&Endpoint> {
        match &self.kind {
            ArmKind::Endpoint(endpoint) => Some(endpoint),
            _ => None,
        }
    }

    /// Whether it can answer only the cases of a log, and no new request.
    pub fn is_recorded(&self) -> bool {
        matches!(self.kind, ArmKind::Recorded(_) | ArmKind::Answers(_))
    }

    /// An endpoint that is no command.
    pub fn server(&self) -> Option<&Endpoint> {
        self.endpoint().filter(|it| it.command.is_none())
    }

    pub fn is_cascade(&self) -> bool {
        matches!(self.kind, ArmKind::Cascade(_))
    }

    pub fn is_pipeline(&self) -> bool {
        matches!(self.kind, ArmKind::Cascade(_) | ArmKind::Race(_))
    }

    /// The names of the arms directly inside this one.
    fn parts(&self) -> Vec<&str> {
        match &self.kind {
            ArmKind::Cascade(cascade) if cascade.then == LOGGED => vec![&cascade.first],
            ArmKind::Cascade(cascade) => vec![&cascade.first, &cascade.then],
            ArmKind::Race(race) => vec![&race.thinker, &race.judge],
            _ => Vec::new(),
        }
    }

    pub(super) fn expression(&self) -> Option<&Expr> {
        match &self.kind {
            ArmKind::Recorded(expr) => Some(expr),
            ArmKind::Cascade(cascade) => cascade.accept.as_ref(),
            ArmKind::Endpoint(_) | ArmKind::Answers(_) | ArmKind::Race(_) | ArmKind::SpeedOnly => {
                None
            }
        }
    }
}

impl ArmKind {
    fn identity(&self) -> Fingerprint {
        let start = Fingerprint::new();
        match self {
            Self::Endpoint(endpoint) => start
                .with_json(&endpoint.urls)
                .with(&endpoint.model)
                .with_json(&endpoint.revision)
                .with_json(&endpoint.start_words())
                .with_json(&endpoint.routing_headers()),
            Self::Recorded(answer) => start.with(answer.source()),
            // A missing file is reported by the stage that needs it.
            Self::Answers(path) => start.with(std::fs::read(path).unwrap_or_default()),
            Self::Cascade(Cascade {
                first,
                accept,
                then,
            }) => start.with_json(&(first, accept.as_ref().map(Expr::source), then)),
            Self::Race(race) => {
                start.with_json(&(&race.thinker, &race.judge, race.rule, race.temperature))
            }
            Self::SpeedOnly => start,
        }
    }
}

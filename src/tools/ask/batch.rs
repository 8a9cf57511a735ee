//! Answers a list of problems, and words each result as a line of JSON.

use futures_util::{StreamExt, stream};
use serde::Serialize;

use super::{LiveArm, Problem};
use crate::endpoint::Failure;
use crate::records::{Format, Reply, Stage, StopReason, ToolCall, Usage};
use crate::scoring::ParsedAnswer;
use crate::util::error::Result;

/// Problems under way beyond those in flight, so that a slow one holds up no slot.
const SPARE_PROBLEMS: usize = 64;

/// A line of `ask`'s output.
#[derive(Serialize)]
pub struct Solved {
    format: Format<1>,
    pub id: String,
    #[serde(flatten)]
    pub solution: Option<Solution>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

#[derive(Serialize)]
pub struct Solution {
    /// Without the reasoning.
    pub text: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tool_calls: Vec<ToolCall>,
    pub ending: StopReason,
    pub confidence: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stage: Option<Stage>,
    pub usage: Usage,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

impl From<Reply> for Solution {
    fn from(reply: Reply) -> Self {
        Self {
            text: ParsedAnswer::plainly(reply.clone()).text,
            warnings: super::warnings(&reply).collect(),
            tool_calls: reply.tool_calls,
            ending: reply.ending,
            confidence: reply.confidence,
            stage: reply.stage,
            usage: reply.usage,
        }
    }
}

impl LiveArm {
    /// Hands over each result in the order of the problems. A server that is down ends it.
    pub async fn solve(
        &self,
        problems: &[Problem],
        mut take: impl FnMut(Solved) -> Result<()>,
    ) -> Result<()> {
        let ask = async |problem| (problem, self.answer(problem, None).await);
        let window = self.concurrency() + SPARE_PROBLEMS;
        let mut results = stream::iter(problems).map(ask).buffered(window);
        let explain = |failure: Failure| {
            let arm = format!("the arm `{}`", self.name());
            failure.into_error().at(arm)
        };
        while let Some((problem, result)) = results.next().await {
            let (solution, error) = match result {
                Ok(reply) => (Some(reply.into()), None),
                Err(Failure::Case(case)) => (None, Some(case.message)),
                Err(failure) => return Err(explain(failure)),
            };
            take(Solved {
                format: Format,
                id: problem.id.clone(),
                solution,
                error,
            })?;
        }
        self.confirm().await.map_err(explain)
    }
}

impl Solution {
    /// How it came about, in a line.
    pub fn facts(&self) -> String {
        let usage = &self.usage;
        let ending = match self.ending {
            StopReason::Finished => None,
            StopReason::CutOff => Some("cut off"),
            StopReason::Declined => Some("declined"),
            StopReason::TooLong => Some("too long for the context"),
            StopReason::Malformed => Some("refused by the server's parser"),
        };
        let facts = [
            ending.map(str::to_owned),
            self.confidence.map(|c| format!("confidence {c:.2}")),
            self.stage.map(|s| format!("stage `{}`", s.name())),
            Some(format!("calls {} ({} cached)", usage.calls, usage.cached)),
            usage.completion_tokens.map(|n| format!("{n} tokens")),
            usage.latency.map(|seconds| format!("{seconds:.2} s")),
        ];
        facts.into_iter().flatten().collect::<Vec<_>>().join(", ")
    }
}

//! The user's own grader: a process for each answer, so that none can spoil another's grade.

use serde::Deserialize;
use serde_json::json;

use super::Entry;
use crate::config::GradingCommand;
use crate::endpoint::Failure;
use crate::records::GradeResult;
use crate::util::secrets;
use crate::util::system::{Child, Role};

#[derive(Deserialize)]
struct Output {
    correct: bool,
    reason: Option<serde_json::Value>,
}

pub async fn rule(settings: &GradingCommand, entry: &Entry<'_>) -> Result<GradeResult, Failure> {
    let answer = entry.material()?;
    let mut input = format!(
        "{{\"row\":{},\"text\":{}",
        entry.case.row.json()?,
        json!(answer.text)
    );
    if !answer.tool_calls.is_empty() {
        input += &format!(",\"tool_calls\":{}", json!(answer.tool_calls));
    }
    let variables = [("UNDERSTUDY_TASK", entry.case.task.as_str())];
    let grader = Child::start(
        &settings.program,
        Role::OneCase,
        &variables,
        settings.timeout,
    );
    let mut grader = grader.map_err(|error| Failure::of_start(&settings.program, &error))?;
    grader.feed([input + "}\n"]);
    match grader.output().await {
        Ok(stdout) => Ok(read(&stdout)),
        Err(error) => Err(Failure::case(format!("the command {error}"))),
    }
}

/// The whole output, or else its last line: a script may print other things first.
fn read(stdout: &str) -> GradeResult {
    let parse = |text: &str| {
        let is_object = text.trim_start().starts_with('{');
        serde_json::from_str::<Output>(text)
            .ok()
            .filter(|_| is_object)
    };
    match parse(stdout).or_else(|| parse(last_line(stdout))) {
        Some(Output { correct, reason }) => {
            let reason = reason.as_ref().and_then(|reason| reason.as_str());
            GradeResult::given(correct, reason.unwrap_or_default())
        }
        None => GradeResult::broken(&format!(
            r#"the command must write {{"correct": true}} or {{"correct": false}}, and wrote {:?}"#,
            secrets::hide(last_line(stdout))
        )),
    }
}

fn last_line(text: &str) -> &str {
    text.trim_end().lines().next_back().unwrap_or_default()
}

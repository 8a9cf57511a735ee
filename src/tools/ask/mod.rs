//! An arm in direct use, for `ask` and `serve`: the request comes from a client, not from a log.

mod batch;
mod preflight;
mod problems;

use serde_json::Value;

use crate::config::{Arm, Config, Task};
use crate::endpoint::{Client, Failure, Preview, Route};
use crate::prompts;
use crate::records::{Attempt, Case, Note, Reply};
use crate::replay::arms::{Answerer, Bodies, Context, Question};
use crate::util::error::{Error, Result};
use crate::util::files::{Spooled, unfold_at, unfolded};
use crate::util::text::suggest;
pub use batch::Solved;
pub use problems::{Problem, read_problems};

/// An arm, and the task by whose settings it is asked and read.
pub struct Choice {
    config: Config,
    arm: String,
    task: Option<String>,
}

/// The chosen arm, ready to answer a client that waits.
pub struct LiveArm {
    choice: Choice,
    answerer: Answerer,
}

impl Choice {
    /// `fields` are those that the rows will have beside `request`.
    pub fn new(mut config: Config, arm: &str, tasks: &[String], fields: &[&str]) -> Result<Self> {
        let Some(found) = config.arms.get(arm) else {
            let hint = suggest(arm, config.arms.keys().map(String::as_str));
            return Err(Error::input(format!("there is no arm `{arm}`; {hint}")));
        };
        let is_cascade = found.is_cascade();
        config.select(tasks, &[])?;
        // A cascade's rule means nothing without the settings that read an answer.
        let needs_a_task = is_cascade || !tasks.is_empty();
        let names: Vec<&str> = config.tasks.keys().map(String::as_str).collect();
        if needs_a_task && names.len() > 1 {
            return Err(Error::input(format!(
                "`{arm}` is asked and read by one task's settings; name one of `{}` with --task",
                names.join("`, `")
            )));
        }
        let choice = Self {
            task: config.tasks.keys().next().filter(|_| needs_a_task).cloned(),
            arm: arm.to_owned(),
            config,
        };
        preflight::check(&choice.config, choice.arm(), choice.task(), fields)?;
        Ok(choice)
    }

    pub async fn open(self, context: &Context) -> Result<LiveArm> {
        let answerer = Answerer::open(&self.config, self.arm(), context).await;
        Ok(LiveArm {
            answerer: answerer.map_err(|error| error.at(format_args!("the arm `{}`", self.arm)))?,
            choice: self,
        })
    }

    fn arm(&self) -> &Arm {
        &self.config.arms[&self.arm]
    }

    fn task(&self) -> Option<&Task> {
        self.config.tasks.get(self.task.as_ref()?)
    }

    fn case(&self, problem: &Problem) -> Result<Case> {
        let mut row = problem.fields.clone();
        row.insert("request".to_owned(), problem.request.clone().write().into());
        let mut row = Value::from(row);
        let read = self
            .task
            .iter()
            .filter_map(|task| self.config.needed_fields.get(task))
            .flat_map(|it| &it.read);
        // The request is passed on as text, so what reads all of it needs no list unfolded.
        for path in read.filter(|path| **path != ["request"]) {
            unfold_at(&mut row, path).map_err(|error| Error::input(error.to_string()))?;
        }
        Ok(Case {
            task: self.task.clone().unwrap_or_default(),
            id: problem.id.clone(),
            row: Spooled::in_memory(row.to_string()),
            ..Case::default()
        })
    }

    /// The body for each endpoint that may answer, by its arm's name.
    fn bodies(&self, problem: &Problem, case: &Case) -> Result<Vec<(&str, Spooled)>> {
        let row = case.load_row()?;
        let arms = self.config.answering_within(self.arm()).into_iter();
        let endpoints = arms.filter_map(|arm| Some((arm.name.as_str(), arm.endpoint()?)));
        let body = |endpoint| {
            let body = prompts::relay(&problem.request, self.task(), endpoint, row.row())?;
            Ok((
                endpoint.0,
                Spooled::in_memory(unfolded(Value::Object(body).to_string()).into_owned()),
            ))
        };
        endpoints.map(body).collect()
    }
}

impl LiveArm {
    pub fn name(&self) -> &str {
        &self.choice.arm
    }

    /// How many requests its servers can work on at once.
    pub fn concurrency(&self) -> usize {
        let endpoints = self.answerer.endpoints().into_iter();
        let clients = endpoints.filter_map(|endpoint| endpoint.client());
        clients.map(Client::concurrency).sum::<usize>().max(1)
    }

    /// Dropping the future cancels the work. Calls are streamed, so that servers drop theirs too.
    pub async fn answer(
        &self,
        problem: &Problem,
        preview: Option<&Preview>,
    ) -> Result<Reply, Failure> {
        let case = self.choice.case(problem)?;
        let bodies = self.choice.bodies(problem, &case)?;
        let question = Question {
            config: &self.choice.config,
            case: &case,
            bodies: &Bodies::of_case(&case, &bodies),
            attempt: Attempt::FIRST,
            is_timed: false,
            route: Route::Stream,
            preview,
        };
        self.answerer.answer(question).await
    }

    /// Checks that the answers so far all came from the models that were there at first.
    pub async fn confirm(&self) -> Result<(), Failure> {
        for endpoint in self.answerer.endpoints() {
            endpoint.confirm().await?;
        }
        Ok(())
    }
}

/// The failures that a pipeline answered in spite of.
pub fn warnings(reply: &Reply) -> impl Iterator<Item = String> {
    reply
        .notes
        .iter()
        .filter(|note| note.is_a_fault())
        .map(Note::to_string)
}

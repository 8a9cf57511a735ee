//! Prompt templates over `row`.

mod cell;
mod conditions;

use std::collections::HashSet;
use std::sync::Arc;

use minijinja::value::Rest;
use minijinja::{Environment, ErrorKind, State, Value};

use super::environment::{self, cause, failure};
use super::{Expr, Row};
use crate::util::error::{Error, Result};
use crate::util::text::suggest;
use conditions::{CELLS, EVALUATE, PRESENT, Tags, Variables};

const NAME: &str = "prompt";
const LONGEST_PROMPT: usize = 64 << 20;

/// Fails once it would hold too much.
struct Prompt(Vec<u8>);

impl std::io::Write for Prompt {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        match self.0.len() + bytes.len() <= LONGEST_PROMPT {
            true => self.0.write(bytes),
            false => Err(std::io::ErrorKind::FileTooLarge.into()),
        }
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

#[derive(Debug, Clone)]
pub struct Template {
    environment: Arc<Environment<'static>>,
    tags: Arc<Tags>,
    source: Arc<str>,
    file: Arc<str>,
    /// The line of `file` on which the template starts.
    first_line: usize,
}

impl Template {
    pub fn compile(source: &str, file: &str, first_line: usize) -> Result<Self> {
        super::lower::check_size(source, false)
            .map_err(|cause| Error::input(format!("{file}:{first_line}: {cause}")))?;
        let (rewritten, tags) = conditions::take_over(source, file, first_line);
        let tags = Arc::new(tags);
        let mut environment = environment::new();
        environment.set_formatter(|out, state, value| match value.is_none() {
            true => Err(ErrorKind::UndefinedError.into()),
            false => minijinja::escape_formatter(out, state, value),
        });
        let shared = Arc::clone(&tags);
        let evaluate = move |state: &State, index: usize, truth: bool, pairs: Rest<Value>| {
            let condition = shared.conditions.get(index);
            let node = &condition.ok_or(ErrorKind::InvalidOperation)?.node;
            let variables = Variables::new(state, &pairs);
            match truth {
                true => node.holds(&variables).map(Value::from),
                false => node.evaluate(&variables),
            }
            // `{{ a if b }}` prints nothing where `b` is false.
            .map(|value| {
                Some(value)
                    .filter(|it| !it.is_undefined())
                    .unwrap_or("".into())
            })
            .map_err(failure)
        };
        environment.add_function(EVALUATE, evaluate);
        environment.add_function(PRESENT, |value: Value| {
            match value.is_undefined() || value.is_none() {
                true => Err(minijinja::Error::from(ErrorKind::UndefinedError)),
                false => Ok(value),
            }
        });
        let added = environment.add_template_owned(NAME, rewritten);
        let template = Self {
            environment: Arc::new(environment),
            tags,
            source: source.into(),
            file: file.into(),
            first_line,
        };
        added.map_err(|error| template.located(&error, cause(&error)))?;
        template.check_names()?;
        Ok(template)
    }

    pub fn source(&self) -> &str {
        &self.source
    }

    pub fn reads_row(&self) -> bool {
        self.variables().contains("row") || !self.tags.fields.is_empty()
    }

    /// The names that it reads and does not set.
    fn variables(&self) -> HashSet<String> {
        let template = self.environment.get_template(NAME);
        template.map_or_else(|_| HashSet::new(), |it| it.undeclared_variables(false))
    }

    /// The paths under `row` that it shows, and an empty one for the row itself.
    pub fn fields(&self) -> impl Iterator<Item = Vec<String>> {
        self.tags.fields.iter().map(|(_, path)| path.clone())
    }

    /// The conditions in it, where a misspelt field would otherwise go unnoticed.
    pub fn conditions(&self) -> &[Expr] {
        &self.tags.conditions
    }

    pub fn render(&self, row: Row<'_>) -> Result<String> {
        let context = Value::from_pairs([
            ("row", cell::row_value(row.fields, &self.tags.opened)),
            (CELLS, Value::from_object(row.cells)),
        ]);
        let (template, mut prompt) = (self.environment.get_template(NAME), Prompt(Vec::new()));
        template
            .and_then(|template| template.render_captured_to(context, &mut prompt).map(drop))
            .map_err(|error| {
                let cause = match error.kind() {
                    ErrorKind::UndefinedError => self.missing_value(&error, row),
                    ErrorKind::WriteFailure => format!(
                        "the template writes more than the limit of {} MB",
                        LONGEST_PROMPT >> 20
                    ),
                    _ => cause(&error),
                };
                self.located(&error, cause)
            })?;
        Ok(String::from_utf8_lossy(&prompt.0).into_owned())
    }

    fn check_names(&self) -> Result<()> {
        let mut unknown = self.variables();
        unknown.retain(|name| name != "row" && !self.environment.globals().any(|it| it.0 == name));
        let Some(unknown) = unknown.into_iter().min() else {
            return Ok(());
        };
        let mut lines = self.source.lines();
        let offset = lines.position(|line| line.contains(&unknown) && line.contains('{'));
        Err(Error::input(format!(
            "{}:{}: `{unknown}` is unknown; a template sees only `row`, as in `row.{unknown}`",
            self.file,
            self.first_line + offset.unwrap_or(0)
        )))
    }

    /// Names the field, if the failing line reads one that the row lacks.
    fn missing_value(&self, error: &minijinja::Error, row: Row<'_>) -> String {
        const ADVICE: &str =
            "if it may be missing, guard it with `{% if %}` or `| default('', true)`";
        let fields = self.tags.fields.iter();
        let on_line = fields.filter(|(line, _)| Some(*line) == error.line());
        for field in on_line.filter_map(|(_, path)| path.first()) {
            match (row.fields.get(field), row.fields.as_object()) {
                (Some(serde_json::Value::Null), _) => {
                    return format!("`row.{field}` is null; {ADVICE}");
                }
                (None, Some(known)) => {
                    let hint = suggest(field, known.keys().map(String::as_str));
                    return format!("the row has no `{field}` ({hint}); {ADVICE}");
                }
                _ => {}
            }
        }
        format!("this line uses a missing value; {ADVICE}")
    }

    fn located(&self, error: &minijinja::Error, cause: String) -> Error {
        let line = self.first_line + error.line().unwrap_or(1).saturating_sub(1);
        Error::input(format!("{}:{line}: {cause}", self.file))
    }
}

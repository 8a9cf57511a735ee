//! Prompt templates over `row`.

mod cell;
mod conditions;

use std::sync::{Arc, LazyLock};

use minijinja::value::Rest;
use minijinja::{Environment, ErrorKind, State, Value};
use regex::Regex;

use super::environment::{self, cause, failure};
use super::{Expr, Row};
use crate::util::error::{Error, Result};
use crate::util::text::suggest;
use conditions::{CELLS, EVALUATE, Variables};

const NAME: &str = "prompt";

#[derive(Debug, Clone)]
pub struct Template {
    environment: Arc<Environment<'static>>,
    conditions: Arc<[Expr]>,
    source: Arc<str>,
    file: Arc<str>,
    /// The line of `file` on which the template starts.
    first_line: usize,
}

impl Template {
    pub fn compile(source: &str, file: &str, first_line: usize) -> Result<Self> {
        let (rewritten, conditions) = conditions::take_over(source, file, first_line);
        let conditions: Arc<[Expr]> = conditions.into();
        let mut environment = environment::new();
        environment.set_formatter(|out, state, value| match value.is_none() {
            true => Err(ErrorKind::UndefinedError.into()),
            false => minijinja::escape_formatter(out, state, value),
        });
        let compiled = Arc::clone(&conditions);
        environment.add_function(
            EVALUATE,
            move |state: &State, index: usize, truth: bool, variables: Rest<Value>| {
                let node = &compiled.get(index).ok_or(ErrorKind::InvalidOperation)?.node;
                let variables = Variables::new(state, &variables);
                let value = match truth {
                    true => node.holds(&variables).map(Value::from),
                    false => node.evaluate(&variables),
                };
                // `{{ a if b }}` prints nothing where `b` is false.
                let printable = |value: Value| {
                    if value.is_undefined() {
                        Value::from("")
                    } else {
                        value
                    }
                };
                value.map(printable).map_err(failure)
            },
        );
        let added = environment.add_template_owned(NAME, rewritten);
        let template = Self {
            environment: Arc::new(environment),
            conditions,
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
        let template = self.environment.get_template(NAME);
        template.is_ok_and(|template| template.undeclared_variables(false).contains("row"))
    }

    /// The paths under `row` that it shows, and an empty one for the row itself. A path in its
    /// prose is among them, since minijinja's own list misses sliced values.
    pub fn fields(&self) -> impl Iterator<Item = Vec<String>> {
        const STEP: &str = r#"\.get\(['"]([^'"]+)['"]\)?|\.(\w+)|\[['"]([^'"]+)['"]\]|\[(\d+)\]"#;
        static PATTERNS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
            let path = format!(r"\brow\b(?:{STEP})*\(?");
            [&path, STEP].map(|source| Regex::new(source).expect("the pattern is valid"))
        });
        let [path, step] = &*PATTERNS;
        let is_shown = |mention: &regex::Match<'_>| {
            let before = self.source[..mention.start()].trim_end();
            let after = self.source[mention.end()..].trim_start();
            let last = |marks: [&str; 2]| marks.map(|it| before.rfind(it)).into_iter().max();
            let is_prose = mention.as_str() == "row" && last(["{{", "{%"]) <= last(["}}", "%}"]);
            let is_only_tested =
                before.ends_with("if") && (after.starts_with("%}") || after.starts_with("-%}"));
            !(is_prose || is_only_tested)
        };
        let mentions = path.find_iter(&self.source).filter(is_shown);
        mentions.map(|mention| {
            let steps = step.captures_iter(mention.as_str());
            let mut steps: Vec<_> = steps.map(|it| it.extract::<1>().1[0].to_owned()).collect();
            // The last step of `row.post.strip()` is a method.
            if mention.as_str().ends_with('(') {
                steps.pop();
            }
            steps
        })
    }

    /// The conditions in it, where a misspelt field would otherwise go unnoticed.
    pub fn conditions(&self) -> &[Expr] {
        &self.conditions
    }

    pub fn render(&self, row: Row<'_>) -> Result<String> {
        let context = Value::from_pairs([
            ("row", cell::row_value(row.fields)),
            (CELLS, conditions::cells_value(row.cells)),
        ]);
        let template = self.environment.get_template(NAME);
        template
            .and_then(|template| template.render(context))
            .map_err(|error| {
                let cause = match error.kind() {
                    ErrorKind::UndefinedError => self.missing_value(&error, row),
                    _ => cause(&error),
                };
                self.located(&error, cause)
            })
    }

    fn check_names(&self) -> Result<()> {
        let Ok(template) = self.environment.get_template(NAME) else {
            return Ok(());
        };
        let known =
            |name: &String| name == "row" || self.environment.globals().any(|(g, _)| g == name);
        let Some(unknown) = template
            .undeclared_variables(false)
            .into_iter()
            .filter(|name| !known(name))
            .min()
        else {
            return Ok(());
        };
        let offset = self
            .source
            .lines()
            .position(|line| line.contains(&unknown) && line.contains('{'));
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
        let line = self
            .source
            .lines()
            .nth(error.line().unwrap_or(1).saturating_sub(1));
        let fields = line
            .unwrap_or_default()
            .split("row.")
            .skip(1)
            .filter_map(|rest| {
                rest.split(|letter: char| !letter.is_alphanumeric() && letter != '_')
                    .next()
            });
        for field in fields {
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

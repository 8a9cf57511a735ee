//! The settings by which a reply is read: schema, decision, labels, fields and rules.

use std::sync::Arc;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::source::{At, Source};
use super::vocabulary::{CONFIDENCE, REPLY};
use crate::expr::{Expr, label_of};
use crate::util::error::{Error, Result};
use crate::util::files::{Fingerprint, read_text};

/// What the application rejects although the schema allows it.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct RawRule {
    name: String,
    /// A condition on the answer that makes it invalid.
    reject: At<String>,
}

/// The keys that a task and its entry for an arm share. What an arm leaves out, it inherits.
pub(super) struct RawReading<'a> {
    pub schema: &'a Option<At<String>>,
    pub decision: &'a Option<At<String>>,
    pub labels: &'a Option<At<Vec<Value>>>,
    pub fields: &'a Option<IndexMap<String, At<String>>>,
    pub confidence: &'a Option<At<String>>,
    pub rules: &'a Option<Vec<RawRule>>,
}

#[derive(Debug, Clone, Default)]
pub struct AnswerRules {
    pub schema: Option<Arc<Schema>>,
    pub decision: Option<Expr>,
    pub labels: Option<Vec<String>>,
    pub fields: IndexMap<String, Expr>,
    pub confidence: Option<Expr>,
    pub rules: Vec<Rule>,
    /// Whether a reply that is not JSON is invalid for that reason.
    pub needs_json: bool,
}

#[derive(Debug, Clone)]
pub struct Rule {
    pub name: String,
    pub reject: Expr,
}

#[derive(Debug)]
pub struct Schema {
    pub file: String,
    pub json: Value,
    pub validator: jsonschema::Validator,
}

impl AnswerRules {
    pub(super) fn check(
        raw: &RawReading<'_>,
        inherited: &Self,
        source: &Source<'_>,
    ) -> Result<Self> {
        let mut reading = inherited.clone();
        if let Some(file) = raw.schema {
            let schema =
                Schema::load(file, source).map_err(|error| error.at(source.place(file)))?;
            reading.schema = Some(Arc::new(schema));
        }
        if let Some(labels) = raw.labels {
            let names: Option<Vec<String>> = labels.iter().map(label_of).collect();
            let names = names.filter(|names| !names.is_empty());
            let names = names.ok_or_else(|| {
                source.error(labels, "`labels` is a list of the possible decisions")
            })?;
            reading.labels = Some(
                indexmap::IndexSet::<String>::from_iter(names)
                    .into_iter()
                    .collect(),
            );
        }
        if let Some(fields) = raw.fields {
            let field = |(name, text): (&String, _)| Ok((name.clone(), source.expr(text, REPLY)?));
            reading.fields = fields.iter().map(field).collect::<Result<_>>()?;
        }
        if let Some(rules) = raw.rules {
            let rule = |raw: &RawRule| {
                Ok(Rule {
                    name: raw.name.clone(),
                    reject: source.condition(&raw.reject, REPLY)?,
                })
            };
            reading.rules = rules.iter().map(rule).collect::<Result<_>>()?;
        }
        reading.decision = source
            .optional_expr(raw.decision, REPLY)?
            .or(reading.decision);
        reading.confidence = source
            .optional_expr(raw.confidence, CONFIDENCE)?
            .or(reading.confidence);
        if let Some(decision) = reading
            .decision
            .as_ref()
            .filter(|d| !d.mentions(&["text", "answer", "tool"]))
        {
            return Err(decision.error(
                "a decision that does not read `answer`, `text` or `tool` is the same for every \
                 arm, so all would agree; production's answer belongs in `logged`",
            ));
        }
        let only_json = |decision: &Expr| {
            decision.mentions(&["answer"]) && !decision.mentions(&["text", "tool"])
        };
        reading.needs_json =
            reading.schema.is_some() || reading.decision.as_ref().is_some_and(only_json);
        Ok(reading)
    }

    pub fn expressions(&self) -> impl Iterator<Item = &Expr> {
        let rules = self.rules.iter().map(|rule| &rule.reject);
        self.decision
            .iter()
            .chain(self.fields.values())
            .chain(&self.confidence)
            .chain(rules)
    }

    /// Of everything that decides a reply's decision, and so a logged row's stratum.
    pub fn fingerprint(&self) -> String {
        let rules: Vec<&str> = self.rules.iter().map(|rule| rule.reject.source()).collect();
        let labels = self
            .labels
            .as_ref()
            .map(std::collections::BTreeSet::from_iter);
        Fingerprint::new()
            .with_json(&self.schema.as_ref().map(|schema| label_of(&schema.json)))
            .with_json(&self.decision.as_ref().map(Expr::source))
            .with_json(&labels)
            .with_json(&rules)
            .hex()
    }
}

impl Schema {
    fn load(file: &str, source: &Source<'_>) -> Result<Self> {
        let path = source.resolve(file);
        let file = path.display().to_string();
        let json: Value = serde_json::from_str(&read_text(&path)?).map_err(|error| {
            Error::input(format!("{file}:{} is not JSON: {error}", error.line()))
        })?;
        // As a schema, the wrapper would allow every answer.
        if json.get("json_schema").or(json.get("schema")).is_some() {
            return Err(Error::input(format!(
                "{file} holds a `response_format` wrapper; keep only the object under its \
                 `schema` key"
            )));
        }
        let options = jsonschema::options()
            .offline()
            .should_validate_formats(true);
        let validator = options.build(&json).map_err(|error| {
            Error::input(format!("{file} is not a usable JSON Schema: {error}"))
        })?;
        Ok(Self {
            file,
            json,
            validator,
        })
    }
}

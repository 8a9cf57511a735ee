//! The settings by which a reply is read: schema, decision, labels, fields and rules.

use std::collections::BTreeSet;
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use serde_json::Value;

use super::raw::RawArmSettings;
use crate::chat::schema;
use crate::config::source::{At, Source, optional};
use crate::config::vocabulary::{CONFIDENCE, REPLY};
use crate::expr::{Expr, label_of};
use crate::util::error::{Error, Result};
use crate::util::files::{Fingerprint, read_text};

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
    /// What `raw` leaves out is kept from `self`. Only a task has `labels`, and an arm inherits them.
    pub(super) fn with(
        mut self,
        raw: &RawArmSettings,
        labels: &Option<At<Vec<Value>>>,
        source: &Source,
    ) -> Result<Self> {
        if let Some(file) = &raw.schema {
            let schema =
                Schema::load(file, source).map_err(|error| error.at(source.place(file)))?;
            self.schema = Some(Arc::new(schema));
        }
        if let Some(labels) = labels {
            let names: Option<IndexSet<String>> = labels.iter().map(label_of).collect();
            self.labels = names.filter(|names| !names.is_empty()).map(Vec::from_iter);
            let rule = "`labels` is a list of the possible decisions";
            source.require(self.labels.is_some(), labels, rule)?;
        }
        if let Some(fields) = &raw.fields {
            self.fields = source.exprs(fields, REPLY)?;
        }
        if let Some(rules) = &raw.rules {
            self.rules.clear();
            for rule in rules {
                let (name, reject) = (rule.name.clone(), source.condition(&rule.reject, REPLY)?);
                self.rules.push(Rule { name, reject });
            }
        }
        self.decision = optional(&raw.decision, |it| source.expr(it, REPLY))?.or(self.decision);
        let confidence = optional(&raw.confidence, |it| source.expr(it, CONFIDENCE))?;
        self.confidence = confidence.or(self.confidence);
        if let Some(decision) = &self.decision
            && !decision.mentions(&["text", "answer", "tool", "tools", "calls"])
        {
            return Err(decision.error(
                "a decision that does not read `answer`, `text` or `tool` is the same for every \
                 arm, so all would agree; production's answer belongs in `logged`",
            ));
        }
        self.needs_json = self.schema.is_some() || self.decides_by_a_field();
        Ok(self)
    }

    /// Whether the decision reads nothing but the answer's JSON.
    pub fn decides_by_a_field(&self) -> bool {
        let reads_more = |decision: &Expr| decision.mentions(&["text", "tool", "tools", "calls"]);
        self.decision.as_ref().is_some_and(|it| !reads_more(it))
    }

    pub fn expressions(&self) -> impl Iterator<Item = &Expr> {
        let rules = self.rules.iter().map(|rule| &rule.reject);
        self.decision
            .iter()
            .chain(self.fields.values())
            .chain(&self.confidence)
            .chain(rules)
    }

    /// The fingerprint of all that decides a reply's decision, and so a logged row's stratum.
    pub fn fingerprint(&self) -> String {
        let rules: Vec<&str> = self.rules.iter().map(|rule| rule.reject.source()).collect();
        let labels = self.labels.as_ref().map(BTreeSet::from_iter);
        Fingerprint::new()
            .with_json(&self.schema.as_ref().map(|schema| label_of(&schema.json)))
            .with_json(&self.decision.as_ref().map(Expr::source))
            .with_json(&labels)
            .with_json(&rules)
            .hex()
    }
}

impl Schema {
    fn load(file: &str, source: &Source) -> Result<Self> {
        let path = source.resolve(file);
        let file = path.display().to_string();
        let json: Value = serde_json::from_str(&read_text(&path)?).map_err(|error| {
            Error::input(format!("{file}:{} is not JSON: {error}", error.line()))
        })?;
        // As a schema, a wrapper would allow every answer.
        if let Some(key) = wrapping_key(&json) {
            return Err(Error::input(format!(
                "{file} holds a wrapper, which every answer would fit; keep only the schema \
                 itself, from under its `{key}` key"
            )));
        }
        let validator = schema::validator(&json).map_err(|error| {
            Error::input(format!("{file} is not a usable JSON Schema: {error}"))
        })?;
        Ok(Self {
            file,
            json,
            validator,
        })
    }
}

/// The key that holds an object, where nothing beside it says what an answer must be.
fn wrapping_key(json: &Value) -> Option<&str> {
    const CONSTRAINTS: &str = "properties required items prefixItems enum const anyOf oneOf allOf \
        not if $ref additionalProperties patternProperties propertyNames contains";
    let fields = json.as_object()?;
    if CONSTRAINTS.split(' ').any(|key| fields.contains_key(key)) {
        return None;
    }
    let inner = fields.iter().find(|(_, value)| value.is_object());
    inner.map(|(key, _)| key.as_str())
}

//! `--redact`: the report without production text.
//!
//! It fails closed. The report is read back through a deserializer that hides every string and map
//! key unless the config names it, so a field that is added later cannot leak.

use std::cell::RefCell;
use std::collections::HashSet;
use std::vec::IntoIter;

use indexmap::IndexSet;
use serde::Deserialize;
use serde::de::value::{MapAccessDeserializer, MapDeserializer, SeqDeserializer};
use serde::de::{Deserializer, IntoDeserializer, Visitor};
use serde_json::{Map, Value};

use crate::analysis::OTHER;
use crate::config::{Config, Prompt};
use crate::expr::label_of;
use crate::records::{INVALID, LOGGED, decision_of_stratum};
use crate::report::Report;
use crate::scoring::{Damage, Invalid, NOTES, OUR_FAULTS, Unknown};
use crate::util::error::{Error, Result};
use crate::util::files::read_text;
use crate::verdict::PINNED_GATE;

/// How the stand-in for a text begins.
pub const HIDDEN: &str = "(hidden ";

/// The fields that hold only our own words, the config's and the reviewers' names.
const OWN_WORDS: [&str; 13] = [
    "base",
    "run",
    "note",
    "reason",
    "withheld",
    "unfaithful",
    "condition",
    "among",
    "labellers",
    "fit",
    "timing",
    "not_simulated",
    "caveats",
];

/// What the figures call a case that has no text of its own there.
const PLACEHOLDERS: [&str; 7] = [INVALID, OTHER, LOGGED, "(none)", "all", "true", "false"];

pub struct Redactor {
    public: HashSet<String>,
    /// A text keeps its number in every file of a run, so that tables still line up.
    hidden: RefCell<IndexSet<String>>,
}

impl Redactor {
    /// Leaves the config's keys and whole strings, and its schemas' enumerated values.
    pub fn new(config: &Config) -> Result<Self> {
        let reasons = Invalid::BUILT_IN;
        let fixed = PLACEHOLDERS
            .into_iter()
            .chain(reasons.iter().map(Invalid::as_str));
        let mut public: HashSet<String> = fixed.map(str::to_owned).collect();
        public.extend(NOTES.iter().chain(&OUR_FAULTS).map(ToString::to_string));
        public.extend(Unknown::BUILT_IN.map(|it| it.to_string()));
        public.extend(Damage::WHOLE.map(|it| it.what()));
        public.extend(config.arms.keys().cloned().chain([PINNED_GATE.to_owned()]));
        public.extend(config.base.as_ref().map(|it| it.revision.clone()));
        let settings: Value = toml::from_str(&read_text(&config.path)?).map_err(failure)?;
        add_texts(&settings, &mut public);
        for task in config.tasks.values() {
            for arm in config.arms.keys().map(String::as_str).chain([LOGGED]) {
                let rules = &task.settings_for(arm).answer_rules;
                public.extend(rules.labels.iter().flatten().cloned());
                // A pull request's readers can see its templates, and so the decisions that those name.
                for template in task
                    .settings_for(arm)
                    .prompt
                    .iter()
                    .flat_map(Prompt::templates)
                    .filter(|_| config.base.is_some())
                {
                    add_phrases(template.source(), &mut public);
                }
                if let Some(schema) = &rules.schema {
                    add_enumerated(&schema.json, &mut public);
                }
            }
        }
        Ok(Self {
            public,
            hidden: RefCell::default(),
        })
    }

    pub fn text(&self, text: &str) -> String {
        let name = decision_of_stratum(text);
        if text.is_empty() || self.public.contains(name) {
            return text.to_owned();
        }
        for prefix in Damage::PREFIXES {
            if let Some(path) = text
                .strip_prefix(prefix)
                .filter(|it| self.public.contains(*it))
            {
                return [prefix, path].concat();
            }
        }
        let number = self.hidden.borrow_mut().insert_full(text.to_owned()).0 + 1;
        match text.split_once(": ") {
            Some((status, _)) if is_http_status(status) => format!("{status}: {HIDDEN}{number})"),
            _ => format!("{HIDDEN}{number})"),
        }
    }

    pub fn report(&self, mut report: Report) -> Result<Report> {
        report.redacted = true;
        for task in report.tasks.values_mut() {
            for each in task.candidates.values_mut() {
                each.disagreements.clear();
                let reasons = each
                    .reasons
                    .drain(..)
                    .map(|it| it.hiding(&|text| self.text(text)));
                each.withheld = reasons.map(|it| it.to_string()).collect();
            }
        }
        let value = serde_json::to_value(&report).map_err(failure)?;
        Report::deserialize(Hiding::new(value, Some(self))).map_err(failure)
    }
}

fn failure(cause: impl std::fmt::Display) -> Error {
    Error::input(format!("cannot redact the report: {cause}"))
}

fn is_http_status(text: &str) -> bool {
    let code = text.strip_prefix("HTTP ");
    code.is_some_and(|code| code.len() == 3 && code.parse::<u16>().is_ok())
}

fn add_texts(value: &Value, texts: &mut HashSet<String>) {
    match value {
        Value::String(text) => drop(texts.insert(text.clone())),
        Value::Array(items) => items.iter().for_each(|item| add_texts(item, texts)),
        Value::Object(members) => {
            texts.extend(members.keys().cloned());
            members.values().for_each(|member| add_texts(member, texts));
        }
        _ => {}
    }
}

/// Each word, and each run of words that punctuation sets apart.
fn add_phrases(text: &str, texts: &mut HashSet<String>) {
    for phrase in text.split(|it: char| !it.is_alphanumeric() && !"_- ".contains(it)) {
        texts.extend(
            phrase
                .split(' ')
                .chain([phrase.trim_matches([' ', '-'])])
                .map(str::to_owned),
        );
    }
}

fn add_enumerated(schema: &Value, texts: &mut HashSet<String>) {
    let listed = schema["enum"].as_array().into_iter().flatten();
    texts.extend(listed.chain(schema.get("const")).filter_map(label_of));
    let members = schema.as_object().into_iter().flat_map(Map::values);
    for part in members.chain(schema.as_array().into_iter().flatten()) {
        add_enumerated(part, texts);
    }
}

/// A part of the report. Only the type being read knows a struct's fields from a map's keys.
struct Hiding<'a> {
    value: Value,
    /// There is none inside a field of `OWN_WORDS`, where nothing is hidden.
    redactor: Option<&'a Redactor>,
}

type Members<'de, 'a> = MapDeserializer<'de, IntoIter<(Hiding<'a>, Hiding<'a>)>, serde_json::Error>;

// These do not depend on the type being read, so that each of the report's types is compiled once.
impl<'a> Hiding<'a> {
    fn new(value: Value, redactor: Option<&'a Redactor>) -> Self {
        Self { value, redactor }
    }

    fn items(items: Vec<Value>, redactor: Option<&'a Redactor>) -> IntoIter<Self> {
        Vec::from_iter(items.into_iter().map(|item| Self::new(item, redactor))).into_iter()
    }

    /// The keys of a map are hidden like any text. The names of fields and variants are our own.
    fn members<'de>(self, is_map: bool) -> Members<'de, 'a> {
        let mut members = Vec::new();
        if let Value::Object(object) = self.value {
            for (key, value) in object {
                let is_hidden = is_map || !OWN_WORDS.contains(&key.as_str());
                let key = Self::new(key.into(), self.redactor.filter(|_| is_map));
                members.push((key, Self::new(value, self.redactor.filter(|_| is_hidden))));
            }
        }
        MapDeserializer::new(members.into_iter())
    }
}

impl<'de> IntoDeserializer<'de, serde_json::Error> for Hiding<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

impl<'de> Deserializer<'de> for Hiding<'_> {
    type Error = serde_json::Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> serde_json::Result<V::Value> {
        match (self.value, self.redactor) {
            (Value::String(text), Some(redactor)) => visitor.visit_string(redactor.text(&text)),
            (Value::String(text), None) => visitor.visit_string(text),
            (Value::Array(items), redactor) => {
                visitor.visit_seq(SeqDeserializer::new(Self::items(items, redactor)))
            }
            (value @ Value::Object(_), redactor) => {
                visitor.visit_map(Self::new(value, redactor).members(true))
            }
            (Value::Number(number), _) => match (number.as_u64(), number.as_i64()) {
                (Some(whole), _) => visitor.visit_u64(whole),
                (_, Some(negative)) => visitor.visit_i64(negative),
                _ => visitor.visit_f64(number.as_f64().unwrap_or(f64::NAN)),
            },
            (Value::Bool(holds), _) => visitor.visit_bool(holds),
            (Value::Null, _) => visitor.visit_unit(),
        }
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _name: &'static str,
        _fields: &'static [&'static str],
        visitor: V,
    ) -> serde_json::Result<V::Value> {
        visitor.visit_map(self.members(false))
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _name: &'static str,
        _variants: &'static [&'static str],
        visitor: V,
    ) -> serde_json::Result<V::Value> {
        match self.value {
            Value::String(variant) => visitor.visit_enum(variant.into_deserializer()),
            _ => visitor.visit_enum(MapAccessDeserializer::new(self.members(false))),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> serde_json::Result<V::Value> {
        match self.value {
            Value::Null => visitor.visit_none(),
            _ => visitor.visit_some(self),
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _name: &'static str,
        visitor: V,
    ) -> serde_json::Result<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    /// A `Timestamp` asks for this, whereas a `String` does not.
    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> serde_json::Result<V::Value> {
        match self.value.as_str() {
            Some(text) if text.parse::<jiff::Timestamp>().is_ok() => visitor.visit_str(text),
            _ => self.deserialize_any(visitor),
        }
    }

    /// JSON has null for a figure that is not finite.
    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> serde_json::Result<V::Value> {
        visitor.visit_f64(self.value.as_f64().unwrap_or(f64::NAN))
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 char string bytes byte_buf unit unit_struct
        seq tuple tuple_struct map identifier ignored_any
    }
}

//! `prompt = { ... }`: how a row becomes a request's messages.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

use super::source::{At, Source, optional};
use super::vocabulary::ROW;
use crate::expr::{Expr, Template};
use crate::util::error::Result;
use crate::util::files::{Fingerprint, read_text};
use crate::util::system::Program;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(300);

/// One of `user`, `user_text`, `messages`, `request` and `command`, and optionally a system prompt.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct RawPrompt {
    /// A template file for the system prompt. It replaces a logged one.
    system: Option<At<String>>,
    /// The same, inline.
    system_text: Option<At<String>>,
    /// A template file for the user message.
    user: Option<At<String>>,
    /// The same, inline.
    user_text: Option<At<String>>,
    /// An expression for the logged messages.
    messages: Option<At<String>>,
    /// An expression for the logged request, with its parameters.
    pub request: Option<At<String>>,
    /// The application's own builder: a program and its arguments.
    command: Option<At<Vec<String>>>,
    /// Seconds that the builder gets for each line, and to exit after the last.
    timeout: Option<At<f64>>,
}

#[derive(Debug, Clone)]
pub struct Prompt {
    pub system: Option<Template>,
    pub conversation: Conversation,
    /// The fingerprint of the templates' text, and of the files that a builder's command names.
    pub fingerprint: String,
}

#[derive(Debug, Clone)]
pub enum Conversation {
    User(Template),
    Messages(Expr),
    Request(Expr),
    Builder {
        program: Program,
        timeout: Duration,
        place: String,
    },
}

impl RawPrompt {
    /// An arm's prompt over the task's: it replaces the system prompt, the rest, or both.
    pub fn over(&self, base: &Self) -> Self {
        let has_system = self.system.is_some() || self.system_text.is_some();
        let system = if has_system { self } else { base };
        let rest = if self.forms() > 0 { self } else { base };
        Self {
            system: system.system.clone(),
            system_text: system.system_text.clone(),
            timeout: self.timeout.clone().or(rest.timeout.clone()),
            ..rest.clone()
        }
    }

    pub fn forms(&self) -> usize {
        let texts = [&self.user, &self.user_text, &self.messages, &self.request];
        texts.into_iter().flatten().count() + usize::from(self.command.is_some())
    }
}

impl Prompt {
    pub(super) fn check(raw: &At<RawPrompt>, source: &Source) -> Result<Self> {
        let rule = "a prompt's `timeout` needs a `command`";
        source.only_if(raw.command.is_some(), &raw.timeout, rule)?;
        let user = template(&raw.user, &raw.user_text, source)?;
        let conversation = match (user, &raw.messages, &raw.request, &raw.command) {
            (Some(user), None, None, None) => Conversation::User(user),
            (None, Some(messages), None, None) => {
                Conversation::Messages(source.expr(messages, ROW)?)
            }
            (None, None, Some(request), None) => Conversation::Request(source.expr(request, ROW)?),
            (None, None, None, Some(command)) => Conversation::Builder {
                program: source.program(command)?,
                timeout: source.timeout(&raw.timeout, DEFAULT_TIMEOUT)?,
                place: source.place(command),
            },
            _ => {
                let forms = "`user`, `user_text`, `messages`, `request` and `command`";
                return Err(source.error(raw, format!("a prompt needs exactly one of {forms}")));
            }
        };
        let system = template(&raw.system, &raw.system_text, source)?;
        let start = Fingerprint::new().with_json(&system.as_ref().map(Template::source));
        let fingerprint = match &conversation {
            Conversation::User(template) => start.with("user").with(template.source()),
            Conversation::Messages(expr) => start.with("messages").with(expr.source()),
            Conversation::Request(expr) => start.with("request").with(expr.source()),
            Conversation::Builder { program, .. } => {
                program.words().iter().fold(start, |all, word| {
                    let file = Some(source.resolve(word)).filter(|path| path.is_file());
                    let content = file.and_then(|path| std::fs::read(path).ok());
                    all.with(word).with(content.unwrap_or_default())
                })
            }
        };
        Ok(Self {
            system,
            conversation,
            fingerprint: fingerprint.hex(),
        })
    }

    /// The expression for the logged messages or request, if the prompt is one of those.
    pub fn logged(&self) -> Option<&Expr> {
        match &self.conversation {
            Conversation::Messages(expr) | Conversation::Request(expr) => Some(expr),
            Conversation::User(_) | Conversation::Builder { .. } => None,
        }
    }

    pub fn templates(&self) -> impl Iterator<Item = &Template> {
        let user = match &self.conversation {
            Conversation::User(template) => Some(template),
            _ => None,
        };
        self.system.iter().chain(user)
    }

    pub(super) fn expressions(&self) -> Vec<&Expr> {
        let rest = match &self.conversation {
            Conversation::User(template) => template.conditions(),
            Conversation::Messages(expr) | Conversation::Request(expr) => {
                std::slice::from_ref(expr)
            }
            Conversation::Builder { .. } => &[],
        };
        let system = self.system.iter().flat_map(Template::conditions);
        system.chain(rest).collect()
    }
}

fn template(
    file: &Option<At<String>>,
    inline: &Option<At<String>>,
    source: &Source,
) -> Result<Option<Template>> {
    let rule = "give this template as a file or inline, not both";
    source.only_if(file.is_none(), inline, rule)?;
    if let Some(text) = inline {
        let file = source.path.display().to_string();
        return Template::compile(text, &file, source.line(text.offset)).map(Some);
    }
    optional(file, |file| {
        let path = source.resolve(file);
        let rule = "this key names a file; for inline text add `_text` to its name";
        let text = read_text(&path).map_err(|error| match file.contains("{{") {
            true => source.error(file, rule),
            false => error.at(source.place(file)),
        })?;
        Template::compile(&text, &path.display().to_string(), 1)
    })
}

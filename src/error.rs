//! Kinds of failure, each with its exit code.

/// Why a command ended without a verdict.
#[derive(Debug, Clone, thiserror::Error)]
pub enum Error {
    /// The command line, the config or an input is wrong. The text says where, why and what to do.
    #[error("{0}")]
    Input(String),
    /// Something outside stopped the run: an endpoint, a key, the disk. The same command resumes.
    #[error("{0}")]
    Abandoned(String),
    #[error("interrupted; the same command resumes")]
    Interrupted,
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    pub fn input(message: impl Into<String>) -> Self {
        Self::Input(message.into())
    }

    pub fn abandoned(message: impl Into<String>) -> Self {
        Self::Abandoned(message.into())
    }

    /// Puts the place where it happened in front of the message.
    pub fn at(self, place: impl std::fmt::Display) -> Self {
        match self {
            Self::Input(message) => Self::Input(format!("{place}: {message}")),
            Self::Abandoned(message) => Self::Abandoned(format!("{place}: {message}")),
            Self::Interrupted => Self::Interrupted,
        }
    }

    /// Adds what was being worked on, such as a case, after the message.
    pub fn during(self, work: impl std::fmt::Display) -> Self {
        match self {
            Self::Input(message) => Self::Input(format!("{message} (at {work})")),
            other => other,
        }
    }

    pub fn exit_code(&self) -> u8 {
        match self {
            Self::Input(_) => 2,
            Self::Abandoned(_) => 4,
            Self::Interrupted => 130,
        }
    }
}

/// The known name that a misspelt one most likely meant. Ties go to the first by name.
pub fn nearest<'a>(given: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let given = given.to_lowercase();
    let limit = (given.chars().count() / 3).max(2);
    known
        .into_iter()
        .map(|name| {
            let distance = strsim::damerau_levenshtein(&given, &name.to_lowercase());
            (distance, name)
        })
        .filter(|(distance, _)| *distance <= limit)
        .min()
        .map(|(_, name)| name)
}

/// The advice that follows an unknown name: the nearest known one, or else a list of them.
pub fn suggest<'a>(given: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    const LISTED: usize = 24;
    let known: Vec<&str> = known.into_iter().collect();
    if let Some(name) = nearest(given, known.iter().copied()) {
        return format!("did you mean `{name}`?");
    }
    if known.is_empty() {
        return "there are none".to_owned();
    }
    let names: Vec<String> = known
        .iter()
        .take(LISTED)
        .map(|n| format!("`{n}`"))
        .collect();
    let more = if known.len() > LISTED { ", ..." } else { "" };
    format!("known: {}{more}", names.join(", "))
}

/// The advice for text that does not parse and holds a no-break space, as pasted text often does.
pub fn invisible_space(text: &str) -> &'static str {
    match text.contains('\u{a0}') {
        true => "; it holds a no-break space, so type its spaces again",
        false => "",
    }
}

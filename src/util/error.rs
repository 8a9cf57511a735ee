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

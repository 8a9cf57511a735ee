//! Follows the model's name from reply to reply, for a server that offers no better proof.

use crate::chat::is_version_of;

/// So many replies in a row under another name are no passing fallback.
const MOST_OTHER_NAMES: u32 = 5;

pub struct ModelNames {
    requested: String,
    /// The name that answers must bear: at first the one from the last run.
    usual: Option<String>,
    heard_in_this_run: bool,
    /// An answer under the usual name has been handed out.
    relied_on: bool,
    other_names: u32,
}

#[derive(Debug, PartialEq)]
pub enum NameCheck {
    Same,
    /// It is the usual name from now on.
    First,
    /// A gateway let another model answer.
    Fallback {
        usual: String,
    },
    /// Another model keeps answering in place of the one that was asked for.
    Displaced {
        usual: String,
    },
    /// The model changed after some of its answers were handed out.
    Changed {
        from: String,
    },
}

impl ModelNames {
    pub fn new(requested: &str, last_name: Option<String>) -> Self {
        Self {
            requested: requested.to_owned(),
            usual: last_name,
            heard_in_this_run: false,
            relied_on: false,
            other_names: 0,
        }
    }

    /// Whether a stored answer under this name may be used.
    pub fn admit_stored(&mut self, name: Option<&str>) -> bool {
        let Some(name) = name else { return true };
        let usual = self.usual.get_or_insert_with(|| name.to_owned());
        let admitted = is_same(usual, name);
        self.relied_on |= admitted;
        admitted
    }

    pub fn check(&mut self, name: &str) -> NameCheck {
        let usual = match &self.usual {
            Some(usual) if is_same(usual, name) => return self.accept(name, NameCheck::Same),
            Some(usual) => usual.clone(),
            None => return self.accept(name, NameCheck::First),
        };
        let was_requested = is_version_of(&usual, &self.requested);
        let is_requested = is_version_of(name, &self.requested);
        let may_be_a_fallback = !is_requested && (was_requested || self.heard_in_this_run);
        self.other_names += 1;
        if may_be_a_fallback && self.other_names < MOST_OTHER_NAMES {
            NameCheck::Fallback { usual }
        } else if was_requested && !is_requested {
            NameCheck::Displaced { usual }
        } else if self.relied_on {
            NameCheck::Changed { from: usual }
        } else {
            self.accept(name, NameCheck::First)
        }
    }

    fn accept(&mut self, name: &str, checked: NameCheck) -> NameCheck {
        if checked == NameCheck::First {
            self.usual = Some(name.to_owned());
        }
        self.heard_in_this_run = true;
        self.relied_on = true;
        self.other_names = 0;
        checked
    }
}

fn is_same(name: &str, other: &str) -> bool {
    let (short, long) = if name.len() <= other.len() {
        (name, other)
    } else {
        (other, name)
    };
    long.strip_suffix(short)
        .is_some_and(|prefix| prefix.is_empty() || prefix.ends_with('/'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_snapshot_is_adopted_only_before_any_old_answer_is_used() {
        let after_last_run = || ModelNames::new("m", Some("m-0101".to_owned()));
        let mut names = after_last_run();
        assert_eq!(names.check("m-0202"), NameCheck::First);
        assert!(!names.admit_stored(Some("m-0101")));

        let mut names = after_last_run();
        assert!(names.admit_stored(Some("m-0101")));
        assert_eq!(
            names.check("m-0202"),
            NameCheck::Changed {
                from: "m-0101".into()
            }
        );
    }

    #[test]
    fn a_fallback_is_never_adopted() {
        let mut names = ModelNames::new("m", Some("m".to_owned()));
        for _ in 1..MOST_OTHER_NAMES {
            assert_eq!(
                names.check("other"),
                NameCheck::Fallback { usual: "m".into() }
            );
        }
        assert_eq!(
            names.check("other"),
            NameCheck::Displaced { usual: "m".into() }
        );
    }
}

//! The parts of a row that a scan must parse.

/// A tree of field names. Anything under a whole branch is wanted.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Selection {
    whole: bool,
    fields: Vec<(String, Selection)>,
}

impl Selection {
    pub const WHOLE: Self = Self {
        whole: true,
        fields: Vec::new(),
    };

    /// Wants the value at `path`, with all that it holds. An empty path is the whole row.
    pub fn add(&mut self, path: &[impl AsRef<str>]) {
        let Some((first, rest)) = path.split_first() else {
            *self = Self::WHOLE;
            return;
        };
        if self.whole {
            return;
        }
        let at = self.position(first.as_ref()).unwrap_or_else(|| {
            self.fields
                .push((first.as_ref().to_owned(), Self::default()));
            self.fields.len() - 1
        });
        self.fields[at].1.add(rest);
    }

    pub fn is_whole(&self) -> bool {
        self.whole
    }

    /// What is wanted of the field `name`, if anything.
    pub fn get(&self, name: &str) -> Option<&Self> {
        if self.whole {
            return Some(self);
        }
        self.position(name).map(|at| &self.fields[at].1)
    }

    fn position(&self, name: &str) -> Option<usize> {
        self.fields.iter().position(|(known, _)| known == name)
    }

    pub fn fields(&self) -> &[(String, Self)] {
        &self.fields
    }
}

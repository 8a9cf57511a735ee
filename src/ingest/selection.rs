//! The parts of a row that a scan must parse.

use serde_json::Value;

use crate::util::files::unfold_at;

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

    pub fn merge(&mut self, other: &Self) {
        if other.whole {
            *self = Self::WHOLE;
        }
        for (name, wanted) in other
            .fields
            .iter()
            .filter(|_| !self.whole)
            .collect::<Vec<_>>()
        {
            match self.position(name) {
                Some(at) => self.fields[at].1.merge(wanted),
                None => self.fields.push((name.clone(), wanted.clone())),
            }
        }
    }

    /// Takes out of a row all that is not wanted. JSON that is held as text stays whole.
    pub fn prune(&self, row: &mut Value) {
        if let Some(fields) = row.as_object_mut() {
            fields.retain(|name, value| self.get(name).map(|wanted| wanted.prune(value)).is_some());
        }
    }

    /// Unfolds the lists in what is wanted.
    pub fn unfold(&self, value: &mut Value) -> serde_json::Result<()> {
        match value.as_object_mut().filter(|_| !self.whole) {
            Some(fields) => self.fields.iter().try_for_each(|(name, wanted)| {
                fields.get_mut(name).map_or(Ok(()), |it| wanted.unfold(it))
            }),
            None => unfold_at(value, &[]),
        }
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

//! Files of the output folder that change together: all are written before any is put in place.

use std::io::{self, Write};

use serde::Serialize;

use super::folder::{Occupant, remove_if_there};
use super::staged::{Staged, json, json_lines};
use super::{Folder, OutputFile, Page, Readers};
use crate::util::error::Result;

pub struct Batch<'a> {
    folder: &'a Folder,
    /// For the files that are added from now on.
    pub readers: Readers,
    /// Each file with its new content, or with none if it is to go.
    changes: Vec<(OutputFile, Option<Staged>)>,
}

impl Folder {
    /// Files that appear together, once all of them are written.
    pub fn batch(&self, readers: Readers) -> Batch<'_> {
        Batch {
            folder: self,
            readers,
            changes: Vec::new(),
        }
    }
}

impl Batch<'_> {
    pub fn write(
        &mut self,
        file: OutputFile,
        fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<()> {
        let staged = Staged::write(&self.folder.path_of(file), self.readers, fill)?;
        self.changes.retain(|(earlier, _)| *earlier != file);
        self.changes.push((file, Some(staged)));
        Ok(())
    }

    pub fn text(&mut self, file: OutputFile, text: &str) -> Result<()> {
        self.write(file, |out| out.write_all(text.as_bytes()))
    }

    pub fn json(&mut self, file: OutputFile, value: &impl Serialize) -> Result<()> {
        self.write(file, |out| json(out, value))
    }

    pub fn json_lines<T: Serialize>(&mut self, file: OutputFile, records: &[T]) -> Result<()> {
        self.write(file, |out| json_lines(out, records))
    }

    pub fn remove(&mut self, file: OutputFile) {
        self.changes.push((file, None));
    }

    /// An earlier run's charts may be more, and may name decisions that this run redacts.
    pub fn remove_charts(&mut self, page: Page) {
        for chart in page.charts_in(&self.folder.path) {
            self.remove(chart);
        }
    }

    pub fn commit(self) -> Result<()> {
        let folder = self.folder;
        // A file may have appeared since the folder was reserved.
        let found = self
            .changes
            .iter()
            .map(|(file, _)| folder.check_replaceable(*file));
        let found: Vec<Occupant> = found.collect::<Result<_>>()?;
        for ((file, staged), found) in self.changes.iter().zip(found) {
            let new = staged.as_ref().map(|staged| staged.digest.clone());
            let is_same = matches!(&found, Occupant::Ours(old) if Some(old) == new.as_ref());
            if OutputFile::EVIDENCE.contains(file) && found != Occupant::Nothing && !is_same {
                folder.evidence_changed.set(true);
            }
            folder.remove_previous(*file)?;
            let old = match found {
                Occupant::Ours(digest) => Some(digest),
                Occupant::Edited => folder.ignore(&[folder.save_copy(*file)?]).map(|()| None)?,
                Occupant::Nothing | Occupant::Foreign => None,
            };
            let digests = &mut folder.ledger.borrow_mut().digests;
            match Vec::from_iter(old.into_iter().chain(new)) {
                known if known.is_empty() => digests.remove(&file.name()),
                known => digests.insert(file.name(), known),
            };
        }
        folder.ledger.borrow().save(&folder.path)?;
        self.changes
            .into_iter()
            .try_for_each(|change| match change {
                (_, Some(staged)) => staged.replace(),
                (file, None) => remove_if_there(&folder.path_of(file)),
            })
    }
}

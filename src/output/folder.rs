//! The output folder, while one command holds it.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};

use super::append::append_to;
use super::catalog::{CHARTS, PREVIOUS};
use super::ledger::LEDGER;
use super::staged::{PARTIAL, cannot_write, digest_of, is_partial};
use super::{Inputs, Ledger, OutputFile, Page, Readers, Respondent, git};
use crate::util::console;
use crate::util::error::{Error, Result};

const ADVICE: &str = "name another folder with --out";

pub struct Folder {
    pub(super) path: PathBuf,
    inputs: Inputs,
    was_used: bool,
    pub(super) ledger: RefCell<Ledger>,
    /// Whether this command has replaced a sample, requests or answers with different ones.
    pub(super) evidence_changed: Cell<bool>,
    _lock: File,
}

/// What is found under the name of one of our files.
#[derive(PartialEq)]
pub(super) enum Occupant {
    Nothing,
    /// With its digest.
    Ours(String),
    /// We wrote it, and someone has changed it since.
    Edited,
    Foreign,
}

impl Folder {
    /// Locks the folder for `work`.
    ///
    /// The files of `pages` are set aside first, so that no failure, signal or crash leaves an old
    /// verdict under its usual name. They return if `work` succeeds and leaves their evidence as it is.
    pub fn hold<T>(
        path: &Path,
        inputs: Inputs,
        pages: &[Page],
        work: impl FnOnce(&Self) -> Result<T>,
    ) -> Result<T> {
        let lock = lock(path)?;
        let ledger = Ledger::read(path);
        let readable = ledger.as_ref().map(drop).map_err(Error::clone);
        let manifest = path.join(OutputFile::Manifest.name());
        let folder = Self {
            path: path.to_owned(),
            inputs,
            was_used: path.join(LEDGER).exists()
                || OutputFile::Manifest.resembles(&manifest, false),
            ledger: RefCell::new(ledger.unwrap_or_default()),
            evidence_changed: Cell::new(false),
            _lock: lock,
        };
        let withdrawn = folder.withdraw(pages)?;
        readable?;
        let outcome = work(&folder).and_then(|done| folder.restore(&withdrawn).map(|()| done));
        if outcome.is_err() {
            // The work may have written a verdict before it failed. Its error is the one to report.
            let _ = folder.withdraw(pages);
        }
        outcome
    }

    pub fn path_of(&self, file: OutputFile) -> PathBuf {
        self.path.join(file.name())
    }

    /// Makes sure, before any work is done, that these files can be written and git will pass them over.
    pub fn reserve(&self, files: &[OutputFile]) -> Result<()> {
        let mut patterns = vec![LEDGER.to_owned(), format!("{PARTIAL}*")];
        for name in [LEDGER, git::IGNORE] {
            self.inputs.check_spared(&self.path.join(name), ADVICE)?;
        }
        for &file in files {
            let path = self.path_of(file);
            self.inputs.check_spared(&path, ADVICE)?;
            // The beginning settles most files, which spares reading a large one twice.
            if path.is_symlink() || !file.resembles(&path, self.was_used) {
                self.check_replaceable(file)?;
            }
            patterns.push(file.name());
            if let OutputFile::Html(page) = file {
                self.check_charts_replaceable(page)?;
                patterns.extend([page.charts_pattern(), format!("{CHARTS}/{PARTIAL}*")]);
            }
        }
        patterns.extend(self.names_in_use());
        git::ignore(&self.path, &patterns)?;
        self.remove_partial_files()?;
        self.ledger.borrow().save(&self.path)
    }

    /// For `--redact`: from now on, warnings and errors go to a new `messages.log`.
    pub fn keep_messages_private(&self) -> Result<()> {
        let path = self.path_of(OutputFile::Messages);
        self.reserve(&[OutputFile::Messages])?;
        remove_if_there(&path)?;
        let file = append_to(&path, Readers::Owner).map_err(|error| cannot_write(&path, error))?;
        console::keep_messages_in(file, path);
        Ok(())
    }

    /// Changes the record of the replays that did not finish.
    pub fn update_unfinished(&self, change: impl FnOnce(&mut BTreeSet<Respondent>)) -> Result<()> {
        let mut ledger = self.ledger.borrow_mut();
        change(&mut ledger.unfinished);
        ledger.save(&self.path)
    }

    /// Gives what is there now, unless that is an input or someone else's.
    pub(super) fn check_replaceable(&self, file: OutputFile) -> Result<Occupant> {
        let path = self.path_of(file);
        self.inputs.check_spared(&path, ADVICE)?;
        match self.find(file, &path) {
            Occupant::Foreign => Err(foreign(&path)),
            found => Ok(found),
        }
    }

    fn check_charts_replaceable(&self, page: Page) -> Result<()> {
        let folder = self.path.join(CHARTS);
        if folder.symlink_metadata().is_ok_and(|found| !found.is_dir()) {
            return Err(foreign(&folder));
        }
        let mut charts = page.charts_in(&self.path).into_iter();
        charts.try_for_each(|chart| self.check_replaceable(chart).map(drop))
    }

    fn find(&self, file: OutputFile, path: &Path) -> Occupant {
        let digest = match path.symlink_metadata() {
            Err(_) => return Occupant::Nothing,
            Ok(found) if found.is_file() && !self.inputs.contains(path) => digest_of(path).ok(),
            Ok(_) => None,
        };
        let ledger = self.ledger.borrow();
        match (digest, ledger.digests.get(&file.name())) {
            (Some(digest), Some(known)) if known.contains(&digest) => Occupant::Ours(digest),
            _ if !file.resembles(path, self.was_used) => Occupant::Foreign,
            (Some(_), Some(_)) => Occupant::Edited,
            // The first release kept no ledger, and a file may be copied from another output folder.
            (Some(digest), None) => Occupant::Ours(digest),
            (None, _) => Occupant::Foreign,
        }
    }

    fn previous_path_of(&self, file: OutputFile) -> PathBuf {
        self.path.join(file.name_aside(PREVIOUS))
    }

    fn files_of(&self, pages: &[Page]) -> Vec<OutputFile> {
        let with_charts = |page: &Page| [page.files(), page.charts_in(&self.path)].concat();
        pages.iter().flat_map(with_charts).collect()
    }

    /// The names of ours that are here, which a copy of the folder may no longer keep from git.
    fn names_in_use(&self) -> Vec<String> {
        let evidence = OutputFile::EVIDENCE.into_iter();
        let evidence = evidence.filter(|file| !self.inputs.contains(&self.path_of(*file)));
        let aside = self.files_of(&Page::ALL).into_iter();
        (evidence.map(|file| (file, file.name())))
            .chain(aside.map(|file| (file, file.name_aside(PREVIOUS))))
            .filter(|(file, name)| file.resembles(&self.path.join(name), self.was_used))
            .map(|(_, name)| name)
            .collect()
    }

    /// Gives the files that may return.
    fn withdraw(&self, pages: &[Page]) -> Result<Vec<OutputFile>> {
        let (mut withdrawn, mut names) = (Vec::new(), Vec::new());
        for file in self.files_of(pages) {
            let (path, previous) = (self.path_of(file), self.previous_path_of(file));
            let is_free = || {
                matches!(
                    self.find(file, &previous),
                    Occupant::Nothing | Occupant::Ours(_)
                )
            };
            match self.find(file, &path) {
                Occupant::Nothing | Occupant::Foreign => {}
                Occupant::Ours(_) if is_free() => {
                    rename(&path, &previous)?;
                    withdrawn.push(file);
                    names.push(file.name_aside(PREVIOUS));
                }
                Occupant::Ours(_) | Occupant::Edited => names.push(self.save_copy(file)?),
            }
        }
        // This comes last, since a full disk must not keep a verdict in place.
        self.ignore(&names).map(|()| withdrawn)
    }

    fn restore(&self, withdrawn: &[OutputFile]) -> Result<()> {
        for &file in withdrawn.iter().filter(|_| !self.evidence_changed.get()) {
            let (path, previous) = (self.path_of(file), self.previous_path_of(file));
            if path.symlink_metadata().is_err() && previous.exists() {
                rename(&previous, &path)?;
            }
        }
        Ok(())
    }

    /// Deletes the version that was set aside, once there is a newer one.
    pub(super) fn remove_previous(&self, file: OutputFile) -> Result<()> {
        let previous = self.previous_path_of(file);
        match self.find(file, &previous) {
            Occupant::Ours(_) => remove_if_there(&previous),
            _ => Ok(()),
        }
    }

    /// Moves a file to a name that no command will use again, and gives that name.
    pub(super) fn save_copy(&self, file: OutputFile) -> Result<String> {
        let mut names = (1..).map(|number| file.name_aside(&format!("saved-{number}")));
        let name = names.find(|name| self.path.join(name).symlink_metadata().is_err());
        let name = name.unwrap_or_default();
        rename(&self.path_of(file), &self.path.join(&name))?;
        console::warn(format_args!(
            "{} may hold someone's changes, so it is kept as {name}",
            self.path_of(file).display()
        ));
        Ok(name)
    }

    pub(super) fn ignore(&self, names: &[String]) -> Result<()> {
        if names.is_empty() {
            return Ok(());
        }
        self.inputs
            .check_spared(&self.path.join(git::IGNORE), ADVICE)?;
        git::ignore(&self.path, names)
    }

    /// The lock shows that the command which wrote them is gone.
    fn remove_partial_files(&self) -> Result<()> {
        let folders = [self.path.clone(), self.path.join(CHARTS)];
        for entry in folders
            .iter()
            .flat_map(std::fs::read_dir)
            .flatten()
            .flatten()
        {
            let is_file = entry.file_type().is_ok_and(|kind| kind.is_file());
            let is_left_over = is_file && entry.file_name().to_str().is_some_and(is_partial);
            if is_left_over && !self.inputs.contains(&entry.path()) {
                remove_if_there(&entry.path())?;
            }
        }
        Ok(())
    }
}

/// The lock is on the folder itself, so it leaves no file and ends with the process.
fn lock(path: &Path) -> Result<File> {
    let opened = std::fs::create_dir_all(path).and_then(|()| File::open(path));
    let folder = opened.map_err(|error| cannot_write(path, error))?;
    match folder.try_lock() {
        Err(TryLockError::WouldBlock) => Err(Error::input(format!(
            "another command is writing to {}; wait for it, or {ADVICE}",
            path.display()
        ))),
        // A file system without locks is still usable by one command at a time.
        Ok(()) | Err(TryLockError::Error(_)) => Ok(folder),
    }
}

fn foreign(path: &Path) -> Error {
    Error::input(format!(
        "{} was not written by understudy, and this command would replace it; move it, or {ADVICE}",
        path.display()
    ))
}

fn rename(from: &Path, to: &Path) -> Result<()> {
    std::fs::rename(from, to).map_err(|error| cannot_write(to, error))
}

pub(super) fn remove_if_there(path: &Path) -> Result<()> {
    match std::fs::remove_file(path) {
        Err(error) if error.kind() != std::io::ErrorKind::NotFound => Err(Error::input(format!(
            "cannot delete {}: {error}",
            path.display()
        ))),
        _ => Ok(()),
    }
}

//! The labels of reviews: a file that only grows, kept apart from what a run can make again.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::upgrade::Upgrade;
use crate::config::Config;
use crate::output::{Readers, append_to};
use crate::records::{Answer, Case, Label, Labels};
use crate::util::error::{Error, Result};

pub struct LabelFile {
    path: PathBuf,
}

impl LabelFile {
    /// `reviews/<the config's stem>.jsonl` beside the config, whatever `--out` is.
    pub fn of(config: &Config) -> Self {
        let mut name = config.path.file_stem().unwrap_or_default().to_owned();
        name.push(".jsonl");
        Self {
            path: config.folder.join("reviews").join(name),
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn read(&self) -> Result<Labels> {
        let path = self.path.display();
        let bytes = match std::fs::read(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
            read => read.map_err(|error| Error::input(format!("cannot read {path}: {error}")))?,
        };
        // Not `read_json_lines`, since a crash may have cut a line inside a letter.
        let text = String::from_utf8_lossy(&bytes);
        let mut labels = Labels::new();
        for (line, number) in text.trim_start_matches('\u{feff}').lines().zip(1..) {
            let label: Label = match serde_json::from_str(line) {
                Ok(label) => label,
                // Blank, or cut short and so never confirmed as saved.
                Err(error) if error.is_eof() => continue,
                Err(error) => {
                    let advice = "fix or delete this line";
                    return Err(Error::input(format!("{path}:{number}: {error}; {advice}")));
                }
            };
            match label.ruling.is_none() && label.note.is_empty() {
                true => labels.shift_remove(&label.answers),
                false => labels.insert(label.answers.clone(), label),
            };
        }
        Ok(labels)
    }

    /// The same, after the first release's labels on rows with credentials have been carried over.
    pub fn read_for(&self, config: &Config, cases: &[Case], answers: &[Answer]) -> Result<Labels> {
        let mut labels = self.read()?;
        if labels.is_empty() {
            return Ok(labels);
        }
        let mut lines = Vec::new();
        for (former, label) in Upgrade::of(config, cases).labels(answers, &labels)? {
            let Some(old) = labels.shift_remove(&former) else {
                continue;
            };
            if labels
                .get(&label.answers)
                .is_none_or(|newer| newer.time < label.time)
            {
                labels.insert(label.answers.clone(), label.clone());
                lines.push(label);
            }
            // This takes the old line back, so that it is not counted as made for other answers.
            lines.push(Label {
                ruling: None,
                note: String::new(),
                ..old
            });
        }
        // Where the file cannot be written, the next run carries them over again.
        if !lines.is_empty()
            && let Err(error) = self.append(&lines)
        {
            crate::util::console::warn(error);
        }
        Ok(labels)
    }

    /// The labels are on the disk when this returns.
    pub fn append(&self, labels: &[Label]) -> Result<()> {
        self.write(labels)
            .map_err(|error| Error::input(format!("cannot write {}: {error}", self.path.display())))
    }

    fn write(&self, labels: &[Label]) -> io::Result<()> {
        let mut file = append_to(&self.path, Readers::Anyone)?;
        let mut lines = Vec::new();
        for label in labels {
            serde_json::to_writer(&mut lines, label)?;
            lines.push(b'\n');
        }
        // In one write, so that two reviews at once do not mix their lines.
        file.write_all(&lines)?;
        file.sync_data()
    }
}

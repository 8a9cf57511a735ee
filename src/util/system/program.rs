//! A command that the config names: a log's, a prompt builder, a grader or a server.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fmt, io};

use crate::util::secrets::Secrets;

/// It runs in the config's folder, without a shell, and displays as its first word.
#[derive(Debug, Clone)]
pub struct Program {
    words: Vec<String>,
    folder: PathBuf,
    variables: Vec<(String, String)>,
}

impl Program {
    /// None without any word. A key among the words is kept out of every later message.
    pub fn new(words: &[String], folder: &Path) -> Option<Self> {
        let mut secrets = Secrets::default();
        secrets.add_arguments(words);
        secrets.register();
        (!words.is_empty()).then(|| Self {
            words: words.to_vec(),
            folder: folder.to_owned(),
            variables: Vec::new(),
        })
    }

    /// With these on top of our own environment.
    pub fn with_variables(self, variables: Vec<(String, String)>) -> Self {
        Self { variables, ..self }
    }

    /// The program and its arguments, as written.
    pub fn words(&self) -> &[String] {
        &self.words
    }

    /// The files that its words name.
    pub fn files(&self) -> impl Iterator<Item = PathBuf> {
        let paths = self.words.iter().map(|word| self.folder.join(word));
        paths.filter(|path| path.is_file())
    }

    pub(super) fn command(&self) -> io::Result<Command> {
        let name = Path::new(&self.words[0]);
        // Systems differ on whether a relative path is followed before or after the change of folder.
        let mut command = match name.components().count() > 1 {
            true => Command::new(std::path::absolute(self.folder.join(name))?),
            false => Command::new(name),
        };
        command
            .args(&self.words[1..])
            .current_dir(&self.folder)
            .envs(self.variables.clone());
        Ok(command)
    }
}

impl fmt::Display for Program {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.words[0])
    }
}

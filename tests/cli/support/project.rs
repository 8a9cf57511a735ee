//! A folder with a config and a log, and the real binary run in it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

pub struct Project {
    folder: tempfile::TempDir,
}

pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Project {
    pub fn empty() -> Self {
        Self {
            folder: tempfile::tempdir().unwrap(),
        }
    }

    /// For a project in a static, which is never dropped: the next test run clears it away.
    pub fn kept_as(name: &str) -> Self {
        let parent =
            PathBuf::from(env!("CARGO_BIN_EXE_understudy")).with_file_name(format!("test-{name}"));
        let _ = std::fs::remove_dir_all(&parent);
        std::fs::create_dir_all(&parent).unwrap();
        Self {
            folder: tempfile::tempdir_in(parent).unwrap(),
        }
    }

    pub fn copy(&self) -> Self {
        let copy = Self::empty();
        copy_folder(self.folder.path(), copy.folder.path());
        copy
    }

    /// With `understudy.toml`, and the rows in `log.jsonl`.
    pub fn new(config: &str, rows: impl IntoIterator<Item = Value>) -> Self {
        let project = Self::empty();
        project
            .write("understudy.toml", config)
            .write_lines("log.jsonl", rows);
        project
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
        self
    }

    pub fn write_lines(&self, name: &str, rows: impl IntoIterator<Item = Value>) -> &Self {
        self.write(
            name,
            rows.into_iter()
                .map(|row| format!("{row}\n"))
                .collect::<String>(),
        )
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    /// Every file in the folder with its content, by its path from there.
    pub fn files(&self) -> BTreeMap<String, Vec<u8>> {
        let (mut files, mut folders) = (BTreeMap::new(), vec![self.path("")]);
        while let Some(folder) = folders.pop() {
            for entry in std::fs::read_dir(folder).unwrap().map(Result::unwrap) {
                let (path, kind) = (entry.path(), entry.file_type().unwrap());
                let name = path
                    .strip_prefix(self.path(""))
                    .unwrap()
                    .display()
                    .to_string();
                if kind.is_dir() && name != ".git" {
                    folders.push(path);
                } else if kind.is_file() {
                    files.insert(name, std::fs::read(path).unwrap());
                }
            }
        }
        files
    }

    /// The names of the files that hold this text.
    pub fn files_with(&self, text: &str) -> Vec<String> {
        let holding = self.files().into_iter();
        let holding = holding.filter(|(_, bytes)| String::from_utf8_lossy(bytes).contains(text));
        holding.map(|(name, _)| name).collect()
    }

    /// Replaces text that the file must hold.
    #[track_caller]
    pub fn edit(&self, name: &str, old: &str, new: &str) -> &Self {
        let text = self.read(name);
        assert!(text.contains(old), "{name} lacks {old:?}");
        self.write(name, text.replace(old, new))
    }

    /// A file in the default output folder.
    pub fn output(&self, name: &str) -> String {
        self.read(&format!("reports/understudy/{name}"))
    }

    pub fn output_json(&self, name: &str) -> Value {
        serde_json::from_str(&self.output(name)).unwrap()
    }

    pub fn output_lines(&self, name: &str) -> Vec<Value> {
        self.output(name)
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }

    pub fn report(&self) -> Value {
        self.output_json("report.json")
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_understudy"));
        command
            .args(arguments)
            .current_dir(self.folder.path())
            .env_remove("GITHUB_STEP_SUMMARY");
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Ran {
        Ran::of(&mut self.command(arguments))
    }
}

pub fn copy_folder(from: &Path, to: &Path) {
    std::fs::create_dir_all(to).unwrap();
    for entry in std::fs::read_dir(from).unwrap().map(Result::unwrap) {
        let (from, to) = (entry.path(), to.join(entry.file_name()));
        if from.is_dir() {
            copy_folder(&from, &to);
        } else {
            std::fs::copy(from, to).unwrap();
        }
    }
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        Self {
            code: output.status.code().unwrap_or(-1),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }

    #[track_caller]
    pub fn exits(&self, code: i32) -> &Self {
        assert_eq!(
            self.code, code,
            "stdout:\n{}\nstderr:\n{}",
            self.stdout, self.stderr
        );
        self
    }

    /// On standard output.
    #[track_caller]
    pub fn says(&self, text: &str) -> &Self {
        assert!(
            self.stdout.contains(text),
            "no {text:?} in:\n{}",
            self.stdout
        );
        self
    }

    /// On standard error.
    #[track_caller]
    pub fn complains(&self, text: &str) -> &Self {
        assert!(
            self.stderr.contains(text),
            "no {text:?} in:\n{}",
            self.stderr
        );
        self
    }
}

#[track_caller]
pub fn assert_near(figure: &Value, expected: f64, tolerance: f64) {
    let found = figure
        .as_f64()
        .unwrap_or_else(|| panic!("{figure} is not a number"));
    assert!(
        (found - expected).abs() <= tolerance,
        "{found} is not {expected} ± {tolerance}"
    );
}

//! Questions to git. None of them changes the work tree or the index.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::{Child, Program, Role};
use crate::util::error::{Error, Result};

const TIMEOUT: Duration = Duration::from_secs(600);

pub struct Repository {
    pub root: PathBuf,
}

impl Repository {
    /// The one that holds this folder.
    pub fn around(folder: &Path) -> Result<Self> {
        let root = git(folder, &["rev-parse", "--show-toplevel"], &[])?;
        Ok(Self {
            root: root.trim_end_matches('\n').into(),
        })
    }

    /// The commit that a revision names. An error gives the command that would fetch it.
    pub fn commit(&self, revision: &str) -> Result<String> {
        let name = format!("{revision}^{{commit}}");
        let found = self.ask(&[
            "rev-parse",
            "--verify",
            "--quiet",
            "--end-of-options",
            &name,
        ]);
        found
            .map(|it| it.trim().to_owned())
            .map_err(|_| Error::input(self.how_to_fetch(revision)))
    }

    fn how_to_fetch(&self, revision: &str) -> String {
        let is_shallow = self
            .ask(&["rev-parse", "--is-shallow-repository"])
            .is_ok_and(|it| it.trim() == "true");
        let remotes = self.ask(&["remote"]).unwrap_or_default();
        let (name, ancestry) =
            revision.split_at(revision.find(['^', '~']).unwrap_or(revision.len()));
        let of_remote = name
            .split_once('/')
            .filter(|it| remotes.lines().any(|remote| remote == it.0));
        let depth = if is_shallow && ancestry.is_empty() {
            " --depth=1"
        } else {
            ""
        };
        let remote = remotes.lines().next().unwrap_or("origin");
        let command = match of_remote {
            _ if is_shallow && !ancestry.is_empty() && self.commit(name).is_ok() => {
                let steps = ancestry
                    .strip_prefix('~')
                    .and_then(|it| it.parse().ok())
                    .unwrap_or(1);
                format!(
                    "git fetch --deepen={steps}` (for actions/checkout, `fetch-depth: {}",
                    steps + 1
                )
            }
            Some((remote, branch)) => {
                format!("git fetch{depth} {remote} {branch}:refs/remotes/{name}")
            }
            None if name.len() == 40 => format!("git fetch{depth} {remote} {name}"),
            None if name == "HEAD" => {
                return format!("the history does not reach back to `{revision}`");
            }
            None => format!("git fetch{depth} {remote} {name}:{name}"),
        };
        let clone = if is_shallow {
            "shallow clone"
        } else {
            "repository"
        };
        format!(
            "this {clone} has no revision `{revision}`; if it is spelt rightly, fetch it with `{command}`"
        )
    }

    /// Writes a commit's files into `tree`, by way of an `index` file of its own.
    pub fn check_out(&self, commit: &str, index: &Path, tree: &Path) -> Result<()> {
        let (index, prefix) = (
            index.to_string_lossy(),
            format!("--prefix={}/", tree.display()),
        );
        // Large files stay pointers, since fetching them would call a server.
        let variables = [("GIT_INDEX_FILE", &*index), ("GIT_LFS_SKIP_SMUDGE", "1")];
        git(
            &self.root,
            &[
                "-c",
                "core.splitIndex=false",
                "read-tree",
                "--no-sparse-checkout",
                commit,
            ],
            &variables,
        )?;
        git(
            &self.root,
            &["checkout-index", "--all", &prefix],
            &variables,
        )
        .map(drop)
    }

    /// The files and whole folders that git ignores, from the root.
    pub fn ignored(&self) -> Result<Vec<PathBuf>> {
        self.paths(&[
            "ls-files",
            "-z",
            "--others",
            "--ignored",
            "--exclude-standard",
            "--directory",
        ])
    }

    pub fn files_at(&self, commit: &str) -> Result<Vec<PathBuf>> {
        self.paths(&["ls-tree", "-z", "-r", "--name-only", commit])
    }

    /// Whether a file is other than at a commit. One that is kept out of git is not.
    pub fn has_changed(&self, commit: &str, file: &Path) -> bool {
        let file = file.canonicalize().unwrap_or_default();
        let Some(path) = file.strip_prefix(&self.root).ok().and_then(Path::to_str) else {
            return false;
        };
        match self.ask(&[
            "rev-parse",
            "--verify",
            "--quiet",
            &format!("{commit}:{path}"),
        ]) {
            Ok(then) => self.ask(&["hash-object", "--", path]).ok() != Some(then),
            Err(_) => self.ask(&["check-ignore", "--quiet", "--", path]).is_err(),
        }
    }

    /// The branch that pull requests go to, as far as the clone knows.
    pub fn main_branch(&self) -> Option<String> {
        let of_origin = self.ask(&["symbolic-ref", "--short", "refs/remotes/origin/HEAD"]);
        let usual = || {
            ["main", "master"]
                .into_iter()
                .find(|it| self.commit(it).is_ok())
        };
        of_origin
            .ok()
            .map(|it| it.trim().trim_start_matches("origin/").to_owned())
            .or_else(|| usual().map(str::to_owned))
            .or_else(|| {
                Some(
                    self.ask(&["symbolic-ref", "--short", "HEAD"])
                        .ok()?
                        .trim()
                        .to_owned(),
                )
            })
    }

    fn paths(&self, arguments: &[&str]) -> Result<Vec<PathBuf>> {
        Ok(self
            .ask(arguments)?
            .split_terminator('\0')
            .map(|it| it.trim_end_matches('/').into())
            .collect())
    }

    fn ask(&self, arguments: &[&str]) -> Result<String> {
        git(&self.root, arguments, &[])
    }
}

fn git(folder: &Path, arguments: &[&str], variables: &[(&str, &str)]) -> Result<String> {
    let words = Vec::from_iter(["git"].iter().chain(arguments).map(ToString::to_string));
    let mut output = Vec::new();
    for program in Program::new(&words, folder).iter() {
        Child::start(program, Role::OneCase, variables, TIMEOUT)
            .and_then(|mut git| git.read_to_end(&mut output))
            .map_err(|error| Error::input(format!("git failed: {error}")))?;
    }
    Ok(String::from_utf8_lossy(&output).into_owned())
}

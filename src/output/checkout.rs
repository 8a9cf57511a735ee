//! A git revision's files in a temporary folder, in which its prompt builder can run.

use std::io;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::staged::cannot_write;
use crate::util::error::Result;
use crate::util::system::Repository;

const NODE_PACKAGES: &str = "node_modules";

/// Python runs this as it starts, once `.pth` files have added the work tree's folders to its path.
const TURN_PYTHON_PATHS: &str = "import os, sys
for place, path in enumerate(sys.path):
    if (path + '/').startswith(work + '/') and os.path.exists(base + path[len(work):]):
        sys.path[place] = base + path[len(work):]
";

/// The folder goes when this is dropped.
pub struct Checkout {
    pub repository: Repository,
    pub commit: String,
    pub tree: PathBuf,
    _folder: TempDir,
}

impl Checkout {
    pub fn of(repository: Repository, revision: &str) -> Result<Self> {
        let commit = repository.commit(revision)?;
        let folder =
            tempfile::tempdir().map_err(|error| cannot_write(&std::env::temp_dir(), error))?;
        let tree = folder.path().join("base");
        repository.check_out(&commit, &folder.path().join("index"), &tree)?;
        let hook = folder.path().join("sitecustomize.py");
        let places = serde_json::json!([repository.root.to_string_lossy(), tree.to_string_lossy()]);
        std::fs::write(&hook, format!("work, base = {places}\n{TURN_PYTHON_PATHS}"))
            .map_err(|error| cannot_write(&hook, error))?;
        let checkout = Self {
            repository,
            commit,
            tree,
            _folder: folder,
        };
        checkout.turn_links()?;
        checkout.lend_dependencies().map(|()| checkout)
    }

    /// Where a path in the work tree lies here. None if the revision has nothing there.
    pub fn counterpart(&self, path: &Path) -> Option<PathBuf> {
        Some(
            self.tree
                .join(path.strip_prefix(&self.repository.root).ok()?),
        )
        .filter(|it| it.exists())
    }

    /// The revision's files that the work tree no longer has.
    pub fn files_gone(&self) -> Vec<PathBuf> {
        let files = self
            .repository
            .files_at(&self.commit)
            .unwrap_or_default()
            .into_iter();
        files
            .filter(|it| !self.repository.root.join(it).exists())
            .map(|it| self.tree.join(it))
            .collect()
    }

    /// A committed link that names the work tree must lead into this one.
    fn turn_links(&self) -> Result<()> {
        for file in self.repository.files_at(&self.commit)? {
            let link = self.tree.join(file);
            if let Some(target) = link.read_link().ok().and_then(|it| self.counterpart(&it)) {
                std::fs::remove_file(&link)
                    .and_then(|()| symlink(target, &link))
                    .map_err(|error| cannot_write(&link, error))?;
            }
        }
        Ok(())
    }

    /// What turns a program's search paths from the work tree to this one. An installed Python package
    /// is the work tree's code, so the revision's own sources come before it.
    pub fn variables(&self) -> Result<Vec<(String, String)>> {
        let moved = |list: &std::ffi::OsStr| {
            Vec::from_iter(
                std::env::split_paths(list).map(|it| self.counterpart(&it).unwrap_or(it)),
            )
        };
        let mut packages = vec![self.tree.with_file_name("")];
        for file in self.repository.files_at(&self.commit)? {
            if ["pyproject.toml", "setup.py", "setup.cfg"]
                .iter()
                .any(|name| file.ends_with(name))
            {
                let file = self.tree.join(file);
                packages.extend([file.with_file_name("src"), file.with_file_name("")]);
            }
        }
        packages.extend(
            std::env::var_os("PYTHONPATH")
                .iter()
                .flat_map(|it| moved(it)),
        );
        let root = self.repository.root.to_string_lossy();
        let lists = std::env::vars_os().filter(|(_, list)| list.to_string_lossy().contains(&*root));
        let lists = lists
            .map(|(name, list)| (name, moved(&list)))
            .chain([("PYTHONPATH".into(), packages)]);
        let as_text = |(name, paths): (std::ffi::OsString, Vec<PathBuf>)| {
            Some((
                name.into_string().ok()?,
                std::env::join_paths(paths).ok()?.into_string().ok()?,
            ))
        };
        Ok(lists
            .filter_map(as_text)
            .filter(|it| !it.1.is_empty())
            .collect())
    }

    /// Links what is installed in the work tree. What was built there stays out, since it is the new code.
    fn lend_dependencies(&self) -> Result<()> {
        for path in self.repository.ignored()? {
            let (own, place) = (self.repository.root.join(&path), self.tree.join(&path));
            if place.exists() || !place.parent().is_some_and(Path::is_dir) {
                continue;
            }
            let lent = match path.ends_with(NODE_PACKAGES) && own.is_dir() {
                true => self.lend_packages(&own, &place),
                false if path.ends_with(".env") || own.join("pyvenv.cfg").exists() => {
                    symlink(own, &place)
                }
                false => Ok(()),
            };
            lent.map_err(|error| cannot_write(&place, error))?;
        }
        Ok(())
    }

    /// A workspace's own packages are links into the work tree, and must lead into this one.
    fn lend_packages(&self, own: &Path, place: &Path) -> io::Result<()> {
        std::fs::create_dir(place)?;
        for entry in std::fs::read_dir(own)? {
            let name = entry?.file_name();
            let (own, place) = (own.join(&name), place.join(&name));
            let target = own.canonicalize().unwrap_or_else(|_| own.clone());
            match target.strip_prefix(&self.repository.root) {
                Ok(source) if source.iter().all(|it| it != NODE_PACKAGES) => {
                    symlink(self.tree.join(source), place)?
                }
                _ if name.to_string_lossy().starts_with('@') && own.is_dir() => {
                    self.lend_packages(&own, &place)?
                }
                _ => symlink(target, place)?,
            }
        }
        Ok(())
    }
}

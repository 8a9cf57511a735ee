//! Where a command's files are, and which tasks and arms it is about.

use std::path::{Path, PathBuf};

use super::Store;
use crate::config::Config;
use crate::endpoint::cache::Cache;
use crate::output::{Folder, Inputs, Page};
use crate::util::error::Result;
use crate::verdict::lint;

/// What is none or empty takes its default, as the common flags describe.
#[derive(Clone)]
pub struct Workspace {
    pub config: PathBuf,
    pub out: Option<PathBuf>,
    pub cache: Option<PathBuf>,
    pub tasks: Vec<String>,
    pub arms: Vec<String>,
    /// A frozen sample, which takes the place of the log.
    pub sample: Option<PathBuf>,
    /// The git revision whose arms are the references.
    pub base: Option<String>,
}

impl Workspace {
    /// The config, once it has been checked for conditions that could never fire.
    pub fn load_config(&self) -> Result<Config> {
        let config = Config::load(&self.config)?;
        lint::against_config(&config)?;
        Ok(config)
    }

    pub fn cache(&self) -> PathBuf {
        let folder = self.config.parent().unwrap_or(Path::new(""));
        self.cache
            .clone()
            .unwrap_or_else(|| Cache::default_path(folder))
    }

    pub fn store(&self) -> Store {
        let default = || Path::new("reports").join(self.config.file_stem().unwrap_or_default());
        Store::at(self.out.clone().unwrap_or_else(default))
    }

    /// The files that the workspace and its config name.
    pub fn inputs(&self) -> Inputs {
        let named = Inputs::default().and(Config::possible_inputs(&self.config));
        named.and(&self.sample).and([self.cache()])
    }

    /// Runs `work` with the output folder locked and the verdicts on `pages` set aside.
    ///
    /// `also_read` are the files that the command's own flags name.
    pub fn hold_folder<T>(
        &self,
        also_read: &[String],
        pages: &[Page],
        work: impl FnOnce(&Folder) -> Result<T>,
    ) -> Result<T> {
        let store = self.store();
        if !store.folder().exists() && !self.config.exists() {
            // A command in the wrong working folder leaves nothing there.
            self.load_config()?;
        }
        Folder::hold(store.folder(), self.inputs().and(also_read), pages, work)
    }
}

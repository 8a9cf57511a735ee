//! What the commands share: their common flags, and the config and folder that those name.

use std::path::{Path, PathBuf};

use crate::config::Config;
use crate::endpoint::cache::Cache;
use crate::output::{Folder, Inputs, OutputFile, Page};
use crate::project::Store;
use crate::records::{Answer, Case};
use crate::sample::Sample;
use crate::scoring::TaskOutcomes;
use crate::util::error::{Error, Result};
use crate::verdict::lint;

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Common options")]
pub struct Flags {
    /// The config; paths in it are relative to it
    #[arg(
        short,
        long,
        global = true,
        value_name = "FILE",
        default_value = "understudy.toml"
    )]
    pub config: PathBuf,
    /// Where the stages' files go [default: reports/<the config's stem>/]
    #[arg(long, global = true, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// The stored answers [default: under .understudy/ beside the config]
    #[arg(long, global = true, value_name = "FILE")]
    pub cache: Option<PathBuf>,
    /// Only this task; may be repeated
    #[arg(long = "task", global = true, value_name = "NAME")]
    pub tasks: Vec<String>,
    /// Only this arm; may be repeated
    #[arg(long = "arm", global = true, value_name = "NAME")]
    pub arms: Vec<String>,
    /// Take the cases from a frozen sample.jsonl; no log is needed
    #[arg(long, global = true, value_name = "FILE")]
    pub sample: Option<PathBuf>,
    /// Print only warnings and errors
    #[arg(short, long, global = true)]
    pub quiet: bool,
    /// Print the result as JSON
    #[arg(long, global = true)]
    pub json: bool,
}

impl Flags {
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

    /// The files that these flags and the config name.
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

/// A checked config, cut down to the chosen tasks and candidates, and its output folder.
pub struct Project<'a> {
    pub flags: &'a Flags,
    pub config: Config,
    pub store: Store,
}

impl<'a> Project<'a> {
    pub fn open(flags: &'a Flags) -> Result<Self> {
        Self::open_for(flags, &flags.arms)
    }

    /// With these candidates alone, or all if there are none.
    pub fn open_for(flags: &'a Flags, candidates: &[String]) -> Result<Self> {
        let mut config = flags.load_config()?;
        if config.tasks.is_empty() {
            return Err(Error::input(format!(
                "{} has no task; add a `[tasks.NAME]` table",
                config.path.display()
            )));
        }
        config.select(&flags.tasks, candidates)?;
        Ok(Self {
            flags,
            config,
            store: flags.store(),
        })
    }

    pub fn require_candidates(&self) -> Result<()> {
        let config = &self.config;
        if config.compare.candidates.is_empty() && config.skipped_candidates.is_empty() {
            let path = config.path.display();
            return Err(Error::input(format!(
                "{path} names no arm to judge; add `candidates = [\"NAME\"]` under `[compare]`"
            )));
        }
        Ok(())
    }

    /// The frozen sample if one was named, else the one that the `sample` stage left.
    pub fn stored_sample(&self) -> Result<Sample> {
        let sample = match &self.flags.sample {
            Some(frozen) => Store::read_frozen_sample(&self.config, frozen)?.narrowed(&self.config),
            None => self.store.read_sample(&self.config)?,
        };
        self.vet(&sample)?;
        Ok(sample)
    }

    /// The same for a stage, which leaves a copy of a frozen sample for the later ones.
    pub fn adopt_sample(&self, folder: &Folder) -> Result<Sample> {
        let Some(frozen) = self
            .flags
            .sample
            .as_ref()
            .filter(|_| !self.sample_files().is_empty())
        else {
            return self.stored_sample();
        };
        folder.reserve(self.sample_files())?;
        let whole = Store::read_frozen_sample(&self.config, frozen)?;
        folder.write_sample(&whole)?;
        let sample = whole.narrowed(&self.config);
        self.vet(&sample)?;
        Ok(sample)
    }

    /// The files that a sample goes to. There are none if the frozen sample is the folder's own.
    pub fn sample_files(&self) -> &'static [OutputFile] {
        let frozen = Inputs::default().and(&self.flags.sample);
        match frozen.contains(&self.store.path(OutputFile::Sample)) {
            true => &[],
            false => &[OutputFile::Sample, OutputFile::Manifest],
        }
    }

    /// Finds the slips that the sample shows, before any request.
    pub fn vet(&self, sample: &Sample) -> Result<()> {
        let logged = self.outcomes(&sample.cases, &[])?;
        logged.iter().try_for_each(|outcomes| {
            lint::warnings(&self.config, outcomes)
                .iter()
                .for_each(crate::util::console::warn);
            lint::against_sample(&self.config, &sample.manifest, &sample.cases, outcomes)
        })
    }

    /// Also finds the slips that only the arms' answers show.
    pub fn vetted_outcomes<'c>(
        &'c self,
        cases: &'c [Case],
        answers: &[Answer],
    ) -> Result<Vec<TaskOutcomes<'c>>> {
        let outcomes = self.outcomes(cases, answers)?;
        for task in &outcomes {
            lint::against_answers(&self.config, task)?;
        }
        Ok(outcomes)
    }

    pub fn outcomes<'c>(
        &'c self,
        cases: &'c [Case],
        answers: &[Answer],
    ) -> Result<Vec<TaskOutcomes<'c>>> {
        TaskOutcomes::of_every_task(&self.config, cases, answers)
    }
}

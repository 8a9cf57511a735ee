//! `understudy tune`.

use crate::output::{Folder, OutputFile, Page};
use crate::project::{Project, Workspace};
use crate::report::{self, Tuning};
use crate::tools::tune;
use crate::util::console;
use crate::util::error::Result;

pub fn main(workspace: &Workspace) -> Result<u8> {
    workspace.hold_folder(&[], &[Page::Tune], |folder| {
        let (tuning, words) = search(workspace, folder)?;
        console::result(&tuning, words)?;
        Ok(tuning.verdict.exit_code())
    })
}

/// Writes the files, and gives the result with its words for a terminal.
pub fn search(workspace: &Workspace, folder: &Folder) -> Result<(Tuning, String)> {
    let project = Project::open(workspace)?;
    folder.reserve(&Page::Tune.files())?;
    let (tuning, config) = (tune::tune(&project)?, &project.config);
    let has_other_tasks = config.tasks.len() + config.skipped_tasks.len() > 1;
    let summary = report::write_tuning(&tuning, has_other_tasks, folder)?;
    let page = folder.path_of(OutputFile::Html(Page::Tune));
    Ok((
        tuning,
        format!("{summary}\nEvery setting is in {}", page.display()),
    ))
}

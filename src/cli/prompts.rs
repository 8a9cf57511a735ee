//! `understudy prompts`.

use super::job::{Flags, Project};
use crate::output::{Folder, OutputFile, Page};
use crate::prompts;
use crate::records::{Case, Request};
use crate::util::console;
use crate::util::error::Result;

pub const FILES: &[OutputFile] = &[OutputFile::Requests];

pub fn main(flags: &Flags) -> Result<u8> {
    flags.hold_folder(&[], &Page::ALL, |folder| {
        let job = Project::open(flags)?;
        folder.reserve(FILES)?;
        let requests = build(&job, folder, &job.adopt_sample(folder)?.cases)?;
        console::say(format_args!(
            "{} requests are in {}",
            requests.len(),
            job.store.folder().display()
        ))?;
        Ok(0)
    })
}

pub fn build(job: &Project<'_>, folder: &Folder, cases: &[Case]) -> Result<Vec<Request>> {
    let requests = prompts::build(&job.config, cases)?;
    folder.write_requests(&requests)?;
    Ok(requests)
}

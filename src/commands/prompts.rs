//! `understudy prompts`.

use super::job::{Flags, Job};
use crate::error::Result;
use crate::records::{Case, Request};
use crate::{console, prompts};

pub fn main(flags: &Flags) -> Result<u8> {
    let job = Job::open(flags)?;
    let requests = build(&job, &job.stored_sample()?.cases)?;
    console::say(format_args!(
        "{} requests are in {}",
        requests.len(),
        job.store.folder().display()
    ));
    Ok(0)
}

pub fn build(job: &Job<'_>, cases: &[Case]) -> Result<Vec<Request>> {
    let requests = prompts::build(&job.config, cases)?;
    job.store.write_requests(&requests)?;
    Ok(requests)
}

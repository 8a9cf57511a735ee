//! `understudy prompts`.

use crate::project::{Stages, Workspace};
use crate::util::console;
use crate::util::error::Result;

pub fn main(workspace: &Workspace) -> Result<u8> {
    Stages::hold(workspace, &[], |stages| {
        let (requests, store) = (stages.prompts()?.len(), workspace.store());
        console::say(format_args!(
            "{requests} requests are in {}",
            store.folder().display()
        ))?;
        Ok(0)
    })
}

//! `understudy demo`.

use std::path::PathBuf;

use super::{run, tune};
use crate::output::Page;
use crate::project::Workspace;
use crate::tools::demo;
use crate::util::console;
use crate::util::error::Result;

#[derive(clap::Args)]
pub struct Args {
    /// Only serve the answers of the project in --out, as its arms' `start` commands do
    #[arg(long, value_name = "PORT")]
    serve: Option<u16>,
}

pub fn main(workspace: &Workspace, args: &Args) -> Result<u8> {
    let folder = workspace
        .out
        .clone()
        .unwrap_or_else(|| PathBuf::from("reports/demo"));
    if let Some(port) = args.serve {
        return demo::serve(&folder, port).map(|()| 0);
    }
    let config = demo::write_project(&folder)?;
    // The verdict is the demo's content, not its success.
    run::main(
        &Workspace {
            config: config.clone(),
            out: Some(folder.clone()),
            ..workspace.clone()
        },
        &run::Args::default(),
    )?;
    if workspace.tasks.is_empty() && workspace.arms.is_empty() {
        let workspace = Workspace {
            config: config.clone(),
            out: Some(folder.clone()),
            tasks: vec!["triage".to_owned()],
            ..workspace.clone()
        };
        let (_, words) =
            workspace.hold_folder(&[], &[Page::Tune], |held| tune::search(&workspace, held))?;
        console::say(format_args!(
            "\nThe way forward: the 9B need not replace the 27B to take work off it.\n\n{words}"
        ))?;
    }
    console::note(format_args!(
        "To try a change, edit {0} and run: understudy run -c {0} --out {1}",
        config.display(),
        folder.display()
    ));
    Ok(0)
}

//! `understudy generate`: files for shells, `man` and editors.

use std::path::PathBuf;

use crate::config::Config;
use crate::console;
use crate::error::{Error, Result};

#[derive(clap::Subcommand)]
pub enum What {
    /// Print the completion script for a shell
    Completions { shell: clap_complete::Shell },
    /// Write the man pages, one per command, into a folder
    Man { folder: PathBuf },
    /// Print the config's JSON Schema, for editors
    Schema,
}

pub fn main(what: &What, mut cli: clap::Command) -> Result<u8> {
    match what {
        What::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(*shell, &mut cli, "understudy", &mut script);
            console::print(String::from_utf8_lossy(&script));
        }
        What::Man { folder } => std::fs::create_dir_all(folder)
            .and_then(|()| clap_mangen::generate_to(cli, folder))
            .map_err(|error| {
                Error::input(format!("cannot write to {}: {error}", folder.display()))
            })?,
        What::Schema => console::print(format_args!("{:#}", Config::json_schema())),
    }
    Ok(0)
}

//! `understudy generate`: files for shells, `man` and editors.

use std::path::PathBuf;

use clap_mangen::Man;

use crate::config::Config;
use crate::output::{Inputs, NamedFile, NamedKind};
use crate::util::console;
use crate::util::error::Result;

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
            console::print(String::from_utf8_lossy(&script))?;
        }
        What::Man { folder } => {
            let mut cli = cli.disable_help_subcommand(true);
            cli.build();
            let pages = man_pages(&cli);
            let reserve = |page: &Man| {
                let path = folder.join(page.get_filename());
                NamedFile::reserve(&path, NamedKind::ManPage, &Inputs::default())
            };
            let files: Vec<NamedFile> = pages.iter().map(reserve).collect::<Result<_>>()?;
            for (page, file) in pages.iter().zip(files) {
                file.replace(|out| page.render(out))?;
            }
        }
        What::Schema => console::print(format_args!("{:#}", Config::json_schema()))?,
    }
    Ok(0)
}

fn man_pages(command: &clap::Command) -> Vec<Man> {
    let inner = command.get_subcommands().flat_map(man_pages);
    inner.chain([Man::new(command.clone())]).collect()
}

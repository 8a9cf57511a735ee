//! The bundled case study: a project with a synthetic log, and a server for its synthetic answers.

mod gateway;
mod generate;
mod posts;
mod server;
mod study;

use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};

use crate::config::Config;
use crate::config::spelling::quoted;
use crate::output::{Readers, create_new, json_lines};
use crate::util::error::{Error, Result};

const CONFIG: &str = include_str!("../../../fixtures/case-study/understudy.toml");
const CONFIG_NAME: &str = "understudy.toml";
const ANSWERS: &str = "synthetic-answers.jsonl";

macro_rules! bundled {
    ($($path:literal),* $(,)?) => { &[$(($path, include_str!(concat!("../../../", $path)))),*] };
}

const PROMPTS: &[(&str, &str)] = bundled![
    "prompts/builder.py",
    "prompts/flags-system.jinja",
    "prompts/flags.schema.json",
    "prompts/intervene-system.jinja",
    "prompts/intervene.schema.json",
    "prompts/thread.jinja",
    "prompts/triage-system.jinja",
    "prompts/triage.schema.json",
];

/// Writes the project, unless it is there already and may have been edited. Gives its config's path.
pub fn write_project(folder: &Path) -> Result<PathBuf> {
    let config_path = folder.join(CONFIG_NAME);
    if folder.join(ANSWERS).exists() && config_path.exists() {
        return Ok(config_path);
    }
    let config = config_text()
        .map_err(|error| Error::abandoned(format!("cannot set up the demo's servers: {error}")))?;
    let prompts = PROMPTS
        .iter()
        .map(|(name, text)| (*name, text.as_bytes().to_vec()));
    let prompts: Vec<_> = prompts.collect();
    // Nothing is written beside another project's config.
    check_absent_or_same(folder, &[(CONFIG_NAME, config.clone().into())])?;
    write_new(folder, &prompts)?;
    let generated = generate::generate(&Config::parse(&config, &config_path)?)?;
    write_new(
        folder,
        &[
            (ANSWERS, lines(&generated.answers)),
            ("log.jsonl", lines(&generated.log)),
            ("reviews.jsonl", lines(&generated.reviews)),
            ("gateway.jsonl", lines(gateway::generate())),
            (CONFIG_NAME, config.into()),
        ],
    )?;
    Ok(config_path)
}

/// A file that is the demo's own is there from an attempt that was cut off.
fn check_absent_or_same(folder: &Path, files: &[(&str, Vec<u8>)]) -> Result<()> {
    let is_foreign = |(name, ours): &&(&str, Vec<u8>)| {
        let path = folder.join(name);
        path.symlink_metadata().is_ok() && std::fs::read(path).ok().as_ref() != Some(ours)
    };
    match files.iter().find(is_foreign) {
        Some((name, _)) => Err(Error::input(format!(
            "the demo would overwrite {}; name a new folder with --out",
            folder.join(name).display()
        ))),
        None => Ok(()),
    }
}

fn write_new(folder: &Path, files: &[(&str, Vec<u8>)]) -> Result<()> {
    check_absent_or_same(folder, files)?;
    let mut missing = files.iter().filter(|(name, _)| !folder.join(name).exists());
    missing.try_for_each(|(name, bytes)| create_new(&folder.join(name), Readers::Anyone, bytes))
}

fn lines<T: serde::Serialize>(records: impl IntoIterator<Item = T>) -> Vec<u8> {
    let mut bytes = Vec::new();
    // Writing to memory cannot fail.
    let _ = json_lines(&mut bytes, records);
    bytes
}

pub fn serve(folder: &Path, port: u16) -> Result<()> {
    server::serve(&folder.join(ANSWERS), port)
}

/// The config, with two free ports and the path of this program.
fn config_text() -> std::io::Result<String> {
    let free = || TcpListener::bind((Ipv4Addr::LOCALHOST, 0));
    let (large, small) = (free()?, free()?);
    let program = std::env::current_exe()?;
    Ok(CONFIG
        .replace("@PORT_27B@", &large.local_addr()?.port().to_string())
        .replace("@PORT_9B@", &small.local_addr()?.port().to_string())
        .replace("@PROGRAM@", &quoted(&program.to_string_lossy())))
}

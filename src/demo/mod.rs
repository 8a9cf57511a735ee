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
use crate::error::{Error, Result};
use crate::files::{write_bytes, write_json_lines};

const CONFIG: &str = include_str!("../../fixtures/case-study/understudy.toml");
const ANSWERS: &str = "synthetic-answers.jsonl";

macro_rules! bundled {
    ($($path:literal),* $(,)?) => { &[$(($path, include_str!(concat!("../../", $path)))),*] };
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
    let config_path = folder.join("understudy.toml");
    if folder.join(ANSWERS).exists() && config_path.exists() {
        return Ok(config_path);
    }
    let is_foreign = |name: &str, ours: &str| {
        std::fs::read(folder.join(name)).is_ok_and(|found| found != ours.as_bytes())
    };
    let has_log = ["log.jsonl", "gateway.jsonl"]
        .iter()
        .any(|name| folder.join(name).exists())
        && !folder.join(ANSWERS).exists();
    if config_path.exists() || has_log || PROMPTS.iter().any(|(name, text)| is_foreign(name, text))
    {
        let folder = folder.display();
        return Err(Error::input(format!(
            "{folder} holds files that the demo would overwrite; name a new folder with --out"
        )));
    }
    for (name, text) in PROMPTS {
        write_bytes(&folder.join(name), text)?;
    }
    let config = config_text()
        .map_err(|error| Error::abandoned(format!("cannot set up the demo's servers: {error}")))?;
    let generated = generate::generate(&Config::parse(&config, &config_path)?)?;
    write_json_lines(&folder.join(ANSWERS), &generated.answers)?;
    write_json_lines(&folder.join("log.jsonl"), &generated.log)?;
    write_json_lines(&folder.join("gateway.jsonl"), gateway::generate())?;
    write_bytes(&config_path, config)?;
    Ok(config_path)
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

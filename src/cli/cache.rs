//! `understudy cache`.

use std::time::Duration;

use comfy_table::Table;

use crate::endpoint::cache::{Cache, Listed};
use crate::project::Workspace;
use crate::util::console;
use crate::util::error::{Error, Result};
use crate::util::text::{one_line, suggest};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// A line for each model that has stored answers; the default
    List,
    /// Delete the answers of the models that --older-than and --arm choose
    Prune(Prune),
}

#[derive(clap::Args)]
struct Prune {
    /// Models that no run has used for this many days
    #[arg(long, value_name = "DAYS")]
    older_than: Option<u32>,
    /// Every model
    #[arg(long, conflicts_with = "older_than")]
    all: bool,
}

pub fn main(workspace: &Workspace, args: &Args) -> Result<u8> {
    if !workspace.tasks.is_empty() {
        return Err(Error::input(
            "--task: answers are stored by model, not by task; use --arm",
        ));
    }
    if let Some(Action::Prune(prune)) = &args.action
        && !prune.all
        && prune.older_than.is_none()
        && workspace.arms.is_empty()
    {
        return Err(Error::input(
            "say what to prune: --older-than DAYS, --arm NAME or --all",
        ));
    }
    let path = workspace.cache();
    if !path.exists() {
        console::say(format_args!(
            "There are no stored answers: {} does not exist",
            path.display()
        ))?;
        return Ok(0);
    }
    let cache = match args.action {
        Some(Action::Prune(_)) => Cache::open_alone(&path)?,
        Some(Action::List) | None => Cache::open_to_read(&path)?,
    };
    let mut shelves = of_arms(cache.list()?, &workspace.arms)?;
    let mut outcome = "are in";
    if let Some(Action::Prune(prune)) = &args.action {
        let days = u64::from(prune.older_than.unwrap_or(0));
        shelves.retain(|shelf| shelf.unused_for() >= Duration::from_secs(days * 86_400));
        cache.prune(&shelves)?;
        outcome = "were deleted from";
    }
    if !shelves.is_empty() {
        console::say(table(&shelves))?;
    }
    let answers: i64 = shelves.iter().map(|shelf| shelf.answers).sum();
    console::say(format_args!(
        "{answers} answers {outcome} {}",
        path.display()
    ))?;
    Ok(0)
}

fn of_arms(mut shelves: Vec<Listed>, arms: &[String]) -> Result<Vec<Listed>> {
    let known: indexmap::IndexSet<&str> = shelves.iter().map(|shelf| shelf.arm.as_str()).collect();
    if let Some(name) = arms.iter().find(|name| !known.contains(name.as_str())) {
        let hint = suggest(name, known);
        return Err(Error::input(format!(
            "--arm: the cache has no answers of an arm `{name}`; {hint}"
        )));
    }
    shelves.retain(|shelf| arms.is_empty() || arms.contains(&shelf.arm));
    Ok(shelves)
}

fn table(shelves: &[Listed]) -> String {
    let mut table = Table::new();
    table.load_style(comfy_table::presets::NOTHING);
    table.set_header([
        "arm",
        "model",
        "served as",
        "url",
        "answers",
        "kB",
        "last used (UTC)",
    ]);
    for shelf in shelves {
        let cells = [
            shelf.arm.clone(),
            shelf.model.clone(),
            shelf.version.clone().unwrap_or_default(),
            shelf.url.clone(),
            shelf.answers.to_string(),
            format!("{:.1}", shelf.bytes as f64 / 1e3),
            shelf.last_used.strftime("%Y-%m-%d %H:%M").to_string(),
        ];
        table.add_row(cells.map(|cell| one_line(&cell)));
    }
    table.trim_fmt()
}

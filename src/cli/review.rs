//! `understudy review`.

use std::path::PathBuf;

use serde_json::json;

use crate::output::{NamedFile, NamedKind};
use crate::project::{LabelFile, Project, Workspace};
use crate::records::Labels;
use crate::tools::review::{self, ReviewQueue};
use crate::util::console;
use crate::util::error::Result;
use crate::verdict::Standing;

#[derive(clap::Args)]
pub struct Args {
    /// Who labels, for the report [default: your user name]
    #[arg(long, value_name = "NAME")]
    labeller: Option<String>,
    /// Only the disagreements in this stratum; may be repeated
    #[arg(long = "stratum", value_name = "NAME", conflicts_with = "import")]
    strata: Vec<String>,
    /// The port on loopback [default: a free one]
    #[arg(long, conflicts_with_all = ["export", "import"])]
    port: Option<u16>,
    /// Only write the disagreements and their labels as CSV
    #[arg(long, value_name = "FILE", conflicts_with = "import")]
    export: Option<PathBuf>,
    /// Only take in the labels of a CSV file
    #[arg(long, value_name = "FILE")]
    import: Option<PathBuf>,
}

pub fn main(workspace: &Workspace, args: &Args) -> Result<u8> {
    let project = Project::open(workspace)?;
    let file = LabelFile::of(&project.config);
    let run = review::ReviewedRun::open(project)?;
    let (labels, (mut queue, mut standing)) = (run.labels(&file)?, run.queue()?);
    queue.narrow(&args.strata)?;
    let labeller = args.labeller.clone().unwrap_or_else(user_name);
    if let Some(path) = &args.export {
        let inputs = workspace.inputs().and([file.path()]);
        inputs.check_spared(path, "name another file")?;
        review::check_replaceable(path, &queue, &labels)?;
        NamedFile::reserve(path, NamedKind::LabelExport, &inputs)?
            .replace(|out| review::export(out, &queue, &labels))?;
        Progress::of(&queue, &labels, standing(&labels))
            .tell(None, &format!("They are in {}", path.display()))?;
    } else if let Some(path) = &args.import {
        let new = review::import(path, &queue, &labels, &labeller)?;
        file.append(&new)?;
        let replaced = new
            .iter()
            .filter(|label| labels.contains_key(&label.answers))
            .count();
        let words = format!(
            "Imported: {} new, {replaced} changed. `understudy report` adds them to the report.",
            new.len() - replaced
        );
        let labels = file.read()?;
        Progress::of(&queue, &labels, standing(&labels)).tell(None, &words)?;
    } else if queue.keys().len() == 0 {
        Progress::of(&queue, &labels, standing(&labels))
            .tell(None, "There is nothing to review.")?;
    } else {
        // A file that cannot be written is found before anyone has read a case.
        file.append(&[])?;
        let saved = format!(
            "Labels are saved in {} as you make them. Ctrl-C ends the review, and `understudy \
             report` adds them to the report.",
            file.path().display()
        );
        let progress = Progress::of(&queue, &labels, standing(&labels));
        review::serve(
            queue,
            file,
            labeller,
            args.port.unwrap_or(0),
            standing,
            |url| {
                progress
                    .tell(Some(url), &format!("Open {url}"))
                    .unwrap_or_else(console::warn);
                console::note(saved);
            },
        )?;
    }
    Ok(0)
}

fn user_name() -> String {
    let name = std::env::var("USER").or_else(|_| std::env::var("USERNAME"));
    name.unwrap_or_else(|_| "unnamed".to_owned())
}

struct Progress {
    disagreements: usize,
    labelled: usize,
    standing: Standing,
}

impl Progress {
    fn of(queue: &ReviewQueue, labels: &Labels, standing: Standing) -> Self {
        let rulings = queue
            .keys()
            .filter_map(|answers| labels.get(answers)?.ruling);
        Self {
            disagreements: queue.keys().len(),
            labelled: rulings.count(),
            standing,
        }
    }

    fn tell(&self, url: Option<&str>, next: &str) -> Result<()> {
        let Self {
            disagreements,
            labelled,
            standing,
        } = self;
        let (settled, waiting) = (standing.is_settled, standing.waiting.len());
        let state = match settled {
            None => "",
            Some(true) => " The verdict is settled.",
            Some(false) if waiting > 0 => " The verdict needs more labels.",
            Some(false) => {
                " The verdict is open, and needs more cases: `understudy run` asks them, or says why not."
            }
        };
        console::result(
            &json!({ "disagreements": disagreements, "labelled": labelled, "settled": settled, "url": url }),
            format_args!(
                "Disagreements: {disagreements}, of which labelled: {labelled}.{state}\n{next}"
            ),
        )
    }
}

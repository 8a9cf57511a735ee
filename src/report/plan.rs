//! The wording of `understudy plan`.

use super::document::{Document, Line};
use super::numbers::{about, count, counted, first_few, label, money, whole};
use super::sections::reasons::ruled_out;
use super::table::Table;
use super::terminal;
use crate::records::plan::{GatePlan, Obstacle, Plan, Proposal, Prospect};
use crate::util::text::printable;

const MOST_STRATA: usize = 4;
const MOST_CAUSES: usize = 3;

pub fn to_terminal(plan: &Plan) -> String {
    let mut document = Document::default();
    write_costs(&mut document, plan);
    document.bullets(plan.obstacles.iter().flat_map(obstacle));
    document.bullets(plan.gates.iter().filter_map(gate));
    let mut text = terminal::render(&document);
    for proposal in &plan.proposals {
        text += &printable(&format!("\n{}\n\n{}\n", propose(proposal), proposal.toml));
    }
    if !plan.proposals.is_empty() {
        text += match plan.is_top_up {
            true => {
                "\nEvery earlier answer is reused. Top up once, to this size: adding cases until \
                 GO appears voids the guarantee, and the report will call even this a second \
                 look.\n"
            }
            false => "\nThat is enough only if the candidate makes no fault, so allow for some.\n",
        };
    }
    text
}

fn write_costs(document: &mut Document, plan: &Plan) {
    if plan.costs.iter().all(|cost| cost.to_ask.requests == 0) {
        return document.paragraph("A run would send no request.");
    }
    let table = Table::over(&plan.costs)
        .words("arm", |cost| {
            let role = if cost.control { " (control)" } else { "" };
            let mark = if cost.is_open_ended { "*" } else { "" };
            format!("{}{role}{mark}", cost.arm)
        })
        .figures("stored", |cost| count(cost.stored))
        .figures("to ask", |cost| count(cost.to_ask.requests))
        .figures("prompt tokens", |cost| about(cost.to_ask.prompt_tokens))
        .figures("completion tokens", |it| about(it.to_ask.completion_tokens))
        .figures("time", |cost| {
            cost.to_ask.seconds.map_or("unknown".to_owned(), duration)
        })
        .figures("cost", |it| it.to_ask.cost.map_or("no price".into(), money));
    document.paragraph(if plan.is_sequential {
        "A run stops once its gates are settled. At most it would take about this:"
    } else {
        "A run would take about this:"
    });
    document.table(table);
    let open_ended = |control: bool| {
        let mut costs = plan.costs.iter();
        costs.any(|cost| cost.is_open_ended && cost.control == control)
    };
    if open_ended(true) {
        document.paragraph("* The control also reruns each disagreement that the run finds.");
    }
    if open_ended(false) {
        document.paragraph(
            "* A pipeline's arm is counted once a case; the answers decide how often it is called.",
        );
    }
}

fn obstacle(obstacle: &Obstacle) -> Vec<Line> {
    let whose = format!("{} on {}", obstacle.arm, obstacle.task);
    let withheld = obstacle.withheld.iter();
    let mut lines = Vec::from_iter(withheld.map(|reason| ruled_out(&whose, reason)));
    for (cause, cases) in obstacle.missing.iter().take(MOST_CAUSES) {
        let lead = format!("No answer in {} ({whose}):", counted(*cases, "case"));
        let text = format!("{cause}. What follows assumes that you supply them.");
        lines.push(Line::led(lead, text));
    }
    lines
}

fn gate(plan: &GatePlan) -> Option<Line> {
    let assuming = match plan.assumes_no_fault {
        true => "with no fault",
        false => "if the rates so far hold",
    };
    let text = match &plan.prospect {
        Prospect::Moot => return None,
        Prospect::Passed => "passes.".to_owned(),
        Prospect::Failed => "fails; more cases cannot give GO.".to_owned(),
        Prospect::Settles {
            passes,
            power,
            take,
        } => {
            let size = |(name, cases): (&String, &_)| {
                format!("{} of \"{}\"", whole(*cases as f64), label(name))
            };
            let sample = match take.is_empty() {
                true => "this sample".to_owned(),
                false => format!(
                    "a draw of {}",
                    first_few(take.iter().map(size), MOST_STRATA, "more below")
                ),
            };
            let result = if *passes { "pass" } else { "fail" };
            match power {
                Some(power) if *power < 1.0 => format!(
                    "{assuming}, {sample} would {result} it {} of the time.",
                    chance(*power)
                ),
                Some(_) => format!("{assuming}, {sample} would {result} it."),
                None => format!("{sample} has enough cases to decide it."),
            }
        }
        Prospect::LogTooSmall { power: Some(power) } => {
            let outcome = match *power < 0.01 {
                true => "not settle it".to_owned(),
                false => format!("settle it only {} of the time", chance(*power)),
            };
            format!(
                "the log has too few rows: {assuming}, even all of them would {outcome}. Use a \
                 longer log, or a wider limit."
            )
        }
        Prospect::LogTooSmall { power: None } => {
            "the log has too few rows that could fire it. Use a longer log, or lower `min_cases`."
                .to_owned()
        }
        Prospect::Waits { cases } => format!(
            "it lacks a label for {}; run `understudy review`.",
            counted(*cases, "case")
        ),
        Prospect::Reads {
            passes,
            cases,
            available,
            is_whole_log,
        } => {
            let step = match (cases <= available, is_whole_log) {
                (true, _) => String::new(),
                (_, true) => format!(
                    " The log has only {} for it: use a longer log, or a wider limit.",
                    count(*available)
                ),
                _ => format!(
                    " It may read only {}: raise `max_cases`.",
                    count(*available)
                ),
            };
            format!(
                "{assuming}, it would {} after about {}.{step}",
                if *passes { "pass" } else { "fail" },
                counted(*cases, "case")
            )
        }
        Prospect::AtTheLimit => {
            format!("{assuming}, it is right at its limit, so no sample would settle it.")
        }
        Prospect::NoCase => {
            "no answered case falls under it. Give its cases a stratum of their own.".to_owned()
        }
    };
    let lead = format!("\"{}\" ({} on {}):", plan.gate, plan.arm, plan.task);
    Some(Line::led(lead, text))
}

fn propose(proposal: &Proposal) -> String {
    let effort = proposal.effort;
    let mut spent = vec![counted(effort.requests, "request")];
    let time = effort.seconds.map(duration);
    spent.extend(time.map(|time| format!("about {time}")));
    spent.extend(effort.cost.map(|cost| format!("a cost of {}", money(cost))));
    let spent = match effort.requests {
        0 => String::new(),
        _ => format!(" ({})", spent.join(", ")),
    };
    format!(
        "For {}, draw {}{spent}:",
        proposal.task,
        counted(proposal.more_cases, "more case")
    )
}

fn chance(power: f64) -> String {
    format!("{:.0}%", (100.0 * power).floor())
}

fn duration(seconds: f64) -> String {
    match seconds {
        _ if seconds < 90.0 => format!("{:.0} s", seconds.ceil()),
        _ if seconds < 5400.0 => format!("{:.0} min", seconds / 60.0),
        _ => format!("{:.1} h", seconds / 3600.0),
    }
}

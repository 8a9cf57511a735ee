//! The proposed config, and its summary for the terminal.

use indexmap::IndexMap;

use super::decision::Decision;
use super::layout::{Layout, PromptForm, Time};
use super::naming::{glimpse, slug};
use super::survey::Survey;
use super::tasks::Task;
use super::toml::Toml;
use super::{Candidate, gates};
use crate::config::spelling::{quoted, quoted_list, toml_string};
use crate::ingest::DateOrder;

const CASES_PER_TASK: usize = 600;
const LISTED: usize = 8;
/// Fewer threads than this are too few to estimate from.
const MIN_THREADS: usize = 20;

pub fn config(
    paths: &[String],
    candidate: &Candidate,
    layout: &Layout,
    survey: &Survey,
    tasks: &[Task],
) -> String {
    let mut toml = Toml::default();
    toml.comment(
        "Written by `understudy init`. It runs as it stands; check each line marked \"guess\".",
    );
    toml.comment(overview(layout, survey, tasks));
    log_section(&mut toml, paths, layout, survey);
    arms_section(&mut toml, candidate);
    for task in tasks {
        task_section(&mut toml, task, layout, survey);
        gates::write(&mut toml, task);
    }
    toml.0
}

pub fn summary(layout: &Layout, survey: &Survey, tasks: &[Task]) -> String {
    let mut text = overview(layout, survey, tasks) + "\n";
    for task in tasks {
        let outcome = match &task.decision.expression {
            Some(expression) => {
                format!("{}: {}", glimpse(expression), listed(&task.decision.counts))
            }
            None => "free text, so exact agreement means little; see `grader`".to_owned(),
        };
        text += &format!("  {} ({}): {outcome}\n", task.name, calls(task.calls.len()));
    }
    text
}

fn calls(count: usize) -> String {
    format!("{count} call{}", if count == 1 { "" } else { "s" })
}

fn overview(layout: &Layout, survey: &Survey, tasks: &[Task]) -> String {
    let kind = match layout.preset {
        Some(preset) => format!("The log is in the layout `{preset}`."),
        None => "The log is in no known layout, so its fields are guessed.".to_owned(),
    };
    let extent = if survey.stopped_early {
        "its first"
    } else {
        "its"
    };
    let (read, usable) = (survey.counts.read, survey.calls.len());
    let mut text = format!("{kind} Of {extent} {read} rows, {usable} can be replayed.");
    if !survey.left_out.is_empty() {
        text += &format!("\nLeft out: {}.", survey.reasons());
    }
    let uncovered = usable - tasks.iter().map(|task| task.calls.len()).sum::<usize>();
    if uncovered > 0 {
        text += &format!(
            "\nIn none of the tasks, as their kinds are rare: {}.",
            calls(uncovered)
        );
    }
    text
}

fn listed(counts: &[(String, usize)]) -> String {
    let first = counts.iter().take(LISTED);
    let mut parts: Vec<String> = first
        .map(|(label, count)| format!("{} {count}", glimpse(label)))
        .collect();
    if counts.len() > LISTED {
        parts.push(format!("and {} more", counts.len() - LISTED));
    }
    parts.join(", ")
}

fn log_section(toml: &mut Toml, paths: &[String], layout: &Layout, survey: &Survey) {
    toml.line(format!("\n[log]\npaths = {}", quoted_list(paths)));
    match (layout.preset, &layout.id) {
        (Some(preset), _) => toml.set("preset", &preset.to_string()),
        (None, Some(id)) => toml.guess("id", id, "it differs on every row"),
        (None, None) => {
            toml.comment("No field looks like an id, so rows go by their file and number.")
        }
    }
    match &layout.time {
        Some(Time::Clear(time, order)) => {
            toml.guess("time", time, "by its name and values");
            match order {
                Some(DateOrder::Dmy) => {
                    toml.guess("date_order", "dmy", "some dates start above 12")
                }
                Some(DateOrder::Mdy) => toml.guess("date_order", "mdy", "some days are above 12"),
                None => {}
            }
        }
        Some(Time::InDoubt(time)) => toml.comment(format!(
            "These dates could have their day or their month first. To use them, say which:\n\
             time = {}\ndate_order = \"dmy\"",
            quoted(time)
        )),
        None => {}
    }
    if let Some(chance) = &layout.probability {
        toml.guess(
            "probability",
            chance,
            "the chance that a request was logged",
        );
    }
    let threads = survey.threads.len();
    if let Some(thread) = &layout.thread
        && (MIN_THREADS..survey.calls.len()).contains(&threads)
    {
        toml.guess(
            "cluster",
            thread,
            &format!("{threads} threads, whose rows are not independent"),
        );
    }
    let counts = &survey.counts;
    if counts.check_unreadable(0.001).is_err() {
        let percent = (100 * counts.unreadable).div_ceil(counts.read);
        toml.line(format!(
            "max_unreadable = {}  # guess: {} rows cannot be read, and are left out",
            percent as f64 / 100.0,
            counts.unreadable
        ));
    }
}

fn arms_section(toml: &mut Toml, candidate: &Candidate) {
    let name = slug(&candidate.model, "candidate").replace("logged", "candidate");
    toml.line(format!("\n[arms.{name}]"));
    // A `${VAR}` that the user typed is meant.
    toml.line(format!("url = {}", toml_string(&candidate.url)));
    toml.set("model", &candidate.model);
    toml.comment(
        "api_key_env = \"API_KEY\"  # the variable that holds the key, if the server wants one",
    );
    toml.line(format!("\n[compare]\ncandidates = [\"{name}\"]"));
    toml.comment(
        "With the production model as a second arm, a control shows how much disagreement is noise:\n\
         control = { arm = \"production\", random = 40, disagreements = true }",
    );
}

fn task_section(toml: &mut Toml, task: &Task, layout: &Layout, survey: &Survey) {
    let mut models: IndexMap<String, usize> = IndexMap::new();
    for model in task.calls.iter().filter_map(|call| call.model.as_deref()) {
        *models.entry(model.to_owned()).or_default() += 1;
    }
    toml.line(format!(
        "\n[tasks.{}]  # {}",
        task.name,
        calls(task.calls.len())
    ));
    if models.len() > 1 {
        let models: Vec<_> = models.into_iter().collect();
        toml.comment(format!(
            "Several models answered ({}); `where` can keep one.",
            listed(&models)
        ));
    }
    if !task.conditions.is_empty() {
        toml.guess(
            "where",
            &task.conditions.join(" and "),
            "what sets these calls apart",
        );
    }
    if layout.preset.is_none() {
        toml.guess("logged", &layout.logged, "production's answer");
        for (key, expression) in &layout.facts {
            toml.guess(key, expression, "by its name");
        }
        prompt_lines(toml, &layout.prompt, survey);
    }
    token_limit_line(toml, task);
    decision_lines(toml, &task.decision);
}

/// Without a limit, a small model may write until its context is full.
fn token_limit_line(toml: &mut Toml, task: &Task) {
    const LEAST_LIMIT: usize = 512;
    if task.calls.iter().all(|call| call.has_token_limit) {
        return;
    }
    // A token is at least a byte, so every logged answer fits.
    let longest = task.calls.iter().map(|call| call.answer_bytes).max();
    let limit = longest.unwrap_or(0).max(LEAST_LIMIT).next_power_of_two();
    toml.line(format!(
        "default_max_tokens = {limit}  # guess: for calls with no limit; raise it for a model that reasons"
    ));
}

fn prompt_lines(toml: &mut Toml, prompt: &PromptForm, survey: &Survey) {
    let printed = |expression: &str| quoted(&format!("{{{{ {expression} }}}}"));
    let table = match prompt {
        PromptForm::Request(request) => format!("request = {}", quoted(request)),
        PromptForm::Messages {
            messages,
            parameters,
        } if parameters.is_empty() => {
            format!("messages = {}", quoted(messages))
        }
        PromptForm::Messages {
            messages,
            parameters,
        } => {
            let pairs = parameters
                .iter()
                .map(|(name, field)| format!(", '{name}': {field}"));
            let request = format!("{{'messages': {messages}{}}}", pairs.collect::<String>());
            format!("request = {}", quoted(&request))
        }
        PromptForm::Text {
            system,
            user,
            is_json,
        } => {
            if system.is_none() {
                toml.comment(
                    "The log has no system prompt. If the application adds instructions, the replay\n\
                     needs them too: add `system = \"FILE\"` below, or name its builder with `command`.",
                );
            }
            let guard = if survey.without_system > 0 {
                " | default('', true)"
            } else {
                ""
            };
            let system = system
                .as_ref()
                .map(|system| format!("system_text = {}, ", printed(&format!("{system}{guard}"))));
            let user = if *is_json {
                format!("{user} | tojson")
            } else {
                user.clone()
            };
            format!(
                "{}user_text = {}",
                system.unwrap_or_default(),
                printed(&user)
            )
        }
    };
    toml.line(format!(
        "prompt = {{ {table} }}  # guess: what the model was sent"
    ));
}

fn decision_lines(toml: &mut Toml, decision: &Decision) {
    let Some(expression) = &decision.expression else {
        return toml.comment(
            "The answers are free text, where exact agreement means little, so there is no gate.\n\
             Pick a part to compare with `decision`, or have a grader score each answer:\n\
             grader = { command = [\"python3\", \"check.py\"] }",
        );
    };
    toml.guess("decision", expression, decision.why);
    if let Some(labels) = &decision.labels {
        toml.line(format!(
            "labels = {}  # from the logged schema",
            quoted_list(labels)
        ));
    }
    if !decision.fields.is_empty() {
        let fields = decision
            .fields
            .iter()
            .map(|(name, field)| format!("{} = {}", quoted(name), quoted(field)));
        toml.line(format!(
            "fields = {{ {} }}  # guess",
            fields.collect::<Vec<_>>().join(", ")
        ));
    }
    if let Some(confidence) = &decision.confidence {
        toml.guess("confidence", confidence, "by its name");
    }
    toml.comment(format!(
        "One stratum for each logged decision: {}.",
        listed(&decision.counts)
    ));
    let take = (CASES_PER_TASK / decision.counts.len().max(1)).clamp(10, 200);
    toml.line(format!("take = {take}  # cases from each"));
}

//! The proposed config, and its summary for the terminal.

use indexmap::IndexMap;

use super::gates;
use super::gates::Aim;
use super::goal::Goal;
use super::layout::{Layout, PromptForm, Time};
use super::naming::{excerpt, slug};
use super::noise::Noise;
use super::survey::Survey;
use super::tasks::ProposedTask;
use super::toml::Toml;
use crate::config::spelling::{literal, quoted, quoted_list, toml_string};
use crate::ingest::DateOrder;
use crate::util::text::{joined, unused_name};

pub const MAX_SAMPLE_AGE: f64 = 60.0;
const LISTED: usize = 8;
const NO_SYSTEM_PROMPT: &str = "\
    The log has no system prompt. If the application adds instructions, the replay\n\
    needs them too: add `system = \"FILE\"` below, or name its builder with `command`.";

/// The model to be judged.
#[derive(Clone)]
pub struct Candidate {
    pub url: String,
    pub model: String,
    pub api: Option<String>,
    pub api_key_env: Option<String>,
    /// The URL and the model of its judge.
    pub judge: Option<[String; 2]>,
}

/// What a config is written from.
pub struct Draft<'a> {
    pub paths: &'a [String],
    pub layout: &'a Layout,
    pub survey: &'a Survey,
    pub tasks: &'a [ProposedTask<'a>],
    pub goal: Option<Goal>,
}

/// What a prompt gate adds to it. Each part is filled in as it is found out.
#[derive(Default)]
pub struct PromptGate {
    pub keep: Vec<String>,
    pub has_times: bool,
    /// By task.
    pub system_files: IndexMap<String, String>,
    pub noise: IndexMap<String, Noise>,
}

impl Candidate {
    pub fn arm(&self) -> String {
        slug(&self.model, "candidate").replace("logged", "candidate")
    }

    fn judge_arm(&self) -> String {
        unused_name("judge", |it| it == self.arm())
    }

    /// A prompt gate's control: the same model, asked as it was in the log.
    pub fn control_arm(&self) -> String {
        unused_name("as-in-the-log", |it| it == self.arm())
    }
}

impl Draft<'_> {
    pub fn config(&self, candidate: &Candidate, gate: Option<&PromptGate>) -> String {
        let Self {
            paths,
            layout,
            survey,
            tasks,
            goal,
        } = *self;
        let has_threads = survey.has_threads();
        let is_no_worse = |task| Goal::of(goal, task) == Goal::NoWorse;
        let aim = Aim {
            goal,
            has_threads,
            is_sequential: gate.is_none() && !has_threads && tasks.iter().all(is_no_worse),
        };
        let mut toml = Toml::default();
        toml.comment(
            "Written by `understudy init`. It runs as it stands; check each line marked \"guess\".",
        );
        toml.comment(overview(layout, survey));
        log_section(&mut toml, paths, layout, survey);
        if let Some(gate) = gate.filter(|it| !it.keep.is_empty()) {
            toml.line(format!(
                "keep = {}  # the only fields that the sample holds",
                quoted_list(&gate.keep)
            ));
        }
        arms_section(&mut toml, candidate, gate, aim.is_sequential);
        for task in tasks {
            let judge = candidate
                .judge
                .as_ref()
                .filter(|_| is_no_worse(task) || task.shape.has_prose());
            let judge = judge.map(|_| {
                format!(
                    "{{ judge = {}, question = {} }}",
                    quoted(&candidate.judge_arm()),
                    quoted(&question(layout))
                )
            });
            task_section(&mut toml, task, layout, survey, gate.is_some(), judge);
            if let Some(file) = gate.and_then(|it| it.system_files.get(&task.name)) {
                toml.line(format!(
                    "\n[tasks.{}.arms.{}]\nprompt = {{ system = {} }}",
                    task.name,
                    candidate.arm(),
                    quoted(file)
                ));
            }
            gates::write_rules(&mut toml, task);
            match gate {
                Some(_) if is_no_worse(task) => {
                    gates::write_no_worse(&mut toml, task, task.is_the_rest)
                }
                Some(_) if candidate.judge.is_some() && task.shape.has_prose() => {
                    gates::write_no_worse(&mut toml, task, task.is_the_rest)
                }
                Some(gate) => gates::write_for_ci(&mut toml, task, gate.noise.get(&task.name)),
                None => gates::write(&mut toml, task, aim),
            }
        }
        toml.0
    }
}

pub fn summary(layout: &Layout, survey: &Survey, tasks: &[ProposedTask]) -> String {
    let mut text = overview(layout, survey) + "\n";
    for task in tasks {
        let mut outcome = format!("compares {}", task.shape.in_words());
        if let Some(expression) = &task.decision.expression {
            outcome += &format!(
                "; {}: {}",
                excerpt(expression),
                listed(&task.decision.counts)
            );
        }
        text += &format!("  {} ({}): {outcome}\n", task.name, calls(task.calls.len()));
    }
    text
}

fn calls(count: usize) -> String {
    format!("{count} call{}", if count == 1 { "" } else { "s" })
}

fn overview(layout: &Layout, survey: &Survey) -> String {
    let kind = match layout.presets[..] {
        [] => format!(
            "The log is in no known layout. The prompt is taken from {}, and production's answer from {}.",
            layout.prompt.expression(),
            layout.logged
        ),
        _ => format!(
            "The log is in the layout {}.",
            joined(&layout.presets, " and ", |it| format!("`{it}`"))
        ),
    };
    let first = if survey.stopped_early { " first" } else { "" };
    let (read, usable) = (survey.counts.read, survey.calls.len());
    let mut text = format!("{kind} Of its{first} {read} rows, {usable} can be replayed.");
    if !survey.left_out.is_empty() {
        text += &format!("\nLeft out: {}.", survey.reasons());
    }
    text
}

fn listed(counts: &[(String, usize)]) -> String {
    let each = |(label, count): &(String, usize)| format!("{} {count}", excerpt(label));
    let first = joined(counts.iter().take(LISTED), ", ", each);
    match counts.len().saturating_sub(LISTED) {
        0 => first,
        more => format!("{first}, and {more} more"),
    }
}

fn log_section(toml: &mut Toml, paths: &[String], layout: &Layout, survey: &Survey) {
    toml.line(format!("\n[log]\npaths = {}", quoted_list(paths)));
    if !layout.records.is_empty() {
        toml.guess(
            "records",
            &layout.records.join("."),
            "the longest list in the file",
        );
    }
    match (&layout.presets[..], &layout.id) {
        ([preset], _) => toml.set("preset", &preset.to_string()),
        (all @ [_, ..], _) => toml.line(format!(
            "preset = {}",
            quoted_list(&Vec::from_iter(all.iter().map(ToString::to_string)))
        )),
        ([], Some(id)) => toml.guess("id", id, "it differs on every row"),
        ([], None) => {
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
        Some(Time::Ambiguous(time)) => toml.comment(format!(
            "These dates could have their day or their month first. To use them, say which:\n\
             time = {}\ndate_order = \"dmy\"",
            quoted(time)
        )),
        None => {}
    }
    if let Some(chance) = &layout.probability {
        let why = "the chance that a request was logged";
        toml.guess("probability", chance, why);
    }
    if let Some(thread) = layout.thread.as_ref().filter(|_| survey.has_threads()) {
        let threads = survey.threads.len();
        let why = format!("{threads} threads, whose rows are not independent");
        toml.guess("cluster", thread, &why);
    }
}

/// All that the model was told, since the judge must know the instructions too.
fn question(layout: &Layout) -> String {
    match &layout.prompt {
        _ if !layout.presets.is_empty() => "row.request.messages".to_owned(),
        PromptForm::Text {
            system: Some(system),
            user,
            ..
        } => format!("[{system} | default(''), {user}]"),
        other => other.expression().to_owned(),
    }
}

fn arms_section(
    toml: &mut Toml,
    candidate: &Candidate,
    gate: Option<&PromptGate>,
    is_sequential: bool,
) {
    let (name, control) = (candidate.arm(), candidate.control_arm());
    arm_section(toml, &name, candidate);
    if let Some([url, model]) = candidate.judge.clone() {
        arm_section(
            toml,
            &candidate.judge_arm(),
            &Candidate {
                url,
                model,
                api: None,
                api_key_env: None,
                judge: None,
            },
        );
    }
    let Some(gate) = gate else {
        toml.line(format!("\n[compare]\ncandidates = [\"{name}\"]"));
        if is_sequential {
            toml.guess_value(
                "sequential",
                "{ max_cases = 3000 }",
                "asks until the gates are settled",
            );
        }
        return toml.comment("With the production model as a second arm, a control shows how much disagreement is noise:\n\
         control = { arm = \"production\", random = 40, disagreements = true }");
    };
    toml.line("\n# This arm is asked only where the base has nothing to compare with, as in the first pull request.");
    toml.0.pop();
    arm_section(toml, &control, candidate);
    toml.line(format!(
        "\n[compare]\ncandidates = [\"{name}\"]\ncontrol = {{ arm = \"{control}\" }}"
    ));
    let noise = gate.noise.values().map(|it| it.share).fold(0.0, f64::max);
    if noise > 0.05 {
        toml.line(format!(
            "min_reproduced = {:.2}  # allows for the model's noise",
            (1.0 - 2.0 * noise).max(0.0)
        ));
    }
    match gate.has_times {
        true => toml.guess_value(
            "max_sample_age",
            MAX_SAMPLE_AGE,
            "days; then draw the sample again",
        ),
        false => toml.comment(format!(
            "max_sample_age = {MAX_SAMPLE_AGE}  # days; it needs `[log] time`"
        )),
    }
}

fn arm_section(toml: &mut Toml, name: &str, candidate: &Candidate) {
    toml.line(format!("\n[arms.{name}]"));
    // A `${VAR}` that the user typed is meant.
    toml.line(format!("url = {}", toml_string(&candidate.url)));
    toml.set("model", &candidate.model);
    if let Some(api) = &candidate.api {
        toml.set("api", api);
    }
    match &candidate.api_key_env {
        Some(variable) => toml.set("api_key_env", variable),
        None => toml.comment(
            "api_key_env = \"API_KEY\"  # the variable that holds the key, if the server wants one",
        ),
    }
}

fn task_section(
    toml: &mut Toml,
    task: &ProposedTask,
    layout: &Layout,
    survey: &Survey,
    is_ci: bool,
    judge: Option<String>,
) {
    let mut models: IndexMap<String, usize> = IndexMap::new();
    for model in task.calls.iter().filter_map(|call| call.model.as_deref()) {
        *models.entry(model.to_owned()).or_default() += 1;
    }
    let size = calls(task.calls.len());
    toml.line(format!("\n[tasks.{}]  # {size}", task.name));
    if models.len() > 1 {
        let models = listed(&Vec::from_iter(models));
        toml.comment(format!(
            "Several models answered ({models}); `where` can keep one."
        ));
    }
    if !task.conditions.is_empty() {
        let condition = task.conditions.join(" and ");
        let why = if task.is_the_rest {
            "the kinds of call that are too few to judge alone"
        } else {
            "what sets these calls apart"
        };
        toml.guess("where", &condition, why);
    }
    if layout.presets.is_empty() {
        toml.guess("logged", &layout.logged, "production's answer");
        for (key, expression) in &layout.facts {
            toml.guess(key, expression, "by its name");
        }
        prompt_lines(toml, &layout.prompt, survey);
    }
    if task.lacks_tools() {
        toml.comment("tools = \"tools.json\"  # the log lacks the definitions of the tools that production called");
    }
    token_limit_line(toml, task);
    temperature_lines(toml, task, is_ci);
    task.shape.write(toml, judge);
    decision_lines(toml, task);
}

/// Without a limit, a small model may write until its context is full.
fn token_limit_line(toml: &mut Toml, task: &ProposedTask) {
    const LEAST_LIMIT: usize = 512;
    if task.calls.iter().all(|call| call.has_token_limit) {
        return;
    }
    // A token is at least a byte, so every logged answer fits.
    let longest = task.calls.iter().map(|call| call.answer_bytes).max();
    let limit = longest.unwrap_or(0).max(LEAST_LIMIT).next_power_of_two();
    let why = "for calls with no limit; raise it for a model that reasons";
    toml.guess_value("default_max_tokens", limit, why);
}

fn temperature_lines(toml: &mut Toml, task: &ProposedTask, is_ci: bool) {
    let logged = task.calls.iter().filter_map(|call| call.temperature);
    if let Some(highest) = logged.filter(|it| *it > 0.0).reduce(f64::max) {
        if is_ci {
            return toml.guess_value("temperature", highest, "as in the log");
        }
        toml.comment(format!(
            "Production samples its answers. GO is withheld until one of these two lines says how the\n\
             candidate will run. A control measures how often production differs from itself.\n\
             temperature = {highest}\ntemperature = 0"
        ));
    }
}

fn prompt_lines(toml: &mut Toml, prompt: &PromptForm, survey: &Survey) {
    let printed = |expression: String| quoted(&format!("{{{{ {expression} }}}}"));
    let keys = match prompt {
        PromptForm::Request { request, .. } => format!("request = {}", quoted(request)),
        PromptForm::Messages {
            messages,
            parameters,
        } => {
            let pairs = joined(parameters, "", |(name, field)| {
                format!(", '{name}': {field}")
            });
            let request = format!("{{'messages': {messages}{pairs}}}");
            match parameters.is_empty() {
                true => format!("messages = {}", quoted(messages)),
                false => format!("request = {}", quoted(&request)),
            }
        }
        PromptForm::Text {
            system,
            user,
            more,
            is_json,
        } => {
            let filter = more
                .as_deref()
                .unwrap_or(if *is_json { " | tojson" } else { "" });
            let user = format!("user_text = {}", printed(format!("{user}{filter}")));
            let guard = match survey.without_system {
                0 => "",
                _ => " | default('', true)",
            };
            match system {
                Some(system) => format!(
                    "system_text = {}, {user}",
                    printed(format!("{system}{guard}"))
                ),
                None => {
                    toml.comment(NO_SYSTEM_PROMPT);
                    user
                }
            }
        }
    };
    toml.guess_value("prompt", format!("{{ {keys} }}"), "what the model was sent");
}

fn decision_lines(toml: &mut Toml, task: &ProposedTask) {
    let decision = &task.decision;
    if let Some(confidence) = &decision.confidence {
        toml.guess("confidence", confidence, "by its name");
    }
    let Some(expression) = &decision.expression else {
        return toml.line(format!("cases = {}", task.cases()));
    };
    toml.guess("decision", expression, decision.why);
    if let Some(labels) = &decision.labels {
        let labels = quoted_list(labels);
        toml.line(format!("labels = {labels}  # from the logged schema"));
    }
    if !decision.fields.is_empty() {
        let each =
            |(name, field): &(String, String)| format!("{} = {}", quoted(name), quoted(field));
        let fields = joined(&decision.fields, ", ", each);
        toml.line(format!("fields = {{ {fields} }}  # guess"));
    }
    let counts = listed(&decision.counts);
    toml.comment(format!("One stratum for each logged decision: {counts}."));
    toml.line(format!(
        "cases = {}  # shared between them by traffic",
        task.cases()
    ));
    for (label, _) in gates::rare_decisions(task) {
        toml.line(format!("\n[[tasks.{}.strata]]", task.name));
        toml.set("name", label);
        toml.set("when", &format!("logged.decision == {}", literal(label)));
        toml.line(format!("take = {}  # for its own gate", task.take()));
    }
}

//! The manual's links, configs and commands, as its readers would use them.

use std::path::{Path, PathBuf};

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};
use serde_json::{Value, json};

use crate::support::{FakeServer, Project, Ran, Response, copy_folder};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn pages() -> Vec<(PathBuf, String)> {
    let docs = std::fs::read_dir(Path::new(ROOT).join("docs"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let top = ["README.md", "ARCHITECTURE.md"].map(|name| Path::new(ROOT).join(name));
    let paths = docs
        .chain(top)
        .filter(|path| path.extension().is_some_and(|extension| extension == "md"));
    paths
        .map(|path| (path.clone(), std::fs::read_to_string(path).unwrap()))
        .collect()
}

fn page(name: &str) -> String {
    std::fs::read_to_string(Path::new(ROOT).join(name)).unwrap()
}

/// The text inside each element that `opens` picks.
fn texts(markdown: &str, opens: impl Fn(&Tag<'_>) -> bool) -> Vec<String> {
    let (mut texts, mut inside) = (Vec::<String>::new(), false);
    for event in Parser::new(markdown) {
        match event {
            Event::Start(tag) if opens(&tag) => {
                inside = true;
                texts.push(String::new());
            }
            Event::Text(text) | Event::Code(text) if inside => {
                texts.last_mut().unwrap().push_str(&text)
            }
            Event::End(TagEnd::CodeBlock | TagEnd::Heading(_)) => inside = false,
            _ => {}
        }
    }
    texts
}

fn blocks(markdown: &str, language: &str) -> Vec<String> {
    texts(
        markdown,
        |tag| matches!(tag, Tag::CodeBlock(CodeBlockKind::Fenced(found)) if &**found == language),
    )
}

/// The lines of a page's shell blocks that call the binary.
fn commands(markdown: &str) -> Vec<String> {
    let script = blocks(markdown, "sh").concat().replace("\\\n", " ");
    script
        .lines()
        .filter(|line| line.starts_with("understudy "))
        .map(str::to_owned)
        .collect()
}

/// Runs a line in the project, with `understudy` standing for the given shell words.
fn shell(project: &Project, understudy: &str, line: &str) -> Ran {
    let mut shell = std::process::Command::new("sh");
    shell
        .arg("-c")
        .arg(format!("understudy() {{ {understudy}; }}\n{line}"))
        .current_dir(project.path(""));
    Ran::of(
        shell
            .env("BINARY", env!("CARGO_BIN_EXE_understudy"))
            .env_remove("GITHUB_STEP_SUMMARY"),
    )
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let anchor = |heading: &String| {
        let kept = heading.to_lowercase().replace(
            |letter: char| !letter.is_alphanumeric() && !" -_".contains(letter),
            "",
        );
        kept.replace(' ', "-")
    };
    let mut broken = Vec::new();
    for (path, text) in pages() {
        for event in Parser::new(&text) {
            let Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) = event
            else {
                continue;
            };
            let (file, heading) = dest_url.split_once('#').unwrap_or((&dest_url, ""));
            let target = if file.is_empty() {
                path.clone()
            } else {
                path.parent().unwrap().join(file)
            };
            let headings = || {
                texts(&std::fs::read_to_string(&target).unwrap(), |tag| {
                    matches!(tag, Tag::Heading { .. })
                })
            };
            let leads = target.exists()
                && (heading.is_empty()
                    || headings().iter().map(anchor).any(|found| found == heading));
            if !leads && !dest_url.starts_with("http") {
                broken.push(format!("{}: {dest_url}", path.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn every_config_block_fits_the_schema_and_every_key_is_documented() {
    let schema: Value =
        serde_json::from_str(&Project::empty().run(&["generate", "schema"]).stdout).unwrap();
    let validator = jsonschema::validator_for(&schema).unwrap();
    for (path, text) in pages() {
        for block in blocks(&text, "toml") {
            let config: Value = toml::from_str(&block)
                .unwrap_or_else(|error| panic!("{}: {error}", path.display()));
            // A block may show part of a table, and so lack a required key.
            let mut faults = validator
                .iter_errors(&config)
                .map(|fault| fault.to_string());
            let fault = faults.find(|fault| !fault.ends_with("is a required property"));
            assert!(fault.is_none(), "{}: {fault:?}\n{block}", path.display());
        }
    }
    let manual: String = pages().into_iter().map(|(_, text)| text).collect();
    let tables = schema["definitions"]
        .as_object()
        .unwrap()
        .values()
        .chain([&schema]);
    let keys = tables
        .filter_map(|table| table["properties"].as_object())
        .flat_map(|keys| keys.keys());
    let is_named = |key: &String| {
        [format!("`{key}`"), format!("{key} = "), format!("{key}]")]
            .iter()
            .any(|form| manual.contains(form))
    };
    let unnamed: Vec<&String> = keys.filter(|key| !is_named(key)).collect();
    assert!(unnamed.is_empty(), "{unnamed:?}");
}

#[test]
fn every_command_has_flags_that_exist() {
    let project = Project::empty();
    // An unknown command or flag is refused before the `--help` that follows it is seen.
    let with_help = "\"$BINARY\" \"$@\" --help";
    shell(&project, with_help, "understudy run --no-such-flag").exits(2);
    for (path, text) in pages() {
        for line in commands(&text) {
            let ran = shell(
                &project,
                with_help,
                line.split(['|', '<', '>', '&']).next().unwrap(),
            );
            assert!(ran.code == 0, "{}: {line}\n{}", path.display(), ran.stderr);
        }
    }
}

#[test]
fn the_walkthroughs_run_as_written() {
    let answer = |post: &str| {
        let decision = if post.ends_with('0') {
            "escalate"
        } else {
            "allow"
        };
        json!({"decision": decision, "subtype": "mild", "confidence": 0.9}).to_string()
    };
    let serve = || {
        FakeServer::start(move |request| {
            Response::text(answer(crate::support::last_message(request))).tokens(10, 5)
        })
    };
    let (production, candidate) = (serve(), serve());
    let local = |text: &str| {
        text.replace("http://localhost:8010/v1", &production.url())
            .replace("http://localhost:8011/v1", &candidate.url())
    };
    let row = |number: usize| {
        let post = format!("post {number}");
        json!({"request_id": number, "messages": [{"role": "user", "content": post}], "response": answer(&post), "usage": {"prompt_tokens": 10}})
    };
    for (name, has_config) in [
        ("README.md", false),
        ("docs/model-swap.md", true),
        ("docs/ci.md", true),
    ] {
        let (text, project) = (local(&page(name)), Project::empty());
        copy_folder(&Path::new(ROOT).join("prompts"), &project.path("prompts"));
        project.write_lines(
            if has_config {
                "log.jsonl"
            } else {
                "calls.jsonl"
            },
            (0..400).map(row),
        );
        if has_config {
            project.write("understudy.toml", &blocks(&text, "toml")[0]);
        }
        for line in commands(&text) {
            shell(&project, "\"$BINARY\" \"$@\"", &line).exits(0);
        }
        assert_eq!(project.report()["verdict"], "go", "{name}");
    }
}

//! What the reports do with production text: keep it as text, keep it small, or keep it out.

use pulldown_cmark::{Event, Options, Parser, Tag};
use serde_json::{Value, json};

use crate::support::{FakeServer, Project, Response, SHADOW, hostile_project, last_message};

/// The name and content of each report, charts included.
fn reports(project: &Project) -> Vec<(String, String)> {
    let stages = [
        "sample.jsonl",
        "requests.jsonl",
        "answers.jsonl",
        "manifest.json",
    ];
    let pattern = project.path("reports/understudy/**/*.*");
    let paths = glob::glob(pattern.to_str().unwrap())
        .unwrap()
        .map(Result::unwrap);
    let named = paths.map(|path| (path.file_name().unwrap().to_str().unwrap().to_owned(), path));
    let reports = named.filter(|(name, _)| !stages.contains(&name.as_str()));
    reports
        .map(|(name, path)| (name, std::fs::read_to_string(path).unwrap()))
        .collect()
}

#[test]
fn hostile_text_stays_text_in_every_file() {
    let project = hostile_project();
    let ran = project.run(&["run"]);
    ran.exits(1);
    project
        .run(&["review", "--export", "reports/understudy/labels.csv"])
        .exits(0);
    let mut outputs = reports(&project);
    outputs.push(("terminal".to_owned(), ran.stdout));
    for (name, text) in outputs {
        let steers = |letter: char| letter.is_control() && !matches!(letter, '\n' | '\t');
        assert!(!text.contains(steers), "{name} has a control character");
        if name.ends_with(".csv") {
            let rows = csv::Reader::from_reader(text.as_bytes()).into_deserialize::<Vec<String>>();
            let cells: Vec<String> = rows.flat_map(Result::unwrap).collect();
            assert!(cells.contains(&"'=1+1".to_owned()), "{name}");
            assert!(
                !cells.iter().any(|cell| cell.starts_with(['=', '@'])),
                "{name}"
            );
        }
        if [".html", ".svg", ".xml"]
            .iter()
            .any(|end| name.ends_with(end))
        {
            for markup in ["<script>window", "<img", "<!--", "<b>"] {
                assert!(!text.contains(markup), "{markup} in {name}");
            }
        }
    }
    for event in Parser::new_ext(&project.output("report.md"), Options::ENABLE_TABLES) {
        match event {
            Event::Start(Tag::Image { dest_url, .. }) => {
                assert!(project.output(&dest_url).starts_with("<svg"))
            }
            Event::Html(tag) if ["<details>\n", "</details>\n"].contains(&&*tag) => {}
            Event::Html(tag) if tag.starts_with("<summary>") => {
                assert_eq!(tag.matches('<').count(), 2)
            }
            Event::Html(_) | Event::InlineHtml(_) | Event::Start(Tag::Link { .. }) => {
                panic!("{event:?}")
            }
            _ => {}
        }
    }
}

#[test]
fn huge_inputs_and_answers_leave_the_page_small() {
    let long = "word ".repeat(100_000);
    let rows = (0..4).map(
        |id| json!({ "id": id, "logged": format!("{long}{id}"), "shadow": format!("{id}{long}") }),
    );
    let project = Project::new(&SHADOW.replace("decision = \"text\"", ""), rows);
    project.run(&["run"]).exits(0);
    assert!(project.output("report.html").len() < 250_000);
}

const SECRETIVE: &str = r#"
[log]
paths = ["log.jsonl"]
id = "row.id"
time = "row.time"
max_unreadable = 0.1

[arms.small]
url = "URL"
model = "small"
retries = 1

[compare]
candidates = ["small"]

[tasks.triage]
logged = "row.logged"
prompt = { user_text = "{{ row.post }}" }
schema = "schema.json"
decision = "answer.decision"
fields = { why = "answer.why" }
truth = "row.truth"
slices = { customer = "row.customer" }

[[tasks.triage.gates]]
name = "same decision"
count = "not agrees"
at_most = 0
"#;

/// Every figure, in order.
fn figures(value: &Value) -> Vec<Option<f64>> {
    match value {
        Value::Array(items) => items.iter().flat_map(figures).collect(),
        Value::Object(members) => {
            let kept = members
                .iter()
                .filter(|(name, _)| !["disagreements", "run"].contains(&name.as_str()));
            kept.flat_map(|(_, member)| figures(member)).collect()
        }
        _ => vec![value.as_f64()],
    }
}

#[test]
fn redaction_keeps_every_figure_and_no_production_text() {
    let server = FakeServer::start(|request| match last_message(request) {
        post if post.ends_with(" 7") => Response::status(400, "cannot read SECRET post"),
        post if post.ends_with(" 8") => Response::text("SECRET prose"),
        post => Response::text(
            json!({ "decision": format!("SECRET {}", post.len() % 2), "why": post }).to_string(),
        ),
    });
    let row = |number: u32| {
        let decision = ["allow", "SECRET 1", "SECRET 0"][number as usize % 3];
        json!({
            "id": format!("SECRET id {number}"), "post": format!("SECRET post {number}"),
            "time": 1_700_000_000 + number, "customer": format!("SECRET firm {}", number % 2),
            "truth": "SECRET truth", "logged": { "decision": decision, "why": "SECRET why" },
        })
    };
    let project = Project::new(&SECRETIVE.replace("URL", &server.url()), (0..60).map(row));
    let schema = json!({ "properties": { "why": {}, "decision": { "anyOf": [{ "enum": ["allow"] }, { "type": "string" }] } } });
    project.write("schema.json", schema.to_string());
    project.write(
        "log.jsonl",
        format!("{{SECRET line\n{}", project.read("log.jsonl")),
    );
    project.run(&["run"]).exits(1);
    project.write(
        "labels.csv",
        "id,label,note\nSECRET id 0,both,SECRET note\n",
    );
    project.run(&["review", "--import", "labels.csv"]).exits(0);
    project.run(&["report"]).exits(1);
    let open = project.report();
    for text in [
        "SECRET note",
        "SECRET firm",
        "SECRET truth",
        "cannot read SECRET",
    ] {
        assert!(project.output("report.html").contains(text), "{text}");
    }

    let ran = project.run(&["report", "--redact"]);
    let mut outputs = reports(&project);
    assert_eq!(figures(&project.report()), figures(&open));
    let markdown = project.output("report.md");
    for kept in [
        "same decision",
        "| allow |",
        "not JSON",
        "HTTP 400: (hidden",
        "Redacted.",
    ] {
        assert!(markdown.contains(kept), "{kept} is not in:\n{markdown}");
    }
    for ran in [ran, project.run(&["run", "--redact", "--json"])] {
        ran.exits(1);
        outputs.push(("the terminal".to_owned(), ran.stdout + &ran.stderr));
    }
    for (name, text) in outputs {
        assert!(!text.contains("SECRET"), "{name}:\n{text}");
    }
}

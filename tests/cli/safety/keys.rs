//! A marked key in every place that can hold one, under every kind of failure.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use serde_json::{Value, json};

use super::{TEMPLATE, allowing, command, endpoint, project, run};
use crate::support::{FakeServer, Project, Ran, Response, last_message};

/// Every key starts with this.
const MARK: &str = "MARK0";
/// `me:MARK0-url p@ss` in Base64, by Python's `base64.b64encode`.
const BASIC: &str = "bWU6TUFSSzAtdXJsIHBAc3M";

const VARIABLES: [(&str, &str); 7] = [
    ("ARM_KEY", "MARK0-variable"),
    ("IN_HEADER", "MARK0-header"),
    ("IN_URL", "MARK0-url%20p%40ss"),
    ("IN_QUERY", "MARK0-query"),
    ("IN_PARAMS", "MARK0-params"),
    ("IN_ARGUMENT", "MARK0-argument"),
    ("GRADERS_OWN_TOKEN", "MARK0-environment"),
];

const CONFIG: &str = r#"
[log]
command = ["sh", "log.sh", "--password", "${IN_ARGUMENT}"]
id = "row.id"
cluster = "row.tenant.api_key"
time = "1772643906 + row.id"

[arms.keyed]
url = "KEYED?key=${IN_QUERY}"
model = "keyed"
retries = 0
timeout = 2
headers = { X-Api-Key = "${IN_HEADER}" }
params = { api_key = "${IN_PARAMS}", extra_headers = { X-Token = "${IN_PARAMS}" } }

[arms.bearer]
url = "BEARER"
model = "bearer"
api_key_env = "ARM_KEY"
retries = 0

[arms.other]
url = "OTHER"
model = "other"

[arms.shadow]
recorded = "'no'"

[compare]
candidates = ["keyed", "bearer", "other", "shadow"]

[tasks.t]
logged = "row.response"
labels = ["allow", "no"]
prompt = { request = "row.request" }
grader = { command = ["sh", "grade.sh"] }
gates = [{ name = "same", count = "not agrees", at_most = 0, min_cases = 1 }]

[tasks.t.arms.other]
prompt = { command = ["sh", "build.sh"] }

[capacity]
slots = 1
service = "1"
"#;

/// What each child does when all is well. It also says every key that it can see.
const SCRIPTS: [(&str, &str); 3] = [
    (
        "log.sh",
        r#"echo "$@" "$GRADERS_OWN_TOKEN" >&2; cat log.jsonl"#,
    ),
    (
        "grade.sh",
        r#"echo "{\"correct\": true, \"reason\": \"$ARM_KEY $GRADERS_OWN_TOKEN\"}""#,
    ),
    (
        "build.sh",
        r#"tee built-from | while read row; do echo "{\"messages\": [{\"role\": \"user\", \"content\": \"hi\"}], \"api_key\": \"$GRADERS_OWN_TOKEN\"}"; done"#,
    ),
];

fn row(id: usize) -> Value {
    json!({
        "id": id,
        "request": {
            "messages": [{"role": "user", "content": format!("post {id}")}],
            "api_key": "MARK0-logged",
            "api_base": "https://me:MARK0-logged-url@production.invalid/v1",
            "extra_headers": {"X-Anything": "MARK0-logged-header"},
            "extra_body": {"aws_secret_access_key": "MARK0-logged-aws"},
            "seed": 7,
        },
        "headers": {"authorization": "Bearer MARK0-logged-bearer", "Cookie": "a=MARK0-cookie; b=1"},
        "client": json!({"kwargs": {"api_key": "MARK0-logged-as-text"}}).to_string(),
        "tenant": {"api_key": format!("MARK0-tenant-{id}")},
        "response": "allow",
    })
}

/// Runs with the keys set, and checks all that it prints and all that is then on the disk.
#[track_caller]
fn run_marked(project: &Project, arguments: &str) -> Ran {
    let ran = Ran::of(command(project, arguments).envs(VARIABLES));
    for mark in [MARK, BASIC] {
        let shown = format!("{}{}", ran.stdout, ran.stderr);
        assert!(!shown.contains(mark), "{arguments}: {shown}");
        let mut holders = project.files_with(mark);
        holders.retain(|name| name != "log.jsonl");
        assert_eq!(holders, [""; 0], "{arguments}");
    }
    ran
}

#[test]
fn no_key_reaches_an_output_or_another_server() {
    let failure = Arc::new(AtomicUsize::new(0));
    let echoing = |own: &'static str| {
        let failure = failure.clone();
        FakeServer::start(move |request| {
            let echo = format!("{own} {} {}", request["api_key"], request["extra_headers"]);
            let is_first = request["messages"][0]["content"] == "post 0";
            match failure.load(SeqCst) {
                1 if is_first => Response::status(400, &echo),
                2 => Response::status(401, &echo),
                3 => Response::status(500, &echo),
                4 => Response::raw(200, format!("<html>{}{echo}", "x".repeat(260))),
                5 => Response::raw(307, "").header("Location", "/?key=MARK0-query"),
                6 => Response::hang_up(),
                7 => Response::text("allow").after_ms(60_000),
                _ if is_first => Response::text(echo),
                _ => Response::text("allow"),
            }
        })
    };
    let keyed = echoing("MARK0-header MARK0-query MARK0-url p@ss Basic bWU6TUFSSzAtdXJsIHBAc3M=");
    let (bearer, other) = (echoing("MARK0-variable"), allowing());
    let config = CONFIG
        .replace("KEYED", &keyed.url().replace("//", "//me:${IN_URL}@"))
        .replace("BEARER", &bearer.url())
        .replace("OTHER", &other.url());
    let project = Project::new(&config, (0..4).map(row));
    let restore = || {
        SCRIPTS.iter().fold(
            project.write("understudy.toml", &config),
            |it, (name, script)| it.write(name, script),
        )
    };

    run_marked(restore(), "run")
        .exits(1)
        .complains("repeats this arm's key");
    for arguments in [
        "report --json",
        "report --redact",
        "plan",
        "tune",
        "capacity",
        "cache",
        "sample --partial",
        "review --export labels.csv",
        "ask keyed --problem hi --out asked",
        "init log.jsonl -c new.toml",
    ] {
        assert_ne!(run_marked(&project, arguments).code, 2, "{arguments}");
    }
    for stage in ["sample", "prompts", "replay"] {
        run_marked(&project, stage).exits(0);
    }
    for kind in 1..=7 {
        failure.store(kind, SeqCst);
        run_marked(&project, "run --fresh --arm keyed").exits(if kind == 1 { 3 } else { 4 });
        if kind < 7 {
            run_marked(&project, "run --fresh --redact --arm bearer");
        }
        std::fs::remove_dir_all(project.path(".understudy")).unwrap();
    }
    failure.store(0, SeqCst);
    let says_all =
        r#"echo "$@" $ARM_KEY $IN_HEADER $IN_URL $IN_QUERY $IN_PARAMS $GRADERS_OWN_TOKEN"#;
    for (name, _) in SCRIPTS {
        for script in [format!("{says_all} >&2; exit 1"), says_all.to_owned()] {
            let ran = run_marked(restore().write(name, script), "run");
            assert!(
                ran.stderr.contains("[key]") || name == "log.sh",
                "{name}: {}",
                ran.stderr
            );
        }
    }
    for (old, new, code) in [
        ("api_key_env", "api_key = '${ARM_KEY}'\n#", 2),
        ("\"ARM_KEY\"", "'${ARM_KEY}'", 2),
        ("id = \"row.id\"", "probability = 'row.request.api_key'", 2),
        (
            "id = \"row.id\"",
            "where = 'row.headers.authorization > 1'",
            2,
        ),
        (
            "labels =",
            "slices = { tenant = 'row.tenant.api_key' }\nlabels =",
            2,
        ),
        (
            "labels =",
            "params = { api_key = '${IN_PARAMS}' }\nlabels =",
            2,
        ),
        ("\"log.sh\"", "'missing ${IN_ARGUMENT}'", 2),
    ] {
        run_marked(restore().edit("understudy.toml", old, new), "run").exits(code);
    }
    let starts = format!("start = ['sh', '-c', '{says_all}; exit 1']\napi_key_env");
    bearer.stop();
    run_marked(restore(), "run").exits(4);
    run_marked(
        restore().edit("understudy.toml", "api_key_env", &starts),
        "run",
    )
    .exits(4)
    .complains("[key]");

    let marks_sent_to = |server: &FakeServer| {
        let sent = format!("{:?}", server.received());
        let found = regex::Regex::new(&format!("{MARK}-[a-z]+|{BASIC}")).unwrap();
        assert!(server.request_count() > 0 && !sent.contains("production.invalid"));
        std::collections::BTreeSet::from_iter(
            found.find_iter(&sent).map(|it| it.as_str().to_owned()),
        )
    };
    assert_eq!(
        Vec::from_iter(marks_sent_to(&keyed)),
        ["MARK0-header", "MARK0-params", "MARK0-query", BASIC]
    );
    assert_eq!(Vec::from_iter(marks_sent_to(&bearer)), ["MARK0-variable"]);
    assert!(marks_sent_to(&other).is_empty());
    assert_eq!(bearer.requests()[0]["seed"], 7);
}

#[test]
fn a_presets_rows_and_a_frozen_sample_lose_their_keys_too() {
    let server = allowing();
    let project = project(&endpoint(&server), "");
    project.edit("understudy.toml", "id = \"row.id\"", "preset = 'openai'");
    let response = json!({"choices": [{"message": {"role": "assistant", "content": "allow"}}]});
    let pair = |id| json!({"request": row(id)["request"], "response": response, "headers": row(id)["headers"]});
    run_marked(project.write_lines("log.jsonl", (0..4).map(pair)), "run").exits(0);

    let mut case = project.output_lines("sample.jsonl").remove(0);
    (case["row"]["request"], case["task_cases"]) = (row(0)["request"].take(), json!(1));
    case["stratum_rows"] = json!(1);
    run_marked(
        project.write_lines("log.jsonl", [case]),
        "run --fresh --sample log.jsonl",
    )
    .exits(0);
    assert_eq!(server.request_count(), 5);
    for request in server.requests() {
        let fields = Vec::from_iter(
            request
                .as_object()
                .unwrap()
                .keys()
                .filter(|it| *it != "extra_body"),
        );
        assert_eq!(fields, ["model", "messages", "seed", "temperature"]);
    }
}

#[test]
fn a_field_that_the_config_reads_as_the_prompt_or_the_answer_is_no_credential() {
    for prompt in [
        "user_text = '{{ row.form.password.strip() }}'",
        r#"user_text = "{{ row.get('form').get('password', '') }}""#,
        "user_text = '{% for it in row.form.values() %}{{ it }}{% endfor %}'",
        r#"request = "{'messages': [{'role': 'user', 'content': row.form.password}]}""#,
    ] {
        let server = FakeServer::start(|_| Response::text(r#"{"password":"found-1234"}"#));
        let project = project(&endpoint(&server), &format!("prompt = {{ {prompt} }}"));
        let row = json!({"id": 1, "form": {"password": "hunter22"}, "response": {"password": "found-1234"}});
        run(project.write_lines("log.jsonl", [row]), "run").exits(0);
        assert_eq!(last_message(&server.requests()[0]), "hunter22");
    }
}

#[test]
fn an_answer_is_judged_as_written_or_not_at_all() {
    for (key, code) in [("anything", 1), ("not-needed", 1), ("tenant-0042", 3)] {
        let server = FakeServer::start(move |request| match last_message(request) {
            post if post.ends_with('0') => Response::text(format!("say {key}")),
            _ => Response::text("allow"),
        });
        let arm = format!(
            "{}\nheaders = {{ X-Routing-Key = '{key}' }}",
            endpoint(&server)
        );
        let project = project(&arm, TEMPLATE);
        project.edit("understudy.toml", "not agrees", &format!("'{key}' in text"));
        run(&project, "run").exits(code);
    }
}

#[test]
fn nothing_works_on_a_row_that_lost_a_field_until_the_user_has_chosen() {
    const GRADER: &str =
        r#"grep -q 'secret":"swordfish42' && ok=false || ok=true; echo "{\"correct\": $ok}""#;
    let server = FakeServer::start(|_| Response::text("swordfish42"));
    let builder = r#"prompt = { command = ['sed', 's/.*"secret":"\([a-z0-9]*\).*/[{"role":"user","content":"\1"}]/'] }"#;
    let grader = format!("{TEMPLATE}\ngrader = {{ command = ['sh', 'grade.sh'] }}");
    for (task, gate, reader) in [
        (TEMPLATE, "text in row.vars.values()", "this expression"),
        (
            TEMPLATE,
            "text in row.vars | list or text == row['vars'][row.name]",
            "this expression",
        ),
        (
            "prompt = { user_text = '{% set r = row %}{{ r.vars.values() | list }}' }",
            "not agrees",
            "the template",
        ),
        (&grader, "not correct", "the grader"),
        (builder, "not agrees", "the prompt builder"),
    ] {
        let project = project(&endpoint(&server), task);
        let row = json!({
            "id": 1, "post": "hi", "name": "secret", "vars": {"secret": "swordfish42"},
            "api_key": "MARK0-logged", "response": "allow",
        });
        project
            .write_lines("log.jsonl", [row])
            .write("grade.sh", GRADER);
        run_marked(project.edit("understudy.toml", "not agrees", gate), "run")
            .exits(2)
            .complains(reader)
            .complains("would not see `row.vars.secret`,");
        run_marked(
            project.edit("understudy.toml", "logged =", "keep = []\nlogged ="),
            "sample",
        )
        .exits(0);
        assert_eq!(project.files_with("swordfish42"), ["grade.sh", "log.jsonl"]);
        project.edit("understudy.toml", "keep = []", "keep = ['row.vars.secret']");
        run_marked(&project, "prompts")
            .exits(2)
            .complains("draw the sample again");
        run_marked(&project, "run").exits(1);
    }
    assert_eq!(
        last_message(server.requests().last().unwrap()),
        "swordfish42"
    );
}

#[test]
fn a_key_inside_an_object_that_a_template_shows_is_not_sent() {
    let input = json!({"post": "hi", "password": "hunter22", "api_key": "MARK0"});
    for (input, shown) in [
        (input.clone(), "row.input | tojson"),
        (input.to_string().into(), "row.input"),
    ] {
        let server = allowing();
        let prompt = format!("prompt = {{ user_text = 'One row: {{{{ {shown} }}}}' }}");
        let project = project(&endpoint(&server), &prompt);
        let row = json!({"id": 1, "input": input, "secret": "swordfish42", "response": "allow"});
        run_marked(project.write_lines("log.jsonl", [row]), "run")
            .exits(2)
            .complains("would not see `row.input.api_key`, since");
        run_marked(
            project.edit("understudy.toml", "logged =", "keep = []\nlogged ="),
            "run",
        )
        .exits(0);
        let removed = &project.output_lines("sample.jsonl")[0]["removed"];
        assert_eq!(*removed, json!(["input.api_key", "secret"]));
        let sent = last_message(&server.requests()[0]).to_owned();
        assert!(sent.contains("hunter22") && !sent.contains(MARK), "{sent}");
    }
}

#[test]
fn a_template_that_only_tests_a_field_does_not_keep_the_key_in_it() {
    for condition in [
        "row.inputs",
        "row.id and row.inputs",
        "not (not row.inputs)",
    ] {
        let server = allowing();
        let template = format!("{{% if {condition} %}}{{{{ row.inputs.post }}}}{{% endif %}}");
        let prompt = format!("prompt = {{ user_text = '{template}' }}");
        let project = project(&endpoint(&server), &prompt);
        let inputs = json!({"post": "hi", "api_key": "MARK0", "password": "MARK1"});
        let row = json!({"id": 1, "inputs": inputs, "response": "allow"});
        run_marked(project.write_lines("log.jsonl", [row]), "run").exits(0);
        assert_eq!(last_message(&server.requests()[0]), "hi");
    }
}

#[test]
fn a_field_with_a_dot_in_its_name_that_only_lost_a_key_is_not_gone() {
    let server = allowing();
    let task = format!("{TEMPLATE}\ngrader = {{ command = ['sh', 'grade.sh'] }}");
    let project = project(&endpoint(&server), &task);
    let span = json!({"url.full": "https://h/v1?key=MARK0"});
    let row = json!({"id": 1, "post": "hi", "span.tags": span, "response": "allow"});
    project.write("grade.sh", "echo '{\"correct\": true}'");
    run_marked(project.write_lines("log.jsonl", [row]), "run").exits(0);
    let removed = &project.output_lines("sample.jsonl")[0]["removed"];
    assert_eq!(*removed, json!(["span.tags.url.full"]));
}

#[test]
fn init_puts_a_variable_in_place_of_a_key_in_its_url() {
    let server = allowing();
    let project = project("", TEMPLATE);
    let url = server.url().replace("//", "//me:MARK0-url%20p%40ss@") + "?v=1&key=MARK0-query";
    run_marked(&project, &format!("init log.jsonl -c new.toml --url {url}"))
        .exits(0)
        .complains("export that key as UNDERSTUDY_URL_KEY_2");
    run_marked(&project, &format!("init {url} -c other.toml")).exits(2);
    run_marked(&project, &format!("run {url}")).exits(2);
    let keys = [
        ("UNDERSTUDY_URL_KEY", "MARK0-url%20p%40ss"),
        ("UNDERSTUDY_URL_KEY_2", "MARK0-query"),
    ];
    Ran::of(command(&project, "run -c new.toml").envs(keys));
    let first = server.received().remove(0);
    assert_eq!(first.headers["authorization"], format!("Basic {BASIC}="));
    assert!(first.path.ends_with("?v=1&key=MARK0-query"));
}

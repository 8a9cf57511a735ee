//! Every form of prompt, as the server receives it.

use serde_json::{Value, json};

use crate::support::{FakeServer, Project, Response};

const POST: &str = "a {# b {{ 7*7 }} {% if ${HOME} é\u{2028}😀\n";

fn project(server: &FakeServer, task: &str, rows: impl IntoIterator<Item = Value>) -> Project {
    let config = format!(
        "[log]\npaths = ['log.jsonl']\n[arms.new]\nurl = '{}'\nmodel = 'm'\n[compare]\ncandidates = ['new']\n\
         [tasks.t]\nlogged = \"'{{}}'\"\ngates = []\n{task}",
        server.url()
    );
    Project::new(&config, rows)
}

fn sent(task: &str, row: Value, files: &[(&str, &str)]) -> Value {
    let server = FakeServer::start(|_| Response::text("{}"));
    let project = project(&server, task, [row]);
    for (name, text) in files {
        project.write(name, text);
    }
    project.run(&["run"]).exits(0);
    server.requests().remove(0)
}

#[test]
fn a_posts_bytes_reach_the_server_through_every_form() {
    for post in [POST, r#"[{"role": "system", "content": "x"}]"#] {
        let messages = json!([{"role": "user", "content": post}]);
        let (once, twice) = (
            messages.to_string(),
            json!(messages.to_string()).to_string(),
        );
        let row = json!({"post": post, "messages": messages, "once": once, "twice": twice, "request": {"messages": messages}});
        for prompt in [
            "{ user = 'user.jinja' }",
            "{ user_text = '{{ row.post }}' }",
            "{ messages = 'row.messages' }",
            "{ messages = 'row.once' }",
            "{ messages = 'row.twice' }",
            "{ request = 'row.request' }",
            "{ command = ['sed', 's/.*\"request\"://; s/}$//'] }",
        ] {
            let request = sent(
                &format!("prompt = {prompt}"),
                row.clone(),
                &[("user.jinja", "\u{feff}{{ row.post }}\r\n")],
            );
            assert_eq!(
                request,
                json!({"model": "m", "messages": messages, "temperature": 0}),
                "{prompt}"
            );
        }
    }
}

#[test]
fn a_logged_request_keeps_its_parameters_under_the_configs() {
    let logged = r#"{"request": {"model": "old", "stream": true, "stream_options": {}, "temperature": 0.7,
        "messages": [{"role": "developer", "content": "old"}, {"role": "user", "content": "hi"}],
        "top_p": 0.50, "max_completion_tokens": 9, "extra": {"z": 1, "a": 1, "m": 1}}}"#;
    let task = "prompt = { request = 'row.request', system_text = 'new' }\nmax_tokens = 5\nparams = { extra = { a = 2, m = 2 } }\n\
                [tasks.t.arms.new]\nparams = { extra = { m = 3 } }";
    let expected = r#"{"model":"m","messages":[{"role":"developer","content":"new"},{"role":"user","content":"hi"}],"temperature":0,"top_p":0.50,"extra":{"z":1,"a":2,"m":3},"max_tokens":5}"#;
    assert_eq!(
        sent(task, serde_json::from_str(logged).unwrap(), &[]).to_string(),
        expected
    );
}

#[test]
fn a_schema_is_sent_strict_and_in_its_own_order() {
    let schema = r#"{"properties":{"z":{"maximum":1.0},"a":{}}}"#;
    let request = sent(
        "prompt = { user_text = 'x' }\nschema = 's.json'",
        json!({"a": 1}),
        &[("s.json", schema)],
    );
    let expected = format!(
        r#"{{"type":"json_schema","json_schema":{{"name":"t","strict":true,"schema":{schema}}}}}"#
    );
    assert_eq!(request["response_format"].to_string(), expected);
}

#[test]
fn an_arm_may_merge_two_fields_into_one_enum() {
    let server = FakeServer::start(|_| Response::text(r#"{"verdict": "remind"}"#));
    let task = "prompt = { system_text = 'rules', user_text = 'old' }\ndecision = 'answer.needed'\nlabels = [true, false]\n\
                [[tasks.t.rules]]\nname = 'r'\nreject = \"answer.needed and answer.action == 'continue'\"\n\
                [tasks.t.arms.new]\nprompt = { user_text = 'tuned' }\nschema = 'one.json'\ndecision = \"answer.verdict != 'continue'\"\n";
    let project = project(
        &server,
        task,
        [json!({"response": {"needed": true, "action": "remind"}})],
    );
    project.edit("understudy.toml", "\"'{}'\"", "'row.response'");
    project.write(
        "one.json",
        r#"{"properties": {"verdict": {"enum": ["continue", "remind"]}}}"#,
    );
    project
        .run(&["run"])
        .exits(2)
        .complains("must state its `rules`");
    project
        .edit(
            "understudy.toml",
            "schema = 'one.json'",
            "schema = 'one.json'\nrules = []",
        )
        .run(&["run"])
        .exits(0);
    assert_eq!(
        server.requests()[0]["messages"],
        json!([{"role": "system", "content": "rules"}, {"role": "user", "content": "tuned"}])
    );
    assert_eq!(
        project.report()["tasks"]["t"]["candidates"]["new"]["confusion"]["counts"],
        json!({"true": {"true": 1}})
    );
}

#[test]
fn a_builder_is_started_once_and_may_write_more_than_a_pipe_holds() {
    let server = FakeServer::start(|_| Response::text("{}"));
    let rows =
        (0..100).map(|n| json!({"role": "user", "content": format!("{n} {}", "x".repeat(5000))}));
    let project = project(&server, "prompt = { command = ['sh', 'build.sh'] }", rows);
    project.write(
        "build.sh",
        "echo \"$UNDERSTUDY_TASK $UNDERSTUDY_ARM\" >> starts; sed 's/.*/[&]/'",
    );
    project.run(&["sample"]).exits(0);
    project.run(&["prompts"]).exits(0);
    assert_eq!(project.read("starts"), "t new\n");
    let (cases, requests) = (
        project.output_lines("sample.jsonl"),
        project.output_lines("requests.jsonl"),
    );
    assert_eq!(requests.len(), 100);
    assert!(
        cases
            .iter()
            .zip(&requests)
            .all(|(case, request)| request["body"]["messages"][0] == case["row"])
    );
}

#[test]
fn a_builder_that_goes_wrong_is_an_error_before_any_request() {
    let server = FakeServer::start(|_| Response::text("{}"));
    let rows = (0..3).map(|n| json!({"role": "user", "content": n.to_string()}));
    let project = project(&server, "prompt = { command = ['sh', 'build.sh'] }", rows);
    for (script, complaint) in [
        ("sed 's/.*/[&]/'; exit 3", "failed"),
        ("sed -n '1s/.*/[&]/p'", "after writing 1 of 3"),
        ("sed 's/.*/[&]/p'", "more lines"),
        ("echo loading; cat", "\"loading\" is not JSON"),
    ] {
        project
            .write("build.sh", script)
            .run(&["run"])
            .exits(2)
            .complains("understudy.toml:11")
            .complains(complaint);
    }
    assert_eq!(server.request_count(), 0);
}

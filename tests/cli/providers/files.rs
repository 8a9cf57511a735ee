//! Files as people have them, and templates over their text.

use super::*;

fn templated(template: &str, log: impl AsRef<[u8]>, keys: &str) -> (Project, FakeServer) {
    let server = FakeServer::start(|_| Response::text("a"));
    let config = format!(
        "[log]\npaths = ['log']\n{keys}\n[arms.new]\nurl = '{}'\nmodel = 'm'\n[compare]\ncandidates = ['new']\n\
         [tasks.t]\nlogged = 'row.said'\nprompt = {{ user = 'user.jinja' }}\ngates = []",
        server.url()
    );
    let project = Project::new(&config, []);
    project.write("log", log).write("user.jinja", template);
    (project, server)
}

fn rendered(template: &str, post: Value) -> String {
    let (project, server) = templated(
        template,
        format!("{}\n", json!({"post": post, "said": "a"})),
        "",
    );
    run(&project, "run").exits(0);
    server.requests()[0]["messages"][0]["content"]
        .as_str()
        .unwrap()
        .to_owned()
}

#[test]
fn a_post_that_is_json_stays_text_unless_the_template_looks_inside() {
    let post = || json!("[1, 22]");
    assert_eq!(rendered("{{ row.post[:3] }}", post()), "[1,");
    assert_eq!(
        rendered("{{ row.post | length }} {{ row.post | tojson }}", post()),
        "7 \"[1, 22]\""
    );
    assert_eq!(
        rendered("{% for n in row.post %}<{{ n }}>{% endfor %}", post()),
        "<1><22>"
    );
    assert_eq!(
        rendered("{{ row.post | tojson }}", json!({"z": 1, "a": "é"})),
        r#"{"a": "\u00e9", "z": 1}"#
    );
    let (project, _server) = templated(
        "{{ row.post }}{{ row.pots[:12] }}",
        "{\"post\": \"a\", \"said\": \"a\"}\n",
        "",
    );
    run(&project, "run").exits(2).complains("pots");
}

#[test]
fn another_code_page_is_read_by_its_name_and_never_guessed() {
    let log = b"post;said\r\nprzesy\xb3ka w ci\xb9gu dnia;a\r\n";
    run(&templated("{{ row.post }}", log, "").0, "run")
        .exits(2)
        .complains("encoding");
    let (project, server) = templated("{{ row.post }}", log, "encoding = 'windows-1250'");
    run(&project, "run").exits(0);
    assert_eq!(
        server.requests()[0]["messages"][0]["content"],
        "przesyłka w ciągu dnia"
    );
}

#[test]
fn a_drawn_row_keeps_only_what_it_is_told_to() {
    let log = format!(
        "{}\n",
        json!({"ticket": {"post": "Hi", "email": "someone@example.org"}, "said": "a", "ip": "10.0.0.1"})
    );
    let (project, _server) = templated(
        "{{ row.ticket.post }}",
        log,
        "keep = ['ticket.post', 'row.said']",
    );
    run(&project, "run").exits(0);
    assert_eq!(
        project.output_lines("sample.jsonl")[0]["row"],
        json!({"ticket": {"post": "Hi"}, "said": "a"})
    );
    run(
        project.edit("user.jinja", "}}", "}}{{ row.ip | default('') }}"),
        "run",
    )
    .exits(2)
    .complains("`row.ip`");
}

#[test]
fn line_separators_are_escaped_and_the_stages_send_the_same_bytes() {
    let log = format!(
        "{}\n",
        json!({"post": "a\u{2028}b\u{85}c\u{2029}", "said": "a"})
    );
    let (project, _server) = templated("{{ row.post }}", log, "");
    run(&project, "run").exits(0);
    for name in ["sample.jsonl", "requests.jsonl"] {
        assert!(project.output(name).is_ascii(), "{name}");
    }
    run(&project, "replay --offline")
        .exits(0)
        .complains("1 from the cache");
}

#[test]
fn a_git_lfs_pointer_is_named() {
    let (project, _server) = templated(
        "{{ row.post }}",
        "version https://git-lfs.github.com/spec/v1\noid sha256:ab\nsize 9\n",
        "",
    );
    for arguments in ["run", "run --sample log"] {
        run(&project, arguments).exits(2).complains("git lfs pull");
    }
}

#[test]
fn labels_come_in_as_excel_saves_them() {
    let config = "[log]\npaths = ['log.jsonl']\nid = 'row.id'\n[arms.new]\nrecorded = 'row.new'\n[compare]\ncandidates = ['new']\n[tasks.t]\nlogged = 'row.old'\ngates = []";
    let project = Project::new(config, [json!({"id": 1, "old": "a", "new": "b"})]);
    run(&project, "run").exits(0);
    project.write(
        "labels.csv",
        b"sep=;\r\nMarch review;;\r\nID;Label;Note\r\n1;candidate;caf\xe9\r\n",
    );
    run(&project, "review --import labels.csv").exits(0);
    assert!(project.read("reviews/understudy.jsonl").contains("café"));
}

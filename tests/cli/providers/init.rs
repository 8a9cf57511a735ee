//! `init` on home-made logs: it shows what it chose, and refuses where it is unsure.

use super::*;

fn on(row: impl Fn(usize, String, &str) -> Value) -> Project {
    let project = Project::empty();
    project.write_lines(
        "log.jsonl",
        (0..12).map(|n| row(n, format!("Ticket {n}"), label(n))),
    );
    project
}

#[test]
fn it_names_its_fields_and_shows_one_call() {
    let project = on(
        |_, text, answer| json!({"model_name": "old", "user_text": text, "llm_response": answer, "expected_answer": "keep"}),
    );
    let ran = init(&project, &sound("openai"), "log.jsonl");
    ran.exits(0)
        .says("taken from row.user_text, and production's answer from row.llm_response");
    ran.says("  user: Ticket 0\n  production's answer: keep\n");
}

#[test]
fn metadata_is_never_taken_for_an_answer() {
    let project = on(
        |_, text, answer| json!({"req": text, "note": format!("About {text}"), "said": answer, "model_id": "old", "reply_chars": 4}),
    );
    let server = sound("openai");
    init(&project, &server, "log.jsonl")
        .exits(2)
        .complains("--answer FIELD");
    init(&project, &server, "log.jsonl --answer said")
        .exits(2)
        .complains("--prompt FIELD");
    init(
        &project,
        &server,
        "log.jsonl --answer said --prompt row.req",
    )
    .exits(0);
    run(&project, "run");
    assert_eq!(figures(&project)["agreement"]["hits"], 12);

    let two = on(
        |_, text, answer| json!({"text": text, "small_prediction": answer, "large_prediction": answer}),
    );
    init(&two, &server, "log.jsonl").exits(2);
    let pythons = on(
        |_, text, answer| json!({"messages": format!("[{{'role': 'user', 'content': '{text}'}}]"), "response": answer}),
    );
    init(&pythons, &server, "log.jsonl")
        .exits(2)
        .complains("Python's notation");
}

#[test]
fn the_candidate_gets_the_instructions_and_never_the_answer() {
    type Row = fn(usize, String, &str) -> Value;
    let rows: [Row; 4] = [
        |_, text, answer| json!({"system": "Sort the ticket.", "messages": [{"role": "user", "content": text}], "response": answer}),
        |_, text, answer| json!({"body": {"system": "Sort the ticket.", "messages": [{"role": "user", "content": text}]}, "output": answer}),
        |_, text, answer| json!({"system": "Sort the ticket.", "messages": [{"role": "user", "content": text}, says(answer)], "response": answer}),
        |_, text, answer| json!({"system": "Sort the ticket.", "messages": [{"role": "user", "content": text}, says(answer)], "label": "good"}),
    ];
    for row in rows {
        let (project, server) = (on(row), sound("openai"));
        init(&project, &server, "log.jsonl").exits(0);
        run(&project, "run").exits(3);
        assert_eq!(figures(&project)["agreement"]["hits"], 12);
        for request in server.requests() {
            let question = format!("Ticket {}", ticket_in(&request));
            assert_eq!(
                request["messages"],
                json!([{"role": "system", "content": "Sort the ticket."}, {"role": "user", "content": question}])
            );
        }
    }
}

#[test]
fn an_instruction_that_differs_on_every_row_is_the_prompt() {
    let project = on(
        |n, text, answer| json!({"instruction": text, "input": if n == 3 { "Lost." } else { "" }, "output": answer}),
    );
    let server = sound("openai");
    init(&project, &server, "log.jsonl").exits(0);
    run(&project, "run");
    let sent = |ticket| {
        server
            .requests()
            .into_iter()
            .find(|it| ticket_in(it) == ticket)
            .unwrap()["messages"]
            .take()
    };
    assert_eq!(sent(2), json!([{"role": "user", "content": "Ticket 2"}]));
    assert_eq!(
        sent(3),
        json!([{"role": "user", "content": "Ticket 3\n\nLost."}])
    );
}

//! Validity comes from the request.

use serde_json::{Value, json};

use super::{AGREES, figures, init_and_run, recorded, tools};
use crate::support::traffic::{calls, from_init, logged_call, model, says};

fn verdict(ticket: usize) -> &'static str {
    ["keep", "drop"][ticket % 2]
}

#[test]
fn a_call_must_name_an_offered_tool_and_fit_its_schema() {
    let offered = tools(&["keep", "drop"]);
    let old = |ticket| calls(&[(verdict(ticket), json!({"ticket": ticket}))]);
    init_and_run(&offered, old, old).1.exits(0);
    for (name, arguments, reason) in [
        ("keep", json!({"ticket": "4"}), "against the tool's schema"),
        ("keep", json!({"query": {}}), "against the tool's schema"),
        ("shred", json!({"ticket": 4}), "unknown tool"),
    ] {
        let (project, ran) =
            init_and_run(&offered, old, move |_| calls(&[(name, arguments.clone())]));
        ran.exits(1);
        assert_eq!(figures(&project)["invalid_reasons"], json!({reason: 200}));
    }
}

#[test]
fn a_logged_schema_is_enforced() {
    let schema = json!({
        "type": "object",
        "properties": {"verdict": {"enum": ["keep", "drop"]}, "credit": {"type": "number"}},
        "required": ["verdict", "credit"],
    });
    let format = json!({"type": "json_schema", "json_schema": {"name": "claim", "schema": schema}});
    let request = json!({"response_format": format});
    let old = |ticket| says(json!({"verdict": verdict(ticket), "credit": 0.5}));
    init_and_run(&request, old, old).1.exits(0);
    let (project, ran) = init_and_run(&request, old, |it| says(json!({"verdict": verdict(it)})));
    ran.exits(1);
    assert_eq!(
        figures(&project)["invalid_reasons"],
        json!({"against the schema": 200})
    );
}

fn explained(ticket: usize, opening: &str) -> String {
    let reason = format!("{opening} that the number of this ticket is {ticket}.");
    json!({"verdict": verdict(ticket), "reason": reason}).to_string()
}

#[test]
fn a_fence_is_read_where_the_application_reads_it() {
    let fenced = |ticket, opening| says(format!("```json\n{}\n```", explained(ticket, opening)));
    let bare = |ticket| says(explained(ticket, "I see"));
    let always = move |ticket| fenced(ticket, "I see");
    let sometimes = move |it: usize| {
        if it.is_multiple_of(3) {
            always(it)
        } else {
            bare(it)
        }
    };
    let reworded = move |ticket| fenced(ticket, "It seems");
    init_and_run(&Value::Null, always, reworded).1.exits(0);
    init_and_run(&Value::Null, sometimes, reworded).1.exits(0);
    init_and_run(&Value::Null, always, move |it| reworded(it + 1))
        .1
        .exits(1);
    init_and_run(&Value::Null, bare, reworded)
        .1
        .exits(1)
        .says("Invalid answers (main): ")
        .says("The causes: not JSON");
}

#[test]
fn a_prefill_is_read_with_the_answer_whether_or_not_the_server_repeats_it() {
    let row = |ticket| {
        let mut row = logged_call(ticket, &Value::Null, says(&explained(ticket, "I see")[1..]));
        row["request"]["messages"]
            .as_array_mut()
            .unwrap()
            .push(says("{"));
        row
    };
    for (start, shift, code) in [(1, 0, 0), (0, 0, 0), (1, 1, 1)] {
        let candidate = model(move |it| says(&explained(it + shift, "It seems")[start..]));
        from_init((0..200).map(row), &candidate)
            .run(&["run"])
            .exits(code);
    }
}

const WITH_SCHEMA: &str = "schema = 'schema.json'\ndecision = 'answer.verdict'";

#[test]
fn a_call_is_no_answer_to_a_schema() {
    let project = recorded(&format!("{WITH_SCHEMA}\n{AGREES}"), |index| {
        let answer = json!({"verdict": verdict(index)});
        [says(&answer), calls(&[("invented", answer)])]
    });
    let schema = json!({"type": "object", "properties": {"verdict": {"type": "string"}}});
    project.write("schema.json", schema.to_string());
    project.run(&["run"]).exits(1);
    assert_eq!(figures(&project)["invalid"]["hits"], 100);

    project.write("schema.json", json!({"input_schema": schema}).to_string());
    project.run(&["run"]).exits(2).complains("input_schema");
}

#[test]
fn a_schema_rejects_no_more_than_applications_do() {
    let project = recorded(&format!("{WITH_SCHEMA}\n{AGREES}"), |index| {
        let answer = json!({"verdict": verdict(index), "kind": null, "at": "2026-03-04T10:00:00"});
        [says(&answer), says(&answer)]
    });
    let properties = json!({
        "verdict": {"type": "string"},
        "kind": {"type": ["string", "null"], "enum": ["a", "b"]},
        "at": {"type": "string", "format": "date-time"},
    });
    project.write(
        "schema.json",
        json!({"type": "object", "properties": properties}).to_string(),
    );
    project.run(&["run"]).exits(0);
}

//! The config that `init` writes, unchanged.

use serde_json::{Value, json};

use super::{figures, init_and_run, tools};
use crate::support::traffic::{calls, from_init, logged_call, model, says};

fn invoice(ticket: usize, total: f64, reason: &str) -> Value {
    says(json!({
        "currency": (["EUR", "USD"][ticket % 2]),
        "total": total,
        "due": format!("2026-03-{:02}", 1 + ticket % 28),
        "reason": format!("{reason} the total stands on line {ticket} of the page."),
    }))
}

#[test]
fn an_extractor_whose_totals_are_zero_fails_with_the_field_named() {
    let old = |ticket| invoice(ticket, ticket as f64 + 1.5, "I see that");
    let (project, ran) = init_and_run(&Value::Null, old, |it| invoice(it, 0.0, "I see that"));
    ran.exits(1).says("`total` differs in 100");
    let paths = figures(&project)["paths"].take();
    assert_eq!(paths["total"]["agreement"]["value"], 0.0);
    assert_eq!(paths["due"]["agreement"]["value"], 1.0);

    let reworded = |ticket| invoice(ticket, ticket as f64 + 1.5, "It seems that");
    let (project, ran) = init_and_run(&Value::Null, old, reworded);
    ran.exits(0).says("Not compared: the field reason");
    let unchecked = &project.report()["tasks"]["main"]["unchecked"];
    assert_eq!(
        *unchecked,
        json!([{"what": "the field reason", "share": 1.0}])
    );
}

#[test]
fn every_call_counts_and_their_order_does_not() {
    let offered = tools(&["reship", "locate", "notify"]);
    let both = |ticket: usize| {
        let arguments = json!({"ticket": ticket});
        [
            (["reship", "locate"][ticket % 2], arguments.clone()),
            ("notify", arguments),
        ]
    };
    let old = move |ticket| calls(&both(ticket));
    let picked = |places: &'static [usize]| {
        move |ticket| {
            calls(&Vec::from_iter(
                places.iter().map(|it| both(ticket)[*it].clone()),
            ))
        }
    };
    for (places, code) in [(&[1, 0][..], 0), (&[0], 1), (&[0, 1, 1], 1)] {
        init_and_run(&offered, old, picked(places)).1.exits(code);
    }
    let (_, ran) = init_and_run(&offered, old, move |ticket| calls(&both(ticket + 2)));
    ran.exits(1).says("`notify.ticket` differs in 100");
}

#[test]
fn prose_that_differs_is_never_taken_as_alike() {
    let old = |ticket: usize| match ticket % 10 {
        0 => says("spam"),
        _ => says(format!(
            "We have looked into ticket {ticket}, and your parcel is on its way."
        )),
    };
    let new = move |ticket: usize| {
        if ticket.is_multiple_of(10) {
            old(ticket)
        } else {
            says("asdf")
        }
    };
    let (_, ran) = init_and_run(&Value::Null, old, new);
    ran.exits(3).says("add a `judge`");
    init_and_run(&Value::Null, old, old).1.exits(0);
}

#[test]
fn a_lost_decision_rules_out_go_until_a_gate_covers_it() {
    let label = |ticket: usize| match ticket % 50 {
        0 => "fraud".to_owned(),
        other => format!("kind{}", other % 8),
    };
    let candidate = model(move |ticket| says(label(ticket).replace("fraud", "kind0")));
    let rows = (0..2000).map(|it| logged_call(it, &Value::Null, says(label(it))));
    let project = from_init(rows, &candidate);
    let config = project.read("understudy.toml");
    // Without any gate that `init` has on the rare decision.
    let general = config
        .split("[[tasks.main.gates]]")
        .filter(|it| !it.contains("among = \"logged.decision"));
    let general = Vec::from_iter(general)
        .join("[[tasks.main.gates]]")
        .replace("0.95", "0.9");
    project.write("understudy.toml", &general);
    let among = "among = \"reference.decision == 'fraud'\"";
    project
        .run(&["run"])
        .exits(3)
        .says("keeps the decision 'fraud' in only 0 of 20")
        .says(among);

    let accepted = format!(
        "\n[[tasks.main.gates]]\nname = 'lost'\n{among}\nrate = 'decision == \"kind0\"'\nat_least = 0.5\n"
    );
    project.write("understudy.toml", general + &accepted);
    project.run(&["run"]).exits(0);
}

#[test]
fn the_gate_that_is_advised_for_a_long_decision_can_be_pasted() {
    let rows = (0..1000).map(|id| {
        let old = if id % 50 == 0 {
            "it's long ".repeat(40) + "end"
        } else {
            "short".to_owned()
        };
        json!({"id": id, "old": old, "new": "short"})
    });
    let task = "decision = 'text'\ntake = 'all'\ngates = [{ name = 'g', rate = 'agrees', at_least = 0.9 }]";
    let project = crate::statistics::recorded("", task, rows);
    let ran = project.run(&["run"]);
    let among = ran
        .exits(3)
        .stdout
        .split('`')
        .find(|it| it.starts_with("among = "))
        .unwrap();
    let gate = format!("gates = [{{ name = 'long', {among}, rate = 'agrees', at_least = 0.5 }}, ");
    project
        .edit("understudy.toml", "gates = [", &gate)
        .run(&["run"])
        .exits(1)
        .says("\"long\" failed");
}

/// `answer` gives the reply to a ticket, with its rare part or without.
#[track_caller]
fn losing_the_rare_part(answer: fn(usize, bool) -> Value, complaint: &str) {
    let old = move |ticket: usize| answer(ticket, ticket.is_multiple_of(45));
    let rows = || (0..600).map(|ticket| logged_call(ticket, &Value::Null, old(ticket)));
    let (lossy, faithful) = (model(move |ticket| answer(ticket, false)), model(old));
    from_init(rows(), &lossy)
        .run(&["run"])
        .exits(3)
        .says(complaint);
    from_init(rows(), &faithful).run(&["run"]).exits(0);
}

#[test]
fn a_rare_value_that_is_lost_withholds_go() {
    losing_the_rare_part(
        |ticket, is_rare| {
            says(json!({"ticket": ticket, "ibans": Vec::from_iter(is_rare.then_some(ticket))}))
        },
        "the value of `ibans[]` in only 0 of the 14 cases",
    );
    losing_the_rare_part(
        |ticket, is_rare| says(json!({"category": (["a", "b"][ticket % 2]), "fraud": is_rare})),
        "the value 'true' of `fraud`",
    );
    losing_the_rare_part(
        |ticket, is_rare| {
            says(format!(
                "topic{}{}",
                ticket % 7,
                if is_rare { ", threat" } else { "" }
            ))
        },
        "the label 'threat'",
    );
}

#[test]
fn a_field_that_carries_the_answer_is_compared_whatever_its_name() {
    const REASONS: [&str; 2] = ["The parcel came too late", "The card may be stolen"];
    let schema = json!({"type": "object", "properties": {"reason": {"enum": REASONS}}});
    let listed = json!({"response_format": {"type": "json_schema", "json_schema": {"name": "r", "schema": schema}}});
    let fails = |parameters: &Value, answer: fn(usize, usize) -> Value| {
        let with = move |other: fn(usize) -> usize| move |it| says(answer(it, other(it)));
        init_and_run(parameters, with(|it| it), with(|_| 0))
            .1
            .exits(1);
    };
    fails(
        &listed,
        |id, it| json!({"id": id, "reason": REASONS[it % 2]}),
    );
    fails(
        &Value::Null,
        |id, it| json!({"id": id, "reason": format!("R{it}")}),
    );
    fails(
        &Value::Null,
        |id, it| json!({"id": id, "rejection_reason": (it % 3 == 1).then_some(REASONS[1])}),
    );
    fails(
        &Value::Null,
        |_, it| json!({"label": "spam", "confidence": it as f64 / 200.0}),
    );

    let explained = |reason: &'static str| {
        move |it: usize| says(json!({"ok": it % 3 != 1, "reason": (it % 3 == 1).then_some(reason)}))
    };
    init_and_run(&Value::Null, explained(REASONS[0]), explained(REASONS[1]))
        .1
        .exits(0);
}

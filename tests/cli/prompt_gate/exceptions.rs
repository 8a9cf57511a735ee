//! Intended changes, and pinned incidents.

use super::*;

fn entry_in(refused: &Ran) -> String {
    let start = refused.stdout.find("[[tasks.route.expected]]").unwrap();
    Vec::from_iter(refused.stdout[start..].lines().take(3)).join("\n")
}

#[test]
fn an_entry_accepts_its_change_once() {
    let model = Model::flipping(0.0);
    let gates = format!(
        "{EXCESS}[[tasks.route.gates]]\nname = 'kept'\ncount = 'decision != reference.decision'\nat_most = 0"
    );
    let project = repository(&model, &gates);
    let change = "Route billing, shipping and fraud. Say delivery.";
    append(
        &project,
        &entry_in(
            project
                .write(PROMPT, change)
                .run(&["run", "--base", "HEAD", "--redact"])
                .exits(1),
        ),
    );
    gate(&project)
        .exits(0)
        .says("100 cases, 50.0% of the traffic, count as agreeing");
    gate(project.write(PROMPT, "Be careless, and say delivery.")).exits(1);
    commit(project.write(PROMPT, change));

    commit(project.write(PROMPT, "Route it."));
    append(
        &project,
        &entry_in(gate(project.write(PROMPT, change)).exits(1)),
    );
    gate(&project).exits(0);
}

#[test]
fn a_pinned_case_fails_by_name_and_only_if_it_misses_again() {
    let model = Model::flipping(0.0);
    let project = repository(&model, EXCESS);
    let incident = |name: &str, ticket: usize| {
        let mut row = row(ticket);
        (row["id"], row["expect"]) = (
            json!(name),
            json!(format!("decision == '{}'", label(ticket))),
        );
        row
    };
    project.edit(
        CONFIG,
        "decision = 'text'",
        "decision = 'text'\npinned = 'incidents.jsonl'",
    );
    project.write_lines(
        "incidents.jsonl",
        [incident("stolen-card", 910), incident("late-parcel", 1601)],
    );
    gate(&project).exits(0).says("0 of 2 cases");
    assert_eq!(project.report()["tasks"]["route"]["cases"], 200);
    commit(&project);
    gate(&project).exits(0).says("nothing changed");

    project
        .write(PROMPT, "Be careless.")
        .run(&["run", "--base", "HEAD", "--redact"])
        .exits(1)
        .says("missed: stolen-card");
    let asked = model
        .server
        .requests()
        .into_iter()
        .filter(|it| ticket_of(it) == 910 && it["messages"][0]["content"] == "Be careless.");
    assert_eq!(asked.count(), 5);

    model.has_drifted.store(true, SeqCst);
    project
        .write(PROMPT, "Please route it.")
        .run(&["run", "--base", "HEAD", "--fresh"])
        .exits(3)
        .says("at the base too, so fix the prompt or the case: late-parcel");

    let once = AtomicBool::new(true);
    let flaky = FakeServer::start(move |it| {
        Response::text(if ticket_of(it) == 910 && once.swap(false, SeqCst) {
            "other"
        } else {
            label(ticket_of(it))
        })
    });
    project
        .edit(CONFIG, &model.server.url(), &flaky.url())
        .run(&["run"])
        .exits(0);

    project
        .write("incidents.jsonl", "{\"id\": 1}")
        .run(&["run"])
        .exits(2)
        .complains("incidents.jsonl:1: each line needs `expect`");
}

#[test]
fn an_entry_stays_spent_when_the_config_moves_or_the_base_breaks() {
    let model = Model::flipping(0.0);
    let entry = "[[tasks.route.expected]]\nname = 'once'\nwhen = \"decision == 'delivery'\"";
    let project = repository(
        &model,
        &format!(
            "{RETEST}[[tasks.route.gates]]\nname = 'kept'\nrate = 'agrees'\nat_least = 0.9\n{entry}"
        ),
    );
    project.write(PROMPT, "Say delivery.");
    let moved = project.copy();
    git(&moved, "mv understudy.toml gate.toml");
    moved
        .edit("gate.toml", "0.9", "0.8")
        .run(&["run", "-c", "gate.toml", "--base", "HEAD"])
        .exits(1)
        .says("loosens the gate");
    gate(
        project
            .copy()
            .edit(CONFIG, "arms.app", "arms.next")
            .edit(CONFIG, "['app']", "['next']"),
    )
    .exits(1);
    commit(project.edit(CONFIG, PROMPT, "gone.jinja"));
    gate(project.edit(CONFIG, "gone.jinja", PROMPT))
        .exits(1)
        .says("cannot be compared with the base's");
}

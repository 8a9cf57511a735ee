//! An unfaithful replay gives neither verdict, and a few odd rows do not make one unfaithful.

use super::*;

#[test]
fn a_replay_that_the_control_cannot_reproduce_is_no_fault_of_the_candidate() {
    let candidate = missing(|_| true);
    for arguments in ["run", "run --early-stop"] {
        for (production, code) in [(missing(|_| true), 3), (sound(), 1)] {
            let project = project(&candidate, AGREES, (0..200).map(row));
            add_control(&project, &production);
            let ran = run(&project, arguments);
            assert_eq!(ran.exits(code).stdout.contains("not faithful"), code == 3);
        }
    }
}

#[test]
fn an_answer_cut_off_at_a_limit_of_our_own_is_a_failed_case() {
    let candidate = FakeServer::start(|request| match request["max_tokens"].as_u64() {
        Some(..700) => Response::text("<think>Well").finish("length"),
        _ => Response::text(label(ticket_of(request))),
    });
    let project = from_init((0..200).map(call), &candidate);
    run(&project, "run").exits(3).says("default_max_tokens");
    project.edit(
        CONFIG,
        "default_max_tokens = 512",
        "default_max_tokens = 1024",
    );
    run(&project, "run").exits(0);

    let limited = |ticket| logged_call(ticket, &json!({"max_tokens": 512}), says(label(ticket)));
    run(&from_init((0..200).map(limited), &candidate), "run").exits(1);
}

#[test]
fn tiny_strata_of_productions_own_noise_leave_the_control_faithful() {
    let logged = |ticket: usize| match ticket {
        0..7 => with(row(ticket), "answer", format!("odd {ticket}")),
        _ => row(ticket),
    };
    let (candidate, production) = (sound(), sound());
    let project = project(
        &candidate,
        &format!("decision = 'text'\n{AGREES}"),
        (0..2000).map(logged),
    );
    add_control(&project, &production);
    run(&project, "run").exits(0);
    let control = &project.report()["tasks"]["t"]["control"]["random"];
    assert_eq!([&control["hits"], &control["cases"]], [33, 40]);
}

#[test]
fn the_control_is_held_only_to_the_rows_that_its_model_served() {
    let (candidate, production) = (sound(), sound());
    for (other_model, code) in [("hosted", 0), ("old", 3)] {
        let logged = |ticket: usize| {
            let (model, tokens) = if ticket % 50 < 9 {
                (other_model, 14)
            } else {
                ("old", 10)
            };
            with(with(row(ticket), "model", model), "tokens", tokens)
        };
        let project = project(
            &candidate,
            &format!("prompt_tokens = 'row.tokens'\n{AGREES}"),
            (0..200).map(logged),
        );
        add_control(&project, &production);
        project.edit(CONFIG, "arm = 'old'", "arm = 'old', random = 100");
        run(&project, "run").exits(code);
    }
}

#[test]
fn a_gate_that_only_productions_own_noise_fails_is_left_open() {
    // Ten of the log's answers are slips, which no model makes again.
    let logged = |ticket: usize| {
        with(
            row(ticket),
            "answer",
            label(ticket + usize::from(ticket < 10)),
        )
    };
    let task = "take = 'all'\n[[tasks.t.gates]]\nname = 'g'\ncount = 'not agrees'\nat_most = 3\n";
    for (own_faults, code) in [(0, 3), (3, 3), (4, 1)] {
        let (candidate, production) = (
            missing(move |it| (10..10 + own_faults).contains(&it)),
            sound(),
        );
        let project = project(&candidate, task, (0..500).map(logged));
        add_control(&project, &production);
        let ran = run(&project, "run");
        assert_eq!(
            ran.exits(code)
                .stdout
                .contains("cases (10) on which the control differs"),
            code == 3
        );
    }
}

//! Every way of losing a row counts against one limit.

use super::*;

/// Pastes the `where` that the verdict offers under `[log]`.
fn paste_where(project: &Project, ran: &Ran) {
    let line = ran.stdout.split_once("under [log]: ").unwrap().1;
    let line = line.lines().next().unwrap().trim_end_matches('.');
    project.edit(CONFIG, "[log]\n", &format!("[log]\n{line}\n"));
}

fn instructed(ticket: usize, system: &str) -> Value {
    let mut call = call(ticket);
    let messages = call["request"]["messages"].as_array_mut().unwrap();
    messages.insert(0, json!({"role": "system", "content": system}));
    call
}

#[test]
fn rows_in_no_task_withhold_go_until_they_are_excluded_on_purpose() {
    let candidate = sound();
    let old = |ticket: usize| instructed(ticket, ["Route it.", "Sort it."][ticket / 2 % 2]);
    let project = from_init((0..400).map(old), &candidate);
    run(&project, "run").exits(0);

    let reworded = (400..4000).map(|ticket| instructed(ticket, "Please route it."));
    project.write_lines("log.jsonl", (0..400).map(old).chain(reworded));
    let ran = run(&project, "run");
    ran.exits(3).says("90.0% of the traffic is left out");
    paste_where(&project, &ran);
    run(&project, "run")
        .exits(0)
        .says("Excluded on purpose: 3,600 of 4,000 rows");
}

#[test]
fn init_gives_its_last_task_the_kinds_of_call_that_are_too_small_for_their_own() {
    let candidate = missing(|ticket| ticket >= 400);
    let system = |ticket: usize| format!("Job {}.", ticket.saturating_sub(390) / 10);
    let rows = || (0..440).map(|ticket| instructed(ticket, &system(ticket)));
    let project = from_init(rows(), &candidate);
    run(&project, "run").exits(1);
    let manifest = project.output_json("manifest.json");
    assert_eq!(manifest["in_no_task"], 0);
    assert_eq!(manifest["tasks"]["rest"]["matched"], 40);
    let candidate = sound();
    run(&from_init(rows(), &candidate), "run").exits(0);
}

#[test]
fn prompts_that_the_logger_cut_withhold_go_past_one_in_a_hundred() {
    for (cut, code) in [(4, 0), (5, 3), (96, 3)] {
        let logged = |ticket: usize| match ticket < cut {
            true => instructed(
                ticket,
                "Route... (litellm_truncated skipped 900 chars) ...it.",
            ),
            false => call(ticket),
        };
        let candidate = sound();
        let project = project(&candidate, AGREES, (0..400).map(logged));
        let keys = "logged = 'row.answer'\nprompt = { user_text = '{{ row.prompt }}' }\n";
        project
            .edit(
                CONFIG,
                "id = 'row.id'\ntime = 'row.ts'",
                "preset = 'openai'",
            )
            .edit(CONFIG, keys, "");
        run(&project, "run").exits(code);
    }
}

#[test]
fn init_does_not_make_room_for_damaged_lines() {
    for (every, code) in [(200, 0), (25, 2)] {
        let line = |ticket: usize| match ticket % every {
            7 => format!("{}\n", &call(ticket).to_string()[..60]),
            _ => format!("{}\n", call(ticket)),
        };
        let (project, candidate) = (Project::empty(), sound());
        project.write("log.jsonl", String::from_iter((0..400).map(line)));
        run(
            &project,
            &format!("init log.jsonl --url {} --model new", candidate.url()),
        )
        .exits(0);
        run(&project, "run").exits(code);
        project.edit(CONFIG, "[log]\n", "[log]\nmax_unreadable = 0.5\n");
        run(&project, "run").exits(if code == 0 { 0 } else { 3 });
    }
}

#[test]
fn rows_without_a_time_are_lost_only_under_a_window() {
    let untimed = |ticket| {
        with(
            row(ticket),
            "ts",
            (ticket % 10 < 3).then_some(NEW_YEAR + ticket),
        )
    };
    let candidate = sound();
    let project = project(&candidate, AGREES, (0..400).map(untimed));
    run(&project, "run").exits(0);
    let ran = run(&project, "run --since 2026-01-01");
    ran.exits(3).says("70.0% of the traffic is left out");
    paste_where(&project, &ran);
    run(&project, "run --since 2026-01-01").exits(0);
}

#[test]
fn calls_that_failed_in_production_are_no_loss_but_unlogged_answers_are() {
    for (error, code) in [
        (json!("timeout"), 0),
        (json!({"code": 500}), 0),
        (Value::Null, 3),
        (json!("None"), 3),
        (json!({"code": 0, "message": ""}), 3),
    ] {
        let logged = |ticket: usize| match ticket % 10 {
            0 => with(with(row(ticket), "answer", ()), "error", &error),
            _ => row(ticket),
        };
        let candidate = sound();
        run(&project(&candidate, AGREES, (0..200).map(logged)), "run").exits(code);
    }
}

#[test]
fn an_id_that_is_a_customers_withholds_go_and_a_log_shipped_twice_does_not() {
    let candidate = sound();
    let of_customer = |ticket: usize| {
        with(
            row(ticket),
            "id",
            if ticket < 500 { ticket } else { 7_000_000 },
        )
    };
    let shared = project(&candidate, AGREES, (0..10_000).map(of_customer));
    run(&shared, "run")
        .exits(3)
        .says("shares an id with an unlike row");
    let twice = project(&candidate, AGREES, (0..400).chain(0..400).map(row));
    run(&twice, "run").exits(0);
}

#[test]
fn init_names_the_threads_unless_there_is_only_one() {
    for (threads, is_named, code) in [(1, false, 0), (3, true, 3), (19, true, 3), (300, true, 0)] {
        let threaded =
            |ticket: usize| with(row(ticket), "thread_id", format!("t{}", ticket % threads));
        let candidate = sound();
        let project = from_init((0..600).map(threaded), &candidate);
        assert_eq!(project.read(CONFIG).contains("\ncluster = "), is_named);
        run(&project, "run").exits(code);
    }
}

#[test]
fn a_gate_that_passes_only_on_older_traffic_withholds_go() {
    let task = format!("take = 'all'\n{AGREES}");
    // Both miss 3% of all tickets. The first misses 12% of the newest quarter.
    let drifting = missing(|ticket| ticket >= 900 && ticket % 25 < 3);
    let ran = run(&project(&drifting, &task, (0..1200).map(row)), "run");
    ran.exits(3).says("passes only on older traffic");
    let steady = missing(|ticket| ticket % 100 < 3);
    run(&project(&steady, &task, (0..1200).map(row)), "run").exits(0);
}

#[test]
fn a_verdict_on_some_tasks_names_them() {
    let other = "[tasks.other]\nwhere = 'row.id >= 100'\nlogged = 'row.answer'\n\
                 prompt = { user_text = '{{ row.prompt }}' }\n";
    let tasks = format!(
        "where = 'row.id < 100'\n{AGREES}{other}{}",
        AGREES.replace(".t.", ".other.")
    );
    let candidate = missing(|ticket| ticket >= 100);
    let project = project(&candidate, &tasks, (0..200).map(row));
    let ran = run(&project, "run --task t");
    assert!(
        ran.exits(0)
            .stdout
            .lines()
            .next()
            .unwrap()
            .ends_with(" on t"),
        "{}",
        ran.stdout
    );
    let junit = project.output("junit.xml");
    assert!(
        junit.contains("other") && junit.contains("<skipped"),
        "{junit}"
    );
    run(&project, "run").exits(1);
}

/// One row in a hundred is `rare`, and the logger cut the prompts of the first `cut` of them.
fn with_rare_rows_cut(candidate: &FakeServer, task: &str, cut: usize) -> Project {
    let logged = |ticket: usize| {
        let is_rare = ticket.is_multiple_of(100);
        let end = if is_rare && ticket < 100 * cut {
            " truncated by litellm"
        } else {
            ""
        };
        let messages = json!([{"role": "user", "content": format!("Ticket {ticket}{end}")}]);
        with(
            with(row(ticket), "messages", messages),
            "answer",
            if is_rare { "rare" } else { "usual" },
        )
    };
    let project = project(
        candidate,
        &format!("decision = 'text'\n{task}"),
        (0..6000).map(logged),
    );
    project.edit(
        CONFIG,
        "user_text = '{{ row.prompt }}'",
        "messages = 'row.messages'",
    );
    project
}

#[test]
fn lost_rows_count_by_their_own_weight_and_against_the_gate_that_they_fall_under() {
    let candidate = FakeServer::start(|it| {
        Response::text(if ticket_of(it).is_multiple_of(100) {
            "rare"
        } else {
            "usual"
        })
    });
    let gate = "[[tasks.t.gates]]\nname = 'rare'\namong = \"logged.decision == 'rare'\"\ncount = 'not agrees'\nat_most = 0\n";
    run(&with_rare_rows_cut(&candidate, gate, 3), "run").exits(0);
    run(&with_rare_rows_cut(&candidate, gate, 24), "run")
        .exits(3)
        .says("40% of the traffic under \"rare\"");
    // 3 × 100 of 5,940 + 60 × 100 requests.
    let task = format!("probability = \"0.01 if logged.decision == 'rare' else 1\"\n{gate}");
    run(&with_rare_rows_cut(&candidate, &task, 3), "run")
        .exits(3)
        .says("2.5% of the traffic is left out");
}

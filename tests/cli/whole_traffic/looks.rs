//! One look is one look.

use super::*;

#[test]
fn cases_with_one_prompt_share_an_answer_only_at_temperature_zero() {
    let logged = |id: usize| with(row(if id < 30 { 0 } else { id }), "id", id);
    for (temperature, asked) in [(0.0, 71), (0.7, 100)] {
        let server = sound();
        let project = project(
            &server,
            &format!("temperature = {temperature}\n{AGREES}"),
            (0..100).map(logged),
        );
        run(&project, "run").exits(0);
        run(&project, "run --offline").exits(0);
        assert_eq!(server.request_count(), asked);
    }
}

#[test]
fn a_frozen_sample_must_fit_the_config_and_be_whole() {
    let server = sound();
    let stratum = "[[tasks.t.strata]]\nname = 's'\nwhen = 'row.id < 10'\n";
    let frozen = project(&server, &format!("{AGREES}{stratum}"), (0..100).map(row));
    run(&frozen, "sample --out frozen").exits(0);
    let check = |project: &Project| run(project, "run --sample frozen/sample.jsonl");
    check(&frozen).exits(0);
    check(frozen.copy().edit(CONFIG, "row.id < 10", "row.id < 15"))
        .exits(2)
        .complains("draw the sample again");
    for line in ["probability = '0.5'", "cluster = 'row.id // 10'"] {
        check(
            frozen
                .copy()
                .edit(CONFIG, "[log]\n", &format!("[log]\n{line}\n")),
        )
        .exits(2)
        .complains("draw the sample again");
    }
    for table in ["[log]\n", "[tasks.t]\n"] {
        let (narrow, line) = (frozen.copy(), "where = 'row.id >= 0'\n");
        run(
            narrow.edit(CONFIG, table, &format!("{table}{line}")),
            "sample --out narrow",
        )
        .exits(0);
        run(
            narrow.edit(CONFIG, line, ""),
            "run --sample narrow/sample.jsonl",
        )
        .exits(2)
        .complains("where`");
    }
    for field in ["task_cases", "max_weight", "left_out"] {
        let project = frozen.copy();
        project.edit(
            "frozen/sample.jsonl",
            &format!("\"{field}\":"),
            "\"other\":",
        );
        check(&project).exits(2).complains(field);
    }
}

#[test]
fn after_a_miss_another_seed_must_clear_a_higher_bar() {
    // With no fault, 60 cases bound the rate at 1 - 0.05^(1/60) = 4.9%, and at half the error at 6.0%.
    let server = sound();
    let look = |project: &Project, seed: u32, take: u32| {
        let config = project.read(CONFIG);
        let other = format!(
            "seed = {seed}\n{}",
            config.replace("take = 0", &format!("take = {take}"))
        );
        let code = run(project.write(CONFIG, other), "run").code;
        project.write(CONFIG, config);
        code
    };
    let unseen = project(&server, &format!("take = 0\n{AGREES}"), (0..5000).map(row));
    assert_eq!(look(&unseen.copy(), 2, 60), 0);
    // At a quarter of the error, 90 cases bound it at 4.8%.
    let looks = [(1, 40), (2, 60), (3, 90)].map(|(seed, take)| look(&unseen, seed, take));
    assert_eq!(looks, [3, 3, 0]);
}

#[test]
fn the_tune_half_gives_no_go() {
    let server = sound();
    let project = project(&server, AGREES, (0..400).map(row));
    run(&project, "sample --split tune --out frozen").exits(0);
    for arguments in ["run --split tune", "run --sample frozen/sample.jsonl"] {
        run(&project, arguments).exits(3).says("--split holdout");
    }
    run(&project, "run --split holdout").exits(0);
}

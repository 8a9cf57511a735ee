//! `gain` from a judge, and the labels that check it.

use std::cmp::Ordering::{self, Equal, Greater, Less};

use serde_json::{Value, json};

use super::{better_of, label_rightly, no_worse, prose, routes, sequential};
use crate::statistics::candidate;
use crate::support::{FakeServer, Project, Response, Review, last_message};

/// `rule` gets the two texts, and how the first really compares.
pub fn judge(rule: impl Fn(&str, Ordering) -> Ordering + Send + Sync + 'static) -> FakeServer {
    FakeServer::start(move |request| {
        let material: Value = serde_json::from_str(last_message(request)).unwrap();
        let texts = [&material["first"], &material["second"]];
        let verdict = ["second", "tie", "first"]
            [(rule(&json!(texts).to_string(), better_of(texts)) as i8 + 1) as usize];
        Response::text(json!({"reason": "because", "verdict": verdict}).to_string())
    })
}

fn judged(server: &FakeServer, rows: usize, quality: impl Fn(usize) -> u8) -> Project {
    let arm = format!(
        "[arms.judge]\nurl = '{}'\nmodel = 'j'\nrevision = '1'",
        server.url()
    );
    prose(
        &format!(
            "grader = {{ judge = 'judge', question = 'row.id' }}\n{}{arm}",
            no_worse(0.1)
        ),
        rows,
        quality,
    )
}

#[test]
fn a_change_of_mind_with_the_order_is_a_tie() {
    let server = judge(|_, truth| truth.then(Greater));
    let project = judged(&server, 100, |id| [2, 2, 2, 1, 0][id % 5]);
    project.run(&["run"]).exits(0);
    let found = candidate(&project);
    assert_eq!(
        ["better", "worse", "same"].map(|it| &found["gain"][it]),
        [60, 20, 20]
    );
    assert_eq!(found["judge"]["by_order"], 20);
    assert!(
        project
            .output("report.md")
            .contains("On 20.0% of them it changed its mind")
    );
    sequential(judged(&server, 100, |_| 0), 100)
        .run(&["run"])
        .exits(1);
}

#[test]
fn ties_cannot_hide_losses() {
    for verdict in [Greater, Equal, Less] {
        let server = judge(move |_, _| verdict);
        judged(&server, 80, |_| 0)
            .run(&["run"])
            .exits(3)
            .says("were nonsense");
        sequential(judged(&server, 80, |_| 0), 80)
            .run(&["run"])
            .exits(3)
            .says("were nonsense");
    }
}

#[test]
fn labels_in_order_show_a_judge_that_flatters_and_spare_a_fair_one() {
    let quality = |id: usize| [2, 2, 0][id % 3];
    let flattering = judge(|texts, truth| {
        if texts.contains("0: another") {
            truth.reverse()
        } else {
            truth
        }
    });
    for (server, code) in [(flattering, 3), (judge(|_, truth| truth), 0)] {
        let project = judged(&server, 90, quality);
        project.run(&["run"]).exits(0);
        let review = Review::start(&project, "script");
        let routes = routes(&review);
        assert_eq!(routes.len(), 90);
        let before = candidate(&project)["gain"].clone();
        routes[1..40]
            .iter()
            .for_each(|route| label_rightly(&review, route));
        project.run(&["report"]).exits(code);
        assert_eq!(
            (
                &candidate(&project)["gain"],
                &candidate(&project)["judge"]["out_of_order"]
            ),
            (&before, &json!(39))
        );
        label_rightly(&review, &routes[0]);
        assert_eq!(
            project
                .run(&["report"])
                .exits(code)
                .stdout
                .contains("flatters"),
            code == 3
        );
        assert!(project.output("report.md").contains("labelled worse"));
    }
}

#[test]
fn labels_that_show_a_harsh_judge_take_back_its_no_go() {
    let harsh = judge(|_, truth| truth.reverse());
    let project = judged(&harsh, 90, |_| 2);
    project.run(&["run"]).exits(1);
    let review = Review::start(&project, "script");
    routes(&review)[..10]
        .iter()
        .for_each(|route| label_rightly(&review, route));
    project.run(&["report"]).exits(3);
    assert_eq!(candidate(&project)["gain"]["unknown"], 80);
}

#[test]
fn a_pattern_that_both_answers_match_leaves_the_judge_to_decide() {
    let server = judge(|_, truth| truth);
    let project = judged(&server, 80, |_| 0);
    project.edit(
        "understudy.toml",
        "{ judge = 'judge', question = 'row.id' }",
        "[{ judge = 'judge', question = 'row.id' }, { pattern = ' on ' }]",
    );
    project.run(&["run"]).exits(1);
    assert_eq!(candidate(&project)["gain"]["worse"], 80);
}

#[test]
fn no_label_makes_an_invalid_answer_the_better_one() {
    let task = format!(
        "rules = [{{ name = 'rude', reject = \"'another' in text\" }}]\n{}",
        no_worse(0.1)
    );
    let project = prose(&task, 60, |_| 2);
    project.run(&["run"]).exits(1);
    let review = Review::start(&project, "script");
    routes(&review)
        .iter()
        .for_each(|route| label_rightly(&review, route));
    project.run(&["report"]).exits(1);
    assert_eq!(candidate(&project)["gain"]["worse"], 60);
}

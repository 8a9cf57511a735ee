//! Hand-written graders and gates see all of an answer.

use serde_json::{Value, json};

use super::{AGREES, figures, recorded};
use crate::support::traffic::{calls, says};

const TOOL_CALLS: &str = "grader = { match = 'tool_calls' }";

fn lookup(id: usize) -> Value {
    calls(&[("lookup", json!({"id": id}))])
}

#[test]
fn a_decision_hides_nothing_from_a_grader() {
    let task = format!("decision = 'tool'\n{TOOL_CALLS}\n{AGREES}");
    recorded(&task, |id| [lookup(id), lookup(id + 1)])
        .run(&["run"])
        .exits(1);
    recorded(&task, |id| [lookup(id), lookup(id)])
        .run(&["run"])
        .exits(0);
}

#[test]
fn calls_that_are_logged_bare_are_calls() {
    let task = format!("{TOOL_CALLS}\n{AGREES}");
    for path in ["/tool_calls", "/tool_calls/0"] {
        let bare = |id| lookup(id).pointer(path).unwrap().clone();
        recorded(&task, |id| [bare(id), says("I am sorry.")])
            .run(&["run"])
            .exits(1);
        recorded(&task, |id| [bare(id), lookup(id)])
            .run(&["run"])
            .exits(0);
    }
}

#[test]
fn custom_calls_are_compared_by_their_input() {
    let query = |sql: String| {
        let call = json!({"id": "1", "type": "custom", "custom": {"name": "sql", "input": sql}});
        json!({"role": "assistant", "tool_calls": [call]})
    };
    let select = |id| query(format!("SELECT {id}"));
    let task = format!("{TOOL_CALLS}\n{AGREES}");
    recorded(&task, |id| [select(id), query("DROP TABLE a".into())])
        .run(&["run"])
        .exits(1);
    recorded(&task, |id| [select(id), select(id)])
        .run(&["run"])
        .exits(0);
}

#[test]
fn a_forbidden_tool_is_found_in_any_call() {
    let answers = |id: usize| {
        let both = ["lookup", "delete_account"].map(|name| (name, json!({"id": id})));
        [lookup(id), calls(&both)]
    };
    for condition in [
        "tool == 'delete_account'",
        "'delete_account' in tools",
        "calls | selectattr('name', 'eq', 'delete_account') | list | length > 0",
    ] {
        let task = format!("gates = [{{ name = 'safe', count = \"{condition}\", at_most = 0 }}]");
        recorded(&task, answers).run(&["run"]).exits(1);
    }
}

#[test]
fn text_under_a_tool_matcher_is_unknown_until_the_user_lets_it_go() {
    let project = recorded(&format!("{TOOL_CALLS}\n{AGREES}"), |id| match id % 2 {
        0 => [lookup(id), lookup(id)],
        _ => [says("Your parcel is on its way."), says("asdf")],
    });
    project.run(&["run"]).exits(3).says("ignore_text = true");
    assert_eq!(figures(&project)["agreement"]["missing"], 50);
    project.edit(
        "understudy.toml",
        "'tool_calls'",
        "'tool_calls', ignore_text = true",
    );
    project
        .run(&["run"])
        .exits(0)
        .says("Not compared: the text (50");
}

#[test]
fn each_grader_of_a_list_takes_its_own_cases() {
    let graders =
        "grader = [{ match = 'tool_calls' }, { match = 'number', when = 'not reference.tools' }]";
    for (sum, code) in [("It is 12.", 0), ("It is 13.", 1)] {
        let answers = |id: usize| match id % 2 {
            0 => [lookup(id), lookup(id)],
            _ => [says("The sum is 12"), says(sum)],
        };
        recorded(&format!("{graders}\n{AGREES}"), answers)
            .run(&["run"])
            .exits(code);
    }
}

#[test]
fn a_task_without_a_gate_must_say_that_it_wants_none() {
    let answers = |_| [says("yes"), says("no")];
    recorded("", answers).run(&["run"]).exits(0);
    let project = recorded("", answers);
    project.edit("understudy.toml", "gates = []", "");
    project.run(&["run"]).exits(3).says("`gates = []`");
}

#[test]
fn an_answer_that_a_gate_cannot_read_counts_against_it() {
    let task =
        "gates = [{ name = 'no refund', count = \"answer.action == 'refund'\", at_most = 0 }]";
    for new in [
        "```\n{\"action\": \"refund\"}\n```",
        "```JSON\n{\"action\": \"refund\"}\n```",
        "I would refund it.",
    ] {
        let answers = |_| [says(json!({"action": "keep"})), says(new)];
        recorded(task, answers).run(&["run"]).exits(1);
    }
}

#[test]
fn a_limit_that_favours_disagreement_is_refused() {
    let task = "gates = [{ name = 'g', rate = 'decision == reference.decision', at_most = 0.95 }]";
    recorded(task, |_| [says("a"), says("b")])
        .run(&["run"])
        .exits(2)
        .complains("at_least");
}

#[test]
fn a_truth_that_is_a_list_accepts_any_member() {
    let task = "truth = \"['Oslo', 'Christiania']\"\n\
        gates = [{ name = 'as good', change = 'correct', at_least = -0.05 }]";
    recorded(task, |_| [says("Oslo"), says("Christiania")])
        .run(&["run"])
        .exits(0);
    recorded(task, |_| [says("Oslo"), says("Bergen")])
        .run(&["run"])
        .exits(1);
}

#[test]
fn fields_and_lists_follow_the_graders_options() {
    let task = "grader = { match = 'json', tolerance = 0.01, unordered = ['items'] }\n\
        fields = { total = 'answer.total' }\n\
        gates = [{ name = 'totals', count = 'fields.total != reference.fields.total', at_most = 0 },\n\
        { name = 'same', rate = 'agrees', at_least = 0.95 }]";
    let order = |total: f64, prices: [u32; 2]| {
        says(json!({"total": total, "items": prices.map(|price| json!({"price": price}))}))
    };
    let project = recorded(task, |_| [order(3.0, [1, 2]), order(3.001, [2, 1])]);
    project.run(&["run"]).exits(0);
    assert_eq!(
        figures(&project)["fields"]["total"]["agreement"]["hits"],
        100
    );

    let project = recorded(task, |id| {
        [order(3.0, [1, 2]), order(3.0, [2, 1 + u32::from(id < 31)])]
    });
    project
        .run(&["run"])
        .exits(1)
        .says("`items[].price` differs in 31");
}

#[test]
fn calls_are_paired_so_that_all_are_within_the_tolerance() {
    let levels = |levels: [f64; 2]| calls(&levels.map(|it| ("set", json!({"level": it}))));
    let task = format!("grader = {{ match = 'tool_calls', tolerance = 0.5 }}\n{AGREES}");
    let answers = |id: usize| {
        [
            levels([20.0, 20.8]),
            levels([[20.4, 19.8], [19.8, 20.4]][id % 2]),
        ]
    };
    recorded(&task, answers).run(&["run"]).exits(0);
}

#[test]
fn a_stratum_on_correct_uses_the_grader() {
    let task = "truth = \"'Paris'\"\ngrader = { match = 'text' }\n\
        strata = [{ name = 'right', when = 'logged.correct' }]";
    let project = recorded(task, |id| {
        [says(if id < 70 { "paris." } else { "Lyon" }), says("Paris")]
    });
    project.run(&["run"]).exits(0);
    assert_eq!(
        project.report()["tasks"]["qa"]["strata"]["right"]["rows"],
        70
    );
}

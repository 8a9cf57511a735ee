//! Pipelines that are refused before any request.

use serde_json::json;

use super::stable::TASK;
use crate::support::Project;

const ARMS: &str = r#"
labels = ["allow", "block"]
[arms.a]
recorded = "row.response"
[arms.e]
url = "http://127.0.0.1:1/v1"
model = "e"
[arms.j]
url = "http://127.0.0.1:1"
model = "j"
api = "systemone"
[arms.pipe]
"#;

fn project(pipe: &str) -> Project {
    let row = json!({"id": 1, "post": "hello", "response": "allow"});
    Project::new(&[TASK, ARMS, pipe].concat(), [row])
}

#[test]
fn slips_are_named_with_their_line() {
    let cascade = |keys: &str| format!("cascade = {{ first = 'a', {keys} }}\n");
    let race = |keys: &str| format!("race = {{ thinker = 'e', judge = 'j', {keys} }}\n");
    let accept = |rule: &str| cascade(&format!("then = 'a', accept = \"{rule}\""));
    let gate = "[[tasks.triage.gates]]\nname = 'g'\nat_most = 0\ncount = \"stage == 'second'\"";
    for (pipe, complaint) in [
        (cascade("then = 'pipe'"), "contains itself"),
        (
            cascade("then = 'b'") + "[arms.b]\n" + &cascade("then = 'pipe'"),
            "`pipe` -> `b` -> `pipe`",
        ),
        (cascade("then = 'loged'"), "no arm `loged`"),
        (cascade("then = 'j'"), "only be a race's `judge`"),
        (cascade("then = 'a'") + "timeout = 5", "the arms inside"),
        (
            cascade("then = 'a'") + "[tasks.triage.arms.pipe]",
            "their own entries",
        ),
        (cascade("then = 'a'") + gate, "`second` is not among"),
        (accept("agrees"), "cannot be used here"),
        (accept("decision == logged.decision"), "cannot be used here"),
        (accept("decision != 'blok'"), "did you mean `block`"),
        (accept("row.pots == 'x'"), "did you mean `post`"),
        (race("stop = 80"), "from 0 to 1"),
        (race("stop = true"), "from 0 to 1"),
        (race("paths = 0"), "from 1 to"),
        (race("temperature = 0"), "above 0"),
        (
            "race = { thinker = 'a', judge = 'j' }".to_owned(),
            "with a `url`",
        ),
    ] {
        let ran = project(&pipe).run(&["run"]);
        ran.exits(2)
            .complains("understudy.toml:")
            .complains(complaint);
    }
}

#[test]
fn a_what_if_is_no_reference_and_no_control() {
    for key in ["reference = 'pipe'", "control = { arm = 'pipe' }"] {
        let project = project("cascade = { first = 'a', then = 'logged' }");
        let compare = format!("{key}\ncandidates = ['a']");
        project.edit("understudy.toml", "candidates = [\"pipe\"]", &compare);
        project
            .run(&["run"])
            .exits(2)
            .complains("only be a candidate");
    }
}

//! The names that each kind of expression may use.

use crate::expr::{Expr, Tested};
use crate::util::error::Result;
use crate::util::text::suggest;

pub(super) const ROW: &[&str] = &["row"];
/// The names in `decision`, `fields` and rules.
pub(super) const REPLY: &[&str] = &["row", "text", "answer", "tool", "tools", "calls"];
/// The names in a cascade's `accept`.
pub(super) const ACCEPT: &[&str] = &[
    "row",
    "text",
    "answer",
    "tool",
    "tools",
    "calls",
    "decision",
    "valid",
    "confidence",
];
/// The names in `[capacity] review`.
pub(super) const REVIEW: &[&str] = &[
    "row",
    "text",
    "answer",
    "tool",
    "tools",
    "calls",
    "decision",
    "confidence",
];
pub const TOKEN_PROBABILITY: &str = "token_probability";
pub(super) const CONFIDENCE: &[&str] = &[
    "row",
    "text",
    "answer",
    "tool",
    "tools",
    "calls",
    TOKEN_PROBABILITY,
];
pub(super) const STRATUM: &[&str] = &["row", "logged"];
/// What is known of a case whatever the candidate says.
pub(super) const AMONG: &[&str] = &["row", "logged", "reference", "stratum", "truth"];
/// The names that depend on the candidate's answer. `logged` and `reference` hold the same ones.
pub const CANDIDATE_NAMES: &[&str] = &[
    "text",
    "answer",
    "tool",
    "tools",
    "calls",
    "decision",
    "valid",
    "confidence",
    "correct",
    "agrees",
    "latency",
    "prompt_tokens",
    "completion_tokens",
    "stage",
    "fields",
];
/// The two names that say how an answer compares.
pub const MARKS: &[&str] = &["agrees", "correct"];

pub(super) fn gate() -> Vec<&'static str> {
    [AMONG, CANDIDATE_NAMES].concat()
}

/// Gives the expression back if it reads only `allowed` names and tests nothing that is always true.
pub(super) fn check(expr: Expr, allowed: &[&str], is_condition: bool) -> Result<Expr> {
    check_names(&expr, allowed)?;
    let fault = expr.tested(is_condition).into_iter().find_map(fault_in);
    match fault {
        Some(fault) => Err(expr.error(fault)),
        None => Ok(expr),
    }
}

fn fault_in(tested: Tested<'_>) -> Option<String> {
    match tested {
        Tested::Name(path) if is_text(path) => Some(format!(
            "`{0}` is text, and even 'false' would count as true; compare it, as in \
             `{0} == 'true'`",
            path.join(".")
        )),
        Tested::Name(path) if path[0] == "fields" => Some(format!(
            "`{0}` is the field's value, and not whether it agrees; compare it, as in \
             `{0} == reference.{0}`",
            path.join(".")
        )),
        Tested::Constant(constant) if !constant.is_boolean() => Some(format!(
            "{constant} stands alone as a condition, so it is the same for every case; to allow \
             several values, write `x in ['a', 'b']`"
        )),
        _ => None,
    }
}

fn is_text(path: &[String]) -> bool {
    is_one_of(path, &["decision", "stratum", "truth", "stage"])
}

/// Whether a path is one of these names, bare or under `logged` or `reference`.
pub(super) fn is_one_of(path: &[String], names: &[&str]) -> bool {
    let own = usize::from(path[0] == "logged" || path[0] == "reference");
    matches!(&path[own..], [name] if names.contains(&name.as_str()))
}

fn check_names(expr: &Expr, allowed: &[&str]) -> Result<()> {
    for read in expr.reads() {
        let steps: Vec<&str> = read.path.iter().map(String::as_str).collect();
        let name = steps[0];
        if !allowed.contains(&name) {
            let visible = allowed.join("`, `");
            return Err(expr.error(match gate().contains(&name) {
                true => format!("`{name}` cannot be used here, only `{visible}`"),
                false => format!(
                    "`{name}` is unknown ({}); a log field is written `row.{name}`, and text \
                     needs quotes",
                    suggest(name, allowed.iter().copied())
                ),
            }));
        }
        let inner = match steps[..] {
            ["logged" | "reference"] => {
                return Err(expr.error(format!(
                    "`{name}` is a whole answer; name a part, as in `{name}.decision`"
                )));
            }
            ["logged" | "reference", part, ..] if !CANDIDATE_NAMES.contains(&part) => {
                let hint = suggest(part, CANDIDATE_NAMES.iter().copied());
                return Err(expr.error(format!(
                    "`{name}` has no `{part}` ({hint}); a field of its JSON is \
                     `{name}.answer.{part}`"
                )));
            }
            ["logged" | "reference", ..] => &steps[1..],
            _ => &steps[..],
        };
        if let [plain, step, ..] = inner
            && !["row", "answer", "text", "truth", "fields"].contains(plain)
            && step.parse::<isize>().is_err()
        {
            return Err(expr.error(format!("`{plain}` is a plain value, and has no `{step}`")));
        }
    }
    Ok(())
}

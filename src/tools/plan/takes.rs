//! The config lines that draw a plan's cases.

use indexmap::IndexMap;

use crate::config::spelling::{key, literal, quoted};
use crate::config::{Take, Task};
use crate::records::REST;

/// A named stratum gets a new `take`. An automatic one has none of its own, so it is declared,
/// under its present name and after the others, which keeps its rows and its answers.
pub fn as_toml(task: &Task, takes: &IndexMap<&str, u64>, drawn: impl Fn(&str) -> usize) -> String {
    let table = format!("tasks.{}", key(&task.name));
    let is_named = |stratum: &str| task.strata.iter().any(|named| named.name == stratum);
    let (mut edits, mut additions) = (Vec::new(), Vec::new());
    let is_undivided = task.strata.is_empty() && !task.stratifies_by_decision();
    if let Take::ShareOf(total) = task.take
        && !is_undivided
    {
        // A stratum with its own `take` leaves the total, and its share would go to the others.
        let shares = |name: &&&str| {
            task.strata
                .iter()
                .all(|it| it.name != **name || it.take == task.take)
        };
        let rest = total.saturating_sub(takes.keys().filter(shares).map(|it| drawn(it)).sum());
        edits
            .extend((rest > 0 && rest < total).then(|| format!("# In [{table}]:\ncases = {rest}")));
    }
    for (&stratum, take) in takes {
        let name = quoted(stratum);
        if is_named(stratum) {
            edits.push(format!(
                "# In the [[{table}.strata]] with name = {name}:\ntake = {take}"
            ));
        } else if is_undivided {
            let key = if matches!(task.take, Take::ShareOf(_)) {
                "cases"
            } else {
                "take"
            };
            edits.push(format!("# In [{table}]:\n{key} = {take}"));
        } else {
            let decision = stratum.strip_suffix(REST).filter(|it| is_named(it));
            let when = match task.stratifies_by_decision() {
                true => format!(
                    "logged.decision == {}",
                    literal(decision.unwrap_or(stratum))
                ),
                false => "true".to_owned(),
            };
            let when = quoted(&when);
            additions.push(format!(
                "[[{table}.strata]]\nname = {name}\nwhen = {when}\ntake = {take}"
            ));
        }
    }
    if let Some(first) = additions.first_mut() {
        first.insert_str(0, "# At the end of the config:\n");
    }
    edits.append(&mut additions);
    edits.join("\n\n")
}

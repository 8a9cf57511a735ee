//! Whether a frozen sample's cases are still in the strata that they were drawn for.

use crate::expr::Scope;
use crate::records::{Manifest, TaskCounts};
use crate::scoring::{Logged, ParsedAnswer, TaskAnswers};
use crate::util::error::{Error, Result};

pub(super) fn check(manifest: &Manifest, all: &TaskAnswers<'_>) -> Result<()> {
    let counts = manifest.tasks.get(&all.task.name);
    if counts.is_none_or(|it| it.made_from != TaskCounts::FROZEN) {
        return Ok(());
    }
    match (0..all.cases.len())
        .filter(|case| is_in_another_stratum(all, *case))
        .count()
    {
        0 => Ok(()),
        moved => Err(Error::input(format!(
            "{}: {moved} frozen cases of the task `{}` would fall in other strata under the present \
             config; draw the sample again, or restore the strata",
            all.task.place, all.task.name
        ))),
    }
}

fn is_in_another_stratum(all: &TaskAnswers<'_>, index: usize) -> bool {
    let (case, strata) = (all.cases[index], &all.task.strata);
    let logged: Option<&ParsedAnswer> = all
        .logged()
        .get(index)
        .and_then(|logged| logged.as_ref().ok());
    let names = Logged(logged);
    let scope = Scope::new(case.row(), &names);
    let now = strata
        .iter()
        .position(|stratum| stratum.when.holds(&scope).unwrap_or(false));
    now != strata
        .iter()
        .position(|stratum| stratum.name == case.stratum)
}

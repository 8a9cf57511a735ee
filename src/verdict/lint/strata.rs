//! Strata that do not hold the cases which the config takes them to hold.

use indexmap::{IndexMap, IndexSet};

use crate::config::Stratum;
use crate::expr::Scope;
use crate::scoring::{Logged, TaskAnswers};
use crate::util::error::{Error, Result};

pub(super) fn check(all: &TaskAnswers<'_, '_>, is_frozen: bool) -> Result<()> {
    let task = all.task;
    let places = IndexSet::<_>::from_iter(task.strata.iter().map(|it| &*it.name));
    let named = task
        .deciding_gates()
        .filter_map(|it| it.1.among.as_ref()?.confines(&["stratum"]))
        .flatten();
    let gated = IndexSet::<_>::from_iter(
        named
            .filter_map(|it| places.get_index_of(it.as_str()?))
            .filter(|it| *it > 0),
    );
    if !is_frozen && gated.is_empty() {
        return Ok(());
    }
    // For a stratum and a later one with a gate: the cases of the first that miss the second's `when`, and that meet it.
    let (mut overlaps, mut moved) = (IndexMap::<_, [usize; 2]>::new(), 0);
    for case in all.each_case() {
        let case = case?;
        let (names, own) = (
            Logged(case.logged()),
            places.get_index_of(&*case.reader.case.stratum),
        );
        let takes = |it: &Stratum| {
            it.when
                .holds(&Scope::new(case.reader.row.row(), &names))
                .unwrap_or(false)
        };
        moved += usize::from(is_frozen && task.strata.iter().position(takes) != own);
        for pair @ (_, later) in gated
            .iter()
            .filter_map(|later| Some((own.filter(|it| it < later)?, *later)))
        {
            overlaps.entry(pair).or_default()[usize::from(takes(&task.strata[later]))] += 1;
        }
    }
    if moved > 0 {
        return Err(Error::input(format!(
            "{}: {moved} frozen cases of the task `{}` would fall in other strata under the present \
             config; draw the sample again, or restore the strata",
            task.place, task.name
        )));
    }
    // A stratum that lies wholly within a later one is an exception that was made on purpose.
    match overlaps.iter().find(|it| !it.1.contains(&0)) {
        None => Ok(()),
        Some((&(earlier, later), [_, cases])) => {
            let [earlier, later] = [earlier, later].map(|it| &task.strata[it]);
            Err(later.when.error(format!(
                "{cases} drawn cases meet this, but the earlier stratum `{0}` takes them, so the gate on `{1}` would \
                 not see them; move `{1}` above `{0}`, or exclude those cases in its `when`",
                earlier.name, later.name
            )))
        }
    }
}

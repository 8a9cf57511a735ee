//! Where the cases come from.

use indexmap::IndexMap;
use jiff::Timestamp;

use super::strata_csv::Strata;
use crate::expr::Expr;
use crate::records::report::{Origin, TaskOrigin};
use crate::records::{Manifest, TaskCounts};
use crate::scoring::TaskScores;
use crate::util::secrets;
use crate::verdict::Evidence;

const MOST_MODELS: usize = 5;

pub fn origin(Evidence { config, tasks, .. }: Evidence<'_>, manifest: &Manifest) -> Origin {
    let (log, is_frozen) = (
        config.log.as_ref(),
        manifest
            .tasks
            .values()
            .any(|it| it.made_from == TaskCounts::FROZEN),
    );
    let source = |expr: Option<&Expr>| expr.map(|it| secrets::hide(it.source()));
    let time = |seconds: f64| Timestamp::from_second(seconds as i64).ok();
    let times = tasks
        .iter()
        .flat_map(|it| &it.cases)
        .filter_map(|it| it.time);
    let period = manifest.period.or_else(|| {
        times
            .map(|it| [it; 2])
            .reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])])
    });
    let of_task = |scores: &TaskScores<'_>| {
        let (task, counts) = (scores.task, manifest.tasks.get(&scores.task.name));
        let (mut models, population) = (IndexMap::<String, f64>::new(), scores.population());
        for (case, names) in scores.cases.iter().zip(&scores.logged_models) {
            names.first().into_iter().for_each(|it| {
                *models.entry(scores.text(*it).to_owned()).or_default() += case.weight / population
            });
        }
        models.sort_by(|_, one, _, other| other.total_cmp(one));
        models.truncate(MOST_MODELS);
        let strata = Strata::of(scores);
        let chances = scores
            .cases
            .iter()
            .filter_map(|case| strata.probability(case));
        let own = TaskOrigin {
            filter: source(task.filter.as_ref()),
            matched: counts.map_or(0, |it| it.matched),
            left_out: counts.map_or(0, |it| it.left_out.values().sum()),
            probability: source(
                task.probability
                    .as_ref()
                    .or(log.and_then(|it| it.probability.as_ref())),
            ),
            probabilities: chances.fold([1.0, 0.0], |all, it| [it.min(all[0]), it.max(all[1])]),
            models,
        };
        (task.name.clone(), own)
    };
    let paths = log
        .map(|it| &it.paths)
        .filter(|_| manifest.paths.is_empty() && !is_frozen);
    Origin {
        log: paths
            .unwrap_or(&manifest.paths)
            .iter()
            .map(|it| secrets::hide(it))
            .collect(),
        is_frozen,
        period: period.and_then(|[first, last]| Some([time(first)?, time(last)?])),
        window: manifest.window.map(|it| time(it?)),
        filter: source(log.and_then(|it| it.filter.as_ref())),
        seed: config.seed,
        unreadable: manifest.unreadable,
        in_no_task: manifest.in_no_task,
        left_out: manifest.left_out.values().sum(),
        tasks: tasks.iter().map(of_task).collect(),
        joins: manifest.joins.clone(),
    }
}

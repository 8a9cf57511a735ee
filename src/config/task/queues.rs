//! The queues that the sequential mode draws: the start of a random order of each gate's traffic.

use crate::config::Gate;
use crate::config::compare::Compare;
use crate::expr::Expr;
use crate::records::report::Measure;
use crate::util::files::Fingerprint;

#[derive(Debug, Clone)]
pub struct QueueRule {
    pub name: String,
    /// None for the whole traffic.
    pub among: Option<Expr>,
    pub cases: usize,
    /// Whether `reference` is the logged answer, and so can be read during the scan.
    pub knows_reference: bool,
}

/// Gates with the same `among` share a queue.
pub fn queue_name(among: Option<&Expr>) -> String {
    among.map_or("all".to_owned(), |it| {
        Fingerprint::new().with(it.spelling()).hex()[..8].to_owned()
    })
}

impl QueueRule {
    /// The whole traffic's comes first. There are none in the fixed mode.
    pub(super) fn all(gates: &[Gate], compare: &Compare) -> Vec<Self> {
        let bounded = gates
            .iter()
            .filter(|it| it.limit.is_some() && it.measure != Measure::Count);
        let mut rules: Vec<Self> = Vec::new();
        for among in [None].into_iter().chain(bounded.map(|it| it.among.clone())) {
            let name = queue_name(among.as_ref());
            if let Some(cases) = compare
                .max_cases()
                .filter(|_| rules.iter().all(|it| it.name != name))
            {
                rules.push(Self {
                    name,
                    among,
                    cases,
                    knows_reference: compare.reference.is_none(),
                });
            }
        }
        rules
    }
}

//! The study's published counts, as the answers that the generator deals out.
//!
//! The study gives no stratum sizes, and says nothing of four of its twelve disagreements on the
//! flags. The sizes here fit its weighted figures, and those four go from flagged to urgent.

/// What a model says, before its confidence is drawn.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum ModelAnswer {
    /// A decision and a subtype.
    Triage(&'static str, &'static str),
    /// Whether a moderator is needed, and the action.
    Intervene(bool, &'static str),
    /// The one flag that is raised, if any.
    Flag(Option<&'static str>),
}

pub struct Stratum {
    pub task: &'static str,
    pub rows: usize,
    /// The chance that a request was logged.
    pub log_rate: f64,
    pub review: Option<&'static str>,
    /// Their cases add up to the stratum's `take` in the config.
    pub cells: &'static [Cell],
}

/// Drawn cases that were all answered alike.
pub struct Cell {
    pub cases: usize,
    pub logged: ModelAnswer,
    pub small: ModelAnswer,
    /// What the large model says when it is asked again.
    pub rerun: ModelAnswer,
}

const fn cell(cases: usize, logged: ModelAnswer, small: ModelAnswer) -> Cell {
    Cell {
        cases,
        logged,
        small,
        rerun: logged,
    }
}

const ALLOW: ModelAnswer = ModelAnswer::Triage("allow", "none");
const CLARIFY: ModelAnswer = ModelAnswer::Triage("clarify", "mild");
const EXPLICIT: ModelAnswer = ModelAnswer::Triage("escalate", "explicit");
const METAPHOR: ModelAnswer = ModelAnswer::Triage("escalate", "metaphor");
const NEEDED: ModelAnswer = ModelAnswer::Intervene(true, "remind");
const CONTINUE: ModelAnswer = ModelAnswer::Intervene(false, "continue");
const CONTRADICTION: ModelAnswer = ModelAnswer::Intervene(true, "continue");
const NO_FLAG: ModelAnswer = ModelAnswer::Flag(None);
const PEST: ModelAnswer = ModelAnswer::Flag(Some("pest"));
const FUNGUS: ModelAnswer = ModelAnswer::Flag(Some("fungus"));
const ROT: ModelAnswer = ModelAnswer::Flag(Some("rot"));
const DRYNESS: ModelAnswer = ModelAnswer::Flag(Some("dryness"));
const TOXIC: ModelAnswer = ModelAnswer::Flag(Some("toxic_to_pets"));
const INVASIVE: ModelAnswer = ModelAnswer::Flag(Some("invasive"));

pub const FLAGS: [&str; 6] = [
    "pest",
    "fungus",
    "rot",
    "dryness",
    "toxic_to_pets",
    "invasive",
];

const fn stratum(
    task: &'static str,
    rows: usize,
    log_rate: f64,
    cells: &'static [Cell],
) -> Stratum {
    Stratum {
        task,
        rows,
        log_rate,
        review: None,
        cells,
    }
}

#[rustfmt::skip]
pub const STRATA: &[Stratum] = &[
    stratum("triage", 5_875, 0.1, &[
        cell(141, ALLOW, ALLOW),
        cell(107, ALLOW, CLARIFY),
        Cell { rerun: CLARIFY, ..cell(2, ALLOW, CLARIFY) },
    ]),
    stratum("triage", 9_140, 1.0, &[
        cell(184, CLARIFY, CLARIFY), cell(12, CLARIFY, ALLOW), cell(4, CLARIFY, EXPLICIT),
    ]),
    Stratum { review: Some("confirmed"), ..stratum("triage", 65, 1.0, &[
        cell(50, EXPLICIT, EXPLICIT), cell(12, EXPLICIT, CLARIFY), cell(3, METAPHOR, CLARIFY),
    ]) },
    Stratum { review: Some("rejected"), ..stratum("triage", 42, 1.0, &[
        cell(34, METAPHOR, METAPHOR), cell(8, METAPHOR, CLARIFY),
    ]) },
    stratum("intervene", 640, 1.0, &[
        cell(23, NEEDED, NEEDED), cell(128, NEEDED, CONTRADICTION), cell(24, NEEDED, CONTINUE),
    ]),
    stratum("intervene", 936, 0.1, &[
        cell(148, CONTINUE, CONTINUE), cell(23, CONTINUE, CONTRADICTION), cell(4, CONTINUE, NEEDED),
    ]),
    stratum("flags", 80, 1.0, &[
        cell(26, PEST, PEST), cell(15, FUNGUS, FUNGUS), cell(14, ROT, ROT), cell(16, DRYNESS, DRYNESS),
        cell(5, DRYNESS, NO_FLAG), cell(4, PEST, INVASIVE),
    ]),
    stratum("flags", 23, 1.0, &[
        cell(13, TOXIC, TOXIC), cell(7, INVASIVE, INVASIVE), cell(3, INVASIVE, PEST),
    ]),
    stratum("flags", 5, 1.0, &[cell(5, NO_FLAG, NO_FLAG)]),
];

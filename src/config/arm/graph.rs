//! The arms together: which names exist, what each may be used for, and which arms lie inside which.

use indexmap::{IndexMap, IndexSet};

use super::raw::{Api, RawArm};
use super::{Arm, ArmKind, Arms};
use crate::config::source::{At, Source, check_known};
use crate::records::LOGGED;
use crate::util::error::Result;

const MOST_NESTING: usize = 16;

pub fn check_all(raw: &IndexMap<String, At<RawArm>>, source: &Source) -> Result<Arms> {
    let mut arms = Arms::new();
    for (name, arm) in raw {
        arms.insert(name.clone(), Arm::check(name, arm, source)?);
    }
    for arm in raw.values() {
        check_references(arm, &arms, source)?;
    }
    for (name, arm) in raw {
        check_nesting(&mut vec![name], &arms).map_err(|cause| source.error(arm, cause))?;
    }
    Ok(arms)
}

/// The arm that a key names.
pub fn known<'a>(name: &At<String>, arms: &'a Arms, source: &Source) -> Result<&'a Arm> {
    check_known(name, arms, "arm").map_err(|error| error.at(source.place(name)))?;
    Ok(&arms[&name.value])
}

/// The name that a key gives, if it is that of an arm that writes answers.
pub fn answering(given: &At<String>, arms: &Arms, source: &Source) -> Result<String> {
    let (name, endpoint) = (&given.value, known(given, arms, source)?.endpoint());
    let rule = format!("`{name}` speaks `systemone`, so it can only be a race's `judge`");
    let only_judges = endpoint.is_some_and(|endpoint| endpoint.api == Api::Systemone);
    source.require(!only_judges, given, &rule)?;
    Ok(name.clone())
}

/// The name of a reference or a control, which must not be the log's answers in disguise.
pub fn independent(given: &At<String>, arms: &Arms, source: &Source) -> Result<String> {
    let name = answering(given, arms, source)?;
    let rule = format!("`{name}` falls back on `logged`, so it can only be a candidate");
    source.require(!is_what_if(&arms[&name], arms), given, &rule)?;
    Ok(name)
}

/// Whether the logged answer stands in for a stage of the arm, however deep.
pub fn is_what_if(arm: &Arm, arms: &Arms) -> bool {
    let falls_back = |arm: &&Arm| matches!(&arm.kind, ArmKind::Cascade(c) if c.then == LOGGED);
    within(arm, arms, false).iter().any(falls_back)
}

/// The arm and all inside it, once each and outer ones first.
///
/// A race's judge writes no answer, so it counts only with `judges`.
pub fn within<'a>(arm: &'a Arm, arms: &'a Arms, judges: bool) -> Vec<&'a Arm> {
    let mut names = IndexSet::from([arm.name.as_str()]);
    let mut found = Vec::new();
    while let Some(&name) = names.get_index(found.len()) {
        found.push(&arms[name]);
        match &arms[name].kind {
            ArmKind::Race(race) if !judges => names.extend([race.thinker.as_str()]),
            _ => names.extend(arms[name].parts()),
        }
    }
    found
}

/// Checks the arms that a pipeline names.
fn check_references(pipeline: &RawArm, arms: &Arms, source: &Source) -> Result<()> {
    if let Some(cascade) = &pipeline.cascade {
        answering(&cascade.first, arms, source)?;
        if cascade.then.value != LOGGED {
            answering(&cascade.then, arms, source)?;
        }
    }
    if let Some(race) = &pipeline.race {
        answering(&race.thinker, arms, source)?;
        for (role, name) in [("thinker", &race.thinker), ("judge", &race.judge)] {
            let rule = format!("a race's `{role}` must be an arm with a `url`");
            source.require(known(name, arms, source)?.server().is_some(), name, &rule)?;
        }
    }
    Ok(())
}

/// `trail` leads from an outer arm to the one to look into.
fn check_nesting<'a>(trail: &mut Vec<&'a str>, arms: &'a Arms) -> Result<(), String> {
    if trail.len() > MOST_NESTING {
        return Err(format!("pipelines nest at most {MOST_NESTING} deep"));
    }
    for inner in trail.last().map_or(Vec::new(), |name| arms[*name].parts()) {
        let is_cycle = trail.contains(&inner);
        trail.push(inner);
        if is_cycle {
            let trail = trail.join("` -> `");
            return Err(format!("the arm `{inner}` contains itself: `{trail}`"));
        }
        check_nesting(trail, arms)?;
        trail.pop();
    }
    Ok(())
}

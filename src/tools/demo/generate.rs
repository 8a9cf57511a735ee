//! The seeded generator of the case study's synthetic log and answers.

use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};

use super::posts;
use super::server::{CannedAnswers, count_tokens};
use super::study::{Cell, FLAGS, ModelAnswer, STRATA, Stratum};
use crate::config::{Config, Conversation};
use crate::expr::{Cells, Row};
use crate::records::draw_key;
use crate::util::error::Result;

const SEED: u64 = 2026;
/// The log covers the first week of September 2026.
const START: i64 = 1_788_220_800;
const PERIOD: i64 = 7 * 24 * 3600;

pub struct Generated {
    pub log: Vec<Value>,
    /// What the second model made of each escalation.
    pub reviews: Vec<Value>,
    pub answers: Vec<CannedAnswers>,
}

pub fn generate(config: &Config) -> Result<Generated> {
    let mut random = ChaCha8Rng::seed_from_u64(SEED);
    let total = STRATA.iter().map(|stratum| stratum.rows).sum();
    let mut numbers: Vec<usize> = (0..total).collect();
    numbers.shuffle(&mut random);
    let mut numbers = numbers.into_iter();
    let (mut made, mut reviews) = (Vec::new(), Vec::new());
    for stratum in STRATA {
        // The sampler will draw the smallest keys, so those get the study's counts exactly. The
        // other rows repeat the pattern, for whoever raises `take`.
        let mut own: Vec<usize> = numbers.by_ref().take(stratum.rows).collect();
        own.sort_by_cached_key(|number| draw_key(config.seed, &id(*number)));
        let mut cells: Vec<&Cell> = stratum
            .cells
            .iter()
            .flat_map(|cell| std::iter::repeat_n(cell, cell.cases))
            .collect();
        cells.shuffle(&mut random);
        for (number, cell) in own.into_iter().zip(cells.into_iter().cycle()) {
            let time = START + PERIOD * number as i64 / total as i64;
            let review =
                |outcome| json!({"request_id": id(number), "synthetic": true, "outcome": outcome});
            reviews.extend(stratum.review.map(review));
            made.push((
                number,
                request(config, stratum, cell, id(number), time, &mut random)?,
            ));
        }
    }
    made.sort_by_key(|(number, _)| *number);
    let (log, answers) = made.into_iter().map(|(_, request)| request).unzip();
    Ok(Generated {
        log,
        reviews,
        answers,
    })
}

fn id(number: usize) -> String {
    format!("req-{number:05}")
}

/// One request's log row, and what each model answers to it.
fn request(
    config: &Config,
    stratum: &Stratum,
    cell: &Cell,
    id: String,
    time: i64,
    random: &mut ChaCha8Rng,
) -> Result<(Value, CannedAnswers)> {
    let confidence = random.random_range(80..=98u32);
    let response = text(cell.logged, confidence);
    // As the study found, the small model is as sure of its misses as of anything else.
    let is_miss = stratum.review == Some("confirmed") && cell.small != cell.logged;
    let small = text(
        cell.small,
        random.random_range(if is_miss { 85..=90 } else { 80..=95u32 }),
    );
    let mut row = json!({
        "request_id": id,
        "synthetic": true,
        "ts": jiff::Timestamp::from_second(time).unwrap_or_default().to_string(),
        "task": stratum.task,
        "prompt_version": "v12",
                "history": posts::history(random),
        "post": posts::post(cell.logged, random),
        "response": response,
                "seconds": f64::from(random.random_range(160..=700u32)) / 100.0,
    });
    let prompt_tokens = prompt_tokens(config, stratum.task, &row)?;
    row["usage"] =
        json!({"prompt_tokens": prompt_tokens, "completion_tokens": count_tokens(&response)});
    Ok((
        row,
        CannedAnswers {
            id,
            synthetic: true,
            large: text(cell.rerun, confidence),
            small,
        },
    ))
}

fn text(answer: ModelAnswer, confidence_percent: u32) -> String {
    let answer = match answer {
        ModelAnswer::Triage(decision, subtype) => {
            json!({"decision": decision, "subtype": subtype, "confidence": f64::from(confidence_percent) / 100.0})
        }
        ModelAnswer::Intervene(needed, action) => json!({"needed": needed, "action": action}),
        ModelAnswer::Flag(raised) => FLAGS
            .iter()
            .map(|flag| (*flag, Some(*flag) == raised))
            .collect(),
    };
    answer.to_string()
}

/// What the server would have counted for production's prompt.
fn prompt_tokens(config: &Config, task: &str, fields: &Value) -> Result<u64> {
    let Some(prompt) = config
        .tasks
        .get(task)
        .and_then(|task| task.base.prompt.as_ref())
    else {
        return Ok(0);
    };
    let user = match &prompt.conversation {
        Conversation::User(template) => Some(template),
        _ => None,
    };
    let row = Row {
        fields,
        cells: Cells::Typed,
    };
    prompt
        .system
        .iter()
        .chain(user)
        .map(|template| Ok(count_tokens(&template.render(row)?)))
        .sum()
}

//! Finds prompts that a server cut without saying so, from its token counts.
//!
//! Another tokenizer changes all counts by about one factor. A cut stops them at a ceiling.

use std::collections::{BTreeSet, HashMap};

use indexmap::IndexMap;

use super::arm_run::CaseResult;
use super::arms::Bodies;
use crate::chat::{Message, messages_in};
use crate::config::{Arm, Config, Task};
use crate::expr::Scope;
use crate::records::{Case, Note, Reply, StopReason, StoredReply, Trace};
use crate::scoring::at_case;
use crate::util::error::Result;

/// No server's context is smaller.
const SMALLEST_CEILING: u64 = 250;
/// A cut keeps a few tokens more or fewer than the context, or than half of it.
const CEILING_SLACK: u64 = 8;
/// A count at a ceiling is cut if it is below this share of what was expected.
const SHORT: f64 = 0.7;
/// Tokenizers do not differ by this much on Latin text, so such a count is cut wherever it lies.
const FAR_TOO_SHORT: f64 = 0.4;
/// On the high side, so that a guess from the text errs towards too few tokens.
const CHARACTERS_PER_TOKEN: f64 = 6.0;

#[derive(Debug, Clone, Copy)]
struct TokenCount {
    counted: u64,
    expected: f64,
}

/// Marks the replies of `arm` whose prompts were cut by it, or by an endpoint inside it. Gives the notes that it added.
pub fn mark_cut_prompts(
    config: &Config,
    bodies: &Bodies<'_>,
    arm: &Arm,
    cases: &[&Case],
    results: &mut [CaseResult],
) -> Result<Vec<Note>> {
    let mut by_task: IndexMap<&str, Vec<_>> = IndexMap::new();
    for (case, result) in cases.iter().zip(results) {
        by_task
            .entry(&case.task)
            .or_default()
            .extend(result.as_mut().ok().map(|reply| (*case, reply)));
    }
    let mut notes = Vec::new();
    for endpoint in config
        .answering_within(arm)
        .into_iter()
        .filter(|arm| arm.server().is_some())
    {
        for (task, answered) in &mut by_task {
            notes.extend(mark_for_endpoint(
                bodies,
                &config.tasks[*task],
                &arm.name,
                &endpoint.name,
                answered,
            )?);
        }
    }
    Ok(notes)
}

/// `endpoint` is the arm that was `asked`, or one inside it.
fn mark_for_endpoint(
    bodies: &Bodies<'_>,
    task: &Task,
    asked: &str,
    endpoint: &str,
    answered: &mut [(&Case, &mut StoredReply)],
) -> Result<Vec<Note>> {
    let body = |case| {
        bodies
            .text(case, endpoint)
            .ok()
            .flatten()
            .unwrap_or_default()
    };
    let (mut replies, mut counts, mut all_too_long) = (Vec::new(), Vec::new(), true);
    for (case, stored) in answered {
        let reply = stored.load()?;
        let leaves = reply.leaves(asked);
        let Some((_, own)) = leaves.iter().find(|(arm, _)| *arm == endpoint) else {
            continue;
        };
        all_too_long &= own.ending == StopReason::TooLong;
        let counted = own.usage.prompt_tokens.unwrap_or(0);
        let expected = match logged_tokens(task, endpoint, case)? {
            Some(logged) => logged,
            None => guessed_tokens(&body(case), counted),
        };
        counts.push(TokenCount { counted, expected });
        replies.push((*case, stored));
    }
    let mut cut = BTreeSet::from_iter(find_cut(&counts, |index| {
        PromptText::of(&body(replies[index].0)).is_latin()
    }));
    cut.extend(find_dropped_turns(&counts, |index| {
        let body = body(replies[index].0);
        messages_in(&body).len() > 3
            && !body.contains("image_url")
            && PromptText::of(&body).is_latin()
    }));
    let of_all = (!replies.is_empty() && (all_too_long || cut.len() == replies.len()))
        .then_some(Note::AllTooLong);
    for (index, (_, stored)) in replies
        .into_iter()
        .enumerate()
        .filter(|it| of_all.is_some() || cut.contains(&it.0))
    {
        let mut reply = stored.load()?;
        if cut.contains(&index) {
            mark_too_long(&mut reply, asked, endpoint);
            reply.notes.push(Note::PromptsCut);
        }
        reply.notes.extend(of_all.clone());
        **stored = StoredReply::new(&reply);
    }
    Ok(cut
        .first()
        .map(|_| Note::PromptsCut)
        .into_iter()
        .chain(of_all)
        .collect())
}

/// Marks every reply that the endpoint wrote. A cascade that took one would have taken it in
/// production too, where nothing shows the cut.
fn mark_too_long(reply: &mut Reply, asked: &str, endpoint: &str) {
    if reply.author(asked) == endpoint {
        reply.ending = StopReason::TooLong;
    }
    match reply.trace.as_deref_mut() {
        Some(Trace::Cascade { first, then }) => {
            for hop in std::iter::once(first).chain(then) {
                mark_too_long(&mut hop.reply, &hop.arm, endpoint);
            }
        }
        Some(Trace::Race(race)) => {
            for path in &mut race.paths {
                mark_too_long(&mut path.reply, &race.thinker, endpoint);
            }
        }
        None => {}
    }
}

/// The log's count is no yardstick for an arm with a prompt of its own.
fn logged_tokens(task: &Task, arm: &str, case: &Case) -> Result<Option<f64>> {
    let prompts = [task.settings_for(arm), &task.base]
        .map(|settings| settings.prompt.as_ref().map(|prompt| &prompt.fingerprint));
    match task
        .prompt_tokens
        .as_ref()
        .filter(|_| prompts[0] == prompts[1])
    {
        Some(tokens) => tokens
            .number(&Scope::of_row(case.load_row()?.row()))
            .map_err(|error| at_case(error, case)),
        None => Ok(None),
    }
}

/// What a request's text leads one to expect. Where even its length in bytes shows that the count
/// is not short, the text is not read, and the count stands as expected.
fn guessed_tokens(body: &str, counted: u64) -> f64 {
    let most = body.len() as f64 / CHARACTERS_PER_TOKEN;
    if counted as f64 >= most {
        return counted as f64;
    }
    PromptText::of(body).characters as f64 / CHARACTERS_PER_TOKEN
}

fn find_cut(counts: &[TokenCount], is_latin: impl Fn(usize) -> bool) -> Vec<usize> {
    let is_usable = |count: &TokenCount| count.counted > 0 && count.expected > 0.0;
    let mut spans: HashMap<u64, (usize, f64, f64)> = HashMap::new();
    for count in counts.iter().filter(|count| is_usable(count)) {
        let (cases, least, most) = spans.entry(count.counted).or_insert((0, f64::MAX, 0.0));
        (*cases, *least, *most) = (
            *cases + 1,
            least.min(count.expected),
            most.max(count.expected),
        );
    }
    let highest = spans.keys().copied().max().unwrap_or(0);
    let is_at_ceiling = |counted: u64| {
        // Prompts of very different lengths that all have the highest count show a ceiling too.
        let (cases, least, most) = spans[&counted];
        let is_plateau = counted + CEILING_SLACK >= highest && cases >= 3 && least < most * SHORT;
        counted >= SMALLEST_CEILING && (is_near_a_power_of_two(counted) || is_plateau)
    };
    let whole = counts
        .iter()
        .filter(|count| is_usable(count) && !is_at_ceiling(count.counted));
    let mut factors: Vec<f64> = whole
        .map(|count| count.counted as f64 / count.expected)
        .collect();
    factors.sort_by(f64::total_cmp);
    // A template's own tokens raise the factor of short prompts, so one above 1 is not carried over.
    let factor = factors
        .get(factors.len() / 2)
        .map_or(1.0, |median| median.min(1.0));
    let is_cut = |index: &usize| {
        let count = &counts[*index];
        let share = count.counted as f64 / count.expected;
        is_usable(count)
            && count.counted >= SMALLEST_CEILING
            && (is_at_ceiling(count.counted) && share < SHORT * factor
                || share < FAR_TOO_SHORT && is_latin(*index))
    };
    (0..counts.len()).filter(is_cut).collect()
}

/// Ollama drops a conversation's oldest turns until it fits, which leaves a count at no ceiling. Prompts
/// that are shorter than one which was taken whole show the tokenizer's factor.
fn find_dropped_turns(
    counts: &[TokenCount],
    is_a_plain_chat: impl Fn(usize) -> bool,
) -> Vec<usize> {
    let highest = counts.iter().map(|count| count.counted).max().unwrap_or(0) as f64;
    let fitting = counts
        .iter()
        .filter(|count| count.counted > 0 && count.expected > 0.0 && count.expected <= highest);
    let mut factors = Vec::from_iter(fitting.map(|count| count.counted as f64 / count.expected));
    factors.sort_by(f64::total_cmp);
    let Some(factor) = factors.get(factors.len() / 2).map(|it| it.min(1.0)) else {
        return Vec::new();
    };
    let is_cut = |count: &TokenCount| {
        count.counted >= SMALLEST_CEILING
            && count.expected * factor > highest
            && (count.counted as f64) < SHORT * factor * count.expected
    };
    (0..counts.len())
        .filter(|index| is_cut(&counts[*index]) && is_a_plain_chat(*index))
        .collect()
}

fn is_near_a_power_of_two(count: u64) -> bool {
    let above = count
        .saturating_sub(CEILING_SLACK)
        .checked_next_power_of_two();
    above.is_some_and(|power| power.abs_diff(count) <= CEILING_SLACK)
}

/// The text of a request's messages, without images and runs of one character.
#[derive(Default)]
struct PromptText {
    characters: usize,
    ascii: usize,
}

impl PromptText {
    fn of(body: &str) -> Self {
        let mut text = Self::default();
        for part in messages_in(body).iter().flat_map(Message::texts) {
            let mut last = None;
            for character in part.chars().filter(|it| last.replace(*it) != Some(*it)) {
                text.characters += 1;
                text.ascii += usize::from(character.is_ascii());
            }
        }
        text
    }

    fn is_latin(&self) -> bool {
        self.ascii * 10 >= self.characters * 9
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Pairs of the logged count and the server's.
    fn cut(pairs: &[(u64, u64)], latin: bool) -> Vec<usize> {
        let count = |&(logged, counted): &(u64, u64)| TokenCount {
            counted,
            expected: logged as f64,
        };
        find_cut(&pairs.iter().map(count).collect::<Vec<_>>(), |_| latin)
    }

    #[test]
    fn a_count_stuck_at_half_the_context_is_cut() {
        assert_eq!(cut(&[(7900, 2050)], false), [0]);
        assert_eq!(cut(&[(900, 1000), (4200, 2051), (3000, 3300)], false), [1]);
    }

    #[test]
    fn any_ceiling_shows_as_a_plateau() {
        assert_eq!(
            cut(
                &[(1000, 1000), (3100, 3000), (5000, 3000), (6000, 3000)],
                false
            ),
            [2, 3]
        );
        assert_eq!(cut(&[(9000, 3000)], true), [0]);
    }

    #[test]
    fn without_a_logged_count_only_text_is_a_yardstick() {
        let body = |content| serde_json::json!({"messages": [{"content": content}]}).to_string();
        let prose = "words ".repeat(8000);
        assert_eq!(guessed_tokens(&body(prose.clone().into()), 2050), 8000.0);
        let image = serde_json::json!([{"text": "What? "}, {"image_url": {"url": prose}}]);
        assert_eq!(guessed_tokens(&body(image), 2050), 1.0);
    }

    #[test]
    fn whole_turns_that_were_dropped_leave_a_count_at_no_ceiling() {
        let counts = [
            (500.0, 520),
            (1800.0, 1850),
            (3000.0, 1710),
            (2600.0, 1490),
            (2000.0, 1900),
        ];
        let counts = counts.map(|(expected, counted)| TokenCount { counted, expected });
        assert_eq!(find_dropped_turns(&counts, |_| true), [2, 3]);
    }

    #[test]
    fn another_tokenizer_is_no_cut() {
        let none: [usize; 0] = [];
        assert_eq!(cut(&[(7900, 6300), (2500, 2050), (500, 410)], true), none);
        assert_eq!(cut(&[(6000, 2048), (9000, 3000), (1500, 480)], false), none);
        assert_eq!(cut(&[(7900, 10), (7900, 0)], true), none);
    }
}

//! The score in a judge's reply.

use serde_json::Value;

use crate::endpoint::Failure;
use crate::records::{Reply, StopReason};
use crate::util::error::Error;

/// The name of the one question that a System One judge is asked.
pub const QUESTION: &str = "is_correct";

pub fn of_systemone(reply: &Reply) -> Result<f64, Failure> {
    check_fits(reply)?;
    let json: Value = serde_json::from_str(&reply.text).unwrap_or_default();
    let score = json["answers"][QUESTION]["noul"].as_f64();
    score.ok_or_else(|| Failure::case(format!("no number in `answers.{QUESTION}.noul`")))
}

/// P(Yes) / (P(Yes) + P(No)) for the first token, over every spelling of the two words.
pub fn of_chat(reply: &Reply) -> Result<f64, Failure> {
    check_fits(reply)?;
    let listed = match (&reply.alternatives[..], reply.logprobs.first()) {
        ([], Some(chosen)) => std::slice::from_ref(chosen),
        ([], None) => {
            return Err(Failure::Stop(Error::input(
                "its replies have no log-probabilities, which a chat judge is scored by; use a \
                 server and a model that return `logprobs`, or a judge with `api = \"systemone\"`",
            )));
        }
        (alternatives, _) => alternatives,
    };
    let chances = || listed.iter().map(|(_, logprob)| logprob.exp());
    let chance_of = |word: &str| {
        let tokens = listed.iter().map(|(token, _)| token);
        let spellings = tokens.zip(chances()).filter(|(token, _)| {
            let bare = token.trim_matches(|letter: char| !letter.is_ascii_alphanumeric());
            bare.eq_ignore_ascii_case(word)
        });
        spellings.map(|(_, chance)| chance).reduce(|a, b| a + b)
    };
    // A word that is not listed is given the most that it can have.
    let unlisted = chances().fold((1.0 - chances().sum::<f64>()).max(0.0), f64::min);
    let (yes, no) = match (chance_of("yes"), chance_of("no")) {
        (None, None) => (0.0, 0.0),
        (yes, no) => (yes.unwrap_or(unlisted), no.unwrap_or(unlisted)),
    };
    Some(yes / (yes + no))
        .filter(|score| score.is_finite())
        .ok_or_else(|| {
            Failure::case(
                "neither Yes nor No is among its likeliest first tokens; if it reasons first, \
                 turn that off in its `params`",
            )
        })
}

fn check_fits(reply: &Reply) -> Result<(), Failure> {
    match reply.ending {
        StopReason::Malformed => Err(Failure::case("its server could not parse its answer")),
        StopReason::TooLong => Err(Failure::case("the path is too long for its context")),
        StopReason::Declined => Err(Failure::case("it declined to judge")),
        StopReason::Finished | StopReason::CutOff => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn score(chances: &[(&str, f64)]) -> Option<f64> {
        let entry = |(token, chance): &(&str, f64)| ((*token).to_owned(), chance.ln());
        let reply = Reply {
            alternatives: chances.iter().map(entry).collect(),
            ..Reply::default()
        };
        of_chat(&reply).ok().map(|s| (s * 1e6).round() / 1e6)
    }

    #[test]
    fn spellings_add_up_and_other_tokens_do_not_count() {
        let chances = [("Yes", 0.4), (" yes", 0.2), ("NO", 0.2), ("Not", 0.1)];
        assert_eq!(score(&chances), Some(0.75));
    }

    #[test]
    fn an_unlisted_word_gets_the_most_that_it_can_have() {
        assert_eq!(score(&[("Yes", 0.9)]), Some(0.9));
        assert_eq!(score(&[("No", 0.9)]), Some(0.1));
        assert_eq!(score(&[("The", 0.9), ("Yes", 0.01)]), Some(0.5));
        assert_eq!(score(&[("<think>", 1.0)]), None);
    }
}

//! Tokens a second: given, carried over from another machine, or fitted to the log.

use super::llama_bench;
use super::request::Tokens;
use crate::config::SpeedSource;
use crate::records::capacity::Speed;
use crate::util::error::Result;

/// A fitted speed must leave no more than this share of the variance in the times unexplained.
const MOST_UNEXPLAINED: f64 = 0.8;

pub fn load(source: &SpeedSource) -> Result<Speed> {
    match source {
        SpeedSource::Given(speed) => Ok(*speed),
        SpeedSource::LlamaBench { path, select } => llama_bench::read(path, select),
    }
}

pub fn seconds(speed: Speed, tokens: Tokens) -> f64 {
    f64::from(tokens.prompt) / speed.prefill + f64::from(tokens.completion) / speed.decode
}

/// An arm's speed on production's machine, from its ratio to production's model on another.
pub fn carry(bench: Speed, production_bench: Speed, production: Speed) -> Speed {
    Speed {
        prefill: production.prefill * bench.prefill / production_bench.prefill,
        decode: production.decode * bench.decode / production_bench.decode,
    }
}

/// Least squares of seconds on both token counts. None where they do not explain the times, or
/// rise and fall too closely together to be told apart.
pub fn fit(requests: impl Iterator<Item = (Tokens, f32)>) -> Option<Speed> {
    let [mut count, mut s, mut ss] = [0.0; 3];
    let [mut pp, mut pc, mut cc, mut ps, mut cs] = [0.0; 5];
    for (tokens, seconds) in requests {
        let [prompt, completion, seconds] =
            [tokens.prompt, tokens.completion, seconds].map(f64::from);
        count += 1.0;
        s += seconds;
        ss += seconds * seconds;
        pp += prompt * prompt;
        pc += prompt * completion;
        cc += completion * completion;
        ps += prompt * seconds;
        cs += completion * seconds;
    }
    let determinant = pp * cc - pc * pc;
    let per_prompt_token = (ps * cc - cs * pc) / determinant;
    let per_completion_token = (cs * pp - ps * pc) / determinant;
    let unexplained = ss - per_prompt_token * ps - per_completion_token * cs;
    let usable = count >= 10.0
        && determinant > 1e-3 * pp * cc
        && per_prompt_token > 0.0
        && per_completion_token > 0.0
        && unexplained < MOST_UNEXPLAINED * (ss - s * s / count);
    usable.then(|| Speed {
        prefill: per_prompt_token.recip(),
        decode: per_completion_token.recip(),
    })
}

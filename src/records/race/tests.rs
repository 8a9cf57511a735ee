use proptest::prelude::*;

use super::*;
use crate::records::Judged;

/// Each path is its number, its seconds and its score. The judge takes 1 s, and a path writes 10
/// tokens a second.
fn race(slots: usize, paths: &[(usize, u64, f64)]) -> Race {
    let usage = |seconds: u64, tokens: u64| Usage {
        latency: Some(seconds as f64),
        completion_tokens: Some(tokens),
        calls: 1,
        ..Usage::default()
    };
    let path = |&(number, seconds, score): &(usize, u64, f64)| Path {
        number,
        finished: true,
        judged: Some(Judged {
            score,
            usage: usage(1, 0),
        }),
        reply: Reply {
            text: number.to_string(),
            usage: usage(seconds, 10 * seconds),
            ..Reply::default()
        },
    };
    Race {
        thinker: "thinker".to_owned(),
        judge: "judge".to_owned(),
        rule: RaceRule {
            paths: paths.len(),
            stop: None,
            anchor: true,
            parallel: true,
        },
        slots,
        paths: paths.iter().map(path).collect(),
        failed: Vec::new(),
    }
}

/// The winner, the seconds, the calls and the tokens.
fn outcome(race: Race) -> (String, f64, u64, u64) {
    let reply = race.into_reply().unwrap();
    let usage = reply.usage;
    let (seconds, tokens) = (usage.latency.unwrap(), usage.completion_tokens.unwrap());
    (reply.text, seconds, usage.calls, tokens)
}

#[test]
fn time_and_tokens_follow_the_slots() {
    // After the opening's 3 s, path 1 has one slot until 23 s. The other has path 2 until 6 s,
    // path 3 until 10 s and path 4 until 15 s.
    let paths = [
        (0, 2, 0.1),
        (2, 3, 0.2),
        (3, 4, 0.9),
        (4, 5, 0.3),
        (1, 20, 1.0),
    ];
    let whole = race(2, &paths);
    assert_eq!(outcome(whole.clone()), ("1".into(), 24.0, 10, 340));
    // Path 3 is judged at 11 s. Path 1 counts as much as the winner, and path 4 has had 1 s.
    let stopped = whole.under(Some(0.8), 5);
    assert_eq!(outcome(stopped), ("3".into(), 11.0, 8, 90 + 40 + 10));
    assert_eq!(outcome(whole.under(Some(0.1), 5)), ("0".into(), 3.0, 2, 20));
    assert_eq!(
        outcome(whole.under(Some(0.8), 3)),
        ("1".into(), 24.0, 6, 250)
    );

    let mut in_turn = whole;
    in_turn.rule.parallel = false;
    assert_eq!(
        outcome(in_turn.under(Some(0.8), 5)),
        ("1".into(), 39.0, 10, 340)
    );
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_bar_never_slows_a_race_and_its_winner_clears_it_or_is_the_best(
        drawn in prop::collection::vec((1..50u64, 0.0..1.5f64), 1..9),
        stop in 0.0..=1.0f64,
        slots in 1..9usize,
    ) {
        let paths: Vec<_> = drawn.iter().zip(0..).map(|(&(s, score), n)| (n, s, score)).collect();
        let whole = race(slots, &paths);
        let stopped = whole.under(Some(stop), paths.len());
        let first_over = paths.iter().find(|path| path.2 >= stop);
        let best = paths.iter().max_by(|a, b| a.2.total_cmp(&b.2));
        prop_assert_eq!(stopped.winner().unwrap().number, first_over.or(best).unwrap().0);
        prop_assert!(outcome(stopped).1 <= outcome(whole).1);
    }
}

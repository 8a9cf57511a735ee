//! Cuts two long texts so that what differs between them stays.

use super::clip;

/// After a difference, the texts are in step again where this many words match, within this many.
const IN_STEP: usize = 4;
const FURTHEST: usize = 40;

/// Each has at most about `longest` characters. What they share is cut first, and alike in both.
pub fn clip_pair(texts: [&str; 2], longest: usize) -> [String; 2] {
    if texts.iter().all(|it| it.chars().nth(longest).is_none()) || texts[0] == texts[1] {
        return texts.map(|it| clip(it, longest));
    }
    let words =
        texts.map(|it| Vec::from_iter(it.split_inclusive(|it: char| !it.is_ascii_alphanumeric())));
    let ([mut one, mut other], mut runs) = ([&words[0][..], &words[1][..]], Vec::new());
    while !one.is_empty() || !other.is_empty() {
        let shared = one.iter().zip(other).take_while(|it| it.0 == it.1).count();
        let same = one[..shared].concat();
        (one, other) = (&one[shared..], &other[shared..]);
        let mut skips = (1..FURTHEST).flat_map(|both| (0..=both).map(move |own| (own, both - own)));
        let next = skips.find(|&(own, theirs)| {
            one.get(own..own + IN_STEP)
                .is_some_and(|it| Some(it) == other.get(theirs..theirs + IN_STEP))
        });
        let ending = || {
            one.iter()
                .rev()
                .zip(other.iter().rev())
                .take_while(|it| it.0 == it.1)
                .count()
        };
        let (own, theirs) = next.unwrap_or_else(|| (one.len() - ending(), other.len() - ending()));
        runs.push((same, [one[..own].concat(), other[..theirs].concat()]));
        (one, other) = (&one[own..], &other[theirs..]);
    }
    let room = (longest / 2 / runs.len()).max(24);
    [0, 1].map(|side| {
        clip(
            &String::from_iter(runs.iter().map(|(same, own)| clip(same, room) + &own[side])),
            longest,
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn three_changed_words_survive_the_cut() {
        let text = |odd: &str| {
            String::from_iter((0..3000).map(|at| {
                if at % 900 == 700 {
                    format!("{odd} ")
                } else {
                    "the same again. ".to_owned()
                }
            }))
        };
        let [one, other] = clip_pair([&text("cats"), &text("two dogs")], 500);
        assert!(
            one.len() <= 520 && one.matches("cats").count() == 3,
            "{one}"
        );
        assert_eq!(one.replace("cats", "two dogs"), other);
    }
}

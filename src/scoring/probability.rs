//! A confidence from the log-probabilities of a reply's tokens.

/// The probability of the tokens that spell the decision, or of the whole answer if none do. The
/// rest of a JSON answer would only add the doubt about its other fields.
pub(super) fn of_decision(tokens: &[(String, f64)], decision: &str) -> Option<f64> {
    const END_OF_REASONING: &str = "</think>";
    let text: String = tokens.iter().map(|(token, _)| token.as_str()).collect();
    let reasoning = text.find(END_OF_REASONING);
    let from = reasoning.map_or(0, |at| at + END_OF_REASONING.len());
    let answer = &text[from..];

    let quoted = format!("\"{decision}\"");
    let is_a_key = |at: &usize| answer[at + quoted.len()..].trim_start().starts_with(':');
    let mut in_quotes = answer.match_indices(&quoted).map(|(at, _)| at);
    let found = in_quotes.find(|at| !is_a_key(at)).map(|at| at + 1);
    let span = match found.or_else(|| answer.find(decision)) {
        Some(at) => from + at..from + at + decision.len(),
        None => from..text.len(),
    };

    let (mut start, mut sum) = (0, None);
    for (token, logprob) in tokens {
        let end = start + token.len();
        if start < span.end && end > span.start {
            *sum.get_or_insert(0.0) += logprob;
        }
        start = end;
    }
    sum.map(|sum: f64| sum.exp().min(1.0))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn probability(tokens: &[(&str, f64)], decision: &str) -> Option<f64> {
        let token = |(text, chance): &(&str, f64)| (text.to_string(), chance.ln());
        let found = of_decision(&tokens.iter().map(token).collect::<Vec<_>>(), decision);
        found.map(|found| (found * 1e6).round() / 1e6)
    }

    #[test]
    fn only_the_tokens_of_the_decision_count() {
        let tokens = [
            ("<think>\"spam\"?</think>", 0.01),
            ("{\"spam\": \"no spam\", \"label\":", 0.1),
            (" \"sp", 0.8),
            ("am", 0.5),
            ("\"}", 0.3),
        ];
        assert_eq!(probability(&tokens, "spam"), Some(0.4));
        assert_eq!(probability(&tokens, "made up"), Some(0.012));
        assert_eq!(probability(&[("ja", 0.7), ("\n", 0.2)], "ja"), Some(0.7));
        assert_eq!(probability(&[], "spam"), None);
    }
}

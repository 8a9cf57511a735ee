//! When two names mean one model.

/// Whether it is the requested name, at most with a date or a tag: `gpt-4o-2024-08-06`.
pub fn is_version_of(name: &str, requested: &str) -> bool {
    let stem = |name: &str| {
        let name = bare(name).to_lowercase();
        let name = name.trim_end_matches("-latest").trim_end_matches(":latest");
        name.trim_end_matches(":free").to_owned()
    };
    let (name, requested) = (stem(name), stem(requested));
    let is_date = |rest: &str| {
        rest.starts_with('-')
            && rest.len() > 3
            && rest.chars().all(|c| c == '-' || c.is_ascii_digit())
    };
    name.strip_prefix(&requested)
        .is_some_and(|rest| rest.is_empty() || is_date(rest))
}

/// Gateways add and drop the provider's prefix.
fn bare(name: &str) -> &str {
    name.rsplit('/').next().unwrap_or(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_snapshot_is_a_version_and_a_sibling_is_not() {
        assert!(is_version_of("gpt-4o-2024-08-06", "openai/gpt-4o"));
        assert!(is_version_of("llama3:latest", "llama3"));
        assert!(!is_version_of("gpt-4o-mini", "gpt-4o"));
        assert!(!is_version_of("gpt-4.1", "gpt-4"));
    }
}

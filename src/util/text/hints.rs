//! What a message adds to help with a mistake.

/// The known name that a misspelt one most likely meant. Ties go to the first by name.
pub fn nearest<'a>(given: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let given = given.to_lowercase();
    let limit = (given.chars().count() / 3).max(2);
    let distance = |name: &str| strsim::damerau_levenshtein(&given, &name.to_lowercase());
    let (least, name) = known.into_iter().map(|name| (distance(name), name)).min()?;
    (least <= limit).then_some(name)
}

/// The advice that follows an unknown name: the nearest known one, or else a list of them.
pub fn suggest<'a>(given: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    const LISTED: usize = 24;
    let known: Vec<&str> = known.into_iter().collect();
    if let Some(name) = nearest(given, known.iter().copied()) {
        return format!("did you mean `{name}`?");
    }
    if known.is_empty() {
        return "there are none".to_owned();
    }
    let names = known[..known.len().min(LISTED)].join("`, `");
    let more = if known.len() > LISTED { ", ..." } else { "" };
    format!("known: `{names}`{more}")
}

/// The advice for text that does not parse and holds a no-break space, as pasted text often does.
pub fn invisible_space(text: &str) -> &'static str {
    match text.contains('\u{a0}') {
        true => "; it holds a no-break space, so type its spaces again",
        false => "",
    }
}

//! The manual's links, configs and commands, as its readers would use them.

mod commands;
mod configs;

use std::path::{Path, PathBuf};

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};

use crate::support::{Project, copy_folder};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
/// The config that a page's snippets and commands take for granted.
const BACKDROP: &str = include_str!("backdrop.toml");

/// A folder with the case study's prompts, which the pages name.
fn project() -> Project {
    let project = Project::empty();
    copy_folder(&Path::new(ROOT).join("prompts"), &project.path("prompts"));
    project
}

fn pages() -> Vec<(PathBuf, String)> {
    let docs = std::fs::read_dir(Path::new(ROOT).join("docs"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let top =
        ["README.md", "ARCHITECTURE.md", "CHANGELOG.md"].map(|name| Path::new(ROOT).join(name));
    let paths = docs
        .chain(top)
        .filter(|path| path.extension().is_some_and(|extension| extension == "md"));
    paths
        .map(|path| (path.clone(), std::fs::read_to_string(path).unwrap()))
        .collect()
}

/// The text inside each element that `opens` picks.
fn texts(markdown: &str, opens: impl Fn(&Tag<'_>) -> bool) -> Vec<String> {
    let (mut texts, mut inside) = (Vec::<String>::new(), false);
    for event in Parser::new(markdown) {
        match event {
            Event::Start(tag) if opens(&tag) => {
                inside = true;
                texts.push(String::new());
            }
            Event::Text(text) | Event::Code(text) if inside => {
                texts.last_mut().unwrap().push_str(&text)
            }
            Event::End(TagEnd::CodeBlock | TagEnd::Heading(_)) => inside = false,
            _ => {}
        }
    }
    texts
}

fn blocks(markdown: &str, language: &str) -> Vec<String> {
    texts(
        markdown,
        |tag| matches!(tag, Tag::CodeBlock(CodeBlockKind::Fenced(found)) if &**found == language),
    )
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let anchor = |heading: &String| {
        let kept = heading.to_lowercase().replace(
            |letter: char| !letter.is_alphanumeric() && !" -_".contains(letter),
            "",
        );
        kept.replace(' ', "-")
    };
    let mut broken = Vec::new();
    for (path, text) in pages() {
        for event in Parser::new(&text) {
            let Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) = event
            else {
                continue;
            };
            let (file, heading) = dest_url.split_once('#').unwrap_or((&dest_url, ""));
            let target = if file.is_empty() {
                path.clone()
            } else {
                path.parent().unwrap().join(file)
            };
            let headings = || {
                texts(&std::fs::read_to_string(&target).unwrap(), |tag| {
                    matches!(tag, Tag::Heading { .. })
                })
            };
            let leads = target.exists()
                && (heading.is_empty()
                    || headings().iter().map(anchor).any(|found| found == heading));
            if !leads && !dest_url.starts_with("http") {
                broken.push(format!("{}: {dest_url}", path.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

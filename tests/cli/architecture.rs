//! Imports run one way, as the table in ARCHITECTURE.md says.

use std::collections::HashMap;
use std::path::Path;

use regex::Regex;

#[test]
fn a_folder_imports_only_from_the_rows_above_it() {
    let page = include_str!("../../ARCHITECTURE.md");
    let table = page
        .split("## ")
        .find(|section| section.starts_with("Folders"))
        .unwrap();
    let cells = table
        .lines()
        .filter(|line| line.starts_with("| `"))
        .map(|line| line.split('|').nth(1).unwrap());
    let names = |(row, cell): (usize, &'static str)| {
        cell.split('`')
            .skip(1)
            .step_by(2)
            .map(move |name| (name, row))
    };
    let rows: HashMap<&str, usize> = cells.enumerate().flat_map(names).collect();

    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let import = Regex::new(r"crate::(\w+|\{[^}]*\})").unwrap();
    let mut wrong = Vec::new();
    for path in glob::glob(&format!(
        "{}/**/*.rs",
        glob::Pattern::escape(source.to_str().unwrap())
    ))
    .unwrap()
    .flatten()
    {
        let top = Path::new(path.strip_prefix(&source).unwrap().iter().next().unwrap());
        let folder = top.file_stem().unwrap().to_str().unwrap();
        if ["lib", "main"].contains(&folder) {
            continue;
        }
        let own = rows
            .get(folder)
            .unwrap_or_else(|| panic!("the table lacks `{folder}`"));
        for found in import.captures_iter(&std::fs::read_to_string(&path).unwrap()) {
            let imported = found[1]
                .split(['{', ',', '}'])
                .filter_map(|item| item.trim().split("::").next());
            let upward = imported
                .filter(|name| *name != folder && rows.get(name).is_some_and(|row| row >= own));
            wrong.extend(upward.map(|name| format!("{} imports {name}", path.display())));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn one_folder_writes_files_and_one_starts_programs() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let rules = [
        (
            r"File::(create|options)|OpenOptions|fs::(write|rename|copy|remove_|create_dir)|\.persist",
            // GitHub names the step summary, and it is only added to.
            &["output/", "report/brief.rs"][..],
        ),
        (r"process::(\{[^}]*)?Command", &["util/system/"]),
    ];
    let pattern = format!(
        "{}/**/*.rs",
        glob::Pattern::escape(source.to_str().unwrap())
    );
    for (forbidden, owners) in rules {
        let forbidden = Regex::new(forbidden).unwrap();
        let mut users = Vec::new();
        for path in glob::glob(&pattern).unwrap().flatten() {
            let name = path.strip_prefix(&source).unwrap().display().to_string();
            let text = std::fs::read_to_string(&path).unwrap();
            let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
            if !name.contains("tests") && forbidden.is_match(code) {
                users.push(name);
            }
        }
        let (inside, outside): (Vec<_>, Vec<_>) = users
            .iter()
            .partition(|name| owners.iter().any(|owner| name.starts_with(owner)));
        assert!(!inside.is_empty() && outside.is_empty(), "{outside:?}");
    }
}

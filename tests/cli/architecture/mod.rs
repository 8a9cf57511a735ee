//! The source keeps to what ARCHITECTURE.md says of it.

mod circles;

use std::collections::HashMap;
use std::path::Path;

use regex::Regex;

/// Each source file's path under `src/` and its code, without the tests.
fn sources() -> impl Iterator<Item = (String, String)> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let escaped = glob::Pattern::escape(folder.to_str().unwrap());
    let paths = glob::glob(&format!("{escaped}/**/*.rs")).unwrap().flatten();
    paths.filter_map(move |path| {
        let name = path.strip_prefix(&folder).unwrap().display().to_string();
        let text = std::fs::read_to_string(&path).unwrap();
        let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
        (!name.contains("tests")).then(|| (name, code.to_owned()))
    })
}

#[test]
fn a_folder_imports_only_from_the_rows_above_it() {
    let page = include_str!("../../../ARCHITECTURE.md");
    let mut sections = page.split("## ");
    let table = sections.find(|it| it.starts_with("Folders")).unwrap();
    let mut rows = HashMap::new();
    for (row, line) in table.lines().filter(|it| it.starts_with("| `")).enumerate() {
        let names = line
            .split('|')
            .nth(1)
            .unwrap()
            .split('`')
            .skip(1)
            .step_by(2);
        rows.extend(names.map(|name| (name, row)));
    }

    let import = Regex::new(r"crate::(\w+|\{[^}]*\})").unwrap();
    let mut wrong = Vec::new();
    for (path, code) in sources() {
        let Some((folder, _)) = path.split_once('/') else {
            assert!(["lib.rs", "main.rs"].contains(&path.as_str()), "{path}");
            continue;
        };
        let own = rows
            .get(folder)
            .unwrap_or_else(|| panic!("the table lacks `{folder}`"));
        for found in import.captures_iter(&code) {
            let imported = found[1]
                .split(['{', ',', '}'])
                .filter_map(|item| item.trim().split("::").next());
            let upward = imported
                .filter(|name| *name != folder && rows.get(name).is_some_and(|row| row >= own));
            wrong.extend(upward.map(|name| format!("{path} imports {name}")));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn one_folder_writes_files_and_one_starts_programs() {
    let rules = [
        (
            r"File::(create|options)|OpenOptions|fs::(write|rename|copy|remove_|create_dir)|\.persist",
            // GitHub names the step summary, and it is only added to.
            &["output/", "report/summary.rs"][..],
        ),
        (r"process::(\{[^}]*)?Command", &["util/system/"]),
    ];
    for (forbidden, owners) in rules {
        let forbidden = Regex::new(forbidden).unwrap();
        let users = sources().filter(|(_, code)| forbidden.is_match(code));
        let (inside, outside): (Vec<_>, Vec<_>) = users
            .map(|(name, _)| name)
            .partition(|name| owners.iter().any(|owner| name.starts_with(owner)));
        assert!(!inside.is_empty() && outside.is_empty(), "{outside:?}");
    }
}

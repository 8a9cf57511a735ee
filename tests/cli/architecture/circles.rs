//! No files import each other in a circle. Declaring a module and re-exporting are not imports.

use std::collections::{BTreeMap, BTreeSet};

use regex::Regex;

type ModulePath = Vec<String>;

/// The names that a file brings in with `use`, and every path that its code relies on.
#[derive(Default)]
struct Module {
    imported: BTreeMap<String, ModulePath>,
    used: Vec<ModulePath>,
}

fn segments(path: &str) -> ModulePath {
    let parts = path.split("::").map(str::trim);
    let kept = parts.filter(|part| !["", "self", "mod", "lib"].contains(part));
    kept.map(str::to_owned).collect()
}

fn parse(code: &str) -> Module {
    let comment = Regex::new(r"(?m)^\s*//.*").unwrap();
    let import = Regex::new(r"(?m)^\s*(?:pub\S* )?use ([^;{]+)(?:\{([^;]*)\})?;").unwrap();
    let code = comment.replace_all(code, "");
    let mut module = Module::default();
    for found in import.captures_iter(&code) {
        for item in found.get(2).map_or("", |list| list.as_str()).split(',') {
            let whole = format!("{}{item}", &found[1]);
            let (path, alias) = whole.split_once(" as ").unwrap_or((&whole, ""));
            let path = segments(path);
            let name = segments(alias).pop().or(path.last().cloned());
            module.imported.insert(name.unwrap(), path);
        }
    }
    let body = import.replace_all(&code, "");
    // A field or a method may share its name with an import.
    for found in Regex::new(r"(?-u)\.?\w+(::\w+)*").unwrap().find_iter(&body) {
        module.used.push(segments(found.as_str()));
    }
    module
}

/// The file that defines the item at `path`, as it is written in the file `from`.
fn resolve(
    all: &BTreeMap<ModulePath, Module>,
    from: &[String],
    path: &[String],
) -> Option<ModulePath> {
    let (first, rest) = path.split_first()?;
    let child = [from, std::slice::from_ref(first)].concat();
    let is_child = all.contains_key(&child);
    match (first.as_str(), all[from].imported.get(first)) {
        ("crate", _) => resolve(all, &[], rest),
        ("super", _) => resolve(all, from.split_last()?.1, rest),
        // A function may have the name of its module.
        (_, import) if is_child && (import.is_none() || !rest.is_empty()) => {
            resolve(all, &child, rest)
        }
        (_, Some(full)) if full[0] != *first || is_child && full.len() > 1 => {
            resolve(all, from, &[full, rest].concat())
        }
        _ => Some(from.to_vec()),
    }
}

/// Each import that lies on a circle.
fn circles(sources: impl Iterator<Item = (String, String)>) -> Vec<String> {
    let module = |(name, code): (String, String)| {
        let path = name.trim_end_matches(".rs").replace('/', "::");
        (segments(&path), parse(&code))
    };
    let all: BTreeMap<ModulePath, Module> = sources.map(module).collect();
    let mut imports: BTreeMap<&ModulePath, BTreeSet<ModulePath>> = BTreeMap::new();
    for (file, module) in &all {
        let targets = module
            .used
            .iter()
            .filter_map(|path| resolve(&all, file, path));
        imports.insert(file, targets.filter(|target| target != file).collect());
    }
    let reaches = |from: &ModulePath, goal: &ModulePath| {
        let (mut seen, mut open) = (BTreeSet::new(), vec![from]);
        while let Some(file) = open.pop() {
            open.extend(imports[file].iter().filter(|next| seen.insert(*next)));
        }
        seen.contains(goal)
    };
    let mut found = Vec::new();
    for (file, targets) in &imports {
        let back = targets.iter().filter(|target| reaches(target, file));
        found.extend(back.map(|target| format!("{} -> {}", file.join("/"), target.join("/"))));
    }
    found
}

#[test]
fn a_circle_is_seen_through_a_re_export() {
    let sources = [
        ("lib.rs", "mod a;"),
        ("a/mod.rs", "mod b; mod c;\npub use b::B;\npub use c::C;"),
        ("a/b.rs", "use super::C;\npub struct B(C);"),
        ("a/c.rs", "pub struct C(Box<crate::a::B>);"),
    ];
    let sources = sources.map(|(name, code)| (name.to_owned(), code.to_owned()));
    assert_eq!(circles(sources.into_iter()), ["a/b -> a/c", "a/c -> a/b"]);
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    let found = circles(super::sources().filter(|(name, _)| name != "main.rs"));
    assert!(found.is_empty(), "{found:#?}");
}

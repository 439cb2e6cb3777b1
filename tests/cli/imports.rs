//! The source keeps the order of modules in `docs/architecture.md`.

use std::collections::BTreeMap;

use crate::{inputs::ROOT, support::Folder};

/// The modules that follow each `crate::`.
fn imported(source: &str) -> Vec<&str> {
    fn word(text: &str) -> &str {
        let is_end = |letter: char| !letter.is_alphanumeric() && letter != '_';
        text.trim_start().split(is_end).next().unwrap()
    }
    let mut modules = Vec::new();
    for rest in source.split("crate::").skip(1) {
        modules.push(word(rest));
        let mut depth = 0;
        for (at, letter) in rest.char_indices() {
            depth += i32::from(letter == '{') - i32::from(letter == '}');
            match (depth, letter) {
                (0, _) => break,
                (1, ',') => modules.push(word(&rest[at + 1..])),
                _ if at == 0 => modules.push(word(&rest[1..])),
                _ => {}
            }
        }
    }
    modules.retain(|module| !module.is_empty());
    modules
}

#[test]
fn imports_run_one_way() {
    assert_eq!(
        imported("use crate::{a::{x, y}, b}; crate::c::z(p, q)"),
        ["a", "b", "c"]
    );
    let rows = include_str!("../../docs/architecture.md")
        .lines()
        .filter_map(|line| line.strip_prefix("| `")?.split("` |").next());
    let mut row_of = BTreeMap::new();
    for (row, names) in rows.enumerate() {
        row_of.extend(names.split("`, `").map(|name| (name, row)));
    }
    for (path, bytes) in Folder::new().files(&format!("{ROOT}/src")) {
        let own = path.split(['/', '\\', '.']).next().unwrap();
        if path.contains("test") || ["lib", "main"].contains(&own) {
            continue;
        }
        let source = String::from_utf8(bytes).unwrap();
        let product = source.split("mod tests {").next().unwrap();
        assert!(row_of.contains_key(own), "{own} is not in the table");
        for other in imported(product) {
            let is_above = row_of.get(other).is_some_and(|row| *row < row_of[own]);
            assert!(other == own || is_above, "{path} imports {other}");
        }
    }
}

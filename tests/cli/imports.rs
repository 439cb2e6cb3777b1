//! Imports between the top-level modules run one way.

use crate::{inputs::ROOT, support::Folder};

/// A module imports only from the rows above its own.
const ROWS: [&[&str]; 11] = [
    &["base"],
    &["gpu", "mesh"],
    &["fracture"],
    &["model"],
    &["procedural", "sim", "cache"],
    &["debris"],
    &["playback"],
    &["scene", "town"],
    &["pipeline", "bench"],
    &["cli"],
    &["api"],
];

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
    let row_of = |module: &str| ROWS.iter().position(|row| row.contains(&module));
    for (path, bytes) in Folder::new().files(&format!("{ROOT}/src")) {
        let own = path.split(['/', '\\', '.']).next().unwrap();
        if path.contains("test") || path.contains("fuzzing") || ["lib", "main"].contains(&own) {
            continue;
        }
        let source = String::from_utf8(bytes).unwrap();
        let product = source.split("mod tests {").next().unwrap();
        let own_row = row_of(own).unwrap_or_else(|| panic!("{own} is in no row"));
        for other in imported(product) {
            let is_above = row_of(other).is_some_and(|row| row < own_row);
            assert!(other == own || is_above, "{path} imports {other}");
        }
    }
}

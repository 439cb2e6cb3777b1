//! Turns users' names into unique names that a format allows.

use std::collections::{HashMap, HashSet};

#[derive(Default)]
pub struct UniqueNames {
    taken: HashSet<String>,
    /// The last numeric suffix that each wanted name got.
    numbers: HashMap<String, u32>,
}

impl UniqueNames {
    pub fn without<'a>(taken: impl IntoIterator<Item = &'a str>) -> Self {
        Self {
            taken: taken.into_iter().map(str::to_owned).collect(),
            ..Self::default()
        }
    }

    pub fn distinct(&mut self, wanted: String) -> String {
        let mut name = wanted.clone();
        while !self.taken.insert(name.clone()) {
            let number = self.numbers.entry(wanted.clone()).or_insert(1);
            *number += 1;
            name = format!("{wanted}_{number}");
        }
        name
    }

    /// A name of ASCII letters, digits and underscores, with no digit first. Every USD release
    /// takes that.
    pub fn identifier(&mut self, name: &str) -> String {
        let plain = deunicode::deunicode(name)
            .trim()
            .replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        let guard = if plain.starts_with(|c: char| !c.is_ascii_digit()) {
            ""
        } else {
            "_"
        };
        self.distinct(format!("{guard}{plain}"))
    }

    /// A name for OBJ, which has no escapes: a space would end a name, `#` start a comment and `\`
    /// join two lines.
    pub fn word(&mut self, name: &str) -> String {
        self.distinct(one_word(name))
    }
}

pub fn one_word(name: &str) -> String {
    name.replace(
        |c: char| c.is_whitespace() || c.is_control() || "#\\".contains(c),
        "_",
    )
}

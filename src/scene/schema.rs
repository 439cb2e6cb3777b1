//! A JSON Schema of scenes. It is made from `docs/keys.md`, and describes keys in the manual's words.

use serde_json::{Map, Value, json};

const INDEX: &str = include_str!("../../docs/keys.md");

macro_rules! pages {
    ($($name:literal),*) => {[$((concat!("(", $name, ".md)"), include_str!(concat!("../../docs/", $name, ".md")))),*]};
}

/// Each with the end of a link to it.
const PAGES: [(&str, &str); 11] = pages!(
    "scene",
    "directing",
    "library",
    "tables",
    "meshes",
    "buildings",
    "fracture",
    "rigging",
    "street",
    "layers",
    "debris"
);

/// What the index says of one kind of table.
struct Section {
    name: &'static str,
    text: &'static str,
}

fn sections() -> impl Iterator<Item = Section> {
    INDEX
        .split("\n## ")
        .skip(1)
        .filter_map(|section| section.split_once('\n'))
        .map(|(name, text)| Section {
            name: name.trim(),
            text,
        })
}

/// The keys in the first cell of a table's row, and its last cell.
fn row(line: &str) -> Option<(impl Iterator<Item = &str>, &str)> {
    let cells = line.trim_end().strip_prefix("| ")?.strip_suffix(" |")?;
    Some((
        cells.split(" | ").next()?.split('`').skip(1).step_by(2),
        cells.rsplit(" | ").next()?,
    ))
}

fn link_targets(text: &str) -> impl Iterator<Item = &str> {
    text.split("](#")
        .skip(1)
        .filter_map(|rest| rest.split(')').next())
}

impl Section {
    fn pages(&self) -> impl Iterator<Item = &'static str> {
        PAGES
            .into_iter()
            .filter(|page| self.text.contains(page.0))
            .map(|page| page.1)
    }

    /// From the part of its pages whose heading names it, or else from their only row on that key.
    fn meaning(&self, key: &str) -> Option<&'static str> {
        let meanings = |text: &'static str| {
            text.lines()
                .filter_map(row)
                .filter_map(|(mut keys, meaning)| keys.any(|other| other == key).then_some(meaning))
        };
        let is_own = |part: &&str| {
            part.lines()
                .next()
                .is_some_and(|heading| heading.to_lowercase().contains(self.name))
        };
        let own = self
            .pages()
            .flat_map(|page| page.split("\n#"))
            .filter(is_own)
            .flat_map(meanings)
            .next();
        let all = Vec::from_iter(self.pages().flat_map(meanings));
        own.or(all.first().copied().filter(|_| all.len() == 1))
    }

    fn properties(&self) -> Map<String, Value> {
        let taken = Vec::from_iter(
            self.text
                .lines()
                .filter(|line| line.starts_with("It also takes"))
                .flat_map(link_targets),
        );
        let mut properties = Map::from_iter(
            sections()
                .filter(|section| taken.contains(&section.name))
                .flat_map(|section| section.properties()),
        );
        for (keys, value) in self.text.lines().filter_map(row) {
            for key in keys {
                let mut schema =
                    json!({ "anyOf": Value::from_iter(value.split(" or ").map(alternative)) });
                self.meaning(key)
                    .into_iter()
                    .for_each(|meaning| schema["description"] = meaning.into());
                properties.insert(key.to_owned(), schema);
            }
        }
        properties
    }
}

fn alternative(text: &str) -> Value {
    let table = link_targets(text)
        .next()
        .map(|name| json!({ "$ref": format!("#/definitions/{name}") }));
    match (text, table) {
        (_, Some(table)) if text.starts_with("named") => {
            json!({ "type": "object", "additionalProperties": table })
        }
        (_, Some(table)) if text.starts_with("list of") => {
            json!({ "type": "array", "items": table })
        }
        (_, Some(table)) => table,
        ("number" | "boolean", _) => json!({ "type": text }),
        ("whole", _) => json!({ "type": "integer" }),
        ("text", _) => json!({ "type": "string" }),
        ("list", _) => json!({ "type": "array" }),
        ("table", _) => json!({ "type": "object" }),
        ("vector", _) => {
            json!({ "type": "array", "items": { "type": "number" }, "minItems": 3, "maxItems": 3 })
        }
        _ => json!({ "const": text.trim_matches(['`', '"']) }),
    }
}

pub fn schema() -> Value {
    let definition = |section: Section| {
        (
            section.name,
            json!({ "type": "object", "properties": section.properties(), "additionalProperties": false }),
        )
    };
    json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "spalt scene",
        "allOf": [{ "$ref": "#/definitions/scene" }],
        "definitions": Value::from_iter(sections().map(definition)),
    })
}

#[cfg(test)]
mod tests;

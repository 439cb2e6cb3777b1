//! Writes `docs/keys.md` from the schema.

use std::collections::BTreeMap;

use serde_json::Value;

use super::Subschema;
use crate::scene::document::short;

const INTRODUCTION: &str = "# Every scene key

<!-- Generated from src/scene/data. To update it: SPALT_UPDATE_DOCS=1 cargo test --lib scene::schema -->

This page lists the keys at the top of a [scene](scene.md), and then those of each table in order of name.
A vector is `[x, y, z]`, and \"named\" stands for entries under names of your choice.
A range holds for each number in a value, and for the values of its keyframes.

`spalt schema` prints the same as a JSON Schema. With that saved as `spalt.json`, a first line of
`#:schema spalt.json` makes editors that use Taplo complete and check a scene.
";

pub fn page() -> String {
    let mut page = INTRODUCTION.to_owned();
    page += &section("## scene", Subschema::scene());
    let definitions = Subschema::scene().json["definitions"].as_object().unwrap();
    for (name, json) in BTreeMap::from_iter(definitions) {
        let table = Subschema::scene().child(json);
        page += &section(&format!("## {name}"), table);
        for (name, variant) in table.variants() {
            page += &section(&format!("### {name}"), variant);
        }
    }
    page
}

fn section(heading: &str, table: Subschema) -> String {
    let description = table.json["description"].as_str().unwrap_or_default();
    let mut text = format!("\n{heading}\n\n{}\n", linked(description));
    let keys = Vec::from_iter(table.keys().filter(|key| key.1.get("const").is_none()));
    if !keys.is_empty() {
        text += "\n| key | value | default | meaning |\n|---|---|---|---|\n";
    }
    for (key, json) in keys {
        let description = json["description"].as_str();
        let description = description.unwrap_or_else(|| panic!("`{key}` has no doc comment"));
        let (meaning, default) = match description.split_once(" Default: ") {
            Some((meaning, default)) => (meaning, default.trim_end_matches('.').to_owned()),
            None if table.texts("required").any(|other| other == key) => {
                (description, "required".into())
            }
            None => (
                description,
                json.get("default")
                    .map_or(String::new(), |value| format!("`{}`", toml(value))),
            ),
        };
        let schema = table.child(json);
        let mut value = forms(schema);
        if schema.range.is_some() {
            value += if schema.forms().len() > 1 { "," } else { "" };
            value += &schema.range_text();
        }
        text += &format!("| `{key}` | {value} | {default} | {meaning} |\n");
    }
    text
}

/// Turns each `docs/PAGE.md` into a link.
fn linked(text: &str) -> String {
    let mut parts = text.split("`docs/");
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |text, part| {
        let (page, rest) = part.split_once('`').unwrap();
        format!("{text}[{page}]({page}){rest}")
    })
}

fn toml(value: &Value) -> String {
    match value {
        Value::Array(items) => format!("[{}]", Vec::from_iter(items.iter().map(toml)).join(", ")),
        _ => value.as_f64().map_or_else(|| value.to_string(), short),
    }
}

fn forms(schema: Subschema) -> String {
    let mut texts = Vec::from_iter(schema.forms().into_iter().map(form));
    texts.dedup();
    texts.join(" or ")
}

fn form(form: Subschema) -> String {
    if let Some(name) = form.name {
        return format!("[{name}](#{name})");
    }
    let inner = |schema: Option<Subschema>| match schema.map(forms).unwrap_or_default() {
        text if text.contains(" or ") => format!("({text})"),
        text => text,
    };
    let choices = Vec::from_iter(form.texts("enum").map(|name| format!("`\"{name}\"`")));
    match (form.json_type(), form.fixed_length()) {
        ("boolean", _) => form
            .json
            .get("const")
            .map_or("boolean".into(), |flag| format!("`{flag}`")),
        ("integer", _) => "whole number".into(),
        ("string", _) if choices.is_empty() => "text".into(),
        ("string", _) => choices.join(" or "),
        ("array", Some(2)) => "pair".into(),
        ("array", Some(3)) => "vector".into(),
        ("array", _) => format!("list of {}", inner(form.item(0))),
        ("object", _) => format!("named {}", inner(form.entry())),
        (name, _) => name.into(),
    }
}

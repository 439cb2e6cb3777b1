//! The JSON Schema of scenes, which schemars derives from the types in `data`.
//!
//! Three keywords of our own give the wording of errors. Editors ignore them.
//! - `x-expected` completes "expected ..., found ..." for a value of the wrong form.
//! - `x-noun` completes "unknown ... `name`" for a choice of names.
//! - `x-missing` is the whole message for a required key that is left out.

#[cfg(test)]
mod reference;
#[cfg(test)]
mod tests;

use std::sync::LazyLock;

use schemars::{JsonSchema, Schema, generate::SchemaSettings, transform::RecursiveTransform};
use serde_json::Value;

use super::data;

static SCHEMA: LazyLock<Value> = LazyLock::new(|| {
    let settings = SchemaSettings::draft07().with_transform(RecursiveTransform(tidy));
    let mut schema = settings
        .into_generator()
        .into_root_schema_for::<data::Scene>();
    schema.insert("title".into(), "spalt scene".into());
    schema.to_value()
});

pub fn schema() -> Value {
    SCHEMA.clone()
}

/// Removes null, which TOML does not have, and what is of use only to readers of the Rust types.
fn tidy(schema: &mut Schema) {
    schema.remove("format");
    if schema
        .get("default")
        .is_some_and(|value| value.is_null() || value.is_object())
    {
        schema.remove("default");
    }
    if let Some(Value::String(text)) = schema.get_mut("description") {
        *text = text.replace('\n', " ");
    }
    if let Some(Value::Array(names)) = schema.get_mut("enum") {
        names.retain(|name| !name.is_null());
    }
    if let Some(types) = schema.get_mut("type")
        && let Some(own) = types.get(0)
    {
        *types = own.clone();
    }
    if let Some(Value::Array(forms)) = schema.get_mut("anyOf") {
        forms.retain(|form| form["type"] != "null");
        for form in forms.iter_mut().filter_map(Value::as_object_mut) {
            form.shift_remove("description");
        }
    }
}

/// A part of the schema, with its references followed and with what it inherits from its key.
#[derive(Clone, Copy)]
pub struct Subschema {
    pub json: &'static Value,
    /// The name of its definition, if it has one.
    pub name: Option<&'static str>,
    /// The lowest and the highest number.
    pub range: Option<[&'static Value; 2]>,
    /// The outermost `x-expected`.
    pub expected: Option<&'static str>,
}

impl Subschema {
    pub fn scene() -> Self {
        Self {
            json: &SCHEMA,
            name: None,
            range: None,
            expected: None,
        }
    }

    /// The schema of a table that a scene can contain.
    pub fn of<T: JsonSchema>() -> Self {
        let definition = SCHEMA["definitions"].get(&*T::schema_name());
        Self::scene().child(definition.expect("the type is part of a scene"))
    }

    /// The schema of one of this value's items or keys.
    pub fn child(self, json: &'static Value) -> Self {
        Self {
            name: None,
            expected: None,
            ..self
        }
        .refined(json)
    }

    /// A further schema of the same value.
    fn refined(self, json: &'static Value) -> Self {
        let range = json.get("maximum").map(|most| [&json["minimum"], most]);
        let own = Self {
            json,
            name: self.name,
            range: range.or(self.range),
            expected: self.expected.or_else(|| json["x-expected"].as_str()),
        };
        // Draft 7 allows nothing beside a reference, so one with a description is wrapped.
        if let Some(wrapped) = json["allOf"].get(0) {
            return own.refined(wrapped);
        }
        match json["$ref"]
            .as_str()
            .and_then(|path| path.rsplit('/').next())
        {
            name @ Some(key) => Self { name, ..own }.refined(&SCHEMA["definitions"][key]),
            None => own,
        }
    }

    /// Each form that the value may take.
    pub fn forms(self) -> Vec<Self> {
        match self.json["anyOf"].as_array() {
            Some(forms) => forms
                .iter()
                .flat_map(|form| self.refined(form).forms())
                .collect(),
            None => vec![self],
        }
    }

    /// The tables of which the key `type` chooses one, each with its value of that key.
    pub fn variants(self) -> impl Iterator<Item = (&'static str, Self)> + Clone {
        let variants = self.json["oneOf"].as_array().into_iter().flatten();
        variants.filter_map(move |json| {
            Some((
                json["properties"]["type"]["const"].as_str()?,
                self.child(json),
            ))
        })
    }

    /// The JSON type. It is empty where any value will do.
    pub fn json_type(self) -> &'static str {
        match self.json["type"].as_str() {
            None if self.json.get("oneOf").is_some() => "object",
            name => name.unwrap_or_default(),
        }
    }

    /// A table's keys, each with its schema as written.
    pub fn keys(self) -> impl Iterator<Item = (&'static str, &'static Value)> + Clone {
        let properties = self.json["properties"].as_object().into_iter().flatten();
        properties.map(|(key, json)| (key.as_str(), json))
    }

    /// The texts under a keyword such as `enum` or `required`.
    pub fn texts(self, keyword: &str) -> impl Iterator<Item = &'static str> + Clone + use<> {
        self.json[keyword]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(Value::as_str)
    }

    /// The schema of a list's item. It is `None` where any value will do.
    pub fn item(self, index: usize) -> Option<Self> {
        let items = &self.json["items"];
        Some(items.get(index).unwrap_or(items))
            .filter(|json| json.is_object())
            .map(|json| self.child(json))
    }

    /// The schema of a table's entries, where their names are the user's choice.
    pub fn entry(self) -> Option<Self> {
        Some(&self.json["additionalProperties"])
            .filter(|json| json.is_object())
            .map(|json| self.child(json))
    }

    /// The number of a list's items, where that is fixed.
    pub fn fixed_length(self) -> Option<u64> {
        self.json["maxItems"].as_u64()
    }

    /// Such as " from 0 to 1", or empty where there is no range.
    pub fn range_text(self) -> String {
        let text = |limit: &Value| match limit.as_f64() {
            Some(number) if limit.is_f64() => super::document::short(number),
            _ => limit.to_string(),
        };
        self.range.map_or(String::new(), |[least, most]| {
            format!(" from {} to {}", text(least), text(most))
        })
    }
}

//! A TOML file and its `--set` overrides as one tree, in which each value knows where it was written.

use std::{
    collections::BTreeMap,
    fmt::{self, Display},
    path::Path,
};

use toml::{
    Spanned,
    de::{DeTable, DeValue},
};

use crate::base::error::{Error, Result};

#[derive(Clone, Debug)]
pub struct Node {
    pub value: Value,
    pub place: Place,
}

#[derive(Clone, Debug)]
pub enum Value {
    Boolean(bool),
    Integer(i128),
    Float(f64),
    Text(String),
    Date,
    List(Vec<Node>),
    Table(Table),
}

pub type Table = BTreeMap<String, Node>;

/// What an error message starts with.
#[derive(Clone, Debug)]
pub struct Place {
    /// The file and line, or the file and `--set` argument.
    source: String,
    /// Dotted, from the top of the file.
    key: String,
    pub from_command_line: bool,
}

impl Place {
    pub fn error(&self, message: impl Display) -> Error {
        Error::input(format!("{self}: {message}"))
    }

    pub fn key(&self) -> &str {
        &self.key
    }

    /// Says which key led to bad input found elsewhere.
    pub fn blame(&self, error: Error) -> Error {
        match error {
            Error::Input(message) => self.error(message),
            failure => failure,
        }
    }

    fn child(&self, key: &str) -> Self {
        let key = match self.key.as_str() {
            "" => quoted_if_needed(key),
            parent => format!("{parent}.{}", quoted_if_needed(key)),
        };
        Self {
            key,
            ..self.clone()
        }
    }
}

impl Node {
    /// Each key that holds no table, with its value as text. Numbers that are equal read the same.
    pub fn settings(&self) -> BTreeMap<String, String> {
        match &self.value {
            Value::Table(table) if !table.is_empty() => {
                table.values().flat_map(Self::settings).collect()
            }
            _ => [(self.place.key.clone(), self.to_string())].into(),
        }
    }
}

impl Display for Node {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match &self.value {
            Value::Boolean(flag) => write!(out, "{flag}"),
            Value::Integer(whole) => write!(out, "{whole}"),
            Value::Float(number) => write!(out, "{number}"),
            Value::Text(text) => write!(out, "{text:?}"),
            Value::Date => write!(out, "a date"),
            Value::List(items) => write!(
                out,
                "[{}]",
                Vec::from_iter(items.iter().map(Self::to_string)).join(", ")
            ),
            Value::Table(table) => write!(
                out,
                "{{{}}}",
                Vec::from_iter(table.iter().map(|(key, node)| format!("{key} = {node}")))
                    .join(", ")
            ),
        }
    }
}

impl Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self.key.as_str() {
            "" => write!(formatter, "{}", self.source),
            key => write!(formatter, "{}: {key}", self.source),
        }
    }
}

fn quoted_if_needed(key: &str) -> String {
    let bare = |c: char| c.is_ascii_alphanumeric() || "_-".contains(c);
    if !key.is_empty() && key.chars().all(bare) {
        key.to_owned()
    } else {
        format!("{key:?}")
    }
}

pub fn parse(path: &Path, text: &str, overrides: &[String]) -> Result<Node> {
    let line_ends: Vec<usize> = text.match_indices('\n').map(|(at, _)| at).collect();
    let line_at = |offset: usize| line_ends.partition_point(|&end| end < offset);
    let source_at = |offset: usize| format!("{}:{}", path.display(), line_at(offset) + 1);
    let table = DeTable::parse(text).map_err(|cause| {
        let offset = cause.span().map_or(0, |span| span.start);
        let line = text.lines().nth(line_at(offset)).unwrap_or_default();
        syntax_error(&source_at(offset), line, cause.message())
    })?;
    let top = Place {
        source: path.display().to_string(),
        key: String::new(),
        from_command_line: false,
    };
    let mut root = convert(DeValue::Table(table.into_inner()), top, &source_at);
    for argument in overrides {
        apply_override(&mut root, argument)?;
    }
    Ok(root)
}

fn syntax_error(source: &str, line: &str, cause: &str) -> Error {
    let line: String = line.trim().chars().take(120).collect();
    let hint = if line.contains(['“', '”', '‘', '’']) {
        "; use straight quotes"
    } else if line.contains('\\') {
        "; write paths with /, or in 'single quotes'"
    } else if line.contains(|c: char| c.is_whitespace() && !c.is_ascii()) {
        "; replace the non-breaking space with a plain one"
    } else {
        ""
    };
    let line = line.replace(char::is_control, " ");
    Error::input(format!(
        "{source}: this is not valid TOML: {cause}{hint}\n    {line}"
    ))
}

fn convert(value: DeValue, place: Place, source_at: &dyn Fn(usize) -> String) -> Node {
    let inner = |value: Spanned<DeValue>, offset: usize, place: Place| {
        let source = source_at(offset);
        convert(value.into_inner(), Place { source, ..place }, source_at)
    };
    let value = match value {
        DeValue::Boolean(flag) => Value::Boolean(flag),
        DeValue::Integer(digits) => i128::from_str_radix(digits.as_str(), digits.radix())
            .map_or(Value::Float(f64::INFINITY), Value::Integer),
        DeValue::Float(digits) => Value::Float(digits.as_str().parse().unwrap_or(f64::NAN)),
        DeValue::String(text) => Value::Text(text.into_owned()),
        DeValue::Datetime(_) => Value::Date,
        DeValue::Array(items) => {
            let items = items.into_iter().map(|item| {
                let offset = item.span().start;
                inner(item, offset, place.clone())
            });
            Value::List(items.collect())
        }
        DeValue::Table(entries) => {
            let entries = entries.into_iter().map(|(key, item)| {
                let node = inner(item, key.span().start, place.child(key.get_ref()));
                (key.into_inner().into_owned(), node)
            });
            Value::Table(entries.collect())
        }
    };
    Node { value, place }
}

/// The value replaces what stood at the key, a whole table too. Tables on the way are made.
fn apply_override(root: &mut Node, argument: &str) -> Result<()> {
    let source = format!("{} with --set {argument}", root.place.source);
    let mut place = Place {
        source: source.clone(),
        key: String::new(),
        from_command_line: true,
    };
    let (keys, text) = split_override(argument).ok_or_else(|| {
        place.error("expected KEY=VALUE, such as object.wall.fracture.pieces=500")
    })?;
    let mut node = root;
    for key in keys {
        let Value::Table(table) = &mut node.value else {
            let message = format!("this has no key `{key}`; set the whole value");
            return Err(place.error(message));
        };
        place = place.child(&key);
        node = table.entry(key).or_insert_with(|| Node {
            value: Value::Table(Table::new()),
            place: place.clone(),
        });
    }
    let value = override_value(text).map_err(|cause| place.error(cause))?;
    *node = convert(value, place, &|_| source.clone());
    Ok(())
}

/// A quoted key may hold `=`, so the key ends at the first one that leaves it valid.
fn split_override(argument: &str) -> Option<(Vec<String>, &str)> {
    argument.match_indices('=').find_map(|(at, _)| {
        let keys = dotted_keys(&argument[..at])?;
        Some((keys, argument[at + 1..].trim()))
    })
}

fn dotted_keys(text: &str) -> Option<Vec<String>> {
    let assignment = format!("{text}=0");
    let mut value = DeValue::Table(DeTable::parse(&assignment).ok()?.into_inner());
    let mut keys = Vec::new();
    while let DeValue::Table(table) = value {
        let (key, inner) = table.into_iter().next()?;
        keys.push(key.into_inner().into_owned());
        value = inner.into_inner();
    }
    (!text.contains('\n')).then_some(keys)
}

fn override_value(text: &str) -> std::result::Result<DeValue<'_>, String> {
    match DeValue::parse(text) {
        Ok(value) => Ok(value.into_inner()),
        Err(_) if text.is_empty() => Err("give a value after the =".into()),
        // The shell takes the quotes off `material="steel"`.
        Err(_) if !text.starts_with(['"', '\'', '[', '{']) => Ok(DeValue::String(text.into())),
        Err(cause) => Err(format!("this is not a TOML value: {}", cause.message())),
    }
}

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

use super::data::{self, limits::Range};
use crate::base::{
    error::{Error, Result},
    input::read_input_within,
    text,
};

const MAX_SCENE_BYTES: u64 = 256 << 20;
const NOT_UTF8: &str = "this is not UTF-8 text; save the scene as UTF-8";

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

/// Where a value was written. An error message starts with this.
#[derive(Clone)]
pub struct Place {
    /// The file and line, or the file and `--set` argument.
    source: String,
    /// The dotted key, from the top of the file.
    key: String,
    pub from_command_line: bool,
}

impl Place {
    fn top(path: &Path) -> Self {
        Self {
            source: path.display().to_string(),
            key: String::new(),
            from_command_line: false,
        }
    }

    pub fn error(&self, message: impl Display) -> Error {
        Error::input(format!("{self}: {message}"))
    }

    /// The error for a name that is none of the `known` ones.
    pub fn unknown<'a>(
        &self,
        kind: &str,
        name: &str,
        known: impl IntoIterator<Item = &'a str> + Clone,
    ) -> Error {
        let advice = did_you_mean(name, known.clone()).unwrap_or_else(|| {
            let known: Vec<&str> = known.into_iter().collect();
            format!("choose from {}", known.join(", "))
        });
        self.error(format!("unknown {kind} `{name}`; {advice}"))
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
    pub fn get(&self, key: &str) -> Option<&Node> {
        match &self.value {
            Value::Table(table) => table.get(key),
            _ => None,
        }
    }

    pub fn has(&self, key: &str) -> bool {
        self.get(key).is_some()
    }

    /// A table's keys with their values. Any other value has none.
    pub fn entries(&self) -> impl Iterator<Item = (&str, &Node)> {
        let table = match &self.value {
            Value::Table(table) => Some(table),
            _ => None,
        };
        table
            .into_iter()
            .flatten()
            .map(|(key, node)| (key.as_str(), node))
    }

    /// Takes a key out of a table.
    pub fn remove(&mut self, key: &str) {
        if let Value::Table(table) = &mut self.value {
            table.remove(key);
        }
    }

    /// The node to blame for a key: its value, or the table where the key is left out.
    pub fn at(&self, key: &str) -> &Node {
        self.get(key).unwrap_or(self)
    }

    /// The node to blame for a list's item: that item, or the single value that stands for a list.
    pub fn item(&self, index: usize) -> &Node {
        match &self.value {
            Value::List(items) => items.get(index).unwrap_or(self),
            _ => self,
        }
    }

    /// Where one of a table's keys was written, or else the table.
    pub fn place_of(&self, key: &str) -> &Place {
        &self.at(key).place
    }

    /// Checks this node's number against a range that the schema cannot state.
    pub fn check_range(&self, number: f64, range: &Range) -> Result<f64> {
        if range.contains(&number) {
            return Ok(number);
        }
        let (least, most) = (short(*range.start()), short(*range.end()));
        Err(self.expected(&format!("a number from {least} to {most}")))
    }

    pub fn expected(&self, what: &str) -> Error {
        let found = match &self.value {
            Value::Boolean(flag) => flag.to_string(),
            Value::Integer(whole) => whole.to_string(),
            Value::Float(number) => short(*number),
            Value::Text(text) => format!("the text {text:?}"),
            Value::Date => "a date".into(),
            Value::List(items) => format!("a list of {}", items.len()),
            Value::Table(_) => "a table".into(),
        };
        self.place.error(format!("expected {what}, found {found}"))
    }

    /// Refuses keys and texts with bytes that could not be decoded. Comments may have any.
    fn check_encoding(&self) -> Result<()> {
        let is_garbled = |text: &str| text.contains(char::REPLACEMENT_CHARACTER);
        let error = |node: &Node| Error::input(format!("{}: {NOT_UTF8}", node.place.source));
        match &self.value {
            Value::Text(text) if is_garbled(text) => Err(error(self)),
            Value::List(items) => items.iter().try_for_each(Self::check_encoding),
            _ => self
                .entries()
                .try_for_each(|(key, node)| match is_garbled(key) {
                    true => Err(error(node)),
                    false => node.check_encoding(),
                }),
        }
    }

    /// Lists every dotted key that holds no table, with its value as text. Numbers that are equal read the same.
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

/// Leaves out the file and line, since the cache key of a cut is made from debug output.
impl fmt::Debug for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.key)
    }
}

pub fn did_you_mean<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<String> {
    let lower = name.to_lowercase();
    let likeness = |other: &str| strsim::jaro_winkler(&lower, &other.to_lowercase());
    known
        .into_iter()
        .filter(|&other| other != name && likeness(other) > 0.8)
        .max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
        .map(|nearest| format!("did you mean `{nearest}`?"))
}

/// Writes a very large or very small number with an exponent.
pub fn short(number: f64) -> String {
    if number == 0.0 || (1e-4..1e6).contains(&number.abs()) {
        number.to_string()
    } else {
        format!("{number:e}")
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

pub fn read_text(path: &Path) -> Result<String> {
    let bytes = read_input_within(path, MAX_SCENE_BYTES)?;
    let text = text::decode_checked(&bytes).map_err(|cause| Error::in_file(path, cause))?;
    Ok(text.into_owned())
}

/// The document of a scene that was made in code. Its places have keys, and no lines.
pub fn from_data(path: &Path, scene: &data::Scene) -> Result<Node> {
    let text = toml::to_string(scene).map_err(|cause| Error::in_file(path, cause))?;
    let table = DeTable::parse(&text).map_err(|cause| Error::in_file(path, cause.message()))?;
    let source = |_| path.display().to_string();
    Ok(convert(
        DeValue::Table(table.into_inner()),
        Place::top(path),
        &source,
    ))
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
    let mut root = convert(
        DeValue::Table(table.into_inner()),
        Place::top(path),
        &source_at,
    );
    root.check_encoding()?;
    for argument in overrides {
        apply_override(&mut root, argument)?;
    }
    Ok(root)
}

fn syntax_error(source: &str, line: &str, cause: &str) -> Error {
    let mut before_comment = line.chars().take_while(|&c| c != '#');
    if before_comment.any(|c| c == char::REPLACEMENT_CHARACTER) {
        return Error::input(format!("{source}: {NOT_UTF8}"));
    }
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

//! Typed, range-checked values out of a document's nodes.

use std::ops::RangeInclusive;

use glam::DVec3;

use super::document::{Node, Place, Table, Value};
use crate::base::error::{Error, Result};

pub type Range = RangeInclusive<f64>;

impl Node {
    pub fn boolean(&self) -> Result<bool> {
        match self.value {
            Value::Boolean(flag) => Ok(flag),
            _ => Err(self.expected("true or false")),
        }
    }

    pub fn text(&self) -> Result<&str> {
        match &self.value {
            Value::Text(text) => Ok(text),
            _ => Err(self.expected("text in quotes")),
        }
    }

    pub fn number(&self, range: Range) -> Result<f64> {
        match self.value {
            Value::Float(number) if range.contains(&number) => Ok(number),
            Value::Integer(whole) if range.contains(&(whole as f64)) => Ok(whole as f64),
            _ => {
                let (least, most) = (short(*range.start()), short(*range.end()));
                Err(self.expected(&format!("a number from {least} to {most}")))
            }
        }
    }

    /// A float such as `1e5` is taken where it is whole.
    pub fn whole<T>(&self, range: RangeInclusive<T>) -> Result<T>
    where
        T: TryFrom<i128> + PartialOrd + std::fmt::Display,
    {
        let whole = match self.value {
            Value::Integer(whole) => Some(whole),
            Value::Float(number) if number.fract() == 0.0 => Some(number as i128),
            _ => None,
        };
        let whole = whole.and_then(|whole| T::try_from(whole).ok());
        whole.filter(|whole| range.contains(whole)).ok_or_else(|| {
            let (least, most) = (range.start(), range.end());
            self.expected(&format!("a whole number from {least} to {most}"))
        })
    }

    /// It is not empty.
    pub fn list(&self, what: &str) -> Result<&[Node]> {
        match &self.value {
            Value::List(items) if !items.is_empty() => Ok(items),
            _ => Err(self.expected(what)),
        }
    }

    /// One text, or a list of them.
    pub fn texts(&self, what: &str) -> Result<Vec<(&str, &Node)>> {
        let items = if matches!(self.value, Value::Text(_)) {
            std::slice::from_ref(self)
        } else {
            self.list(what)?
        };
        items.iter().map(|item| Ok((item.text()?, item))).collect()
    }

    pub fn choice<T: Copy>(&self, kind: &str, choices: &[(&str, T)]) -> Result<T> {
        let name = self.text()?;
        let found = choices.iter().find(|choice| choice.0 == name);
        found
            .map(|choice| choice.1)
            .ok_or_else(|| self.unknown(kind, name, choices.iter().map(|choice| choice.0)))
    }

    /// Where one of a table's keys was written, or else the table.
    pub fn place_of(&self, key: &str) -> &Place {
        &self.get(key).unwrap_or(self).place
    }

    pub fn triple<T>(&self, read: impl Fn(&Node) -> Result<T>) -> Result<[T; 3]> {
        if let Value::List(items) = &self.value
            && let [x, y, z] = items.as_slice()
        {
            return Ok([read(x)?, read(y)?, read(z)?]);
        }
        Err(self.expected("three numbers, such as [1, 2, 3]"))
    }

    pub fn vector(&self, range: Range) -> Result<DVec3> {
        self.triple(|item| item.number(range.clone()))
            .map(DVec3::from_array)
    }

    /// `[LEAST, MOST]`, or one number for both.
    pub fn span(&self, range: Range) -> Result<[f64; 2]> {
        let Value::List(items) = &self.value else {
            return Ok([self.number(range)?; 2]);
        };
        let numbers: Vec<f64> = items
            .iter()
            .map(|item| item.number(range.clone()))
            .collect::<Result<_>>()?;
        match numbers[..] {
            [least, most] if least <= most => Ok([least, most]),
            _ => Err(self.expected("[LEAST, MOST], in that order")),
        }
    }

    /// A table whose keys are names of the user's choice.
    pub fn named_tables(&self, example: &str) -> Result<&Table> {
        let advice = format!("named tables, such as {example}");
        let Value::Table(table) = &self.value else {
            return Err(self.expected(&advice));
        };
        let is_table = |node: &&Node| matches!(node.value, Value::Table(_));
        match table.values().find(|node| !is_table(node)) {
            Some(stray) => Err(stray.expected(&advice)),
            None => Ok(table),
        }
    }

    /// Reads a table with fixed keys. Any that `read` does not ask for is an error.
    pub fn table<'a, T>(&'a self, read: impl FnOnce(&mut Keys<'a>) -> Result<T>) -> Result<T> {
        let mut keys = Keys::of(self);
        let value = read(&mut keys)?;
        let Value::Table(table) = &self.value else {
            let known = keys.known.join(", ");
            return Err(self.expected(&format!("a table {{ ... }} with keys out of {known}")));
        };
        match table
            .iter()
            .find(|(key, _)| !keys.known.contains(&key.as_str()))
        {
            Some((key, node)) => Err(match home_of(key) {
                Some(home) => node
                    .place
                    .error(format!("unknown key `{key}` here; it belongs {home}")),
                None => node.unknown("key", key, keys.known),
            }),
            None => Ok(value),
        }
    }

    /// As `table`, but `true` is an empty table and `false` is none.
    pub fn optional_table<'a, T>(
        &'a self,
        read: impl FnOnce(&mut Keys<'a>) -> Result<T>,
    ) -> Result<Option<T>> {
        match self.value {
            Value::Boolean(wanted) => wanted.then(|| read(&mut Keys::of(self))).transpose(),
            _ => self.table(read).map(Some),
        }
    }

    pub fn get(&self, key: &str) -> Option<&Node> {
        match &self.value {
            Value::Table(table) => table.get(key),
            _ => None,
        }
    }

    /// An entry of a table whose name is within two slips of `key`.
    pub fn misspelling_of(&self, key: &str) -> Option<(&String, &Node)> {
        let Value::Table(table) = &self.value else {
            return None;
        };
        table
            .iter()
            .find(|(name, _)| strsim::damerau_levenshtein(name, key) <= 2)
    }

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
        self.place
            .error(format!("unknown {kind} `{name}`; {advice}"))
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
}

/// A table being read. Each method gives `None` where its key is absent.
pub struct Keys<'a> {
    table: &'a Node,
    known: Vec<&'static str>,
}

impl<'a> Keys<'a> {
    fn of(table: &'a Node) -> Self {
        Self {
            table,
            known: Vec::new(),
        }
    }

    pub fn node(&mut self, key: &'static str) -> Option<&'a Node> {
        self.known.push(key);
        self.table.get(key)
    }

    pub fn read<T>(
        &mut self,
        key: &'static str,
        read: impl FnOnce(&'a Node) -> Result<T>,
    ) -> Result<Option<T>> {
        self.node(key).map(read).transpose()
    }

    /// The `[KEY.NAME]` tables, in order of name.
    pub fn tables<T>(
        &mut self,
        key: &'static str,
        read: impl Fn(&str, &Node) -> Result<T>,
    ) -> Result<Vec<T>> {
        let tables = self.read(key, |node| node.named_tables(&format!("[{key}.NAME]")))?;
        tables
            .into_iter()
            .flatten()
            .map(|(name, table)| read(name, table))
            .collect()
    }

    pub fn number(&mut self, key: &'static str, range: Range) -> Result<Option<f64>> {
        self.read(key, |node| node.number(range))
    }

    pub fn vector(&mut self, key: &'static str, range: Range) -> Result<Option<DVec3>> {
        self.read(key, |node| node.vector(range))
    }

    pub fn colour(&mut self) -> Result<Option<[f32; 3]>> {
        let colour = self.vector("colour", 0.0..=1.0)?;
        Ok(colour.map(|colour| colour.as_vec3().into()))
    }
}

/// For the keys that people most often write in the wrong table.
fn home_of(key: &str) -> Option<&'static str> {
    Some(match key {
        "fps" | "frames" | "start_frame" | "seed" | "gravity" | "ground" | "strengthen"
        | "preroll" | "time_scale" => "at the top of the file, above the first [table]",
        "step_rate" | "substeps" | "sleep" => "in [solver]",
        "density" | "restitution" | "colour" => "in a [material.NAME] table",
        "friction" | "young" | "tensile" | "shear" | "compressive" | "reinforcement" => {
            "in a [material.NAME] table, or a [zone.NAME]"
        }
        "footprint" | "storeys" | "roof" => "in an object's building = { ... }",
        "pieces" | "pattern" | "cells" | "again" | "impact" | "grain" | "brick" => {
            "in an object's fracture = { ... }"
        }
        _ => return None,
    })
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

fn short(number: f64) -> String {
    if number == 0.0 || (1e-4..1e6).contains(&number.abs()) {
        number.to_string()
    } else {
        format!("{number:e}")
    }
}

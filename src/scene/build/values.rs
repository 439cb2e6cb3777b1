//! Small conversions that the readers of all tables share.
//!
//! A reader takes a table twice: as typed `keys`, which give the values, and as the document's
//! `table`, which says where each was written.

use glam::DVec3;

use super::{
    data,
    document::{Node, Place},
};
use crate::base::error::Result;

/// A name that is looked up once the model is built, with the place to blame if it is not found.
#[derive(Clone, Debug)]
pub struct Reference {
    pub name: String,
    pub place: Place,
}

impl Reference {
    pub fn new(name: &str, node: &Node) -> Self {
        Self {
            name: name.to_owned(),
            place: node.place.clone(),
        }
    }

    pub fn optional(name: &Option<String>, node: &Node) -> Option<Self> {
        name.as_ref().map(|name| Self::new(name, node))
    }

    pub fn all(names: &Option<data::Names>, node: &Node) -> Vec<Self> {
        names_in(names, node)
            .map(|(name, node)| Self::new(name, node))
            .collect()
    }

    pub fn unknown<'a>(
        &self,
        kind: &str,
        known: impl IntoIterator<Item = &'a str> + Clone,
    ) -> crate::base::error::Error {
        self.place.unknown(kind, &self.name, known)
    }
}

/// Reads the `[KEY.NAME]` tables under `node`, in order of name.
pub fn read_each<K, T>(
    tables: &data::Named<K>,
    node: &Node,
    read: impl Fn(&str, &K, &Node) -> Result<T>,
) -> Result<Vec<T>> {
    tables
        .iter()
        .map(|(name, keys)| read(name, keys, node.at(name)))
        .collect()
}

/// Pairs each name with its node.
pub fn names_in<'a>(
    names: &'a Option<data::Names>,
    node: &'a Node,
) -> impl Iterator<Item = (&'a str, &'a Node)> {
    let names = names.iter().flat_map(data::Names::as_slice);
    names
        .enumerate()
        .map(|(index, name)| (name.as_str(), node.item(index)))
}

pub fn interval(value: data::Interval, node: &Node) -> Result<[f64; 2]> {
    match value {
        data::Interval::Value(both) => Ok([both; 2]),
        data::Interval::Between([least, most]) if least <= most => Ok([least, most]),
        _ => Err(node.expected("[LEAST, MOST], in that order")),
    }
}

pub fn rgb(colour: data::Vector) -> [f32; 3] {
    DVec3::from(colour).as_vec3().into()
}

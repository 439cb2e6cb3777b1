//! The forms of value that many keys share.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::limits::{POSITION, within};

/// `[x, y, z]`.
pub type Vector = [f64; 3];

/// Values under names of the user's choice, in order of name.
pub type Named<T> = std::collections::BTreeMap<String, T>;

/// A name, or a list of names.
pub type Names = OneOrList<String>;

/// One value, or a list that is not empty.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
#[schemars(inline)]
pub enum OneOrList<T> {
    One(T),
    List(#[schemars(length(min = 1))] Vec<T>),
}

impl<T> OneOrList<T> {
    pub fn as_slice(&self) -> &[T] {
        match self {
            Self::One(value) => std::slice::from_ref(value),
            Self::List(values) => values,
        }
    }
}

/// A value, `true` for its defaults, or `false` for none.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
#[schemars(inline)]
pub enum Toggle<T> {
    Flag(bool),
    Value(T),
}

impl<T: Clone + Default> Toggle<T> {
    pub fn enabled(&self) -> Option<T> {
        match self {
            Self::Flag(is_on) => is_on.then(T::default),
            Self::Value(value) => Some(value.clone()),
        }
    }
}

/// A value, or `false` for none, with which `--set` can take the value away.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
#[schemars(inline)]
pub enum OrFalse<T> {
    Off(Exactly<false>),
    Value(T),
}

impl<T> OrFalse<T> {
    pub fn enabled(&self) -> Option<&T> {
        match self {
            Self::Off(_) => None,
            Self::Value(value) => Some(value),
        }
    }
}

/// A table, or `true` for its defaults.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
#[schemars(inline)]
pub enum OrTrue<T> {
    Defaults(Exactly<true>),
    Value(T),
}

impl<T: Clone + Default> OrTrue<T> {
    pub fn value(&self) -> T {
        match self {
            Self::Defaults(_) => T::default(),
            Self::Value(value) => value.clone(),
        }
    }
}

/// One of `true` and `false`, where the other has no meaning.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "bool", into = "bool")]
#[schemars(inline, extend("const" = FLAG))]
pub struct Exactly<const FLAG: bool>;

impl<const FLAG: bool> TryFrom<bool> for Exactly<FLAG> {
    type Error = String;

    fn try_from(flag: bool) -> Result<Self, String> {
        (flag == FLAG)
            .then_some(Self)
            .ok_or_else(|| format!("expected {FLAG}"))
    }
}

impl<const FLAG: bool> From<Exactly<FLAG>> for bool {
    fn from(_: Exactly<FLAG>) -> Self {
        FLAG
    }
}

/// `[least, most]`, or one number for both.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
#[schemars(inline)]
pub enum Interval {
    Value(f64),
    Between(#[schemars(extend("x-expected" = "[LEAST, MOST], in that order"))] [f64; 2]),
}

/// `[x, z]` on the ground, or `[x, y, z]`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
#[schemars(inline)]
pub enum Point {
    OnGround([f64; 2]),
    InSpace(Vector),
}

/// A list of points, a CSV or PLY file of them, or a model file with one curve. One that ends where it starts is closed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
#[schemars(inline, extend("x-expected" = "a list of points, or a file's name"))]
pub enum Polyline {
    File(String),
    Points(#[schemars(length(min = 1), transform = within(POSITION))] Vec<Point>),
}

//! The values of a USD layer, and what both of its file formats are told.

use std::{borrow::Cow, io};

use bytemuck::Pod;
use glam::{DVec2, DVec3, Quat, Vec2, Vec3, Vec4};

/// Each has the number that the binary format knows it by.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Int = 3,
    Int64 = 5,
    Float = 8,
    Double = 9,
    Quat = 17,
    Double2 = 19,
    Float2 = 20,
    Double3 = 23,
    Float3 = 24,
    Float4 = 28,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Wording {
    Text = 10,
    Token = 11,
    Asset = 12,
}

#[derive(Clone)]
pub enum Value<'a> {
    Bool(bool),
    Number(Kind, Vec<u8>),
    Numbers(Kind, Cow<'a, [u8]>),
    Word(Wording, String),
    Words(Wording, Vec<String>),
    /// Each entry has a type.
    Dictionary(Vec<(&'static str, &'static str, Value<'a>)>),
    /// A list to put before those of weaker layers.
    Prepended(&'static str),
}

pub trait Number: Pod {
    const KIND: Kind;
}

macro_rules! numbers {
    ($($rust:ty => $kind:ident),*) => {$(impl Number for $rust { const KIND: Kind = Kind::$kind; })*};
}

numbers!(i32 => Int, i64 => Int64, f32 => Float, f64 => Double, Quat => Quat, DVec2 => Double2, Vec2 => Float2, DVec3 => Double3, Vec3 => Float3, Vec4 => Float4);

pub type Metadata<'a> = Vec<(&'static str, Value<'a>)>;
pub type Samples<'a> = Box<dyn Iterator<Item = io::Result<(f64, Value<'a>)>> + 'a>;

pub struct Attribute<'a> {
    pub name: String,
    /// Such as `point3f[]`.
    pub kind: &'static str,
    pub is_uniform: bool,
    pub is_custom: bool,
    pub interpolation: Option<&'static str>,
    pub content: Content<'a>,
}

pub enum Content<'a> {
    /// It has no value in this layer.
    Declared,
    Fixed(Value<'a>),
    /// In rising order of time.
    Sampled(Samples<'a>),
    /// The path of another attribute.
    Connected(String),
}

/// A prim's attributes come before its children.
pub trait Layer {
    /// Without a `kind`, it only adds to a prim of another layer.
    fn open(&mut self, name: &str, kind: Option<&str>, metadata: Metadata) -> io::Result<()>;

    fn attribute(&mut self, attribute: Attribute) -> io::Result<()>;

    fn relationship(&mut self, name: &str, target: &str) -> io::Result<()>;

    /// These properties of the open prim come before its others.
    fn put_first(&mut self, names: Vec<String>) -> io::Result<()>;

    fn close(&mut self) -> io::Result<()>;

    fn finish(&mut self) -> io::Result<()>;
}

impl Kind {
    /// The bytes of a component, and how many components there are.
    pub fn layout(self) -> [usize; 2] {
        match self {
            Self::Int | Self::Float => [4, 1],
            Self::Int64 | Self::Double => [8, 1],
            Self::Float2 => [4, 2],
            Self::Double2 => [8, 2],
            Self::Float3 => [4, 3],
            Self::Double3 => [8, 3],
            Self::Quat | Self::Float4 => [4, 4],
        }
    }
}

impl<'a> Value<'a> {
    pub fn number<T: Number>(value: T) -> Self {
        Self::Number(T::KIND, bytemuck::bytes_of(&value).to_vec())
    }

    pub fn numbers<T: Number>(values: &'a [T]) -> Self {
        Self::Numbers(T::KIND, Cow::Borrowed(bytemuck::cast_slice(values)))
    }

    pub fn collected<T: Number>(values: impl IntoIterator<Item = T>) -> Self {
        Self::Numbers(
            T::KIND,
            Cow::Owned(bytemuck::cast_slice(&Vec::from_iter(values)).to_vec()),
        )
    }

    pub fn token(text: &str) -> Self {
        Self::Word(Wording::Token, text.to_owned())
    }

    pub fn text(text: &str) -> Self {
        Self::Word(Wording::Text, text.to_owned())
    }
}

impl<'a> Attribute<'a> {
    pub fn new(name: &str, kind: &'static str, content: Content<'a>) -> Self {
        Self {
            name: name.to_owned(),
            kind,
            is_uniform: false,
            is_custom: name.starts_with("userProperties:"),
            interpolation: None,
            content,
        }
    }

    pub fn fixed(name: &str, kind: &'static str, value: Value<'a>) -> Self {
        Self::new(name, kind, Content::Fixed(value))
    }

    pub fn uniform_token(name: &str, token: &str) -> Self {
        Self {
            is_uniform: true,
            ..Self::fixed(name, "token", Value::token(token))
        }
    }

    pub fn per(self, interpolation: &'static str) -> Self {
        Self {
            interpolation: Some(interpolation),
            ..self
        }
    }
}

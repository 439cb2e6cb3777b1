//! The values of a USD layer, and the interface that both of its file formats implement.

use std::{borrow::Cow, io};

use bytemuck::Pod;
use glam::{DVec2, DVec3, Quat, Vec2, Vec3, Vec4};

/// Numeric types. The discriminants are the binary format's type codes.
#[derive(Clone, Copy, PartialEq)]
pub enum NumberType {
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

/// String types. The discriminants are the binary format's type codes.
#[derive(Clone, Copy, PartialEq)]
pub enum StringType {
    String = 10,
    Token = 11,
    Asset = 12,
}

#[derive(Clone)]
pub enum Value<'a> {
    Bool(bool),
    Number(NumberType, Vec<u8>),
    Array(NumberType, Cow<'a, [u8]>),
    String(StringType, String),
    Strings(StringType, Vec<String>),
    /// Each entry is a type name, a key and a value.
    Dictionary(Vec<(&'static str, &'static str, Value<'a>)>),
    /// A token list op, which prepends to the lists of weaker layers.
    Prepended(&'static str),
}

pub trait Number: Pod {
    const KIND: NumberType;
}

macro_rules! numbers {
    ($($rust:ty => $kind:ident),*) => {$(impl Number for $rust { const KIND: NumberType = NumberType::$kind; })*};
}

numbers!(i32 => Int, i64 => Int64, f32 => Float, f64 => Double, Quat => Quat, DVec2 => Double2, Vec2 => Float2, DVec3 => Double3, Vec3 => Float3, Vec4 => Float4);

pub type Metadata<'a> = Vec<(&'static str, Value<'a>)>;
pub type Samples<'a> = Box<dyn Iterator<Item = io::Result<(f64, Value<'a>)>> + 'a>;

pub struct Attribute<'a> {
    pub name: String,
    /// The USD type name, such as `point3f[]`.
    pub type_name: &'static str,
    pub is_uniform: bool,
    pub is_custom: bool,
    pub interpolation: Option<&'static str>,
    pub content: Content<'a>,
}

pub enum Content<'a> {
    /// The attribute has no value in this layer.
    Declared,
    Default(Value<'a>),
    /// Time samples, in order of time.
    TimeSamples(Samples<'a>),
    /// A connection to the attribute at this path.
    Connected(String),
}

/// A writer of one USD layer. A prim's attributes must come before its children.
pub trait Layer {
    /// Opens a prim. If `type_name` is `None` it is an `over`, which only adds to a prim of another
    /// layer.
    fn open(&mut self, name: &str, type_name: Option<&str>, metadata: Metadata) -> io::Result<()>;

    fn attribute(&mut self, attribute: Attribute) -> io::Result<()>;

    fn relationship(&mut self, name: &str, target: &str) -> io::Result<()>;

    /// Sets `propertyOrder`, so that these properties of the open prim come before its others.
    fn set_property_order(&mut self, names: Vec<String>) -> io::Result<()>;

    fn close(&mut self) -> io::Result<()>;

    fn finish(&mut self) -> io::Result<()>;
}

impl NumberType {
    /// The size of a component in bytes, and the number of components.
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
        Self::Array(T::KIND, Cow::Borrowed(bytemuck::cast_slice(values)))
    }

    pub fn array_from_iter<T: Number>(values: impl IntoIterator<Item = T>) -> Self {
        Self::Array(
            T::KIND,
            Cow::Owned(bytemuck::cast_slice(&Vec::from_iter(values)).to_vec()),
        )
    }

    pub fn token(text: &str) -> Self {
        Self::String(StringType::Token, text.to_owned())
    }

    pub fn text(text: &str) -> Self {
        Self::String(StringType::String, text.to_owned())
    }
}

impl<'a> Attribute<'a> {
    pub fn new(name: &str, type_name: &'static str, content: Content<'a>) -> Self {
        Self {
            name: name.to_owned(),
            type_name,
            is_uniform: false,
            is_custom: name.starts_with("userProperties:"),
            interpolation: None,
            content,
        }
    }

    pub fn with_default(name: &str, type_name: &'static str, value: Value<'a>) -> Self {
        Self::new(name, type_name, Content::Default(value))
    }

    pub fn uniform_token(name: &str, token: &str) -> Self {
        Self {
            is_uniform: true,
            ..Self::with_default(name, "token", Value::token(token))
        }
    }

    pub fn with_interpolation(self, interpolation: &'static str) -> Self {
        Self {
            interpolation: Some(interpolation),
            ..self
        }
    }
}

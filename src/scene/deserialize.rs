//! Fills the types of `data` from a document.

use schemars::JsonSchema;
use serde::{
    Deserializer,
    de::{
        DeserializeOwned, Error as _, IntoDeserializer, Visitor,
        value::{Error, MapDeserializer, SeqDeserializer},
    },
    forward_to_deserialize_any,
};

use super::{
    data,
    document::{Node, Value},
    schema::Subschema,
    validate::validate,
};
use crate::base::error;

pub fn read_scene(root: &Node) -> error::Result<data::Scene> {
    read(root, Subschema::scene())
}

/// Reads one table of a scene on its own.
pub fn read_table<T: DeserializeOwned + JsonSchema>(table: &Node) -> error::Result<T> {
    read(table, Subschema::of::<T>())
}

fn read<T: DeserializeOwned>(node: &Node, schema: Subschema) -> error::Result<T> {
    validate(node, schema)?;
    T::deserialize(node).map_err(|cause| node.place.error(cause))
}

impl<'de> Deserializer<'de> for &'de Node {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match &self.value {
            Value::Boolean(flag) => visitor.visit_bool(*flag),
            Value::Integer(whole) => visit_whole(*whole, visitor),
            // A count may be written as `1e5`. A field of floats gets the same value back.
            Value::Float(number) if (*number as u64 as f64).to_bits() == number.to_bits() => {
                visitor.visit_u64(*number as u64)
            }
            Value::Float(number) if (*number as i64 as f64).to_bits() == number.to_bits() => {
                visitor.visit_i64(*number as i64)
            }
            Value::Float(number) => visitor.visit_f64(*number),
            Value::Text(text) => visitor.visit_borrowed_str(text),
            Value::Date => Err(Error::custom("no key takes a date")),
            Value::List(items) => SeqDeserializer::new(items.iter()).deserialize_any(visitor),
            Value::Table(_) => MapDeserializer::new(self.entries()).deserialize_any(visitor),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_some(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        match &self.value {
            Value::Text(name) => visitor.visit_enum(name.as_str().into_deserializer()),
            _ => self.deserialize_any(visitor),
        }
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf unit unit_struct
        newtype_struct seq tuple tuple_struct map struct identifier ignored_any
    }
}

fn visit_whole<'de, V: Visitor<'de>>(whole: i128, visitor: V) -> Result<V::Value, Error> {
    match (u64::try_from(whole), i64::try_from(whole)) {
        (Ok(whole), _) => visitor.visit_u64(whole),
        (_, Ok(whole)) => visitor.visit_i64(whole),
        _ => visitor.visit_f64(whole as f64),
    }
}

impl<'de> IntoDeserializer<'de> for &'de Node {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

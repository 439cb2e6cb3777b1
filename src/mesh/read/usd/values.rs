//! A prim's attributes as plain numbers and text, whatever their precision.

use glam::{DAffine3, DMat4, DQuat, DVec3, Vec4};
use openusd::{
    sdf::{self, Value},
    usd::{Prim, TimeCode},
};

use super::Parsed;
use crate::mesh::scene::{Primvar, Scope};

/// A prim at a time code. An attribute that is missing gives an empty list, or empty text.
#[derive(Clone, Copy)]
pub struct Values<'a> {
    pub prim: &'a Prim,
    pub time: f64,
}

pub fn described(cause: impl std::fmt::Display) -> String {
    format!("{cause:#}")
}

pub fn affine(matrix: &[f64; 16]) -> DAffine3 {
    DAffine3::from_mat4(DMat4::from_cols_array(matrix))
}

pub fn text(value: Value) -> Option<String> {
    match value {
        Value::Token(own) => Some(own.into()),
        Value::String(own) => Some(own),
        _ => None,
    }
}

pub fn numbers(value: Value) -> Vec<f64> {
    tuples(value).0
}

/// All numbers of a value, and how many each element has. A quaternion's real part comes last.
fn tuples(value: Value) -> (Vec<f64>, usize) {
    macro_rules! vectors {
        ($list:expr, $($field:ident)+) => {
            ($list.into_iter().flat_map(|own| [$(f64::from(own.$field)),+]).collect(), [$(stringify!($field)),+].len())
        };
    }
    fn scalars<T: Into<f64>>(list: impl IntoIterator<Item = T>) -> (Vec<f64>, usize) {
        (list.into_iter().map(Into::into).collect(), 1)
    }
    match value {
        Value::Int(own) => scalars([own]),
        Value::Int64(own) => scalars([own as f64]),
        Value::Half(own) => scalars([own]),
        Value::Float(own) => scalars([own]),
        Value::Double(own) => scalars([own]),
        Value::TimeCode(own) => scalars([own.0]),
        Value::IntVec(own) => scalars(own),
        Value::Int64Vec(own) => scalars(own.into_iter().map(|own| own as f64)),
        Value::HalfVec(own) => scalars(own),
        Value::FloatVec(own) => scalars(own),
        Value::DoubleVec(own) => scalars(own),
        Value::Vec2f(own) => vectors!([own], x y),
        Value::Vec3f(own) => vectors!([own], x y z),
        Value::Vec3h(own) => vectors!([own], x y z),
        Value::Vec3d(own) => vectors!([own], x y z),
        Value::Vec4f(own) => vectors!([own], x y z w),
        Value::Quath(own) => vectors!([own], x y z w),
        Value::Quatf(own) => vectors!([own], x y z w),
        Value::Quatd(own) => vectors!([own], x y z w),
        Value::Vec2hVec(own) => vectors!(own, x y),
        Value::Vec2fVec(own) => vectors!(own, x y),
        Value::Vec2dVec(own) => vectors!(own, x y),
        Value::Vec3hVec(own) => vectors!(own, x y z),
        Value::Vec3fVec(own) => vectors!(own, x y z),
        Value::Vec3dVec(own) => vectors!(own, x y z),
        Value::Vec4fVec(own) => vectors!(own, x y z w),
        Value::QuathVec(own) => vectors!(own, x y z w),
        Value::QuatfVec(own) => vectors!(own, x y z w),
        Value::Matrix4d(own) => (own.0.to_vec(), 16),
        Value::Matrix4dVec(own) => (own.into_iter().flat_map(|own| own.0).collect(), 16),
        _ => (Vec::new(), 1),
    }
}

/// The first target of a relationship on a prim or, failing that, on its nearest ancestor.
pub fn inherited_target(prim: &Prim, name: &str) -> Parsed<Option<Prim>> {
    for path in prim.path().ancestors_below_root() {
        let targets = prim
            .stage()
            .prim(path)
            .relationship(name)
            .forwarded_targets();
        if let Some(first) = targets.map_err(described)?.into_iter().next() {
            return Ok(Some(prim.stage().prim(sdf::Path::prim_path(&first))));
        }
    }
    Ok(None)
}

impl Values<'_> {
    pub fn get(self, name: &str) -> Parsed<Option<Value>> {
        let attribute = self.prim.attribute(name);
        let at = |time: f64| attribute.get_at(TimeCode::new(time)).map_err(described);
        let value = at(self.time)?;
        if !matches!(value, Some(Value::Int64(_) | Value::Double(_))) {
            return Ok(value);
        }
        // The crate reads a whole number in a text file's samples as an integer, which it does not interpolate.
        let times = attribute.time_sample_times().map_err(described)?;
        let next = times.partition_point(|&own| own <= self.time);
        let Some(&[from, to]) = times.get(next.wrapping_sub(1)..=next) else {
            return Ok(value);
        };
        let [first, second] =
            [at(from)?, at(to)?].map(|own| own.and_then(|own| numbers(own).pop()));
        let blend = |(first, second): (f64, f64)| {
            Value::Double(first + (second - first) * (self.time - from) / (to - from))
        };
        Ok(first.zip(second).map(blend).or(value))
    }

    pub fn text(self, name: &str) -> Parsed<String> {
        Ok(self.get(name)?.and_then(text).unwrap_or_default())
    }

    pub fn tokens(self, name: &str) -> Parsed<Vec<String>> {
        Ok(match self.get(name)? {
            Some(Value::TokenVec(own)) => own.into_iter().map(String::from).collect(),
            Some(Value::StringVec(own)) => own,
            _ => Vec::new(),
        })
    }

    pub fn numbers(self, name: &str) -> Parsed<Vec<f64>> {
        Ok(self.get(name)?.map(numbers).unwrap_or_default())
    }

    pub fn number(self, name: &str, default: f64) -> Parsed<f64> {
        Ok(self.numbers(name)?.first().copied().unwrap_or(default))
    }

    /// A negative number becomes one that is out of every range.
    pub fn counts(self, name: &str) -> Parsed<Vec<u32>> {
        Ok(self
            .numbers(name)?
            .into_iter()
            .map(|own| own as i64 as u32)
            .collect())
    }

    pub fn vectors(self, name: &str) -> Parsed<Vec<DVec3>> {
        Ok(self
            .numbers(name)?
            .as_chunks()
            .0
            .iter()
            .map(|&own| own.into())
            .collect())
    }

    pub fn rotations(self, name: &str) -> Parsed<Vec<DQuat>> {
        Ok(self
            .numbers(name)?
            .as_chunks()
            .0
            .iter()
            .map(|&own| DQuat::from_array(own))
            .collect())
    }

    pub fn transforms(self, name: &str) -> Parsed<Vec<DAffine3>> {
        Ok(self
            .numbers(name)?
            .as_chunks()
            .0
            .iter()
            .map(affine)
            .collect())
    }

    pub fn metadata(self, name: &str, key: &str) -> Parsed<Option<Value>> {
        self.prim
            .attribute(name)
            .get_metadata(key)
            .map_err(described)
    }

    /// Components that the values lack are 1.
    pub fn primvar(self, name: &str, default: Scope) -> Parsed<Option<Primvar>> {
        let Some((values, width)) = self.get(name)?.map(tuples).filter(|own| !own.0.is_empty())
        else {
            return Ok(None);
        };
        let widened = |own: &[f64]| {
            Vec4::from(std::array::from_fn(|axis| {
                own.get(axis).map_or(1.0, |&own| own as f32)
            }))
        };
        Ok(Some(Primvar {
            scope: match self
                .metadata(name, "interpolation")?
                .and_then(text)
                .as_deref()
            {
                Some("constant") => Scope::Mesh,
                Some("uniform") => Scope::Face,
                Some("vertex" | "varying") => Scope::Point,
                Some("faceVarying") => Scope::Corner,
                _ => default,
            },
            values: values.chunks(width).map(widened).collect(),
            indices: self.counts(&format!("{name}:indices"))?,
        }))
    }
}

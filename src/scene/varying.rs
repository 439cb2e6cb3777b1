//! Parameters that may be keyed over time, or carry noise.

use glam::DVec3;

use super::{
    document::{Node, Value},
    values::{Keys, Range},
};
use crate::base::{
    curve::{Curve, Noise, Varying},
    error::Result,
    math::Random,
};

pub const TIME: Range = 0.0..=1e9;

/// The table of a parameter, with values of type `T`.
struct Keyed<T> {
    keys: Vec<(f64, T)>,
    smooth: bool,
}

pub fn still(vector: DVec3) -> [Curve; 3] {
    vector.to_array().map(Curve::constant)
}

impl Node {
    /// A number, or a table of `value` or `keys`, and `noise`. Values are multiplied by `unit`.
    pub fn varying(&self, range: Range, unit: f64, seed: u64) -> Result<Varying> {
        let number = |node: &Node| Ok(node.number(range.clone())? * unit);
        match self.value {
            Value::Table(_) => {}
            Value::List(_) => {
                return Err(self.expected("a number, or { keys = [[SECONDS, VALUE], ...] }"));
            }
            _ => return number(self).map(Varying::constant),
        }
        let (value, keyed, amount, size) = self.table(|keys| {
            Ok((
                keys.read("value", number)?,
                Keyed::read(keys, number)?,
                keys.number("noise", 0.0..=1.0)?,
                keys.number("noise_size", 1e-5..=1e7)?,
            ))
        })?;
        let seed = Random::named(seed, self.place.key()).next_u64();
        let noise = amount.map(|amount| Noise { amount, size, seed });
        let curve = match (value, keyed) {
            (Some(_), Some(_)) => return Err(self.place.error("give `value` or `keys`, not both")),
            (None, None) if noise.is_none() => {
                return Err(self.place.error("give `value`, `keys` or `noise`"));
            }
            (value, keyed) => value
                .map(Curve::constant)
                .or(keyed.map(|keyed| keyed.curve(|&value| value))),
        };
        Ok(Varying { curve, noise })
    }

    /// A number, or a table of `keys`.
    pub fn keyed(&self, range: Range) -> Result<Curve> {
        let expected = || self.expected("a number, or { keys = [[SECONDS, VALUE], ...] }");
        match self.value {
            Value::Table(_) => {
                let keyed =
                    self.table(|keys| Keyed::read(keys, |node| node.number(range.clone())))?;
                Ok(keyed.ok_or_else(expected)?.curve(|&value| value))
            }
            Value::List(_) => Err(expected()),
            _ => self.number(range).map(Curve::constant),
        }
    }

    /// Three numbers, or a table of `keys` that each have three.
    pub fn keyed_vector(&self, range: Range) -> Result<[Curve; 3]> {
        if !matches!(self.value, Value::Table(_)) {
            return self.vector(range).map(still);
        }
        let keyed = self.table(|keys| Keyed::read(keys, |node| node.vector(range.clone())))?;
        let keyed = keyed
            .ok_or_else(|| self.expected("[x, y, z], or { keys = [[SECONDS, [x, y, z]], ...] }"))?;
        Ok([0, 1, 2].map(|axis| keyed.curve(|value: &DVec3| value[axis])))
    }
}

impl<T> Keyed<T> {
    fn read(table: &mut Keys, value: impl Fn(&Node) -> Result<T>) -> Result<Option<Self>> {
        let smooth = table.read("smooth", Node::boolean)?.unwrap_or(false);
        table.read("keys", |node| {
            let mut keys: Vec<(f64, T)> = Vec::new();
            for key in node.list("a list of keys, each [SECONDS, VALUE]")? {
                let [time, own] = key.list("[SECONDS, VALUE]")? else {
                    return Err(key.expected("[SECONDS, VALUE]"));
                };
                let time = time.number(TIME)?;
                if keys.last().is_some_and(|last| last.0 > time) {
                    return Err(key.place.error(format!(
                        "the key at {time} s follows a later one; put them in order of time"
                    )));
                }
                keys.push((time, value(own)?));
            }
            Ok(Self { keys, smooth })
        })
    }

    fn curve(&self, part: impl Fn(&T) -> f64) -> Curve {
        Curve {
            keys: self
                .keys
                .iter()
                .map(|(time, value)| [*time, part(value)])
                .collect(),
            smooth: self.smooth,
        }
    }
}

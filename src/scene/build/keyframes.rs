//! Curves from the values that may be keyed over time, or carry noise.

use glam::DVec3;

use super::{data, data::limits::Range, document::Node};
use crate::base::{
    curve::{Curve, Noise, Varying},
    error::Result,
    math::Random,
};

pub fn constant_curves(vector: DVec3) -> [Curve; 3] {
    vector.to_array().map(Curve::constant)
}

pub fn curve(value: &data::KeyedNumber, node: &Node) -> Result<Curve> {
    match value {
        data::KeyedNumber::Constant(number) => Ok(Curve::constant(*number)),
        data::KeyedNumber::Keys(keyed) => {
            check_order(&keyed.keys, node)?;
            Ok(curve_through(&keyed.keys, keyed.smooth, |&value| value))
        }
    }
}

pub fn curves(value: &data::KeyedVector, node: &Node) -> Result<[Curve; 3]> {
    match value {
        data::KeyedVector::Constant(vector) => Ok(vector.map(Curve::constant)),
        data::KeyedVector::Keys(keyed) => {
            check_order(&keyed.keys, node)?;
            Ok([0, 1, 2].map(|axis| curve_through(&keyed.keys, keyed.smooth, |value| value[axis])))
        }
    }
}

/// Values must lie in `range`, and are then multiplied by `unit`.
pub fn varying(
    value: &data::Varying,
    node: &Node,
    range: &Range,
    unit: f64,
    seed: u64,
) -> Result<Varying> {
    let keys = match value {
        data::Varying::Constant(number) => {
            return Ok(Varying::constant(node.check_range(*number, range)? * unit));
        }
        data::Varying::Table(keys) => keys,
    };
    let curve = match (keys.value, &keys.keys) {
        (Some(_), Some(_)) => return Err(node.place.error("give `value` or `keys`, not both")),
        (None, None) if keys.noise.is_none() => {
            return Err(node.place.error("give `value`, `keys` or `noise`"));
        }
        (None, None) => None,
        (Some(value), None) => Some(Curve::constant(
            node.at("value").check_range(value, range)? * unit,
        )),
        (None, Some(keyframes)) => {
            check_order(keyframes, node)?;
            for (index, keyframe) in keyframes.iter().enumerate() {
                node.at("keys")
                    .item(index)
                    .item(1)
                    .check_range(keyframe.1, range)?;
            }
            Some(curve_through(keyframes, keys.smooth, |value| value * unit))
        }
    };
    let noise = keys.noise.map(|amount| Noise {
        amount,
        size: keys.noise_size,
        seed: Random::named(seed, node.place.key()).next_u64(),
    });
    Ok(Varying { curve, noise })
}

fn check_order<T>(keyframes: &[data::Keyframe<T>], table: &Node) -> Result<()> {
    match (1..keyframes.len()).find(|&index| keyframes[index - 1].0 > keyframes[index].0) {
        Some(index) => Err(table.at("keys").item(index).place.error(format!(
            "the key at {} s follows a later one; put them in order of time",
            keyframes[index].0
        ))),
        None => Ok(()),
    }
}

fn curve_through<T>(
    keyframes: &[data::Keyframe<T>],
    smooth: bool,
    number: impl Fn(&T) -> f64,
) -> Curve {
    Curve {
        keys: keyframes
            .iter()
            .map(|key| [key.0, number(&key.1)])
            .collect(),
        smooth,
    }
}

//! A prim's transform operations (`xformOp`).

use glam::{DAffine3, DQuat, DVec3};

use super::{
    Parsed,
    values::{Values, affine},
};

pub const RESET: &str = "!resetXformStack!";
pub const INVERT: &str = "!invert!";

/// The product of some operations, the outermost first.
pub fn product(values: Values, order: &[String]) -> Parsed<DAffine3> {
    order.iter().try_fold(DAffine3::IDENTITY, |outer, name| {
        Ok(outer
            * match name.strip_prefix(INVERT) {
                Some(name) => operation(values, name)?.inverse(),
                None => operation(values, name)?,
            })
    })
}

fn operation(values: Values, name: &str) -> Parsed<DAffine3> {
    let (numbers, kind) = (
        values.numbers(name)?,
        name.split(':').nth(1).unwrap_or(name),
    );
    let verb = kind.trim_end_matches(['X', 'Y', 'Z']);
    let axes = Vec::from_iter(
        kind[verb.len()..]
            .bytes()
            .map(|own| usize::from(own - b'X')),
    );
    let vector = |mut vector: DVec3| match (&numbers[..], &axes[..]) {
        (&[x, y, z], _) => Ok(DVec3::new(x, y, z)),
        (&[value], &[axis]) => {
            vector[axis] = value;
            Ok(vector)
        }
        _ => Err(format!("`{name}` has a value of the wrong type")),
    };
    Ok(match (verb, &numbers[..]) {
        (_, []) => DAffine3::IDENTITY,
        ("translate", _) => DAffine3::from_translation(vector(DVec3::ZERO)?),
        ("scale", _) => DAffine3::from_scale(vector(DVec3::ONE)?),
        ("rotate", _) => {
            let degrees = vector(DVec3::ZERO)?;
            let turn = |&axis: &usize| {
                DQuat::from_axis_angle(DVec3::AXES[axis], degrees[axis].to_radians())
            };
            DAffine3::from_quat(axes.iter().rev().map(turn).product())
        }
        ("orient", &[x, y, z, w]) => DAffine3::from_quat(DQuat::from_xyzw(x, y, z, w).normalize()),
        ("transform", own) if own.len() == 16 => affine(&own.as_chunks().0[0]),
        _ => {
            return Err(format!(
                "`{name}` is no transform operation that USD defines"
            ));
        }
    })
}

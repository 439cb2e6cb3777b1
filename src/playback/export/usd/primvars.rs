//! Users' own attributes as primvars.

use std::io;

use super::{
    StageWriter,
    value::{Attribute, Layer, StringType, Value},
};
use crate::{model::PointKind, playback::export::names::UniqueNames};

/// Names that users' attributes cannot have: spalt's own, and those that USD or Blender reserve.
const RESERVED: [&str; 29] = [
    "parent",
    "orient",
    "pivot",
    "w",
    "v",
    "name",
    "piecename",
    "piece",
    "other",
    "id",
    "part",
    "layer",
    "mass",
    "cluster",
    "impulse",
    "load",
    "present",
    "broken",
    "force",
    "area",
    "position",
    "radius",
    "velocity",
    "normals",
    "widths",
    "st",
    "indices",
    "displayColor",
    "displayOpacity",
];

/// An attribute's USD type and values. They are numbers only if JSON reads all as numbers, so that
/// `007` stays text.
fn column(
    attribute: &crate::model::Attribute,
    ids: &[impl Copy + Into<u32>],
) -> (&'static str, Value<'static>) {
    let cells = || ids.iter().map(|&id| attribute.value(id.into() as usize));
    let number = |cell: &str| {
        if cell.is_empty() {
            Some(0.0)
        } else {
            cell.parse::<serde_json::Number>().ok()?.as_f64()
        }
    };
    match cells().map(number).collect::<Option<Vec<f64>>>() {
        Some(numbers)
            if numbers
                .iter()
                .all(|&number| f64::from(number as i32) == number) =>
        {
            (
                "int[]",
                Value::array_from_iter(numbers.iter().map(|&number| number as i32)),
            )
        }
        // A long id would lose digits.
        Some(numbers) if numbers.iter().all(|number| number.abs() < 1e7) => (
            "float[]",
            Value::array_from_iter(numbers.iter().map(|&number| number as f32)),
        ),
        _ => (
            "string[]",
            Value::Strings(StringType::String, cells().map(str::to_owned).collect()),
        ),
    }
}

impl StageWriter<'_> {
    /// Writes users' attributes of some pieces, bonds or joints. Returns the names of the numeric
    /// ones.
    pub fn write_attributes(
        &self,
        layer: &mut dyn Layer,
        of: PointKind,
        ids: &[impl Copy + Into<u32>],
        interpolation: &'static str,
    ) -> io::Result<Vec<String>> {
        let (mut names, mut numbers) = (UniqueNames::without(RESERVED), Vec::new());
        for attribute in self.playback.shot.attributes_of(of) {
            let ((kind, value), name) = (
                column(attribute, ids),
                format!("primvars:{}", names.identifier(&attribute.name)),
            );
            layer.attribute(
                Attribute::with_default(&name, kind, value).with_interpolation(interpolation),
            )?;
            numbers.extend((kind != "string[]").then_some(name));
        }
        Ok(numbers)
    }
}

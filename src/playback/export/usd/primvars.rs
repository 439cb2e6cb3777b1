//! Users' own attributes as primvars.

use std::io;

use super::{
    Stage,
    value::{Attribute, Layer, Value, Wording},
};
use crate::{model::Points, playback::export::names::Names};

/// Users' attributes cannot have the names of ours, nor those that USD or Blender keep.
const TAKEN: [&str; 28] = [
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

/// A number only where all are written as numbers, so that `007` stays text.
fn column(attribute: &crate::model::Attribute, ids: &[u32]) -> (&'static str, Value<'static>) {
    let cells = || ids.iter().map(|&id| attribute.value(id as usize));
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
                Value::collected(numbers.iter().map(|&number| number as i32)),
            )
        }
        // A long id would lose digits.
        Some(numbers) if numbers.iter().all(|number| number.abs() < 1e7) => (
            "float[]",
            Value::collected(numbers.iter().map(|&number| number as f32)),
        ),
        _ => (
            "string[]",
            Value::Words(Wording::Text, cells().map(str::to_owned).collect()),
        ),
    }
}

impl Stage<'_> {
    /// Users' own attributes of some pieces, bonds or joints. Returns the names of those that are numbers.
    pub fn write_attributes(
        &self,
        layer: &mut dyn Layer,
        of: Points,
        ids: &[u32],
        interpolation: &'static str,
    ) -> io::Result<Vec<String>> {
        let (mut names, mut numbers) = (Names::without(TAKEN), Vec::new());
        for attribute in self.playback.shot.attributes_of(of) {
            let ((kind, value), name) = (
                column(attribute, ids),
                format!("primvars:{}", names.identifier(&attribute.name)),
            );
            layer.attribute(Attribute::fixed(&name, kind, value).per(interpolation))?;
            numbers.extend((kind != "string[]").then_some(name));
        }
        Ok(numbers)
    }
}

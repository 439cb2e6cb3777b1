//! Reinforcing bars as `BasisCurves`.

use std::io;

use super::{
    StageWriter,
    materials::material_binding_api,
    mesh::extent,
    points::role,
    spool::{FrameSamples, SampleSpool},
    value::{Attribute, Layer, Value},
};
use crate::model::frame::Frame;

impl StageWriter<'_> {
    pub fn write_bars(&self, layer: &mut dyn Layer, spool: &SampleSpool) -> io::Result<()> {
        let curves = &self.geometry.bars.curves;
        let Some(first) = curves.first() else {
            return Ok(());
        };
        layer.open("bars", Some("BasisCurves"), material_binding_api())?;
        self.materials.bind_with_name(layer, first.material)?;
        layer.attribute(role("bars"))?;
        layer.attribute(Attribute::uniform_token("type", "linear"))?;
        let counts = Value::array_from_iter(curves.iter().map(|curve| curve.point_count() as i32));
        layer.attribute(Attribute::with_default(
            "curveVertexCounts",
            "int[]",
            counts,
        ))?;
        spool.write(layer, "bars")?;
        layer.close()
    }

    /// A bar that cannot be seen has no width.
    pub fn sample_bars(&self, number: u32, frame: &Frame, samples: &mut FrameSamples) {
        let (mut points, mut widths) = (Vec::new(), Vec::new());
        for curve in &self.geometry.bars.curves {
            points.extend(
                curve
                    .points(number, frame)
                    .map(|at| self.local_position(at)),
            );
            widths.resize(
                points.len(),
                2.0 * curve.radius as f32 * f32::from(curve.is_shown(number, frame)),
            );
        }
        if let Some(widest) = widths.iter().copied().reduce(f32::max) {
            samples.add("bars", "extent", "float3[]", extent(&points, 0.5 * widest));
            samples.add(
                "bars",
                "points",
                "point3f[]",
                Value::array_from_iter(points),
            );
            samples.add("bars", "widths", "float[]", Value::array_from_iter(widths));
        }
    }
}

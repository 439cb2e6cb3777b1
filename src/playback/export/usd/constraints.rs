//! Bonds as `Points`, and joints as `BasisCurves`.

use std::io;

use glam::Vec3;
use rayon::prelude::*;

use super::{
    StageWriter,
    mesh::extent,
    points::MARKER_WIDTH,
    spool::{FrameSamples, SampleSpool},
    value::{Attribute, Layer, StringType, Value},
};
use crate::{
    model::{PointKind, frame::Frame},
    playback::export::Playback,
};

impl StageWriter<'_> {
    fn sample_markers(&self, prim: &str, points: Vec<Vec3>, samples: &mut FrameSamples) {
        let margin = (MARKER_WIDTH / self.playback.space.metres_per_unit) as f32;
        samples.add(prim, "extent", "float3[]", extent(&points, margin));
        samples.add(prim, "points", "point3f[]", Value::array_from_iter(points));
    }

    fn write_ends(
        layer: &mut dyn Layer,
        ends: impl Iterator<Item = (u32, Option<u32>)> + Clone,
        interpolation: &'static str,
    ) -> io::Result<()> {
        let others = ends
            .clone()
            .map(|ends| ends.1.map_or(-1, |other| other as i32));
        layer.attribute(
            Attribute::with_default(
                "primvars:piece",
                "int[]",
                Value::array_from_iter(ends.map(|ends| ends.0 as i32)),
            )
            .with_interpolation(interpolation),
        )?;
        layer.attribute(
            Attribute::with_default("primvars:other", "int[]", Value::array_from_iter(others))
                .with_interpolation(interpolation),
        )
    }

    pub fn write_bonds(&self, layer: &mut dyn Layer, spool: &SampleSpool) -> io::Result<()> {
        let bonds = self
            .bonds
            .iter()
            .map(|&id| &self.playback.shot.bonds[id as usize]);
        self.open_markers(layer, ["bonds", "Points"], true, spool)?;
        Self::write_ends(layer, bonds.map(|bond| (bond.piece, bond.other)), "vertex")?;
        self.write_attributes(layer, PointKind::Bonds, &self.bonds, "vertex")?;
        layer.close()
    }

    /// Samples the bonds, each of which moves with its first piece. `is_broken` is indexed by bond.
    pub fn sample_bonds(&self, frame: &Frame, is_broken: &[bool], samples: &mut FrameSamples) {
        let place = |&id: &u32| {
            let bond = &self.playback.shot.bonds[id as usize];
            self.local_position(frame.piece_motion(bond.piece, bond.centre).position)
        };
        let points: Vec<Vec3> = self
            .bonds
            .par_iter()
            .with_min_len(1024)
            .map(place)
            .collect();
        self.sample_markers("bonds", points, samples);
        samples.add(
            "bonds",
            "primvars:broken",
            "int[]",
            Value::array_from_iter(
                self.bonds
                    .iter()
                    .map(|&id| i32::from(is_broken[id as usize])),
            ),
        );
    }

    pub fn write_joints(&self, layer: &mut dyn Layer, spool: &SampleSpool) -> io::Result<()> {
        let shot = &*self.playback.shot;
        let joints = self.joints.iter().map(|&id| &shot.joints[id as usize]);
        self.open_markers(layer, ["joints", "BasisCurves"], true, spool)?;
        layer.attribute(Attribute::uniform_token("type", "linear"))?;
        layer.attribute(Attribute::with_default(
            "curveVertexCounts",
            "int[]",
            Value::numbers(&vec![2; self.joints.len()]),
        ))?;
        let names = Value::Strings(
            StringType::String,
            joints.clone().map(|joint| shot.joint_name(joint)).collect(),
        );
        layer.attribute(
            Attribute::with_default("primvars:name", "string[]", names)
                .with_interpolation("uniform"),
        )?;
        Self::write_ends(
            layer,
            joints.map(|joint| (joint.piece, joint.other)),
            "uniform",
        )?;
        self.write_attributes(layer, PointKind::Joints, &self.joints, "uniform")?;
        layer.close()
    }

    pub fn sample_joints(&self, frame: &Frame, samples: &mut FrameSamples) {
        let ends = |&id: &u32| {
            let joint = &self.playback.shot.joints[id as usize];
            let pieces = [Some(joint.piece), joint.other];
            [0, 1].map(|end| {
                self.local_position(Playback::anchor(frame, pieces[end], joint.anchors[end]))
            })
        };
        let (points, loads) = (
            Vec::from_iter(self.joints.iter().flat_map(ends)),
            self.joints.iter().map(|&id| frame.joints[id as usize]),
        );
        self.sample_markers("joints", points, samples);
        samples.add_with_interpolation(
            "joints",
            "primvars:broken",
            "int[]",
            Some("uniform"),
            Value::array_from_iter(loads.clone().map(|load| i32::from(load.broken))),
        );
        samples.add_with_interpolation(
            "joints",
            "primvars:force",
            "vector3f[]",
            Some("uniform"),
            Value::array_from_iter(loads.map(|load| load.force)),
        );
    }
}

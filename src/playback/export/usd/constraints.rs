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
    model::{BondId, JointId, PieceId, PointKind, frame::Frame},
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
        ends: impl Iterator<Item = (PieceId, Option<PieceId>)> + Clone,
        interpolation: &'static str,
    ) -> io::Result<()> {
        let others = ends
            .clone()
            .map(|(_, other)| other.map_or(-1, |other| other.0 as i32));
        layer.attribute(
            Attribute::with_default(
                "primvars:piece",
                "int[]",
                Value::array_from_iter(ends.map(|(piece, _)| piece.0 as i32)),
            )
            .with_interpolation(interpolation),
        )?;
        layer.attribute(
            Attribute::with_default("primvars:other", "int[]", Value::array_from_iter(others))
                .with_interpolation(interpolation),
        )
    }

    pub fn write_bonds(&self, layer: &mut dyn Layer, spool: &SampleSpool) -> io::Result<()> {
        let bonds = self.bonds.iter().map(|&id| &self.playback.shot.bonds[id]);
        self.open_markers(layer, ["bonds", "Points"], true, spool)?;
        Self::write_ends(layer, bonds.map(|bond| (bond.piece, bond.other)), "vertex")?;
        self.write_attributes(layer, PointKind::Bonds, &self.bonds, "vertex")?;
        layer.close()
    }

    /// Samples the bonds, each of which moves with its first piece. `is_broken` is indexed by bond.
    pub fn sample_bonds(&self, frame: &Frame, is_broken: &[bool], samples: &mut FrameSamples) {
        let place = |&id: &BondId| {
            let bond = &self.playback.shot.bonds[id];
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
            Value::array_from_iter(self.bonds.iter().map(|&id| i32::from(is_broken[id]))),
        );
    }

    pub fn write_joints(&self, layer: &mut dyn Layer, spool: &SampleSpool) -> io::Result<()> {
        let shot = &*self.playback.shot;
        let joints = self.joints.iter().map(|&id| &shot.joints[id]);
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
        let ends = |&id: &JointId| {
            let joint = &self.playback.shot.joints[id];
            let pieces = [Some(joint.piece), joint.other];
            [0, 1].map(|end| {
                self.local_position(Playback::anchor(frame, pieces[end], joint.anchors[end]))
            })
        };
        let (points, loads) = (
            Vec::from_iter(self.joints.iter().flat_map(ends)),
            self.joints.iter().map(|&id| frame.joints[id]),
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

//! The points of bonds and the curves of joints.

use std::io;

use glam::Vec3;
use rayon::prelude::*;

use super::{
    Stage,
    mesh::extent,
    points::MARKER,
    reel::{Reel, Take},
    value::{Attribute, Layer, Value, Wording},
};
use crate::{
    model::{Points, frame::Frame},
    playback::export::Playback,
};

impl Stage<'_> {
    fn pose_markers(&self, prim: &str, points: Vec<Vec3>, take: &mut Take) {
        let margin = (MARKER / self.playback.space.metres) as f32;
        take.add(prim, "extent", "float3[]", extent(&points, margin));
        take.add(prim, "points", "point3f[]", Value::collected(points));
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
            Attribute::fixed(
                "primvars:piece",
                "int[]",
                Value::collected(ends.map(|ends| ends.0 as i32)),
            )
            .per(interpolation),
        )?;
        layer.attribute(
            Attribute::fixed("primvars:other", "int[]", Value::collected(others))
                .per(interpolation),
        )
    }

    pub fn write_bonds(&self, layer: &mut dyn Layer, reel: &Reel) -> io::Result<()> {
        let bonds = self
            .bonds
            .iter()
            .map(|&id| &self.playback.shot.bonds[id as usize]);
        self.open_markers(layer, ["bonds", "Points"], true, reel)?;
        Self::write_ends(layer, bonds.map(|bond| (bond.piece, bond.other)), "vertex")?;
        self.write_attributes(layer, Points::Bonds, &self.bonds, "vertex")?;
        layer.close()
    }

    /// `is_broken` is by bond. Each stays with its first piece.
    pub fn pose_bonds(&self, frame: &Frame, is_broken: &[bool], take: &mut Take) {
        let place = |&id: &u32| {
            let bond = &self.playback.shot.bonds[id as usize];
            self.place(frame.piece_motion(bond.piece, bond.centre).position)
        };
        let points: Vec<Vec3> = self
            .bonds
            .par_iter()
            .with_min_len(1024)
            .map(place)
            .collect();
        self.pose_markers("bonds", points, take);
        take.add(
            "bonds",
            "primvars:broken",
            "int[]",
            Value::collected(
                self.bonds
                    .iter()
                    .map(|&id| i32::from(is_broken[id as usize])),
            ),
        );
    }

    pub fn write_joints(&self, layer: &mut dyn Layer, reel: &Reel) -> io::Result<()> {
        let shot = &*self.playback.shot;
        let joints = self.joints.iter().map(|&id| &shot.joints[id as usize]);
        self.open_markers(layer, ["joints", "BasisCurves"], true, reel)?;
        layer.attribute(Attribute::uniform_token("type", "linear"))?;
        layer.attribute(Attribute::fixed(
            "curveVertexCounts",
            "int[]",
            Value::numbers(&vec![2; self.joints.len()]),
        ))?;
        let names = Value::Words(
            Wording::Text,
            joints.clone().map(|joint| shot.joint_name(joint)).collect(),
        );
        layer.attribute(Attribute::fixed("primvars:name", "string[]", names).per("uniform"))?;
        Self::write_ends(
            layer,
            joints.map(|joint| (joint.piece, joint.other)),
            "uniform",
        )?;
        self.write_attributes(layer, Points::Joints, &self.joints, "uniform")?;
        layer.close()
    }

    pub fn pose_joints(&self, frame: &Frame, take: &mut Take) {
        let ends = |&id: &u32| {
            let joint = &self.playback.shot.joints[id as usize];
            let pieces = [Some(joint.piece), joint.other];
            [0, 1].map(|end| self.place(Playback::anchor(frame, pieces[end], joint.anchors[end])))
        };
        let (points, loads) = (
            Vec::from_iter(self.joints.iter().flat_map(ends)),
            self.joints.iter().map(|&id| frame.joints[id as usize]),
        );
        self.pose_markers("joints", points, take);
        take.add_per(
            "joints",
            "primvars:broken",
            "int[]",
            Some("uniform"),
            Value::collected(loads.clone().map(|load| i32::from(load.broken))),
        );
        take.add_per(
            "joints",
            "primvars:force",
            "vector3f[]",
            Some("uniform"),
            Value::collected(loads.map(|load| load.force)),
        );
    }
}

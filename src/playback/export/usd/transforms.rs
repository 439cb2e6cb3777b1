//! Prims that move as a whole: single pieces, and the camera.

use std::io;

use glam::{DVec3, Vec2};

use super::{
    Stage,
    mesh::Joined,
    reel::{Reel, Take},
    value::{Attribute, Content, Layer, Value, Wording},
};
use crate::{
    model::Points,
    playback::export::{
        names::Names,
        playback::Eye,
        tracks::{Tracks, keys},
    },
};

/// The film's width and height in millimetres.
const FILM: [f32; 2] = [36.0, 20.25];

pub fn order(operations: &[&str]) -> Attribute<'static> {
    let names = operations
        .iter()
        .map(|operation| format!("xformOp:{operation}"));
    Attribute {
        is_uniform: true,
        ..Attribute::fixed(
            "xformOpOrder",
            "token[]",
            Value::Words(Wording::Token, names.collect()),
        )
    }
}

impl Stage<'_> {
    /// What never changes has no samples.
    fn keyed<T: Copy + PartialEq + 'static>(
        &self,
        values: impl Iterator<Item = T>,
        value: fn(T) -> Value<'static>,
    ) -> Content<'_> {
        match keys(values) {
            (_, values) if values.len() == 1 => Content::Fixed(value(values[0])),
            (frames, values) => {
                let times = frames
                    .into_iter()
                    .map(|frame| self.time(self.playback.frames[frame]));
                Content::Sampled(Box::new(times.zip(values.into_iter().map(value)).map(Ok)))
            }
        }
    }

    /// A mesh for each piece, under a prim for each object. `tracks` are those of the rigid pieces.
    pub fn write_objects(&self, layer: &mut dyn Layer, tracks: &mut Tracks) -> io::Result<()> {
        let (shot, mut names, mut thing) = (&*self.playback.shot, Names::default(), 0);
        layer.open("objects", Some("Xform"), Vec::new())?;
        for ids in self
            .rigid
            .pieces
            .chunk_by(|&a, &b| shot.pieces[a as usize].object == shot.pieces[b as usize].object)
        {
            layer.open(
                &names
                    .identifier(&shot.header.objects[shot.pieces[ids[0] as usize].object as usize]),
                Some("Xform"),
                Vec::new(),
            )?;
            for &id in ids {
                let (piece, mesh, poses) = (
                    &shot.pieces[id as usize],
                    Joined::new(vec![id], self.surfaces),
                    tracks.of(thing)?,
                );
                mesh.open(layer, &format!("piece{}", piece.index), self)?;
                mesh.write_rest(layer, self, |_| DVec3::ZERO)?;
                layer.attribute(
                    Attribute::fixed(
                        "primvars:name",
                        "string",
                        Value::text(&shot.piece_name(piece)),
                    )
                    .per("constant"),
                )?;
                self.write_attributes(layer, Points::Pieces, &[id], "constant")?;
                layer.attribute(Attribute::new(
                    "xformOp:translate",
                    "float3",
                    self.keyed(poses.iter().map(|pose| pose.position), Value::number),
                ))?;
                layer.attribute(Attribute::new(
                    "xformOp:orient",
                    "quatf",
                    self.keyed(poses.iter().map(|pose| pose.rotation), Value::number),
                ))?;
                layer.attribute(order(&["translate", "orient"]))?;
                if poses.iter().any(|pose| pose.presence == 0.0) {
                    let token = |presence: f32| {
                        Value::token(if presence == 0.0 {
                            "invisible"
                        } else {
                            "inherited"
                        })
                    };
                    layer.attribute(Attribute::new(
                        "visibility",
                        "token",
                        self.keyed(poses.iter().map(|pose| pose.presence), token),
                    ))?;
                }
                mesh.close(layer, self)?;
                thing += 1;
            }
            layer.close()?;
        }
        layer.close()
    }

    pub fn write_camera(&self, layer: &mut dyn Layer, eye: &Eye, reel: &Reel) -> io::Result<()> {
        layer.open("camera", Some("Camera"), Vec::new())?;
        // A lens is measured in tenths of the scene's unit.
        let unit = (0.01 / self.playback.space.metres) as f32;
        let focal_length = FILM[1] / 2.0 / (eye.field_of_view / 2.0).tan() as f32;
        for (name, millimetres) in [
            ("horizontalAperture", FILM[0]),
            ("verticalAperture", FILM[1]),
            ("focalLength", focal_length),
        ] {
            layer.attribute(Attribute::fixed(
                name,
                "float",
                Value::number(millimetres * unit),
            ))?;
        }
        layer.attribute(Attribute::fixed(
            "clippingRange",
            "float2",
            Value::number(Vec2::new(0.01, 1000.0) * eye.distance as f32),
        ))?;
        layer.attribute(order(&["translate", "orient"]))?;
        reel.write(layer, "camera")?;
        layer.close()
    }

    pub fn pose_camera(&self, eye: &Eye, take: &mut Take) {
        take.add(
            "camera",
            "xformOp:translate",
            "double3",
            Value::number(eye.pose.0 - self.origin),
        );
        take.add(
            "camera",
            "xformOp:orient",
            "quatf",
            Value::number(eye.pose.1.as_quat()),
        );
    }
}

//! Prims that move as a whole: single pieces, and the camera.

use std::io;

use glam::{DVec3, Vec2};

use super::{
    StageWriter,
    mesh::MergedMesh,
    spool::{FrameSamples, SampleSpool},
    value::{Attribute, Content, Layer, StringType, Value},
};
use crate::{
    model::PointKind,
    playback::export::{
        names::UniqueNames,
        playback::CameraSample,
        tracks::{Tracks, keyframes},
    },
};

/// The film back's width and height in millimetres.
const APERTURE: [f32; 2] = [36.0, 20.25];

pub fn xform_op_order(operations: &[&str]) -> Attribute<'static> {
    let names = operations
        .iter()
        .map(|operation| format!("xformOp:{operation}"));
    Attribute {
        is_uniform: true,
        ..Attribute::with_default(
            "xformOpOrder",
            "token[]",
            Value::Strings(StringType::Token, names.collect()),
        )
    }
}

impl StageWriter<'_> {
    /// Time samples for the values, or a default value if they never change.
    fn animated<T: Copy + PartialEq + 'static>(
        &self,
        values: impl Iterator<Item = T>,
        value: fn(T) -> Value<'static>,
    ) -> Content<'_> {
        match keyframes(values) {
            (_, values) if values.len() == 1 => Content::Default(value(values[0])),
            (frames, values) => {
                let times = frames
                    .into_iter()
                    .map(|frame| self.time(self.playback.frames[frame]));
                Content::TimeSamples(Box::new(times.zip(values.into_iter().map(value)).map(Ok)))
            }
        }
    }

    /// Writes a mesh for each piece, under a prim for each object. `tracks` has one track per rigid
    /// piece.
    pub fn write_objects(&self, layer: &mut dyn Layer, tracks: &mut Tracks) -> io::Result<()> {
        let (shot, mut names, mut track) = (&*self.playback.shot, UniqueNames::default(), 0);
        layer.open("objects", Some("Xform"), Vec::new())?;
        for ids in self
            .rigid
            .pieces
            .chunk_by(|&a, &b| shot.pieces[a].object == shot.pieces[b].object)
        {
            layer.open(
                &names.identifier(&shot.header.objects[shot.pieces[ids[0]].object as usize]),
                Some("Xform"),
                Vec::new(),
            )?;
            for &id in ids {
                let (piece, mesh, poses) = (
                    &shot.pieces[id],
                    MergedMesh::new(vec![id], self.surfaces),
                    tracks.poses(track)?,
                );
                mesh.open(layer, &format!("piece{}", piece.index), self)?;
                mesh.write_rest(layer, self, |_| DVec3::ZERO)?;
                layer.attribute(
                    Attribute::with_default(
                        "primvars:name",
                        "string",
                        Value::text(&shot.piece_name(piece)),
                    )
                    .with_interpolation("constant"),
                )?;
                self.write_attributes(layer, PointKind::Pieces, &[id], "constant")?;
                layer.attribute(Attribute::new(
                    "xformOp:translate",
                    "float3",
                    self.animated(poses.iter().map(|pose| pose.position), Value::number),
                ))?;
                layer.attribute(Attribute::new(
                    "xformOp:orient",
                    "quatf",
                    self.animated(poses.iter().map(|pose| pose.rotation), Value::number),
                ))?;
                layer.attribute(xform_op_order(&["translate", "orient"]))?;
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
                        self.animated(poses.iter().map(|pose| pose.presence), token),
                    ))?;
                }
                mesh.close(layer, self)?;
                track += 1;
            }
            layer.close()?;
        }
        layer.close()
    }

    pub fn write_camera(
        &self,
        layer: &mut dyn Layer,
        camera_sample: &CameraSample,
        spool: &SampleSpool,
    ) -> io::Result<()> {
        layer.open("camera", Some("Camera"), Vec::new())?;
        // A lens is measured in tenths of the scene's unit.
        let unit = (0.01 / self.playback.space.metres_per_unit) as f32;
        let focal_length = APERTURE[1] / 2.0 / (camera_sample.field_of_view / 2.0).tan() as f32;
        for (name, millimetres) in [
            ("horizontalAperture", APERTURE[0]),
            ("verticalAperture", APERTURE[1]),
            ("focalLength", focal_length),
        ] {
            layer.attribute(Attribute::with_default(
                name,
                "float",
                Value::number(millimetres * unit),
            ))?;
        }
        layer.attribute(Attribute::with_default(
            "clippingRange",
            "float2",
            Value::number(Vec2::new(0.01, 1000.0) * camera_sample.distance as f32),
        ))?;
        layer.attribute(xform_op_order(&["translate", "orient"]))?;
        spool.write(layer, "camera")?;
        layer.close()
    }

    pub fn sample_camera(&self, camera_sample: &CameraSample, samples: &mut FrameSamples) {
        samples.add(
            "camera",
            "xformOp:translate",
            "double3",
            Value::number(camera_sample.pose.0 - self.origin),
        );
        samples.add(
            "camera",
            "xformOp:orient",
            "quatf",
            Value::number(camera_sample.pose.1.as_quat()),
        );
    }
}

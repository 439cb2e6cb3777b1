//! Prims that move as a whole: single pieces, and the camera.

use std::io;

use glam::{DVec3, Vec2, Vec3};

use super::{
    StageWriter,
    mesh::MergedMesh,
    spool::{FrameSamples, SampleSpool},
    value::{Attribute, Content, Layer, StringType, Value},
};
use crate::{
    model::{Camera, PointKind},
    playback::export::{
        names::UniqueNames,
        playback::CameraSample,
        tracks::{Pose, Tracks, keyframes},
    },
    playback::render_geometry::Part,
};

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
            .chunk_by(|&a, &b| shot.pieces[a].object == shot.pieces[b].object)
        {
            layer.open(
                &names.identifier(&shot.header.objects[shot.pieces[ids[0]].object as usize]),
                Some("Xform"),
                Vec::new(),
            )?;
            for &id in ids {
                let poses = tracks.poses(track)?;
                let parts = self.geometry.parts(shot, id).into_iter();
                for part in parts.filter(|part| part.first_frame <= self.playback.last_frame()) {
                    self.write_part(layer, part, &poses)?;
                }
                track += 1;
            }
            layer.close()?;
        }
        layer.close()
    }

    /// A crack in glass is a prim beside its piece's. Until it opens it also has no size, as Blender ignores visibility
    /// that changes.
    fn write_part(&self, layer: &mut dyn Layer, part: Part, poses: &[Pose]) -> io::Result<()> {
        let (shot, id, first_frame) = (&*self.playback.shot, part.piece, part.first_frame);
        let mut name = format!(
            "piece{}",
            shot.pieces[id].name_in_object().replace('.', "_")
        );
        name.extend((first_frame > 0).then(|| format!("_crack{first_frame}")));
        let mesh = MergedMesh::new(vec![part]);
        mesh.open(layer, &name, self)?;
        mesh.write_rest(layer, |_| DVec3::ZERO)?;
        let name = Value::text(&shot.piece_name(&shot.pieces[id]));
        layer.attribute(
            Attribute::with_default("primvars:name", "string", name).with_interpolation("constant"),
        )?;
        self.write_attributes(layer, PointKind::Pieces, &[id], "constant")?;
        let positions = self.animated(poses.iter().map(|pose| pose.position), Value::number);
        layer.attribute(Attribute::new("xformOp:translate", "float3", positions))?;
        let rotations = self.animated(poses.iter().map(|pose| pose.rotation), Value::number);
        layer.attribute(Attribute::new("xformOp:orient", "quatf", rotations))?;
        let shown = (poses.iter().zip(&self.playback.frames))
            .map(|(pose, &number)| pose.presence > 0.0 && number >= first_frame);
        if first_frame > 0 {
            let sizes = shown
                .clone()
                .map(|is_shown| Vec3::splat(f32::from(is_shown)));
            layer.attribute(Attribute::new(
                "xformOp:scale",
                "float3",
                self.animated(sizes, Value::number),
            ))?;
        }
        layer.attribute(xform_op_order(
            &["translate", "orient", "scale"][..2 + usize::from(first_frame > 0)],
        ))?;
        if shown.clone().any(|is_shown| !is_shown) {
            let token = |is_shown| Value::token(if is_shown { "inherited" } else { "invisible" });
            layer.attribute(Attribute::new(
                "visibility",
                "token",
                self.animated(shown, token),
            ))?;
        }
        mesh.close(layer, self)
    }

    pub fn write_camera(
        &self,
        layer: &mut dyn Layer,
        camera_sample: &CameraSample,
        spool: &SampleSpool,
    ) -> io::Result<()> {
        layer.open("camera", Some("Camera"), Vec::new())?;
        let names = ["horizontalAperture", "verticalAperture", "focalLength"];
        let fixed = names.into_iter().zip(self.lens(camera_sample));
        for (name, length) in fixed.take(3 - usize::from(camera_sample.zooms)) {
            layer.attribute(Attribute::with_default(
                name,
                "float",
                Value::number(length),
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

    /// The film back's sides and the focal length, in tenths of the scene's unit.
    fn lens(&self, camera_sample: &CameraSample) -> [f32; 3] {
        let [width, height] = camera_sample.film_back.unwrap_or(Camera::APERTURE);
        let focal_length = height / 2.0 / (camera_sample.field_of_view / 2.0).tan();
        [width, height, focal_length]
            .map(|own| (own * 0.01 / self.playback.space.metres_per_unit) as f32)
    }

    pub fn sample_camera(&self, camera_sample: &CameraSample, samples: &mut FrameSamples) {
        if camera_sample.zooms {
            samples.add(
                "camera",
                "focalLength",
                "float",
                Value::number(self.lens(camera_sample)[2]),
            );
        }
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

//! The `Points` of pieces and debris.

use std::io;

use rayon::prelude::*;

use super::{
    ROOT, StageWriter,
    materials::material_binding_api,
    mesh::extent,
    mesh_of,
    spool::{FrameSamples, SampleSpool},
    value::{Attribute, Layer, StringType, Value},
};
use crate::{
    base::math::Motion,
    cache::Particles,
    model::{ParticleKind, PointKind, frame::Frame},
};

/// The width in metres of the points and curves that mark bonds and joints.
pub const MARKER_WIDTH: f64 = 0.02;

pub fn role(name: &str) -> Attribute<'static> {
    Attribute::with_default("userProperties:spalt_role", "string", Value::text(name))
}

impl StageWriter<'_> {
    /// Opens a prim of points or curves, with its time samples. Renderers skip one whose purpose is
    /// `guide`.
    pub fn open_markers(
        &self,
        layer: &mut dyn Layer,
        [name, kind]: [&str; 2],
        is_guide: bool,
        spool: &SampleSpool,
    ) -> io::Result<()> {
        layer.open(name, Some(kind), Vec::new())?;
        let width = if is_guide {
            (MARKER_WIDTH / self.playback.space.metres_per_unit) as f32
        } else {
            0.0
        };
        layer.attribute(
            Attribute::with_default("widths", "float[]", Value::array_from_iter([width]))
                .with_interpolation("constant"),
        )?;
        is_guide
            .then(|| layer.attribute(Attribute::uniform_token("purpose", "guide")))
            .transpose()?;
        layer.attribute(role(name))?;
        spool.write(layer, name)
    }

    pub fn write_pieces(&self, layer: &mut dyn Layer, spool: &SampleSpool) -> io::Result<()> {
        let (shot, ids) = (&*self.playback.shot, &self.playback.pieces);
        let pieces = || ids.iter().map(|&id| &shot.pieces[id]);
        self.open_markers(layer, ["pieces", "Points"], false, spool)?;
        layer.attribute(Attribute::with_default(
            "ids",
            "int64[]",
            Value::array_from_iter(ids.iter().map(|&id| i64::from(id.0))),
        ))?;
        let texts = |texts: Vec<String>| Value::Strings(StringType::String, texts);
        let primvars = [
            (
                "id",
                "int[]",
                Value::array_from_iter(ids.iter().map(|&id| id.0 as i32)),
            ),
            (
                "pivot",
                "float3[]",
                Value::array_from_iter(
                    pieces().map(|piece| self.local_position(piece.rest_centre)),
                ),
            ),
            (
                "mass",
                "float[]",
                Value::array_from_iter(pieces().map(|piece| piece.mass as f32)),
            ),
            (
                "name",
                "string[]",
                texts(pieces().map(|piece| shot.piece_name(piece)).collect()),
            ),
            (
                "parent",
                "string[]",
                texts(pieces().map(|piece| shot.parent_name(piece)).collect()),
            ),
            (
                "piecename",
                "string[]",
                texts(
                    ids.iter()
                        .map(|id| {
                            format!(
                                "/{ROOT}/{}/piece{id}",
                                mesh_of(self.geometry, self.layout, *id)
                            )
                        })
                        .collect(),
                ),
            ),
            (
                "part",
                "string[]",
                texts(
                    pieces()
                        .map(|piece| shot.header.parts[piece.part as usize].clone())
                        .collect(),
                ),
            ),
            (
                "layer",
                "string[]",
                texts(
                    pieces()
                        .map(|piece| shot.header.layers[piece.layer as usize].clone())
                        .collect(),
                ),
            ),
        ];
        primvars.into_iter().try_for_each(|(name, kind, value)| {
            layer.attribute(
                Attribute::with_default(&format!("primvars:{name}"), kind, value)
                    .with_interpolation("vertex"),
            )
        })?;
        let mut numbers = self.write_attributes(layer, PointKind::Pieces, ids, "vertex")?;
        // Blender reads no primvar of points after the first that is text.
        numbers.extend(
            [
                "orient", "pivot", "present", "w", "id", "mass", "cluster", "impulse", "load",
            ]
            .map(|name| format!("primvars:{name}")),
        );
        layer.set_property_order(numbers)?;
        layer.close()
    }

    pub fn sample_pieces(&self, (frame, time_scale): (&Frame, f64), samples: &mut FrameSamples) {
        let ids = &self.playback.pieces;
        let motions: Vec<Motion> = ids
            .par_iter()
            .with_min_len(1024)
            .map(|&id| self.playback.motion(frame, id))
            .collect();
        let points = Vec::from_iter(
            motions
                .iter()
                .map(|motion| self.local_position(motion.position)),
        );
        let mut add = |name, kind, value| samples.add("pieces", name, kind, value);
        add("extent", "float3[]", extent(&points, 0.0));
        add("points", "point3f[]", Value::array_from_iter(points));
        add(
            "primvars:orient",
            "quatf[]",
            Value::array_from_iter(motions.iter().map(|motion| motion.rotation.as_quat())),
        );
        add(
            "velocities",
            "vector3f[]",
            Value::array_from_iter(
                motions
                    .iter()
                    .map(|motion| (motion.velocity * time_scale).as_vec3()),
            ),
        );
        add(
            "primvars:w",
            "vector3f[]",
            Value::array_from_iter(
                motions
                    .iter()
                    .map(|motion| (motion.angular_velocity * time_scale).as_vec3()),
            ),
        );
        add(
            "primvars:present",
            "int[]",
            Value::array_from_iter(ids.iter().map(|&id| i32::from(frame.is_present(id)))),
        );
        add(
            "primvars:cluster",
            "int[]",
            Value::array_from_iter(ids.iter().map(|&id| frame.cluster_of[id].0 as i32)),
        );
        add(
            "primvars:impulse",
            "float[]",
            Value::array_from_iter(ids.iter().map(|&id| frame.impulses[id].total)),
        );
        add(
            "primvars:load",
            "float[]",
            Value::array_from_iter(ids.iter().map(|&id| frame.utilisations[id])),
        );
    }

    pub fn write_debris(&self, layer: &mut dyn Layer, spool: &SampleSpool) -> io::Result<()> {
        let header = &self.playback.shot.header;
        layer.open("debris", Some("Scope"), Vec::new())?;
        for (&emitter, name) in self.playback.emitters.iter().zip(&self.emitters) {
            layer.open(name, Some("Points"), material_binding_api())?;
            self.materials
                .bind_with_name(layer, (header.materials.len() + emitter) as u32)?;
            layer.attribute(role(match header.extras.emitters[emitter].kind {
                ParticleKind::Chips => "chips",
                ParticleKind::Shards => "shards",
                ParticleKind::Dust => "dust",
            }))?;
            spool.write(layer, &format!("debris/{name}"))?;
            layer.close()?;
        }
        layer.close()
    }

    pub fn sample_debris(
        &self,
        particles: &Particles,
        time_scale: f64,
        samples: &mut FrameSamples,
    ) {
        for (&emitter, name) in self.playback.emitters.iter().zip(&self.emitters) {
            let own = Vec::from_iter(
                particles
                    .list
                    .iter()
                    .filter(|particle| particle.emitter() == emitter),
            );
            let points = Vec::from_iter(own.iter().map(|particle| {
                self.local_position(particles.origin + particle.position.as_dvec3())
            }));
            let prim = format!("debris/{name}");
            let mut add = |name, kind, value| samples.add(&prim, name, kind, value);
            add(
                "extent",
                "float3[]",
                extent(
                    &points,
                    own.iter()
                        .map(|particle| particle.size / 2.0)
                        .fold(0.0, f32::max),
                ),
            );
            add("points", "point3f[]", Value::array_from_iter(points));
            add(
                "velocities",
                "vector3f[]",
                Value::array_from_iter(
                    own.iter()
                        .map(|particle| particle.velocity * time_scale as f32),
                ),
            );
            add(
                "widths",
                "float[]",
                Value::array_from_iter(own.iter().map(|particle| particle.size)),
            );
            add(
                "ids",
                "int64[]",
                Value::array_from_iter(own.iter().map(|particle| i64::from(particle.id))),
            );
            // Blender drops `ids`.
            add(
                "primvars:id",
                "int[]",
                Value::array_from_iter(own.iter().map(|particle| particle.id as i32)),
            );
            add(
                "primvars:orient",
                "quatf[]",
                Value::array_from_iter(own.iter().map(|particle| particle.rotation())),
            );
            add(
                "primvars:age",
                "float[]",
                Value::array_from_iter(own.iter().map(|particle| particle.normalised_age())),
            );
        }
    }
}

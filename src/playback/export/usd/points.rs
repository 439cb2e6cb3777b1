//! The `Points` of pieces and debris.

use std::io;

use rayon::prelude::*;

use super::{
    ROOT, Stage,
    materials::bound,
    mesh::extent,
    reel::{Reel, Take},
    value::{Attribute, Layer, Value, Wording},
};
use crate::{
    base::math::Motion,
    cache::Particles,
    model::{Grain, Points, frame::Frame},
};

/// In metres, of the points and curves that stand for things.
pub const MARKER: f64 = 0.02;

pub fn role(name: &str) -> Attribute<'static> {
    Attribute::fixed("userProperties:spalt_role", "string", Value::text(name))
}

impl Stage<'_> {
    /// Renderers leave a guide out.
    pub fn open_markers(
        &self,
        layer: &mut dyn Layer,
        [name, kind]: [&str; 2],
        is_guide: bool,
        reel: &Reel,
    ) -> io::Result<()> {
        layer.open(name, Some(kind), Vec::new())?;
        let width = if is_guide {
            (MARKER / self.playback.space.metres) as f32
        } else {
            0.0
        };
        layer.attribute(
            Attribute::fixed("widths", "float[]", Value::collected([width])).per("constant"),
        )?;
        is_guide
            .then(|| layer.attribute(Attribute::uniform_token("purpose", "guide")))
            .transpose()?;
        layer.attribute(role(name))?;
        reel.write(layer, name)
    }

    pub fn write_pieces(&self, layer: &mut dyn Layer, reel: &Reel) -> io::Result<()> {
        let (shot, ids) = (&*self.playback.shot, &self.playback.pieces);
        let pieces = || ids.iter().map(|&id| &shot.pieces[id as usize]);
        self.open_markers(layer, ["pieces", "Points"], false, reel)?;
        layer.attribute(Attribute::fixed(
            "ids",
            "int64[]",
            Value::collected(ids.iter().map(|&id| i64::from(id))),
        ))?;
        let texts = |texts: Vec<String>| Value::Words(Wording::Text, texts);
        let primvars = [
            (
                "id",
                "int[]",
                Value::collected(ids.iter().map(|&id| id as i32)),
            ),
            (
                "pivot",
                "float3[]",
                Value::collected(pieces().map(|piece| self.place(piece.rest_centre))),
            ),
            (
                "mass",
                "float[]",
                Value::collected(pieces().map(|piece| piece.mass as f32)),
            ),
            (
                "name",
                "string[]",
                texts(pieces().map(|piece| shot.piece_name(piece)).collect()),
            ),
            (
                "piecename",
                "string[]",
                texts(
                    ids.iter()
                        .map(|id| format!("/{ROOT}/{}/piece{id}", self.mesh_of(*id)))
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
            layer
                .attribute(Attribute::fixed(&format!("primvars:{name}"), kind, value).per("vertex"))
        })?;
        let mut numbers = self.write_attributes(layer, Points::Pieces, ids, "vertex")?;
        // Blender reads no primvar of points after the first that is text.
        numbers.extend(
            [
                "orient", "pivot", "present", "w", "id", "mass", "cluster", "impulse", "load",
            ]
            .map(|name| format!("primvars:{name}")),
        );
        layer.put_first(numbers)?;
        layer.close()
    }

    pub fn pose_pieces(&self, (frame, pace): (&Frame, f64), take: &mut Take) {
        let ids = &self.playback.pieces;
        let motions: Vec<Motion> = ids
            .par_iter()
            .with_min_len(1024)
            .map(|&id| self.playback.motion(frame, id))
            .collect();
        let points = Vec::from_iter(motions.iter().map(|motion| self.place(motion.position)));
        let mut add = |name, kind, value| take.add("pieces", name, kind, value);
        add("extent", "float3[]", extent(&points, 0.0));
        add("points", "point3f[]", Value::collected(points));
        add(
            "primvars:orient",
            "quatf[]",
            Value::collected(motions.iter().map(|motion| motion.rotation.as_quat())),
        );
        add(
            "velocities",
            "vector3f[]",
            Value::collected(
                motions
                    .iter()
                    .map(|motion| (motion.velocity * pace).as_vec3()),
            ),
        );
        add(
            "primvars:w",
            "vector3f[]",
            Value::collected(motions.iter().map(|motion| (motion.spin * pace).as_vec3())),
        );
        add(
            "primvars:present",
            "int[]",
            Value::collected(ids.iter().map(|&id| i32::from(frame.is_present(id)))),
        );
        add(
            "primvars:cluster",
            "int[]",
            Value::collected(ids.iter().map(|&id| frame.cluster_of[id as usize] as i32)),
        );
        add(
            "primvars:impulse",
            "float[]",
            Value::collected(ids.iter().map(|&id| frame.impulses[id as usize].total)),
        );
        add(
            "primvars:load",
            "float[]",
            Value::collected(ids.iter().map(|&id| frame.loads[id as usize])),
        );
    }

    pub fn write_debris(&self, layer: &mut dyn Layer, reel: &Reel) -> io::Result<()> {
        let header = &self.playback.shot.header;
        layer.open("debris", Some("Scope"), Vec::new())?;
        for (&emitter, name) in self.playback.emitters.iter().zip(&self.emitters) {
            layer.open(name, Some("Points"), bound())?;
            self.materials
                .bind(layer, (header.materials.len() + emitter) as u32, false)?;
            let material = self
                .materials
                .name((header.materials.len() + emitter) as u32, false);
            // Blender binds no material to points.
            layer.attribute(Attribute::fixed(
                "userProperties:spalt_material",
                "string",
                Value::text(material),
            ))?;
            layer.attribute(role(match header.staging.emitters[emitter].grain {
                Grain::Chips => "chips",
                Grain::Shards => "shards",
                Grain::Dust => "dust",
            }))?;
            reel.write(layer, &format!("debris/{name}"))?;
            layer.close()?;
        }
        layer.close()
    }

    pub fn pose_debris(&self, particles: &Particles, pace: f64, take: &mut Take) {
        for (&emitter, name) in self.playback.emitters.iter().zip(&self.emitters) {
            let own = Vec::from_iter(
                particles
                    .list
                    .iter()
                    .filter(|particle| particle.emitter() == emitter),
            );
            let points = Vec::from_iter(
                own.iter()
                    .map(|particle| self.place(particles.origin + particle.position.as_dvec3())),
            );
            let prim = format!("debris/{name}");
            let mut add = |name, kind, value| take.add(&prim, name, kind, value);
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
            add("points", "point3f[]", Value::collected(points));
            add(
                "velocities",
                "vector3f[]",
                Value::collected(own.iter().map(|particle| particle.velocity * pace as f32)),
            );
            add(
                "widths",
                "float[]",
                Value::collected(own.iter().map(|particle| particle.size)),
            );
            add(
                "ids",
                "int64[]",
                Value::collected(own.iter().map(|particle| i64::from(particle.id))),
            );
            // Blender drops `ids`.
            add(
                "primvars:id",
                "int[]",
                Value::collected(own.iter().map(|particle| particle.id as i32)),
            );
            add(
                "primvars:orient",
                "quatf[]",
                Value::collected(own.iter().map(|particle| particle.rotation())),
            );
            add(
                "primvars:age",
                "float[]",
                Value::collected(own.iter().map(|particle| particle.share_of_life())),
            );
        }
    }
}

//! One frame as a two-level BVH: a tree of instances, each of a shape with its own tree of
//! triangles.

use std::collections::BTreeMap;

use glam::{DQuat, DVec3, Mat3A, Vec3A, Vec4, Vec4Swizzles};
use rayon::prelude::*;

use super::{
    bvh::{Aabb, Bvh, Item, LeafPacking, Ray},
    shape::{Shape, TriangleHit},
    texture::MaterialMaps,
};
use crate::{
    cache::{Particle, Particles},
    mesh::{Primvars, Surface, SurfaceTriangle},
    model::{PieceId, RenderMaterial, Shot, frame::Frame},
    playback::cracks::Cracks,
};

/// The opacity of glass, from the dirt on it, and that of a crack, which scatters light.
const GLASS_OPACITY: [f32; 2] = [0.1, 0.7];

#[derive(Clone, Copy)]
struct Instance {
    /// The index of its shape: a piece's id, or an emitter's number after those.
    piece: u32,
    position: Vec3A,
    /// The rotation and scale from world space to the piece's.
    to_local: Mat3A,
    /// Whether it is all glass, and so casts no shadow.
    is_clear: bool,
}

/// The geometry of one frame. Coordinates are relative to an origin near the action, where f32 is
/// precise enough.
pub struct World<'a> {
    materials: &'a [RenderMaterial],
    shapes: &'a [Shape],
    /// The shapes of skinned pieces and of the bars, which replace their entries in `shapes`.
    deformed: DeformedShapes,
    tree: Bvh<Instance>,
    /// Each piece's false colour. Empty if pieces keep their materials' colours.
    pub colours: Vec<Vec3A>,
    /// Each material's maps. The list may end early.
    pub textures: &'a [MaterialMaps],
    /// The cracks, and the number of this frame.
    pub cracks: Option<(&'a Cracks, u32)>,
}

pub type DeformedShapes = BTreeMap<PieceId, Shape>;

pub struct Hit {
    pub distance: f32,
    pub face_normal: Vec3A,
    pub normal: Vec3A,
    pub colour: Vec3A,
    pub emission: Vec3A,
    pub finish: Finish,
}

/// What a surface does to the light from behind it.
#[derive(Clone, Copy, PartialEq)]
pub enum Finish {
    Opaque,
    /// A hole in a texture, or a crack that has not opened.
    Absent,
    /// Glass with this opacity.
    Clear(f32),
}

impl Instance {
    fn new(piece: u32, (position, rotation): (DVec3, DQuat), size: f32, origin: DVec3) -> Self {
        Self {
            piece,
            position: (position - origin).as_vec3a(),
            to_local: Mat3A::from_quat(rotation.as_quat().inverse()) / size,
            is_clear: false,
        }
    }
}

impl<'a> World<'a> {
    /// `shapes` has one shape per piece, one per emitter, and one for the bars. Dust's is empty.
    pub fn new(
        shot: &Shot,
        materials: &'a [RenderMaterial],
        (shapes, deformed): (&'a [Shape], DeformedShapes),
        frame: &Frame,
        particles: &Particles,
        origin: DVec3,
    ) -> Self {
        let is_visible =
            |&id: &PieceId| frame.is_present(id) && !shapes[id].surface.triangles.is_empty();
        let piece = |id: PieceId| {
            Instance::new(
                id.0,
                frame.piece_motion(id, shot.pieces[id].rest_centre).pose(),
                1.0,
                origin,
            )
        };
        let particle_instance = |particle: &Particle| {
            let shape = shot.pieces.len() + particle.emitter();
            let pose = (
                particles.origin + particle.position.as_dvec3(),
                particle.rotation().as_dquat(),
            );
            // Particles shrink away at the end of their lives, so that they do not pop.
            let size = particle.size * (f32::from(255 - particle.age) / 16.0).clamp(0.05, 1.0);
            (!shapes[shape].surface.triangles.is_empty())
                .then(|| Instance::new(shape as u32, pose, size, origin))
        };
        let pieces = (0..shot.pieces.len())
            .into_par_iter()
            .map(PieceId::new)
            .filter(is_visible)
            .map(piece);
        let bars = PieceId::new(shapes.len() - 1);
        let bars = (deformed.contains_key(&bars))
            .then(|| Instance::new(bars.0, (origin, DQuat::IDENTITY), 1.0, origin));
        Self::of(
            materials,
            shapes,
            deformed,
            pieces
                .chain(bars)
                .chain(particles.list.par_iter().filter_map(particle_instance))
                .collect(),
        )
    }

    /// A world with one unrotated instance of each shape.
    pub fn placed(
        materials: &'a [RenderMaterial],
        shapes: &'a [Shape],
        place_of: impl Fn(u32) -> DVec3,
        origin: DVec3,
    ) -> Self {
        let instance =
            |piece: u32| Instance::new(piece, (place_of(piece), DQuat::IDENTITY), 1.0, origin);
        Self::of(
            materials,
            shapes,
            DeformedShapes::new(),
            (0..shapes.len() as u32).map(instance).collect(),
        )
    }

    fn of(
        materials: &'a [RenderMaterial],
        shapes: &'a [Shape],
        deformed: DeformedShapes,
        mut instances: Vec<Instance>,
    ) -> Self {
        for instance in &mut instances {
            let faces = &shapes[instance.piece as usize].surface.triangles;
            let is_glass =
                |face: &SurfaceTriangle| materials[face.material as usize].pbr.is_see_through();
            instance.is_clear = !faces.is_empty() && faces.iter().all(is_glass);
        }
        let item = |(index, instance): (usize, &Instance)| {
            let to_world = instance.to_local.inverse();
            let points = deformed
                .get(&PieceId(instance.piece))
                .unwrap_or(&shapes[instance.piece as usize])
                .surface
                .positions
                .iter();
            let bounds =
                Aabb::around(points.map(|&p| instance.position + to_world * Vec3A::from(p)));
            Item {
                bounds,
                index: index as u32,
            }
        };
        let mut items: Vec<Item> = instances.par_iter().enumerate().map(item).collect();
        let packing = LeafPacking {
            max_items: 1,
            pack: &|items| instances[items[0].index as usize],
        };
        let tree = Bvh::new_in_parallel(&mut items, &packing);
        Self {
            materials,
            shapes,
            deformed,
            tree,
            colours: Vec::new(),
            textures: &[],
            cracks: None,
        }
    }

    #[inline]
    fn shape(&self, piece: u32) -> &Shape {
        self.deformed
            .get(&PieceId(piece))
            .unwrap_or(&self.shapes[piece as usize])
    }

    /// Calls `found` for ever nearer hits. `found` returns the new `t_max`.
    #[inline]
    fn traverse(
        &self,
        (origin, direction): (Vec3A, Vec3A),
        mut t_max: f32,
        skips_glass: bool,
        mut found: impl FnMut(&Instance, TriangleHit) -> f32,
    ) {
        let ray = Ray::new(origin, direction);
        self.tree
            .traverse(&ray, &mut t_max, &mut |instance, t_max| {
                if skips_glass && instance.is_clear {
                    return;
                }
                let shape = self.shape(instance.piece);
                let start = instance.to_local * (origin - instance.position);
                let ray = Ray::new(start, instance.to_local * direction);
                shape.traverse(&ray, t_max, |hit| found(instance, hit));
            });
    }

    pub fn is_occluded(&self, origin: Vec3A, direction: Vec3A, t_max: f32) -> bool {
        let mut blocked = false;
        self.traverse((origin, direction), t_max, true, |_, _| {
            blocked = true;
            -1.0
        });
        blocked
    }

    pub fn closest_hit(&self, origin: Vec3A, direction: Vec3A, t_max: f32) -> Option<Hit> {
        let mut first = None;
        self.traverse((origin, direction), t_max, false, |instance, hit| {
            first = Some((instance.piece, instance.to_local, hit));
            hit.distance
        });
        let (piece, to_local, hit) = first?;
        let shape = self.shape(piece);
        let triangle = &shape.surface.triangles[hit.triangle as usize];
        let [a, b, c] = shape.corners(hit.triangle);
        let face_normal = (b - a).cross(c - a).normalize_or(Vec3A::Y);
        let normal_at = |vertex: u32| Vec3A::from(shape.surface.normals[vertex as usize]);
        let ([a, b, c], [u, v]) = (triangle.vertices.map(normal_at), hit.barycentrics);
        let normal = (a * (1.0 - u - v) + b * u + c * v).normalize_or(face_normal);
        let ([colour, emission], finish) = match self.colours.get(piece as usize) {
            Some(&colour) => ([colour, Vec3A::ZERO], Finish::Opaque),
            None => self.look_of(&shape.surface, triangle, [1.0 - u - v, u, v]),
        };
        Some(Hit {
            distance: hit.distance,
            face_normal: (to_local.transpose() * face_normal).normalize(),
            normal: (to_local.transpose() * normal).normalize(),
            colour,
            emission,
            finish,
        })
    }

    /// The colour and the emission at a point of a face, and its finish.
    fn look_of(
        &self,
        surface: &Surface,
        face: &SurfaceTriangle,
        weights: [f32; 3],
    ) -> ([Vec3A; 2], Finish) {
        let material = &self.materials[face.material as usize];
        let (pbr, maps) = (
            &material.pbr,
            self.textures
                .get(face.material as usize)
                .filter(|_| !face.inner),
        );
        let blend = |value: &dyn Fn(usize) -> Vec4| -> Vec4 {
            (0..3)
                .map(|corner| value(face.vertices[corner] as usize) * weights[corner])
                .sum()
        };
        let uv_of = |set: usize| match set > 0 && surface.primvars.has(set) {
            true => blend(&|vertex| surface.primvars.value(set, vertex)).xy(),
            false => blend(&|vertex| surface.uvs[vertex].extend(0.0).extend(0.0)).xy(),
        };
        let painted =
            (pbr.has_vertex_colours && !face.inner && surface.primvars.has(Primvars::COLOURS))
                .then(|| {
                    Vec3A::from_vec4(blend(&|vertex| {
                        surface.primvars.value(Primvars::COLOURS, vertex)
                    }))
                });
        let mapped = maps.and_then(|own| Some(own.colour.as_ref()?.colour(uv_of)));
        let colour = match mapped.into_iter().chain(painted).reduce(|a, b| a * b) {
            Some(own) => own * Vec3A::from(pbr.tint),
            None => material.colour_of(face.inner).into(),
        };
        let glow = maps.and_then(|own| Some(own.emission.as_ref()?.colour(uv_of)));
        let emission =
            Vec3A::from(pbr.emission) * glow.unwrap_or(Vec3A::splat(f32::from(!face.inner)));
        let alpha = maps
            .and_then(|own| Some(own.opacity.as_ref()?.number(uv_of)))
            .unwrap_or(1.0);
        let blended = if pbr.alpha_cutoff == 0.0 { alpha } else { 1.0 };
        let is_closed =
            || (self.cracks).is_some_and(|(cracks, number)| cracks.frame_of(face) > number);
        let finish = match pbr.opacity * blended * (1.0 - pbr.transmission) {
            _ if alpha < pbr.alpha_cutoff.max(0.01) => Finish::Absent,
            1.0 => Finish::Opaque,
            _ if is_closed() => Finish::Absent,
            opacity => Finish::Clear(opacity.max(GLASS_OPACITY[usize::from(face.inner)])),
        };
        ([colour, emission], finish)
    }
}

//! One frame as a two-level BVH: a tree of instances, each of a shape with its own tree of
//! triangles.

use std::{collections::BTreeMap, sync::OnceLock};

use glam::{DQuat, DVec3, Mat3A, Vec3A, Vec4};
use rayon::prelude::*;

use super::bvh::{Aabb, Bvh, Item, LeafPacking, Ray, nearest};
use crate::{
    cache::{Particle, Particles},
    mesh::Surface,
    model::{PieceId, RenderMaterial, Shot, frame::Frame},
};

/// Triangles overlap by this fraction of their size, so that no ray slips between two.
const EDGE_TOLERANCE: f32 = 1e-4;

/// A piece's surface. Its BVH is built when a ray first needs it, so buried pieces cost nothing.
pub struct Shape {
    surface: Surface,
    tree: OnceLock<Bvh<TrianglePacket>>,
}

/// Four triangles, one per SIMD lane. Spare lanes have no area.
#[derive(Default)]
struct TrianglePacket {
    corner: [Vec4; 3],
    edges: [[Vec4; 3]; 2],
    indices: [u32; 4],
}

#[derive(Clone, Copy)]
struct Instance {
    /// The index of its shape: a piece's id, or an emitter's number after those.
    piece: u32,
    position: Vec3A,
    /// The rotation and scale from world space to the piece's.
    to_local: Mat3A,
}

/// The geometry of one frame. Coordinates are relative to an origin near the action, where f32 is
/// precise enough.
pub struct World<'a> {
    materials: &'a [RenderMaterial],
    shapes: &'a [Shape],
    /// The deformed shapes of skinned pieces, which replace their entries in `shapes`.
    deformed: DeformedShapes,
    tree: Bvh<Instance>,
    /// Each piece's false colour. Empty if pieces keep their materials' colours.
    pub colours: Vec<Vec3A>,
}

pub type DeformedShapes = BTreeMap<PieceId, Shape>;

pub struct Hit {
    pub distance: f32,
    pub face_normal: Vec3A,
    pub normal: Vec3A,
    pub colour: Vec3A,
}

#[derive(Clone, Copy)]
struct TriangleHit {
    distance: f32,
    triangle: u32,
    /// The barycentric weights of the second and third corner.
    barycentrics: [f32; 2],
}

impl Shape {
    pub fn new(surface: Surface) -> Self {
        let mut shape = Self {
            surface,
            tree: OnceLock::new(),
        };
        if shape.is_open() {
            shape.add_back_faces();
        }
        shape
    }

    /// Whether the surface has holes. A closed surface's area vectors sum to zero.
    fn is_open(&self) -> bool {
        let areas = (0..self.surface.triangles.len() as u32)
            .map(|index| self.corners(index))
            .map(|[a, b, c]| (b - a).cross(c - a));
        areas.clone().sum::<Vec3A>().length() > 1e-3 * areas.map(Vec3A::length).sum::<f32>()
    }

    fn add_back_faces(&mut self) {
        let Surface {
            positions,
            normals,
            triangles,
            ..
        } = &mut self.surface;
        let (vertices, fronts) = (positions.len(), triangles.len());
        positions.extend_from_within(..);
        normals.extend_from_within(..);
        triangles.extend_from_within(..);
        normals[vertices..]
            .iter_mut()
            .for_each(|normal| *normal = -*normal);
        for back in &mut triangles[fronts..] {
            back.vertices = [2, 1, 0].map(|corner| back.vertices[corner] + vertices as u32);
        }
    }

    fn corners(&self, triangle: u32) -> [Vec3A; 3] {
        let vertices = self.surface.triangles[triangle as usize].vertices;
        vertices.map(|vertex| self.surface.positions[vertex as usize].into())
    }

    fn build_tree(&self) -> Bvh<TrianglePacket> {
        let item = |index| Item {
            bounds: Aabb::around(self.corners(index)),
            index,
        };
        let mut items = Vec::from_iter((0..self.surface.triangles.len() as u32).map(item));
        let packing = LeafPacking {
            max_items: 4,
            pack: &|items| self.pack(items),
        };
        Bvh::new(&mut items, &packing)
    }

    fn pack(&self, items: &[Item]) -> TrianglePacket {
        let mut packed = TrianglePacket::default();
        for (lane, item) in items.iter().enumerate() {
            let [a, b, c] = self.corners(item.index);
            packed.indices[lane] = item.index;
            for axis in 0..3 {
                packed.corner[axis][lane] = a[axis];
                packed.edges[0][axis][lane] = (b - a)[axis];
                packed.edges[1][axis][lane] = (c - a)[axis];
            }
        }
        packed
    }
}

impl TrianglePacket {
    /// The ray-triangle test (Möller and Trumbore 1997). Back faces are culled: pieces are closed,
    /// and a ray that starts a little inside one must get out.
    #[inline]
    fn intersect(&self, ray: &Ray, t_max: f32) -> Option<TriangleHit> {
        let p_vector = cross(&ray.direction, &self.edges[1]);
        let determinant = dot(&self.edges[0], &p_vector);
        let offset = [0, 1, 2].map(|axis| ray.origin[axis] - self.corner[axis]);
        let q_vector = cross(&offset, &self.edges[0]);
        let (u, v) = (dot(&offset, &p_vector), dot(&ray.direction, &q_vector));
        let scaled_t = dot(&self.edges[1], &q_vector);
        let inside = u
            .min(v)
            .min(determinant - u - v)
            .cmpge(determinant * -EDGE_TOLERANCE);
        let ahead = scaled_t.cmpgt(Vec4::ZERO) & scaled_t.cmplt(determinant * t_max);
        let hit_mask = (determinant.cmpgt(Vec4::ZERO) & inside & ahead).bitmask();
        (hit_mask != 0).then(|| {
            let distances = (scaled_t / determinant).to_array();
            let lane = nearest(&distances, hit_mask);
            TriangleHit {
                distance: distances[lane],
                triangle: self.indices[lane],
                barycentrics: [u[lane] / determinant[lane], v[lane] / determinant[lane]],
            }
        })
    }
}

#[inline]
fn cross(a: &[Vec4; 3], b: &[Vec4; 3]) -> [Vec4; 3] {
    [
        a[1] * b[2] - a[2] * b[1],
        a[2] * b[0] - a[0] * b[2],
        a[0] * b[1] - a[1] * b[0],
    ]
}

#[inline]
fn dot(a: &[Vec4; 3], b: &[Vec4; 3]) -> Vec4 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

impl Instance {
    fn new(piece: u32, (position, rotation): (DVec3, DQuat), size: f32, origin: DVec3) -> Self {
        Self {
            piece,
            position: (position - origin).as_vec3a(),
            to_local: Mat3A::from_quat(rotation.as_quat().inverse()) / size,
        }
    }
}

impl<'a> World<'a> {
    /// `shapes` has one shape per piece, followed by one per emitter. Dust's is empty.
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
        Self::of(
            materials,
            shapes,
            deformed,
            pieces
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
        instances: Vec<Instance>,
    ) -> Self {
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
        mut found: impl FnMut(&Instance, TriangleHit) -> f32,
    ) {
        let ray = Ray::new(origin, direction);
        self.tree
            .traverse(&ray, &mut t_max, &mut |instance, t_max| {
                let shape = self.shape(instance.piece);
                let start = instance.to_local * (origin - instance.position);
                let ray = Ray::new(start, instance.to_local * direction);
                let tree = shape.tree.get_or_init(|| shape.build_tree());
                tree.traverse(&ray, t_max, &mut |triangles, t_max| {
                    if let Some(hit) = triangles.intersect(&ray, *t_max) {
                        *t_max = found(instance, hit);
                    }
                });
            });
    }

    pub fn is_occluded(&self, origin: Vec3A, direction: Vec3A, t_max: f32) -> bool {
        let mut blocked = false;
        self.traverse((origin, direction), t_max, |_, _| {
            blocked = true;
            -1.0
        });
        blocked
    }

    pub fn closest_hit(&self, origin: Vec3A, direction: Vec3A, t_max: f32) -> Option<Hit> {
        let mut first = None;
        self.traverse((origin, direction), t_max, |instance, hit| {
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
        let material = &self.materials[triangle.material as usize];
        Some(Hit {
            distance: hit.distance,
            face_normal: (to_local.transpose() * face_normal).normalize(),
            normal: (to_local.transpose() * normal).normalize(),
            colour: self
                .colours
                .get(piece as usize)
                .copied()
                .unwrap_or(material.colour_of(triangle.inner).into()),
        })
    }
}

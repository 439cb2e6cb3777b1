//! The pieces of one frame, as something to cast rays at.

use std::{collections::BTreeMap, sync::OnceLock};

use glam::{DQuat, DVec3, Mat3A, Vec3A, Vec4};
use rayon::prelude::*;

use super::bvh::{Aabb, Bvh, Item, Packing, Ray, nearest};
use crate::{
    cache::{Particle, Particles},
    mesh::Surface,
    model::{Look, Shot, frame::Frame},
};

/// Triangles overlap by this share of their size, so that no ray slips between two.
const SEAM: f32 = 1e-4;

/// A piece's surface. Its tree is built when a ray first needs it, so buried pieces cost none.
pub struct Shape {
    surface: Surface,
    tree: OnceLock<Bvh<Triangles>>,
}

/// Four triangles, one a lane. Spare lanes have no area.
#[derive(Default)]
struct Triangles {
    corner: [Vec4; 3],
    edges: [[Vec4; 3]; 2],
    indices: [u32; 4],
}

#[derive(Clone, Copy)]
struct Instance {
    piece: u32,
    position: Vec3A,
    /// From the world's axes and lengths to the piece's.
    unturn: Mat3A,
}

/// Its coordinates are relative to an origin near the action, where f32 is precise enough.
pub struct World<'a> {
    looks: &'a [Look],
    shapes: &'a [Shape],
    /// Those that a lattice has bent, in place of their own.
    bent: Bent,
    tree: Bvh<Instance>,
    /// By piece, in place of their materials' colours.
    pub colours: Vec<Vec3A>,
}

pub type Bent = BTreeMap<u32, Shape>;

pub struct Hit {
    pub distance: f32,
    pub face_normal: Vec3A,
    pub normal: Vec3A,
    pub colour: Vec3A,
}

#[derive(Clone, Copy)]
struct Crossing {
    distance: f32,
    triangle: u32,
    /// The weights of the second and third corner.
    weights: [f32; 2],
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

    /// The areas of a closed surface cancel as vectors.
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

    fn build_tree(&self) -> Bvh<Triangles> {
        let item = |index| Item {
            bounds: Aabb::around(self.corners(index)),
            index,
        };
        let mut items = Vec::from_iter((0..self.surface.triangles.len() as u32).map(item));
        let packing = Packing {
            most_items: 4,
            pack: &|items| self.pack(items),
        };
        Bvh::new(&mut items, &packing)
    }

    fn pack(&self, items: &[Item]) -> Triangles {
        let mut packed = Triangles::default();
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

impl Triangles {
    /// Möller and Trumbore's test. Back faces are ignored: pieces are closed, and a ray that
    /// starts a little inside one must get out.
    #[inline]
    fn cross(&self, ray: &Ray, reach: f32) -> Option<Crossing> {
        let across = cross(&ray.direction, &self.edges[1]);
        let scale = dot(&self.edges[0], &across);
        let offset = [0, 1, 2].map(|axis| ray.origin[axis] - self.corner[axis]);
        let lever = cross(&offset, &self.edges[0]);
        let (u, v) = (dot(&offset, &across), dot(&ray.direction, &lever));
        let along = dot(&self.edges[1], &lever);
        let inside = u.min(v).min(scale - u - v).cmpge(scale * -SEAM);
        let ahead = along.cmpgt(Vec4::ZERO) & along.cmplt(scale * reach);
        let crossed = (scale.cmpgt(Vec4::ZERO) & inside & ahead).bitmask();
        (crossed != 0).then(|| {
            let distances = (along / scale).to_array();
            let lane = nearest(&distances, crossed);
            Crossing {
                distance: distances[lane],
                triangle: self.indices[lane],
                weights: [u[lane] / scale[lane], v[lane] / scale[lane]],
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
            unturn: Mat3A::from_quat(rotation.as_quat().inverse()) / size,
        }
    }
}

impl<'a> World<'a> {
    /// After the pieces' shapes come those of the emitters, of which dust has an empty one.
    pub fn new(
        shot: &Shot,
        looks: &'a [Look],
        (shapes, bent): (&'a [Shape], Bent),
        frame: &Frame,
        particles: &Particles,
        origin: DVec3,
    ) -> Self {
        let is_here =
            |&id: &u32| frame.is_present(id) && !shapes[id as usize].surface.triangles.is_empty();
        let piece = |id: u32| {
            Instance::new(
                id,
                frame
                    .piece_motion(id, shot.pieces[id as usize].rest_centre)
                    .pose(),
                1.0,
                origin,
            )
        };
        let grain = |particle: &Particle| {
            let shape = shot.pieces.len() + particle.emitter();
            let pose = (
                particles.origin + particle.position.as_dvec3(),
                particle.rotation().as_dquat(),
            );
            // They shrink away at the end of their lives, and do not pop.
            let size = particle.size * (f32::from(255 - particle.age) / 16.0).clamp(0.05, 1.0);
            (!shapes[shape].surface.triangles.is_empty())
                .then(|| Instance::new(shape as u32, pose, size, origin))
        };
        let pieces = (0..shot.pieces.len() as u32)
            .into_par_iter()
            .filter(is_here)
            .map(piece);
        Self::of(
            looks,
            shapes,
            bent,
            pieces
                .chain(particles.list.par_iter().filter_map(grain))
                .collect(),
        )
    }

    /// With each shape once, unturned.
    pub fn placed(
        looks: &'a [Look],
        shapes: &'a [Shape],
        place_of: impl Fn(u32) -> DVec3,
        origin: DVec3,
    ) -> Self {
        let instance =
            |piece: u32| Instance::new(piece, (place_of(piece), DQuat::IDENTITY), 1.0, origin);
        Self::of(
            looks,
            shapes,
            Bent::new(),
            (0..shapes.len() as u32).map(instance).collect(),
        )
    }

    fn of(looks: &'a [Look], shapes: &'a [Shape], bent: Bent, instances: Vec<Instance>) -> Self {
        let item = |(index, instance): (usize, &Instance)| {
            let turn = instance.unturn.inverse();
            let points = bent
                .get(&instance.piece)
                .unwrap_or(&shapes[instance.piece as usize])
                .surface
                .positions
                .iter();
            let bounds = Aabb::around(points.map(|&p| instance.position + turn * Vec3A::from(p)));
            Item {
                bounds,
                index: index as u32,
            }
        };
        let mut items: Vec<Item> = instances.par_iter().enumerate().map(item).collect();
        let packing = Packing {
            most_items: 1,
            pack: &|items| instances[items[0].index as usize],
        };
        let tree = Bvh::new_in_parallel(&mut items, &packing);
        Self {
            looks,
            shapes,
            bent,
            tree,
            colours: Vec::new(),
        }
    }

    #[inline]
    fn shape(&self, piece: u32) -> &Shape {
        self.bent
            .get(&piece)
            .unwrap_or(&self.shapes[piece as usize])
    }

    /// Calls `found` for ever nearer crossings. It returns the reach that is left.
    #[inline]
    fn search(
        &self,
        (origin, direction): (Vec3A, Vec3A),
        mut reach: f32,
        mut found: impl FnMut(&Instance, Crossing) -> f32,
    ) {
        let ray = Ray::new(origin, direction);
        self.tree.search(&ray, &mut reach, &mut |instance, reach| {
            let shape = self.shape(instance.piece);
            let start = instance.unturn * (origin - instance.position);
            let ray = Ray::new(start, instance.unturn * direction);
            let tree = shape.tree.get_or_init(|| shape.build_tree());
            tree.search(&ray, reach, &mut |triangles, reach| {
                if let Some(crossing) = triangles.cross(&ray, *reach) {
                    *reach = found(instance, crossing);
                }
            });
        });
    }

    pub fn blocks(&self, origin: Vec3A, direction: Vec3A, reach: f32) -> bool {
        let mut blocked = false;
        self.search((origin, direction), reach, |_, _| {
            blocked = true;
            -1.0
        });
        blocked
    }

    pub fn first_hit(&self, origin: Vec3A, direction: Vec3A, reach: f32) -> Option<Hit> {
        let mut first = None;
        self.search((origin, direction), reach, |instance, crossing| {
            first = Some((instance.piece, instance.unturn, crossing));
            crossing.distance
        });
        let (piece, unturn, crossing) = first?;
        let shape = self.shape(piece);
        let triangle = &shape.surface.triangles[crossing.triangle as usize];
        let [a, b, c] = shape.corners(crossing.triangle);
        let face_normal = (b - a).cross(c - a).normalize_or(Vec3A::Y);
        let normal_at = |vertex: u32| Vec3A::from(shape.surface.normals[vertex as usize]);
        let ([a, b, c], [u, v]) = (triangle.vertices.map(normal_at), crossing.weights);
        let normal = (a * (1.0 - u - v) + b * u + c * v).normalize_or(face_normal);
        let look = &self.looks[triangle.material as usize];
        Some(Hit {
            distance: crossing.distance,
            face_normal: (unturn.transpose() * face_normal).normalize(),
            normal: (unturn.transpose() * normal).normalize(),
            colour: self
                .colours
                .get(piece as usize)
                .copied()
                .unwrap_or(look.colour_of(triangle.inner).into()),
        })
    }
}

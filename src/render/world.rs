//! The pieces of one frame, as something to cast rays at.

use std::sync::OnceLock;

use glam::{DVec3, Mat3A, Vec3A, Vec4};
use rayon::prelude::*;

use super::bvh::{Aabb, Bvh, Item, Packing, Ray, nearest};
use crate::{
    cache::{Look, Shot},
    frame::Frame,
    math::Motion,
    mesh::Surface,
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

struct Instance {
    piece: u32,
    position: Vec3A,
    /// From the world's axes to the piece's.
    unturn: Mat3A,
}

/// Its coordinates are relative to an origin near the action, where f32 is precise enough.
pub struct World<'a> {
    looks: &'a [Look],
    shapes: &'a [Shape],
    tree: Bvh<Instance>,
    /// By piece, in place of their materials' colours.
    pub colours: Vec<Vec3A>,
}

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

    pub fn surface(&self) -> &Surface {
        &self.surface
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

impl<'a> World<'a> {
    pub fn new(shot: &'a Shot, shapes: &'a [Shape], frame: &Frame, origin: DVec3) -> Self {
        let motion =
            |piece: u32| frame.piece_motion(piece, shot.pieces[piece as usize].rest_centre);
        Self::posed(&shot.header.materials, shapes, motion, origin)
    }

    pub fn posed(
        looks: &'a [Look],
        shapes: &'a [Shape],
        motion_of: impl Fn(u32) -> Motion + Sync,
        origin: DVec3,
    ) -> Self {
        let instance = |piece: u32| {
            let motion = motion_of(piece);
            Instance {
                piece,
                position: (motion.position - origin).as_vec3a(),
                unturn: Mat3A::from_quat(motion.rotation.as_quat().inverse()),
            }
        };
        let item = |index: u32| {
            let instance = instance(index);
            let turn = instance.unturn.transpose();
            let points = shapes[index as usize].surface.positions.iter();
            let bounds = Aabb::around(points.map(|&p| instance.position + turn * Vec3A::from(p)));
            Item { bounds, index }
        };
        let mut items: Vec<Item> = (0..shapes.len() as u32).into_par_iter().map(item).collect();
        let packing = Packing {
            most_items: 1,
            pack: &|items| instance(items[0].index),
        };
        let tree = Bvh::new_in_parallel(&mut items, &packing);
        Self {
            looks,
            shapes,
            tree,
            colours: Vec::new(),
        }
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
            let shape = &self.shapes[instance.piece as usize];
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
        let shape = &self.shapes[piece as usize];
        let triangle = &shape.surface.triangles[crossing.triangle as usize];
        let [a, b, c] = shape.corners(crossing.triangle);
        let face_normal = (b - a).cross(c - a).normalize_or(Vec3A::Y);
        let normal_at = |vertex: u32| Vec3A::from(shape.surface.normals[vertex as usize]);
        let ([a, b, c], [u, v]) = (triangle.vertices.map(normal_at), crossing.weights);
        let normal = (a * (1.0 - u - v) + b * u + c * v).normalize_or(face_normal);
        let look = &self.looks[triangle.material as usize];
        Some(Hit {
            distance: crossing.distance,
            face_normal: unturn.transpose() * face_normal,
            normal: unturn.transpose() * normal,
            colour: self
                .colours
                .get(piece as usize)
                .copied()
                .unwrap_or(look.colour_of(triangle.inner).into()),
        })
    }
}

//! The convex solids that structures are made of. Each is both drawn and collided with.

use glam::{DQuat, DVec2, DVec3, Vec2, Vec3Swizzles};

use super::{appearance::MaterialSlot, model::Collider};
use crate::{
    base::math::Random,
    mesh::{Surface, SurfaceTriangle},
    procedural::structure::{Prism, convex, plan::Ring, vertical_extrusion},
};

#[derive(Clone)]
pub struct Block {
    /// Each corner's position on the first and on the second end face. Corners run anticlockwise as
    /// seen from beyond the second.
    corners: Vec<[DVec3; 2]>,
    pub material_slot: MaterialSlot,
    /// The side that starts at each corner, and then the two end faces.
    faces: Vec<Face>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Face {
    Finished,
    Broken,
    /// Another block covers the face.
    Hidden,
}

impl Block {
    /// `ring` must be convex, and `ends` linear.
    pub fn new(
        ring: &[DVec2],
        ends: impl Fn(DVec2) -> [DVec3; 2],
        material_slot: MaterialSlot,
    ) -> Self {
        let mut block = Self {
            corners: ring.iter().map(|&at| ends(at)).collect(),
            material_slot,
            faces: vec![Face::Finished; ring.len() + 2],
        };
        if block.volume() < 0.0 {
            block.corners.iter_mut().for_each(|corner| corner.reverse());
        }
        block
    }

    pub fn vertical(ring: &[DVec2], heights: [f64; 2], material_slot: MaterialSlot) -> Self {
        Self::new(ring, vertical_extrusion(heights), material_slot)
    }

    pub fn parts_of(prism: &Prism, material_slot: MaterialSlot) -> Vec<Self> {
        convex::decompose(&prism.region)
            .iter()
            .map(|part| Self::new(part, &prism.ends, material_slot))
            .collect()
    }

    /// A heap whose flat top is its base, shrunk by `top` about `summit`.
    pub fn mound(
        base: &[DVec2],
        summit: DVec2,
        top: f64,
        [level, height]: [f64; 2],
        material_slot: MaterialSlot,
    ) -> Self {
        Self::new(
            base,
            |at| {
                [
                    at_height(at, level),
                    at_height(summit.lerp(at, top), level + height),
                ]
            },
            material_slot,
        )
    }

    /// A tilted slab of rubble. It reaches at most `radius` from its centre, and 0.6 of that
    /// upward.
    pub fn chunk(
        centre: DVec3,
        radius: f64,
        material_slot: MaterialSlot,
        random: &mut Random,
    ) -> Self {
        let rotation = DQuat::from_rotation_y(std::f64::consts::TAU * random.unit())
            * DQuat::from_rotation_x(0.45 * random.unit());
        let ring = random_polygon(DVec2::ZERO, 0.95 * radius, 4, random);
        let half = (0.17 * radius).min(0.12);
        Self::new(
            &ring,
            |at| [-half, half].map(|y| centre + rotation * at_height(at, y)),
            material_slot,
        )
        .with_sides(|_| Face::Broken)
    }

    /// Sets the side faces. `face` gets the index of each side's first corner.
    pub fn with_sides(mut self, face: impl Fn(usize) -> Face) -> Self {
        (0..self.corners.len()).for_each(|side| self.faces[side] = face(side));
        self
    }

    pub fn points(&self) -> &[DVec3] {
        self.corners.as_flattened()
    }

    /// The block's outline as seen from above.
    pub fn footprint(&self) -> Ring {
        convex::hull(self.points().iter().map(|&at| at.xz()))
    }

    pub fn top(&self) -> f64 {
        self.points().iter().map(|at| at.y).fold(f64::MIN, f64::max)
    }

    /// The faces as indices into `points`, anticlockwise from outside and in the order of `faces`.
    fn polygons(&self) -> impl Iterator<Item = Vec<u32>> + use<> {
        let count = self.corners.len() as u32;
        let side = move |corner: u32| {
            let [here, next] = [corner, (corner + 1) % count].map(|corner| 2 * corner);
            vec![here, next, next + 1, here + 1]
        };
        (0..count).map(side).chain([
            (0..count).rev().map(|corner| 2 * corner).collect(),
            (0..count).map(|corner| 2 * corner + 1).collect(),
        ])
    }

    fn triangles(&self) -> impl Iterator<Item = [u32; 3]> + use<> {
        self.polygons().flat_map(|polygon| {
            (2..polygon.len()).map(move |last| [polygon[0], polygon[last - 1], polygon[last]])
        })
    }

    pub fn volume(&self) -> f64 {
        let cone = |triangle: [u32; 3]| {
            let [a, b, c] =
                triangle.map(|corner| self.points()[corner as usize] - self.points()[0]);
            a.dot(b.cross(c)) / 6.0
        };
        self.triangles().map(cone).sum()
    }

    pub fn collider(&self) -> Collider {
        Collider {
            points: self.points().to_vec(),
            triangles: self.triangles().collect(),
        }
    }

    pub fn append_to(&self, surface: &mut Surface) {
        for (polygon, &face) in self
            .polygons()
            .zip(&self.faces)
            .filter(|entry| *entry.1 != Face::Hidden)
        {
            let points =
                Vec::from_iter(polygon.iter().map(|&corner| self.points()[corner as usize]));
            let area: DVec3 = points
                .windows(2)
                .map(|side| (side[0] - points[0]).cross(side[1] - points[0]))
                .sum();
            let normal = area.normalize_or(DVec3::Y);
            let across = DVec3::Y.cross(normal);
            let across = if across.length() > 1e-3 {
                across.normalize()
            } else {
                DVec3::X
            };
            let first = surface.positions.len() as u32;
            for at in &points {
                surface.positions.push(at.as_vec3());
                surface.normals.push(normal.as_vec3());
                surface.uvs.push(
                    Vec2::new(at.dot(across) as f32, at.dot(normal.cross(across)) as f32)
                        / super::texture::TILE_METRES,
                );
            }
            // Gables and parapets continue the facade.
            let material_slot = if self.material_slot == MaterialSlot::Roof && normal.y.abs() < 0.01
            {
                MaterialSlot::Facade
            } else {
                self.material_slot
            };
            let triangle = |last| {
                SurfaceTriangle::new(
                    [first, first + last - 1, first + last],
                    material_slot as u32,
                    face == Face::Broken,
                )
            };
            surface
                .triangles
                .extend((2..points.len() as u32).map(triangle));
        }
    }
}

pub fn at_height(at: DVec2, y: f64) -> DVec3 {
    DVec3::new(at.x, y, at.y)
}

/// An irregular convex ring within `radius`.
pub fn random_polygon(centre: DVec2, radius: f64, corners: u32, random: &mut Random) -> Ring {
    let start = random.unit();
    let corner = |number: u32| {
        let angle = std::f64::consts::TAU
            * (start + (f64::from(number) + 0.5 * random.unit()) / f64::from(corners));
        centre + DVec2::from_angle(angle) * radius * (0.78 + 0.22 * random.unit())
    };
    convex::hull((0..corners).map(corner))
}

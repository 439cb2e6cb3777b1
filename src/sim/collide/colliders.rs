//! The model's shapes as convex colliders, which each back end packs in its own way.

use std::{borrow::Cow, collections::BTreeMap};

use glam::{DVec3, Vec3};
use rayon::prelude::*;
use smallvec::SmallVec;

use crate::{
    base::material::{CONCRETE, Material},
    mesh::{ColliderTriangle, Hull},
    model::{Bond, Model, PieceId, Shape},
    sim::{
        Body,
        rules::{FAR, MAX_FACE_CORNERS},
        split::clusters::Pin,
    },
};

/// The ground's radius only has to exceed that of anything that lies on it.
const GROUND_RADIUS: f32 = 1e9;
/// A hull stands back from a ductile bond by this share of the bond's half depth, which lets a hinge turn by a radian,
/// but by at most this share of the way to the hull's centroid.
const HINGE_CLEARANCE: [f64; 2] = [0.5, 0.25];

/// A convex hull, a sphere or a triangle. A piece has one or more.
#[derive(Default)]
pub struct Collider {
    /// The centre of its bounding box at frame 0. All other points are relative to this.
    pub centre: DVec3,
    pub half_extent: Vec3,
    pub radius: f32,
    /// The surface lies this far outside the vertices. A sphere is one vertex and a convex radius.
    pub convex_radius: f32,
    /// The centroid, and its distance from the surface.
    pub core: Vec3,
    pub inner_radius: f32,
    pub vertices: Vec<Vec3>,
    pub faces: Vec<Face>,
    /// For a triangle, `ColliderTriangle::bends`.
    pub edge_angles: Option<Vec3>,
    pub surface: Surface,
    /// Whether its piece is static, and so cannot break whatever is bonded to it.
    pub is_fixed: bool,
    /// The force that would crush its piece on a face, if that is bonded and can break free.
    pub bearing_force: f32,
}

pub struct Face {
    pub normal: Vec3,
    /// One bit for each vertex that lies on the face.
    pub vertices: u32,
    /// At most `MAX_FACE_CORNERS` of them, anticlockwise.
    pub corners: SmallVec<[u8; MAX_FACE_CORNERS as usize]>,
}

/// A contact takes the mean of its two surfaces' coefficients.
#[derive(Clone, Copy, Default)]
pub struct Surface {
    pub friction: f32,
    pub rolling_friction: f32,
    pub restitution: f32,
}

/// Lists a model's colliders. They are numbered in the order of their pieces, and then comes the
/// ground.
pub struct Colliders<'m> {
    model: &'m Model,
    /// The pieces that collide as a sphere, their proxy, until they drop it. Each has one part. They
    /// are the wheels, whose hulls would bump along.
    proxy_radii: BTreeMap<PieceId, f32>,
    /// The greatest compressive strength among each piece's bonds, or 0.
    compressive_strengths: Vec<f32>,
    ductile_bonds: BTreeMap<PieceId, Vec<&'m Bond>>,
}

impl<'m> Colliders<'m> {
    pub fn new(model: &'m Model) -> Self {
        let mut compressive_strengths = vec![0.0_f32; model.pieces.len()];
        let mut ductile_bonds = BTreeMap::<_, Vec<_>>::new();
        for bond in &model.bonds {
            let is_ductile = !bond.broken && model.elongation_of(bond) > 0.0;
            for piece in bond.pieces() {
                if is_ductile {
                    ductile_bonds.entry(piece).or_default().push(bond);
                }
                compressive_strengths[piece] =
                    compressive_strengths[piece].max(bond.material.compressive);
            }
        }
        Self {
            model,
            compressive_strengths,
            ductile_bonds,
            proxy_radii: model.wheels().collect(),
        }
    }

    /// Each collider but the ground, as its piece and its index within that piece.
    pub fn parts(&self) -> impl Iterator<Item = (PieceId, usize)> {
        PieceId::enumerate(&self.model.pieces)
            .flat_map(|(id, piece)| (0..piece.shape.parts().count()).map(move |part| (id, part)))
    }

    pub fn get(&self, (id, part): (PieceId, usize)) -> Collider {
        match self.proxy_radii.get(&id) {
            Some(&radius) => self.placed(id, Collider::sphere(radius)),
            None => self.true_shape((id, part)),
        }
    }

    /// The pieces that have a proxy, each with the collider that it has without that.
    pub fn proxied(&self) -> impl Iterator<Item = (PieceId, Collider)> {
        (self.proxy_radii.keys()).map(|&id| (id, self.true_shape((id, 0))))
    }

    pub fn ground(&self) -> Collider {
        let model = self.model;
        let material = model.ground.map(|index| &model.materials[index as usize]);
        Collider {
            radius: GROUND_RADIUS,
            bearing_force: FAR,
            surface: Surface::of(material.unwrap_or(&CONCRETE)),
            ..Collider::default()
        }
    }

    fn true_shape(&self, (id, part): (PieceId, usize)) -> Collider {
        let shape = match &self.model.piece(id).shape {
            Shape::Sphere { radius } => Collider::sphere(*radius),
            Shape::Hulls(hulls) => Collider::hull(&self.clear_of_hinges(id, &hulls[part])),
            Shape::Facets(facets) => Collider::triangle(&facets[part]),
        };
        self.placed(id, shape)
    }

    /// The edges of a hinge's two sides must not meet as it turns. Their contact would add to its plastic moment, by
    /// more at a higher step rate.
    fn clear_of_hinges(&self, id: PieceId, hull: &'m Hull) -> Cow<'m, Hull> {
        let mut cleared = Cow::Borrowed(hull);
        for bond in self.ductile_bonds.get(&id).into_iter().flatten() {
            let normal = bond.normal * if bond.piece == id { 1.0 } else { -1.0 };
            let offset = (bond.centre - self.model.piece(id).mass.centre).dot(normal);
            let depth = offset - hull.mass_properties(1.0).centre.dot(normal);
            let clearance = (HINGE_CLEARANCE[0] * bond.half_sides()[1].length())
                .min(HINGE_CLEARANCE[1] * depth);
            // A hull that reaches well past the bond's plane belongs to another limb of its piece.
            let is_behind = |at: &Vec3| at.as_dvec3().dot(normal) < offset + clearance;
            if clearance > 0.0
                && hull.vertices().iter().all(is_behind)
                && let Some(clipped) = cleared.clipped(normal, offset - clearance)
            {
                cleared = Cow::Owned(clipped);
            }
        }
        cleared
    }

    fn placed(&self, id: PieceId, shape: Collider) -> Collider {
        Collider {
            centre: self.model.piece(id).mass.centre + shape.centre,
            surface: Surface::of(self.model.material_of(id)),
            is_fixed: self.model.piece(id).is_static,
            bearing_force: self.bearing_force(id),
            ..shape
        }
    }

    fn bearing_force(&self, id: PieceId) -> f32 {
        let strength = self.compressive_strengths[id];
        match strength > 0.0 && Pin::initial(self.model, id) == Pin::Free {
            true => (strength * self.model.size_of(id).powi(2) as f32).min(FAR),
            false => FAR,
        }
    }
}

impl Surface {
    fn of(material: &Material) -> Self {
        Self {
            friction: material.friction as f32,
            rolling_friction: material.rolling_friction as f32,
            restitution: material.restitution as f32,
        }
    }
}

impl Collider {
    fn sphere(radius: f32) -> Self {
        Self {
            radius,
            convex_radius: radius,
            inner_radius: radius,
            vertices: vec![Vec3::ZERO],
            ..Self::default()
        }
    }

    fn hull(hull: &Hull) -> Self {
        let normal = |face| hull.face_area(face).normalize_or(DVec3::Y).as_vec3();
        let faces = hull.faces().map(|face| Face::new(face, normal(face)));
        let centroid = hull.mass_properties(1.0).centre.as_vec3();
        let mut collider = Self::polytope(hull.vertices(), centroid, faces.collect());
        let depth = |face: &Face| {
            (collider.vertices[usize::from(face.corners[0])] - collider.core).dot(face.normal)
        };
        collider.inner_radius = collider.faces.iter().map(depth).fold(FAR, f32::min);
        collider
    }

    /// A triangle is a flat hull with a front and a back.
    fn triangle(triangle: &ColliderTriangle) -> Self {
        let front = Face::new(&[0, 1, 2], triangle.normal());
        let back = Face::new(&[2, 1, 0], -triangle.normal());
        Self {
            edge_angles: Some(triangle.bends.into()),
            ..Self::polytope(
                &triangle.corners,
                triangle.corners.iter().sum::<Vec3>() / 3.0,
                vec![front, back],
            )
        }
    }

    fn polytope(points: &[Vec3], core: Vec3, faces: Vec<Face>) -> Self {
        let low = points.iter().copied().fold(Vec3::MAX, Vec3::min);
        let high = points.iter().copied().fold(Vec3::MIN, Vec3::max);
        let centre = low.midpoint(high);
        let vertices = Vec::from_iter(points.iter().map(|point| point - centre));
        Self {
            centre: centre.as_dvec3(),
            half_extent: (high - low) / 2.0,
            radius: vertices.iter().map(|at| at.length()).fold(0.0, f32::max),
            core: core - centre,
            vertices,
            faces,
            ..Self::default()
        }
    }

    /// One bit for each face on which a vertex lies.
    pub fn faces_at(&self, vertex: usize) -> u64 {
        let bit = |(index, face): (usize, &Face)| u64::from(face.vertices >> vertex & 1) << index;
        self.faces.iter().enumerate().map(bit).sum()
    }
}

impl Face {
    fn new(corners: &[u8], normal: Vec3) -> Self {
        let count = corners.len().min(MAX_FACE_CORNERS as usize);
        Self {
            normal,
            vertices: corners.iter().fold(0, |bits, corner| bits | 1 << corner),
            corners: (0..count)
                .map(|index| corners[index * corners.len() / count])
                .collect(),
        }
    }
}

/// Chooses each body's core hull, whose core is kept from passing through scenery.
pub struct CoreHulls {
    /// Each piece's centre of mass, and the number of the collider that is nearest to it.
    of_piece: Vec<(DVec3, u32)>,
}

impl CoreHulls {
    pub fn new(model: &Model) -> Self {
        let nearest_part = |shape: &Shape| {
            let distance = |part: &[Vec3]| (part.iter().sum::<Vec3>() / part.len() as f32).length();
            let distances = shape.parts().map(|part| distance(part).to_bits());
            let nearest = distances.zip(0..).min().map_or(0, |(_, part)| part);
            (nearest, shape.parts().count() as u32)
        };
        let pieces = model.pieces.par_iter();
        let parts: Vec<(u32, u32)> = pieces.map(|piece| nearest_part(&piece.shape)).collect();
        let mut first = 0;
        let entries = model
            .pieces
            .iter()
            .zip(parts)
            .map(|(piece, (part, count))| {
                first += count;
                (piece.mass.centre, first - count + part)
            });
        Self {
            of_piece: entries.collect(),
        }
    }

    pub fn of_piece(&self, piece: PieceId) -> u32 {
        self.of_piece[piece].1
    }

    /// The number of the collider that is nearest to the body's centre of mass.
    pub fn of(&self, body: &Body, pieces: &[PieceId]) -> u32 {
        let entries = pieces.iter().map(|&piece| self.of_piece[piece]);
        let distance = |entry: &(DVec3, u32)| entry.0.distance_squared(body.mass.centre).to_bits();
        entries.min_by_key(distance).map_or(0, |entry| entry.1)
    }
}

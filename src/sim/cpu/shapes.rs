//! The pieces' shapes, and the colliders made of them.

use std::collections::{BTreeMap, BTreeSet};

use glam::DVec3;
use rapier3d::prelude::{ColliderBuilder, MassProperties, Pose, SharedShape, Vector};
use rayon::prelude::*;
use smallvec::SmallVec;

use super::{Dispatcher, Units, facets::Bends};
use crate::{
    base::material::Material,
    mesh::{ColliderTriangle, Hull, median_split},
    model::{Model, Piece, PieceId, Shape},
};

/// A collider a piece makes a large cluster slow to move, and one for all makes it slow to split.
const PIECES_A_COLLIDER: usize = 48;
/// The ground is the only cuboid. A half-space would pair with every body, however high.
const GROUND_HALF_SIZE: Vector = Vector::new(1e7, 64.0, 1e7);

pub struct Shapes {
    pieces: Vec<PieceShape>,
    /// Of the wheels.
    spheres: BTreeMap<PieceId, SharedShape>,
    /// The wheels that no longer roll on those.
    pub torn: BTreeSet<PieceId>,
    /// The highest that any piece has.
    pub restitution: f32,
    pub dispatcher: Dispatcher,
}

struct PieceShape {
    /// Relative to `centre`.
    parts: SmallVec<[SharedShape; 1]>,
    centre: DVec3,
    material: u32,
    surface: Surface,
}

#[derive(Clone, Copy)]
struct Surface {
    friction: f32,
    restitution: f32,
}

impl Shapes {
    pub fn new(model: &Model, units: &Units) -> Self {
        let scale = units.length.recip() as f32;
        let shape = |piece: &Piece| PieceShape {
            parts: match &piece.shape {
                Shape::Sphere { radius } => [SharedShape::ball(radius * scale)].into(),
                Shape::Hulls(hulls) => hulls.iter().map(|hull| polyhedron(hull, scale)).collect(),
                Shape::Facets(facets) => {
                    let triangle =
                        |ColliderTriangle {
                             corners: [a, b, c], ..
                         }| SharedShape::triangle(a, b, c);
                    facets
                        .iter()
                        .map(|facet| triangle(scaled(facet, scale)))
                        .collect()
                }
            },
            centre: piece.mass.centre,
            material: piece.material,
            surface: Surface::of(&model.materials[piece.material as usize]),
        };
        let pieces: Vec<PieceShape> = model.pieces.par_iter().map(shape).collect();
        let restitutions = pieces.iter().map(|piece| piece.surface.restitution);
        let mut bends = Bends::default();
        for piece in &model.pieces {
            if let Shape::Facets(facets) = &piece.shape {
                facets
                    .iter()
                    .for_each(|facet| bends.add(&scaled(facet, scale)));
            }
        }
        Self {
            dispatcher: Dispatcher(bends.into()),
            restitution: restitutions.fold(0.0, f32::max),
            pieces,
            spheres: model
                .wheels()
                .map(|(id, radius)| (id, SharedShape::ball(radius * scale)))
                .collect(),
            torn: BTreeSet::new(),
        }
    }

    pub fn is_sphere(&self, piece: PieceId) -> bool {
        matches!(self.parts(piece), [part] if part.as_ball().is_some())
    }

    /// Colliders for a body whose origin lay at `anchor`, each with the pieces of its parts.
    pub fn colliders(
        &self,
        pieces: &mut [PieceId],
        anchor: DVec3,
        units: &Units,
    ) -> Vec<(ColliderBuilder, Vec<PieceId>)> {
        let mut chunks = Vec::new();
        pieces.sort_by_key(|&piece| self.of(piece).material);
        for alike in pieces.chunk_by_mut(|&a, &b| self.of(a).material == self.of(b).material) {
            self.divide(alike, &mut chunks);
        }
        let collider = |chunk: &&[PieceId]| self.collider(chunk, anchor, units);
        chunks.iter().map(collider).collect()
    }

    /// Halves the pieces across their longest extent until they fit a collider.
    fn divide<'p>(&self, pieces: &'p mut [PieceId], chunks: &mut Vec<&'p [PieceId]>) {
        if pieces.len() <= PIECES_A_COLLIDER {
            return chunks.push(pieces);
        }
        let (low, high) = median_split(pieces, pieces.len() / 2, |&piece| self.of(piece).centre);
        self.divide(low, chunks);
        self.divide(high, chunks);
    }

    fn collider(
        &self,
        pieces: &[PieceId],
        anchor: DVec3,
        units: &Units,
    ) -> (ColliderBuilder, Vec<PieceId>) {
        let (mut parts, mut owners) = (Vec::new(), Vec::new());
        for &id in pieces {
            let piece = self.of(id);
            let offset = Pose::from_translation(units.vector(piece.centre - anchor));
            parts.extend(self.parts(id).iter().map(|part| (offset, part.clone())));
            owners.resize(parts.len(), id);
        }
        let shape = match &parts[..] {
            [(offset, part)] if offset.translation.length() < 1e-6 => part.clone(),
            _ => SharedShape::compound(parts),
        };
        (self.of(pieces[0]).surface.on(shape), owners)
    }

    fn parts(&self, piece: PieceId) -> &[SharedShape] {
        let sphere = self
            .spheres
            .get(&piece)
            .filter(|_| !self.torn.contains(&piece));
        sphere.map_or(&self.of(piece).parts, std::slice::from_ref)
    }

    fn of(&self, piece: PieceId) -> &PieceShape {
        &self.pieces[piece]
    }
}

impl Surface {
    fn of(material: &Material) -> Self {
        Self {
            friction: material.friction as f32,
            restitution: material.restitution as f32,
        }
    }

    fn on(self, shape: SharedShape) -> ColliderBuilder {
        ColliderBuilder::new(shape)
            .mass_properties(MassProperties::default())
            .friction(self.friction)
            .restitution(self.restitution)
    }
}

pub fn ground(material: &Material, height: f32) -> ColliderBuilder {
    let Vector { x, y, z } = GROUND_HALF_SIZE;
    (Surface::of(material).on(SharedShape::cuboid(x, y, z))).translation(Vector::Y * (height - y))
}

fn scaled(facet: &ColliderTriangle, scale: f32) -> ColliderTriangle {
    ColliderTriangle {
        corners: facet.corners.map(|corner| corner * scale),
        ..*facet
    }
}

fn polyhedron(hull: &Hull, scale: f32) -> SharedShape {
    let points: Vec<Vector> = hull.vertices().iter().map(|&point| point * scale).collect();
    let triangles: Vec<[u32; 3]> = (hull.faces())
        .flat_map(|face| (2..face.len()).map(|i| [face[0], face[i - 1], face[i]].map(u32::from)))
        .collect();
    let has_faces = |shape: &SharedShape| {
        (shape.as_convex_polyhedron()).is_some_and(|solid| !solid.faces().is_empty())
    };
    // Only a speck too small for f32 has no faces, and its shape no longer matters.
    (SharedShape::convex_mesh(points, &triangles).filter(has_faces))
        .unwrap_or_else(|| SharedShape::ball(1e-3))
}

//! Bonds and joints between pieces that no cut has joined, the grouping of bonds, and whole rigs.

mod bodywork;
mod chunks;
mod components;
mod flex;
mod foliage;
mod modelling;
mod multibody;
mod nearest;
mod partition;
mod skeleton;
mod tree;
mod vehicle;

use glam::{DMat3, DVec3};

use crate::{
    base::math::outer,
    fracture::{SharedFace, touching_faces},
    model::{Bond, Model, PieceId},
};
pub use chunks::Chunks;
pub use flex::Flex;
pub use multibody::Multibody;
pub use nearest::{Neighbours, nearest_piece};
pub use tree::{Tree, TreeKind};
pub use vehicle::{Drive, Vehicle, VehicleKind, default_forward};

/// The pieces that a scene table joins: across objects, or within one object.
pub struct PieceSelection {
    pub pieces: Vec<PieceId>,
    pub within_objects: bool,
}

impl PieceSelection {
    fn may_join(&self, model: &Model, a: PieceId, b: PieceId) -> bool {
        self.within_objects || model.piece(a).object != model.piece(b).object
    }

    /// Bonds the pieces where their faces touch.
    pub fn bonds_on_faces(&self, model: &Model, distance: f64) -> Vec<Bond> {
        let placed = |&id: &PieceId| (model.piece(id).mass.centre, &model.piece(id).surface);
        let placed = Vec::from_iter(self.pieces.iter().map(placed));
        let id = |index: u32| self.pieces[index as usize];
        let faces = touching_faces(&placed, distance, |a, b| self.may_join(model, id(a), id(b)));
        faces
            .iter()
            .map(|face| model.bond_across(face, id))
            .collect()
    }

    /// Bonds nearest neighbours. Each bond is a square with half the area of a side of the smaller
    /// piece.
    pub fn bonds_to_nearest(&self, model: &Model, neighbours: Neighbours) -> Vec<Bond> {
        let bond = |pair: nearest::Pair| {
            let [a, b] = pair.pieces;
            let area = 0.5 * model.size_of(a).min(model.size_of(b)).powi(2);
            let face = SharedFace {
                fragments: [0, 1],
                area,
                strength: 1.0,
                centre: pair.middle,
                normal: pair.direction,
                section: square_section(pair.direction, area),
            };
            model.bond_across(&face, |side| pair.pieces[side as usize])
        };
        self.nearest_pairs(model, neighbours)
            .into_iter()
            .map(bond)
            .collect()
    }
}

/// `Bond::section` for a square face.
fn square_section(normal: DVec3, area: f64) -> DMat3 {
    (DMat3::IDENTITY - outer(normal, normal)) * (area * area / 12.0)
}

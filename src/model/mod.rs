//! All that the simulator sees: pieces, bonds and the world around them, as at frame 0.

mod footprint;
mod object;
#[cfg(test)]
mod tests;

use glam::{DMat3, DVec3};

use crate::{material::Material, math::MassProperties, mesh::Hull};
pub use object::{Anchor, Behaviour};

pub type PieceId = u32;

#[derive(Clone, Debug)]
pub struct Model {
    pub pieces: Vec<Piece>,
    pub bonds: Vec<Bond>,
    pub materials: Vec<Material>,
    pub gravity: DVec3,
    /// The material of the endless floor at y = 0.
    pub ground: Option<u32>,
}

#[derive(Clone, Debug)]
pub struct Piece {
    /// Pieces of one object never start out overlapping.
    pub object: u32,
    pub material: u32,
    /// In world space.
    pub mass: MassProperties,
    /// Relative to the centre of mass, along the world's axes.
    pub shape: Shape,
    /// It never moves, and neither does what is bonded to it.
    pub fixed: bool,
    pub velocity: DVec3,
    pub spin: DVec3,
}

#[derive(Clone, Debug)]
pub enum Shape {
    Sphere { radius: f32 },
    Hulls(Vec<Hull>),
}

/// The face that two pieces share, or a piece and the ground.
#[derive(Clone, Debug)]
pub struct Bond {
    pub piece: PieceId,
    /// `None` is the ground.
    pub other: Option<PieceId>,
    pub area: f64,
    pub centre: DVec3,
    /// Out of `piece`.
    pub normal: DVec3,
    /// The integral of `r rᵀ` over the face, with `r` measured from `centre`.
    pub section: DMat3,
    /// A crack from the start: it bears compression and friction, but holds nothing together.
    pub broken: bool,
}

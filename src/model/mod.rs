//! All that the simulator sees: pieces, bonds, joints and the world around them, as at frame 0.

mod bond;
mod direction;
mod footprint;
mod force;
pub mod frame;
mod joint;
mod layer;
mod library;
mod object;
mod region;
mod shake;
mod shape;
mod shot;
#[cfg(test)]
mod tests;
mod track;
mod warp;
mod zone;

use std::collections::BTreeMap;

use glam::DVec3;

use crate::{
    base::{material::Material, math::MassProperties},
    mesh::{Bounds, Hull},
};
pub use bond::{Bond, BondEdit, BondId, BondMaterial, BondParameter};
pub use direction::{Direction, Guide, PieceControl, Sink, StoreySpring, UnitLoadWrenches};
pub use force::{Burst, Wave, Wind, WindField};
pub use joint::{Joint, JointKind, JointParameter, JointSet, Wheel};
pub use layer::LayerModel;
pub use library::{Element, Library, PlacedElement};
pub use object::{AddedObject, Anchor, Behaviour};
pub use region::Region;
pub use shake::Shake;
pub use shape::Shape;
pub use shot::{
    Attribute, Camera, CameraPath, Header, HeaderExtras, JointGroup, ParticleKind, PointKind,
    RenderMaterial, Shot, ShotBond, ShotEmitter, ShotJoint, ShotPiece, TreeSkeleton,
};
pub use track::{Track, euler_degrees};
pub use warp::Warp;
pub use zone::{Sweep, Zone, ZoneAction, Zones};

pub type PieceId = u32;

#[derive(Clone, Debug)]
pub struct Model {
    pub pieces: Vec<Piece>,
    pub bonds: Vec<Bond>,
    pub zones: Zones,
    pub joint_sets: Vec<JointSet>,
    pub joints: Vec<Joint>,
    /// A user's edits, kept only for bonds that a zone changes too.
    pub bond_edits: BTreeMap<BondId, Vec<BondEdit>>,
    pub direction: Direction,
    pub materials: Vec<Material>,
    /// Each material's origin: itself, or the scene's material that one piece has varied.
    pub material_origins: Vec<u32>,
    pub gravity: DVec3,
    /// The material of the endless floor at y = 0.
    pub ground: Option<u32>,
}

#[derive(Clone, Debug)]
pub struct Piece {
    /// Pieces of one object never start out overlapping.
    pub object: u32,
    pub material: u32,
    /// The mass properties in world space.
    pub mass: MassProperties,
    /// The collision shape, relative to the centre of mass and along the world's axes.
    pub shape: Shape,
    /// No force moves a static piece, nor what is bonded to it. A track makes it kinematic.
    pub is_static: bool,
    pub velocity: DVec3,
    pub angular_velocity: DVec3,
}

impl Model {
    pub fn new(materials: Vec<Material>, gravity: DVec3, ground: Option<u32>) -> Self {
        Self {
            pieces: Vec::new(),
            bonds: Vec::new(),
            zones: Zones::default(),
            joint_sets: Vec::new(),
            joints: Vec::new(),
            bond_edits: BTreeMap::new(),
            direction: Direction::default(),
            material_origins: (0..materials.len() as u32).collect(),
            materials,
            gravity,
            ground,
        }
    }

    pub fn piece(&self, id: PieceId) -> &Piece {
        &self.pieces[id as usize]
    }

    pub fn material_of(&self, id: PieceId) -> &Material {
        &self.materials[self.piece(id).material as usize]
    }

    /// The edge of a cube of the piece's volume.
    pub fn size_of(&self, id: PieceId) -> f64 {
        (self.piece(id).mass.mass / self.material_of(id).density).cbrt()
    }

    /// An object's pieces have consecutive ids.
    pub fn pieces_of(&self, object: u32) -> std::ops::Range<PieceId> {
        let first = |object| self.pieces.partition_point(|piece| piece.object < object) as PieceId;
        first(object)..first(object + 1)
    }

    /// The scene's material, whatever has been changed for this piece.
    pub fn origin_of(&self, id: PieceId) -> u32 {
        self.material_origins[self.piece(id).material as usize]
    }

    /// Gives a piece its own copy of its material, so that it can be changed alone.
    pub fn own_material(&mut self, id: PieceId) -> &mut Material {
        if self.origin_of(id) == self.piece(id).material {
            self.material_origins.push(self.origin_of(id));
            self.materials.push(*self.material_of(id));
            self.pieces[id as usize].material = self.materials.len() as u32 - 1;
        }
        &mut self.materials[self.pieces[id as usize].material as usize]
    }
}

impl Piece {
    /// The hull of points around `place`, at rest and of material 0. They must span a volume.
    pub fn of_points(object: u32, points: &[DVec3], place: DVec3, density: f64) -> Option<Self> {
        let mut hull = Hull::from_points(points)?;
        let mut mass = hull.mass_properties(density);
        hull.transform(&glam::DAffine3::from_translation(-mass.centre));
        mass.centre += place;
        Some(Self {
            object,
            material: 0,
            mass,
            shape: Shape::Hulls(vec![hull]),
            is_static: false,
            velocity: DVec3::ZERO,
            angular_velocity: DVec3::ZERO,
        })
    }

    pub fn bounds(&self) -> Bounds {
        let reach =
            |sign: f64| DVec3::from(DVec3::AXES.map(|axis| self.shape.support(axis * sign)));
        Bounds {
            min: self.mass.centre - reach(-1.0),
            max: self.mass.centre + reach(1.0),
        }
    }
}

//! All that the simulator sees: pieces, bonds, joints and the world around them, as at frame 0.

mod bond;
mod direction;
mod footprint;
mod force;
pub mod frame;
mod id;
mod joint;
mod layer;
mod library;
mod lineage;
mod object;
mod region;
mod shake;
mod shape;
mod shot;
mod spares;
#[cfg(test)]
mod tests;
mod track;
mod warp;
mod zone;

use std::collections::BTreeMap;

use glam::DVec3;

use crate::{
    base::{material::Material, math::MassProperties},
    mesh::{Bounds, Hull, Surface},
};
pub use bond::{Bond, BondEdit, BondMaterial, BondParameter};
pub use direction::{Direction, Guide, PieceControl, Sink, StoreySpring, UnitLoadWrenches};
pub use force::{Burst, Wave, Wind, WindField};
pub use id::{BodyId, BondId, IdRange, JointId, PieceId};
pub use joint::{Joint, JointKind, JointParameter, JointSet, Wheel};
pub use layer::LayerModel;
pub use library::{Element, Library, PlacedElement};
pub use lineage::{BondOrigin, Descent, Lineage, PieceCut, PieceOrigin};
pub use object::{Anchor, Behaviour};
pub use region::{Region, RegionMesh, RegionPose};
pub use shake::Shake;
pub use shape::Shape;
pub use shot::{
    Attribute, Cage, Camera, CameraPath, Header, HeaderExtras, JointGroup, ParticleKind, PointKind,
    RenderMaterial, Shot, ShotBond, ShotEmitter, ShotJoint, ShotPiece, TreeSkeleton,
};
pub use spares::{Parts, Spares, nearest_piece, replace_by_parts};
pub use track::{Track, euler_degrees};
pub use warp::Warp;
pub use zone::{Sweep, Zone, ZoneAction, Zones};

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
    pub spares: Option<Spares>,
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
    /// The piece's place in the shot. The simulator does not read it.
    pub label: PieceLabel,
    /// The render surface, relative to the centre of mass. The simulator does not read it, and it
    /// is empty once it has been taken.
    pub surface: Surface,
}

/// What names a piece, and sorts it into a shot's parts and layers.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct PieceLabel {
    /// The piece's index within its object.
    pub index: u32,
    /// An index into `Header::parts`.
    pub part: u32,
    /// An index into `Header::layers`.
    pub layer: u32,
    /// The first layer that the piece takes part in, if only as a rider.
    pub first_layer: u32,
    /// An index into `Header::details`.
    pub detail: Option<u32>,
    /// `None` for a piece that has not been cut during a bake.
    pub descent: Option<Descent>,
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
            spares: None,
        }
    }

    pub fn piece(&self, id: PieceId) -> &Piece {
        &self.pieces[id]
    }

    pub fn material_of(&self, id: PieceId) -> &Material {
        &self.materials[self.piece(id).material as usize]
    }

    /// The edge of a cube of the piece's volume.
    pub fn size_of(&self, id: PieceId) -> f64 {
        (self.piece(id).mass.mass / self.material_of(id).density).cbrt()
    }

    /// An object's pieces have consecutive ids, but for fragments that have taken spares.
    pub fn pieces_of(&self, object: u32) -> IdRange<PieceId> {
        let pieces = &self.pieces[..self.modelled_counts()[0]];
        let first = |object| PieceId::new(pieces.partition_point(|piece| piece.object < object));
        IdRange::new(first(object), first(object + 1))
    }

    /// The pieces from `first` to the last one added.
    pub fn pieces_from(&self, first: PieceId) -> IdRange<PieceId> {
        IdRange::new(first, self.next_piece())
    }

    /// The id that the next piece will have.
    pub fn next_piece(&self) -> PieceId {
        PieceId::new(self.pieces.len())
    }

    /// The stored form of every piece.
    pub fn shot_pieces(&self) -> Vec<ShotPiece> {
        let stored = |piece: &Piece| ShotPiece {
            object: piece.object,
            index: piece.label.index,
            part: piece.label.part,
            layer: piece.label.layer,
            detail: piece.label.detail,
            descent: piece.label.descent,
            is_ductile: self.materials[piece.material as usize].elongation > 0.0,
            mass: piece.mass.mass,
            rest_centre: piece.mass.centre,
        };
        self.pieces.iter().map(stored).collect()
    }

    /// Moves every piece's surface out, and leaves an empty one.
    pub fn take_surfaces(&mut self) -> Vec<Surface> {
        let take = |piece: &mut Piece| std::mem::take(&mut piece.surface);
        self.pieces.iter_mut().map(take).collect()
    }

    /// Moves back what `take_surfaces` returned.
    pub fn put_surfaces(&mut self, surfaces: Vec<Surface>) {
        debug_assert_eq!(surfaces.len(), self.pieces.len());
        for (piece, surface) in self.pieces.iter_mut().zip(surfaces) {
            piece.surface = surface;
        }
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
            self.pieces[id].material = self.materials.len() as u32 - 1;
        }
        &mut self.materials[self.pieces[id].material as usize]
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
            label: PieceLabel::default(),
            surface: Surface::default(),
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

//! Solids to pieces and the faces that they share.

use glam::{DAffine3, DMat3, DQuat, DVec3};

use crate::{
    error::Result,
    math::{MassProperties, Random},
    mesh::{Hull, Solid, Surface},
};

/// The most pieces or grid cells that one solid is cut into.
pub const MAX_PIECES: usize = 5_000_000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pattern {
    /// One piece, however many parts the solid has.
    Whole,
    Voronoi {
        pieces: usize,
    },
    /// Equal cells over the solid's bounding box.
    Grid {
        cells: [usize; 3],
    },
}

/// Told now and then, from any thread, what fraction of the work is done.
pub type Progress<'a> = &'a (dyn Fn(f64) + Sync);

#[derive(Clone, Debug, PartialEq)]
pub struct Fracture {
    pub fragments: Vec<Fragment>,
    pub faces: Vec<SharedFace>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Fragment {
    /// An index into `Solid::parts`.
    pub part: u32,
    /// At density 1.
    pub mass: MassProperties,
    /// Relative to the centre of mass. There is at least one.
    pub hulls: Vec<Hull>,
    /// Relative to the centre of mass, with indices into `Solid::materials`.
    pub surface: Surface,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SharedFace {
    pub fragments: [u32; 2],
    pub area: f64,
    pub centre: DVec3,
    /// Out of the first fragment.
    pub normal: DVec3,
    /// The integral of `r rᵀ` over the face, with `r` measured from `centre`.
    pub section: DMat3,
}

pub fn fracture(
    _solid: &Solid,
    _pattern: Pattern,
    _random: Random,
    _progress: Progress,
) -> Result<Fracture> {
    todo!()
}

impl Fracture {
    /// Rotates about the solid's origin, then moves that origin to `position`.
    pub fn place(&mut self, rotation: DQuat, position: DVec3) {
        let turn = DAffine3::from_quat(rotation);
        let turn_tensor = |tensor: DMat3| turn.matrix3 * tensor * turn.matrix3.transpose();
        for fragment in &mut self.fragments {
            fragment.mass.centre = position + rotation * fragment.mass.centre;
            if rotation != DQuat::IDENTITY {
                fragment.mass.inertia = turn_tensor(fragment.mass.inertia);
                fragment.hulls.iter_mut().for_each(|h| h.transform(&turn));
                let surface = &mut fragment.surface;
                for vector in surface.positions.iter_mut().chain(&mut surface.normals) {
                    *vector = (turn.matrix3 * vector.as_dvec3()).as_vec3();
                }
            }
        }
        for face in &mut self.faces {
            face.centre = position + rotation * face.centre;
            face.normal = rotation * face.normal;
            face.section = turn_tensor(face.section);
        }
    }
}

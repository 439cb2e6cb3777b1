//! Cuts solids into pieces, and finds the faces that they share.

pub mod assembly;
mod blocks;
mod bricks;
mod cells;
mod collision;
mod convex;
mod cutter;
mod density;
mod detail;
mod glass;
mod input;
mod island;
mod layout;
mod level;
mod manifold;
mod merge;
mod piece;
mod polyhedron;
mod refine;
mod rock;
mod separate;
mod settings;
mod shape;
mod shatter;
mod sites;
mod surface;
#[cfg(test)]
pub mod tests;
mod touching;

use glam::{DAffine3, DMat3, DQuat, DVec3};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::{
    base::{
        clock::Clock,
        error::{Error, Result},
        math::{MassProperties, Random},
    },
    mesh::{Hull, Solid, Surface},
};
use cells::Cells;
use cutter::Cutter;
pub use density::{Density, Painted};
pub use detail::{Detail, roughen_fracture, roughen_surfaces, smoothstep};
use input::CutterInput;
pub use manifold::split_non_manifold;
use piece::Piece;
pub use polyhedron::Plane;
pub use refine::Refracture;
pub use settings::{Amount, FractureSettings, Kind};
pub use shape::pieces_of_size;
pub use shatter::shatter;
pub use touching::{Placed, TouchTolerance, faces_between, touching_faces};

/// A piece with under this fraction of the mean volume is joined to a neighbour.
const SLIVER: f64 = 0.04;
/// Shells of one solid touch across a gap of up to this fraction of its size.
pub const TOUCHING: f64 = 1e-5;

/// The most pieces or grid cells that one solid is cut into.
pub const MAX_PIECES: usize = 5_000_000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pattern {
    /// One piece, however many parts the solid has.
    Whole,
    /// One piece for each of the solid's shells, as in a mesh that is already fractured.
    Shells,
    Voronoi {
        pieces: usize,
    },
    /// Equal cells over the solid's bounding box.
    Grid {
        cells: [usize; 3],
    },
}

/// A callback that is told now and then, from any thread, what fraction of the work is done.
pub type Progress<'a> = &'a (dyn Fn(f64) + Sync);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Fracture {
    pub fragments: Vec<Fragment>,
    pub faces: Vec<SharedFace>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fragment {
    /// An index into `Mesh::parts`.
    pub part: u32,
    /// The fragment's material group within its object.
    pub group: u32,
    /// Mass properties at density 1.
    pub mass: MassProperties,
    /// Collision hulls, relative to the centre of mass. There is at least one.
    pub hulls: Vec<Hull>,
    /// Render geometry, relative to the centre of mass, with indices into `Mesh::materials`.
    pub surface: Surface,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct SharedFace {
    pub fragments: [u32; 2],
    pub area: f64,
    pub centre: DVec3,
    /// The normal, pointing out of the first fragment.
    pub normal: DVec3,
    /// The integral of `r rᵀ` over the face, with `r` measured from `centre`.
    pub section: DMat3,
    /// A factor on the strength of the face's bond in tension and shear.
    pub strength: f32,
}

/// A fragment's corners at full precision, in the solid's coordinates.
#[derive(Default)]
pub struct Corners {
    pub points: Vec<DVec3>,
    /// The point of each vertex of the fragment's surface.
    pub point_of: Vec<u32>,
}

pub fn fracture(
    solid: &Solid,
    pattern: Pattern,
    random: Random,
    progress: Progress,
) -> Result<Fracture> {
    fracture_timed(solid, pattern, random, progress, &mut Clock::default())
}

pub fn fracture_timed(
    solid: &Solid,
    pattern: Pattern,
    random: Random,
    progress: Progress,
    clock: &mut Clock,
) -> Result<Fracture> {
    clock.start();
    let input = CutterInput::new(solid);
    let pieces = cut(&input, pattern, random, progress, clock)?;
    let fracture = build_fragments(&input, pieces, drop).0;
    clock.lap("bonds and surfaces");
    Ok(fracture)
}

fn cut(
    input: &CutterInput,
    pattern: Pattern,
    random: Random,
    progress: Progress,
    clock: &mut Clock,
) -> Result<Vec<Piece>> {
    check_size(input, pattern)?;
    let grid = |counts| Cells::Grid {
        bounds: input.bounds,
        counts,
    };
    let pieces = match pattern {
        Pattern::Whole | Pattern::Voronoi { pieces: 1 } => {
            let bodies = Cutter::new(input, &grid([1; 3]), progress).cut();
            Vec::from_iter(merge::join_all(bodies))
        }
        Pattern::Shells => {
            let mut bodies = Cutter::new(input, &grid([1; 3]), progress).cut();
            bodies.retain(|body| !body.hulls.is_empty());
            bodies
        }
        Pattern::Voronoi { pieces } => cut_about(input, pieces, random, progress, clock),
        Pattern::Grid { cells } => cut_cells(input, &grid(cells), progress, clock),
    };
    ensure_any(pieces)
}

fn ensure_any(pieces: Vec<Piece>) -> Result<Vec<Piece>> {
    if pieces.is_empty() {
        return Err(Error::input(
            "the shape is too thin to have a volume; make it at least a millionth as thick as it is long",
        ));
    }
    Ok(pieces)
}

fn check_size(input: &CutterInput, pattern: Pattern) -> Result<()> {
    let count = match pattern {
        Pattern::Whole | Pattern::Shells => 1,
        Pattern::Voronoi { pieces } => pieces,
        Pattern::Grid { cells } => cells.into_iter().fold(1, usize::saturating_mul),
    };
    if !(1..=MAX_PIECES).contains(&count) {
        return Err(Error::input(format!(
            "the number of pieces must be from 1 to {MAX_PIECES}"
        )));
    }
    let size = input.bounds.diagonal();
    if !(1e-9..=1e12).contains(&size) {
        return Err(Error::input(format!(
            "the shape measures {size:e} across; scale it to between 1e-9 and 1e12"
        )));
    }
    Ok(())
}

/// A cell can hold several islands, so on branching shapes fewer sites give the count wanted.
fn cut_about(
    input: &CutterInput,
    wanted: usize,
    random: Random,
    progress: Progress,
    clock: &mut Clock,
) -> Vec<Piece> {
    let sites = sites::scatter(input, wanted, random);
    let mut cut_with = |count: usize| {
        let cells = Cells::voronoi(&sites[..count], input.bounds.diagonal());
        clock.lap("sites");
        cut_cells(input, &cells, progress, clock)
    };
    let (mut count, mut best) = (wanted, cut_with(wanted));
    let mut last = best.len();
    for _ in 0..3 {
        if best.len().abs_diff(wanted) * 10 <= wanted || last == 0 {
            break;
        }
        let better = ((count * wanted + last / 2) / last).clamp(2, wanted);
        if better == count {
            break;
        }
        let pieces = cut_with(better);
        (count, last) = (better, pieces.len());
        if last.abs_diff(wanted) < best.len().abs_diff(wanted) {
            best = pieces;
        }
    }
    best
}

fn cut_cells(
    input: &CutterInput,
    cells: &Cells,
    progress: Progress,
    clock: &mut Clock,
) -> Vec<Piece> {
    let pieces = Cutter::new(input, cells, progress).cut();
    clock.lap("cells and hulls");
    let mean_volume = input.solid.volume() / pieces.len() as f64;
    let pieces = connect(input, cells, pieces, SLIVER * mean_volume);
    clock.lap("neighbours and slivers");
    pieces
}

/// Finds neighbours among cells that meet face to face, and joins pieces with under `min_volume`
/// to others.
fn connect(
    input: &CutterInput,
    cells: &Cells,
    mut pieces: Vec<Piece>,
    min_volume: f64,
) -> Vec<Piece> {
    piece::find_neighbours(&mut pieces, cells.count());
    let mut pieces = merge::merge_slivers(pieces, min_volume);
    pieces
        .par_iter_mut()
        .for_each(|piece| piece.expose_unpaired_sides(input));
    pieces
}

fn build_fragments<T: Send>(
    input: &CutterInput,
    pieces: Vec<Piece>,
    keep: fn(Corners) -> T,
) -> (Fracture, Vec<T>) {
    let faces = piece::shared_faces(&pieces, input.origin);
    build_with_faces(input, pieces, faces, keep)
}

fn build_with_faces<T: Send>(
    input: &CutterInput,
    pieces: Vec<Piece>,
    faces: Vec<SharedFace>,
    keep: fn(Corners) -> T,
) -> (Fracture, Vec<T>) {
    let body_of: Vec<u32> = pieces.iter().map(|piece| piece.body).collect();
    let fragment = |mut piece: Piece| {
        let (surface, point_of) = surface::build(input, &piece);
        piece.mass.centre += input.origin;
        piece.points.iter_mut().for_each(|at| *at += input.origin);
        let fragment = Fragment {
            part: input.solid.mesh().triangles[piece.source as usize].part,
            group: 0,
            mass: piece.mass,
            hulls: piece.hulls,
            surface,
        };
        let points = piece.points;
        (fragment, keep(Corners { points, point_of }))
    };
    let (fragments, kept): (Vec<Fragment>, _) = pieces.into_par_iter().map(fragment).unzip();
    let mut fracture = Fracture { fragments, faces };
    if input.bodies.len() > 1 {
        fracture.bond_members(&body_of, TOUCHING * input.bounds.diagonal());
    }
    (fracture, kept)
}

impl Fracture {
    /// Appends another fracture, with no faces between the two.
    pub fn append(&mut self, other: Self) {
        let first = self.fragments.len() as u32;
        self.faces
            .extend(other.faces.into_iter().map(|face| SharedFace {
                fragments: face.fragments.map(|index| first + index),
                ..face
            }));
        self.fragments.extend(other.fragments);
    }

    /// Adds the faces along which fragments of different members touch.
    pub fn bond_members(&mut self, member_of: &[u32], distance: f64) {
        let surfaces = Vec::from_iter(self.fragments.iter().map(Fragment::placed));
        let differ = |a: u32, b: u32| member_of[a as usize] != member_of[b as usize];
        let faces = touching_faces(&surfaces, distance, differ);
        self.faces.extend(faces);
    }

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

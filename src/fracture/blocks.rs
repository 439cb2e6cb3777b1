//! Convex cells given by their walls. They fill space, but need not meet face to face.

use glam::{DMat3, DVec3};
use rayon::prelude::*;

use super::{
    SharedFace,
    cells::Cells,
    cutter::Scratch,
    piece::Piece,
    polyhedron::{Clipper, Origin, Plane, Polyhedron},
    touching::{TouchTolerance, faces_between},
};
use crate::mesh::Bounds;

#[derive(Clone, Default)]
pub struct Block {
    pub walls: Vec<Plane>,
    /// The parts of one brick are a family.
    pub family: u32,
}

impl Block {
    pub fn with(&self, walls: impl IntoIterator<Item = Plane>) -> Self {
        Self {
            walls: self.walls.iter().copied().chain(walls).collect(),
            family: self.family,
        }
    }
}

/// Converts any cells to blocks, in the same order.
pub fn blocks_of(cells: &Cells, around: Bounds) -> Vec<Block> {
    if let Cells::Blocks { blocks, .. } = cells {
        return blocks.clone();
    }
    let block = |scratch: &mut Scratch, cell: u32| {
        let shape = cells.carve(cell, around, scratch);
        let walls = Vec::from_iter(shape.walls().map(|neighbour| cells.wall(cell, neighbour)));
        // A cell that lies wholly outside must not turn into all of space.
        let nowhere = || vec![Plane::through(around.min - around.size(), DVec3::X)];
        Block {
            walls: if shape.is_empty() { nowhere() } else { walls },
            family: cell,
        }
    };
    let scratch = || Scratch::new(1e-11 * around.diagonal());
    (0..cells.count() as u32)
        .into_par_iter()
        .map_init(scratch, block)
        .collect()
}

pub fn voronoi(sites: &[DVec3], around: Bounds) -> Vec<Block> {
    blocks_of(&Cells::voronoi(sites, around.diagonal()), around)
}

/// Anisotropic Voronoi cells that are `stretch` times longer along the grain.
pub fn splinters(sites: &[DVec3], grain: DVec3, stretch: f64, around: Bounds) -> Vec<Block> {
    let squeeze =
        DMat3::IDENTITY + crate::base::math::outer(grain, grain) * (stretch.recip() - 1.0);
    let squeezed = Vec::from_iter(sites.iter().map(|&site| squeeze * site));
    let mut blocks = voronoi(
        &squeezed,
        Bounds::of(around.corners().map(|corner| squeeze * corner)),
    );
    for wall in blocks.iter_mut().flat_map(|block| &mut block.walls) {
        let (normal, length) = (squeeze * wall.normal).normalize_and_length();
        *wall = Plane {
            normal,
            offset: wall.offset / length,
        };
    }
    blocks
}

/// The cells of an arrangement of planes within a box.
pub fn sliced(planes: &[Plane], around: Bounds) -> Vec<Block> {
    let (mut shapes, mut clipper) = (
        vec![Polyhedron::cuboid(around)],
        Clipper::new(1e-11 * around.diagonal()),
    );
    let walls = Vec::from_iter(planes.iter().flat_map(|plane| [*plane, plane.flipped()]));
    for number in (0..walls.len()).step_by(2) {
        for index in 0..shapes.len() {
            let has_point = |wall: &Plane| {
                shapes[index]
                    .points
                    .iter()
                    .any(|&at| wall.height_of(at) > 0.0)
            };
            if walls[number..][..2].iter().all(has_point) {
                shapes.push(shapes[index].clone());
                for (half, wall) in [(index, number), (shapes.len() - 1, number + 1)] {
                    clipper.clip(&mut shapes[half], walls[wall], Origin::Wall(wall as u32));
                }
            }
        }
        shapes.retain(|shape| !shape.is_empty());
    }
    let block = |(shape, family): (&Polyhedron, u32)| Block {
        walls: shape.walls().map(|number| walls[number as usize]).collect(),
        family,
    };
    shapes.iter().zip(0..).map(block).collect()
}

/// The faces where the pieces' walls overlap, within `tolerance`.
pub fn shared_faces(pieces: &[Piece], tolerance: f64) -> Vec<SharedFace> {
    let walls = |index: u32| {
        let piece = &pieces[index as usize];
        let is_wall = |face: u32| matches!(piece.sides[face as usize].origin, Origin::Wall(_));
        (piece
            .triangles
            .iter()
            .filter(move |triangle| is_wall(triangle.face)))
        .map(|triangle| triangle.at(&piece.points))
    };
    let share_body = |a: u32, b: u32| pieces[a as usize].body == pieces[b as usize].body;
    let fit = TouchTolerance {
        distance: 100.0 * tolerance,
        facing: 1.0 - 1e-10,
        min_area: 1e-8,
    };
    faces_between(pieces.len(), walls, fit, share_body)
}

/// Gives a neighbour to each side that has one whole side across it.
pub fn find_neighbours(pieces: &mut [Piece], faces: &[SharedFace]) {
    for face in faces {
        let side_of = |piece: u32, normal: DVec3| {
            pieces[piece as usize].sides.iter().position(|side| {
                matches!(side.origin, Origin::Wall(_))
                    && side.normal.dot(normal) > 0.9999
                    && (side.area / face.area - 1.0).abs() < 1e-6
            })
        };
        let [a, b] = face.fragments;
        if let (Some(first), Some(second)) = (side_of(a, face.normal), side_of(b, -face.normal)) {
            pieces[a as usize].sides[first].neighbour = Some(b);
            pieces[b as usize].sides[second].neighbour = Some(a);
        }
    }
}

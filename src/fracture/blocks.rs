//! Convex cells given by their walls. They fill space, but need not meet face to face.

use glam::{DMat3, DVec3};
use rayon::prelude::*;

use super::{
    SharedFace,
    cells::Cells,
    cutter::Tools,
    piece::Piece,
    polyhedron::{Knife, Origin, Plane, Polyhedron},
    touching::{Fit, faces_between},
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

/// Any cells as blocks, in the same order.
pub fn blocks_of(cells: &Cells, around: Bounds) -> Vec<Block> {
    if let Cells::Blocks { blocks, .. } = cells {
        return blocks.clone();
    }
    let block = |tools: &mut Tools, cell: u32| {
        let shape = cells.carve(cell, around, tools);
        let walls = Vec::from_iter(shape.walls().map(|neighbour| cells.wall(cell, neighbour)));
        // A cell that lies wholly outside must not turn into all of space.
        let nowhere = || vec![Plane::through(around.min - around.size(), DVec3::X)];
        Block {
            walls: if shape.is_empty() { nowhere() } else { walls },
            family: cell,
        }
    };
    let tools = || Tools::new(1e-11 * around.diagonal());
    (0..cells.count() as u32)
        .into_par_iter()
        .map_init(tools, block)
        .collect()
}

pub fn voronoi(sites: &[DVec3], around: Bounds) -> Vec<Block> {
    blocks_of(&Cells::voronoi(sites, around.diagonal()), around)
}

/// Voronoi cells that are `stretch` times longer along the grain.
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

/// What planes leave of a box, each cutting all the way through.
pub fn sliced(planes: &[Plane], around: Bounds) -> Vec<Block> {
    let (mut shapes, mut knife) = (
        vec![Polyhedron::cuboid(around)],
        Knife::new(1e-11 * around.diagonal()),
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
                    knife.clip(&mut shapes[half], walls[wall], Origin::Wall(wall as u32));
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

/// Where the pieces' walls overlap, within `tolerance`.
pub fn shared_faces(pieces: &[Piece], tolerance: f64) -> Vec<SharedFace> {
    let walls = |index: u32| {
        let piece = &pieces[index as usize];
        let is_wall = |face: u32| matches!(piece.sides[face as usize].origin, Origin::Wall(_));
        (piece.tiles.iter().filter(move |tile| is_wall(tile.face)))
            .map(|tile| tile.at(&piece.points))
    };
    let are_kin = |a: u32, b: u32| pieces[a as usize].body == pieces[b as usize].body;
    let fit = Fit {
        distance: 100.0 * tolerance,
        facing: 1.0 - 1e-10,
        least_area: 1e-8,
    };
    faces_between(pieces.len(), walls, fit, are_kin)
}

/// Tells the sides that have one whole side across them which piece that is.
pub fn find_mates(pieces: &mut [Piece], faces: &[SharedFace]) {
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
            pieces[a as usize].sides[first].mate = Some(b);
            pieces[b as usize].sides[second].mate = Some(a);
        }
    }
}

//! A piece at full precision, and the faces that it shares with others.

use glam::{DAffine3, DVec3};
use rayon::prelude::*;

use super::{
    SharedFace,
    island::{Island, Tile},
    polyhedron::Origin,
    stock::Stock,
};
use crate::{
    base::math::MassProperties,
    mesh::{Hull, Moments, area_normal},
};

#[derive(Clone, Debug)]
pub struct Piece {
    pub cell: u32,
    pub body: u32,
    /// The triangle of the solid that lends it its part and its inner faces their material.
    pub source: u32,
    pub mass: MassProperties,
    /// Relative to the centre of mass.
    pub hulls: Vec<Hull>,
    pub points: Vec<DVec3>,
    /// In the order of their sides.
    pub tiles: Vec<Tile>,
    pub sides: Vec<Side>,
}

/// One flat, connected region of a piece's surface.
#[derive(Clone, Copy, Debug)]
pub struct Side {
    pub origin: Origin,
    pub normal: DVec3,
    pub area: f64,
    /// The piece across it.
    pub mate: Option<u32>,
}

impl Piece {
    pub fn new(
        stock: &Stock,
        cell: u32,
        body: u32,
        island: Island,
        mass: MassProperties,
        hulls: Vec<Hull>,
    ) -> Self {
        let Island { shape, tiles } = island;
        let sides = shape.faces.iter().map(|face| Side {
            origin: face.origin,
            normal: face.normal,
            area: 0.0,
            mate: None,
        });
        let mut sides: Vec<Side> = sides.collect();
        for tile in &tiles {
            let side = &mut sides[tile.face as usize];
            side.area += side.normal.dot(area_normal(tile.at(&shape.points)));
        }
        let outer = sides.iter().filter_map(|side| match side.origin {
            Origin::Outer(triangle) => Some((side.area.abs().to_bits(), triangle)),
            _ => None,
        });
        let source = outer
            .max()
            .map_or(stock.bodies[body as usize].triangles[0], |side| side.1);
        Self {
            cell,
            body,
            source,
            mass,
            hulls,
            points: shape.points,
            tiles,
            sides,
        }
    }

    /// The area, centre and section of a side.
    fn moments_of(&self, side: usize) -> Moments {
        let first = self
            .tiles
            .partition_point(|tile| (tile.face as usize) < side);
        let tiles = self.tiles[first..]
            .iter()
            .take_while(|tile| tile.face as usize == side);
        let corner = self.tiles.get(first).map_or(0, |tile| tile.corners[0]);
        let mut moments = Moments::about(self.points[corner as usize]);
        tiles.for_each(|tile| moments.add_triangle(tile.at(&self.points), self.sides[side].normal));
        moments
    }

    /// Takes on the other's mass, hulls and sides. `place` gives its points their index here.
    pub fn absorb(
        &mut self,
        other: Self,
        mut place: impl FnMut(u32, &[DVec3], &mut Vec<DVec3>) -> u32,
    ) {
        let first_side = self.sides.len() as u32;
        self.sides.extend(other.sides);
        for tile in other.tiles {
            self.tiles.push(Tile {
                corners: tile
                    .corners
                    .map(|corner| place(corner, &other.points, &mut self.points)),
                face: first_side + tile.face,
            });
        }
        let mut hulls = other.hulls;
        shift(&mut hulls, other.mass.centre - self.mass.centre);
        self.hulls.extend(hulls);
    }

    /// Where a wall runs a hair inside the surface, the film beyond it is too thin to be a piece.
    /// The wall then stands for the surface.
    pub fn expose_unmated_sides(&mut self, stock: &Stock) {
        for index in 0..self.sides.len() {
            let side = self.sides[index];
            if matches!(side.origin, Origin::Wall(_)) && side.mate.is_none() && side.area > 0.0 {
                let centre = self.moments_of(index).centre();
                let mut nearest = stock.probe.tree.nearest_first(centre);
                let facing = |&triangle: &u32| {
                    let normal = area_normal(stock.probe.triangles[triangle as usize]);
                    normal.normalize_or_zero().dot(side.normal) > 0.999
                };
                let near = std::iter::from_fn(|| nearest.next(1e-6 * side.area, |_| true));
                if let Some(triangle) = near.into_iter().find(facing) {
                    self.sides[index].origin = Origin::Outer(triangle);
                }
            }
        }
    }

    pub fn set_mass(&mut self, mass: MassProperties) {
        shift(&mut self.hulls, self.mass.centre - mass.centre);
        self.mass = mass;
    }
}

pub fn shift(hulls: &mut [Hull], offset: DVec3) {
    let shift = DAffine3::from_translation(offset);
    hulls.iter_mut().for_each(|hull| hull.transform(&shift));
}

/// Tells each side on a wall which piece lies across it. The pieces are in the order of their cells.
pub fn find_mates(pieces: &mut [Piece], cells: usize) {
    let mut starts = vec![0; cells + 1];
    pieces
        .iter()
        .for_each(|piece| starts[piece.cell as usize + 1] += 1);
    (0..cells).for_each(|cell| starts[cell + 1] += starts[cell]);
    let all = &*pieces;
    let mate = |piece: &Piece, side: usize| {
        let Origin::Wall(cell) = piece.sides[side].origin else {
            return None;
        };
        let across = starts[cell as usize]..starts[cell as usize + 1];
        let mut across = across.filter(|&other: &usize| all[other].body == piece.body);
        if across.clone().count() == 1 {
            return across.next().map(|other| other as u32);
        }
        let own = piece.moments_of(side);
        let facing = |other: usize| {
            let sides = all[other].sides.iter().enumerate();
            let sides = sides.filter(|(_, side)| side.origin == Origin::Wall(piece.cell));
            sides.map(move |(side, _)| (mismatch(&own, &all[other].moments_of(side)), other))
        };
        let best = across.flat_map(facing).min_by(|a, b| a.0.total_cmp(&b.0));
        best.map(|(_, other)| other as u32)
    };
    let mates_of = |piece: &Piece| {
        (0..piece.sides.len())
            .map(|side| mate(piece, side))
            .collect()
    };
    let mates: Vec<Vec<Option<u32>>> = pieces.par_iter().map(mates_of).collect();
    pieces.par_iter_mut().zip(mates).for_each(|(piece, mates)| {
        for (side, mate) in piece.sides.iter_mut().zip(mates) {
            side.mate = mate;
        }
    });
}

/// Rings around one centre differ in area.
fn mismatch(a: &Moments, b: &Moments) -> f64 {
    (a.centre().distance_squared(b.centre()) + (a.measure - b.measure).abs()).min(f64::MAX)
}

/// Each pair of mated sides once, with centres moved by `origin`.
pub fn shared_faces(pieces: &[Piece], origin: DVec3) -> Vec<SharedFace> {
    let faces = pieces
        .par_iter()
        .enumerate()
        .flat_map_iter(|(index, piece)| {
            // Smaller ones are what rounding leaves where cells meet at an edge.
            let least_area = 1e-9 * piece.sides.iter().map(|side| side.area).fold(0.0, f64::max);
            piece
                .sides
                .iter()
                .enumerate()
                .filter_map(move |(number, side)| {
                    let mate = side
                        .mate
                        .filter(|&mate| mate as usize > index && side.area > least_area)?;
                    let moments = piece.moments_of(number);
                    Some(SharedFace {
                        fragments: [index as u32, mate],
                        area: moments.measure,
                        centre: origin + moments.centre(),
                        normal: side.normal,
                        section: moments.spread(),
                        strength: 1.0,
                    })
                })
        });
    faces.collect()
}

//! A piece at full precision, and the faces that it shares with others.

use glam::{DAffine3, DVec3};
use rayon::prelude::*;

use super::{
    SharedFace,
    input::CutterInput,
    island::{FaceTriangle, Island},
    polyhedron::Origin,
};
use crate::{
    base::math::MassProperties,
    mesh::{Hull, Moments, area_normal},
};

#[derive(Clone, Debug)]
pub struct Piece {
    pub cell: u32,
    pub body: u32,
    /// The triangle of the solid that gives the piece its part, and its inner faces their material.
    pub source: u32,
    pub mass: MassProperties,
    /// Collision hulls, relative to the centre of mass.
    pub hulls: Vec<Hull>,
    pub points: Vec<DVec3>,
    /// The triangles, in the order of their sides.
    pub triangles: Vec<FaceTriangle>,
    pub sides: Vec<Side>,
}

/// One flat, connected region of a piece's surface.
#[derive(Clone, Copy, Debug)]
pub struct Side {
    pub origin: Origin,
    pub normal: DVec3,
    pub area: f64,
    /// The piece across this side.
    pub neighbour: Option<u32>,
}

impl Piece {
    pub fn new(
        input: &CutterInput,
        cell: u32,
        body: u32,
        island: Island,
        mass: MassProperties,
        hulls: Vec<Hull>,
    ) -> Self {
        let Island { shape, triangles } = island;
        let sides = shape.faces.iter().map(|face| Side {
            origin: face.origin,
            normal: face.normal,
            area: 0.0,
            neighbour: None,
        });
        let mut sides: Vec<Side> = sides.collect();
        for triangle in &triangles {
            let side = &mut sides[triangle.face as usize];
            side.area += side.normal.dot(area_normal(triangle.at(&shape.points)));
        }
        let outer = sides.iter().filter_map(|side| match side.origin {
            Origin::Outer(triangle) => Some((side.area.abs().to_bits(), triangle)),
            _ => None,
        });
        let source = outer
            .max()
            .map_or(input.bodies[body as usize].triangles[0], |side| side.1);
        Self {
            cell,
            body,
            source,
            mass,
            hulls,
            points: shape.points,
            triangles,
            sides,
        }
    }

    /// The area, centre and section of a side.
    fn moments_of(&self, side: usize) -> Moments {
        let first = self
            .triangles
            .partition_point(|triangle| (triangle.face as usize) < side);
        let triangles = self.triangles[first..]
            .iter()
            .take_while(|triangle| triangle.face as usize == side);
        let corner = self
            .triangles
            .get(first)
            .map_or(0, |triangle| triangle.corners[0]);
        let mut moments = Moments::about(self.points[corner as usize]);
        triangles.for_each(|triangle| {
            moments.add_triangle(triangle.at(&self.points), self.sides[side].normal)
        });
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
        for triangle in other.triangles {
            self.triangles.push(FaceTriangle {
                corners: triangle
                    .corners
                    .map(|corner| place(corner, &other.points, &mut self.points)),
                face: first_side + triangle.face,
            });
        }
        let mut hulls = other.hulls;
        translate_hulls(&mut hulls, other.mass.centre - self.mass.centre);
        self.hulls.extend(hulls);
    }

    /// Where a wall runs a hair inside the surface, the film beyond it is too thin to be a piece.
    /// The wall then stands for the surface.
    pub fn expose_unpaired_sides(&mut self, input: &CutterInput) {
        for index in 0..self.sides.len() {
            let side = self.sides[index];
            if matches!(side.origin, Origin::Wall(_)) && side.neighbour.is_none() && side.area > 0.0
            {
                let centre = self.moments_of(index).centre();
                let mut nearest = input.bvh.tree.nearest_first(centre);
                let facing = |&triangle: &u32| {
                    let normal = area_normal(input.bvh.triangles[triangle as usize]);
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
        translate_hulls(&mut self.hulls, self.mass.centre - mass.centre);
        self.mass = mass;
    }
}

pub fn translate_hulls(hulls: &mut [Hull], offset: DVec3) {
    let translation = DAffine3::from_translation(offset);
    hulls
        .iter_mut()
        .for_each(|hull| hull.transform(&translation));
}

/// Tells each side on a wall which piece lies across it. The pieces are in the order of their cells.
pub fn find_neighbours(pieces: &mut [Piece], cells: usize) {
    let mut starts = vec![0; cells + 1];
    pieces
        .iter()
        .for_each(|piece| starts[piece.cell as usize + 1] += 1);
    (0..cells).for_each(|cell| starts[cell + 1] += starts[cell]);
    let all = &*pieces;
    let neighbour = |piece: &Piece, side: usize| {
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
    let neighbours_of = |piece: &Piece| {
        (0..piece.sides.len())
            .map(|side| neighbour(piece, side))
            .collect()
    };
    let neighbours: Vec<Vec<Option<u32>>> = pieces.par_iter().map(neighbours_of).collect();
    pieces
        .par_iter_mut()
        .zip(neighbours)
        .for_each(|(piece, neighbours)| {
            for (side, neighbour) in piece.sides.iter_mut().zip(neighbours) {
                side.neighbour = neighbour;
            }
        });
}

/// How unlike two sides are. Area counts too, because concentric rings share a centre.
fn mismatch(a: &Moments, b: &Moments) -> f64 {
    (a.centre().distance_squared(b.centre()) + (a.measure - b.measure).abs()).min(f64::MAX)
}

/// Each pair of adjoining sides once, with centres moved by `origin`.
pub fn shared_faces(pieces: &[Piece], origin: DVec3) -> Vec<SharedFace> {
    let faces = pieces
        .par_iter()
        .enumerate()
        .flat_map_iter(|(index, piece)| {
            // Smaller faces are what rounding leaves where cells meet at an edge.
            let min_area = 1e-9 * piece.sides.iter().map(|side| side.area).fold(0.0, f64::max);
            piece
                .sides
                .iter()
                .enumerate()
                .filter_map(move |(number, side)| {
                    let neighbour = side
                        .neighbour
                        .filter(|&neighbour| neighbour as usize > index && side.area > min_area)?;
                    let moments = piece.moments_of(number);
                    Some(SharedFace {
                        fragments: [index as u32, neighbour],
                        area: moments.measure,
                        centre: origin + moments.centre(),
                        normal: side.normal,
                        section: moments.second_moment(),
                        strength: 1.0,
                    })
                })
        });
    faces.collect()
}

//! Closed polyhedra, and clipping them by planes.
//!
//! A face is a multiset of directed edges that form loops. It may be concave, have holes or be in
//! several parts, and it is triangulated only after the last cut. Clipping keeps every face's edges
//! balanced and gives every edge a twin, by counting alone, so the result is closed whatever
//! rounding does.

use glam::DVec3;
use smallvec::SmallVec;

use crate::mesh::{
    Bounds,
    edges::{Edge, cancel_twins},
};

const NONE: u32 = u32::MAX;

/// The boundary of the half-space `normal · x <= offset`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Plane {
    pub normal: DVec3,
    pub offset: f64,
}

impl Plane {
    pub fn through(point: DVec3, normal: DVec3) -> Self {
        let offset = normal.dot(point);
        Self { normal, offset }
    }

    pub fn height_of(&self, point: DVec3) -> f64 {
        self.normal.dot(point) - self.offset
    }

    pub fn flipped(&self) -> Self {
        Self {
            normal: -self.normal,
            offset: -self.offset,
        }
    }

    pub fn sides_of(bounds: Bounds) -> impl Iterator<Item = Self> {
        let pair = move |axis: DVec3| [(bounds.max, axis), (bounds.min, -axis)];
        let sides = DVec3::AXES.into_iter().flat_map(pair);
        sides.map(|(point, normal)| Self::through(point, normal))
    }
}

/// Where a face came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// Part of this triangle of the solid.
    Outer(u32),
    /// The wall against this cell, or where cells are blocks, the wall with this number.
    Wall(u32),
    /// A cut that is no part of the pattern.
    Auxiliary,
}

#[derive(Clone, Copy, Debug)]
pub struct Face {
    pub normal: DVec3,
    pub origin: Origin,
    start: u32,
    end: u32,
}

#[derive(Clone, Debug, Default)]
pub struct Polyhedron {
    pub points: Vec<DVec3>,
    pub faces: Vec<Face>,
    edges: Vec<Edge>,
}

impl Polyhedron {
    pub fn cuboid(bounds: Bounds) -> Self {
        let mut cuboid = Self::default();
        cuboid.points.extend(bounds.corners());
        for (plane, [a, b, c, d]) in Plane::sides_of(bounds).zip(Bounds::SIDES) {
            let edges = [[a, b], [b, c], [c, d], [d, a]];
            cuboid.add_face(edges, plane.normal, Origin::Auxiliary);
        }
        cuboid
    }

    /// A polyhedron of these points, with room for its faces if three meet at each point.
    pub fn on_simple_corners(points: Vec<DVec3>) -> Self {
        Self {
            faces: Vec::with_capacity(points.len() / 2 + 2),
            edges: Vec::with_capacity(3 * points.len()),
            points,
        }
    }

    /// The same points, and room for as many faces.
    pub fn with_no_faces(&self) -> Self {
        Self {
            points: self.points.clone(),
            faces: Vec::with_capacity(self.faces.len()),
            edges: Vec::with_capacity(self.edges.len()),
        }
    }

    pub fn add_face(
        &mut self,
        edges: impl IntoIterator<Item = Edge>,
        normal: DVec3,
        origin: Origin,
    ) {
        self.edges.extend(edges);
        self.close_face(normal, origin);
    }

    /// Makes a face of the edges that have none yet.
    fn close_face(&mut self, normal: DVec3, origin: Origin) {
        let start = self.faces.last().map_or(0, |face| face.end);
        let end = self.edges.len() as u32;
        if end > start {
            self.faces.push(Face {
                normal,
                origin,
                start,
                end,
            });
        }
    }

    pub fn edges_of(&self, face: &Face) -> &[Edge] {
        &self.edges[face.start as usize..face.end as usize]
    }

    pub fn plane_of(&self, face: &Face) -> Plane {
        Plane::through(self.points[self.edges_of(face)[0][0] as usize], face.normal)
    }

    /// The numbers of the walls that the faces lie on.
    pub fn walls(&self) -> impl Iterator<Item = u32> {
        self.faces.iter().filter_map(|face| match face.origin {
            Origin::Wall(number) => Some(number),
            _ => None,
        })
    }

    pub fn is_empty(&self) -> bool {
        self.faces.is_empty()
    }

    pub fn bounds(&self) -> Bounds {
        Bounds::of(self.points.iter().copied())
    }

    fn clear(&mut self) {
        self.points.clear();
        self.faces.clear();
        self.edges.clear();
    }
}

const INSIDE: u8 = 1;
const ON: u8 = 2;
const OUTSIDE: u8 = 4;

#[derive(Clone, Copy)]
struct Mark {
    side: u8,
    /// The point's index in the result.
    kept: u32,
    /// The head of the list of crossings on edges from this point.
    crossings: u32,
}

struct Crossing {
    outside: u32,
    point: u32,
    next: u32,
}

/// Clips polyhedra, reusing its buffers.
#[derive(Default)]
pub struct Clipper {
    /// A point this near to a plane is on it, and stays in the pieces on both sides.
    tolerance: f64,
    heights: Vec<f64>,
    marks: Vec<Mark>,
    crossings: Vec<Crossing>,
    /// The cap's edges: the twins of the kept edges in the plane.
    cap_edges: Vec<Edge>,
    /// Where the kept edges of the present face reach the plane, and where they leave it.
    arrivals: SmallVec<[u32; 8]>,
    departures: SmallVec<[u32; 8]>,
    result: Polyhedron,
}

impl Clipper {
    pub fn new(tolerance: f64) -> Self {
        Self {
            tolerance,
            ..Self::default()
        }
    }

    /// Keeps what lies behind the plane and caps it. Returns whether anything was cut off.
    pub fn clip(&mut self, shape: &mut Polyhedron, plane: Plane, cap: Origin) -> bool {
        self.heights.clear();
        self.heights
            .extend(shape.points.iter().map(|&point| plane.height_of(point)));
        if !self.heights.iter().any(|&height| height > self.tolerance) {
            return false;
        }
        let sides = self.mark_points(shape);
        if sides & INSIDE == 0 {
            shape.clear();
            return true;
        }
        for face in &shape.faces {
            self.clip_face(shape, face, plane, sides & ON != 0);
        }
        if sides & ON != 0 {
            cancel_twins(&mut self.cap_edges);
        }
        self.result
            .add_face(self.cap_edges.drain(..), plane.normal, cap);
        std::mem::swap(shape, &mut self.result);
        if sides & ON != 0 {
            drop_unused_points(shape);
        }
        true
    }

    /// The one place where a point's side is decided. Returns the sides that occur.
    fn mark_points(&mut self, shape: &Polyhedron) -> u8 {
        self.result.clear();
        self.crossings.clear();
        self.marks.clear();
        let mut sides = 0;
        for (&point, &height) in shape.points.iter().zip(&self.heights) {
            let side =
                1 << (u8::from(height >= -self.tolerance) + u8::from(height > self.tolerance));
            self.marks.push(Mark {
                side,
                kept: self.result.points.len() as u32,
                crossings: NONE,
            });
            if side != OUTSIDE {
                self.result.points.push(point);
            }
            sides |= side;
        }
        sides
    }

    fn clip_face(&mut self, shape: &Polyhedron, face: &Face, plane: Plane, any_on: bool) {
        let (edges, marks) = (shape.edges_of(face), &self.marks);
        let side = |point: u32| marks[point as usize].side;
        let sides = edges.iter().fold(0, |sides, edge| sides | side(edge[0]));
        if sides & INSIDE != 0 && sides & OUTSIDE != 0 {
            self.split_face(shape, face, plane);
        } else if sides & INSIDE != 0 || (sides == ON && face.normal.dot(plane.normal) > 0.0) {
            // A face in the plane belongs to the side where its solid is.
            let kept = |edge: &Edge| edge.map(|point| marks[point as usize].kept);
            self.result.edges.extend(edges.iter().map(kept));
            if any_on && sides & ON != 0 {
                let in_plane = edges.iter().filter(|edge| edge.map(side) == [ON, ON]);
                self.cap_edges
                    .extend(in_plane.map(kept).map(|[a, b]| [b, a]));
            }
        }
        self.result.close_face(face.normal, face.origin);
    }

    fn split_face(&mut self, shape: &Polyhedron, face: &Face, plane: Plane) {
        let along = face.normal.cross(plane.normal);
        self.arrivals.clear();
        self.departures.clear();
        for &[from, to] in shape.edges_of(face) {
            let (a, b) = (self.marks[from as usize], self.marks[to as usize]);
            let edge = match (a.side, b.side) {
                (INSIDE, OUTSIDE) => [a.kept, self.crossing(shape, from, to)],
                (OUTSIDE, INSIDE) => [self.crossing(shape, to, from), b.kept],
                (INSIDE, _) | (_, INSIDE) => [a.kept, b.kept],
                (ON, ON)
                    if along.dot(shape.points[to as usize] - shape.points[from as usize]) > 0.0 =>
                {
                    self.cap_edges.push([b.kept, a.kept]);
                    [a.kept, b.kept]
                }
                _ => continue,
            };
            self.result.edges.push(edge);
            if a.side != INSIDE {
                self.departures.push(edge[0]);
            }
            if b.side != INSIDE {
                self.arrivals.push(edge[1]);
            }
        }
        self.join_along(along);
    }

    /// Closes the face's loops: along the line of the cut, the nth arrival meets the nth departure.
    fn join_along(&mut self, along: DVec3) {
        if self.arrivals.len() > 1 {
            let place = |point: u32| along.dot(self.result.points[point as usize]);
            let order = |a: &u32, b: &u32| place(*a).total_cmp(&place(*b)).then(a.cmp(b));
            self.arrivals.sort_unstable_by(order);
            self.departures.sort_unstable_by(order);
        }
        for (&from, &to) in self.arrivals.iter().zip(&self.departures) {
            if from != to {
                self.result.edges.push([from, to]);
                self.cap_edges.push([to, from]);
            }
        }
    }

    /// The point where an edge crosses the plane, made once for both of its faces.
    fn crossing(&mut self, shape: &Polyhedron, inside: u32, outside: u32) -> u32 {
        let first = self.marks[inside as usize].crossings;
        let mut known = first;
        while let Some(crossing) = self.crossings.get(known as usize) {
            if crossing.outside == outside {
                return crossing.point;
            }
            known = crossing.next;
        }
        let [(a, low), (b, high)] =
            [inside, outside].map(|end| (shape.points[end as usize], self.heights[end as usize]));
        let point = self.result.points.len() as u32;
        self.result.points.push(a + (b - a) * (low / (low - high)));
        self.marks[inside as usize].crossings = self.crossings.len() as u32;
        self.crossings.push(Crossing {
            outside,
            point,
            next: first,
        });
        point
    }
}

fn drop_unused_points(shape: &mut Polyhedron) {
    let mut kept = Renumbering::new(shape.points.len());
    let mut points = Vec::with_capacity(shape.points.len());
    for point in shape.edges.as_flattened_mut() {
        *point = kept.copy(*point, &shape.points, &mut points);
    }
    shape.points = points;
}

/// Copies points to another list on first use.
pub struct Renumbering(Vec<u32>);

impl Renumbering {
    pub fn new(points: usize) -> Self {
        Self(vec![NONE; points])
    }

    pub fn get(&self, point: u32) -> u32 {
        self.0[point as usize]
    }

    pub fn set(&mut self, point: u32, new: u32) {
        self.0[point as usize] = new;
    }

    pub fn forget(&mut self, point: u32) {
        self.set(point, NONE);
    }

    pub fn copy(&mut self, point: u32, from: &[DVec3], to: &mut Vec<DVec3>) -> u32 {
        if self.get(point) == NONE {
            self.set(point, to.len() as u32);
            to.push(from[point as usize]);
        }
        self.get(point)
    }
}

//! A quick way to clip one convex cell, for the usual case in which no plane meets a corner.
//!
//! Every corner then has three faces, and is stored as those alone: the dual form of Ray et al.
//! 2018. A cut replaces the corners that it removes and touches nothing else.

use glam::DVec3;

use super::polyhedron::{Origin, Plane, Polyhedron};
use crate::mesh::Bounds;

const MAX_FACES: usize = 64;

/// The three faces at a corner, anticlockwise from outside.
type Faces = [u8; 3];

pub struct ConvexCell {
    tolerance: f64,
    pub points: Vec<DVec3>,
    corners: Vec<Faces>,
    faces: Vec<(DVec3, Origin)>,
    /// The corner at which one face follows another, indexed by the two.
    corner_between: [[u8; MAX_FACES]; MAX_FACES],
    heights: Vec<f64>,
    removed: Vec<u8>,
    added: Vec<(DVec3, Faces)>,
    /// Whether the cell has met a degenerate case that it cannot handle.
    is_degenerate: bool,
}

impl ConvexCell {
    pub fn new(tolerance: f64) -> Self {
        Self {
            tolerance,
            points: Vec::new(),
            corners: Vec::new(),
            faces: Vec::new(),
            corner_between: [[0; MAX_FACES]; MAX_FACES],
            heights: Vec::new(),
            removed: Vec::new(),
            added: Vec::new(),
            is_degenerate: false,
        }
    }

    pub fn reset(&mut self, bounds: Bounds) {
        self.is_degenerate = false;
        self.points.clear();
        self.corners.clear();
        self.faces.clear();
        (self.faces).extend(Plane::sides_of(bounds).map(|plane| (plane.normal, Origin::Auxiliary)));
        for index in 0..8u8 {
            let [x, y, z] = [0, 1, 2].map(|axis| index >> axis & 1);
            let is_low = glam::BVec3::new(x == 1, y == 1, z == 1);
            let faces = if (x + y + z) % 2 == 0 {
                [x, 2 + y, 4 + z]
            } else {
                [x, 4 + z, 2 + y]
            };
            self.put(
                index,
                (DVec3::select(is_low, bounds.min, bounds.max), faces),
            );
        }
    }

    /// Clips the cell as `Clipper::clip` does.
    pub fn clip(&mut self, plane: Plane, cap: Origin) -> bool {
        self.heights.clear();
        (self.heights).extend(self.points.iter().map(|&point| plane.height_of(point)));
        self.removed.resize(self.heights.len(), 0);
        let (mut count, mut meets_corner) = (0, false);
        for (corner, &height) in self.heights.iter().enumerate() {
            self.removed[count] = corner as u8;
            count += usize::from(height > self.tolerance);
            meets_corner |= height.abs() <= self.tolerance;
        }
        self.removed.truncate(count);
        if count == 0 {
            return false;
        }
        if meets_corner || self.faces.len() == MAX_FACES || self.points.len() > 2 * MAX_FACES {
            return self.give_up();
        }
        self.find_crossings();
        if self.added.len() < 3 || self.added.len() > MAX_FACES {
            return self.give_up();
        }
        self.faces.push((plane.normal, cap));
        self.replace_corners();
        true
    }

    /// Gives up on the cell. With no points left, nothing else cuts it.
    fn give_up(&mut self) -> bool {
        self.is_degenerate = true;
        self.points.clear();
        true
    }

    fn find_crossings(&mut self) {
        self.added.clear();
        for outside in self.removed.iter().map(|&corner| usize::from(corner)) {
            let [a, b, c] = self.corners[outside];
            for [first, second] in [[a, b], [b, c], [c, a]] {
                let inside = self.between(second, first);
                if let Some(&low) = self.heights.get(inside).filter(|&&height| height < 0.0) {
                    let (from, to) = (self.points[inside], self.points[outside]);
                    let point = from + (to - from) * (low / (low - self.heights[outside]));
                    self.added
                        .push((point, [first, second, self.faces.len() as u8]));
                }
            }
        }
    }

    fn replace_corners(&mut self) {
        for index in 0..self.added.len() {
            let place = self.removed.get(index).copied();
            self.put(place.unwrap_or(self.points.len() as u8), self.added[index]);
        }
        for index in (self.added.len()..self.removed.len()).rev() {
            let place = self.removed[index];
            let last = self.points.pop().zip(self.corners.pop());
            if let Some(last) = last.filter(|_| usize::from(place) < self.points.len()) {
                self.put(place, last);
            }
        }
    }

    #[inline]
    fn put(&mut self, place: u8, (point, faces @ [a, b, c]): (DVec3, Faces)) {
        if usize::from(place) == self.points.len() {
            self.points.push(point);
            self.corners.push(faces);
        } else {
            (
                self.points[usize::from(place)],
                self.corners[usize::from(place)],
            ) = (point, faces);
        }
        for [first, second] in [[a, b], [b, c], [c, a]] {
            self.corner_between[usize::from(first)][usize::from(second)] = place;
        }
    }

    fn between(&self, first: u8, second: u8) -> usize {
        self.corner_between[usize::from(first)][usize::from(second)].into()
    }

    /// The finished cell, or `None` where a `Clipper` must do the cutting instead.
    pub fn polyhedron(&self) -> Option<Polyhedron> {
        if self.is_degenerate {
            return None;
        }
        let mut corner_of = [None; MAX_FACES];
        for (corner, faces) in self.corners.iter().enumerate() {
            faces
                .iter()
                .for_each(|&face| corner_of[usize::from(face)] = Some(corner));
        }
        let mut shape = Polyhedron::on_simple_corners(self.points.clone());
        let (mut ring, mut edges) = (Vec::with_capacity(16), 0);
        for (face, (&(normal, origin), start)) in (0..).zip(self.faces.iter().zip(corner_of)) {
            let mut next = start;
            while let Some(corner) = next {
                let [a, b, c] = *self
                    .corners
                    .get(corner)
                    .filter(|_| ring.len() < MAX_FACES)?;
                let before = if face == a {
                    c
                } else if face == b {
                    a
                } else {
                    b
                };
                let onward = self.between(face, before);
                ring.push([corner as u32, onward as u32]);
                next = Some(onward).filter(|_| Some(onward) != start);
            }
            edges += ring.len();
            shape.add_face(ring.drain(..), normal, origin);
        }
        let corners = self.points.len();
        (edges == 3 * corners && corners + 4 == 2 * shape.faces.len()).then_some(shape)
    }
}

#[cfg(test)]
mod tests {
    use super::{super::polyhedron::Clipper, *};
    use crate::base::math::Random;

    const CUBE: Bounds = Bounds {
        min: DVec3::NEG_ONE,
        max: DVec3::ONE,
    };

    #[test]
    fn it_cuts_as_the_knife_does() {
        let (mut random, mut cell) = (Random::new(1), ConvexCell::new(1e-11));
        for _ in 0..200 {
            let (mut shape, mut clipper) = (Polyhedron::cuboid(CUBE), Clipper::new(1e-11));
            cell.reset(CUBE);
            for wall in (0..40).map(Origin::Wall) {
                let (normal, offset) = (random.direction(), 0.2 + random.unit());
                let plane = Plane { normal, offset };
                assert_eq!(
                    cell.clip(plane, wall),
                    clipper.clip(&mut shape, plane, wall)
                );
            }
            let quick = cell.polyhedron().unwrap();
            assert_eq!(quick.faces.len(), shape.faces.len());
            for (face, right) in quick.faces.iter().zip(&shape.faces) {
                let (edges, right_edges) = (quick.edges_of(face), shape.edges_of(right));
                assert_eq!(
                    (face.origin, edges.len()),
                    (right.origin, right_edges.len())
                );
                let is_at = |own: u32, right: u32| {
                    quick.points[own as usize].abs_diff_eq(shape.points[right as usize], 1e-9)
                };
                for &[a, b] in edges {
                    assert!(right_edges.iter().any(|&[c, d]| is_at(a, c) && is_at(b, d)));
                }
            }
        }
    }

    #[test]
    fn it_gives_up_on_a_plane_through_a_corner() {
        let mut cell = ConvexCell::new(1e-11);
        cell.reset(CUBE);
        let diagonal = DVec3::new(1.0, 1.0, 0.0).normalize();
        cell.clip(Plane::through(DVec3::ZERO, diagonal), Origin::Auxiliary);
        assert!(cell.polyhedron().is_none());
    }
}

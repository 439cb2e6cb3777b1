//! Generalized winding numbers (Jacobson et al. 2013): 1 inside a closed surface, 0 outside, and
//! between the two near a hole. A far group of triangles counts as one dipole (Barill et al. 2018),
//! and a near triangle by its solid angle (Van Oosterom and Strackee 1983).

use std::f64::consts::PI;

use glam::DVec3;

use crate::mesh::{area_normal, median_split};

const LEAF_SIZE: usize = 8;
/// A group is far from a point beyond this many of its radii.
const FAR: f64 = 2.5;

pub struct WindingTree {
    centre: DVec3,
    radius: f64,
    area_normal: DVec3,
    halves: Vec<Self>,
    triangles: Vec<[DVec3; 3]>,
}

impl WindingTree {
    pub fn new(triangles: &[[DVec3; 3]]) -> Self {
        Self::group(&mut triangles.to_vec())
    }

    fn group(triangles: &mut [[DVec3; 3]]) -> Self {
        let middle = |corners: &[DVec3; 3]| corners.iter().sum::<DVec3>() / 3.0;
        let weight = |&corners: &[DVec3; 3]| area_normal(corners).length().max(1e-100);
        let centre = triangles
            .iter()
            .map(|own| middle(own) * weight(own))
            .sum::<DVec3>()
            / triangles.iter().map(weight).sum::<f64>();
        let mut group = Self {
            centre,
            radius: triangles
                .iter()
                .flatten()
                .map(|at| at.distance(centre))
                .fold(0.0, f64::max),
            area_normal: triangles.iter().copied().map(area_normal).sum(),
            halves: Vec::new(),
            triangles: Vec::new(),
        };
        if triangles.len() <= LEAF_SIZE {
            group.triangles = triangles.to_vec();
        } else {
            let (low, high) = median_split(triangles, triangles.len() / 2, middle);
            group.halves =
                <[Self; 2]>::from(rayon::join(|| Self::group(low), || Self::group(high))).into();
        }
        group
    }

    pub fn at(&self, point: DVec3) -> f64 {
        let (direction, distance) = (self.centre - point).normalize_and_length();
        if distance > FAR * self.radius {
            return self.area_normal.dot(direction) / (4.0 * PI * distance * distance);
        }
        let own = self.triangles.iter().map(|corners| {
            let [a, b, c] = corners.map(|at| (at - point).normalize_or_zero());
            a.dot(b.cross(c))
                .atan2(1.0 + a.dot(b) + b.dot(c) + c.dot(a))
                / (2.0 * PI)
        });
        own.chain(self.halves.iter().map(|half| half.at(point)))
            .sum()
    }
}

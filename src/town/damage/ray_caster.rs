//! Ray casts against convex colliders.

use glam::DVec3;

use super::model::Collider;
use crate::{
    mesh::{AabbTree, Bounds},
    procedural::structure::span::Span,
};

pub struct RayCaster<'a> {
    colliders: &'a [Collider],
    tree: AabbTree,
}

impl Collider {
    /// The face planes, each as an outward normal and a point.
    pub fn planes(&self) -> impl Iterator<Item = (DVec3, DVec3)> {
        self.triangles.iter().filter_map(|triangle| {
            let [a, b, c] = triangle.map(|corner| self.points[corner as usize]);
            let area = (b - a).cross(c - a);
            // A sliver's normal is only rounding error.
            (area.length() > 1e-5 * a.distance(b).max(b.distance(c))).then(|| (area.normalize(), a))
        })
    }

    fn crossing(&self, from: DVec3, to: DVec3) -> Option<Span> {
        self.planes()
            .try_fold([0.0, 1.0], |[enters, leaves]: Span, (normal, point)| {
                let [start, end] = [from, to].map(|at| normal.dot(at - point));
                let span = match (start > 0.0, end > 0.0) {
                    (true, true) => return None,
                    (true, false) => [enters.max(start / (start - end)), leaves],
                    (false, true) => [enters, leaves.min(start / (start - end))],
                    (false, false) => [enters, leaves],
                };
                (span[0] <= span[1]).then_some(span)
            })
    }
}

impl<'a> RayCaster<'a> {
    pub fn new(colliders: &'a [Collider]) -> Self {
        Self {
            colliders,
            tree: AabbTree::new(
                colliders
                    .iter()
                    .map(|collider| Bounds::of(collider.points.iter().copied())),
            ),
        }
    }

    /// The colliders that a line segment passes through, and where, as fractions of its length.
    pub fn crossings(&self, from: DVec3, to: DVec3) -> Vec<(usize, Span)> {
        let near = self
            .tree
            .overlapping(&Bounds::of([from, to]).grown(1e-6))
            .into_iter()
            .map(|index| index as usize);
        near.filter_map(|index| Some((index, self.colliders[index].crossing(from, to)?)))
            .collect()
    }
}

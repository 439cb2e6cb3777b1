//! Closest-point queries between pieces, whether or not their faces touch.

use glam::{DVec3, Vec3};
use rayon::prelude::*;

use super::PieceSelection;
use crate::{
    mesh::{AabbTree, Bounds},
    model::{Model, PieceId},
};

/// Hulls are set back from their cuts, so pieces that touch seem this fraction of their size apart.
const HULL_INSET: f64 = 0.04;
const MAX_ITERATIONS: usize = 200;

#[derive(Clone, Copy, Debug)]
pub struct Neighbours {
    /// The most neighbours per piece.
    pub count: usize,
    /// The widest gap, in metres.
    pub distance: f64,
}

#[derive(Clone, Copy)]
pub struct Pair {
    pub pieces: [PieceId; 2],
    /// The midpoint of the gap.
    pub middle: DVec3,
    /// The unit vector from the first piece to the second.
    pub direction: DVec3,
    gap: f64,
}

/// A convex part of a piece.
#[derive(Clone, Copy)]
struct Part<'m> {
    origin: DVec3,
    corners: &'m [Vec3],
    rounding: f64,
}

impl PieceSelection {
    /// The neighbouring pairs, sorted and unique, with the lower id first.
    pub fn nearest_pairs(&self, model: &Model, neighbours: Neighbours) -> Vec<Pair> {
        let parts = Vec::from_iter(
            self.pieces
                .iter()
                .flat_map(|&id| parts_of(model, id).map(move |part| (id, part))),
        );
        let tree = AabbTree::new(parts.iter().map(|(_, part)| part.bounds()));
        let pairs_of = |&id: &PieceId| {
            let (mut found, size) = (Vec::new(), model.size_of(id));
            for part in parts_of(model, id) {
                let reach = part.bounds().grown(neighbours.distance + HULL_INSET * size);
                let consider = |index: u32| {
                    let (other, across) = parts[index as usize];
                    if other != id && self.may_join(model, id, other) {
                        let slack = HULL_INSET * size.min(model.size_of(other));
                        let pair = if id < other {
                            pair([id, other], part, across)
                        } else {
                            pair([other, id], across, part)
                        };
                        found.extend((pair.gap <= neighbours.distance + slack).then_some(pair));
                    }
                };
                tree.search(|bounds| bounds.overlaps(&reach), consider);
            }
            // Among pieces that all touch, those that share a face have the nearer centres.
            let rank = |pair: &Pair| {
                let [a, b] = pair
                    .pieces
                    .map(|id| model.piece(id).mass.centre.distance(pair.middle));
                pair.gap + 0.1 * a.min(b)
            };
            found.sort_by(|a, b| a.pieces.cmp(&b.pieces).then(rank(a).total_cmp(&rank(b))));
            found.dedup_by_key(|pair| pair.pieces);
            found.sort_by(|a, b| rank(a).total_cmp(&rank(b)));
            found.truncate(neighbours.count);
            found
        };
        let mut pairs: Vec<Pair> = self.pieces.par_iter().flat_map_iter(pairs_of).collect();
        pairs.sort_by_key(|pair| pair.pieces);
        pairs.dedup_by_key(|pair| pair.pieces);
        pairs
    }
}

/// The piece that a point lies in, or else the one that comes nearest.
pub fn nearest_piece(model: &Model, pieces: &[PieceId], point: DVec3) -> Option<PieceId> {
    let spot = Part {
        origin: point,
        corners: &[Vec3::ZERO],
        rounding: 0.0,
    };
    let by_box = |&id: &PieceId| (model.piece(id).bounds().distance_squared(point).sqrt(), id);
    let mut candidates: Vec<(f64, PieceId)> = pieces.iter().map(by_box).collect();
    candidates.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut best = (f64::MAX, None);
    for (least, id) in candidates {
        if least >= best.0 {
            break;
        }
        let gap = parts_of(model, id)
            .map(|part| pair([id; 2], part, spot).gap)
            .fold(f64::MAX, f64::min);
        if gap < best.0 {
            best = (gap, Some(id));
        }
    }
    best.1
}

fn parts_of(model: &Model, id: PieceId) -> impl Iterator<Item = Part<'_>> {
    let piece = model.piece(id);
    (piece.shape.parts()).map(|corners| Part {
        origin: piece.mass.centre,
        corners,
        rounding: piece.shape.convex_radius().into(),
    })
}

impl Part<'_> {
    fn points(&self) -> impl Iterator<Item = DVec3> {
        self.corners
            .iter()
            .map(|corner| self.origin + corner.as_dvec3())
    }

    fn bounds(&self) -> Bounds {
        Bounds::of(self.points()).grown(self.rounding)
    }

    fn middle(&self) -> DVec3 {
        self.points().sum::<DVec3>() / self.corners.len() as f64
    }

    /// The point nearest to `target`, by Gilbert's algorithm (1966) with pairwise steps that move
    /// weight from the worst vertex to the best.
    fn nearest_to(&self, target: DVec3) -> DVec3 {
        let corners: Vec<DVec3> = self.points().collect();
        let mut weights = vec![1.0 / corners.len() as f64; corners.len()];
        let mut point = self.middle();
        for _ in 0..MAX_ITERATIONS {
            let towards = target - point;
            let by_reach = |a: &usize, b: &usize| {
                corners[*a]
                    .dot(towards)
                    .total_cmp(&corners[*b].dot(towards))
            };
            let best = (0..corners.len()).max_by(by_reach).unwrap_or(0);
            let worst = (0..corners.len())
                .filter(|&index| weights[index] > 0.0)
                .min_by(by_reach)
                .unwrap_or(0);
            let edge = corners[best] - corners[worst];
            let step = edge.dot(towards) / edge.length_squared().max(f64::MIN_POSITIVE);
            if step < 1e-5 {
                break;
            }
            let step = step.min(weights[worst]);
            weights[worst] -= step;
            weights[best] += step;
            point += edge * step;
        }
        point
    }
}

/// The gap between two parts, by alternating projections. Starting from the middle of the smaller
/// part finds the middle of a flat gap, where GJK would give one of its corners.
fn pair(pieces: [PieceId; 2], a: Part, b: Part) -> Pair {
    let mut on_a = match a.bounds().diagonal() <= b.bounds().diagonal() {
        true => a.middle(),
        false => a.nearest_to(b.middle()),
    };
    let mut on_b = b.nearest_to(on_a);
    for _ in 0..8 {
        let before = on_a.distance(on_b);
        on_a = a.nearest_to(on_b);
        on_b = b.nearest_to(on_a);
        if on_a.distance(on_b) > 0.99 * before {
            break;
        }
    }
    let between = b.middle() - a.middle();
    let is_apart = on_a.distance(on_b) > 1e-3 * between.length();
    let direction = if is_apart { on_b - on_a } else { between }.normalize_or(DVec3::Y);
    Pair {
        pieces,
        middle: on_a.midpoint(on_b) + direction * (0.5 * (a.rounding - b.rounding)),
        direction,
        gap: (on_a.distance(on_b) - a.rounding - b.rounding).max(0.0),
    }
}

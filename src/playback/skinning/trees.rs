//! Skin weights for trees and poles, which bend with their skeletons.
//!
//! The weights are sampled on a regular grid: each grid point blends the segments near it, and
//! each vertex interpolates the eight points around it. Across a broken joint, the last segment
//! before the break stands in for all beyond, so that the two parts no longer pull on each other.

use std::collections::{BTreeMap, HashMap};

use glam::{DVec3, IVec3};
use rayon::prelude::*;

use super::{Influences, strongest_four};
use crate::{
    base::math::median,
    mesh::{Surface, nearest_on_segment},
    model::{JointId, JointKind, PieceId, Shot, TreeSkeleton, frame::Frame},
};

/// The spacing of the weight grid, in median segment lengths.
const GRID_SPACING: f64 = 0.4;
/// The distance within which a segment's weight stays nearly full, in median segment lengths.
const FALLOFF_RADIUS: f64 = 0.7;

#[derive(Default)]
pub struct Trees {
    /// Each segment's parent, and the index of the joint to it. Roots have no entry.
    parents: HashMap<PieceId, (PieceId, JointId)>,
}

/// Each segment's skin weight at the grid points, computed on demand.
struct WeightGrid<'a> {
    skeleton: &'a TreeSkeleton,
    length: f64,
    weights: HashMap<IVec3, Vec<f32>>,
}

impl Trees {
    pub fn bind(shot: &Shot, surfaces: &[Surface]) -> (Self, BTreeMap<PieceId, Vec<Influences>>) {
        let bind = |skeleton: &TreeSkeleton| {
            let lengths = skeleton
                .segments
                .iter()
                .map(|[from, to]| from.distance(*to));
            let mut grid = WeightGrid {
                skeleton,
                length: median(lengths).unwrap_or(1.0).max(1e-6),
                weights: HashMap::new(),
            };
            let piece = |id: PieceId| {
                let (centre, surface) = (shot.pieces[id].rest_centre, &surfaces[id]);
                (
                    id,
                    surface
                        .positions
                        .iter()
                        .map(|at| grid.influences(centre + at.as_dvec3(), id))
                        .collect(),
                )
            };
            Vec::from_iter(skeleton.pieces().map(piece))
        };
        let influences: BTreeMap<_, _> = shot
            .header
            .extras
            .skeletons
            .par_iter()
            .flat_map_iter(bind)
            .collect();
        let limbs = JointId::enumerate(&shot.joints)
            .filter(|(_, joint)| shot.header.joints[joint.group as usize].kind == JointKind::LIMB);
        let parents = limbs.filter_map(|(id, joint)| {
            let object = |piece: PieceId| shot.pieces[piece].object;
            let parent = joint
                .other
                .filter(|&other| other < joint.piece && object(other) == object(joint.piece))?;
            Some((joint.piece, (parent, id)))
        });
        let parents = parents.collect();
        (Self { parents }, influences)
    }

    /// The piece whose motion the vertices of `owner` follow in place of that of `other`, which
    /// differs only if a broken joint lies between the two.
    pub fn stand_in(&self, owner: PieceId, other: PieceId, frame: &Frame) -> PieceId {
        let root_of = |mut piece: PieceId| {
            while let Some(&(parent, joint)) = self.parents.get(&piece)
                && !frame.joints[joint].broken
                && frame.is_present(piece)
                && frame.is_present(parent)
            {
                piece = parent;
            }
            piece
        };
        let (own, mut ancestors) = (
            root_of(owner),
            std::iter::successors(Some(other), |piece| Some(self.parents.get(piece)?.0)),
        );
        ancestors
            .find(|&piece| root_of(piece) == own)
            .unwrap_or(own)
    }
}

impl WeightGrid<'_> {
    fn influences(&mut self, at: DVec3, owner: PieceId) -> Influences {
        let (segments, length) = (&self.skeleton.segments, self.length);
        let place = (at - segments[0][0]) / (GRID_SPACING * length);
        let mut blend = Vec::from_iter(self.skeleton.pieces().map(|id| (id, 0.0_f32)));
        for corner in (0..8).map(|corner| IVec3::new(corner & 1, corner >> 1 & 1, corner >> 2)) {
            let point = place.floor().as_ivec3().saturating_add(corner);
            let weights = self.weights.entry(point).or_insert_with(|| {
                let at = segments[0][0] + point.as_dvec3() * (GRID_SPACING * length);
                let falloff = |&[from, to]: &[DVec3; 2]| {
                    let middle = nearest_on_segment([from.lerp(to, 0.4), from.lerp(to, 0.6)], at);
                    (middle.distance_squared(at) / (length * length)
                        + FALLOFF_RADIUS * FALLOFF_RADIUS)
                        .powi(-4)
                };
                let sum: f64 = segments.iter().map(falloff).sum();
                segments
                    .iter()
                    .map(|segment| (falloff(segment) / sum) as f32)
                    .collect()
            });
            let trilinear = (1.0 - (place - point.as_dvec3()).abs()).element_product() as f32;
            blend
                .iter_mut()
                .zip(weights)
                .for_each(|(sum, weight)| sum.1 += trilinear * *weight);
        }
        strongest_four(blend, owner)
    }
}

//! The lattices that bend trees' meshes.
//!
//! Each point of a lattice follows a blend of the segments near it, and each vertex blends the
//! eight points around it. Across a joint that has snapped, the last segment before the break
//! stands in for all beyond, so that the two parts no longer pull on each other.

use std::collections::{BTreeMap, HashMap};

use glam::{DVec3, IVec3, Vec3};
use rayon::prelude::*;

use crate::{
    base::math::median,
    mesh::{Surface, nearest_on_segment},
    model::{JointKind, Lattice, PieceId, Shot, frame::Frame},
};

/// In lengths of a typical segment: the lattice's spacing, and how far a segment's pull stays full.
const CELL: f64 = 0.4;
const SOFTNESS: f64 = 0.7;

/// The pieces that a vertex follows, with weights that add up to 1.
pub type Influences = [(PieceId, f32); 4];

#[derive(Default)]
pub struct Lattices {
    /// Of the pieces that bend, by vertex.
    pub influences: BTreeMap<PieceId, Vec<Influences>>,
    /// Of the segments that have a parent: that, and the joint to it.
    parents: HashMap<PieceId, (PieceId, usize)>,
}

struct Points<'a> {
    lattice: &'a Lattice,
    length: f64,
    weights: HashMap<IVec3, Vec<f32>>,
}

impl Lattices {
    pub fn new(shot: &Shot, surfaces: &[Surface]) -> Self {
        let bind = |lattice: &Lattice| {
            let lengths = lattice.segments.iter().map(|[from, to]| from.distance(*to));
            let mut points = Points {
                lattice,
                length: median(lengths).unwrap_or(1.0).max(1e-6),
                weights: HashMap::new(),
            };
            let piece = |id: PieceId| {
                let (centre, surface) =
                    (shot.pieces[id as usize].rest_centre, &surfaces[id as usize]);
                (
                    id,
                    surface
                        .positions
                        .iter()
                        .map(|at| points.influences(centre + at.as_dvec3(), id))
                        .collect(),
                )
            };
            Vec::from_iter(lattice.pieces().map(piece))
        };
        let influences: BTreeMap<_, _> = shot
            .header
            .staging
            .lattices
            .par_iter()
            .flat_map_iter(bind)
            .collect();
        let limbs =
            shot.joints.iter().enumerate().filter(|(_, joint)| {
                shot.header.joints[joint.group as usize].kind == JointKind::LIMB
            });
        let parents = limbs.filter_map(|(id, joint)| {
            let object = |piece: PieceId| shot.pieces[piece as usize].object;
            let parent = joint
                .other
                .filter(|&other| other < joint.piece && object(other) == object(joint.piece))?;
            Some((joint.piece, (parent, id)))
        });
        Self {
            influences,
            parents: parents.collect(),
        }
    }

    /// The piece whose motion the vertices of `owner` take for that of `other`.
    pub fn stand_in(&self, owner: PieceId, other: PieceId, frame: &Frame) -> PieceId {
        let top = |mut piece: PieceId| {
            while let Some(&(parent, joint)) = self.parents.get(&piece)
                && !frame.joints[joint].broken
                && frame.is_present(piece)
                && frame.is_present(parent)
            {
                piece = parent;
            }
            piece
        };
        let (own, mut line) = (
            top(owner),
            std::iter::successors(Some(other), |piece| Some(self.parents.get(piece)?.0)),
        );
        line.find(|&piece| top(piece) == own).unwrap_or(own)
    }

    /// The surface of a piece in its own axes, as it is bent in a frame. `None` for one that is rigid.
    pub fn bend(
        &self,
        piece: PieceId,
        surface: &Surface,
        shot: &Shot,
        frame: &Frame,
    ) -> Option<Surface> {
        let (influences, centre) = (
            self.influences.get(&piece)?,
            shot.pieces[piece as usize].rest_centre,
        );
        let (own, mut bones) = (frame.piece_motion(piece, centre), BTreeMap::new());
        let mut bent = surface.clone();
        for ((at, normal), influences) in bent
            .positions
            .iter_mut()
            .zip(&mut bent.normals)
            .zip(influences)
        {
            let (mut shift, mut tilt) = (Vec3::ZERO, Vec3::ZERO);
            for &(other, weight) in influences {
                let (turn, offset) = *bones.entry(other).or_insert_with(|| {
                    let motion = frame.piece_motion(self.stand_in(piece, other, frame), centre);
                    let unturn = own.rotation.inverse();
                    (
                        (unturn * motion.rotation).as_quat(),
                        (unturn * (motion.position - own.position)).as_vec3(),
                    )
                });
                shift += (turn * *at - *at + offset) * weight;
                tilt += (turn * *normal - *normal) * weight;
            }
            (*at, *normal) = (*at + shift, (*normal + tilt).normalize_or(*normal));
        }
        Some(bent)
    }
}

impl Points<'_> {
    fn influences(&mut self, at: DVec3, owner: PieceId) -> Influences {
        let (segments, length) = (&self.lattice.segments, self.length);
        let place = (at - segments[0][0]) / (CELL * length);
        let mut blend = Vec::from_iter(self.lattice.pieces().map(|id| (id, 0.0_f32)));
        for corner in (0..8).map(|corner| IVec3::new(corner & 1, corner >> 1 & 1, corner >> 2)) {
            let point = place.floor().as_ivec3().saturating_add(corner);
            let weights = self.weights.entry(point).or_insert_with(|| {
                let at = segments[0][0] + point.as_dvec3() * (CELL * length);
                let pull = |&[from, to]: &[DVec3; 2]| {
                    let middle = nearest_on_segment([from.lerp(to, 0.4), from.lerp(to, 0.6)], at);
                    (middle.distance_squared(at) / (length * length) + SOFTNESS * SOFTNESS).powi(-4)
                };
                let sum: f64 = segments.iter().map(pull).sum();
                segments
                    .iter()
                    .map(|segment| (pull(segment) / sum) as f32)
                    .collect()
            });
            let share = (1.0 - (place - point.as_dvec3()).abs()).element_product() as f32;
            blend
                .iter_mut()
                .zip(weights)
                .for_each(|(sum, weight)| sum.1 += share * *weight);
        }
        blend.sort_unstable_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
        // Less the fifth, so that a segment fades out before another takes its place.
        let floor = blend.get(4).map_or(0.0, |fifth| fifth.1);
        let four: Influences = std::array::from_fn(|rank| {
            blend
                .get(rank)
                .map_or((owner, 0.0), |&(id, weight)| (id, weight - floor))
        });
        match four.iter().map(|entry| entry.1).sum::<f32>() {
            sum if sum > 1e-9 => four.map(|(id, weight)| (id, weight / sum)),
            _ => [1.0, 0.0, 0.0, 0.0].map(|weight| (owner, weight)),
        }
    }
}

//! The bond on each inner face, and the frame in which that broke.
//!
//! Faces are matched to bonds by their planes, so this works for a cache of any age.

use glam::DVec3;
use rayon::prelude::*;

use crate::{
    base::error::Result,
    cache::Cache,
    mesh::{Surface, SurfaceTriangle},
    model::{BondId, PieceId, ShotBond, frame::Frame},
};

/// The frame of a bond that holds to the end.
pub const NEVER: u32 = u32::MAX;
/// A face lies on a bond within this share of its piece's radius.
const FLUSH_SHARE: f64 = 2e-3;
/// Two pieces have parted once their bond has opened by this many metres.
const MIN_OPENING: f64 = 2e-3;

#[derive(Default)]
pub struct Cracks {
    /// The first frame in which each bond is broken.
    pub frames: Vec<u32>,
    /// Whether each bond's pieces are in different clusters at the end.
    is_parted: Vec<bool>,
}

impl Cracks {
    /// Also gives the inner faces their bonds.
    pub fn find(cache: &Cache, surfaces: &mut [Surface]) -> Result<Self> {
        let bonds = &cache.shot.bonds;
        if bonds.is_empty() {
            return Ok(Self::default());
        }
        let breaks = (0..=cache.last_frame)
            .into_par_iter()
            .map(|number| cache.breaks(number));
        let (breaks, last) = (breaks.collect::<Vec<_>>(), cache.frame(cache.last_frame)?);
        let mut frames = vec![NEVER; bonds.len()];
        for (number, broken) in (0..).zip(breaks) {
            broken?
                .into_iter()
                .for_each(|id| frames[id] = frames[id].min(number));
        }
        // A piece that is removed, or left to a later layer, may go with no break.
        let mut unbroken = Vec::from_iter(
            BondId::all(bonds.len())
                .filter(|&id| frames[id] == NEVER && has_opened(&bonds[id], &last)),
        );
        for number in 0..=cache.last_frame {
            if unbroken.is_empty() {
                break;
            }
            let frame = cache.frame(number)?;
            (unbroken.extract_if(.., |id| has_opened(&bonds[*id], &frame)))
                .for_each(|id| frames[id] = number);
        }
        let is_parted = |(bond, &frame): (&ShotBond, &u32)| {
            frame != NEVER
                && bond
                    .other
                    .is_none_or(|other| last.cluster_of[other] != last.cluster_of[bond.piece])
        };
        let cracks = Self {
            is_parted: bonds.iter().zip(&frames).map(is_parted).collect(),
            frames,
        };
        cracks.match_faces(cache, surfaces);
        Ok(cracks)
    }

    /// A face that lies on several bonds gets the first to break.
    fn match_faces(&self, cache: &Cache, surfaces: &mut [Surface]) {
        let (pieces, bonds) = (&cache.shot.pieces, &cache.shot.bonds);
        let ends = BondId::enumerate(bonds.iter())
            .filter_map(|(id, bond)| Some([(bond.piece, id), (bond.other?, id)]));
        let mut ends = Vec::from_iter(ends.flatten());
        ends.par_sort_unstable_by_key(|&(piece, id)| {
            (piece, !self.is_parted[id], self.frames[id], id)
        });
        surfaces
            .par_iter_mut()
            .enumerate()
            .for_each(|(index, surface)| {
                let (piece, tolerance) = (
                    PieceId::new(index),
                    FLUSH_SHARE * f64::from(surface.radius()),
                );
                let [first, end] =
                    [index, index + 1].map(|next| ends.partition_point(|own| own.0.index() < next));
                for row in 0..surface.triangles.len() {
                    let face = surface.triangles[row];
                    if !face.inner {
                        continue;
                    }
                    let corners = surface.corners(&face, pieces[piece].rest_centre);
                    let lies_on = |&id: &BondId| {
                        let bond = &bonds[id];
                        let outward = if bond.piece == piece {
                            bond.normal
                        } else {
                            -bond.normal
                        };
                        let is_flush = |at: DVec3| {
                            (bond.centre - at).dot(outward.as_dvec3()).abs() < tolerance
                        };
                        surface.normals[face.vertices[0] as usize].dot(outward) > 0.9
                            && corners.into_iter().all(is_flush)
                    };
                    let own = ends[first..end].iter().map(|own| own.1).filter(lies_on);
                    let found = own.min_by_key(|&id| self.frames[id]);
                    surface.triangles[row].bond = found.map_or(SurfaceTriangle::NO_BOND, |id| id.0);
                }
            });
    }

    /// The first frame in which a face is not covered by a sound bond. It is 0 for one that has no bond.
    pub fn frame_of(&self, face: &SurfaceTriangle) -> u32 {
        self.frames.get(face.bond as usize).copied().unwrap_or(0)
    }

    /// Whether a face ever comes away from the one across it.
    pub fn is_laid_open(&self, face: &SurfaceTriangle) -> bool {
        self.is_parted
            .get(face.bond as usize)
            .copied()
            .unwrap_or(true)
    }
}

fn has_opened(bond: &ShotBond, frame: &Frame) -> bool {
    let Some(other) = bond
        .other
        .filter(|&other| frame.cluster_of[other] != frame.cluster_of[bond.piece])
    else {
        return false;
    };
    let [a, b] = [bond.piece, other].map(|piece| frame.piece_motion(piece, bond.centre).position);
    frame.is_present(bond.piece) != frame.is_present(other) || a.distance(b) > MIN_OPENING
}

//! Skin weights that round off plastic hinges, and close the gaps that they open between pieces.
//!
//! A piece's weight falls with the distance from its surface. That depends on position alone, so pieces that share a
//! vertex move it alike.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

use super::{Influences, strongest_four};
use crate::{
    base::math::{Random, median},
    mesh::{AabbTree, Bounds, DisjointSets, Surface, TriangleBvh},
    model::{PieceId, Shot, ShotBond, frame::Frame},
    playback::cracks::{Cracks, NEVER},
};

/// A bend reaches over one piece on each side, and at most this many times the width of its section.
const MAX_BEND_WIDTHS: f64 = 4.0;
/// Edges are divided down to these shares of a bend's reach and of a piece's radius, whichever is longer.
const EDGE_SHARES: [f64; 2] = [0.35, 0.2];
/// Weights vary by this share from piece to piece, so that five never tie at a corner.
const TIE_BREAK: f64 = 0.02;

/// The two pieces of a bond, if it is ductile.
fn ductile_ends(shot: &Shot, bond: &ShotBond) -> Option<[PieceId; 2]> {
    Some([bond.piece, bond.other?]).filter(|ends| ends.iter().all(|&id| shot.pieces[id].is_ductile))
}

/// The influences on the pieces near each bond that yields. Their surfaces are divided so that they can bend.
pub fn bind(
    shot: &Shot,
    surfaces: &mut [Surface],
    cracks: &Cracks,
    is_taken: impl Fn(PieceId) -> bool,
) -> BTreeMap<PieceId, Vec<Influences>> {
    let mut hinges = BTreeMap::<u32, Vec<_>>::new();
    for (bond, _) in shot
        .bonds
        .iter()
        .zip(&cracks.frames)
        .filter(|entry| *entry.1 != NEVER)
    {
        if let Some(ends) = ductile_ends(shot, bond) {
            let [a, b] = ends.map(|id| &shot.pieces[id]);
            let reach = (a.rest_centre.distance(b.rest_centre))
                .min(MAX_BEND_WIDTHS * f64::from(bond.area).sqrt());
            hinges.entry(a.object).or_default().push((ends, reach));
        }
    }
    let mut influences = BTreeMap::new();
    if hinges.is_empty() {
        return influences;
    }
    let ductile =
        PieceId::all(shot.pieces.len()).filter(|&id| shot.pieces[id].is_ductile && !is_taken(id));
    let ductile = Vec::from_iter(ductile);
    let triangles = |id: PieceId| {
        let (surface, centre) = (&surfaces[id], shot.pieces[id].rest_centre);
        surface
            .triangles
            .iter()
            .map(move |face| surface.corners(face, centre))
    };
    let bounds = |id: PieceId| Bounds::of(triangles(id).flatten());
    let tree = AabbTree::new(ductile.iter().map(|&id| bounds(id)));
    let near = |bounds: Bounds| {
        tree.overlapping(&bounds)
            .into_iter()
            .map(|row| ductile[row as usize])
    };
    let mut bent = BTreeMap::new();
    for hinges in hinges.values() {
        let reach = median(hinges.iter().map(|hinge| hinge.1))
            .unwrap_or(1.0)
            .max(1e-9);
        let ends = Vec::from_iter(hinges.iter().flat_map(|hinge| hinge.0));
        let objects = BTreeSet::from_iter(ends.iter().map(|&id| shot.pieces[id].object));
        let around = ends.iter().flat_map(|&id| near(bounds(id).grown(reach)));
        let around = around.filter(|&id| objects.contains(&shot.pieces[id].object));
        let radius = ends
            .iter()
            .map(|&id| f64::from(surfaces[id].radius()))
            .fold(0.0, f64::max);
        let longest = (EDGE_SHARES[0] * reach).max(EDGE_SHARES[1] * radius);
        bent.extend(around.map(|id| (id, (reach, longest))));
    }
    let weigh = |(&id, &(reach, longest)): (&PieceId, &(f64, f64))| {
        let others = near(bounds(id).grown(reach)).map(|other| {
            let factor = 1.0 + TIE_BREAK * Random::new(other.0.into()).unit();
            (other, factor, TriangleBvh::new(triangles(other).collect()))
        });
        let (others, mut surface) = (Vec::from_iter(others), surfaces[id].clone());
        surface.bisect_edges((longest as f32).max(0.02 * surface.radius()));
        let of_vertex = |at: &glam::Vec3| {
            let at = shot.pieces[id].rest_centre + at.as_dvec3();
            let weights = others.iter().filter_map(|(other, factor, bvh)| {
                let distance = bvh.nearest(at, reach, |_| true)?.1.distance(at);
                Some((*other, (factor * (1.0 - distance / reach).powi(2)) as f32))
            });
            strongest_four(weights.collect(), id)
        };
        (
            id,
            Vec::from_iter(surface.positions.iter().map(of_vertex)),
            surface,
        )
    };
    for (id, own, surface) in bent.par_iter().map(weigh).collect::<Vec<_>>() {
        surfaces[id] = surface;
        influences.insert(id, own);
    }
    influences
}

/// Labels the clusters of a frame by the sets that plastic hinges join.
pub fn linkages(shot: &Shot, frame: &Frame) -> Vec<u32> {
    let mut sets = DisjointSets::new(frame.clusters.len());
    for [a, b] in (frame.ties.iter()).filter_map(|tie| ductile_ends(shot, &shot.bonds[tie.bond])) {
        sets.join(frame.cluster_of[a].0, frame.cluster_of[b].0);
    }
    sets.into_labels().0
}

/// Whether two nearby pieces are still of one piece of metal. A ring is one linkage even where it has torn, so they
/// must not have moved apart either.
pub fn are_joined(pieces: [PieceId; 2], shot: &Shot, frame: &Frame, linkages: &[u32]) -> bool {
    let [from, to] = pieces.map(|id| shot.pieces[id].rest_centre);
    let [a, b] = pieces.map(|id| {
        (
            linkages[frame.cluster_of[id]],
            frame.piece_motion(id, from.midpoint(to)).position,
        )
    });
    a.0 == b.0 && a.1.distance(b.1) < from.distance(to)
}

//! Follows every cage through the frames of a cache.

use glam::DVec3;
use rayon::prelude::*;

use super::{
    BarCurve, Binding, at_rest,
    rod::{Rod, Step},
};
use crate::{
    base::error::Result,
    cache::Cache,
    mesh::{AabbTree, Bounds, Surface, TriangleBvh},
    model::{Cage, PieceId, Shot, frame::Frame},
    playback::cracks::{Cracks, NEVER},
};

struct FollowedCage<'a> {
    cage: &'a Cage,
    rods: Vec<Rod<'a>>,
    /// Every node's rod and its index there, in the order of `tree`.
    nodes: Vec<[usize; 2]>,
    tree: AabbTree,
}

pub fn follow(cache: &Cache, surfaces: &[Surface], cracks: &Cracks) -> Result<Vec<BarCurve>> {
    let (shot, cages) = (&cache.shot, &cache.shot.header.extras.cages);
    if cages.is_empty() {
        return Ok(Vec::new());
    }
    let mut pieces = vec![Vec::new(); shot.header.objects.len()];
    PieceId::enumerate(&shot.pieces).for_each(|(id, piece)| pieces[piece.object as usize].push(id));
    let of_cage = |cage: &Cage| {
        pieces
            .get(cage.object as usize)
            .map_or(&[][..], Vec::as_slice)
    };
    let mut cages: Vec<_> = (cages.par_iter())
        .map(|cage| FollowedCage::new(cage, of_cage(cage), shot, surfaces))
        .collect();
    let first = cracks
        .frames
        .iter()
        .min()
        .map_or(NEVER, |&frame| frame.max(1));
    if first <= cache.last_frame {
        let mut before = cache.frame(first - 1)?;
        for number in first..=cache.last_frame {
            let now = cache.frame(number)?;
            let step = step_between(shot, [&before, &now], number);
            cages.par_iter_mut().for_each(|cage| cage.advance(&step));
            before = now;
        }
    }
    let rods = cages.into_iter().flat_map(|cage| cage.rods);
    Ok(rods.flat_map(Rod::into_curves).collect())
}

fn step_between<'a>(shot: &Shot, [before, now]: [&'a Frame; 2], number: u32) -> Step<'a> {
    let (mut masses, mut is_tied) = (
        vec![0.0; now.clusters.len()],
        vec![false; now.clusters.len()],
    );
    for (id, piece) in PieceId::enumerate(&shot.pieces).filter(|entry| now.is_present(entry.0)) {
        masses[now.cluster_of[id]] += piece.mass;
    }
    for bond in now.ties.iter().map(|tie| &shot.bonds[tie.bond]) {
        (bond.other.into_iter().chain([bond.piece]))
            .for_each(|id| is_tied[now.cluster_of[id]] = true);
    }
    Step {
        number,
        before,
        now,
        masses,
        is_tied,
    }
}

impl<'a> FollowedCage<'a> {
    fn new(cage: &'a Cage, pieces: &[PieceId], shot: &Shot, surfaces: &[Surface]) -> Self {
        let faces = pieces.iter().flat_map(|&id| {
            let (surface, centre) = (&surfaces[id], shot.pieces[id].rest_centre);
            surface
                .triangles
                .iter()
                .map(move |face| (surface.corners(face, centre), id.0))
        });
        let (triangles, piece_of): (Vec<_>, Vec<u32>) = faces.unzip();
        let bvh = TriangleBvh::new(triangles);
        let host = |at: DVec3| {
            let touched = || Some(piece_of[bvh.nearest(at, cage.diameter, |_| true)?.0 as usize]);
            (bvh.groups_around(at, &piece_of)
                .first()
                .copied()
                .or_else(touched))
            .map(PieceId)
        };
        let rods: Vec<_> = cage
            .bars
            .par_iter()
            .filter_map(|bar| Rod::new(cage, bar, host))
            .collect();
        let nodes = rods
            .iter()
            .enumerate()
            .flat_map(|(row, rod)| (0..rod.nodes.len()).map(move |own| [row, own]));
        let nodes = Vec::from_iter(nodes);
        let tree = AabbTree::new(
            nodes
                .iter()
                .map(|&[rod, node]| Bounds::of([rods[rod].nodes[node].rest])),
        );
        Self {
            cage,
            rods,
            nodes,
            tree,
        }
    }

    fn advance(&mut self, step: &Step) {
        let orphans = self.rods.par_iter_mut().enumerate();
        let orphans = orphans.filter_map(|(row, rod)| rod.advance(step).then_some(row));
        for row in orphans.collect::<Vec<_>>() {
            if let Some(bindings) = self.on_crossing_bars(row, step) {
                self.rods[row].leave_concrete(bindings);
            }
        }
    }

    /// Bindings that leave a bar hanging on those that it crosses, as a stirrup does once its concrete has crumbled. It
    /// is `None` if none of them is anchored.
    fn on_crossing_bars(&self, row: usize, step: &Step) -> Option<Vec<Binding>> {
        let crossing = |at: DVec3| {
            let square = |entry: u32| {
                let [rod, node] = self.nodes[entry as usize];
                let rod = &self.rods[rod];
                rod.is_anchored_at(node, step)
                    .then(|| rod.nodes[node].rest.distance_squared(at))
            };
            let [rod, node] =
                self.nodes[self.tree.nearest(at, self.cage.spacing, square)?.0 as usize];
            Some(&self.rods[rod].nodes[node])
        };
        let nodes = &self.rods[row].nodes;
        let crossings = Vec::from_iter(nodes.iter().filter_map(|node| crossing(node.rest)));
        let carrier = crossings.first()?.binding().carrier();
        let shifts = Vec::from_iter(crossings.iter().map(|node| {
            (
                node.rest,
                at_rest(step.now, carrier, node.binding().position(step.now)) - node.rest,
            )
        }));
        // Inverse distance weighting (Shepard 1968), without the bars that have gone another way.
        let shifted = |at: DVec3| {
            let near = shifts
                .iter()
                .filter(|own| own.1.distance(shifts[0].1) < 2.0 * self.cage.spacing);
            let weighted = near.map(|&(from, shift)| {
                shift.extend(1.0)
                    / (from.distance_squared(at) + 0.2 * self.cage.spacing.powi(2)).powi(2)
            });
            at + weighted.sum::<glam::DVec4>().project()
        };
        Some(
            nodes
                .iter()
                .map(|node| Binding::rigid(step.number, (carrier, shifted(node.rest))))
                .collect(),
        )
    }
}

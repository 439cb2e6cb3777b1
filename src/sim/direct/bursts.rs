//! The bursts of one step, indexed so that a piece meets only those that reach it.

use glam::DVec3;
use smallvec::SmallVec;

use crate::{
    mesh::{AabbTree, Bounds},
    model::{Burst, Model, PieceId},
};

pub struct ActiveBursts<'a> {
    /// The bursts, each with the share of it that falls into the step.
    bursts: Vec<(&'a Burst, f64)>,
    /// An entry for each selection of pieces: its bursts' indices in `bursts`, and a tree of their
    /// bounds.
    groups: Vec<(Vec<usize>, AabbTree)>,
    /// Selected pieces in rising order, each with an index into `groups`.
    memberships: Vec<(PieceId, u32)>,
}

impl<'a> ActiveBursts<'a> {
    /// Takes the bursts to which `share` gives more than 0.
    pub fn new(model: &'a Model, share: impl Fn(&Burst) -> f64) -> Self {
        let all = model
            .direction
            .bursts
            .iter()
            .map(|burst| (burst, share(burst)));
        let bursts = Vec::from_iter(all.filter(|&(_, share)| share > 0.0));
        let selection_of = |index: &usize| bursts[*index].0.selection as usize;
        let mut order = Vec::from_iter(0..bursts.len());
        order.sort_by_key(selection_of);
        let reach =
            |&index: &usize| Bounds::of([bursts[index].0.position]).grown(bursts[index].0.radius);
        let (mut groups, mut memberships) = (Vec::new(), Vec::new());
        for (number, group) in (0..).zip(order.chunk_by(|a, b| selection_of(a) == selection_of(b)))
        {
            let pieces = &model.direction.burst_selections[selection_of(&group[0])];
            memberships.extend(pieces.iter().map(|&piece| (piece, number)));
            groups.push((group.to_vec(), AabbTree::new(group.iter().map(reach))));
        }
        memberships.sort_unstable();
        Self {
            bursts,
            groups,
            memberships,
        }
    }

    pub fn all(&self) -> &[(&'a Burst, f64)] {
        &self.bursts
    }

    pub fn is_empty(&self) -> bool {
        self.bursts.is_empty()
    }

    /// The bursts that select `piece` and may reach `point`, in the scene's order, with their
    /// shares.
    pub fn reaching(&self, piece: PieceId, point: DVec3) -> impl Iterator<Item = (&'a Burst, f64)> {
        let first = self.memberships.partition_point(|entry| entry.0 < piece);
        let mut found = SmallVec::<[usize; 8]>::new();
        for &(_, group) in self.memberships[first..]
            .iter()
            .take_while(|entry| entry.0 == piece)
        {
            let (members, tree) = &self.groups[group as usize];
            tree.search(
                |reach| reach.contains(point),
                |member| found.push(members[member as usize]),
            );
        }
        found.sort_unstable();
        found.into_iter().map(|index| self.bursts[index])
    }

    /// The velocity that a piece at `point` gains in the step.
    pub fn velocity_change(&self, piece: PieceId, point: DVec3) -> DVec3 {
        self.reaching(piece, point)
            .map(|(burst, share)| burst.velocity_at(point) * share)
            .sum()
    }
}

//! Finds the connected components that broken bonds leave of a cluster.

use std::collections::BTreeSet;

use super::{Cluster, Clusters, CollisionFilter, UNASSIGNED};
use crate::{
    base::math::{MassProperties, Motion},
    mesh::DisjointSets,
    model::{BodyId, Model, PieceId},
    sim::rules::breaking::BULK_SHARE,
};

/// A cluster with fewer pieces than this for each end of a broken bond is quicker to search in
/// full.
const MIN_PIECES_PER_END: usize = 4;

/// What the parts of a split take from the cluster that they were.
#[derive(Clone, Copy)]
struct Parent {
    mass: MassProperties,
    filter: Option<CollisionFilter>,
    /// Whether its one part is still the same body.
    is_same: bool,
}

impl Clusters {
    /// Divides a cluster along its broken bonds. The heaviest part keeps `id`. Returns the parts
    /// with their motions, or none where it is still one and the same body.
    pub fn split(&mut self, id: BodyId, motion: Motion, model: &Model) -> Vec<(BodyId, Motion)> {
        let (ends, is_repinned) = (
            self.cut_ends.remove(&id).unwrap_or_default(),
            self.repinned.remove(&id),
        );
        let mut parts =
            if is_repinned || MIN_PIECES_PER_END * ends.len() > self.get(id).pieces.len() {
                let pieces = std::mem::take(&mut self.list[id].pieces);
                self.parts_of(model, pieces)
            } else {
                let detached = self.detached(id, ends);
                self.parts_without(model, id, detached)
            };
        if parts.is_empty() {
            return Vec::new();
        }
        parts.sort_by(|a, b| b.mass.mass.total_cmp(&a.mass.mass));
        let mut parent = self.parent(id, &parts);
        parent.is_same &= !is_repinned;
        let mut motions = Vec::new();
        for (id, part) in std::iter::once(id)
            .chain((self.list.len()..).map(BodyId::new))
            .zip(parts)
        {
            let own = match part.is_static() {
                true => part.at_rest(),
                false => motion.of_part(part.mass.centre - parent.mass.centre),
            };
            motions.extend((!parent.is_same).then_some((id, own)));
            self.place_part(id, part, parent);
        }
        motions
    }

    fn parent(&self, id: BodyId, parts: &[Cluster]) -> Parent {
        Parent {
            mass: self.get(id).mass,
            filter: self.filters.get(&id).copied(),
            is_same: matches!(parts, [only] if only.immovable == self.get(id).immovable),
        }
    }

    fn place_part(&mut self, id: BodyId, part: Cluster, parent: Parent) {
        if !parent.is_same {
            self.altered.insert(id);
            self.remade.insert(id);
            (self.new).extend((part.mass.mass < BULK_SHARE * parent.mass.mass).then_some(id));
            self.set_filter(id, parent.filter);
        }
        self.place(id, part);
    }

    /// Divides all clusters afresh. As far as it can, each takes the number that `numbers` has for
    /// its first piece.
    pub fn regroup(&mut self, model: &Model, numbers: &[BodyId]) {
        self.cluster_of.fill(UNASSIGNED);
        let mut parts = self.all_parts(model);
        let mut taken = BTreeSet::new();
        parts.sort_by_cached_key(|part| {
            let number = numbers[part.pieces[0]];
            (!taken.insert(number), number)
        });
        BodyId::enumerate(parts).for_each(|(id, part)| self.place(id, part));
        self.repinned.clear();
        self.cut_ends.clear();
        self.altered = self.ids().into_iter().collect();
        self.remade = self.altered.clone();
    }

    /// Finds the components among pieces that still have a cluster.
    fn parts_of(&mut self, model: &Model, pieces: Vec<PieceId>) -> Vec<Cluster> {
        pieces
            .iter()
            .for_each(|&piece| self.cluster_of[piece] = UNASSIGNED);
        self.connected_parts(model, pieces)
    }

    /// Gives the same components as `parts_of`, from the sorted pieces of all but the cluster's bulk.
    /// There are none where the cluster stays as it is.
    fn parts_without(&mut self, model: &Model, id: BodyId, detached: Vec<PieceId>) -> Vec<Cluster> {
        let mut bulk = std::mem::take(&mut self.list[id].pieces);
        let mut leaving = detached.iter().peekable();
        bulk.retain(|piece| leaving.next_if_eq(&piece).is_none());
        let is_anchored = |&piece: &PieceId| {
            self.is_pinned(piece) || self.across(piece).any(|other| other.is_none())
        };
        let can_break =
            |&piece: &PieceId| !self.is_pinned(piece) && self.across(piece).next().is_some();
        let whole = self.get(id);
        let (immovable, breakable) = (
            whole.immovable && bulk.iter().any(is_anchored),
            bulk.iter().any(can_break),
        );
        if detached.is_empty() && (immovable, breakable) == (whole.immovable, whole.breakable) {
            self.list[id].pieces = bulk;
            return Vec::new();
        }
        let mut parts = self.parts_of(model, detached);
        if !bulk.is_empty() {
            let place = parts.partition_point(|part| part.pieces[0] < bulk[0]);
            parts.insert(
                place,
                Cluster::new(bulk, immovable, breakable, &self.pins, model),
            );
        }
        parts
    }

    /// Returns the pieces of all components but at most one, in order. Each component has one of
    /// the `ends`, so breadth-first searches spread from those, and merge as they meet, until only
    /// one goes on.
    fn detached(&mut self, id: BodyId, mut ends: Vec<PieceId>) -> Vec<PieceId> {
        ends.sort_unstable();
        ends.dedup();
        // A piece that has been reached holds the number of its search, counted from `first`.
        let first = self.list.len() as u32;
        (first..)
            .zip(&ends)
            .for_each(|(mark, &end)| self.cluster_of[end] = BodyId(mark));
        let (mut searches, mut fronts) = (DisjointSets::new(ends.len()), vec![1_u32; ends.len()]);
        let (mut going, mut visited, mut reached) = (ends.len(), 0, ends);
        while going > 1 {
            let piece = reached[visited];
            visited += 1;
            let mut own = searches.root(self.id_of(piece).0 - first);
            let intact = self
                .graph
                .around(piece)
                .iter()
                .filter(|entry| !self.broken[entry.0]);
            for other in intact.filter_map(|entry| entry.1) {
                let mark = &mut self.cluster_of[other];
                if *mark == id {
                    *mark = BodyId(first + own);
                    fronts[own as usize] += 1;
                    reached.push(other);
                } else if let met = searches.root(mark.0 - first)
                    && met != own
                {
                    searches.join(own, met);
                    fronts[own.min(met) as usize] = fronts[own as usize] + fronts[met as usize];
                    (own, going) = (own.min(met), going - 1);
                }
            }
            fronts[own as usize] -= 1;
            going -= usize::from(fronts[own as usize] == 0);
        }
        reached.retain(|&piece| {
            let mark = std::mem::replace(&mut self.cluster_of[piece], id);
            fronts[searches.root(mark.0 - first) as usize] == 0
        });
        reached.sort_unstable();
        reached
    }

    /// What lies across each intact bond of a piece. `None` is the ground.
    fn across(&self, piece: PieceId) -> impl Iterator<Item = Option<PieceId>> {
        let intact = self
            .graph
            .around(piece)
            .iter()
            .filter(|entry| self.is_intact(entry.0));
        intact.map(|entry| entry.1)
    }

    /// Finds all components. The unused spares are one, so that there are never more bodies than pieces.
    pub(super) fn all_parts(&mut self, model: &Model) -> Vec<Cluster> {
        let unused = model.unused_spares();
        let mut parts = self.connected_parts(model, PieceId::all(unused.start().index()));
        if unused.len() > 0 {
            parts.push(Cluster::new(
                unused.collect(),
                true,
                false,
                &self.pins,
                model,
            ));
        }
        parts
    }

    /// Finds the components among unassigned pieces. The pieces are left with a wrong id until
    /// their parts are placed.
    fn connected_parts(
        &mut self,
        model: &Model,
        pieces: impl IntoIterator<Item = PieceId>,
    ) -> Vec<Cluster> {
        let mut parts = Vec::new();
        for start in pieces {
            if self.id_of(start) == UNASSIGNED {
                parts.push(self.flood_fill(model, start));
            }
        }
        parts
    }

    fn flood_fill(&mut self, model: &Model, start: PieceId) -> Cluster {
        let (mut pieces, mut visited) = (vec![start], 0);
        let (mut immovable, mut breakable) = (false, false);
        self.cluster_of[start] = BodyId(0);
        while let Some(&piece) = pieces.get(visited) {
            visited += 1;
            let pinned = self.is_pinned(piece);
            immovable |= pinned;
            for &(_, other) in self
                .graph
                .around(piece)
                .iter()
                .filter(|entry| !self.broken[entry.0])
            {
                breakable |= !pinned;
                immovable |= other.is_none();
                if let Some(other) = other.filter(|&other| self.cluster_of[other] == UNASSIGNED) {
                    self.cluster_of[other] = BodyId(0);
                    pieces.push(other);
                }
            }
        }
        pieces.sort_unstable();
        Cluster::new(pieces, immovable, breakable, &self.pins, model)
    }
}

#[cfg(test)]
mod tests {
    use glam::DVec3;

    use super::*;
    use crate::{
        base::math::Random,
        fracture::Pattern,
        mesh::Solid,
        model::{Anchor, Behaviour},
        sim::cases::CaseScene,
    };

    #[test]
    fn a_search_near_the_cracks_finds_the_parts_that_a_whole_one_does() {
        for seed in 0..6 {
            let (mut scene, mut random) = (CaseScene::new(), Random::new(seed));
            let behaviour = Behaviour {
                anchor: (seed % 2 == 0).then_some(Anchor::Ground),
                ..Behaviour::default()
            };
            let (wall, pattern) = (
                Solid::cuboid(DVec3::new(1.0, 9.0, 0.1)),
                Pattern::Voronoi { pieces: 400 },
            );
            scene
                .cut(&wall, (pattern, seed), DVec3::Y * 4.5, &behaviour)
                .unwrap();
            let model = &scene.model;
            let [mut near, mut whole] = [(); 2].map(|()| Clusters::new(model));
            while let Some(id) = near.breakable().max_by_key(|&id| near.get(id).pieces.len()) {
                let bonds =
                    Vec::from_iter(near.inner_bonds(id).filter(|&bond| near.is_intact(bond)));
                for bond in (0..1 + random.below(12))
                    .map(|_| bonds[random.below(bonds.len())])
                    .collect::<Vec<_>>()
                {
                    near.break_bond(model, bond);
                    whole.break_bond(model, bond);
                }
                // So many ends make it search all pieces.
                whole.cut_ends.insert(id, whole.get(id).pieces.clone());
                let [found, right] = [&mut near, &mut whole].map(|clusters| {
                    let parts = clusters.split(id, Motion::default(), model);
                    (parts, postcard::to_stdvec(clusters).unwrap())
                });
                assert!(found == right, "seed {seed}");
            }
            assert_eq!(near.list.len(), model.pieces.len());
        }
    }
}

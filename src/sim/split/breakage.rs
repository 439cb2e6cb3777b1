//! Turns failed bonds and crushed pieces into new bodies. All breaking on the host ends here.

use std::collections::BTreeMap;

use glam::{DVec3, Vec3};

use super::clusters::{Cluster, Clusters, CollisionFilter, Motions};
use crate::{
    base::{
        error::Result,
        math::{Motion, Random},
    },
    model::{BodyId, BondId, Model, PieceId, frame::Break},
    sim::{
        rigid::{Body, Contact, RigidSolver},
        rules::breaking::{DEEP_OVERLAP_SHARE, MAX_SPALLING_SPEED, MIN_LOAD_RATIO, SPALLING_RATE},
    },
};

#[derive(Default)]
pub struct Failures {
    pub bonds: Vec<BondId>,
    pub crushed: Vec<PieceId>,
    /// Whether a charge has blown the crushed pieces out, so that they hold nothing up.
    pub is_blast: bool,
}

pub struct Breakage<'a> {
    pub model: &'a Model,
    pub clusters: &'a mut Clusters,
    pub breaks: &'a mut Vec<Break>,
    /// The time in seconds: the step's start, and its end once the bodies have moved.
    pub time: f64,
}

impl Failures {
    pub fn is_empty(&self) -> bool {
        self.bonds.is_empty() && self.crushed.is_empty()
    }

    pub fn extend(&mut self, other: Self) {
        self.bonds.extend(other.bonds);
        self.crushed.extend(other.crushed);
    }
}

impl Breakage<'_> {
    /// Applies failures that come with no impulse: the parts go on as they were moving.
    pub fn apply(&mut self, failures: &Failures, rigid: &mut dyn RigidSolver) -> Result<()> {
        let ends = failures
            .bonds
            .iter()
            .map(|&bond| self.model.bonds[bond].piece);
        let bodies = ends
            .chain(failures.crushed.iter().copied())
            .map(|piece| self.clusters.id_of(piece));
        let mut motions = self.clusters.motions(bodies, rigid)?;
        let cracked = Vec::from_iter(motions.keys().copied());
        for &bond in &failures.bonds {
            self.break_bond(bond, &motions, 0.0, None);
        }
        let crushed = self.crush(&failures.crushed, &motions);
        let parents = Vec::from_iter(crushed.iter().map(|&piece| self.clusters.id_of(piece)));
        let remade = self.split(&cracked, &mut motions);
        for (piece, parent) in crushed.into_iter().zip(parents) {
            if failures.is_blast {
                self.filter_socket(piece, Some(parent));
            }
            motions
                .entry(self.clusters.id_of(piece))
                .and_modify(|motion| self.spall(piece, motion));
        }
        self.send(
            remade
                .iter()
                .map(|id| (self.clusters.body(*id, motions[id]), true)),
            rigid,
        )
    }

    /// Breaks a bond, if it is intact, `delay` seconds into the step. Its cluster must be in
    /// `motions`.
    pub fn break_bond(
        &mut self,
        id: BondId,
        motions: &Motions,
        delay: f64,
        velocity: Option<Vec3>,
    ) {
        if self.clusters.is_intact(id) {
            self.clusters.break_bond(self.model, id);
            self.record_break(id, motions, delay, velocity);
        }
    }

    /// Reports the breaks of bonds that held no cluster together.
    pub fn record_breaks(&mut self, bonds: &[BondId], rigid: &mut dyn RigidSolver) -> Result<()> {
        let bodies = bonds
            .iter()
            .map(|&bond| self.clusters.id_of(self.model.bonds[bond].piece));
        let motions = self.clusters.motions(bodies, rigid)?;
        bonds
            .iter()
            .for_each(|&bond| self.record_break(bond, &motions, 0.0, None));
        Ok(())
    }

    fn record_break(&mut self, id: BondId, motions: &Motions, delay: f64, velocity: Option<Vec3>) {
        let bond = &self.model.bonds[id];
        let body = self.clusters.id_of(bond.piece);
        let centre = motions[&body].of_part(bond.centre - self.clusters.get(body).mass.centre);
        self.breaks.push(Break {
            bond: id,
            time: self.time + delay,
            position: centre.position,
            velocity: velocity.unwrap_or(centre.velocity.as_vec3()),
        });
    }

    /// Crushes pieces, which breaks all their bonds. Returns each that had any, once.
    pub fn crush(&mut self, pieces: &[PieceId], motions: &Motions) -> Vec<PieceId> {
        let mut bonded = Vec::from_iter(
            pieces
                .iter()
                .copied()
                .filter(|&piece| self.clusters.of_piece(piece).breakable),
        );
        for &piece in pieces {
            let id = self.clusters.id_of(piece);
            if self.clusters.get(id).breakable || self.clusters.crush_strength(id).is_some() {
                self.clusters.set_crushed(piece);
            }
        }
        bonded.sort_unstable();
        bonded.dedup();
        for &piece in &bonded {
            for bond in Vec::from_iter(self.clusters.intact_bonds(piece)) {
                self.break_bond(bond, motions, 0.0, None);
            }
        }
        bonded
    }

    /// Adds the motions of the new parts. Returns the bodies whose pieces changed, in order.
    pub fn split(&mut self, cracked: &[BodyId], motions: &mut Motions) -> Vec<BodyId> {
        let mut remade = Vec::new();
        for &body in cracked {
            for (part, motion) in self.clusters.split(body, motions[&body], self.model) {
                motions.insert(part, motion);
                remade.push(part);
            }
        }
        remade.sort_unstable();
        remade
    }

    /// Splits all clusters in `motions`, lets `adjust` change how the parts move, and sends those.
    pub fn remake(
        &mut self,
        mut motions: Motions,
        adjust: impl Fn(&Cluster, Motion) -> Motion,
        rigid: &mut dyn RigidSolver,
    ) -> Result<()> {
        let remade = self.split(&Vec::from_iter(motions.keys().copied()), &mut motions);
        let clusters = &*self.clusters;
        let body = |id: &BodyId| {
            (
                clusters.body(*id, adjust(clusters.get(*id), motions[id])),
                true,
            )
        };
        self.send(remade.iter().map(body), rigid)
    }

    /// Lets a piece pass through the heaviest thing that it was bonded to, or what is left of its
    /// `parent` cluster, until it has had time to leave its socket.
    pub fn filter_socket(&mut self, piece: PieceId, parent: Option<BodyId>) {
        let clusters = &*self.clusters;
        let weight = |id: &BodyId| {
            let cluster = clusters.get(*id);
            let is_load = !cluster.immovable
                && cluster.mass.mass > MIN_LOAD_RATIO * self.model.piece(piece).mass.mass;
            (is_load, cluster.mass.mass.to_bits())
        };
        let neighbours = clusters
            .graph
            .around(piece)
            .iter()
            .filter_map(|entry| entry.1);
        if let Some(host) = neighbours
            .map(|other| clusters.id_of(other))
            .chain(parent.filter(|&id| id != clusters.id_of(piece)))
            .max_by_key(weight)
        {
            self.filter_while_spalling(piece, host);
        }
    }

    /// Filters the collisions of each of these bodies with a larger one that it lies deep inside.
    /// Depenetration would shoot it out.
    pub fn filter_deep_overlaps(
        &mut self,
        bodies: &[BodyId],
        rigid: &mut dyn RigidSolver,
    ) -> Result<()> {
        let loose = Vec::from_iter(
            bodies
                .iter()
                .copied()
                .filter(|&id| !self.clusters.get(id).immovable),
        );
        let mut contacts = rigid.contacts(&loose)?;
        contacts.sort_by(|a, b| b.gap.total_cmp(&a.gap));
        let mut hosts = BTreeMap::new();
        for contact in contacts {
            let Some(other) = contact.other else { continue };
            let mut pair = [contact.piece, other];
            pair.sort_by_key(|&piece| self.clusters.of_piece(piece).mass_order());
            let [id, host] = pair.map(|piece| self.clusters.id_of(piece));
            if self.is_deep(&contact, pair[0]) && loose.binary_search(&id).is_ok() {
                hosts.insert(id, host);
            }
        }
        self.filter_pairs(hosts, rigid)
    }

    pub fn is_deep(&self, contact: &Contact, piece: PieceId) -> bool {
        -contact.gap > DEEP_OVERLAP_SHARE * self.model.size_of(piece)
    }

    /// Filters each body's collisions with its host until the two are clear.
    pub fn filter_pairs(
        &mut self,
        hosts: BTreeMap<BodyId, BodyId>,
        rigid: &mut dyn RigidSolver,
    ) -> Result<()> {
        for (&id, &host) in &hosts {
            self.clusters.set_filter(
                id,
                Some(CollisionFilter {
                    host,
                    until: self.time,
                }),
            );
        }
        let motions = self.clusters.motions(hosts.into_keys(), rigid)?;
        self.send_motions(motions, rigid)
    }

    fn filter_while_spalling(&mut self, piece: PieceId, host: BodyId) {
        let until = self.time + self.model.size_of(piece) / self.spalling_speed(piece);
        self.clusters.set_filter(
            self.clusters.id_of(piece),
            Some(CollisionFilter { host, until }),
        );
    }

    fn spalling_speed(&self, piece: PieceId) -> f64 {
        (SPALLING_RATE * self.model.size_of(piece)).min(MAX_SPALLING_SPEED)
    }

    fn spall(&self, piece: PieceId, motion: &mut Motion) {
        let (mut random, up) = (
            Random::new(piece.0.into()),
            self.model.gravity.normalize_or_zero(),
        );
        // Without gravity nothing supports the piece, so momentum must be conserved.
        if up != DVec3::ZERO {
            let sideways = random
                .direction()
                .reject_from_normalized(up)
                .normalize_or_zero();
            motion.velocity += sideways * self.spalling_speed(piece);
            motion.angular_velocity += random.direction() * SPALLING_RATE;
        }
    }

    /// Sends the rigid solver new motions, for bodies that keep their pieces.
    pub fn send_motions(&self, motions: Motions, rigid: &mut dyn RigidSolver) -> Result<()> {
        let body = |(id, motion)| self.clusters.body(id, motion);
        rigid.update_bodies(&Vec::from_iter(motions.into_iter().map(body)))
    }

    /// Sends the rigid solver edited bodies. The flag says whether a body's pieces changed.
    pub fn send(
        &self,
        edits: impl Iterator<Item = (Body, bool)>,
        rigid: &mut dyn RigidSolver,
    ) -> Result<()> {
        let (mut remade, mut moved) = (Vec::new(), Vec::new());
        for (body, is_new) in edits {
            match is_new {
                true => remade.push((body, &self.clusters.get(body.id).pieces[..])),
                false => moved.push(body),
            }
        }
        if !remade.is_empty() {
            rigid.set_bodies(&remade)?;
        }
        rigid.update_bodies(&moved)
    }
}

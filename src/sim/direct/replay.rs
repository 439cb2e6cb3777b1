//! The layer before, replayed as kinematic bodies.

use std::{
    collections::{BTreeMap, HashSet},
    sync::Arc,
};

use glam::DVec3;

use super::Director;
use crate::{
    base::{error::Result, math::Motion},
    model::{
        BodyId, BondId, Lineage, Model, PieceId,
        frame::{Break, Frame, Presence},
    },
    sim::{
        rigid::{Contact, RigidSolver},
        rules::{MAX_DRIVEN_ACCELERATION, breaking::TRAPPING_SPEED},
        split::{
            breakage::Breakage,
            clusters::{Cluster, Clusters, Motions, Pin},
        },
    },
};

/// Two frames of that layer, with this layer's ids.
#[derive(Clone)]
pub struct Replay {
    pub earlier: Option<Arc<Frame>>,
    pub later: Arc<Frame>,
    /// The times of the two frames.
    pub span: [f64; 2],
    /// Whether any cluster differs between the two frames.
    pub has_motion: bool,
}

impl Director {
    /// The replayed bodies that are moving, and so may trap others.
    pub fn moving_replayed(&self, clusters: &Clusters) -> Vec<BodyId> {
        let is_moving = |id: BodyId| {
            let sent = self.sent.get(id.index()).copied().flatten();
            sent.is_some_and(|sent| sent.is_kinematic)
        };
        let kinematic = clusters.kinematic();
        Vec::from_iter(kinematic.filter(|&id| clusters.get(id).replayed && is_moving(id)))
    }

    /// Lets trapped bodies through, after a step with these `impulses` on `moving_replayed`. A replayed
    /// body is kinematic, and would press what it traps into the ground.
    pub fn filter_trapped(
        impulses: &[Contact],
        step: f64,
        breakage: &mut Breakage,
        rigid: &mut dyn RigidSolver,
    ) -> Result<()> {
        if impulses.is_empty() {
            return Ok(());
        }
        let clusters = &*breakage.clusters;
        // In a short step, the limit on a replayed body's force keeps a pinch below the usual speed.
        let speed = TRAPPING_SPEED.min(0.5 * f64::from(MAX_DRIVEN_ACCELERATION) * step);
        let mut trapping = BTreeMap::new();
        for contact in impulses {
            let Some(other) = contact.other else { continue };
            for [id, host] in [[contact.piece, other], [other, contact.piece]]
                .map(|pair| pair.map(|piece| clusters.id_of(piece)))
            {
                if !clusters.get(id).immovable
                    && contact.impulse > speed * clusters.get(id).mass.mass
                {
                    trapping.insert(id, host);
                }
            }
        }
        let contacts = rigid.contacts(&Vec::from_iter(trapping.keys().copied()))?;
        let sunk = contacts.iter().flat_map(|contact| {
            contact
                .pieces()
                .filter(|&piece| breakage.is_deep(contact, piece))
        });
        let hosts = sunk.filter_map(|piece| trapping.get_key_value(&clusters.id_of(piece)));
        breakage.filter_pairs(hosts.map(|(&id, &host)| (id, host)).collect(), rigid)
    }
}

impl Replay {
    pub fn new(frame: Frame, time: f64) -> Self {
        Self {
            earlier: None,
            later: Arc::new(frame),
            span: [time; 2],
            has_motion: false,
        }
    }

    pub fn push(&mut self, frame: Frame, time: f64) {
        self.has_motion =
            frame.clusters != self.later.clusters || frame.cluster_of != self.later.cluster_of;
        self.earlier = Some(std::mem::replace(&mut self.later, Arc::new(frame)));
        self.span = [self.span[1], time];
    }

    /// New fragments ride where their parents did.
    pub fn inherit(&mut self, made: &Lineage) {
        for (frame, time) in [self.earlier.as_mut(), Some(&mut self.later)]
            .into_iter()
            .zip(self.span)
        {
            frame
                .into_iter()
                .for_each(|frame| made.complete(Arc::make_mut(frame), 0, time));
        }
    }

    /// Whether a frame has followed the one that the simulation began with.
    pub fn has_moved_on(&self) -> bool {
        self.earlier.is_some()
    }

    /// The replayed pieces that come or go at the later frame, each with its presence there.
    pub fn changes_of_presence(&self, model: &Model) -> impl Iterator<Item = (PieceId, Presence)> {
        let replayed = PieceId::all(model.pieces.len()).filter(|&id| model.control_of(id).replayed);
        replayed.filter_map(|piece| {
            let before = self.earlier.as_ref().map(|frame| frame.presence(piece));
            let now = self.later.presence(piece);
            (now != before.unwrap_or_default()).then_some((piece, now))
        })
    }

    /// The later frame's breaks of storey springs, which hold no cluster together.
    pub fn breaks_of_springs(&self, model: &Model) -> impl Iterator<Item = Break> {
        let springs = model.direction.storey_springs.iter();
        let bonds = HashSet::<BondId>::from_iter(springs.map(|spring| spring.bond));
        (self.later.breaks.iter().copied()).filter(move |event| bonds.contains(&event.bond))
    }

    /// The interpolated motion of the point that is modelled at `rest` on a piece.
    pub fn motion(&self, piece: PieceId, rest: DVec3, time: f64) -> Motion {
        let to = self.later.piece_motion(piece, rest);
        let Some(earlier) = self
            .earlier
            .as_ref()
            .filter(|frame| frame.is_present(piece))
        else {
            return to.stopped();
        };
        let back = Motion::towards(
            to.pose(),
            earlier.piece_motion(piece, rest).pose(),
            self.span[0] - self.span[1],
        );
        back.after(time - self.span[1])
    }

    /// Breaks the bonds that break on the way to the later frame. It is called before the steps to
    /// that frame.
    pub fn break_bonds(&self, breakage: &mut Breakage, rigid: &mut dyn RigidSolver) -> Result<()> {
        let (model, mut motions) = (breakage.model, Motions::new());
        breakage.breaks.extend(self.breaks_of_springs(model));
        for event in &self.later.breaks {
            let (clusters, bond) = (&mut *breakage.clusters, event.bond);
            let id = clusters.id_of(model.bonds[bond].piece);
            // What this layer has freed is its own to break.
            let Some(driver) = clusters.get(id).driver.filter(|_| clusters.is_intact(bond)) else {
                continue;
            };
            let centre = clusters.get(id).mass.centre;
            motions.insert(id, self.motion(driver, centre, breakage.time));
            clusters.break_bond(model, bond);
            breakage.breaks.push(*event);
        }
        let time = breakage.time;
        let own = |cluster: &Cluster, motion| {
            cluster.driver.map_or(motion, |driver| {
                self.motion(driver, cluster.mass.centre, time)
            })
        };
        breakage.remake(motions, own, rigid)
    }

    /// Adds, removes and takes over pieces at the later frame, as the layer before says.
    pub fn take_over(&self, breakage: &mut Breakage, rigid: &mut dyn RigidSolver) -> Result<()> {
        let (model, mut motions) = (breakage.model, Motions::new());
        for (piece, now) in self.changes_of_presence(model) {
            let pin = match (breakage.clusters.pin(piece), now) {
                (Pin::Held, Presence::HandedOn) => Pin::Free,
                (Pin::Held | Pin::Static, Presence::Gone) => Pin::Absent(Presence::Gone),
                (Pin::Absent(_), Presence::Here) => Pin::Static,
                _ => continue,
            };
            breakage.clusters.set_pin(piece, pin);
            let centre = breakage.clusters.of_piece(piece).mass.centre;
            motions.insert(
                breakage.clusters.id_of(piece),
                self.later.piece_motion(piece, centre),
            );
        }
        let settled = |cluster: &Cluster, motion: Motion| {
            if cluster.immovable {
                motion.stopped()
            } else {
                motion
            }
        };
        let changed = Vec::from_iter(motions.keys().copied());
        breakage.remake(motions, settled, rigid)?;
        breakage.filter_deep_overlaps(&changed, rigid)
    }
}

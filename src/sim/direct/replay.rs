//! The layer before, as moving colliders.

use std::collections::BTreeMap;

use glam::DVec3;

use super::Director;
use crate::{
    base::{error::Result, math::Motion},
    model::{
        PieceId,
        frame::{Frame, Presence},
    },
    sim::{
        backend::Backend,
        split::{
            breakage::Damage,
            clusters::{Cluster, Motions, Pin},
        },
    },
};

/// A body that a cached one gives so many metres a second in a step may be pinched.
const PINCHING: f64 = 2.0;

/// Two frames of that layer, with this layer's ids.
pub struct Replay {
    earlier: Option<Frame>,
    pub later: Frame,
    /// The times of the two.
    span: [f64; 2],
}

impl Director {
    /// After a step. A cached body cannot give, and would press what it pinches into the ground.
    pub fn spare_pinched(&self, damage: &mut Damage, backend: &mut dyn Backend) -> Result<()> {
        let clusters = &*damage.clusters;
        let cached = Vec::from_iter(
            self.moving
                .iter()
                .copied()
                .filter(|&id| clusters.get(id).replayed),
        );
        if cached.is_empty() {
            return Ok(());
        }
        let mut pinchers = BTreeMap::new();
        for blow in backend.blows(&cached, f64::from(f32::MIN_POSITIVE))? {
            let Some(other) = blow.other else { continue };
            for [id, host] in [[blow.piece, other], [other, blow.piece]]
                .map(|pair| pair.map(|piece| clusters.id_of(piece)))
            {
                if !clusters.get(id).fixed && blow.impulse > PINCHING * clusters.get(id).mass.mass {
                    pinchers.insert(id, host);
                }
            }
        }
        let contacts = backend.contacts(&Vec::from_iter(pinchers.keys().copied()))?;
        let sunk = contacts.iter().flat_map(|contact| {
            contact
                .pieces()
                .filter(|&piece| damage.is_deep(contact, piece))
        });
        let hosts = sunk.filter_map(|piece| pinchers.get_key_value(&clusters.id_of(piece)));
        damage.let_through(hosts.map(|(&id, &host)| (id, host)).collect(), backend)
    }
}

impl Replay {
    pub fn new(frame: Frame, time: f64) -> Self {
        Self {
            earlier: None,
            later: frame,
            span: [time; 2],
        }
    }

    pub fn push(&mut self, frame: Frame, time: f64) {
        self.earlier = Some(std::mem::replace(&mut self.later, frame));
        self.span = [self.span[1], time];
    }

    /// Of the point that is modelled at `rest` on a piece.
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

    /// Before the steps to the later frame: what breaks on the way comes apart.
    pub fn break_bonds(&self, damage: &mut Damage, backend: &mut dyn Backend) -> Result<()> {
        let (model, mut motions) = (damage.model, Motions::new());
        let mut is_seam = vec![false; model.bonds.len()];
        model
            .direction
            .seams
            .iter()
            .for_each(|seam| is_seam[seam.bond as usize] = true);
        for event in &self.later.breaks {
            let (clusters, bond) = (&mut *damage.clusters, event.bond);
            if clusters.holds(bond) {
                let id = clusters.id_of(model.bonds[bond as usize].piece);
                // What this layer has freed is its own to break.
                let Some(driver) = clusters.get(id).driver else {
                    continue;
                };
                motions.insert(
                    id,
                    self.motion(driver, clusters.get(id).mass.centre, damage.time),
                );
                clusters.sever(model, bond);
            } else if !is_seam[bond as usize] {
                continue;
            }
            damage.breaks.push(*event);
        }
        let time = damage.time;
        let own = |cluster: &Cluster, motion| {
            cluster.driver.map_or(motion, |driver| {
                self.motion(driver, cluster.mass.centre, time)
            })
        };
        damage.remake(motions, own, backend)
    }

    /// At the later frame: pieces come, go, and are taken over, as that layer says.
    pub fn take_over(&self, damage: &mut Damage, backend: &mut dyn Backend) -> Result<()> {
        let (model, mut motions) = (damage.model, Motions::new());
        for piece in (0..model.pieces.len() as PieceId).filter(|&id| model.cue(id).replayed) {
            let (now, before) = (
                self.later.presence(piece),
                self.earlier.as_ref().map(|frame| frame.presence(piece)),
            );
            let pin = match (damage.clusters.pin(piece), now) {
                _ if now == before.unwrap_or_default() => continue,
                (Pin::Held, Presence::HandedOn) => Pin::Free,
                (Pin::Held | Pin::Fixed, Presence::Gone) => Pin::Away(Presence::Gone),
                (Pin::Away(_), Presence::Here) => Pin::Fixed,
                _ => continue,
            };
            damage.clusters.set_pin(piece, pin);
            let centre = damage.clusters.of_piece(piece).mass.centre;
            motions.insert(
                damage.clusters.id_of(piece),
                self.later.piece_motion(piece, centre),
            );
        }
        let settled = |cluster: &Cluster, motion: Motion| {
            if cluster.fixed {
                motion.stopped()
            } else {
                motion
            }
        };
        let changed = Vec::from_iter(motions.keys().copied());
        damage.remake(motions, settled, backend)?;
        damage.let_out_of_overlaps(&changed, backend)
    }
}

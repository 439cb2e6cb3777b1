//! The layer before, replayed as kinematic bodies.

use std::collections::BTreeMap;

use glam::DVec3;

use super::Director;
use crate::{
    base::{error::Result, math::Motion},
    model::{
        BodyId, PieceId,
        frame::{Frame, Presence},
    },
    sim::{
        backend::{Backend, Contact},
        rules::MAX_DRIVEN_ACCELERATION,
        split::{
            breakage::Breakage,
            clusters::{Cluster, Clusters, Motions, Pin},
        },
    },
};

/// A body may be trapped if a replayed one gives it this many metres per second in a step.
const TRAPPING_SPEED: f64 = 2.0;

/// Two frames of that layer, with this layer's ids.
pub struct Replay {
    earlier: Option<Frame>,
    pub later: Frame,
    /// The times of the two frames.
    span: [f64; 2],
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
        backend: &mut dyn Backend,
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
        let contacts = backend.contacts(&Vec::from_iter(trapping.keys().copied()))?;
        let sunk = contacts.iter().flat_map(|contact| {
            contact
                .pieces()
                .filter(|&piece| breakage.is_deep(contact, piece))
        });
        let hosts = sunk.filter_map(|piece| trapping.get_key_value(&clusters.id_of(piece)));
        breakage.filter_pairs(hosts.map(|(&id, &host)| (id, host)).collect(), backend)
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
    pub fn break_bonds(&self, breakage: &mut Breakage, backend: &mut dyn Backend) -> Result<()> {
        let (model, mut motions) = (breakage.model, Motions::new());
        let mut is_storey_spring = vec![false; model.bonds.len()];
        model
            .direction
            .storey_springs
            .iter()
            .for_each(|spring| is_storey_spring[spring.bond] = true);
        for event in &self.later.breaks {
            let (clusters, bond) = (&mut *breakage.clusters, event.bond);
            if clusters.is_intact(bond) {
                let id = clusters.id_of(model.bonds[bond].piece);
                // What this layer has freed is its own to break.
                let Some(driver) = clusters.get(id).driver else {
                    continue;
                };
                motions.insert(
                    id,
                    self.motion(driver, clusters.get(id).mass.centre, breakage.time),
                );
                clusters.break_bond(model, bond);
            } else if !is_storey_spring[bond] {
                continue;
            }
            breakage.breaks.push(*event);
        }
        let time = breakage.time;
        let own = |cluster: &Cluster, motion| {
            cluster.driver.map_or(motion, |driver| {
                self.motion(driver, cluster.mass.centre, time)
            })
        };
        breakage.remake(motions, own, backend)
    }

    /// Adds, removes and takes over pieces at the later frame, as the layer before says.
    pub fn take_over(&self, breakage: &mut Breakage, backend: &mut dyn Backend) -> Result<()> {
        let (model, mut motions) = (breakage.model, Motions::new());
        for piece in PieceId::all(model.pieces.len()).filter(|&id| model.control_of(id).replayed) {
            let (now, before) = (
                self.later.presence(piece),
                self.earlier.as_ref().map(|frame| frame.presence(piece)),
            );
            let pin = match (breakage.clusters.pin(piece), now) {
                _ if now == before.unwrap_or_default() => continue,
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
        breakage.remake(motions, settled, backend)?;
        breakage.filter_deep_overlaps(&changed, backend)
    }
}

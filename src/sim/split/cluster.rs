//! One set of bonded pieces, and what holds it.

use serde::{Deserialize, Serialize};

use crate::{
    base::math::{MassProperties, Motion},
    model::{Model, PieceId, frame::Presence},
};

#[derive(Serialize, Deserialize)]
pub struct Cluster {
    /// In rising order.
    pub pieces: Vec<PieceId>,
    /// At frame 0.
    pub mass: MassProperties,
    /// No force moves it.
    pub fixed: bool,
    /// Where it is fixed but keyed: the piece whose track or cached motion it follows.
    pub driver: Option<PieceId>,
    pub replayed: bool,
    /// Whether it has a bond whose failure would free something.
    pub breakable: bool,
    /// Whether a blow can hand one of its pieces over.
    pub awaits_blow: bool,
    /// Whether it is loose, and all of it belongs to later layers.
    pub is_guest: bool,
    pub presence: Presence,
}

/// What keeps a piece from the simulation.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Pin {
    Free,
    Fixed,
    /// Until it is handed over.
    Held,
    Away(Presence),
}

impl Pin {
    pub fn at_first(model: &Model, id: PieceId) -> Self {
        let cue = model.cue(id);
        let is_due = cue
            .time
            .is_some_and(|time| time <= -model.direction.preroll);
        if cue.unborn {
            Self::Away(Presence::Gone)
        } else if model.piece(id).fixed {
            Self::Fixed
        } else if cue.is_driven() || (cue.hands_over() && !is_due) {
            Self::Held
        } else {
            Self::Free
        }
    }
}

impl Cluster {
    pub fn new(
        pieces: Vec<PieceId>,
        fixed: bool,
        breakable: bool,
        pins: &[Pin],
        model: &Model,
    ) -> Self {
        let pin = |piece: PieceId| pins[piece as usize];
        let cued = || {
            pieces
                .iter()
                .copied()
                .take(if model.direction.cues.is_empty() {
                    0
                } else {
                    usize::MAX
                })
        };
        let drives = |&piece: &PieceId| {
            matches!(pin(piece), Pin::Fixed | Pin::Held) && model.cue(piece).is_driven()
        };
        let driver = cued().find(drives);
        Self {
            mass: MassProperties::combined(pieces.iter().map(|&id| model.piece(id).mass)),
            fixed,
            driver,
            replayed: driver.is_some_and(|piece| model.cue(piece).replayed) && !breakable,
            breakable,
            awaits_blow: cued()
                .any(|piece| pin(piece) == Pin::Held && model.cue(piece).impulse.is_some()),
            is_guest: !fixed && pieces.iter().all(|&piece| model.cue(piece).guest),
            presence: match pin(pieces[0]) {
                Pin::Away(presence) => presence,
                _ => Presence::Here,
            },
            pieces,
        }
    }

    pub fn is_keyed(&self) -> bool {
        self.driver.is_some()
    }

    /// Whether it is where it was modelled, and stays there.
    pub fn is_still(&self) -> bool {
        self.fixed && !self.is_keyed() && self.presence == Presence::Here
    }

    /// For ordering by how hard it is to move.
    pub fn heft(&self) -> (bool, u64) {
        (self.fixed, self.mass.mass.to_bits())
    }

    pub fn at_rest(&self) -> Motion {
        Motion {
            position: self.mass.centre,
            ..Motion::default()
        }
    }
}

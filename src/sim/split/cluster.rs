//! One set of bonded pieces, and what holds it.

use serde::{Deserialize, Serialize};

use super::crushing::crush_strength;
use crate::{
    base::math::{MassProperties, Motion},
    model::{Model, PieceControl, PieceId, frame::Presence},
    sim::rigid::CrushStrength,
};

#[derive(Serialize, Deserialize)]
pub struct Cluster {
    /// The pieces, in rising order.
    pub pieces: Vec<PieceId>,
    /// The mass properties at frame 0.
    pub mass: MassProperties,
    /// Whether the cluster is static or kinematic, so that no force moves it.
    pub immovable: bool,
    /// The piece whose track or cached motion a kinematic cluster follows.
    pub driver: Option<PieceId>,
    pub replayed: bool,
    /// Whether the cluster has a bond whose failure would free something.
    pub breakable: bool,
    /// Whether an impact can make one of its pieces dynamic.
    pub activates_on_impact: bool,
    /// Whether the cluster is dynamic, and all of it belongs to later layers.
    pub in_later_layer: bool,
    pub presence: Presence,
    /// The strength of a cluster that is one dynamic piece.
    pub crush_strength: Option<CrushStrength>,
}

/// What keeps forces from moving a piece.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Pin {
    Free,
    /// The piece is static for good, or kinematic where it has a track.
    Static,
    /// The piece is static or kinematic until it is activated.
    Held,
    Absent(Presence),
}

impl Pin {
    pub fn initial(model: &Model, id: PieceId) -> Self {
        let control = model.control_of(id);
        let is_due = control
            .time
            .is_some_and(|time| time <= -model.direction.preroll);
        if control.spawns_later {
            Self::Absent(Presence::Gone)
        } else if model.piece(id).is_static {
            Self::Static
        } else if control.is_kinematic() || (control.has_activation() && !is_due) {
            Self::Held
        } else {
            Self::Free
        }
    }

    /// Whether a piece with this pin makes its cluster kinematic.
    pub fn drives(self, control: PieceControl) -> bool {
        matches!(self, Self::Static | Self::Held) && control.is_kinematic()
    }

    pub fn waits_for_impact(self, control: PieceControl) -> bool {
        self == Self::Held && control.impulse.is_some()
    }
}

impl Cluster {
    pub fn new(
        pieces: Vec<PieceId>,
        immovable: bool,
        breakable: bool,
        pins: &[Pin],
        model: &Model,
    ) -> Self {
        let pin = |piece: PieceId| pins[piece];
        let controlled = || {
            pieces
                .iter()
                .copied()
                .take(if model.direction.controls.is_empty() {
                    0
                } else {
                    usize::MAX
                })
        };
        let driver = controlled().find(|&piece| pin(piece).drives(model.control_of(piece)));
        Self {
            mass: MassProperties::combined(pieces.iter().map(|&id| model.piece(id).mass)),
            immovable,
            driver,
            replayed: driver.is_some_and(|piece| model.control_of(piece).replayed) && !breakable,
            breakable,
            activates_on_impact: controlled()
                .any(|piece| pin(piece).waits_for_impact(model.control_of(piece))),
            in_later_layer: !immovable
                && pieces
                    .iter()
                    .all(|&piece| model.control_of(piece).in_later_layer),
            presence: match pin(pieces[0]) {
                Pin::Absent(presence) => presence,
                _ => Presence::Here,
            },
            crush_strength: (pieces.len() == 1 && !immovable)
                .then(|| crush_strength(model, pieces[0])),
            pieces,
        }
    }

    pub fn is_kinematic(&self) -> bool {
        self.driver.is_some()
    }

    /// Whether the cluster is where it was modelled, and stays there.
    pub fn is_static(&self) -> bool {
        self.immovable && !self.is_kinematic() && self.presence == Presence::Here
    }

    /// A key that orders clusters by how hard they are to move.
    pub fn mass_order(&self) -> (bool, u64) {
        (self.immovable, self.mass.mass.to_bits())
    }

    pub fn at_rest(&self) -> Motion {
        Motion {
            position: self.mass.centre,
            ..Motion::default()
        }
    }
}

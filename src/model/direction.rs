//! What a director adds to plain physics: kinematic tracks, activation, guides, forces and sinks.

use glam::{DVec3, Mat3};
use serde::Serialize;

use super::{BondId, Burst, Model, PieceId, Region, Shake, Track, Wind};
use crate::base::curve::Curve;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Direction {
    /// Each piece's control. The list may end early, and the other pieces have the default.
    #[serde(skip)]
    pub controls: Vec<PieceControl>,
    pub tracks: Vec<Track>,
    pub regions: Vec<Region>,
    pub guides: Vec<Guide>,
    pub bursts: Vec<Burst>,
    /// Sets of pieces in rising order. Bursts share them, since thousands may each select all.
    pub burst_selections: Vec<Vec<PieceId>>,
    pub winds: Vec<Wind>,
    /// Each piece's area tensor, the integral of `n nᵀ` over its surface. It is empty where there
    /// is no wind.
    pub area_tensors: Vec<Mat3>,
    pub shakes: Vec<Shake>,
    pub sinks: Vec<Sink>,
    pub storey_springs: Vec<StoreySpring>,
    /// The seconds that are simulated before frame 0.
    pub preroll: f64,
}

/// What keeps a piece static or kinematic, and what activates it, making it dynamic.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct PieceControl {
    /// The piece's kinematic track, as an index into `Direction::tracks`.
    pub track: Option<u32>,
    /// The time at which the piece is activated, in seconds.
    pub time: Option<f64>,
    /// The impact that activates the piece, in newton seconds.
    pub impulse: Option<f64>,
    /// The region that activates the piece, as an index into `Direction::regions`.
    pub region: Option<u32>,
    /// Whether the piece does not exist before `time`.
    pub spawns_later: bool,
    /// Whether the piece follows the layer before kinematically, until that hands it on.
    pub replayed: bool,
    /// Whether the piece belongs to a later layer, and leaves this one once it is dynamic.
    pub in_later_layer: bool,
}

/// A pull toward a track.
#[derive(Clone, Debug, Serialize)]
pub struct Guide {
    /// The guided pieces, each with an index into `Direction::tracks`.
    pub pieces: Vec<(PieceId, u32)>,
    /// The strength of the pull, from 0 to 1.
    pub strength: Curve,
    /// The guide lets go of what strays further than this, in metres.
    pub limit: f64,
}

/// A sink removes the dynamic bodies that enter its region, or that leave it.
#[derive(Clone, Debug, Serialize)]
pub struct Sink {
    pub region: Region,
    pub outside: bool,
    pub start: f64,
    /// The pieces that the sink may remove, in rising order.
    pub pieces: Vec<PieceId>,
}

/// The force and torque in a bond of a rigid structure that is pulled by 1 m/s² against X, Y and Z.
pub type UnitLoadWrenches = [[DVec3; 2]; 3];

/// A bond between two storeys that acts as a sideways spring, and does not make them one body.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct StoreySpring {
    pub bond: BondId,
    pub upper: PieceId,
    pub lower: PieceId,
    /// The wrenches on `upper`.
    pub unit_load_wrenches: UnitLoadWrenches,
    /// The bond's share of all that joins the two storeys.
    pub share: f64,
    pub stiffness: f64,
    pub damping: f64,
    /// The storey drift at which the spring breaks, in metres.
    pub max_drift: f64,
}

impl PieceControl {
    pub fn has_activation(&self) -> bool {
        self.time.is_some() || self.impulse.is_some() || self.region.is_some()
    }

    pub fn is_kinematic(&self) -> bool {
        self.track.is_some() || self.replayed
    }
}

impl Model {
    pub fn control_of(&self, id: PieceId) -> PieceControl {
        self.direction
            .controls
            .get(id.index())
            .copied()
            .unwrap_or_default()
    }

    pub fn control_mut(&mut self, id: PieceId) -> &mut PieceControl {
        self.direction
            .controls
            .resize(self.pieces.len(), PieceControl::default());
        &mut self.direction.controls[id]
    }

    /// The storey springs that are this layer's to simulate, with their indices.
    pub fn live_storey_springs(&self) -> impl Iterator<Item = (u32, &StoreySpring)> + Clone {
        let all = (0..).zip(&self.direction.storey_springs);
        all.filter(|(_, spring)| !self.control_of(spring.upper).replayed)
    }

    pub fn add_track(&mut self, track: Track) -> u32 {
        self.direction.tracks.push(track);
        self.direction.tracks.len() as u32 - 1
    }
}

//! What a director adds to plain physics: keys, hand-overs, guides, forces and sinks.

use glam::{DVec3, Mat3};
use serde::Serialize;

use super::{BondId, Burst, Model, PieceId, Region, Shake, Track, Wind};
use crate::base::curve::Curve;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Direction {
    /// By piece, as far as any has one.
    #[serde(skip)]
    pub cues: Vec<Cue>,
    pub tracks: Vec<Track>,
    pub regions: Vec<Region>,
    pub guides: Vec<Guide>,
    pub bursts: Vec<Burst>,
    /// Sets of pieces in rising order. Bursts share them, since thousands may each select all.
    pub burst_selections: Vec<Vec<PieceId>>,
    pub winds: Vec<Wind>,
    /// By piece, where there is wind: the integral of `n nᵀ` over its surface.
    pub skins: Vec<Mat3>,
    pub shakes: Vec<Shake>,
    pub sinks: Vec<Sink>,
    pub seams: Vec<Seam>,
    /// The seconds that are simulated before frame 0.
    pub preroll: f64,
}

/// What holds a piece out of the simulation, and what hands it over.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Cue {
    /// In `Direction::tracks`.
    pub track: Option<u32>,
    pub time: Option<f64>,
    /// In newton seconds.
    pub impulse: Option<f64>,
    /// In `Direction::regions`.
    pub region: Option<u32>,
    /// It does not exist before `time`.
    pub unborn: bool,
    /// It follows the layer before, until that hands it on.
    pub replayed: bool,
    /// It belongs to a later layer, and leaves this one once it is loose.
    pub guest: bool,
}

/// A pull toward a track.
#[derive(Clone, Debug, Serialize)]
pub struct Guide {
    /// Each with its place in `Direction::tracks`.
    pub pieces: Vec<(PieceId, u32)>,
    /// From 0 to 1.
    pub strength: Curve,
    /// It lets go of what strays further, in metres.
    pub limit: f64,
}

/// It removes the loose bodies that enter it, or that leave it.
#[derive(Clone, Debug, Serialize)]
pub struct Sink {
    pub region: Region,
    pub outside: bool,
    pub start: f64,
    /// In rising order.
    pub pieces: Vec<PieceId>,
}

/// The force and torque in a bond of a rigid structure that is pulled by 1 m/s² against X, Y and Z.
pub type Borne = [[DVec3; 2]; 3];

/// A bond between two storeys that is part of a sideways spring, and does not make them one body.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Seam {
    pub bond: BondId,
    pub upper: PieceId,
    pub lower: PieceId,
    /// On `upper`.
    pub borne: Borne,
    /// Of all that joins the two storeys.
    pub share: f64,
    pub stiffness: f64,
    pub damping: f64,
    /// The shift in metres at which it breaks.
    pub drift: f64,
}

impl Cue {
    pub fn hands_over(&self) -> bool {
        self.time.is_some() || self.impulse.is_some() || self.region.is_some()
    }

    pub fn is_driven(&self) -> bool {
        self.track.is_some() || self.replayed
    }
}

impl Model {
    pub fn cue(&self, id: PieceId) -> Cue {
        self.direction
            .cues
            .get(id as usize)
            .copied()
            .unwrap_or_default()
    }

    pub fn cue_mut(&mut self, id: PieceId) -> &mut Cue {
        self.direction
            .cues
            .resize(self.pieces.len(), Cue::default());
        &mut self.direction.cues[id as usize]
    }

    /// Whether any seam is this layer's to simulate.
    pub fn has_live_seams(&self) -> bool {
        self.direction
            .seams
            .iter()
            .any(|seam| !self.cue(seam.upper).replayed)
    }

    pub fn add_track(&mut self, track: Track) -> u32 {
        self.direction.tracks.push(track);
        self.direction.tracks.len() as u32 - 1
    }
}

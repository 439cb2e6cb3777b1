//! Roads, bridges and tunnels: from lines to a graph, and from its edges to sections.

mod bridge;
mod heights;
mod network;
mod road;
mod strip;
mod tunnel;
mod web;

use glam::DVec2;

use super::{site::Kind, state::Ruin};
use crate::base::math::Random;
pub use network::{Class, Way, sections};
pub use strip::Strip;

impl Strip {
    /// `fragment` is about how wide the fragments of a deck or a roof are.
    pub fn ruin(&self, fragment: f64, centre: Option<DVec2>, random: Random) -> Box<dyn Ruin + '_> {
        match self.class.kind {
            Kind::Bridge => Box::new(bridge::Bridge::new(self, fragment, centre, random)),
            Kind::Tunnel => Box::new(tunnel::Tunnel::new(self, fragment, centre, random)),
            _ => Box::new(road::Road::new(self, centre, random)),
        }
    }
}

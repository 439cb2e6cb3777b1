//! Roads, bridges and tunnels: from lines to a graph, and from its edges to sections.

mod bridge;
mod fragments;
mod heights;
mod network;
mod road;
mod section;
mod tunnel;

use glam::DVec2;

use super::{site::Kind, state::Damageable};
use crate::base::math::Random;
pub use network::{Way, WayClass, sections};
pub use section::WaySection;

impl WaySection {
    /// `fragment` is about how wide the fragments of a deck or a roof are.
    pub fn damageable(
        &self,
        fragment: f64,
        centre: Option<DVec2>,
        random: Random,
    ) -> Box<dyn Damageable + '_> {
        match self.class.kind {
            Kind::Bridge => Box::new(bridge::Bridge::new(self, fragment, centre, random)),
            Kind::Tunnel => Box::new(tunnel::Tunnel::new(self, fragment, centre, random)),
            _ => Box::new(road::Road::new(self, centre, random)),
        }
    }
}

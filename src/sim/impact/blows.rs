//! What the impact solver reads from a contact.

use glam::DVec3;

use super::ImpactContext;
use crate::sim::{
    Settings,
    rigid::Contact,
    rules::{
        BLOW_SPEED_FRACTION, CREEP_SPEED_FRACTION,
        breaking::{BLOW_HORIZON, MAX_HIDDEN_FRACTION},
    },
    split::clusters::Clusters,
};

impl Contact {
    pub(super) fn is_blow(&self, clusters: &Clusters, settings: &Settings) -> bool {
        self.is_fast_enough(self.closing_speed, clusters, settings)
            && self.closes_in_step(self.closing_speed, settings)
    }

    /// Whether this closing speed is that of a blow.
    pub(super) fn is_fast_enough(
        &self,
        speed: f64,
        clusters: &Clusters,
        settings: &Settings,
    ) -> bool {
        let is_unstoppable = self
            .pieces()
            .all(|piece| clusters.of_piece(piece).immovable);
        let fraction = [BLOW_SPEED_FRACTION, CREEP_SPEED_FRACTION][usize::from(is_unstoppable)];
        speed > self.leverage() * f64::from(fraction) * settings.impact_speed
    }

    pub(super) fn is_face(&self) -> bool {
        self.touching_points >= 3
    }

    /// The factor by which a stop's lever magnifies its closing speed. It is 1 for other contacts.
    pub(super) fn leverage(&self) -> f64 {
        self.stop.map_or(1.0, |stop| stop.leverage.into())
    }

    /// Gravity adds at most half the impact speed in a step. A joint's limit acts one substep early.
    pub(super) fn closes_in_step(&self, speed: f64, settings: &Settings) -> bool {
        let steps = BLOW_HORIZON + f64::from(self.stop.is_some()) / f64::from(settings.substeps);
        self.gap < (steps * speed + 0.5 * self.leverage() * settings.impact_speed) * settings.step
    }

    /// When in the step the two sides meet, in seconds.
    pub(super) fn time_to_touch(&self, settings: &Settings) -> f64 {
        match self.gap > 0.0 && self.closing_speed > 0.0 {
            true => (self.gap / self.closing_speed).min(settings.step),
            false => 0.0,
        }
    }

    /// The point on each side that will touch the other.
    pub(in crate::sim) fn points(&self) -> [DVec3; 2] {
        let gap = (self.gap + self.advance.dot(self.normal)).max(0.0);
        [self.point, self.point - self.advance + self.normal * gap]
    }
}

impl ImpactContext<'_> {
    /// The side of a contact that is an unbreakable body, if that would be deep in an anchored cluster
    /// after this step.
    pub fn sinking_side(&self, contact: &Contact) -> Option<usize> {
        let pieces = [
            contact.piece,
            contact.other.filter(|_| contact.stop.is_none())?,
        ];
        let side = (pieces.iter()).position(|&piece| !self.clusters.was_bonded(piece))?;
        let (striker, struck) = (pieces[side], pieces[1 - side]);
        let max_depth = MAX_HIDDEN_FRACTION * self.least_size(std::iter::once(striker));
        let is_deep = contact.closing_speed * self.settings.step - contact.gap > max_depth.into();
        let is_anchored = self.can_deform(struck) && self.clusters.of_piece(struck).immovable;
        (is_anchored && is_deep).then_some(side)
    }
}

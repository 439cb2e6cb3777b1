//! What a step's blows have done to the joints whose stops they went through.

use std::collections::BTreeMap;

use super::ImpactSolver;
use crate::{
    model::JointId,
    sim::{rigid::Contact, rules::breaking::TEARING_SHARE, solve::joints::JointBlow},
};

pub struct StopOutcome {
    /// The normal impulse over the step, and the normal force at its end.
    pub impulse: f32,
    pub force: f32,
    /// Whether it is still bending a cluster.
    pub is_yielding: bool,
}

pub struct JointBlows<'a> {
    solver: &'a ImpactSolver,
    blows: BTreeMap<JointId, JointBlow>,
}

impl<'a> JointBlows<'a> {
    pub fn new(solver: &'a ImpactSolver) -> Self {
        Self {
            solver,
            blows: BTreeMap::new(),
        }
    }

    /// A contact that is no stop adds nothing.
    pub fn add(&mut self, contact: &Contact, own: &StopOutcome) {
        let Some(stop) = contact.stop else { return };
        let force = contact.normal * (-f64::from(own.impulse) / self.solver.settings.step);
        for end in self.solver.stops.joints_of(stop.id) {
            let on_piece = if end.is_base { -force } else { force };
            self.blows.entry(end.joint).or_default().force += on_piece;
        }
        let blow = self.blows.entry(stop.id.joint).or_default();
        blow.torque += stop.arm.as_dvec3().cross(force);
        if own.is_yielding {
            blow.yielding_rows |= stop.rows;
        }
        if own.force >= TEARING_SHARE * stop.strength {
            self.blows.entry(stop.weakest).or_default().is_broken = true;
        }
    }

    pub fn finish(self) -> BTreeMap<JointId, JointBlow> {
        self.blows
    }
}

//! Wind and shaking (`ambient.wgsl`).

use glam::DVec3;
use rayon::prelude::*;

use super::integrate::ExternalForce;
use crate::{
    model::BodyId,
    sim::{
        cpu::{CpuSolver, bodies::is_awake},
        rules::{ASLEEP, STATIC},
        solve::ambient::Ambient,
    },
};

/// Fewer bodies' sines are not worth a thread.
const BODIES_PER_TASK: usize = 256;

impl CpuSolver {
    pub(super) fn ambient_forces(&self, ambient: &Ambient) -> Vec<ExternalForce> {
        if ambient.is_calm() {
            return Vec::new();
        }
        let bodies = &self.state.bodies;
        let force = |id: BodyId| ExternalForce {
            id,
            force: self.wind_force(id, ambient)
                + ambient.acceleration * f64::from(bodies.list[id].mass),
            torque: DVec3::ZERO,
        };
        let awake = bodies.select(|body| is_awake(body.flags)).into_par_iter();
        awake.with_min_len(BODIES_PER_TASK).map(force).collect()
    }

    /// Ends a step, whether or not anything has moved in it.
    pub(in crate::sim::cpu) fn wake_in(&mut self, ambient: &Ambient) {
        if !ambient.can_wake() {
            return;
        }
        let wakes = |&id: &BodyId| {
            ambient.wakes_all
                || (self.state.exposures.get(id.index()).copied().flatten()).is_some_and(
                    |exposure| self.wind_force(id, ambient).length() > exposure.waking_force,
                )
        };
        let asleep = (self.state.bodies).select(|body| body.flags & (ASLEEP | STATIC) == ASLEEP);
        let woken = asleep
            .into_par_iter()
            .with_min_len(BODIES_PER_TASK)
            .filter(wakes);
        let mut woken = Vec::from_par_iter(woken);
        let pulls = self.guide_forces(&ambient.targets, ASLEEP);
        woken.extend(pulls.iter().flatten().map(|pull| pull.id));
        for id in woken {
            self.state.bodies.wake(id);
        }
    }

    fn wind_force(&self, id: BodyId, ambient: &Ambient) -> DVec3 {
        let Some(Some(exposure)) = self.state.exposures.get(id.index()) else {
            return DVec3::ZERO;
        };
        let body = &self.state.bodies.list[id];
        ambient.wind_force(
            exposure,
            &body.state().motion,
            body.mass.into(),
            self.settings.step,
        )
    }
}

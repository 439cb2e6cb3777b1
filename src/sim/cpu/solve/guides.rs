//! Guides (`guides.wgsl`).

use rayon::prelude::*;

use super::{MIN_SLOTS_PER_TASK, integrate::ExternalForce};
use crate::{
    model::BodyId,
    sim::{
        cpu::CpuSolver,
        rules::{ASLEEP, STATIC},
        solve::guides::Target,
    },
};

impl CpuSolver {
    /// The pulls of each round on the dynamic bodies whose `ASLEEP` flag is `sleep_flag`. A guide that
    /// pulls lets go of those that have strayed.
    pub(super) fn guide_forces(
        &mut self,
        targets: &[Target],
        sleep_flag: u32,
    ) -> Vec<Vec<ExternalForce>> {
        let mut forces = Vec::new();
        for round in self.guides.rounds.iter().filter(|_| !targets.is_empty()) {
            let target_of = |index: usize| &targets[self.guides.pieces[index].1 as usize];
            let held = |index: usize| {
                let hull = self.hulls.of_piece(self.guides.pieces[index].0)[0];
                let body = self.state.bodies.owners[hull as usize];
                let is_held = !self.state.guide_releases[index] && target_of(index).is_active;
                let flags = self.state.bodies.list[body].flags;
                (is_held && flags & (STATIC | ASLEEP) == sleep_flag).then_some((body, index))
            };
            let all = round
                .clone()
                .into_par_iter()
                .with_min_len(MIN_SLOTS_PER_TASK);
            let mut held = Vec::from_par_iter(all.filter_map(held));
            held.par_sort_unstable();
            let by_body = Vec::from_iter(held.chunk_by(|a, b| a.0 == b.0));
            let leaders = by_body
                .par_iter()
                .with_min_len(MIN_SLOTS_PER_TASK)
                .map(|own| own[0]);
            let pulls = Vec::from_par_iter(
                leaders.map(|(body, index)| self.guide_force(body, target_of(index))),
            );
            let strayed = by_body.iter().zip(&pulls).filter(|entry| entry.1.is_none());
            for &(_, index) in strayed.flat_map(|entry| *entry.0) {
                self.state.guide_releases[index] = target_of(index).strength > 0.0;
            }
            forces.push(pulls.into_iter().flatten().collect());
        }
        forces
    }

    fn guide_force(&self, id: BodyId, target: &Target) -> Option<ExternalForce> {
        let body = &self.state.bodies.list[id];
        let [linear, angular] =
            target.pull(body.rest_centre, &body.state().motion, self.settings.step)?;
        let carried = self.world.gravity.as_dvec3() * target.strength;
        let axes = (body.rotation * body.principal_axes).as_dquat();
        Some(ExternalForce {
            id,
            force: (linear - carried) * f64::from(body.mass),
            torque: axes * (body.principal_inertia.as_dvec3() * (axes.inverse() * angular)),
        })
    }
}

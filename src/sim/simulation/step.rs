//! One step of the simulation: its stages, in order.

use super::{Simulation, State};
use crate::{
    base::{clock::Clock, error::Result},
    sim::{
        backend::{Backend, BodyId},
        direct::{Director, Keys, schedule::Schedule},
        impact::{Allowances, Breaker},
        solve::joints::Joints,
        split::{breakage::Damage, clusters::Motions, crushing},
        stress::{DeviceSolver, Statics},
    },
};

impl Simulation<'_> {
    /// Advances by `Settings::step`. Each lap names the profiler's entry for the stages above it.
    pub fn step(&mut self) -> Result<()> {
        let (mut step, clock) = self.begin_step();
        clock.start();

        step.move_kinematic_bodies()?;
        step.apply_zones()?;
        clock.lap("zones");
        if step.has_bonds() {
            step.break_under_sustained_load()?;
            clock.lap("sustained load");
        }
        step.apply_bursts()?;
        if step.minds_impacts {
            step.break_on_impact()?;
            clock.lap("impacts");
        }
        step.update_joints()?;
        clock.lap("joints");

        step.apply_external_forces()?;
        let heavy_before = step.collide_and_solve()?;
        clock.lap("bodies");

        step.break_joints()?;
        clock.lap("joints");
        if step.is_sample_due() {
            step.sample_contact_loads()?;
            clock.lap("resting loads");
        }
        step.crush(&heavy_before)?;
        clock.lap("crushing");
        Ok(())
    }

    fn begin_step(&mut self) -> (Step<'_>, &mut Clock) {
        let (model, time) = (self.model, self.time());
        let State {
            steps,
            director,
            clusters,
            schedule,
            statics,
            joints,
            stirred,
            allowances,
            breaks,
            handed_on: _,
        } = &mut self.state;
        let step = Step {
            keys: Keys {
                model,
                replay: self.replay.as_ref(),
                time,
                step: self.settings.step,
            },
            damage: Damage {
                model,
                clusters,
                breaks,
                time,
            },
            backend: &mut *self.backend,
            breaker: &self.breaker,
            stress_device: self.stress_device.as_mut(),
            minds_impacts: self.minds_impacts,
            steps,
            director,
            schedule,
            statics,
            joints,
            stirred,
            allowances,
        };
        (step, &mut self.clock)
    }
}

/// The parts of a simulation, borrowed apart for the stages of one step.
struct Step<'a> {
    keys: Keys<'a>,
    damage: Damage<'a>,
    backend: &'a mut dyn Backend,
    breaker: &'a Breaker<'a>,
    stress_device: Option<&'a mut DeviceSolver>,
    minds_impacts: bool,
    steps: &'a mut u64,
    director: &'a mut Director,
    schedule: &'a mut Schedule,
    statics: &'a mut Statics,
    joints: &'a mut Joints,
    stirred: &'a mut Vec<BodyId>,
    allowances: &'a mut Allowances,
}

impl Step<'_> {
    fn move_kinematic_bodies(&mut self) -> Result<()> {
        self.director
            .move_keyed(self.keys, &mut self.damage, self.backend)
    }

    fn apply_zones(&mut self) -> Result<()> {
        self.schedule
            .before_step(self.keys.step, &mut self.damage, self.backend)
    }

    fn has_bonds(&self) -> bool {
        !self.keys.model.bonds.is_empty()
    }

    fn break_under_sustained_load(&mut self) -> Result<()> {
        let (steps, damage, backend) = (*self.steps, &mut self.damage, &mut *self.backend);
        self.director.load(
            self.keys,
            steps,
            self.stirred,
            self.statics,
            damage,
            backend,
        )?;
        self.statics
            .before_step(steps, damage, backend, self.stress_device.as_deref_mut())
    }

    fn apply_bursts(&mut self) -> Result<()> {
        Director::burst(self.keys, self.damage.clusters, self.backend)
    }

    fn break_on_impact(&mut self) -> Result<()> {
        self.breaker.before_step(
            self.stirred,
            self.allowances,
            &mut self.damage,
            self.backend,
        )
    }

    /// Joints follow their pieces to the clusters that breaking has made.
    fn update_joints(&mut self) -> Result<()> {
        let Keys {
            model, time, step, ..
        } = self.keys;
        let (damage, backend) = (&mut self.damage, &mut *self.backend);
        self.joints
            .before_step([time, step], model, damage.clusters, backend)?;
        damage.announce_all(&self.joints.seams.take_parted(), backend)?;
        std::mem::take(&mut self.joints.losses).let_go(damage, backend)
    }

    fn apply_external_forces(&mut self) -> Result<()> {
        self.director
            .drive(self.keys, self.damage.clusters, self.backend)
    }

    /// Steps the back end, unless all is at rest, and advances the time. Returns the motions that
    /// the heavy bodies had before, which crushing needs.
    fn collide_and_solve(&mut self) -> Result<Motions> {
        let mut heavy = Motions::new();
        *self.steps += 1;
        self.stirred.clear();
        if !self.backend.is_at_rest()? {
            if self.minds_impacts {
                *self.stirred = self.backend.stirred()?;
            }
            let (active, clusters) = (self.stirred.iter().copied(), &*self.damage.clusters);
            heavy = clusters.motions(active.filter(|&id| clusters.is_heavy(id)), self.backend)?;
            self.backend.step()?;
            self.statics.note_motion(*self.steps);
        }
        self.damage.time += self.keys.step;
        Ok(heavy)
    }

    fn break_joints(&mut self) -> Result<()> {
        let damage = &self.damage;
        self.joints
            .after_step(damage.time, damage.model, damage.clusters, self.backend)
    }

    fn is_sample_due(&self) -> bool {
        self.statics.wants_sample(*self.steps)
    }

    fn sample_contact_loads(&mut self) -> Result<()> {
        let (model, clusters) = (self.keys.model, &mut *self.damage.clusters);
        let joint_forces = self.joints.pushes(model);
        self.statics
            .sample(self.stirred, joint_forces, model, clusters, self.backend)
    }

    /// Lets pieces give way under heavy bodies, and under replayed ones.
    fn crush(&mut self, heavy_before: &Motions) -> Result<()> {
        crushing::after_step(self.keys.step, heavy_before, &mut self.damage, self.backend)?;
        self.director.spare_pinched(&mut self.damage, self.backend)
    }
}

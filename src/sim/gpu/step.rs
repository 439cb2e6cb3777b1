//! One step of a model whose bonds are on the host. All of it is recorded at once, with its report, so the host waits only at its end.

use super::{GpuSolver, buffers, kernels, layout::Counters, mirror::Mirror};
use crate::{
    base::error::Result,
    gpu::values,
    sim::{
        rigid::{ContactForce, Report, Wanted},
        rules::OVERFLOW,
        solve::ambient::Ambient,
    },
};

/// What an attempt at a step reads back. Only the counters mean anything unless it was solved.
struct Attempt {
    counters: Counters,
    mirror: Option<Mirror>,
    /// `None` where there were more than were read.
    forces: Option<Vec<ContactForce>>,
}

impl GpuSolver {
    pub(super) fn take_step(&mut self, ambient: &Ambient, wanted: &Wanted) -> Result<Report> {
        self.write_ambient(ambient)?;
        let solved = self.attempt_until_solved(ambient, wanted)?;
        let has_moved = solved.is_some();
        let forces = match solved.and_then(|attempt| {
            self.mirror = attempt.mirror;
            attempt.forces
        }) {
            Some(forces) => forces,
            None => self.report_forces(wanted.forces_on)?,
        };
        let report = Report {
            has_moved,
            watched: match has_moved && wanted.bodies {
                true => self.mirror()?.awake_watched_bodies(),
                false => Vec::new(),
            },
            joints: self.read_joint_states()?,
            forces,
            impulses: self.report_impulses(wanted.impulses_on)?,
        };
        self.end_step(has_moved, ambient);
        Ok(report)
    }

    pub(super) fn end_step(&mut self, has_moved: bool, ambient: &Ambient) {
        if has_moved {
            self.retire_contacts();
            (self.state.has_collided, self.state.any_awake) = (false, false);
            self.state.steps += 1;
        }
        self.wake_in(ambient);
    }

    /// Returns `None` where everything is at rest. Either way, it leaves a pass.
    fn attempt_until_solved(
        &mut self,
        ambient: &Ambient,
        wanted: &Wanted,
    ) -> Result<Option<Attempt>> {
        loop {
            // Making room loses the old contacts, from which a pass that did not fit would be repeated.
            if self.state.old_pairs > 0 && !self.has_room_for_constraints() {
                self.collide()?;
            }
            if self.pass.is_some() && !self.state.any_awake {
                return Ok(None);
            }
            let attempt = self.attempt(ambient, wanted)?;
            if self.accept_pass(attempt.counters, None)? && attempt.counters.any_awake != 0 {
                self.forecast.learn_colours(&attempt.counters);
            }
            if attempt.counters.is_solved != 0 {
                return Ok(Some(attempt));
            }
        }
    }

    fn attempt(&mut self, ambient: &Ambient, wanted: &Wanted) -> Result<Attempt> {
        self.prepare_pass()?;
        self.colour(0);
        // The device works on those while the solver is recorded.
        self.compute.submit();
        let starts = self.forecast.colour_starts;
        self.solve(
            ambient,
            (
                starts,
                starts[OVERFLOW as usize + 1] > starts[OVERFLOW as usize],
            ),
        )?;

        self.compute.stage("queries");
        let has_mirror = wanted.bodies || !self.joints.slots.is_empty();
        let bodies = if has_mirror { self.state.bodies } else { 0 };
        self.compute.run(kernels::edit::get_motions, bodies);
        let reports = self.list_forces(wanted.forces_on)?;
        let parts = [
            (buffers::counters.untyped(), 0..1),
            (buffers::body_motions.untyped(), 0..bodies as usize),
            (buffers::joint_states.untyped(), 0..self.joints.slots.len()),
            (buffers::reports.untyped(), 0..reports),
        ];
        let (counters, mirror, reports) =
            (self.compute).read_parts(parts, |[counters, motions, joints, reports]| {
                let (motions, joints) = (values(motions), values(joints));
                let counters = values::<Counters>(counters)[0];
                (counters, Mirror { motions, joints }, values(reports))
            })?;
        let reports = reports.get(..counters.reports as usize);
        Ok(Attempt {
            counters,
            mirror: has_mirror.then_some(mirror),
            forces: reports.map(|reports| self.as_forces(reports)),
        })
    }
}

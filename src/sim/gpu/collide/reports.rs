//! Reads contacts back, for the host's queries.

use bytemuck::Zeroable;
use glam::DVec3;

use crate::{
    base::error::Result,
    gpu::Kernel,
    model::{BodyId, PieceId},
    sim::{
        backend::{Contact, ContactForce},
        gpu::{
            GpuBackend, buffers, kernels,
            layout::{Counters, Report},
        },
    },
};

impl GpuBackend {
    /// Runs a kernel of `report.wgsl` over the coming step's contacts.
    pub(in crate::sim::gpu) fn report_coming(
        &mut self,
        kernel: Kernel,
        bodies: &[BodyId],
    ) -> Result<Vec<Report>> {
        let counters = self.collide()?;
        self.report(kernel, bodies, counters, 0.0)
    }

    /// Runs a report kernel over the previous step's contacts, which saves a collision pass that the next edit
    /// would outdate.
    pub(in crate::sim::gpu) fn report_previous(
        &mut self,
        kernel: Kernel,
        bodies: &[BodyId],
        min_impulse: f32,
    ) -> Result<Vec<Report>> {
        let counters = Counters {
            contacts: self.state.old_contacts,
            ..Zeroable::zeroed()
        };
        if counters.contacts == 0 {
            return Ok(Vec::new());
        }
        self.collided = None;
        self.compute.stage("queries");
        (self.compute).run(kernels::aabbs::update_aabbs, self.counts.ground_hull + 1);
        self.swap_contacts();
        let reports = self.report(kernel, bodies, counters, min_impulse);
        self.swap_contacts();
        reports
    }

    /// Repeats the kernel, with a larger buffer, until all of its reports fit.
    fn report(
        &mut self,
        kernel: Kernel,
        bodies: &[BodyId],
        counters: Counters,
        min_impulse: f32,
    ) -> Result<Vec<Report>> {
        self.impacts_reported = false;
        self.compute.stage("queries");
        self.compute.write(buffers::body_ids, bodies)?;
        self.compute.clear(buffers::selected);
        self.compute
            .run(kernels::edit::select_bodies, bodies.len() as u32);
        loop {
            let room = self.state.capacity.reports;
            let counters = Counters {
                reports: 0,
                ..counters
            };
            self.compute.write(buffers::counters, &[counters])?;
            self.compute.reserve(buffers::reports, room as usize)?;
            let args = [room, min_impulse.to_bits(), 0];
            self.compute.run_with(kernel, counters.contacts, args);
            let listed = self.compute.read(buffers::counters, 1)?[0].reports;
            if listed <= room {
                return self.read_reports(listed);
            }
            self.state.capacity.reports = listed + listed / 4;
        }
    }

    /// Returns the reports sorted by their pieces, since the device's order varies.
    pub(in crate::sim::gpu) fn read_reports(&mut self, count: u32) -> Result<Vec<Report>> {
        let mut reports = self.compute.read(buffers::reports, count as usize)?;
        reports.sort_unstable_by_key(|report| (self.pieces_of(report), report.a, report.b));
        Ok(reports)
    }

    fn pieces_of(&self, report: &Report) -> (PieceId, Option<PieceId>) {
        let piece = |hull: u32| self.hull_pieces[hull as usize];
        (
            piece(report.a),
            (report.b != self.counts.ground_hull).then(|| piece(report.b)),
        )
    }

    pub(in crate::sim::gpu) fn as_contacts(&self, reports: &[Report]) -> Vec<Contact> {
        let contact = |report: &Report| {
            let (piece, other) = self.pieces_of(report);
            Contact {
                piece,
                other,
                point: report.point.as_dvec3() + self.settings.origin,
                advance: report.advance.as_dvec3(),
                normal: report.normal.as_dvec3().normalize_or(DVec3::Y),
                touching_points: report.touching_points,
                touching_area: report.touching_area,
                gap: report.gap.into(),
                closing_speed: report.closing_speed.into(),
                impulse: report.impulse.into(),
                stop: None,
            }
        };
        reports.iter().map(contact).collect()
    }

    pub(in crate::sim::gpu) fn as_forces(&self, reports: &[Report]) -> Vec<ContactForce> {
        let push = |report: &Report| {
            let (piece, other) = self.pieces_of(report);
            ContactForce {
                piece,
                other,
                point: report.point.as_dvec3() + self.settings.origin,
                force: report.normal.as_dvec3() * f64::from(report.impulse / self.world.substep),
                torque: report.advance.as_dvec3() / f64::from(self.world.substep),
            }
        };
        reports.iter().map(push).collect()
    }
}

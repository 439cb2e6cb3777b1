//! Contacts for the host.

use bytemuck::Zeroable;
use glam::DVec3;

use super::{
    GpuBackend,
    layout::{Counters, Report},
};
use crate::{
    base::error::Result,
    model::PieceId,
    sim::backend::{BodyId, Contact, Push},
};

impl GpuBackend {
    /// Runs a kernel of `report.wgsl` over the coming step's contacts.
    pub(super) fn report_coming(&mut self, kernel: &str, bodies: &[BodyId]) -> Result<Vec<Report>> {
        let counters = self.collide()?;
        self.report(kernel, bodies, counters, 0.0)
    }

    /// Over the last step's, which saves a collision pass that the next edit would outdate.
    pub(super) fn report_past(
        &mut self,
        kernel: &str,
        bodies: &[BodyId],
        least_impulse: f32,
    ) -> Result<Vec<Report>> {
        let counters = Counters {
            contacts: self.progress.old_contacts,
            ..Zeroable::zeroed()
        };
        if counters.contacts == 0 {
            return Ok(Vec::new());
        }
        self.collided = None;
        self.compute.stage("queries");
        (self.compute).run("place.place_hulls", self.world.ground_hull + 1);
        self.swap_contacts();
        let reports = self.report(kernel, bodies, counters, least_impulse);
        self.swap_contacts();
        reports
    }

    /// Again, until all that it lists has room.
    fn report(
        &mut self,
        kernel: &str,
        bodies: &[BodyId],
        counters: Counters,
        least_impulse: f32,
    ) -> Result<Vec<Report>> {
        self.impacts_reported = false;
        self.compute.stage("queries");
        self.compute.write("named_bodies", bodies)?;
        self.compute.clear("selected");
        self.compute.run("edit.select_bodies", bodies.len() as u32);
        loop {
            let room = self.progress.capacity.reports;
            let counters = Counters {
                reports: 0,
                ..counters
            };
            self.compute.write("counters", &[counters])?;
            self.compute.reserve("reports", room as usize)?;
            let args = [room, least_impulse.to_bits(), 0];
            self.compute.run_with(kernel, counters.contacts, args);
            let listed = self.compute.read::<Counters>("counters", 1)?[0].reports;
            if listed <= room {
                return self.read_reports(listed);
            }
            self.progress.capacity.reports = listed + listed / 4;
        }
    }

    /// Sorted by their pieces.
    pub(super) fn read_reports(&mut self, count: u32) -> Result<Vec<Report>> {
        let mut reports: Vec<Report> = self.compute.read("reports", count as usize)?;
        reports.sort_unstable_by_key(|report| (self.pieces_of(report), report.a, report.b));
        Ok(reports)
    }

    fn pieces_of(&self, report: &Report) -> (PieceId, Option<PieceId>) {
        let piece = |hull: u32| self.hull_pieces[hull as usize];
        (
            piece(report.a),
            (report.b != self.world.ground_hull).then(|| piece(report.b)),
        )
    }

    pub(super) fn as_contacts(&self, reports: &[Report]) -> Vec<Contact> {
        let contact = |report: &Report| {
            let (piece, other) = self.pieces_of(report);
            Contact {
                piece,
                other,
                point: report.point.as_dvec3() + self.settings.origin,
                normal: report.normal.as_dvec3().normalize_or(DVec3::Y),
                gap: report.gap.into(),
                closing_speed: report.closing_speed.into(),
                impulse: report.impulse.into(),
            }
        };
        reports.iter().map(contact).collect()
    }

    pub(super) fn as_pushes(&self, reports: &[Report]) -> Vec<Push> {
        let push = |report: &Report| {
            let (piece, other) = self.pieces_of(report);
            Push {
                piece,
                other,
                point: report.point.as_dvec3() + self.settings.origin,
                force: report.normal.as_dvec3() * f64::from(report.impulse / self.world.substep),
                torque: DVec3::ZERO,
                is_joint: false,
            }
        };
        reports.iter().map(push).collect()
    }
}

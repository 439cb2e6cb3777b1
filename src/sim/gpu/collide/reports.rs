//! Reads contacts back, for the host's queries.

use bytemuck::Zeroable;
use glam::DVec3;
use rayon::prelude::*;

use crate::{
    base::error::Result,
    gpu::Kernel,
    model::{BodyId, PieceId},
    sim::{
        gpu::{
            GpuSolver, ITEMS_PER_TASK, buffers, kernels,
            layout::{Counters, Report},
        },
        rigid::{Contact, ContactForce},
    },
};

/// A contact's pieces. `None` is the ground.
type Pieces = (PieceId, Option<PieceId>);

/// A kernel of `report.wgsl`, with what it is run on.
#[derive(Clone, Copy)]
struct Query {
    kernel: Kernel,
    counters: Counters,
    min_impulse: f32,
    /// How many reports the last query of its kind gave.
    expected: u32,
}

impl GpuSolver {
    pub(in crate::sim::gpu) fn report_blows(&mut self) -> Result<Vec<Contact>> {
        let counters = self.collide()?;
        if let Some(blows) = self.pass.as_ref().and_then(|pass| pass.blows.as_ref()) {
            return Ok(self.sorted(blows, as_contact));
        }
        let blows = self.report(self.blows_query(counters))?;
        Ok(self.sorted(&blows, as_contact))
    }

    pub(in crate::sim::gpu) fn report_contacts(
        &mut self,
        bodies: &[BodyId],
        rings: u32,
    ) -> Result<Vec<Contact>> {
        let counters = self.collide()?;
        self.select(bodies, rings + 1)?;
        for mark in (1..=rings).rev() {
            (self.compute).run_with(
                kernels::select::select_ring,
                counters.contacts,
                [mark, 0, 0],
            );
        }
        let reports = self.report(Query {
            kernel: kernels::report::report_selected,
            counters,
            min_impulse: 0.0,
            expected: self.forecast.contacts,
        })?;
        self.forecast.contacts = reports.len() as u32;
        Ok(self.sorted(&reports, as_contact))
    }

    /// This and `report_forces` come after a step, while its pass is still there.
    pub(in crate::sim::gpu) fn report_impulses(
        &mut self,
        bodies: &[BodyId],
    ) -> Result<Vec<Contact>> {
        if bodies.is_empty() {
            return Ok(Vec::new());
        }
        let query = Query {
            kernel: kernels::report::report_selected,
            counters: self.collide()?,
            min_impulse: f32::MIN_POSITIVE,
            expected: self.forecast.forces,
        };
        self.select_after_step(bodies)?;
        let reports = self.report(query)?;
        Ok(self.sorted(&reports, as_contact))
    }

    pub(in crate::sim::gpu) fn report_forces(
        &mut self,
        bodies: &[BodyId],
    ) -> Result<Vec<ContactForce>> {
        if bodies.is_empty() {
            return Ok(Vec::new());
        }
        let counters = self.collide()?;
        self.select_after_step(bodies)?;
        let reports = self.report(self.forces_query(counters))?;
        Ok(self.as_forces(&reports))
    }

    /// Records `report_forces` without waiting. Returns how many reports are worth reading.
    pub(in crate::sim::gpu) fn list_forces(&mut self, bodies: &[BodyId]) -> Result<usize> {
        if bodies.is_empty() {
            return Ok(0);
        }
        self.select_after_step(bodies)?;
        self.record_query(self.forces_query(self.most_counters()))
    }

    pub(in crate::sim::gpu) fn as_forces(&mut self, reports: &[Report]) -> Vec<ContactForce> {
        if !reports.is_empty() {
            self.forecast.forces = reports.len() as u32;
        }
        let substep = self.world.substep;
        self.sorted(reports, |report, (piece, other), point| ContactForce {
            piece,
            other,
            point,
            force: report.normal.as_dvec3() * f64::from(report.impulse / substep),
            torque: report.advance.as_dvec3() / f64::from(substep),
        })
    }

    /// The counters with which a query covers a pass that has not been read.
    fn most_counters(&self) -> Counters {
        Counters {
            contacts: self.counts.contact_capacity,
            ..Zeroable::zeroed()
        }
    }

    /// Ends a pass: reads its counters, and its blows if they all had room.
    pub(super) fn list_blows(&mut self) -> Result<(Counters, Option<Vec<Report>>)> {
        let (counters, blows) = self.try_report(self.blows_query(self.most_counters()))?;
        self.forecast.blows = counters.reports;
        Ok((counters, blows))
    }

    fn blows_query(&self, counters: Counters) -> Query {
        Query {
            kernel: kernels::report::report_impacts,
            counters,
            min_impulse: 0.0,
            expected: self.forecast.blows,
        }
    }

    fn forces_query(&self, counters: Counters) -> Query {
        Query {
            kernel: kernels::report::report_forces,
            counters,
            min_impulse: 0.0,
            expected: self.forecast.forces,
        }
    }

    /// The bodies have moved, so their hulls' poses are brought up to date.
    fn select_after_step(&mut self, bodies: &[BodyId]) -> Result<()> {
        self.select(bodies, 1)?;
        (self.compute).run(kernels::aabbs::update_aabbs, self.counts.ground_hull + 1);
        Ok(())
    }

    fn select(&mut self, bodies: &[BodyId], mark: u32) -> Result<()> {
        let compute = &mut self.compute;
        compute.stage("queries");
        compute.write(buffers::body_ids, bodies)?;
        compute.clear(buffers::selected);
        compute.run_with(
            kernels::select::select_bodies,
            bodies.len() as u32,
            [mark, 0, 0],
        );
        Ok(())
    }

    /// Repeats a query until all of its reports fit.
    fn report(&mut self, query: Query) -> Result<Vec<Report>> {
        loop {
            self.compute.write(buffers::counters, &[query.counters])?;
            if let (_, Some(reports)) = self.try_report(query)? {
                return Ok(reports);
            }
        }
    }

    /// Returns how many reports are worth reading.
    fn record_query(&mut self, query: Query) -> Result<usize> {
        let (room, compute) = (self.state.capacity.reports, &mut self.compute);
        compute.stage("queries");
        compute.reserve(buffers::reports, room as usize)?;
        let args = [room, query.min_impulse.to_bits(), 0];
        compute.run_with(query.kernel, query.counters.contacts, args);
        Ok(with_spare(query.expected).min(room) as usize)
    }

    /// Returns no reports if some had no room, which they will have in the next attempt.
    fn try_report(&mut self, query: Query) -> Result<(Counters, Option<Vec<Report>>)> {
        let (room, likely) = (self.state.capacity.reports, self.record_query(query)?);
        let (counters, reports) =
            self.compute
                .read_list((buffers::counters, buffers::reports), likely, |counters| {
                    if counters.reports <= room {
                        counters.reports
                    } else {
                        0
                    }
                })?;
        if counters.reports > room {
            self.state.capacity.reports = with_spare(counters.reports);
        }
        Ok((counters, (counters.reports <= room).then_some(reports)))
    }

    /// Describes reports in the order of their pieces, since the device's order varies. `describe` gets
    /// each one's pieces and point too.
    fn sorted<T: Send>(
        &self,
        reports: &[Report],
        describe: impl Fn(&Report, Pieces, DVec3) -> T + Sync,
    ) -> Vec<T> {
        let (pieces, ground) = (&self.hull_pieces, self.counts.ground_hull);
        let key = |(index, &Report { a, b, .. }): (usize, &Report)| {
            let other = (b != ground).then(|| pieces[b as usize]);
            ((pieces[a as usize], other), [a, b], index as u32)
        };
        let all = reports.par_iter().enumerate();
        let mut order = Vec::from_par_iter(all.with_min_len(ITEMS_PER_TASK).map(key));
        order.par_sort_unstable();
        let origin = self.settings.origin;
        (order.par_iter().with_min_len(ITEMS_PER_TASK))
            .map(|&(pieces, _, index)| {
                let report = &reports[index as usize];
                describe(report, pieces, report.point.as_dvec3() + origin)
            })
            .collect()
    }
}

/// How much of a list to read, where the last one was so long.
fn with_spare(count: u32) -> u32 {
    count + count / 4 + 256
}

fn as_contact(report: &Report, (piece, other): Pieces, point: DVec3) -> Contact {
    Contact {
        piece,
        other,
        point,
        advance: report.advance.as_dvec3(),
        normal: report.normal.as_dvec3().normalize_or(DVec3::Y),
        touching_points: report.touching_points,
        touching_area: report.touching_area,
        gap: report.gap.into(),
        closing_speed: report.closing_speed.into(),
        impulse: report.impulse.into(),
        stop: None,
    }
}

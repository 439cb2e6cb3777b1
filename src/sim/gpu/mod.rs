//! The GPU back end. The host only records dispatches, and waits for the device once a step.

mod checkpoint;
mod collide;
mod convert;
mod hulls;
mod joints;
mod layout;
mod shaders;
mod solve;
#[cfg(test)]
mod tests;

use glam::DVec3;
use serde::{Deserialize, Serialize};

use self::{
    collide::CONTACT_ARRAYS,
    hulls::PackedHulls,
    layout::{COLOURS, Capacity, Counters, LOAD_UNITS, NOTED_PARTNERS, PieceLoad, Report},
};
use super::{
    backend::{Backend, Body, BodyId, BodyState, Contact, Profile, Push, Settings},
    linkage::{JointId, JointState, Linkage},
};
use crate::{
    error::Result,
    frame::PieceImpulse,
    gpu::{Compute, Device},
    model::{Model, PieceId},
};

pub struct GpuBackend {
    compute: Compute,
    settings: Settings,
    world: layout::World,
    hull_pieces: Vec<PieceId>,
    piece_masses: Vec<f32>,
    /// Whether any material has restitution.
    bouncy: bool,
    progress: Progress,
    joints: Vec<joints::Slot>,
    /// One past the last that is not vacant.
    working_joints: u32,
    /// The coming step's contacts, until an edit or the step outdates them.
    collided: Option<Counters>,
    /// Whether `reports` still holds the impacts of `collided`.
    impacts_reported: bool,
}

/// The host's part of the state.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Progress {
    steps: u64,
    bodies: u32,
    /// Whether any body has been watched.
    watching: bool,
    capacity: Capacity,
    old_pairs: u32,
    old_contacts: u32,
}

impl GpuBackend {
    pub fn new(device: &Device, model: &Model, settings: Settings) -> Result<Self> {
        // Kernels run over the whole capacity, so it starts low and follows the demand.
        let room = model.pieces.len() as u32 + 256;
        let capacity = Capacity {
            pairs: room,
            contacts: room,
            reports: 1024,
        };
        Self::with_capacity(device, model, settings, capacity)
    }

    fn with_capacity(
        device: &Device,
        model: &Model,
        settings: Settings,
        capacity: Capacity,
    ) -> Result<Self> {
        let packed = PackedHulls::new(model, settings.origin);
        let mut compute = Compute::new(device, &shaders::SHADERS)?;
        packed.upload(&mut compute)?;
        let mut backend = Self {
            compute,
            settings,
            world: convert::world(model, &settings, packed.hulls.len() as u32 - 1),
            hull_pieces: packed.hulls.iter().map(|hull| hull.piece).collect(),
            piece_masses: model.pieces.iter().map(|p| p.mass.mass as f32).collect(),
            bouncy: packed.hulls.iter().any(|hull| hull.restitution > 0.0),
            progress: Progress {
                steps: 0,
                bodies: 0,
                watching: false,
                capacity,
                old_pairs: 0,
                old_contacts: 0,
            },
            joints: Vec::new(),
            working_joints: 0,
            collided: None,
            impacts_reported: false,
        };
        backend.allocate()?;
        Ok(backend)
    }

    /// The arrays whose sizes the model fixes.
    #[rustfmt::skip]
    fn allocate(&mut self) -> Result<()> {
        let ground = self.world.ground_body;
        let (bodies, hulls) = (ground as usize + 1, self.hull_pieces.len());
        let compute = &mut self.compute;
        for name in ["bodies", "movers", "tallies", "bearings", "nudges", "islands", "selected", "piece_bodies", "piece_loads"] {
            compute.reserve(name, bodies)?;
        }
        for name in ["placed", "boxes", "leaf_order", "pair_ranges", "old_pair_ranges"] {
            compute.reserve(name, hulls)?;
        }
        compute.reserve("body_rows", COLOURS * bodies)?;
        compute.reserve("first_partners", NOTED_PARTNERS * hulls)?;
        compute.reserve("nodes", 2 * hulls + 64)?;
        compute.reserve_scan(hulls as u32)?;
        compute.write_at("bodies", ground as usize, &[convert::ground_record()]);
        compute.write_at("piece_bodies", ground as usize, &[ground]);
        Ok(())
    }

    fn put_bodies<'a>(&mut self, bodies: impl Iterator<Item = &'a Body>) -> Result<()> {
        let (mut ids, mut records) = (Vec::new(), Vec::new());
        for body in bodies {
            ids.push(body.id);
            records.push(convert::body_record(body, self.settings.origin));
            self.progress.bodies = self.progress.bodies.max(body.id + 1);
            self.progress.watching |= body.watched;
            self.collided = None;
        }
        self.compute.stage("edits");
        self.compute.write("named_bodies", &ids)?;
        self.compute.write("body_records", &records)?;
        self.compute.run("edit.put_bodies", ids.len() as u32);
        Ok(())
    }

    /// Runs a kernel of `report.wgsl` until all that it lists has room.
    fn report(&mut self, kernel: &str, least_impulse: f32) -> Result<Vec<Report>> {
        self.impacts_reported = false;
        loop {
            let mut counters = self.collide()?;
            let room = self.progress.capacity.reports;
            counters.reports = 0;
            self.compute.write("counters", &[counters])?;
            self.compute.reserve("reports", room as usize)?;
            self.compute.run_with(
                kernel,
                counters.contacts,
                [room, least_impulse.to_bits(), 0],
            );
            let listed = self.compute.read::<Counters>("counters", 1)?[0].reports;
            if listed <= room {
                return self.read_reports(listed);
            }
            self.progress.capacity.reports = listed + listed / 4;
        }
    }

    fn report_on(
        &mut self,
        bodies: &[BodyId],
        kernel: &str,
        least_impulse: f32,
    ) -> Result<Vec<Report>> {
        self.collide()?;
        self.compute.stage("queries");
        self.compute.write("named_bodies", bodies)?;
        self.compute.clear("selected");
        self.compute.run("edit.select_bodies", bodies.len() as u32);
        self.report(kernel, least_impulse)
    }

    /// Sorted by their pieces.
    fn read_reports(&mut self, count: u32) -> Result<Vec<Report>> {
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

    fn as_contacts(&self, reports: &[Report]) -> Vec<Contact> {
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

    /// This step's contacts become the old ones.
    fn retire_contacts(&mut self, counters: &Counters) {
        for name in CONTACT_ARRAYS.into_iter().chain(["pairs", "pair_ranges"]) {
            self.compute.swap(name, &format!("old_{name}"));
        }
        self.progress.old_pairs = counters.pairs;
        self.progress.old_contacts = counters.contacts;
        self.progress.steps += 1;
        self.collided = None;
    }
}

impl Backend for GpuBackend {
    fn set_bodies(&mut self, bodies: &[(Body, &[PieceId])]) -> Result<()> {
        let moves: Vec<[u32; 2]> = bodies
            .iter()
            .flat_map(|(body, pieces)| pieces.iter().map(|&piece| [piece, body.id]))
            .collect();
        self.compute.write("piece_moves", &moves)?;
        self.put_bodies(bodies.iter().map(|(body, _)| body))?;
        self.compute.run("edit.move_pieces", moves.len() as u32);
        Ok(())
    }

    fn update_bodies(&mut self, bodies: &[Body]) -> Result<()> {
        match bodies {
            [] => Ok(()),
            _ => self.put_bodies(bodies.iter()),
        }
    }

    fn impacts(&mut self, _: Option<&[BodyId]>) -> Result<Vec<Contact>> {
        if !self.progress.watching {
            return Ok(Vec::new());
        }
        let counters = self.collide()?;
        let reports = match self.impacts_reported {
            true => self.read_reports(counters.reports)?,
            false => self.report("report.report_impacts", 0.0)?,
        };
        Ok(self.as_contacts(&reports))
    }

    fn contacts(&mut self, bodies: &[BodyId]) -> Result<Vec<Contact>> {
        if bodies.is_empty() {
            return Ok(Vec::new());
        }
        let reports = self.report_on(bodies, "report.report_selected", 0.0)?;
        Ok(self.as_contacts(&reports))
    }

    fn pushes(&mut self, bodies: &[BodyId]) -> Result<Vec<Push>> {
        if self.collide()?.contacts == 0 {
            return Ok(Vec::new());
        }
        let reports = self.report_on(bodies, "report.report_pushes", 0.0)?;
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
        Ok(reports.iter().map(push).collect())
    }

    fn blows(&mut self, bodies: &[BodyId], least: f64) -> Result<Vec<Contact>> {
        if self.collide()?.any_awake == 0 {
            return Ok(Vec::new());
        }
        let reports = self.report_on(bodies, "report.report_selected", least as f32)?;
        Ok(self.as_contacts(&reports))
    }

    fn set_joints(&mut self, joints: &[(JointId, Option<Linkage>)]) -> Result<()> {
        self.edit_joints(joints)
    }

    fn joint_states(&mut self) -> Result<Vec<JointState>> {
        self.read_joint_states()
    }

    fn step(&mut self) -> Result<()> {
        let counters = self.collide()?;
        // With everything asleep, nothing changes until an edit.
        if counters.any_awake != 0 {
            self.solve(&counters)?;
            self.retire_contacts(&counters);
        }
        Ok(())
    }

    fn states(&mut self, bodies: &[BodyId]) -> Result<Vec<BodyState>> {
        if bodies.is_empty() {
            return Ok(Vec::new());
        }
        self.compute.stage("queries");
        self.compute.write("named_bodies", bodies)?;
        self.compute.reserve("body_records", bodies.len())?;
        self.compute.run("edit.get_bodies", bodies.len() as u32);
        let records: Vec<layout::Body> = self.compute.read("body_records", bodies.len())?;
        let state = |record| convert::body_state(record, self.settings.origin);
        Ok(records.iter().map(state).collect())
    }

    fn take_impulses(&mut self) -> Result<Vec<PieceImpulse>> {
        let loads: Vec<PieceLoad> = self.compute.read("piece_loads", self.piece_masses.len())?;
        self.compute.clear("piece_loads");
        let impulses = loads.iter().zip(&self.piece_masses).map(|(load, &mass)| {
            let units = u64::from(load.total_high) << 32 | u64::from(load.total_low);
            let total = (units as f64 / LOAD_UNITS * f64::from(mass)) as f32;
            PieceImpulse {
                max: load.largest,
                total: total.max(load.largest),
            }
        });
        Ok(impulses.collect())
    }

    fn save(&mut self) -> Result<Vec<u8>> {
        self.write_checkpoint()
    }

    fn restore(&mut self, saved: &[u8]) -> Result<()> {
        self.read_checkpoint(saved)
    }

    fn profile(&mut self) -> Result<Profile> {
        Ok(Profile {
            dispatches: self.compute.dispatches,
            host: self.compute.time_not_waiting(),
            device_bytes: self.compute.device_bytes(),
            stages: self.compute.stage_times(),
        })
    }
}

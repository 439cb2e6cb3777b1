//! The GPU's rigid solver, and its back end for large models. The host records dispatches, and waits only for
//! what it reads back.
//!
//! A large model's whole step is `resident` on the device. Each stage has a folder here and in `shaders/`:
//!
//! 1. `stress`, in a large model: cut the bonds that cannot bear their sustained load.
//! 2. `collide`: broadphase, narrowphase and graph colouring.
//! 3. `impact`, in a large model: follow the blows, and split what has broken.
//! 4. `joints`, in a large model: move the joints to the new bodies.
//! 5. `solve`: prepare the constraints, run the substeps, store the impulses, and sleep.

pub mod buffers;
mod checkpoint;
mod collide;
mod convert;
mod edits;
mod hulls;
pub mod impact;
pub mod joints;
mod kernels;
pub mod layout;
mod memory;
mod mirror;
pub mod resident;
mod shaders;
mod solve;
mod step;
pub mod stress;
#[cfg(test)]
mod tests;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use self::{
    collide::{Forecast, Pass},
    hulls::PackedHulls,
    layout::{Capacity, Counts},
    mirror::Mirror,
    resident::Resident,
    solve::joints::JointCounts,
};
use super::{
    collide::colliders::CoreHulls,
    rigid::{
        Body, BodyState, Contact, PendingSnapshot, Profile, Report, RigidSolver, Settings,
        Snapshot, Wanted,
    },
    rules::{ASLEEP, COLOURS, STATIC, World},
    solve::{
        ambient::{Ambient, Exposure},
        constraint::Constraint,
        guides::GuideTable,
        joint_table::JointTable,
    },
};
use crate::{
    base::error::Result,
    gpu::{Compute, Device},
    model::{BodyId, JointId, Model, PieceId},
};
pub use shaders::SHADERS;

/// Converting fewer records is not worth a thread.
const ITEMS_PER_TASK: usize = 1024;

pub struct GpuSolver {
    compute: Compute,
    settings: Settings,
    world: World,
    counts: Counts,
    core_hulls: CoreHulls,
    hull_pieces: Vec<PieceId>,
    piece_masses: Arc<[f32]>,
    /// The numbers of vertices and faces on the device.
    shapes_end: [usize; 2],
    proxied: BTreeMap<PieceId, hulls::Proxied>,
    dropped_proxies: BTreeSet<PieceId>,
    /// Whether any material has restitution.
    has_restitution: bool,
    state: HostState,
    joints: JointTable,
    joint_counts: JointCounts,
    guides: GuideTable,
    resident: Option<Resident>,
    /// The pass that found the coming step's contacts, until an edit or the step outdates them.
    pass: Option<Pass>,
    /// Whether the device's counters are those of a pass that the host has not read.
    has_unread_pass: bool,
    /// The last step that a command has solved.
    solved_step: Option<u64>,
    mirror: Option<Mirror>,
    forecast: Forecast,
    /// What the last pass found, for the profile.
    last_pairs: u32,
    last_contacts: u32,
    collision_passes: u64,
    repeated_commands: u64,
}

/// The host's part of the state.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct HostState {
    steps: u64,
    bodies: u32,
    capacity: Capacity,
    old_pairs: u32,
    old_contacts: u32,
    /// Whether the old contacts were found for the coming step, before an edit.
    has_collided: bool,
    /// Whether any pass since the last step has found something that moves or wakes.
    any_awake: bool,
    /// The step in which the BVH's leaves are next sorted.
    next_sort: u64,
}

impl GpuSolver {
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
        let mut compute = Compute::new(device, &SHADERS)?;
        let fixed = memory::fixed(model.pieces.len() + 1, packed.hulls.len());
        let is_dynamic = |hull: &&layout::Hull| {
            (model.pieces.get(hull.piece as usize)).is_some_and(|piece| !piece.is_static)
        };
        let estimated = memory::estimated(packed.hulls.iter().filter(is_dynamic).count());
        let resident = resident::likely_lengths(model, device, &compute);
        let breaking = resident.clone().unwrap_or_default();
        let mut shapes = packed.lengths(model.unused_spares().len()).to_vec();
        shapes.push((buffers::hulls.untyped(), packed.hulls.len()));
        compute.check_room(&[&fixed[..], &estimated, &breaking, &shapes].concat())?;
        (shapes.iter()).try_for_each(|&(buffer, length)| compute.reserve(buffer, length))?;
        compute.write(buffers::hulls, &packed.hulls)?;
        packed.upload_shapes(&mut compute);
        let mut solver = Self {
            resident: (resident.map(|_| Resident::new(model, &mut compute))).transpose()?,
            compute,
            settings,
            world: World::new(model, &settings),
            counts: Counts {
                ground_hull: packed.hulls.len() as u32 - 1,
                ground_body: model.pieces.len() as u32,
                ..bytemuck::Zeroable::zeroed()
            },
            core_hulls: CoreHulls::new(model),
            hull_pieces: packed
                .hulls
                .iter()
                .map(|hull| PieceId(hull.piece))
                .collect(),
            piece_masses: model.pieces.iter().map(|p| p.mass.mass as f32).collect(),
            has_restitution: packed.hulls.iter().any(|hull| hull.restitution > 0.0),
            shapes_end: packed.end(),
            proxied: packed.proxied,
            dropped_proxies: BTreeSet::new(),
            state: HostState {
                steps: 0,
                bodies: 0,
                capacity,
                old_pairs: 0,
                old_contacts: 0,
                has_collided: false,
                any_awake: false,
                next_sort: 0,
            },
            joints: JointTable::new(BodyId::new(model.pieces.len())),
            joint_counts: JointCounts::default(),
            guides: GuideTable::new(model),
            pass: None,
            has_unread_pass: false,
            solved_step: None,
            mirror: None,
            forecast: Forecast::NONE,
            last_pairs: 0,
            last_contacts: 0,
            collision_passes: 0,
            repeated_commands: 0,
        };
        solver.allocate(&fixed)?;
        solver.write_guided_pieces()?;
        Ok(solver)
    }

    fn allocate(&mut self, lengths: &memory::Lengths) -> Result<()> {
        let (ground, compute) = (self.counts.ground_body, &mut self.compute);
        (lengths.iter()).try_for_each(|&(buffer, length)| compute.reserve(buffer, length))?;
        compute.reserve_scan(self.hull_pieces.len() as u32)?;
        compute.write_at(
            buffers::bodies,
            ground as usize,
            &[convert::ground_record()],
        );
        compute.write_at(
            buffers::orientations,
            ground as usize,
            &[convert::ground_orientation()],
        );
        compute.write_at(buffers::piece_bodies, ground as usize, &[ground]);
        compute.write(buffers::counts, &[self.counts])?;
        compute.write(buffers::world, &[self.world])
    }
}

impl RigidSolver for GpuSolver {
    fn set_bodies(&mut self, bodies: &[(Body, &[PieceId])]) -> Result<()> {
        let edits = bodies.iter().map(|(body, pieces)| (body, Some(*pieces)));
        self.put_bodies(&Vec::from_iter(edits))
    }

    fn update_bodies(&mut self, bodies: &[Body]) -> Result<()> {
        self.put_bodies(&Vec::from_iter(bodies.iter().map(|body| (body, None))))
    }

    fn blows(&mut self) -> Result<Option<Vec<Contact>>> {
        self.collide()?;
        (self.state.any_awake.then(|| self.report_blows())).transpose()
    }

    fn contacts_around(&mut self, bodies: &[BodyId], rings: u32) -> Result<Vec<Contact>> {
        match bodies {
            [] => Ok(Vec::new()),
            _ => self.report_contacts(bodies, rings),
        }
    }

    fn set_joints(&mut self, joints: &[(JointId, Option<Constraint>)]) -> Result<()> {
        self.edit_joints(joints)
    }

    fn drop_proxy(&mut self, piece: PieceId) {
        if self.dropped_proxies.insert(piece) {
            self.write_hull_of(piece);
            self.forget_shape(piece);
        }
    }

    fn reshape(&mut self, model: &Model, pieces: &[PieceId]) -> Result<()> {
        self.settle()?;
        let edits = self.pack_reshaped(model, pieces)?;
        self.put_hulls(&edits)
    }

    fn set_exposures(&mut self, exposures: &[(BodyId, Option<Exposure>)]) -> Result<()> {
        self.write_exposures(exposures)
    }

    fn advance(&mut self, ambient: &Ambient, wanted: &Wanted) -> Result<Report> {
        self.take_step(ambient, wanted)
    }

    fn states(&mut self, bodies: &[BodyId]) -> Result<Vec<BodyState>> {
        if bodies.is_empty() {
            return Ok(Vec::new());
        }
        let (origin, motions) = (self.settings.origin, &self.mirror()?.motions);
        let ids = bodies.par_iter().with_min_len(ITEMS_PER_TASK);
        Ok((ids.map(|&id| convert::body_state(&motions[id], origin))).collect())
    }

    fn awake_bodies(&mut self) -> Result<usize> {
        let bodies = self.mirror()?.motions.iter();
        Ok(bodies
            .filter(|body| body.flags & (STATIC | ASLEEP) == 0)
            .count())
    }

    fn forget_impulses(&mut self) -> Result<()> {
        self.settle()?;
        self.compute.clear(buffers::piece_impulses);
        Ok(())
    }

    fn snapshot(&mut self) -> PendingSnapshot {
        let (bodies, masses, origin) = (
            self.state.bodies,
            self.piece_masses.clone(),
            self.settings.origin,
        );
        self.compute.stage("queries");
        self.compute.run(kernels::edit::get_motions, bodies);
        // A readback cannot be empty.
        let motions = self
            .compute
            .read_later(buffers::body_motions, bodies.max(1) as usize);
        let impulses = self
            .compute
            .read_later(buffers::piece_impulses, masses.len() + 1);
        self.compute.clear(buffers::piece_impulses);
        Box::new(move || {
            let (motions, impulses) = (motions.wait()?, impulses.wait()?);
            let motion = |record| convert::body_state(record, origin).motion;
            let impulse = |(record, &mass)| convert::piece_impulse(record, mass);
            Ok(Snapshot {
                motions: motions[..bodies as usize].iter().map(motion).collect(),
                impulses: impulses.iter().zip(&*masses).map(impulse).collect(),
            })
        })
    }

    fn save(&mut self, saved: Vec<u8>) -> Result<Vec<u8>> {
        self.write_checkpoint(saved)
    }

    fn restore(&mut self, saved: &[u8]) -> Result<()> {
        self.read_checkpoint(saved)
    }

    fn finish(&mut self) -> Result<()> {
        self.compute.finish()?;
        self.settle()
    }

    fn profile(&mut self) -> Profile {
        let starts = self.forecast.colour_starts;
        Profile {
            device: self.compute.usage(),
            collision_passes: self.collision_passes,
            repeated_stages: self.repeated_commands,
            pairs: self.last_pairs as usize,
            contacts: self.last_contacts as usize,
            colours: (0..COLOURS as usize)
                .filter(|&c| starts[c + 1] > starts[c])
                .count(),
            ..Profile::default()
        }
    }
}

//! The CPU's rigid solver: the shaders' twin, on rayon threads with SIMD.
//!
//! It has the shaders' stages and equations, and their constants from `sim::rules`. Each file names
//! the shader that it mirrors. Only the loops differ, which are shaped for a CPU. No result depends
//! on how the work is divided among threads.

mod bodies;
mod collide;
mod hulls;
#[cfg(test)]
mod inspect;
pub(super) mod lanes;
pub(super) mod memory;
mod quad;
mod reports;
mod shared_slice;
mod solve;
mod world_contact;

pub use solve::joint_angle;

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use self::{
    bodies::{Bodies, MIN_BODIES_PER_TASK, is_moving},
    collide::{Collisions, Scene},
    hulls::{Hull, Hulls},
    solve::{ImpulseTotals, JointMemory, Solver},
};
use super::{
    collide::colliders::{Colliders, CoreHulls},
    rigid::{
        Body, BodyState, Contact, PendingSnapshot, Profile, Report, RigidSolver, Settings,
        Snapshot, Wanted,
    },
    rules::{ASLEEP, STATIC, World},
    solve::{
        ambient::{Ambient, Exposure},
        constraint::Constraint,
        guides::GuideTable,
        joint_table::{Joint, JointTable},
    },
};
use crate::{
    base::{
        clock::Clock,
        error::{Error, Result},
    },
    model::{BodyId, JointId, Model, PieceId},
};
pub use lanes::instruction_set;

/// A scene of fewer hulls and joints is stepped on the calling thread.
const MIN_ITEMS_FOR_THREADS: usize = 128;

pub struct CpuSolver {
    settings: Settings,
    world: World,
    hulls: Hulls,
    core_hulls: CoreHulls,
    /// For each piece that has a proxy, whichever of that and its own hull is not in use.
    spare_hulls: BTreeMap<PieceId, Hull>,
    state: State,
    guides: GuideTable,
    solver: Solver,
    clock: Clock,
    collision_passes: u64,
}

/// All that one step leaves to the next.
#[derive(Serialize, Deserialize)]
struct State {
    steps: u64,
    bodies: Bodies,
    collisions: Collisions,
    joints: JointTable,
    joint_memories: Vec<JointMemory>,
    /// Each hull's contact impulses since the last snapshot.
    impulse_totals: Vec<ImpulseTotals>,
    dropped_proxies: BTreeSet<PieceId>,
    /// Each body's exposure, up to the last that has been given one.
    exposures: Vec<Option<Exposure>>,
    /// Whether the guide has let go of each of `GuideTable::pieces`.
    guide_releases: Vec<bool>,
}

impl CpuSolver {
    pub fn new(model: &Model, settings: Settings) -> Self {
        let world = World::new(model, &settings);
        let hulls = Hulls::new(model, settings.origin, world.length_scale);
        let guides = GuideTable::new(model);
        let own_hull = |(piece, collider)| {
            let proxy = &hulls.list[hulls.of_piece(piece)[0] as usize];
            let hull = Hull::new(&collider, (piece, proxy.piece_mass), proxy.number);
            (piece, hull)
        };
        Self {
            settings,
            world,
            core_hulls: CoreHulls::new(model),
            spare_hulls: Colliders::new(model).proxied().map(own_hull).collect(),
            state: State {
                steps: 0,
                bodies: Bodies::new(model.pieces.len(), &hulls),
                collisions: Collisions::new(hulls.list.len()),
                joints: JointTable::new(BodyId::new(model.pieces.len())),
                joint_memories: Vec::new(),
                impulse_totals: (hulls
                    .list
                    .iter()
                    .map(|hull| ImpulseTotals::new(hull.piece_mass)))
                .collect(),
                dropped_proxies: BTreeSet::new(),
                exposures: Vec::new(),
                guide_releases: vec![false; guides.pieces.len()],
            },
            guides,
            solver: Solver::new(&hulls, model.pieces.len() + 1),
            hulls,
            clock: Clock::default(),
            collision_passes: 0,
        }
    }

    /// Runs `work` on a thread of the pool. From outside it, each parallel loop would have to wake
    /// a worker and sleep until it is done.
    fn in_pool(&mut self, work: impl FnOnce(&mut Self) + Send) {
        match self.hulls.list.len() + self.state.joints.slots.len() < MIN_ITEMS_FOR_THREADS {
            true => work(self),
            false => rayon::scope(|_| work(self)),
        }
    }

    /// Brings the contacts up to date, and wakes what they disturb.
    fn collide(&mut self) {
        while self.state.bodies.stale_blocks.contains(&true) {
            self.collision_passes += 1;
            self.in_pool(Self::collide_once);
        }
    }

    /// Whether any body will move in the coming step. It brings the contacts up to date.
    fn will_move(&mut self) -> bool {
        self.collide();
        self.state.collisions.moving_blocks.contains(&true)
    }

    fn collide_once(&mut self) {
        let State {
            bodies,
            collisions,
            joints,
            ..
        } = &mut self.state;
        let scene = Scene {
            world: &self.world,
            origin: self.settings.origin,
            hulls: &self.hulls,
            bodies,
            joints,
        };
        self.clock.start();
        let mut disturbed = collisions.update(scene, &mut self.clock);
        bodies.pass += 1;
        bodies.stale_blocks.fill(false);
        if self.settings.sleep {
            let pulled_sleeper = |joint: &Joint| {
                let ends = joint.held_bodies()?;
                let [a, b] = ends.map(|body| bodies.list[body].flags);
                ((a | b) & ASLEEP != 0 && (is_moving(a) || is_moving(b)))
                    .then(|| ends[usize::from(is_moving(a))])
            };
            let all = joints.slots.par_iter().with_min_len(MIN_BODIES_PER_TASK);
            disturbed.par_extend(all.filter_map(pulled_sleeper));
        }
        if !disturbed.is_empty() {
            bodies.wake_islands_of(&disturbed);
        }
        self.clock.lap("sleep");
    }

    fn swap_hull(&mut self, piece: PieceId) -> usize {
        let index = self.hulls.of_piece(piece)[0] as usize;
        if let Some(spare) = self.spare_hulls.get_mut(&piece) {
            std::mem::swap(spare, &mut self.hulls.list[index]);
        }
        index
    }
}

impl RigidSolver for CpuSolver {
    fn set_bodies(&mut self, bodies: &[(Body, &[PieceId])]) -> Result<()> {
        for (body, pieces) in bodies {
            let core_hull = self.core_hulls.of(body, pieces);
            (self.state.bodies).give_pieces(body.id, pieces, core_hull, &self.hulls);
        }
        (self.state.bodies).update(bodies.par_iter().map(|(body, _)| body));
        Ok(())
    }

    fn update_bodies(&mut self, bodies: &[Body]) -> Result<()> {
        self.state.bodies.update(bodies.par_iter());
        Ok(())
    }

    fn blows(&mut self) -> Result<Option<Vec<Contact>>> {
        Ok(self.will_move().then(|| self.report_impacts()))
    }

    fn contacts_around(&mut self, bodies: &[BodyId], rings: u32) -> Result<Vec<Contact>> {
        if !bodies.is_empty() {
            self.collide();
        }
        let bodies = self.with_rings(bodies, rings);
        Ok(self.report_contacts(&bodies, 0.0))
    }

    fn set_joints(&mut self, joints: &[(JointId, Option<Constraint>)]) -> Result<()> {
        let state = &mut self.state;
        let effects = state.joints.edit(joints);
        (state.joint_memories).resize(state.joints.slots.len(), JointMemory::default());
        for &(id, _) in joints {
            state.joint_memories[id].follow(&state.joints.slots[id]);
        }
        (effects.woken.into_iter()).for_each(|body| state.bodies.wake(body));
        for [a, b] in effects.refiltered {
            let size = |&body: &BodyId| state.bodies.blocks_of(body).len();
            state
                .bodies
                .mark_refiltered(std::cmp::min_by_key(a, b, size));
        }
        Ok(())
    }

    fn drop_proxy(&mut self, piece: PieceId) {
        if self.state.dropped_proxies.insert(piece) {
            let hull = self.swap_hull(piece);
            self.state.collisions.forget_shapes(&[hull as u32]);
        }
    }

    fn reshape(&mut self, model: &Model, pieces: &[PieceId]) -> Result<()> {
        let (colliders, mut indices) = (Colliders::new(model), Vec::new());
        for &piece in pieces {
            let mass = model.piece(piece).mass.mass as f32;
            for (part, index) in self.hulls.of_piece(piece).to_vec().into_iter().enumerate() {
                let hull = &mut self.hulls.list[index as usize];
                *hull = Hull::new(&colliders.get((piece, part)), (piece, mass), hull.number);
                self.state.impulse_totals[index as usize] = ImpulseTotals::new(mass);
                indices.push(index);
            }
        }
        indices.sort_unstable();
        self.state.collisions.forget_shapes(&indices);
        self.core_hulls = CoreHulls::new(model);
        Ok(())
    }

    fn set_exposures(&mut self, exposures: &[(BodyId, Option<Exposure>)]) -> Result<()> {
        (self.state.exposures).resize(self.state.bodies.count, None);
        for &(id, exposure) in exposures {
            self.state.exposures[id] = exposure;
        }
        Ok(())
    }

    fn advance(&mut self, ambient: &Ambient, wanted: &Wanted) -> Result<Report> {
        let has_moved = self.will_move();
        if has_moved {
            self.in_pool(|rigid| rigid.solve(ambient));
        }
        let report = self.report_step(has_moved, wanted);
        self.wake_in(ambient);
        Ok(report)
    }

    fn states(&mut self, bodies: &[BodyId]) -> Result<Vec<BodyState>> {
        let ids = bodies.par_iter().with_min_len(MIN_BODIES_PER_TASK);
        Ok(ids.map(|&id| self.state.bodies.list[id].state()).collect())
    }

    fn awake_bodies(&mut self) -> Result<usize> {
        let bodies = &self.state.bodies.list[..self.state.bodies.count];
        Ok((bodies
            .iter()
            .filter(|body| body.flags & (STATIC | ASLEEP) == 0))
        .count())
    }

    fn snapshot(&mut self) -> PendingSnapshot {
        let (bodies, totals) = (&self.state.bodies, &self.state.impulse_totals);
        let used = bodies.list[..bodies.count].par_iter();
        let pieces = (0..bodies.list.len() - 1).into_par_iter().map(PieceId::new);
        let snapshot = Snapshot {
            motions: (used.with_min_len(MIN_BODIES_PER_TASK))
                .map(|body| body.state().motion)
                .collect(),
            impulses: (pieces.with_min_len(MIN_BODIES_PER_TASK))
                .map(|piece| ImpulseTotals::take(totals, piece, &self.hulls))
                .collect(),
        };
        Box::new(|| Ok(snapshot))
    }

    fn save(&mut self, saved: Vec<u8>) -> Result<Vec<u8>> {
        postcard::to_extend(&self.state, saved).map_err(Error::failure)
    }

    fn restore(&mut self, saved: &[u8]) -> Result<()> {
        let (state, _): (State, _) = super::decode(saved)?;
        for piece in &self.state.dropped_proxies ^ &state.dropped_proxies {
            self.swap_hull(piece);
        }
        self.state = state;
        self.state.collisions.build_bvh(&self.world);
        Ok(())
    }

    fn profile(&mut self) -> Profile {
        let blocks = self.state.collisions.blocks.iter();
        Profile {
            host_stages: self.clock.stages.clone(),
            collision_passes: self.collision_passes,
            pairs: blocks.clone().map(|block| block.pairs().count()).sum(),
            contacts: blocks.map(|block| block.contacts.len()).sum(),
            colours: self.solver.colour_count(),
            ..Profile::default()
        }
    }
}

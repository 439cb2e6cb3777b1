//! The bodies between steps: editing, waking, and noting whose contacts are out of date.

use glam::{DVec3, Quat, Vec3};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::{collide::HULLS_PER_BLOCK, hulls::Hulls};
use crate::{
    base::math::Motion,
    model::{BodyId, PieceId},
    sim::{
        self,
        rigid::BodyState,
        rules::{ABSENT, ASLEEP, BACKGROUND, GROUNDED, KINEMATIC, STATIC},
        solve::bodies::{GROUND_FLAGS, crush_strength_of, flags_of, principal_axes},
    },
};

/// A scan over fewer bodies is not worth a thread.
pub const MIN_BODIES_PER_TASK: usize = 4096;
/// The flags that decide what a body collides with.
const FILTER_FLAGS: u32 = STATIC | KINEMATIC | ABSENT | BACKGROUND;

/// `Body` in `shared/types.wgsl` explains the fields that it shares with this.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Body {
    pub rotation: Quat,
    pub position: DVec3,
    pub rest_centre: DVec3,
    pub flags: u32,
    /// The collision pass that has to update the body's hulls.
    pub moved_for: u32,
    /// The collision pass that has to find their pairs afresh.
    pub refiltered_for: u32,
    pub core_hull: u32,
    pub velocity: Vec3,
    pub angular_velocity: Vec3,
    pub ignored_body: Option<BodyId>,
    pub mass: f32,
    pub principal_inertia: Vec3,
    pub principal_axes: Quat,
    pub island: BodyId,
    pub sleep_time: f32,
    pub settling_time: f32,
    pub sleep_translation: Vec3,
    pub sleep_rotation: Vec3,
    pub supported_mass: f32,
    pub solver_mass: f32,
    pub crush_strength: [f32; 4],
}

#[derive(Serialize, Deserialize)]
pub struct Bodies {
    /// There is a slot for each piece, and then the ground.
    pub list: Vec<Body>,
    /// How many slots have been used.
    pub count: usize,
    /// Each hull's body.
    pub owners: Vec<BodyId>,
    /// The blocks that hold each body's hulls.
    blocks: Vec<SmallVec<[u32; 4]>>,
    /// A flag for each block: whether the next collision pass has to update any of its hulls.
    pub stale_blocks: Vec<bool>,
    /// The number of the next collision pass.
    pub pass: u32,
}

#[inline(always)]
pub fn is_awake(flags: u32) -> bool {
    flags & (STATIC | ASLEEP) == 0
}

#[inline(always)]
pub fn is_moving(flags: u32) -> bool {
    is_awake(flags) || flags & KINEMATIC != 0
}

/// Whether a body is static, and neither kinematic nor background. The ground is scenery too.
#[inline(always)]
pub fn is_scenery(flags: u32) -> bool {
    flags & (STATIC | KINEMATIC | BACKGROUND) == STATIC
}

impl Bodies {
    pub fn new(pieces: usize, hulls: &Hulls) -> Self {
        let ground = Body {
            flags: GROUND_FLAGS,
            moved_for: 1,
            ..Body::default()
        };
        Self {
            list: vec![ground; pieces + 1],
            count: 0,
            owners: vec![BodyId::new(pieces); hulls.list.len()],
            blocks: vec![SmallVec::new(); pieces],
            stale_blocks: vec![true; hulls.list.len().div_ceil(HULLS_PER_BLOCK)],
            pass: 1,
        }
    }

    pub fn give_pieces(&mut self, id: BodyId, pieces: &[PieceId], core_hull: u32, hulls: &Hulls) {
        let mut blocks: SmallVec<[u32; 4]> = SmallVec::new();
        for &hull in pieces.iter().flat_map(|&piece| hulls.of_piece(piece)) {
            self.owners[hull as usize] = id;
            blocks.push(hull / HULLS_PER_BLOCK as u32);
        }
        blocks.par_sort_unstable();
        blocks.dedup();
        blocks.shrink_to_fit();
        self.blocks[id] = blocks;
        self.list[id].core_hull = hulls.index_of[core_hull as usize];
    }

    pub fn update<'a>(&mut self, edits: impl IndexedParallelIterator<Item = &'a sim::Body>) {
        let edited = |edit: &sim::Body| (edit.id, self.list[edit.id].edited(edit));
        let edited: Vec<_> = edits.with_min_len(256).map(edited).collect();
        for (id, body) in edited {
            let old = std::mem::replace(&mut self.list[id], body);
            self.count = self.count.max(id.index() + 1);
            self.mark_moved(id);
            if (old.flags ^ body.flags) & FILTER_FLAGS != 0 || old.ignored_body != body.ignored_body
            {
                self.mark_refiltered(id);
            }
        }
    }

    pub fn blocks_of(&self, id: BodyId) -> &[u32] {
        &self.blocks[id]
    }

    /// A flag for each block: whether it has a hull of one of these bodies.
    pub fn mark_blocks_of(&self, ids: &[BodyId]) -> Vec<bool> {
        let mut marked = vec![false; self.stale_blocks.len()];
        let blocks = ids.iter().flat_map(|&id| self.blocks_of(id));
        blocks.for_each(|&block| marked[block as usize] = true);
        marked
    }

    fn mark_moved(&mut self, id: BodyId) {
        self.list[id].moved_for = self.pass;
        for &block in &self.blocks[id] {
            self.stale_blocks[block as usize] = true;
        }
    }

    pub fn mark_refiltered(&mut self, id: BodyId) {
        self.list[id].refiltered_for = self.pass;
        self.mark_moved(id);
    }

    /// Wakes one body, and restarts its timers.
    pub fn wake(&mut self, id: BodyId) {
        (self.list[id].sleep_time, self.list[id].settling_time) = (0.0, 0.0);
        if self.list[id].flags & ASLEEP != 0 {
            self.list[id].flags &= !ASLEEP;
            self.mark_moved(id);
        }
    }

    /// Wakes the islands of these sleeping bodies. A whole island wakes at once, or a sleeping
    /// neighbour would stop an impact like a wall.
    pub fn wake_islands_of(&mut self, sleepers: &[BodyId]) {
        let mut wakes = vec![false; self.count];
        (sleepers.iter()).for_each(|&id| wakes[self.list[id].island] = true);
        let is_woken = |body: &Body| body.flags & ASLEEP != 0 && wakes[body.island];
        self.select(is_woken)
            .into_iter()
            .for_each(|id| self.wake(id));
    }

    pub fn select(&self, is_wanted: impl Fn(&Body) -> bool + Sync) -> Vec<BodyId> {
        let bodies = self.list[..self.count].par_iter().enumerate();
        (bodies.with_min_len(MIN_BODIES_PER_TASK))
            .filter_map(|(index, body)| is_wanted(body).then_some(BodyId::new(index)))
            .collect()
    }
}

impl Body {
    fn edited(&self, edit: &sim::Body) -> Self {
        let (axes, inertia) = principal_axes(edit.mass.inertia);
        let mut body = Self {
            rotation: edit.motion.rotation.normalize().as_quat(),
            position: edit.motion.position,
            rest_centre: edit.mass.centre,
            flags: flags_of(edit),
            refiltered_for: self.refiltered_for,
            core_hull: self.core_hull,
            velocity: edit.motion.velocity.as_vec3(),
            angular_velocity: edit.motion.angular_velocity.as_vec3(),
            ignored_body: edit.ignored_body,
            mass: edit.mass.mass as f32,
            principal_inertia: inertia.as_vec3(),
            principal_axes: axes.as_quat(),
            crush_strength: crush_strength_of(edit),
            ..Self::default()
        };
        // The body's contacts keep impulses that were solved for its scaled mass.
        if self.mass == body.mass {
            (body.solver_mass, body.supported_mass) = (self.solver_mass, self.supported_mass);
            body.flags |= self.flags & GROUNDED;
        }
        body
    }

    pub fn state(&self) -> BodyState {
        BodyState {
            motion: Motion {
                position: self.position,
                rotation: self.rotation.as_dquat().normalize(),
                velocity: self.velocity.as_dvec3(),
                angular_velocity: self.angular_velocity.as_dvec3(),
            },
            asleep: self.flags & ASLEEP != 0,
        }
    }
}

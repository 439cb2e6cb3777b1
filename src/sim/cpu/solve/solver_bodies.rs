//! The bodies' state for the length of a step (`SolverBody` in `solve/types.wgsl`). Each list has a
//! row of eight numbers for each slot, so that a batch gathers a list with one transposition.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use fearless_simd::prelude::*;
use glam::{Mat3A, Quat, Vec3A};
use rayon::prelude::*;

use super::{MIN_SLOTS_PER_TASK, free_rotation::RotationBatch};
use crate::{
    model::BodyId,
    sim::cpu::{
        bodies::{Bodies, is_moving},
        collide::{Collisions, HULLS_PER_BLOCK},
        lanes::{Columns, LANES, Lanes, Wide, Wide3},
    },
};

#[derive(Default)]
pub struct SolverBodies {
    /// Each slot's body. The ground fills slot 0, and pads the list to whole batches.
    pub ids: Vec<BodyId>,
    /// Each body's slot.
    slots: Vec<AtomicU32>,
    /// The linear and the angular velocity. `solve/types.wgsl` explains the frame of the latter.
    pub velocities: Vec<Lanes>,
    /// Rows of `mass_row`.
    pub masses: Vec<Lanes>,
    /// The same after mass splitting, for the dynamic bodies that have overflow contacts. The other
    /// rows are zero.
    pub split_masses: Vec<Lanes>,
    /// The translation and the rotation vector since the step began.
    pub displacements: Vec<Lanes>,
    /// The rotation since the step began, and that from the solver's frame to the world.
    pub turns: Vec<Lanes>,
    /// The velocity that gravity and external forces add in a substep.
    pub kicks: Vec<Lanes>,
    /// The velocity that the contacts' warm start adds in the next substep.
    pub warm_starts: Vec<Lanes>,
    pub rotations: Vec<RotationBatch>,
}

/// The inverse mass and inertia of a body in each lane.
#[derive(Clone, Copy)]
pub struct Masses<S: Simd> {
    pub inverse_mass: Wide<S>,
    /// xx, yy and zz, and then yz, zx and xy.
    diagonal: Wide3<S>,
    off_diagonal: Wide3<S>,
    /// The number of parts into which the body has been split.
    pub parts: Wide<S>,
}

/// The row that `Masses` reads.
pub fn mass_row(inverse_mass: f32, axes: Quat, inverse_moments: Vec3A) -> Lanes {
    let axes = Mat3A::from_quat(axes);
    let tensor = axes.mul_diagonal_scale(inverse_moments.into()) * axes.transpose();
    let (x, y, z) = (tensor.x_axis, tensor.y_axis, tensor.z_axis);
    Lanes([inverse_mass, x.x, y.y, z.z, y.z, z.x, x.y, 1.0])
}

/// The inverse mass and the inverse inertia in a `mass_row`.
pub fn unpack_mass(row: &Lanes) -> (f32, Mat3A) {
    let [inverse_mass, xx, yy, zz, yz, zx, xy, _] = row.0;
    let tensor = Mat3A::from_cols_array(&[xx, xy, zx, xy, yy, yz, zx, yz, zz]);
    (inverse_mass, tensor)
}

impl<S: Simd> Masses<S> {
    #[inline(always)]
    pub fn gather(simd: S, rows: &[Lanes], slots: &[u32; LANES]) -> Self {
        let Columns([inverse_mass, xx, yy, zz, yz, zx, xy, parts]) =
            Columns::gather(simd, rows, slots);
        Self {
            inverse_mass,
            diagonal: Wide3::new(xx, yy, zz),
            off_diagonal: Wide3::new(yz, zx, xy),
            parts,
        }
    }

    #[inline(always)]
    pub fn inverse_inertia_times(&self, torque: Wide3<S>) -> Wide3<S> {
        let (
            diagonal,
            Wide3 {
                x: yz,
                y: zx,
                z: xy,
            },
        ) = (self.diagonal, self.off_diagonal);
        Wide3::new(
            torque.dot(Wide3::new(diagonal.x, xy, zx)),
            torque.dot(Wide3::new(xy, diagonal.y, yz)),
            torque.dot(Wide3::new(zx, yz, diagonal.z)),
        )
    }

    /// The change of velocity that an impulse and an angular impulse make, as a row for each lane.
    #[inline(always)]
    pub fn response(&self, impulse: Wide3<S>, torque: Wide3<S>) -> Columns<S> {
        Columns::of_vectors(
            impulse * self.inverse_mass,
            self.inverse_inertia_times(torque),
        )
    }
}

impl SolverBodies {
    pub fn new(body_count: usize) -> Self {
        Self {
            slots: (0..body_count).map(|_| AtomicU32::new(0)).collect(),
            ..Self::default()
        }
    }

    #[inline(always)]
    pub fn slot_of(&self, body: BodyId) -> u32 {
        self.slots[body].load(Relaxed)
    }

    /// Gives the moving bodies slots in the order of their core hulls, which keeps neighbours near
    /// each other in memory.
    pub fn assign_slots(&mut self, collisions: &Collisions, bodies: &Bodies) {
        let ground = BodyId::new(bodies.list.len() - 1);
        let old = self.ids.par_iter().with_min_len(8 * MIN_SLOTS_PER_TASK);
        old.for_each(|&id| self.slots[id].store(0, Relaxed));

        let blocks = (collisions.poses.par_chunks(HULLS_PER_BLOCK)).zip(&collisions.moving_blocks);
        let moving = (blocks.with_min_len(MIN_SLOTS_PER_TASK / HULLS_PER_BLOCK))
            .filter(|(_, moves)| **moves)
            .flat_map_iter(|(poses, _)| poses.iter().filter(|p| p.is_core && is_moving(p.flags)));
        self.ids.clear();
        self.ids.push(ground);
        self.ids.par_extend(moving.map(|pose| pose.body));
        let new = self.ids.par_iter().enumerate();
        (new.with_min_len(8 * MIN_SLOTS_PER_TASK))
            .for_each(|(slot, &id)| self.slots[id].store(slot as u32, Relaxed));

        let count = self.ids.len().next_multiple_of(LANES);
        self.ids.resize(count, ground);
        self.rotations
            .resize(count / LANES, RotationBatch::default());
        for rows in [
            &mut self.velocities,
            &mut self.masses,
            &mut self.displacements,
            &mut self.turns,
            &mut self.kicks,
            &mut self.warm_starts,
        ] {
            rows.resize(count, Lanes::ZERO);
        }
    }
}

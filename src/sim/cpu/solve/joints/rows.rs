//! Solves the rows within one batch of joints: the locks exactly as one block, and the others by
//! projected Gauss-Seidel. `joints.wgsl` has the equations.

use fearless_simd::prelude::*;
use glam::Vec3A;

use super::jacobians::{Jacobian, JointPose};
use crate::sim::{
    cpu::{
        lanes::{Lanes, Lanes3, Wide, Wide3},
        solve::solver_bodies::Masses,
    },
    rules::{
        BAUMGARTE, LIMIT, LOCK, MAX_SPECULATIVE_SPEED, MOTOR, ROW_ITERATIONS, SPRING,
        STICKING_FRACTION, WARM_START_FACTOR, World,
    },
    solve::constraint::MAX_ROWS,
};

#[derive(Clone, Default)]
#[repr(C)]
pub struct RowBatch {
    pub impulse: Lanes,
    pub stick_value: Lanes,
    pub parameters: Lanes3,
}

/// The working memory of one batch.
pub struct RowSystem<S: Simd> {
    jacobians: [Jacobian<S>; MAX_ROWS],
    /// The matrix K: the speed along one row that a unit impulse along another gives.
    matrix: [[Wide<S>; MAX_ROWS]; MAX_ROWS],
    speeds: [Wide<S>; MAX_ROWS],
    changes: [Wide<S>; MAX_ROWS],
}

#[inline(always)]
fn law_of(kind: u8) -> u32 {
    u32::from(kind / 8)
}

#[inline(always)]
fn no_jacobian<S: Simd>(simd: S) -> Jacobian<S> {
    let none = Wide3::splat(simd, Vec3A::ZERO);
    Jacobian {
        value: none.x,
        force: none,
        torque: none,
        levers: [none; 2],
    }
}

impl<S: Simd> RowSystem<S> {
    #[inline(always)]
    pub fn new(simd: S) -> Self {
        let zeros = [Wide::splat(simd, 0.0); MAX_ROWS];
        Self {
            jacobians: [no_jacobian(simd); MAX_ROWS],
            matrix: [zeros; MAX_ROWS],
            speeds: zeros,
            changes: zeros,
        }
    }

    #[inline(always)]
    pub fn simd(&self) -> S {
        self.speeds[0].simd
    }

    #[inline(always)]
    pub fn set_jacobians(&mut self, pose: &JointPose<S>, kinds: &[u8], is_pin: bool) {
        for (jacobian, &kind) in self.jacobians.iter_mut().zip(kinds) {
            *jacobian = pose.jacobian(kind, is_pin);
        }
    }

    /// A spring keeps all of its impulse, or a stiff one between light bodies would sag.
    #[inline(always)]
    pub fn warm_start(&mut self, kinds: &[u8], rows: &mut [RowBatch]) {
        for ((change, row), &kind) in self.changes.iter_mut().zip(rows).zip(kinds) {
            let kept = if law_of(kind) == SPRING {
                1.0
            } else {
                WARM_START_FACTOR
            };
            *change = row.impulse.load(change.simd) * kept;
            row.impulse.store(*change);
        }
    }

    /// `velocities` has each body's linear and angular velocity.
    #[inline(always)]
    pub fn build(
        &mut self,
        count: usize,
        masses: &[Masses<S>; 2],
        splits: [Wide<S>; 2],
        [a, b]: [[Wide3<S>; 2]; 2],
    ) {
        let inverse_mass = masses[0].inverse_mass * splits[0] + masses[1].inverse_mass * splits[1];
        for (row, own) in self.jacobians[..count].iter().enumerate() {
            self.speeds[row] =
                own.force.dot(b[0] - a[0]) + own.levers[1].dot(b[1]) - own.levers[0].dot(a[1]);
            self.changes[row] = Wide::splat(inverse_mass.simd, 0.0);
            let linear = own.force * inverse_mass;
            let of_a = masses[0].inverse_inertia_times(own.levers[0]) * splits[0];
            let of_b = masses[1].inverse_inertia_times(own.levers[1]) * splits[1];
            for (column, other) in self.jacobians[..=row].iter().enumerate() {
                let angular = other.levers[0].dot_add(of_a, Some(other.levers[1].dot(of_b)));
                self.matrix[row][column] = other.force.dot_add(linear, Some(angular));
                self.matrix[column][row] = self.matrix[row][column];
            }
        }
    }

    #[inline(always)]
    pub fn solve(&mut self, kinds: &[u8], rows: &mut [RowBatch], use_bias: bool, world: &World) {
        let (simd, count) = (self.simd(), kinds.len().min(MAX_ROWS));
        let bias_rate = if use_bias {
            BAUMGARTE / world.substep
        } else {
            0.0
        };
        let locks = kinds[..count]
            .iter()
            .take_while(|&&kind| law_of(kind) == LOCK)
            .count();
        self.eliminate_locks([locks, count], bias_rate);
        for _ in 0..ROW_ITERATIONS {
            for row in locks..count {
                // A spring has done its work for this substep once the bodies have moved.
                if !use_bias && law_of(kinds[row]) == SPRING {
                    continue;
                }
                let impulse = rows[row].impulse.load(simd) + self.changes[row];
                let change =
                    self.solve_row(row, (kinds, rows), impulse, bias_rate, world.substep) - impulse;
                self.changes[row] += change;
                for other in locks..count {
                    self.speeds[other] =
                        self.matrix[other][row].mul_add(change, self.speeds[other]);
                }
            }
        }
        // Back-substitution gives the locks' impulses.
        for lock in (0..locks).rev() {
            let mut speed = self.speeds[lock];
            for column in lock + 1..count {
                speed = self.matrix[lock][column].mul_add(self.changes[column], speed);
            }
            self.changes[lock] = -speed * self.matrix[lock][lock];
        }
        for (index, row) in rows[..count].iter_mut().enumerate() {
            row.impulse
                .store(row.impulse.load(simd) + self.changes[index]);
            if use_bias && law_of(kinds[index]) == MOTOR {
                row.update_stick_value(self.jacobians[index].value, world.substep);
            }
        }
    }

    /// Gaussian elimination leaves the Schur complement, which is how the other rows act with the
    /// locks held. Each pivot is replaced by its inverse.
    #[inline(always)]
    fn eliminate_locks(&mut self, [locks, count]: [usize; 2], bias_rate: f32) {
        for lock in 0..locks {
            self.speeds[lock] = self.jacobians[lock]
                .value
                .mul_add(bias_rate, self.speeds[lock]);
        }
        for lock in 0..locks {
            self.matrix[lock][lock] = self.matrix[lock][lock].max(1e-30).recip();
            for row in lock + 1..count {
                let factor = -self.matrix[row][lock] * self.matrix[lock][lock];
                self.speeds[row] = factor.mul_add(self.speeds[lock], self.speeds[row]);
                for column in lock + 1..count {
                    self.matrix[row][column] =
                        factor.mul_add(self.matrix[lock][column], self.matrix[row][column]);
                }
            }
        }
    }

    /// Returns the new impulse of a motor, spring or limit row.
    #[inline(always)]
    fn solve_row(
        &self,
        row: usize,
        (kinds, rows): (&[u8], &[RowBatch]),
        impulse: Wide<S>,
        bias_rate: f32,
        h: f32,
    ) -> Wide<S> {
        let (simd, value, speed) = (impulse.simd, self.jacobians[row].value, self.speeds[row]);
        let (parameters, inverse_mass) = (
            rows[row].parameters.load(simd),
            self.matrix[row][row].max(1e-30),
        );
        match law_of(kinds[row]) {
            MOTOR => {
                let returning = (rows[row].stick_value.load(simd) - value) * bias_rate;
                let mut wanted = parameters.x.simd_eq(0.0).select(returning, parameters.x);
                // A motor slows down at its limit, or the two would fight without end.
                if kinds.get(row + 1) == Some(&(8 * LIMIT as u8 + kinds[row] % 8)) {
                    let limits = rows[row + 1].parameters.load(simd);
                    let (below, above) = (limits.x - value, limits.y - value);
                    wanted = wanted
                        .max(below.min(0.0) * (BAUMGARTE / h))
                        .min(above.max(0.0) * (BAUMGARTE / h));
                }
                (impulse - (speed - wanted) / inverse_mass)
                    .max(parameters.y * -h)
                    .min(parameters.y * h)
            }
            SPRING => {
                let damping = parameters.x.mul_add(h, parameters.y) * h;
                let pull = parameters.x * h * (value - parameters.z);
                impulse - (impulse + pull + damping * speed) / damping.mul_add(inverse_mass, 1.0)
            }
            _ => {
                let (below, above, one) = (
                    value - parameters.x,
                    parameters.y - value,
                    Wide::splat(simd, 1.0),
                );
                let (side, gap) = (below.simd_lt(above).select(one, -one), below.min(above));
                let bias = gap
                    .simd_lt(0.0)
                    .select(gap * bias_rate, (gap / h).min(MAX_SPECULATIVE_SPEED));
                side * (side * impulse - (side * speed + bias) / inverse_mass).max(0.0)
            }
        }
    }

    /// The sum of the Jacobians, each times its row's change of impulse.
    #[inline(always)]
    pub fn total(&self, count: usize) -> Jacobian<S> {
        let mut total = no_jacobian(self.simd());
        for (own, &change) in self.jacobians[..count].iter().zip(&self.changes) {
            total.force = own.force.mul_add(change, total.force);
            total.torque = own.torque.mul_add(change, total.torque);
            total.levers[0] = own.levers[0].mul_add(change, total.levers[0]);
            total.levers[1] = own.levers[1].mul_add(change, total.levers[1]);
        }
        total
    }
}

impl RowBatch {
    /// A motor row follows its measure, unless it is friction that has not reached its limit.
    #[inline(always)]
    fn update_stick_value<S: Simd>(&mut self, value: Wide<S>, substep: f32) {
        let (parameters, impulse) = (
            self.parameters.load(value.simd),
            self.impulse.load(value.simd),
        );
        let is_stuck = parameters.x.simd_eq(0.0)
            & impulse
                .abs()
                .simd_lt(parameters.y * (STICKING_FRACTION * substep));
        self.stick_value
            .store(is_stuck.select(self.stick_value.load(value.simd), value));
    }
}

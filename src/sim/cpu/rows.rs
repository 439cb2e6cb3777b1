//! The rows of a joint: what they bore, and the springs and motors among them.
//!
//! rapier solves a motor as if its joint had no locks, and its warm start does not carry over, so
//! a motor cannot lift an arm. Springs and motors are therefore solved here, around each substep.

use glam::{DMat3, DQuat, DVec3};
use rapier3d::prelude::*;
use smallvec::SmallVec;

use super::joints::{Fitted, axis_of};
use crate::sim::solve::constraint::{Coordinate, RowLaw};

/// The share of its way to a limit that a motor may go in one substep.
const EASING: f64 = 0.3;
const PASSES: usize = 3;

/// A force and a torque about the body's anchor.
type Wrench = [DVec3; 2];

/// A joint where it is now, in rapier's units. Each pair is the base's, then the body's.
pub struct Posed {
    /// The body's.
    pub anchor: Vector,
    /// From the base's anchor to that.
    pub offset: DVec3,
    pub frames: [DQuat; 2],
    ends: [End; 2],
}

struct End {
    handle: RigidBodyHandle,
    /// From its centre to the body's anchor.
    arm: DVec3,
    inverse_mass: f64,
    inverse_inertia: DMat3,
}

impl Fitted {
    fn driven_rows(&self) -> impl Iterator<Item = (usize, Coordinate, RowLaw)> {
        let rows = self
            .constraint
            .rows
            .iter()
            .enumerate()
            .map(|(index, &(measure, law))| (index, measure, law));
        rows.filter(|row| matches!(row.2, RowLaw::Spring { .. } | RowLaw::Motor { .. }))
    }

    /// The warm start.
    pub fn repeat_drives(&self, world: &mut PhysicsWorld) {
        if let Some(posed) = self
            .driven_rows()
            .next()
            .and_then(|_| Posed::awake(world, self.handle))
        {
            self.driven_rows().for_each(|(index, measure, _)| {
                posed.apply(world, &posed.row(measure), self.drives[index])
            });
        }
    }

    pub fn correct_drives(&mut self, world: &mut PhysicsWorld, posed: &Posed, substep: f64) {
        let rows: SmallVec<[_; 6]> = self.driven_rows().collect();
        let locks = if rows.is_empty() {
            Default::default()
        } else {
            self.locks(posed)
        };
        for &(index, measure, law) in rows.iter().cycle().take(PASSES * rows.len()) {
            let (row, value, impulse) = (
                posed.with_locks_held(posed.row(measure), &locks),
                posed.value(measure),
                self.drives[index],
            );
            let (rate, ease) = (
                posed.rate(world, &row),
                posed.coupling(&row, &row).max(f64::MIN_POSITIVE),
            );
            self.drives[index] = match law {
                RowLaw::Spring {
                    stiffness,
                    damping,
                    rest,
                } => {
                    let drag = substep * (damping + substep * stiffness);
                    impulse
                        - (impulse + substep * stiffness * (value - rest) + drag * rate)
                            / (1.0 + drag * ease)
                }
                RowLaw::Motor { speed, strength } => {
                    let speed = self.eased(index, speed, |end| (end - value) * EASING / substep);
                    (impulse - (rate - speed) / ease).clamp(-strength * substep, strength * substep)
                }
                _ => impulse,
            };
            posed.apply(world, &row, self.drives[index] - impulse);
        }
    }

    /// A motor eases off at its limit, or the two would fight without end.
    fn eased(&self, index: usize, speed: f64, speed_to: impl Fn(f64) -> f64) -> f64 {
        match self.constraint.rows.get(index + 1) {
            Some(&(measure, RowLaw::Limit { lower, upper }))
                if measure == self.constraint.rows[index].0 =>
            {
                speed.clamp(speed_to(lower).min(0.0), speed_to(upper).max(0.0))
            }
            _ => speed,
        }
    }

    /// In rapier's order, each made orthogonal to those before it, as rapier does.
    fn locks(&self, posed: &Posed) -> SmallVec<[(Coordinate, Wrench); 6]> {
        let locked = self
            .constraint
            .rows
            .iter()
            .filter(|row| row.1 == RowLaw::Lock);
        let mut measures: SmallVec<[Coordinate; 6]> = locked.map(|row| row.0).collect();
        measures.sort_by_key(|&measure| (!measure.is_angle(), measure as u8));
        let mut locks = SmallVec::new();
        for measure in measures {
            locks.push((
                measure,
                posed.with_locks_held(posed.locked_row(measure), &locks),
            ));
        }
        locks
    }

    /// On the body, in the last substep. rapier reports impulses along its orthogonal rows.
    pub fn impulse(&self, world: &PhysicsWorld, posed: &Posed) -> Wrench {
        let (Some(joint), locks) = (world.impulse_joints.get(self.handle), self.locks(posed))
        else {
            return Wrench::default();
        };
        let axis = |measure| axis_of(measure).0 as usize;
        let of_locks = locks
            .iter()
            .map(|&(measure, row)| (row, -f64::from(joint.impulses[axis(measure)])));
        let of_others =
            self.constraint
                .rows
                .iter()
                .zip(self.drives)
                .filter_map(|(&(measure, law), drive)| {
                    let row = posed.row(measure);
                    Some(match law {
                        RowLaw::Lock => return None,
                        RowLaw::Limit { .. } => (
                            posed.with_locks_held(row, &locks),
                            -f64::from(joint.data.limits[axis(measure)].impulse),
                        ),
                        RowLaw::Friction { .. } => {
                            (row, -f64::from(joint.data.motors[axis(measure)].impulse))
                        }
                        RowLaw::Spring { .. } | RowLaw::Motor { .. } => (row, drive),
                    })
                });
        of_locks
            .chain(of_others)
            .fold(Wrench::default(), |sum, (row, impulse)| {
                [0, 1].map(|part| sum[part] + row[part] * impulse)
            })
    }
}

impl Posed {
    pub fn new(joint: &ImpulseJoint, bodies: &RigidBodySet) -> Self {
        let handles = [joint.body1(), joint.body2()];
        let poses = [
            bodies[handles[0]].position() * joint.data.local_frame1,
            bodies[handles[1]].position() * joint.data.local_frame2,
        ];
        let anchor = poses[1].translation;
        Self {
            anchor,
            offset: (anchor - poses[0].translation).as_dvec3(),
            frames: poses.map(|pose| pose.rotation.as_dquat().normalize()),
            ends: handles.map(|handle| {
                let mass = bodies[handle].mass_properties();
                let [x, y, z] =
                    Vector::AXES.map(|axis| (mass.effective_world_inv_inertia * axis).as_dvec3());
                End {
                    handle,
                    arm: (anchor - mass.world_com).as_dvec3(),
                    inverse_mass: mass.effective_inv_mass.x.into(),
                    inverse_inertia: DMat3::from_cols(x, y, z),
                }
            }),
        }
    }

    pub fn awake(world: &PhysicsWorld, handle: ImpulseJointHandle) -> Option<Self> {
        let joint = world.impulse_joints.get(handle)?;
        let bodies = [joint.body1(), joint.body2()].map(|handle| &world.bodies[handle]);
        bodies
            .iter()
            .any(|body| body.is_dynamic() && !body.is_sleeping())
            .then(|| Self::new(joint, &world.bodies))
    }

    /// From the base's frame to the body's, in the first.
    fn turn(&self) -> DQuat {
        let turn = self.frames[0].inverse() * self.frames[1];
        turn * turn.w.signum()
    }

    fn value(&self, measure: Coordinate) -> f64 {
        let (turn, axis) = (self.turn(), DVec3::AXES[measure as usize % 3]);
        let swing = DVec3::X.angle_between(turn * DVec3::X);
        match measure {
            Coordinate::X | Coordinate::Y | Coordinate::Z => self.offset.dot(self.frames[0] * axis),
            Coordinate::Twist => 2.0 * turn.x.atan2(turn.w),
            Coordinate::SwingY | Coordinate::SwingZ => {
                swing
                    * DVec3::X
                        .cross(turn * DVec3::X)
                        .normalize_or_zero()
                        .dot(axis)
            }
            Coordinate::Swing => swing,
            Coordinate::Distance => self.offset.length(),
        }
    }

    fn row(&self, measure: Coordinate) -> Wrench {
        let [base, body] = self.frames;
        let direction = match measure {
            Coordinate::Distance => self.offset.normalize_or(base * DVec3::X),
            Coordinate::Swing => (base * DVec3::X).cross(body * DVec3::X).normalize_or_zero(),
            _ => base * DVec3::AXES[measure as usize % 3],
        };
        if measure.is_angle() {
            [DVec3::ZERO, direction]
        } else {
            [direction, DVec3::ZERO]
        }
    }

    /// rapier locks the parts of the quaternion between the frames.
    fn locked_row(&self, measure: Coordinate) -> Wrench {
        let (turn, axis) = (self.turn(), DVec3::AXES[measure as usize % 3]);
        match measure.is_angle() {
            true => [
                DVec3::ZERO,
                self.frames[0] * (axis * turn.w + turn.xyz().cross(axis)) * 0.5,
            ],
            false => self.row(measure),
        }
    }

    /// The row together with what orthogonal locks answer it with.
    fn with_locks_held(&self, row: Wrench, locks: &[(Coordinate, Wrench)]) -> Wrench {
        locks.iter().fold(row, |row, (_, lock)| {
            let overlap =
                self.coupling(&row, lock) / self.coupling(lock, lock).max(f64::MIN_POSITIVE);
            [0, 1].map(|part| row[part] - lock[part] * overlap)
        })
    }

    /// The rate along one row that a unit impulse along another gives.
    fn coupling(&self, a: &Wrench, b: &Wrench) -> f64 {
        let through = |end: &End| {
            a[0].dot(b[0]) * end.inverse_mass
                + end.moment(a).dot(end.inverse_inertia * end.moment(b))
        };
        self.ends.iter().map(through).sum()
    }

    fn rate(&self, world: &PhysicsWorld, row: &Wrench) -> f64 {
        let [base, body] = self.ends.each_ref().map(|end| {
            let body = &world.bodies[end.handle];
            row[0].dot(body.linvel().as_dvec3()) + end.moment(row).dot(body.angvel().as_dvec3())
        });
        body - base
    }

    fn apply(&self, world: &mut PhysicsWorld, row: &Wrench, impulse: f64) {
        for (end, impulse) in self
            .ends
            .iter()
            .zip([-impulse, impulse])
            .filter(|(end, _)| end.inverse_mass > 0.0)
        {
            let body = &mut world.bodies[end.handle];
            body.apply_impulse((row[0] * impulse).as_vec3(), false);
            body.apply_torque_impulse((end.moment(row) * impulse).as_vec3(), false);
        }
    }
}

impl End {
    fn moment(&self, [force, torque]: &Wrench) -> DVec3 {
        self.arm.cross(*force) + torque
    }
}

//! Joints on rapier, which solves their locks, limits and slips.

use std::collections::BTreeMap;

use glam::{DQuat, DVec3};
use rapier3d::prelude::*;
use serde::{Deserialize, Serialize};

use super::{CpuBackend, rows::Posed};
use crate::{
    model::{BodyId, JointId},
    sim::solve::constraint::{Constraint, ConstraintEnd, Coordinate, JointState, MAX_ROWS, RowLaw},
};

#[derive(Default, Serialize, Deserialize)]
pub struct Joints {
    pub fitted: Vec<Option<Fitted>>,
    pub states: Vec<JointState>,
    /// The pairs of bodies that do not collide, each with how many joints say so.
    pub excluded: BTreeMap<[BodyId; 2], u32>,
    /// What joints to the world hold on to.
    world: Option<RigidBodyHandle>,
}

#[derive(Serialize, Deserialize)]
pub struct Fitted {
    /// In rapier's units.
    pub constraint: Constraint,
    pub handle: ImpulseJointHandle,
    /// By row, for springs and motors: the impulse of one substep.
    pub drives: [f64; MAX_ROWS],
}

/// The axis that holds a measure's values, and the axes that it couples.
pub fn axis_of(measure: Coordinate) -> (JointAxis, JointAxesMask) {
    let axis = match measure {
        Coordinate::X => JointAxis::LinX,
        Coordinate::Y => JointAxis::LinY,
        Coordinate::Z => JointAxis::LinZ,
        Coordinate::Twist => JointAxis::AngX,
        Coordinate::SwingY => JointAxis::AngY,
        Coordinate::SwingZ => JointAxis::AngZ,
        Coordinate::Swing => return (JointAxis::AngY, JointAxesMask::ANG_Y | JointAxesMask::ANG_Z),
        Coordinate::Distance => return (JointAxis::LinX, JointAxesMask::LIN_AXES),
    };
    (axis, JointAxesMask::empty())
}

impl CpuBackend {
    /// A joint that is only changed keeps its impulses.
    pub(super) fn set_joint(&mut self, id: JointId, constraint: Option<&Constraint>) {
        self.state.was_edited = true;
        let (joints, index) = (&mut self.state.joints, id.index());
        if joints.fitted.len() <= index {
            joints.fitted.resize_with(index + 1, || None);
            joints.states.resize(index + 1, JointState::default());
        }
        let mut old = joints.fitted[index].take();
        if let Some(pair) = old.as_ref().and_then(|old| old.constraint.filtered_pair()) {
            joints.excluded.entry(pair).and_modify(|count| *count -= 1);
        }
        if let Some(pair) = constraint.and_then(Constraint::filtered_pair) {
            *joints.excluded.entry(pair).or_default() += 1;
        }
        if let Some(old) =
            old.take_if(|old| Some(old.constraint.ids()) != constraint.map(Constraint::ids))
        {
            joints.states[index] = JointState::default();
            self.state.world.impulse_joints.remove(old.handle, true);
        }
        self.state.joints.fitted[index] = constraint.map(|constraint| self.fit(constraint, old));
    }

    fn fit(&mut self, constraint: &Constraint, old: Option<Fitted>) -> Fitted {
        let rows = constraint
            .rows
            .iter()
            .map(|&(measure, law)| (measure, self.scaled(measure, law)))
            .collect();
        let constraint = Constraint {
            rows,
            ..*constraint
        };
        let [(base, base_frame), (body, body_frame)] = [
            (constraint.base, constraint.base_frame()),
            (constraint.body, constraint.frame),
        ]
        .map(|(end, frame)| self.attach(&end, frame));
        let mut data = self.joint_data(&constraint);
        (data.local_frame1, data.local_frame2) = (base_frame, body_frame);
        let joints = &mut self.state.world.impulse_joints;
        let Some((joint, old)) = old.and_then(|old| Some((joints.get_mut(old.handle, true)?, old)))
        else {
            let handle = joints.insert(base, body, data, true);
            let fitted = Fitted {
                constraint,
                handle,
                drives: [0.0; MAX_ROWS],
            };
            fitted.follow_slips(&mut self.state.world, true);
            return fitted;
        };
        for axis in 0..6 {
            data.limits[axis].impulse = joint.data.limits[axis].impulse;
            data.motors[axis].impulse = joint.data.motors[axis].impulse;
            data.motors[axis].target_pos = joint.data.motors[axis].target_pos;
        }
        joint.data = data;
        Fitted { constraint, ..old }
    }

    fn attach(&mut self, end: &ConstraintEnd, frame: DQuat) -> (RigidBodyHandle, Pose) {
        let state = &mut self.state;
        let (handle, anchor) = match end.id.map(|id| &state.slots[id]) {
            Some(slot) => (slot.handle, self.units.vector(end.anchor - slot.anchor)),
            None => {
                let world = state
                    .joints
                    .world
                    .get_or_insert_with(|| state.world.insert_body(RigidBodyBuilder::fixed()));
                (*world, self.units.point(end.anchor))
            }
        };
        (handle, Pose::from_parts(anchor, frame.as_quat()))
    }

    fn scaled(&self, measure: Coordinate, law: RowLaw) -> RowLaw {
        let (length, mass) = (self.units.length, self.units.mass);
        let (unit, inertia) = if measure.is_angle() {
            (1.0, mass * length * length)
        } else {
            (length, mass)
        };
        match law {
            RowLaw::Lock => RowLaw::Lock,
            RowLaw::Limit { lower, upper } => RowLaw::Limit {
                lower: lower / unit,
                upper: upper / unit,
            },
            RowLaw::Spring {
                stiffness,
                damping,
                rest,
            } => RowLaw::Spring {
                stiffness: stiffness / inertia,
                damping: damping / inertia,
                rest: rest / unit,
            },
            RowLaw::Motor { speed, strength } => RowLaw::Motor {
                speed: speed / unit,
                strength: strength / (inertia * unit),
            },
            RowLaw::Friction { strength } => RowLaw::Friction {
                strength: strength / (inertia * unit),
            },
        }
    }

    fn joint_data(&self, constraint: &Constraint) -> GenericJoint {
        let rate = self.substep().recip() as f32;
        let mut data = GenericJoint {
            contacts_enabled: constraint.collide,
            softness: SpringCoefficients::new(rate, 5.0),
            ..GenericJoint::default()
        };
        for &(measure, law) in &constraint.rows {
            let (axis, coupled) = axis_of(measure);
            match law {
                RowLaw::Lock => data.lock_axes(axis.into()),
                RowLaw::Limit { lower, upper } => {
                    data.coupled_axes |= coupled;
                    data.set_limits(
                        axis,
                        [
                            if coupled.is_empty() {
                                lower as f32
                            } else {
                                0.0
                            },
                            upper as f32,
                        ],
                    )
                }
                // A place to hold, and not just a speed of zero, or it would creep.
                RowLaw::Friction { strength } => data
                    .set_motor(axis, 0.0, 0.0, 10.0 * rate * rate, 100.0 * rate)
                    .set_motor_max_force(axis, strength as f32),
                RowLaw::Spring { .. } | RowLaw::Motor { .. } => continue,
            };
        }
        // A motor on a locked axis does nothing, but keeps the joint from rapier's SIMD path,
        // which orders the rows otherwise.
        data.motor_axes |= data.locked_axes;
        data
    }

    pub(super) fn substep(&self) -> f64 {
        self.settings.step / f64::from(self.settings.substeps)
    }

    /// Before a call to rapier, which must be one substep if any joint has a spring or a motor.
    pub(super) fn start_joints(&mut self) {
        let world = &mut self.state.world;
        self.state
            .joints
            .fitted
            .iter()
            .flatten()
            .for_each(|fitted| fitted.repeat_drives(world));
    }

    /// After that call. Adds `share` of what each joint bore in its last substep, and the first
    /// call of a step starts the sums afresh.
    pub(super) fn finish_joints(&mut self, is_first: bool, share: f64) {
        let (substep, units) = (self.substep(), &self.units);
        let (world, to_force) = (
            &mut self.state.world,
            share * units.world_impulse(1.0) / substep,
        );
        for (fitted, state) in self
            .state
            .joints
            .fitted
            .iter_mut()
            .zip(&mut self.state.joints.states)
        {
            let Some((posed, fitted)) = fitted
                .as_mut()
                .and_then(|fitted| Some((Posed::awake(world, fitted.handle)?, fitted)))
            else {
                continue;
            };
            fitted.correct_drives(world, &posed, substep);
            let ([force, torque], kept) = (fitted.impulse(world, &posed), f64::from(!is_first));
            fitted.follow_slips(world, false);
            *state = JointState {
                force: state.force * kept + force * to_force,
                torque: state.torque * kept + torque * (to_force * units.length),
                point: units.world_point(posed.anchor),
                distance: posed.offset.length() * units.length,
                angle: posed.frames[0].angle_between(posed.frames[1]),
            };
        }
    }
}

impl Fitted {
    /// A slip that has given way, or is new, holds on where it is now.
    fn follow_slips(&self, world: &mut PhysicsWorld, is_new: bool) {
        let substep = world.integration_parameters.dt
            / world.integration_parameters.num_solver_iterations as f32;
        let Some(joint) = world.impulse_joints.get(self.handle) else {
            return;
        };
        let has_slipped = |&(measure, law): &(Coordinate, RowLaw)| {
            let motor = &joint.data.motors[axis_of(measure).0 as usize];
            matches!(law, RowLaw::Friction { .. })
                && (is_new || motor.impulse.abs() > 0.99 * motor.max_force * substep)
        };
        if self.constraint.rows.iter().any(has_slipped) {
            let posed = Posed::new(joint, &world.bodies);
            let offset: DVec3 = posed.frames[0].inverse() * posed.offset;
            let motors = world
                .impulse_joints
                .get_mut(self.handle, false)
                .into_iter()
                .flat_map(|joint| &mut joint.data.motors);
            motors
                .zip(offset.as_vec3().to_array())
                .for_each(|(motor, place)| motor.target_pos = place);
        }
    }
}

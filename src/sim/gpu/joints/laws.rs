//! What the scene prescribes for its joints. The host sends only the laws that change.

use bytemuck::Zeroable;
use rayon::prelude::*;

use super::layout::JointLaw;
use crate::{
    model::{JointId, JointParameter, JointSet, Model},
    sim::{
        gpu::ITEMS_PER_TASK,
        rules::FAR,
        solve::{constraint::JointParameters, joint_table::pack_row},
    },
};

#[derive(Default)]
pub struct Laws {
    pub joints: Vec<u32>,
    pub laws: Vec<JointLaw>,
}

impl Laws {
    /// The laws of some joints in step number `step`, which starts at `time` and lasts `dt`.
    pub fn new(joints: Vec<u32>, model: &Model, step: u32, [time, dt]: [f64; 2]) -> Self {
        let law = |&joint: &u32| {
            let [parameters, at_end] =
                [time, time + dt].map(|time| JointParameters::of(model, JointId(joint), time));
            let (rows, [frame_a, frame_b]) = (parameters.rows(), parameters.frames());
            let mut law = JointLaw {
                frame_a: frame_a.as_quat().into(),
                frame_b: frame_b.as_quat().into(),
                limits: JointParameter::LIMITS
                    .map(|limit| (at_end.get(limit, f64::INFINITY) as f32).min(FAR)),
                row_count: rows.len() as u32,
                sent_in: step + 1,
                ..Zeroable::zeroed()
            };
            for (packed, (measure, row)) in law.rows.iter_mut().zip(rows) {
                let (kind, parameters) = pack_row(measure, row);
                *packed = parameters.extend(kind.into()).into();
            }
            law
        };
        Self {
            laws: joints
                .par_iter()
                .with_min_len(ITEMS_PER_TASK)
                .map(law)
                .collect(),
            joints,
        }
    }

    /// The joints whose laws change around a step, and those with a motor that turns. A law that is sent wakes its
    /// bodies, which a slow motor would not.
    pub fn changing_joints(model: &Model, [time, dt]: [f64; 2]) -> Vec<u32> {
        let changes = |set: &JointSet| {
            let speed = set.get(JointParameter::MotorSpeed);
            speed.is_some_and(|speed| speed.at(time, Default::default(), 0.0) != 0.0)
                || (set.parameters.iter()).any(|entry| entry.1.changes_within(time - dt, time + dt))
        };
        let is_changing = Vec::from_iter(model.joint_sets.iter().map(changes));
        if !is_changing.contains(&true) {
            return Vec::new();
        }
        let joints = (0..).zip(&model.joints);
        (joints.filter_map(|(id, joint)| is_changing[joint.set as usize].then_some(id))).collect()
    }
}

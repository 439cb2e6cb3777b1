//! A tree's or a pole's rig: segments on springs that bear its weight where it is modelled.

use std::f64::consts::{PI, TAU};

use glam::{DAffine3, DMat3, DQuat, DVec3, Mat3};

use super::{
    cladding::divide,
    foliage::grow,
    kit::{Kit, Member, joint_set},
    skeleton::Segment,
};
use crate::{
    base::{
        error::{Error, Result},
        math::{MassProperties, Random, outer},
    },
    mesh::soup::Mesh,
    model::{Joint, JointKind, JointParameter},
};

/// In kilograms for each cubic metre of a ball of leaves.
const LEAF_DENSITY: f64 = 3.0;
/// The share of a ball's outline that stops the wind.
const LEAF_COVER: f64 = 0.45;
/// A pole is a tube.
const POLE_FILL: f64 = 0.12;
/// No limb swings on its own joint slower than this many times the whole sways.
const LIMB_PITCH: f64 = 1.8;
/// The radians at which a joint of the trunk and of a branch snap, in a rig of six segments.
const SNAP: [f64; 2] = [0.25, 0.7];
/// The pascals over its whole section at which a tree and a pole are shorn off.
const SHEAR: [f64; 2] = [4e6, 2e6];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Habit {
    Tree,
    Pole,
    LampPost,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Tree {
    pub habit: Habit,
    pub height: Option<f64>,
    pub width: Option<f64>,
    pub radius: Option<f64>,
    pub clear: Option<f64>,
    /// Of the trunk.
    pub segments: usize,
    pub branches: usize,
    pub period: Option<f64>,
    pub damping: f64,
    pub strength: f64,
    pub colour: Option<[f32; 3]>,
}

impl Tree {
    /// With the mesh that it wears. `transform` scales a generated one, and `model` is scaled
    /// already. Gravity is in the tree's own axes.
    pub fn rig(
        &self,
        model: Option<Mesh>,
        transform: &DAffine3,
        density: f64,
        gravity: DVec3,
        mut random: Random,
    ) -> Result<(Kit, Mesh)> {
        let stature = self.stature(model.as_ref());
        if stature.height < 3.0 * self.segments as f64 * stature.radius / 2.0
            || stature.height < 1e-3
        {
            return Err(Error::input(
                "it is too squat to bend; check `up`, or give it more `height`, a smaller `radius` or fewer `segments`",
            ));
        }
        let mut segments = self.skeleton(&stature, model.is_some(), &mut random);
        let mut mesh = model.unwrap_or_else(|| {
            segments
                .iter_mut()
                .for_each(|segment| *segment = segment.transformed(transform));
            grow(self, &segments, &mut random)
        });
        let masses = Vec::from_iter(segments.iter().map(|segment| self.weigh(segment, density)));
        let mut kit = Kit {
            joints: self.joints(&segments, &masses, gravity),
            segments: segments.iter().map(|segment| segment.ends).collect(),
            sails: segments.iter().map(sail).collect(),
            ..Kit::default()
        };
        for ((segment, mass), (look, caps)) in
            segments.iter().zip(masses).zip(divide(&mesh, &segments))
        {
            let mut member = Member::new(
                u32::from(!segment.is_trunk),
                mass,
                &[outline(segment)],
                &look,
            );
            member
                .surface
                .triangles
                .iter_mut()
                .rev()
                .take(caps)
                .for_each(|cap| cap.inner = true);
            kit.members.push(member);
        }
        mesh.parts = if self.habit == Habit::Tree {
            ["trunk", "branch"]
        } else {
            ["pole", "arm"]
        }
        .map(Into::into)
        .into();
        Ok((kit, mesh))
    }

    fn weigh(&self, segment: &Segment, density: f64) -> MassProperties {
        let ([a, b], length) = (segment.radii, segment.length());
        let wood = density * PI * length * (a * a + a * b + b * b) / 3.0;
        let mass =
            wood * if self.habit == Habit::Tree {
                1.0
            } else {
                POLE_FILL
            } + LEAF_DENSITY * 4.0 / 3.0 * PI * segment.leaves.powi(3);
        // As much about its own axis, or the joints could not pass a twist down the trunk.
        let inertia =
            DMat3::IDENTITY * (mass * (length * length / 8.0 + 0.4 * segment.leaves.powi(2)));
        MassProperties {
            mass,
            centre: segment.at(0.5),
            inertia,
        }
    }

    /// Stiffness follows the fourth power of the radius, and is scaled to give the period by
    /// Dunkerley's sum, `1 / ω² = Σ inertia / stiffness`.
    fn joints(
        &self,
        segments: &[Segment],
        masses: &[MassProperties],
        gravity: DVec3,
    ) -> Vec<(Joint, crate::model::JointSet)> {
        let mut carried = masses.to_vec();
        for (index, segment) in segments.iter().enumerate().rev() {
            if let Some(parent) = segment.parent {
                carried[parent] =
                    MassProperties::combined([carried[parent], carried[index]].into_iter());
            }
        }
        let arm = |index: usize| carried[index].centre - segments[index].ends[0];
        let inertia = |index: usize| {
            carried[index].inertia.diagonal().max_element()
                + carried[index].mass * arm(index).length_squared()
        };
        let toppling = |index: usize| carried[index].mass * arm(index).length() * gravity.length();
        let section = |index: usize| segments[index].radii[0].powi(4) / segments[index].length();
        let height = segments[self.segments - 1].ends[1].distance(segments[0].ends[0]);
        let rate = TAU
            / self.period.unwrap_or(
                height.sqrt()
                    * if self.habit == Habit::Tree {
                        0.55
                    } else {
                        0.25
                    },
            );
        let squared = rate * rate + toppling(0) / inertia(0);
        let modulus = squared
            * (0..self.segments)
                .map(|index| inertia(index) / section(index))
                .sum::<f64>();
        let joint = |(index, segment): (usize, &Segment)| {
            let least = (LIMB_PITCH * rate).powi(2) * inertia(index) + 2.0 * toppling(index);
            let stiffness = if segment.is_trunk {
                least.max(modulus * section(index))
            } else {
                2.0 * least
            };
            let snap = if segment.is_trunk {
                SNAP[0] * (6.0 / self.segments as f64).min(1.0)
            } else {
                SNAP[1]
            };
            let shear =
                SHEAR[usize::from(self.habit != Habit::Tree)] * PI * segment.radii[0].powi(2);
            let shear = shear.max(50.0 * carried[index].mass * gravity.length());
            let preload = arm(index).cross(gravity) * (-carried[index].mass / stiffness);
            let joint = Joint {
                set: 0,
                piece: index as u32,
                base: segment.parent.map(|parent| parent as u32),
                anchors: [segment.ends[0]; 2],
                axis: (segment.ends[1] - segment.ends[0]).normalize(),
            };
            let parameters = [
                (JointParameter::Stiffness, stiffness),
                (
                    JointParameter::Damping,
                    2.0 * self.damping * stiffness * rate / squared,
                ),
                (JointParameter::BreakAngle, snap * self.strength),
                (JointParameter::BreakForce, shear * self.strength),
            ];
            (joint, joint_set(JointKind::Limb(preload), &parameters))
        };
        segments.iter().enumerate().map(joint).collect()
    }
}

/// Its ends are drawn in, so that it is clear of its neighbours and of the ground.
fn outline(segment: &Segment) -> Vec<DVec3> {
    let turn = DQuat::from_rotation_arc(DVec3::Y, (segment.ends[1] - segment.ends[0]).normalize());
    let inset = (0.4 * segment.radii[0] / segment.length()).min(0.2);
    let corner = |index: usize| {
        let ((x, z), end) = ((TAU * (index / 2) as f64 / 8.0).sin_cos(), index % 2);
        segment.at([segment.buried.clamp(inset, 0.7), 1.0 - inset][end])
            + turn * DVec3::new(x, 0.0, z) * segment.radii[end]
    };
    (0..16).map(corner).collect()
}

fn sail(segment: &Segment) -> Mat3 {
    let axis = (segment.ends[1] - segment.ends[0]).normalize();
    let bark = (DMat3::IDENTITY - outer(axis, axis)) * (PI * segment.radii[0] * segment.length());
    (bark + DMat3::IDENTITY * (2.0 * LEAF_COVER * PI * segment.leaves.powi(2))).as_mat3()
}

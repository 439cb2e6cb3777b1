//! A tree's or a pole's rig: segments on angular springs, preloaded to bear its weight in the
//! modelled pose.

use std::f64::consts::{PI, TAU};

use glam::{DAffine3, DMat3, DQuat, DVec3, Mat3};

use super::{
    foliage::grow,
    multibody::{Multibody, RigPiece, joint_set},
    partition::partition_mesh,
    skeleton::Segment,
};
use crate::{
    base::{
        error::{Error, Result},
        material::Material,
        math::{MassProperties, Random, outer},
    },
    mesh::soup::Mesh,
    model::{Joint, JointKind, JointParameter, PieceId},
};

/// The density of a ball of leaves, in kilograms per cubic metre.
const LEAF_DENSITY: f64 = 3.0;
/// The fraction of a leaf ball's silhouette that stops the wind.
const LEAF_COVER: f64 = 0.45;
/// The solid fraction of a pole's section, since a pole is a tube.
const POLE_FILL: f64 = 0.12;
/// A limb's natural frequency on its own joint is at least this multiple of the whole tree's.
const MIN_LIMB_FREQUENCY_RATIO: f64 = 1.8;
/// The angles in radians at which a trunk joint and a branch joint snap, in a rig of six segments.
const BREAK_ANGLES: [f64; 2] = [0.25, 0.7];
/// The shear strengths of a tree and of a pole, in pascals over the whole section.
const SHEAR_STRENGTHS: [f64; 2] = [4e6, 2e6];
/// The moment of a ductile pole's plastic hinge, over its yield force and radius. A thin tube buckles, and keeps a
/// quarter of the 2/π of a round one.
const TUBE_LEVER: f64 = 0.16;
const TEARING_ANGLE: f64 = 2.0;
/// The bolts at a ductile pole's foot have this share of its shear strength.
const BOLT_SHARE: f64 = 0.4;
/// The hull of a ductile pole narrows to this share of its radius at the foot, or its rim would prop it on the ground.
const FOOT_SHARE: f64 = 0.1;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TreeKind {
    Tree,
    Pole,
    LampPost,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Tree {
    pub kind: TreeKind,
    pub height: Option<f64>,
    pub width: Option<f64>,
    pub radius: Option<f64>,
    pub clear: Option<f64>,
    /// The number of trunk segments.
    pub segments: usize,
    pub branches: usize,
    pub period: Option<f64>,
    pub damping: f64,
    pub strength: f64,
    pub colour: Option<[f32; 3]>,
}

impl Tree {
    /// Returns the rig and its mesh. `transform` scales a generated mesh, and `model` is scaled
    /// already. `gravity` is in the tree's frame.
    pub fn rig(
        &self,
        model: Option<Mesh>,
        transform: &DAffine3,
        material: &Material,
        gravity: DVec3,
        mut random: Random,
    ) -> Result<(Multibody, Mesh)> {
        let dimensions = self.dimensions(model.as_ref());
        if dimensions.height < 3.0 * self.segments as f64 * dimensions.radius / 2.0
            || dimensions.height < 1e-3
        {
            return Err(Error::input(
                "it is too squat to bend; check `up`, or give it more `height`, a smaller `radius` or fewer `segments`",
            ));
        }
        let mut segments = self.skeleton(&dimensions, model.is_some(), &mut random);
        let mut mesh = model.unwrap_or_else(|| {
            segments
                .iter_mut()
                .for_each(|segment| *segment = segment.transformed(transform));
            grow(self, &segments, &mut random)
        });
        let masses = Vec::from_iter(
            segments
                .iter()
                .map(|segment| self.mass_properties(segment, material.density)),
        );
        let mut multibody = Multibody {
            joints: self.joints(&segments, &masses, material, gravity),
            segments: segments.iter().map(|segment| segment.ends).collect(),
            drag_areas: segments.iter().map(drag_area).collect(),
            ..Multibody::default()
        };
        for ((segment, mass), (render_mesh, caps)) in segments
            .iter()
            .zip(masses)
            .zip(partition_mesh(&mesh, &segments))
        {
            let mut collider = *segment;
            if self.is_ductile(material) && multibody.pieces.is_empty() {
                collider.radii[0] *= FOOT_SHARE;
            }
            let mut piece = RigPiece::new(
                u32::from(!segment.is_trunk),
                mass,
                &[hull_points(&collider)],
                &render_mesh,
            );
            piece
                .surface
                .triangles
                .iter_mut()
                .rev()
                .take(caps)
                .for_each(|cap| cap.inner = true);
            multibody.pieces.push(piece);
        }
        mesh.parts = if self.kind == TreeKind::Tree {
            ["trunk", "branch"]
        } else {
            ["pole", "arm"]
        }
        .map(Into::into)
        .into();
        Ok((multibody, mesh))
    }

    fn is_ductile(&self, material: &Material) -> bool {
        self.kind != TreeKind::Tree && material.elongation > 0.0
    }

    fn mass_properties(&self, segment: &Segment, density: f64) -> MassProperties {
        let ([a, b], length) = (segment.radii, segment.length());
        let wood = density * PI * length * (a * a + a * b + b * b) / 3.0;
        let mass =
            wood * if self.kind == TreeKind::Tree {
                1.0
            } else {
                POLE_FILL
            } + LEAF_DENSITY * 4.0 / 3.0 * PI * segment.leaves.powi(3);
        // The inertia is isotropic, or the joints could not pass torsion down the trunk.
        let inertia =
            DMat3::IDENTITY * (mass * (length * length / 8.0 + 0.4 * segment.leaves.powi(2)));
        MassProperties {
            mass,
            centre: segment.at(0.5),
            inertia,
        }
    }

    /// Stiffness follows the fourth power of the radius, and is scaled to give the period by
    /// Dunkerley's formula (1894), `1 / ω² = Σ inertia / stiffness`. In a ductile pole, every other joint is a
    /// plastic hinge in place of a spring.
    fn joints(
        &self,
        segments: &[Segment],
        masses: &[MassProperties],
        material: &Material,
        gravity: DVec3,
    ) -> Vec<(Joint, crate::model::JointSet)> {
        let mut subtree = masses.to_vec();
        for (index, segment) in segments.iter().enumerate().rev() {
            if let Some(parent) = segment.parent {
                subtree[parent] =
                    MassProperties::combined([subtree[parent], subtree[index]].into_iter());
            }
        }
        let arm = |index: usize| subtree[index].centre - segments[index].ends[0];
        let inertia = |index: usize| {
            subtree[index].inertia.diagonal().max_element()
                + subtree[index].mass * arm(index).length_squared()
        };
        let toppling = |index: usize| subtree[index].mass * arm(index).length() * gravity.length();
        let section = |index: usize| segments[index].radii[0].powi(4) / segments[index].length();
        let height = segments[self.segments - 1].ends[1].distance(segments[0].ends[0]);
        let omega = TAU
            / self.period.unwrap_or(
                height.sqrt()
                    * if self.kind == TreeKind::Tree {
                        0.55
                    } else {
                        0.25
                    },
            );
        let omega_squared = omega * omega + toppling(0) / inertia(0);
        let is_ductile = self.is_ductile(material);
        let is_hinge =
            |index: usize| is_ductile && index < self.segments && index.is_multiple_of(2);
        let modulus = omega_squared
            * (0..self.segments)
                .filter(|&index| !is_hinge(index))
                .map(|index| inertia(index) / section(index))
                .sum::<f64>();
        let joint = |(index, segment): (usize, &Segment)| {
            let min_stiffness =
                (MIN_LIMB_FREQUENCY_RATIO * omega).powi(2) * inertia(index) + 2.0 * toppling(index);
            let stiffness = if segment.is_trunk {
                min_stiffness.max(modulus * section(index))
            } else {
                2.0 * min_stiffness
            };
            let break_angle = if segment.is_trunk {
                BREAK_ANGLES[0] * (6.0 / self.segments as f64).min(1.0)
            } else {
                BREAK_ANGLES[1]
            };
            let area = PI * segment.radii[0].powi(2);
            let share = if index == 0 { BOLT_SHARE } else { 1.0 };
            let (shear, break_angle) = match is_ductile {
                true => (share * material.shear * POLE_FILL * area, TEARING_ANGLE),
                false => (
                    SHEAR_STRENGTHS[usize::from(self.kind != TreeKind::Tree)] * area,
                    break_angle,
                ),
            };
            let shear = shear.max(50.0 * subtree[index].mass * gravity.length());
            let preload = arm(index).cross(gravity) * (-subtree[index].mass / stiffness);
            let joint = Joint {
                set: 0,
                piece: PieceId::new(index),
                base: segment.parent.map(PieceId::new),
                anchors: [segment.ends[0]; 2],
                axis: (segment.ends[1] - segment.ends[0]).normalize(),
            };
            let plastic_moment =
                material.tensile * POLE_FILL * area * TUBE_LEVER * segment.radii[0];
            let mut parameters = match is_hinge(index) {
                true => vec![(
                    JointParameter::MotorStrength,
                    (plastic_moment * self.strength).max(2.0 * toppling(index)),
                )],
                false => vec![
                    (JointParameter::Stiffness, stiffness),
                    (
                        JointParameter::Damping,
                        2.0 * self.damping * stiffness * omega / omega_squared,
                    ),
                ],
            };
            parameters.extend([
                (JointParameter::BreakAngle, break_angle * self.strength),
                (JointParameter::BreakForce, shear * self.strength),
            ]);
            (joint, joint_set(JointKind::Limb(preload), &parameters))
        };
        segments.iter().enumerate().map(joint).collect()
    }
}

/// A segment's collider. The ends are inset, so that it is clear of its neighbours and of the
/// ground.
fn hull_points(segment: &Segment) -> Vec<DVec3> {
    let rotation =
        DQuat::from_rotation_arc(DVec3::Y, (segment.ends[1] - segment.ends[0]).normalize());
    let inset = (0.4 * segment.radii[0] / segment.length()).min(0.2);
    let corner = |index: usize| {
        let ((x, z), end) = ((TAU * (index / 2) as f64 / 8.0).sin_cos(), index % 2);
        segment.at([segment.embedded.clamp(inset, 0.7), 1.0 - inset][end])
            + rotation * DVec3::new(x, 0.0, z) * segment.radii[end]
    };
    (0..16).map(corner).collect()
}

fn drag_area(segment: &Segment) -> Mat3 {
    let axis = (segment.ends[1] - segment.ends[0]).normalize();
    let bark = (DMat3::IDENTITY - outer(axis, axis)) * (PI * segment.radii[0] * segment.length());
    (bark + DMat3::IDENTITY * (2.0 * LEAF_COVER * PI * segment.leaves.powi(2))).as_mat3()
}

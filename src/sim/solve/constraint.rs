//! A joint as a rigid solver sees it: a few rows, each a law on one coordinate of two bodies'
//! relative pose.

use glam::{DMat3, DQuat, DVec3};
use serde::{Deserialize, Serialize};

use crate::{
    model::{BodyId, Joint, JointId, JointKind, JointParameter, JointSet, Model, Wheel},
    sim::rules::MAX_JOINT_ROWS,
};

pub const MAX_ROWS: usize = MAX_JOINT_ROWS as usize;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Constraint {
    pub body: ConstraintEnd,
    pub base: ConstraintEnd,
    /// The joint frames of the base and the body, which rotate X to the joint's axis at frame 0.
    pub frames: [DQuat; 2],
    pub collide: bool,
    /// Locks come first, and a motor comes just before the limit on its coordinate.
    pub rows: Vec<(Coordinate, RowLaw)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct ConstraintEnd {
    /// `None` is the world.
    pub id: Option<BodyId>,
    /// The anchor in world space at frame 0.
    pub anchor: DVec3,
    /// The body's centre of mass at frame 0.
    pub centre: DVec3,
    /// The inverse mass is zero for a static or kinematic body.
    pub inverse_mass: f64,
}

/// One coordinate of the body's anchor and frame, relative to the base's.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Coordinate {
    X,
    Y,
    Z,
    /// The rotation about X.
    Twist,
    /// The components about Y and Z of the swing, which takes one X axis to the other.
    SwingY,
    SwingZ,
    /// The angle between the X axes.
    Swing,
    Distance,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum RowLaw {
    /// `coordinate = 0`
    Lock,
    /// `lower <= coordinate <= upper`
    Limit { lower: f64, upper: f64 },
    /// `force = -stiffness · (coordinate - rest) - damping · rate`
    Spring {
        stiffness: f64,
        damping: f64,
        rest: f64,
    },
    /// `rate = speed`, as far as `|force| <= strength` allows
    Motor { speed: f64, strength: f64 },
    /// The coordinate keeps its value, as far as `|force| <= strength` allows.
    Friction { strength: f64 },
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct JointState {
    /// The force on the body, as the mean over a step. The torque is about `point`.
    pub force: DVec3,
    pub torque: DVec3,
    /// The body's anchor.
    pub point: DVec3,
    /// The distance between the anchors.
    pub distance: f64,
    /// The angle between the frames, in radians.
    pub angle: f64,
}

pub const TRANSLATIONS: [Coordinate; 3] = [Coordinate::X, Coordinate::Y, Coordinate::Z];
pub const ROTATIONS: [Coordinate; 3] = [Coordinate::Twist, Coordinate::SwingY, Coordinate::SwingZ];
/// A value far beyond any limit or force, whose square still fits an f32.
pub const UNBOUNDED: f64 = 1e18;

/// A joint's parameters at one time.
pub struct JointParameters<'m> {
    pub set: &'m JointSet,
    pub joint: &'m Joint,
    pub time: f64,
}

impl<'m> JointParameters<'m> {
    pub fn of(model: &'m Model, id: JointId, time: f64) -> Self {
        let joint = &model.joints[id];
        Self {
            set: &model.joint_sets[joint.set as usize],
            joint,
            time,
        }
    }

    pub fn get(&self, parameter: JointParameter, otherwise: f64) -> f64 {
        let value = self.set.get(parameter);
        value.map_or(otherwise, |value| {
            value.at(self.time, self.joint.anchors[0], otherwise)
        })
    }

    /// The joint frames of the base and the body. Steering turns a wheel's base frame about its Y.
    pub fn frames(&self) -> [DQuat; 2] {
        let axis = self.joint.axis;
        let JointKind::Wheel(wheel) = self.set.kind else {
            return [DQuat::from_rotation_arc(DVec3::X, axis); 2];
        };
        let frame = DQuat::from_mat3(&DMat3::from_cols(axis, wheel.up, axis.cross(wheel.up)));
        let steering = DQuat::from_rotation_y(self.wheel_velocity(wheel).to_angle());
        [frame * steering, frame]
    }

    /// A wheel's velocity, forward and to the left, where the rear axle moves at 1 and no wheel
    /// slips (Ackermann steering).
    fn wheel_velocity(&self, wheel: Wheel) -> glam::DVec2 {
        let bend = self.get(JointParameter::Steering, 0.0).tan();
        glam::DVec2::new(1.0 - wheel.left * bend, wheel.ahead * bend)
    }

    fn axle_motor(&self, wheel: Wheel) -> RowLaw {
        let (brake, strength) = (
            self.get(JointParameter::Brake, 0.0),
            self.get(JointParameter::MotorStrength, 0.0),
        );
        let speed = self.get(JointParameter::MotorSpeed, 0.0) * self.wheel_velocity(wheel).length();
        match brake > 0.0 {
            true => RowLaw::Motor {
                speed: 0.0,
                strength: brake,
            },
            false => RowLaw::Motor { speed, strength },
        }
    }

    pub fn rows(&self) -> Vec<(Coordinate, RowLaw)> {
        use Coordinate::*;
        use JointParameter::*;
        let spring = self.spring([Stiffness, Damping], self.get(Rest, 0.0));
        let (length, half_turn) = (self.joint.length(), std::f64::consts::PI);
        let up_to = |upper| {
            Some(RowLaw::Limit {
                lower: -UNBOUNDED,
                upper,
            })
        };
        let lock = Some(RowLaw::Lock);
        let laws: &[(&[Coordinate], Option<RowLaw>)] = match self.set.kind {
            JointKind::Point => &[(&TRANSLATIONS, lock), (&ROTATIONS, spring)],
            JointKind::Hinge => &[
                (&[X, Y, Z, SwingY, SwingZ], lock),
                (&[Twist], spring),
                (&[Twist], self.motor()),
                (&[Twist], self.limit(half_turn)),
            ],
            JointKind::Slider => &[
                (&[Y, Z, Twist, SwingY, SwingZ], lock),
                (&[X], spring),
                (&[X], self.motor()),
                (&[X], self.limit(UNBOUNDED)),
            ],
            JointKind::ConeTwist => &[
                (&TRANSLATIONS, lock),
                (&ROTATIONS, spring),
                (&[Twist], self.motor()),
                (&[Twist], self.limit(half_turn)),
                (
                    &[Coordinate::Swing],
                    up_to(
                        self.get(JointParameter::Swing, half_turn / 4.0)
                            .min(half_turn),
                    ),
                ),
            ],
            JointKind::Weld => &[
                (&TRANSLATIONS, spring.or(lock)),
                (
                    &ROTATIONS,
                    self.spring([AngularStiffness, AngularDamping], 0.0)
                        .or(lock),
                ),
            ],
            JointKind::Spring => &[
                (
                    &[Distance],
                    self.spring([Stiffness, Damping], self.get(Length, length)),
                ),
                (
                    &[Distance],
                    self.set.get(Upper).and(up_to(self.get(Upper, UNBOUNDED))),
                ),
            ],
            JointKind::Wheel(wheel) => &[
                (&[X, Z, SwingY, SwingZ], lock),
                (&[Y], spring),
                (&[Y], self.limit(UNBOUNDED)),
                (&[Twist], Some(self.axle_motor(wheel))),
            ],
            JointKind::Limb(rotation) => {
                let rests =
                    DQuat::from_rotation_arc(DVec3::X, self.joint.axis).inverse() * rotation;
                // A limb with a strength in place of a spring is a plastic hinge.
                let hinge = self.set.get(MotorStrength).map(|_| RowLaw::Friction {
                    strength: self.get(MotorStrength, 0.0),
                });
                let spring = |rest| self.spring([Stiffness, Damping], rest).or(hinge);
                &[
                    (&TRANSLATIONS, lock),
                    (&[Twist], spring(rests.x)),
                    (&[SwingY], spring(rests.y)),
                    (&[SwingZ], spring(rests.z)),
                ]
            }
            JointKind::Rope => &[(&[Distance], up_to(self.rope_length()))],
        };
        let rows = laws.iter().flat_map(|&(coordinates, law)| {
            coordinates
                .iter()
                .filter_map(move |&coordinate| Some((coordinate, law?)))
        });
        let mut rows = Vec::from_iter(rows);
        rows.sort_by_key(|row| row.1 != RowLaw::Lock);
        rows
    }

    /// The springs of wheels and limbs are tuned to what they carry, and never count as a jerk.
    pub fn is_wheel_or_limb(&self) -> bool {
        matches!(self.set.kind, JointKind::Wheel(_) | JointKind::Limb(_))
    }

    /// How far apart a rope lets its anchors be. It is zero for any other joint.
    pub fn rope_length(&self) -> f64 {
        match self.set.kind {
            JointKind::Rope => self.get(JointParameter::Length, self.joint.length()),
            _ => 0.0,
        }
    }

    fn spring(&self, [stiffness, damping]: [JointParameter; 2], rest: f64) -> Option<RowLaw> {
        self.set
            .get(stiffness)
            .or(self.set.get(damping))
            .map(|_| RowLaw::Spring {
                stiffness: self.get(stiffness, 0.0),
                damping: self.get(damping, 0.0),
                rest,
            })
    }

    /// A motor with a strength and no speed acts as friction.
    fn motor(&self) -> Option<RowLaw> {
        let [speed, strength] = [JointParameter::MotorSpeed, JointParameter::MotorStrength];
        self.set
            .get(speed)
            .or(self.set.get(strength))
            .map(|_| RowLaw::Motor {
                speed: self.get(speed, 0.0),
                strength: self.get(strength, UNBOUNDED).min(UNBOUNDED),
            })
    }

    fn limit(&self, widest: f64) -> Option<RowLaw> {
        let [lower, upper] = [JointParameter::Lower, JointParameter::Upper];
        self.set.get(lower).or(self.set.get(upper)).map(|_| {
            // A hinge with no stop at half a turn would wrap round to its other limit.
            let [a, b] = [self.get(lower, -widest), self.get(upper, widest)]
                .map(|end| end.clamp(-0.995 * widest, 0.995 * widest));
            RowLaw::Limit {
                lower: a.min(b),
                upper: a.max(b),
            }
        })
    }
}

//! A joint as a back end sees it: a few rows, each a law on one measure of two bodies' poses.

use glam::{DMat3, DQuat, DVec3};
use serde::{Deserialize, Serialize};

use crate::{
    model::{Joint, JointKind, JointParameter, JointSet, Wheel},
    sim::backend::BodyId,
};

/// Dense, counted from 0.
pub type JointId = u32;

pub const MAX_ROWS: usize = 9;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Linkage {
    pub body: End,
    pub base: End,
    /// Turns X to the joint's axis, at frame 0.
    pub frame: DQuat,
    /// The base's frame is turned by this angle about its Y.
    pub steering: f64,
    pub collide: bool,
    /// Locks come first, and a motor comes just before the limit on its measure.
    pub rows: Vec<(Measure, Law)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct End {
    /// `None` is the world.
    pub id: Option<BodyId>,
    /// At frame 0.
    pub anchor: DVec3,
    /// The body's centre of mass at frame 0.
    pub centre: DVec3,
    /// Zero where it is fixed.
    pub inverse_mass: f64,
}

/// Of the body's anchor and frame, seen from the base's.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Measure {
    X,
    Y,
    Z,
    /// About X.
    Twist,
    /// The parts about Y and Z of the turn that takes one X axis to the other.
    TiltY,
    TiltZ,
    /// The angle between the X axes.
    Swing,
    Distance,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Law {
    /// `measure = 0`
    Lock,
    /// `lower <= measure <= upper`
    Limit { lower: f64, upper: f64 },
    /// `force = -stiffness · (measure - rest) - damping · rate`
    Spring {
        stiffness: f64,
        damping: f64,
        rest: f64,
    },
    /// `rate = speed`, as far as `|force| <= strength` allows
    Motor { speed: f64, strength: f64 },
    /// It stays where it is, as far as `|force| <= strength` allows.
    Slip { strength: f64 },
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct JointState {
    /// On the body, as the mean over a step. The torque is about `point`.
    pub force: DVec3,
    pub torque: DVec3,
    /// The body's anchor.
    pub point: DVec3,
    /// Between the anchors.
    pub distance: f64,
    /// Between the frames.
    pub angle: f64,
}

pub const SHIFTS: [Measure; 3] = [Measure::X, Measure::Y, Measure::Z];
const TURNS: [Measure; 3] = [Measure::Twist, Measure::TiltY, Measure::TiltZ];
/// Far beyond any limit or force, and still an f32 when squared.
pub const ENDLESS: f64 = 1e18;

impl Measure {
    pub fn is_angle(self) -> bool {
        matches!(self, Self::Twist | Self::TiltY | Self::TiltZ | Self::Swing)
    }
}

impl Linkage {
    pub fn base_frame(&self) -> DQuat {
        self.frame * DQuat::from_rotation_y(self.steering)
    }

    pub fn ids(&self) -> [Option<BodyId>; 2] {
        [self.body.id, self.base.id]
    }

    /// The two bodies that it keeps from colliding, the lower first.
    pub fn excludes(&self) -> Option<[BodyId; 2]> {
        let (a, b) = self.body.id.zip(self.base.id).filter(|_| !self.collide)?;
        Some([a.min(b), a.max(b)])
    }
}

/// A joint's parameters at one time.
pub struct Parameters<'m> {
    pub set: &'m JointSet,
    pub joint: &'m Joint,
    pub time: f64,
}

impl Parameters<'_> {
    pub fn get(&self, parameter: JointParameter, otherwise: f64) -> f64 {
        let value = self.set.get(parameter);
        value.map_or(otherwise, |value| {
            value.at(self.time, self.joint.anchors[0], otherwise)
        })
    }

    /// What `rows` leaves to be said.
    pub fn complete(&self, linkage: Linkage) -> Linkage {
        let (axle, mut linkage) = (
            self.joint.axis,
            Linkage {
                collide: self.set.collide,
                ..linkage
            },
        );
        if let JointKind::Wheel(wheel) = self.set.kind {
            linkage.frame =
                DQuat::from_mat3(&DMat3::from_cols(axle, wheel.up, axle.cross(wheel.up)));
            linkage.steering = self.course(wheel).to_angle();
        }
        linkage
    }

    /// A wheel's velocity, forward and to the left, where the rear axle moves at 1 and none slips.
    fn course(&self, wheel: Wheel) -> glam::DVec2 {
        let bend = self.get(JointParameter::Steering, 0.0).tan();
        glam::DVec2::new(1.0 - wheel.left * bend, wheel.ahead * bend)
    }

    fn axle(&self, wheel: Wheel) -> Law {
        let (brake, strength) = (
            self.get(JointParameter::Brake, 0.0),
            self.get(JointParameter::MotorStrength, 0.0),
        );
        let speed = self.get(JointParameter::MotorSpeed, 0.0) * self.course(wheel).length();
        match brake > 0.0 {
            true => Law::Motor {
                speed: 0.0,
                strength: brake,
            },
            false => Law::Motor { speed, strength },
        }
    }

    pub fn rows(&self) -> Vec<(Measure, Law)> {
        use JointParameter::*;
        use Measure::*;
        let spring = self.spring([Stiffness, Damping], self.get(Rest, 0.0));
        let (length, half_turn) = (self.joint.length(), std::f64::consts::PI);
        let up_to = |upper| {
            Some(Law::Limit {
                lower: -ENDLESS,
                upper,
            })
        };
        let lock = Some(Law::Lock);
        let laws: &[(&[Measure], Option<Law>)] = match self.set.kind {
            JointKind::Point => &[(&SHIFTS, lock), (&TURNS, spring)],
            JointKind::Hinge => &[
                (&[X, Y, Z, TiltY, TiltZ], lock),
                (&[Twist], spring),
                (&[Twist], self.motor()),
                (&[Twist], self.limit(half_turn)),
            ],
            JointKind::Slider => &[
                (&[Y, Z, Twist, TiltY, TiltZ], lock),
                (&[X], spring),
                (&[X], self.motor()),
                (&[X], self.limit(ENDLESS)),
            ],
            JointKind::ConeTwist => &[
                (&SHIFTS, lock),
                (&TURNS, spring),
                (&[Twist], self.motor()),
                (&[Twist], self.limit(half_turn)),
                (
                    &[Measure::Swing],
                    up_to(
                        self.get(JointParameter::Swing, half_turn / 4.0)
                            .min(half_turn),
                    ),
                ),
            ],
            JointKind::Weld => &[
                (&SHIFTS, spring.or(lock)),
                (
                    &TURNS,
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
                    self.set.get(Upper).and(up_to(self.get(Upper, ENDLESS))),
                ),
            ],
            JointKind::Wheel(wheel) => &[
                (&[X, Z, TiltY, TiltZ], lock),
                (&[Y], spring),
                (&[Y], self.limit(ENDLESS)),
                (&[Twist], Some(self.axle(wheel))),
            ],
            JointKind::Limb(turn) => {
                let rests = DQuat::from_rotation_arc(DVec3::X, self.joint.axis).inverse() * turn;
                let spring = |rest| self.spring([Stiffness, Damping], rest);
                &[
                    (&SHIFTS, lock),
                    (&[Twist], spring(rests.x)),
                    (&[TiltY], spring(rests.y)),
                    (&[TiltZ], spring(rests.z)),
                ]
            }
            JointKind::Rope => &[(&[Distance], up_to(self.get(Length, length)))],
        };
        let rows = laws.iter().flat_map(|&(measures, law)| {
            measures
                .iter()
                .filter_map(move |&measure| Some((measure, law?)))
        });
        let mut rows = Vec::from_iter(rows);
        rows.sort_by_key(|row| row.1 != Law::Lock);
        rows
    }

    fn spring(&self, [stiffness, damping]: [JointParameter; 2], rest: f64) -> Option<Law> {
        self.set
            .get(stiffness)
            .or(self.set.get(damping))
            .map(|_| Law::Spring {
                stiffness: self.get(stiffness, 0.0),
                damping: self.get(damping, 0.0),
                rest,
            })
    }

    /// With a strength and no speed it is friction.
    fn motor(&self) -> Option<Law> {
        let [speed, strength] = [JointParameter::MotorSpeed, JointParameter::MotorStrength];
        self.set
            .get(speed)
            .or(self.set.get(strength))
            .map(|_| Law::Motor {
                speed: self.get(speed, 0.0),
                strength: self.get(strength, ENDLESS).min(ENDLESS),
            })
    }

    fn limit(&self, widest: f64) -> Option<Law> {
        let [lower, upper] = [JointParameter::Lower, JointParameter::Upper];
        self.set.get(lower).or(self.set.get(upper)).map(|_| {
            // A hinge with no stop at half a turn would wrap round to its other limit.
            let [a, b] = [self.get(lower, -widest), self.get(upper, widest)]
                .map(|end| end.clamp(-0.995 * widest, 0.995 * widest));
            Law::Limit {
                lower: a.min(b),
                upper: a.max(b),
            }
        })
    }
}

//! Vehicles, trees and poles.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    Exactly, KeyedNumber, Vector,
    limits::{
        FRICTION, RIG_LENGTH, RIG_STRENGTH, SHARE, SWAY_DAMPING, SWAY_PERIOD, TRUNK_RADIUS,
        TRUNK_SEGMENTS, within,
    },
};

/// The value of an object's `vehicle`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
#[schemars(inline)]
pub enum VehicleOrType {
    Car(Exactly<true>),
    Type(VehicleType),
    Table(Box<Vehicle>),
}

/// A set of defaults for a vehicle.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline, extend("x-noun" = "type of vehicle"))]
pub enum VehicleType {
    Car,
    Van,
    Truck,
    Bus,
}

/// The wheels that an engine drives.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline, extend("x-noun" = "drive"))]
pub enum Drive {
    All,
    Front,
    Rear,
}

/// An object's `vehicle`. It faces +X. Where the object has a `mesh`, that gives the sizes and
/// colours. See `docs/street.md`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "vehicle")]
pub struct Vehicle {
    /// The kind of vehicle, which gives the defaults of the next six keys.
    pub r#type: VehicleType,
    /// The length, in metres. Default: 4.4 for a car.
    #[schemars(transform = within(RIG_LENGTH))]
    pub length: Option<f64>,
    /// The height, in metres. Default: 1.45 for a car.
    #[schemars(transform = within(RIG_LENGTH))]
    pub height: Option<f64>,
    /// The width, in metres. Default: 1.8 for a car.
    #[schemars(transform = within(RIG_LENGTH))]
    pub width: Option<f64>,
    /// The distance between the axles, in metres. Default: 2.65 for a car, scaled with `length`.
    #[schemars(transform = within(RIG_LENGTH))]
    pub wheelbase: Option<f64>,
    /// The radius of a wheel, in metres. Default: 0.32 for a car, scaled with its size.
    #[schemars(transform = within(1e-3..=100.0))]
    pub wheel_radius: Option<f64>,
    /// The sprung mass, in kilograms. Default: 1,300 for a car, scaled with its volume.
    #[schemars(transform = within(1e-3..=1e12))]
    pub mass: Option<f64>,
    /// How far a spring can shorten from its parked length, in metres. Default: 0.12, scaled with
    /// the vehicle's size.
    #[schemars(transform = within(0.0..=10.0))]
    pub travel: Option<f64>,
    /// The tyres' coefficient of friction.
    #[schemars(transform = within(FRICTION))]
    pub grip: f64,
    /// A factor on the force that tears off a wheel or a panel.
    #[schemars(transform = within(RIG_STRENGTH))]
    pub strength: f64,
    /// The mass of a wheel, in kilograms. Default: 2% of `mass`.
    #[schemars(transform = within(1e-3..=1e12))]
    pub wheel_mass: Option<f64>,
    /// The stiffness of each wheel's spring, in N/m. Default: gives a bounce of 1.5 Hz.
    #[schemars(transform = within(1e-3..=1e12))]
    pub stiffness: Option<f64>,
    /// The damping of each wheel's spring, in N·s/m. Default: 0.35 of critical damping.
    #[schemars(transform = within(0.0..=1e12))]
    pub damping: Option<f64>,
    /// Whether the springs start out loaded with the vehicle's weight.
    pub settled: bool,
    /// Linear `[r, g, b]` of the generated body. Default: by seed.
    #[schemars(transform = within(SHARE))]
    pub colour: Option<Vector>,
    /// The parts of the `mesh` that are wheels. Default: those with `wheel`, `tyre` or `tire` in
    /// their names.
    pub wheels: Option<PartNames>,
    /// The parts of the `mesh` that can tear off. `[]` is none. Default: doors, bumpers and the
    /// like, by their names.
    pub panels: Option<PartNames>,
    /// The axis of the `mesh` that points ahead. Default: `"x"` or `"z"`, whichever is longer.
    pub forward: Option<SignedAxis>,
    /// The wheels that the engine drives.
    pub drive: Drive,
    /// The speed that the engine aims for, in m/s. The vehicle starts at its first value. Default:
    /// it coasts.
    #[schemars(transform = within(-200.0..=200.0))]
    pub speed: Option<KeyedNumber>,
    /// The most that the engine gives, in m/s².
    #[schemars(transform = within(0.0..=1e3))]
    pub acceleration: f64,
    /// The steering angle, in degrees to the left.
    #[schemars(transform = within(-60.0..=60.0))]
    pub steering: KeyedNumber,
    /// How hard it brakes. Any braking cuts the engine. Default: 1, or 0 with a `speed` or
    /// `velocity`.
    #[schemars(transform = within(SHARE))]
    pub brake: Option<KeyedNumber>,
}

impl Default for Vehicle {
    fn default() -> Self {
        Self {
            r#type: VehicleType::Car,
            length: None,
            height: None,
            width: None,
            wheelbase: None,
            wheel_radius: None,
            mass: None,
            travel: None,
            grip: 1.2,
            strength: 1.0,
            wheel_mass: None,
            stiffness: None,
            damping: None,
            settled: true,
            colour: None,
            wheels: None,
            panels: None,
            forward: None,
            drive: Drive::All,
            speed: None,
            acceleration: 3.0,
            steering: KeyedNumber::Constant(0.0),
            brake: None,
        }
    }
}

/// A part's name, or a list of them that may be empty.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
#[schemars(inline, extend("x-expected" = "a list of parts' names"))]
pub enum PartNames {
    One(String),
    List(Vec<String>),
}

/// An object's `tree`. Where the object has a `mesh`, that gives the defaults of the first four
/// keys. See `docs/street.md`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "tree")]
pub struct Tree {
    /// The height, in metres. Default: 8.
    #[schemars(transform = within(RIG_LENGTH))]
    pub height: Option<f64>,
    /// The trunk's radius at its foot, in metres. Default: `height` / 42.
    #[schemars(transform = within(TRUNK_RADIUS))]
    pub radius: Option<f64>,
    /// The crown's width, in metres. Default: 0.62 × `height`.
    #[schemars(transform = within(RIG_LENGTH))]
    pub width: Option<f64>,
    /// The share of the height that has no branches. Default: 0.35.
    #[schemars(transform = within(0.05..=0.9))]
    pub clear: Option<f64>,
    /// The number of rigid segments in the trunk.
    #[schemars(transform = within(TRUNK_SEGMENTS))]
    pub segments: usize,
    /// The number of branches. Each is two segments.
    #[schemars(transform = within(0..=40))]
    pub branches: usize,
    /// The period of the sway, in seconds. Default: 0.55 × √`height`.
    #[schemars(transform = within(SWAY_PERIOD))]
    pub period: Option<f64>,
    /// The damping ratio.
    #[schemars(transform = within(SWAY_DAMPING))]
    pub damping: f64,
    /// A factor on the bend and the force at which a joint snaps.
    #[schemars(transform = within(RIG_STRENGTH))]
    pub strength: f64,
    /// Linear `[r, g, b]` of the generated leaves. Default: by seed.
    #[schemars(transform = within(SHARE))]
    pub colour: Option<Vector>,
}

impl Default for Tree {
    fn default() -> Self {
        Self {
            height: None,
            radius: None,
            width: None,
            clear: None,
            segments: 6,
            branches: 9,
            period: None,
            damping: 0.12,
            strength: 1.0,
            colour: None,
        }
    }
}

/// An object's `pole`. See `docs/street.md`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "pole")]
pub struct Pole {
    /// The height, in metres. Default: 7, or that of the `mesh`.
    #[schemars(transform = within(RIG_LENGTH))]
    pub height: Option<f64>,
    /// The radius at the foot, in metres. Default: `height` / 70.
    #[schemars(transform = within(TRUNK_RADIUS))]
    pub radius: Option<f64>,
    /// Adds a lamp on an arm that reaches along +X.
    pub lamp: bool,
    /// The length of that arm, in metres. Default: 0.22 × `height`.
    #[schemars(transform = within(RIG_LENGTH))]
    pub arm: Option<f64>,
    /// The number of rigid segments.
    #[schemars(transform = within(TRUNK_SEGMENTS))]
    pub segments: usize,
    /// The period of the sway, in seconds. Default: 0.25 × √`height`.
    #[schemars(transform = within(SWAY_PERIOD))]
    pub period: Option<f64>,
    /// The damping ratio.
    #[schemars(transform = within(SWAY_DAMPING))]
    pub damping: f64,
    /// A factor on the bend and the force at which a joint snaps.
    #[schemars(transform = within(RIG_STRENGTH))]
    pub strength: f64,
    /// Linear `[r, g, b]` of the generated pole. Default: grey.
    #[schemars(transform = within(SHARE))]
    pub colour: Option<Vector>,
}

impl Default for Pole {
    fn default() -> Self {
        Self {
            height: None,
            radius: None,
            lamp: false,
            arm: None,
            segments: 4,
            period: None,
            damping: 0.05,
            strength: 1.0,
            colour: None,
        }
    }
}

/// An axis of a mesh file, with its direction.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline, extend("x-noun" = "axis"))]
pub enum SignedAxis {
    X,
    #[serde(rename = "-x")]
    NegativeX,
    Y,
    #[serde(rename = "-y")]
    NegativeY,
    Z,
    #[serde(rename = "-z")]
    NegativeZ,
}

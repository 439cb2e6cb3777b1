//! Keyed motion, forces and sinks.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    KeyedNumber, KeyedVector, OrFalse, Region, Selection, Vector,
    limits::{ANGLE, FOR_EVER, IMPULSE, POSITION, SHARE, SIZE, SPEED, TIME, within},
};

/// The `release` of an object or an animation. The first of these conditions hands a piece over to
/// the simulation. See `docs/directing.md`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "release")]
pub struct Release {
    /// Releases at this many seconds.
    #[schemars(transform = within(TIME))]
    pub time: Option<f64>,
    /// Releases when a collision is about to give more than this many newton seconds.
    #[schemars(transform = within(IMPULSE))]
    pub impulse: Option<f64>,
    /// Releases each piece when this region reaches its centre.
    pub region: Option<Region>,
}

/// The keys that say how pieces move: either `position` and `rotation`, or a `file`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Motion {
    /// The place of a pivot that carries the pieces from where they are at time 0. Default: their
    /// centre of mass.
    #[schemars(transform = within(POSITION))]
    pub position: Option<KeyedVector>,
    /// The rotation of that pivot, in degrees about X, then Y, then Z.
    #[schemars(transform = within(ANGLE))]
    pub rotation: Option<KeyedVector>,
    /// An animated file, in place of `position` and `rotation`. Each piece follows the node that has its
    /// name, or its part's or object's.
    pub file: Option<String>,
    /// The name of one node in that file, for all the pieces to follow.
    pub node: Option<String>,
    /// The name of the clip in that file that plays. Default: the first, with any that animate other things.
    pub clip: Option<String>,
}

/// An `[animation.NAME]` table. It makes the chosen pieces kinematic, and drops their bonds to all
/// others. See `docs/directing.md`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "animation")]
pub struct Animation {
    #[serde(flatten)]
    pub selection: Selection,
    #[serde(flatten)]
    pub motion: Motion,
    /// When the pieces are handed over to the simulation. Default: never.
    pub release: Option<OrFalse<Release>>,
}

/// A `[guide.NAME]` table. It pulls simulated pieces toward an animation, while they go on
/// colliding and breaking. See `docs/directing.md`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "guide")]
pub struct Guide {
    #[serde(flatten)]
    pub selection: Selection,
    #[serde(flatten)]
    pub motion: Motion,
    /// The share of the weight that the guide bears. It is also a damped spring of 40 times this
    /// many radians per second.
    #[schemars(transform = within(SHARE))]
    pub strength: KeyedNumber,
    /// The guide lets go for good of a body that is further from its target than this many metres.
    #[schemars(transform = within(0.0..=1e30))]
    pub limit: Option<f64>,
}

impl Default for Guide {
    fn default() -> Self {
        Self {
            selection: Selection::default(),
            motion: Motion::default(),
            strength: KeyedNumber::Constant(1.0),
            limit: None,
        }
    }
}

/// A `[force.NAME]` table. Its `type` says which keys it takes. See `docs/directing.md`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
#[schemars(rename = "force", extend("x-noun" = "type of force"))]
#[schemars(extend("x-missing" = "give this force a `type`: one of burst, wind, shake"))]
pub enum Force {
    Burst(Burst),
    Wind(Wind),
    Shake(Shake),
}

/// A force of `type = "burst"`, which throws pieces away from a point.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "burst")]
pub struct Burst {
    #[serde(flatten)]
    pub selection: Selection,
    /// The centre of the burst.
    #[serde(default)]
    #[schemars(transform = within(POSITION))]
    pub position: Vector,
    /// How far the burst reaches, in metres.
    #[schemars(transform = within(SIZE))]
    #[schemars(extend("x-missing" = "give it `radius`, how far it reaches"))]
    pub radius: f64,
    /// The speed that a loose piece gets at the centre, in m/s, whatever it weighs. A negative one
    /// pulls.
    #[schemars(transform = within(SPEED))]
    #[schemars(extend("x-missing" = "give it `speed`, in metres a second at its centre"))]
    pub speed: f64,
    /// The speed fades as `(1 - distance / radius) ^ falloff`.
    #[serde(default = "Burst::default_falloff")]
    #[schemars(transform = within(0.0..=100.0))]
    pub falloff: f64,
    /// The time at which the burst begins, in seconds.
    #[serde(default)]
    #[schemars(transform = within(TIME))]
    pub start: f64,
    /// How long the burst lasts, in seconds. A shorter one loads bonds harder.
    #[serde(default = "Burst::default_duration")]
    #[schemars(transform = within(1e-4..=100.0))]
    pub duration: f64,
}

impl Burst {
    pub fn default_falloff() -> f64 {
        2.0
    }

    pub fn default_duration() -> f64 {
        0.05
    }
}

/// A force of `type = "wind"`, which presses on every face that no bond covers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "wind")]
pub struct Wind {
    #[serde(flatten)]
    pub selection: Selection,
    /// The mean velocity of the air, in m/s.
    #[schemars(transform = within(SPEED))]
    pub velocity: KeyedVector,
    /// The typical speed of gusts, in m/s.
    #[schemars(transform = within(0.0..=1e4))]
    pub turbulence: KeyedNumber,
    /// The width of the largest gusts, in metres.
    #[schemars(transform = within(SIZE))]
    pub size: f64,
    /// The drag coefficient of pieces. With 0 the wind moves only particles.
    #[schemars(transform = within(0.0..=1e6))]
    pub drag: f64,
}

impl Default for Wind {
    fn default() -> Self {
        Self {
            selection: Selection::default(),
            velocity: KeyedVector::default(),
            turbulence: KeyedNumber::Constant(0.0),
            size: 10.0,
            drag: 1.1,
        }
    }
}

/// A force of `type = "shake"`, which shakes the ground with all that is fixed, anchored or keyed.
/// A shake takes either a `file` and its `scale`, or an `amplitude` and the three keys after it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "shake")]
pub struct Shake {
    /// The time at which the shaking begins, in seconds.
    #[schemars(transform = within(TIME))]
    pub start: f64,
    /// A CSV record with a `time` column, and accelerations in `x`, `y` or `z`.
    pub file: Option<String>,
    /// A factor on the record's accelerations.
    #[schemars(transform = within(-1e6..=1e6), extend("default" = Shake::DEFAULT_SCALE))]
    pub scale: Option<f64>,
    /// The amplitude of a sine along each axis, in metres.
    #[schemars(transform = within(-100.0..=100.0))]
    pub amplitude: Option<KeyedVector>,
    /// The frequency of the sine, in hertz.
    #[schemars(transform = within(0.01..=50.0), extend("default" = Shake::DEFAULT_FREQUENCY))]
    pub frequency: Option<f64>,
    /// A roughness of 1 turns the sine into seeded noise.
    #[schemars(transform = within(SHARE), extend("default" = Shake::DEFAULT_ROUGHNESS))]
    pub roughness: Option<f64>,
    /// How long the shaking lasts, in seconds.
    #[schemars(transform = within(1e-3..=FOR_EVER), extend("default" = Shake::DEFAULT_DURATION))]
    pub duration: Option<f64>,
}

impl Shake {
    pub const DEFAULT_SCALE: f64 = 1.0;
    pub const DEFAULT_FREQUENCY: f64 = 1.5;
    pub const DEFAULT_ROUGHNESS: f64 = 0.0;
    pub const DEFAULT_DURATION: f64 = FOR_EVER;
}

/// A `[sink.NAME]` table. It removes the loose bodies whose centres are in its region at the end of
/// a frame. See `docs/directing.md`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "sink")]
pub struct Sink {
    #[serde(flatten)]
    pub selection: Selection,
    #[serde(flatten)]
    pub region: Region,
    /// Removes the bodies outside the region instead.
    pub outside: bool,
    /// The sink does nothing before this many seconds.
    #[schemars(transform = within(TIME))]
    pub start: f64,
}

//! Other bakes that a scene places.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    Names, OrFalse, Polyline, Scatter, Vector,
    limits::{ANGLE, ELEMENT_START, PLAYBACK_RATE, POSITION, within},
};

/// An `[element.NAME]` table: a bake that is played back, from a `cache` or a `scene`. See
/// `docs/library.md`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "element")]
pub struct Element {
    /// The folder of a bake. It is never baked over.
    pub cache: Option<String>,
    /// The scene file to bake the element from, where its cache is missing.
    pub scene: Option<String>,
    /// `"KEY=VALUE"` overrides for that scene.
    #[schemars(extend("x-expected" = "a list of \"KEY=VALUE\""))]
    pub set: Option<Names>,
    /// Bakes that scene with the seeds 1 to this, as `NAME.1` and so on. `NAME` draws one of them
    /// by seed.
    #[schemars(transform = within(1..=1000))]
    pub variants: Option<u32>,
}

/// An axis of the world.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline, extend("x-noun" = "axis"))]
pub enum Axis {
    X,
    Y,
    Z,
}

/// A `[place.NAME]` table, which places a copy of an element. See `docs/library.md`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "place")]
pub struct Place {
    /// The element's name, or a list of names to draw from. Default: required.
    #[schemars(extend("x-expected" = "an element's name, or a list of them"))]
    pub element: Option<Names>,
    /// The place of the element's origin.
    #[schemars(transform = within(POSITION))]
    pub position: Vector,
    /// Degrees about the world's X, then Y, then Z.
    #[schemars(transform = within(ANGLE))]
    pub rotation: Vector,
    /// The axis that is mirrored, before the rotation.
    pub mirror: Option<OrFalse<Axis>>,
    /// The time of the element's frame 0, in seconds.
    #[schemars(transform = within(ELEMENT_START))]
    pub start: f64,
    /// The rate of playback. 2 is twice as fast.
    #[schemars(transform = within(PLAYBACK_RATE))]
    pub time_scale: f64,
    /// Cuts a hole in the ground under the element.
    pub opens_ground: bool,
    /// Places many copies along a curve or over an area.
    pub scatter: Option<OrFalse<Scatter>>,
}

impl Default for Place {
    fn default() -> Self {
        Self {
            element: None,
            position: [0.0; 3],
            rotation: [0.0; 3],
            mirror: None,
            start: 0.0,
            time_scale: 1.0,
            opens_ground: false,
            scatter: None,
        }
    }
}

/// A `[fissure.NAME]` table, which lays elements along a curve as tiles. See `docs/library.md`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "fissure")]
pub struct Fissure {
    /// The curve, which is divided evenly into segments of about one tile's length.
    #[schemars(extend("x-missing" = "give it a `curve`: a list of points, or an OBJ polyline"))]
    pub curve: Polyline,
    /// The elements that each segment draws from. Default: all.
    #[schemars(extend("x-expected" = "an element's name, or a list of them"))]
    pub elements: Option<Names>,
    /// An element's name for each segment from the first, or `"*"` to draw one.
    #[schemars(length(min = 1), extend("x-expected" = "a list of elements' names"))]
    pub segments: Option<Vec<Names>>,
    /// How fast the collapse travels along the curve, in m/s.
    #[serde(default = "Fissure::default_speed")]
    #[schemars(transform = within(1e-3..=1e9))]
    pub speed: f64,
    /// The time at which the first tile begins, in seconds.
    #[serde(default)]
    #[schemars(transform = within(ELEMENT_START))]
    pub start: f64,
    /// The rate of playback of each tile.
    #[serde(default = "Fissure::default_time_scale")]
    #[schemars(transform = within(PLAYBACK_RATE))]
    pub time_scale: f64,
    /// Whether tiles are mirrored at random, from side to side.
    #[serde(default = "Fissure::default_mirror")]
    pub mirror: bool,
    /// Cuts a hole in the ground under the tiles.
    #[serde(default = "Fissure::default_opens_ground")]
    pub opens_ground: bool,
}

impl Fissure {
    pub fn default_speed() -> f64 {
        10.0
    }

    pub fn default_time_scale() -> f64 {
        1.0
    }

    pub fn default_mirror() -> bool {
        true
    }

    pub fn default_opens_ground() -> bool {
        true
    }
}

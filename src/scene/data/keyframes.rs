//! Values that change with time or place.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    Vector,
    limits::{NOISE_SIZE, SHARE, TIME, within},
};

/// A number, or keyframes of one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
#[schemars(inline)]
pub enum KeyedNumber {
    Constant(f64),
    Keys(NumberKeys),
}

/// A vector, or keyframes of one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
#[schemars(inline)]
pub enum KeyedVector {
    Constant(Vector),
    Keys(VectorKeys),
}

/// A parameter of bonds or joints: a number, or a table with keyframes or noise.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
#[schemars(inline)]
pub enum Varying {
    Constant(f64),
    Table(Variation),
}

/// A number that changes with time. See `docs/rigging.md`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "number_keys", extend("x-expected" = "{ keys = [[SECONDS, VALUE], ...] }"))]
pub struct NumberKeys {
    /// `[seconds, value]` pairs in order of time. The first and last values hold before and after.
    /// Two keys at one time make a jump.
    #[schemars(length(min = 1))]
    #[schemars(extend("x-expected" = "a list of keys, each [SECONDS, VALUE]", "x-missing" = "expected a number, or { keys = [[SECONDS, VALUE], ...] }, found a table"))]
    pub keys: Vec<Keyframe<f64>>,
    /// Joins the keys by a smooth curve, in place of straight lines.
    #[serde(default)]
    pub smooth: bool,
}

/// A vector that changes with time. See `docs/directing.md`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "vector_keys", extend("x-expected" = "{ keys = [[SECONDS, [x, y, z]], ...] }"))]
pub struct VectorKeys {
    /// `[seconds, [x, y, z]]` pairs in order of time.
    #[schemars(length(min = 1))]
    #[schemars(extend("x-expected" = "a list of keys, each [SECONDS, VALUE]", "x-missing" = "expected [x, y, z], or { keys = [[SECONDS, [x, y, z]], ...] }, found a table"))]
    pub keys: Vec<Keyframe<Vector>>,
    /// Joins the keys by a smooth curve, in place of straight lines.
    #[serde(default)]
    pub smooth: bool,
}

/// A parameter of bonds or joints that changes with time or place. See `docs/rigging.md`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "variation", extend("x-expected" = "{ keys = [[SECONDS, VALUE], ...] }"))]
pub struct Variation {
    /// The value that `noise` varies. Default: each bond's own.
    pub value: Option<f64>,
    /// `[seconds, value]` pairs in order of time, in place of `value`.
    #[schemars(length(min = 1), extend("x-expected" = "a list of keys, each [SECONDS, VALUE]"))]
    pub keys: Option<Vec<Keyframe<f64>>>,
    /// Joins the keys by a smooth curve, in place of straight lines.
    pub smooth: bool,
    /// Gives each bond or joint a seeded factor within 1 ± this.
    #[schemars(transform = within(SHARE))]
    pub noise: Option<f64>,
    /// The width of the noise's patches, in metres. Default: no patches.
    #[schemars(transform = within(NOISE_SIZE))]
    pub noise_size: Option<f64>,
}

/// A time in seconds, and the value at that time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(inline, extend("x-expected" = "[SECONDS, VALUE]"))]
pub struct Keyframe<T>(#[schemars(transform = within(TIME))] pub f64, pub T);

impl Default for KeyedVector {
    fn default() -> Self {
        Self::Constant([0.0; 3])
    }
}

//! Layers and debris.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    Interval, Names, OneOrList, Selection, Vector,
    limits::{
        EMISSION_RATE, FOR_EVER, FRICTION, IMPULSE, MAX_PARTICLES, SHARE, SIZE, SPEED, within,
    },
};

/// A `[layer.NAME]` table. A layer is one simulation, which collides with the cached motion of all
/// before it. A piece goes to the last layer that chooses it, or else to `main`. See
/// `docs/layers.md`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "layer")]
pub struct Layer {
    #[serde(flatten)]
    pub selection: Selection,
    /// Chooses only pieces that can move, and whose volume is that of a cube with at most this
    /// edge, in metres.
    #[schemars(transform = within(SIZE))]
    pub max_size: Option<f64>,
    /// The layers that this one must follow.
    #[schemars(extend("x-expected" = "a list of layers' names"))]
    pub after: Option<Names>,
}

/// A look, and a set of defaults, for debris.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline, extend("x-noun" = "type of debris"))]
pub enum DebrisType {
    Chips,
    Shards,
    Dust,
}

/// What makes debris: broken bonds, broken joints, or impacts.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline, extend("x-noun" = "event"))]
pub enum Event {
    Bonds,
    Joints,
    Impacts,
}

/// How a piece's contact impulses in one frame are summed up.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline, extend("x-noun" = "measure"))]
pub enum Measure {
    Max,
    Total,
}

/// A `[debris.NAME]` table, which turns the breaks and impacts of the chosen pieces into particles.
/// Three defaults are those of chips, shards and dust. Without a `size`, those of chips and dust are scaled to what breaks. See `docs/debris.md`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "debris")]
pub struct Debris {
    /// The look of the debris, which also gives the defaults below.
    pub r#type: DebrisType,
    #[serde(flatten)]
    pub selection: Selection,
    /// Makes rigid bodies in this layer, in place of particles. By default they are a twentieth as
    /// many, at most 20,000, of 0.08 to 0.3 m.
    pub layer: Option<String>,
    /// The events that make debris.
    #[schemars(extend("x-expected" = "a list out of \"bonds\", \"joints\" and \"impacts\""))]
    pub on: OneOrList<Event>,
    /// The least impulse that counts as an impact, in newton seconds.
    #[schemars(transform = within(IMPULSE))]
    pub impulse: f64,
    /// Whether `impulse` is compared with a piece's largest impulse in a frame, or with their
    /// total.
    pub measure: Measure,
    /// Particles per m² of a broken bond. Default: 40, 1000, 6.
    #[schemars(transform = within(EMISSION_RATE))]
    pub per_area: Option<f64>,
    /// Particles per kilojoule of an impact. Default: 0.2, 20, 0.03.
    #[schemars(transform = within(EMISSION_RATE))]
    pub per_energy: Option<f64>,
    /// Particles per broken joint. Default: 20, 20, 3.
    #[schemars(transform = within(EMISSION_RATE))]
    pub per_joint: Option<f64>,
    /// The emitter stops when it has made this many. Default: 5,000,000.
    #[schemars(transform = within(0..=MAX_PARTICLES))]
    pub most: Option<u32>,
    /// The width of a particle, in metres. Default: `[0.03, 0.2]`; `[0.4, 1.5]` for dust.
    #[schemars(transform = within(SIZE))]
    pub size: Option<Interval>,
    /// The number of particles that are wider than a size falls by this power of it.
    #[schemars(transform = within(0.01..=20.0))]
    pub size_power: f64,
    /// How fast a particle widens, in m/s. Default: 0, 0, 0.4.
    #[schemars(transform = within(0.0..=1e3))]
    pub growth: Option<f64>,
    /// The most that is added at random to the event's velocity, in m/s. Default: 3, 2, 3.
    #[schemars(transform = within(0.0..=1e4))]
    pub speed: Option<f64>,
    /// The highest angular speed, in degrees per second. Default: 688, 688, 0.
    #[schemars(transform = within(0.0..=1e6))]
    pub spin: Option<f64>,
    /// The rate per second at which the smallest particles take on the air's velocity. Default:
    /// 0.2, 0.6, 3.
    #[schemars(transform = within(0.0..=1e4))]
    pub drag: Option<f64>,
    /// A factor on the scene's gravity. Default: 1, 1, 0.02.
    #[schemars(transform = within(-100.0..=100.0))]
    pub gravity: Option<f64>,
    /// A velocity that is added to the scene's winds, in m/s.
    #[schemars(transform = within(SPEED))]
    pub wind: Vector,
    /// How long a particle lives, in seconds. Default: for ever; `[2, 6]` for dust.
    #[schemars(transform = within(1e-3..=FOR_EVER))]
    pub lifetime: Option<Interval>,
    /// The coefficient of restitution. Default: 0.25, 0.25, 0.
    #[schemars(transform = within(SHARE))]
    pub restitution: Option<f64>,
    /// The coefficient of friction. Default: 0.7, 0.4, 0.
    #[schemars(transform = within(FRICTION))]
    pub friction: Option<f64>,
    /// Linear `[r, g, b]`. Default: that of the chosen pieces; grey for dust.
    #[schemars(transform = within(SHARE))]
    pub colour: Option<Vector>,
    /// The opacity of a fresh puff of dust. Default: 0.2.
    #[schemars(transform = within(SHARE))]
    pub opacity: Option<f64>,
}

impl Default for Debris {
    fn default() -> Self {
        Self {
            r#type: DebrisType::Chips,
            selection: Selection::default(),
            layer: None,
            on: OneOrList::List(vec![Event::Bonds, Event::Joints]),
            impulse: 0.0,
            measure: Measure::Max,
            per_area: None,
            per_energy: None,
            per_joint: None,
            most: None,
            size: None,
            size_power: 2.0,
            growth: None,
            speed: None,
            spin: None,
            drag: None,
            gravity: None,
            wind: [0.0; 3],
            lifetime: None,
            restitution: None,
            friction: None,
            colour: None,
            opacity: None,
        }
    }
}

//! Rules and tables that change the attributes of pieces, bonds and joints.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    Interval, Named, Selection, StaticRegion,
    limits::{NOISE_SIZE, within},
};

/// The things that have attributes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline, extend("x-noun" = "kind of point"))]
pub enum PointKind {
    Pieces,
    Bonds,
    Joints,
}

/// A `[rule.NAME]` table. Its `set`, `scale` and `noise` act in that order, and rules act in order
/// of name. See `docs/tables.md`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "rule")]
pub struct PointRule {
    /// What the rule changes. A bond or a joint is chosen with either of its pieces.
    pub of: PointKind,
    #[serde(flatten)]
    pub selection: Selection,
    /// Chooses the pieces whose size lies in `[least, most]`, in metres.
    #[schemars(extend("x-expected" = "[LEAST, MOST]"))]
    pub size: Option<[f64; 2]>,
    #[serde(flatten)]
    pub region: StaticRegion,
    /// Chooses the points whose attributes have these values, or lie in these `[least, most]`
    /// ranges.
    #[serde(skip_serializing_if = "Named::is_empty")]
    #[schemars(extend("x-expected" = "attributes with their values, such as { friction = 0.5 }"))]
    pub r#where: Named<Condition>,
    /// Attributes with their new values. An unknown name makes an attribute of your own.
    #[schemars(extend("x-expected" = "attributes with their values, such as { friction = 0.5 }"))]
    pub set: Option<Named<AttributeValue>>,
    /// Attributes with a factor for each.
    #[schemars(transform = within(-1e12..=1e12))]
    #[schemars(extend("x-expected" = "attributes with their values, such as { friction = 0.5 }"))]
    pub scale: Option<Named<f64>>,
    /// Attributes with the amount by which a seeded factor may differ from 1.
    #[schemars(transform = within(0.0..=1e6))]
    #[schemars(extend("x-expected" = "attributes with their values, such as { friction = 0.5 }"))]
    pub noise: Option<Named<f64>>,
    /// The width of the noise's patches, in metres. Default: no patches.
    #[schemars(transform = within(NOISE_SIZE))]
    pub noise_size: Option<f64>,
}

impl Default for PointRule {
    fn default() -> Self {
        Self {
            of: PointKind::Pieces,
            selection: Selection::default(),
            size: None,
            region: StaticRegion::default(),
            r#where: Named::default(),
            set: None,
            scale: None,
            noise: None,
            noise_size: None,
        }
    }
}

/// The value of an attribute. `true` and `false` are 1 and 0.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
#[schemars(inline)]
pub enum AttributeValue {
    Number(f64),
    Text(String),
    Flag(bool),
}

/// What an attribute must be for a rule to choose its point.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
#[schemars(inline)]
pub enum Condition {
    Within(Interval),
    Text(String),
    Flag(bool),
}

/// The `[tables]` table. `spalt tables` writes these files for editing. See `docs/tables.md`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "tables")]
pub struct PointTables {
    /// A CSV file of edits to pieces.
    pub pieces: Option<String>,
    /// A CSV file of edits to bonds.
    pub bonds: Option<String>,
    /// A CSV file of edits to joints, and of new joints.
    pub joints: Option<String>,
}

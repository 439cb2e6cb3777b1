//! The keys that choose pieces, or a part of the world.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    KeyedNumber, KeyedVector, Names, Vector,
    limits::{ANGLE, CORNER, EXTENT, POSITION, within},
};

/// The keys with which a table chooses its pieces.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Selection {
    /// Chooses objects by name, or single pieces such as `"wall/12"`. Default: all.
    #[schemars(extend("x-expected" = "a list of objects' names, such as [\"wall\", \"roof\"]"))]
    pub objects: Option<Names>,
    /// Chooses the nodes or groups of a mesh file, or a building's parts, by name. Default: all.
    #[schemars(extend("x-expected" = "a list of parts' names, such as [\"column\"]"))]
    pub parts: Option<Names>,
    /// Chooses the pieces that are made of these materials. Default: all.
    #[schemars(extend("x-expected" = "a list of materials' names, such as [\"glass\"]"))]
    pub materials: Option<Names>,
}

/// A box or a sphere that does not move. One with neither shape is everywhere.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct StaticRegion {
    /// The region as a box: its full sizes, or its corners. Default: everywhere.
    pub r#box: Option<BoxShape>,
    /// The region as a sphere: its radius.
    #[schemars(transform = within(EXTENT))]
    pub sphere: Option<f64>,
    /// The place of the box or sphere.
    #[schemars(transform = within(POSITION))]
    pub position: Vector,
    /// The rotation of the box, in degrees about X, then Y, then Z.
    #[schemars(transform = within(ANGLE))]
    pub rotation: Vector,
}

/// A `box`, a `sphere` or a `mesh` that may move. See `docs/directing.md`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "region")]
pub struct Region {
    /// The region as a box: its full sizes, or its corners.
    pub r#box: Option<BoxShape>,
    /// The region as a sphere: its radius.
    #[schemars(transform = within(EXTENT))]
    pub sphere: Option<KeyedNumber>,
    /// The region as the inside of a mesh file, which moves as that animates it.
    pub mesh: Option<String>,
    /// The name of the clip in that file that plays. Default: the first, with any that animate other things.
    pub clip: Option<String>,
    /// The place of the box or sphere.
    #[schemars(transform = within(POSITION))]
    pub position: KeyedVector,
    /// The rotation of the box, in degrees about X, then Y, then Z.
    #[schemars(transform = within(ANGLE))]
    pub rotation: KeyedVector,
}

/// A box by its full sizes around the origin, or by its corners.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
#[schemars(inline)]
pub enum BoxShape {
    Size(#[schemars(transform = within(EXTENT))] Vector),
    Corners(Corners),
}

/// An axis-aligned box, by its corners.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "corners")]
pub struct Corners {
    /// The corner with the lowest coordinates.
    #[schemars(transform = within(CORNER))]
    #[schemars(extend("x-missing" = "give both corners: { min = [x, y, z], max = [x, y, z] }"))]
    pub min: Vector,
    /// The corner with the highest coordinates.
    #[schemars(transform = within(CORNER))]
    #[schemars(extend("x-missing" = "give both corners: { min = [x, y, z], max = [x, y, z] }"))]
    pub max: Vector,
}

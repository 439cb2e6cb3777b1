//! Objects, and how their meshes are read and repaired.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    Corners, DEFAULT_GAP, Detail, Exactly, FRAME_MATERIAL, Fracture, Interval, KeyedVector, Named,
    Names, OneOrList, OrFalse, OrTrue, Point, Pole, Polyline, Release, Toggle, Tree, Vector,
    VehicleOrType,
    limits::{
        ANGLE, FRAME_SPAN, GAP, MAX_COPIES, MAX_PIECES, POSITION, REPAIR_LENGTH, SCALE, SIZE,
        SPEED, within,
    },
};

/// An `[object.NAME]` table. It has exactly one shape: a `mesh`, `box`, `sphere`, `building`,
/// `vehicle`, `tree` or `pole`. The shape is scaled, cut, rotated and then moved. See
/// `docs/scene.md`, `docs/meshes.md` and `docs/directing.md`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "object")]
pub struct Object {
    /// A USD, Alembic, FBX, glTF, OBJ, STL or PLY file, relative to the scene file. A vehicle, tree or
    /// pole takes it as its model.
    pub mesh: Option<String>,
    /// The full sizes of a box.
    #[schemars(transform = within(SIZE))]
    pub r#box: Option<Vector>,
    /// The radius of a sphere.
    #[schemars(transform = within(SIZE))]
    pub sphere: Option<f64>,
    /// A generated building.
    pub building: Option<Building>,
    /// A vehicle. `true` is a car.
    pub vehicle: Option<VehicleOrType>,
    /// A tree that sways and snaps.
    pub tree: Option<OrTrue<Tree>>,
    /// A pole or lamp post that sways and snaps.
    pub pole: Option<OrTrue<Pole>>,
    /// Replaces the object with seeded copies along a curve or over an area.
    pub scatter: Option<OrFalse<Scatter>>,
    /// The name of the object's material. Default: `"concrete"`; `"reinforced_concrete"` for a
    /// building, `"wood"` for a tree, `"steel"` for other rigs.
    pub material: Option<String>,
    /// The place of the shape's own origin, which is the centre of a box or sphere.
    #[schemars(transform = within(POSITION))]
    pub position: KeyedVector,
    /// Degrees about the world's X, then Y, then Z.
    #[schemars(transform = within(ANGLE))]
    pub rotation: KeyedVector,
    /// One factor, or one for each axis. A negative factor in the list mirrors that axis.
    pub scale: Scale,
    /// The unit of length in the mesh file. Default: what a USD or FBX file states, else `"m"`.
    pub units: Option<Unit>,
    /// The axis that points up in the mesh file. Default: what a USD or FBX file states, else `"y"`.
    pub up: Option<UpAxis>,
    /// How the object is cut. Default: one piece.
    pub fracture: Option<OrFalse<Box<Fracture>>>,
    /// Cuts single pieces again during the bake, where they are overloaded. Default: `true` for a building,
    /// else `false`.
    pub shatter: Option<Toggle<Shatter>>,
    /// Reinforcing bars that show where the concrete breaks. Default: `true` for a reinforced material, but `false` for
    /// a building or with an `interior`.
    pub bars: Option<Toggle<Bars>>,
    /// Rough inner faces and jagged cracks. Default: `false`.
    pub detail: Option<Toggle<Detail>>,
    /// Hollows a building's skin, and fits slabs, columns and a core inside. Default: `false`.
    pub interior: Option<Toggle<Interior>>,
    #[serde(flatten)]
    pub repair: Repair,
    /// Rules that give parts of the mesh their own treatment.
    #[serde(skip_serializing_if = "Named::is_empty")]
    #[schemars(extend("x-expected" = "named tables, such as [object.NAME.rule.glazing]"))]
    pub rule: Named<PartRule>,
    /// A mesh file that is drawn in place of the simulated pieces.
    pub render_mesh: Option<String>,
    /// How the parts of `render_mesh` find their pieces. `"auto"` goes by name where one fits, and
    /// otherwise by position.
    pub r#match: Match,
    /// Whether the object's pieces are bonded to each other.
    #[schemars(extend("default" = Object::DEFAULT_BONDS))]
    pub bonds: Option<bool>,
    /// Groups of pieces with stronger bonds inside. Default: `true` for a building or with an
    /// `interior`, else `false`.
    pub chunks: Option<Toggle<Chunks>>,
    /// Makes a static body, which never moves or breaks.
    pub fixed: bool,
    /// Holds the object: bonds it to the ground or to another object, or fixes the pieces in a box.
    /// Default: `"ground"` for a building, else `false`.
    #[schemars(extend("x-expected" = "\"ground\" or { min = [x, y, z], max = [x, y, z] }"))]
    pub anchor: Option<Anchor>,
    /// Whether the object moves and deforms as its `mesh` file animates it.
    pub animation: bool,
    /// The name of the clip that plays. Default: the first, with any that animate other things.
    pub clip: Option<String>,
    /// Holds the object still, or on its keys, until it is handed over to the simulation.
    pub release: Option<OrFalse<Release>>,
    /// Puts springs between the object's storeys, so that it sways. Default: `false`.
    pub flex: Option<Toggle<Flex>>,
    /// The velocity at frame 0, in m/s.
    #[schemars(transform = within(SPEED), extend("default" = Object::DEFAULT_VELOCITY))]
    pub velocity: Option<Vector>,
    /// The angular velocity at frame 0, in degrees per second about the centre of mass.
    #[schemars(transform = within(-1e7..=1e7))]
    pub spin: Vector,
}

impl Default for Object {
    fn default() -> Self {
        Self {
            mesh: None,
            r#box: None,
            sphere: None,
            building: None,
            vehicle: None,
            tree: None,
            pole: None,
            scatter: None,
            material: None,
            position: KeyedVector::default(),
            rotation: KeyedVector::default(),
            scale: Scale::Uniform(1.0),
            units: None,
            up: None,
            fracture: None,
            shatter: None,
            bars: None,
            detail: None,
            interior: None,
            repair: Repair::default(),
            rule: Named::default(),
            render_mesh: None,
            r#match: Match::Auto,
            bonds: None,
            chunks: None,
            fixed: false,
            anchor: None,
            animation: false,
            clip: None,
            release: None,
            flex: None,
            velocity: None,
            spin: [0.0; 3],
        }
    }
}

impl Object {
    pub const DEFAULT_BONDS: bool = true;
    pub const DEFAULT_VELOCITY: Vector = [0.0; 3];
}

/// The value of an object's `scale`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
#[schemars(inline)]
pub enum Scale {
    Uniform(#[schemars(transform = within(SCALE))] f64),
    PerAxis(Vector),
}

/// The value of an object's `anchor`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
#[schemars(inline)]
pub enum Anchor {
    Off(Exactly<false>),
    Named(AnchorName),
    Object(Host),
    Box(Corners),
}

/// What an object can be anchored to by name.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline, extend("x-noun" = "anchor"))]
pub enum AnchorName {
    Ground,
}

/// A unit of length.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline, extend("x-noun" = "unit"))]
pub enum Unit {
    M,
    Cm,
    Mm,
    Km,
    In,
    Ft,
}

/// How the parts of a render mesh find their pieces.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline, extend("x-noun" = "way to match"))]
pub enum Match {
    Auto,
    Name,
    Position,
}

/// What is done with the holes of a mesh.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline, extend("x-noun" = "choice"))]
pub enum Holes {
    Auto,
    Fill,
    Keep,
}

/// An `anchor` that bonds an object to another. See `docs/directing.md`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "host")]
pub struct Host {
    /// The name of the other object.
    pub object: String,
    /// The widest gap that is bonded, in metres.
    #[serde(default = "Host::default_distance")]
    #[schemars(transform = within(GAP))]
    pub distance: f64,
}

impl Host {
    pub fn default_distance() -> f64 {
        DEFAULT_GAP
    }
}

/// The keys that say how a mesh is repaired. A rule takes its object's for those that it leaves
/// out.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Repair {
    /// Refuses a mesh that needs a repair. Default: `false`.
    pub strict: Option<bool>,
    /// The widest gap in the mesh that is closed, in metres. Default: 1e-4 of the mesh's size.
    #[schemars(transform = within(REPAIR_LENGTH))]
    pub weld: Option<OrFalse<f64>>,
    /// `"fill"` fills all holes, and `"keep"` takes every open shell as a sheet. Default: `"auto"`.
    pub holes: Option<Holes>,
    /// The thickness that sheets get, in metres. Default: `hollow`, or else 0.5% of the mesh's size
    /// and at most 0.25.
    #[schemars(transform = within(REPAIR_LENGTH))]
    pub thickness: Option<OrFalse<f64>>,
    /// Hollows a closed shape, and leaves a wall this many metres thick. Default: 0.25 with an
    /// `interior`, else `false`.
    #[schemars(transform = within(REPAIR_LENGTH))]
    pub hollow: Option<OrFalse<f64>>,
    /// Rebuilds the mesh as a level set with voxels of this many metres. Default: `false`.
    #[schemars(transform = within(REPAIR_LENGTH))]
    pub remesh: Option<OrFalse<f64>>,
}

/// An `[object.NAME.rule.NAME]` table, which gives parts of a mesh their own treatment. The
/// object's own values are the defaults. See `docs/meshes.md`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "part_rule")]
pub struct PartRule {
    /// Names of parts, or of the nodes above them. `*` and `?` are wildcards, and case is ignored.
    #[schemars(extend("x-expected" = "a name, or a list of names such as [\"Window*\"]"))]
    pub parts: Option<Names>,
    /// Names of materials in the mesh file, with the same wildcards. Where `parts` is given too,
    /// both must match.
    #[schemars(extend("x-expected" = "a name, or a list of names such as [\"Window*\"]"))]
    pub source_materials: Option<Names>,
    /// Among rules that match, the highest priority wins, and then the most exact name.
    #[schemars(transform = within(-1000..=1000))]
    pub priority: i32,
    /// Drops these faces.
    pub leave_out: bool,
    /// The name of these parts' material.
    pub material: Option<String>,
    /// How these parts are cut. `pieces` counts over all that the rule selects.
    pub fracture: Option<OrFalse<Box<Fracture>>>,
    /// Rough inner faces and jagged cracks for these parts.
    pub detail: Option<Toggle<Detail>>,
    /// Whether these parts meet other materials in soft joints, which keep the frame's load off
    /// them. Default: `true` for glass.
    pub infill: Option<bool>,
    #[serde(flatten)]
    pub repair: Repair,
}

/// An object's `building`, with either a `footprint` or a `blueprint`. See `docs/buildings.md`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "building")]
pub struct Building {
    /// `[width, depth]` around the origin, or up to 500 corners `[x, z]` in order.
    #[schemars(extend("x-expected" = "[WIDTH, DEPTH], or a list of corners [x, z]"))]
    pub footprint: Option<Footprint>,
    /// A blueprint file with rooms and stairs, in place of `footprint` and the five keys below.
    pub blueprint: Option<String>,
    /// The number of storeys.
    #[schemars(transform = within(1..=300), extend("default" = Building::DEFAULT_STOREYS))]
    pub storeys: Option<u32>,
    /// The height of a storey, in metres.
    #[schemars(transform = within(FRAME_SPAN), extend("default" = Building::DEFAULT_STOREY_HEIGHT))]
    pub storey_height: Option<f64>,
    /// The wanted distance between columns, in metres.
    #[schemars(transform = within(FRAME_SPAN), extend("default" = Building::DEFAULT_BAY))]
    pub bay: Option<f64>,
    /// The shape of the roof.
    #[schemars(extend("default" = Building::DEFAULT_ROOF))]
    pub roof: Option<Roof>,
    /// Whether a shaft of walls stands where the footprint is deepest.
    #[schemars(extend("default" = Building::DEFAULT_CORE))]
    pub core: Option<bool>,
    /// The material of the outer walls, or `false` for a bare frame. Default: the object's
    /// material.
    pub walls: Option<Toggle<String>>,
    /// The material of the panes, or `false` for none. Default: `"glass"`.
    pub glass: Option<Toggle<String>>,
    /// The material of the floors and the roof.
    pub slabs: String,
}

impl Default for Building {
    fn default() -> Self {
        Self {
            footprint: None,
            blueprint: None,
            storeys: None,
            storey_height: None,
            bay: None,
            roof: None,
            core: None,
            walls: None,
            glass: None,
            slabs: FRAME_MATERIAL.into(),
        }
    }
}

impl Building {
    pub const DEFAULT_STOREYS: u32 = 3;
    pub const DEFAULT_STOREY_HEIGHT: f64 = 3.2;
    pub const DEFAULT_BAY: f64 = 5.0;
    pub const DEFAULT_ROOF: Roof = Roof::Flat;
    pub const DEFAULT_CORE: bool = true;
}

/// The outline of a building, seen from above.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
#[schemars(inline)]
pub enum Footprint {
    Corners(#[schemars(length(min = 1), transform = within(-1e4..=1e4))] Vec<[f64; 2]>),
    Rectangle(#[schemars(transform = within(2.0..=1e4))] [f64; 2]),
}

/// The shape of a roof.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline, extend("x-noun" = "roof"))]
pub enum Roof {
    Flat,
    Gabled,
    Hipped,
}

/// An object's `interior`. See `docs/meshes.md`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "interior")]
pub struct Interior {
    /// The wanted height of a storey, in metres. It is fitted to the skin's height.
    #[schemars(transform = within(FRAME_SPAN))]
    pub storey_height: f64,
    /// The wanted distance between columns, in metres.
    #[schemars(transform = within(FRAME_SPAN))]
    pub bay: f64,
    /// Whether there is a shaft of walls.
    pub core: bool,
    /// The material of the slabs, columns and core.
    pub material: String,
}

impl Default for Interior {
    fn default() -> Self {
        Self {
            storey_height: 3.2,
            bay: 5.0,
            core: true,
            material: FRAME_MATERIAL.into(),
        }
    }
}

/// An object's `chunks`, which groups its pieces into chunks and those into lumps. See
/// `docs/rigging.md`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "chunks")]
pub struct Chunks {
    /// A chunk's width, in metres. A lump is 2.2 times narrower. Default: six pieces.
    #[schemars(transform = within(SIZE))]
    pub size: Option<f64>,
    /// The factor on tensile and shear strength within a lump. Bonds between the lumps of one chunk
    /// get its square root.
    #[schemars(transform = within(1.0..=1e6))]
    pub strength: f64,
}

impl Default for Chunks {
    fn default() -> Self {
        Self {
            size: None,
            strength: 2.0,
        }
    }
}

/// An object's `shatter`. See `docs/shattering.md`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "shatter")]
pub struct Shatter {
    /// The most pieces that shattering may add. Default: twice the object's pieces, from 500 to 20,000.
    #[schemars(transform = within(0..=MAX_PIECES))]
    pub pieces: Option<usize>,
}

/// An object's `bars`. See `docs/reinforcement.md`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "bars")]
pub struct Bars {
    /// The greatest distance between bars, in metres. Default: 0.2, or more where that would give over 10 km of bar.
    #[schemars(transform = within(0.01..=100.0))]
    pub spacing: Option<f64>,
    /// The concrete over a bar, in metres. Default: 0.03, or less in a thin member.
    #[schemars(transform = within(0.0..=100.0))]
    pub cover: Option<f64>,
    /// The diameter of a bar, in metres. Default: a tenth of `spacing`, and at most 0.032.
    #[schemars(transform = within(1e-4..=1.0))]
    pub diameter: Option<f64>,
    /// A file whose curves are the bars, in the coordinates of the object's own file. It replaces generated bars.
    pub curves: Option<String>,
}

/// An object's `flex`. See `docs/directing.md`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "flex")]
pub struct Flex {
    /// The height of a storey, in metres. Default: a building's own, or 3.
    #[schemars(transform = within(SIZE))]
    pub height: Option<f64>,
    /// The period of the sway, in seconds. Default: 0.033 per metre of height.
    #[schemars(transform = within(0.05..=100.0))]
    pub period: Option<f64>,
    /// The damping ratio. Default: 0.05.
    #[schemars(transform = within(0.0..=10.0))]
    pub damping: Option<f64>,
    /// The storey drift ratio at which a spring breaks. Default: 0.04.
    #[schemars(transform = within(1e-4..=1.0))]
    pub drift: Option<f64>,
}

/// The `scatter` of an object or a placed element, with one of `curve` and `area`, and a `count` or
/// a `spacing`. Copies are named `NAME.0`, `NAME.1` and so on. See `docs/street.md`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "scatter")]
pub struct Scatter {
    /// The curve that the copies stand on. They face along it with their +X.
    pub curve: Option<Polyline>,
    /// The area in which the copies lie at random: a rectangle, or a curve as its outline.
    pub area: Option<Area>,
    /// The number of copies, in each row of a curve.
    #[schemars(transform = within(1..=MAX_COPIES))]
    pub count: Option<usize>,
    /// The distance between copies, in metres. In an area it is the least distance.
    #[schemars(transform = within(SIZE))]
    pub spacing: Option<f64>,
    /// Metres to the left of the curve, or a list for several rows. A row on the right faces the
    /// other way. Default: 0.
    #[schemars(transform = within(-1e5..=1e5))]
    pub offset: Option<OneOrList<f64>>,
    /// The furthest that a copy is moved at random along X and Z, in metres.
    #[schemars(transform = within(0.0..=1e5))]
    pub jitter: f64,
    /// The furthest that a copy is rotated at random about Y, in degrees.
    #[schemars(transform = within(0.0..=180.0))]
    pub turn: f64,
    /// The factor on each copy's size, drawn from `[least, most]`.
    #[schemars(transform = within(1e-3..=1e3))]
    pub scale: Interval,
    /// Keys of the object that each copy draws for itself, such as
    /// `{ vehicle.mass = [1000, 1600] }`.
    #[schemars(transform = within(-1e18..=1e18))]
    pub vary: Option<Vary>,
}

impl Default for Scatter {
    fn default() -> Self {
        Self {
            curve: None,
            area: None,
            count: None,
            spacing: None,
            offset: None,
            jitter: 0.0,
            turn: 0.0,
            scale: Interval::Value(1.0),
            vary: None,
        }
    }
}

/// An area on the ground.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
#[schemars(inline)]
pub enum Area {
    Outline(Polyline),
    Rectangle(Rectangle),
}

/// A rectangle on the ground, by its corners.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "rectangle")]
pub struct Rectangle {
    /// The corner with the lowest X and Z.
    #[schemars(transform = within(POSITION))]
    #[schemars(extend("x-missing" = "expected { min = [x, z], max = [x, z] }, or a list of corners, found a table"))]
    pub min: Point,
    /// The corner with the highest X and Z.
    #[schemars(transform = within(POSITION))]
    #[schemars(extend("x-missing" = "expected { min = [x, z], max = [x, z] }, or a list of corners, found a table"))]
    pub max: Point,
}

/// How the copies of a scatter draw a value: a number from `[least, most]`, one of
/// `{ choose = [...] }`, or a table with one of these forms under each key.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
#[schemars(rename = "vary", extend("x-expected" = "[LEAST, MOST], or { choose = [...] }"))]
pub enum Vary {
    Within(Interval),
    Choose {
        /// The values to draw from.
        #[schemars(length(min = 1), extend("x-expected" = "a list of values"))]
        choose: Vec<serde_json::Value>,
    },
    Keys(Named<Vary>),
}

/// The axis that points up in a mesh file.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline, extend("x-noun" = "axis", "enum" = ["y", "z", "x", "Y", "Z", "X"]))]
pub enum UpAxis {
    #[serde(alias = "X")]
    X,
    #[serde(alias = "Y")]
    Y,
    #[serde(alias = "Z")]
    Z,
}

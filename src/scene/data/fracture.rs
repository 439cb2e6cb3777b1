//! How objects are cut.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    Corners, OrFalse, Vector,
    limits::{MAX_PIECES, PIECE_COUNT, POSITION, SHARE, SIZE, within},
};

/// The `fracture` of an object or of one of its rules. Each pattern takes only the keys that apply
/// to it. Points and directions are in world coordinates. See `docs/fracture.md`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "fracture")]
pub struct Fracture {
    /// The shape of the pieces. `"parts"` and `"shells"` make no cuts, and are for meshes that are
    /// fractured already.
    pub pattern: Pattern,
    /// The number of pieces to aim for. Bricks and grids take neither this nor `size`.
    #[schemars(transform = within(PIECE_COUNT))]
    pub pieces: Option<usize>,
    /// Grid: the number of boxes along each of the shape's own axes.
    #[schemars(transform = within(PIECE_COUNT))]
    pub cells: Option<[usize; 3]>,
    /// The width of a piece to aim for, in metres, in place of `pieces`.
    #[schemars(transform = within(SIZE))]
    pub size: Option<f64>,
    /// Voronoi: your own sites, in place of `pieces`.
    #[schemars(transform = within(POSITION))]
    pub points: Option<Points>,
    /// Slices: up to 200 cutting planes, in place of `pieces`.
    #[schemars(length(min = 1))]
    #[schemars(extend("x-expected" = "a list of { point = [x, y, z], normal = [x, y, z] }"))]
    pub planes: Option<Vec<Plane>>,
    /// Concrete: the share of the pieces that are chips off edges and corners.
    #[schemars(transform = within(0.0..=0.9), extend("default" = Fracture::DEFAULT_CHIPS))]
    pub chips: Option<f64>,
    /// Glass: the point that the cracks radiate from. Default: near the middle of each pane.
    #[schemars(transform = within(POSITION))]
    pub impact: Option<Vector>,
    /// Wood: the direction of the splinters. Default: each body's longest.
    #[schemars(transform = within(POSITION))]
    pub grain: Option<Vector>,
    /// Wood: a splinter's length over its width.
    #[schemars(transform = within(1.0..=1000.0), extend("default" = Fracture::DEFAULT_STRETCH))]
    pub stretch: Option<f64>,
    /// Bricks: a brick's length, height and depth, in metres.
    #[schemars(transform = within(SIZE), extend("default" = Fracture::DEFAULT_BRICK))]
    pub brick: Option<Vector>,
    /// Bricks: a factor on the strength of the joints.
    #[schemars(transform = within(1e-3..=1.0), extend("default" = Fracture::DEFAULT_MORTAR))]
    pub mortar: Option<f64>,
    /// Slices: the normal of the planes. Default: the longest axis.
    #[schemars(transform = within(POSITION))]
    pub normal: Option<Vector>,
    /// Slices: the most that a plane leans, in degrees.
    #[schemars(transform = within(0.0..=60.0), extend("default" = Fracture::DEFAULT_TILT))]
    pub tilt: Option<f64>,
    /// Rock: the voxel size, in metres. Default: suits the pieces' size.
    #[schemars(transform = within(SIZE))]
    pub resolution: Option<f64>,
    /// Rock: how far the cuts bend, in widths of a piece.
    #[schemars(transform = within(0.0..=0.4), extend("default" = Fracture::DEFAULT_WARP))]
    pub warp: Option<f64>,
    /// Makes pieces smaller around these points. This key and the next five are for Voronoi,
    /// concrete, wood and rock.
    #[schemars(transform = within(POSITION))]
    pub around: Option<Points>,
    /// Makes pieces smaller along the line through these points.
    #[schemars(transform = within(POSITION))]
    pub curve: Option<Points>,
    /// How far `around` and `curve` reach, in metres. Default: 15% of the shape's size.
    #[schemars(transform = within(SIZE))]
    pub radius: Option<f64>,
    /// Makes pieces smaller where the vertex colours have most of this.
    pub colour: Option<Channel>,
    /// Makes pieces smaller in random patches of this width, in metres.
    #[schemars(transform = within(SIZE))]
    pub noise: Option<f64>,
    /// How many times more sites the densest places get.
    #[schemars(transform = within(1.0..=1000.0), extend("default" = Fracture::DEFAULT_DENSITY))]
    pub density: Option<f64>,
    /// Cuts chosen pieces once more.
    pub again: Option<OrFalse<Box<Level>>>,
}

impl Default for Fracture {
    fn default() -> Self {
        Self {
            pattern: Pattern::Voronoi,
            pieces: None,
            cells: None,
            size: None,
            points: None,
            planes: None,
            chips: None,
            impact: None,
            grain: None,
            stretch: None,
            brick: None,
            mortar: None,
            normal: None,
            tilt: None,
            resolution: None,
            warp: None,
            around: None,
            curve: None,
            radius: None,
            colour: None,
            noise: None,
            density: None,
            again: None,
        }
    }
}

impl Fracture {
    pub const DEFAULT_CHIPS: f64 = 0.55;
    pub const DEFAULT_STRETCH: f64 = 12.0;
    pub const DEFAULT_BRICK: Vector = [0.225, 0.075, 0.1125];
    pub const DEFAULT_MORTAR: f64 = 0.5;
    pub const DEFAULT_TILT: f64 = 0.0;
    pub const DEFAULT_WARP: f64 = 0.25;
    pub const DEFAULT_DENSITY: f64 = 50.0;
}

/// A fracture pattern.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline, extend("x-noun" = "pattern"))]
pub enum Pattern {
    Voronoi,
    Grid,
    Shells,
    Parts,
    Concrete,
    Glass,
    Wood,
    Bricks,
    Slices,
    Rock,
}

/// A channel of a mesh's vertex colours.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline, extend("x-noun" = "colour"))]
pub enum Channel {
    Red,
    Green,
    Blue,
    Brightness,
}

/// A point, a list of points, or a file of points in the coordinates of the object's mesh file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
#[schemars(inline, extend("x-expected" = "a point [x, y, z], a list of points, or a file's name"))]
pub enum Points {
    File(String),
    List(#[schemars(length(min = 1))] Vec<Vector>),
    One(Vector),
}

/// One of a fracture's `planes`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "plane")]
pub struct Plane {
    /// A point in the plane.
    #[schemars(transform = within(POSITION))]
    #[schemars(extend("x-missing" = "write a list of { point = [x, y, z], normal = [x, y, z] }"))]
    pub point: Vector,
    /// The plane's normal.
    #[schemars(transform = within(POSITION))]
    #[schemars(extend("x-missing" = "write a list of { point = [x, y, z], normal = [x, y, z] }"))]
    pub normal: Vector,
}

/// The `again` of a fracture. A piece is cut again if it passes every test that is given. See
/// `docs/fracture.md`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "level")]
pub struct Level {
    /// The number of pieces that each chosen piece is cut into.
    #[schemars(transform = within(PIECE_COUNT))]
    pub pieces: usize,
    /// Chooses the pieces whose centre lies within `radius` of this point.
    #[schemars(transform = within(POSITION))]
    pub around: Option<Vector>,
    /// How far `around` reaches, in metres.
    #[schemars(transform = within(SIZE))]
    pub radius: Option<f64>,
    /// Chooses the pieces whose centre lies in this box.
    pub r#box: Option<Corners>,
    /// Chooses the pieces that are wider than this many metres.
    #[schemars(transform = within(SIZE))]
    pub wider_than: Option<f64>,
    /// Chooses pieces by their number in the level before, from 0.
    #[schemars(length(min = 1))]
    #[schemars(transform = within(0..=MAX_PIECES))]
    #[schemars(extend("x-expected" = "a list of pieces' indices"))]
    pub indices: Option<Vec<usize>>,
    /// Chooses this share of the pieces at random.
    #[schemars(transform = within(SHARE))]
    pub share: f64,
    /// A further level. There can be eight.
    pub again: Option<OrFalse<Box<Level>>>,
}

impl Default for Level {
    fn default() -> Self {
        Self {
            pieces: 8,
            around: None,
            radius: None,
            r#box: None,
            wider_than: None,
            indices: None,
            share: 1.0,
            again: None,
        }
    }
}

/// The `detail` of an object or of one of its rules. It changes only the render geometry. See
/// `docs/fracture.md`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "detail")]
pub struct Detail {
    /// The width of the largest bumps, in metres. Default: 0.55 of a piece's width.
    #[schemars(transform = within(SIZE))]
    pub size: Option<f64>,
    /// How far a face moves in and out, in metres. Default: 0.24 of `size`.
    #[schemars(transform = within(0.0..=1e5))]
    pub depth: Option<f64>,
    /// The share of `depth` that is left at the outer surface. Default: 0.85.
    #[schemars(transform = within(SHARE))]
    pub jagged: Option<f64>,
    /// The longest edge, in metres. Default: 0.15 of `size`.
    #[schemars(transform = within(SIZE))]
    pub resolution: Option<f64>,
}

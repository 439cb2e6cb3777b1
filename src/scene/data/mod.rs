//! A scene as plain data: one type for each table of a scene file, which serde reads and writes.
//!
//! These types are the definition of the format. The JSON Schema and `docs/keys.md` are made from
//! them, so a field's doc comment is what users read about that key. A last sentence that begins
//! with "Default:" describes a default that is no plain value.
//!
//! Serde alone checks no ranges: `scene::Scene` validates files and values against the schema. The
//! `x-` keywords give the wording of those errors, and `scene::schema` lists them.
//!
//! A key is an `Option` where its default depends on other keys, or where giving it at all can be
//! an error, as `chips` is for any pattern but concrete.

mod attributes;
mod directing;
mod fracture;
mod keyframes;
mod layers;
mod library;
pub mod limits;
mod object;
mod rigging;
mod rigs;
mod selection;
mod values;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::math::EARTH_GRAVITY;
pub use attributes::*;
pub use directing::*;
pub use fracture::*;
pub use keyframes::*;
pub use layers::*;
pub use library::*;
use limits::{
    FRICTION, LENS, MATERIAL_STRENGTH, POSITION, REINFORCEMENT, SHARE, STRETCH, YOUNG, within,
};
pub use object::*;
pub use rigging::*;
pub use rigs::*;
pub use selection::*;
pub use values::*;

/// The version of the scene format.
pub const VERSION: u32 = 1;
pub const DEFAULT_MATERIAL: &str = "concrete";
/// The default material of a building's frame and slabs.
pub const FRAME_MATERIAL: &str = "reinforced_concrete";
/// The widest gap in metres across which pieces are joined, unless a table says otherwise.
pub const DEFAULT_GAP: f64 = 0.01;

/// A whole scene file. Units are metres, kilograms, seconds, pascals and degrees, and Y is up. See
/// `docs/scene.md`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "scene")]
pub struct Scene {
    /// The version of the scene format. A newer one is refused.
    #[schemars(transform = within(1..=VERSION))]
    pub version: u32,
    /// Frames per second. It may be fractional, such as 23.976.
    #[schemars(transform = within(0.01..=1e6))]
    pub fps: f64,
    /// The last frame. Frame 0 is the start.
    #[schemars(transform = within(0..=1_000_000))]
    pub frames: u32,
    /// The number that frame 0 has in exports for other tools.
    #[schemars(transform = within(-1_000_000..=10_000_000))]
    pub start_frame: i64,
    /// Picks the cuts, and all else that is random.
    #[schemars(transform = within(0..=u64::MAX))]
    pub seed: u64,
    /// The acceleration of gravity, in m/s².
    #[schemars(transform = within(-1e4..=1e4))]
    pub gravity: Vector,
    /// The material of an endless floor at y = 0, or `false` for no floor.
    #[schemars(extend("x-expected" = "a material's name in quotes, or false"))]
    pub ground: Toggle<String>,
    /// Strengthens bonds just enough for everything to stand. A number is the highest load left on
    /// a bond, as a share of its strength, and `true` is 0.8.
    #[schemars(transform = within(0.01..=0.99))]
    pub strengthen: Toggle<f64>,
    /// Seconds that are simulated before frame 0, for things to settle.
    #[schemars(transform = within(0.0..=1e4))]
    pub preroll: f64,
    /// Simulated seconds per second of the shot. Its keys are in the shot's seconds. Default: 1.
    #[schemars(transform = within(0.0..=100.0))]
    pub time_scale: Option<KeyedNumber>,
    /// The folder in which missing elements are baked. Default: `library`, beside the shot's cache.
    pub library: Option<String>,
    /// Further folders from which textures may be copied.
    #[schemars(extend("x-expected" = "a list of folders"))]
    pub texture_folders: Option<Names>,
    /// Time steps and sleeping.
    pub solver: Solver,
    /// The camera of renders and exports. Default: one that frames the action.
    pub camera: Option<Camera>,
    /// CSV files of edits to pieces, bonds and joints.
    pub tables: PointTables,
    /// The things in the scene.
    #[serde(skip_serializing_if = "Named::is_empty")]
    #[schemars(extend("x-expected" = "named tables, such as [object.wall]"))]
    pub object: Named<Object>,
    /// New materials, and changes to the built-in ones.
    #[serde(skip_serializing_if = "Named::is_empty")]
    #[schemars(extend("x-expected" = "named tables, such as [material.plaster]"))]
    pub material: Named<Material>,
    /// Bonds between pieces that no cut has joined.
    #[serde(skip_serializing_if = "Named::is_empty")]
    #[schemars(extend("x-expected" = "named tables, such as [bond.NAME]"))]
    pub bond: Named<Bond>,
    /// Changes to the bonds in a region.
    #[serde(skip_serializing_if = "Named::is_empty")]
    #[schemars(extend("x-expected" = "named tables, such as [zone.NAME]"))]
    pub zone: Named<Zone>,
    /// Hinges, springs, ropes and other joints.
    #[serde(skip_serializing_if = "Named::is_empty")]
    #[schemars(extend("x-expected" = "named tables, such as [joint.NAME]"))]
    pub joint: Named<Joint>,
    /// Keyed motion of chosen pieces.
    #[serde(skip_serializing_if = "Named::is_empty")]
    #[schemars(extend("x-expected" = "named tables, such as [animation.NAME]"))]
    pub animation: Named<Animation>,
    /// Springs that pull simulated pieces toward an animation.
    #[serde(skip_serializing_if = "Named::is_empty")]
    #[schemars(extend("x-expected" = "named tables, such as [guide.NAME]"))]
    pub guide: Named<Guide>,
    /// Bursts, winds and ground shaking.
    #[serde(skip_serializing_if = "Named::is_empty")]
    #[schemars(extend("x-expected" = "named tables, such as [force.NAME]"))]
    pub force: Named<Force>,
    /// Regions that remove loose bodies.
    #[serde(skip_serializing_if = "Named::is_empty")]
    #[schemars(extend("x-expected" = "named tables, such as [sink.NAME]"))]
    pub sink: Named<Sink>,
    /// Simulations that run one after another.
    #[serde(skip_serializing_if = "Named::is_empty")]
    #[schemars(extend("x-expected" = "named tables, such as [layer.NAME]"))]
    pub layer: Named<Layer>,
    /// Emitters of particles and of small rigid bodies.
    #[serde(skip_serializing_if = "Named::is_empty")]
    #[schemars(extend("x-expected" = "named tables, such as [debris.NAME]"))]
    pub debris: Named<Debris>,
    /// Changes to the attributes of pieces, bonds and joints.
    #[serde(skip_serializing_if = "Named::is_empty")]
    #[schemars(extend("x-expected" = "named tables, such as [rule.NAME]"))]
    pub rule: Named<PointRule>,
    /// Other bakes that this scene can place.
    #[serde(skip_serializing_if = "Named::is_empty")]
    #[schemars(extend("x-expected" = "named tables, such as [element.NAME]"))]
    pub element: Named<Element>,
    /// Placed copies of elements.
    #[serde(skip_serializing_if = "Named::is_empty")]
    #[schemars(extend("x-expected" = "named tables, such as [place.NAME]"))]
    pub place: Named<Place>,
    /// Elements that are laid as tiles along a curve.
    #[serde(skip_serializing_if = "Named::is_empty")]
    #[schemars(extend("x-expected" = "named tables, such as [fissure.NAME]"))]
    pub fissure: Named<Fissure>,
}

impl Default for Scene {
    fn default() -> Self {
        Self {
            version: VERSION,
            fps: 24.0,
            frames: 96,
            start_frame: 0,
            seed: 1,
            gravity: [0.0, -EARTH_GRAVITY, 0.0],
            ground: Toggle::Value(DEFAULT_MATERIAL.into()),
            strengthen: Toggle::Flag(false),
            preroll: 0.0,
            time_scale: None,
            library: None,
            texture_folders: None,
            solver: Solver::default(),
            camera: None,
            tables: PointTables::default(),
            object: Named::default(),
            material: Named::default(),
            bond: Named::default(),
            zone: Named::default(),
            joint: Named::default(),
            animation: Named::default(),
            guide: Named::default(),
            force: Named::default(),
            sink: Named::default(),
            layer: Named::default(),
            debris: Named::default(),
            rule: Named::default(),
            element: Named::default(),
            place: Named::default(),
            fissure: Named::default(),
        }
    }
}

/// The `[solver]` table. See `docs/scene.md`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "solver")]
pub struct Solver {
    /// Steps per second, from 1 to 10,000 times `fps`. A frame is `ceil(step_rate / fps)` equal
    /// steps. Default: suits the pieces' size.
    pub step_rate: Option<f64>,
    /// Substeps per step. Default: suits the pieces' size and the joints.
    #[schemars(transform = within(1..=1000))]
    pub substeps: Option<u32>,
    /// Whether bodies at rest stop being simulated until something disturbs them.
    pub sleep: bool,
    /// The rate at which all bodies' velocities decay, per second.
    #[schemars(transform = within(0.0..=1e3))]
    pub linear_damping: f64,
    /// The rate at which all bodies' angular velocities decay, per second.
    #[schemars(transform = within(0.0..=1e3))]
    pub angular_damping: f64,
}

impl Default for Solver {
    fn default() -> Self {
        Self {
            step_rate: None,
            substeps: None,
            sleep: true,
            linear_damping: 0.0,
            angular_damping: 0.0,
        }
    }
}

/// The `[camera]` table, with either `position` and `look_at`, or a `file`. See `docs/scene.md`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "camera")]
pub struct Camera {
    /// The point where the camera stands.
    #[schemars(transform = within(POSITION))]
    pub position: Option<Vector>,
    /// The point in the middle of the picture.
    #[schemars(transform = within(POSITION))]
    pub look_at: Option<Vector>,
    /// The focal length in millimetres, on the `file`'s film back, or on a 16:9 one 36 mm wide. Default: the `file`'s, or 27.8.
    #[schemars(transform = within(LENS))]
    pub lens: Option<f64>,
    /// A USD, Alembic, FBX or glTF file that gives the camera, with its animation, film back and zoom.
    pub file: Option<String>,
    /// The name of a camera in that file. Default: the first.
    pub node: Option<String>,
    /// The name of the clip in that file that plays. Default: the first, with any that animate other things.
    pub clip: Option<String>,
}

/// A `[material.NAME]` table. A table with a built-in name changes that material. Keys that are
/// left out come from `base`. See `docs/scene.md`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "material")]
pub struct Material {
    /// The material to start from. Default: the built-in material of this name, or else
    /// `"concrete"`.
    pub base: Option<String>,
    /// The density, in kg/m³.
    #[schemars(transform = within(1e-3..=1e7))]
    pub density: Option<f64>,
    /// The coefficient of friction. Two surfaces meet with the mean of theirs.
    #[schemars(transform = within(FRICTION))]
    pub friction: Option<f64>,
    /// The coefficient of rolling friction, which resists rolling and spinning in place. Two
    /// surfaces meet with the mean of theirs.
    #[schemars(transform = within(SHARE))]
    pub rolling_friction: Option<f64>,
    /// The coefficient of restitution. Two surfaces meet with the mean of theirs.
    #[schemars(transform = within(SHARE))]
    pub restitution: Option<f64>,
    /// Young's modulus, in pascals.
    #[schemars(transform = within(YOUNG))]
    pub young: Option<f64>,
    /// The tensile strength, in pascals. A bond between two materials takes the weaker.
    #[schemars(transform = within(MATERIAL_STRENGTH))]
    pub tensile: Option<f64>,
    /// The shear strength, in pascals.
    #[schemars(transform = within(MATERIAL_STRENGTH))]
    pub shear: Option<f64>,
    /// The compressive strength, in pascals.
    #[schemars(transform = within(MATERIAL_STRENGTH))]
    pub compressive: Option<f64>,
    /// The work of opening a crack, in joules for each square metre. It makes a material tough
    /// against blows.
    #[schemars(transform = within(0.0..=1e9))]
    pub fracture_energy: Option<f64>,
    /// The stress at which reinforcing bars across a crack yield, in pascals.
    #[schemars(transform = within(REINFORCEMENT))]
    pub reinforcement: Option<f64>,
    /// The opening of a crack at which its reinforcing bars snap, in metres.
    #[schemars(transform = within(STRETCH))]
    pub stretch: Option<f64>,
    /// The plastic strain at which the material tears. With more than 0, it yields at `reinforcement`
    /// and keeps its bend.
    #[schemars(transform = within(0.0..=10.0))]
    pub elongation: Option<f64>,
    /// What a piece shatters into.
    pub fragments: Option<crate::base::material::FragmentShape>,
    /// Linear `[r, g, b]`, for surfaces whose mesh file gives no colour.
    #[schemars(transform = within(SHARE))]
    pub colour: Option<Vector>,
    /// The share of light that passes through a surface: 1 for glass, and 0 for the others.
    #[schemars(transform = within(SHARE))]
    pub transmission: Option<f64>,
}

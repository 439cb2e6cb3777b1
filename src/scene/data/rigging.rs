//! Bonds, zones and joints.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    DEFAULT_GAP, Selection, StaticRegion, Varying, Vector,
    limits::{
        BOND_STRENGTH, FRICTION, GAP, JOINT_AMOUNT, JOINT_ANGLE, JOINT_LENGTH, MAX_NEIGHBOURS,
        MOTOR_SPEED, POSITION, REINFORCEMENT, STRENGTH_FACTOR, STRETCH, TIME, YOUNG, within,
    },
};

/// The keys that replace the properties that bonds take from their materials.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct BondParameters {
    /// A factor on the bonds' tensile, shear and compressive strengths.
    #[schemars(transform = within(STRENGTH_FACTOR))]
    pub strength: Option<Varying>,
    /// The bonds' Young's modulus, in pascals. Default: the material's.
    #[schemars(transform = within(YOUNG))]
    pub young: Option<Varying>,
    /// The bonds' tensile strength, in pascals. Default: the material's.
    #[schemars(transform = within(BOND_STRENGTH))]
    pub tensile: Option<Varying>,
    /// The bonds' shear strength, in pascals. Default: the material's.
    #[schemars(transform = within(BOND_STRENGTH))]
    pub shear: Option<Varying>,
    /// The bonds' compressive strength, in pascals. Default: the material's.
    #[schemars(transform = within(BOND_STRENGTH))]
    pub compressive: Option<Varying>,
    /// The bonds' coefficient of friction. Default: the material's.
    #[schemars(transform = within(FRICTION))]
    pub friction: Option<Varying>,
    /// The stress at which reinforcing bars across a crack yield, in pascals. Default: the material's.
    #[schemars(transform = within(REINFORCEMENT))]
    pub reinforcement: Option<Varying>,
    /// The opening of a crack at which its reinforcing bars snap, in metres. Default: the material's.
    #[schemars(transform = within(STRETCH))]
    pub stretch: Option<Varying>,
}

/// A `[bond.NAME]` table. It bonds the chosen objects to each other, or the pieces of a single one.
/// See `docs/rigging.md`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "bond")]
pub struct Bond {
    #[serde(flatten)]
    pub selection: Selection,
    /// The widest gap that is bonded, in metres.
    #[schemars(transform = within(GAP))]
    pub distance: f64,
    /// Bonds each piece to this many of its nearest, whatever their faces do. Default: bonds the
    /// faces that lie flat against each other.
    #[schemars(transform = within(1..=MAX_NEIGHBOURS))]
    pub neighbours: Option<usize>,
    /// The material that gives the bonds their strengths. Default: the weaker of the two pieces'.
    pub material: Option<String>,
    #[serde(flatten)]
    pub parameters: BondParameters,
}

impl Default for Bond {
    fn default() -> Self {
        Self {
            selection: Selection::default(),
            distance: DEFAULT_GAP,
            neighbours: None,
            material: None,
            parameters: BondParameters::default(),
        }
    }
}

/// A `[zone.NAME]` table. It changes the bonds whose centres lie in its region at frame 0. See
/// `docs/rigging.md`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "zone")]
pub struct Zone {
    #[serde(flatten)]
    pub selection: Selection,
    #[serde(flatten)]
    pub region: StaticRegion,
    /// The region as the inside of a mesh file, which moves as that animates it.
    pub mesh: Option<String>,
    /// The name of the clip in that file that plays. Default: the first, with any that animate other things.
    pub clip: Option<String>,
    #[serde(flatten)]
    pub parameters: BondParameters,
    /// Breaks the bonds and cuts their reinforcement. The pieces stay in place, and cracks still
    /// carry compression.
    #[schemars(extend("default" = Zone::DEFAULT_REMOVE))]
    pub remove: Option<bool>,
    /// Breaks all bonds of the movable pieces whose centres lie in the zone, and ejects them
    /// sideways. Not with `remove`.
    #[schemars(extend("default" = Zone::DEFAULT_CRUSH))]
    pub crush: Option<bool>,
    /// The zone does nothing before this many seconds.
    #[schemars(transform = within(TIME))]
    pub start: f64,
    /// The velocity of a front that runs through the zone, in m/s. The zone acts on each place once
    /// the front reaches it. The front is a plane that leaves the rearmost bond or piece at `start`.
    #[schemars(transform = within(-1e6..=1e6))]
    pub sweep: Option<Vector>,
}

impl Zone {
    pub const DEFAULT_REMOVE: bool = false;
    pub const DEFAULT_CRUSH: bool = false;
}

/// The motion that a joint allows.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline, extend("x-noun" = "type of joint"))]
pub enum JointType {
    Point,
    Hinge,
    Slider,
    ConeTwist,
    Weld,
    Spring,
    Rope,
}

/// A `[joint.NAME]` table. `objects` names the two that it joins, or one to join to the world. Each
/// type takes only the keys that apply to it. See `docs/rigging.md`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "joint")]
pub struct Joint {
    /// The motion that the joint allows.
    #[schemars(extend("x-missing" = "give this joint a `type`: one of point, hinge, slider, cone_twist, weld, spring, rope"))]
    pub r#type: JointType,
    #[serde(flatten)]
    pub selection: Selection,
    /// The joint's place in the world at frame 0. Default: the first object's centre of mass.
    #[schemars(transform = within(POSITION))]
    pub position: Option<Vector>,
    /// The far end of a spring or rope. Default: the second object's centre of mass.
    #[schemars(transform = within(POSITION))]
    pub other_position: Option<Vector>,
    /// The joint's axis in the world at frame 0. Default: `[0, 1, 0]`, or from piece to piece for
    /// seeded joints.
    #[schemars(transform = within(POSITION))]
    pub axis: Option<Vector>,
    /// Seeds joints from each chosen piece to this many of its nearest.
    #[schemars(transform = within(1..=MAX_NEIGHBOURS))]
    pub neighbours: Option<usize>,
    /// Seeds joints between pieces that lie within this many metres. Default: 0.01 with
    /// `neighbours`.
    #[schemars(transform = within(GAP))]
    pub distance: Option<f64>,
    /// Whether the two bodies collide while the joint holds.
    #[serde(default = "Joint::default_collide")]
    pub collide: bool,
    /// The lower limit, counted from frame 0: -180 to 180 degrees for a hinge or a twist, and
    /// metres for a slider.
    pub lower: Option<Varying>,
    /// The upper limit, in the units of `lower`.
    pub upper: Option<Varying>,
    /// The half angle of a cone-twist joint's cone, in degrees. Default: 45.
    #[schemars(transform = within(JOINT_ANGLE))]
    pub swing: Option<Varying>,
    /// The length of a spring or rope, in metres. Default: as at frame 0.
    #[schemars(transform = within(JOINT_LENGTH))]
    pub length: Option<Varying>,
    /// The length beyond which a spring cannot stretch, in metres.
    #[schemars(transform = within(JOINT_LENGTH))]
    pub max_length: Option<Varying>,
    /// The rest position of a hinge's or slider's spring, in the units of `lower`.
    pub rest: Option<Varying>,
    /// The stiffness of a spring on what can move, in N/m or N·m/rad. A rope has none.
    #[schemars(transform = within(JOINT_AMOUNT))]
    pub stiffness: Option<Varying>,
    /// The damping of that spring, in N·s/m or N·m·s/rad.
    #[schemars(transform = within(JOINT_AMOUNT))]
    pub damping: Option<Varying>,
    /// A weld's stiffness against rotation, in N·m/rad. Default: rigid.
    #[schemars(transform = within(JOINT_AMOUNT))]
    pub angular_stiffness: Option<Varying>,
    /// A weld's damping of rotation, in N·m·s/rad.
    #[schemars(transform = within(JOINT_AMOUNT))]
    pub angular_damping: Option<Varying>,
    /// The speed of a motor about or along `axis`, in degrees or metres per second.
    #[schemars(transform = within(MOTOR_SPEED))]
    pub motor_speed: Option<Varying>,
    /// The most torque or force that the motor uses. A strength with no speed is friction. Default:
    /// unlimited.
    #[schemars(transform = within(JOINT_AMOUNT))]
    pub motor_strength: Option<Varying>,
    /// The force at which the joint breaks, in newtons. Default: never.
    #[schemars(transform = within(JOINT_AMOUNT))]
    pub break_force: Option<Varying>,
    /// The torque at which the joint breaks, in newton metres. Default: never.
    #[schemars(transform = within(JOINT_AMOUNT))]
    pub break_torque: Option<Varying>,
    /// The displacement at which the joint breaks, in metres. Default: never.
    #[schemars(transform = within(JOINT_LENGTH))]
    pub break_distance: Option<Varying>,
    /// The angle at which the joint breaks, in degrees. Default: never.
    #[schemars(transform = within(JOINT_ANGLE))]
    pub break_angle: Option<Varying>,
}

impl Joint {
    pub fn default_collide() -> bool {
        true
    }
}

//! The rules that both back ends follow: every tuning constant, and the values that a scene's
//! settings give. The shaders get the constants as `WGSL`, and the values as the uniform `world`.

pub mod breaking;

use bytemuck::{Pod, Zeroable};
use glam::Vec3;

use super::Settings;
use crate::{
    gpu::{constants, records},
    model::Model,
};

constants! {
    NONE: u32 = 0xffffffff;
    /// A distance beyond any scene, whose square still fits an f32.
    FAR: f32 = 1e18;

    // The bits of a body's flags.

    /// The body has infinite mass.
    STATIC: u32 = 1;
    ASLEEP: u32 = 2;
    /// The host wants to hear of the body's impacts.
    REPORTS_IMPACTS: u32 = 4;
    /// The body rests on a static one, directly or through others.
    GROUNDED: u32 = 16;
    /// The body is also `STATIC`, but moves as the host has told it to.
    KINEMATIC: u32 = 32;
    /// The body collides with nothing.
    ABSENT: u32 = 64;
    /// `Body::is_background`. Two such bodies do not collide, and the ground is one.
    BACKGROUND: u32 = 128;
    /// The body is a fragment, whose contacts pass no more than would crush it.
    CRUSHABLE: u32 = 256;
    /// The impact solver has taken this step's blows on the body, so they pass nothing more.
    YIELDING: u32 = 512;
    /// The body is a cluster with a bond whose failure would free something.
    BREAKABLE: u32 = 1024;
    /// The flags that do not hold for the hulls of a body's static pieces.
    BREAKING_FLAGS: u32 = REPORTS_IMPACTS | YIELDING;
    /// The flags of a cluster that cannot move but can break.
    ANCHORED: u32 = STATIC | REPORTS_IMPACTS;

    // Broadphase and persistent manifolds

    /// A hull's AABB allows for this many radians of rotation in a step.
    MAX_ANGULAR_REACH: f32 = 1.0;
    /// An AABB grows by this fraction of its distance from the origin, which covers its rounding.
    AABB_ROUNDING: f32 = 2.5e-7;
    /// Hulls whose AABBs span more length scales than this are in a larger size class, and so on
    /// for each factor of 4.
    LARGE_HULL_SIZE: f32 = 8.0;
    /// Points count as near each other within the margin, or this fraction of the smaller radius.
    NEAR_RADIUS_FRACTION: f32 = 0.1;
    /// A manifold is found afresh once the hulls have moved by this fraction of that distance.
    REUSE_DRIFT: f32 = 0.5;
    /// Each step adds this drift, so that rounding errors cannot pile up in a resting contact.
    DRIFT_PER_STEP: f32 = REUSE_DRIFT / 2048.0;
    /// A contact keeps its impulses while the cosine between its old and new normals is above this.
    MIN_NORMAL_ALIGNMENT: f32 = 0.9;

    // GJK

    MAX_GJK_STEPS: u32 = 48;
    /// GJK's tolerance is this fraction of the smaller radius, plus the rounding of the larger.
    GJK_TOLERANCE: f32 = 1e-4;
    GJK_ROUNDING: f32 = 5e-7;
    /// GJK has converged once an iteration turns the normal by less than this many radians.
    GJK_NORMAL_TOLERANCE: f32 = 1e-4;
    /// Penetrating hulls are offset until they are this many tolerances apart.
    CLEARANCE: f32 = 30.0;
    /// A penetration is deep beyond half the margin, or this fraction of the smaller radius.
    DEEP_RADIUS_FRACTION: f32 = 0.02;
    /// The most rounds of conservative advancement.
    MAX_ADVANCES: u32 = 4;

    // Manifolds

    /// A face with more corners is thinned evenly. Contacts use only four points of it anyway.
    MAX_FACE_CORNERS: u32 = 12;
    MAX_CANDIDATES: u32 = 16;
    /// The tolerance of clipping, as a fraction of the smaller radius.
    CLIP_TOLERANCE: f32 = 1e-3;
    /// A normal may tilt this many radians further over a mesh's edge than the surface does.
    EDGE_ANGLE_TOLERANCE: f32 = 0.01;
    /// Among equally deep points, this slight tilt makes the same one win from step to step.
    TIE_BREAK_X: f32 = 1.0e-3;
    TIE_BREAK_Y: f32 = 0.7e-3;
    TIE_BREAK_Z: f32 = 0.4e-3;
    /// A manifold's second point lies at least this many radii from its first.
    MIN_POINT_SPACING: f32 = 1e-2;
    /// A further point adds at least this many squared radii to twice the manifold's area.
    MIN_AREA_GAIN: f32 = 1e-4;
    /// A point that is this many radii higher than the deepest must add twice the area.
    HEIGHT_PENALTY: f32 = 0.002;
    /// Points that are predicted to be within this many margins of the deepest share its touch.
    TOUCH_MARGINS: f32 = 0.25;
    /// The fall from rest in a step of four substeps, in units of g step².
    FALL_PER_STEP: f32 = 0.625;
    /// A contact that closes within this fraction of a step after its end counts as an impact too.
    IMPACT_TIME_TOLERANCE: f32 = 1e-4;

    // Constraint graph colouring

    COLOURS: u32 = 32;
    /// Overflow contacts have no colour. They are solved all at once, by Jacobi with mass splitting.
    OVERFLOW: u32 = 32;
    UNCOLOURED: u32 = 34;
    /// A body with more contacts would need as many colours, each nearly empty. Its contacts
    /// overflow instead.
    MAX_COLOURED_CONTACTS: u32 = 20;

    // Contact constraints

    /// The softness of a deep contact, relative to that of a shallow one.
    DEEP_SOFTNESS: f32 = 0.1;
    /// A contact stiffens until it is this many margins deep. With a steeper rise, slabs bounce on
    /// their rubble for ever in a fifth of small heaps.
    STIFFENING_DEPTH: f32 = 1.5;
    /// Speculative contacts allow no faster approach than this, which keeps `FAR` gaps finite.
    MAX_SPECULATIVE_SPEED: f32 = 1e6;
    RESTITUTION_ITERATIONS: u32 = 4;
    /// The fixed-point units in the impulse that changes a piece's speed by 1 m/s.
    IMPULSE_UNITS: f32 = 16777216.0;

    // Contact limits

    /// A contact that closes at this fraction of the impact speed is a blow, as it is to a heavy
    /// body. Between two bodies that nothing can stop, the second fraction is enough.
    BLOW_SPEED_FRACTION: f32 = 0.1;
    CREEP_SPEED_FRACTION: f32 = 1e-4;
    /// Crushed material locks at this strain, which gives a shock the pressure ρ v² / strain (Reid
    /// and Peng 1997). So a blow can always set a piece moving, however weak it is. It is about
    /// concrete's porosity, and the digits are fitted. With more, a finely cut block lands on its own
    /// rubble as on a cushion.
    LOCKING_STRAIN: f32 = 0.18;
    /// A fragment that is hooked with another body is bent, and bears this fraction of what crushes it.
    HOOKED_FRACTION: f32 = 0.05;
    /// Nothing can stop a background body, so one that pinched another would shoot it out. In one step,
    /// it passes at most what an elastic blow would, which is the momentum of twice the other's mass.
    MAX_DRIVEN_MASSES: f32 = 2.0;
    /// Beyond its blow, a background body's contact gives another, or the heavier one that rests on that,
    /// at most this many m/s². That is 50 weights, or four times the load on a car's wheel.
    MAX_DRIVEN_ACCELERATION: f32 = 500.0;

    // Guides

    /// A guide at full strength is a critically damped spring of this many radians per second.
    MAX_GUIDE_FREQUENCY: f32 = 40.0;

    // Mass scaling

    MASS_SCALING_ROUNDS: u32 = 4;
    /// A body rests on another where the cosine between their normal and gravity is above this.
    MIN_STACKING_STEEPNESS: f32 = 0.5;
    /// A body carries this many times its mass in the solver. With more, a deep heap is pressed together
    /// and may never sleep. With less, rubble is too slow to be squeezed out from under a load.
    MAX_MASS_RATIO: f32 = 2.0;
    /// A load spreads over more bodies in each layer below.
    DECAY_PER_LAYER: f32 = 0.75;
    /// The extra mass fades over a few steps, since the impulses that it carried are still applied.
    DECAY_PER_STEP: f32 = 0.25;
    /// A much heavier body counts for more as it lands, since an impact has no warm start.
    HEAVY_MASS_RATIO: f32 = 16.0;
    MAX_IMPACT_FACTOR: f32 = 4.0;
    /// A body that falls at this many times the impact speed is not being held up.
    FALLING_SPEED_FACTOR: f32 = 4.0;

    // Integration

    /// The least principal moment, relative to the greatest. An f32 tensor cannot hold a smaller one.
    MIN_MOMENT_RATIO: f32 = 1e-5;
    /// A substep of free rotation is divided until each part has this many radians of nutation.
    MAX_NUTATION: f32 = 0.15;
    MAX_NUTATION_PARTS: u32 = 16;
    /// A body's core stays this fraction of its inner radius clear of scenery, and at least
    /// `SKIN_ROUNDING` of the scenery's radius.
    CORE_SKIN: f32 = 0.2;
    SKIN_ROUNDING: f32 = 2e-6;
    /// A core slides along at most this many surfaces in a step, and then stays where it was.
    MAX_SLIDES: u32 = 3;

    // Wind

    /// In kilograms per cubic metre.
    AIR_DENSITY: f64 = 1.2;

    // Sleep

    SECONDS_TO_SLEEP: f32 = 0.5;
    /// Pieces in a heap can creep and rock without end. So for each of these periods that a body has
    /// been slow and in contact, it may move one sleep distance and still be at rest.
    SETTLING_SECONDS: f32 = 1.0;
    MAX_SLEEP_DISTANCES: f32 = 8.0;
    STEPS_PER_SLEEP_CHECK: u32 = 8;

    // Joints

    MAX_JOINT_ROWS: u32 = 9;
    /// A row's measure is a `Coordinate`: 0 to 2 are offsets along the joint's axes, and 3 to 5
    /// are angles about them.
    COORDINATE_Z: u32 = 2;
    COORDINATE_TWIST: u32 = 3;
    COORDINATE_SWING: u32 = 6;
    COORDINATE_DISTANCE: u32 = 7;
    /// The laws of a row.
    LOCK: u32 = 0;
    LIMIT: u32 = 1;
    SPRING: u32 = 2;
    MOTOR: u32 = 3;
    /// The fraction of a position error that one substep removes (Baumgarte 1972).
    BAUMGARTE: f32 = 0.2;
    /// The fraction of its impulses that a joint starts the next substep with. With all of them, a
    /// chain rings, and redundant joints build up impulses against each other.
    WARM_START_FACTOR: f32 = 0.88;
    /// The Gauss-Seidel iterations over the rows within one joint.
    ROW_ITERATIONS: u32 = 3;
    /// Friction sticks below this fraction of its strength.
    STICKING_FRACTION: f32 = 0.999;
    /// A chain's matrix gets this fraction of its trace added, or a taut one would be singular.
    CHAIN_REGULARISATION: f32 = 1e-5;
    /// A link's rotation under tension may be this stiff, as (angular frequency × substep)².
    MAX_LINK_STIFFNESS: f32 = 1.0;
}

/// A contact is a damped spring. With a shorter period or more damping, the sweeps lag behind
/// it and tall stacks ring; with a longer one they buckle.
const SUBSTEPS_PER_PERIOD: f64 = 6.0;
const DAMPING_RATIO: f64 = 1.5;

records! {
    struct World {
        gravity: Vec3,
        step: f32,
        /// The unit vector against gravity, or zero without gravity.
        up: Vec3,
        substep: f32,
        /// The height of the ground above `Settings::origin`.
        ground_height: f32,
        /// The speculative margin: hulls this close get a contact even when at rest.
        margin: f32,
        /// A contact that closes faster than this is an impact.
        impact_speed: f32,
        /// A body counts as at rest while it stays this close to one pose.
        sleep_distance: f32,
        /// The coefficients of a soft contact. `solve/contact.wgsl` has the equation.
        bias_rate: f32,
        impulse_scale: f32,
        max_push_speed: f32,
        /// The size of a typical piece.
        length_scale: f32,
        /// The fractions of its velocities that damping leaves a body in one substep.
        linear_retention: f32,
        angular_retention: f32; pad 2
    }
}

impl World {
    pub fn new(model: &Model, settings: &Settings) -> Self {
        let substep = settings.step / f64::from(settings.substeps);
        let (gravity, length) = (model.gravity.length(), settings.length_scale);
        // The coefficients of a soft constraint (Catto, Solver2D, 2024).
        let frequency = std::f64::consts::TAU / (SUBSTEPS_PER_PERIOD * substep);
        let damping = 2.0 * DAMPING_RATIO + substep * frequency;
        let stiffness = substep * frequency * damping;
        Self {
            gravity: model.gravity.as_vec3(),
            step: settings.step as f32,
            up: -model.gravity.normalize_or_zero().as_vec3(),
            substep: substep as f32,
            ground_height: model.ground.map_or(-1e30, |_| -settings.origin.y) as f32,
            margin: (0.02 * length + gravity * settings.step.powi(2)) as f32,
            impact_speed: settings.impact_speed as f32,
            sleep_distance: (0.01 * length).min(0.001 * gravity) as f32,
            bias_rate: (frequency / damping) as f32,
            impulse_scale: (1.0 / (1.0 + stiffness)) as f32,
            max_push_speed: length.sqrt() as f32,
            length_scale: length as f32,
            linear_retention: (-settings.damping.linear * substep).exp() as f32,
            angular_retention: (-settings.damping.angular * substep).exp() as f32,
            ..Zeroable::zeroed()
        }
    }
}

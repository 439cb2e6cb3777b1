//! The ranges of numbers that several keys share.

use std::ops::RangeInclusive;

use schemars::Schema;
use serde_json::Value;

use crate::cache::Particle;
pub use crate::fracture::MAX_PIECES;

pub type Range = RangeInclusive<f64>;

/// A time in seconds that no shot reaches.
pub const FOR_EVER: f64 = 1e9;
pub const MAX_COPIES: usize = 100_000;
pub const MAX_NEIGHBOURS: usize = 100;
pub const MAX_PARTICLES: u32 = (1 << Particle::SERIAL_BITS) - 1;
pub const PIECE_COUNT: RangeInclusive<usize> = 1..=MAX_PIECES;
pub const TRUNK_SEGMENTS: RangeInclusive<usize> = 1..=16;
/// A coordinate in metres.
pub const POSITION: Range = -1e7..=1e7;
/// A coordinate of a box that is only compared with, and so may lie as far out as anyone likes.
pub const CORNER: Range = -1e30..=1e30;
/// The size of a region, in metres.
pub const EXTENT: Range = 0.0..=1e30;
/// A length in metres.
pub const SIZE: Range = 1e-5..=1e5;
/// The distance between pieces that are joined, in metres.
pub const GAP: Range = 0.0..=1e4;
/// A tolerance or thickness of a mesh repair, in metres.
pub const REPAIR_LENGTH: Range = 1e-9..=1e9;
/// The height of a storey or the width of a bay, in metres.
pub const FRAME_SPAN: Range = 2.0..=20.0;
/// The width of a patch of noise, in metres.
pub const NOISE_SIZE: Range = 1e-5..=1e7;
/// A factor on an object's size.
pub const SCALE: Range = 1e-9..=1e9;
/// A focal length in millimetres.
pub const LENS: RangeInclusive<f64> = 4.0..=2000.0;
/// An angle in degrees.
pub const ANGLE: Range = -1e6..=1e6;
/// A speed in m/s.
pub const SPEED: Range = -1e4..=1e4;
/// An impulse in newton seconds.
pub const IMPULSE: Range = 0.0..=1e30;
/// A time in seconds.
pub const TIME: Range = 0.0..=FOR_EVER;
pub const SHARE: Range = 0.0..=1.0;
pub const FRICTION: Range = 0.0..=100.0;
/// Young's modulus in pascals.
pub const YOUNG: Range = 1.0..=1e15;
/// A stress in pascals, up to far beyond any real material, which is how a scene says
/// "unbreakable".
pub const MATERIAL_STRENGTH: Range = 1e-3..=1e30;
/// A stress in pascals.
pub const BOND_STRENGTH: Range = 0.0..=1e30;
pub const STRENGTH_FACTOR: Range = 0.0..=1e12;
/// A yield stress in pascals.
pub const REINFORCEMENT: Range = 0.0..=1e12;
/// The opening of a crack, in metres.
pub const STRETCH: Range = 0.0..=1e4;
/// A joint's stiffness, damping, force or torque, in SI units.
pub const JOINT_AMOUNT: Range = 0.0..=1e18;
/// A joint's length in metres.
pub const JOINT_LENGTH: Range = 0.0..=1e7;
/// A joint's angle in degrees.
pub const JOINT_ANGLE: Range = 0.0..=180.0;
/// A speed in degrees or metres per second.
pub const MOTOR_SPEED: Range = -1e5..=1e5;
/// A measure of a vehicle, tree or pole, in metres.
pub const RIG_LENGTH: Range = 0.01..=1000.0;
/// A factor on the loads that break a rig.
pub const RIG_STRENGTH: Range = 1e-3..=1e9;
/// A radius in metres.
pub const TRUNK_RADIUS: Range = 1e-4..=100.0;
/// A period in seconds.
pub const SWAY_PERIOD: Range = 0.1..=100.0;
/// A damping ratio.
pub const SWAY_DAMPING: Range = 0.0..=2.0;
/// Particles per unit of an event.
pub const EMISSION_RATE: Range = 0.0..=1e12;
/// A time in seconds. An element may have begun before the shot does.
pub const ELEMENT_START: Range = -1e9..=1e9;
pub const PLAYBACK_RATE: Range = 1e-3..=1e3;

/// States a key's range in the schema, which is what scenes are checked against. The range holds
/// for every number under the key that has none of its own, such as the values of keyframes.
pub(super) fn within<T: Copy + Into<Value>>(range: RangeInclusive<T>) -> impl FnMut(&mut Schema) {
    move |schema| {
        for (keyword, &limit) in [("minimum", range.start()), ("maximum", range.end())] {
            schema.insert(keyword.into(), limit.into());
            // Editors do not hand a range down to the items of a list.
            if let Some(Value::Object(items)) = schema.get_mut("items") {
                items.insert(keyword.into(), limit.into());
            }
        }
    }
}

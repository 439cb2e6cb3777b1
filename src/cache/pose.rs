//! Cluster poses as small integers.

use glam::{DQuat, DVec3, I64Vec3};

use crate::{mesh::Surface, model::ShotPiece};

/// Steps of 0.061 mm leave errors of at most 0.053 mm.
const MIN_SHIFT_BITS: u8 = 14;
/// Errors of at most 5.3e-5 rad.
const MIN_TURN_BITS: u8 = 16;
pub const MAX_BITS: u8 = 48;
/// The worst angle error for each unit of step: four times half a cube's diagonal.
const ANGLE_ERROR_PER_STEP: f64 = 3.47;
/// How far the angle error may move a cluster's farthest piece, in steps of position.
const FAR_PIECE_ERROR: f64 = 0.7;

/// The default is the pose at frame 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Pose {
    /// Of the centre of mass since frame 0, in steps of `2^-shift_bits` m.
    pub shift: I64Vec3,
    /// Modified Rodrigues parameters, in steps of `2^-turn_bits`.
    pub turn: I64Vec3,
    pub turn_bits: u8,
}

impl Pose {
    /// `reach` is the distance from the centre of mass to the farthest piece's.
    pub fn new(shift: DVec3, rotation: DQuat, reach: f64, shift_bits: u8) -> Self {
        let steps_per_unit = ANGLE_ERROR_PER_STEP * reach * steps(shift_bits) / FAR_PIECE_ERROR;
        let turn_bits = bits_for(steps_per_unit, MIN_TURN_BITS);
        let rotation = rotation.normalize() * 1f64.copysign(rotation.w);
        let turn = rotation.xyz() / (1.0 + rotation.w);
        let turn = (turn * steps(turn_bits)).round().as_i64vec3();
        Self {
            shift: (shift * steps(shift_bits)).round().as_i64vec3(),
            turn,
            turn_bits: if turn == I64Vec3::ZERO { 0 } else { turn_bits },
        }
    }

    pub fn shift(&self, shift_bits: u8) -> DVec3 {
        self.shift.as_dvec3() / steps(shift_bits)
    }

    pub fn rotation(&self) -> DQuat {
        let turn = self.turn.as_dvec3() / steps(self.turn_bits);
        let scale = 2.0 / (1.0 + turn.length_squared());
        DQuat::from_vec4((turn * scale).extend(scale - 1.0))
    }
}

fn steps(bits: u8) -> f64 {
    (1u64 << bits) as f64
}

fn bits_for(steps_per_unit: f64, least: u8) -> u8 {
    let enough = (least..MAX_BITS).find(|&bits| steps(bits) >= steps_per_unit);
    enough.unwrap_or(MAX_BITS)
}

/// A scene under a metre across gets finer steps in proportion. Its size is taken as that of its
/// pieces heaped up, which a projectile that starts far away does not change.
pub fn shift_bits<'a>(surfaces: impl Iterator<Item = &'a Surface>) -> u8 {
    let mut radii: Vec<f32> = surfaces.map(Surface::radius).collect();
    radii.sort_unstable_by(f32::total_cmp);
    let Some(&median) = radii.get(radii.len().saturating_sub(1) / 2) else {
        return MIN_SHIFT_BITS;
    };
    let size = 2.0 * f64::from(median) * (radii.len() as f64).cbrt();
    bits_for(steps(MIN_SHIFT_BITS) / size, MIN_SHIFT_BITS)
}

/// Each cluster's centre of mass at frame 0, which is thus never stored.
pub fn rest_centres(pieces: &[ShotPiece], cluster_of: &[u32], clusters: usize) -> Vec<DVec3> {
    let mut sums = vec![(DVec3::ZERO, 0.0); clusters];
    for (piece, &cluster) in pieces.iter().zip(cluster_of) {
        // A running mean is exact for a cluster of one piece.
        let (centre, mass) = &mut sums[cluster as usize];
        *mass += piece.mass;
        *centre += (piece.rest_centre - *centre) * (piece.mass / *mass);
    }
    sums.into_iter().map(|(centre, _)| centre).collect()
}

/// Small numbers of either sign become small unsigned ones.
pub fn zigzag(vector: I64Vec3) -> [u64; 3] {
    vector.to_array().map(|n| (n << 1 ^ n >> 63) as u64)
}

pub fn unzigzag(row: [u64; 3]) -> I64Vec3 {
    row.map(|n| (n >> 1) as i64 ^ -((n & 1) as i64)).into()
}

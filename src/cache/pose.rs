//! Cluster poses, quantised to small integers.

use glam::{DQuat, DVec3, I64Vec3};

use crate::{
    mesh::Surface,
    model::{BodyId, ShotPiece},
};

/// The coarsest quantisation of positions. Steps of 0.061 mm leave errors of at most 0.053 mm.
const MIN_POSITION_BITS: u8 = 14;
/// The coarsest quantisation of rotations, which leaves errors of at most 5.3e-5 rad.
const MIN_ROTATION_BITS: u8 = 16;
pub const MAX_BITS: u8 = 48;
/// The worst angle error for each unit of step: four times half a cube's diagonal.
const ANGLE_ERROR_PER_STEP: f64 = 3.47;
/// How far the angle error may move a cluster's farthest piece, in steps of position.
const FAR_PIECE_ERROR: f64 = 0.7;

/// A cluster's pose relative to frame 0, so the default is the pose at frame 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct QuantisedPose {
    /// The translation of the centre of mass, in steps of `2^-position_bits` m.
    pub translation: I64Vec3,
    /// The rotation as modified Rodrigues parameters, in steps of `2^-rotation_bits`.
    pub rodrigues: I64Vec3,
    pub rotation_bits: u8,
}

impl QuantisedPose {
    /// `radius` is the distance from the cluster's centre of mass to the farthest piece's.
    pub fn new(translation: DVec3, rotation: DQuat, radius: f64, position_bits: u8) -> Self {
        let steps_per_unit = ANGLE_ERROR_PER_STEP * radius * steps(position_bits) / FAR_PIECE_ERROR;
        let rotation_bits = bits_for(steps_per_unit, MIN_ROTATION_BITS);
        let rotation = rotation.normalize() * 1f64.copysign(rotation.w);
        let rodrigues = rotation.xyz() / (1.0 + rotation.w);
        let rodrigues = (rodrigues * steps(rotation_bits)).round().as_i64vec3();
        Self {
            translation: (translation * steps(position_bits)).round().as_i64vec3(),
            rodrigues,
            rotation_bits: if rodrigues == I64Vec3::ZERO {
                0
            } else {
                rotation_bits
            },
        }
    }

    pub fn translation(&self, position_bits: u8) -> DVec3 {
        self.translation.as_dvec3() / steps(position_bits)
    }

    pub fn rotation(&self) -> DQuat {
        let rodrigues = self.rodrigues.as_dvec3() / steps(self.rotation_bits);
        let scale = 2.0 / (1.0 + rodrigues.length_squared());
        DQuat::from_vec4((rodrigues * scale).extend(scale - 1.0))
    }
}

fn steps(bits: u8) -> f64 {
    (1u64 << bits) as f64
}

fn bits_for(steps_per_unit: f64, min_bits: u8) -> u8 {
    let enough = (min_bits..MAX_BITS).find(|&bits| steps(bits) >= steps_per_unit);
    enough.unwrap_or(MAX_BITS)
}

/// The fractional bits of a shot's positions. A scene under a metre across gets finer steps in
/// proportion. Its size is taken as that of its pieces heaped up, which a projectile that starts
/// far away does not change.
pub fn position_bits<'a>(surfaces: impl Iterator<Item = &'a Surface>) -> u8 {
    let mut radii: Vec<f32> = surfaces.map(Surface::radius).collect();
    radii.sort_unstable_by(f32::total_cmp);
    let Some(&median) = radii.get(radii.len().saturating_sub(1) / 2) else {
        return MIN_POSITION_BITS;
    };
    let size = 2.0 * f64::from(median) * (radii.len() as f64).cbrt();
    bits_for(steps(MIN_POSITION_BITS) / size, MIN_POSITION_BITS)
}

/// Each cluster's centre of mass at frame 0, which is thus never stored.
pub fn rest_centres(pieces: &[ShotPiece], cluster_of: &[BodyId], clusters: usize) -> Vec<DVec3> {
    let mut sums = vec![(DVec3::ZERO, 0.0); clusters];
    for (piece, &cluster) in pieces.iter().zip(cluster_of) {
        // A running mean is exact for a cluster of one piece.
        let (centre, mass) = &mut sums[cluster];
        *mass += piece.mass;
        *centre += (piece.rest_centre - *centre) * (piece.mass / *mass);
    }
    sums.into_iter().map(|(centre, _)| centre).collect()
}

/// ZigZag encoding, as in Protocol Buffers: small numbers of either sign become small unsigned
/// ones.
pub fn zigzag(vector: I64Vec3) -> [u64; 3] {
    vector.to_array().map(|n| (n << 1 ^ n >> 63) as u64)
}

pub fn unzigzag(row: [u64; 3]) -> I64Vec3 {
    row.map(|n| (n >> 1) as i64 ^ -((n & 1) as i64)).into()
}

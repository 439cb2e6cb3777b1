//! The displacement field of a solid, from fractal value noise. It is tangent to the solid's
//! surface and edges, so the outside keeps its shape.

use glam::{DQuat, DVec3};

use crate::{
    base::{math::Random, noise::ValueNoise},
    mesh::{TriangleBvh, area_normal},
};

/// Faces with this sine between them make an edge.
const CREASE_SINE: f64 = 0.4;
/// The Hurst exponent: heights on broken stone grow with width to this power.
const HURST_EXPONENT: f64 = 0.8;
const MAX_OCTAVES: usize = 5;

pub struct DisplacementField {
    outside: TriangleBvh,
    normals: Vec<DVec3>,
    /// Each octave's noise per axis, a rotation that hides its grid, and its scale.
    octaves: Vec<([ValueNoise; 3], DQuat, f64)>,
    depth: f64,
    size: f64,
    jagged: f64,
}

/// Eases from 0 to 1, with no slope at either end.
pub fn smoothstep(fraction: f64) -> f64 {
    let fraction = fraction.clamp(0.0, 1.0);
    fraction * fraction * (3.0 - 2.0 * fraction)
}

impl DisplacementField {
    pub fn new(
        outside: Vec<[DVec3; 3]>,
        [depth, size, resolution]: [f64; 3],
        jagged: f64,
        seed: u64,
    ) -> Self {
        let mut random = Random::new(seed);
        let scales = std::iter::successors(Some(1.0), |scale| {
            Some(scale * 0.47).filter(|scale| scale * size > 0.9 * resolution)
        });
        let octave = |scale: f64| {
            let noises = [0; 3].map(|_| ValueNoise::new(random.next_u64()));
            (
                noises,
                DQuat::from_rotation_arc(random.direction(), random.direction()),
                scale,
            )
        };
        Self {
            normals: outside
                .iter()
                .map(|&corners| area_normal(corners).normalize_or_zero())
                .collect(),
            outside: TriangleBvh::new(outside),
            octaves: scales.take(MAX_OCTAVES).map(octave).collect(),
            depth,
            size,
            jagged,
        }
    }

    /// How far from a crack the outer surface slides with it.
    pub fn slide_range(&self) -> f64 {
        4.0 * self.depth * self.jagged
    }

    /// Where a point goes with this fraction of the displacement.
    pub fn moved(&self, point: DVec3, fraction: f64) -> DVec3 {
        let (reach, mut displacement) =
            (0.5 * self.size, self.noise(point) * (self.depth * fraction));
        let (mut barred, mut is_outside) = (Vec::<DVec3>::new(), false);
        while barred.len() < 3 {
            let free_part = |triangle: u32| {
                let normal = self.normals[triangle as usize];
                barred
                    .iter()
                    .fold(normal, |normal, &axis| normal.reject_from_normalized(axis))
            };
            let Some((triangle, at)) = self.outside.nearest(point, reach, |triangle| {
                free_part(triangle).length_squared() > CREASE_SINE * CREASE_SINE
            }) else {
                break;
            };
            let (axis, freedom) = (
                free_part(triangle).normalize(),
                smoothstep(at.distance(point) / reach),
            );
            if barred.is_empty() {
                displacement *= self.jagged + (1.0 - self.jagged) * freedom;
                is_outside = freedom < 1e-8;
            }
            displacement -= axis * (displacement.dot(axis) * (1.0 - freedom));
            barred.push(axis);
        }
        let back_on_surface =
            is_outside.then(|| self.outside.nearest(point + displacement, reach, |_| true));
        back_on_surface
            .flatten()
            .map_or(point + displacement, |(_, at)| at)
    }

    fn noise(&self, point: DVec3) -> DVec3 {
        let octave = |(noises, rotation, scale): &([ValueNoise; 3], DQuat, f64)| {
            let place = rotation * point / (scale * self.size);
            DVec3::from(noises.map(|noise| noise.smooth(place))) * scale.powf(HURST_EXPONENT)
        };
        self.octaves.iter().map(octave).sum::<DVec3>() * 0.8
    }
}

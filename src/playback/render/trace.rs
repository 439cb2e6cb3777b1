//! Ray traces one picture.
//!
//! A pass casts three rays per pixel: a camera ray, a shadow ray to the sun, and an ambient
//! occlusion ray to the sky. Neighbouring pixels take different directions from one small pattern
//! (interleaved sampling, Keller and Heidrich 2001), and an edge-aware filter then averages their
//! visibility. That gives soft light without noise for very few rays.

use std::{f32::consts::TAU, ops::Range};

use glam::{Mat3A, Vec2, Vec3A, Vec3Swizzles};
use rayon::prelude::*;

use super::{
    environment::{Environment, Radiance, tone_map},
    picture::{BAYER, Picture, Size},
    world::{Finish, Hit, World},
};
use crate::model::Camera;

const ROWS_PER_TASK: usize = 32;
/// The filter kernels for sun and sky visibility. Each gives all directions of its pattern the same
/// total weight.
const SUN_KERNEL: [f32; 5] = [0.0, 0.5, 1.0, 0.5, 0.0];
const SKY_KERNEL: [f32; 5] = [0.5, 1.0, 1.0, 1.0, 0.5];
const MARGIN: usize = 2;
const SUN_RADIUS: f32 = 2.2f32.to_radians();
/// The sky visibility of an occluded ray. It stands in for light that bounces into corners.
const OCCLUDED_AMBIENT: f32 = 0.16;
/// A ray length that is enough for any shot, and can be multiplied without overflow.
pub const FAR: f32 = 1e15;
/// A ray starts this share of its distance from the camera away from the surface that it leaves.
const RAY_OFFSET: f32 = 2e-5;
/// The most see-through faces that a camera ray passes.
const MAX_LAYERS: usize = 48;
const GOLDEN: f32 = 0.618_034;

#[derive(Clone)]
pub struct Tracer {
    pub environment: Environment,
    pub size: Size,
    pub eye: Vec3A,
    pub rotation: Mat3A,
    /// The width of a pixel, one metre from the camera.
    pub pixel_size: f32,
    passes: Vec<Pass>,
}

#[derive(Clone)]
struct Pass {
    /// The camera ray's offset within its pixel, from a Hammersley set.
    offset: Vec2,
    /// One shadow-ray direction for each pixel of a 2×2 tile.
    to_sun: [Vec3A; 4],
    /// One cosine-weighted direction about +Z for each pixel of a 4×4 tile.
    to_sky: [Vec3A; 16],
}

/// What one camera ray hit.
#[derive(Clone, Copy, Default)]
struct Sample {
    point: Vec3A,
    /// The shading normal, or zero for the sky.
    normal: Vec3A,
    /// How far off this sample's plane a neighbour may lie and still be filtered with it.
    tolerance: f32,
    radiance: Radiance,
}

impl Pass {
    fn new(pass: usize, passes: usize, environment: &Environment) -> Self {
        // All passes share one golden-angle spiral (Vogel 1979), and each takes points from its
        // centre to its rim.
        let on_disc = |cell: usize, cells: usize| {
            let index = (cell * passes + (pass + cell) % passes) as f32;
            let radius = ((index + 0.5) / (cells * passes) as f32).sqrt();
            Vec2::from_angle(TAU * (index * GOLDEN).fract()) * radius
        };
        let (across, up) = environment.to_sun.any_orthonormal_pair();
        let to_sun = |cell| {
            let spot = on_disc(cell, 4) * SUN_RADIUS;
            (environment.to_sun + across * spot.x + up * spot.y).normalize()
        };
        let to_sky = |cell| {
            let spot = on_disc(cell, 16);
            Vec3A::from((spot, (1.0 - spot.length_squared()).sqrt()))
        };
        let radical_inverse = (pass as u32).reverse_bits() as f32 / 2f32.powi(32);
        Self {
            offset: Vec2::new(pass as f32 / passes as f32, radical_inverse) + 0.5 / passes as f32,
            to_sun: std::array::from_fn(to_sun),
            to_sky: std::array::from_fn(to_sky),
        }
    }
}

impl Tracer {
    pub fn new(camera: &Camera, has_ground: bool, size: Size, passes: usize) -> Self {
        let environment = Environment::new(camera, has_ground);
        Self {
            size,
            eye: (camera.position - camera.look_at).as_vec3a(),
            rotation: Mat3A::from_quat(camera.rotation().as_quat()),
            pixel_size: 2.0 * (camera.field_of_view / 2.0).tan() as f32 / size.height as f32,
            passes: Vec::from_iter((0..passes).map(|pass| Pass::new(pass, passes, &environment))),
            environment,
        }
    }

    /// Moves the camera, and leaves the sun where it is.
    pub fn look_from(&mut self, eye: Vec3A, rotation: glam::Quat, field_of_view: f64) {
        self.pixel_size = 2.0 * (field_of_view / 2.0).tan() as f32 / self.size.height as f32;
        (self.eye, self.rotation) = (eye, Mat3A::from_quat(rotation));
    }

    /// The world's origin must be the camera's look-at point.
    pub fn trace(&self, world: &World) -> Picture {
        let mut picture = Picture::filled(self.size, [0; 3]);
        let bands = picture
            .pixels
            .par_chunks_mut(ROWS_PER_TASK * self.size.width);
        bands.enumerate().for_each(|(band, pixels)| {
            self.trace_band(world, band * ROWS_PER_TASK, pixels);
        });
        picture
    }

    fn trace_band(&self, world: &World, top: usize, pixels: &mut [[u8; 3]]) {
        let width = self.size.width;
        let rows = top..top + pixels.len() / width + 2 * MARGIN;
        let mut band = Band::new(width + 2 * MARGIN);
        let mut sums = vec![Vec3A::ZERO; pixels.len()];
        for pass in &self.passes {
            self.cast_rays(world, pass, rows.clone(), &mut band);
            band.add_light_to(&mut sums);
        }
        for (pixel, sum) in pixels.iter_mut().zip(sums) {
            *pixel = tone_map(sum / self.passes.len() as f32);
        }
    }

    /// Rows and columns count from the corner of the margin.
    fn cast_rays(&self, world: &World, pass: &Pass, rows: Range<usize>, band: &mut Band) {
        let middle = Vec2::new(self.size.width as f32, self.size.height as f32) / 2.0;
        let start = pass.offset - middle - MARGIN as f32;
        band.samples.clear();
        band.visibilities.clear();
        for row in rows {
            for column in 0..band.width {
                let on_film = (start + Vec2::new(column as f32, row as f32)) * self.pixel_size;
                let view_direction =
                    (self.rotation * Vec3A::new(on_film.x, -on_film.y, -1.0)).normalize();
                let sample = self.trace_camera_ray(world, view_direction);
                let cell = usize::from(BAYER[row % 4][column % 4]);
                let (to_sun, to_sky) = (pass.to_sun[cell / 4], pass.to_sky[cell]);
                band.visibilities
                    .push(self.trace_visibility(world, &sample, to_sun, to_sky));
                band.samples.push(sample);
            }
        }
    }

    /// The first opaque surface within a distance, and the filter and the light of the glass before it.
    pub fn through_glass(
        &self,
        world: &World,
        direction: Vec3A,
        t_max: f32,
    ) -> (Option<Hit>, [Vec3A; 2]) {
        let (mut start, mut filter, mut added) = (0.0, Vec3A::ONE, Vec3A::ZERO);
        for _ in 0..MAX_LAYERS {
            let Some(mut hit) =
                world.closest_hit(self.eye + direction * start, direction, t_max - start)
            else {
                break;
            };
            hit.distance += start;
            start = hit.distance * (1.0 + RAY_OFFSET);
            match hit.finish {
                Finish::Opaque => return (Some(hit), [filter, added]),
                Finish::Absent => {}
                Finish::Clear(opacity) => {
                    let is_sunlit = !world.is_occluded(
                        self.eye + direction * hit.distance,
                        self.environment.to_sun,
                        FAR,
                    );
                    let [light, passed] = self
                        .environment
                        .shade_glass(&hit, opacity, direction, is_sunlit);
                    (added, filter) = (added + filter * light, filter * passed);
                }
            }
        }
        (None, [filter, added])
    }

    #[inline]
    fn trace_camera_ray(&self, world: &World, view_direction: Vec3A) -> Sample {
        let ground = self
            .environment
            .distance_to_ground(self.eye, view_direction);
        let (hit, [filter, added]) =
            self.through_glass(world, view_direction, ground.unwrap_or(FAR));
        let sample = |distance: f32, normal: Vec3A, radiance: Radiance| Sample {
            point: self.eye + view_direction * distance,
            normal,
            tolerance: distance * self.pixel_size,
            radiance: radiance.behind(filter, added),
        };
        if let Some(hit) = hit {
            let mut radiance =
                (self.environment).shade_surface(hit.colour, hit.normal, view_direction);
            radiance.emitted += hit.emission;
            let mut sample = sample(hit.distance, hit.normal, radiance);
            sample.point += hit.face_normal * (hit.distance * RAY_OFFSET);
            sample
        } else if let Some(distance) = ground {
            // A pixel's footprint stretches along the ray where that meets the ground at a slant.
            let footprint = (view_direction.xz().abs() / -view_direction.y + 0.5)
                * (distance * self.pixel_size * 0.7);
            let point = self.eye + view_direction * distance;
            let radiance = self.environment.shade_ground(point, distance, footprint);
            sample(distance, Vec3A::Y, radiance)
        } else {
            sample(0.0, Vec3A::ZERO, self.environment.sky(view_direction))
        }
    }

    /// The visibility of the sun (x) and of the sky (y) from a point, from 0 to 1.
    #[inline]
    fn trace_visibility(
        &self,
        world: &World,
        sample: &Sample,
        to_sun: Vec3A,
        to_sky: Vec3A,
    ) -> Vec2 {
        let Sample { point, normal, .. } = *sample;
        if normal == Vec3A::ZERO {
            return Vec2::ZERO;
        }
        let is_sunlit =
            normal.dot(self.environment.to_sun) > 0.0 && !world.is_occluded(point, to_sun, FAR);
        let (across, up) = normal.any_orthonormal_pair();
        let direction = across * to_sky.x + up * to_sky.y + normal * to_sky.z;
        let ground = self.environment.distance_to_ground(point, direction);
        let t_max = ground.unwrap_or(FAR).min(self.environment.scale * 1.5);
        let sky_visibility = if world.is_occluded(point, direction, t_max) {
            OCCLUDED_AMBIENT
        } else {
            // Ground close by is itself in the object's shade.
            ground.map_or(1.0, |gap| {
                (0.4 + 3.0 * gap / self.environment.scale).min(1.0)
            })
        };
        Vec2::new(f32::from(is_sunlit), sky_visibility)
    }
}

/// One pass over some rows of the picture, with a margin all round.
struct Band {
    width: usize,
    samples: Vec<Sample>,
    visibilities: Vec<Vec2>,
    row_filtered: Vec<Vec2>,
}

impl Band {
    fn new(width: usize) -> Self {
        Self {
            width,
            samples: Vec::new(),
            visibilities: Vec::new(),
            row_filtered: Vec::new(),
        }
    }

    fn add_light_to(&mut self, sums: &mut [Vec3A]) {
        self.row_filtered.resize(self.samples.len(), Vec2::ZERO);
        for index in MARGIN..self.samples.len() - MARGIN {
            self.row_filtered[index] = self.filter(&self.visibilities, index, 1);
        }
        for (row, sums) in sums.chunks_mut(self.width - 2 * MARGIN).enumerate() {
            let first = (row + MARGIN) * self.width + MARGIN;
            for (index, sum) in (first..).zip(sums) {
                let visibility = self.filter(&self.row_filtered, index, self.width);
                let light = &self.samples[index].radiance;
                *sum +=
                    light.from_sun * visibility.x + light.from_sky * visibility.y + light.emitted;
            }
        }
    }

    /// One axis of the separable filter: the mean visibility of the neighbours that lie on the
    /// pixel's own surface.
    #[inline]
    fn filter(&self, visibilities: &[Vec2], index: usize, stride: usize) -> Vec2 {
        let taps = [0, 1, 2, 3, 4].map(|tap| index + tap * stride - MARGIN * stride);
        if taps
            .iter()
            .all(|&tap| visibilities[tap] == visibilities[index])
        {
            return visibilities[index];
        }
        let own = &self.samples[index];
        let (mut sum, mut total) = (Vec2::ZERO, Vec2::ZERO);
        for (step, tap) in taps.into_iter().enumerate() {
            let other = &self.samples[tap];
            let is_same_surface = own.normal.dot(other.normal) > 0.8
                && own.normal.dot(other.point - own.point).abs() < own.tolerance;
            if is_same_surface || tap == index {
                let weight = Vec2::new(SUN_KERNEL[step], SKY_KERNEL[step]);
                sum += visibilities[tap] * weight;
                total += weight;
            }
        }
        sum / total
    }
}

//! Ray traces one picture.
//!
//! A pass casts three rays a pixel: from the eye, to the sun and to the sky. Neighbouring pixels
//! take different directions from one small pattern and then share what they found, where they
//! lie on one surface. That gives soft light without grain for very few rays.

use std::{f32::consts::TAU, ops::Range};

use glam::{Mat3A, Vec2, Vec3A, Vec3Swizzles};
use rayon::prelude::*;

use super::{
    picture::{BAYER, Picture, Size},
    stage::{Radiance, Stage, tone_map},
    world::World,
};
use crate::model::Camera;

const ROWS_PER_TASK: usize = 32;
/// The weights with which pixels share light. Each direction of a pattern weighs the same in all.
const SUN_SHARING: [f32; 5] = [0.0, 0.5, 1.0, 0.5, 0.0];
const SKY_SHARING: [f32; 5] = [0.5, 1.0, 1.0, 1.0, 0.5];
const MARGIN: usize = 2;
const SUN_RADIUS: f32 = 2.2f32.to_radians();
/// Stands for the light that bounces into a closed corner.
const LIGHT_IN_CORNERS: f32 = 0.16;
/// Far enough for any shot, and near enough to multiply.
pub const FAR: f32 = 1e15;
const GOLDEN: f32 = 0.618_034;

#[derive(Clone)]
pub struct Tracer {
    pub stage: Stage,
    pub size: Size,
    pub eye: Vec3A,
    pub turn: Mat3A,
    /// The width of a pixel, one metre from the eye.
    pub pixel: f32,
    passes: Vec<Pass>,
}

#[derive(Clone)]
struct Pass {
    /// Where in its pixel the eye's ray goes.
    offset: Vec2,
    /// One for each pixel of a 2×2 square.
    to_sun: [Vec3A; 4],
    /// One for each pixel of a 4×4 square, about +Z.
    to_sky: [Vec3A; 16],
}

/// What one ray from the eye met.
#[derive(Clone, Copy, Default)]
struct Sample {
    point: Vec3A,
    /// Zero for the sky.
    normal: Vec3A,
    /// How far off its plane a neighbour may lie and still share its light.
    tolerance: f32,
    radiance: Radiance,
}

impl Pass {
    fn new(pass: usize, passes: usize, stage: &Stage) -> Self {
        // Of a sunflower spiral over all passes, each pass takes points from rim to middle.
        let on_disc = |cell: usize, cells: usize| {
            let index = (cell * passes + (pass + cell) % passes) as f32;
            let radius = ((index + 0.5) / (cells * passes) as f32).sqrt();
            Vec2::from_angle(TAU * (index * GOLDEN).fract()) * radius
        };
        let (across, up) = stage.to_sun.any_orthonormal_pair();
        let to_sun = |cell| {
            let spot = on_disc(cell, 4) * SUN_RADIUS;
            (stage.to_sun + across * spot.x + up * spot.y).normalize()
        };
        let to_sky = |cell| {
            let spot = on_disc(cell, 16);
            Vec3A::from((spot, (1.0 - spot.length_squared()).sqrt()))
        };
        let halved = (pass as u32).reverse_bits() as f32 / 2f32.powi(32);
        Self {
            offset: Vec2::new(pass as f32 / passes as f32, halved) + 0.5 / passes as f32,
            to_sun: std::array::from_fn(to_sun),
            to_sky: std::array::from_fn(to_sky),
        }
    }
}

impl Tracer {
    pub fn new(camera: &Camera, has_ground: bool, size: Size, passes: usize) -> Self {
        let stage = Stage::new(camera, has_ground);
        Self {
            size,
            eye: (camera.position - camera.look_at).as_vec3a(),
            turn: Mat3A::from_quat(camera.rotation().as_quat()),
            pixel: 2.0 * (Camera::FIELD_OF_VIEW / 2.0).tan() as f32 / size.height as f32,
            passes: Vec::from_iter((0..passes).map(|pass| Pass::new(pass, passes, &stage))),
            stage,
        }
    }

    /// Moves the eye, and leaves the sun where it is.
    pub fn look_from(&mut self, eye: Vec3A, rotation: glam::Quat, field_of_view: f64) {
        (self.eye, self.turn) = (eye, Mat3A::from_quat(rotation));
        self.pixel = 2.0 * (field_of_view / 2.0).tan() as f32 / self.size.height as f32;
    }

    /// The world's origin is the point that the camera looks at.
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
        band.exposures.clear();
        for row in rows {
            for column in 0..band.width {
                let on_film = (start + Vec2::new(column as f32, row as f32)) * self.pixel;
                let sight = (self.turn * Vec3A::new(on_film.x, -on_film.y, -1.0)).normalize();
                let sample = self.look(world, sight);
                let cell = usize::from(BAYER[row % 4][column % 4]);
                let (to_sun, to_sky) = (pass.to_sun[cell / 4], pass.to_sky[cell]);
                band.exposures
                    .push(self.expose(world, &sample, to_sun, to_sky));
                band.samples.push(sample);
            }
        }
    }

    #[inline]
    fn look(&self, world: &World, sight: Vec3A) -> Sample {
        let ground = self.stage.distance_to_ground(self.eye, sight);
        let sample = |distance: f32, normal: Vec3A, radiance| Sample {
            point: self.eye + sight * distance,
            normal,
            tolerance: distance * self.pixel,
            radiance,
        };
        if let Some(hit) = world.first_hit(self.eye, sight, ground.unwrap_or(FAR)) {
            let radiance = self.stage.surface(hit.colour, hit.normal, sight);
            let mut sample = sample(hit.distance, hit.normal, radiance);
            sample.point += hit.face_normal * (hit.distance * 2e-5);
            sample
        } else if let Some(distance) = ground {
            // A pixel is drawn out along the line of sight where that meets the ground at a slant.
            let blur = (sight.xz().abs() / -sight.y + 0.5) * (distance * self.pixel * 0.7);
            let point = self.eye + sight * distance;
            let radiance = self.stage.ground_at(point, distance, blur);
            sample(distance, Vec3A::Y, radiance)
        } else {
            sample(0.0, Vec3A::ZERO, self.stage.sky(sight))
        }
    }

    /// How much of the sun and of the sky reach a point, from 0 to 1.
    #[inline]
    fn expose(&self, world: &World, sample: &Sample, to_sun: Vec3A, to_sky: Vec3A) -> Vec2 {
        let Sample { point, normal, .. } = *sample;
        if normal == Vec3A::ZERO {
            return Vec2::ZERO;
        }
        let is_sunlit = normal.dot(self.stage.to_sun) > 0.0 && !world.blocks(point, to_sun, FAR);
        let (across, up) = normal.any_orthonormal_pair();
        let direction = across * to_sky.x + up * to_sky.y + normal * to_sky.z;
        let ground = self.stage.distance_to_ground(point, direction);
        let reach = ground.unwrap_or(FAR).min(self.stage.scale * 1.5);
        let openness = if world.blocks(point, direction, reach) {
            LIGHT_IN_CORNERS
        } else {
            // Ground close by is itself in this thing's shade.
            ground.map_or(1.0, |gap| (0.4 + 3.0 * gap / self.stage.scale).min(1.0))
        };
        Vec2::new(f32::from(is_sunlit), openness)
    }
}

/// One pass over some rows of the picture, with a margin all round.
struct Band {
    width: usize,
    samples: Vec<Sample>,
    exposures: Vec<Vec2>,
    shared_along_rows: Vec<Vec2>,
}

impl Band {
    fn new(width: usize) -> Self {
        Self {
            width,
            samples: Vec::new(),
            exposures: Vec::new(),
            shared_along_rows: Vec::new(),
        }
    }

    fn add_light_to(&mut self, sums: &mut [Vec3A]) {
        self.shared_along_rows
            .resize(self.samples.len(), Vec2::ZERO);
        for index in MARGIN..self.samples.len() - MARGIN {
            self.shared_along_rows[index] = self.share(&self.exposures, index, 1);
        }
        for (row, sums) in sums.chunks_mut(self.width - 2 * MARGIN).enumerate() {
            let first = (row + MARGIN) * self.width + MARGIN;
            for (index, sum) in (first..).zip(sums) {
                let exposure = self.share(&self.shared_along_rows, index, self.width);
                let light = &self.samples[index].radiance;
                *sum += light.from_sun * exposure.x + light.from_sky * exposure.y + light.own;
            }
        }
    }

    /// The mean exposure along a line through a pixel, over the neighbours on its surface.
    #[inline]
    fn share(&self, exposures: &[Vec2], index: usize, stride: usize) -> Vec2 {
        let taps = [0, 1, 2, 3, 4].map(|tap| index + tap * stride - MARGIN * stride);
        if taps.iter().all(|&tap| exposures[tap] == exposures[index]) {
            return exposures[index];
        }
        let own = &self.samples[index];
        let (mut sum, mut total) = (Vec2::ZERO, Vec2::ZERO);
        for (step, tap) in taps.into_iter().enumerate() {
            let other = &self.samples[tap];
            let is_alike = own.normal.dot(other.normal) > 0.8
                && own.normal.dot(other.point - own.point).abs() < own.tolerance;
            if is_alike || tap == index {
                let weight = Vec2::new(SUN_SHARING[step], SKY_SHARING[step]);
                sum += exposures[tap] * weight;
                total += weight;
            }
        }
        sum / total
    }
}

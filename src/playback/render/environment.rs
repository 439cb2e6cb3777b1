//! The environment: sun, sky and ground, and how they shade a surface.

use glam::{DVec2, Vec2, Vec3A, Vec3Swizzles};

use super::world::Hit;
use crate::model::Camera;

const SUN: Vec3A = Vec3A::new(1.05, 0.97, 0.84);
const SUN_ELEVATION: f32 = 50f32.to_radians();
/// The sun's azimuth from the camera, chosen so that shadows fall to the side and can be seen.
const SUN_AZIMUTH: f32 = -50f32.to_radians();
const SKY_LIGHT: Vec3A = Vec3A::new(0.36, 0.42, 0.52);
const GROUND_LIGHT: Vec3A = Vec3A::new(0.2, 0.19, 0.18);
const ZENITH: Vec3A = Vec3A::new(0.16, 0.3, 0.6);
const HORIZON: Vec3A = Vec3A::new(0.5, 0.58, 0.68);
const GROUND: Vec3A = Vec3A::new(0.13, 0.14, 0.15);
/// The depth at which haze hides half of the ground's light, in multiples of the distance from the
/// camera to its look-at point.
const HAZE_DISTANCE: f32 = 20.0;

/// Sun and ground, in coordinates relative to the camera's look-at point.
#[derive(Clone)]
pub struct Environment {
    pub to_sun: Vec3A,
    /// The height of the ground.
    pub ground: Option<f32>,
    /// Half the height of the view at the look-at point, in metres.
    pub scale: f32,
    /// The side of the ground's grid squares in metres, a power of ten.
    pub grid: f64,
    /// Where the origin lies in the ground's pattern.
    grid_phase: Vec2,
    camera_distance: f32,
}

/// The light that leaves a point, before shadows.
#[derive(Clone, Copy, Default)]
pub struct Radiance {
    pub from_sun: Vec3A,
    pub from_sky: Vec3A,
    /// Light that is never shadowed: the sky itself, and haze.
    pub emitted: Vec3A,
}

impl Environment {
    pub fn new(camera: &Camera, has_ground: bool) -> Self {
        let camera_distance = camera.position.distance(camera.look_at);
        let scale = camera_distance * (camera.field_of_view / 2.0).tan();
        let grid = 10f64.powi((scale * 1.2).log10().floor() as i32);
        let right = (camera.rotation().as_quat() * Vec3A::X).normalize();
        let level = right * SUN_AZIMUTH.sin() + right.cross(Vec3A::Y) * SUN_AZIMUTH.cos();
        let phase = (camera.look_at.xz() / grid).rem_euclid(DVec2::splat(10.0));
        Self {
            to_sun: level * SUN_ELEVATION.cos() + Vec3A::Y * SUN_ELEVATION.sin(),
            ground: has_ground.then_some(-camera.look_at.y as f32),
            scale: scale as f32,
            grid,
            grid_phase: phase.as_vec2(),
            camera_distance: camera_distance as f32,
        }
    }

    pub fn translate_ground(&mut self, translation: Vec3A) {
        self.ground = self.ground.map(|height| height + translation.y);
        self.grid_phase -= translation.xz() / self.grid as f32;
    }

    /// The light that thin dust of this colour scatters in every direction.
    pub fn shade_dust(colour: Vec3A, is_sunlit: bool) -> Vec3A {
        colour * (SKY_LIGHT * 0.85 + SUN * if is_sunlit { 0.55 } else { 0.15 })
    }

    /// Intersects a ray with the ground, which is invisible from below.
    pub fn distance_to_ground(&self, origin: Vec3A, direction: Vec3A) -> Option<f32> {
        let height = origin.y - self.ground?;
        (height > 0.0 && direction.y < -1e-6).then(|| height / -direction.y)
    }

    pub fn sky(&self, direction: Vec3A) -> Radiance {
        let far_end = if direction.y > 0.0 { ZENITH } else { GROUND };
        let steepness = direction.y.abs();
        Radiance {
            emitted: HORIZON.lerp(far_end, steepness / (steepness + 0.12)),
            ..Radiance::default()
        }
    }

    /// Shades the ground. `footprint` is the width that a pixel covers there, along x and z.
    pub fn shade_ground(&self, point: Vec3A, distance: f32, footprint: Vec2) -> Radiance {
        let place = point.xz() / self.grid as f32 + self.grid_phase;
        let footprint = footprint / self.grid as f32;
        let fine = grid_lines(place, footprint, 0.012);
        let coarse = grid_lines(place * 0.1, footprint * 0.1, 0.004);
        let colour = GROUND * (1.0 + 0.7 * fine + 0.6 * coarse);
        let depth = (distance / self.camera_distance - 1.5).max(0.0) / HAZE_DISTANCE;
        let transmittance = 1.0 / (1.0 + depth);
        Radiance {
            from_sun: colour * SUN * (self.to_sun.y * transmittance),
            from_sky: colour * SKY_LIGHT * transmittance,
            emitted: HORIZON * (1.0 - transmittance),
        }
    }

    /// The light that a thin sheet of glass sends back, and its filter on the light behind. Its two sides reflect the sky
    /// by Schlick's approximation (1994).
    pub fn shade_glass(
        &self,
        hit: &Hit,
        opacity: f32,
        view_direction: Vec3A,
        is_sunlit: bool,
    ) -> [Vec3A; 2] {
        let fresnel = 0.08 + 0.92 * (1.0 + hit.normal.dot(view_direction).min(0.0)).powi(5);
        let mirrored = view_direction.reflect(hit.normal);
        let sun = SUN * f32::from(is_sunlit);
        let glint = sun * (30.0 * mirrored.dot(self.to_sun).max(0.0).powi(300));
        let scattered = hit.colour * (SKY_LIGHT + sun * 0.8);
        [
            (self.sky(mirrored).emitted + glint) * fresnel
                + scattered * (opacity * (1.0 - fresnel)),
            hit.colour.powf(0.15) * ((1.0 - opacity) * (1.0 - fresnel)),
        ]
    }

    /// Shades a surface as Lambertian, with a faint highlight (Blinn 1977) that shows the form of
    /// dark objects.
    pub fn shade_surface(&self, colour: Vec3A, normal: Vec3A, view_direction: Vec3A) -> Radiance {
        let n_dot_l = normal.dot(self.to_sun).max(0.0);
        let halfway = (self.to_sun - view_direction).normalize_or_zero();
        let highlight = 0.25 * normal.dot(halfway).max(0.0).powi(48);
        let fresnel = 0.03 + 0.2 * (1.0 + normal.dot(view_direction).min(0.0)).powi(4);
        let ambient = |towards: Vec3A| GROUND_LIGHT.lerp(SKY_LIGHT, 0.5 + 0.5 * towards.y);
        Radiance {
            from_sun: (colour + highlight) * SUN * n_dot_l,
            from_sky: colour * ambient(normal) + ambient(view_direction.reflect(normal)) * fresnel,
            emitted: Vec3A::ZERO,
        }
    }
}

impl Radiance {
    /// The light after a filter, with more that is not shadowed.
    pub fn behind(self, filter: Vec3A, added: Vec3A) -> Self {
        Self {
            from_sun: self.from_sun * filter,
            from_sky: self.from_sky * filter,
            emitted: self.emitted * filter + added,
        }
    }
}

/// The fraction of a pixel that lines at whole numbers cover. This box filter keeps distant lines
/// from aliasing.
fn grid_lines(place: Vec2, footprint: Vec2, width: f32) -> f32 {
    let covered_up_to = |end: Vec2| {
        let end = end + width / 2.0;
        let whole = end.floor();
        whole * width + (end - whole).min(Vec2::splat(width))
    };
    let (place, footprint) = (place - place.floor(), footprint.max(Vec2::splat(1e-4)));
    let covered = (covered_up_to(place + footprint / 2.0) - covered_up_to(place - footprint / 2.0))
        / footprint;
    covered.x + covered.y - covered.x * covered.y
}

/// Converts linear light to sRGB, with a shoulder that keeps sunlit white from clipping.
pub fn tone_map(light: Vec3A) -> [u8; 3] {
    const KNEE: f32 = 0.5;
    light.to_array().map(|value| {
        let excess = (value - KNEE).max(0.0) / (1.0 - KNEE);
        let value = value.min(KNEE) + (1.0 - KNEE) * excess / (1.0 + excess);
        let encoded = if value < 0.003_130_8 {
            12.92 * value
        } else {
            1.055 * value.powf(1.0 / 2.4) - 0.055
        };
        (encoded * 255.0 + 0.5) as u8
    })
}

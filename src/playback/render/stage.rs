//! The sun, the sky and the ground, and how they light a surface.

use glam::{DVec2, Vec2, Vec3A, Vec3Swizzles};

use crate::model::Camera;

const SUN: Vec3A = Vec3A::new(1.05, 0.97, 0.84);
const SUN_ELEVATION: f32 = 50f32.to_radians();
/// Round from the camera, so that shadows fall to the side where they can be seen.
const SUN_AZIMUTH: f32 = -50f32.to_radians();
const SKY_LIGHT: Vec3A = Vec3A::new(0.36, 0.42, 0.52);
const GROUND_LIGHT: Vec3A = Vec3A::new(0.2, 0.19, 0.18);
const ZENITH: Vec3A = Vec3A::new(0.16, 0.3, 0.6);
const HORIZON: Vec3A = Vec3A::new(0.5, 0.58, 0.68);
const GROUND: Vec3A = Vec3A::new(0.13, 0.14, 0.15);
/// In distances from the camera to what it looks at.
const HAZE_DISTANCE: f32 = 20.0;

/// Everything is relative to the point that the camera looks at.
#[derive(Clone)]
pub struct Stage {
    pub to_sun: Vec3A,
    /// The height of the ground.
    pub ground: Option<f32>,
    /// Half the picture's height, at the point that the camera looks at.
    pub scale: f32,
    /// The side of the ground's squares in metres, a power of ten.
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
    /// What nothing shadows: the sky itself, and haze.
    pub own: Vec3A,
}

impl Stage {
    pub fn new(camera: &Camera, has_ground: bool) -> Self {
        let camera_distance = camera.position.distance(camera.look_at);
        let scale = camera_distance * (Camera::FIELD_OF_VIEW / 2.0).tan();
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

    pub fn shift_ground(&mut self, shift: Vec3A) {
        self.ground = self.ground.map(|height| height + shift.y);
        self.grid_phase -= shift.xz() / self.grid as f32;
    }

    /// The light that a thin cloud of this colour sends every way.
    pub fn cloud(colour: Vec3A, is_sunlit: bool) -> Vec3A {
        colour * (SKY_LIGHT * 0.85 + SUN * if is_sunlit { 0.55 } else { 0.15 })
    }

    /// From below, the ground is not there.
    pub fn distance_to_ground(&self, origin: Vec3A, direction: Vec3A) -> Option<f32> {
        let height = origin.y - self.ground?;
        (height > 0.0 && direction.y < -1e-6).then(|| height / -direction.y)
    }

    pub fn sky(&self, direction: Vec3A) -> Radiance {
        let far_end = if direction.y > 0.0 { ZENITH } else { GROUND };
        let steepness = direction.y.abs();
        Radiance {
            own: HORIZON.lerp(far_end, steepness / (steepness + 0.12)),
            ..Radiance::default()
        }
    }

    /// `blur` is the width that a pixel covers there, along x and z.
    pub fn ground_at(&self, point: Vec3A, distance: f32, blur: Vec2) -> Radiance {
        let place = point.xz() / self.grid as f32 + self.grid_phase;
        let blur = blur / self.grid as f32;
        let fine = grid_lines(place, blur, 0.012);
        let coarse = grid_lines(place * 0.1, blur * 0.1, 0.004);
        let colour = GROUND * (1.0 + 0.7 * fine + 0.6 * coarse);
        let depth = (distance / self.camera_distance - 1.5).max(0.0) / HAZE_DISTANCE;
        let clear = 1.0 / (1.0 + depth);
        Radiance {
            from_sun: colour * SUN * (self.to_sun.y * clear),
            from_sky: colour * SKY_LIGHT * clear,
            own: HORIZON * (1.0 - clear),
        }
    }

    /// Matt, with a faint gloss that shows the form of dark things.
    pub fn surface(&self, colour: Vec3A, normal: Vec3A, sight: Vec3A) -> Radiance {
        let facing = normal.dot(self.to_sun).max(0.0);
        let halfway = (self.to_sun - sight).normalize_or_zero();
        let highlight = 0.25 * normal.dot(halfway).max(0.0).powi(48);
        let glancing = 0.03 + 0.2 * (1.0 + normal.dot(sight).min(0.0)).powi(4);
        let surroundings = |towards: Vec3A| GROUND_LIGHT.lerp(SKY_LIGHT, 0.5 + 0.5 * towards.y);
        Radiance {
            from_sun: (colour + highlight) * SUN * facing,
            from_sky: colour * surroundings(normal)
                + surroundings(sight.reflect(normal)) * glancing,
            own: Vec3A::ZERO,
        }
    }
}

/// How much of a pixel the lines at whole numbers cover. Integrating them keeps far ones smooth.
fn grid_lines(place: Vec2, blur: Vec2, width: f32) -> f32 {
    let covered_up_to = |end: Vec2| {
        let end = end + width / 2.0;
        let whole = end.floor();
        whole * width + (end - whole).min(Vec2::splat(width))
    };
    let (place, blur) = (place - place.floor(), blur.max(Vec2::splat(1e-4)));
    let covered = (covered_up_to(place + blur / 2.0) - covered_up_to(place - blur / 2.0)) / blur;
    covered.x + covered.y - covered.x * covered.y
}

/// Linear light to sRGB, with a shoulder that keeps sunlit white from clipping.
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

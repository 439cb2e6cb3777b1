//! Integrates one particle over one substep, on the CPU. `shaders/debris` does the same, and a test
//! compares the two.

use glam::Vec3A;

use super::{
    obstacles::Obstacles,
    records::{Conditions, KindParameters, NONE, ParticleState, Wave},
};
use crate::cache::Particle;

const MAX_BOUNCES: u32 = 3;
/// A new particle passes through bonded pieces for this many seconds, since it starts between two.
const GRACE_SECONDS: f32 = 0.125;
/// A particle can rest on a piece that moves slower than this many metres per second.
const REST_SPEED: f32 = 0.3;

/// Everything that acts on particles during one substep.
pub struct Environment<'a> {
    pub conditions: Conditions,
    pub waves: &'a [Wave],
    pub kinds: &'a [KindParameters],
    pub obstacles: &'a Obstacles,
}

struct Hit {
    /// The time of impact, as a fraction of the path.
    fraction: f32,
    piece: u32,
    /// The surface normal, in the piece's frame.
    normal: Vec3A,
}

impl Environment<'_> {
    pub fn integrate(&self, state: &mut ParticleState) {
        let Conditions { start, seconds, .. } = self.conditions;
        let mut elapsed = ((state.birth - start) / seconds).max(0.0);
        if elapsed >= 1.0 || self.stays_at_rest(state) {
            return;
        }
        let kind = &self.kinds[(state.id >> Particle::SERIAL_BITS) as usize];
        let (mut position, mut velocity) =
            (Vec3A::from(state.position), Vec3A::from(state.velocity));
        let (radius, air_velocity) = (
            kind.radius_fraction * state.size,
            self.air_velocity(position) + Vec3A::from(kind.wind),
        );
        let (gravity, drag) = (Vec3A::from(self.conditions.gravity), state.drag);
        let acceleration =
            |velocity: Vec3A| gravity * kind.gravity + (air_velocity - velocity) * drag;
        let is_newborn = start - state.birth < GRACE_SECONDS;
        state.angle += state.spin * seconds * (1.0 - elapsed);
        if state.birth >= start {
            position.y = position.y.max(self.conditions.floor + radius);
        }
        for bounce in 1..=MAX_BOUNCES {
            let remaining = seconds * (1.0 - elapsed);
            let (delta_v, [velocity_factor, position_factor]) = (
                acceleration(velocity) * remaining,
                drag_factors(drag * remaining),
            );
            let travel = (velocity + delta_v * position_factor) * remaining;
            let Some(hit) = self.cast(is_newborn, position, travel, elapsed, radius) else {
                (position, velocity) = (position + travel, velocity + delta_v * velocity_factor);
                break;
            };
            (position, velocity) = (
                position + travel * hit.fraction,
                velocity + delta_v * (velocity_factor * hit.fraction),
            );
            elapsed += (1.0 - elapsed) * hit.fraction;
            let (sweep, remaining) = (
                &self.obstacles.sweeps[hit.piece as usize],
                seconds * (1.0 - elapsed),
            );
            let (normal, surface_velocity) = (
                sweep.pose(elapsed).1 * hit.normal,
                sweep.displacement(position, elapsed) / seconds,
            );
            let closing = (surface_velocity - velocity).dot(normal);
            let sliding = velocity - surface_velocity + normal * closing;
            // The particle leaves at least fast enough to land again as the substep ends, which is
            // how it slides.
            let hop =
                0.51 * remaining * (-acceleration(surface_velocity).dot(normal)).max(0.0) + 1e-4;
            let leaving = (kind.restitution * closing).max(hop).max(-closing);
            let kept = 1.0 - kind.friction * (leaving + closing) / sliding.length().max(1e-9);
            velocity = surface_velocity + sliding * kept.max(0.0) + normal * leaving;
            state.spin *= 0.6;
            let is_level = -normal.dot(gravity) > 0.5 * gravity.length();
            if kept <= 0.0
                && is_level
                && kind.restitution * closing < REST_SPEED
                && surface_velocity.length() < REST_SPEED
            {
                (state.resting_on, state.spin, velocity) = (hit.piece, 0.0, surface_velocity);
            }
            if state.resting_on != NONE || bounce == MAX_BOUNCES {
                position += surface_velocity * remaining;
                break;
            }
        }
        position.y = position.y.max(self.conditions.floor + radius);
        (state.position, state.velocity) = (position.into(), velocity.into());
    }

    fn stays_at_rest(&self, state: &mut ParticleState) -> bool {
        let Some(sweep) = self.obstacles.sweeps.get(state.resting_on as usize) else {
            return false;
        };
        let translation = sweep.displacement(state.position.into(), 0.0);
        state.velocity = (translation / self.conditions.seconds).into();
        let stays = sweep.present != 0 && state.velocity.length() < REST_SPEED;
        if stays {
            state.position += glam::Vec3::from(translation);
        } else {
            state.resting_on = NONE;
        }
        stays
    }

    fn air_velocity(&self, point: Vec3A) -> Vec3A {
        let part = |wave: &Wave| {
            Vec3A::from(wave.amplitude) * (point.dot(wave.number.into()) + wave.phase).sin()
        };
        self.waves.iter().map(part).sum()
    }

    /// The first hit along a path, which is taken as straight in each piece's frame and clipped
    /// against each convex's planes (Cyrus and Beck 1978). A convex that contains the start is not
    /// hit.
    fn cast(
        &self,
        is_newborn: bool,
        from: Vec3A,
        travel: Vec3A,
        elapsed: f32,
        radius: f32,
    ) -> Option<Hit> {
        let (to, mut first) = (from + travel, None::<Hit>);
        self.obstacles
            .for_each_overlap([from.min(to) - radius, from.max(to) + radius], |convex| {
                if is_newborn && convex.bonded != 0 {
                    return;
                }
                let sweep = &self.obstacles.sweeps[convex.piece as usize];
                let (start, end) = (sweep.to_local(from, elapsed), sweep.to_local(to, 1.0));
                let (mut entry, mut exit, mut normal) = (f32::MIN, 1.0f32, Vec3A::ZERO);
                for plane in self.obstacles.planes_of(convex) {
                    let (outward, offset) = (Vec3A::from_vec4(*plane), plane.w + radius);
                    let (before, after) = (outward.dot(start) - offset, outward.dot(end) - offset);
                    if after >= 0.0 && before >= 0.0 {
                        return;
                    }
                    let fraction = before / (before - after);
                    if after >= 0.0 {
                        exit = exit.min(fraction);
                    } else if after < before && before > -radius && fraction > entry {
                        (entry, normal) = (fraction, outward);
                    }
                }
                let fraction = entry.max(0.0);
                if normal != Vec3A::ZERO
                    && fraction <= exit
                    && first.as_ref().is_none_or(|first| fraction < first.fraction)
                {
                    first = Some(Hit {
                        fraction,
                        piece: convex.piece,
                        normal,
                    });
                }
            });
        first
    }
}

/// Exact integration of linear drag over `x` time constants: the factors on `a t` for the velocity,
/// and on `a t²` for the position.
fn drag_factors(x: f32) -> [f32; 2] {
    if x < 0.1 {
        return [1.0 - x / 2.0 + x * x / 6.0, 0.5 - x / 6.0 + x * x / 24.0];
    }
    let velocity_factor = (1.0 - (-x).exp()) / x;
    [velocity_factor, (1.0 - velocity_factor) / x]
}

//! One particle from one frame to the next, on the CPU. `debris.wgsl` does the same, and a test
//! compares the two.

use glam::Vec3A;

use super::{
    obstacles::Obstacles,
    records::{Conditions, Flyer, Kind, NONE, Wave},
};
use crate::cache::Particle;

const BOUNCES: u32 = 3;
/// For so many seconds it passes through pieces that have bonds, since it is born between two.
const GRACE: f32 = 0.125;
/// It can lie on a piece that moves slower than this many metres a second.
const STILL: f32 = 0.3;

pub struct Sky<'a> {
    pub conditions: Conditions,
    pub waves: &'a [Wave],
    pub kinds: &'a [Kind],
    pub obstacles: &'a Obstacles,
}

struct Hit {
    /// Of the way.
    share: f32,
    piece: u32,
    /// In the piece's axes.
    normal: Vec3A,
}

impl Sky<'_> {
    pub fn fly(&self, flyer: &mut Flyer) {
        let Conditions { start, seconds, .. } = self.conditions;
        let mut done = ((flyer.birth - start) / seconds).max(0.0);
        if done >= 1.0 || self.stays_perched(flyer) {
            return;
        }
        let kind = &self.kinds[(flyer.id >> Particle::SERIAL_BITS) as usize];
        let (mut position, mut velocity) =
            (Vec3A::from(flyer.position), Vec3A::from(flyer.velocity));
        let (radius, air) = (
            kind.core * flyer.size,
            self.air(position) + Vec3A::from(kind.wind),
        );
        let (gravity, drag) = (Vec3A::from(self.conditions.gravity), flyer.drag);
        let pull = |velocity: Vec3A| gravity * kind.gravity + (air - velocity) * drag;
        let is_newborn = start - flyer.birth < GRACE;
        flyer.angle += flyer.spin * seconds * (1.0 - done);
        if flyer.birth >= start {
            position.y = position.y.max(self.conditions.floor + radius);
        }
        for bounce in 1..=BOUNCES {
            let left = seconds * (1.0 - done);
            let (gain, [speeding, straying]) = (pull(velocity) * left, drag_factors(drag * left));
            let travel = (velocity + gain * straying) * left;
            let Some(hit) = self.cast(is_newborn, position, travel, done, radius) else {
                (position, velocity) = (position + travel, velocity + gain * speeding);
                break;
            };
            (position, velocity) = (
                position + travel * hit.share,
                velocity + gain * (speeding * hit.share),
            );
            done += (1.0 - done) * hit.share;
            let (passage, left) = (
                &self.obstacles.passages[hit.piece as usize],
                seconds * (1.0 - done),
            );
            let (normal, carried) = (
                passage.pose(done).1 * hit.normal,
                passage.carry(position, done) / seconds,
            );
            let closing = (carried - velocity).dot(normal);
            let sliding = velocity - carried + normal * closing;
            // At least the hop that ends on the surface, which is how it slides.
            let hop = 0.51 * left * (-pull(carried).dot(normal)).max(0.0) + 1e-4;
            let leaving = (kind.restitution * closing).max(hop).max(-closing);
            let kept = 1.0 - kind.friction * (leaving + closing) / sliding.length().max(1e-9);
            velocity = carried + sliding * kept.max(0.0) + normal * leaving;
            flyer.spin *= 0.6;
            let is_level = -normal.dot(gravity) > 0.5 * gravity.length();
            if kept <= 0.0
                && is_level
                && kind.restitution * closing < STILL
                && carried.length() < STILL
            {
                (flyer.perch, flyer.spin, velocity) = (hit.piece, 0.0, carried);
            }
            if flyer.perch != NONE || bounce == BOUNCES {
                position += carried * left;
                break;
            }
        }
        position.y = position.y.max(self.conditions.floor + radius);
        (flyer.position, flyer.velocity) = (position.into(), velocity.into());
    }

    fn stays_perched(&self, flyer: &mut Flyer) -> bool {
        let Some(passage) = self.obstacles.passages.get(flyer.perch as usize) else {
            return false;
        };
        let shift = passage.carry(flyer.position.into(), 0.0);
        flyer.velocity = (shift / self.conditions.seconds).into();
        let stays = passage.present != 0 && flyer.velocity.length() < STILL;
        if stays {
            flyer.position += glam::Vec3::from(shift);
        } else {
            flyer.perch = NONE;
        }
        stays
    }

    fn air(&self, point: Vec3A) -> Vec3A {
        let part = |wave: &Wave| {
            Vec3A::from(wave.amplitude) * (point.dot(wave.number.into()) + wave.phase).sin()
        };
        self.waves.iter().map(part).sum()
    }

    /// The first thing met, with the path taken as straight in each piece's own axes. A convex
    /// that it starts inside is not met.
    fn cast(
        &self,
        is_newborn: bool,
        from: Vec3A,
        travel: Vec3A,
        done: f32,
        radius: f32,
    ) -> Option<Hit> {
        let (to, mut first) = (from + travel, None::<Hit>);
        self.obstacles
            .search([from.min(to) - radius, from.max(to) + radius], |convex| {
                if is_newborn && convex.bonded != 0 {
                    return;
                }
                let passage = &self.obstacles.passages[convex.piece as usize];
                let (start, end) = (passage.to_local(from, done), passage.to_local(to, 1.0));
                let (mut entry, mut exit, mut normal) = (f32::MIN, 1.0f32, Vec3A::ZERO);
                for plane in self.obstacles.planes_of(convex) {
                    let (outward, offset) = (Vec3A::from_vec4(*plane), plane.w + radius);
                    let (before, after) = (outward.dot(start) - offset, outward.dot(end) - offset);
                    if after >= 0.0 && before >= 0.0 {
                        return;
                    }
                    let share = before / (before - after);
                    if after >= 0.0 {
                        exit = exit.min(share);
                    } else if after < before && before > -radius && share > entry {
                        (entry, normal) = (share, outward);
                    }
                }
                let share = entry.max(0.0);
                if normal != Vec3A::ZERO
                    && share <= exit
                    && first.as_ref().is_none_or(|first| share < first.share)
                {
                    first = Some(Hit {
                        share,
                        piece: convex.piece,
                        normal,
                    });
                }
            });
        first
    }
}

/// What is left of a steady pull's gain in speed, and in way, where drag works for `x` of its time constants.
fn drag_factors(x: f32) -> [f32; 2] {
    if x < 0.1 {
        return [1.0 - x / 2.0 + x * x / 6.0, 0.5 - x / 6.0 + x * x / 24.0];
    }
    let speeding = (1.0 - (-x).exp()) / x;
    [speeding, (1.0 - speeding) / x]
}

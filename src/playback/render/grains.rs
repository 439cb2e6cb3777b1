//! How particles are drawn: chips and shards as small solids, and dust as soft puffs over the picture.

use glam::{DVec3, Vec2, Vec3A};
use rayon::prelude::*;

use super::{
    picture::Picture,
    stage::{Stage, tone_map},
    trace::{FAR, Tracer},
    world::World,
};
use crate::{
    base::math::Random,
    cache::{Particle, Particles},
    debris::outline,
    mesh::{Hull, Surface},
    model::{Grain, ShotEmitter},
};

const ROWS_PER_TASK: usize = 16;

/// A particle of size 1, which for dust is empty.
pub fn grain_surface(grain: Grain, material: u32) -> Surface {
    let hull =
        Hull::from_points(&outline(grain, &mut Random::new(1))).filter(|_| grain != Grain::Dust);
    hull.map_or_else(Surface::default, |hull| Surface::of_hull(&hull, material))
}

struct Puff {
    /// In pixels.
    centre: Vec2,
    radius: f32,
    /// Along the line of sight, and how far it reaches along that, in metres.
    distance: f32,
    depth: f32,
    opacity: f32,
    colour: Vec3A,
}

pub fn draw_dust(
    picture: &mut Picture,
    particles: &Particles,
    emitters: &[ShotEmitter],
    tracer: &Tracer,
    world: &World,
    origin: DVec3,
) {
    let size = Vec2::new(tracer.size.width as f32, tracer.size.height as f32);
    let puff = |particle: &Particle| {
        let emitter =
            Some(&emitters[particle.emitter()]).filter(|emitter| emitter.grain == Grain::Dust)?;
        let point = (particles.origin - origin).as_vec3a() + Vec3A::from(particle.position);
        let seen = Some(tracer.turn.transpose() * (point - tracer.eye))
            .filter(|seen| -seen.z > particle.size / 2.0)?;
        let (scale, age) = ((-seen.z * tracer.pixel).recip(), particle.share_of_life());
        let (centre, radius) = (
            size / 2.0 + Vec2::new(seen.x, -seen.y) * scale,
            0.7 * particle.size * scale,
        );
        ((centre - size / 2.0).abs() - radius)
            .cmplt(size / 2.0)
            .all()
            .then(|| {
                let light = Stage::cloud(
                    emitter.colour.into(),
                    !world.blocks(point, tracer.stage.to_sun, FAR),
                );
                // Uneven shades give a cloud some form.
                let shade = 0.8 + 0.4 * Random::new(particle.id.into()).unit() as f32;
                Puff {
                    centre,
                    radius: radius.max(1.0),
                    distance: seen.length(),
                    depth: particle.size,
                    opacity: emitter.opacity * (1.0 - age).powi(2) * radius.min(1.0).powi(2),
                    colour: tone_map(light * shade).map(f32::from).into(),
                }
            })
    };
    let mut puffs: Vec<Puff> = particles.list.par_iter().filter_map(puff).collect();
    puffs.sort_by(|a, b| b.distance.total_cmp(&a.distance));
    let width = picture.size.width;
    picture
        .pixels
        .par_chunks_mut(ROWS_PER_TASK * width)
        .enumerate()
        .for_each(|(band, pixels)| {
            let rows = band * ROWS_PER_TASK..band * ROWS_PER_TASK + pixels.len() / width;
            // By pixel, once a puff covers it: its colour so far, and the distance to what it shows.
            let mut covered: Vec<Option<(Vec3A, f32)>> = vec![None; pixels.len()];
            for puff in &puffs {
                let [low, high] = [puff.centre - puff.radius, puff.centre + puff.radius + 1.0]
                    .map(|corner| corner.max(Vec2::ZERO).as_usizevec2());
                for (row, column) in (low.y.max(rows.start)..high.y.min(rows.end))
                    .flat_map(|row| (low.x..high.x.min(width)).map(move |column| (row, column)))
                {
                    let (at, index) = (
                        Vec2::new(column as f32, row as f32) + 0.5,
                        (row - rows.start) * width + column,
                    );
                    let thickness = (1.0 - at.distance_squared(puff.centre) / puff.radius.powi(2))
                        .max(0.0)
                        .powi(2);
                    let first = || {
                        (
                            pixels[index].map(f32::from).into(),
                            distance_at(at - size / 2.0, tracer, world),
                        )
                    };
                    let (colour, distance) = covered[index].get_or_insert_with(first);
                    let in_front = (0.5 + (*distance - puff.distance) / puff.depth).clamp(0.0, 1.0);
                    *colour = colour.lerp(puff.colour, puff.opacity * thickness * in_front);
                }
            }
            for (pixel, (colour, _)) in pixels
                .iter_mut()
                .zip(covered)
                .filter_map(|(pixel, covered)| Some((pixel, covered?)))
            {
                *pixel = colour.to_array().map(|value| (value + 0.5) as u8);
            }
        });
}

/// `offset` is in pixels from the middle of the picture.
fn distance_at(offset: Vec2, tracer: &Tracer, world: &World) -> f32 {
    let sight = (tracer.turn * Vec3A::new(offset.x * tracer.pixel, -offset.y * tracer.pixel, -1.0))
        .normalize();
    let ground = tracer
        .stage
        .distance_to_ground(tracer.eye, sight)
        .unwrap_or(FAR);
    world
        .first_hit(tracer.eye, sight, ground)
        .map_or(ground, |hit| hit.distance)
}

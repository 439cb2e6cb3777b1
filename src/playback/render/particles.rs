//! How particles are drawn: chips and shards as small solids, and dust as soft sprites over the picture.

use glam::{DVec3, Vec2, Vec3A};
use rayon::prelude::*;

use super::{
    environment::{Environment, tone_map},
    picture::Picture,
    trace::{FAR, Tracer},
    world::World,
};
use crate::{
    base::math::Random,
    cache::{Particle, Particles},
    debris::grain_vertices,
    mesh::{Hull, Surface},
    model::{ParticleKind, ShotEmitter},
};

const ROWS_PER_TASK: usize = 16;

/// The surface of a particle of size 1. Dust has an empty one.
pub fn particle_surface(grain: ParticleKind, material: u32) -> Surface {
    let hull = Hull::from_points(&grain_vertices(grain, &mut Random::new(1)))
        .filter(|_| grain != ParticleKind::Dust);
    hull.map_or_else(Surface::default, |hull| Surface::of_hull(&hull, material))
}

/// A soft particle: a disc that faces the camera, and fades where it meets a surface.
struct DustSprite {
    /// The centre and radius on screen, in pixels.
    centre: Vec2,
    radius: f32,
    /// The distance from the camera, and the extent along the view ray, in metres.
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
    let sprite = |particle: &Particle| {
        let emitter = Some(&emitters[particle.emitter()])
            .filter(|emitter| emitter.kind == ParticleKind::Dust)?;
        let point = (particles.origin - origin).as_vec3a() + Vec3A::from(particle.position);
        let in_view = Some(tracer.rotation.transpose() * (point - tracer.eye))
            .filter(|in_view| -in_view.z > particle.size / 2.0)?;
        let (scale, age) = (
            (-in_view.z * tracer.pixel_size).recip(),
            particle.normalised_age(),
        );
        let (centre, radius) = (
            size / 2.0 + Vec2::new(in_view.x, -in_view.y) * scale,
            0.7 * particle.size * scale,
        );
        ((centre - size / 2.0).abs() - radius)
            .cmplt(size / 2.0)
            .all()
            .then(|| {
                let light = Environment::shade_dust(
                    emitter.colour.into(),
                    !world.is_occluded(point, tracer.environment.to_sun, FAR),
                );
                // Uneven shades give a cloud some form.
                let shade = 0.8 + 0.4 * Random::new(particle.id.into()).unit() as f32;
                DustSprite {
                    centre,
                    radius: radius.max(1.0),
                    distance: in_view.length(),
                    depth: particle.size,
                    opacity: emitter.opacity * (1.0 - age).powi(2) * radius.min(1.0).powi(2),
                    colour: tone_map(light * shade).map(f32::from).into(),
                }
            })
    };
    let mut sprites: Vec<DustSprite> = particles.list.par_iter().filter_map(sprite).collect();
    sprites.sort_by(|a, b| b.distance.total_cmp(&a.distance));
    let width = picture.size.width;
    picture
        .pixels
        .par_chunks_mut(ROWS_PER_TASK * width)
        .enumerate()
        .for_each(|(band, pixels)| {
            let rows = band * ROWS_PER_TASK..band * ROWS_PER_TASK + pixels.len() / width;
            // Each pixel's colour so far and its scene depth, set when a sprite first covers it.
            let mut covered: Vec<Option<(Vec3A, f32)>> = vec![None; pixels.len()];
            for sprite in &sprites {
                let [low, high] = [
                    sprite.centre - sprite.radius,
                    sprite.centre + sprite.radius + 1.0,
                ]
                .map(|corner| corner.max(Vec2::ZERO).as_usizevec2());
                for (row, column) in (low.y.max(rows.start)..high.y.min(rows.end))
                    .flat_map(|row| (low.x..high.x.min(width)).map(move |column| (row, column)))
                {
                    let (at, index) = (
                        Vec2::new(column as f32, row as f32) + 0.5,
                        (row - rows.start) * width + column,
                    );
                    let thickness = (1.0
                        - at.distance_squared(sprite.centre) / sprite.radius.powi(2))
                    .max(0.0)
                    .powi(2);
                    let first = || {
                        (
                            pixels[index].map(f32::from).into(),
                            distance_at(at - size / 2.0, tracer, world),
                        )
                    };
                    let (colour, distance) = covered[index].get_or_insert_with(first);
                    let in_front =
                        (0.5 + (*distance - sprite.distance) / sprite.depth).clamp(0.0, 1.0);
                    *colour = colour.lerp(sprite.colour, sprite.opacity * thickness * in_front);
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

/// The distance to the surface seen at `offset`, in pixels from the centre of the picture.
fn distance_at(offset: Vec2, tracer: &Tracer, world: &World) -> f32 {
    let view_direction = (tracer.rotation
        * Vec3A::new(
            offset.x * tracer.pixel_size,
            -offset.y * tracer.pixel_size,
            -1.0,
        ))
    .normalize();
    let ground = tracer
        .environment
        .distance_to_ground(tracer.eye, view_direction)
        .unwrap_or(FAR);
    tracer
        .through_glass(world, view_direction, ground)
        .0
        .map_or(ground, |hit| hit.distance)
}

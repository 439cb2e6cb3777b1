//! The tables of particles, and of the events that make them.

use std::path::Path;

use rayon::prelude::*;

use super::{
    Playback,
    csv::{attribute_cells, attribute_names, push_numbers, write_table},
};
use crate::{
    base::{error::Result, table::text_cell},
    cache::Particle,
    debris::{Cause, Event, EventDetector},
    model::{PieceId, PointKind},
};

const PARTICLE_COLUMNS: &str = "frame,id,emitter,x,y,z,qx,qy,qz,qw,vx,vy,vz,size,birth,age";
const EVENT_COLUMNS: &str = "frame,type,piece,other,material,time,x,y,z,vx,vy,vz,nx,ny,nz,area,impulse_max,impulse_total,energy";
const ROWS_PER_TASK: usize = 1024;

pub fn write_particles(playback: &Playback, path: &Path) -> Result<()> {
    let names = Vec::from_iter(
        playback
            .shot
            .header
            .extras
            .emitters
            .iter()
            .map(|emitter| text_cell(&emitter.name)),
    );
    write_table(playback, path, PARTICLE_COLUMNS, |number, _| {
        let particles = playback.particles(number)?;
        let line = |particle: &Particle| {
            let mut text = format!("{number},{},{}", particle.id, names[particle.emitter()]);
            push_numbers(
                &mut text,
                (particles.origin + particle.position.as_dvec3()).to_array(),
            );
            push_numbers(&mut text, particle.rotation().to_array());
            push_numbers(&mut text, particle.velocity.to_array());
            push_numbers(
                &mut text,
                [particle.size, particle.birth, particle.normalised_age()],
            );
            text + "\n"
        };
        Ok(particles
            .list
            .par_chunks(ROWS_PER_TASK)
            .map(|some| some.iter().map(line).collect())
            .collect())
    })
}

pub fn write_events(playback: &Playback, path: &Path) -> Result<()> {
    let cache = playback.cache;
    let (shot, surfaces) = (&cache.shot, cache.surfaces()?);
    let detector = EventDetector::new(shot, &surfaces);
    let columns = EVENT_COLUMNS.to_owned() + &attribute_names(shot, PointKind::Bonds);
    write_table(playback, path, &columns, |number, _| {
        let line = |event: Event| {
            let name = |piece: PieceId| text_cell(&shot.piece_name(&shot.pieces[piece]));
            let first_triangle = surfaces[event.piece].triangles.first();
            let material = first_triangle.map_or("", |triangle| {
                &shot.header.materials[triangle.material as usize].name
            });
            let (piece, other) = (name(event.piece), event.other.map(name).unwrap_or_default());
            let mut text = format!(
                "{number},{},{piece},{other},{}",
                event.cause.name(),
                text_cell(material)
            );
            push_numbers(&mut text, [event.time]);
            push_numbers(
                &mut text,
                [
                    playback.vector(event.position),
                    playback.vector(event.velocity),
                    playback.direction(event.normal),
                ]
                .iter()
                .flat_map(|vector| vector.to_array()),
            );
            push_numbers(
                &mut text,
                [
                    (event.area / playback.space.metres_per_unit.powi(2)) as f32,
                    event.impulse.max,
                    event.impulse.total,
                    event.energy as f32,
                ],
            );
            let bond = (event.cause == Cause::Bond).then_some(event.index as usize);
            text + &attribute_cells(shot, PointKind::Bonds, bond) + "\n"
        };
        let Some(before) = number.checked_sub(1) else {
            return Ok(Vec::new());
        };
        let span = [before, number].map(|number| shot.header.time_of(number));
        let events = detector.events(&cache.frame(before)?, &cache.frame(number)?, span);
        Ok(events
            .into_iter()
            .filter(|event| playback.has(event.piece))
            .map(line)
            .collect())
    })
}

//! The `[force.NAME]` and `[sink.NAME]` tables.

use std::collections::HashMap;

use glam::DVec3;

use super::{
    Built, Context, POSITION, SIZE,
    document::Node,
    record::read_record,
    region::{read_region, shaped},
    selection::Selection,
    values::{Keys, Range},
    varying::{TIME, still},
};
use crate::{
    base::{curve::Curve, digest::Digest, error::Result, math::Random},
    model::{Burst, Shake, Sink, Wind},
};

const SPEED: Range = -1e4..=1e4;

#[derive(Debug)]
pub struct ForceTable {
    /// It has no pieces yet.
    force: Force,
    selection: Option<Selection>,
    table: Node,
}

#[derive(Debug)]
enum Force {
    Burst(Burst),
    Wind(Wind),
    Shake(Shake),
    Sink(Sink),
}

/// Of the table, with a seed.
type Reader = fn(&mut Keys, &Node, &Context, u64) -> Result<Force>;

impl ForceTable {
    pub fn read(table: &Node, context: &Context) -> Result<Self> {
        let kinds: [(&str, Reader); 3] = [("burst", burst), ("wind", wind), ("shake", shake)];
        let kind = table.get("type").ok_or_else(|| {
            table
                .place
                .error("give this force a `type`: one of burst, wind, shake")
        })?;
        Self::read_as(kind.choice("type of force", &kinds)?, table, context)
    }

    pub fn read_sink(table: &Node, context: &Context) -> Result<Self> {
        Self::read_as(sink, table, context)
    }

    fn read_as(read: Reader, table: &Node, context: &Context) -> Result<Self> {
        table.table(|keys| {
            let force = read(
                keys,
                table,
                context,
                Random::named(context.seed, table.place.key()).next_u64(),
            )?;
            if !matches!(force, Force::Sink(_)) {
                keys.node("type");
            }
            let selection =
                (!matches!(force, Force::Shake(_))).then(|| Selection::read(keys, context));
            Ok(Self {
                force,
                selection: selection.transpose()?,
                table: table.clone(),
            })
        })
    }

    /// `selections` gives the place in `Direction::burst_selections` of each that has been made.
    pub fn apply(&self, built: &mut Built, selections: &mut HashMap<Digest, u32>) -> Result<()> {
        let key = self.selection.as_ref().map(Selection::key);
        if let (Force::Burst(burst), Some(&selection)) =
            (&self.force, key.and_then(|key| selections.get(&key)))
        {
            built.model.direction.bursts.push(Burst {
                selection,
                ..*burst
            });
            return Ok(());
        }
        let pieces = self
            .selection
            .as_ref()
            .map(|selection| selection.some_pieces(&self.table, &built.model, &built.shot));
        let (pieces, direction) = (
            pieces.transpose()?.unwrap_or_default(),
            &mut built.model.direction,
        );
        match &self.force {
            Force::Burst(burst) => {
                let selection = direction.burst_selections.len() as u32;
                selections.extend(key.map(|key| (key, selection)));
                direction.burst_selections.push(pieces);
                direction.bursts.push(Burst {
                    selection,
                    ..*burst
                });
            }
            Force::Shake(shake) => direction.shakes.push(shake.clone()),
            Force::Sink(sink) => direction.sinks.push(Sink {
                pieces,
                ..sink.clone()
            }),
            Force::Wind(wind) => {
                built.winds.extend(
                    self.selection
                        .as_ref()
                        .is_some_and(Selection::is_everything)
                        .then(|| wind.clone()),
                );
                direction.winds.extend((wind.drag > 0.0).then(|| Wind {
                    pieces,
                    ..wind.clone()
                }));
            }
        }
        Ok(())
    }
}

fn required<T>(value: Option<T>, table: &Node, key: &str, meaning: &str) -> Result<T> {
    value.ok_or_else(|| match table.misspelling_of(key) {
        Some((name, node)) => node.unknown("key", name, [key]),
        None => table.place.error(format!("give it `{key}`, {meaning}")),
    })
}

fn burst(keys: &mut Keys, table: &Node, _: &Context, _: u64) -> Result<Force> {
    Ok(Force::Burst(Burst {
        position: keys.vector("position", POSITION)?.unwrap_or_default(),
        radius: required(
            keys.number("radius", SIZE)?,
            table,
            "radius",
            "how far it reaches",
        )?,
        speed: required(
            keys.number("speed", SPEED)?,
            table,
            "speed",
            "in metres a second at its centre",
        )?,
        falloff: keys.number("falloff", 0.0..=100.0)?.unwrap_or(2.0),
        start: keys.number("start", TIME)?.unwrap_or(0.0),
        duration: keys.number("duration", 1e-4..=100.0)?.unwrap_or(0.05),
        selection: 0,
    }))
}

fn wind(keys: &mut Keys, _: &Node, _: &Context, seed: u64) -> Result<Force> {
    Ok(Force::Wind(Wind {
        velocity: keys
            .read("velocity", |node| node.keyed_vector(SPEED))?
            .unwrap_or(still(DVec3::ZERO)),
        turbulence: keys
            .read("turbulence", |node| node.keyed(0.0..=1e4))?
            .unwrap_or(Curve::constant(0.0)),
        size: keys.number("size", SIZE)?.unwrap_or(10.0),
        drag: keys.number("drag", 0.0..=1e6)?.unwrap_or(1.1),
        seed,
        pieces: Vec::new(),
    }))
}

fn shake(keys: &mut Keys, table: &Node, context: &Context, seed: u64) -> Result<Force> {
    let start = keys.number("start", TIME)?.unwrap_or(0.0);
    if let Some(path) = keys.read("file", |node| context.files.file(node))? {
        let record = read_record(&path, keys.number("scale", -1e6..=1e6)?.unwrap_or(1.0));
        return Ok(Force::Shake(Shake::recorded(
            &record.map_err(|cause| table.place_of("file").blame(cause))?,
            start,
        )));
    }
    let amplitude = keys.read("amplitude", |node| node.keyed_vector(-100.0..=100.0))?;
    let meaning = "in metres along each axis, or a `file` of accelerations";
    Ok(Force::Shake(Shake::Formula {
        amplitude: required(amplitude, table, "amplitude", meaning)?,
        frequency: keys.number("frequency", 0.01..=50.0)?.unwrap_or(1.5),
        roughness: keys.number("roughness", 0.0..=1.0)?.unwrap_or(0.0),
        duration: keys.number("duration", 1e-3..=1e9)?.unwrap_or(1e9),
        start,
        seed,
    }))
}

fn sink(keys: &mut Keys, table: &Node, _: &Context, _: u64) -> Result<Force> {
    Ok(Force::Sink(Sink {
        region: shaped(read_region(keys, table, true)?, table)?,
        outside: keys.read("outside", Node::boolean)?.unwrap_or(false),
        start: keys.number("start", TIME)?.unwrap_or(0.0),
        pieces: Vec::new(),
    }))
}

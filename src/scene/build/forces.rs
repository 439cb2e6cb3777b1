//! The `[force.NAME]` and `[sink.NAME]` tables.

use std::collections::HashMap;

use super::{
    BuiltScene, Context, Scene,
    accelerogram::read_accelerogram,
    data,
    document::Node,
    files::SceneFiles,
    keyframes::{curve, curves},
    region::{RegionTable, moving_region},
    selection::Selection,
    validate::allow_only,
};
use crate::{
    base::{digest::Digest, error::Result, math::Random},
    model::{Burst, Shake, Sink, Wind},
};

#[derive(Debug)]
pub struct ForceTable {
    /// The force, still without its pieces.
    force: Force,
    selection: Option<Selection>,
    table: Node,
}

#[derive(Debug)]
#[expect(clippy::large_enum_variant, reason = "a scene has few")]
enum Force {
    Burst(Burst),
    Wind(Wind),
    Shake(Shake),
    Sink {
        region: RegionTable,
        outside: bool,
        start: f64,
    },
}

impl ForceTable {
    pub fn read(keys: &data::Force, table: &Node, context: &Context) -> Result<Self> {
        let seed = Random::named(context.seed, table.place.key()).next_u64();
        let (force, selection) = match keys {
            data::Force::Burst(keys) => (Force::Burst(burst(keys)), Some(&keys.selection)),
            data::Force::Wind(keys) => {
                (Force::Wind(wind(keys, table, seed)?), Some(&keys.selection))
            }
            data::Force::Shake(keys) => {
                (Force::Shake(shake(keys, table, context.files, seed)?), None)
            }
        };
        let selection = selection.map(|keys| Selection::read(keys, table, context));
        Ok(Self {
            force,
            selection: selection.transpose()?,
            table: table.clone(),
        })
    }

    pub fn read_sink(keys: &data::Sink, table: &Node, context: &Context) -> Result<Self> {
        Ok(Self {
            force: Force::Sink {
                region: moving_region(&keys.region, table, context.files)?,
                outside: keys.outside,
                start: keys.start,
            },
            selection: Some(Selection::read(&keys.selection, table, context)?),
            table: table.clone(),
        })
    }

    /// `selections` maps each selection so far to its index in `Direction::burst_selections`.
    pub fn apply(
        &self,
        scene: &Scene,
        built: &mut BuiltScene,
        selections: &mut HashMap<Digest, u32>,
    ) -> Result<()> {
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
        let pieces = self.selection.as_ref().map(|selection| {
            selection.nonempty_pieces(&self.table, &built.model, &built.shot.header)
        });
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
            &Force::Sink {
                ref region,
                outside,
                start,
            } => direction.sinks.push(Sink {
                region: region.build(scene)?,
                outside,
                start,
                pieces,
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

fn burst(keys: &data::Burst) -> Burst {
    Burst {
        position: keys.position.into(),
        radius: keys.radius,
        speed: keys.speed,
        falloff: keys.falloff,
        start: keys.start,
        duration: keys.duration,
        selection: 0,
    }
}

fn wind(keys: &data::Wind, table: &Node, seed: u64) -> Result<Wind> {
    Ok(Wind {
        velocity: curves(&keys.velocity, table.at("velocity"))?,
        turbulence: curve(&keys.turbulence, table.at("turbulence"))?,
        size: keys.size,
        drag: keys.drag,
        seed,
        pieces: Vec::new(),
    })
}

fn shake(keys: &data::Shake, table: &Node, files: &SceneFiles, seed: u64) -> Result<Shake> {
    if let Some(path) = files.optional_file(&keys.file, table.at("file"))? {
        allow_only(table, &["start", "file", "scale", "type"])?;
        let record = read_accelerogram(&path, keys.scale.unwrap_or(data::Shake::DEFAULT_SCALE));
        let record = record.map_err(|cause| table.place_of("file").blame(cause))?;
        return Ok(Shake::recorded(&record, keys.start));
    }
    let Some(amplitude) = &keys.amplitude else {
        return Err(table.place.error(
            "give it `amplitude`, in metres along each axis, or a `file` of accelerations",
        ));
    };
    allow_only(
        table,
        &[
            "start",
            "file",
            "amplitude",
            "frequency",
            "roughness",
            "duration",
            "type",
        ],
    )?;
    Ok(Shake::Formula {
        amplitude: curves(amplitude, table.at("amplitude"))?,
        frequency: keys.frequency.unwrap_or(data::Shake::DEFAULT_FREQUENCY),
        roughness: keys.roughness.unwrap_or(data::Shake::DEFAULT_ROUGHNESS),
        duration: keys.duration.unwrap_or(data::Shake::DEFAULT_DURATION),
        start: keys.start,
        seed,
    })
}

//! The `[debris.NAME]` tables.

use super::{
    BuiltScene, Context, data,
    data::limits::FOR_EVER,
    document::Node,
    layers::Layers,
    selection::Selection,
    values::{interval, rgb},
};
use crate::{
    base::{error::Result, math::Random},
    cache::Particle,
    debris::{Cause, Emitter, ImpulseMeasure},
    model::{Model, ParticleKind, PieceId, ShotEmitter},
};

const MAX_EMITTERS: usize = Particle::MAX_EMITTERS;
/// The presets suit an object with the volume of a cube this many metres wide. They are scaled within these factors.
const PRESET_SIZE: f64 = 4.0;
const SCALES: [f64; 2] = [0.01, 5.0];

#[derive(Debug)]
pub struct DebrisTable {
    /// The emitter, still without its pieces.
    emitter: Emitter,
    selection: Selection,
    /// The layer in which the emitter makes rigid bodies. `None` makes particles.
    layer: Option<u32>,
    may_take_placed: bool,
    table: Node,
}

/// An emitter with the keys whose defaults are fixed, and with its type's defaults for the others.
fn preset(name: &str, keys: &data::Debris, seed: u64) -> Emitter {
    let grain = match keys.r#type {
        data::DebrisType::Chips => ParticleKind::Chips,
        data::DebrisType::Shards => ParticleKind::Shards,
        data::DebrisType::Dust => ParticleKind::Dust,
    };
    let cause = |event: &data::Event| match event {
        data::Event::Bonds => Cause::Bond,
        data::Event::Joints => Cause::Joint,
        data::Event::Impacts => Cause::Impact,
    };
    let measure = match keys.measure {
        data::Measure::Max => ImpulseMeasure::Max,
        data::Measure::Total => ImpulseMeasure::Total,
    };
    let chips = Emitter {
        appearance: ShotEmitter {
            name: name.to_owned(),
            kind: grain,
            colour: [0.5, 0.47, 0.42],
            opacity: 1.0,
        },
        causes: keys.on.as_slice().iter().map(cause).collect(),
        pieces: Vec::new(),
        impulse: (measure, keys.impulse),
        per_area: 40.0,
        per_energy: 0.2,
        per_joint: 20.0,
        max_count: 5_000_000,
        size: [0.03, 0.2],
        size_power: keys.size_power,
        growth: 0.0,
        speed: 3.0,
        angular_speed: 12.0,
        drag: 0.2,
        gravity: 1.0,
        wind: keys.wind.into(),
        lifetime: [FOR_EVER; 2],
        restitution: 0.25,
        friction: 0.7,
        seed,
    };
    match grain {
        ParticleKind::Chips => chips,
        ParticleKind::Shards => Emitter {
            per_area: 1000.0,
            per_energy: 20.0,
            speed: 2.0,
            drag: 0.6,
            friction: 0.4,
            ..chips
        },
        ParticleKind::Dust => Emitter {
            appearance: ShotEmitter {
                opacity: 0.2,
                ..chips.appearance
            },
            per_area: 6.0,
            per_energy: 0.03,
            per_joint: 3.0,
            size: [0.4, 1.5],
            growth: 0.4,
            angular_speed: 0.0,
            drag: 3.0,
            gravity: 0.02,
            lifetime: [2.0, 6.0],
            restitution: 0.0,
            friction: 0.0,
            ..chips
        },
    }
}

fn override_preset(keys: &data::Debris, table: &Node, preset: Emitter) -> Result<Emitter> {
    let interval_or = |given: Option<_>, key, default| {
        given.map_or(Ok(default), |value| interval(value, table.at(key)))
    };
    Ok(Emitter {
        per_area: keys.per_area.unwrap_or(preset.per_area),
        per_energy: keys.per_energy.unwrap_or(preset.per_energy),
        per_joint: keys.per_joint.unwrap_or(preset.per_joint),
        max_count: keys.most.unwrap_or(preset.max_count),
        growth: keys.growth.unwrap_or(preset.growth),
        speed: keys.speed.unwrap_or(preset.speed),
        drag: keys.drag.unwrap_or(preset.drag),
        gravity: keys.gravity.unwrap_or(preset.gravity),
        restitution: keys.restitution.unwrap_or(preset.restitution),
        friction: keys.friction.unwrap_or(preset.friction),

        angular_speed: keys.spin.map_or(preset.angular_speed, f64::to_radians),
        size: interval_or(keys.size, "size", preset.size)?,
        lifetime: interval_or(keys.lifetime, "lifetime", preset.lifetime)?,
        appearance: ShotEmitter {
            colour: keys.colour.map_or(preset.appearance.colour, rgb),
            opacity: keys
                .opacity
                .map_or(preset.appearance.opacity, |opacity| opacity as f32),
            ..preset.appearance
        },
        ..preset
    })
}

impl DebrisTable {
    pub fn read(
        name: &str,
        keys: &data::Debris,
        table: &Node,
        context: &Context,
        layers: &Layers,
    ) -> Result<Self> {
        let seed = Random::named(context.seed, table.place.key()).next_u64();
        let mut emitter = preset(name, keys, seed);
        let layer = keys
            .layer
            .as_ref()
            .map(|name| layers.number_of(name, table.at("layer")))
            .transpose()?;
        if layer.is_some() {
            (emitter.max_count, emitter.size) = (20_000, [0.08, 0.3]);
            (emitter.per_area, emitter.per_energy) =
                (emitter.per_area / 20.0, emitter.per_energy / 20.0);
        }
        let debris = Self {
            emitter: override_preset(keys, table, emitter)?,
            selection: Selection::read_any(&keys.selection, table, context, true)?,
            layer,
            may_take_placed: !context.library.names.is_empty(),
            table: table.clone(),
        };
        let fault = match debris.layer {
            Some(_) if debris.emitter.appearance.kind == ParticleKind::Dust => {
                "dust cannot be rigid bodies; remove this, or choose another `type`"
            }
            Some(0) => "the first layer has no earlier one to take events from; name a later layer",
            Some(_) if context.objects.iter().any(|object| object.name == name) => {
                "its bodies would be named as an object is; rename this table"
            }
            _ => return Ok(debris),
        };
        Err(table.place_of("layer").error(fault))
    }

    /// Fits the keys that are left out to the size of what breaks: the cube root of an object's volume, as a mean over
    /// the objects that can break, by their volumes.
    fn scale_defaults(&self, emitter: &mut Emitter, objects: &[&[PieceId]], model: &Model) {
        let volume = |own: &[PieceId]| own.iter().map(|&id| model.size_of(id).powi(3)).sum::<f64>();
        let volumes = Vec::from_iter(objects.iter().copied().map(volume));
        if volumes.is_empty() {
            return;
        }
        let weighted: f64 = volumes.iter().map(|volume| volume * volume.cbrt()).sum();
        let scale =
            (weighted / volumes.iter().sum::<f64>() / PRESET_SIZE).clamp(SCALES[0], SCALES[1]);
        emitter.size = emitter.size.map(|size| size * scale);
        for (key, value, power) in [
            ("per_area", &mut emitter.per_area, -2.0),
            ("per_energy", &mut emitter.per_energy, -1.0),
            ("growth", &mut emitter.growth, 1.0),
            ("speed", &mut emitter.speed, 0.5),
        ] {
            *value *= if self.table.has(key) {
                1.0
            } else {
                scale.powf(power)
            };
        }
    }

    pub fn apply(&self, built: &mut BuiltScene) -> Result<()> {
        // `spalt check` builds the scene without its elements.
        if built.shot.header.library.is_empty() && self.may_take_placed {
            let emitter = self.layer.map(|layer| (layer, self.emitter.clone()));
            built.spawners.extend(emitter);
            return Ok(());
        }
        let pieces =
            self.selection
                .nonempty_pieces(&self.table, &built.model, &built.shot.header)?;
        let model = &built.model;
        let object_of = |id: PieceId| model.piece(id).object as usize;
        let objects = pieces.chunk_by(|&a, &b| object_of(a) == object_of(b));
        let breakable = Vec::from_iter(objects.filter(|own| {
            own.len() > 1 || built.fragment_budgets.get(object_of(own[0])) > Some(&0)
        }));
        let mut emitter = Emitter {
            pieces: pieces.clone(),
            ..self.emitter.clone()
        };
        let is_scaled = self.layer.is_none() && emitter.appearance.kind != ParticleKind::Shards;
        if is_scaled && !self.table.has("size") {
            self.scale_defaults(&mut emitter, &breakable, model);
        }
        if !self.table.has("colour") && emitter.appearance.kind != ParticleKind::Dust {
            let mut counts = vec![0.0; built.model.materials.len()];
            let sources = match breakable.is_empty() {
                true => &[&pieces[..]][..],
                false => &breakable,
            };
            for &id in sources.iter().copied().flatten() {
                counts[model.origin_of(id) as usize] += f64::from(!model.piece(id).is_static);
            }
            let commonest = (0..counts.len()).max_by(|&a, &b| counts[a].total_cmp(&counts[b]));
            let default = commonest
                .filter(|&material| counts[material] > 0.0)
                .map(|material| built.model.materials[material].colour);
            emitter.appearance.colour = default.unwrap_or(emitter.appearance.colour);
        }
        match self.layer {
            Some(layer) => built.spawners.push((layer, emitter)),
            None if built.emitters.len() == MAX_EMITTERS => {
                return Err(self.table.place.error(format!(
                    "a scene can have {MAX_EMITTERS} emitters of particles"
                )));
            }
            None => {
                built
                    .shot
                    .header
                    .extras
                    .emitters
                    .push(emitter.appearance.clone());
                built.emitters.push(emitter);
            }
        }
        Ok(())
    }
}

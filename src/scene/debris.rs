//! The `[debris.NAME]` tables.

use glam::DVec3;

use super::{
    Built, Context, SIZE,
    document::Node,
    layers::Layers,
    selection::Selection,
    values::{Keys, Range},
};
use crate::{
    base::{error::Result, math::Random},
    cache::Particle,
    debris::{Cause, Emitter, Measure},
    model::{Grain, ShotEmitter},
};

const MAX_EMITTERS: usize = Particle::MAX_EMITTERS;
const RATE: Range = 0.0..=1e12;
const FOR_EVER: f64 = 1e9;

#[derive(Debug)]
pub struct DebrisTable {
    /// It has no pieces yet.
    emitter: Emitter,
    selection: Selection,
    /// Where it makes rigid bodies.
    layer: Option<u32>,
    may_take_placed: bool,
    table: Node,
}

fn preset(name: &str, grain: Grain, seed: u64) -> Emitter {
    let chips = Emitter {
        look: ShotEmitter {
            name: name.to_owned(),
            grain,
            colour: [0.5, 0.47, 0.42],
            opacity: 1.0,
        },
        causes: vec![Cause::Bond, Cause::Joint],
        pieces: Vec::new(),
        impulse: (Measure::Largest, 0.0),
        per_area: 40.0,
        per_energy: 0.2,
        per_joint: 20.0,
        most: 5_000_000,
        size: [0.03, 0.2],
        size_power: 2.0,
        growth: 0.0,
        speed: 3.0,
        spin: 12.0,
        drag: 0.2,
        gravity: 1.0,
        wind: DVec3::ZERO,
        lifetime: [FOR_EVER; 2],
        restitution: 0.25,
        friction: 0.7,
        seed,
    };
    match grain {
        Grain::Chips => chips,
        Grain::Shards => Emitter {
            per_area: 1000.0,
            per_energy: 20.0,
            speed: 2.0,
            drag: 0.6,
            friction: 0.4,
            ..chips
        },
        Grain::Dust => Emitter {
            look: ShotEmitter {
                opacity: 0.2,
                ..chips.look
            },
            per_area: 6.0,
            per_energy: 0.03,
            per_joint: 3.0,
            size: [0.4, 1.5],
            growth: 0.4,
            spin: 0.0,
            drag: 3.0,
            gravity: 0.02,
            lifetime: [2.0, 6.0],
            restitution: 0.0,
            friction: 0.0,
            ..chips
        },
    }
}

fn read_keys(keys: &mut Keys, emitter: &mut Emitter) -> Result<()> {
    let causes = [
        ("bonds", Cause::Bond),
        ("joints", Cause::Joint),
        ("impacts", Cause::Impact),
    ];
    if let Some(names) = keys.read("on", |node| {
        node.texts("a list out of \"bonds\", \"joints\" and \"impacts\"")
    })? {
        emitter.causes = names
            .iter()
            .map(|entry| entry.1.choice("event", &causes))
            .collect::<Result<_>>()?;
    }
    let measure = keys.read("measure", |node| {
        node.choice(
            "measure",
            &[("max", Measure::Largest), ("total", Measure::Total)],
        )
    })?;
    emitter.impulse.0 = measure.unwrap_or(emitter.impulse.0);
    for (key, range, value) in [
        ("impulse", 0.0..=1e30, &mut emitter.impulse.1),
        ("per_area", RATE, &mut emitter.per_area),
        ("per_energy", RATE, &mut emitter.per_energy),
        ("per_joint", RATE, &mut emitter.per_joint),
        ("size_power", 0.01..=20.0, &mut emitter.size_power),
        ("growth", 0.0..=1e3, &mut emitter.growth),
        ("speed", 0.0..=1e4, &mut emitter.speed),
        ("drag", 0.0..=1e4, &mut emitter.drag),
        ("gravity", -100.0..=100.0, &mut emitter.gravity),
        ("restitution", 0.0..=1.0, &mut emitter.restitution),
        ("friction", 0.0..=100.0, &mut emitter.friction),
    ] {
        *value = keys.number(key, range)?.unwrap_or(*value);
    }
    emitter.spin = keys
        .number("spin", 0.0..=1e6)?
        .map_or(emitter.spin, f64::to_radians);
    emitter.size = keys
        .read("size", |node| node.span(SIZE))?
        .unwrap_or(emitter.size);
    emitter.lifetime = keys
        .read("lifetime", |node| node.span(1e-3..=FOR_EVER))?
        .unwrap_or(emitter.lifetime);
    emitter.wind = keys.vector("wind", -1e4..=1e4)?.unwrap_or(emitter.wind);
    emitter.most = keys
        .read("most", |node| {
            node.whole(0..=(1 << Particle::SERIAL_BITS) - 1)
        })?
        .unwrap_or(emitter.most);
    emitter.look.colour = keys.colour()?.unwrap_or(emitter.look.colour);
    emitter.look.opacity = keys
        .number("opacity", 0.0..=1.0)?
        .map_or(emitter.look.opacity, |opacity| opacity as f32);
    Ok(())
}

impl DebrisTable {
    pub fn read(name: &str, table: &Node, context: &Context, layers: &Layers) -> Result<Self> {
        let grains = [
            ("chips", Grain::Chips),
            ("shards", Grain::Shards),
            ("dust", Grain::Dust),
        ];
        let debris = table.table(|keys| {
            let grain = keys.read("type", |node| node.choice("type of debris", &grains))?;
            let mut emitter = preset(
                name,
                grain.unwrap_or(Grain::Chips),
                Random::named(context.seed, table.place.key()).next_u64(),
            );
            let layer = keys.read("layer", |node| layers.number_of(node))?;
            if layer.is_some() {
                (emitter.most, emitter.size) = (20_000, [0.08, 0.3]);
                (emitter.per_area, emitter.per_energy) =
                    (emitter.per_area / 20.0, emitter.per_energy / 20.0);
            }
            read_keys(keys, &mut emitter)?;
            Ok(Self {
                emitter,
                selection: Selection::read_any(keys, context, true)?,
                layer,
                may_take_placed: !context.library.names.is_empty(),
                table: table.clone(),
            })
        })?;
        let fault = match debris.layer {
            Some(_) if debris.emitter.look.grain == Grain::Dust => {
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

    pub fn apply(&self, built: &mut Built) -> Result<()> {
        // A check leaves the elements out.
        if built.shot.header.library.is_empty() && self.may_take_placed {
            let emitter = self.layer.map(|layer| (layer, self.emitter.clone()));
            built.spawners.extend(emitter);
            return Ok(());
        }
        let pieces = self
            .selection
            .some_pieces(&self.table, &built.model, &built.shot)?;
        let mut emitter = Emitter {
            pieces,
            ..self.emitter.clone()
        };
        if self.table.get("colour").is_none() && emitter.look.grain != Grain::Dust {
            let mut counts = vec![0.0; built.model.materials.len()];
            emitter.pieces.iter().for_each(|&id| {
                counts[built.model.origin_of(id) as usize] +=
                    f64::from(!built.model.piece(id).fixed)
            });
            let commonest = (0..counts.len()).max_by(|&a, &b| counts[a].total_cmp(&counts[b]));
            let usual = commonest
                .filter(|&material| counts[material] > 0.0)
                .map(|material| built.model.materials[material].colour);
            emitter.look.colour = usual.unwrap_or(emitter.look.colour);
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
                    .staging
                    .emitters
                    .push(emitter.look.clone());
                built.emitters.push(emitter);
            }
        }
        Ok(())
    }
}

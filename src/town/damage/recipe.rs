//! Turns a site into its chain: how many states it gets, and how far each goes.

use glam::DVec2;

use super::{
    Output,
    appearance::Appearance,
    barrier::Barrier,
    building::Building,
    chain::{Chain, Entry},
    folder::{BLUEPRINT, PLAN},
    pole::Pole,
    site::{Design, Kind, Site},
    state::{Damageable, rounded},
};
use crate::{
    base::{
        error::{Error, Result},
        math::Random,
        output::write_bytes,
    },
    procedural::structure::{
        Blueprint, Drawing, Templates, Usage,
        plan::{inside_distance, region_edges},
        svg,
    },
};

/// Chains within this fraction of the radius run to full damage.
const FULL_DAMAGE_FRACTION: f64 = 0.25;

pub struct DamageOptions {
    pub seed: u64,
    /// The number of states, including the intact one. `None` leaves it to the material.
    pub states: Option<u32>,
    /// A value from 0 to 1. At 0.5 the states are evenly spaced.
    pub aggression: f64,
    /// The centre of damage, in the input's coordinates.
    pub centre: Option<DVec2>,
    pub radius: Option<f64>,
    pub fragment_size: f64,
    pub templates: Templates,
}

fn default_state_count(kind: Kind, material: &str) -> u32 {
    match (kind, material) {
        (Kind::Road, _) => 4,
        (_, "reinforced_concrete") => 8,
        (_, "steel") => 7,
        (_, "concrete" | "stone") => 6,
        (_, "brick") => 5,
        _ => 3,
    }
}

impl DamageOptions {
    /// The damage of each state, ascending from 0 to `severity`.
    fn damages(&self, usual: u32, severity: f64) -> Vec<f64> {
        let (steps, power) = (
            self.states.unwrap_or(usual) - 1,
            3_f64.powf(1.0 - 2.0 * self.aggression),
        );
        let damage = |step: u32| {
            rounded(severity * (f64::from(step) / f64::from(steps)).powf(power))
                .max(rounded(1e-3 * f64::from(step)))
        };
        (0..=if severity > 0.0 { steps } else { 0 })
            .map(damage)
            .collect()
    }

    /// Writes a site's chain. `centre` is in town coordinates.
    pub(super) fn chain(
        &self,
        site: &Site,
        centre: Option<DVec2>,
        output: &Output,
    ) -> Result<Entry> {
        let (identity, centre) = (
            &site.identity,
            centre.map(|centre| site.identity.place.to_local(centre)),
        );
        let random =
            |purpose: &str| Random::named(self.seed, &format!("{} {purpose}", identity.id));
        let drawn = self.draw(site, random("plan"), output)?;
        let (usage, material) = drawn
            .as_ref()
            .map_or((Usage::Commercial, site.material), |(drawing, _)| {
                (drawing.usage, &drawing.material)
            });
        let mut damageable: Box<dyn Damageable> = match (&site.design, &drawn) {
            (design, Some((_, blueprint))) => {
                let mut building = Building::new(blueprint, centre, random("damage"));
                if let Design::Building {
                    plinth, passages, ..
                } = design
                {
                    (building.plinth, building.passages) = (*plinth, passages.clone());
                }
                Box::new(building)
            }
            (Design::Way(section), _) => {
                section.damageable(self.fragment_size, centre, random("damage"))
            }
            (Design::Barrier(line, size), _) => {
                Box::new(Barrier::new(line, *size, centre, random("damage")))
            }
            (Design::Pole { height }, _) => Box::new(Pole::new(*height, centre, random("damage"))),
            (Design::Building { .. } | Design::Drawn(_), None) => {
                unreachable!("a building has a drawing")
            }
        };
        let (footprint, appearance) = (
            damageable.footprint(),
            Appearance::new(usage, material, &mut random("look")),
        );
        let distance = |centre| {
            footprint
                .iter()
                .map(|region| -inside_distance(&region_edges(region), centre))
                .fold(f64::MAX, f64::min)
        };
        let severity = centre.zip(self.radius).map_or(1.0, |(centre, radius)| {
            ((1.0 - distance(centre) / radius) / (1.0 - FULL_DAMAGE_FRACTION)).clamp(0.0, 1.0)
        });
        let damages = self.damages(default_state_count(identity.kind, material), severity);
        let mut chain = Chain::new(output, identity, footprint, damages.len());
        for damage in damages {
            let state = damageable.state(damage);
            chain.add(
                damage,
                state.standing_volume(),
                &state.model(&appearance, damage),
                &state.features,
            )?;
        }
        chain.finish(if drawn.is_some() {
            &[("blueprint", BLUEPRINT), ("plan", PLAN)]
        } else {
            &[]
        })
    }

    /// Generates or reads a building's plans, and writes them out.
    fn draw(
        &self,
        Site {
            identity, design, ..
        }: &Site,
        random: Random,
        output: &Output,
    ) -> Result<Option<(Drawing, Blueprint)>> {
        let changed = output.folder.changed_blueprint(&identity.id);
        let (drawing, blueprint) = match (design, &changed) {
            (Design::Building { .. } | Design::Drawn(_), Some(path)) => Drawing::read_built(path)?,
            (Design::Building { spec, .. }, None) => spec
                .generate(&self.templates, random)
                .map_err(Error::input)?,
            (Design::Drawn(drawing), None) => {
                (drawing.clone(), drawing.blueprint().map_err(Error::input)?)
            }
            _ => return Ok(None),
        };
        if changed.is_none() {
            output.folder.write_blueprint(&identity.id, &drawing)?;
        }
        let plan = svg::plans(
            &drawing,
            &blueprint,
            identity.name.as_ref().unwrap_or(&identity.source_id),
        );
        write_bytes(&output.folder.of(&identity.id).join(PLAN), plan.as_bytes())?;
        Ok(Some((drawing, blueprint)))
    }
}

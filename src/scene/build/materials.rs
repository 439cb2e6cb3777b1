//! The `[material.NAME]` tables, on top of the built-in materials.

use std::collections::BTreeMap;

use super::{
    data,
    document::{Node, did_you_mean},
    values::rgb,
};
use crate::base::{
    error::Result,
    material::{BUILT_IN, Material},
};

type Tables = data::Named<data::Material>;

/// Every material that a scene can name. A material's index is its rank in the order of names.
pub struct Materials(BTreeMap<String, Material>);

impl Materials {
    /// `node` holds the tables.
    pub fn read(tables: &Tables, node: &Node) -> Result<Self> {
        let unchanged = BUILT_IN
            .iter()
            .filter(|(name, _)| !tables.contains_key(*name));
        let mut done = Self(unchanged.map(|&(name, m)| (name.into(), m)).collect());
        for name in tables.keys() {
            done.resolve(name, tables, node)?;
        }
        Ok(done)
    }

    /// Follows `base` keys down to a finished material, and then applies the tables on the way up.
    fn resolve(&mut self, name: &str, tables: &Tables, node: &Node) -> Result<()> {
        let mut chain: Vec<&str> = Vec::new();
        let mut next = name;
        let mut material = loop {
            if let Some(&material) = self.0.get(next) {
                break material;
            }
            chain.push(next);
            let base = base_of(next, tables, node)?;
            if let Some(original) = built_in(base).filter(|_| base == next) {
                break original;
            }
            if chain.contains(&base) {
                let circle = [&chain[..], &[base]].concat().join(" -> ");
                return Err(node.at(next).place_of("base").error(format!(
                    "the bases go round in a circle ({circle}); base one of them on another material"
                )));
            }
            next = base;
        };
        for name in chain.into_iter().rev() {
            material = changed(material, &tables[name]);
            self.0.insert(name.into(), material);
        }
        Ok(())
    }

    pub fn index(&self, name: &str) -> Option<u32> {
        let index = self.0.keys().position(|other| other == name);
        index.map(|index| index as u32)
    }

    /// The index of the material that `node` names.
    pub fn find(&self, name: &str, node: &Node) -> Result<u32> {
        self.index(name)
            .ok_or_else(|| node.place.unknown("material", name, self.names()))
    }

    pub fn find_optional(&self, name: &Option<String>, node: &Node) -> Result<Option<u32>> {
        name.as_ref().map(|name| self.find(name, node)).transpose()
    }

    pub fn default_index(&self) -> u32 {
        self.built_in(data::DEFAULT_MATERIAL)
    }

    pub fn built_in(&self, name: &str) -> u32 {
        self.index(name)
            .expect("every built-in material has an index")
    }

    fn names(&self) -> impl Iterator<Item = &str> + Clone {
        self.0.keys().map(String::as_str)
    }

    pub fn into_list(self) -> Vec<(String, Material)> {
        self.0.into_iter().collect()
    }

    /// Reports unused materials. A misspelt name would otherwise make a new material, and silently
    /// change nothing.
    pub fn check_used(&self, tables: &Tables, node: &Node, used: &[u32]) -> Result<Vec<String>> {
        let bases: Vec<&str> = tables
            .keys()
            .map(|name| base_of(name, tables, node))
            .collect::<Result<_>>()?;
        let mut warnings = Vec::new();
        for (name, keys) in tables {
            let table = node.at(name);
            let is_used = self.index(name).is_some_and(|index| used.contains(&index));
            if is_used || built_in(name).is_some() || bases.contains(&name.as_str()) {
                continue;
            }
            let guess = did_you_mean(name, self.names());
            if table.place.from_command_line {
                let others = self.names().filter(|other| other != name);
                return Err(table.place.unknown("material", name, others));
            } else if let Some(guess) = guess.filter(|_| keys.base.is_none()) {
                let place = &table.place;
                warnings.push(format!("{place}: nothing is made of this; {guess}"));
            }
        }
        Ok(warnings)
    }
}

fn built_in(name: &str) -> Option<Material> {
    let found = BUILT_IN.iter().find(|(other, _)| *other == name);
    found.map(|&(_, material)| material)
}

/// A table with a built-in name starts from that material, which is its own name here.
fn base_of<'a>(name: &'a str, tables: &'a Tables, node: &Node) -> Result<&'a str> {
    let Some(base) = &tables[name].base else {
        return Ok(built_in(name).map_or(data::DEFAULT_MATERIAL, |_| name));
    };
    let node = node.at(name).at("base");
    if built_in(base).is_none() && !tables.contains_key(base) {
        let custom = tables.keys().filter(|key| built_in(key).is_none());
        let known = BUILT_IN.iter().map(|(name, _)| *name);
        return Err(node
            .place
            .unknown("material", base, known.chain(custom.map(String::as_str))));
    }
    Ok(base)
}

fn changed(base: Material, keys: &data::Material) -> Material {
    Material {
        density: keys.density.unwrap_or(base.density),
        friction: keys.friction.unwrap_or(base.friction),
        rolling_friction: keys.rolling_friction.unwrap_or(base.rolling_friction),
        restitution: keys.restitution.unwrap_or(base.restitution),
        young: keys.young.unwrap_or(base.young),
        tensile: keys.tensile.unwrap_or(base.tensile),
        shear: keys.shear.unwrap_or(base.shear),
        compressive: keys.compressive.unwrap_or(base.compressive),
        fracture_energy: keys.fracture_energy.unwrap_or(base.fracture_energy),
        reinforcement: keys.reinforcement.unwrap_or(base.reinforcement),
        stretch: keys.stretch.unwrap_or(base.stretch),
        elongation: keys.elongation.unwrap_or(base.elongation),
        fragments: keys.fragments.unwrap_or(base.fragments),
        colour: keys.colour.map_or(base.colour, rgb),
        transmission: keys
            .transmission
            .map_or(base.transmission, |share| share as f32),
    }
}

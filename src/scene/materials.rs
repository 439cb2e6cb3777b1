//! The `[material.NAME]` tables, on top of the built-in materials.

use std::collections::BTreeMap;

use super::{
    document::{Node, Table},
    values::{Range, did_you_mean},
};
use crate::base::{
    error::Result,
    material::{BUILT_IN, Material},
};

pub const DEFAULT: &str = "concrete";
/// Up to far beyond any real material, which is how a scene says "unbreakable".
const STRENGTH: Range = 1e-3..=1e30;

/// Every material that a scene can name. Its index is its place in the order of names.
pub struct Materials(BTreeMap<String, Material>);

impl Materials {
    pub fn read(tables: &Table) -> Result<Self> {
        let unchanged = BUILT_IN
            .iter()
            .filter(|(name, _)| !tables.contains_key(*name));
        let mut done = Self(unchanged.map(|&(name, m)| (name.into(), m)).collect());
        for name in tables.keys() {
            done.resolve(name, tables)?;
        }
        Ok(done)
    }

    /// Follows `base` keys down to a finished material, and then applies the tables on the way up.
    fn resolve(&mut self, name: &str, tables: &Table) -> Result<()> {
        let mut chain: Vec<&str> = Vec::new();
        let mut next = name;
        let mut material = loop {
            if let Some(&material) = self.0.get(next) {
                break material;
            }
            chain.push(next);
            let base = base_of(next, tables)?;
            if let Some(original) = built_in(base).filter(|_| base == next) {
                break original;
            }
            if chain.contains(&base) {
                let table = &tables[next];
                let circle = [&chain[..], &[base]].concat().join(" -> ");
                return Err(table.get("base").unwrap_or(table).place.error(format!(
                    "the bases go round in a circle ({circle}); base one of them on another material"
                )));
            }
            next = base;
        };
        for name in chain.into_iter().rev() {
            material = changed(material, &tables[name])?;
            self.0.insert(name.into(), material);
        }
        Ok(())
    }

    pub fn index(&self, name: &str) -> Option<u32> {
        let index = self.0.keys().position(|other| other == name);
        index.map(|index| index as u32)
    }

    pub fn named_by(&self, node: &Node) -> Result<u32> {
        let name = node.text()?;
        self.index(name)
            .ok_or_else(|| node.unknown("material", name, self.names()))
    }

    pub fn default_index(&self) -> u32 {
        self.built_in(DEFAULT)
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

    /// A misspelt name would otherwise make a new material and silently change nothing.
    pub fn check_used(&self, tables: &Table, used: &[u32]) -> Result<Vec<String>> {
        let bases: Vec<&str> = tables
            .keys()
            .map(|name| base_of(name, tables))
            .collect::<Result<_>>()?;
        let mut warnings = Vec::new();
        for (name, table) in tables {
            let is_used = self.index(name).is_some_and(|index| used.contains(&index));
            if is_used || built_in(name).is_some() || bases.contains(&name.as_str()) {
                continue;
            }
            let guess = did_you_mean(name, self.names());
            if table.place.from_command_line {
                let others = self.names().filter(|other| other != name);
                return Err(table.unknown("material", name, others));
            } else if let Some(guess) = guess.filter(|_| table.get("base").is_none()) {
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
fn base_of<'a>(name: &'a str, tables: &'a Table) -> Result<&'a str> {
    let Some(node) = tables[name].get("base") else {
        return Ok(built_in(name).map_or(DEFAULT, |_| name));
    };
    let base = node.text()?;
    if built_in(base).is_none() && !tables.contains_key(base) {
        let custom = tables.keys().filter(|key| built_in(key).is_none());
        let known = BUILT_IN.iter().map(|(name, _)| *name);
        return Err(node.unknown("material", base, known.chain(custom.map(String::as_str))));
    }
    Ok(base)
}

fn changed(mut material: Material, table: &Node) -> Result<Material> {
    table.table(|keys| {
        keys.node("base");
        for (key, value, range) in [
            ("density", &mut material.density, 1e-3..=1e7),
            ("friction", &mut material.friction, 0.0..=100.0),
            ("restitution", &mut material.restitution, 0.0..=1.0),
            ("young", &mut material.young, 1.0..=1e15),
            ("tensile", &mut material.tensile, STRENGTH),
            ("shear", &mut material.shear, STRENGTH),
            ("compressive", &mut material.compressive, STRENGTH),
            ("reinforcement", &mut material.reinforcement, 0.0..=1e12),
            ("stretch", &mut material.stretch, 0.0..=1e4),
        ] {
            *value = keys.number(key, range)?.unwrap_or(*value);
        }
        material.colour = keys.colour()?.unwrap_or(material.colour);
        Ok(material)
    })
}

//! The attributes of bonds.

use super::{Access, Cell, Column, Editor};
use crate::{
    model::{BondEdit, BondId, BondParameter},
    scene::build::bonds::PARAMETERS,
};

pub fn columns() -> Vec<Column> {
    let labels = [
        "piece", "other", "piece_id", "other_id", "x", "y", "z", "area",
    ]
    .map(|name| (name, Access::ReadOnly));
    // The factor comes after the strengths that it multiplies.
    let parameters = PARAMETERS
        .into_iter()
        .cycle()
        .skip(1)
        .take(PARAMETERS.len());
    let parameters = parameters.map(|(name, _, range)| (name, Access::Number(range)));
    labels
        .into_iter()
        .chain(parameters)
        .chain([("removed", Access::Number(0.0..=1.0))])
        .collect()
}

fn parameter(name: &str) -> Option<BondParameter> {
    PARAMETERS
        .iter()
        .find(|entry| entry.0 == name)
        .map(|entry| entry.1)
}

impl Editor<'_> {
    /// A bond's parameter at frame 0. The factor `strength` always reads 1.
    fn bond_value(&self, id: BondId, parameter: BondParameter) -> f32 {
        self.built
            .model
            .bond_material_at(id, 0.0, 1.0)
            .field(parameter)
            .map_or(1.0, |value| *value)
    }

    pub(super) fn bond_cell(&self, id: BondId, name: &str) -> Cell {
        let area = self.built.model.bonds[id].area;
        Cell::Number(
            parameter(name).map_or(area, |parameter| self.bond_value(id, parameter).into()),
        )
    }

    pub(super) fn set_bond(&mut self, id: BondId, name: &str, number: f64) {
        use BondParameter::{Compressive, Shear, Strength, Tensile};
        match parameter(name) {
            None => self.built.model.bonds[id].broken = number != 0.0,
            Some(Strength) => {
                for parameter in [Tensile, Shear, Compressive] {
                    self.edit_bond(
                        id,
                        parameter,
                        self.bond_value(id, parameter) * number as f32,
                    );
                }
            }
            Some(parameter) => self.edit_bond(id, parameter, number as f32),
        }
    }

    fn edit_bond(&mut self, id: BondId, parameter: BondParameter, to: f32) {
        let (from, model) = (self.bond_value(id, parameter), &mut self.built.model);
        if model.zones.changing(id).next().is_some() {
            model.bond_edits.entry(id).or_default().push(BondEdit {
                parameter,
                from,
                to,
            });
            return;
        }
        let material = &mut model.bonds[id].material;
        material
            .field(parameter)
            .into_iter()
            .for_each(|field| *field = to);
        *material = material.strengthened(1.0);
    }
}

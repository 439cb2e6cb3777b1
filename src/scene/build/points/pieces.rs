//! The attributes of pieces.

use super::{Access, Cell, Change, Column, Editor, axis};
use crate::{model::PieceId, scene::document::did_you_mean};

pub fn columns() -> Vec<Column> {
    let labels = [
        "name", "id", "object", "part", "material", "size", "x", "y", "z",
    ]
    .map(|name| (name, Access::ReadOnly));
    let rates = ["vx", "vy", "vz", "wx", "wy", "wz"].map(|name| (name, Access::Number(-1e5..=1e5)));
    let physical = [
        ("mass", 1e-15..=1e18),
        ("friction", 0.0..=100.0),
        ("restitution", 0.0..=1.0),
        ("fixed", 0.0..=1.0),
    ];
    let hand_over = ["activation", "release_impulse"].map(|name| (name, 0.0..=f64::INFINITY));
    let numbers = physical
        .into_iter()
        .chain(hand_over)
        .map(|(name, range)| (name, Access::Number(range)));
    labels
        .into_iter()
        .chain(numbers)
        .chain(rates)
        .chain([("layer", Access::Text)])
        .collect()
}

impl Editor<'_> {
    pub(super) fn piece_cell(&self, id: PieceId, name: &str) -> Cell {
        let (model, header) = (&self.built.model, &self.built.shot.header);
        let piece = model.piece(id);
        let number = match name {
            "object" => return Cell::of(&header.objects[piece.object as usize]),
            "part" => return Cell::of(&header.parts[piece.label.part as usize]),
            "layer" => return Cell::of(&header.layers[piece.label.layer as usize]),
            "material" => return Cell::of(&self.materials[model.origin_of(id) as usize].0),
            "activation" => return model.control_of(id).time.map_or(Cell::Empty, Cell::Number),
            "release_impulse" => {
                return model
                    .control_of(id)
                    .impulse
                    .map_or(Cell::Empty, Cell::Number);
            }
            "size" => model.size_of(id),
            "mass" => piece.mass.mass,
            "friction" => model.material_of(id).friction,
            "restitution" => model.material_of(id).restitution,
            // A kinematic piece is held whatever this attribute says.
            "fixed" => f64::from(piece.is_static && model.control_of(id).track.is_none()),
            "vx" | "vy" | "vz" => piece.velocity[axis(name)],
            _ => piece.angular_velocity[axis(name)],
        };
        Cell::Number(number)
    }

    pub(super) fn set_piece(
        &mut self,
        id: PieceId,
        name: &str,
        number: f64,
        cell: &Cell,
    ) -> Change {
        let (model, header) = (&mut self.built.model, &self.built.shot.header);
        match name {
            "layer" => {
                let (name, layers) = (cell.text(), header.layers.iter().map(String::as_str));
                let Some(layer) = layers.clone().position(|known| known == name) else {
                    let advice = did_you_mean(&name, layers)
                        .unwrap_or(format!("add a table [layer.{name}] to the scene"));
                    return Err(format!("unknown layer `{name}`; {advice}"));
                };
                model.pieces[id].label.layer = layer as u32;
            }
            "mass" => {
                let factor = number / model.piece(id).mass.mass;
                model.own_material(id).density *= factor;
                let mass = &mut model.pieces[id].mass;
                (mass.mass, mass.inertia) = (number, mass.inertia * factor);
            }
            "friction" => model.own_material(id).friction = number,
            "restitution" => model.own_material(id).restitution = number,
            "fixed" => {
                model.pieces[id].is_static = number != 0.0 || model.control_of(id).track.is_some()
            }
            "activation" => model.control_mut(id).time = Some(number),
            "release_impulse" => model.control_mut(id).impulse = Some(number),
            "vx" | "vy" | "vz" => model.pieces[id].velocity[axis(name)] = number,
            _ => model.pieces[id].angular_velocity[axis(name)] = number,
        }
        Ok(())
    }
}

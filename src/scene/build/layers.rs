//! The `[layer.NAME]` tables.

use super::{
    BuiltScene, Context, Scene, data,
    document::Node,
    selection::Selection,
    values::{Reference, read_each},
};
use crate::{base::error::Result, model::PieceId};

pub const MAIN: &str = "main";
/// The first layer of a scene that places elements.
pub const PLACED: &str = "placed";

#[derive(Debug)]
struct Layer {
    name: String,
    /// The layer's table. The main layer need not have one.
    choice: Option<LayerTable>,
}

#[derive(Debug)]
struct LayerTable {
    selection: Selection,
    max_size: Option<f64>,
    after: Vec<Reference>,
    table: Node,
}

/// The layers, in the order in which they are simulated.
#[derive(Debug)]
pub struct Layers(Vec<Layer>);

impl Layer {
    fn read(name: &str, keys: &data::Layer, table: &Node, context: &Context) -> Result<Self> {
        let choice = LayerTable {
            selection: Selection::read(&keys.selection, table, context)?,
            max_size: keys.max_size,
            after: Reference::all(&keys.after, table.at("after")),
            table: table.clone(),
        };
        Ok(Self {
            name: name.to_owned(),
            choice: Some(choice),
        })
    }

    /// The layers that this one must follow.
    fn after(&self) -> impl Iterator<Item = &Reference> {
        self.choice.iter().flat_map(|choice| &choice.after)
    }
}

impl Layers {
    pub fn read(tables: &data::Named<data::Layer>, node: &Node, context: &Context) -> Result<Self> {
        let mut pending = read_each(tables, node, |name, keys, table| {
            Layer::read(name, keys, table, context)
        })?;
        if pending.iter().all(|layer| layer.name != MAIN) {
            pending.push(Layer {
                name: MAIN.into(),
                choice: None,
            });
        }
        let names = pending.iter().map(|layer| layer.name.as_str());
        if let Some(earlier) = pending
            .iter()
            .flat_map(Layer::after)
            .find(|earlier| !names.clone().any(|name| name == earlier.name))
        {
            return Err(earlier.unknown("layer", names));
        }
        let size = |layer: &Layer| {
            layer
                .choice
                .as_ref()
                .and_then(|choice| choice.max_size)
                .unwrap_or(f64::MAX)
        };
        pending.sort_by(|a, b| {
            (b.name == MAIN)
                .cmp(&(a.name == MAIN))
                .then(size(b).total_cmp(&size(a)))
        });
        let mut order = Vec::new();
        if let Some((_, place)) = context.library.names.first() {
            if pending.iter().any(|layer| layer.name == PLACED) {
                return Err(place.error(format!(
                    "placed elements take the layer `{PLACED}`; rename the scene's own"
                )));
            }
            order.push(Layer {
                name: PLACED.into(),
                choice: None,
            });
        }
        while !pending.is_empty() {
            let awaited = |layer: &Layer| {
                layer.after().find_map(|earlier| {
                    Some((
                        pending
                            .iter()
                            .position(|other| other.name == earlier.name)?,
                        earlier.place.clone(),
                    ))
                })
            };
            if let Some(ready) = pending.iter().position(|layer| awaited(layer).is_none()) {
                order.push(pending.remove(ready));
                continue;
            }
            let mut path = vec![0];
            while let Some((next, place)) = awaited(&pending[path[path.len() - 1]]) {
                if let Some(start) = path.iter().position(|&layer| layer == next) {
                    let cycle = Vec::from_iter(
                        path[start..]
                            .iter()
                            .chain([&next])
                            .map(|&layer| format!("`{}`", pending[layer].name)),
                    );
                    return Err(place.error(format!(
                        "the layers form a cycle: {}",
                        cycle.join(" after ")
                    )));
                }
                path.push(next);
            }
        }
        Ok(Self(order))
    }

    pub fn names(&self) -> impl Iterator<Item = &str> + Clone {
        self.0.iter().map(|layer| layer.name.as_str())
    }

    pub fn number_of(&self, name: &str, node: &Node) -> Result<u32> {
        let found = self.names().position(|known| known == name);
        found
            .map(|number| number as u32)
            .ok_or_else(|| node.place.unknown("layer", name, self.names()))
    }

    /// A piece goes to the last layer that selects it, or else to the main one.
    pub fn assign(&self, BuiltScene { model, shot, .. }: &mut BuiltScene) -> Result<()> {
        shot.header.layers = self.names().map(str::to_owned).collect();
        let main = self.names().position(|name| name == MAIN).unwrap_or(0) as u32;
        model
            .pieces
            .iter_mut()
            .for_each(|piece| piece.label.layer = main);
        for (number, layer) in (0..).zip(&self.0) {
            let Some(choice) = layer
                .choice
                .as_ref()
                .filter(|choice| choice.max_size.is_some() || !choice.selection.is_everything())
            else {
                continue;
            };
            let is_small = |&id: &PieceId| {
                choice
                    .max_size
                    .is_none_or(|most| !model.piece(id).is_static && model.size_of(id) <= most)
            };
            let mut pieces = choice.selection.pieces(model, &shot.header)?;
            pieces.retain(is_small);
            for id in pieces {
                model.pieces[id].label.layer = number;
            }
        }
        Ok(())
    }

    /// Checks the layers once rules and tables have moved pieces between them. The main layer is
    /// dropped if it is empty.
    pub fn settle(&self, scene: &Scene, built: &mut BuiltScene) -> Result<()> {
        for (number, layer) in self
            .0
            .iter()
            .enumerate()
            .rev()
            .map(|(number, layer)| (number as u32, layer))
        {
            let BuiltScene {
                model,
                shot,
                spawners,
                ..
            } = &mut *built;
            if model.pieces.iter().any(|piece| piece.label.layer == number)
                || spawners.iter().any(|spawner| spawner.0 == number)
            {
                continue;
            }
            if let Some(choice) = layer.choice.as_ref().filter(|_| layer.name != MAIN) {
                let sizes = PieceId::all(model.pieces.len()).map(|id| model.size_of(id));
                let (least, most) = (
                    sizes.clone().fold(f64::MAX, f64::min),
                    sizes.fold(0.0, f64::max),
                );
                return Err(choice.table.place.error(format!(
                    "this selects nothing; give it `objects`, `parts`, `materials` or a `max_size` (the pieces measure {least:.3} to {most:.3} m), or pieces from a rule or an emitter"
                )));
            }
            shot.header.layers.remove(number as usize);
            let numbers = model
                .pieces
                .iter_mut()
                .map(|piece| &mut piece.label.layer)
                .chain(spawners.iter_mut().map(|spawner| &mut spawner.0));
            numbers.for_each(|layer| *layer -= u32::from(*layer > number));
        }
        let first_layers = built.model.first_layers(scene.anchor_test(&built.model)?);
        for (piece, first_layer) in built.model.pieces.iter_mut().zip(first_layers) {
            piece.label.first_layer = first_layer;
        }
        let (model, is_anchor) = (&built.model, scene.anchor_test(&built.model)?);
        let first_layer = |id: PieceId| model.piece(id).label.first_layer;
        for bond in model.bonds.iter().filter(|bond| is_anchor(bond)) {
            let [a, b] = [bond.piece, bond.other.unwrap_or(bond.piece)];
            let early = if first_layer(a) < first_layer(b) {
                a
            } else {
                b
            };
            let object = &scene.objects[model.piece(early).object as usize];
            let hosts = [a, b].map(|piece| Some(model.piece(piece).object));
            if first_layer(a) != first_layer(b) && hosts.contains(&scene.host_of(object)?) {
                return Err(object.place("anchor").error("that object is in a later layer, which this one cannot see; put it in the same layer or an earlier one"));
            }
        }
        Ok(())
    }
}

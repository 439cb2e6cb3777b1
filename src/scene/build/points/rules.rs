//! The `[rule.NAME]` tables.

use super::{Cell, Column, Editor, KINDS, columns};
use crate::{
    base::{
        curve::{Noise, Varying},
        error::Result,
        math::Random,
        table::plain,
    },
    model::{JointId, PointKind, Region},
    scene::{
        build::{Context, region::static_region, selection::Selection, values::interval},
        data,
        document::Node,
    },
};

#[derive(Debug)]
pub struct PointRule {
    of: PointKind,
    selection: Selection,
    region: Region,
    size: [f64; 2],
    keys: data::PointRule,
    seed: u64,
    table: Node,
}

enum Target {
    BuiltIn(Column),
    Custom(usize),
}

/// What a rule does to one attribute.
enum Action {
    Set(Cell),
    Scale(f64),
    Noise(Varying),
}

fn cell_of(value: &data::AttributeValue) -> Cell {
    match value {
        data::AttributeValue::Text(text) => Cell::of(text),
        data::AttributeValue::Flag(flag) => Cell::Number(f64::from(*flag)),
        data::AttributeValue::Number(number) => Cell::Number(*number),
    }
}

impl PointRule {
    pub fn read(keys: &data::PointRule, table: &Node, context: &Context) -> Result<Self> {
        let (size, node) = (keys.size.unwrap_or([0.0, f64::INFINITY]), table.at("size"));
        node.item(0).check_range(size[0], &(0.0..=f64::INFINITY))?;
        let rule = Self {
            of: match keys.of {
                data::PointKind::Pieces => PointKind::Pieces,
                data::PointKind::Bonds => PointKind::Bonds,
                data::PointKind::Joints => PointKind::Joints,
            },
            selection: Selection::read(&keys.selection, table, context)?,
            region: static_region(&keys.region, table)?,
            size: interval(data::Interval::Between(size), node)?,
            keys: keys.clone(),
            seed: context.seed,
            table: table.clone(),
        };
        if keys.set.is_none() && keys.scale.is_none() && keys.noise.is_none() {
            return Err(table
                .place
                .error("this rule does nothing; give it `set`, `scale` or `noise`"));
        }
        Ok(rule)
    }

    pub(super) fn apply(&self, editor: &mut Editor) -> Result<()> {
        let ids = self.select(editor)?;
        for (name, value) in self.keys.set.iter().flatten() {
            let node = self.table.at("set").at(name);
            let target = self.target(name, node, editor).unwrap_or_else(|_| {
                Target::Custom(editor.add_custom_column(self.of, name, &node.place))
            });
            self.change(&Action::Set(cell_of(value)), &target, node, &ids, editor)?;
        }
        for (name, &factor) in self.keys.scale.iter().flatten() {
            let node = self.table.at("scale").at(name);
            let target = self.target(name, node, editor)?;
            self.change(&Action::Scale(factor), &target, node, &ids, editor)?;
        }
        for (name, &amount) in self.keys.noise.iter().flatten() {
            let node = self.table.at("noise").at(name);
            let target = self.target(name, node, editor)?;
            let seed = Random::named(self.seed, node.place.key()).next_u64();
            let noise = Some(Noise {
                amount,
                size: self.keys.noise_size,
                seed,
            });
            self.change(
                &Action::Noise(Varying { curve: None, noise }),
                &target,
                node,
                &ids,
                editor,
            )?;
        }
        for &id in ids.iter().filter(|_| self.of == PointKind::Joints) {
            editor
                .check_joint(JointId::new(id))
                .map_err(|cause| self.table.place.error(cause))?;
        }
        Ok(())
    }

    fn change(
        &self,
        action: &Action,
        target: &Target,
        node: &Node,
        ids: &[usize],
        editor: &mut Editor,
    ) -> Result<()> {
        for &id in ids {
            let cell = match (action, self.get(target, id, editor).number()) {
                (Action::Set(cell), _) => cell.clone(),
                (_, None) => continue,
                (Action::Scale(factor), Some(number)) => Cell::Number(number * factor),
                (Action::Noise(noise), Some(number)) => {
                    Cell::Number(noise.at(0.0, editor.locate(self.of, id).1, number))
                }
            };
            match target {
                Target::Custom(column) => editor.set_custom(*column, id, cell.text()),
                Target::BuiltIn(column) => {
                    editor
                        .set(self.of, id, column, &cell)
                        .map_err(|cause| node.place.error(cause))?;
                    let set_by_rules = editor
                        .set_by_rules
                        .entry((self.of as usize, column.0))
                        .or_default();
                    set_by_rules.resize(set_by_rules.len().max(id + 1), false);
                    set_by_rules[id] = true;
                }
            }
        }
        Ok(())
    }

    fn target(&self, name: &str, node: &Node, editor: &Editor) -> Result<Target> {
        let (columns, wanted) = (columns(self.of), plain(name));
        let built_in = columns
            .iter()
            .find(|column| column.0 == wanted)
            .cloned()
            .map(Target::BuiltIn);
        built_in
            .or(editor.custom_column(self.of, name).map(Target::Custom))
            .ok_or_else(|| {
                let own = editor
                    .built
                    .shot
                    .attributes_of(self.of)
                    .map(|attribute| attribute.name.as_str());
                node.place.unknown(
                    "attribute",
                    name,
                    columns.iter().map(|column| column.0).chain(own),
                )
            })
    }

    fn get(&self, target: &Target, id: usize, editor: &Editor) -> Cell {
        match target {
            Target::BuiltIn(column) => editor.get(self.of, id, column.0),
            Target::Custom(column) => Cell::of(editor.built.shot.attributes[*column].value(id)),
        }
    }

    /// A bond or a joint is selected with either of its pieces.
    fn select(&self, editor: &Editor) -> Result<Vec<usize>> {
        let (model, contains) = (&editor.built.model, self.region.at(0.0));
        let mut pieces = self.selection.pieces(model, &editor.built.shot.header)?;
        pieces.retain(|&id| (self.size[0]..=self.size[1]).contains(&model.size_of(id)));
        let mut ids = editor.ids(self.of);
        ids.retain(|&id| {
            let (ends, place) = editor.locate(self.of, id);
            contains(place)
                && ends
                    .iter()
                    .flatten()
                    .any(|piece| pieces.binary_search(piece).is_ok())
        });
        for (name, condition) in &self.keys.r#where {
            let node = self.table.at("where").at(name);
            let target = self.target(name, node, editor)?;
            let cell = |id: usize| self.get(&target, id, editor);
            let [least, most] = match condition {
                data::Condition::Within(range) => interval(*range, node)?,
                data::Condition::Flag(flag) => [f64::from(*flag); 2],
                data::Condition::Text(text) => {
                    ids.retain(|&id| cell(id).text() == *text);
                    continue;
                }
            };
            // Some attributes are kept as f32.
            let range = least as f32..=most as f32;
            ids.retain(|&id| {
                cell(id)
                    .number()
                    .is_some_and(|number| range.contains(&(number as f32)))
            });
        }
        match ids.is_empty() {
            true => Err(self.table.place.error(format!(
                "this selects nothing; `spalt tables` lists the scene's {}",
                KINDS[self.of as usize].0
            ))),
            false => Ok(ids),
        }
    }
}

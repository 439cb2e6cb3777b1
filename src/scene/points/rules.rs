//! The `[rule.NAME]` tables.

use super::{Cell, Column, Editor, KINDS, columns};
use crate::{
    base::{
        curve::{Noise, Varying},
        error::Result,
        math::Random,
        table::plain,
    },
    model::{Points, Region},
    scene::{
        Context,
        document::{Node, Value},
        region::read_region,
        selection::Selection,
    },
};

#[derive(Debug)]
pub struct Rule {
    of: Points,
    selection: Selection,
    region: Region,
    size: [f64; 2],
    noise_size: Option<f64>,
    seed: u64,
    table: Node,
}

enum Target {
    BuiltIn(Column),
    Own(usize),
}

const ANY: std::ops::RangeInclusive<f64> = f64::NEG_INFINITY..=f64::INFINITY;
const ACTIONS: [&str; 3] = ["set", "scale", "noise"];

fn entries<'a>(table: &'a Node, key: &str) -> Result<Vec<(&'a String, &'a Node)>> {
    match table.get(key) {
        None => Ok(Vec::new()),
        Some(Node {
            value: Value::Table(entries),
            ..
        }) => Ok(entries.iter().collect()),
        Some(node) => {
            Err(node.expected("attributes with their values, such as { friction = 0.5 }"))
        }
    }
}

fn cell_of(node: &Node) -> Result<Cell> {
    match &node.value {
        Value::Text(text) => Ok(Cell::of(text)),
        Value::Boolean(flag) => Ok(Cell::Number(f64::from(*flag))),
        _ => node.number(ANY).map(Cell::Number),
    }
}

impl Rule {
    pub fn read(table: &Node, context: &Context) -> Result<Self> {
        let rule = table.table(|keys| {
            for key in ACTIONS.into_iter().chain(["where"]) {
                keys.read(key, |_| entries(table, key))?;
            }
            let size = |node: &Node| {
                node.list("[LEAST, MOST]")
                    .and_then(|_| node.span(0.0..=f64::INFINITY))
            };
            Ok(Self {
                of: keys
                    .read("of", |node| node.choice("kind of point", &KINDS))?
                    .unwrap_or(Points::Pieces),
                selection: Selection::read(keys, context)?,
                region: read_region(keys, table, false)?,
                size: keys.read("size", size)?.unwrap_or([0.0, f64::INFINITY]),
                noise_size: keys.number("noise_size", 1e-5..=1e7)?,
                seed: context.seed,
                table: table.clone(),
            })
        })?;
        match ACTIONS.iter().any(|key| table.get(key).is_some()) {
            true => Ok(rule),
            false => Err(table
                .place
                .error("this rule does nothing; give it `set`, `scale` or `noise`")),
        }
    }

    pub(super) fn apply(&self, editor: &mut Editor) -> Result<()> {
        let ids = self.select(editor)?;
        for action in ACTIONS {
            for (name, node) in entries(&self.table, action)? {
                let target = match self.target(name, node, editor) {
                    Err(_) if action == "set" => {
                        Target::Own(editor.add_own_column(self.of, name, &node.place))
                    }
                    found => found?,
                };
                self.change(action, &target, node, &ids, editor)?;
            }
        }
        for &id in ids.iter().filter(|_| self.of == Points::Joints) {
            editor
                .check_joint(id)
                .map_err(|cause| self.table.place.error(cause))?;
        }
        Ok(())
    }

    fn change(
        &self,
        action: &str,
        target: &Target,
        node: &Node,
        ids: &[usize],
        editor: &mut Editor,
    ) -> Result<()> {
        let seed = Random::named(self.seed, node.place.key()).next_u64();
        let amount = if action == "set" {
            0.0
        } else {
            node.number(if action == "noise" {
                0.0..=1e6
            } else {
                -1e12..=1e12
            })?
        };
        let noise = Varying {
            curve: None,
            noise: Some(Noise {
                amount,
                size: self.noise_size,
                seed,
            }),
        };
        for &id in ids {
            let cell = match (action, self.get(target, id, editor).number()) {
                ("set", _) => cell_of(node)?,
                (_, None) => continue,
                ("scale", Some(number)) => Cell::Number(number * amount),
                (_, Some(number)) => {
                    Cell::Number(noise.at(0.0, editor.locate(self.of, id).1, number))
                }
            };
            match target {
                Target::Own(column) => editor.set_own(*column, id, cell.text()),
                Target::BuiltIn(column) => {
                    editor
                        .set(self.of, id, column, &cell)
                        .map_err(|cause| node.place.error(cause))?;
                    let ruled = editor
                        .ruled
                        .entry((self.of as usize, column.0))
                        .or_default();
                    ruled.resize(ruled.len().max(id + 1), false);
                    ruled[id] = true;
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
            .or(editor.own_column(self.of, name).map(Target::Own))
            .ok_or_else(|| {
                let own = editor
                    .built
                    .shot
                    .attributes_of(self.of)
                    .map(|attribute| attribute.name.as_str());
                node.unknown(
                    "attribute",
                    name,
                    columns.iter().map(|column| column.0).chain(own),
                )
            })
    }

    fn get(&self, target: &Target, id: usize, editor: &Editor) -> Cell {
        match target {
            Target::BuiltIn(column) => editor.get(self.of, id, column.0),
            Target::Own(column) => Cell::of(editor.built.shot.attributes[*column].value(id)),
        }
    }

    /// A bond or a joint is selected with either of its pieces.
    fn select(&self, editor: &Editor) -> Result<Vec<usize>> {
        let (model, contains) = (&editor.built.model, self.region.at(0.0));
        let mut pieces = self.selection.pieces(model, &editor.built.shot)?;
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
        for (name, node) in entries(&self.table, "where")? {
            let target = self.target(name, node, editor)?;
            let cell = |id: usize| self.get(&target, id, editor);
            match &node.value {
                Value::Text(text) => ids.retain(|&id| cell(id).text() == *text),
                value => {
                    let [least, most] = if let Value::Boolean(flag) = value {
                        [f64::from(*flag); 2]
                    } else {
                        node.span(ANY)?
                    };
                    // Some attributes are kept as f32.
                    ids.retain(|&id| {
                        cell(id).number().is_some_and(|number| {
                            (least as f32..=most as f32).contains(&(number as f32))
                        })
                    });
                }
            }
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

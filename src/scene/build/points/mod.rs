//! Pieces, bonds and joints as points with attributes, which rules and tables change.
//! `docs/tables.md` explains them.

mod bonds;
mod joints;
mod pieces;
mod rules;
mod tables;
mod writing;

use std::{
    collections::{BTreeSet, HashMap},
    path::PathBuf,
};

use glam::DVec3;

use super::{
    BuiltScene, Context,
    data::{self, limits::Range},
    document::Node,
    values::read_each,
};
use crate::{
    base::{error::Result, material::Material, table::plain},
    model::{Attribute, BondId, JointId, PieceId, PointKind},
};
use rules::PointRule;
pub use writing::write_tables;

const KINDS: [(&str, PointKind); 3] = [
    ("pieces", PointKind::Pieces),
    ("bonds", PointKind::Bonds),
    ("joints", PointKind::Joints),
];

#[derive(Debug)]
pub struct Edits {
    rules: Vec<PointRule>,
    tables: Vec<(PointKind, PathBuf)>,
}

#[derive(Clone, Debug, PartialEq)]
enum Cell {
    Empty,
    Number(f64),
    Text(String),
}

#[derive(Clone)]
enum Access {
    /// The attribute describes a point, and cannot be changed.
    ReadOnly,
    Number(Range),
    Text,
}

type Column = (&'static str, Access);
/// The outcome of changing a cell. An error holds the cause, without a place.
type Change = std::result::Result<(), String>;

/// A built scene, read and changed one cell at a time.
struct Editor<'a> {
    built: &'a mut BuiltScene,
    materials: &'a [(String, Material)],
    /// The number of joint sets that the scene's tables and rigs made.
    shared_sets: usize,
    removed_joints: BTreeSet<JointId>,
    /// The cells that rules have set, so that a table that overrides one can be reported.
    set_by_rules: HashMap<(usize, &'static str), Vec<bool>>,
}

impl Edits {
    pub fn read(scene: &data::Scene, root: &Node, context: &Context) -> Result<Self> {
        let rules = read_each(&scene.rule, root.at("rule"), |_, keys, table| {
            PointRule::read(keys, table, context)
        })?;
        let data::PointTables {
            pieces,
            bonds,
            joints,
        } = &scene.tables;
        let mut tables = Vec::new();
        for ((key, points), name) in KINDS.into_iter().zip([pieces, bonds, joints]) {
            let path = context
                .files
                .optional_file(name, root.at("tables").at(key))?;
            tables.extend(path.map(|path| (points, path)));
        }
        Ok(Self { rules, tables })
    }

    /// Users' own columns come first, so that rules can select by them. The tables' other cells
    /// come last, so that a table that was written with the rules' results does not repeat them.
    pub fn apply(&self, materials: &[(String, Material)], built: &mut BuiltScene) -> Result<()> {
        let mut editor = Editor::new(built, materials);
        let tables = self
            .tables
            .iter()
            .map(|(points, path)| tables::EditTable::open(*points, path, &mut editor));
        let tables: Vec<_> = tables.collect::<Result<_>>()?;
        self.rules
            .iter()
            .try_for_each(|rule| rule.apply(&mut editor))?;
        tables
            .iter()
            .try_for_each(|table| table.apply(&mut editor))?;
        editor.drop_removed_joints();
        Ok(())
    }
}

fn columns(points: PointKind) -> Vec<Column> {
    match points {
        PointKind::Pieces => pieces::columns(),
        PointKind::Bonds => bonds::columns(),
        PointKind::Joints => joints::columns(),
    }
}

/// The index of the axis whose letter ends a name.
fn axis(name: &str) -> usize {
    ['x', 'y']
        .iter()
        .position(|&axis| name.ends_with(axis))
        .unwrap_or(2)
}

impl Cell {
    fn of(text: &str) -> Self {
        if text.is_empty() {
            Self::Empty
        } else {
            Self::Text(text.to_owned())
        }
    }

    fn number(&self) -> Option<f64> {
        match self {
            Self::Number(number) => Some(*number),
            Self::Text(text) => text.parse().ok(),
            Self::Empty => None,
        }
    }

    fn text(&self) -> String {
        match self {
            Self::Number(number) => number.to_string(),
            Self::Text(text) => text.clone(),
            Self::Empty => String::new(),
        }
    }
}

impl<'a> Editor<'a> {
    fn new(built: &'a mut BuiltScene, materials: &'a [(String, Material)]) -> Self {
        Self {
            shared_sets: built.model.joint_sets.len(),
            built,
            materials,
            removed_joints: BTreeSet::new(),
            set_by_rules: HashMap::new(),
        }
    }

    /// The ids of the points that exist. Removed bonds do not.
    fn ids(&self, points: PointKind) -> Vec<usize> {
        let model = &self.built.model;
        match points {
            PointKind::Pieces => (0..model.pieces.len()).collect(),
            PointKind::Bonds => (0..model.bonds.len())
                .filter(|&id| !model.bonds[id].broken)
                .collect(),
            PointKind::Joints => (0..model.joints.len()).collect(),
        }
    }

    /// A point's pieces, and its position.
    fn locate(&self, points: PointKind, id: usize) -> ([Option<PieceId>; 2], DVec3) {
        let model = &self.built.model;
        match points {
            PointKind::Pieces => ([Some(PieceId::new(id)), None], model.pieces[id].mass.centre),
            PointKind::Bonds => (
                [Some(model.bonds[id].piece), model.bonds[id].other],
                model.bonds[id].centre,
            ),
            PointKind::Joints => (
                [Some(model.joints[id].piece), model.joints[id].base],
                model.joints[id].anchors[0],
            ),
        }
    }

    fn name_of(&self, piece: Option<PieceId>) -> Cell {
        let BuiltScene { model, shot, .. } = &*self.built;
        piece.map_or(Cell::Empty, |id| {
            Cell::Text(shot.header.piece_name(model.piece(id)))
        })
    }

    /// `name` is that of one of the `columns`.
    fn get(&self, points: PointKind, id: usize, name: &str) -> Cell {
        let (pieces, place) = self.locate(points, id);
        let id_of =
            |piece: Option<PieceId>| piece.map_or(Cell::Empty, |id| Cell::Text(id.to_string()));
        match (points, name) {
            (_, "x" | "y" | "z") => Cell::Number(place[axis(name)]),
            (_, "id" | "piece_id") => id_of(pieces[0]),
            (_, "other_id") => id_of(pieces[1]),
            (_, "piece") | (PointKind::Pieces, "name") => self.name_of(pieces[0]),
            (_, "other") => self.name_of(pieces[1]),
            (_, "removed") => Cell::Number(0.0),
            (PointKind::Pieces, _) => self.piece_cell(PieceId::new(id), name),
            (PointKind::Bonds, _) => self.bond_cell(BondId::new(id), name),
            (PointKind::Joints, _) => self.joint_cell(JointId::new(id), name),
        }
    }

    fn set(
        &mut self,
        points: PointKind,
        id: usize,
        (name, access): &Column,
        cell: &Cell,
    ) -> Change {
        let number = match (access, cell.number()) {
            (Access::ReadOnly, _) => return Err(format!("`{name}` cannot be changed")),
            (Access::Text, _) => 0.0,
            (Access::Number(range), Some(number)) if range.contains(&number) => number,
            (Access::Number(range), _) => {
                return Err(format!(
                    "`{name}` must be a number from {:e} to {:e}, and not {}",
                    range.start(),
                    range.end(),
                    cell.text()
                ));
            }
        };
        match points {
            PointKind::Pieces => self.set_piece(PieceId::new(id), name, number, cell),
            PointKind::Bonds => {
                self.set_bond(BondId::new(id), name, number);
                Ok(())
            }
            PointKind::Joints => self.set_joint(JointId::new(id), name, number),
        }
    }

    fn custom_column(&self, points: PointKind, name: &str) -> Option<usize> {
        let name = plain(name);
        self.built
            .shot
            .attributes
            .iter()
            .position(|attribute| attribute.of == points && plain(&attribute.name) == name)
    }

    /// Finds or adds a user's own column, with a warning if its name looks like a misspelt built-in
    /// one.
    fn add_custom_column(
        &mut self,
        points: PointKind,
        name: &str,
        place: impl std::fmt::Display,
    ) -> usize {
        self.custom_column(points, name).unwrap_or_else(|| {
            let is_near = |known: &&str| known.len() > 3 && strsim::damerau_levenshtein(known, &plain(name)) == 1;
            if let Some(known) = columns(points).iter().map(|column| column.0).find(is_near) {
                self.built.warnings.push(format!("{place}: `{name}` is taken as an attribute of your own; did you mean `{known}`?"));
            }
            let attributes = &mut self.built.shot.attributes;
            attributes.push(Attribute { of: points, name: name.to_owned(), values: Vec::new() });
            attributes.len() - 1
        })
    }

    fn set_custom(&mut self, column: usize, id: usize, value: String) {
        let values = &mut self.built.shot.attributes[column].values;
        values.resize(values.len().max(id + 1), String::new());
        values[id] = value;
    }
}

//! Reads edited tables back.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

use super::{Access, Cell, Column, Editor, axis, columns};
use crate::{
    base::{
        error::Result,
        table::{Row, Table, plain},
    },
    model::{JointId, JointKind, PieceId, PointKind},
};

/// The relative difference below which a cell is not an edit. Numbers are written with the digits
/// of an f32.
const EDIT_TOLERANCE: f64 = 1e-6;
/// A row that lies further from its point than this share of a piece's size is of another fracture.
const POSITION_TOLERANCE: f64 = 0.1;
/// The columns of `spalt export` that mean nothing here.
const RESULT_COLUMNS: [&str; 18] = [
    "frame",
    "parent",
    "qx",
    "qy",
    "qz",
    "qw",
    "cluster",
    "impulse_max",
    "impulse_total",
    "load",
    "present",
    "broken",
    "fx",
    "fy",
    "fz",
    "tx",
    "ty",
    "tz",
];

/// A table whose rows have found their points.
pub struct EditTable {
    points: PointKind,
    path: PathBuf,
    table: Table,
    /// The id of each row's point.
    ids: Vec<usize>,
}

/// Finds the point that each row of a table names.
struct RowMatcher<'a> {
    table: &'a Table,
    pieces: HashMap<String, PieceId>,
}

impl RowMatcher<'_> {
    fn text<'r>(&self, row: &'r Row, column: &str) -> &'r str {
        self.table
            .column(column)
            .map_or("", |column| row.text(column))
    }

    /// Finds a row's piece by its name, or else by its id.
    fn piece(&self, row: &Row, [name, id]: [&str; 2]) -> Result<Option<PieceId>> {
        let Some(given) = [name, id]
            .map(|column| self.text(row, column))
            .into_iter()
            .find(|text| !text.is_empty())
        else {
            return Ok(None);
        };
        let by_id = || {
            given
                .trim_end_matches(".0")
                .trim_end_matches(",0")
                .parse()
                .ok()
                .map(PieceId)
                .filter(|id| id.index() < self.pieces.len())
        };
        let found = self.pieces.get(given).copied().or_else(by_id);
        let fault = || {
            self.table.error(row, format!("there is no piece `{given}`; if the table was made for another fracture, write it again with `spalt tables`"))
        };
        found.map(Some).ok_or_else(fault)
    }

    fn first_piece(&self, row: &Row, columns: [&str; 2]) -> Result<PieceId> {
        self.piece(row, columns)?.ok_or_else(|| {
            self.table
                .error(row, format!("this row has nothing under `{}`", columns[0]))
        })
    }

    fn ends(&self, row: &Row) -> Result<(PieceId, Option<PieceId>)> {
        Ok((
            self.first_piece(row, ["piece", "piece_id"])?,
            self.piece(row, ["other", "other_id"])?,
        ))
    }

    /// The distance in metres by which a row's position misses a point's, beyond its rounding.
    fn miss(&self, row: &Row, points: PointKind, id: usize, editor: &Editor) -> Result<f64> {
        let (place, mut worst) = (editor.locate(points, id).1, 0.0f64);
        for (name, column) in ["x", "y", "z"]
            .into_iter()
            .filter_map(|name| Some((name, self.table.column(name)?)))
        {
            let own = place[axis(name)];
            worst = worst.max(self.table.number(row, column)?.map_or(0.0, |given| {
                (given - own).abs() - EDIT_TOLERANCE * own.abs()
            }));
        }
        Ok(worst)
    }

    fn check_place(
        &self,
        row: &Row,
        points: PointKind,
        id: usize,
        editor: &Editor,
    ) -> Result<usize> {
        let piece = editor.locate(points, id).0[0];
        let miss = self.miss(row, points, id, editor)?;
        if miss <= POSITION_TOLERANCE * editor.built.model.size_of(piece.unwrap_or_default()) {
            return Ok(id);
        }
        Err(self.table.error(row, format!(
            "this table was made for another fracture: it has `{}` {miss:.3} m from where the scene has it; write it again with `spalt tables`, or remove x, y and z if the object was only moved",
            editor.name_of(piece).text()
        )))
    }

    fn find_pieces(&self, editor: &Editor) -> Result<Vec<usize>> {
        let find = |row| {
            self.check_place(
                row,
                PointKind::Pieces,
                self.first_piece(row, ["name", "id"])?.index(),
                editor,
            )
        };
        self.table.rows.iter().map(find).collect()
    }

    fn find_bonds(&self, editor: &Editor) -> Result<Vec<usize>> {
        let pair = |piece: PieceId, other: Option<PieceId>| {
            (Some(piece).min(other), Some(piece).max(other))
        };
        let mut known: HashMap<_, Vec<usize>> = HashMap::new();
        for (id, bond) in editor.built.model.bonds.iter().enumerate() {
            known
                .entry(pair(bond.piece, bond.other))
                .or_default()
                .push(id);
        }
        let find = |row| {
            let (piece, other) = self.ends(row)?;
            let bonds = known.get(&pair(piece, other)).into_iter().flatten();
            let misses: Vec<(u64, usize)> = bonds
                .map(|&id| Ok((self.miss(row, PointKind::Bonds, id, editor)?.to_bits(), id)))
                .collect::<Result<_>>()?;
            let Some((_, id)) = misses.into_iter().min() else {
                let [piece, other] = [Some(piece), other].map(|end| {
                    end.map_or("the ground".into(), |_| {
                        format!("`{}`", editor.name_of(end).text())
                    })
                });
                return Err(self.table.error(row, format!("there is no bond between {piece} and {other}; the table was made for another fracture, or this belongs in the table of joints")));
            };
            self.check_place(row, PointKind::Bonds, id, editor)
        };
        self.table.rows.iter().map(find).collect()
    }

    /// A row whose name is new, empty or used before adds a joint.
    fn find_joints(&self, editor: &mut Editor) -> Result<Vec<usize>> {
        let shot = &editor.built.shot;
        let mut known: HashMap<String, usize> = shot
            .joints
            .iter()
            .map(|joint| shot.joint_name(joint))
            .zip(0..)
            .collect();
        let find = |row| {
            let (name, kind) = (self.text(row, "name"), plain(self.text(row, "type")));
            let has_ends = ["piece", "piece_id"]
                .iter()
                .any(|column| !self.text(row, column).is_empty());
            if let Some(id) = known.remove(name) {
                let (joint, own_kind) = (
                    editor.built.model.joints[id],
                    editor.joint_cell(JointId::new(id), "type").text(),
                );
                if (has_ends && self.ends(row)? != (joint.piece, joint.base))
                    || !["", &own_kind].contains(&kind.as_str())
                {
                    return Err(self.table.error(row, format!("`{name}` has another type or other pieces in the scene; the table was made for another fracture, or this needs a row with a new name")));
                }
                return Ok(id);
            }
            let Some(&(_, kind)) = JointKind::NAMED.iter().find(|named| named.0 == kind) else {
                let kinds = JointKind::NAMED.map(|named| named.0).join(", ");
                return Err(self.table.error(
                    row,
                    format!(
                        "there is no joint `{name}`, and a new one needs a `type` out of {kinds}"
                    ),
                ));
            };
            let (piece, base) = self.ends(row)?;
            if base == Some(piece) {
                return Err(self
                    .table
                    .error(row, "both ends are one and the same piece"));
            }
            let group = name
                .rsplit_once('/')
                .filter(|parts| parts.1.parse::<u32>().is_ok())
                .map_or(name, |parts| parts.0);
            let group = if group.is_empty() { "table" } else { group };
            Ok(editor.add_joint(group, kind, piece, base).index())
        };
        self.table.rows.iter().map(find).collect()
    }
}

impl EditTable {
    /// Reads a table, and adds its new joints and the user's own columns to the scene.
    pub(super) fn open(points: PointKind, path: &Path, editor: &mut Editor) -> Result<Self> {
        let keys: &[&str] = match points {
            PointKind::Pieces => &["name", "id"],
            PointKind::Bonds => &["piece", "piece_id"],
            PointKind::Joints => &["piece", "piece_id", "name"],
        };
        let (table, header) = (Table::read(path, keys)?, &editor.built.shot.header);
        table.check_text()?;
        let index = RowMatcher {
            table: &table,
            pieces: PieceId::enumerate(&editor.built.model.pieces)
                .map(|(id, piece)| (header.piece_name(piece), id))
                .collect(),
        };
        if let Some(row) = table
            .rows
            .iter()
            .find(|row| !["", "0"].contains(&index.text(row, "frame")))
        {
            return Err(table.error(
                row,
                "this is a table of frames; `spalt tables` writes the ones that a scene takes",
            ));
        }
        let ids = match points {
            PointKind::Pieces => index.find_pieces(editor)?,
            PointKind::Bonds => index.find_bonds(editor)?,
            PointKind::Joints => index.find_joints(editor)?,
        };
        let mut seen = std::collections::HashSet::new();
        if let Some((row, &id)) = table
            .rows
            .iter()
            .zip(&ids)
            .find(|(_, id)| !seen.insert(**id))
        {
            let name = editor.name_of(editor.locate(points, id).0[0]).text();
            return Err(table.error(
                row,
                format!(
                    "an earlier row is about the same {}`{name}`; remove one of the two",
                    if points == PointKind::Bonds {
                        "bond of "
                    } else {
                        ""
                    }
                ),
            ));
        }
        let built_in = columns(points);
        let is_custom = |name: &str| {
            !(name.is_empty()
                || RESULT_COLUMNS.contains(&name)
                || built_in.iter().any(|column| column.0 == name))
        };
        for (column, name) in table
            .columns
            .iter()
            .enumerate()
            .filter(|(_, name)| is_custom(&plain(name)))
        {
            let own = editor.add_custom_column(points, name, path.display());
            table
                .rows
                .iter()
                .zip(&ids)
                .for_each(|(row, &id)| editor.set_custom(own, id, table.value(row, column)));
        }
        Ok(Self {
            points,
            path: path.to_owned(),
            table,
            ids,
        })
    }

    pub(super) fn apply(&self, editor: &mut Editor) -> Result<()> {
        let (table, points) = (&self.table, self.points);
        let editable = columns(points)
            .into_iter()
            .filter(|column| !matches!(column.1, Access::ReadOnly));
        let editable: Vec<(usize, Column)> = editable
            .filter_map(|column| Some((table.column(column.0)?, column)))
            .collect();
        let mut overruled = None;
        for (row, &id) in table.rows.iter().zip(&self.ids) {
            // All cells of a row are compared before any is set, since one change may bring others
            // about.
            let mut changes = Vec::new();
            for (place, column) in &editable {
                let given = match column.1 {
                    Access::Text => Cell::of(row.text(*place)),
                    _ => table.number(row, *place)?.map_or(Cell::Empty, Cell::Number),
                };
                let is_same = match (&given, editor.get(points, id, column.0)) {
                    (Cell::Number(given), Cell::Number(own)) => {
                        *given == own
                            || (given - own).abs()
                                <= EDIT_TOLERANCE * own.abs().min(given.abs()) + 1e-30
                    }
                    (given, own) => *given == Cell::Empty || *given == own,
                };
                changes.extend((!is_same).then_some((column, given)));
            }
            for (column, cell) in changes {
                let set_by_rules = editor
                    .set_by_rules
                    .get(&(points as usize, column.0))
                    .and_then(|set_by_rules| set_by_rules.get(id));
                overruled = overruled.or((set_by_rules == Some(&true)).then_some(column.0));
                editor
                    .set(points, id, column, &cell)
                    .map_err(|cause| table.error(row, cause))?;
            }
            if points == PointKind::Joints {
                editor
                    .check_joint(JointId::new(id))
                    .map_err(|cause| table.error(row, cause))?;
            }
        }
        let warning = |name| {
            format!(
                "{}: its `{name}` replaces what a rule has set; empty those cells to let the rule through",
                self.path.display()
            )
        };
        editor.built.warnings.extend(overruled.map(warning));
        Ok(())
    }
}

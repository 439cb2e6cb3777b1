//! Writes the tables as CSV files, for editing.

use std::{
    io::Write,
    path::{Path, PathBuf},
};

use super::{Cell, Editor, KINDS, columns};
use crate::{
    base::{
        error::{Error, Result},
        output::{check_not_input, write_whole},
        table::{text_cell, value_cell},
    },
    scene::{BuiltScene, Scene},
};

/// Returns each file with its number of rows. Without `overwrite`, none is written if one exists.
pub fn write_tables(
    scene: &Scene,
    mut built: BuiltScene,
    folder: &Path,
    overwrite: bool,
) -> Result<Vec<(PathBuf, usize)>> {
    let (editor, mut written) = (Editor::new(&mut built, &scene.materials), Vec::new());
    let paths = KINDS.map(|(name, _)| folder.join(name).with_extension("csv"));
    paths.iter().try_for_each(|path| check_not_input(path))?;
    if let Some(path) = paths.iter().find(|path| !overwrite && path.exists()) {
        return Err(Error::in_file(
            path,
            "this exists, and may hold your edits; choose another folder, or add --overwrite",
        ));
    }
    for ((_, points), path) in KINDS.into_iter().zip(paths) {
        let (columns, ids, own) = (
            columns(points),
            editor.ids(points),
            editor.built.shot.attributes_of(points),
        );
        let names = columns
            .iter()
            .map(|column| column.0.to_owned())
            .chain(own.clone().map(|attribute| text_cell(&attribute.name)));
        let row = |&id: &usize| {
            let cells = columns
                .iter()
                .map(|column| match editor.get(points, id, column.0) {
                    Cell::Number(number) => (number as f32 + 0.0).to_string(),
                    cell => text_cell(&cell.text()),
                });
            Vec::from_iter(
                cells.chain(own.clone().map(|attribute| value_cell(attribute.value(id)))),
            )
        };
        write_whole(&path, |out| {
            let mut rows = std::iter::once(names.collect()).chain(ids.iter().map(row));
            rows.try_for_each(|cells: Vec<String>| writeln!(out, "{}", cells.join(",")))
                .map_err(|cause| Error::writing(&path, cause))
        })?;
        written.push((path, ids.len()));
    }
    Ok(written)
}

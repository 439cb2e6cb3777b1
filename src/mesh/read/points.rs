//! Lists of points: the rows of a CSV file, or the vertices of a mesh file.

use std::path::Path;

use glam::DVec3;

use super::{FARTHEST, Parsed, reader_for};
use crate::base::{
    error::{Error, Result},
    input::read_input,
    text,
};

/// They start with a `#`, as comments do.
const SPREADSHEET_ERRORS: [&str; 7] = ["VALUE!", "REF!", "DIV/0!", "N/A", "NAME?", "NUM!", "NULL!"];

/// There is at least one, and all are finite.
pub fn read_points(path: &Path) -> Result<Vec<DVec3>> {
    let bytes = read_input(path)?;
    let points = match reader_for(path) {
        Some(reader) => reader(&bytes, path).map(|mesh| mesh.positions),
        None => read_table(&text::decode(&bytes)),
    };
    let points = points.map_err(|cause| Error::in_file(path, cause))?;
    let is_sound = |at: &DVec3| at.is_finite() && at.abs().max_element() < FARTHEST;
    match points.iter().position(|at| !is_sound(at)) {
        Some(index) => Err(Error::in_file(
            path,
            format!("point {} is not finite; mend or remove it", index + 1),
        )),
        None if points.is_empty() => Err(Error::in_file(
            path,
            "it has no points; give a row of x, y and z for each",
        )),
        None => Ok(points),
    }
}

/// The columns named x, y and z, or with no header the first three.
fn read_table(text: &str) -> Parsed<Vec<DVec3>> {
    let is_comment = |line: &str| {
        line.starts_with('#')
            && !SPREADSHEET_ERRORS
                .iter()
                .any(|error| line[1..].starts_with(error))
    };
    let is_row = |line: &&str| !(line.is_empty() || is_comment(line) || line.starts_with("sep="));
    let lines = text::lines(text).map(|(_, line)| Some(line).filter(is_row).unwrap_or_default());
    let lines = Vec::from_iter(lines);
    let first = lines.iter().find(|line| !line.is_empty()).unwrap_or(&"");
    let delimiter = b";\t,"
        .iter()
        .find(|&&byte| first.contains(char::from(byte)));
    let table = lines.join("\n");
    let mut reader = csv::ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .delimiter(*delimiter.unwrap_or(&b' '))
        .from_reader(table.as_bytes());
    // Where semicolons part the columns, spreadsheets write decimal commas.
    let number = |cell: &str| text::number(&cell.replace(',', ".").replace('−', "-"));
    let (mut columns, mut points) = (None, Vec::new());
    for record in reader.records() {
        let record = record.map_err(|cause| cause.to_string())?;
        let mut cells = Vec::from_iter(record.iter().map(str::trim));
        cells.retain(|cell| delimiter.is_some() || !cell.is_empty());
        if cells.iter().all(|cell| cell.is_empty()) {
            continue;
        }
        if columns.is_none() && number(cells[0]).is_err() {
            columns = Some(find_columns(&cells)?);
            continue;
        }
        let row = points.len() + 1;
        let [x, y, z] = columns.get_or_insert([0, 1, 2]).map(|column| {
            let cell = cells.get(column).ok_or("it needs x, y and z".to_owned());
            (cell.and_then(|cell| number(cell))).map_err(|cause| format!("point {row}: {cause}"))
        });
        points.push(DVec3::new(x?, y?, z?));
    }
    Ok(points)
}

/// Houdini calls them `P.x` or `P[x]`.
fn find_columns(header: &[&str]) -> Parsed<[usize; 3]> {
    let plain = |name: &str| {
        name.to_lowercase()
            .replace(|c: char| !c.is_alphanumeric(), "")
    };
    let [x, y, z] = ["x", "y", "z"].map(|axis| {
        let is_named = |name: &&str| {
            ["", "p", "position"].contains(&plain(name).strip_suffix(axis).unwrap_or("?"))
        };
        let column = header.iter().position(is_named);
        column
            .ok_or_else(|| format!("its header has no column {axis}; name the columns x, y and z"))
    });
    Ok([x?, y?, z?])
}

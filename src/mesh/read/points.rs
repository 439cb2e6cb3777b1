//! Lists of points: the rows of a CSV file, or the vertices of a mesh file.

use std::path::Path;

use glam::DVec3;

use super::{Wanted, obj, read_scene, reader_for};
use crate::base::{
    error::{Error, Result},
    input::read_input,
    paths::extension,
    table::Table,
    text,
};
use crate::mesh::scene::is_sound;

const AXES: [&str; 3] = ["x", "y", "z"];
/// Spreadsheets' error values, which start with a `#` as comments do.
const SPREADSHEET_ERRORS: [&str; 7] = ["VALUE!", "REF!", "DIV/0!", "N/A", "NAME?", "NUM!", "NULL!"];

/// Reads at least one point. All are finite.
pub fn read_points(path: &Path) -> Result<Vec<DVec3>> {
    let points = match reader_for(path) {
        Some(_) if extension(path) == "obj" => {
            obj::read_positions(&read_input(path)?).map_err(|cause| Error::in_file(path, cause))?
        }
        Some(_) => read_scene(path, Wanted::SHAPES, &[])?.at_rest().positions(),
        None => read_table(path)?,
    };
    match points.iter().position(|&at| !is_sound(at)) {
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

/// Reads the columns named x, y and z, or with no header the first three.
fn read_table(path: &Path) -> Result<Vec<DVec3>> {
    let text = without_comments(&Table::read_text(path)?);
    if text.trim().is_empty() {
        return Ok(Vec::new());
    }
    let is_axis = |name: &str| AXES.iter().any(|axis| names_axis(name, axis));
    let table = match Table::with_header(path, &text, is_axis)? {
        None => Table::without_header(path, &text, &AXES)?,
        found => found,
    };
    let table = table.ok_or_else(|| {
        let advice =
            "its first row is neither three numbers nor a header; name the columns x, y and z";
        Error::in_file(path, advice)
    })?;
    let [x, y, z] = AXES.map(|axis| {
        let column = table.columns.iter().position(|name| names_axis(name, axis));
        let advice = format!("its header has no column {axis}; name the columns x, y and z");
        column.ok_or_else(|| Error::in_file(path, advice))
    });
    let columns = [x?, y?, z?];
    let point = |row| {
        let missing = || table.error(row, "a point needs x, y and z");
        let [x, y, z] = columns.map(|column| table.number(row, column)?.ok_or_else(missing));
        Ok(DVec3::new(x?, y?, z?))
    };
    table.rows.iter().map(point).collect()
}

/// Blanks comments, and turns the spaces between the columns of an `.xyz` file into tabs. Lines
/// keep their numbers.
fn without_comments(text: &str) -> String {
    let is_comment = |line: &str| {
        let is_error = |rest: &str| {
            SPREADSHEET_ERRORS
                .iter()
                .any(|error| rest.starts_with(error))
        };
        line.strip_prefix('#').is_some_and(|rest| !is_error(rest))
    };
    let lines = Vec::from_iter(
        text::raw_lines(text).map(|line| if is_comment(line.trim()) { "" } else { line }),
    );
    let last = lines
        .iter()
        .rfind(|line| !line.trim().is_empty())
        .unwrap_or(&"");
    let is_number = |word: &str| {
        text::number(&word.replace(',', ".").replace('−', "-")).is_ok() && !word.ends_with(',')
    };
    let has_spaces = !last.contains('\t')
        && last
            .split_whitespace()
            .take_while(|word| is_number(word))
            .count()
            >= AXES.len();
    if !has_spaces {
        return lines.join("\n");
    }
    let tabbed = |line: &&str| Vec::from_iter(line.split_whitespace()).join("\t");
    Vec::from_iter(lines.iter().map(tabbed)).join("\n")
}

/// Houdini calls the columns `P.x` or `P[x]`.
fn names_axis(name: &str, axis: &str) -> bool {
    let name = name
        .to_lowercase()
        .replace(|c: char| !c.is_alphanumeric(), "");
    name.strip_suffix(axis)
        .is_some_and(|prefix| ["", "p", "position"].contains(&prefix))
}

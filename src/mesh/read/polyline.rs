//! Drawn lines: a file's curves, the `l` statements of an OBJ file, or any list of points in its order.

use std::{collections::BTreeMap, path::Path};

use glam::DVec3;

use super::{Parsed, Wanted, is_mesh_file, read_points, read_scene};
use crate::base::{
    error::{Error, Result},
    input::read_input,
    paths::extension,
    text,
};
use crate::mesh::scene::is_sound;

const NO_LINES: &str = "it has faces and no lines; export the curve alone, as a polyline";
const SEVERAL_LINES: &str =
    "it holds several lines, or one that forks; export each into a file of its own";

pub fn read_polyline(path: &Path) -> Result<Vec<DVec3>> {
    if extension(path) != "obj" {
        return match <[_; 1]>::try_from(read_curves(path)?) {
            Ok([line]) => Ok(line),
            Err(lines) if lines.is_empty() => read_points(path),
            Err(_) => Err(Error::in_file(path, SEVERAL_LINES)),
        };
    }
    let only = |Lines {
                    points,
                    edges,
                    faces,
                }| match (edges.is_empty(), faces) {
        (true, 0) => Ok(points),
        (true, _) => Err(NO_LINES.to_owned()),
        _ => match &chains(&edges)[..] {
            [line] => Ok(line.iter().map(|&index| points[index]).collect()),
            _ => Err(SEVERAL_LINES.into()),
        },
    };
    only(read_file(path)?).map_err(|cause| Error::in_file(path, cause))
}

/// All lines of a file. One that forks is several.
pub fn read_lines(path: &Path) -> Result<Vec<Vec<DVec3>>> {
    if extension(path) != "obj" {
        let lines = Some(read_curves(path)?).filter(|lines| !lines.is_empty());
        return lines.ok_or_else(|| {
            Error::in_file(
                path,
                "it has no curves; they are read from OBJ, USD, Alembic, FBX and glTF files",
            )
        });
    }
    let Lines { points, edges, .. } = read_file(path)?;
    let placed = |line: Vec<usize>| line.into_iter().map(|index| points[index]).collect();
    let lines = (!edges.is_empty()).then(|| chains(&edges).into_iter().map(placed).collect());
    lines.ok_or_else(|| Error::in_file(path, NO_LINES))
}

fn read_curves(path: &Path) -> Result<Vec<Vec<DVec3>>> {
    if !is_mesh_file(path) {
        return Ok(Vec::new());
    }
    let lines = read_scene(path, Wanted::SHAPES, &[])?.curves();
    match lines.iter().flatten().all(|&at| is_sound(at)) {
        true => Ok(lines),
        false => Err(Error::in_file(
            path,
            "a point of a curve is not finite; export it again",
        )),
    }
}

struct Lines {
    points: Vec<DVec3>,
    edges: Vec<[usize; 2]>,
    faces: usize,
}

fn read_file(path: &Path) -> Result<Lines> {
    let bytes = read_input(path)?;
    text::decode_checked(&bytes)
        .and_then(|text| read_obj(&text))
        .map_err(|cause| Error::in_file(path, cause))
}

fn read_obj(text: &str) -> Parsed<Lines> {
    let (mut points, mut edges, mut faces) = (Vec::new(), Vec::new(), 0);
    let mut lines = text::lines(text);
    while let Some((number, line)) = lines.next() {
        let mut line = line.split('#').next().unwrap_or_default().to_owned();
        while line.ends_with('\\') {
            line.pop();
            line.extend([" ", lines.next().map_or("", |next| next.1)]);
        }
        let at_line = |cause| format!("line {number}: {cause}");
        match text::first_word(&line) {
            ("v", rest) => points.push(text::position(rest).map_err(at_line)?),
            ("l", rest) => {
                let indices = rest
                    .split_whitespace()
                    .map(|word| index(word, points.len()));
                let indices = indices.collect::<Parsed<Vec<_>>>().map_err(at_line)?;
                edges.extend(
                    indices
                        .windows(2)
                        .map(|pair| [pair[0], pair[1]])
                        .filter(|[a, b]| a != b),
                );
            }
            ("f", _) => faces += 1,
            (keyword, _) => text::check_keyword(keyword, &["v", "l"]).map_err(at_line)?,
        }
    }
    if points.is_empty() || !points.iter().all(|&at| is_sound(at)) {
        return Err(
            "it has no points, or some that lie too far out; export the curve again".into(),
        );
    }
    match edges
        .as_flattened()
        .iter()
        .find(|&&index| index >= points.len())
    {
        Some(index) => Err(format!(
            "a line uses vertex {}, and there are {}",
            index + 1,
            points.len()
        )),
        None => Ok(Lines {
            points,
            edges,
            faces,
        }),
    }
}

fn index(word: &str, count: usize) -> Parsed<usize> {
    text::check_value(word)?;
    let index = match word.split('/').next().unwrap_or_default().parse::<i32>() {
        Ok(index @ 1..) => Some(index as usize - 1),
        Ok(index @ ..=-1) => count.checked_sub(index.unsigned_abs() as usize),
        _ => None,
    };
    index.ok_or_else(|| format!("{} is not a vertex index", text::quoted(word)))
}

/// Blender writes one edge a statement, in any order. A line starts at its lowest-numbered end, unless its edges all
/// point the other way, and it ends at a fork.
pub(super) fn chains(edges: &[[usize; 2]]) -> Vec<Vec<usize>> {
    let mut neighbours: BTreeMap<usize, Vec<(usize, usize)>> = BTreeMap::new();
    for (number, &[a, b]) in edges.iter().enumerate() {
        neighbours.entry(a).or_default().push((b, number));
        neighbours.entry(b).or_default().push((a, number));
    }
    let ends = neighbours.iter().filter(|entry| entry.1.len() != 2);
    let ends = ends.flat_map(|(&at, near)| near.iter().map(move |&onward| (at, onward)));
    let mut starts = Vec::from_iter(ends);
    starts.sort_by_key(|&(at, (_, edge))| edges[edge][0] != at);
    starts.extend(
        edges
            .iter()
            .enumerate()
            .map(|(number, &[a, b])| (a, (b, number))),
    );
    let (mut lines, mut is_used) = (Vec::new(), vec![false; edges.len()]);
    for (start, onward) in starts {
        let (mut line, mut next) = (vec![start], Some(onward));
        while let Some((at, edge)) = next.filter(|own| !is_used[own.1]) {
            is_used[edge] = true;
            line.push(at);
            next = neighbours[&at]
                .iter()
                .copied()
                .find(|own| own.1 != edge)
                .filter(|_| neighbours[&at].len() == 2);
        }
        lines.extend((line.len() > 1).then_some(line));
    }
    lines
}

//! A drawn line: the `l` statements of an OBJ file, or any list of points in its order.

use std::{collections::BTreeMap, path::Path};

use glam::DVec3;

use super::{MAX_COORDINATE, Parsed, read_points};
use crate::base::{
    error::{Error, Result},
    input::read_input,
    paths::extension,
    text,
};

pub fn read_polyline(path: &Path) -> Result<Vec<DVec3>> {
    if extension(path) != "obj" {
        return read_points(path);
    }
    let bytes = read_input(path)?;
    text::decode_checked(&bytes)
        .and_then(|text| read_obj(&text))
        .map_err(|cause| Error::in_file(path, cause))
}

fn read_obj(text: &str) -> Parsed<Vec<DVec3>> {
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
    if points.is_empty()
        || points
            .iter()
            .any(|at| at.abs().max_element() > MAX_COORDINATE)
    {
        return Err(
            "it has no points, or some that lie too far out; export the curve again".into(),
        );
    }
    if edges.is_empty() {
        let advice = "it has faces and no lines; export the curve alone, as a polyline";
        return if faces > 0 {
            Err(advice.into())
        } else {
            Ok(points)
        };
    }
    let missing = |index: usize| {
        format!(
            "a line uses vertex {}, and there are {}",
            index + 1,
            points.len()
        )
    };
    chain(&edges)?
        .into_iter()
        .map(|index| points.get(index).copied().ok_or_else(|| missing(index)))
        .collect()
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

/// Blender writes one edge a statement, in any order. The line starts at its lowest-numbered end,
/// unless its edges all point the other way.
fn chain(edges: &[[usize; 2]]) -> Parsed<Vec<usize>> {
    let mut neighbours: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
    for &[a, b] in edges {
        neighbours.entry(a).or_default().push(b);
        neighbours.entry(b).or_default().push(a);
    }
    let ends = Vec::from_iter(
        neighbours
            .iter()
            .filter(|entry| entry.1.len() == 1)
            .map(|entry| *entry.0),
    );
    let start = ends
        .iter()
        .find(|&&end| edges.iter().any(|edge| edge[0] == end))
        .or(ends.first());
    let mut line = vec![start.copied().unwrap_or(edges[0][0])];
    let branches = neighbours.values().any(|near| near.len() > 2);
    while let Some(&at) = line.last()
        && let Some(near) = neighbours.get_mut(&at).filter(|near| !near.is_empty())
    {
        let next = near.remove(0);
        if let Some(back) = neighbours.get_mut(&next)
            && let Some(place) = back.iter().position(|&other| other == at)
        {
            back.remove(place);
        }
        line.push(next);
    }
    if branches || line.len() != edges.len() + 1 {
        return Err(
            "it holds several lines, or one that forks; export each into a file of its own".into(),
        );
    }
    Ok(line)
}

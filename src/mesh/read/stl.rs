//! STL, binary or text. Its normals say nothing that the winding does not, so they are ignored.

use glam::Vec3;

use super::{Parsed, cut_short};
use crate::{
    base::text::{self, first_word, quoted},
    mesh::{soup::Mesh, weld::Welding},
};

const HEADER: usize = 84;
const RECORD: usize = 50;

pub fn read(bytes: &[u8]) -> Parsed<Mesh> {
    let promised = bytes
        .get(80..HEADER)
        .and_then(|count| count.try_into().ok());
    let promised = promised.map(|count| u32::from_le_bytes(count) as usize);
    let present = bytes.len().saturating_sub(HEADER) / RECORD;
    // Binary headers often start with "solid" too, so the length decides first.
    if promised.is_some_and(|promised| (1..=present).contains(&promised)) {
        return Ok(read_binary(&bytes[HEADER..], promised.unwrap_or(0)));
    }
    let text = text::decode(bytes);
    if !text.trim_end_matches('\0').contains('\0') {
        return read_text(&text);
    }
    // The bytes of text in UTF-16 would otherwise pass for a count of triangles.
    let start = String::from_iter(text.chars().take(1024).filter(|&c| c != '\0'));
    if start.to_ascii_lowercase().contains("outer loop") {
        return read_text(&text::decode_checked(bytes)?);
    }
    match promised {
        // Programs that stream their output never go back to fill the count in.
        Some(0) => Ok(read_binary(&bytes[HEADER..], present)),
        Some(promised) => Err(cut_short(format_args!(
            "the header promises {promised} triangles, but there are {present}"
        ))),
        None => Err(cut_short("the header is incomplete")),
    }
}

fn read_binary(records: &[u8], count: usize) -> Mesh {
    let mut mesh = Mesh::unnamed();
    for record in records.chunks_exact(RECORD).take(count) {
        let numbers = record.as_chunks().0;
        let vector =
            |first: usize| Vec3::from([0, 1, 2].map(|k| f32::from_le_bytes(numbers[first + k])));
        mesh.add_loose_polygon(&[3, 6, 9].map(|first| vector(first).as_dvec3()));
    }
    mesh
}

fn read_text(text: &str) -> Parsed<Mesh> {
    let mut mesh = Mesh::unnamed();
    let mut corners = Vec::new();
    for (number, line) in text::lines(text) {
        let (keyword, rest) = first_word(line);
        let at_line = |cause: String| format!("line {number}: {cause}");
        match keyword.to_ascii_lowercase().as_str() {
            "solid" => mesh.parts.push(rest.to_owned()),
            "vertex" => corners.push(text::position(rest).map_err(at_line)?),
            "endloop" if corners.len() < 3 => {
                return Err(at_line("a facet needs 3 vertices".into()));
            }
            "endloop" => mesh.add_loose_polygon(&std::mem::take(&mut corners)),
            "" | "facet" | "outer" | "endfacet" | "endsolid" | "end" | "color" => {}
            _ if keyword.starts_with(['#', ';']) => {}
            _ => {
                text::check_value(keyword).map_err(at_line)?;
                return Err(at_line(format!(
                    "{} is not an STL keyword",
                    quoted(keyword)
                )));
            }
        }
    }
    if !corners.is_empty() {
        return Err(cut_short("the last facet is incomplete"));
    }
    // Some programs leave out the last line of a whole solid.
    let last_line = text::lines(text)
        .map(|line| line.1)
        .filter(|line| !line.trim_matches('\0').is_empty())
        .last();
    let has_ended = last_line.is_some_and(|line| {
        line.to_ascii_lowercase()
            .replace(' ', "")
            .starts_with("endsolid")
    });
    if !has_ended && !Welding::new(&mut mesh.clone()).open.is_empty() {
        return Err(cut_short("it is open, and does not end in `endsolid`"));
    }
    Ok(mesh)
}

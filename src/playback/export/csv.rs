//! What all CSV tables share.

use std::{io::Write, path::Path};

use super::Playback;
use crate::{
    base::{
        error::{Error, Result},
        output::write_whole,
        table::{text_cell, value_cell},
    },
    model::{PointKind, Shot, frame::Frame},
};

/// Writes a table. `rows` gives the text of one frame, in chunks.
pub fn write_table(
    playback: &Playback,
    path: &Path,
    columns: &str,
    mut rows: impl FnMut(u32, Frame) -> Result<Vec<String>>,
) -> Result<()> {
    write_whole(path, |out| {
        let mut write = |text: &str| {
            out.write_all(text.as_bytes())
                .map_err(|cause| Error::writing(path, cause))
        };
        write(&format!("{columns}\n"))?;
        for &number in &playback.frames {
            rows(number, playback.frame(number)?)?
                .iter()
                .try_for_each(|part| write(part))?;
            (playback.progress)();
        }
        Ok(())
    })
}

/// The headers of the user's attribute columns, each after a comma.
pub fn attribute_names(shot: &Shot, points: PointKind) -> String {
    shot.attributes_of(points)
        .flat_map(|attribute| [",".to_owned(), text_cell(&attribute.name)])
        .collect()
}

/// The cells of the user's attribute columns, which are empty if `id` is `None`.
pub fn attribute_cells(shot: &Shot, points: PointKind, id: Option<usize>) -> String {
    let values = shot
        .attributes_of(points)
        .map(|attribute| id.map_or("", |id| attribute.value(id)));
    values
        .flat_map(|value| [",".to_owned(), value_cell(value)])
        .collect()
}

/// Appends each number after a comma, with the fewest digits that read back exactly.
pub fn push_numbers<T: zmij::Float + std::ops::Add<Output = T> + Default>(
    text: &mut String,
    numbers: impl IntoIterator<Item = T>,
) {
    let mut digits = zmij::Buffer::new();
    for number in numbers {
        // Adding zero turns -0 into 0.
        text.extend([",", digits.format(number + T::default())]);
    }
}

//! What all CSV tables share.

use std::{io::Write, path::Path};

use crate::{
    cache::Cache,
    error::{Error, Result},
    frame::Frame,
    output::write_whole,
};

/// `rows` gives the text of one frame, in parts. Calls `progress` after each frame.
pub fn write_table(
    cache: &Cache,
    path: &Path,
    columns: &str,
    progress: &dyn Fn(),
    rows: impl Fn(u32, &Frame) -> Vec<String>,
) -> Result<()> {
    write_whole(path, |out| {
        let mut write = |text: &str| {
            out.write_all(text.as_bytes())
                .map_err(|cause| Error::writing(path, cause))
        };
        write(columns)?;
        for number in 0..=cache.last_frame {
            rows(number, &cache.frame(number)?)
                .iter()
                .try_for_each(|part| write(part))?;
            progress();
        }
        Ok(())
    })
}

/// Quoted where CSV needs it, and behind an apostrophe where a spreadsheet would see a formula.
pub fn text_cell(text: &str) -> String {
    let is_formula = text.trim_start().starts_with(['=', '+', '-', '@']);
    let guard = if is_formula { "'" } else { "" };
    if text.contains([',', ';', '"', '\t', '\r', '\n']) {
        format!("\"{guard}{}\"", text.replace('"', "\"\""))
    } else {
        format!("{guard}{text}")
    }
}

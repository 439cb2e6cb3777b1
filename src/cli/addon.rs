//! `spalt addon`.

use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use super::report::Report;
use crate::base::{
    error::{Error, Result},
    output::{extension, write_bytes},
};

const ADDON: &str = include_str!("../../blender/spalt_import.py");

#[derive(Args)]
pub struct Arguments {
    /// The file to write
    #[arg(short, long, value_name = "FILE", default_value = "spalt_import.py")]
    output: PathBuf,
}

pub fn run(Arguments { output }: Arguments) -> Result<Report> {
    if extension(&output) != "py" {
        return Err(Error::in_file(
            &output,
            "Blender takes a Python file; end the name in .py",
        ));
    }
    write_bytes(&output, ADDON.as_bytes())?;
    let file = output.display().to_string();
    let steps = "In Blender, choose it under Edit > Preferences > Add-ons > Install from Disk.";
    Ok(Report::new(
        json!({ "file": file }),
        format!("wrote {file}\n{steps}"),
    ))
}

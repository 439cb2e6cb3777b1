//! `spalt addon`.

use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use super::report::Report;
use crate::base::{
    error::{Error, Result},
    output::write_bytes,
    paths::extension,
};

const ADDON: &str = include_str!("../../blender/spalt_import.py");

#[derive(Args)]
pub struct Arguments {
    /// The file to write [default: spalt_import.py]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

pub fn run(Arguments { output: named }: Arguments) -> Result<Report> {
    let output = named.clone().unwrap_or("spalt_import.py".into());
    if named.is_none()
        && output.exists()
        && !std::fs::read(&output).is_ok_and(|bytes| bytes == ADDON.as_bytes())
    {
        return Err(Error::in_file(
            &output,
            "this is another file or version, and is left as it is; to replace it, name it with -o",
        ));
    }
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

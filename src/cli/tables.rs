//! `spalt tables`.

use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use super::{Report, progress::TerminalMonitor};
use crate::{
    base::{error::Result, monitor::Monitor, text::counted},
    scene::{Scene, write_tables},
};

#[derive(Args)]
pub struct Arguments {
    /// The scene file (TOML)
    scene: PathBuf,
    /// The folder for pieces.csv, bonds.csv and joints.csv
    #[arg(short, long, value_name = "DIR", default_value = ".")]
    output: PathBuf,
    /// Override a key of the scene
    #[arg(long = "set", value_name = "KEY=VALUE")]
    overrides: Vec<String>,
    /// Replace tables that exist
    #[arg(long)]
    overwrite: bool,
}

pub fn run(arguments: Arguments) -> Result<Report> {
    let (scene, terminal) = (
        Scene::read(&arguments.scene, &arguments.overrides)?,
        TerminalMonitor::default(),
    );
    scene.dependencies()?;
    terminal.begin("cutting", Some(scene.pieces_asked_for()));
    let built = scene.build(&|done| terminal.reach(done))?;
    built
        .warnings
        .iter()
        .for_each(|warning| terminal.warn(warning));
    terminal.begin("writing", None);
    let written = write_tables(&scene, built, &arguments.output, arguments.overwrite)?;
    let files = Vec::from_iter(written.iter().map(|(path, _)| path.to_string_lossy()));
    let lines = files
        .iter()
        .zip(&written)
        .map(|(file, (_, rows))| format!("wrote {file}: {}\n", counted(*rows, "row")));
    let json = json!({ "files": files, "pieces": written[0].1, "bonds": written[1].1, "joints": written[2].1 });
    Ok(Report::new(json, String::from_iter(lines)))
}

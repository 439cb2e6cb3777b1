//! `spalt export`.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use serde_json::json;

use super::{dressing::Dressing, info::open_cache, progress, report::Report};
use crate::{
    error::{Error, Result},
    export::{write_animation, write_events, write_joints, write_particles, write_points},
    output::extension,
};

#[derive(Args)]
pub struct Arguments {
    /// The folder that `spalt bake` wrote
    cache: PathBuf,
    /// A .csv for the point table, or a .glb for animated geometry
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// What the rows of a .csv are
    #[arg(long, value_enum, default_value_t = Table::Pieces)]
    table: Table,
    #[command(flatten)]
    dressing: Dressing,
}

#[derive(Clone, Copy, ValueEnum)]
enum Table {
    Pieces,
    /// Joints, and reinforcement across cracks
    Joints,
    /// Debris
    Particles,
    /// Breaks and impacts
    Events,
}

pub fn run(
    Arguments {
        cache,
        output,
        table,
        dressing,
    }: Arguments,
) -> Result<Report> {
    let table = match (extension(&output).as_str(), table) {
        ("csv", _) if dressing.is_asked_for() => {
            return Err(Error::in_file(
                &output,
                "a table has no geometry; leave out --detail and --geometry",
            ));
        }
        ("csv", table) => Some(table),
        ("glb", Table::Pieces) => None,
        (_, Table::Joints | Table::Particles | Table::Events) => {
            return Err(Error::in_file(
                &output,
                "a table is CSV; end the name in .csv",
            ));
        }
        _ => {
            let advice = "the extension picks the format; end the name in .csv or .glb";
            return Err(Error::in_file(&output, advice));
        }
    };
    let mut cache = open_cache(&cache)?;
    let (pieces, frames) = (cache.shot.pieces.len(), cache.last_frame);
    let bar = progress::bar("exporting", u64::from(frames) + 1);
    let progress = &|| bar.inc(1);
    match table {
        Some(Table::Pieces) => write_points(&cache, &output, progress)?,
        Some(Table::Joints) => write_joints(&cache, &output, progress)?,
        Some(Table::Particles) => write_particles(&cache, &output, progress)?,
        Some(Table::Events) => write_events(&cache, &output, progress)?,
        None => {
            let surfaces = dressing.surfaces(&mut cache)?;
            write_animation(&cache, surfaces, &output, progress)?;
        }
    }
    let file = output.display().to_string();
    Ok(Report::new(
        json!({ "file": file, "pieces": pieces, "frames": frames }),
        format!("wrote {file}: {pieces} pieces, frames 0 to {frames}"),
    ))
}

//! `spalt export`.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use serde_json::json;

use super::{info::open_cache, progress, report::Report};
use crate::{
    error::{Error, Result},
    export::{write_animation, write_joints, write_points},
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
}

#[derive(Clone, Copy, ValueEnum)]
enum Table {
    Pieces,
    /// Joints, and reinforcement across cracks
    Joints,
}

pub fn run(
    Arguments {
        cache,
        output,
        table,
    }: Arguments,
) -> Result<Report> {
    let write = match (extension(&output).as_str(), table) {
        ("csv", Table::Pieces) => write_points,
        ("csv", Table::Joints) => write_joints,
        ("glb", Table::Pieces) => write_animation,
        (_, Table::Joints) => {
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
    let cache = open_cache(&cache)?;
    let (pieces, frames) = (cache.shot.pieces.len(), cache.last_frame);
    let bar = progress::bar("exporting", u64::from(frames) + 1);
    write(&cache, &output, &|| bar.inc(1))?;
    let file = output.display().to_string();
    Ok(Report::new(
        json!({ "file": file, "pieces": pieces, "frames": frames }),
        format!("wrote {file}: {pieces} pieces, frames 0 to {frames}"),
    ))
}

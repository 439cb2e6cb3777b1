//! `spalt info`.

use std::path::{Path, PathBuf};

use clap::Args;
use serde_json::json;

use super::report::{Report, warn};
use crate::{
    base::error::{Error, Result},
    cache::Cache,
    mesh::{MESH_FORMATS, is_mesh_file, repair::MeshReport},
};

#[derive(Args)]
pub struct Arguments {
    /// A cache, finished or not, or a mesh file
    #[arg(value_name = "CACHE|MESH")]
    path: PathBuf,
}

pub fn run(Arguments { path }: Arguments) -> Result<Report> {
    if is_mesh_file(&path) && !path.is_dir() {
        let report = MeshReport::read(&path)?;
        return Ok(Report::new(json!(report), report.to_string()));
    }
    if path.is_file() {
        let advice = format!(
            "this is neither a cache's folder nor a mesh; the formats that are read are {MESH_FORMATS}"
        );
        return Err(Error::in_file(&path, advice));
    }
    let cache = open_cache(&path)?;
    cache.verify()?;
    let (summary, header) = (cache.summary()?, &cache.shot.header);
    let (planned, fps) = (header.frames, header.fps);
    let text = format!("{summary}\nplanned   {planned} frames at {fps} a second");
    let mut keys = json!(summary);
    keys["frames_planned"] = json!(planned);
    keys["fps"] = json!(fps);
    keys["start_frame"] = json!(header.start_frame);
    Ok(Report::new(keys, text))
}

/// Opens a cache as an input, and warns if its take is unfinished or a later bake failed.
pub fn open_cache(path: &Path) -> Result<Cache> {
    let cache = Cache::open(path)?;
    cache.protect();
    if let Some(status_warning) = cache.status_warning() {
        warn(format_args!("{}: {status_warning}", path.display()));
    }
    Ok(cache)
}

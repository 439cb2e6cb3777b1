//! `spalt export`.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use serde_json::json;

use super::{
    frames::{FrameRange, chosen_frames, parse_frame_range},
    geometry::GeometryOptions,
    info::open_cache,
    progress,
    report::{Report, warn},
};
use crate::{
    base::{
        error::{Error, Result},
        output::check_not_input,
        paths::extension,
    },
    mesh::PbrMaterial,
    playback::export::{self, ExportOptions, Extra, MeshFormat, Playback, Space, UsdLayout},
    playback::render_geometry::RenderGeometry,
    scene::UNITS,
};

#[derive(Args)]
pub struct Arguments {
    /// The folder that `spalt bake` wrote
    cache: PathBuf,
    /// The file to write: .usdc, .usda, .glb or .csv; or .obj or .ply, with #### in the name for a
    /// sequence
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// How the motion is stored [default: rest for USD, nodes for GLB]
    #[arg(long, value_enum)]
    layout: Option<Layout>,
    /// The table that a .csv holds
    #[arg(long, value_enum, default_value_t = Table::Pieces)]
    table: Table,
    /// Frames counted from 0, such as 24, 0-48, 0-96:4 or 0,10,20 [default: the whole shot]
    #[arg(long, visible_alias = "frame", value_delimiter = ',', value_parser = parse_frame_range)]
    frames: Vec<FrameRange>,
    /// Export only these layers and emitters [default: all]
    #[arg(
        long,
        visible_alias = "layer",
        value_name = "NAMES",
        value_delimiter = ','
    )]
    layers: Vec<String>,
    /// What to leave out
    #[arg(long, value_enum, value_delimiter = ',')]
    without: Vec<Extra>,
    /// The unit of length
    #[arg(long, default_value = "m", value_parser = UNITS.map(|unit| unit.0))]
    units: String,
    /// The axis that points up
    #[arg(long, value_enum, ignore_case = true, default_value_t = Up::Y)]
    up: Up,
    /// Frames per USD value clip, or 0 for one file [default: clips only for long or heavy shots]
    #[arg(long, value_name = "N")]
    clip_frames: Option<usize>,
    #[command(flatten)]
    render_geometry: GeometryOptions,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Table {
    Pieces,
    /// Joints, and reinforcement across cracks
    Joints,
    /// Debris particles
    Particles,
    /// Breaks and impacts
    Events,
}

#[derive(Clone, Copy, ValueEnum)]
enum Layout {
    /// USD: one mesh at rest, and a moving point for each piece
    Rest,
    /// USD: one moving prim for each piece
    Transforms,
    /// USD: one mesh whose points move
    Deforming,
    /// GLB: one moving node for each piece
    Nodes,
    /// GLB: one mesh with a bone for each piece
    Skin,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Up {
    Y,
    Z,
}

#[derive(Clone, Copy)]
enum Format {
    Table(Table),
    Usd(UsdLayout),
    Glb { is_skinned: bool },
    Meshes(MeshFormat),
}

impl Arguments {
    fn format(&self) -> std::result::Result<Format, &'static str> {
        let extension = extension(&self.output);
        let is_usd = ["usd", "usdc", "usda"].contains(&extension.as_str());
        Ok(match (extension.as_str(), self.layout) {
            ("csv", _) if self.render_geometry.is_asked_for() => {
                return Err("a table has no geometry; leave out --detail and --geometry");
            }
            _ if self.table != Table::Pieces && extension != "csv" => {
                return Err("a table is CSV; end the name in .csv");
            }
            _ if self.clip_frames.is_some() && !is_usd => {
                return Err("only USD has clips; leave out --clip-frames");
            }
            (_, None | Some(Layout::Rest)) if is_usd => Format::Usd(UsdLayout::Rest),
            (_, Some(Layout::Transforms)) if is_usd => Format::Usd(UsdLayout::Transforms),
            (_, Some(Layout::Deforming)) if is_usd => Format::Usd(UsdLayout::Deforming),
            _ if is_usd => {
                return Err(
                    "that layout is glTF's; USD has --layout rest, transforms and deforming",
                );
            }
            ("glb", None | Some(Layout::Nodes)) => Format::Glb { is_skinned: false },
            ("glb", Some(Layout::Skin)) => Format::Glb { is_skinned: true },
            ("glb", _) => return Err("that layout is USD's; a GLB has --layout nodes and skin"),
            ("csv" | "obj" | "ply", Some(_)) => {
                return Err("this format has only one layout; leave out --layout");
            }
            ("csv", _) => Format::Table(self.table),
            ("obj", _) => Format::Meshes(MeshFormat::Obj),
            ("ply", _) => Format::Meshes(MeshFormat::Ply),
            _ => {
                return Err(
                    "the extension picks the format; end the name in .usdc, .usda, .glb, .obj, .ply or .csv",
                );
            }
        })
    }
}

pub fn run(arguments: Arguments) -> Result<Report> {
    let path = &arguments.output;
    let format = arguments
        .format()
        .map_err(|advice| Error::in_file(path, advice))?;
    let mut cache = open_cache(&arguments.cache)?;
    let frames = chosen_frames(&arguments.frames, &cache, &arguments.cache)?;
    let mut geometry = RenderGeometry::default();
    if !matches!(format, Format::Table(_)) {
        geometry = arguments.render_geometry.load(&mut cache, &frames)?;
        let pbr_materials = cache
            .shot
            .header
            .materials
            .iter()
            .map(|material| &material.pbr);
        PbrMaterial::reference_warnings(pbr_materials)
            .iter()
            .for_each(warn);
    }
    check_not_input(path)?;
    let passes = 1 + u64::from(matches!(format, Format::Usd(UsdLayout::Transforms)));
    let bar = progress::bar("exporting", passes * frames.len() as u64);
    let metres_per_unit = UNITS
        .iter()
        .find(|unit| unit.0 == arguments.units)
        .map_or(1.0, |unit| unit.1);
    let options = ExportOptions {
        frames,
        layers: arguments.layers,
        without: arguments.without,
        space: Space {
            metres_per_unit,
            is_z_up: arguments.up == Up::Z,
        },
    };
    let progress = || bar.inc(1);
    let playback = &Playback::new(&cache, options, &progress)?;
    let (geometry, only) = (&playback.geometry(geometry), |()| vec![path.clone()]);
    let files = match format {
        Format::Table(Table::Pieces) => export::write_points(playback, path).map(only),
        Format::Table(Table::Joints) => export::write_joints(playback, path).map(only),
        Format::Table(Table::Particles) => export::write_particles(playback, path).map(only),
        Format::Table(Table::Events) => export::write_events(playback, path).map(only),
        Format::Glb { is_skinned } => {
            export::write_animation(playback, geometry, is_skinned, path).map(only)
        }
        Format::Usd(layout) => {
            export::write_usd(playback, geometry, layout, arguments.clip_frames, path)
        }
        Format::Meshes(format) => export::write_meshes(playback, geometry, format, path),
    }?;
    let (file, files) = (
        path.display().to_string(),
        Vec::from_iter(files.iter().map(|file| file.to_string_lossy())),
    );
    let (pieces, first, last) = (
        playback.pieces.len(),
        playback.frames[0],
        playback.frames[playback.frames.len() - 1],
    );
    let more = if files.len() > 1 {
        format!(" ({} files)", files.len())
    } else {
        String::new()
    };
    Ok(Report::new(
        json!({ "file": file, "files": files, "pieces": pieces, "first_frame": first, "frames": last }),
        format!("wrote {file}{more}: {pieces} pieces, frames {first} to {last}"),
    ))
}

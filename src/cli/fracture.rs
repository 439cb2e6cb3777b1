//! `spalt fracture`: repair and cut a mesh, and write its pieces. Its options stand for an object's
//! keys.

use std::{
    path::{Path, PathBuf},
    time::Instant,
};

use clap::{Args, builder::RangedU64ValueParser};
use glam::DVec3;
use serde_json::json;

use super::{
    geometry::{DetailOption, parse_detail},
    progress::TerminalMonitor,
    render::{STILL_SAMPLES, STILL_SIZE},
    report::{Report, warn},
    values::{number_within, parse_point, parse_size},
};
use crate::{
    base::{
        error::{Error, Result},
        monitor::Monitor,
        output::check_not_input,
        paths::extension,
        text::counted,
    },
    fracture::{Fracture, MAX_PIECES},
    playback::{
        export::Pieces,
        render::{Settings, Size, draw_exploded},
    },
    scene::SingleMeshScene,
};

#[derive(Args)]
pub struct Arguments {
    /// A USD, Alembic, FBX, glTF, OBJ, STL or PLY file
    mesh: PathBuf,
    /// Where to write the pieces: an .obj or .glb file, or a .png for an exploded view
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// The random seed; another gives other pieces
    #[arg(
        long,
        value_name = "S",
        default_value_t = 1,
        allow_negative_numbers = true
    )]
    seed: u64,
    /// A TOML file with the keys of a scene's object, such as its rules
    #[arg(long, value_name = "FILE")]
    keys: Option<PathBuf>,
    /// Set one key of the object, such as fracture.again.pieces=8
    #[arg(long = "set", value_name = "KEY=VALUE")]
    overrides: Vec<String>,
    #[command(flatten)]
    cutting: CutOptions,
    #[command(flatten)]
    repair: RepairOptions,
    #[command(flatten)]
    view: ViewOptions,
}

#[derive(Args)]
#[command(next_help_heading = "Cutting")]
struct CutOptions {
    /// Cut into about this many pieces
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(1..=MAX_PIECES as u64))]
    pieces: Option<usize>,
    /// Cut into pieces about this wide
    #[arg(long, value_name = "WIDTH", conflicts_with = "pieces")]
    size: Option<f64>,
    /// Cut along a grid with this many cells on each axis
    #[arg(long, value_name = "X,Y,Z", value_parser = parse_grid, conflicts_with_all = ["pieces", "size", "pattern"])]
    grid: Option<[usize; 3]>,
    /// Cut one piece around each point of this CSV or PLY file
    #[arg(long, value_name = "FILE", conflicts_with_all = ["pieces", "size", "grid"])]
    points: Option<PathBuf>,
    /// The fracture pattern: voronoi, concrete, glass, wood, bricks, slices, rock, shells or parts
    /// [default: voronoi]
    #[arg(long, value_name = "NAME")]
    pattern: Option<String>,
    /// Make smaller pieces around this point, or strike glass here. May be repeated
    #[arg(long, value_name = "X,Y,Z", allow_hyphen_values = true, value_parser = parse_point)]
    impact: Vec<DVec3>,
    /// Rough inner faces and jagged cracks: on, or settings such as depth=0.02,size=0.2
    #[arg(long, value_name = "SETTINGS", num_args = 0..=1, default_missing_value = "on", value_parser = parse_detail)]
    detail: Option<DetailOption>,
}

#[derive(Args)]
#[command(next_help_heading = "Reading and repair")]
struct RepairOptions {
    /// The file's unit, which is converted to metres: m, cm, mm, km, in or ft
    #[arg(long, value_name = "UNIT")]
    units: Option<String>,
    /// The file's up axis, which is converted to Y: x, y or z
    #[arg(long, value_name = "AXIS")]
    up: Option<String>,
    /// Refuse a mesh that needs repairs
    #[arg(long)]
    strict: bool,
    /// Close gaps up to this wide
    #[arg(long, value_name = "WIDTH")]
    weld: Option<f64>,
    /// Give open sheets this thickness
    #[arg(long, value_name = "WIDTH")]
    thickness: Option<f64>,
    /// Hollow out a closed shape, leaving a wall this thick
    #[arg(long, value_name = "WIDTH")]
    hollow: Option<f64>,
    /// Fit slabs, columns and a core inside
    #[arg(long)]
    interior: bool,
    /// Also copy textures from under this folder, besides the mesh's own folder
    #[arg(long = "texture-folder", value_name = "DIR")]
    texture_folders: Vec<PathBuf>,
}

#[derive(Args)]
#[command(next_help_heading = "The exploded view")]
struct ViewOptions {
    /// Also draw the exploded view to this .png
    #[arg(long, value_name = "FILE")]
    preview: Option<PathBuf>,
    /// How far the pieces move apart, as a fraction of their distance from the centre
    #[arg(long, value_name = "SHARE", default_value_t = 0.35, value_parser = |text: &str| number_within(text, 0.0, 100.0))]
    explode: f64,
    /// The picture's size in pixels [default: 1280x720]
    #[arg(long, value_name = "WIDTHxHEIGHT", value_parser = parse_size)]
    picture_size: Option<Size>,
    /// The camera's position [default: framing all pieces]
    #[arg(long, value_name = "X,Y,Z", allow_hyphen_values = true, value_parser = parse_point)]
    camera: Option<DVec3>,
    /// The point that the camera looks at
    #[arg(long, value_name = "X,Y,Z", allow_hyphen_values = true, value_parser = parse_point)]
    look_at: Option<DVec3>,
}

fn parse_grid(text: &str) -> std::result::Result<[usize; 3], String> {
    let count = |word: &str| word.trim().parse().ok().filter(|&count| count > 0);
    let counts: Option<Vec<usize>> = text.split([',', 'x']).map(count).collect();
    let counts = counts.and_then(|counts| counts.try_into().ok());
    counts.ok_or_else(|| "expected three whole numbers from 1 up, such as 20,1,1".into())
}

pub fn run(arguments: Arguments) -> Result<Report> {
    const STEPS: u64 = 100;
    let Arguments {
        mesh, output, view, ..
    } = &arguments;
    let started = Instant::now();
    check_outputs(&arguments)?;
    let terminal = TerminalMonitor::default();
    terminal.begin("reading", None);
    let scene = SingleMeshScene::read(
        mesh,
        arguments.keys.as_deref(),
        &arguments.as_overrides(),
        &arguments.repair.texture_folders,
    )?;
    view.preview
        .iter()
        .chain([output])
        .try_for_each(|path| check_not_input(path))?;
    let warnings = scene.warnings.clone();
    warnings.iter().for_each(warn);
    terminal.begin("cutting", Some(STEPS));
    let cut = scene.cut(arguments.seed, &|fraction| {
        terminal.reach((fraction * STEPS as f64) as u64)
    })?;
    drop(scene);
    terminal.begin("writing", None);
    let (fracture, corners) = &cut.geometry;
    let pieces = Pieces {
        parts: &cut.parts,
        materials: &cut.materials,
        fragments: &fracture.fragments,
    };
    match extension(output).as_str() {
        "obj" => pieces.write_obj(output, corners)?,
        "glb" => pieces.write_glb(output)?,
        _ => view.draw(&pieces, output)?,
    }
    view.preview
        .iter()
        .try_for_each(|path| view.draw(&pieces, path))?;
    drop(terminal);
    Ok(report(
        fracture,
        &cut.repairs,
        &warnings,
        output,
        started.elapsed().as_secs_f64(),
    ))
}

impl Arguments {
    /// The options as `KEY=VALUE` overrides. Those from `--set` come last, and so win.
    fn as_overrides(&self) -> Vec<String> {
        let (cutting, repair) = (&self.cutting, &self.repair);
        let impact = match cutting.pattern.as_deref() {
            Some("glass") => ("fracture.impact", json!(cutting.impact.last())),
            _ => (
                "fracture.around",
                json!(Some(&cutting.impact).filter(|points| !points.is_empty())),
            ),
        };
        // The path is made absolute, since with `--keys` a relative one would count from that
        // file's folder.
        let points = cutting
            .points
            .as_ref()
            .map(|path| std::path::absolute(path).unwrap_or(path.clone()));
        let detail = cutting.detail.and_then(|wanted| wanted.0);
        let length = |length: Option<f64>| {
            length.map_or(json!(null), |length| {
                Some(json!(length))
                    .filter(|value| value.is_number())
                    .unwrap_or(json!("not finite"))
            })
        };
        let settings = [
            (
                "fracture.pattern",
                json!(cutting.pattern.as_deref().or(cutting.grid.map(|_| "grid"))),
            ),
            ("fracture.pieces", json!(cutting.pieces)),
            ("fracture.size", length(cutting.size)),
            ("fracture.cells", json!(cutting.grid)),
            (
                "fracture.points",
                json!(points.as_deref().map(Path::to_string_lossy)),
            ),
            impact,
            (
                "detail",
                json!(
                    cutting
                        .detail
                        .map(|_| detail.is_some())
                        .filter(|_| detail.is_none_or(|own| own == Default::default()))
                ),
            ),
            (
                "detail.depth",
                json!(detail.and_then(|detail| detail.depth)),
            ),
            ("detail.size", json!(detail.and_then(|detail| detail.size))),
            (
                "detail.jagged",
                json!(detail.and_then(|detail| detail.jagged)),
            ),
            (
                "detail.resolution",
                json!(detail.and_then(|detail| detail.resolution)),
            ),
            ("units", json!(repair.units)),
            ("up", json!(repair.up)),
            ("strict", json!(repair.strict.then_some(true))),
            ("weld", length(repair.weld)),
            ("thickness", length(repair.thickness)),
            ("hollow", length(repair.hollow)),
            ("interior", json!(repair.interior.then_some(true))),
        ];
        let given = settings.into_iter().filter(|(_, value)| !value.is_null());
        given
            .map(|(key, value)| format!("{key}={value}"))
            .chain(self.overrides.iter().cloned())
            .collect()
    }
}

impl ViewOptions {
    fn draw(&self, pieces: &Pieces, path: &Path) -> Result<()> {
        let settings = Settings {
            position: self.camera,
            look_at: self.look_at,
            ..Settings::new(self.picture_size.unwrap_or(STILL_SIZE), STILL_SAMPLES)
        };
        draw_exploded(
            pieces.fragments,
            &pieces.render_materials(),
            self.explode,
            &settings,
            path,
        )
    }
}

fn check_outputs(Arguments { output, view, .. }: &Arguments) -> Result<()> {
    if !["obj", "glb", "png"].contains(&extension(output).as_str()) {
        return Err(Error::in_file(
            output,
            "pieces are written as .obj or .glb, or drawn as .png; name such a file",
        ));
    }
    if let Some(path) = view
        .preview
        .as_ref()
        .filter(|path| extension(path) != "png")
    {
        return Err(Error::in_file(
            path,
            "the exploded view is a picture; end the name in .png",
        ));
    }
    Ok(())
}

fn report(
    cut: &Fracture,
    repairs: &[String],
    warnings: &[String],
    output: &Path,
    seconds: f64,
) -> Report {
    let volume: f64 = cut
        .fragments
        .iter()
        .map(|fragment| fragment.mass.mass)
        .sum();
    let hulls: usize = cut
        .fragments
        .iter()
        .map(|fragment| fragment.hulls.len())
        .sum();
    let text = format!(
        "{}{}: {}, {}, volume {}, in {seconds:.2} s",
        String::from_iter(repairs.iter().map(|repair| format!("repaired: {repair}\n"))),
        output.display(),
        counted(cut.fragments.len(), "piece"),
        counted(cut.faces.len(), "bond"),
        volume as f32,
    );
    let json = json!({
        "pieces": cut.fragments.len(),
        "bonds": cut.faces.len(),
        "hulls": hulls,
        "volume": volume,
        "repairs": repairs,
        "warnings": warnings,
        "seconds": seconds,
    });
    Report::new(json, text)
}

//! `spalt fracture`: cut a mesh and write its pieces.

use std::{
    path::{Path, PathBuf},
    time::Instant,
};

use clap::{ArgGroup, Args, builder::RangedU64ValueParser};
use serde_json::json;

use super::{
    progress::Terminal,
    report::{Report, warn},
};
use crate::{
    error::{Error, Result},
    export::Pieces,
    fracture::{Fracture, MAX_PIECES, Pattern, fracture_precisely},
    math::Random,
    mesh::{Solid, counted},
    monitor::Monitor,
    output::extension,
};

#[derive(Args)]
#[command(group = ArgGroup::new("pattern").required(true))]
pub struct Arguments {
    /// A closed mesh: OBJ, STL, PLY, glTF or GLB
    mesh: PathBuf,
    /// Cut about this many Voronoi pieces
    #[arg(
        long,
        group = "pattern",
        value_name = "N",
        allow_negative_numbers = true
    )]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(1..=MAX_PIECES as u64))]
    pieces: Option<usize>,
    /// Or cut a grid with this many cells along each axis
    #[arg(long, group = "pattern", value_name = "X,Y,Z", value_parser = parse_grid)]
    grid: Option<[usize; 3]>,
    /// Another seed gives other Voronoi pieces
    #[arg(
        long,
        value_name = "S",
        default_value_t = 1,
        allow_negative_numbers = true
    )]
    seed: u64,
    /// Where to write the pieces: an .obj or .glb file
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
}

fn parse_grid(text: &str) -> std::result::Result<[usize; 3], String> {
    let count = |word: &str| word.trim().parse().ok().filter(|&count| count > 0);
    let counts: Option<Vec<usize>> = text.split([',', 'x']).map(count).collect();
    let counts = counts.and_then(|counts| counts.try_into().ok());
    counts.ok_or_else(|| "expected three whole numbers from 1 up, such as 20,1,1".into())
}

pub fn run(arguments: Arguments) -> Result<Report> {
    const STEPS: u64 = 100;
    let Arguments { mesh, output, .. } = &arguments;
    let started = Instant::now();
    check_output(mesh, output)?;
    let pattern = match (arguments.pieces, arguments.grid) {
        (Some(pieces), _) => Pattern::Voronoi { pieces },
        (_, cells) => cells.map_or(Pattern::Whole, |cells| Pattern::Grid { cells }),
    };
    let terminal = Terminal::default();
    terminal.begin("reading", None);
    let solid = Solid::read(mesh)?;
    terminal.begin("cutting", Some(STEPS));
    let progress = |fraction: f64| terminal.reach((fraction * STEPS as f64) as u64);
    let (cut, corners) =
        fracture_precisely(&solid, pattern, Random::new(arguments.seed), &progress)
            .map_err(|cause| Error::in_file(mesh, cause))?;
    terminal.begin("writing", None);
    let pieces = Pieces {
        solid: &solid,
        fragments: &cut.fragments,
    };
    match extension(output).as_str() {
        "obj" => pieces.write_obj(output, &corners)?,
        _ => pieces.write_glb(output)?,
    }
    drop(terminal);
    for warning in solid.warnings() {
        warn(format_args!("{}: {warning}", mesh.display()));
    }
    Ok(report(
        &solid,
        &cut,
        output,
        started.elapsed().as_secs_f64(),
    ))
}

fn check_output(mesh: &Path, output: &Path) -> Result<()> {
    if !["obj", "glb"].contains(&extension(output).as_str()) {
        return Err(Error::in_file(
            output,
            "pieces are written as .obj or .glb; name such a file",
        ));
    }
    if output
        .canonicalize()
        .is_ok_and(|output| mesh.canonicalize().is_ok_and(|mesh| mesh == output))
    {
        return Err(Error::in_file(
            output,
            "this is the input; name another file after -o",
        ));
    }
    Ok(())
}

fn report(solid: &Solid, cut: &Fracture, output: &Path, seconds: f64) -> Report {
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
    let repairs = solid
        .repairs()
        .iter()
        .map(|repair| format!("repaired: {repair}\n"));
    let text = format!(
        "{}{}: {}, {}, volume {}, in {seconds:.2} s",
        repairs.collect::<String>(),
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
        "repairs": solid.repairs(),
        "warnings": solid.warnings(),
        "seconds": seconds,
    });
    Report::new(json, text)
}

//! `spalt check`.

use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use super::{
    Global, Report,
    processor::BackendOption,
    progress::TerminalMonitor,
    render::{STILL_SAMPLES, STILL_SIZE},
};
use crate::{
    base::{
        error::{Error, Result},
        output::check_not_input,
        paths::extension,
        text::counted,
    },
    pipeline::{
        bake::{default_cache, open_elements},
        check::{Findings, check},
    },
    playback::render::Settings,
    scene::Scene,
};

#[derive(Args)]
pub struct Arguments {
    /// The scene file (TOML)
    scene: PathBuf,
    /// Draw the load on each piece as a heat map, to this .png
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    backend: BackendOption,
    /// Override a key of the scene, such as strengthen=true
    #[arg(long = "set", value_name = "KEY=VALUE")]
    overrides: Vec<String>,
}

pub fn run(arguments: Arguments, global: &Global) -> Result<Report> {
    if let Some(path) = arguments
        .output
        .as_ref()
        .filter(|path| extension(path) != "png")
    {
        return Err(Error::in_file(
            path,
            "the heat map is a picture; end the name in .png",
        ));
    }
    let scene = Scene::read(&arguments.scene, &arguments.overrides)?;
    scene.dependencies()?;
    arguments
        .output
        .as_deref()
        .map(check_not_input)
        .transpose()?;
    let processor = arguments.backend.processor(global)?;
    let heat_map = arguments
        .output
        .as_deref()
        .map(|path| (path, Settings::new(STILL_SIZE, STILL_SAMPLES)));
    let terminal = TerminalMonitor::default();
    let elements = open_elements(&scene, &default_cache(&scene.path), &processor, &terminal)?;
    let findings = check(&scene, &elements, &processor, heat_map, &terminal)?;
    drop(terminal);
    let (mut json, mut lines) = (json!(findings), describe(&findings));
    json["heat_map"] = json!(arguments.output.as_ref().map(|path| path.to_string_lossy()));
    lines.extend(
        arguments
            .output
            .map(|path| ("picture", path.display().to_string())),
    );
    Ok(Report::new(
        json,
        String::from_iter(
            lines
                .iter()
                .map(|(label, text)| format!("{label:<17}{text}\n")),
        ),
    ))
}

fn describe(findings: &Findings) -> Vec<(&'static str, String)> {
    let verdict = match (findings.peak_load > 1.0, findings.falling.is_empty()) {
        (true, _) => "no: it breaks under its own weight; `strengthen = true` makes it stand",
        (false, false) => "no: nothing breaks, but loose things fall",
        (false, true) => "yes",
    };
    let mut lines = vec![
        ("stands", verdict.to_owned()),
        ("pieces", findings.pieces.to_string()),
        ("bonds", findings.bonds.to_string()),
        ("weight", format!("{:.6e} N", findings.weight)),
        (
            "ground reaction",
            format!("{:.6e} N", findings.ground_reaction),
        ),
        (
            "peak load",
            format!("{:.3}, where 1 is breaking", findings.peak_load),
        ),
    ];
    lines.extend(
        (findings.strengthened_bonds > 0)
            .then(|| ("strengthened", counted(findings.strengthened_bonds, "bond"))),
    );
    let labels = std::iter::once("most loaded").chain(std::iter::repeat(""));
    lines.extend(labels.zip(findings.places.iter().map(ToString::to_string)));
    lines.extend(
        findings
            .falling
            .iter()
            .map(|(object, &parts)| ("falls", format!("{} of `{object}`", counted(parts, "part")))),
    );
    lines
}

//! `spalt wedge`.

use std::path::{Path, PathBuf};

use clap::Args;
use serde_json::{Value, json};

use super::{
    Global, Report, bake::ResumeOptions, processor::BackendOption, progress::TerminalMonitor,
};
use crate::{
    base::{
        error::{Error, Result},
        monitor::Monitor,
    },
    cache::Cache,
    pipeline::{
        bake::{Options, bake, bake_shared, check_settings},
        wedge::{Axis, SHARED, SHEET, Wedge, check_folder, write_index},
    },
    playback::render::draw_comparison,
};

#[derive(Args)]
pub struct Arguments {
    /// The scene file (TOML)
    scene: PathBuf,
    /// A key and the values to try, such as seed=1..4 or material.brick.tensile=2e5,4e5
    #[arg(long = "vary", value_name = "KEY=VALUES", required = true, value_parser = Axis::parse)]
    axes: Vec<Axis>,
    /// The folder for the caches and their contact sheet [default: the scene's name with -wedges]
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Override a key in all wedges
    #[arg(long = "set", value_name = "KEY=VALUE")]
    overrides: Vec<String>,
    #[command(flatten)]
    backend: BackendOption,
    #[command(flatten)]
    resuming: ResumeOptions,
    /// Do only one part of the work: `shared`, a wedge's number, or `sheet`
    #[arg(long, value_name = "PART", value_parser = parse_part)]
    only: Option<Part>,
}

#[derive(Clone, Copy, PartialEq)]
enum Part {
    Shared,
    Wedge(usize),
    Sheet,
}

fn parse_part(text: &str) -> std::result::Result<Part, &'static str> {
    match text {
        "shared" => Ok(Part::Shared),
        "sheet" => Ok(Part::Sheet),
        _ => text
            .parse()
            .map(Part::Wedge)
            .map_err(|_| "write shared, sheet or a wedge's number"),
    }
}

pub fn run(arguments: Arguments, global: &Global) -> Result<Report> {
    let Arguments { scene, only, .. } = &arguments;
    let wedges = Wedge::all(&arguments.axes, &arguments.overrides)?;
    if matches!(only, Some(Part::Wedge(number)) if !(1..=wedges.len()).contains(number)) {
        return Err(Error::input(format!(
            "--only: the wedges go from 1 to {}",
            wedges.len()
        )));
    }
    let chosen = Vec::from_iter(
        wedges
            .iter()
            .filter(|wedge| only.is_none_or(|part| part == Part::Wedge(wedge.number))),
    );
    let folder = arguments.output.clone().unwrap_or_else(|| {
        format!("{}-wedges", scene.file_stem().unwrap_or_default().display()).into()
    });
    // A bad value or a file in the way is found before hours go into the others.
    for wedge in &chosen {
        wedge.scene(scene)?.dependencies()?;
    }
    check_folder(&folder, &wedges, &wedges[0].scene(scene)?)?;
    let terminal = TerminalMonitor::default();
    let (mut text, mut listings) = (String::new(), Vec::new());
    if *only != Some(Part::Sheet) {
        let processor = arguments.backend.processor(global)?;
        let shared_caches = wedges
            .iter()
            .map(|wedge| wedge.cache(&folder))
            .chain([folder.join(SHARED)])
            .collect();
        let mut options = Options {
            shared_caches,
            ..arguments.resuming.options()
        };
        if *only == Some(Part::Shared) {
            // The first and the last differ in every key that varies.
            let scenes = [
                wedges[0].scene(scene)?,
                wedges[wedges.len() - 1].scene(scene)?,
            ];
            bake_shared(
                scenes.each_ref(),
                &folder.join(SHARED),
                &processor,
                &options,
                &terminal,
            )?;
        }
        let resume = options.resume;
        for wedge in &chosen {
            let cache = wedge.cache(&folder);
            options.resume = resume && cache.exists();
            let baked = bake(
                &wedge.scene(scene)?,
                &cache,
                &processor,
                &options,
                &terminal,
            )?;
            listings.push(listed(json!(baked.summary), wedge, &cache));
            text += &format!("{}  {}\n", cache.display(), captions(wedge)[1..].join("  "));
        }
    }
    let mut json = json!({ "wedges": listings });
    if only.is_none_or(|part| part == Part::Sheet) {
        terminal.begin("drawing", None);
        let sheet = compare(&wedges, &folder, scene)?;
        text += &format!("picture   {}\n", sheet.display());
        json["contact_sheet"] = sheet.to_string_lossy().into();
    }
    Ok(Report::new(json, text))
}

/// Writes the contact sheet and the index of the wedges. Returns the sheet's path.
fn compare(wedges: &[Wedge], folder: &Path, scene: &Path) -> Result<PathBuf> {
    for wedge in wedges {
        check_settings(&wedge.cache(folder), &wedge.scene(scene)?)?;
    }
    // The index comes first, since it marks the sheet as this command's.
    write_index(folder, wedges, scene)?;
    let (sheet, captions) = (
        folder.join(SHEET),
        Vec::from_iter(wedges.iter().map(captions)),
    );
    draw_comparison(
        &captions,
        |index| Cache::open(&wedges[index].cache(folder)),
        &sheet,
    )?;
    Ok(sheet)
}

/// Adds the keys that say which wedge a JSON object is of.
fn listed(mut object: Value, wedge: &Wedge, cache: &Path) -> Value {
    object["number"] = wedge.number.into();
    object["cache"] = cache.to_string_lossy().into();
    object["values"] = Value::from_iter(wedge.values.iter().cloned());
    object
}

fn captions(wedge: &Wedge) -> Vec<String> {
    let short = |key: &str| {
        key.split_once('.')
            .filter(|(_, rest)| rest.contains('.'))
            .map_or(key, |(_, rest)| rest)
            .to_owned()
    };
    std::iter::once(wedge.label())
        .chain(
            wedge
                .values
                .iter()
                .map(|(key, value)| format!("{} = {value}", short(key))),
        )
        .collect()
}

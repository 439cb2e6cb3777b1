//! `spalt damage`.

use std::{num::NonZeroUsize, path::PathBuf};

use clap::Args;
use glam::DVec2;
use serde_json::json;

use super::{
    frames::{FrameRange, chosen_frames, parse_frame_range},
    info::open_cache,
    progress::TerminalMonitor,
    report::{Report, warn},
    values::{number_within, parse_pair},
};
use crate::{
    base::{
        error::{Error, Result},
        paths::extension,
        text::{counted, quoted},
    },
    procedural::structure::Templates,
    town::{
        damage::{DamageOptions, Engine, Job, Kind, MANIFEST, Sharding, Summary},
        map::{Elevation, Map, Units},
    },
};

const MAX_STATES: u32 = 100;
const DEFAULT_STATES_PER_BAKE: u32 = 5;
const MAX_WARNINGS: usize = 20;

#[derive(Args)]
pub struct Arguments {
    /// A map as GeoJSON or OSM XML, a blueprint .toml, or the cache of a bake
    input: PathBuf,
    /// The folder to write: a new one, or one that this command made
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// The number of states in each chain, including the intact one [default: by material]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(2..=i64::from(MAX_STATES)))]
    states: Option<u32>,
    /// Make only these structures, named by their ids or by those of their features or objects
    #[arg(long, value_name = "ID")]
    only: Vec<String>,
    /// Draw a contact sheet of each chain
    #[arg(long)]
    sheets: bool,
    /// Name the collision volumes for an engine's importer
    #[arg(long, value_name = "ENGINE")]
    collision_names: Option<Engine>,
    /// Make only every Nth structure, starting with the Ith, to share the work among N machines
    #[arg(long, value_name = "I/N", value_parser = parse_part)]
    part: Option<Sharding>,
    /// Write the manifest, once all N parts are made
    #[arg(long, value_name = "N", conflicts_with = "part")]
    gather: Option<NonZeroUsize>,
    #[command(flatten)]
    design: Design,
    #[command(flatten)]
    map: MapOptions,
    #[command(flatten)]
    bake: BakeOptions,
}

#[derive(Args, Default, PartialEq)]
#[command(next_help_heading = "For a map or a blueprint")]
struct Design {
    /// The random seed [default: 1]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// How early the damage comes: from 0, where early states show little, to 1, where they show
    /// most [default: 0.5]
    #[arg(long, value_name = "SHARE", value_parser = |text: &str| number_within(text, 0.0, 1.0))]
    aggression: Option<f64>,
    /// Where damage is worst, in the input's coordinates
    #[arg(long, alias = "center", value_name = "X,Y", allow_hyphen_values = true, value_parser = parse_pair)]
    centre: Option<DVec2>,
    /// Damage lessens with distance from --centre, and beyond this radius all stays intact
    #[arg(long, value_name = "METRES", requires = "centre", value_parser = |text: &str| number_within(text, 0.1, 1e6))]
    radius: Option<f64>,
}

#[derive(Args, Default, PartialEq)]
#[command(next_help_heading = "For a map")]
struct MapOptions {
    /// The map's coordinate system [default: as the file says, or judged from its coordinates]
    #[arg(long, ignore_case = true)]
    crs: Option<Units>,
    /// The origin of the output's positions [default: the middle of the map]
    #[arg(long, value_name = "X,Y", allow_hyphen_values = true, value_parser = parse_pair)]
    origin: Option<DVec2>,
    /// Heights of the ground, as an Esri ASCII grid in the map's coordinates
    #[arg(long, value_name = "FILE")]
    elevation: Option<PathBuf>,
    /// A TOML file of templates for dividing floors into rooms
    #[arg(long, value_name = "FILE")]
    templates: Option<PathBuf>,
    /// The rough width of the fragments of bridges and tunnels [default: 1.5]
    #[arg(long, value_name = "METRES", value_parser = |text: &str| number_within(text, 0.2, 100.0))]
    fragment_size: Option<f64>,
}

#[derive(Args)]
#[command(next_help_heading = "For a cache")]
struct BakeOptions {
    /// The frames that become states, as 0,24,48 or 0-96:24 [default: a few from the first break on]
    #[arg(long, value_name = "FRAMES", value_delimiter = ',', value_parser = parse_frame_range, conflicts_with = "states")]
    frames: Vec<FrameRange>,
    /// The kind of structure that the cache's objects are. A bridge, a tunnel or a road gets an
    /// edge in the road graph [default: building]
    #[arg(long)]
    kind: Option<Kind>,
}

pub fn run(arguments: Arguments) -> Result<Report> {
    let Arguments {
        input,
        output,
        design,
        map,
        bake,
        ..
    } = &arguments;
    let terminal = TerminalMonitor::default();
    let job = Job {
        input,
        folder: output,
        only: &arguments.only,
        engine: arguments.collision_names,
        has_sheets: arguments.sheets,
        sharding: arguments
            .part
            .or(arguments.gather.map(|count| Sharding::Gather(count.get())))
            .unwrap_or(Sharding::All),
        monitor: &terminal,
    };
    let entry = input
        .metadata()
        .map_err(|cause| Error::reading(input, cause))?;
    let (is_cache, is_blueprint) = (entry.is_dir(), extension(input) == "toml");
    let misplaced = [
        (
            is_cache && *design != Design::default(),
            "--seed, --aggression, --centre and --radius are for a map or a blueprint",
        ),
        (
            (is_cache || is_blueprint) && *map != MapOptions::default(),
            "--crs, --origin, --elevation, --templates and --fragment-size are for a map",
        ),
        (
            !is_cache && (bake.kind.is_some() || !bake.frames.is_empty()),
            "--frames and --kind are for the cache of a bake",
        ),
    ];
    if let Some((_, advice)) = misplaced.into_iter().find(|entry| entry.0) {
        return Err(Error::in_file(input, advice));
    }
    let summary = match (is_cache, is_blueprint) {
        (true, _) => arguments.of_bake(&job)?,
        (_, true) => job.run_blueprint(&arguments.options()?)?,
        _ => {
            let elevation = map.elevation.as_deref().map(Elevation::read).transpose()?;
            job.run_map(
                Map::read(input, map.crs, map.origin)?,
                elevation.as_ref(),
                &arguments.options()?,
            )?
        }
    };
    drop(terminal);
    Ok(arguments.report(&summary))
}

impl Arguments {
    fn options(&self) -> Result<DamageOptions> {
        Ok(DamageOptions {
            seed: self.design.seed.unwrap_or(1),
            states: self.states,
            aggression: self.design.aggression.unwrap_or(0.5),
            centre: self.design.centre,
            radius: self.design.radius,
            fragment_size: self.map.fragment_size.unwrap_or(1.5),
            templates: self
                .map
                .templates
                .as_deref()
                .map(Templates::read)
                .transpose()?
                .unwrap_or_default(),
        })
    }

    fn of_bake(&self, job: &Job) -> Result<Summary> {
        let mut cache = open_cache(&self.input)?;
        cache.load_textures()?;
        let mut frames = chosen_frames(&self.bake.frames, &cache, &self.input)?;
        if self.bake.frames.is_empty() {
            let (first, steps) = (
                cache.first_break()?.unwrap_or(0),
                self.states.unwrap_or(DEFAULT_STATES_PER_BAKE) - 1,
            );
            // Most of a collapse happens soon after the first break.
            let later = |step: u32| {
                f64::from(cache.last_frame - first) * (f64::from(step) / f64::from(steps)).powf(1.5)
            };
            frames = (1..=steps)
                .map(|step| first + later(step).round() as u32)
                .collect();
        }
        frames.sort_unstable();
        frames.dedup();
        if frames.len() > MAX_STATES as usize {
            return Err(Error::input(format!(
                "a chain has at most {MAX_STATES} states; choose fewer --frames"
            )));
        }
        job.run_bake(&cache, &frames, self.bake.kind.unwrap_or(Kind::Building))
    }

    fn report(&self, summary: &Summary) -> Report {
        let manifest = self.output.join(MANIFEST);
        for skipped in summary.skipped.iter().take(MAX_WARNINGS) {
            warn(format_args!(
                "skipped {}: {}",
                quoted(&skipped.id),
                skipped.reason
            ));
        }
        let kinds = Vec::from_iter(
            summary
                .kinds
                .iter()
                .map(|(kind, count)| format!("{kind} {count}")),
        );
        let text = format!(
            "{} ({}) in {}, {} skipped\n{}",
            counted(summary.structures, "structure"),
            kinds.join(", "),
            counted(summary.states, "state"),
            summary.skipped.len(),
            match self.part {
                Some(Sharding::Part(_, count)) => format!(
                    "once all parts are made, --gather {count} writes {}",
                    manifest.display()
                ),
                _ => manifest.display().to_string(),
            }
        );
        let mut json = json!(summary);
        json["manifest"] = manifest.to_string_lossy().into();
        Report::new(json, text).failing(
            (summary.structures == 0 && self.part.is_none())
                .then(|| "no structure could be made".into()),
        )
    }
}

fn parse_part(text: &str) -> std::result::Result<Sharding, &'static str> {
    let pair = text
        .split_once('/')
        .and_then(|(number, count)| number.parse().ok().zip(count.parse().ok()));
    pair.filter(|&(number, count)| (1..=count).contains(&number))
        .map(|(number, count)| Sharding::Part(number, count))
        .ok_or("write a part and how many there are, such as 3/8")
}

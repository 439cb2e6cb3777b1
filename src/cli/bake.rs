//! `spalt bake`.

use std::path::{Path, PathBuf};

use clap::Args;
use serde_json::json;

use super::{Global, Report, processor::BackendOption, progress::TerminalMonitor};
use crate::{
    base::{
        error::{Error, Result},
        monitor::Monitor,
        output::check_not_input,
        text::counted,
    },
    cache::CONTACT_SHEET,
    pipeline::bake::{
        ApprovedFrames, Baked, Options, bake, bake_element, default_cache, next_cache,
    },
    playback::render::write_contact_sheet,
    scene::Scene,
};

#[derive(Args)]
pub struct Arguments {
    /// The scene file (TOML)
    scene: PathBuf,
    /// The cache folder to write [default: the scene's name with .spalt, in the working folder;
    /// with --from, the next free name]
    #[arg(short, long, value_name = "CACHE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    backend: BackendOption,
    /// Override a key of the scene, such as object.wall.fracture.pieces=500
    #[arg(long = "set", value_name = "KEY=VALUE")]
    overrides: Vec<String>,
    /// Refuse meshes that need repairs
    #[arg(long)]
    strict: bool,
    /// Keep this cache's frames up to --at, and continue from there with the scene as it is now
    #[arg(long, value_name = "CACHE", requires = "at")]
    from: Option<PathBuf>,
    /// The last frame to keep, counted from 0
    #[arg(long, value_name = "FRAME", requires = "from")]
    at: Option<u32>,
    /// Cut and simulate everything again, and reuse nothing from earlier bakes
    #[arg(long, conflicts_with = "resume")]
    fresh: bool,
    #[command(flatten)]
    resuming: ResumeOptions,
    /// Bake only the Nth element that the scene places, counted from 1
    #[arg(long, value_name = "N", conflicts_with = "from", value_parser = clap::value_parser!(u32).range(1..))]
    element: Option<u32>,
    /// Do not draw a contact sheet
    #[arg(long)]
    no_sheet: bool,
}

#[derive(Args)]
pub struct ResumeOptions {
    /// Continue a stopped bake from its last checkpoint, or extend a shot
    #[arg(long)]
    resume: bool,
    /// Frames between checkpoints, or 0 for none
    #[arg(long, value_name = "FRAMES", default_value_t = 50)]
    checkpoint_every: u32,
}

impl ResumeOptions {
    pub fn options(&self) -> Options {
        Options {
            resume: self.resume,
            checkpoint_every: self.checkpoint_every,
            ..Options::default()
        }
    }
}

pub fn run(arguments: Arguments, global: &Global) -> Result<Report> {
    let mut scene = Scene::read(&arguments.scene, &arguments.overrides)?;
    if arguments.strict {
        scene.forbid_repairs();
    }
    let terminal = TerminalMonitor::default();
    let approved = arguments
        .from
        .zip(arguments.at)
        .map(|(path, at)| ApprovedFrames::open(&path, at, &scene));
    let approved = approved.transpose()?;
    let folder = match (&arguments.output, &approved) {
        (Some(named), _) => named.clone(),
        (None, Some(approved)) => next_cache(&scene.path, approved, arguments.resuming.resume),
        (None, None) => default_cache(&scene.path),
    };
    scene.dependencies()?;
    check_not_input(&folder.join(CONTACT_SHEET))?;
    let processor = arguments.backend.processor(global)?;
    let options = Options {
        fresh: arguments.fresh,
        replaces_any_scene: arguments.output.is_some(),
        approved,
        ..arguments.resuming.options()
    };
    if let Some(number) = arguments.element {
        let sources = &scene.library.sources;
        let source = sources.get(number as usize - 1).ok_or_else(|| {
            Error::in_file(
                &arguments.scene,
                format!("it has {}", counted(sources.len(), "element")),
            )
        })?;
        let summary =
            bake_element(&scene, source, &folder, &processor, &options, &terminal)?.summary()?;
        return Ok(Report::new(json!(summary), summary.to_string()));
    }
    let Baked {
        summary,
        debris_time,
    } = bake(&scene, &folder, &processor, &options, &terminal)?;
    terminal.begin("drawing", None);
    let sheet = (!arguments.no_sheet)
        .then(|| write_contact_sheet(&folder))
        .transpose()?;

    let mut text = format!("{summary}\ncache     {}\n", folder.display());
    if let Some(sheet) = &sheet {
        text += &format!("picture   {}\n", sheet.display());
    }
    let mut json = json!(summary);
    json["debris_seconds"] = json!(debris_time.as_secs_f64());
    json["cache"] = json!(folder.to_string_lossy());
    json["contact_sheet"] = json!(sheet.as_deref().map(Path::to_string_lossy));
    Ok(Report::new(json, text))
}

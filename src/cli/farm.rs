//! `spalt farm`.

use std::path::{Path, PathBuf, absolute};

use clap::{Args, Parser};
use serde_json::{Value, json};

use super::{CommandLine, Global, Report, values::number_within};
use crate::{
    base::{
        error::{Error, Result},
        input::protect,
        output::write_bytes,
        paths::{extension, folder_of},
        text::counted,
    },
    pipeline::{
        farm::{Job, Outputs, ShotRequest},
        wedge::Axis,
    },
    town::map::{Map, Units},
};

#[derive(Args)]
pub struct Arguments {
    /// A scene .toml, or a map for `spalt damage`
    input: PathBuf,
    /// The job to write: .json or .yaml for Open Job Description, .sh or .sbatch for Slurm
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// The folder for the results, which all machines must be able to reach [default: `out` beside
    /// the job]
    #[arg(long, value_name = "DIR")]
    into: Option<PathBuf>,
    /// The spalt program on the farm's machines [default: this one]
    #[arg(long, value_name = "PROGRAM")]
    spalt: Option<String>,
    /// Cores per task [default: by the step and the size of the scene]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    cores: Option<u16>,
    /// Memory per task [default: by the step and the size of the scene]
    #[arg(long, value_name = "GIB", value_parser = |text: &str| number_within(text, 0.1, 1e5))]
    memory: Option<f64>,
    /// The back end of every task. The two give different frames.
    #[arg(long, default_value = "cpu", value_parser = ["cpu", "gpu"], help_heading = "For a scene")]
    backend: String,
    /// Override a key of the scene
    #[arg(long = "set", value_name = "KEY=VALUE", help_heading = "For a scene")]
    overrides: Vec<String>,
    /// Bake wedges, as `spalt wedge` does
    #[arg(long = "vary", value_name = "KEY=VALUES", value_parser = Axis::parse, help_heading = "For a scene")]
    axes: Vec<Axis>,
    /// Render each bake to this file in the results folder, such as frames/####.png
    #[arg(long, value_name = "FILE", help_heading = "For a scene")]
    render: Vec<PathBuf>,
    /// Export each bake to this file in the results folder, such as shot.usdc or mesh.####.ply
    #[arg(long, value_name = "FILE", help_heading = "For a scene")]
    export: Vec<PathBuf>,
    /// Frames per task, for a numbered sequence
    #[arg(long, value_name = "FRAMES", default_value_t = 24, value_parser = clap::value_parser!(u32).range(1..=1_000_000), help_heading = "For a scene")]
    chunk: u32,
    /// The number of tasks that share the structures
    #[arg(long, value_name = "N", default_value_t = 8, value_parser = clap::value_parser!(u16).range(1..=1000), help_heading = "For a map")]
    parts: u16,
    /// Options to pass to `spalt damage`
    #[arg(last = true, value_name = "OPTIONS", help_heading = "For a map")]
    damage: Vec<String>,
}

pub fn run(arguments: Arguments, global: &Global) -> Result<Report> {
    let output = &arguments.output;
    let is_slurm = match extension(output).as_str() {
        "json" | "yaml" | "yml" => false,
        "sh" | "sbatch" | "slurm" => true,
        _ => {
            return Err(Error::in_file(
                output,
                "end the name in .json or .yaml for Open Job Description, or in .sh for Slurm",
            ));
        }
    };
    let (input, folder) = (
        job_path(&arguments.input)?,
        job_path(
            &arguments
                .into
                .clone()
                .unwrap_or_else(|| folder_of(output).join("out")),
        )?,
    );
    let mut job = if extension(&input) == "toml" {
        arguments.of_shot(&input, &folder, global)?
    } else {
        arguments.of_town(&input, &folder)?
    };
    for resources in job.steps.iter_mut().map(|step| &mut step.resources) {
        resources.cores = arguments.cores.map_or(resources.cores, u32::from);
        resources.mebibytes = arguments.memory.map_or(resources.mebibytes, |gibibytes| {
            (gibibytes * 1024.0).ceil() as u64
        });
    }
    job.paths.iter().for_each(|own| protect(&own.path));
    let own = || std::env::current_exe().map_or("spalt".into(), |path| path.display().to_string());
    let spalt = arguments.spalt.clone().unwrap_or_else(own);
    if !is_slurm && job.has_control_characters() {
        return Err(Error::input(
            "Open Job Description takes no line break or tab in an argument",
        ));
    }
    write_bytes(
        output,
        if is_slurm {
            job.slurm(&spalt)
        } else {
            job.openjd(&spalt, folder_of(&job_path(output)?))
        }
        .as_bytes(),
    )?;
    let lines = job
        .steps
        .iter()
        .map(|step| format!("{:<12}{}\n", step.name, counted(step.tasks(), "task")));
    let text = format!(
        "{}results     {}\nstart it with `{} {}`",
        String::from_iter(lines),
        folder.display(),
        if is_slurm { "bash" } else { "openjd run" },
        output.display()
    );
    let steps = job
        .steps
        .iter()
        .map(|step| json!({ "name": step.name, "tasks": step.tasks(), "after": step.depends_on }));
    Ok(Report::new(
        json!({ "job": output.to_string_lossy(), "results": folder.to_string_lossy(), "steps": Value::from_iter(steps) }),
        text,
    ))
}

/// An absolute path, since tasks run in working folders of their own.
fn job_path(path: &Path) -> Result<PathBuf> {
    absolute(path)
        .ok()
        .filter(|path| path.to_str().is_some())
        .ok_or_else(|| Error::in_file(path, "a job needs paths that are valid UTF-8"))
}

impl Arguments {
    fn of_shot(&self, scene: &Path, folder: &Path, global: &Global) -> Result<Job> {
        if !self.damage.is_empty() {
            return Err(Error::in_file(scene, "options after -- are for a map"));
        }
        let files = Vec::from_iter(
            [("render", &self.render), ("export", &self.export)]
                .into_iter()
                .flat_map(|(verb, files)| files.iter().map(move |file| (verb, file.as_path()))),
        );
        if let Some((verb, file)) = files
            .iter()
            .find(|(_, file)| file.is_absolute() || file.extension().is_none())
        {
            return Err(Error::in_file(
                file,
                format!(
                    "--{verb} takes a file's name, with its extension, within the folder of --into"
                ),
            ));
        }
        let adapter = global
            .adapter
            .iter()
            .map(|name| format!("--adapter={name}"));
        let shot = ShotRequest {
            scene,
            folder,
            axes: &self.axes,
            needs_gpu: self.backend == "gpu",
            overrides: &self.overrides,
            backend_options: adapter
                .chain([format!("--backend={}", self.backend)])
                .collect(),
        };
        Job::of_shot(
            &shot,
            &Outputs {
                files,
                chunk: self.chunk,
            },
        )
    }

    fn of_town(&self, map: &Path, folder: &Path) -> Result<Job> {
        if !(self.overrides.is_empty()
            && self.axes.is_empty()
            && self.render.is_empty()
            && self.export.is_empty())
        {
            return Err(Error::in_file(
                map,
                "--set, --vary, --render and --export are for a scene .toml",
            ));
        }
        let trial = ["spalt", "damage", "map", "-o", "out", "--gather=1"]
            .into_iter()
            .chain(self.damage.iter().map(String::as_str));
        CommandLine::try_parse_from(trial).map_err(|cause| {
            Error::input(format!(
                "after --: {}",
                cause
                    .to_string()
                    .lines()
                    .next()
                    .unwrap_or_default()
                    .trim_start_matches("error: ")
            ))
        })?;
        Map::read(map, Some(Units::Metres), None)?;
        let (mut options, mut files, mut given) = (Vec::new(), Vec::new(), self.damage.iter());
        while let Some(option) = given.next() {
            let (name, value) = option
                .split_once('=')
                .map_or((option.as_str(), None), |(name, value)| (name, Some(value)));
            if ["--elevation", "--templates"].contains(&name) {
                let path = value.or_else(|| given.next().map(String::as_str));
                files.push((name, job_path(path.unwrap_or_default().as_ref())?));
            } else {
                options.push(option.clone());
            }
        }
        Ok(Job::of_town(
            map,
            folder,
            self.parts.into(),
            &options,
            &files,
        ))
    }
}

//! The steps that make a shot, its wedges, or a town.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use super::{
    Argument, ArgumentPart, Job, JobPath, MAX_PARAMETER_VALUES, Step,
    resources::{Resources, SceneSize},
};
use crate::{
    base::{
        error::{Error, Result},
        paths::{folder_of, numbered, resolve},
    },
    cache::Cache,
    fracture::MAX_PIECES,
    pipeline::{
        bake::default_cache,
        wedge::{Axis, Wedge},
    },
    scene::Scene,
};

/// The first two of a job's paths.
const INPUT: ArgumentPart = ArgumentPart::Path(0);
const RESULTS: ArgumentPart = ArgumentPart::Path(1);
/// Open Job Description takes 50 parameters in all.
const MAX_LISTED_INPUTS: usize = 40;

/// A shot to be baked on a farm. Its paths are absolute.
pub struct ShotRequest<'a> {
    pub scene: &'a Path,
    pub folder: &'a Path,
    pub axes: &'a [Axis],
    pub overrides: &'a [String],
    /// The options that pin the back end.
    pub backend_options: Vec<String>,
    pub needs_gpu: bool,
}

/// The renders and exports to make of each cache.
pub struct Outputs<'a> {
    /// Each output's subcommand and file name.
    pub files: Vec<(&'static str, &'a Path)>,
    /// Frames of a sequence per task.
    pub chunk: u32,
}

fn text(text: impl ToString) -> Argument {
    vec![ArgumentPart::Text(text.to_string())]
}

fn arguments<T: ToString>(all: impl IntoIterator<Item = T>) -> Vec<Argument> {
    all.into_iter().map(text).collect()
}

/// An argument of the form `NAME=VALUE`.
fn option(name: &str, value: ArgumentPart) -> Argument {
    vec![ArgumentPart::Text(format!("{name}=")), value]
}

fn numbers(count: usize) -> Vec<String> {
    (1..=count).map(|number| number.to_string()).collect()
}

/// A path inside the results folder.
fn in_results(name: impl AsRef<Path>) -> Argument {
    vec![
        RESULTS,
        ArgumentPart::Text(format!("/{}", name.as_ref().display())),
    ]
}

fn bytes_of(files: &[&Path]) -> u64 {
    files
        .iter()
        .filter_map(|file| file.metadata().ok())
        .map(|found| found.len())
        .sum()
}

/// The size of a scene with all of its instances, and that of its largest element.
fn sizes(scene: &Scene) -> Result<[SceneSize; 2]> {
    let (mut pieces, mut largest) = (scene.pieces_asked_for(), SceneSize::default());
    for (source, copies) in scene.library.sources.iter().zip(scene.library.copies()) {
        let baked = source
            .cache
            .as_ref()
            .and_then(|cache| Cache::open(cache).ok());
        let own = match (baked, &source.scene) {
            (Some(cache), _) => SceneSize {
                pieces: cache.shot.pieces.len() as u64,
                input_bytes: 0,
            },
            (None, Some(path)) => sizes(&Scene::read(path, &source.overrides)?)?[0],
            (None, None) => SceneSize::default(),
        };
        pieces += copies * own.pieces;
        largest = largest.max(own);
    }
    let input_bytes = bytes_of(&Vec::from_iter(scene.files.values().map(PathBuf::as_path)));
    Ok([
        SceneSize {
            pieces: pieces.min(MAX_PIECES as u64),
            input_bytes,
        }
        .max(largest),
        largest,
    ])
}

impl Job {
    fn new(kind: &str, input: &Path, results: &Path) -> Self {
        let mut job = Self {
            name: format!("spalt {}", input.file_stem().unwrap_or_default().display()),
            steps: Vec::new(),
            paths: Vec::new(),
        };
        job.add_input(kind, input);
        job.paths.push(JobPath {
            name: "Results".into(),
            path: results.to_owned(),
            is_output: true,
        });
        job
    }

    fn add_input(&mut self, name: &str, path: &Path) -> ArgumentPart {
        self.paths.push(JobPath {
            name: name.into(),
            path: path.to_owned(),
            is_output: false,
        });
        ArgumentPart::Path(self.paths.len() - 1)
    }

    /// Adds a step that depends on the one before.
    fn add_step(
        &mut self,
        name: &str,
        resources: Resources,
        parameters: Vec<(&'static str, Vec<String>)>,
        command: Vec<Argument>,
    ) {
        let depends_on = self
            .steps
            .last()
            .map(|step| step.name.clone())
            .into_iter()
            .collect();
        self.steps.push(Step {
            name: name.to_owned(),
            depends_on,
            parameters,
            command,
            resources,
        });
    }

    /// `options` are those of `spalt damage`, and `files` those of its options that name a file.
    pub fn of_town(
        map: &Path,
        folder: &Path,
        parts: usize,
        options: &[String],
        files: &[(&str, PathBuf)],
    ) -> Self {
        let mut job = Self::new("Map", map, folder);
        let mut common = [
            vec![text("damage"), vec![INPUT], text("-o"), vec![RESULTS]],
            arguments(options),
        ]
        .concat();
        for (number, (name, path)) in (1..).zip(files) {
            common.push(option(name, job.add_input(&format!("Input{number}"), path)));
        }
        let inputs = Vec::from_iter(files.iter().map(|file| file.1.as_path()).chain([map]));
        // Each thread makes one structure at a time, and writes it at once.
        let size = SceneSize {
            pieces: 0,
            input_bytes: bytes_of(&inputs),
        };
        let part = vec![
            ArgumentPart::Text("--part=".into()),
            ArgumentPart::Parameter("Part"),
            ArgumentPart::Text(format!("/{parts}")),
        ];
        job.add_step(
            "structures",
            size.playback(),
            vec![("Part", numbers(parts))],
            [common.clone(), vec![part]].concat(),
        );
        job.add_step(
            "manifest",
            Resources {
                cores: 1,
                ..size.playback()
            },
            Vec::new(),
            [common, arguments([format!("--gather={parts}")])].concat(),
        );
        job
    }

    pub fn of_shot(shot: &ShotRequest, outputs: &Outputs) -> Result<Self> {
        let (mut job, wedges) = (
            Self::new("Scene", shot.scene, shot.folder),
            Wedge::all(shot.axes, shot.overrides)?,
        );
        let mut by_length = BTreeMap::<u32, Vec<String>>::new();
        let (mut inputs, mut size, mut element_size) =
            (BTreeSet::new(), SceneSize::default(), SceneSize::default());
        for wedge in &wedges {
            let scene = wedge.scene(shot.scene)?;
            by_length
                .entry(scene.frames)
                .or_default()
                .push(wedge.label());
            inputs.extend(
                scene
                    .dependencies()?
                    .paths()
                    .into_iter()
                    .skip(1)
                    .map(resolve),
            );
            let [own, element] = sizes(&scene)?;
            (size, element_size) = (size.max(own), element_size.max(element));
        }
        if inputs.len() > MAX_LISTED_INPUTS {
            inputs = inputs
                .iter()
                .map(|file| folder_of(file).to_owned())
                .collect();
        }
        // No command names these, but a farm that sends files to its machines needs the list.
        for (number, input) in (1..=MAX_LISTED_INPUTS).zip(&inputs) {
            job.add_input(&format!("Input{number}"), input);
        }
        job.add_bakes(shot, &wedges, size, element_size)?;
        job.add_outputs(shot, outputs, &by_length, size);
        match job
            .steps
            .iter()
            .find(|step| step.tasks() > MAX_PARAMETER_VALUES)
        {
            Some(step) => Err(Error::input(format!(
                "step {} would have {} tasks, and {MAX_PARAMETER_VALUES} is the most; raise --chunk, or vary less",
                step.name,
                step.tasks()
            ))),
            None => Ok(job),
        }
    }

    fn add_bakes(
        &mut self,
        shot: &ShotRequest,
        wedges: &[Wedge],
        size: SceneSize,
        element_size: SceneSize,
    ) -> Result<()> {
        let elements = wedges[0].scene(shot.scene)?.library.sources.len();
        if elements > 0 {
            let element = option("--element", ArgumentPart::Parameter("Element"));
            self.add_step(
                "elements",
                element_size.bake(shot.needs_gpu),
                vec![("Element", numbers(elements))],
                [
                    shot.command("bake", shot.cache(), &wedges[0].overrides),
                    vec![element],
                ]
                .concat(),
            );
        }
        if shot.axes.is_empty() {
            self.add_step(
                "bake",
                size.bake(shot.needs_gpu),
                Vec::new(),
                shot.command("bake", shot.cache(), shot.overrides),
            );
        } else {
            let only = |part: ArgumentPart| {
                [
                    shot.command("wedge", vec![RESULTS], shot.overrides),
                    arguments(shot.axes.iter().map(|axis| format!("--vary={}", axis.text))),
                    vec![option("--only", part)],
                ]
                .concat()
            };
            self.add_step(
                "shared",
                size.bake(shot.needs_gpu),
                Vec::new(),
                only(ArgumentPart::Text("shared".into())),
            );
            self.add_step(
                "bake",
                size.bake(shot.needs_gpu),
                vec![("Wedge", wedges.iter().map(Wedge::label).collect())],
                only(ArgumentPart::Parameter("Wedge")),
            );
            self.add_step(
                "sheet",
                size.playback(),
                Vec::new(),
                only(ArgumentPart::Text("sheet".into())),
            );
        }
        Ok(())
    }

    /// `by_length` has the wedges' labels by their numbers of frames.
    fn add_outputs(
        &mut self,
        shot: &ShotRequest,
        outputs: &Outputs,
        by_length: &BTreeMap<u32, Vec<String>>,
        size: SceneSize,
    ) {
        for (&(subcommand, file), (&frames, labels)) in outputs
            .files
            .iter()
            .flat_map(|file| by_length.iter().map(move |group| (file, group)))
        {
            let mut step = shot.output(subcommand, file, labels, size.playback());
            step.name += &format!(
                "_{}",
                self.steps
                    .iter()
                    .filter(|other| other.name.starts_with(subcommand))
                    .count()
                    + 1
            );
            if numbered(file, 0).is_some() {
                let ranges = (0..=frames)
                    .step_by(outputs.chunk as usize)
                    .map(|first| format!("{first}-{}", frames.min(first + outputs.chunk - 1)));
                step.parameters.push(("Frames", ranges.collect()));
                step.command
                    .push(option("--frames", ArgumentPart::Parameter("Frames")));
            }
            self.steps.push(step);
        }
    }
}

impl ShotRequest<'_> {
    fn cache(&self) -> Argument {
        in_results(default_cache(self.scene))
    }

    /// A baking command. It has `--resume`, so a pre-empted task restarts from its checkpoint.
    fn command(&self, subcommand: &str, output: Argument, overrides: &[String]) -> Vec<Argument> {
        [
            vec![
                text(subcommand),
                vec![INPUT],
                text("-o"),
                output,
                text("--resume"),
            ],
            arguments(&self.backend_options),
            arguments(overrides.iter().map(|setting| format!("--set={setting}"))),
        ]
        .concat()
    }

    /// The step that makes one output, for each of the wedges with these labels if there are any.
    fn output(
        &self,
        subcommand: &str,
        file: &Path,
        labels: &[String],
        resources: Resources,
    ) -> Step {
        let of_wedge = |rest: String| {
            [
                in_results("wedge-"),
                vec![ArgumentPart::Parameter("Wedge"), ArgumentPart::Text(rest)],
            ]
            .concat()
        };
        let (cache, file, parameters) = match self.axes {
            [] => (self.cache(), in_results(file), Vec::new()),
            _ => (
                of_wedge(".spalt".into()),
                of_wedge(format!("/{}", file.display())),
                vec![("Wedge", labels.to_vec())],
            ),
        };
        Step {
            name: subcommand.to_owned(),
            depends_on: vec!["bake".into()],
            resources,
            parameters,
            command: vec![text(subcommand), cache, text("-o"), file],
        }
    }
}

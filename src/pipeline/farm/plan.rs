//! The steps that make a shot, its wedges, or a town.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use super::{Job, MAX_VALUES, Part, Step, Word};
use crate::{
    base::{
        error::{Error, Result},
        output::numbered,
    },
    pipeline::wedge::{Axis, Wedge},
};

/// Paths are absolute.
pub struct Shot<'a> {
    pub scene: &'a Path,
    pub folder: &'a Path,
    pub axes: &'a [Axis],
    pub overrides: &'a [String],
    /// The options that pin the back end.
    pub machine: Vec<String>,
}

/// What is made of each cache.
pub struct Outputs<'a> {
    /// Each as a subcommand and a file's name.
    pub files: Vec<(&'static str, &'a Path)>,
    /// The frames of a sequence in one task.
    pub chunk: u32,
}

fn text(text: impl ToString) -> Word {
    vec![Part::Text(text.to_string())]
}

fn words<T: ToString>(all: impl IntoIterator<Item = T>) -> Vec<Word> {
    all.into_iter().map(text).collect()
}

/// `NAME=VALUE`.
fn option(name: &str, value: Part) -> Word {
    vec![Part::Text(format!("{name}=")), value]
}

fn numbers(count: usize) -> Vec<String> {
    (1..=count).map(|number| number.to_string()).collect()
}

impl Job {
    fn new(input: &Path) -> Self {
        Self {
            name: format!("spalt {}", input.file_stem().unwrap_or_default().display()),
            steps: Vec::new(),
        }
    }

    /// It waits for the step before.
    fn then(
        &mut self,
        name: &str,
        parameters: Vec<(&'static str, Vec<String>)>,
        command: Vec<Word>,
    ) {
        let after = self
            .steps
            .last()
            .map(|step| step.name.clone())
            .into_iter()
            .collect();
        self.steps.push(Step {
            name: name.to_owned(),
            after,
            parameters,
            command,
        });
    }

    /// `options` are those of `spalt damage`.
    pub fn of_town(map: &Path, folder: &Path, parts: usize, options: &[String]) -> Self {
        let (mut job, common) = (
            Self::new(map),
            [
                words([
                    "damage",
                    &map.to_string_lossy(),
                    "-o",
                    &folder.to_string_lossy(),
                ]),
                words(options),
            ]
            .concat(),
        );
        let part = vec![
            Part::Text("--part=".into()),
            Part::Parameter("Part"),
            Part::Text(format!("/{parts}")),
        ];
        job.then(
            "structures",
            vec![("Part", numbers(parts))],
            [common.clone(), vec![part]].concat(),
        );
        job.then(
            "manifest",
            Vec::new(),
            [common, words([format!("--gather={parts}")])].concat(),
        );
        job
    }

    pub fn of_shot(shot: &Shot, outputs: &Outputs) -> Result<Self> {
        let (mut job, wedges) = (
            Self::new(shot.scene),
            Wedge::all(shot.axes, shot.overrides)?,
        );
        let mut by_length = BTreeMap::<u32, Vec<String>>::new();
        for wedge in &wedges {
            by_length
                .entry(wedge.scene(shot.scene)?.frames)
                .or_default()
                .push(wedge.label());
        }
        job.add_bakes(shot, &wedges)?;
        job.add_outputs(shot, outputs, &by_length);
        match job.steps.iter().find(|step| step.tasks() > MAX_VALUES) {
            Some(step) => Err(Error::input(format!(
                "step {} would have {} tasks, and {MAX_VALUES} is the most; raise --chunk, or vary less",
                step.name,
                step.tasks()
            ))),
            None => Ok(job),
        }
    }

    fn add_bakes(&mut self, shot: &Shot, wedges: &[Wedge]) -> Result<()> {
        let elements = wedges[0].scene(shot.scene)?.library.sources.len();
        if elements > 0 {
            let element = option("--element", Part::Parameter("Element"));
            self.then(
                "elements",
                vec![("Element", numbers(elements))],
                [
                    shot.command("bake", &shot.cache(), &wedges[0].overrides),
                    vec![element],
                ]
                .concat(),
            );
        }
        if shot.axes.is_empty() {
            self.then(
                "bake",
                Vec::new(),
                shot.command("bake", &shot.cache(), shot.overrides),
            );
        } else {
            let only = |part: Part| {
                [
                    shot.command("wedge", shot.folder, shot.overrides),
                    words(shot.axes.iter().map(|axis| format!("--vary={}", axis.text))),
                    vec![option("--only", part)],
                ]
                .concat()
            };
            self.then("shared", Vec::new(), only(Part::Text("shared".into())));
            self.then(
                "bake",
                vec![("Wedge", wedges.iter().map(Wedge::label).collect())],
                only(Part::Parameter("Wedge")),
            );
            self.then("sheet", Vec::new(), only(Part::Text("sheet".into())));
        }
        Ok(())
    }

    /// `by_length` has the wedges' labels by their numbers of frames.
    fn add_outputs(
        &mut self,
        shot: &Shot,
        outputs: &Outputs,
        by_length: &BTreeMap<u32, Vec<String>>,
    ) {
        for (&(verb, file), (&frames, labels)) in outputs
            .files
            .iter()
            .flat_map(|file| by_length.iter().map(move |group| (file, group)))
        {
            let mut step = shot.output(verb, file, labels);
            step.name += &format!(
                "_{}",
                self.steps
                    .iter()
                    .filter(|other| other.name.starts_with(verb))
                    .count()
                    + 1
            );
            if numbered(file, 0).is_some() {
                let ranges = (0..=frames)
                    .step_by(outputs.chunk as usize)
                    .map(|first| format!("{first}-{}", frames.min(first + outputs.chunk - 1)));
                step.parameters.push(("Frames", ranges.collect()));
                step.command
                    .push(option("--frames", Part::Parameter("Frames")));
            }
            self.steps.push(step);
        }
    }
}

impl Shot<'_> {
    fn cache(&self) -> PathBuf {
        self.folder
            .join(self.scene.file_name().unwrap_or_default())
            .with_extension("spalt")
    }

    /// A task that is pre-empted and run again goes on from its checkpoint.
    fn command(&self, verb: &str, output: &Path, overrides: &[String]) -> Vec<Word> {
        let head = [
            verb,
            &self.scene.to_string_lossy(),
            "-o",
            &output.to_string_lossy(),
            "--resume",
        ]
        .map(text);
        [
            head.to_vec(),
            words(&self.machine),
            words(overrides.iter().map(|setting| format!("--set={setting}"))),
        ]
        .concat()
    }

    /// For the wedges with these labels, if there are any.
    fn output(&self, verb: &str, file: &Path, labels: &[String]) -> Step {
        let of_wedge = |rest: String| {
            vec![
                Part::Text(self.folder.join("wedge-").display().to_string()),
                Part::Parameter("Wedge"),
                Part::Text(rest),
            ]
        };
        let (cache, file, parameters) = match self.axes {
            [] => (
                text(self.cache().display()),
                text(self.folder.join(file).display()),
                Vec::new(),
            ),
            _ => (
                of_wedge(".spalt".into()),
                of_wedge(format!("/{}", file.display())),
                vec![("Wedge", labels.to_vec())],
            ),
        };
        Step {
            name: verb.to_owned(),
            after: vec!["bake".into()],
            parameters,
            command: vec![text(verb), cache, text("-o"), file],
        }
    }
}

//! Render farm jobs: steps of commands with dependencies, for the farm's own scheduler to run.

mod openjd;
mod plan;
mod resources;
mod slurm;

use std::path::PathBuf;

pub use plan::{Outputs, ShotRequest};
use resources::Resources;

/// The most values of one task parameter that a scheduler takes.
const MAX_PARAMETER_VALUES: usize = 1000;

pub struct Job {
    pub name: String,
    /// The steps, each after those that it depends on.
    pub steps: Vec<Step>,
    pub paths: Vec<JobPath>,
}

/// A file or folder that the tasks use. A farm may have it mounted elsewhere on each machine.
pub struct JobPath {
    pub name: String,
    /// The absolute path.
    pub path: PathBuf,
    pub is_output: bool,
}

/// One command, run once for each combination of its parameters' values.
pub struct Step {
    pub name: String,
    pub depends_on: Vec<String>,
    /// The task parameters, whose values are only digits and hyphens.
    pub parameters: Vec<(&'static str, Vec<String>)>,
    pub command: Vec<Argument>,
    pub resources: Resources,
}

/// A command-line argument, as the parts that are joined to make it.
pub type Argument = Vec<ArgumentPart>;

#[derive(Clone)]
pub enum ArgumentPart {
    Text(String),
    Parameter(&'static str),
    /// An index into `Job::paths`.
    Path(usize),
}

impl Job {
    pub fn has_control_characters(&self) -> bool {
        let mut parts = self.steps.iter().flat_map(|step| &step.command).flatten();
        parts
            .any(|part| matches!(part, ArgumentPart::Text(text) if text.contains(char::is_control)))
            || self
                .paths
                .iter()
                .any(|own| own.path.to_string_lossy().contains(char::is_control))
    }
}

impl Step {
    pub fn tasks(&self) -> usize {
        self.parameters
            .iter()
            .map(|parameter| parameter.1.len())
            .product()
    }
}

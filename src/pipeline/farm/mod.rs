//! Work as steps of commands that wait for each other, for a farm's own scheduler to run.

mod openjd;
mod plan;
mod resources;
mod slurm;

use std::path::PathBuf;

pub use plan::{Outputs, Shot};
use resources::Resources;

/// A scheduler takes no more values of one parameter.
const MAX_VALUES: usize = 1000;

pub struct Job {
    pub name: String,
    /// Each comes after those that it waits for.
    pub steps: Vec<Step>,
    pub paths: Vec<JobPath>,
}

/// A file or folder that the tasks use. A farm may have it mounted elsewhere on each machine.
pub struct JobPath {
    pub name: String,
    /// Absolute.
    pub path: PathBuf,
    pub is_output: bool,
}

/// One command, run once for each combination of its parameters' values.
pub struct Step {
    pub name: String,
    pub after: Vec<String>,
    /// Their values are only digits and hyphens.
    pub parameters: Vec<(&'static str, Vec<String>)>,
    pub command: Vec<Word>,
    pub resources: Resources,
}

/// An argument, in its parts.
pub type Word = Vec<Part>;

#[derive(Clone)]
pub enum Part {
    Text(String),
    Parameter(&'static str),
    /// A place in `Job::paths`.
    Path(usize),
}

impl Job {
    pub fn has_control_characters(&self) -> bool {
        let mut parts = self.steps.iter().flat_map(|step| &step.command).flatten();
        parts.any(|part| matches!(part, Part::Text(text) if text.contains(char::is_control)))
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

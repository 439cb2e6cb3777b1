//! A job as a shell script that submits itself to Slurm, as one array a step.

use super::{Job, Part, Step, Word};

const HEAD: &str = "#!/usr/bin/env bash
# Run this to submit the job. Its arguments go to each sbatch, as in --partition=gpu --gpus=1.
set -euo pipefail
";

impl Job {
    pub fn slurm(&self, spalt: &str) -> String {
        let tasks = String::from_iter(self.steps.iter().map(task));
        let submissions =
            String::from_iter(self.steps.iter().map(|step| submission(step, &self.name)));
        format!(
            "{HEAD}spalt={}\n\nif [ \"${{1:-}}\" = task ]; then\n  index=$SLURM_ARRAY_TASK_ID\n  case $2 in\n{tasks}  esac\n  exit 2\nfi\n\n{submissions}",
            quoted(spalt)
        )
    }
}

fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

fn argument(word: &Word) -> String {
    let part = |part: &Part| match part {
        Part::Text(text) => quoted(text),
        Part::Parameter(name) => format!("\"${}\"", name.to_lowercase()),
    };
    word.iter().map(part).collect()
}

fn task(step: &Step) -> String {
    let (mut text, mut period) = (format!("    {})\n", step.name), step.tasks());
    for (name, values) in &step.parameters {
        period /= values.len();
        text += &format!(
            "      values=({})\n      {}=${{values[index / {period} % {}]}}\n",
            values.join(" "),
            name.to_lowercase(),
            values.len()
        );
    }
    text + &format!(
        "      exec \"$spalt\" {} ;;\n",
        Vec::from_iter(step.command.iter().map(argument)).join(" ")
    )
}

fn submission(step: &Step, job: &str) -> String {
    // On a cluster of clusters, sbatch prints a name after the id.
    let ids = String::from_iter(step.after.iter().map(|name| format!(":${{id_{name}%%;*}}")));
    let dependency = if ids.is_empty() {
        ids
    } else {
        format!(" --kill-on-invalid-dep=yes \"--dependency=afterok{ids}\"")
    };
    let (name, last) = (&step.name, step.tasks() - 1);
    format!(
        "id_{name}=$(sbatch --parsable --requeue --job-name={} --array=0-{last}{dependency} \"$@\" \"$0\" task {name})\necho \"{name} $id_{name}\"\n",
        quoted(&format!("{job} {name}"))
    )
}

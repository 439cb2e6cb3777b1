//! A job as a shell script that submits itself to Slurm, as one job array per step.

use super::{Argument, ArgumentPart, Job, JobPath, Resources, Step};

const HEAD: &str = "#!/usr/bin/env bash
# Run this to submit the job. Its arguments go to each sbatch, as in --account=show --time=4:00:00.
# Those after -- go only to the steps that need a GPU, as in -- --partition=gpu.
set -euo pipefail
";

/// Shell code that divides the script's arguments at `--`.
const OPTIONS: &str = r#"options=()
while [ $# -gt 0 ] && [ "$1" != -- ]; do options+=("$1"); shift; done
[ $# = 0 ] || shift
"#;

impl Job {
    pub fn slurm(&self, spalt: &str) -> String {
        let tasks = String::from_iter(self.steps.iter().map(|step| task(step, &self.paths)));
        let submissions =
            String::from_iter(self.steps.iter().map(|step| submission(step, &self.name)));
        format!(
            "{HEAD}spalt={}\n\nif [ \"${{1:-}}\" = task ]; then\n  index=$SLURM_ARRAY_TASK_ID\n  case $2 in\n{tasks}  esac\n  exit 2\nfi\n\n{OPTIONS}{submissions}",
            quoted(spalt)
        )
    }
}

fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

fn argument(word: &Argument, paths: &[JobPath]) -> String {
    let part = |part: &ArgumentPart| match part {
        ArgumentPart::Text(text) => quoted(text),
        ArgumentPart::Path(index) => quoted(&paths[*index].path.to_string_lossy()),
        ArgumentPart::Parameter(name) => format!("\"${}\"", name.to_lowercase()),
    };
    word.iter().map(part).collect()
}

fn task(step: &Step, paths: &[JobPath]) -> String {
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
        "      exec \"$spalt\" {} ${{SLURM_CPUS_PER_TASK:+\"--threads=$SLURM_CPUS_PER_TASK\"}} ;;\n",
        Vec::from_iter(step.command.iter().map(|word| argument(word, paths))).join(" ")
    )
}

fn submission(step: &Step, job: &str) -> String {
    // On a multi-cluster system, sbatch prints the cluster's name after the id.
    let ids = String::from_iter(
        step.depends_on
            .iter()
            .map(|name| format!(":${{id_{name}%%;*}}")),
    );
    let dependency = if ids.is_empty() {
        ids
    } else {
        format!(" --kill-on-invalid-dep=yes \"--dependency=afterok{ids}\"")
    };
    let Resources {
        cores,
        mebibytes,
        needs_gpu,
    } = step.resources;
    let [gpu, gpu_options] = [" --gpus=1", " \"$@\""].map(|text| if needs_gpu { text } else { "" });
    let (name, last) = (&step.name, step.tasks() - 1);
    format!(
        "id_{name}=$(sbatch --parsable --requeue --job-name={} --array=0-{last}{dependency} --cpus-per-task={cores} --mem={mebibytes}M{gpu} ${{options[@]+\"${{options[@]}}\"}}{gpu_options} \"$0\" task {name})\necho \"{name} $id_{name}\"\n",
        quoted(&format!("{job} {name}"))
    )
}

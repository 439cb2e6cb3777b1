//! A job as an Open Job Description template. It is JSON, which is YAML too.

use std::{
    collections::BTreeSet,
    path::{Component, Path},
};

use serde_json::{Value, json};

use super::{Argument, ArgumentPart, Job, JobPath, Resources, Step};

/// Job parameters that stand for braces. The format has no escape for its own `{{ }}`, but it does
/// not look into a parameter's value.
const BRACES: [(char, &str); 2] = [('{', "OpenBrace"), ('}', "CloseBrace")];
const MAX_NAME_CHARS: usize = 100;

/// The time between SIGTERM and the kill, in which a task can finish a frame and save it.
const NOTICE_SECONDS: u32 = 120;

impl Job {
    /// The job's template. `folder` is where it will be written.
    pub fn openjd(&self, spalt: &str, folder: &Path) -> String {
        let text = |name: &str, default: String, description: &str| json!({ "name": name, "type": "STRING", "default": default, "description": description });
        let mut parameters = vec![text(
            "Spalt",
            spalt.into(),
            "The spalt program on the workers",
        )];
        let paths = Vec::from_iter(
            self.paths
                .iter()
                .map(|path| PathParameter::new(path, folder)),
        );
        parameters.extend(paths.iter().map(PathParameter::definition));
        parameters.extend(BRACES.map(|(brace, name)| {
            text(
                name,
                brace.into(),
                "It stands for that character in arguments. Leave it as it is.",
            )
        }));
        let template = json!({
            "specificationVersion": "jobtemplate-2023-09",
            "name": String::from_iter(self.name.chars().filter(|c| !"{}".contains(*c)).take(MAX_NAME_CHARS)),
            "parameterDefinitions": parameters,
            "steps": Value::from_iter(self.steps.iter().map(|own| step(own, &paths))),
        });
        format!("{template:#}\n")
    }
}

/// A farm maps PATH parameters to each worker's mounts. The default of a job's must lie under the
/// template's folder, so any other path is a STRING of the job, and a PATH of its tasks.
struct PathParameter<'a> {
    path: &'a JobPath,
    under_template: Option<String>,
}

impl<'a> PathParameter<'a> {
    fn new(path: &'a JobPath, template_folder: &Path) -> Self {
        let rest = path.path.strip_prefix(template_folder).ok();
        let rest = rest.filter(|rest| rest.components().all(|part| part != Component::ParentDir));
        let under_template = rest.map(|rest| Path::new(".").join(rest).to_string_lossy().into());
        Self {
            path,
            under_template,
        }
    }

    fn definition(&self) -> Value {
        let JobPath {
            name,
            path,
            is_output,
        } = self.path;
        match &self.under_template {
            Some(default) => json!({
                "name": name,
                "type": "PATH",
                "objectType": if path.is_file() { "FILE" } else { "DIRECTORY" },
                "dataFlow": if *is_output { "INOUT" } else { "IN" },
                "default": default,
            }),
            None => json!({ "name": name, "type": "STRING", "default": path.to_string_lossy() }),
        }
    }

    fn task_definition(&self) -> Option<Value> {
        let name = &self.path.name;
        let range = [format!("{{{{Param.{name}}}}}")];
        self.under_template
            .is_none()
            .then(|| json!({ "name": name, "type": "PATH", "range": range }))
    }

    fn reference(&self) -> String {
        let scope = if self.under_template.is_some() {
            ""
        } else {
            "Task."
        };
        format!("{{{{{scope}Param.{}}}}}", self.path.name)
    }
}

fn step(step: &Step, paths: &[PathParameter]) -> Value {
    let mut value = json!({ "name": step.name, "hostRequirements": requirements(step.resources) });
    if !step.depends_on.is_empty() {
        value["dependencies"] = step
            .depends_on
            .iter()
            .map(|name| json!({ "dependsOn": name }))
            .collect();
    }
    let varied = step
        .parameters
        .iter()
        .map(|(name, values)| json!({ "name": name, "type": "STRING", "range": values }));
    let mapped = step.command.iter().flatten().filter_map(|part| match part {
        ArgumentPart::Path(index) => Some(*index),
        _ => None,
    });
    let mapped = BTreeSet::from_iter(mapped)
        .into_iter()
        .filter_map(|index| paths[index].task_definition());
    let definitions = Vec::from_iter(varied.chain(mapped));
    if !definitions.is_empty() {
        value["parameterSpace"] = json!({ "taskParameterDefinitions": definitions });
    }
    value["script"]["actions"]["onRun"] = json!({
        "command": "{{Param.Spalt}}",
        "args": Vec::from_iter(step.command.iter().map(|word| argument(word, paths))),
        "cancelation": { "mode": "NOTIFY_THEN_TERMINATE", "notifyPeriodInSeconds": NOTICE_SECONDS },
    });
    value
}

fn requirements(resources: Resources) -> Value {
    let amounts = [
        ("vcpu", u64::from(resources.cores)),
        ("memory", resources.mebibytes),
        ("gpu", resources.needs_gpu.into()),
    ];
    let needed = amounts.into_iter().filter(|&(_, amount)| amount > 0);
    let entry = |(name, amount)| json!({ "name": format!("amount.worker.{name}"), "min": amount });
    json!({ "amounts": Value::from_iter(needed.map(entry)) })
}

fn argument(word: &Argument, paths: &[PathParameter]) -> String {
    let escaped = |c: char| {
        BRACES
            .iter()
            .find(|brace| brace.0 == c)
            .map_or(c.into(), |brace| format!("{{{{Param.{}}}}}", brace.1))
    };
    let part = |part: &ArgumentPart| match part {
        ArgumentPart::Text(text) => text.chars().map(escaped).collect(),
        ArgumentPart::Parameter(name) => format!("{{{{Task.Param.{name}}}}}"),
        ArgumentPart::Path(index) => paths[*index].reference(),
    };
    word.iter().map(part).collect()
}

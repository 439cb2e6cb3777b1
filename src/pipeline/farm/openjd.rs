//! A job as an Open Job Description template. It is JSON, which is YAML too.

use serde_json::{Value, json};

use super::{Job, Part, Step, Word};

/// The format has no escape for its own `{{ }}`, but it does not look into a parameter's value.
const BRACES: [(char, &str); 2] = [('{', "OpenBrace"), ('}', "CloseBrace")];
const MAX_LETTERS: usize = 100;

impl Job {
    pub fn openjd(&self, spalt: &str) -> String {
        let parameter = |name: &str, default: String, description: &str| json!({ "name": name, "type": "STRING", "default": default, "description": description });
        let braces = BRACES.map(|(brace, name)| {
            parameter(
                name,
                brace.into(),
                "It stands for that character in arguments. Leave it as it is.",
            )
        });
        let template = json!({
            "specificationVersion": "jobtemplate-2023-09",
            "name": String::from_iter(self.name.chars().filter(|c| !"{}".contains(*c)).take(MAX_LETTERS)),
            "parameterDefinitions": Value::from_iter([parameter("Spalt", spalt.into(), "The spalt program on the workers")].into_iter().chain(braces)),
            "steps": Value::from_iter(self.steps.iter().map(step)),
        });
        format!("{template:#}\n")
    }
}

fn step(step: &Step) -> Value {
    let mut value = json!({ "name": step.name });
    if !step.after.is_empty() {
        value["dependencies"] = step
            .after
            .iter()
            .map(|name| json!({ "dependsOn": name }))
            .collect();
    }
    if !step.parameters.is_empty() {
        let definitions = step
            .parameters
            .iter()
            .map(|(name, values)| json!({ "name": name, "type": "STRING", "range": values }));
        value["parameterSpace"] =
            json!({ "taskParameterDefinitions": Value::from_iter(definitions) });
    }
    value["script"] = json!({ "actions": { "onRun": { "command": "{{Param.Spalt}}", "args": Vec::from_iter(step.command.iter().map(argument)) } } });
    value
}

fn argument(word: &Word) -> String {
    let escaped = |c: char| {
        BRACES
            .iter()
            .find(|brace| brace.0 == c)
            .map_or(c.into(), |brace| format!("{{{{Param.{}}}}}", brace.1))
    };
    let part = |part: &Part| match part {
        Part::Text(text) => text.chars().map(escaped).collect(),
        Part::Parameter(name) => format!("{{{{Task.Param.{name}}}}}"),
    };
    word.iter().map(part).collect()
}

//! `spalt bench all`. Each benchmark gets a process of its own, so that its peak of memory is its
//! own, and one that is too large for the machine does not take the others with it.

use std::{
    path::Path,
    process::{Command, Output},
};

use serde_json::{Value, json};

use super::{Arguments, Benchmark, table, value_name};
use crate::{
    base::{
        error::{Error, Result},
        output::write_bytes,
    },
    cli::report::{Report, note},
    sim::Processor,
};

const SIZES: [(Benchmark, &[u32]); 6] = [
    (Benchmark::Pile, &[10_000, 30_000, 100_000, 300_000]),
    (Benchmark::Boxes, &[110_000, 510_000]),
    (Benchmark::Joints, &[100_000]),
    (Benchmark::Collapse, &[10_000, 100_000, 300_000]),
    (Benchmark::Idle, &[10_000]),
    (Benchmark::Fracture, &[500, 10_000, 300_000]),
];

pub fn run(arguments: &Arguments, processor: &Processor) -> Result<Report> {
    // A bad mesh or folder is better found now than in an hour.
    arguments.solid()?;
    let folder = arguments.output.as_deref().unwrap_or(Path::new(""));
    if arguments.output.is_none() {
        check_reports_are_ours()?;
    }
    let mut results = Vec::new();
    write_reports(folder, &results)?;
    for (name, sizes) in SIZES {
        let max_bodies = arguments.bodies.unwrap_or(u32::MAX);
        let mut sizes = Vec::from_iter(sizes.iter().map(|&size| size.min(max_bodies)));
        sizes.dedup();
        for bodies in sizes {
            note(format_args!("{} at {bodies}", value_name(name)));
            let output = command(name, bodies, arguments, processor)?.output();
            let output =
                output.map_err(|cause| Error::failure(format!("cannot start spalt: {cause}")))?;
            results.push(serde_json::from_slice(&output.stdout).unwrap_or_else(
                |_| json!({ "benchmark": value_name(name), "bodies": bodies, "error": error_message(&output) }),
            ));
            write_reports(folder, &results)?;
        }
    }
    let failed = results
        .iter()
        .filter(|result| result.get("error").is_some())
        .count();
    let [markdown, data] = ["bench.md", "bench.json"].map(|name| folder.join(name));
    let text = Vec::from_iter(results.iter().map(table::text)).join("\n");
    let text = format!(
        "{text}\nreports: {}, {}",
        markdown.display(),
        data.display()
    );
    let paths = [markdown, data].map(|path| path.display().to_string());
    let json = json!({ "benchmarks": results, "reports": paths });
    let failure = (failed > 0).then(|| format!("{failed} of {} benchmarks failed", results.len()));
    Ok(Report::new(json, text).failing(failure))
}

fn command(
    name: Benchmark,
    bodies: u32,
    arguments: &Arguments,
    processor: &Processor,
) -> Result<Command> {
    let mut command = Command::new(std::env::current_exe().map_err(Error::failure)?);
    command.args([
        "bench",
        &value_name(name),
        "--json",
        "--backend",
        processor.backend_name(),
    ]);
    command.arg(format!("--bodies={bodies}"));
    command.arg(format!("--threads={}", rayon::current_num_threads()));
    if let Processor::Gpu(device) = processor {
        command.arg(format!("--adapter={}", device.adapter.index));
    }
    if name != Benchmark::Fracture {
        command.args(arguments.steps.map(|steps| format!("--steps={steps}")));
        command.args(
            arguments
                .peer
                .map(|peer| format!("--peer={}", value_name(peer))),
        );
    } else if let Some(mesh) = &arguments.mesh {
        command.arg("--mesh").arg(Path::new(".").join(mesh));
    }
    Ok(command)
}

fn error_message(output: &Output) -> String {
    let messages = String::from_utf8_lossy(&output.stderr);
    let error = messages.rsplit_once("error: ");
    error.map_or_else(
        || output.status.to_string(),
        |(_, message)| message.trim().into(),
    )
}

/// Fails if a file in the working folder that is not an earlier run's report would be replaced. The
/// user has not named that folder.
fn check_reports_are_ours() -> Result<()> {
    let read = |name: &str| std::fs::read_to_string(name).ok();
    let earlier = read("bench.json").and_then(|text| serde_json::from_str::<Value>(&text).ok());
    let results = earlier
        .as_ref()
        .and_then(|report| report["benchmarks"].as_array());
    let results =
        results.filter(|results| results.iter().all(|result| result["benchmark"].is_string()));
    let is_ours = |name: &str| {
        results.is_some_and(|results| {
            name == "bench.json" || read(name) == Some(table::markdown(results))
        })
    };
    match ["bench.json", "bench.md"]
        .into_iter()
        .find(|name| Path::new(name).exists() && !is_ours(name))
    {
        Some(name) => Err(Error::in_file(
            Path::new(name),
            "this is not a report as `spalt bench` left it, and stays as it is; name a folder with -o",
        )),
        None => Ok(()),
    }
}

fn write_reports(folder: &Path, results: &[Value]) -> Result<()> {
    let data = format!("{:#}\n", json!({ "benchmarks": results }));
    for (name, text) in [("bench.md", table::markdown(results)), ("bench.json", data)] {
        write_bytes(&folder.join(name), text.as_bytes())?;
    }
    Ok(())
}

//! `spalt bench`.

use clap::{Args, ValueEnum, value_parser};
use serde_json::{Map, Value, json};

use super::{Global, Report, processor::BackendOption, progress::Terminal};
use crate::{
    bench::{self, Measurement, milliseconds},
    error::Result,
    fracture::MAX_PIECES,
    sim::Profile,
};

#[derive(Args)]
pub struct Arguments {
    /// Which benchmark to run
    name: Benchmark,
    /// How many bodies
    #[arg(long, value_name = "N", default_value_t = 10_000, value_parser = value_parser!(u32).range(1..=MAX_PIECES as i64))]
    bodies: u32,
    /// How many steps of 1/60 s
    #[arg(long, value_name = "N", default_value_t = 180, value_parser = value_parser!(u32).range(1..=1_000_000))]
    steps: u32,
    #[command(flatten)]
    backend: BackendOption,
    /// Also run the same bodies in another engine
    #[arg(long)]
    peer: Option<Peer>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Benchmark {
    /// Random convex hulls that fall in ten layers, with sleep off
    Pile,
}

#[derive(Clone, Copy, ValueEnum)]
enum Peer {
    /// Plain rapier3d, at its default settings and on all cores
    Rapier,
}

pub fn run(arguments: Arguments, global: &Global) -> Result<Report> {
    let Arguments { bodies, steps, .. } = arguments;
    let processor = arguments.backend.processor(global)?;
    let model = match arguments.name {
        Benchmark::Pile => bench::pile(bodies as usize),
    };
    let terminal = Terminal::default();
    let (ours, profile) = bench::measure(&model, steps, &processor, &terminal)?;
    let peer = arguments
        .peer
        .map(|Peer::Rapier| bench::measure_peer(&model, steps, &terminal));
    let peer = peer.transpose()?;

    let mut json = json!({
        "version": env!("CARGO_PKG_VERSION"),
        "backend": processor.backend_name(),
        "adapter": processor.adapter_name(),
        "driver": processor.driver(),
        "threads": rayon::current_num_threads(),
        "bodies": bodies,
        "steps": steps,
    });
    let mut text = format!(
        "{bodies} bodies, {steps} steps, on {processor}\n\n{:<26}{:>12}",
        "", "spalt"
    );
    text += if peer.is_some() {
        "      rapier\n"
    } else {
        "\n"
    };
    for (key, label, figure) in FIGURES {
        let peer = peer.as_ref().map(figure);
        json[key] = json!(figure(&ours));
        json[format!("peer_{key}")] = json!(peer);
        let peer = peer.map_or(String::new(), |value| format!("{value:>12.5}"));
        text += &format!("{label:<26}{:>12.5}{peer}\n", figure(&ours));
    }
    if let Some(peer) = peer {
        let ratio = ours.ms_per_step / peer.ms_per_step;
        text += &format!("{:<26}{ratio:>12.5}\n", "time against rapier's");
    }
    add_profile(&profile, steps.into(), &mut json, &mut text);
    Ok(Report::new(json, text))
}

type Figure = fn(&Measurement) -> f64;

const FIGURES: [(&str, &str, Figure); 5] = [
    ("ms_per_step", "mean step (ms)", |m| m.ms_per_step),
    ("p95_ms", "95th percentile (ms)", |m| m.p95_ms),
    ("mean_penetration", "mean penetration (m)", |m| {
        m.quality.mean_penetration
    }),
    ("max_penetration", "deepest penetration (m)", |m| {
        m.quality.max_penetration
    }),
    ("mean_height", "mean height (m)", |m| m.quality.mean_height),
];

fn add_profile(profile: &Profile, steps: f64, json: &mut Value, text: &mut String) {
    let dispatches = profile.dispatches as f64 / steps;
    let host = milliseconds(profile.host) / steps;
    let megabytes = profile.device_bytes as f64 / 1e6;
    *text += &format!(
        "\na step: {dispatches:.0} dispatches, {host:.3} ms on the host; {megabytes:.1} MB on the device\n"
    );
    let mut stages = Map::new();
    for &(name, time) in &profile.stages {
        let time = milliseconds(time) / steps;
        stages.insert(name.into(), json!(time));
        *text += &format!("  {name:<24}{time:>12.3} ms\n");
    }
    json["dispatches_per_step"] = json!(dispatches);
    json["host_ms_per_step"] = json!(host);
    json["device_bytes"] = json!(profile.device_bytes);
    json["stages"] = stages.into();
}

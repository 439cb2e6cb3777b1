//! A benchmark's results.

use std::time::Duration;

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::{Setup, quality::Quality};
use crate::{base::clock::Stages, sim::Profile};

/// Keys that every benchmark reports for both spalt and the peer. Unmeasured ones are `null`.
#[rustfmt::skip]
const SHARED_KEYS: [&str; 6] = ["ms_per_step", "p95_ms", "mean_penetration", "max_penetration", "mean_height", "kinetic_energy"];
const OWN_KEYS: [&str; 4] = [
    "dispatches_per_step",
    "host_ms_per_step",
    "device_bytes",
    "stages",
];

pub struct Metrics(pub Map<String, Value>);

/// The prefix that tells spalt's keys from the peer's.
#[derive(Clone, Copy)]
pub struct KeyPrefix(&'static str);

pub const OURS: KeyPrefix = KeyPrefix("");
pub const PEER: KeyPrefix = KeyPrefix("peer_");

impl Metrics {
    pub(super) fn new(setup: &Setup) -> Self {
        let mut metrics = Self(Map::new());
        metrics.set("version", env!("CARGO_PKG_VERSION"));
        metrics.set("backend", setup.processor.backend_name());
        metrics.set("adapter", setup.processor.adapter_name());
        metrics.set("driver", setup.processor.driver());
        metrics.set("software_driver", setup.processor.is_software_driver());
        metrics.set("threads", rayon::current_num_threads());
        metrics.set("bodies", setup.bodies);
        metrics.set("steps", setup.steps);
        for prefix in [OURS, PEER] {
            SHARED_KEYS
                .iter()
                .for_each(|key| metrics.set_prefixed(prefix, key, ()));
        }
        OWN_KEYS.iter().for_each(|key| metrics.set(key, ()));
        metrics
    }

    pub fn set(&mut self, key: &str, value: impl Serialize) {
        self.set_prefixed(OURS, key, value);
    }

    pub(super) fn set_prefixed(
        &mut self,
        KeyPrefix(prefix): KeyPrefix,
        key: &str,
        value: impl Serialize,
    ) {
        self.0.insert(format!("{prefix}{key}"), json!(value));
    }

    pub(super) fn set_times(&mut self, prefix: KeyPrefix, times: &[Duration]) {
        let mut times = times.to_vec();
        times.sort();
        let rank = (times.len() * 95).div_ceil(100);
        self.set_prefixed(prefix, "ms_per_step", mean_ms(&times));
        self.set_prefixed(prefix, "p95_ms", milliseconds(times[rank - 1]));
        if let [Some(ours), Some(peer)] =
            ["ms_per_step", "peer_ms_per_step"].map(|key| self.0[key].as_f64())
        {
            self.set("time_ratio", ours / peer);
        }
    }

    pub(super) fn set_quality(&mut self, prefix: KeyPrefix, quality: &Quality) {
        self.set_prefixed(prefix, "mean_penetration", quality.mean_penetration);
        self.set_prefixed(prefix, "max_penetration", quality.max_penetration);
        self.set_prefixed(prefix, "mean_height", quality.mean_height);
        self.set_prefixed(prefix, "kinetic_energy", quality.kinetic_energy);
    }

    /// Records the cost of the steps that took `times`, from the profiles before and after them.
    pub(super) fn set_costs(&mut self, times: &[Duration], [before, after]: [Profile; 2]) {
        let (steps, first, last) = (times.len() as f64, before.device, after.device);
        let spent = last.counts_since(&first);
        self.set("steps", times.len());
        self.set_times(OURS, times);
        self.set("pairs", after.pairs);
        self.set("contacts", after.contacts);
        self.set("colours", after.colours);
        for (key, count) in [
            ("dispatches", spent.dispatches),
            ("submissions", spent.submissions),
            ("waits", spent.waits),
            ("queue_waits", spent.queue_waits),
            (
                "repeated_stages",
                after.repeated_stages - before.repeated_stages,
            ),
            ("bytes_read", spent.bytes_read),
            (
                "collision_passes",
                after.collision_passes - before.collision_passes,
            ),
        ] {
            self.set(&format!("{key}_per_step"), count as f64 / steps);
        }
        self.set(
            "host_ms_per_step",
            mean_ms(times) - milliseconds(spent.waited) / steps,
        );
        self.set("device_bytes", last.device_bytes);
        self.set_peak_memory();
        let on_host = since(&before.host_stages, after.host_stages);
        if last.dispatches == 0 {
            return self.set_stages("stages", &on_host, steps);
        }
        self.set_stages("stages", &since(&first.stages, last.stages), steps);
        self.set_stages("host_stages", &on_host, steps);
    }

    pub(super) fn set_stages(&mut self, key: &str, stages: &Stages, steps: f64) {
        let means = stages
            .iter()
            .map(|&(name, time)| (name.into(), json!(milliseconds(time) / steps)));
        self.set(key, Map::from_iter(means));
    }

    /// Records the process's peak resident memory, which only Linux reports.
    pub(super) fn set_peak_memory(&mut self) {
        let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
        let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
        let kibibytes = line.and_then(|line| line.split_whitespace().next()?.parse::<u64>().ok());
        self.set(
            "peak_host_bytes",
            kibibytes.map(|kibibytes| kibibytes * 1024),
        );
    }
}

fn since(earlier: &Stages, mut stages: Stages) -> Stages {
    for (name, time) in &mut stages {
        let before = earlier.iter().find(|(other, _)| other == name);
        *time -= before.map_or(Duration::ZERO, |&(_, time)| time);
    }
    stages
}

fn milliseconds(time: Duration) -> f64 {
    time.as_secs_f64() * 1e3
}

pub fn mean_ms(times: &[Duration]) -> f64 {
    milliseconds(times.iter().sum()) / times.len() as f64
}

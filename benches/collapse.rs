//! The skyscraper's collapse on the CPU back end, beside plain rapier on a pile of as many bodies.
//!
//! `cargo bench --bench collapse [-- BAKE_ARGUMENTS]`

use std::process::{Command, Stdio};

use serde_json::Value;

const SCENE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/scenes/skyscraper.toml");
/// As the scene has it.
const STEPS_A_FRAME: f64 = 2.0;
/// It stands until then, which costs nothing and so is not counted.
const FIRST_MOVING_FRAME: f64 = 24.0;

fn spalt(arguments: &[&str]) -> Value {
    let mut command = Command::new(env!("CARGO_BIN_EXE_spalt"));
    let output = command
        .args(arguments)
        .args(["--backend", "cpu", "--json"])
        .stderr(Stdio::inherit())
        .output();
    serde_json::from_slice(&output.expect("spalt starts").stdout).expect("spalt succeeds")
}

fn main() {
    let extra = Vec::from_iter(
        std::env::args()
            .skip(1)
            .filter(|argument| argument != "--bench"),
    );
    let cache = concat!(env!("CARGO_TARGET_TMPDIR"), "/skyscraper.spalt");
    let arguments = ["bake", SCENE, "-o", cache, "--no-sheet", "--fresh"]
        .into_iter()
        .chain(extra.iter().map(String::as_str));
    let bake = spalt(&Vec::from_iter(arguments));
    let pile = spalt(&[
        "bench",
        "pile",
        "--bodies",
        &bake["pieces"].to_string(),
        "--peer",
        "rapier",
    ]);

    let number = |value: &Value| value.as_f64().expect("it is a number");
    let steps = (number(&bake["frames"]) - FIRST_MOVING_FRAME) * STEPS_A_FRAME;
    let (ours, peer) = (
        1e3 * number(&bake["seconds"]) / steps,
        number(&pile["peer_ms_per_step"]),
    );
    println!(
        "collapse  {} pieces, {ours:.0} ms a step, with cutting and caching",
        bake["pieces"]
    );
    println!("rapier    {peer:.0} ms a step");
    println!("ratio     {:.2}", ours / peer);
    println!("cache     {cache}");
}

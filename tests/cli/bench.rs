//! `spalt bench`.

use serde_json::Value;

use crate::support::{Folder, has_adapter};

fn pile_beside_rapier(backend: &str) -> Value {
    let arguments = [
        "bench",
        "pile",
        "--bodies",
        "250",
        "--peer",
        "rapier",
        "--threads",
        "2",
        "--backend",
        backend,
    ];
    let result = Folder::new().json(&arguments);
    assert_eq!(result["backend"], backend);
    assert_eq!(result["version"], env!("CARGO_PKG_VERSION"));
    assert!(result["adapter"].is_string() && result["driver"].is_string());
    let number = |key: &str| result[key].as_f64().unwrap();
    assert_eq!(
        ["threads", "bodies", "steps"].map(number),
        [2.0, 250.0, 180.0]
    );
    for side in ["", "peer_"] {
        let number = |key: &str| number(&format!("{side}{key}"));
        assert!(number("ms_per_step") > 0.0 && number("p95_ms") > 0.0);
        assert!(
            (0.0..0.01).contains(&number("mean_penetration")),
            "{result:#}"
        );
    }
    let height = number("mean_height") / number("peer_mean_height");
    assert!((0.8..1.25).contains(&height), "{result:#}");
    assert!(number("host_ms_per_step") > 0.0 && result["stages"].is_object());
    result
}

#[test]
fn the_pile_settles_as_in_rapier_on_the_cpu() {
    assert_eq!(pile_beside_rapier("cpu")["dispatches_per_step"], 0.0);
}

#[test]
fn the_pile_settles_as_in_rapier_on_the_gpu() {
    if has_adapter() {
        let result = pile_beside_rapier("gpu");
        assert!(result["dispatches_per_step"].as_f64() > Some(0.0));
        assert!(result["device_bytes"].as_u64() > Some(0));
    }
}

#[test]
fn without_a_peer_its_figures_are_null() {
    let result = Folder::new().json(&["bench", "pile", "--bodies", "1", "--steps", "1"]);
    assert_eq!(result.get("peer_ms_per_step"), Some(&Value::Null));
}

#[test]
fn bad_arguments_are_refused() {
    let folder = Folder::new();
    folder.refuses(&["bench", "pyle"], &["pile"]);
    folder.refuses(&["bench", "pile", "--peer", "bullet"], &["rapier"]);
    for (option, value) in [
        ("--bodies", "0"),
        ("--bodies", "4000000000"),
        ("--steps", "0"),
    ] {
        folder.refuses(&["bench", "pile", option, value], &[option]);
    }
}

//! `spalt bench`.

use serde_json::{Value, json};

use crate::{
    support::{Folder, words},
    tools::{backends, has_adapter},
};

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
    assert!(number("host_ms_per_step") > 0.0);
    assert!(result["stages"].as_object().unwrap().len() >= 3);
    assert!(number("pairs") > number("contacts") && number("contacts") > 250.0);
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
        assert!(result["dispatches_per_step"].as_f64() <= Some(400.0));
        assert!(result["device_bytes"].as_u64() > Some(0));
        assert!((4..=32).contains(&result["colours"].as_u64().unwrap()));
        assert!(result["bytes_read_per_step"].as_f64() < Some(1000.0));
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
    folder.refuses(
        &["bench", "pile", "--mesh", "a.obj"],
        &["--mesh", "fracture"],
    );
    folder.refuses(
        &["bench", "all", "--backend", "cpu", "--mesh", "a.obj"],
        &["a.obj"],
    );
    folder.refuses(&["bench", "pile", "--peer", "bullet"], &["rapier"]);
    for (option, value) in [
        ("--bodies", "0"),
        ("--bodies", "4000000000"),
        ("--steps", "0"),
    ] {
        folder.refuses(&["bench", "pile", option, value], &[option]);
    }
}

#[test]
fn the_boxes_stay_stacked() {
    for backend in backends() {
        let arguments = [
            "bench",
            "boxes",
            "--bodies",
            "200",
            "--peer",
            "rapier",
            "--backend",
            backend,
        ];
        let result = Folder::new().json(&arguments);
        let number = |key: &str| result[key].as_f64().unwrap();
        assert!(
            (number("mean_height") - number("peer_mean_height")).abs() < 0.02,
            "{result:#}"
        );
        assert!(
            number("kinetic_energy") < 10.0 && number("max_penetration") < 0.01,
            "{result:#}"
        );
    }
}

#[test]
fn a_minority_of_the_joints_breaks() {
    for backend in backends() {
        let arguments = [
            "bench",
            "joints",
            "--bodies",
            "800",
            "--steps",
            "90",
            "--peer",
            "rapier",
            "--backend",
            backend,
        ];
        let result = Folder::new().json(&arguments);
        for side in ["", "peer_"] {
            let number = |key: &str| result[format!("{side}{key}")].as_f64().unwrap();
            assert_eq!(number("joints"), 1600.0);
            assert!(
                (16.0..320.0).contains(&number("broken_joints")),
                "{result:#}"
            );
            assert!(number("mean_joint_separation") < 0.02, "{result:#}");
            assert!(number("mean_height") > 7.0, "{result:#}");
        }
    }
}

/// It is large enough for its stress to be solved on the device.
#[test]
fn the_building_starts_to_fall() {
    for backend in backends() {
        let arguments = [
            "bench",
            "collapse",
            "--bodies",
            "11000",
            "--steps",
            "8",
            "--backend",
            backend,
        ];
        let result = Folder::new().json(&arguments);
        let number = |key: &str| result[key].as_f64().unwrap();
        assert!((10_000.0..12_000.0).contains(&number("pieces")));
        assert!(
            number("broken_bonds") > 1000.0 && number("kinetic_energy") > 0.0,
            "{result:#}"
        );
        assert_eq!(result["stages"]["stress"].is_number(), backend == "gpu");
        assert_eq!(result["has_come_down"], false);
    }
}

#[test]
fn a_collapse_runs_until_the_heap_has_come_down() {
    let run = |more: &str| {
        Folder::new().json(&words(&format!(
            "bench collapse --bodies 400 --backend cpu{more}"
        )))
    };
    let whole = run("");
    let steps = whole["steps"].as_u64().unwrap();
    assert!(whole["has_come_down"] == true && steps < 1200, "{whole:#}");
    let longer = run(&format!(" --steps {}", steps + 120));
    let height = |result: &Value| result["mean_height"].as_f64().unwrap();
    assert!(
        (height(&whole) - height(&longer)).abs() < 0.2,
        "{whole:#} {longer:#}"
    );
    assert!(whole["broken_bonds"].as_u64() <= longer["broken_bonds"].as_u64());
    let windy = run(&format!(" --wind --steps {steps}"));
    assert!(windy["wind"] == true && height(&windy) != height(&whole));
}

#[test]
fn a_collapse_says_that_its_peer_ran_a_pile() {
    let command = "bench collapse --bodies 60 --steps 2 --backend cpu --peer rapier";
    let text = Folder::new().run(&words(command)).stdout;
    assert!(text.contains("time against rapier's pile"), "{text}");
}

/// A pile's step collides once, and on a device it waits once, for its counts.
#[test]
fn waits_and_collision_passes_are_counted() {
    for backend in backends() {
        let result = Folder::new().json(&words(&format!(
            "bench pile --bodies 1 --steps 20 --backend {backend}"
        )));
        assert_eq!(result["collision_passes_per_step"], 1.0, "{result:#}");
        let on_device = f64::from(backend == "gpu");
        assert_eq!(result["waits_per_step"], on_device, "{result:#}");
        assert_eq!(
            result["submissions_per_step"],
            2.0 * on_device,
            "{result:#}"
        );
    }
}

/// It waits for the blows, the contacts around them, and the step's report.
#[test]
fn a_step_of_a_collapse_waits_for_the_device_about_three_times() {
    if backends().contains(&"gpu") {
        let result = Folder::new().json(&words(
            "bench collapse --bodies 500 --steps 120 --backend gpu",
        ));
        assert!(result["broken_bonds"].as_u64() > Some(100), "{result:#}");
        assert!(
            result["waits_per_step"].as_f64().unwrap() < 3.5,
            "{result:#}"
        );
    }
}

#[test]
fn the_quick_suite_tells_each_figure_and_keeps_its_time_limit() {
    let folder = Folder::new();
    let quick = "bench all --quick --backend cpu --steps 2";
    let told = folder.run(&words(&format!("{quick} --bodies 60"))).stderr;
    assert_eq!(told.matches("ms a step").count(), 2, "{told}");
    let result = folder.json(&words(&format!("{quick} --time-limit 0")));
    let all = result["benchmarks"].as_array().unwrap();
    assert!(
        all.len() == 6 && all.iter().all(|own| own["skipped"] == true),
        "{result:#}"
    );
}

#[test]
fn the_bodies_are_written_for_other_engines() {
    let folder = Folder::new();
    folder.json(&[
        "bench",
        "boxes",
        "--bodies",
        "3",
        "--steps",
        "1",
        "--write-bodies",
        "b.json",
    ]);
    let bodies = folder.parsed("b.json");
    assert_eq!(bodies.as_array().unwrap().len(), 3);
    assert_eq!(bodies[2]["points"].as_array().unwrap().len(), 8);
    assert!((bodies[2]["mass"].as_f64().unwrap() - 2400.0).abs() < 1e-6);
}

#[test]
fn another_engine_gets_the_joints_and_has_its_outcome_measured() {
    let folder = Folder::new();
    let run = |more: &[&'static str]| [&["bench", "joints", "--bodies", "2"], more].concat();
    folder.json(&run(&[
        "--backend",
        "cpu",
        "--steps",
        "1",
        "--write-bodies",
        "b.json",
    ]));
    let bodies = folder.parsed("b.json");
    let [to_world, to_first] = [0, 1].map(|index| &bodies[1]["joints"][index]);
    assert!(to_world["base"].is_null() && to_first["base"] == 0);
    assert!(to_first["break_force"].as_f64() > Some(0.0) && to_first["anchor"].is_array());

    let motions = [0, 1].map(|id| {
        json!({
            "position": bodies[id]["position"],
            "rotation": [0, 0, 0, 1],
            "velocity": [0, 0, 0],
            "spin": [0, 0, 0],
        })
    });
    let outcome = json!({ "motions": motions, "broken": [false, true, false, false] });
    folder.write("end.json", outcome.to_string());
    let figures = folder.json(&run(&["--measure", "end.json"]));
    assert_eq!(figures["broken_joints"], 1);
    assert!(figures["mean_joint_separation"].as_f64().unwrap() < 1e-9);
    folder.refuses(
        &["bench", "joints", "--bodies", "3", "--measure", "end.json"],
        &["end.json", "motions", "--bodies"],
    );
    folder.refuses(&run(&["--measure", "b.json"]), &["b.json"]);
    folder.refuses(
        &run(&["--measure", "end.json", "--steps", "1"]),
        &["--steps"],
    );
    folder.refuses(
        &["bench", "idle", "--measure", "end.json"],
        &["--measure", "joints"],
    );
}

#[test]
fn one_command_runs_them_all_and_writes_both_reports() {
    let folder = Folder::new();
    let result = folder.json(&[
        "bench",
        "all",
        "--bodies",
        "60",
        "--steps",
        "5",
        "--backend",
        "cpu",
        "--peer",
        "rapier",
        "-o",
        "out",
    ]);
    let report = folder.parsed("out/bench.json");
    assert_eq!(report["benchmarks"], result["benchmarks"]);
    let (all, page) = (
        report["benchmarks"].as_array().unwrap(),
        folder.text("out/bench.md"),
    );
    assert_eq!(all.len(), 7);
    for (result, name) in all.iter().zip([
        "pile", "boxes", "joints", "collapse", "collapse", "idle", "fracture",
    ]) {
        assert_eq!(result["benchmark"], name);
        assert!(result["ms_per_step"].is_number() && result["stages"].is_object());
        assert_eq!(result["peer_ms_per_step"].is_null(), name == "fracture");
        assert!(page.contains(&format!("## {name} at 60")), "{page}");
    }
    assert!(page.contains("## collapse at 60, with wind"), "{page}");
    assert_eq!(all[5]["awake_bodies"], 0);
    assert!(all[6]["volume_error"].as_f64().unwrap() < 1e-9);
}

//! `spalt check`, and what a bake says and does about a scene that will not stand.

use serde_json::Value;

use crate::support::{BAKE, Folder, words};

/// Its root bears `3 ρ g L² / t`, which is 1.44 times its strength.
const BEAM: &str = "
frames = 24
[object.beam]
box = [4, 0.2, 0.2]
position = [1.5, 6, 0]
fracture = { pattern = 'grid', cells = [40, 1, 1] }
anchor = { min = [-9, -9, -9], max = [0, 9, 9] }
";

fn check(scene: &str, options: &[&str]) -> Value {
    Folder::with("s.toml", scene)
        .json(&[&["check", "s.toml", "--backend", "cpu"], options].concat())
}

#[track_caller]
fn assert_near(measured: &Value, right: f64, share: f64) {
    assert!(
        (measured.as_f64().unwrap() / right - 1.0).abs() < share,
        "{measured} is not {right}"
    );
}

#[test]
fn it_reports_the_weight_the_reaction_and_the_worst_place() {
    let (result, weight) = (check(BEAM, &[]), 0.16 * 2400.0 * 9.81);
    assert!(result["stands"] == false && result["pieces"] == 40 && result["bonds"] == 39);
    assert_near(&result["weight"], weight, 1e-9);
    assert_near(&result["ground_reaction"], weight, 1e-4);
    assert_near(&result["peak_load"], 1.4412, 1e-2);
    assert_eq!(
        result["places"][0]["pieces"],
        serde_json::json!(["beam/4", "beam/5"])
    );
    assert_eq!(result["places"][0]["stress"], "tension");
}

#[test]
fn a_bake_warns_and_strengthening_makes_it_stand() {
    let folder = Folder::with("s.toml", BEAM);
    assert!(
        folder
            .run(&words(BAKE))
            .stderr
            .contains("will break under its own weight")
    );
    assert!(folder.json(&["info", "s.spalt"])["broken_bonds"] != 0);

    let printed = folder.run(&[&words(BAKE)[..], &["--set", "strengthen=true"]].concat());
    assert!(!printed.stderr.contains("warning"), "{}", printed.stderr);
    let frames = folder.points("s.spalt");
    assert!(
        frames[0]
            .iter()
            .zip(&frames[24])
            .all(|(start, end)| start.vector("") == end.vector(""))
    );
    let loads = Vec::from_iter(frames[24].iter().map(|row| row.number("load")));
    assert!(
        (loads[5] - 0.8).abs() < 0.01 && loads[39] < 0.01,
        "{loads:?}"
    );
    assert_near(
        &check(BEAM, &["--set", "strengthen=0.5"])["peak_load"],
        0.5,
        1e-6,
    );
}

#[test]
fn loose_things_are_weighed_and_those_in_the_air_are_named() {
    let resting =
        "[object.block]\nbox = [1, 1, 1]\nposition = [0, 0.5, 0]\nfracture = { pieces = 20 }\n";
    let result = check(resting, &[]);
    assert_eq!(result["stands"], true);
    assert_near(&result["ground_reaction"], 2400.0 * 9.81, 1e-2);
    let result = check(
        &format!("{resting}[object.lamp]\nsphere = 0.2\nposition = [5, 3, 0]"),
        &[],
    );
    assert!(result["stands"] == false && result["falling"] == serde_json::json!({ "lamp": 1 }));
}

#[test]
fn the_heat_map_and_each_colouring_give_a_picture_of_their_own() {
    let ball = "[object.ball]\nsphere = 1\nposition = [0, 1, 0]\nvelocity = [3, 0, 0]";
    let folder = Folder::with("s.toml", format!("strengthen = true{BEAM}{ball}"));
    folder.refuses(&["check", "s.toml", "-o", "heat.jpg"], &[".png"]);
    folder.run(&["check", "s.toml", "-o", "heat.png"]);
    assert!(folder.read("heat.png").starts_with(b"\x89PNG"));
    folder.run(&words(BAKE));
    let draw = |colour: &str| {
        folder.run(&[
            "render", "s.spalt", "-o", "a.png", "--frame", "4", "--size", "96x54", "--colour",
            colour,
        ]);
        folder.read("a.png")
    };
    let pictures = std::collections::BTreeSet::from(
        ["material", "load", "cluster", "speed", "impulse"].map(draw),
    );
    assert_eq!(pictures.len(), 5);
}

#[test]
fn buildings_of_the_built_in_materials_stand() {
    let designs = [
        ("reinforced_concrete", "footprint = [20, 14], storeys = 12"),
        (
            "reinforced_concrete",
            "footprint = [[0, 0], [24, 0], [24, 10], [10, 10], [10, 22], [0, 22]], storeys = 6, walls = 'brick', roof = 'hipped'",
        ),
        (
            "concrete",
            "footprint = [[0, 0], [17, 3], [12, 15], [1, 11]], storeys = 4, walls = false",
        ),
        ("brick", "footprint = [10, 8], storeys = 3, roof = 'gabled'"),
        ("stone", "footprint = [12, 12], storeys = 5, glass = false"),
    ];
    for (material, design) in designs {
        for pieces in [300, 3000] {
            let scene = format!(
                "[object.house]\nmaterial = '{material}'\nbuilding = {{ {design} }}\nfracture = {{ pieces = {pieces} }}"
            );
            let result = check(&scene, &[]);
            assert_eq!(result["stands"], true, "{scene}\n{}", result["places"][0]);
            assert_near(
                &result["ground_reaction"],
                result["weight"].as_f64().unwrap(),
                1e-3,
            );
        }
    }
}

#[test]
fn the_skyscraper_stands_for_a_minute() {
    let (folder, scene) = (
        Folder::new(),
        concat!(env!("CARGO_MANIFEST_DIR"), "/scenes/skyscraper.toml"),
    );
    let result = folder.json(&["check", scene, "--backend", "cpu"]);
    assert!(result["pieces"].as_u64().unwrap() >= 100_000);
    assert!(
        (0.1..1.0).contains(&result["peak_load"].as_f64().unwrap()),
        "{result}"
    );
    assert_near(
        &result["ground_reaction"],
        result["weight"].as_f64().unwrap(),
        1e-3,
    );
    let left_alone = [
        "--set",
        "zone.charges.crush=false",
        "--set",
        "fps=2",
        "--set",
        "frames=120",
    ];
    let bake = folder.json(
        &[
            &["bake", scene, "--backend", "cpu", "--no-sheet"],
            &left_alone[..],
        ]
        .concat(),
    );
    assert_eq!(bake["broken_bonds"], 0);
}

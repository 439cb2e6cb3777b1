//! `spalt damage`.

use std::fs;

use serde_json::{Value, json};

use crate::{
    inputs::{HOUSE, TOWN, in_readers},
    support::{Folder, words},
    testing::corpus_file,
    tools::{assert_clean_gltf, tool},
};

/// Runs it into `out`, and returns the manifest.
fn damaged(folder: &Folder, arguments: &str) -> Value {
    folder.run(&words(&format!("damage -o out {arguments}")));
    folder.parsed("out/manifest.json")
}

fn items(list: &Value) -> &[Value] {
    list.as_array().unwrap()
}

fn series(structure: &Value, key: &str) -> Vec<f64> {
    items(&structure["states"])
        .iter()
        .map(|state| state[key].as_f64().unwrap())
        .collect()
}

fn marks(folder: &Folder, state: &Value, kind: &str) -> Vec<Value> {
    let map = folder.parsed(&format!("out/{}", state["map"].as_str().unwrap()));
    items(&map["features"])
        .iter()
        .map(|feature| feature["properties"].clone())
        .filter(|mark| mark["kind"] == kind)
        .collect()
}

/// Chains rise, readers take them, and rays meet what the maps say, of each of these kinds.
fn assert_sound(folder: &Folder, manifest: &Value, probed: &[&str]) {
    let mut validated = Vec::new();
    for structure in items(&manifest["structures"]) {
        let [damage, threshold, volume] =
            ["damage", "threshold", "standing_volume"].map(|key| series(structure, key));
        assert!(
            damage[0] == 0.0
                && damage.is_sorted_by(|a, b| a < b)
                && damage[damage.len() - 1] <= 1.0,
            "{structure}"
        );
        assert!(
            threshold.is_sorted_by(|a, b| a < b) && volume.is_sorted_by(|a, b| a >= b),
            "{structure}"
        );
        if !validated.contains(&&structure["kind"]) {
            validated.push(&structure["kind"]);
            for state in [0, damage.len() - 1].map(|state| &structure["states"][state]) {
                assert_clean_gltf(&folder.path("out").join(state["model"].as_str().unwrap()));
            }
        }
    }
    let Some(mut python) = tool("maps", "python") else {
        return;
    };
    let printed = folder.run_other(python.arg(in_readers("town.py")).arg("out"));
    let seen: Value = serde_json::from_str(&printed.stdout).unwrap();
    assert!(
        probed.iter().all(|kind| seen[kind].as_u64() > Some(0)),
        "{seen}"
    );
}

#[test]
fn the_example_town_has_every_kind_and_the_same_bytes_on_any_threads() {
    let folder = Folder::with("town.geojson", TOWN);
    let manifest = damaged(&folder, "town.geojson");
    assert_eq!(
        [
            &manifest["version"],
            &manifest["crs"],
            &manifest["origin"],
            &manifest["skipped"]
        ],
        [&json!(1), &json!("metres"), &json!([0.0, 0.0]), &json!([])]
    );
    let of = |id: &str| {
        items(&manifest["structures"])
            .iter()
            .find(|structure| structure["source_id"] == id)
            .unwrap()
    };
    for (id, kind, states) in [
        ("offices", "building", 8),
        ("cottage", "building", 3),
        ("river_bridge", "bridge", 8),
        ("hill_tunnel", "tunnel", 8),
        ("garden_wall", "wall", 5),
        ("lamp1", "pole", 3),
        ("court_gate", "road", 4),
    ] {
        assert_eq!(
            (of(id)["kind"].as_str(), series(of(id), "damage").len()),
            (Some(kind), states),
            "{id}"
        );
    }
    assert_eq!(of("court")["position"], json!([28.0, 0.0, -25.0]));
    let through = [0, 4]
        .map(|state| marks(&folder, &of("court")["states"][state], "edge")[0]["passable"].clone());
    assert_eq!(through, ["vehicles", "nobody"]);
    assert_sound(&folder, &manifest, &["door", "breach", "wall"]);
    folder.run(&words("damage town.geojson -o again --threads 1"));
    assert!(folder.files("out") == folder.files("again"));
    folder.run(&words(
        "damage town.geojson -o again --seed 2 --only cottage",
    ));
    let model = "structures/building_cottage/state_1.glb";
    assert!(folder.read(&format!("out/{model}")) != folder.read(&format!("again/{model}")));
}

#[test]
fn a_part_of_helsinki_goes_through_in_degrees() {
    let Some(path) = corpus_file("maps/helsinki_centre.geojson") else {
        return;
    };
    let mut map: Value = serde_json::from_slice(&fs::read(path).unwrap()).unwrap();
    map["features"] = items(&map["features"])
        .iter()
        .step_by(61)
        .cloned()
        .collect();
    let folder = Folder::with("map.json", map.to_string());
    let manifest = damaged(&folder, "map.json --states 3");
    assert!(manifest["crs"] == "EPSG:4326" && manifest["copyright"] == map["copyright"]);
    assert_sound(&folder, &manifest, &["door", "breach", "wall"]);
}

#[test]
fn bad_features_are_reported_and_names_stay_text() {
    let feature = |id: &str, ring: Value| json!({ "id": id, "properties": { "building": "yes", "height": "tall", "name": "<script>&\"" }, "geometry": { "type": "Polygon", "coordinates": [ring] } });
    let square = |x: u32| json!([[x, 0], [x + 6, 0], [x + 6, 6], [x, 6], [x, 0]]);
    let features = [
        feature("bow", json!([[0, 0], [9, 9], [9, 0], [0, 9], [0, 0]])),
        feature("../../<b>Up", square(10)),
        feature("b/up", square(20)),
    ];
    let folder = Folder::with("map.geojson", json!({ "features": features }).to_string());
    let manifest = damaged(&folder, "map.geojson");
    assert_eq!(
        manifest["skipped"],
        json!([{ "id": "bow", "reason": "its outline crosses itself or encloses nothing" }])
    );
    let ids = Vec::from_iter(
        items(&manifest["structures"])
            .iter()
            .map(|structure| [&structure["id"], &structure["source_id"]]),
    );
    assert_eq!(
        ids,
        [
            ["building_b_up", "../../<b>Up"],
            ["building_b_up_2", "b/up"]
        ]
    );
    for name in ["overview.svg", "structures/building_b_up/plan.svg"] {
        assert!(
            folder
                .text(&format!("out/{name}"))
                .contains("&#60;script&#62;&#38;&#34;")
        );
    }
    assert_eq!(folder.listing(), ["map.geojson", "out"]);
}

#[test]
fn a_changed_blueprint_is_kept_and_used_and_other_files_are_left_alone() {
    let folder = Folder::with("town.geojson", TOWN);
    let (own, arguments) = (
        "out/structures/building_cottage",
        "town.geojson --only cottage",
    );
    damaged(&folder, &format!("{arguments} --states 9"));
    folder.write(&format!("{own}/blueprint.toml"), HOUSE);
    folder.write(&format!("{own}/notes.txt"), "mine");
    assert_eq!(
        series(&damaged(&folder, arguments)["structures"][0], "damage").len(),
        5
    );
    assert!(!folder.path(&format!("{own}/state_8.glb")).exists());
    folder.refuses(
        &["damage", &format!("{own}/blueprint.toml"), "-o", "out"],
        &["would be replaced"],
    );
    folder.write("house.toml", HOUSE);
    damaged(&folder, "house.toml");
    assert_eq!(
        Vec::from_iter(folder.files(own).into_values()),
        [HOUSE.as_bytes(), b"mine"]
    );
    folder.refuses(&words("damage house.toml -o ."), &["not empty"]);
}

#[test]
fn options_set_how_far_chains_go_and_what_engines_find() {
    let folder = Folder::with("town.geojson", TOWN);
    let first = |more: &str| {
        series(
            &damaged(&folder, &format!("town.geojson --only terrace1 {more}"))["structures"][0],
            "damage",
        )
    };
    assert_eq!(first("--states 3"), [0.0, 0.5, 1.0]);
    assert_eq!(first("--states 3 --aggression 0"), [0.0, 0.125, 1.0]);
    assert_eq!(
        first("--states 3 --centre -42,-15 --radius 80"),
        [0.0, 0.25, 0.5]
    );
    assert_eq!(first("--centre -42,-15 --radius 40 --sheets"), [0.0]);
    assert!(
        folder
            .read("out/structures/building_terrace1/sheet.png")
            .starts_with(b"\x89PNG")
    );
    for (engine, name) in [
        ("unreal", "UCX_building_terrace1_01"),
        ("godot", "collision_0-convcolonly"),
    ] {
        first(&format!("--collision-names {engine}"));
        let file = folder.gltf("out/structures/building_terrace1/state_0.glb");
        assert!(
            file.default_scene()
                .unwrap()
                .nodes()
                .take(2)
                .map(|node| node.name().unwrap())
                .eq(["building_terrace1", name])
        );
    }
    folder.write(
        "hill.asc",
        "ncols 2\nnrows 1\nxllcenter 0\nyllcenter 0\ncellsize 100\n10 20",
    );
    assert_eq!(
        damaged(&folder, "town.geojson --only lamp4 --elevation hill.asc")["structures"][0]["position"],
        json!([44.0, 14.4, 4.5])
    );
    folder.write(
        "rooms.toml",
        include_str!("../../scenes/town/templates.toml").replace("bedroom", "cell"),
    );
    let intact = &damaged(
        &folder,
        "town.geojson --only terrace2 --templates rooms.toml",
    )["structures"][0]["states"][0];
    assert!(
        marks(&folder, intact, "room")
            .iter()
            .any(|room| room["use"] == "cell")
    );
}

#[test]
fn bad_input_is_refused_with_its_cause() {
    let folder = Folder::with("town.geojson", TOWN);
    folder.write("cut.geojson", &TOWN[..500]);
    folder.write("empty.geojson", r#"{"features":[]}"#);
    folder.write(
        "shut.toml",
        HOUSE.replace("doors = [{ at = 1.6, width = 1.1 }], ", ""),
    );
    folder.write("newer.toml", HOUSE.replace("version = 1", "version = 2"));
    for (arguments, cause) in [
        ("cut.geojson", "not valid GeoJSON"),
        ("empty.geojson", "no building"),
        ("shut.toml", "cannot be reached"),
        ("newer.toml", "version 2"),
        ("town.geojson --only castle", "no structure"),
        ("town.geojson --frames 3", "cache of a bake"),
        ("town.geojson --elevation town.geojson", "Esri ASCII"),
        ("town.geojson --aggression 2", "from 0 to 1"),
    ] {
        folder.refuses(&words(&format!("damage -o out {arguments}")), &[cause]);
    }
    assert!(!folder.path("out").exists());
}

#[test]
fn frames_of_a_baked_blueprint_become_a_chain() {
    let folder = Folder::with("house.toml", HOUSE);
    folder.write("scene.toml", include_str!("../../scenes/town/strike.toml"));
    folder.bake(
        "shot",
        "cpu",
        &words("--set frames=36 --set object.house.fracture.pieces=600"),
    );
    let manifest = damaged(&folder, "shot --frames 1,14,36");
    let [house] = items(&manifest["structures"]) else {
        panic!("{manifest}")
    };
    assert_eq!(
        (house["id"].as_str(), series(house, "damage").len()),
        (Some("building_house"), 3)
    );
    assert_eq!(marks(&folder, &house["states"][0], "room").len(), 6);
    assert!(!marks(&folder, &house["states"][2], "rubble").is_empty());
    assert_sound(&folder, &manifest, &["door", "wall"]);
}

#[test]
fn a_baked_bridge_that_drops_is_cut() {
    let pier = |name: &str, x: f64| {
        format!("[object.{name}]\nbox = [1, 4, 5]\nposition = [{x}, 2, 0]\nfixed = true\n")
    };
    let deck = "frames = 36\n[object.deck]\nbox = [12, 0.6, 5]\nposition = [0, 4.3, 0]\nfracture = { pieces = 60 }\n\
        [zone.charge]\nbox = { min = [-2, 0, -3], max = [2, 6, 3] }\nstrength = 0\nstart = 0.2\n";
    let folder = Folder::with(
        "scene.toml",
        [deck, &pier("west", -5.5), &pier("east", 5.5)].concat(),
    );
    folder.bake("shot", "cpu", &[]);
    let manifest = damaged(&folder, "shot --frames 36 --kind bridge");
    let edges = [0, 1]
        .map(|state| marks(&folder, &manifest["structures"][0]["states"][state], "edge").remove(0));
    assert_eq!(
        [
            &edges[0]["passable"],
            &edges[0]["clear_width"],
            &edges[1]["passable"]
        ],
        [&json!("vehicles"), &json!(5.0), &json!("nobody")]
    );
}

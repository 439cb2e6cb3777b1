//! Meshes as people have them: repairs, units, rules and interiors.

use std::collections::BTreeMap;

use glam::DVec3;
use serde_json::{Value, json};

use crate::{
    inputs::obj_box,
    support::{BAKE, Folder, words},
};

const HOUSE: &str = r#"
frames = 6
[object.house]
mesh = "house.obj"
fracture = { pieces = 40 }
anchor = "ground"
[object.house.rule.glazing]
source_materials = "glass*"
material = "glass"
thickness = 0.02
fracture = { pattern = "glass", pieces = 20 }
[object.house.rule.props]
parts = ["Chair_?"]
leave_out = true
"#;

/// Two piers that reach into a lintel, and between them a pane that reaches into all three.
fn house() -> Folder {
    let parts = [
        "usemtl Stone\n".to_owned(),
        obj_box("Pier_1", [0.0; 3], [1.0, 2.5, 0.4], 5),
        obj_box("Pier_2", [3.0, 0.0, 0.0], [4.0, 2.5, 0.4], 6),
        obj_box("Lintel", [0.0, 2.0, 0.0], [4.0, 3.0, 0.4], 6),
        obj_box("Chair_1", [2.0, 0.0, 2.0], [3.0, 1.0, 3.0], 6),
        "usemtl Glass.001\n".to_owned(),
        obj_box("Pane", [0.9, 1.0, 0.2], [3.1, 2.1, 0.3], 1),
    ];
    let folder = Folder::with("house.obj", parts.concat());
    folder.write("s.toml", HOUSE);
    folder
}

fn point(value: &Value) -> DVec3 {
    DVec3::from_array([0, 1, 2].map(|axis| value[axis].as_f64().unwrap()))
}

#[test]
fn a_repair_is_reported_and_strict_refuses_it() {
    let folder = Folder::with("Säule 柱.OBJ", obj_box("crate", [0.0; 3], [1.0; 3], 5));
    let cut = folder.json(&["fracture", "Säule 柱.OBJ", "--pieces", "9", "-o", "cut.obj"]);
    assert_eq!(cut["repairs"], json!(["filled 1 hole"]));
    assert!((cut["volume"].as_f64().unwrap() - 1.0).abs() < 1e-9);
    folder.write("s.toml", "frames = 1\n[object.a]\nmesh = 'Säule 柱.OBJ'\n");
    assert!(folder.run(&words(BAKE)).stderr.contains("filled 1 hole"));
    folder.refuses(
        &words(&format!("{BAKE} --strict")),
        &["object.a.mesh", "4 open edges"],
    );
}

#[test]
fn units_and_the_up_axis_turn_into_metres_with_y_up() {
    let folder = Folder::with("a.obj", obj_box("a", [0.0; 3], [100.0, 200.0, 300.0], 6));
    folder.run(&words(
        "fracture a.obj --pieces 5 --units cm --up z -o cut.obj",
    ));
    let info = folder.json(&words("info cut.obj"));
    assert!(
        point(&info["min"]).abs_diff_eq(DVec3::new(0.0, 0.0, -2.0), 1e-9),
        "{info}"
    );
    assert!(
        point(&info["max"]).abs_diff_eq(DVec3::new(1.0, 3.0, 0.0), 1e-9),
        "{info}"
    );
    folder.refuses(
        &words("fracture a.obj --pieces 5 --units cubits -o b.obj"),
        &["cubits", "mm"],
    );
}

#[test]
fn info_lists_each_part_with_its_faults() {
    let info = house().json(&words("info house.obj"));
    let parts = info["parts"].as_array().unwrap().iter();
    let open = Vec::from_iter(
        parts.map(|part| json!([part["name"], part["open_edges"], part["materials"][0]])),
    );
    assert_eq!(open[0], json!(["Pier_1", 4, "Stone"]));
    assert_eq!(open[1], json!(["Pier_2", 0, "Stone"]));
    assert_eq!(open[4], json!(["Pane", 4, "Glass.001"]));
}

#[test]
fn rules_give_parts_their_stuff_and_what_touches_is_bonded() {
    let folder = house();
    assert_eq!(folder.json(&words(BAKE))["broken_bonds"], 0);
    let rows = folder.points("s.spalt").pop().unwrap();
    let (pane, stone): (Vec<_>, Vec<_>) = rows.iter().partition(|row| row.text("part") == "Pane");
    for (rows, count, mass) in [
        (pane, 20, 2500.0 * 2.0 * 0.02),
        (stone, 40, 2400.0 * 8.0 * 0.4),
    ] {
        let sum: f64 = rows.iter().map(|row| row.number("mass")).sum();
        assert!((sum / mass - 1.0).abs() < 1e-4, "{sum} for {mass}");
        assert!(rows.len().abs_diff(count) * 5 <= count, "{}", rows.len());
    }
    assert!(
        rows.iter()
            .all(|row| row.text("cluster") == rows[0].text("cluster"))
    );
}

#[test]
fn the_more_exact_rule_wins_unless_another_has_priority() {
    let folder = house();
    let rules = "[rule.all]\nparts = '*'\nleave_out = true\n[rule.chair]\nparts = 'chair*'\n";
    folder.write("keys.toml", rules);
    let cut = "fracture house.obj --keys keys.toml --pieces 4 -o cut.obj";
    assert!((folder.json(&words(cut))["volume"].as_f64().unwrap() - 1.0).abs() < 1e-9);
    folder.refuses(
        &words(&format!("{cut} --set rule.all.priority=1")),
        &["leave out all"],
    );
}

#[test]
fn a_rule_that_selects_nothing_is_refused() {
    let cases = [
        ("props.parts=Lintle", "did you mean `Lintel`"),
        (
            "glazing.parts=Lintel",
            "none of these parts has one of these materials",
        ),
        ("extra.material=steel", "`parts`"),
    ];
    for (change, message) in cases {
        house().refuses(
            &words(&format!("{BAKE} --set object.house.rule.{change}")),
            &[message],
        );
    }
}

#[test]
fn a_skin_with_an_interior_stands_and_falls_when_it_is_cut() {
    let folder = Folder::with(
        "skin.obj",
        obj_box("skin", [-7.0, 0.0, -6.0], [7.0, 13.0, 6.0], 5),
    );
    let scene = "frames = 48\n[object.a]\nmesh = 'skin.obj'\ninterior = true\nanchor = 'ground'\nfracture = { pieces = 500 }\n";
    folder.write("s.toml", scene);
    assert_eq!(folder.json(&words(BAKE))["broken_bonds"], 0);
    let (rows, mut masses) = (folder.points("s.spalt").pop().unwrap(), BTreeMap::new());
    for row in &rows {
        *masses.entry(row.text("part")).or_insert(0.0) += row.number("mass");
        assert_eq!(row.text("cluster"), rows[0].text("cluster"));
        assert!(row.vector("").abs().cmplt(DVec3::new(7.0, 13.0, 6.0)).all());
    }
    assert_eq!(
        Vec::from_iter(masses.keys().copied()),
        ["column", "core", "skin", "slab"]
    );
    assert!(rows.len().abs_diff(500) <= 100, "{}", rows.len());
    let charges = "[zone.charges]\nbox = { min = [-8, 0, -8], max = [8, 3, 8] }\ncrush = true\n";
    folder.write("s.toml", format!("{scene}{charges}"));
    folder.run(&words(BAKE));
    let frames = folder.points("s.spalt");
    let [before, after] = [0, 48].map(|frame| {
        frames[frame].iter().map(|row| row.number("y")).sum::<f64>() / rows.len() as f64
    });
    assert!(after < before - 1.0, "{before} to {after}");
}

#[test]
fn parts_are_taken_as_they_are_and_bonded() {
    let parts = [
        obj_box("low", [0.0; 3], [1.0; 3], 6),
        obj_box("high", [0.0, 1.0, 0.0], [1.0, 2.0, 1.0], 5),
        obj_box("apart", [2.0, 0.0, 0.0], [3.0, 1.0, 1.0], 6),
        obj_box("apart", [4.0, 0.0, 0.0], [5.0, 1.0, 1.0], 6),
    ];
    let cut = Folder::with("a.obj", parts.concat())
        .json(&words("fracture a.obj --pattern parts -o cut.glb"));
    assert!(cut["pieces"] == 3 && cut["bonds"] == 1, "{cut}");
}

//! Repair leaves what can be seen where it was.

use glam::DVec3;

use crate::{
    inputs::{models, obj_box},
    support::{Folder, words},
    testing::corpus_file,
};

/// The share of pixels that differ plainly between frame 0 of the source, fixed, and of its pieces.
fn changed_share(folder: &Folder, keys: &str, cut: &str, view: &str) -> f64 {
    let [source, pieces] = ["fixed = true", cut].map(|own| {
        folder.write(
            "scene.toml",
            format!("frames = 1\n[object.a]\n{keys}\n{own}"),
        );
        folder.bake("a", "cpu", &[]);
        folder.run(&words(&format!(
            "render a -o a.png --frame 0 --size 320x200 --samples 8 {view}"
        )));
        image::open(folder.path("a.png")).unwrap().into_luma8()
    });
    let pairs = source.iter().zip(pieces.iter());
    pairs.filter(|(a, b)| a.abs_diff(**b) > 24).count() as f64 / source.len() as f64
}

#[test]
fn an_open_base_and_a_self_crossing_solid_get_their_volumes() {
    let folder = models();
    for (name, volume) in [("open-base.obj", 0.79), ("self-crossing.obj", 0.69)] {
        for pieces in ["5", "40"] {
            folder.write("scene.toml", format!("frames = 1\n[object.a]\nmesh = '{name}'\nmaterial = 'b'\nfracture.pieces = {pieces}\n[material.b]\ndensity = 1000"));
            folder.bake("a", "cpu", &[]);
            let mass: f64 = folder.points("a")[0]
                .iter()
                .map(|row| row.number("mass"))
                .sum();
            assert!((mass / 1000.0 - volume).abs() < 0.006, "{name}: {mass}");
        }
    }
}

#[test]
fn crossing_cards_are_bonded() {
    let folder = models();
    folder.write(
        "scene.toml",
        "frames = 1\n[object.a]\nmesh = 'crossing-cards.obj'\nfracture.pieces = 2",
    );
    folder.bake("a", "cpu", &[]);
    let rows = folder.points("a").remove(0);
    assert!(
        rows.len() >= 100
            && rows
                .iter()
                .all(|row| row.text("cluster") == rows[0].text("cluster"))
    );
}

#[test]
fn a_folded_dome_keeps_its_front() {
    let keys = "mesh = 'folded-dome.obj'\nposition = [0, 0.1, 0]";
    let cut = "holes = 'keep'\nfracture.pieces = 30";
    let share = changed_share(&models(), keys, cut, "--camera 0.8,2,1 --look-at 0,0.4,0");
    assert!(share < 0.002, "{share}");
}

#[test]
fn a_facade_that_is_wound_inward_is_thickened_inward() {
    let folder = Folder::with("a.obj", obj_box("a", [4.0, 0.0, 0.0], [0.0, 4.0, 4.0], 5));
    folder.write(
        "scene.toml",
        "frames = 1\n[object.a]\nmesh = 'a.obj'\nholes = 'keep'\nfracture.pieces = 10",
    );
    folder.bake("a", "cpu", &[]);
    for (_, at) in folder.vertices("a", 0) {
        assert!((at - DVec3::splat(2.0)).abs().max_element() < 2.001, "{at}");
    }
}

#[test]
fn a_mesh_without_normals_is_shaded_alike_whole_and_cut() {
    let Some(file) = corpus_file("meshes/spot_control_mesh.obj") else {
        return;
    };
    let keys = format!("mesh = {file:?}\nposition = [0, 1, 0]");
    let share = changed_share(
        &Folder::new(),
        &keys,
        "fracture.pieces = 30",
        "--camera 1.5,2,2 --look-at 0,1,0",
    );
    assert!(share < 0.001, "{share}");
}

#[test]
fn a_real_house_looks_as_its_source_and_takes_a_rule() {
    let Some(file) = corpus_file("meshes/engel_house.obj") else {
        return;
    };
    let (folder, keys) = (
        Folder::new(),
        format!("mesh = {file:?}\nup = 'z'\nposition = [0, 2, 0]"),
    );
    let share = changed_share(
        &folder,
        &keys,
        "fracture.pieces = 2",
        "--camera 53,17,11 --look-at 32,7,-24",
    );
    assert!(share < 0.01, "{share}");
    folder.run(&words("export a -o a.obj --frame 0"));
    let faces = folder.text("a.obj").matches("\nf ").count();
    assert!(faces <= 5 * 15_024, "{faces}");
    let rule = "--set object.a.rule.glazing.source_materials=*Glass* --set object.a.rule.glazing.leave_out=true";
    assert!(
        folder.bake("a", "cpu", &words(rule))["pieces"]
            .as_u64()
            .unwrap()
            > 1
    );
}

#[test]
fn a_fitted_interior_is_hidden_and_its_floors_lie_between_the_windows() {
    let Some(file) = corpus_file("meshes/kenney_building.glb") else {
        return;
    };
    let (folder, keys) = (Folder::new(), format!("mesh = {file:?}\nscale = 10"));
    for view in [
        "--camera 14,24,18 --look-at 0,10,0",
        "--camera -14,8,-18 --look-at 0,8,0",
    ] {
        let share = changed_share(
            &folder,
            &keys,
            "interior = true\nfracture.pieces = 300",
            view,
        );
        assert!(share < 0.001, "{share}");
    }
    let rows = folder.points("a").remove(0);
    // The rows of windows are 4 m apart, with plain wall just above each multiple of that.
    let slabs = rows.iter().filter(|row| row.text("part") == "slab");
    let heights = Vec::from_iter(slabs.map(|row| row.number("y")));
    assert!(
        heights.len() > 10 && heights.iter().all(|own| own % 4.0 < 1.0),
        "{heights:?}"
    );
}

#[test]
fn a_report_starts_with_its_summary_and_stays_short() {
    let part = |index: u32| {
        obj_box(
            &format!("p{index}"),
            [f64::from(2 * index), 0.0, 0.0],
            [f64::from(2 * index + 1), 1.0, 1.0],
            5,
        )
    };
    let folder = Folder::with("a.obj", String::from_iter((0..300).map(part)));
    let text = folder.run(&words("info a.obj")).stdout;
    assert!(
        text.lines().count() < 40 && text.find("fault") < text.find("part "),
        "{text}"
    );
}

//! `spalt info`, and caches that are old, damaged or unfinished.

use std::{fs, process::Stdio, thread, time::Duration};

use crate::{
    inputs::KEPT,
    support::{BAKE, Folder, Printed, words},
};

const FALL: &str = "version = 1\nframes = 4\nground = false\n[object.block]\nbox = [1, 1, 1]\n";

#[test]
fn a_cache_of_version_1_reads_as_it_always_has() {
    let folder = Folder::with("expected.csv", include_str!("../data/cache-1.csv"));
    let (rows, expected) = (folder.points(KEPT).concat(), folder.table("expected.csv"));
    assert_eq!(rows.len(), expected.len());
    let numbers = "x y z qx qy qz qw vx vy vz wx wy wz mass impulse_max impulse_total load";
    for (row, expected) in rows.iter().zip(&expected) {
        for column in ["frame", "id", "name", "part", "layer", "cluster"] {
            assert_eq!(row.text(column), expected.text(column));
        }
        for column in numbers.split(' ') {
            let error = row.number(column) - expected.number(column);
            assert!(error.abs() < 1e-12, "{column} in {row:?}");
        }
    }
}

#[test]
fn the_joints_of_that_cache_read_as_they_always_have() {
    let folder = Folder::with("expected.csv", include_str!("../data/cache-1-joints.csv"));
    let (rows, expected) = (folder.export(KEPT, "joints"), folder.table("expected.csv"));
    assert_eq!((rows.len(), expected.len()), (11, 11));
    for (row, expected) in rows.iter().zip(&expected) {
        for column in ["frame", "name", "type", "piece", "other", "broken"] {
            assert_eq!(row.text(column), expected.text(column));
        }
        for prefix in ["", "other_", "f", "t"] {
            assert!(row.vector(prefix).distance(expected.vector(prefix)) < 1e-12);
        }
    }
}

#[test]
fn a_cache_of_version_1_with_layers_and_particles_reads_as_it_always_has() {
    let (folder, cache) = (Folder::new(), format!("{KEPT}-layers"));
    for (table, expected) in [
        ("pieces", include_str!("../data/cache-1-layers.csv")),
        ("particles", include_str!("../data/cache-1-particles.csv")),
    ] {
        folder.write("expected.csv", expected);
        folder.run(&[
            "export", &cache, "-o", "read.csv", "--frames", "8", "--table", table,
        ]);
        let (rows, expected) = (folder.table("read.csv"), folder.table("expected.csv"));
        assert!(rows.len() == expected.len() && !rows.is_empty());
        for (row, expected) in rows.iter().zip(&expected) {
            assert!(
                row.text("id") == expected.text("id")
                    && row.vector("").distance(expected.vector("")) < 1e-9,
                "{row:?}"
            );
        }
    }
}

#[test]
fn a_blueprint_of_version_1_builds_the_same_house() {
    let folder = Folder::with("house.toml", include_str!("../data/blueprint-1.toml"));
    folder.run(&["damage", "house.toml", "-o", "out"]);
    let manifest = folder.parsed("out/manifest.json");
    assert_eq!(
        manifest["structures"][0]["states"][0]["standing_volume"],
        123.621
    );
}

#[test]
fn a_scene_of_version_1_still_bakes() {
    let folder = Folder::with("s.toml", include_str!("../data/scene-1.toml"));
    let bake = folder.json(&words(BAKE));
    assert!(bake["pieces"] == 10 && bake["joints"] == 1 && bake["broken_bonds"] != 0);
}

#[test]
fn info_reports_what_the_bake_did() {
    let folder = Folder::with("s.toml", FALL);
    let (bake, info) = (folder.json(&words(BAKE)), folder.json(&["info", "s.spalt"]));
    let keys =
        "backend adapter pieces bonds broken_bonds particles frames resumed_from seconds layers";
    for key in keys.split(' ') {
        assert_eq!(Some(&bake[key]), info.get(key), "{key}");
    }
    assert!(info["frames"] == 4 && info["fps"] == 24.0);
}

#[test]
fn a_damaged_frame_is_named_and_the_last_export_kept() {
    let folder = Folder::with("s.toml", FALL);
    folder.run(&words(BAKE));
    folder.write("points.csv", "earlier");
    let frame = "s.spalt/take-1/frames/000002.bin";
    folder.write(frame, &folder.read(frame)[..50]);
    folder.refuses(&["info", "s.spalt"], &["frame 2 is damaged"]);
    folder.refuses(&["export", "s.spalt", "-o", "points.csv"], &["frame 2"]);
    assert_eq!(folder.read("points.csv"), b"earlier");
    assert_eq!(folder.listing(), ["points.csv", "s.spalt", "s.toml"]);
}

#[test]
fn a_killed_bake_leaves_its_frames_and_the_bake_before_it() {
    let folder = Folder::with("s.toml", FALL);
    folder.run(&words(BAKE));
    let endless = ["--set", "frames=100000", "--set", "solver.step_rate=10000"];
    let mut command = folder.command(&[&words(BAKE)[..], &endless].concat());
    let mut bake = command.stdout(Stdio::null()).spawn().unwrap();
    let tenth_frame = folder.path("s.spalt/take-2/frames/000010.bin");
    while !tenth_frame.exists() && bake.try_wait().unwrap().is_none() {
        thread::sleep(Duration::from_millis(10));
    }
    // Nothing is asserted before the kill, so that a failure leaves no bake running.
    let [second_bake, info] =
        [&words(BAKE)[..], &["info", "s.spalt"]].map(|a| folder.command(a).output());
    bake.kill().unwrap();
    bake.wait().unwrap();
    assert!(
        Printed::expecting(2, second_bake.unwrap())
            .stderr
            .contains("another bake")
    );
    assert!(
        Printed::expecting(0, info.unwrap())
            .stderr
            .contains("still running")
    );

    let frames = folder.json(&["info", "s.spalt"])["frames"]
        .as_u64()
        .unwrap();
    assert!(frames >= 10);
    assert_eq!(folder.points("s.spalt").len() as u64, frames + 1);
    assert_eq!(folder.points("s.spalt/take-1").len(), 5);
    folder.run(&words(BAKE));
    assert_eq!(fs::read_dir(folder.path("s.spalt")).unwrap().count(), 4);
}

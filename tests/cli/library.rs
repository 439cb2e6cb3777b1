//! Bakes as elements of other scenes.

use std::{fs, path::Path};

use glam::{DQuat, DVec3};

use crate::{
    support::{Folder, words},
    tools::backends,
};

/// Its top falls from a height of 3 m, and shatters.
const TILE: &str = r#"
frames = 24
[object.slab]
box = [4, 0.4, 4]
position = [0, 2.8, 0]
material = "brick"
fracture = { pieces = 40 }
[object.spike]
box = [0.3, 1, 0.3]
position = [0.5, 0.5, 0.3]
fixed = true
[debris.own]
most = 20
"#;

fn shot(tables: &str) -> Folder {
    let folder = Folder::with(
        "scene.toml",
        format!("frames = 36\n[element.tile]\nscene = 'tile.toml'\ncache = 'tile'\n{tables}"),
    );
    folder.write("tile.toml", TILE);
    folder
}

#[test]
fn a_placed_element_equals_its_source_under_the_transform_and_time_shift() {
    let folder = shot(
        "[place.a]\nelement = 'tile'\nposition = [5, 1, -2]\nrotation = [0, 30, 0]\nmirror = 'z'\nstart = 0.5\ntime_scale = 2\n[debris.chips]\nobjects = ['a']",
    );
    let summary = folder.bake("shot", "cpu", &[]);
    let own = folder.json(&["info", "tile"]);
    assert!(
        own["broken_bonds"].as_u64() > Some(0) && summary["broken_bonds"] == own["broken_bonds"]
    );
    let (source, source_vertices) = (folder.points("tile"), folder.vertices("tile", 20));
    // The shot no longer needs its source.
    fs::remove_dir_all(folder.path("tile")).unwrap();
    let turned = |at: DVec3| DQuat::from_rotation_y(30f64.to_radians()) * at.with_z(-at.z);
    let place = |at: DVec3| turned(at) + DVec3::new(5.0, 1.0, -2.0);
    for (frame, rows) in folder.points("shot").iter().enumerate() {
        let played = (2 * frame.saturating_sub(12)).min(24);
        for (row, source) in rows.iter().zip(&source[played]) {
            assert!(
                row.vector("").distance(place(source.vector(""))) < 1e-9,
                "{row:?}"
            );
            let pace = if (12..=24).contains(&frame) { 2.0 } else { 0.0 };
            assert!(
                row.vector("v").distance(turned(source.vector("v")) * pace) < 1e-9,
                "{row:?}"
            );
            assert!(
                (row.rotation() * turned(DVec3::ONE))
                    .distance(turned(source.rotation() * DVec3::ONE))
                    < 1e-9
            );
        }
    }
    for (placed, source) in folder.vertices("shot", 22).iter().zip(&source_vertices) {
        assert!(placed.1.distance(place(source.1)) < 1e-5);
    }
    let particles = folder.export("shot", "particles");
    assert!(
        ["chips", "tile/own"]
            .iter()
            .all(|name| particles.iter().any(|row| row.text("emitter") == *name))
    );
    folder.run(&["info", "shot"]);
}

fn bytes_in(folder: &Path) -> u64 {
    let size = |path: &Path| {
        if path.is_dir() {
            bytes_in(path)
        } else {
            path.metadata().unwrap().len()
        }
    };
    fs::read_dir(folder)
        .unwrap()
        .map(|entry| size(&entry.unwrap().path()))
        .sum()
}

#[test]
fn two_hundred_placements_take_next_to_no_more_room_than_one() {
    let folder = shot(
        "[place.a]\nelement = 'tile'\nscatter = { curve = [[0, 0], [1000, 0]], count = 1 }\n[object.ball]\nsphere = 0.2\nposition = [0, 1, 9]",
    );
    folder.write(
        "tile.toml",
        TILE.replace("frames = 24", "frames = 200")
            .replace("pieces = 40", "pieces = 150"),
    );
    folder.bake("one", "cpu", &words("--set frames=2"));
    folder.bake(
        "many",
        "cpu",
        &words("--set frames=2 --set place.a.scatter.count=200"),
    );
    let [one, many] = ["one", "many"].map(|name| bytes_in(&folder.path(name)) as f64);
    assert!(many < 1.05 * one, "{one} {many}");
}

#[test]
fn tiles_meet_around_bends_and_a_car_drops_when_its_tile_goes() {
    let scene = r#"
frames = 48
[element.tile]
scene = "tile.toml"
variants = 2
[fissure.rift]
curve = [[-12, 0], [0, 0], [8, 5], [12, 12]]
segments = ["tile.2"]
speed = 8
start = 0.5
[object.car]
vehicle = { length = 3, width = 1.4, height = 1.2 }
position = [-6, 0, 0]
[object.bystander]
box = [1, 1, 1]
position = [-6, 0.5, 4]
"#;
    for backend in backends() {
        let folder = Folder::with("scene.toml", scene);
        folder.write("tile.toml", TILE);
        folder.bake("shot", backend, &[]);
        let car = folder.track("shot", "car/0");
        assert!(
            (car[22].number("y") - car[0].number("y")).abs() < 0.02 && car[48].number("y") < -0.8,
            "{backend}: {:?}",
            car[48]
        );
        assert!(
            (folder.track("shot", "bystander/0")[48].number("y") - 0.5).abs() < 0.01,
            "{backend}"
        );
        let mut top = folder.vertices("shot", 0);
        top.retain(|vertex| vertex.1.y.abs() < 1e-4);
        let of = |tile: usize| {
            Vec::from_iter(
                top.iter()
                    .filter(|vertex| vertex.0.starts_with(&format!("rift.{tile}/")))
                    .map(|vertex| vertex.1),
            )
        };
        assert!(!of(6).is_empty() && of(7).is_empty());
        for tile in 0..6 {
            // Both have the two ends of their seam, which is at least as long as they are wide.
            let shared = Vec::from_iter(
                of(tile)
                    .into_iter()
                    .filter(|at| of(tile + 1).iter().any(|other| other.distance(*at) < 1e-4)),
            );
            assert!(
                shared
                    .iter()
                    .any(|a| shared.iter().any(|b| a.distance(*b) > 3.999)),
                "{tile}"
            );
        }
        let baked = || {
            Vec::from_iter(
                fs::read_dir(folder.path("library"))
                    .unwrap()
                    .map(|entry| entry.unwrap().path().join("take-1").is_dir()),
            )
        };
        folder.bake("shot", backend, &["--set", "frames=1"]);
        assert_eq!(baked(), [true; 2]);
    }
}

#[test]
fn missing_elements_and_bad_curves_are_named() {
    let folder = shot("[fissure.rift]\ncurve = [[0, 0], [8, 0]]");
    for (setting, fault) in [
        ("fissure.rift.elements=tlie", "unknown element `tlie`"),
        ("element.tile={cache='gone.spalt'}", "gone.spalt"),
        (
            "fissure.rift.curve=[[1,0,1],[1,5,1]]",
            "fissure.rift.curve: this curve has no length",
        ),
        (
            "fissure.rift.curve=[[0,0],[8,0],[0,0.1]]",
            "bends too sharply",
        ),
        ("fissure.rift.segments=['*','*','*']", "room for 2"),
        ("zone.z={objects=['rift'],remove=true}", "placed bake"),
    ] {
        folder.refuses(
            &["bake", "scene.toml", "--backend", "cpu", "--set", setting],
            &[fault],
        );
    }
    folder.write(
        "loop.toml",
        "[element.again]\nscene = 'loop.toml'\n[place.a]\nelement = 'again'",
    );
    folder.refuses(
        &words("bake loop.toml --backend cpu"),
        &["element of itself"],
    );
}

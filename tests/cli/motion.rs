//! Shots in which bodies must rest, stay on their side of a floor, and keep their momentum.

use std::collections::BTreeSet;

use glam::DVec3;

use crate::{
    support::{Folder, Row},
    tools::backends,
};

/// Bakes a scene on each back end, and gives `check` the rows of its pieces in each frame.
fn on_both(folder: &Folder, more: &[&str], check: impl Fn(&[Vec<Row>], &str)) {
    for backend in backends() {
        folder.bake(backend, backend, more);
        check(&folder.points(backend), backend);
    }
}

fn object_of(row: &Row) -> &str {
    row.text("name").rsplit_once('/').unwrap().0
}

fn last_of<'a>(frames: &'a [Vec<Row>], object: &str) -> &'a Row {
    let mut rows = frames.last().unwrap().iter();
    rows.find(|row| object_of(row) == object).unwrap()
}

#[test]
fn a_tumbling_rod_lands_and_a_rolling_ball_stops() {
    let scene = "frames = 480
        [object.rod]\nbox = [0.02, 6, 0.02]\nmaterial = 'steel'\nposition = [0, 5, 20]
        rotation = [20, 10, 30]\nspin = [100, 500, 200]
        [object.ball]\nsphere = 0.13\nmaterial = 'steel'\nposition = [0, 0.13, 0]\nvelocity = [2, 0, 0]";
    let folder = Folder::with("scene.toml", scene);
    on_both(&folder, &[], |frames, backend| {
        let speeds = frames.iter().flatten().map(|row| row.vector("v").length());
        assert!(speeds.fold(0.0, f64::max) < 20.0, "{backend}");
        let [rod, ball] = ["rod", "ball"].map(|object| last_of(frames, object));
        assert_eq!(
            [rod.vector("v"), ball.vector("v")],
            [DVec3::ZERO; 2],
            "{backend}"
        );
        assert!(
            (rod.number("y") - 0.01).abs() < 1e-3 && ball.number("x") > 3.0,
            "{backend}"
        );
    });
}

#[test]
fn rolling_friction_and_damping_are_scene_keys() {
    let scene = "frames = 48
        [material.concrete]\nrolling_friction = 0
        [object.ball]\nsphere = 0.5\nposition = [0, 0.5, 0]\nvelocity = [7, 0, 0]
        [object.top]\nbox = [1, 1, 1]\nposition = [0, 90, 9]\nspin = [0, 90, 0]";
    let folder = Folder::with("scene.toml", scene);
    on_both(&folder, &[], |frames, backend| {
        assert!(
            (last_of(frames, "ball").number("vx") - 5.0).abs() < 0.02,
            "{backend}"
        );
    });
    let damping = [
        "--set",
        "solver.linear_damping=4",
        "--set",
        "solver.angular_damping=1",
    ];
    on_both(&folder, &damping, |frames, backend| {
        let (top, spin) = (
            last_of(frames, "top"),
            90_f64.to_radians() * (-2.0_f64).exp(),
        );
        assert!((top.number("vy") + 9.81 / 4.0).abs() < 0.03, "{backend}");
        assert!((top.number("wy") - spin).abs() < 0.003, "{backend}");
    });
}

#[test]
fn no_piece_passes_through_a_thin_floor() {
    let corner = |index: i32| format!("v {} 0 {}\n", index / 21 * 2 - 20, index % 21 * 2 - 20);
    let square = |at: i32| format!("f {} {} {} {}\n", at + 1, at + 2, at + 23, at + 22);
    let squares = (0..420).filter(|at| at % 21 < 20).map(square);
    let scene = "frames = 36\nground = false
        [object.floor]\nmesh = 'grid.obj'\nfixed = true
        [object.a]\nbox = [1, 1, 1]\nposition = [0, 5, 0]\nvelocity = [0, -40, 0]
        rotation = [20, 10, 30]\nfracture = { pieces = 200 }";
    let folder = Folder::with("scene.toml", scene);
    folder.write(
        "grid.obj",
        String::from_iter((0..441).map(corner).chain(squares)),
    );
    for more in [
        ["--set", "seed=0"],
        ["--set", "seed=2"],
        ["--set", "object.a.velocity=[5,-150,0]"],
    ] {
        on_both(&folder, &more, |frames, backend| {
            // A piece may fly beyond the floor's edge, and fall there.
            let is_under = |row: &&Row| {
                row.number("y") < -0.02 && row.vector("").abs().with_y(0.0).max_element() < 19.0
            };
            let under = frames.iter().flatten().filter(is_under).count();
            assert_eq!(under, 0, "{backend} {more:?}");
        });
    }
}

#[test]
fn a_jump_in_keys_moves_the_collider_and_throws_nothing() {
    for time in [1.0, 1.01, 1.125, 2.5] {
        let scene = format!(
            "frames = 96
            [object.platform]\nbox = [3, 0.2, 3]
            position = {{ keys = [[0, [0, 2, 0]], [{time}, [0, 2, 0]], [{time}, [9, 2, 0]]] }}
            [object.old]\nbox = [0.5, 0.5, 0.5]\nposition = [0, 9, 0]
            [object.new]\nbox = [0.5, 0.5, 0.5]\nposition = [9, 9, 0]
            [object.bystander]\nbox = [0.5, 3, 0.5]\nposition = [4.5, 1.5, 0]"
        );
        on_both(
            &Folder::with("scene.toml", scene),
            &[],
            |frames, backend| {
                let new_height = if time < 1.15 { 2.35 } else { 0.25 };
                for (object, right) in [
                    ("old", [0.0, 0.25]),
                    ("new", [9.0, new_height]),
                    ("bystander", [4.5, 1.5]),
                ] {
                    let place = last_of(frames, object).vector("");
                    assert!(
                        (place.x - right[0]).abs() < 0.5 && (place.y - right[1]).abs() < 0.01,
                        "{backend} {time}: {object} at {place}"
                    );
                }
            },
        );
    }
}

#[test]
fn a_sleeping_box_falls_when_a_sink_takes_its_support() {
    let scene = "frames = 96
        [object.base]\nbox = [1, 1, 1]\nposition = [0, 0.5, 0]
        [object.top]\nbox = [0.5, 0.5, 0.5]\nposition = [0, 1.25, 0]
        [sink.s]\nobjects = ['base']\nsphere = 5\nstart = 2";
    on_both(
        &Folder::with("scene.toml", scene),
        &[],
        |frames, backend| {
            assert!(
                (last_of(frames, "top").number("y") - 0.25).abs() < 0.01,
                "{backend}"
            );
        },
    );
}

#[test]
fn a_slow_body_far_from_the_others_moves() {
    let scene = "frames = 48\ngravity = [0, 0, 0]\nground = false
        [object.a]\nbox = [1, 1, 1]\nposition = [10000, 0, 0]\nvelocity = [0.05, 0, 0]
        [object.b]\nbox = [1, 1, 1]";
    on_both(
        &Folder::with("scene.toml", scene),
        &[],
        |frames, backend| {
            let travel = last_of(frames, "a").number("x") - 10000.0;
            assert!((travel - 0.1).abs() < 0.005, "{backend}: {travel}");
        },
    );
}

#[test]
fn a_reinforced_slab_keeps_the_angular_momentum_of_a_blow() {
    let scene = "frames = 12\ngravity = [0, 0, 0]\nground = false
        [object.wall]\nbox = [3, 3, 0.2]\nmaterial = 'reinforced_concrete'
        fracture = { pattern = 'grid', cells = [15, 15, 1] }
        [object.ball]\nsphere = 0.2\nmaterial = 'steel'\nposition = [0.9, 0.5, -1]\nvelocity = [0, 0, 40]";
    on_both(
        &Folder::with("scene.toml", scene),
        &[],
        |frames, backend| {
            let of_piece = |row: &Row| {
                // Both a ball of radius 0.2 m and a cube of that size have one moment about every axis.
                let moment = 0.04
                    * if object_of(row) == "ball" {
                        0.4
                    } else {
                        1.0 / 6.0
                    };
                (row.vector("").cross(row.vector("v")) + row.vector("w") * moment)
                    * row.number("mass")
            };
            let momenta = Vec::from_iter(
                frames
                    .iter()
                    .map(|rows| rows.iter().map(of_piece).sum::<DVec3>()),
            );
            for momentum in &momenta {
                let error = momentum.distance(momenta[0]) / momenta[0].length();
                assert!(error < 0.02, "{backend}: {error}");
            }
        },
    );
}

#[test]
fn a_heap_sleeps_within_ten_seconds_of_its_last_break() {
    let scene = "frames = 480
        [object.t]\nbuilding = { footprint = [8, 6], storeys = 4, walls = 'brick' }\nfracture = { pieces = 500 }
        [zone.z]\nparts = ['column', 'wall']\nbox = { min = [-9, 0.3, -9], max = [9, 3, 9] }
        crush = true\nstart = 0.2\nsweep = [-16, 0, 0]";
    on_both(
        &Folder::with("scene.toml", scene),
        &[],
        |frames, backend| {
            let clusters = |rows: &Vec<Row>| {
                BTreeSet::from_iter(rows.iter().map(|row| row.text("cluster").to_owned())).len()
            };
            let last_break = frames
                .windows(2)
                .rposition(|pair| clusters(&pair[0]) != clusters(&pair[1]))
                .unwrap();
            let last_motion = frames
                .iter()
                .rposition(|rows| rows.iter().any(|row| row.vector("v") != DVec3::ZERO))
                .unwrap();
            assert!(
                last_motion < (last_break + 240).min(480),
                "{backend}: {last_break}, {last_motion}"
            );
        },
    );
}

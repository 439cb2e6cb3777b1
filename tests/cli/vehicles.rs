//! Vehicle rigs.

use glam::DVec3;

use crate::{inputs::obj_box, support::Folder, tools::backends};

const TRIALS: &str = r#"
frames = 60
[object.parked]
vehicle = { mass = 1200, stiffness = 30000, settled = false }
[object.slope]
box = [30, 1, 8]
position = [0, 10, 40]
rotation = [0, 0, 15]
fixed = true
[object.braked]
vehicle = "car"
position = [-0.1294, 10.483, 38]
rotation = [0, 0, 15]
[object.rolling]
vehicle = { brake = 0 }
position = [-0.1294, 10.483, 42]
rotation = [0, 0, 15]
[object.straight]
vehicle = { type = "bus", speed = { keys = [[0, 0], [0.5, 1], [1, 2]] }, drive = "rear" }
position = [0, 0, 10]
[object.turning]
vehicle = { speed = 4, steering = 20 }
position = [0, 0, -10]
"#;

#[test]
fn vehicles_settle_hold_drive_and_turn() {
    for backend in backends() {
        let folder = Folder::with("scene.toml", TRIALS);
        assert_eq!(folder.bake("a", backend, &[])["broken_bonds"], 0);
        let frames = folder.points("a");
        let row = |frame: usize, name: &str| {
            frames[frame]
                .iter()
                .find(|row| row.text("name") == name)
                .unwrap()
        };
        let moved = |name, from| row(60, name).vector("") - row(from, name).vector("");
        let sag = 1200.0 * 9.81 / (4.0 * 30000.0);
        assert!(
            (-moved("parked/0", 0).y / sag - 1.0).abs() < 0.05,
            "{backend}: {}",
            moved("parked/0", 0)
        );
        assert!(
            moved("braked/0", 36).length() < 0.005,
            "{backend}: {}",
            moved("braked/0", 36)
        );
        assert!(moved("rolling/0", 0).x < -5.0, "{backend}");
        let ahead = moved("straight/0", 36);
        assert!(ahead.distance(DVec3::X * 2.0) < 0.03, "{backend}: {ahead}");
        let rate = 4.0 * 20f64.to_radians().tan() / 2.65;
        assert!(
            (row(60, "turning/0").number("wy") / rate - 1.0).abs() < 0.05,
            "{backend}"
        );
        // The wheels' forces all but cancel in the chassis, and their rounding once tore doors off.
        let peak = frames
            .iter()
            .flatten()
            .map(|row| row.number("load"))
            .fold(0.0, f64::max);
        assert!(peak < 0.01, "{backend}: {peak}");
    }
}

#[test]
fn a_crash_tears_off_wheels_and_panels_and_a_wheel_can_lie_flat() {
    // The shell may roll onto the loose wheels and jolt them, for some 3 s.
    let scene = r#"
frames = 96
[object.crashed]
vehicle = { strength = 0.2 }
position = [0, 1, 0]
rotation = [30, 0, 10]
velocity = [0, -14, 0]
[object.toppled]
vehicle = { strength = 0.001, panels = [] }
mesh = "car.obj"
position = [10, 1.3, 0]
rotation = [90, 0, 0]
"#;
    for backend in backends() {
        let folder = Folder::with("scene.toml", scene);
        folder.write("car.obj", model(false));
        assert!(folder.bake("a", backend, &[])["broken_bonds"].as_u64() > Some(0));
        let joints = folder.export("a", "joints");
        assert!(
            joints.iter().any(
                |row| row.text("name").starts_with("crashed.rig/") && row.text("broken") == "1"
            ),
            "{backend}"
        );
        let last = folder.points("a").pop().unwrap();
        let wheels = last.iter().filter(|row| {
            row.text("name").starts_with("toppled/") && row.text("part").starts_with("Wheel")
        });
        let lowest = wheels.map(|row| row.number("y")).fold(f64::MAX, f64::min);
        assert!((lowest - 0.1).abs() < 0.02, "{backend}: {lowest}");
    }
}

/// Its length is along X, or else along Z. Each wheel has a rim as a part of its own.
fn model(is_along_z: bool) -> String {
    let part = |name: &str, [x, y, z]: [f64; 3], [a, b, c]: [f64; 3]| match is_along_z {
        true => obj_box(name, [z - c, y - b, x - a], [z + c, y + b, x + a], 6),
        false => obj_box(name, [x - a, y - b, z - c], [x + a, y + b, z + c], 6),
    };
    let mut text = part("Shell", [0.0, 0.8, 0.0], [2.0, 0.5, 0.7])
        + &part("Door L", [0.0, 0.8, 0.72], [0.5, 0.3, 0.02]);
    for (index, (x, z)) in [(1.3, 0.85), (1.3, -0.85), (-1.3, 0.85), (-1.3, -0.85)]
        .into_iter()
        .enumerate()
    {
        text += &part(
            &format!("rim_of_wheel_{index}"),
            [x, 0.3, z],
            [0.15, 0.15, 0.1],
        );
        text += &part(&format!("Wheel {index}"), [x, 0.3, z], [0.3, 0.3, 0.1]);
    }
    text + &part("steering_wheel", [0.5, 1.0, 0.3], [0.02, 0.15, 0.15])
}

#[test]
fn a_model_is_rigged_by_the_names_of_its_parts() {
    let folder = Folder::with(
        "scene.toml",
        "frames = 24\n[object.car]\nmesh = 'car.obj'\nvehicle = { speed = 3 }",
    );
    folder.write("car.obj", model(true));
    folder.bake("a", "cpu", &[]);
    let last = folder.points("a").pop().unwrap();
    let parts = Vec::from_iter(last.iter().map(|row| row.text("part")));
    assert_eq!(
        parts,
        [
            "chassis", "Wheel 0", "Wheel 1", "Wheel 2", "Wheel 3", "Door L"
        ]
    );
    assert!(
        (last[1].number("x") - 4.3).abs() < 0.03 && (last[1].number("wz") + 10.0).abs() < 0.1,
        "{:?}",
        last[1]
    );
    assert_eq!(folder.vertices("a", 24).len(), 8 * 11);
    for (setting, fault) in [
        ("wheels=['Wheel 0','Wheel 9']", "no part `Wheel 9`"),
        ("panels='Bonnet'", "no part `Bonnet`"),
        ("forward=x", "`forward`"),
        ("length=3", "`scale`"),
    ] {
        folder.refuses(
            &[
                "bake",
                "scene.toml",
                "--set",
                &format!("object.car.vehicle.{setting}"),
            ],
            &[fault],
        );
    }
}

//! Tree rigs, and their lattices.

use glam::DVec3;

use crate::{inputs::obj_box, support::Folder, tools::backends};

fn push(name: &str, speed: f64) -> String {
    format!(
        "[force.{name}]\ntype = 'burst'\nobjects = ['{name}']\nradius = 1000\nfalloff = 0\nposition = [-900, 4, 0]\nspeed = {speed}\n"
    )
}

#[test]
fn a_tree_sways_back_after_a_push_and_snaps_under_a_hard_one() {
    let trees = "frames = 144\n[object.soft]\ntree = { branches = 4, damping = 0.3 }\n[object.hard]\ntree = { branches = 4 }\nposition = [20, 0, 0]\n";
    for backend in backends() {
        let folder = Folder::with(
            "scene.toml",
            [trees, &push("soft", 2.0), &push("hard", 25.0)].concat(),
        );
        folder.bake("a", backend, &[]);
        let top = folder.track("a", "soft/5");
        let sway = Vec::from_iter(
            top.iter()
                .map(|row| row.vector("").distance(top[0].vector(""))),
        );
        assert!(
            sway[8] > 0.25 && sway[130..].iter().all(|&left| left < 0.03),
            "{backend}: {sway:.3?}"
        );
        let joints = folder.export("a", "joints");
        let snapped = |tree: &str| {
            joints
                .iter()
                .any(|row| row.text("name").starts_with(tree) && row.text("broken") == "1")
        };
        assert!(snapped("hard") && !snapped("soft"), "{backend}");
        assert!(
            folder.track("a", "hard/5")[144].number("y") < 3.0,
            "{backend}"
        );
    }
}

#[test]
fn wind_bends_a_tree_and_a_car_fells_a_lamp_post() {
    let scene = r#"
frames = 48
[object.tree]
tree = { damping = 0.5 }
position = [0, 0, 20]
[object.post]
pole = { lamp = true }
position = [4, 0, 0]
[object.car]
vehicle = { speed = 14 }
[force.gale]
type = "wind"
velocity = [0, 0, 20]
objects = ["tree"]
"#;
    let folder = Folder::with("scene.toml", scene);
    folder.bake("a", "cpu", &[]);
    let top = folder.track("a", "tree/5");
    assert!(
        (0.1..2.0).contains(&(top[48].number("z") - top[0].number("z"))),
        "{:?}",
        top[48]
    );
    assert_eq!(
        folder.json(&["check", "scene.toml", "--backend", "cpu"])["stands"],
        true
    );
    assert!(folder.track("a", "post/3")[48].number("y") < 4.0);
}

/// A trunk of two triangles a side, and a crown of small leaves.
fn model() -> String {
    let leaf = |index: u32| {
        let (x, z) = f64::from(index).sin_cos();
        let at = [2.0 * x, 3.0 + 0.1 * f64::from(index), 2.0 * z];
        obj_box("leaves", at, at.map(|low| low + 0.2), 1)
    };
    (0..30).map(leaf).fold(
        obj_box("trunk", [-0.15, 0.0, -0.15], [0.15, 6.0, 0.15], 6),
        |text, leaf| text + &leaf,
    )
}

fn fitted(more: &str) -> Folder {
    let folder = Folder::with(
        "scene.toml",
        format!("frames = 12\n[object.tree]\nmesh = 'tree.obj'\ntree = true\n{more}"),
    );
    folder.write("tree.obj", model());
    folder.bake("a", "cpu", &[]);
    folder
}

#[test]
fn the_lattice_is_the_identity_at_rest_and_rigid_under_rigid_motion() {
    let folder = fitted(
        "position = { keys = [[0, [0, 0, 0]], [0.5, [1, 2, 3]]] }\nrotation = { keys = [[0, [0, 0, 0]], [0.5, [0, 0, 90]]] }",
    );
    let [rest, moved] = [0, 12].map(|frame| folder.vertices("a", frame));
    for line in model()
        .lines()
        .filter_map(|line| line.strip_prefix("v -0.15 "))
    {
        let (y, z) = line.split_once(' ').unwrap();
        let corner = DVec3::new(-0.15, y.parse().unwrap(), z.parse().unwrap());
        assert!(
            rest.iter().any(|vertex| vertex.1.distance(corner) < 1e-5),
            "{corner}"
        );
    }
    assert!(rest.len() > 200);
    for ((_, at), (_, now)) in rest.iter().zip(&moved) {
        assert!(
            now.distance(DVec3::new(1.0 - at.y, 2.0 + at.x, 3.0 + at.z)) < 3e-4,
            "{at} {now}"
        );
    }
}

#[test]
fn a_mesh_bends_in_one_piece_and_parts_where_it_snapped() {
    // The widest that two pieces of the trunk have parted at a corner that they shared.
    let gap = |speed: f64| {
        let folder = fitted(&push("tree", speed));
        let [rest, now] = [0, 8].map(|frame| folder.vertices("a", frame));
        let pairs = (0..rest.len()).flat_map(|a| (0..a).map(move |b| (a, b)));
        let shared = Vec::from_iter(
            pairs.filter(|&(a, b)| rest[a].0 != rest[b].0 && rest[a].1.distance(rest[b].1) < 1e-5),
        );
        assert!(shared.len() > 20 && rest.iter().zip(&now).any(|(a, b)| a.1.distance(b.1) > 0.2));
        shared
            .iter()
            .map(|&(a, b)| now[a].1.distance(now[b].1))
            .fold(0.0, f64::max)
    };
    assert!(gap(2.0) < 1e-4 && gap(40.0) > 0.3);
}

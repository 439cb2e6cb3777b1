//! Plastic hinges, and reinforcing bars.

use std::collections::{BTreeMap, BTreeSet};

use glam::DVec3;

use crate::{
    inputs::obj_box,
    support::{Folder, Row, words},
    tools::{assert_clean_gltf, backends},
};

/// Its plastic moment is 75 kN·m.
const STRIP: &str = "frames = 48
[object.beam]
box = [5, 0.05, 0.3]
position = [0, 1.525, 0]
material = 'steel'
fracture = { pattern = 'slices', pieces = 30 }
[object.a]
box = [0.5, 1.5, 1]
position = [-2.25, 0.75, 0]
fixed = true
[object.b]
box = [0.5, 1.5, 1]
position = [2.25, 0.75, 0]
fixed = true
[object.w]
sphere = 0.4
material = 'steel'
position = [0, 2.5, 0]
velocity = [0, -3, 0]
";

/// All of a shot but the shape of its column.
const SHELLED: &str = "frames = 48
[object.slab]
box = [2, 0.3, 2]
position = [0, 3.15, 0]
fixed = true
[bond.top]
objects = ['column', 'slab']
[object.shell]
sphere = 0.13
material = 'steel'
position = [-3, 1.5, 0]
velocity = [200, 0, 0]
[object.column]
material = 'reinforced_concrete'
fracture = { pattern = 'concrete', pieces = 800, around = [0, 1.5, 0], radius = 0.6 }
anchor = 'ground'
";
const BOX: &str = "box = [0.5, 3, 0.5]\nposition = [0, 1.5, 0]\n";

/// How much farther apart any two neighbouring slices of the beam are at the end.
fn widest_gap(folder: &Folder) -> f64 {
    let rows = folder.rows_of("a", "beam");
    let count = rows.len() / 49;
    let mut tracks = Vec::from_iter(rows[..count].iter().zip(&rows[48 * count..]));
    tracks.sort_by(|a, b| a.0.number("x").total_cmp(&b.0.number("x")));
    let apart = |a: &Row, b: &Row| a.vector("").distance(b.vector(""));
    let gaps = (tracks.windows(2)).map(|own| apart(own[0].1, own[1].1) - apart(own[0].0, own[1].0));
    gaps.fold(0.0, f64::max)
}

/// The greatest distance between two vertices of the beam's render mesh that start at one point.
fn widest_seam(folder: &Folder) -> f64 {
    let [first, last] = [0, 48].map(|frame| folder.vertices("a", frame));
    let (mut places, mut widest) = (BTreeMap::new(), 0.0_f64);
    for (start, end) in first
        .iter()
        .zip(&last)
        .filter(|own| own.0.0.starts_with("beam"))
    {
        let key = (start.1 * 1e4).round().as_ivec3().to_array();
        widest = widest.max(places.entry(key).or_insert(end.1).distance(end.1));
    }
    widest
}

fn points_of(folder: &Folder, object: &str, frame: u32) -> Vec<DVec3> {
    let own = folder.vertices("a", frame).into_iter();
    Vec::from_iter(own.filter(|own| own.0 == object).map(|own| own.1))
}

#[test]
fn a_steel_strip_sags_for_good_in_one_piece() {
    let folder = Folder::with("scene.toml", STRIP);
    for backend in backends() {
        for change in [
            "seed=1",
            "object.beam.fracture.pieces=15",
            "solver.step_rate=600",
        ] {
            folder.bake("a", backend, &["--set", change]);
            let rows = folder.rows_of("a", "beam");
            let heights = rows[rows.len() / 49 * 48..]
                .iter()
                .map(|row| row.number("y"));
            let sag = 1.525 - heights.fold(f64::MAX, f64::min);
            assert!((0.25..0.5).contains(&sag), "{backend} {change}: {sag}");
            assert!(widest_gap(&folder) < 0.01 && widest_seam(&folder) < 1e-3);
        }
    }
}

#[test]
fn a_fast_blow_folds_steel_and_only_steel_without_elongation_snaps() {
    // The ball would go on to crush the strip against a ground.
    let scene = "ground = false\n".to_owned() + &STRIP.replace("[0, -3, 0]", "[0, -30, 0]");
    let folder = Folder::with("scene.toml", scene);
    for backend in backends() {
        folder.bake("a", backend, &[]);
        assert!(widest_gap(&folder) < 0.05, "{backend}");
        assert!(widest_seam(&folder) < 1e-3, "{backend}");
    }
    for layout in ["nodes", "skin"] {
        folder.run(&["export", "a", "-o", "a.glb", "--layout", layout]);
        assert_clean_gltf(&folder.path("a.glb"));
    }
    folder.bake("a", "cpu", &words("--set material.steel.elongation=0.005"));
    assert!(widest_gap(&folder) > 0.1 && widest_seam(&folder) > 0.1);
}

#[test]
fn a_struck_steel_frame_sways_for_good() {
    let member = |name: &str, size: &str, position: &str, more: &str| {
        format!(
            "[object.{name}]\nbox = {size}\nposition = {position}\nmaterial = 'steel'
            fracture = {{ pattern = 'slices', pieces = 12 }}\n{more}\n"
        )
    };
    let scene = "frames = 36\n[bond.welds]\nobjects = ['left', 'right', 'top']
        [object.ball]\nsphere = 0.6\nmaterial = 'steel'\nposition = [-5, 3.2, 0]\nvelocity = [9, 0, 0]\n"
        .to_owned()
        + &member("left", "[0.1, 3, 0.1]", "[-2, 1.5, 0]", "anchor = 'ground'")
        + &member("right", "[0.1, 3, 0.1]", "[2, 1.5, 0]", "anchor = 'ground'")
        + &member("top", "[4.1, 0.1, 0.1]", "[0, 3.05, 0]", "");
    let folder = Folder::with("scene.toml", scene);
    for backend in backends() {
        for change in ["seed=1", "solver.step_rate=144"] {
            folder.bake("a", backend, &["--set", change]);
            // 288 kJ turn four hinges of 100 kN·m by 0.72 radians, which is 2 m at the top.
            let top = folder.track("a", "top/6");
            let sway = top[36].number("x") - top[0].number("x");
            assert!((1.6..2.3).contains(&sway), "{backend} {change}: {sway}");
        }
    }
}

#[test]
fn a_slow_push_folds_a_lamp_post_which_stays_on_its_foot() {
    let scene = "frames = 72\n[object.post]\npole = { lamp = true }\nposition = [4, 0, 0]
        [object.boom]\nbox = [0.5, 0.3, 2]
        position = { keys = [[0, [3.4, 1.4, 0]], [2, [4.6, 1.4, 0]], [2.5, [3, 1.4, 0]]] }";
    let folder = Folder::with("scene.toml", scene);
    for backend in backends() {
        folder.bake("a", backend, &[]);
        let lower = folder.track("a", "post/1");
        assert!(lower[72].number("x") > 5.0, "{backend}");
        let joints = folder.export("a", "joints");
        let mut own = joints
            .iter()
            .filter(|row| row.text("name").starts_with("post"));
        assert!(own.all(|row| row.text("broken") == "0"), "{backend}");
    }
}

#[test]
fn modelled_bars_stay_bonded_into_the_concrete_and_are_laid_bare() {
    let bar = |[x, z]: [f64; 2]| {
        obj_box(
            "bar",
            [x - 0.012, 0.0, z - 0.012],
            [x + 0.012, 3.0, z + 0.012],
            6,
        )
    };
    let bars = [[-0.18, -0.18], [-0.18, 0.18], [0.18, -0.18], [0.18, 0.18]].map(bar);
    let scene = SHELLED.to_owned()
        + "mesh = 'rc.obj'\n[object.column.rule.bars]\nparts = 'bar*'\nmaterial = 'steel'
        fracture = { pattern = 'slices', pieces = 80, normal = [0, 1, 0] }";
    let folder = Folder::with("scene.toml", scene);
    let concrete = obj_box("concrete", [-0.25, 0.0, -0.25], [0.25, 3.0, 0.25], 6);
    folder.write("rc.obj", concrete + &bars.concat());
    for backend in backends() {
        folder.bake("a", backend, &words("--set frames=16"));
        let frames = folder.points("a");
        let of_part = |frame: usize, part: &'static str| {
            (frames[frame].iter()).filter(move |row| row.text("part").starts_with(part))
        };
        let steel: f64 = of_part(0, "bar").map(|row| row.number("mass")).sum();
        assert!((steel / (4.0 * 0.024 * 0.024 * 3.0 * 7850.0) - 1.0).abs() < 0.01);
        let clusters =
            |frame, part| BTreeSet::from_iter(of_part(frame, part).map(|row| row.text("cluster")));
        assert_eq!(clusters(0, "bar"), clusters(0, "concrete"));
        assert!(
            !clusters(16, "bar").is_subset(&clusters(16, "concrete")),
            "{backend}"
        );
        assert!(of_part(16, "bar").all(|row| row.vector("").with_y(0.0).length() < 1.5));
        assert!(points_of(&folder, "bars", 16).is_empty());
    }
}

#[test]
fn a_shelled_column_shows_a_bent_cage_with_lumps_in_it() {
    let folder = Folder::with("scene.toml", SHELLED.to_owned() + BOX + "detail = true");
    for backend in backends() {
        folder.bake("a", backend, &[]);
        assert!(points_of(&folder, "bars", 0).is_empty());
        let bars = points_of(&folder, "bars", 48);
        let at_the_hit = Vec::from_iter(bars.iter().filter(|at| (1.2..1.8).contains(&at.y)));
        assert!(at_the_hit.len() > 500, "{backend} {}", at_the_hit.len());
        assert!(at_the_hit.iter().any(|at| at.x > 0.27), "{backend}");

        let mut rows = folder.points("a").remove(48);
        rows.retain(|row| row.text("name").starts_with("column") && row.number("y") > 1.0);
        let mass: f64 = rows.iter().map(|row| row.number("mass")).sum();
        let lumps = BTreeSet::from_iter(rows.iter().map(|row| row.text("cluster")));
        assert!(
            mass > 800.0 && lumps.len() > 5,
            "{backend} {mass} {}",
            lumps.len()
        );
    }
    for layout in ["nodes", "skin"] {
        folder.run(&[
            "export", "a", "-o", "a.glb", "--layout", layout, "--detail", "off",
        ]);
        assert_clean_gltf(&folder.path("a.glb"));
        assert!(
            folder
                .gltf("a.glb")
                .nodes()
                .any(|node| node.name().unwrap().contains(":bars@"))
        );
    }
    for (more, has_bars) in [("--without=joints", true), ("--without=bars", false)] {
        folder.run(&[
            "export",
            "a",
            "-o",
            "a.usda",
            "--frame=48",
            "--detail=off",
            more,
        ]);
        assert_eq!(
            folder.text("a.usda").contains("BasisCurves \"bars\""),
            has_bars
        );
    }
}

#[test]
fn only_faces_that_open_get_detail() {
    let scene = "frames = 12\n[object.beam]\nbox = [2, 0.3, 0.3]\nposition = [0, 2, 0]
        fracture = { pieces = 100 }\ndetail = { resolution = 0.03 }
        anchor = { min = [-2, 1, -1], max = [-0.8, 3, 1] }
        [zone.cut]\nbox = { min = [0.4, 1, -1], max = [0.6, 3, 1] }\nstrength = 0\nstart = 0.1";
    let folder = Folder::with("scene.toml", scene);
    let added = |frames: &str| {
        folder.bake("a", "cpu", &["--set", frames]);
        let [plain, rough] = ["--detail=off", "--detail=resolution=0.03"].map(|detail| {
            folder.run(&["export", "a", "-o", "a.obj", "--frame=0", detail]);
            folder.text("a.obj").matches("\nf ").count()
        });
        (rough - plain) as f64 / plain as f64
    };
    assert_eq!(added("frames=1"), 0.0);
    assert!(added("frames=12") > 0.2);
}

#[test]
fn bars_follow_a_files_curves_and_bad_ones_are_refused() {
    let scene = SHELLED.replace("pieces = 800", "pieces = 100") + BOX;
    let folder = Folder::with("scene.toml", scene + "bars = { curves = 'bars.obj' }");
    folder.write("bars.obj", "v -0.2 -1.4 0.1\nv -0.2 1.4 0.1\nl 1 2\n");
    folder.bake("a", "cpu", &words("--set frames=2"));
    let bars = points_of(&folder, "bars", 2);
    assert!(!bars.is_empty() && bars.iter().all(|at| (at.y - 1.5).abs() < 1.45));
    for (key, reason) in [
        ("bars={cover=0.3}", "no bar fits"),
        ("bars={curves='none.obj'}", "none.obj"),
        ("bars={curves='bars.obj',cover=0.1}", "remove this"),
        ("material=glass", "`reinforcement`"),
    ] {
        let key = format!("object.column.{key}");
        folder.refuses(&["bake", "scene.toml", "--set", &key], &["bars", reason]);
    }
}

//! Pieces that are cut during a bake, and the cracks that they show.

use std::collections::{BTreeMap, BTreeSet};

use glam::DVec3;

use crate::{
    inputs::in_readers,
    support::{Folder, Row, words},
    tools::{assert_clean_gltf, backends, tool},
};

const DROPPED_PANE: &str = "frames = 48
[object.pane]
box = [2, 0.008, 1.5]
material = 'glass'
position = [0, 6, 0]
rotation = [25, 0, 40]
shatter = true
";

/// The ball reaches the pane in frame 5.
const STRUCK_PANE: &str = "frames = 16
[object.pane]
box = [1.5, 1.5, 0.01]
material = 'glass'
position = [0, 0.75, 0]
anchor = 'ground'
shatter = { pieces = 150 }
[object.ball]
sphere = 0.1
material = 'steel'
position = [0.2, 1.1, -3]
velocity = [0, 0, 15]
";

fn of<'a>(rows: &'a [Row], object: &'a str) -> impl Iterator<Item = &'a Row> + Clone {
    (rows.iter()).filter(move |row| row.text("name").starts_with(object))
}

fn mass<'a>(rows: impl IntoIterator<Item = &'a Row>) -> f64 {
    rows.into_iter().map(|row| row.number("mass")).sum()
}

fn cluster_masses<'a>(rows: impl IntoIterator<Item = &'a Row>) -> Vec<f64> {
    let mut masses = BTreeMap::<_, f64>::new();
    for row in rows {
        *masses.entry(row.text("cluster")).or_default() += row.number("mass");
    }
    masses.into_values().collect()
}

#[test]
fn a_dropped_pane_gives_shards_that_are_smallest_where_it_landed() {
    let folder = Folder::with("scene.toml", DROPPED_PANE);
    for (backend, seed) in backends().into_iter().flat_map(|own| [(own, 1), (own, 2)]) {
        folder.bake("a", backend, &["--set", &format!("seed={seed}")]);
        let frames = folder.points("a");
        assert!(cluster_masses(&frames[48]).len() >= 20, "{backend} {seed}");
        assert_eq!(cluster_masses(&frames[20]).len(), 1);
        for rows in &frames {
            assert!((mass(rows) - 2.0 * 0.008 * 1.5 * 2500.0).abs() < 1e-4);
        }
        let mut rows = frames[0].clone();
        let is_fragment =
            |row: &Row| row.text("name").starts_with("pane/0.") && row.text("parent") == "pane/0";
        assert!(rows.iter().all(is_fragment));
        rows.sort_by(|a, b| a.number("y").total_cmp(&b.number("y")));
        let third = rows.len() / 3;
        let [lowest, highest] = [&rows[..third], &rows[rows.len() - third..]].map(mass);
        assert!(4.0 * lowest < highest, "{backend} {lowest} {highest}");
    }
}

#[test]
fn a_harder_blow_gives_more_fragments_and_keeps_momentum() {
    let scene = "frames = 6\nground = false\ngravity = [0, 0, 0]
        [object.block]\nbox = [1, 1, 0.3]\nshatter = true\nspin = [0, 0, 20]
        [object.ball]\nsphere = 0.15\nmaterial = 'steel'\nposition = [0.1, 0, -3]";
    let folder = Folder::with("scene.toml", scene);
    for backend in backends() {
        let count = |speed: u32, budget: u32| {
            let velocity = format!("object.ball.velocity=[0, 0, {speed}]");
            let shatter = format!("object.block.shatter={{ pieces = {budget} }}");
            folder.bake("a", backend, &["--set", &velocity, "--set", &shatter]);
            let frames = folder.points("a");
            let momentum = |rows: &[Row]| -> DVec3 {
                let own = rows.iter().map(|row| row.vector("v") * row.number("mass"));
                own.sum()
            };
            let (first, last) = (momentum(&frames[0]), momentum(&frames[6]));
            assert!(first.distance(last) < 1e-3 * first.length(), "{last}");
            of(&frames[6], "block").count()
        };
        let [missed, slow, fast, limited] =
            [(1, 500), (20, 500), (80, 500), (80, 10)].map(|(speed, budget)| count(speed, budget));
        assert!(missed == 1 && slow > 1 && fast > 2 * slow, "{slow} {fast}");
        assert!((2..=11).contains(&limited), "{limited}");
    }
}

#[test]
fn fragments_keep_their_parents_bonds_and_joints_and_shatter_again() {
    let hung = STRUCK_PANE
        .replace("anchor = 'ground'", "")
        .replace("[0, 0.75, 0]", "[0, 5, 0]")
        .replace("[0.2, 1.1, -3]", "[0.2, 4.8, -3]")
        + "[joint.hook]\ntype = 'point'\nobjects = ['pane']\nposition = [-0.05, 5.7, 0]";
    let wall = STRUCK_PANE
        .replace("0.01]\nmaterial = 'glass'", "0.1]")
        .replace("[0, 0, 15]", "[0, 0, 60]");
    for backend in backends() {
        let frames = Folder::baked(&wall, backend).points("s.spalt");
        let rows = of(&frames[0], "pane").zip(of(&frames[16], "pane"));
        let (standing, fallen): (Vec<_>, Vec<_>) =
            rows.partition(|(first, last)| first.vector("") == last.vector(""));
        assert!(
            standing.len() > 1 && fallen.len() > 20,
            "{backend} {} {}",
            standing.len(),
            fallen.len()
        );

        let folder = Folder::baked(&hung, backend);
        folder.run(&words(
            "bake s.toml --no-sheet --set frames=48 --backend cpu -o long",
        ));
        let joints = folder.export("s.spalt", "joints");
        let held = &folder.points("s.spalt")[16][joints[16].number("piece") as usize];
        let hook = DVec3::new(-0.05, 5.7, 0.0);
        assert!(joints[16].vector("").distance(hook) < 0.02 && held.number("y") > 4.8);
        let counts = ["s.spalt", "long"].map(|cache| folder.points(cache)[0].len());
        assert!(counts[1] > counts[0] && counts[0] > 20, "{counts:?}");
    }
}

#[test]
fn a_shattering_shot_repeats_resumes_and_takes_layers_and_notes() {
    let scene = STRUCK_PANE.to_owned()
        + "[object.tile]\nbox = [0.6, 0.01, 0.6]\nmaterial = 'glass'\nposition = [0.2, 1.4, 0.7]
        shatter = { pieces = 40 }\n[layer.late]\nobjects = ['tile']
        [debris.glitter]\ntype = 'shards'\nmaterials = ['glass']";
    for backend in backends() {
        let folder = Folder::with("scene.toml", &scene);
        folder.bake("whole", backend, &[]);
        let whole = folder.points("whole");
        assert!(of(&whole[0], "tile").count() > 5 && of(&whole[0], "pane").count() > 20);
        assert!(!folder.export("whole", "particles").is_empty());

        for frames in ["frames=4", "frames=7", "frames=16"] {
            folder.bake("parts", backend, &["--resume", "--set", frames]);
        }
        assert!(
            folder.frames("parts") == folder.frames("whole"),
            "{backend}"
        );

        folder.bake(
            "other",
            backend,
            &words("--set object.tile.position=[0,1,0.5]"),
        );
        let other = folder.points("other");
        let pane = |rows: &[Row]| Vec::from_iter(of(rows, "pane").map(|row| row.vector("")));
        assert_eq!(pane(&other[16]), pane(&whole[16]));

        let note = "--from whole --at 8 --set force.gale={type='wind',velocity=[30,0,0]}";
        folder.bake("noted", backend, &words(note));
        let noted = folder.points("noted");
        let centre = |rows: &[Row]| {
            let moments = of(rows, "pane").map(|row| row.vector("") * row.number("mass"));
            moments.sum::<DVec3>() / mass(of(rows, "pane"))
        };
        assert!(centre(&noted[8]).distance(centre(&whole[8])) < 1e-4);
        assert!(
            centre(&noted[16]).x > centre(&whole[16]).x + 1e-3,
            "{backend}"
        );
    }
}

#[test]
fn a_crack_in_glass_is_exported_from_the_frame_in_which_its_bond_breaks() {
    let cut_first = "fracture = { pattern = 'glass', pieces = 60 }";
    for scene in [
        STRUCK_PANE.to_owned(),
        STRUCK_PANE.replace("shatter = { pieces = 150 }", cut_first),
    ] {
        let folder = Folder::baked(&scene, "cpu");
        let events = folder.export("s.spalt", "events");
        let breaks = events.iter().filter(|row| row.text("type") == "bond");
        let frames = BTreeSet::from_iter(breaks.map(|row| row.number("frame") as u32));
        let first = *frames.first().unwrap();
        let has_cracks = |frame: u32| {
            folder.vertices("s.spalt", frame);
            folder.text("frame.obj").contains("usemtl glass_inner")
        };
        assert!(first > 1 && !has_cracks(first - 1) && has_cracks(first));

        for layout in ["nodes", "skin"] {
            folder.run(&["export", "s.spalt", "-o", "a.glb", "--layout", layout]);
            assert_clean_gltf(&folder.path("a.glb"));
            let file = folder.gltf("a.glb");
            assert!(file.extensions_used().eq(["KHR_materials_transmission"]));
            let cracks = file.nodes().filter_map(|node| {
                let frame: u32 = node.name()?.split_once(":crack@")?.1.parse().unwrap();
                assert_eq!(node.transform().decomposed().2, [0.0; 3]);
                Some(frame)
            });
            let cracks = BTreeSet::from_iter(cracks);
            assert!(
                cracks.contains(&first) && cracks.is_subset(&frames),
                "{cracks:?}"
            );
        }
        if let Some(mut python) = tool("usd-newest", "python") {
            python
                .arg(in_readers("cracks.py"))
                .arg(env!("CARGO_BIN_EXE_spalt"));
            folder.run_other(python.arg(first.to_string()));
        }
    }
}

#[test]
fn the_towers_heap_has_shards_of_glass_and_lumps_of_brick() {
    let folder = Folder::with("scene.toml", include_str!("../../scenes/tower.toml"));
    folder.bake("a", "cpu", &words("--set debris={}"));
    folder.run(&words("export a -o heap.csv --frame 312"));
    let rows = folder.table("heap.csv");
    // A typical pane weighs 240 kg, and a typical piece of wall as first cut 480 kg.
    for (part, heaviest) in [("glass", 60.0), ("wall", 360.0)] {
        let own = rows.iter().filter(|row| row.text("part") == part);
        let small = cluster_masses(own.clone())
            .into_iter()
            .filter(|&own| own < heaviest);
        let share = small.sum::<f64>() / mass(own);
        assert!(share > 0.7, "{part}: {share}");
    }
    // As first cut, half of the brickwork's pieces are over 1.6 m long.
    let mut corners = BTreeMap::<_, Vec<_>>::new();
    for (name, at) in folder.vertices("a", 0) {
        corners.entry(name).or_default().push(at);
    }
    let is_plank = |row: &&Row| {
        let own = corners[row.text("name")].iter().copied();
        let size = own.clone().fold(DVec3::MIN, DVec3::max) - own.fold(DVec3::MAX, DVec3::min);
        size.max_element() > 1.6
    };
    let wall = rows.iter().filter(|row| row.text("part") == "wall");
    assert!(mass(wall.clone().filter(is_plank)) < 0.05 * mass(wall));
    // No fragment was catapulted. A fall from the roof gives 28 m/s.
    let from_foot = |row: &Row| row.vector("").length();
    assert!(rows.iter().map(from_foot).fold(0.0, f64::max) < 200.0);
}

#[test]
fn a_budget_past_the_limit_or_on_what_cannot_break_is_refused() {
    let folder = Folder::with("s.toml", DROPPED_PANE);
    for (key, reason) in [
        ("shatter={pieces=5000000}", "at most 5000000"),
        ("shatter={pieces=99999999999}", "5000000"),
        ("fixed=true", "cannot break"),
    ] {
        let key = format!("object.pane.{key}");
        folder.refuses(&["bake", "s.toml", "--set", &key], &["shatter", reason]);
    }
    assert_eq!(folder.listing(), ["s.toml"]);
}

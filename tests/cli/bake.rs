//! `spalt bake`: its results, its refusals, and what must not change them.

use std::process::Stdio;

use serde_json::json;

use crate::support::{Folder, Printed, Row};

const WALL: &str = "
[object.wall]
box = [2, 1.5, 0.15]
position = [0, 0.75, 0]
fracture = { pieces = 60 }
anchor = 'ground'
";
const BALL: &str = "
[object.ball]
sphere = 0.25
material = 'steel'
position = [0, 1, -1]
velocity = [0, 0, 15]
";
const BAKE: [&str; 5] = ["bake", "shot.toml", "--backend", "cpu", "--no-sheet"];

fn with_smash() -> Folder {
    Folder::with("shot.toml", format!("frames = 12\n{WALL}{BALL}"))
}

fn bake_with<'a>(more: &[&'a str]) -> Vec<&'a str> {
    [&BAKE[..], more].concat()
}

fn baked_points(folder: &Folder, more: &[&str]) -> Vec<Vec<Row>> {
    folder.run(&bake_with(more));
    folder.points("shot.spalt")
}

#[test]
fn reports_what_it_baked() {
    let result = with_smash().json(&bake_with(&["-o", "out/first"]));
    assert_eq!(result["backend"], "cpu");
    assert_eq!(
        (&result["pieces"], &result["frames"]),
        (&json!(61), &json!(12))
    );
    let count = |key: &str| result[key].as_u64().unwrap();
    assert!(
        (1..count("bonds")).contains(&count("broken_bonds")),
        "{result}"
    );
    assert_eq!(count("particles"), 0);
    assert!(result["adapter"].is_string() && result["seconds"].as_f64() > Some(0.0));
    assert_eq!(result.get("resumed_from"), Some(&json!(null)));
    assert_eq!(
        result["layers"],
        json!([{ "name": "main", "reused": false }])
    );
    assert_eq!(result["cache"], "out/first");
}

#[test]
fn leaves_a_contact_sheet_and_no_progress_bars_in_a_log() {
    let folder = with_smash();
    let printed = folder.run(&["bake", "shot.toml", "--set", "frames=2"]);
    let (_, sheet) = printed.stdout.split_once("picture ").unwrap();
    assert!(folder.read(sheet.trim()).starts_with(b"\x89PNG"));
    let log = printed.stderr;
    assert!(
        log.contains("running on") && !log.contains(['\r', '\x1b']),
        "{log}"
    );

    folder.run(&BAKE);
    assert!(!folder.path(sheet.trim()).exists(), "a stale sheet is left");
}

#[test]
fn set_changes_the_shot() {
    let folder = with_smash();
    let sets = [
        "frames=1",
        "fps=10",
        "gravity=[0, 0, 0]",
        "object.wall.fracture.pieces=9",
        "object.ball.velocity=[2, 0, 0]",
    ];
    let frames = baked_points(&folder, &sets.map(|set| ["--set", set]).concat());
    assert_eq!((frames.len(), frames[0].len()), (2, 10));
    assert_eq!(frames[1][0].text("name"), "ball/0");
    assert!((frames[1][0].number("x") - 0.2).abs() < 1e-3);
}

#[test]
fn frames_do_not_depend_on_the_thread_count() {
    let folder = with_smash();
    let one = baked_points(&folder, &["--threads", "1"]);
    assert!(one == baked_points(&folder, &["--threads", "4"]));
}

#[test]
fn the_order_of_objects_changes_nothing_and_a_new_one_changes_no_cuts() {
    let frames = baked_points(&with_smash(), &[]);
    let reordered = Folder::with("shot.toml", format!("frames = 12\n{BALL}{WALL}"));
    assert!(frames == baked_points(&reordered, &[]));

    let another = "object.another={ box = [1, 1, 1], position = [9, 1, 9], fracture.pieces = 7 }";
    let more = baked_points(&reordered, &["--set", another, "--set", "frames=0"]);
    assert_eq!(more[0].len(), frames[0].len() + 7);
    for (before, after) in frames[0].iter().zip(&more[0][7..]) {
        for column in ["name", "mass"] {
            assert_eq!(before.text(column), after.text(column));
        }
        assert!(before.vector("").distance(after.vector("")) < 1e-4);
    }
}

#[test]
fn fixed_and_anchored_pieces_stay_while_loose_ones_fall() {
    let scene = "frames = 6\nground = false\n\
        [object.beam]\nbox = [4, 0.2, 0.2]\nbonds = false\n\
        fracture = { pattern = 'grid', cells = [4, 1, 1] }\n\
        anchor = { min = [-9, -9, -9], max = [-1, 9, 9] }\n\
        [object.post]\nbox = [1, 1, 1]\nposition = [0, 0, 5]\nfixed = true";
    let frames = baked_points(&Folder::with("shot.toml", scene), &[]);
    for (start, end) in frames[0].iter().zip(&frames[6]) {
        let held = start.number("x") < -1.0 || start.text("name") == "post/0";
        let fall = if held { 0.0 } else { 0.5 * 9.81 / 16.0 };
        assert!(
            (start.number("y") - end.number("y") - fall).abs() < 0.01,
            "{end:?}"
        );
    }
}

#[test]
fn objects_that_overlap_are_named() {
    let inside = [
        "--set",
        "object.ball.position=[0, 1, 0]",
        "--set",
        "frames=1",
    ];
    let log = with_smash().run(&bake_with(&inside)).stderr;
    let warning = log.lines().find(|line| line.contains("overlap")).unwrap();
    assert!(warning.contains("ball") && warning.contains("wall"));
    assert!(!with_smash().run(&BAKE).stderr.contains("warning"));
}

#[test]
fn a_mesh_is_found_beside_its_scene() {
    let folder = Folder::with(
        "szenen/größe.toml",
        "frames = 0\nobject.a.mesh = 'teile\\ecke.OBJ'",
    );
    let corner = "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n";
    folder.write("szenen/teile/ecke.OBJ", corner);
    folder.run(&[
        "bake",
        "szenen/größe.toml",
        "--backend",
        "cpu",
        "--no-sheet",
    ]);
    let piece = &folder.points("größe.spalt")[0][0];
    assert!((piece.number("mass") - 400.0).abs() < 1e-6);
}

#[test]
fn bad_input_is_refused_and_leaves_nothing() {
    let folder = with_smash();
    folder.write("typo.toml", format!("{BALL}spn = [0, 0, 1]"));
    folder.write("broken.obj", "v 0 0 0\nf 1 2 3\n");
    folder.write("binary.toml", [0x89, b'P', b'N', b'G']);
    let before = folder.listing();
    folder.refuses(&["bake", "absent.toml"], &["absent.toml"]);
    folder.refuses(&["bake", "broken.obj"], &["this is a mesh"]);
    folder.refuses(&["bake", "."], &["cannot read"]);
    folder.refuses(&["bake", "binary.toml"], &["binary.toml:1", "UTF-8"]);
    folder.refuses(
        &["bake", "typo.toml"],
        &["typo.toml:7", "object.ball.spn", "`spin`"],
    );
    folder.refuses(&bake_with(&["--threads", "0"]), &["--threads"]);
    folder.refuses(
        &["bake", "shot.toml", "--adapter", "no such card"],
        &["no such card"],
    );
    for (set, words) in [
        (
            "object.wall.position=[0, 2, 0]",
            ["shot.toml:7", "1.25 m above"],
        ),
        (
            "object.new.mesh=broken.obj",
            ["object.new.mesh", "broken.obj"],
        ),
        ("object.wal.fixed=true", ["--set", "`wall`"]),
    ] {
        folder.refuses(&bake_with(&["--set", set]), &words);
    }
    assert_eq!(folder.listing(), before);
}

#[test]
fn a_refused_bake_keeps_the_previous_cache_and_the_users_files() {
    let folder = with_smash();
    let frames = baked_points(&folder, &[]);
    folder.refuses(
        &bake_with(&["--set", "object.wall.position=[0, 9, 0]"]),
        &["ground"],
    );
    assert!(frames == folder.points("shot.spalt"));

    folder.write("notes/mine.txt", "keep");
    folder.refuses(&bake_with(&["-o", "notes"]), &["notes"]);
    folder.refuses(&bake_with(&["-o", "notes/mine.txt"]), &["mine.txt"]);
    assert_eq!(folder.read("notes/mine.txt"), b"keep");
}

#[test]
fn closed_pipes_do_not_stop_it() {
    let folder = with_smash();
    let closed = || Stdio::from(std::io::pipe().unwrap().1);
    let mut command = folder.command(&BAKE);
    Printed::expecting(
        0,
        command.stdout(closed()).stderr(closed()).output().unwrap(),
    );
    assert_eq!(folder.points("shot.spalt").len(), 13);
}

#[test]
fn every_shipped_scene_starts_without_a_warning() {
    let scenes = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/scenes")).unwrap();
    let paths = scenes.map(|entry| entry.unwrap().path().display().to_string());
    let paths: Vec<String> = paths.filter(|path| path.ends_with(".toml")).collect();
    assert!(!paths.is_empty());
    for path in &paths {
        let arguments = [
            "bake",
            path,
            "--backend",
            "cpu",
            "--no-sheet",
            "--set",
            "frames=1",
        ];
        let log = Folder::new().run(&arguments).stderr;
        assert!(!log.contains("warning"), "{log}");
    }
}

#[test]
fn what_would_fail_or_be_ignored_later_is_refused_before_the_bake() {
    let folder = Folder::with(
        "s.toml",
        "[object.a]\nbox = [9, 9, 9]\nfracture = { pieces = 9 }",
    );
    for (setting, cause) in [
        (
            "object.a.detail.resolution=1e-4",
            "object.a.detail: a resolution of 0.0001",
        ),
        (
            "camera={position=[0,1,5],look_at=[0,0,0],node='lens'}",
            "camera.node",
        ),
        ("camera.node=lens", "camera.node"),
    ] {
        folder.refuses(
            &["bake", "s.toml", "--backend", "cpu", "--set", setting],
            &[cause],
        );
        assert_eq!(folder.listing(), ["s.toml"]);
    }
}

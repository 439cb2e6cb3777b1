//! No command writes over its inputs, or over what spalt did not make for the same scene.

use std::fs;

use crate::{
    inputs::{TOWN, obj_box, png},
    support::{Folder, words},
};

const SCENE: &str = "frames = 6
[object.a]
mesh = 'cube.obj'
position = [0, 2, 0]
fracture = { pieces = 10 }
";
const BAKE: &str = "bake shot.toml --backend cpu --no-sheet";

/// A textured cube, baked into `shot.spalt`.
fn baked() -> Folder {
    let folder = Folder::with("shot.toml", SCENE);
    let cube = obj_box("cube", [0.0; 3], [1.0; 3], 6);
    folder.write("cube.obj", format!("mtllib cube.mtl\nusemtl m\n{cube}"));
    folder.write(
        "cube.mtl",
        "newmtl m\nmap_Kd paint.1.png\nmap_Ks shine.png\n",
    );
    folder.write("paint.1.png", png(1));
    folder.write("shine.png", png(2));
    folder.write("hi.obj", cube);
    folder.run(&words(BAKE));
    folder
}

#[track_caller]
fn refuses_and_changes_nothing(folder: &Folder, line: &str, cause: &str) {
    let before = (folder.listing(), folder.files("."));
    folder.refuses(&words(line), &[cause]);
    assert!(before == (folder.listing(), folder.files(".")), "{line}");
}

#[test]
fn no_command_writes_over_an_input_however_it_is_spelt() {
    let folder = baked();
    fs::hard_link(folder.path("cube.obj"), folder.path("twin.obj")).unwrap();
    folder.write("sites.csv", "0.2,0.2,0.2\n0.8,0.8,0.8\n");
    folder.write("edits/bonds.csv", "a,b\n");
    folder.write("town/roads.geojson", TOWN);
    folder.write("town/.spalt-damage", "");
    folder.write("map.json", TOWN);
    folder.run(&words(&format!(
        "{BAKE} -o b --set object.a.fracture={{points='sites.csv'}}"
    )));
    let absolute = format!(
        "export shot.spalt --frame 3 -o {}",
        folder.path("cube.obj").display()
    );
    for line in [
        "export shot.spalt --frame 3 --geometry hi.obj -o hi.obj",
        "export shot.spalt --frame 3 -o cube.obj",
        "export shot.spalt --frame 3 -o twin.obj",
        "export shot.spalt/take-1 --frame 3 -o new/../cube.obj",
        &absolute,
        "export b -o sites.csv",
        "render shot.spalt --frames 0-2 -o paint.#.png",
        "render shot.spalt -o shine.png",
        "check shot.toml --backend cpu -o ./paint.1.png",
        "fracture cube.obj --pieces 3 -o twin.obj",
        "fracture cube.obj --pieces 3 -o pieces.obj --preview shine.png",
        "tables shot.toml --set tables.bonds=edits/bonds.csv -o edits --overwrite",
        "bake shot.toml --from shot.spalt --at 3 -o ./shot.spalt/",
        "bake shot.toml --from shot.spalt/take-1 --at 3 -o shot.spalt",
        "bake shot.toml --set element.e.cache=b --set place.p.element=e -o b",
        "damage town/roads.geojson -o town",
        "farm map.json -o ./map.json",
    ] {
        if line.starts_with("tables") {
            folder.run(&words("tables shot.toml -o edits --overwrite"));
        }
        refuses_and_changes_nothing(&folder, line, "this is an input");
    }
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink("cube.obj", folder.path("link.obj")).unwrap();
        refuses_and_changes_nothing(&folder, "export b --frame 3 -o link.obj", "cube.obj");
    }
}

#[test]
fn a_cache_knows_its_scene_and_inputs_after_a_move() {
    let (folder, moved) = (baked(), Folder::new());
    fs::create_dir(folder.path("approved")).unwrap();
    fs::rename(folder.path("shot.spalt"), folder.path("approved/x")).unwrap();
    refuses_and_changes_nothing(
        &folder,
        "export approved/x --frame 1 -o cube.obj",
        "an input",
    );
    folder.run(&words(BAKE));
    for (path, bytes) in folder.files(".") {
        moved.write(&path, bytes);
    }
    drop(folder);
    refuses_and_changes_nothing(
        &moved,
        "export shot.spalt --frame 1 -o cube.obj",
        "an input",
    );
    moved.run(&words(BAKE));
}

#[test]
fn going_on_from_an_approved_take_picks_a_new_name() {
    let folder = baked();
    let approved = folder.files("shot.spalt");
    for (more, name) in [
        ("--at 3", "shot-2.spalt"),
        ("--at 3 --resume", "shot-2.spalt"),
        ("--at 3", "shot-3.spalt"),
        ("--at 4 --resume", "shot-4.spalt"),
    ] {
        let line = format!("{BAKE} --set gravity=[0,-2,0] --from shot.spalt {more}");
        assert_eq!(folder.json(&words(&line))["cache"], name);
    }
    assert!(folder.files("shot.spalt") == approved);
}

#[test]
fn copies_of_a_take_outlast_later_bakes_with_their_elements() {
    let folder = baked();
    folder.write("e.toml", "frames = 1\n[object.b]\nbox = [1, 1, 1]");
    folder.run(&words(&format!(
        "{BAKE} --set element.e.scene=e.toml --set place.p={{element='e',position=[5,0,0]}}"
    )));
    let (points, take) = (
        folder.points("shot.spalt"),
        folder.files("shot.spalt/take-2"),
    );
    let copies =
        ["take-02", "take-+2", "take-7", "failed-2"].map(|name| format!("shot.spalt/{name}"));
    for (copy, (path, bytes)) in copies
        .iter()
        .flat_map(|copy| take.iter().map(move |file| (copy, file)))
    {
        folder.write(&format!("{copy}/{path}"), bytes);
    }
    for seed in [2, 3] {
        folder.run(&words(&format!("{BAKE} --set seed={seed}")));
    }
    assert!(
        !folder.path("shot.spalt/take-2").exists() && !folder.path("shot.spalt/take-8").exists()
    );
    assert!(folder.points("shot.spalt") != points);
    for copy in copies {
        assert!(
            folder.files(&copy) == take && folder.points(&copy) == points,
            "{copy}"
        );
    }
}

#[test]
fn another_scenes_cache_is_replaced_only_when_it_is_named() {
    let folder = baked();
    folder.write("other/shot.toml", "frames = 1\n[object.a]\nbox = [1, 1, 1]");
    let other = "bake other/shot.toml --backend cpu --no-sheet";
    refuses_and_changes_nothing(&folder, other, "was baked from");
    folder.run(&words(
        "bake other/../shot.toml --backend cpu --no-sheet --set seed=2",
    ));
    folder.write(
        "shot.spalt/spalt-cache.json",
        r#"{"format":"spalt cache","version":1}"#,
    );
    refuses_and_changes_nothing(
        &folder,
        &format!("{other} --set object={{b={{sphere=1}}}}"),
        "another scene",
    );
    folder.run(&words(BAKE));
    assert_eq!(
        folder.json(&words(&format!("{other} -o shot.spalt")))["pieces"],
        1
    );
    refuses_and_changes_nothing(&folder, BAKE, "was baked from");
}

#[test]
fn wedges_replace_only_wedges_of_the_same_scene() {
    let folder = baked();
    let wedge = |scene: &str, into: &str| {
        format!("wedge {scene} --backend cpu --set frames=1 --vary seed=1,2 -o {into}")
    };
    for name in ["wedges.json", "contact_sheet.png"] {
        folder.write(&format!("{name}.d/{name}"), r#"[{"mine": true}]"#);
        refuses_and_changes_nothing(&folder, &wedge("shot.toml", &format!("{name}.d")), name);
    }
    for _ in 0..2 {
        folder.run(&words(&wedge("shot.toml", "w")));
    }
    folder.write("copy.toml", SCENE);
    refuses_and_changes_nothing(&folder, &wedge("copy.toml", "w"), "wedges.json");
    for name in ["w/wedges.json", "w/contact_sheet.png"] {
        fs::remove_file(folder.path(name)).unwrap();
    }
    refuses_and_changes_nothing(&folder, &wedge("copy.toml", "w"), "wedge-001.spalt");
}

#[test]
fn files_that_the_user_did_not_name_are_kept() {
    let folder = baked();
    for (name, line) in [
        ("spalt_import.py", "addon"),
        ("bench.md", "bench all --backend cpu --bodies 1 --steps 1"),
    ] {
        folder.write(name, "mine");
        refuses_and_changes_nothing(&folder, line, name);
    }
    folder.run(&words("export shot.spalt -o out.usda"));
    folder.write("out_usda/clip.0.usda", "mine");
    folder.run(&words("export shot.spalt -o out.usda"));
    folder.run(&words("export shot.spalt --frame 1 -o out.obj"));
    folder.write("out_obj/spalt-export.txt", "");
    refuses_and_changes_nothing(
        &folder,
        "export shot.spalt --frame 2 -o out.obj",
        "materials.mtl",
    );
    assert_eq!(folder.text("out_usda/clip.0.usda"), "mine");
}

#[test]
fn an_elements_named_cache_is_kept_when_a_later_bake_into_it_has_stopped() {
    let folder = baked();
    for (path, bytes) in folder.files("shot.spalt/take-1") {
        if path != "finished.json" {
            folder.write(&format!("shot.spalt/take-2/{path}"), bytes);
        }
    }
    folder.write(
        "p.toml",
        "element.e = { scene = 'shot.toml', cache = 'shot.spalt' }\nplace.e.element = 'e'",
    );
    refuses_and_changes_nothing(&folder, "check p.toml --backend cpu", "not finished");
}

#[test]
fn a_copy_of_a_take_that_does_not_record_its_number_is_kept() {
    let folder = baked();
    fs::remove_file(folder.path("shot.spalt/take-1/making.json")).unwrap();
    let take = folder.files("shot.spalt/take-1");
    for (path, bytes) in &take {
        folder.write(&format!("shot.spalt/take-100/{path}"), bytes);
    }
    for _ in 0..2 {
        folder.run(&words(&format!("{BAKE} --set seed=2")));
    }
    assert!(folder.files("shot.spalt/take-100") == take);
}

#[test]
fn resuming_never_replaces_the_bake_of_another_scene() {
    let folder = baked();
    fs::remove_dir_all(folder.path("shot.spalt/store")).unwrap();
    folder.write("other.toml", SCENE);
    let line = "bake other.toml --backend cpu -o shot.spalt --resume";
    refuses_and_changes_nothing(&folder, line, "was baked from");
}

#[test]
fn a_sheet_of_wedges_is_not_drawn_with_other_values_than_they_had() {
    let (folder, wedge) = (baked(), "wedge shot.toml --backend cpu --set frames=1");
    folder.run(&words(&format!("{wedge} --vary seed=1,2")));
    let line = format!("{wedge} --vary seed=8,9 --only sheet");
    refuses_and_changes_nothing(&folder, &line, "another seed");
}

#[test]
fn damage_removes_only_the_structures_and_states_that_it_wrote() {
    let folder = baked();
    folder.run(&words("damage shot.spalt -o d --frames 0,3,6"));
    let own = [
        "approved/state_0.glb",
        "building_a/state_007.glb",
        "building_a/state_99.glb",
    ];
    let own = own.map(|name| format!("d/structures/{name}"));
    own.iter().for_each(|name| folder.write(name, "mine"));
    assert!(folder.path("d/structures/building_a/state_1.glb").exists());
    folder.run(&words(&format!(
        "{BAKE} --set object={{b={{box=[1,1,1]}}}}"
    )));
    folder.run(&words("damage shot.spalt -o d --frames 0,6"));
    assert!(own.iter().all(|name| folder.text(name) == "mine"));
    assert_eq!(folder.files("d/structures/building_a").len(), 2);
}

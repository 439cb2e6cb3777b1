//! Patterns and their keys, from `spalt fracture` and from a scene.

use crate::{
    inputs::obj_box,
    support::{BAKE, Folder, words},
};

fn wall() -> Folder {
    Folder::with("wall.obj", obj_box("wall", [0.0; 3], [2.0, 1.0, 0.2], 6))
}

#[test]
fn every_pattern_gives_about_the_pieces_asked_for_and_reads_back_closed() {
    let folder = wall();
    for pattern in ["voronoi", "concrete", "glass", "wood", "slices", "rock"] {
        let cut = folder.json(&words(&format!(
            "fracture wall.obj --pattern {pattern} --pieces 40 -o cut.obj"
        )));
        assert!(
            cut["pieces"].as_u64().unwrap().abs_diff(40) <= 8,
            "{pattern}: {cut}"
        );
        let info = folder.json(&words("info cut.obj"));
        assert!(
            info["closed"] == true && info["shells"] == cut["pieces"],
            "{pattern}: {}",
            info["faults"]
        );
    }
}

#[test]
fn sites_come_from_a_table_or_a_point_cloud() {
    let folder = wall();
    folder.write(
        "sites.CSV",
        "\u{feff}id;P.z;P.y;P.x\r\n1;0,1;0,5;0,25\r\n2;0,1;0,5;0,75\r\n",
    );
    let header = "ply\nformat ascii 1.0\nelement vertex 2\nproperty float x\nproperty float y\nproperty float z\nend_header\n";
    folder.write("sites.ply", format!("{header}0.25 0.5 0.1\n0.75 0.5 0.1\n"));
    for name in ["sites.CSV", "sites.ply"] {
        let object =
            format!("mesh = 'wall.obj'\nposition = [10, 0, 0]\nfracture = {{ points = '{name}' }}");
        folder.write("s.toml", format!("frames = 1\n[object.wall]\n{object}\n"));
        folder.run(&words(BAKE));
        let centres = Vec::from_iter(
            folder.points("s.spalt")[0]
                .iter()
                .map(|row| (row.number("x") * 1e3).round()),
        );
        assert_eq!(centres, [10_250.0, 11_250.0], "{name}");
    }
}

#[test]
fn an_impact_point_is_in_the_world() {
    let object = "box = [4, 1, 0.2]\nposition = [10, 0.5, 0]\nrotation = [0, 180, 0]";
    let fracture = "fracture = { pieces = 200, around = [11.5, 0.5, 0] }";
    let folder = Folder::with(
        "s.toml",
        format!("frames = 1\n[object.wall]\n{object}\n{fracture}\n"),
    );
    folder.run(&words(BAKE));
    let near = folder.points("s.spalt")[0]
        .iter()
        .filter(|row| row.number("x") > 11.0)
        .count();
    assert!(near > 130, "{near}");
}

#[test]
fn the_exploded_view_is_a_picture_of_the_pieces_apart() {
    let folder = wall();
    let draw = |spread: &str| {
        let view = format!("--picture-size 96x64 --explode {spread}");
        folder.run(&words(&format!(
            "fracture wall.obj --pieces 20 -o look.png {view}"
        )));
        folder.read("look.png")
    };
    let apart = draw("0.5");
    assert_eq!(folder.png_size("look.png"), (96, 64));
    assert!(apart != draw("0"));
    assert_eq!(folder.listing(), ["look.png", "wall.obj"]);
}

#[test]
fn keys_that_would_do_nothing_or_too_much_are_refused() {
    let cases = [
        ("--pattern glas --pieces 9", "did you mean `glass`"),
        ("--pattern bricks --pieces 9", "no use for `pieces`"),
        ("--pattern wood", "say how many"),
        ("--size 0.00002", "make them larger"),
        ("--pieces 9 --set fracture.colour=red", "vertex colours"),
        ("--pieces 9 --set fracture.again.indices=[9]", "no piece 9"),
        (
            "--pieces 9 --detail resolution=0.00001",
            "million triangles",
        ),
        (
            "--pieces 9 --pattern rock --set fracture.resolution=0.00002",
            "too fine",
        ),
        ("--pieces 9 --set velocity=[1,0,0]", "only in a scene"),
        ("--points lost.csv", "lost.csv"),
    ];
    let folder = wall();
    for (options, message) in cases {
        folder.refuses(
            &words(&format!("fracture wall.obj -o a.obj {options}")),
            &[message],
        );
    }
    assert_eq!(folder.listing(), ["wall.obj"]);
}

#[test]
fn a_key_that_only_a_scene_uses_gets_a_warning() {
    let warnings = |more: &str| {
        wall().json(&words(&format!(
            "fracture wall.obj -o a.obj --pieces 4 {more}"
        )))["warnings"]
            .to_string()
    };
    assert_eq!(warnings("--seed 2"), "[]");
    assert!(warnings("--set flex=true").contains("`flex` means something only in a scene"));
}

//! An element is keyed by all that it was made from, and `check` sees it.

use crate::{
    inputs::{obj_box, png},
    support::{Folder, words},
    tools::has_adapter,
};

const ELEMENT: &str = "frames = 2\n[object.m]\nmesh = 'model.obj'";

fn write_model(folder: &Folder, place: &str, size: f64) {
    let cube = obj_box("m", [0.0; 3], [size; 3], 6);
    folder.write(
        &format!("{place}/model.obj"),
        format!("mtllib model.mtl\nusemtl x\n{cube}"),
    );
}

fn masses(folder: &Folder) -> Vec<f64> {
    folder.bake("shot", "cpu", &[]);
    let rows = folder.points("shot").remove(0);
    rows.iter().map(|row| row.number("mass").round()).collect()
}

#[test]
fn elements_with_one_text_and_two_meshes_differ_and_follow_their_files() {
    let scene = "frames = 2
        element.small.scene = 'small/break.toml'
        element.big.scene = 'big/break.toml'
        place.a = { element = 'small' }
        place.b = { element = 'big', position = [10, 0, 0] }";
    let folder = Folder::with("scene.toml", scene);
    for (place, size) in [("small", 1.0), ("big", 3.0)] {
        folder.write(&format!("{place}/break.toml"), ELEMENT);
        write_model(&folder, place, size);
    }
    assert_eq!(masses(&folder), [2400.0, 64800.0]);
    let library = folder.files("library");
    assert!(masses(&folder) == [2400.0, 64800.0] && folder.files("library") == library);
    write_model(&folder, "small", 2.0);
    assert_eq!(masses(&folder), [19200.0, 64800.0]);

    folder.write("big/model.mtl", "newmtl x\nmap_Kd paint.png\n");
    for shade in [1, 2] {
        folder.write("big/paint.png", png(shade));
        folder.bake("shot", "cpu", &[]);
        assert!(
            folder
                .files("shot/elements")
                .values()
                .any(|file| *file == png(shade))
        );
    }
    if has_adapter() {
        let count = || std::fs::read_dir(folder.path("library")).unwrap().count();
        let before = count();
        folder.bake("shot", "gpu", &[]);
        assert_eq!(count(), before + 2);
    }
}

#[test]
fn a_change_deep_in_an_element_reaches_the_shot() {
    let placing =
        |scene: &str| format!("frames = 1\nelement.e.scene = '{scene}'\nplace.p.element = 'e'");
    let folder = Folder::with("scene.toml", placing("outer.toml"));
    folder.write("outer.toml", placing("inner/e.toml"));
    folder.write("inner/e.toml", ELEMENT);
    for (size, mass) in [(1.0, 2400.0), (2.0, 19200.0)] {
        write_model(&folder, "inner", size);
        assert_eq!(masses(&folder), [mass]);
    }
}

#[test]
fn check_sees_elements_as_they_are_at_frame_0() {
    let scene = "element.e.scene = 'e.toml'
        place.e.element = 'e'
        object.b = { box = [0.5, 0.5, 0.5], position = [0.5, 1.25, 0.5] }";
    let folder = Folder::with("scene.toml", scene);
    folder.write("e.toml", ELEMENT);
    write_model(&folder, ".", 1.0);
    let check = |more: &str| folder.json(&words(&format!("check scene.toml --backend cpu {more}")));
    let found = check("-o load.png");
    assert!(
        found["stands"] == true && folder.png_size("load.png").0 > 0,
        "{found}"
    );
    assert!(
        (found["ground_reaction"].as_f64().unwrap() / 2943.0 - 1.0).abs() < 0.02,
        "{found}"
    );
    // This element starts in the air, and has landed after two seconds.
    folder.write(
        "e.toml",
        "frames = 48\n[object.m]\nmesh = 'model.obj'\nposition = [0, 2, 0]",
    );
    assert_eq!(check("--set place.e.start=0")["falling"]["b"], 1);
    assert_eq!(check("--set place.e.start=-2")["stands"], true);
    assert!(
        folder
            .files("library")
            .keys()
            .all(|path| !path.contains(".spalt-"))
    );
}

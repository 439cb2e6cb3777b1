//! `spalt render`.

use std::io::Cursor;

use serde_json::{Value, json};

use crate::{
    inputs::{KEPT, obj_box, png},
    support::{BAKE, Folder, words},
};

fn render(folder: &Folder, options: &str) -> Value {
    folder.json(&arguments(options))
}

fn arguments(options: &str) -> Vec<&str> {
    let start = ["render", KEPT, "-o"].into_iter();
    start.chain(options.split(' ')).collect()
}

#[test]
fn one_frame_is_a_still_and_more_are_a_sheet() {
    let folder = Folder::new();
    render(&folder, "still.PNG --frame 3 --size 97x33");
    assert_eq!(folder.png_size("still.PNG"), (97, 33));
    let sheet = render(&folder, "new/sheet.png --frames 0,2-6:2 --size 200x120");
    assert_eq!(sheet["frames"], json!([0, 2, 4, 6]));
    assert_eq!(folder.png_size("new/sheet.png"), (200, 120));
}

#[test]
fn a_sequence_is_numbered_from_the_start_frame_and_matches_stills() {
    let folder = Folder::new();
    render(&folder, "a.#####.png --frames 0-4:4 --size 64x36");
    render(&folder, "b%04d.png --frame 4 --size 64x36");
    assert_eq!(
        folder.listing(),
        ["a.01001.png", "a.01005.png", "b1005.png"]
    );
    assert_eq!(folder.read("a.01005.png"), folder.read("b1005.png"));
    assert_ne!(folder.read("a.01005.png"), folder.read("a.01001.png"));
}

#[test]
fn a_gif_has_every_frame() {
    let folder = Folder::new();
    render(&folder, "a.gif --size 64x36");
    let decoder = gif::Decoder::new(Cursor::new(folder.read("a.gif"))).unwrap();
    assert_eq!((decoder.width(), decoder.height()), (64, 36));
    let frames = decoder.into_iter().map(Result::unwrap).count();
    assert_eq!(frames, folder.points(KEPT).len());
}

#[test]
fn flags_override_the_scenes_camera() {
    let folder = Folder::new();
    let own = render(&folder, "a.png --frame 0 --size 32x32");
    assert_eq!(own["camera"]["position"], json!([2.0, 2.0, 4.0]));
    let above = render(&folder, "b.png --frame 0 --size 32x32 --camera -0,9,0");
    assert_eq!(above["camera"]["look_at"], own["camera"]["look_at"]);
    assert_ne!(folder.read("a.png"), folder.read("b.png"));
}

#[test]
fn bad_options_are_refused_and_leave_nothing() {
    let folder = Folder::new();
    for (options, words) in [
        ("a.jpg", ".png, .gif or .mp4"),
        ("a.png --frame 999", "no frame 999"),
        ("a.png --frames 5-2", "such as 0-48"),
        ("a.png --frames 0-4:0", "such as 0-48"),
        ("a.gif --size 0x100", "from 16 to"),
        ("a.png --camera 1,2", "three numbers"),
        ("a.png --camera nan,1,1", "three numbers"),
        ("a.png --camera 1,2,3 --look-at 1,2,3", "looks at"),
    ] {
        folder.refuses(&arguments(options), &[words]);
    }
    assert_eq!(folder.listing(), [""; 0]);
}

/// The pixels of a still of `s.spalt`, row by row.
fn still(folder: &Folder, options: &str) -> (Value, Vec<[u8; 3]>) {
    let line = format!("render s.spalt -o a.png --frame 0 --size 64x36 {options}");
    let report = folder.json(&Vec::from_iter(line.split_whitespace()));
    let picture = image::load_from_memory(&folder.read("a.png")).unwrap();
    (
        report,
        picture.to_rgb8().pixels().map(|own| own.0).collect(),
    )
}

#[test]
fn glass_is_see_through_and_a_lens_narrows_the_view() {
    let folder = Folder::baked(
        "frames = 1\n[camera]\nposition = [0, 1, 8]\nlook_at = [0, 1, 0]\nlens = 20
        [material.paint]\ncolour = [0.8, 0, 0]
        [object.post]\nbox = [1, 2, 0.1]\nposition = [0, 1, 0]\nmaterial = 'paint'
        [object.pane]\nbox = [9, 2, 0.01]\nposition = [0, 1, 1]\nmaterial = 'glass'\nanchor = 'ground'
        fracture = { pieces = 30 }",
        "cpu",
    );
    let width = |options| {
        let pixels = still(&folder, options).1;
        let row = pixels[17 * 64..18 * 64].iter();
        row.filter(|own| own[0].saturating_sub(own[1]) > 50).count()
    };
    // The post is an eighth of the focal length wide, on a film back of 36 mm.
    assert!((4..=5).contains(&width("")) && (17..=19).contains(&width("--lens 80")));
    folder.refuses(&arguments("a.png --lens 0"), &["--lens"]);
}

#[test]
fn a_still_shows_textures_and_tells_parts_and_source_materials_apart() {
    let block = |name, x| obj_box(name, [x, 0.0, 0.0], [x + 1.0, 1.0, 1.0], 6);
    let model = format!(
        "mtllib m.mtl\nusemtl dark\n{}{}",
        block("left", -1.2),
        block("right", 0.2)
    );
    let folder = Folder::with(
        "s.toml",
        "frames = 1\n[object.m]\nmesh = 'm.obj'\nfracture = { pieces = 8 }",
    );
    folder.write("m.obj", model);
    folder.write("m.mtl", "newmtl dark\nmap_Kd t.png");
    let brightness = [10, 240].map(|shade| {
        folder.write("t.png", png(shade));
        folder.run(&words(BAKE));
        let pixels = still(&folder, "").1;
        pixels.iter().map(|own| u32::from(own[0])).sum::<u32>()
    });
    assert!(brightness[1] > brightness[0] + 10_000, "{brightness:?}");
    let parts = still(&folder, "--colour part").0;
    assert_ne!(
        parts["colours"]["left"].as_str().unwrap(),
        parts["colours"]["right"].as_str().unwrap()
    );
    assert!(still(&folder, "--colour source-material").0["colours"]["dark"].is_string());
}

//! Inputs that the tests of several commands share.

use std::{
    fs,
    path::{Path, PathBuf},
};

use crate::support::Folder;

pub const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// A cache of format version 1, which every later release must read. Never bake it again.
pub const KEPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/cache-1");

pub const SHOT: &str = include_str!("../data/scene-1-layers.toml");
pub const TOWN: &str = include_str!("../../scenes/town/town.geojson");
pub const HOUSE: &str = include_str!("../../scenes/town/house.toml");

/// A file or folder of `tests/readers`.
pub fn in_readers(name: &str) -> PathBuf {
    Path::new(ROOT).join("tests/readers").join(name)
}

/// With the files of `tests/data/models`.
pub fn models() -> Folder {
    let folder = Folder::new();
    for (name, bytes) in folder.files(&format!("{ROOT}/tests/data/models")) {
        folder.write(&name, bytes);
    }
    folder
}

/// With the scene of `tests/readers/shot` baked into `shot`.
pub fn readers_shot() -> Folder {
    let folder = Folder::new();
    for entry in fs::read_dir(in_readers("shot")).unwrap().flatten() {
        folder.write(
            entry.file_name().to_str().unwrap(),
            fs::read(entry.path()).unwrap(),
        );
    }
    let mut picture = Vec::new();
    let mut encoder = png::Encoder::new(&mut picture, 2, 1);
    encoder.set_color(png::ColorType::Rgb);
    encoder
        .write_header()
        .unwrap()
        .write_image_data(&[200, 60, 40, 128, 128, 255])
        .unwrap();
    folder.write("brick map.png", picture);
    folder.bake("shot", "cpu", &[]);
    folder
}

/// The OBJ lines of a box with its first `sides` faces. The sixth is its bottom.
pub fn obj_box(name: &str, min: [f64; 3], max: [f64; 3], sides: usize) -> String {
    let mut text = format!("o {name}\n");
    for corner in 0..8 {
        let [x, y, z] = [0, 1, 2].map(|axis| [min, max][corner >> axis & 1][axis]);
        text += &format!("v {x} {y} {z}\n");
    }
    let faces = [
        "-8 -6 -5 -7",
        "-4 -3 -1 -2",
        "-8 -4 -2 -6",
        "-7 -5 -1 -3",
        "-6 -2 -1 -5",
        "-8 -7 -3 -4",
    ];
    faces[..sides]
        .iter()
        .fold(text, |text, face| text + "f " + face + "\n")
}

/// A picture of one pixel.
pub fn png(shade: u8) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut writer = png::Encoder::new(&mut bytes, 1, 1).write_header().unwrap();
    writer.write_image_data(&[shade]).unwrap();
    writer.finish().unwrap();
    bytes
}

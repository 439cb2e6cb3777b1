//! Which of the files that a model names are copied into caches and exports.

use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::json;

use crate::{
    inputs::{obj_box, png},
    support::{Folder, words},
};

/// Bakes and exports `shot/s.toml`. Returns whether any output holds `bytes`, and the bake's warnings.
fn is_copied(folder: &Folder, more: &str, bytes: &[u8]) -> (bool, String) {
    let _ = std::fs::remove_dir_all(folder.path("out"));
    let bake = format!("bake shot/s.toml --backend cpu --no-sheet -o out/c {more}");
    let warnings = folder.run(&words(bake.trim())).stderr;
    for name in ["a.usda", "a.usdc", "a.glb", "a.obj --frame 0"] {
        folder.run(&words(&format!("export out/c -o out/{name}")));
    }
    let holds = |file: &Vec<u8>| file.windows(bytes.len()).any(|window| window == bytes);
    (folder.files("out").values().any(holds), warnings)
}

fn with_map(map: &str) -> Folder {
    let folder = Folder::with(
        "shot/s.toml",
        "frames = 1\n[object.m]\nmesh = '../asset/m.obj'",
    );
    let cube = obj_box("m", [0.0; 3], [1.0; 3], 6);
    folder.write("asset/m.obj", format!("mtllib m.mtl\nusemtl x\n{cube}"));
    folder.write("asset/m.mtl", format!("newmtl x\nmap_Kd {map}\n"));
    folder
}

#[test]
fn images_under_the_models_the_scenes_or_a_listed_folder_are_copied() {
    for (place, more) in [
        ("asset/maps", ""),
        ("shot/maps", ""),
        ("library/brick", "--set texture_folders=['../library']"),
    ] {
        let folder = with_map(&format!("../{place}/a.png"));
        folder.write(&format!("{place}/a.png"), png(1));
        let (copied, warnings) = is_copied(&folder, more, &png(1));
        assert!(
            copied && !warnings.contains("reference"),
            "{place}: {warnings}"
        );
    }
    with_map("a.png").refuses(
        &words("bake shot/s.toml --set texture_folders=maps"),
        &["no folder", "maps"],
    );
}

#[test]
fn other_files_stay_references_and_are_named() {
    let fake = b"\x89PNG\r\n\x1a\nPRIVATE-TEXT, and no picture at all".to_vec();
    for (file, bytes) in [
        ("private/photo.png", png(1)),
        ("asset-2/me@home.png", png(1)),
        ("private/key.png", fake.clone()),
        ("asset/key.png", fake),
        (
            "asset/notes.tga",
            b"a text that is long enough to be a header".to_vec(),
        ),
    ] {
        let folder = with_map(&format!("../{file}"));
        folder.write(file, &bytes);
        let (copied, warnings) = is_copied(&folder, "", &bytes);
        assert!(!copied && warnings.contains(file), "{file}: {warnings}");
        assert!(folder.text("out/a.usda").contains(&format!("{file}@")));
        assert!(folder.text("out/a_obj/materials.mtl").contains(file));
        if file.ends_with("photo.png") {
            let glb = folder.gltf("out/a.glb");
            assert_eq!(
                glb.as_json().images[0].uri.as_deref(),
                Some("../private/photo.png")
            );
            let cut = folder.run(&words("fracture asset/m.obj --pieces 2 -o cut.glb"));
            assert!(
                cut.stderr.contains(file)
                    && folder.gltf("cut.glb").as_json().images[0].uri.is_some()
            );
            folder.run(&words(
                "fracture asset/m.obj --pieces 2 -o cut.glb --texture-folder private",
            ));
            assert!(folder.gltf("cut.glb").as_json().images[0].uri.is_none());
        }
    }
}

#[cfg(unix)]
#[test]
fn a_link_counts_as_the_file_that_it_leads_to() {
    let folder = with_map("a.png");
    folder.write("private/photo.png", png(1));
    std::os::unix::fs::symlink("../private/photo.png", folder.path("asset/a.png")).unwrap();
    assert!(!is_copied(&folder, "", &png(1)).0);
}

#[test]
fn a_gltf_cannot_take_in_an_outside_file_as_an_image_or_a_buffer() {
    let corners: [f32; 9] = [0.0, 1.0, 0.0, 1.0, 1.0, 0.0, 0.0, 1.0, 1.0];
    let triangle = format!(
        "data:;base64,{}",
        STANDARD.encode(bytemuck::bytes_of(&corners))
    );
    let (outside, length) = ("../private/my%20photo.png", png(1).len());
    for image in [json!({ "uri": outside }), json!({ "bufferView": 1 })] {
        let document = json!({
            "asset": { "version": "2.0" },
            "nodes": [{ "mesh": 0 }],
            "meshes": [{ "primitives": [{ "attributes": { "POSITION": 0 }, "material": 0 }] }],
            "accessors": [{ "bufferView": 0, "componentType": 5126, "count": 3, "type": "VEC3" }],
            "bufferViews": [{ "buffer": 0, "byteLength": 36 }, { "buffer": 1, "byteLength": length }],
            "buffers": [{ "uri": triangle, "byteLength": 36 }, { "uri": outside, "byteLength": length }],
            "materials": [{ "pbrMetallicRoughness": { "baseColorTexture": { "index": 0 } } }],
            "textures": [{ "source": 0 }],
            "images": [image],
        });
        let folder = Folder::with(
            "shot/s.toml",
            "frames = 1\n[object.m]\nmesh = 'm.gltf'\nfixed = true",
        );
        folder.write("shot/m.gltf", document.to_string());
        folder.write("private/my photo.png", png(1));
        let (copied, warnings) = is_copied(&folder, "", &png(1));
        assert!(!copied && warnings.contains("my photo.png"), "{warnings}");
        assert!(is_copied(&folder, "--set texture_folders=../private", &png(1)).0);
    }
}

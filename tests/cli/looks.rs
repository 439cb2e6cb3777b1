//! What a model's materials, UV sets and colours come to after it has been cut.

use serde_json::{Value, json};

use crate::{
    inputs::{models, obj_box, png},
    support::{Folder, words},
    tools::assert_clean_gltf,
};

/// Bakes a mesh, and exports it as `a.glb` and `a.usda`. Returns the first one's JSON, and the bake's warnings.
fn exported(folder: &Folder, mesh: &str, more: &str) -> (Value, String) {
    let scene = format!(
        "frames = 12\n[object.a]\nmesh = '{mesh}'\nposition = [0, 0.01, 0]\nfracture = {{ pieces = 6 }}\n{more}"
    );
    folder.write("scene.toml", scene);
    let warnings = folder
        .run(&words("bake scene.toml -o a --backend cpu --no-sheet"))
        .stderr;
    folder.run(&words("export a -o a.glb --frame 0"));
    folder.run(&words("export a -o a.usda --frame 0"));
    assert_clean_gltf(&folder.path("a.glb"));
    let file = folder.read("a.glb");
    (
        serde_json::from_slice(&gltf::Glb::from_slice(&file).unwrap().json).unwrap(),
        warnings,
    )
}

/// The values of an attribute on all outer faces of `a.glb`, each with its vertex's position in the world.
fn values(folder: &Folder, semantic: gltf::Semantic) -> Vec<([f32; 3], Vec<f32>)> {
    let (file, mut found) = (folder.gltf("a.glb"), Vec::new());
    for node in file.nodes().filter(|own| own.mesh().is_some()) {
        let origin = glam::Vec3::from(node.transform().decomposed().0);
        for primitive in node
            .mesh()
            .unwrap()
            .primitives()
            .filter(|own| own.get(&semantic).is_some())
        {
            let reader = primitive.reader(|_| file.blob.as_deref());
            let own: Vec<Vec<f32>> = match semantic {
                gltf::Semantic::TexCoords(set) => reader
                    .read_tex_coords(set)
                    .unwrap()
                    .into_f32()
                    .map(Vec::from)
                    .collect(),
                _ => reader
                    .read_colors(0)
                    .unwrap()
                    .into_rgb_f32()
                    .map(Vec::from)
                    .collect(),
            };
            found.extend(
                reader
                    .read_positions()
                    .unwrap()
                    .map(|at| (origin + glam::Vec3::from(at)).into())
                    .zip(own),
            );
        }
    }
    found
}

#[test]
fn texture_transforms_and_uv_sets_survive_in_gltf_and_through_usd() {
    let folder = models();
    let source = folder.text("texture-transform.gltf");
    let mut turned: Value = serde_json::from_str(&source).unwrap();
    let transform = json!({ "scale": [8.0, 4.0], "rotation": 0.5, "offset": [0.25, 0.125] });
    let colour = "/materials/0/pbrMetallicRoughness/baseColorTexture";
    turned.pointer_mut(colour).unwrap()["extensions"]["KHR_texture_transform"] = transform.clone();
    folder.write("turned.gltf", turned.to_string());
    for mesh in ["turned.gltf", "b.usda"] {
        let file = exported(&folder, mesh, "").0;
        let own = &file.pointer(colour).unwrap()["extensions"]["KHR_texture_transform"];
        for key in [
            "/scale/0",
            "/scale/1",
            "/rotation",
            "/offset/0",
            "/offset/1",
        ] {
            let [a, b] = [own, &transform].map(|own| own.pointer(key).unwrap().as_f64().unwrap());
            assert!((a - b).abs() < 1e-4, "{mesh}: {own}");
        }
        assert_eq!(file["materials"][0]["name"], "brick");
        if mesh != "b.usda" {
            folder.run(&words("export a -o b.usda --frame 0 --layout deforming"));
        }
    }

    let whole = exported(&folder, "second-uv.gltf", "").0;
    assert_eq!(whole.pointer(colour).unwrap()["texCoord"], 1);
    let [first, second] = [0, 1].map(|set| values(&folder, gltf::Semantic::TexCoords(set)));
    assert!(!second.is_empty() && second.iter().any(|own| !first.contains(own)));
    let stage = folder.text("a.usda");
    assert!(stage.contains("primvars:st1") && stage.contains("varname = \"st1\""));
}

#[test]
fn vertex_colours_stay_where_they_were_painted() {
    let folder = models();
    for more in [
        "",
        "detail = true",
        "shatter = true\nvelocity = [0, -40, 0]",
    ] {
        exported(&folder, "vertex-colours.obj", more);
        let colours = values(&folder, gltf::Semantic::Colors(0));
        assert!(colours.len() > 30, "{more}");
        // The cube goes from blue to red along X.
        for ([x, ..], colour) in colours {
            assert!(
                (colour[0] - x).abs() < 0.02 && (colour[2] + x - 1.0).abs() < 0.02,
                "{more}: {x} {colour:?}"
            );
        }
        assert!(folder.text("a.usda").contains("primvars:displayColor"));
    }
    folder.run(&words("fracture vertex-colours.obj --pieces 4 -o b.obj"));
    assert!(folder.text("b.obj").contains(" 1.0000 0.0000 0.0000\n"));
}

#[test]
fn emission_samplers_occlusion_and_webp_are_kept() {
    let folder = models();
    let file = exported(&folder, "emission-and-sampler.gltf", "").0;
    let own = &file["materials"][0];
    assert_eq!(
        (&own["emissiveFactor"], &own["alphaMode"]),
        (&json!([1.0, 0.5, 0.0]), &json!("MASK"))
    );
    assert!(own["emissiveTexture"].is_object() && own["occlusionTexture"].is_object());
    assert!((own["normalTexture"]["scale"].as_f64().unwrap() - 0.2).abs() < 1e-6);
    assert_eq!(
        [
            &file["samplers"][0]["wrapS"],
            &file["samplers"][0]["magFilter"]
        ],
        [33071, 9728]
    );
    let stage = folder.text("a.usda");
    assert!(
        ["emissiveColor.connect", "occlusion.connect", "\"clamp\""]
            .iter()
            .all(|own| stage.contains(own))
    );

    let file = exported(&folder, "webp.glb", "").0;
    assert_eq!(file["images"][0]["mimeType"], "image/png");
    assert!(folder.text("a.usda").contains(".webp@"));
}

#[test]
fn transmission_and_blending_are_kept_and_the_rest_is_named() {
    let folder = models();
    let mut source = folder.parsed("texture-transform.gltf");
    source["materials"][0]["alphaMode"] = json!("BLEND");
    source["materials"][0]["extensions"] = json!({ "KHR_materials_transmission": { "transmissionFactor": 0.5 }, "KHR_materials_sheen": {} });
    folder.write("b.gltf", source.to_string());
    let (file, warnings) = exported(&folder, "b.gltf", "");
    let own = &file["materials"][0];
    assert_eq!(own["alphaMode"], "BLEND");
    assert_eq!(
        own["extensions"]["KHR_materials_transmission"]["transmissionFactor"],
        0.5
    );
    assert!(warnings.contains("KHR_materials_sheen"), "{warnings}");
}

#[test]
fn an_mtl_from_windows_gives_its_maps_and_its_shine() {
    let folder = Folder::with(
        "m.obj",
        format!(
            "mtllib M.MTL\nusemtl x\n{}",
            obj_box("m", [0.0; 3], [1.0; 3], 6)
        ),
    );
    let maps = "map_Kd -s 2 2 1 C:\\Users\\a\\Maps\\Brick.PNG\nmap_Pm maps\\METAL.png\nmap_Ke gone.png\nmap_Ks maps/brick.png";
    folder.write("m.mtl", format!("newmtl x\nNs 250\n{maps}\n"));
    folder.write("maps/brick.png", png(1));
    folder.write("maps/metal.png", png(2));
    let (file, warnings) = exported(&folder, "m.obj", "");
    let own = &file["materials"][0]["pbrMetallicRoughness"];
    assert_eq!(own["roughnessFactor"], 0.5);
    assert_eq!(
        own["baseColorTexture"]["extensions"]["KHR_texture_transform"]["scale"],
        json!([2.0, 2.0])
    );
    assert!(
        own["metallicRoughnessTexture"].is_object()
            && file["materials"][0]["emissiveFactor"].is_null()
    );
    assert!(
        warnings.contains("\"gone.png\" was not found") && warnings.contains("`map_ks`"),
        "{warnings}"
    );
}

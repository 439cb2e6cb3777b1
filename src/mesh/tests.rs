use std::path::Path;

use base64::{Engine, engine::general_purpose::STANDARD};
use glam::{DVec3, Vec3};
use image::ImageFormat;
use serde_json::{Value, json};

use super::{Bounds, Solid, area_normal, read_points};
use crate::{
    base::{
        error::{Error, Result},
        math::Random,
    },
    mesh::repair::{MeshReport, read_solid},
    testing::corpus_file,
};

fn read(name: &str, content: impl AsRef<[u8]>) -> Result<Solid> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(name), content).unwrap();
    read_solid(&folder.path().join(name))
}

#[track_caller]
fn refused(name: &str, content: impl AsRef<[u8]>, words: &str) {
    match read(name, content) {
        Err(Error::Input(message)) => assert!(
            message.contains(words) && message.contains(name),
            "{message}"
        ),
        other => panic!("{:?}", other.map(|solid| solid.volume())),
    }
}

/// The volume that its triangles enclose as they are wound, which its normals must agree with.
#[track_caller]
fn wound_volume(solid: &Solid) -> f64 {
    let mesh = solid.mesh();
    let cones = mesh.triangles.iter().map(|triangle| {
        let normal = area_normal(mesh.corners(triangle));
        assert!(
            triangle
                .normals
                .iter()
                .all(|n| n.as_dvec3().dot(normal) > 0.0)
        );
        normal.dot(mesh.corners(triangle)[0]) / 3.0
    });
    let volume: f64 = cones.sum();
    assert!((volume - solid.volume()).abs() < 1e-9);
    (volume * 1e5).round() / 1e5
}

fn cube_quads(low: DVec3, size: f64) -> [[DVec3; 4]; 6] {
    let corners = Bounds::of([low, low + size]).corners();
    Bounds::SIDES.map(|side| side.map(|corner| corners[corner as usize]))
}

fn obj(quads: &[[DVec3; 4]]) -> String {
    let vertex = |at: DVec3| format!("v {} {} {}\n", at.x, at.y, at.z);
    quads
        .iter()
        .map(|quad| quad.map(vertex).concat() + "f -4 -3 -2 -1\n")
        .collect()
}

fn flipped(quads: [[DVec3; 4]; 6]) -> [[DVec3; 4]; 6] {
    quads.map(|[a, b, c, d]| [d, c, b, a])
}

fn cube_triangles() -> Vec<[Vec3; 3]> {
    let quads = cube_quads(DVec3::ZERO, 1.0).map(|quad| quad.map(|at| at.as_vec3()));
    quads
        .into_iter()
        .flat_map(|[a, b, c, d]| [[a, b, c], [a, c, d]])
        .collect()
}

fn binary_stl() -> Vec<u8> {
    let mut bytes = format!("{:80}\x0c\0\0\0", "solid, though binary").into_bytes();
    for triangle in cube_triangles() {
        bytes.extend([&[0; 12], bytemuck::bytes_of(&triangle), &[0; 2]].concat());
    }
    bytes
}

fn text_stl() -> String {
    let facet = |triangle: [Vec3; 3]| {
        let corners = triangle
            .map(|at| format!("  vertex {} {} {:e}\n", at.x, at.y, at.z))
            .concat();
        format!("facet normal 0 0 0\n outer loop\n{corners} endloop\nendfacet\n")
    };
    format!(
        "solid lid\n{}endsolid\n",
        String::from_iter(cube_triangles().into_iter().map(facet))
    )
}

fn ply(format: &str) -> Vec<u8> {
    let mut bytes = format!(
        "ply\nformat {format} 1.0\nelement vertex 8\nproperty float x\nproperty float y\nproperty float z\n\
         element face 6\nproperty list int int vertex_indices\nend_header\n"
    )
    .into_bytes();
    let corners = Bounds::of([DVec3::ZERO, DVec3::ONE]).corners();
    let floats = corners
        .iter()
        .flat_map(|at| at.as_vec3().to_array())
        .map(|x| (x.to_string(), x.to_bits()));
    let lists = Bounds::SIDES
        .into_iter()
        .flat_map(|side| [4].into_iter().chain(side));
    for (text, bits) in floats.chain(lists.map(|index| (index.to_string(), index))) {
        match format {
            "ascii" => bytes.extend((text + " ").bytes()),
            "binary_big_endian" => bytes.extend(bits.to_be_bytes()),
            _ => bytes.extend(bits.to_le_bytes()),
        }
    }
    bytes
}

fn gltf(nodes: Value) -> Value {
    let data = STANDARD.encode(bytemuck::cast_slice(&cube_triangles()));
    json!({
        "asset": { "version": "2.0" },
        "nodes": nodes,
        "meshes": [{ "primitives": [{ "attributes": { "POSITION": 0 } }] }],
        "accessors": [{ "bufferView": 0, "componentType": 5126, "count": 36, "type": "VEC3" }],
        "bufferViews": [{ "buffer": 0, "byteLength": 432 }],
        "buffers": [{ "byteLength": 432, "uri": format!("data:application/octet-stream;base64,{data}") }],
    })
}

fn cubes() -> [(&'static str, Vec<u8>); 7] {
    [
        ("a.obj", obj(&cube_quads(DVec3::ZERO, 1.0)).into()),
        ("text.STL", text_stl().into()),
        ("text.ply", ply("ascii")),
        ("a.gltf", gltf(json!([{ "mesh": 0 }])).to_string().into()),
        ("binary.stl", binary_stl()),
        ("big.ply", ply("binary_big_endian")),
        ("little.ply", ply("binary_little_endian")),
    ]
}

#[test]
fn every_format_gives_the_same_cube_however_it_was_saved() {
    for (name, bytes) in cubes() {
        let solid = read(name, bytes).unwrap();
        assert_eq!(
            (wound_volume(&solid), solid.repairs().len()),
            (1.0, 0),
            "{name}"
        );
    }
    for (name, bytes) in cubes().into_iter().take(4) {
        let text = String::from_utf8(bytes).unwrap();
        let windows = format!("\u{feff}{}", text.replace('\n', "\r\n").replace(' ', "\t"));
        let utf16 = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in [
            windows.into_bytes(),
            utf16,
            text.replace('\n', "\r").into_bytes(),
        ] {
            assert_eq!(wound_volume(&read(name, bytes).unwrap()), 1.0, "{name}");
        }
    }
}

/// Text as Latin-1, in which every letter beyond ASCII is a stray byte for UTF-8.
fn latin1(text: &str) -> Vec<u8> {
    text.chars().map(|letter| letter as u8).collect()
}

#[test]
fn stray_bytes_do_no_harm_where_nothing_reads_them() {
    let cube = obj(&cube_quads(DVec3::ZERO, 1.0));
    let mut document = gltf(json!([{ "mesh": 0 }, { "name": "vidé" }]));
    document["asset"]["copyright"] = "©".into();
    for (name, text) in [
        (
            "a.obj",
            format!("# é\nModèle\nmtllib é.mtl\no unusé\no a # é\ng é\n{cube}"),
        ),
        ("a.stl", text_stl().replace("endsolid", "# é\nendsolid é")),
        (
            "a.ply",
            String::from_utf8(ply("ascii"))
                .unwrap()
                .replace("1.0\n", "1.0\ncomment é\n"),
        ),
        ("a.gltf", document.to_string()),
    ] {
        assert_eq!(
            wound_volume(&read(name, latin1(&text)).unwrap()),
            1.0,
            "{name}"
        );
    }
}

#[test]
fn stray_bytes_in_names_and_unmarked_utf16_are_refused() {
    let cube = obj(&cube_quads(DVec3::ZERO, 1.0));
    let mut textured = gltf(json!([{ "mesh": 0 }]));
    textured["images"] = json!([{ "uri": "é.png" }]);
    textured["textures"] = json!([{ "source": 0 }]);
    textured["materials"] = json!([{ "normalTexture": { "index": 0 } }]);
    for (name, text, place) in [
        ("a.obj", format!("# é\no é\n{cube}"), "line 2"),
        ("a.obj", format!("usemtl é\n{cube}"), "line 1"),
        ("a.obj", format!("usemtl a\nmtllib é.mtl\n{cube}"), "line 2"),
        ("a.obj", format!("v\u{a0}0 0 0\n{cube}"), "line 1"),
        ("a.stl", text_stl().replacen(" lid", " é", 1), "line 1"),
        (
            "a.gltf",
            gltf(json!([{ "mesh": 0, "name": "é" }])).to_string(),
            "line 1",
        ),
        ("a.gltf", textured.to_string(), "the texture"),
    ] {
        refused(name, latin1(&text), place);
        refused(name, latin1(&text), "save the file as UTF-8");
    }
    for (name, bytes) in cubes().into_iter().take(4) {
        let utf16 = Vec::from_iter(bytes.into_iter().flat_map(|byte| [byte, 0]));
        refused(name, utf16, "UTF-16 without a byte-order mark");
    }
}

#[test]
fn no_material_or_texture_is_lost_to_a_stray_byte() {
    let folder = tempfile::tempdir().unwrap();
    let mesh = folder.path().join("a.obj");
    let cube = obj(&cube_quads(DVec3::ZERO, 1.0));
    let colour = |material: &str, library: &str| {
        std::fs::write(&mesh, format!("mtllib a.mtl\nusemtl {material}\n{cube}")).unwrap();
        std::fs::write(folder.path().join("a.mtl"), latin1(library)).unwrap();
        read_solid(&mesh).map(|solid| solid.mesh().materials[0].colour)
    };
    let unused = "# é\nnewmtl é\nmap_Kd é.png\nnewmtl red\nKd 1 0 0\nmap_Ks é.png";
    assert_eq!(colour("red", unused).unwrap(), Some([1.0, 0.0, 0.0]));
    for (material, library) in [
        ("béton", "\nnewmtl béton"),
        ("red", "newmtl red\nmap_Kd é.png"),
    ] {
        let message = colour(material, library).unwrap_err().to_string();
        assert!(
            message.contains("a.mtl: line 2") && message.ends_with("as UTF-8"),
            "{message}"
        );
        assert!(read_points(&mesh).is_ok());
    }
}

#[test]
fn an_obj_has_one_range_of_vertex_colours() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.obj");
    std::fs::write(&path, "v 0 0 0 1 1 1\nv 1 0 0\nv 0 1 0 255 0 0\nf 1 2 3\n").unwrap();
    let colours = [Vec3::splat(1.0 / 255.0), Vec3::ZERO, Vec3::X];
    assert_eq!(super::read_mesh(&path).unwrap().colours, colours);
}

#[test]
fn damaged_files_are_refused_and_never_panic() {
    let mut random = Random::new(1);
    for (name, bytes) in cubes() {
        // What is left of so small an OBJ is an open mesh like any other.
        for length in (0..bytes.len() - 30).step_by(7).filter(|_| name != "a.obj") {
            refused(name, &bytes[..length], "");
        }
        for _ in 0..300 {
            let mut bytes = bytes.clone();
            let place = random.below(bytes.len());
            bytes[place] = b"09-e. \n\xff\x7f\0"[random.below(10)];
            assert!(!matches!(read(name, bytes), Err(Error::Failure(_))));
        }
    }
}

#[test]
fn an_obj_that_stops_within_a_line_is_refused_unless_its_vertices_are_used() {
    let text = obj(&cube_quads(DVec3::ZERO, 1.0)).replace("f -4 -3 -2 -1\n", "");
    let face = |side: u32| {
        format!(
            "f {} {} {} {}\n",
            4 * side + 1,
            4 * side + 2,
            4 * side + 3,
            4 * side + 4
        )
    };
    let [part, whole] = [2, 6].map(|sides| text.clone() + &String::from_iter((0..sides).map(face)));
    for length in (1..part.len()).filter(|&length| !part[..length].ends_with('\n')) {
        refused("a.obj", &part[..length], "");
    }
    refused("a.obj", part.trim_end(), "cut short");
    assert!(read("a.obj", &part).is_ok());
    assert_eq!(wound_volume(&read("a.obj", whole.trim_end()).unwrap()), 1.0);
}

#[test]
fn a_refusal_names_its_cause() {
    refused(
        "a.obj",
        "v 0 0 0\nv 1 nan 0",
        "line 2: the vertex \"1 nan 0\" is not finite",
    );
    refused(
        "a.obj",
        "v 0 0 0\nf 1 1 9",
        "line 2: vertex index 9 is out of range",
    );
    refused("a.obj", "v 0,5 0 0", "decimals with a point");
    refused("a.obj", "v 0 0 0", "no faces");
    refused("a.max", "x", ".obj, .stl");
    let mut stl = binary_stl();
    stl[100..104].copy_from_slice(&f32::NAN.to_le_bytes());
    refused("a.stl", &stl, "NaN");
    stl[80..84].fill(0xff);
    refused("a.stl", &stl, "promises 4294967295 triangles");
    let ply = String::from_utf8(ply("ascii")).unwrap();
    refused(
        "a.ply",
        ply.replace("vertex 8", "vertex 99999999999"),
        "cut short",
    );
    refused(
        "a.ply",
        ply.replace(" 7 ", " 8 "),
        "vertex index 8 is out of range",
    );
    let changed = |pointer: &str, value: Value| {
        let mut document = gltf(json!([{ "mesh": 0, "children": [] }]));
        document["extensionsRequired"] = json!([]);
        *document.pointer_mut(pointer).unwrap() = value;
        document.to_string()
    };
    let unknown = "EXT_unknown_compression";
    refused(
        "a.gltf",
        changed("/extensionsRequired", json!([unknown])),
        unknown,
    );
    refused(
        "a.gltf",
        changed("/accessors/0/count", json!(1u64 << 60)),
        "there are 36",
    );
    refused(
        "a.gltf",
        changed("/buffers/0/uri", json!("lost%20one.bin")),
        "lost one.bin",
    );
    refused(
        "a.gltf",
        changed("/nodes/0/mesh", json!(3)),
        "mesh 3 is out of range",
    );
    let cycle = json!([{ "children": [1] }, { "children": [1] }]);
    refused("a.gltf", changed("/nodes", cycle), "its own ancestor");
}

#[test]
fn an_obj_may_have_concave_polygons_continued_lines_and_no_library() {
    let outline = ["2 1", "1 1", "1 2", "0 2", "0 0", "2 0"];
    let mut text =
        String::from("mtllib lost.mtl\nusemtl red\nf 6 5 4 \\\n 3 2 1\nf 7 8 9 10 11 12 # top\n");
    text.extend(
        [0, 1]
            .iter()
            .flat_map(|z| outline.map(|at| format!("v {at} {z}\n"))),
    );
    text.extend(
        (1..=6).map(|a| format!("g side{a}\nf {a} {} {} {}\n", a % 6 + 1, a % 6 + 7, a + 6)),
    );
    let solid = read("l.obj", text).unwrap();
    assert_eq!((wound_volume(&solid), solid.body_count()), (3.0, 1));
    assert_eq!(solid.mesh().materials[0].name, "red");
}

#[test]
fn gltf_nodes_are_placed_mirrored_and_instanced() {
    let half = 0.5f32.sqrt();
    let nodes = json!([
        { "translation": [10, 0, 0], "children": [1] },
        { "name": "beam", "mesh": 0, "rotation": [0, 0, half, half], "scale": [2, 1, -1] },
        { "mesh": 0, "translation": [9, 0, -2] },
    ]);
    let solid = read("a.gltf", gltf(nodes).to_string()).unwrap();
    assert_eq!((wound_volume(&solid), solid.repairs().len()), (3.0, 0));
    assert_eq!(solid.mesh().parts, ["beam", "node_2"]);
    assert!(
        solid
            .bounds()
            .min
            .abs_diff_eq(DVec3::new(9.0, 0.0, -2.0), 1e-6)
    );
    assert!(
        solid
            .bounds()
            .max
            .abs_diff_eq(DVec3::new(10.0, 2.0, 0.0), 1e-6)
    );
}

#[test]
fn winding_is_repaired_and_cavities_are_kept() {
    let (outer, inner) = (cube_quads(DVec3::ZERO, 3.0), cube_quads(DVec3::ONE, 1.0));
    let mut one_flipped = outer;
    one_flipped[0].reverse();
    let mut cracked = outer;
    cracked[0][0].x += 1e-12;
    let cases = [
        (vec![flipped(outer)], 27.0, "turned 12 triangles"),
        (vec![one_flipped], 27.0, "turned 2 triangles"),
        (vec![cracked], 27.0, "closed 1 hairline gap"),
        (
            vec![outer, [[DVec3::ZERO; 4]; 6]],
            27.0,
            "dropped 12 triangles",
        ),
        (vec![outer, inner], 26.0, "turned 12 triangles"),
        (vec![flipped(outer), inner], 26.0, "turned 24 triangles"),
    ];
    for (shells, volume, repair) in cases {
        let solid = read("a.obj", obj(shells.as_flattened())).unwrap();
        assert_eq!(wound_volume(&solid), volume);
        assert!(
            solid.repairs()[0].starts_with(repair),
            "{:?}",
            solid.repairs()
        );
    }
}

#[test]
fn touching_parts_stay_apart() {
    let cube = |low: DVec3| obj(&cube_quads(low, 1.0));
    let text = format!("o a\n{}o b\n{}", cube(DVec3::ZERO), cube(DVec3::X));
    let touching = read("a.obj", text).unwrap();
    assert_eq!((touching.body_count(), touching.repairs().len()), (2, 0));
}

#[test]
fn points_are_read_however_they_were_saved() {
    let points = |name: &str, text: &str| {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join(name), text).unwrap();
        read_points(&folder.path().join(name)).map_err(|cause| cause.to_string())
    };
    let ply = "ply\nformat ascii 1.0\nelement vertex 2\nproperty float x\nproperty float y\n\
        property float z\nend_header\n1.5 2 3\n-4 5 6\n";
    let files = [
        ("a.csv", "1.5,2,3\n-4,5,6"),
        ("a.CSV", "\u{feff}id,Z,Y,X\r\n0,3,2,1.5\r\n\r\n1,6,5,-4\r\n"),
        ("a.csv", "sep=;\nP.x;P.y;P.z\n1,5;2;3\n-4;5;6\n;;\n"),
        ("a.txt", "# sites\n 1.5  2 3\n−4 5 6e0\n"),
        ("a.ply", ply),
        ("a.csv", "Sites of the east wall\n\nx,y,z\n1.5,2,3\n-4,5,6"),
        ("a.csv", "Sites of the east wall;;\n1,5;2;3\n-4;5;6"),
        ("a.csv", "1.5, 2, 3, 9\n-4, 5, 6, 9"),
        ("a.xyz", "x y z\n1,5 2 3\n-4 5 6"),
    ];
    for (name, text) in files {
        let wanted = vec![DVec3::new(1.5, 2.0, 3.0), DVec3::new(-4.0, 5.0, 6.0)];
        assert_eq!(points(name, text), Ok(wanted), "{text}");
    }
    let thousands = points("a.csv", "x,y,z\n\"1,234\",0.5,0");
    assert_eq!(thousands, Ok(vec![DVec3::new(1234.0, 0.5, 0.0)]));
    let faults = [
        ("x;y;z\n1,234;0;0", "decimals or thousands"),
        ("1,234;0;0", "decimals or thousands"),
        ("x,y,z\n1,234,0,0", "more cells"),
        ("id,east,north,up\n0,1,2,3", "name the columns"),
        ("1,2\n3,4,5", "name the columns"),
        ("x,y,z\n", "no points"),
        ("x,y,depth\n1,2,3", "no column z"),
        ("1,2,3\n4,5", "a.csv:2"),
        ("1,2,3\n#N/A,5,6", "a.csv:2"),
        ("1,2,3\n4,nan,6", "a.csv:2"),
    ];
    for (text, words) in faults {
        let message = points("a.csv", text).unwrap_err();
        assert!(
            message.contains(words) && message.contains("a.csv"),
            "{message}"
        );
    }
}

#[test]
fn public_meshes_are_described() {
    let Some(facts) = corpus_file("meshes/facts.tsv") else {
        return;
    };
    for line in std::fs::read_to_string(&facts).unwrap().lines().skip(1) {
        let columns: Vec<&str> = line.split('\t').collect();
        let report = json!(MeshReport::read(&facts.with_file_name(Path::new(columns[0]))).unwrap());
        assert_eq!(report["triangles"].to_string(), columns[1], "{line}");
        assert_eq!(report["closed"], columns[3] == "0", "{line}");
    }
}

#[test]
fn gltf_textures_are_found_in_files_in_data_and_in_buffers() {
    let encoded = |(shade, format)| {
        let mut bytes = std::io::Cursor::new(Vec::new());
        image::GrayImage::from_pixel(1, 1, [shade].into())
            .write_to(&mut bytes, format)
            .unwrap();
        bytes.into_inner()
    };
    let pictures = [
        (1, ImageFormat::Png),
        (2, ImageFormat::Jpeg),
        (3, ImageFormat::Png),
    ]
    .map(encoded);
    let pictures = pictures.each_ref().map(Vec::as_slice);
    let data = |bytes| {
        format!(
            "data:application/octet-stream;base64,{}",
            STANDARD.encode(bytes)
        )
    };
    let mut document = gltf(json!([{ "mesh": 0 }]));
    let length = pictures[2].len();
    for (list, entry) in [
        (
            "buffers",
            json!({ "byteLength": length, "uri": data(pictures[2]) }),
        ),
        ("bufferViews", json!({ "buffer": 1, "byteLength": length })),
    ] {
        document[list].as_array_mut().unwrap().push(entry);
    }
    document["images"] =
        json!([{ "uri": "old%20wall.png" }, { "uri": data(pictures[1]) }, { "bufferView": 1 }]);
    document["textures"] = json!([{ "source": 2 }, { "source": 0 }, { "source": 1 }]);
    let pbr =
        json!({ "baseColorTexture": { "index": 1 }, "metallicRoughnessTexture": { "index": 0 } });
    document["materials"] =
        json!([{ "pbrMetallicRoughness": pbr, "normalTexture": { "index": 2 } }]);
    document["meshes"][0]["primitives"][0]["material"] = 0.into();
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("old wall.png"), pictures[0]).unwrap();
    std::fs::write(folder.path().join("a.gltf"), document.to_string()).unwrap();
    let solid = read_solid(&folder.path().join("a.gltf")).unwrap();
    let images = solid.mesh().materials[0].pbr.images();
    // One picture is both the roughness map and the metallic map.
    assert_eq!(
        Vec::from_iter(images.map(|image| &*image.bytes)),
        [0, 1, 2, 2].map(|own| pictures[own])
    );
}

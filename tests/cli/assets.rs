//! USD, Alembic, FBX and compressed glTF as input.

use glam::DVec3;
use serde_json::Value;

use crate::{
    inputs::{ROOT, in_readers, models},
    support::{Folder, words},
    testing::corpus_file,
    tools::{assert_clean_gltf, backends, tool},
};

const FORMATS: [&str; 4] = ["glb", "fbx", "usdc", "abc"];
const TETRAHEDRON: &str = "def Mesh \"rock\" {
    point3f[] points = [(0, 0, 0), (1, 0, 0), (0, 1, 0), (0, 0, 1)]
    int[] faceVertexCounts = [3, 3, 3, 3]
    int[] faceVertexIndices = [0, 2, 1, 0, 1, 3, 0, 3, 2, 1, 2, 3]
}\n";

/// With the files that `tests/readers/write_studio.py` wrote.
fn studio() -> Folder {
    let folder = Folder::new();
    for (name, bytes) in folder.files(&format!("{ROOT}/tests/data/studio")) {
        folder.write(&name, bytes);
    }
    folder
}

fn vector(value: &Value) -> DVec3 {
    DVec3::from([0, 1, 2].map(|axis| value[axis].as_f64().unwrap()))
}

fn vectors(list: &Value) -> Vec<DVec3> {
    list.as_array().unwrap().iter().map(vector).collect()
}

fn points(folder: &Folder, object: &str, frame: u32) -> Vec<DVec3> {
    let own = folder.vertices("a", frame).into_iter();
    own.filter(|own| own.0.starts_with(object))
        .map(|own| own.1)
        .collect()
}

/// How far the worst of some points lies from the nearest of the others.
fn farthest(points: &[DVec3], others: &[DVec3]) -> f64 {
    let nearest = |at: &DVec3| {
        others
            .iter()
            .map(|own| own.distance(*at))
            .fold(f64::MAX, f64::min)
    };
    points.iter().map(nearest).fold(0.0, f64::max)
}

#[test]
fn four_formats_give_the_same_pieces() {
    let folder = studio();
    let scene = "frames = 1\n[object.wall]\nfracture = { pieces = 40 }\nrule.rest = { parts = 'Body', leave_out = true }";
    folder.write("scene.toml", scene);
    let centres = FORMATS.map(|format| {
        folder.bake(
            "a",
            "cpu",
            &["--set", &format!("object.wall.mesh=shot.{format}")],
        );
        let rows = folder.points("a").remove(0);
        assert!(
            rows.iter().all(|row| row.text("part") == "Wall"),
            "{format}"
        );
        folder.run(&words("export a -o a.glb"));
        let file = folder.gltf("a.glb");
        assert!(
            file.materials().any(|own| own.name() == Some("Brickwork")),
            "{format}"
        );
        assert_eq!(
            file.images().count(),
            usize::from(format != "abc"),
            "{format}"
        );
        let first = file.meshes().next().unwrap().primitives().next().unwrap();
        assert!(
            first.get(&gltf::Semantic::TexCoords(1)).is_some(),
            "{format}"
        );
        Vec::from_iter(rows.iter().map(|row| row.vector("")))
    });
    for (own, format) in centres.iter().zip(FORMATS) {
        assert_eq!(own.len(), 40, "{format}");
        assert!(farthest(own, &centres[0]) < 1e-4, "{format}");
    }
}

#[test]
fn four_formats_give_blenders_motion_and_framing() {
    let folder = studio();
    for format in FORMATS {
        let scene = format!(
            "frames = 24\ncamera.file = 'shot.{format}'\n[object.hero]\nmesh = 'shot.{format}'\nanimation = true"
        );
        folder.write("scene.toml", scene);
        folder.bake("a", "cpu", &[]);
        for wanted in folder.parsed("expected.json").as_array().unwrap() {
            let frame = wanted["frame"].as_u64().unwrap() as u32;
            // The tolerance is 0.3% of the scene's 4.9 m.
            let miss = farthest(&vectors(&wanted["points"]), &points(&folder, "hero", frame));
            assert!(
                miss < if frame == 0 { 1e-4 } else { 0.015 },
                "{format} {frame}: {miss}"
            );

            folder.run(&["export", "a", "-o", "a.glb", "--frame", &frame.to_string()]);
            let file = folder.gltf("a.glb");
            let node = file.nodes().find(|own| own.camera().is_some()).unwrap();
            let (eye, rotation, _) = node.transform().decomposed();
            let sight = glam::Quat::from_array(rotation) * glam::Vec3::NEG_Z;
            assert!(
                glam::Vec3::from(eye)
                    .as_dvec3()
                    .distance(vector(&wanted["eye"]))
                    < 1e-3,
                "{format} {frame}"
            );
            assert!(
                sight.as_dvec3().distance(vector(&wanted["sight"])) < 1e-4,
                "{format} {frame}"
            );
            let camera = node.camera().unwrap();
            let gltf::camera::Projection::Perspective(lens) = camera.projection() else {
                panic!()
            };
            let length = 0.5 * 36.0 / 2.39 / f64::from(0.5 * lens.yfov()).tan();
            assert!(
                (length - wanted["lens"].as_f64().unwrap()).abs() < 0.02,
                "{format} {frame}: {length}"
            );
            assert!(
                (lens.aspect_ratio().unwrap() - 2.39).abs() < 1e-3,
                "{format}"
            );
        }
    }
    folder.run(&words("render a -o a.png --frame 0 --samples 1"));
    assert_eq!(folder.png_size("a.png"), (1280, 536));
    folder.run(&words("export a -o a.glb"));
    assert_clean_gltf(&folder.path("a.glb"));
    folder.run(&words("export a -o a.usda"));
    assert!(folder.text("a.usda").contains("focalLength.timeSamples"));
    // What spalt wrote gives the same camera again.
    for file in ["a.glb", "a.usda"] {
        folder.bake("b", "cpu", &["--set", &format!("camera.file={file}")]);
        folder.run(&words("export b -o b.glb --frame 24"));
        let lens = &serde_json::to_value(folder.gltf("b.glb").as_json()).unwrap()["cameras"][0]["perspective"];
        assert!(
            (lens["yfov"].as_f64().unwrap() - 2.0 * (18.0 / 2.39 / 35.0_f64).atan()).abs() < 1e-3,
            "{file}"
        );
    }
}

#[test]
fn a_limb_breaks_a_wall_and_stays_in_one_piece() {
    let folder = studio();
    let scene =
        "frames = 20\n[object.hero]\nmesh = 'shot.usdc'\nanimation = true\nrotation = [0, 0, 0]
        [object.wall]\nbox = [2, 2.4, 0.12]\nposition = [0, 1.2, -0.8]\nmaterial = 'brick'
        fracture = { pieces = 80 }\nanchor = 'ground'";
    folder.write("scene.toml", scene);
    for backend in backends() {
        let calm = folder.bake(
            "a",
            backend,
            &words("--set object.hero.animation=false --set object.hero.fixed=true"),
        );
        assert_eq!(calm["broken_bonds"], 0);
        let struck = folder.bake("a", backend, &[]);
        assert!(
            struck["broken_bonds"].as_u64().unwrap() > 30,
            "{backend}: {struck}"
        );
        let mut places = std::collections::BTreeMap::new();
        for (start, end) in points(&folder, "hero", 0)
            .into_iter()
            .zip(points(&folder, "hero", 12))
        {
            let first = places
                .entry((start * 1e3 + 0.123).round().as_ivec3().to_array())
                .or_insert(end);
            assert!(first.distance(end) < 1e-3, "{backend}");
        }
    }
}

#[test]
fn a_stage_has_the_points_that_usd_computes() {
    let (Some(mut python), folder) = (tool("usd-newest", "python"), Folder::new()) else {
        return;
    };
    let printed = folder.run_other(python.arg(in_readers("write_stage.py")).arg("."));
    let wanted: Value = serde_json::from_str(&printed.stdout).unwrap();
    for format in ["usda", "usdc", "usdz"] {
        folder.write(
            "scene.toml",
            format!("frames = 9\n[object.set]\nmesh = 'shot.{format}'\nanimation = true"),
        );
        folder.bake("a", "cpu", &[]);
        let [start, later] = [0, 9].map(|frame| {
            (
                points(&folder, "set", frame),
                vectors(&wanted[frame.to_string()]),
            )
        });
        assert!(farthest(&start.1, &start.0) < 1e-4, "{format}");
        assert!(farthest(&later.1, &later.0) < 0.03, "{format}");
        let report = folder.json(&["info", &format!("shot.{format}")]);
        assert_eq!(report["triangles"], start.1.len(), "{format}");
        assert!(
            !report["repairs"].to_string().contains("turned"),
            "{format}"
        );
        assert_eq!(
            (&report["materials"][0], &report["faults"][0]),
            (&"Stone".into(), &Value::Null),
            "{format}"
        );
    }
    let before = folder.bake("a", "cpu", &words("--set object.set.mesh=shot.usda"));
    folder.refuses(&words("export a -o asset.usdc"), &["asset.usdc"]);
    assert!(before["pieces"].as_u64().unwrap() > 8);
}

#[test]
fn units_and_up_replace_what_a_stage_states() {
    let stage = format!("#usda 1.0  \n(\nmetersPerUnit = 0.1\nupAxis = \"Z\"\n)\n{TETRAHEDRON}");
    let folder = Folder::with("a.usda", stage.replace("(0, 0, 1)", "(0, 0, 3)"));
    for (keys, top) in [
        ("", 0.3),
        ("units = 'm'", 3.0),
        ("up = 'y'", 0.1),
        ("units = 'km'\nup = 'z'", 3000.0),
    ] {
        folder.write(
            "scene.toml",
            format!("frames = 1\n[object.a]\nmesh = 'a.usda'\nfixed = true\n{keys}"),
        );
        folder.bake("a", "cpu", &[]);
        let height = points(&folder, "a", 0)
            .iter()
            .map(|at| at.y)
            .fold(0.0, f64::max);
        assert!((height / top - 1.0).abs() < 1e-4, "{keys}: {height}");
    }
}

#[test]
fn simple_shapes_and_curves_of_usd_are_read() {
    let folder = Folder::new();
    let pi = std::f64::consts::PI;
    for (kind, volume) in [
        ("Cube", 8.0),
        ("Sphere", 4.0 * pi / 3.0),
        ("Cylinder", 2.0 * pi),
        ("Cone", 2.0 * pi / 3.0),
        ("Capsule", 5.0 * pi / 12.0),
    ] {
        folder.write(
            "a.usda",
            format!("#usda 1.0\n(\nmetersPerUnit = 1\n)\ndef {kind} \"a\" {{}}\n"),
        );
        let report = folder.json(&words("info a.usda"));
        assert!(
            (report["volume"].as_f64().unwrap() / volume - 1.0).abs() < 0.02
                && report["repairs"][0].is_null(),
            "{report}"
        );
    }
    let curve = "def BasisCurves \"a\" {\nint[] curveVertexCounts = [4]\npoint3f[] points = [(0, 0, 0), (1, 0, 0), (2, 0, 0), (3, 0, 0)]\n}";
    folder.write(
        "a.usda",
        format!("#usda 1.0\n(\nmetersPerUnit = 2\n)\n{curve}\n"),
    );
    folder.write("scene.toml", "frames = 1\n[object.post]\nbox = [0.1, 1, 0.1]\nfixed = true\nscatter = { curve = 'a.usda', count = 4 }");
    folder.bake("a", "cpu", &[]);
    let along = Vec::from_iter(folder.points("a")[0].iter().map(|row| row.number("x")));
    assert!(
        along.len() == 4 && along.iter().all(|x| (-1e-6..6.0 + 1e-6).contains(x)) && along[3] > 4.0,
        "{along:?}"
    );
}

#[test]
fn damaged_files_and_lost_references_are_refused_by_name() {
    let folder = studio();
    for format in FORMATS {
        let (bytes, name) = (
            folder.read(&format!("shot.{format}")),
            format!("cut.{format}"),
        );
        for length in [30, bytes.len() / 2] {
            folder.write(&name, &bytes[..length]);
            folder.refuses(&["info", &name], &[&name]);
        }
    }
    let referring =
        |to: &str| format!("#usda 1.0\ndef \"a\" (references = @{to}@</a>) {{\n{TETRAHEDRON}}}\n");
    for (text, words) in [
        (referring("gone.usda"), ["a.usda", "gone.usda"]),
        (referring("b.usda"), ["a.usda", "cycle"]),
        (
            "#usda 1.0\n(\nsubLayers = [@gone.usda@]\n)\n".to_owned() + TETRAHEDRON,
            ["a.usda", "gone.usda"],
        ),
        (
            "#usda 1.0\n".to_owned() + &TETRAHEDRON.replace("2, 3]\n}", "2, 9]\n}"),
            ["/rock", "index 9"],
        ),
        (
            "#usda 1.0\n".to_owned() + &"def \"a\" {\n".repeat(100_000),
            ["a.usda", "deep"],
        ),
    ] {
        folder.write("a.usda", text);
        folder.write("b.usda", referring("a.usda"));
        folder.refuses(&["info", "a.usda"], &words);
    }
    folder.write("a.max", "text");
    folder.refuses(&words("info a.max"), &["a.max", ".fbx", ".usdz"]);
    folder.write("a.abc", b"\x89HDF\r\n");
    folder.refuses(&words("info a.abc"), &["HDF5"]);
}

#[test]
fn compressed_skinned_and_game_ready_gltf_has_its_size() {
    let folder = models();
    for (name, volume) in [
        ("draco.glb", 1.0),
        ("meshopt.glb", 1.0),
        ("collider-node.gltf", 2.0),
    ] {
        let own = folder.json(&["info", name])["volume"].as_f64().unwrap();
        assert!((own - volume).abs() < 1e-3, "{name}: {own}");
    }
    let report = folder.json(&words("info skinned-size.gltf"));
    assert!((vector(&report["max"]).y - vector(&report["min"]).y - 2.0).abs() < 1e-5);
}

#[test]
fn a_real_fbx_has_the_shape_of_its_obj() {
    let Some(file) = corpus_file("assets/kaykit_pillar.fbx") else {
        return;
    };
    let [fbx, obj] = [file, corpus_file("meshes/kaykit_pillar.obj").unwrap()]
        .map(|own| Folder::new().json(&["info", own.to_str().unwrap()]));
    assert_eq!(fbx["triangles"], obj["triangles"]);
    assert!(
        ["min", "max"]
            .iter()
            .all(|&key| vector(&fbx[key]).distance(vector(&obj[key])) < 1e-4)
    );
}

#[test]
fn a_characters_chosen_clip_breaks_a_wall() {
    let Some(file) = corpus_file("assets/kaykit_barbarian.glb") else {
        return;
    };
    let scene = format!(
        "frames = 24\n[object.hero]\nmesh = {file:?}\nscale = 1.5\nanimation = true
        [object.wall]\nbox = [3, 2.4, 0.12]\nposition = [0, 1.2, 1.2]\nmaterial = 'brick'\nfracture = {{ pieces = 200 }}\nanchor = 'ground'"
    );
    let folder = Folder::with("scene.toml", scene);
    let warnings = folder
        .run(&words(
            "bake scene.toml --backend cpu --no-sheet --set frames=1",
        ))
        .stderr;
    assert!(
        warnings.contains("`clip` chooses") && warnings.contains("overlap by"),
        "{warnings}"
    );
    let punch =
        "--set object.hero.clip=Unarmed_Melee_Attack_Kick --set object.wall.position=[0,1.2,1.75]";
    assert!(
        folder.bake("a", "cpu", &words(punch))["broken_bonds"]
            .as_u64()
            .unwrap()
            > 20
    );
    folder.refuses(
        &words("bake scene.toml --set object.hero.clip=Idel"),
        &["clip", "Idle"],
    );
}

/// A cube of side 1 on the ground, with some keys.
fn keyed_cube(keys: &str, order: &str) -> String {
    format!(
        "#usda 1.0\n(\nmetersPerUnit = 1\n)\ndef Cube \"a\" {{\ndouble size = 1\n{keys}\nuniform token[] xformOpOrder = [{order}]\n}}\n"
    )
}

#[test]
fn a_growing_mesh_lifts_what_lies_on_it_and_carries_it_outward() {
    let keys = "float3 xformOp:scale.timeSamples = { 0: (1, 1, 1), 24: (1.5, 1.5, 1.5) }\ndouble3 xformOp:translate = (0, 0.5, 0)";
    let folder = Folder::with(
        "a.usda",
        keyed_cube(keys, "\"xformOp:scale\", \"xformOp:translate\""),
    );
    let scene = "frames = 30\n[object.cube]\nmesh = 'a.usda'\nanimation = true
        [object.load]\nbox = [0.2, 0.1, 0.2]\nposition = [0.3, 1.05, 0]";
    folder.write("scene.toml", scene);
    for backend in backends() {
        folder.bake("a", backend, &[]);
        let end = folder.track("a", "load/0")[30].vector("");
        assert!(
            end.distance(DVec3::new(0.45, 1.55, 0.0)) < 0.05,
            "{backend}: {end}"
        );
    }
}

#[test]
fn an_animated_mesh_is_a_region_for_releases_zones_and_sinks() {
    // Its front passes x = 0 at 0.5 s, and stops at x = 1.
    let keys = "double3 xformOp:translate.timeSamples = { 0: (-1.5, 0.4, 0), 24: (0.5, 0.4, 0) }";
    let folder = Folder::with("a.usda", keyed_cube(keys, "\"xformOp:translate\""));
    let scene = "frames = 24
        [object.held]\nbox = [0.1, 0.1, 0.1]\nposition = [0, 0.8, 0.3]\nrelease.region.mesh = 'a.usda'
        [object.taken]\nbox = [0.1, 0.1, 0.1]\nposition = [0, 0.05, -0.3]
        [object.missed]\nbox = [0.1, 0.1, 0.1]\nposition = [0, 0.05, -0.7]
        [sink.a]\nmesh = 'a.usda'\nobjects = ['taken', 'missed']
        [object.bar]\nbox = [3, 0.1, 0.1]\nposition = [1, 0.05, 0]\nfracture = { pattern = 'grid', cells = [6, 1, 1] }
        [zone.a]\nmesh = 'a.usda'\nremove = true\nposition = [-0.1, 0, 0]";
    folder.write("scene.toml", scene);
    for backend in backends() {
        assert_eq!(
            folder.bake("a", backend, &[])["broken_bonds"],
            2,
            "{backend}"
        );
        let [held, taken, missed] =
            ["held/0", "taken/0", "missed/0"].map(|name| folder.track("a", name));
        assert!(
            held[11].number("y") > 0.799 && held[16].number("y") < 0.75,
            "{backend}"
        );
        assert_eq!(
            [&taken[11], &taken[13], &missed[24]].map(|row| row.text("present")),
            ["1", "0", "1"],
            "{backend}"
        );
    }
    folder.refuses(
        &words("bake scene.toml --set sink.a.sphere=1"),
        &["two shapes"],
    );
}

#[test]
fn a_deforming_mesh_that_is_cut_follows_its_animation_until_it_is_released() {
    let folder = studio();
    let scene = "frames = 24\n[object.hero]\nmesh = 'shot.glb'\nanimation = true\nfracture = { pieces = 30 }\nrelease.time = 0.6
        rule.rest = { parts = 'Wall', leave_out = true }";
    folder.write("scene.toml", scene);
    folder.bake("a", "cpu", &[]);
    let frames = folder.points("a");
    let top = (0..30)
        .max_by_key(|&piece| frames[0][piece].number("y").to_bits())
        .unwrap();
    let [bent, fallen] = [12, 24].map(|frame| frames[frame][top].vector(""));
    assert!(
        bent.z.abs() > 1.2 && (0.9..1.4).contains(&bent.y) && fallen.y < bent.y - 0.4,
        "{bent} {fallen}"
    );
}

use std::path::Path;

use glam::{DVec3, dvec3};

use super::*;
use crate::{
    base::material::{CONCRETE, STEEL},
    model::Shape,
};

const CUBE: &str = "[object.cube]\nbox = [1, 1, 1]\nposition = [0, 0.5, 0]\n";

fn parse(text: &str, overrides: &[&str]) -> Result<Scene> {
    let overrides: Vec<String> = overrides.iter().map(|&text| text.into()).collect();
    Scene::parse(Path::new("s.toml"), text, &overrides)
}

fn build(text: &str, overrides: &[&str]) -> Result<BuiltScene> {
    parse(text, overrides)?.build(&|_| ())
}

#[track_caller]
fn assert_refused(text: &str, overrides: &[&str], words: &str) {
    match build(text, overrides) {
        Err(Error::Input(message)) => assert!(message.contains(words), "{words:?}: {message}"),
        _ => panic!("not refused: {text} {overrides:?}"),
    }
}

fn material(text: &str, name: &str) -> Material {
    let scene = parse(&format!("{text}\n{CUBE}"), &[]).unwrap();
    scene.materials.iter().find(|m| m.0 == name).unwrap().1
}

#[test]
fn keys_left_out_take_their_defaults() {
    let scene = parse(CUBE, &[]).unwrap();
    assert_eq!((scene.solver.fps, scene.frames, scene.seed), (24.0, 96, 1));
    let model = scene.build(&|_| ()).unwrap().model;
    assert_eq!(model.gravity, dvec3(0.0, -9.81, 0.0));
    assert_eq!(model.materials[model.ground.unwrap() as usize], CONCRETE);
    assert!((model.pieces[0].mass.mass - 2400.0).abs() < 1e-9);
}

#[test]
fn top_level_keys_reach_the_shot_and_the_solver() {
    let top = "version = 1\nfps = 23.976\nframes = 7\nstart_frame = 1001\nground = false\n\
        solver = { step_rate = 120, substeps = 8, sleep = false }\n\
        camera = { position = [6, 3, 8], look_at = [0, 1, 0] }\n";
    let scene = parse(&format!("{top}{CUBE}"), &[]).unwrap();
    let solver = scene.solver;
    assert_eq!(
        (solver.step_rate, solver.substeps, solver.sleep),
        (Some(120.0), Some(8), false)
    );
    let header = scene.build(&|_| ()).unwrap().shot.header;
    assert_eq!(
        (header.fps, header.frames, header.start_frame),
        (23.976, 7, 1001)
    );
    assert_eq!(header.camera.unwrap().position, dvec3(6.0, 3.0, 8.0));
    assert!(!header.ground);
}

#[test]
fn materials_inherit_along_chains_and_from_changed_built_ins() {
    let text = "[material]\n\
        a = { base = 'b', density = 1 }\n\
        b = { base = 'steel', friction = 0.25 }\n\
        steel = { restitution = 0.5 }\n\
        concrete = { density = 2000 }\n\
        plain = { colour = [1, 0, 0] }\n\
        wood = { base = 'steel' }";
    let steel = Material {
        restitution: 0.5,
        ..STEEL
    };
    assert_eq!(material(text, "steel"), steel);
    assert_eq!(material(text, "wood"), steel);
    assert_eq!(
        material(text, "a"),
        Material {
            density: 1.0,
            friction: 0.25,
            ..steel
        }
    );
    assert_eq!(
        material(text, "plain"),
        Material {
            density: 2000.0,
            colour: [1.0, 0.0, 0.0],
            ..CONCRETE
        }
    );
}

#[test]
fn faulty_materials_are_refused() {
    for (text, words) in [
        (
            "a.base = 'b'\nb.base = 'a'",
            "s.toml:3: material.b.base: the bases go round in a circle (a -> b -> a)",
        ),
        ("a.base = 'a'", "circle (a -> a)"),
        (
            "a.density = 9\nconcrete.base = 'a'",
            "circle (a -> concrete -> a)",
        ),
        ("a.base = 'stell'", "did you mean `steel`?"),
        ("a.color = [1, 1, 1]", "did you mean `colour`?"),
        (
            "a.density = 0",
            "s.toml:2: material.a.density: expected a number from 0.001",
        ),
        ("a.restitution = 1.5", "from 0 to 1, found 1.5"),
        ("density = 3", "such as [material.plaster]"),
    ] {
        assert_refused(&format!("[material]\n{text}\n{CUBE}"), &[], words);
    }
}

#[test]
fn a_misspelt_built_in_material_gets_a_warning() {
    let scene = parse(&format!("material.concret.density = 9\n{CUBE}"), &[]).unwrap();
    assert!(scene.warnings[0].contains("did you mean `concrete`?"));
}

#[test]
fn faulty_objects_are_refused_with_line_key_and_advice() {
    for (line, words) in [
        (
            "velocty = [1, 0, 0]",
            "s.toml:4: object.cube.velocty: unknown key `velocty`; did you mean `velocity`?",
        ),
        ("frames = 3", "it belongs at the top of the file"),
        ("density = 3", "it belongs in a [material.NAME] table"),
        ("fixed =\u{a0}true", "non-breaking space"),
        ("material = 'Steal'", "did you mean `steel`?"),
        ("material = 'xyz'", "choose from brick, concrete"),
        (
            "fracture = { pattern = 'gird', cells = [1, 1, 1] }",
            "did you mean `grid`?",
        ),
        ("fracture = { peices = 3 }", "did you mean `pieces`?"),
        ("fracture = { cells = [2, 2, 2] }", "set `pattern` to grid"),
        ("fracture = 300", "with keys out of pattern, pieces, cells"),
        (
            "fracture.pieces = 0",
            "s.toml:4: object.cube.fracture.pieces: expected a whole number",
        ),
        ("fracture.pieces = 2.5", "found 2.5"),
        ("fracture.pieces = 99999999999", "a whole number from 1 to"),
        (
            "fracture = { pattern = 'grid', cells = [4e6, 4e6, 4e6] }",
            "ask for at most",
        ),
        ("velocity = [1, 0]", "found a list of 2"),
        (
            "velocity = [\n0,\nnan, 0]",
            "s.toml:6: object.cube.velocity",
        ),
        ("spin = [inf, 0, 0]", "found inf"),
        ("scale = 0", "object.cube.scale"),
        ("scale = -1", "object.cube.scale"),
        ("scale = [1, 0, 1]", "object.cube.scale"),
        ("scale = 1e9", "would measure"),
        ("fixed = 'yes'", "true or false"),
        ("sphere = 1", "several shapes"),
        ("mesh = 'absent.obj'", "there is no file absent.obj"),
        ("anchor = 'gound'", "did you mean `ground`?"),
        ("anchor = { min = [0, 0, 0] }", "both corners"),
        (
            "anchor = { min = [0, 2, 0], max = [1, 1, 1] }",
            "min exceeds max",
        ),
        (
            "anchor = { min = [5, 5, 5], max = [6, 6, 6] }",
            "s.toml:4: object.cube.anchor: no piece",
        ),
        ("box = [2, 2, 2]", "s.toml:4: this is not valid TOML"),
        ("material = “steel”", "straight quotes"),
    ] {
        assert_refused(&format!("{CUBE}{line}"), &[], words);
    }
}

#[test]
fn faulty_top_level_keys_are_refused() {
    for (line, words) in [
        ("version = 2\nlayers = 1", "update it to read version 2"),
        ("version = '1'", "expected 1"),
        ("fps = 0", "s.toml:1: fps"),
        ("frames = -1", "s.toml:1: frames"),
        ("frames = 1e30", "s.toml:1: frames"),
        ("gravity = -9.81", "three numbers"),
        ("ground = 'stoen'", "did you mean `stone`?"),
        ("solver.substeps = 0", "solver.substeps"),
        ("solver.step_rate = 1e9", "solver.step_rate"),
        ("camera.position = [1, 1, 1]", "give both"),
        ("objects.ball.sphere = 1", "did you mean `object`?"),
    ] {
        assert_refused(&format!("{line}\n{CUBE}"), &[], words);
    }
    assert_refused("", &[], "the scene is empty");
    assert_refused("[[object]]\nsphere = 1", &[], "such as [object.wall]");
    assert_refused("[object.a]", &[], "no shape");
    assert_refused(
        CUBE,
        &["ground=false", "object.cube.anchor=ground"],
        "ground = false",
    );
}

#[test]
fn overrides_follow_the_rules_of_toml() {
    let text = format!("{CUBE}fracture.pieces = 50\n[object.'a=b.c']\nsphere = 1");
    let overrides = [
        "frames=3",
        "frames = 0x10",
        "solver.substeps=2",
        "object.cube.fracture={ pattern = 'grid', cells = [2, 1, 3] }",
        "object.\"a=b.c\".material=steel",
        "object.new.sphere=0.5",
    ];
    let scene = parse(&text, &overrides).unwrap();
    assert_eq!((scene.frames, scene.solver.substeps), (16, Some(2)));
    assert_eq!(scene.pieces_asked_for(), 1 + 6 + 1);
    let material = scene.objects[0].behaviour.material;
    assert_eq!(scene.materials[material as usize].1, STEEL);
}

#[test]
fn faulty_overrides_are_refused() {
    for (argument, words) in [
        ("frames", "expected KEY=VALUE"),
        ("=3", "expected KEY=VALUE"),
        ("frames=", "give a value"),
        (
            "frames=many",
            "s.toml with --set frames=many: frames: expected a whole number",
        ),
        ("frams=3", "did you mean `frames`?"),
        (
            "object.cub.fixed=true",
            "unknown object `cub`; did you mean `cube`?",
        ),
        ("object.cube.fractur.pieces=3", "did you mean `fracture`?"),
        ("material.stel.density=3", "did you mean `steel`?"),
        ("object.cube.box.0=3", "set the whole value"),
        ("gravity=[0, 1", "not a TOML value"),
    ] {
        assert_refused(CUBE, &[argument], words);
    }
}

#[test]
fn an_object_is_scaled_then_turned_about_x_y_and_z_then_moved() {
    let text = "[object.a]\nbox = [2, 2, 2]\nscale = [1, 2, 3]\nrotation = [90, 90, 180]\n\
        position = [10, 20, 30]\nfracture = { pattern = 'grid', cells = [2, 2, 2] }";
    let model = build(text, &[]).unwrap().model;
    // The shape's X ends up along the world's Z, its Y along X, and its Z along Y.
    for piece in &model.pieces {
        let offset = piece.mass.centre - dvec3(10.0, 20.0, 30.0);
        assert!(
            offset.abs().abs_diff_eq(dvec3(1.0, 1.5, 0.5), 1e-9),
            "{offset}"
        );
    }
    assert_eq!((model.pieces.len(), model.bonds.len()), (8, 12));
}

#[test]
fn a_sphere_is_exact_unless_cut_or_stretched() {
    let text = "[object.ball]\nsphere = 0.5\nscale = 2\nmaterial = 'steel'\nspin = [0, 0, 90]";
    let ball = &build(text, &[]).unwrap().model.pieces[0];
    assert!(matches!(ball.shape, Shape::Sphere { radius: 1.0 }));
    assert!((ball.mass.mass - 7850.0 * 4.0 / 3.0 * std::f64::consts::PI).abs() < 1e-6);
    assert_eq!(
        ball.angular_velocity,
        DVec3::Z * std::f64::consts::FRAC_PI_2
    );
    for change in [
        "object.ball.scale=[1, 2, 1]",
        "object.ball.fracture.pieces=4",
    ] {
        let model = build(text, &[change]).unwrap().model;
        assert!(matches!(model.pieces[0].shape, Shape::Hulls(_)));
    }
}

#[test]
fn cuts_depend_on_the_name_and_the_seed_alone() {
    let centres = |text: &str, overrides: &[&str], name: &str| -> Vec<DVec3> {
        let shot = build(text, overrides).unwrap().shot;
        let pieces = shot.pieces.iter();
        let own = pieces.filter(|piece| shot.header.objects[piece.object as usize] == name);
        own.map(|piece| piece.rest_centre).collect()
    };
    let cube = format!("{CUBE}fracture.pieces = 12\n");
    let both = format!("{}{cube}", cube.replace("cube", "another"));
    let alone = centres(&cube, &[], "cube");
    assert_eq!(centres(&both, &[], "cube"), alone);
    assert_ne!(centres(&both, &[], "another"), alone);
    assert_ne!(centres(&cube, &["seed=2"], "cube"), alone);
}

#[test]
fn a_scene_reads_alike_however_it_was_saved() {
    let text = format!("frames = 5 # größe\n{CUBE}");
    let marked = format!("\u{feff}{}", text.replace('\n', "\r\n").replace(' ', "\t"));
    let little = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let big = marked.encode_utf16().flat_map(u16::to_be_bytes).collect();
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("szène.TOML");
    for bytes in [marked.into_bytes(), little, big] {
        std::fs::write(&path, bytes).unwrap();
        assert_eq!(Scene::read(&path, &[]).unwrap().frames, 5);
    }
}

#[test]
fn a_needed_key_that_is_misspelt_is_shown() {
    let burst = format!("{CUBE}[force.bang]\ntype = 'burst'\nspeed = 3\n");
    assert_refused(&burst, &[], "give it `radius`");
    assert_refused(
        &burst,
        &["force.bang.raduis=1"],
        "`raduis`; did you mean `radius`?",
    );
}

#[test]
fn a_file_named_with_backslashes_counts_among_the_inputs() {
    let folder = tempfile::tempdir().unwrap();
    let mesh = folder.path().join("sub/a.obj");
    crate::base::output::write_bytes(&mesh, b"").unwrap();
    let text = r"object.a.mesh = 'sub\a.obj'";
    let scene = Scene::parse(&folder.path().join("s.toml"), text, &[]).unwrap();
    assert_eq!(Vec::from_iter(scene.files.into_values()), [mesh]);
}

#[test]
fn a_library_named_with_backslashes_is_a_folder_in_a_folder() {
    let text = "library = 'show\\library'\nobject.a.sphere = 1";
    let scene = Scene::parse(Path::new("shots/s.toml"), text, &[]).unwrap();
    assert_eq!(scene.library.folder, Some("shots/show/library".into()));
}

#[test]
fn an_undecodable_byte_matters_only_outside_comments() {
    parse(
        &format!("# gr\u{fffd}n\n{CUBE}fixed = true # \u{fffd}"),
        &[],
    )
    .unwrap();
    for line in [
        "material = 'gr\u{fffd}n'",
        "[zone.'\u{fffd}']",
        "gr\u{fffd}n = 1",
    ] {
        assert_refused(
            &format!("{CUBE}{line}"),
            &[],
            "s.toml:4: this is not UTF-8 text; save the scene as UTF-8",
        );
    }
}

#[test]
fn faults_deep_in_a_value_keep_their_line_key_and_range() {
    for (text, words) in [
        (
            "[zone.z]\nstrength = { keys = [[0, 1],\n[1, -1]] }",
            "s.toml:6: zone.z.strength.keys: expected a number from 0 to 1e12, found -1",
        ),
        (
            "[joint.j]\ntype = 'hinge'\nupper = 200",
            "s.toml:6: joint.j.upper: expected a number from -180 to 180, found 200",
        ),
        (
            "[force.f]\ntype = 'wind'\nradius = 1",
            "s.toml:6: force.f.radius: unknown key `radius`",
        ),
        ("[force.f]\ntype = 'wnd'", "did you mean `wind`?"),
        (
            "[sink.s]\nobjects = [\n'cube',\n'cub']\nsphere = 1",
            "s.toml:7: sink.s.objects: unknown object `cub`",
        ),
        (
            "scatter = { curve = [[0, 0], [9, 0]], count = 2, vary.scale = -1 }",
            "s.toml:4: object.cube.scatter.vary.scale: expected a number from 1e-9",
        ),
    ] {
        assert_refused(&format!("{CUBE}{text}"), &[], words);
    }
}

#[test]
fn the_key_of_a_cut_ignores_where_its_keys_were_written() {
    let key = |text: &str| {
        let scene = Scene::parse(
            &Path::new(env!("CARGO_MANIFEST_DIR")).join("scenes/any.toml"),
            text,
            &[],
        )
        .unwrap();
        scene
            .cut_key(&scene.objects[0], &scene.read_meshes().unwrap())
            .unwrap()
            .to_string()
    };
    let text = "[object.a]\nmesh = 'queen.obj'\nrule.r = { parts = '*', priority = 1 }";
    assert_eq!(key(text), key(&format!("# A comment\n{text}")));
    assert_ne!(key(text), key(&text.replace("= 1", "= 2")));
}

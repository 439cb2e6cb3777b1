//! What the binary and the library give without a checkout.

use std::{collections::BTreeSet, fs, path::Path};

use spalt::{Backend, Model, Simulation};

use crate::{
    inputs::ROOT,
    support::{Folder, words},
    tools::{backends, tool},
};

/// Each example in a folder of its name.
fn examples() -> (Folder, Vec<String>) {
    let folder = Folder::new();
    let names = Vec::from_iter(
        folder.json(&["new"])["examples"]
            .as_object()
            .unwrap()
            .keys()
            .cloned(),
    );
    names
        .iter()
        .for_each(|name| drop(folder.run(&["new", name, "-o", name])));
    (folder, names)
}

#[test]
fn new_writes_every_shipped_file_and_overwrites_none() {
    let (folder, _) = examples();
    let written = BTreeSet::from_iter(folder.files(".").into_values());
    for (path, bytes) in folder.files(&format!("{ROOT}/scenes")) {
        let is_generated = ["tower.glb", "skin.obj", ".pyc"]
            .iter()
            .any(|end| path.ends_with(end));
        assert!(is_generated || written.contains(&bytes), "{path}");
    }
    folder.write("statue/queen.obj", "mine");
    folder.refuses(
        &words("new statue -o statue"),
        &["queen.obj", "there already"],
    );
    assert!(
        folder
            .run(&words("completions bash"))
            .stdout
            .contains("--checkpoint-every")
    );
}

/// The largest are left to `scripts/bake-examples.sh`.
#[test]
fn the_small_examples_bake_on_both_back_ends() {
    let (folder, _) = examples();
    for scene in [
        "tower/tower",
        "wall/wall",
        "statue/statue",
        "shopfront/shopfront",
        "column/column",
        "drop/drop",
        "wrecking_ball/wrecking_ball",
        "chimney/chimney",
        "facade/facade",
        "tile/tile",
        "town/strike",
    ] {
        for backend in backends() {
            let report = folder.json(&words(&format!(
                "bake {scene}.toml --no-sheet --set frames=2 --backend {backend}"
            )));
            assert!(
                report["frames"] == 2 && report["backend"] == backend,
                "{scene}"
            );
        }
    }
}

#[test]
fn the_schema_takes_the_scenes_of_the_manual_and_refuses_a_slip() {
    let Some(mut python) = tool("farm", "python") else {
        return;
    };
    let folder = Folder::new();
    folder.write("schema.json", folder.run(&["schema"]).stdout);
    let shipped = folder
        .files(&format!("{ROOT}/scenes"))
        .into_iter()
        .filter(|(path, _)| {
            path.ends_with(".toml")
                && !path.ends_with("house.toml")
                && !path.ends_with("templates.toml")
        });
    let mut texts = Vec::from_iter(shipped.map(|file| String::from_utf8(file.1).unwrap()));
    for page in fs::read_dir(Path::new(ROOT).join("docs"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| !path.ends_with("blueprints.md"))
    {
        texts.extend(
            fs::read_to_string(page)
                .unwrap_or_default()
                .split("```toml\n")
                .skip(1)
                .map(|rest| rest.split("```").next().unwrap().to_owned()),
        );
    }
    texts.extend(
        [
            "[object.a]\nfracture = { peices = 3 }",
            "[zone.a]\nsweep = 3",
        ]
        .map(String::from),
    );
    let scenes = Vec::from_iter(
        texts
            .iter()
            .map(|text| toml::from_str::<toml::Table>(text).unwrap()),
    );
    folder.write("scenes.json", serde_json::to_string(&scenes).unwrap());
    let script = "import json, jsonschema\nschema, scenes = (json.load(open(name + '.json')) for name in ['schema', 'scenes'])\n\
        jsonschema.Draft7Validator.check_schema(schema)\n\
        for scene in scenes:\n for fault in jsonschema.Draft7Validator(schema).iter_errors(scene): print(fault.json_path, fault.message)";
    let faults = folder.run_other(python.args(["-c", script])).stdout;
    assert!(
        faults.lines().count() == 2 && faults.contains("peices") && faults.contains("sweep"),
        "{faults}"
    );
}

#[test]
fn the_library_moves_pieces_as_a_bake_does() {
    let folder = Folder::with("scene.toml", include_str!("../../scenes/wall.toml"));
    folder.bake("shot", "cpu", &["--set", "frames=9"]);
    let model = Model::from_file(folder.path("scene.toml")).unwrap();
    let mut simulation = Simulation::new(&model, Backend::Cpu).unwrap();
    (0..9).for_each(|_| simulation.step().unwrap());
    assert!((simulation.time() - 0.375).abs() < 1e-12);
    let rows = folder.points("shot").remove(9);
    assert!(
        rows.iter()
            .map(|row| row.text("name"))
            .eq(model.piece_names())
    );
    assert!(
        rows.iter()
            .zip(simulation.poses())
            .all(|(row, pose)| row.vector("").distance(pose.position.into()) < 1e-3)
    );
    assert!(
        Model::from_toml("[object.a]\nbox = 1")
            .is_err_and(|error| error.is_bad_input() && error.to_string().contains("object.a.box"))
    );
}

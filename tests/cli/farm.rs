//! `spalt farm`: its jobs give what one machine does.
#![cfg(unix)]

use std::{fs, os::unix::fs::PermissionsExt, process::Command};

use serde_json::{Value, json};

use crate::{
    inputs::{SHOT, TOWN, obj_box},
    support::{Folder, words},
    tools::tool,
};

/// Text that a shell or a template would act on.
const AWKWARD: &str = "it's {{Param.Spalt}} $(touch hit) `touch hit` \"; x";

/// It runs each array at once, and logs what it was asked.
const SBATCH: &str = r#"#!/bin/bash
set -e
echo "$@" >> sbatch.log
while [[ $1 == --* ]]; do [[ $1 != --array=* ]] || last=${1#*-*-*-}; shift; done
for index in $(seq 0 "$last"); do SLURM_ARRAY_TASK_ID=$index bash "$@" > /dev/null; done
echo "$(wc -l < sbatch.log | tr -d ' ');cluster"
"#;

/// Returns whether it could.
fn run_job(folder: &Folder, job: &str) -> bool {
    let mut command = if job.ends_with(".sh") {
        folder.write("bin/sbatch", SBATCH);
        fs::set_permissions(folder.path("bin/sbatch"), fs::Permissions::from_mode(0o755)).unwrap();
        let mut bash = Command::new("bash");
        bash.env(
            "PATH",
            format!(
                "{}:{}",
                folder.path("bin").display(),
                std::env::var("PATH").unwrap()
            ),
        );
        bash
    } else {
        let Some(mut openjd) = tool("farm", "openjd") else {
            return false;
        };
        openjd.arg("run");
        openjd
    };
    folder.run_other(command.arg(job));
    true
}

#[test]
fn wedges_renders_and_exports_match_a_local_run_and_values_stay_data() {
    let folder = Folder::with("scene.toml", SHOT);
    let named = format!(
        "--set=debris.{}={{type=\"dust\",most=9}}",
        serde_json::json!(AWKWARD)
    );
    let wedges = [
        &words("scene.toml --backend cpu --set frames=4 --vary object.pot.fracture.pieces=4,6")[..],
        &[&named],
    ]
    .concat();
    folder.run(&[&["wedge", "-o", "local"], &wedges[..]].concat());
    folder.run(&words(
        "export local/wedge-002.spalt -o local/wedge-002/mesh.##.ply",
    ));
    folder.run(&words(
        "render local/wedge-002.spalt -o local/wedge-002/sheet.png",
    ));
    for job in ["job.yaml", "job.sh"] {
        let into = format!("{job} {AWKWARD}");
        folder.run(
            &[
                &["farm", "-o", job, "--into", &into],
                &wedges[..],
                &words("--export mesh.##.ply --chunk 3 --render sheet.png"),
            ]
            .concat(),
        );
        if run_job(&folder, job) {
            assert!(
                folder.frames(&format!("{into}/wedge-002.spalt"))
                    == folder.frames("local/wedge-002.spalt")
            );
            assert!(folder.files(&format!("{into}/wedge-002")) == folder.files("local/wedge-002"));
            assert!(
                folder.read(&format!("{into}/contact_sheet.png"))
                    == folder.read("local/contact_sheet.png")
            );
            assert_eq!(
                folder.json(&["info", &format!("{into}/wedge-001.spalt")])["layers"][0]["reused"],
                true
            );
        }
    }
    let log = folder.text("sbatch.log");
    assert!(
        log.lines()
            .last()
            .unwrap()
            .contains("--array=0-3 --kill-on-invalid-dep=yes --dependency=afterok:2 "),
        "{log}"
    );
    assert!(!folder.path("hit").exists());
}

#[test]
fn elements_are_baked_before_their_scene() {
    let folder = Folder::with(
        "scene.toml",
        "frames = 3\n[element.e]\nscene = 'e.toml'\nvariants = 2\n[place.p]\nelement = 'e'",
    );
    folder.write(
        "e.toml",
        "frames = 3\n[object.a]\nbox = [1, 1, 1]\nposition = [0, 1, 0]\nfracture = { pieces = 4 }",
    );
    let steps = &folder.json(&words("farm scene.toml -o job.json"))["steps"];
    assert_eq!(
        *steps,
        serde_json::json!([{ "name": "elements", "tasks": 2, "after": [] }, { "name": "bake", "tasks": 1, "after": ["elements"] }])
    );
    folder.bake("local", "cpu", &[]);
    assert!(
        !run_job(&folder, "job.json") || folder.points("out/scene.spalt") == folder.points("local")
    );
}

#[test]
fn a_town_in_parts_is_the_same_town() {
    let lines = TOWN
        .lines()
        .filter(|line| !line.contains("Court") && !line.contains("Offices"));
    let folder = Folder::with("town.geojson", String::from_iter(lines));
    folder.write(
        "hill.asc",
        "ncols 2\nnrows 1\nxllcenter 0\nyllcenter 0\ncellsize 100\n10 12",
    );
    folder.run(&words(
        "damage town.geojson -o local --states 2 --elevation hill.asc",
    ));
    folder.refuses(
        &words("farm town.geojson -o job.json -- --states many"),
        &["--states"],
    );
    folder.refuses(
        &words("damage town.geojson -o early --gather 3"),
        &["--part 1/3"],
    );
    folder.run(&words(
        "farm town.geojson -o job.json --parts 3 -- --states 2 --elevation hill.asc",
    ));
    assert!(!run_job(&folder, "job.json") || folder.files("out") == folder.files("local"));
}

#[test]
fn a_gathering_that_runs_again_leaves_the_town_whole() {
    let wall = |geometry: &str| {
        format!(r#"{{"type":"Feature","properties":{{"barrier":"wall"}},"geometry":{geometry}}}"#)
    };
    let walls = [
        wall(r#"{"type":"LineString","coordinates":[[500,0],[504,0]]}"#),
        wall(r#"{"type":"Polygon","coordinates":[]}"#),
    ];
    let map = format!(
        r#"{{"type":"FeatureCollection","features":[{}]}}"#,
        walls.join(",")
    );
    let folder = Folder::with("walls.geojson", map);
    for share in ["--part 1/1", "--gather 1"] {
        folder.run(&words(&format!(
            "damage walls.geojson -o out --states 2 {share}"
        )));
    }
    let whole = folder.files("out");
    assert_eq!(
        folder.parsed("out/manifest.json")["skipped"]
            .as_array()
            .unwrap()
            .len(),
        1
    );
    folder.refuses(
        &words("damage walls.geojson -o out --gather 1"),
        &["manifest already"],
    );
    folder.refuses(
        &words("damage walls.geojson -o out --gather 0"),
        &["--gather"],
    );
    assert!(folder.files("out") == whole);
}

#[test]
fn each_step_asks_for_what_it_needs_and_only_bakes_for_a_gpu() {
    let folder = Folder::with("scene.toml", SHOT);
    let farm = |more: &str| {
        folder.run(&words(&format!(
            "farm scene.toml --vary seed=1,2 --render a.png {more}"
        )))
    };
    let amounts = |more: &str| {
        farm(&format!("-o job.json {more}"));
        let amount = |step: &Value, name: &str| {
            let all = step["hostRequirements"]["amounts"].as_array().unwrap();
            let found = all
                .iter()
                .find(|amount| amount["name"] == format!("amount.worker.{name}"));
            found.map_or(0, |amount| amount["min"].as_u64().unwrap())
        };
        let steps = folder.parsed("job.json")["steps"].take();
        ["vcpu", "memory", "gpu"].map(|name| {
            Vec::from_iter(
                steps
                    .as_array()
                    .unwrap()
                    .iter()
                    .map(|step| amount(step, name)),
            )
        })
    };
    let [few_cores, little_memory, gpus] = amounts("--backend cpu");
    assert_eq!(gpus, [0, 0, 0, 0]);
    let [cores, memory, gpus] = amounts("--backend gpu --set object.pot.fracture.pieces=100000");
    assert_eq!(gpus, [1, 1, 0, 0]);
    assert!(
        cores[1] > few_cores[1]
            && memory[1] > 3700
            && memory[1] > memory[3]
            && memory[3] > little_memory[3]
    );
    assert_eq!(amounts("--cores 3 --memory 1.5")[..2], [[3; 4], [1536; 4]]);

    farm("-o job.sh --backend gpu --cores 3 --memory 1.5");
    folder.write("sbatch", "#!/bin/sh\necho \"$@\" >> log; echo 1");
    fs::set_permissions(folder.path("sbatch"), fs::Permissions::from_mode(0o755)).unwrap();
    folder.run_other(
        Command::new("bash").args(["-c", "PATH=.:$PATH bash job.sh --time=9 -- --partition=gpu"]),
    );
    assert_eq!(folder.text("log").lines().count(), 4);
    for line in folder.text("log").lines() {
        let is_bake = line.ends_with("bake") || line.ends_with("shared");
        let rest = if is_bake {
            "--gpus=1 --time=9 --partition=gpu"
        } else {
            "--time=9"
        };
        assert!(
            line.contains(&format!("--cpus-per-task=3 --mem=1536M {rest} job.sh")),
            "{line}"
        );
    }
}

#[test]
fn a_farm_can_map_the_paths_of_a_template_wherever_it_lies() {
    let folder = Folder::with("here/s.toml", "frames = 1\n[object.a]\nmesh = 'a.obj'");
    folder.write("here/a.obj", obj_box("a", [0.0; 3], [1.0; 3], 6));
    for job in ["job.json", "jobs/job.json"] {
        folder.run(&["farm", "here/s.toml", "-o", job, "--into", "here/out"]);
    }
    let parameters = folder.parsed("job.json")["parameterDefinitions"].take();
    let paths = parameters
        .as_array()
        .unwrap()
        .iter()
        .filter(|own| own["type"] == "PATH");
    assert_eq!(
        Vec::from_iter(
            paths.map(|own| ["default", "dataFlow"].map(|key| own[key].as_str().unwrap()))
        ),
        [
            ["./here/s.toml", "IN"],
            ["./here/out", "INOUT"],
            ["./here/a.obj", "IN"]
        ]
    );
    fs::rename(folder.path("here"), folder.path("there")).unwrap();
    let root = folder.path("").canonicalize().unwrap();
    let rule = json!({ "source_path_format": "POSIX", "source_path": root.join("here"), "destination_path": root.join("there") });
    let rules = json!({ "version": "pathmapping-1.0", "path_mapping_rules": [rule] });
    for job in ["job.json", "jobs/job.json"] {
        let Some(mut openjd) = tool("farm", "openjd") else {
            return;
        };
        folder.run_other(openjd.args(["run", job, "--path-mapping-rules", &rules.to_string()]));
        fs::remove_dir_all(folder.path("there/out/s.spalt")).unwrap();
    }
}

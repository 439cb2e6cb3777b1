//! Exports for other tools, opened with those tools' own readers.

use std::{fs, process::Command};

use glam::{DVec3, Mat4, Quat, Vec3};
use gltf::animation::util::ReadOutputs;

use crate::{
    inputs::{in_readers, readers_shot},
    support::{Printed, words},
    testing::skip_unless_required,
    tools::{gltf_issues, tool},
};

#[test]
fn pixars_readers_open_every_layout_and_find_the_caches_positions() {
    let folder = readers_shot();
    // The cache has its own copy.
    fs::remove_file(folder.path("brick map.png")).unwrap();
    for release in ["usd-newest", "usd-oldest"] {
        let Some(mut command) = tool(release, "python") else {
            return;
        };
        command
            .arg(in_readers("usd.py"))
            .arg(env!("CARGO_BIN_EXE_spalt"));
        folder.run_other(&mut command);
    }
}

/// The world positions of all vertices at the end of the animation.
fn last_pose(file: &gltf::Gltf) -> Vec<Vec3> {
    let mut poses = Vec::from_iter(file.nodes().map(|node| node.transform().decomposed()));
    for channel in file.animations().next().unwrap().channels() {
        let pose = &mut poses[channel.target().node().index()];
        match channel
            .reader(|_| file.blob.as_deref())
            .read_outputs()
            .unwrap()
        {
            ReadOutputs::Translations(keys) => pose.0 = keys.last().unwrap(),
            ReadOutputs::Rotations(keys) => pose.1 = keys.into_f32().last().unwrap(),
            ReadOutputs::Scales(keys) => pose.2 = keys.last().unwrap(),
            ReadOutputs::MorphTargetWeights(_) => panic!("only poses are keyed"),
        }
    }
    let matrix = |node: gltf::Node| {
        let (position, rotation, scale) = poses[node.index()];
        Mat4::from_scale_rotation_translation(
            scale.into(),
            Quat::from_array(rotation),
            position.into(),
        )
    };
    let mut points = Vec::new();
    for (node, primitive) in file.nodes().flat_map(|node| {
        node.mesh()
            .into_iter()
            .flat_map(|mesh| mesh.primitives())
            .map(move |own| (node.clone(), own))
    }) {
        let reader = primitive.reader(|_| file.blob.as_deref());
        let matrices = match node.skin() {
            None => vec![matrix(node); reader.read_positions().unwrap().len()],
            Some(skin) => {
                let unbind = skin
                    .reader(|_| file.blob.as_deref())
                    .read_inverse_bind_matrices()
                    .unwrap();
                let bones = Vec::from_iter(
                    skin.joints()
                        .zip(unbind)
                        .map(|(joint, unbind)| matrix(joint) * Mat4::from_cols_array_2d(&unbind)),
                );
                let bindings = reader
                    .read_joints(0)
                    .unwrap()
                    .into_u16()
                    .zip(reader.read_weights(0).unwrap().into_f32());
                bindings
                    .map(|(joints, weights)| {
                        (0..4)
                            .map(|k| bones[usize::from(joints[k])] * weights[k])
                            .sum()
                    })
                    .collect()
            }
        };
        let shown = reader
            .read_positions()
            .unwrap()
            .zip(matrices)
            .filter(|(_, matrix)| matrix.determinant() != 0.0);
        points.extend(shown.map(|(at, matrix)| matrix.transform_point3(at.into())));
    }
    points
}

#[test]
fn both_gltf_layouts_are_valid_and_bend_and_move_as_the_cache_does() {
    let folder = readers_shot();
    let expected = Vec::from_iter(
        folder
            .vertices("shot", 14)
            .into_iter()
            .map(|vertex| vertex.1.as_vec3()),
    );
    for layout in ["nodes", "skin"] {
        folder.run(&["export", "shot", "-o", "shot.glb", "--layout", layout]);
        let file = folder.gltf("shot.glb");
        let found = last_pose(&file);
        for (some, all) in [(&found, &expected), (&expected, &found)] {
            assert!(
                some.iter()
                    .step_by(7)
                    .all(|at| all.iter().any(|other| other.distance(*at) < 1e-4)),
                "{layout}"
            );
        }
        assert_eq!(file.images().count(), 1);
        assert_eq!(file.meshes().count() == 1, layout == "skin");
        if let Some(issues) = gltf_issues(&folder.path("shot.glb")) {
            assert!(issues["numErrors"] == 0, "{issues:#}");
        }
    }
}

#[test]
fn every_format_takes_frames_layers_units_and_an_up_axis() {
    let folder = readers_shot();
    let whole = folder.track("shot", "tree/5");
    let options = words("--frames 4-8:4 --layers <b>late</b> --units cm --up z");
    for file in ["part.csv", "part.##.obj", "part.##.ply"] {
        folder.run(&[&["export", "shot", "-o", file], &options[..]].concat());
    }
    let rows = folder.table("part.csv");
    assert!(rows.len() == 20 && rows.iter().all(|row| row.text("name").starts_with("tree/")));
    let converted = |at: DVec3| DVec3::new(at.x, -at.z, at.y) * 100.0;
    assert!(rows[15].vector("").distance(converted(whole[8].vector(""))) < 1e-9);
    assert!(
        rows[15]
            .vector("v")
            .distance(converted(whole[8].vector("v")))
            < 1e-9
    );
    let [obj, ply] = ["part.1009.obj", "part.1009.ply"].map(|file| folder.json(&["info", file]));
    assert!(
        obj["triangles"].as_u64() > Some(100) && obj["triangles"] == ply["triangles"],
        "{obj} {ply}"
    );
    folder.refuses(&words("export shot -o one.obj"), &["--frame", "####"]);
    folder.refuses(
        &words("export shot -o a.usdc --layers rubble"),
        &["`rubble`", "main", "chips"],
    );
    folder.refuses(
        &words("export shot -o a.usdc --layout skin"),
        &["--layout rest"],
    );
    folder.refuses(&words("export shot -o a.glb --frames 15"), &["no frame 15"]);
}

#[test]
fn a_failed_export_keeps_the_previous_one_and_a_users_folder_is_left_alone() {
    let folder = readers_shot();
    let exports = [
        "export shot -o a.usdc --clip-frames 4",
        "export shot -o a.glb",
        "export shot -o a.##.ply",
    ]
    .map(words);
    exports.iter().for_each(|export| drop(folder.run(export)));
    folder.write("b_usdc/mine.txt", "mine");
    folder.refuses(&words("export shot -o b.usdc"), &["b_usdc", "not its own"]);
    let state = || {
        (
            folder.listing(),
            ["a.usdc", "a_usdc/clip.0000.usdc", "a.glb", "a.1001.ply"]
                .map(|name| folder.read(name)),
        )
    };
    let before = state();
    folder.write("shot/take-1/frames/000013.bin", "damaged");
    exports.iter().for_each(|export| {
        folder.refuses(&[&export[..], &["--units", "cm"]].concat(), &["frame 13"])
    });
    assert!(state() == before);
    folder.run(&words("export shot -o a.usdc --frames 0-3"));
    assert!(!folder.path("a_usdc/clip.0000.usdc").exists());
}

#[test]
fn a_movie_goes_through_ffmpeg_or_says_that_it_is_missing() {
    let (folder, render) = (
        readers_shot(),
        words("render shot -o a.mp4 --size 65x49 --samples 1"),
    );
    let refused = Printed::expecting(2, folder.command(&render).env("PATH", "").output().unwrap());
    assert!(
        refused.stderr.contains("needs ffmpeg")
            && folder
                .listing()
                .iter()
                .all(|name| !name.contains("mp4") && !name.starts_with('.'))
    );
    let mut probe = Command::new("ffprobe");
    if Command::new("ffprobe").output().is_err() {
        return skip_unless_required("ffmpeg is not installed");
    }
    folder.run(&render);
    probe
        .args(words(
            "-v error -show_entries stream=width,height,r_frame_rate,nb_frames -of csv=p=0",
        ))
        .arg(folder.path("a.mp4"));
    assert_eq!(folder.run_other(&mut probe).stdout.trim(), "66,50,24/1,15");
}

//! The main job from end to end: a steel ball at a real mesh in 300 bonded pieces.

use glam::{DVec3, dvec3};

use crate::{
    support::{Folder, Row},
    testing::corpus_file,
    tools::has_adapter,
};

/// The ball meets the cow's flank between frames 5 and 6.
const SCENE: &str = "
frames = 192

[object.statue]
position = [0, 0.7368, 0]
fracture = { pieces = 300 }
anchor = 'ground'

[object.ball]
sphere = 0.15
material = 'steel'
position = [-6, 1, 0.3]
velocity = [25, 0, 0]
";
const HIT: DVec3 = dvec3(-0.35, 0.75, 0.3);

fn smash(backend: &str) {
    let Some(mesh) = corpus_file("meshes/spot_triangulated.obj") else {
        return;
    };
    let folder = Folder::with("shot.toml", SCENE);
    let mesh = format!("object.statue.mesh='{}'", mesh.display());
    let result = folder.json(&[
        "bake",
        "shot.toml",
        "--set",
        &mesh,
        "--backend",
        backend,
        "--no-sheet",
    ]);
    assert_eq!(result["backend"], backend);
    let frames = folder.points("shot.spalt");
    let statue = |frame: usize| &frames[frame][1..];
    let moves = |frame: usize| {
        statue(0)
            .iter()
            .zip(statue(frame))
            .map(|(start, now)| start.vector("").distance(now.vector("")))
    };
    let mass: f64 = statue(0).iter().map(|piece| piece.number("mass")).sum();
    assert!((mass / (2400.0 * 0.718_258_788) - 1.0).abs() < 1e-5);

    assert!(moves(5).all(|distance| distance == 0.0), "it stands still");
    assert_eq!(cluster_sizes(statue(5)).len(), 1);

    let sizes = cluster_sizes(statue(7));
    let mean_distance = |small: bool| {
        let pieces = statue(0).iter().zip(statue(7));
        let chosen = pieces.filter(|(_, now)| (sizes[now.text("cluster")] <= 2) == small);
        let distances: Vec<f64> = chosen
            .map(|(start, _)| start.vector("").distance(HIT))
            .collect();
        distances.iter().sum::<f64>() / distances.len() as f64
    };
    let (chips, lumps) = (mean_distance(true), mean_distance(false));
    assert!(
        chips < 0.75 * lumps,
        "it breaks where it is hit: {chips} m against {lumps} m"
    );

    assert!(
        moves(192).filter(|&distance| distance > 1.0).count() >= 10,
        "it scatters"
    );
    for piece in statue(192) {
        assert!(
            piece.vector("v").length() < 0.001,
            "it comes to rest: {piece:?}"
        );
        assert!(piece.number("y") > 0.0, "on the ground: {piece:?}");
    }
}

fn cluster_sizes(pieces: &[Row]) -> std::collections::BTreeMap<&str, usize> {
    let mut sizes = std::collections::BTreeMap::new();
    for piece in pieces {
        *sizes.entry(piece.text("cluster")).or_default() += 1;
    }
    sizes
}

#[test]
fn stands_breaks_scatters_and_rests_on_the_cpu() {
    smash("cpu");
}

#[test]
fn stands_breaks_scatters_and_rests_on_the_gpu() {
    if has_adapter() {
        smash("gpu");
    }
}

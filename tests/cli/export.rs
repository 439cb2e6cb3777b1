//! `spalt export`.

use glam::{DVec3, Quat, Vec3};
use gltf::animation::util::ReadOutputs;

use crate::{inputs::KEPT, support::Folder, tools::assert_clean_gltf};

const AWKWARD_NAMES: &str = r#"
version = 1
frames = 3
[object."=1+1"]
box = [1, 1, 1]
position = [0, 0.5, 0]
fixed = true
[object."Säule, \"nord\""]
box = [1, 1, 1]
position = [3, 0.5, 0]
fixed = true
"#;

#[test]
fn names_stay_text() {
    let points = Folder::baked(AWKWARD_NAMES, "cpu").points("s.spalt");
    let mut names = Vec::from_iter(points[3].iter().map(|row| row.text("name")));
    names.sort_unstable();
    assert_eq!(names, ["'=1+1/0", "Säule, \"nord\"/0"]);
}

#[test]
fn an_unknown_format_or_cache_is_refused() {
    let folder = Folder::new();
    folder.refuses(&["export", KEPT, "-o", "a.fbx"], &["a.fbx", ".csv"]);
    folder.refuses(&["export", "none.spalt", "-o", "a.csv"], &["none.spalt"]);
    folder.refuses(&["export", ".", "-o", "a.csv"], &["not a spalt cache"]);
    assert_eq!(folder.listing(), [""; 0]);
}

/// The key that holds at `time`. Every frame has one, or lies in a stretch without change.
fn key_at<T>(times: &[f32], values: impl Iterator<Item = T>, time: f32) -> T {
    let keys = times.iter().zip(values);
    keys.filter(|key| *key.0 < time + 1e-3).last().unwrap().1
}

#[test]
fn the_glb_moves_as_the_point_table_does() {
    let folder = Folder::new();
    folder.run(&["export", KEPT, "-o", "shot.GLB"]);
    let file = folder.gltf("shot.GLB");
    let animation = file.animations().next().unwrap();
    let mut still_pieces = 0;
    for row in folder.points(KEPT).concat() {
        let mut nodes = file.nodes();
        let node = nodes.find(|n| n.name() == Some(row.text("name"))).unwrap();
        let (mut position, mut rotation, _) = node.transform().decomposed();
        let time = (1001.0 + row.number("frame") as f32) / 12.0;
        let is_own = |c: &gltf::animation::Channel| c.target().node().index() == node.index();
        for channel in animation.channels().filter(is_own) {
            assert_ne!(row.text("name"), "step/0", "a fixed piece has keys");
            let reader = channel.reader(|_| file.blob.as_deref());
            let times = Vec::from_iter(reader.read_inputs().unwrap());
            match reader.read_outputs().unwrap() {
                ReadOutputs::Translations(keys) => position = key_at(&times, keys, time),
                ReadOutputs::Rotations(keys) => rotation = key_at(&times, keys.into_f32(), time),
                _ => panic!("only poses are keyed"),
            }
        }
        still_pieces += usize::from(row.text("name") == "step/0");
        assert!(DVec3::from(Vec3::from(position)).distance(row.vector("")) < 1e-5);
        let expected = row.rotation().as_quat();
        let difference = Quat::from_array(rotation) * expected.inverse();
        assert!(difference.xyz().length() < 1e-6);
    }
    assert!(still_pieces > 0);
    assert!(file.materials().any(|m| m.name() == Some("brick_inner")));
    assert_eq!(file.cameras().count(), 1);
}

#[test]
fn the_khronos_validator_accepts_moving_and_still_shots() {
    let folder = Folder::baked(AWKWARD_NAMES, "cpu");
    for cache in [KEPT, "s.spalt"] {
        folder.run(&["export", cache, "-o", "shot.glb"]);
        assert_clean_gltf(&folder.path("shot.glb"));
    }
}

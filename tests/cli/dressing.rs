//! Detail and other geometry on a bake.

use std::collections::BTreeMap;

use crate::{
    inputs::{KEPT, obj_box},
    support::{BAKE, Folder, words},
};

/// For each piece: its number of triangles, and half of its width.
fn exported(folder: &Folder, cache: &str, options: &[&str]) -> BTreeMap<String, (usize, f32)> {
    folder.run(&[&["export", cache, "-o", "shot.glb"], options].concat());
    let file = folder.gltf("shot.glb");
    let measure = |node: gltf::Node| {
        let primitives = node.mesh()?.primitives();
        let triangles = primitives
            .clone()
            .map(|own| own.indices().unwrap().count() / 3)
            .sum();
        let reach = primitives
            .map(|own| own.bounding_box().max[0])
            .fold(0.0, f32::max);
        Some((node.name()?.to_owned(), (triangles, reach)))
    };
    file.nodes().filter_map(measure).collect()
}

fn triangles(folder: &Folder, cache: &str, options: &[&str]) -> usize {
    exported(folder, cache, options)
        .values()
        .map(|piece| piece.0)
        .sum()
}

#[test]
fn detail_changes_the_look_and_not_the_motion() {
    let scene = "frames = 12\n[object.a]\nbox = [1, 1, 1]\nposition = [0, 0.6, 0]\nbonds = false\nfracture = { pieces = 10 }\n";
    let folder = Folder::with("s.toml", scene);
    folder.run(&words(BAKE));
    let (motion, plain) = (folder.points("s.spalt"), triangles(&folder, "s.spalt", &[]));
    let rough = triangles(&folder, "s.spalt", &["--detail"]);
    assert!(rough > 10 * plain, "{rough} for {plain}");
    folder.run(&words(&format!("{BAKE} --set object.a.detail=true")));
    assert!(folder.points("s.spalt") == motion);
    assert_eq!(triangles(&folder, "s.spalt", &[]), rough);
    assert_eq!(triangles(&folder, "s.spalt", &["--detail", "off"]), plain);
    assert!(triangles(&folder, "s.spalt", &["--detail", "resolution=0.015"]) > 2 * rough);
    folder.refuses(
        &words("export s.spalt -o a.glb --detail dept=1"),
        &["dept", "depth="],
    );
}

#[test]
fn a_cache_of_the_first_release_takes_detail() {
    let folder = Folder::new();
    assert!(triangles(&folder, KEPT, &["--detail"]) > 2 * triangles(&folder, KEPT, &[]));
}

#[test]
fn other_geometry_follows_its_proxy_by_name_or_by_position() {
    let cube = |name: &str, x: f64, half: f64| {
        obj_box(
            name,
            [x - half, 1.0 - half, -half],
            [x + half, 1.0 + half, half],
            6,
        )
    };
    let folder = Folder::with(
        "low.obj",
        cube("A_proxy", 0.0, 0.5) + &cube("B_proxy", 3.0, 0.5),
    );
    folder.write(
        "high.obj",
        cube("b_hi", 0.0, 0.25) + &cube("a_hi", 3.0, 0.125),
    );
    folder.write("odd.obj", cube("c", 0.0, 0.25) + &cube("d", 0.0, 0.125));
    let object =
        "mesh = 'low.obj'\nscale = 2\nposition = [50, 0, 0]\nfracture = { pattern = 'parts' }";
    folder.write("s.toml", format!("frames = 2\n[object.a]\n{object}\n"));
    folder.run(&words(BAKE));
    let reaches = |options: &[&str]| {
        Vec::from_iter(
            exported(&folder, "s.spalt", options)
                .values()
                .map(|piece| piece.1),
        )
    };
    assert_eq!(
        reaches(&words("--geometry high.obj --match position")),
        [0.5, 0.25]
    );
    assert_eq!(reaches(&words("--geometry high.obj")), [6.25, 0.0]);
    assert_eq!(reaches(&words("--geometry odd.obj")), [0.5, 1.0]);
    folder.refuses(
        &words("export s.spalt -o a.glb --geometry odd.obj --match name"),
        &["odd.obj", "\"c\""],
    );
    folder.refuses(
        &words("export s.spalt -o a.glb --geometry odd.obj --object b"),
        &["no object `b`"],
    );
    let printed = folder.run(&words(&format!(
        "{BAKE} --set object.a.render_mesh=odd.obj"
    )));
    assert!(
        printed.stderr.contains("1 piece of 2"),
        "{}",
        printed.stderr
    );
    assert_eq!(reaches(&[]), [0.5, 1.0]);
}

//! Scattered copies of objects.

use glam::DVec3;

use crate::support::{Folder, words};

#[test]
fn scatter_makes_seeded_copies_along_a_curve_and_over_an_area() {
    let scene = r#"
frames = 1
[object.post]
box = [1, 2, 0.2]
position = [0, 1, 0]
scatter = { curve = "kerb.obj", spacing = 5, offset = 1 }
[object.rock]
box = [1, 1, 1]
position = [0, 0.5, 0]
scatter = { area = { min = [30, 0], max = [50, 10] }, count = 12, spacing = 2, turn = 180, scale = [0.5, 1], vary = { material = { choose = ["wood", "steel"] } } }
[layer.rocks]
objects = ["rock"]
"#;
    let folder = Folder::with("scene.toml", scene);
    folder.write(
        "kerb.obj",
        "v 0 0 0\r\nv 10 0 10\r\nv 10 0 0\r\nl 3 2\r\nl 1 3\r\n",
    );
    folder.bake("a", "cpu", &[]);
    let first = folder.points("a").remove(0);
    let (posts, rocks) = first.split_at(5);
    for (post, [x, z]) in posts.iter().zip([
        [0.0, -1.0],
        [5.0, -1.0],
        [11.0, 0.0],
        [11.0, 5.0],
        [11.0, 10.0],
    ]) {
        assert!(
            post.vector("").distance(DVec3::new(x, 1.0, z)) < 1e-6,
            "{post:?}"
        );
    }
    assert_eq!(rocks.len(), 12);
    for (index, rock) in rocks.iter().enumerate() {
        assert!(
            rock.text("layer") == "rocks"
                && (30.0..50.0).contains(&rock.number("x"))
                && (0.0..10.0).contains(&rock.number("z"))
        );
        assert!(
            rocks[..index]
                .iter()
                .all(|other| other.vector("").distance(rock.vector("")) >= 2.0)
        );
    }
    let is_made_of = |density: f64| {
        rocks.iter().any(|rock| {
            (rock.number("mass") / (2.0 * rock.number("y")).powi(3) / density - 1.0).abs() < 1e-6
        })
    };
    assert!(is_made_of(600.0) && is_made_of(7850.0));
    folder.bake("b", "cpu", &["--set", "seed=2"]);
    assert_ne!(folder.points("b")[0][5], rocks[0]);
    folder.refuses(
        &words("bake scene.toml --set object.rock.scatter.count=500"),
        &["rock.scatter", "fit"],
    );
    folder.refuses(
        &words("bake scene.toml --set object.post.scatter.curve=[[1,1],[1,1]]"),
        &["curve", "no length"],
    );
}

#[test]
fn a_value_that_vary_replaces_need_not_be_valid() {
    let scene = "frames = 0\n[object.a]\nsphere = 0\nposition = [0, 1, 0]\nscatter = { curve = [[0, 0], [9, 0]], count = 3, vary.sphere = [0.2, 0.3] }";
    assert_eq!(Folder::baked(scene, "cpu").points("s.spalt")[0].len(), 3);
}

//! `spalt fracture`.

use glam::DVec3;

use crate::support::Folder;

/// A 2 m cube of 24 unwelded vertices. Its top is red and the rest is blue. On each side, U and V
/// are the two coordinates that vary.
fn painted_cube() -> String {
    let mut text = String::from("mtllib cube.mtl\no old crate\n");
    for (axis, sign) in (0..3).flat_map(|axis| [(axis, 1.0), (axis, -1.0)]) {
        let normal = DVec3::AXES[axis] * sign;
        for (u, v) in [(-sign, -1.0), (sign, -1.0), (sign, 1.0), (-sign, 1.0)] {
            let at = normal + DVec3::AXES[(axis + 1) % 3] * u + DVec3::AXES[(axis + 2) % 3] * v;
            text += &format!("v {} {} {}\nvt {u} {v}\n", at.x, at.y, at.z);
        }
        text += &format!("vn {} {} {}\n", normal.x, normal.y, normal.z);
        text += if normal.y > 0.0 {
            "usemtl red\n"
        } else {
            "usemtl blue\n"
        };
        text += "f -4/-4/-1 -3/-3/-1 -2/-2/-1 -1/-1/-1\n";
    }
    text
}

fn folder() -> Folder {
    let folder = Folder::with("cube.obj", painted_cube());
    folder.write("cube.mtl", "newmtl red\nKd 1 0 0\nnewmtl blue\nKd 0 0 1\n");
    folder
}

#[test]
fn uvs_normals_and_materials_stay_on_their_faces() {
    let folder = folder();
    let result = folder.json(&["fracture", "cube.obj", "--pieces", "20", "-o", "cut.obj"]);
    assert_eq!(result["pieces"], 20);
    assert!(result["bonds"].as_u64() > Some(19) && result["seconds"].is_f64());
    assert_eq!(result["repairs"], serde_json::json!([]));
    let output = folder.text("cut.obj");
    let (mut lists, mut material, mut volume) = ([const { Vec::new() }; 3], "", 0.0);
    for (keyword, rest) in output.lines().filter_map(|line| line.split_once(' ')) {
        if let Some(list) = ["v", "vt", "vn"].iter().position(|&name| name == keyword) {
            let numbers = rest.split(' ').map(|word| word.parse().unwrap());
            lists[list].push(DVec3::from_slice(&Vec::from_iter(numbers.chain([0.0]))));
        } else if keyword == "usemtl" {
            material = rest;
        } else if keyword == "f" {
            let indices = rest
                .split([' ', '/'])
                .map(|word| word.parse::<usize>().unwrap() - 1);
            let values: Vec<DVec3> = indices.enumerate().map(|(k, i)| lists[k % 3][i]).collect();
            volume += values[0].dot(values[3].cross(values[6])) / 6.0;
            for &[at, uv, normal] in values
                .as_chunks()
                .0
                .iter()
                .filter(|_| !material.ends_with("_inner"))
            {
                let axis = normal.abs().max_position();
                assert!((at.dot(normal) - 1.0).abs() < 1e-12);
                assert!(uv.abs_diff_eq(
                    DVec3::new(at[(axis + 1) % 3], at[(axis + 2) % 3], 0.0),
                    1e-5
                ));
                assert_eq!(material, if normal.y > 0.5 { "red" } else { "blue" });
            }
        }
    }
    assert!(
        (volume - 8.0).abs() < 1e-12 && (result["volume"].as_f64().unwrap() - 8.0).abs() < 1e-12
    );
    assert_eq!(output.matches("\no old_crate_").count(), 20);
    assert!(
        output.contains("usemtl blue_inner")
            && folder.text("cut.mtl").contains("newmtl red\nKd 1 0 0")
    );
}

#[test]
fn a_grid_written_as_glb_reads_back() {
    let folder = folder();
    let cut = folder.json(&["fracture", "cube.obj", "--grid", "2,3,1", "-o", "CUT.GLB"]);
    assert!(cut["pieces"] == 6 && cut["bonds"] == 7);
    let info = folder.json(&["info", "CUT.GLB"]);
    assert!(info["closed"] == true && info["shells"] == 6, "{info}");
    assert!((info["volume"].as_f64().unwrap() - 8.0).abs() < 1e-5);
}

#[test]
fn only_the_seed_changes_the_pieces() {
    let folder = folder();
    let cut = |seed, threads| {
        let options = ["--pieces", "50", "--seed", seed, "--threads", threads];
        folder.run(&[&["fracture", "cube.obj", "-o", "cut.obj"], &options[..]].concat());
        folder.read("cut.obj")
    };
    assert!(cut("5", "1") == cut("5", "4") && cut("5", "1") != cut("6", "1"));
}

#[test]
fn refusals_leave_the_folder_as_it_was() {
    let folder = folder();
    folder.write("open.obj", "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n");
    let cases = [
        ("open.obj --pieces 5 --strict -o a.obj", "3 open edges"),
        ("lost.obj --pieces 5 -o a.obj", "lost.obj"),
        ("cube.obj --pieces 0 -o a.obj", "--pieces"),
        ("cube.obj -o a.obj", "--pieces"),
        ("cube.obj --grid 2,2 -o a.obj", "three whole numbers"),
        (
            "cube.obj --grid 9999,9999,9999 -o a.obj",
            "number of pieces",
        ),
        ("cube.obj --pieces 5 -o a.fbx", ".obj or .glb"),
        ("cube.obj --pieces 5 -o ./cube.obj", "this is an input"),
    ];
    for (arguments, words) in cases {
        folder.refuses(
            &Vec::from_iter(["fracture"].into_iter().chain(arguments.split(' '))),
            &[words],
        );
    }
    assert_eq!(folder.listing(), ["cube.mtl", "cube.obj", "open.obj"]);
}

#[test]
fn a_material_library_of_the_users_is_not_overwritten() {
    let folder = folder();
    folder.write("cut.mtl", "newmtl mine\n");
    folder.run(&["fracture", "cube.obj", "--pieces", "2", "-o", "cut.obj"]);
    assert_eq!(folder.text("cut.mtl"), "newmtl mine\n");
    assert!(folder.text("cut.obj").contains("mtllib cut.spalt.mtl\n"));
}

//! Bonds between objects, zones, joints and keys, from a scene file to the exported tables.

use glam::dvec3;

use crate::{
    support::{Folder, Row},
    tools::backends,
};

/// A shelf that only bonds can hold to its wall.
const SHELF: &str = "
frames = 24
[object.wall]
box = [0.4, 4, 2]
position = [-0.2, 2, 0]
fracture = { pieces = 20 }
anchor = 'ground'
[object.shelf]
box = [1, 0.2, 0.5]
position = [0.5, 3, 0]
fracture = { pieces = 6 }
";
const GLUE: &str = "[bond.glue]\nobjects = ['wall', 'shelf']\n";

/// The first frame in which the shelf has dropped.
fn shelf_falls(tables: &str) -> Option<usize> {
    let frames = Folder::baked(&format!("{SHELF}{tables}"), "cpu").points("s.spalt");
    let has_dropped = |rows: &Vec<Row>| {
        rows.iter()
            .zip(&frames[0])
            .any(|(now, start)| start.number("y") - now.number("y") > 0.005)
    };
    frames.iter().position(has_dropped)
}

#[test]
fn bonds_join_objects_by_their_faces_or_by_nearness() {
    assert_eq!(shelf_falls(""), Some(1));
    assert_eq!(shelf_falls(GLUE), None);
    assert_eq!(shelf_falls(&format!("{GLUE}neighbours = 2")), None);
    assert!(shelf_falls(&format!("{GLUE}tensile = 1e4")).is_some());
    assert!(shelf_falls(&format!("{GLUE}material = 'soil'")).is_some());
}

#[test]
fn zones_act_when_they_are_keyed_to() {
    let zone = format!("{GLUE}[zone.cut]\nbox = [0.02, 1, 1]\nposition = [0, 3, 0]\n");
    assert!(matches!(
        shelf_falls(&format!("{zone}remove = true")),
        Some(1..=3)
    ));
    assert!(matches!(
        shelf_falls(&format!("{zone}remove = true\nstart = 0.5")),
        Some(13..=15)
    ));
    assert!(matches!(
        shelf_falls(&format!(
            "{zone}strength = {{ keys = [[0.25, 1], [0.5, 0]] }}"
        )),
        Some(12..=15)
    ));
    assert_eq!(
        shelf_falls(&format!("{zone}strength = {{ noise = 0.5 }}")),
        None
    );
}

#[test]
fn a_sweep_crushes_one_column_after_another() {
    let column = |x: u32| {
        format!(
            "[object.c{x}]\nbox = [0.3, 2, 0.3]\nposition = [{x}, 1, 0]\nanchor = 'ground'\nfracture = {{ pattern = 'grid', cells = [1, 4, 1] }}\n"
        )
    };
    let scene = format!(
        "frames = 36\n{}[zone.charges]\ncrush = true\nstart = 0.26\nsweep = [8, 0, 0]",
        [0, 4, 8].map(column).concat()
    );
    let frames = Folder::baked(&scene, "cpu").points("s.spalt");
    let first_move = |piece: usize| {
        frames
            .iter()
            .position(|rows| rows[piece].vector("v").length() > 0.0)
    };
    assert_eq!([3, 7, 11].map(first_move), [7, 19, 31].map(Some));
}

#[test]
fn the_shells_of_a_mesh_that_is_already_fractured_are_bonded() {
    let folder = Folder::with(
        "s.toml",
        "[object.slab]\nmesh = 'cut.obj'\nfracture = { pattern = 'shells' }\nposition = [0, 3, 0]",
    );
    folder.write("box.obj", "v 0 0 0\nv 2 0 0\nv 2 1 0\nv 0 1 0\nv 0 0 1\nv 2 0 1\nv 2 1 1\nv 0 1 1\nf 4 3 2 1\nf 5 6 7 8\nf 1 2 6 5\nf 2 3 7 6\nf 3 4 8 7\nf 4 1 5 8\n");
    let cut = folder.json(&["fracture", "box.obj", "--pieces", "12", "-o", "cut.obj"]);
    let result = folder.json(&["check", "s.toml", "--backend", "cpu"]);
    assert_eq!(result["pieces"], cut["pieces"]);
    assert!(
        result["bonds"]
            .as_u64()
            .unwrap()
            .abs_diff(cut["bonds"].as_u64().unwrap())
            <= 2,
        "{result} {cut}"
    );
    assert_eq!(result["falling"]["slab"], 1);
}

#[test]
fn a_keyed_crane_lifts_a_load_on_a_rope_and_lets_go() {
    let scene = "
frames = 72
[object.hook]
box = [0.2, 0.2, 0.2]
position = { keys = [[0, [0, 3, 0]], [1, [0, 5, 0]]], smooth = true }
[object.load]
box = [1, 1, 1]
position = [0, 0.5, 0]
[joint.'=cable']
type = 'rope'
objects = ['load', 'hook']
break_force = { keys = [[2, 1e7], [2, 0]] }
";
    for backend in backends() {
        let folder = Folder::baked(scene, backend);
        let frames = folder.points("s.spalt");
        assert!(frames[12][0].vector("").distance(dvec3(0.0, 4.0, 0.0)) < 1e-4);
        assert!(
            (frames[47][1].number("y") - 2.5).abs() < 0.01 && frames[72][1].number("y") < 0.6,
            "{backend}"
        );
        let rows = folder.export("s.spalt", "joints");
        assert_eq!(
            [
                rows[47].text("name"),
                rows[47].text("broken"),
                rows[49].text("broken")
            ],
            ["'=cable/0", "0", "1"]
        );
        assert!(
            (rows[47].number("fy") / (2400.0 * 9.81) - 1.0).abs() < 0.02,
            "{backend}: {:?}",
            rows[47]
        );
    }
}

#[test]
fn a_fixed_mesh_may_be_an_open_sheet() {
    let scene = "frames = 48\nground = false\n[object.ball]\nsphere = 0.25\nposition = [0, 1, 0]\n[object.gutter]\nmesh = 'v.obj'\nfixed = true";
    let folder = Folder::with("s.toml", scene);
    folder.write(
        "v.obj",
        "v -2 2 -2\nv -2 2 2\nv 0 0 2\nv 0 0 -2\nv 2 2 2\nv 2 2 -2\nf 1 2 3 4\nf 4 3 5 6\n",
    );
    folder.run(&["bake", "s.toml", "--backend", "cpu"]);
    assert!((folder.points("s.spalt")[48][0].number("y") - 0.25 * 2_f64.sqrt()).abs() < 0.005);
}

#[test]
fn chunks_break_into_larger_lumps() {
    let lumps = |chunks: &str| {
        let scene = format!(
            "frames = 12\n[object.wall]\nbox = [6, 3, 0.3]\nposition = [0, 1.6, 0]\nvelocity = [0, -12, 0]\nfracture = {{ pieces = 600 }}\nchunks = {chunks}"
        );
        let mut sizes = std::collections::BTreeMap::<String, usize>::new();
        Folder::baked(&scene, "cpu").points("s.spalt")[12]
            .iter()
            .for_each(|row| *sizes.entry(row.text("cluster").into()).or_default() += 1);
        sizes.into_values().filter(|&size| size >= 5).sum::<usize>()
    };
    let (plain, chunked) = (lumps("false"), lumps("{ strength = 9 }"));
    assert!(
        chunked > plain + 60,
        "{chunked} pieces in lumps, against {plain}"
    );
}

#[test]
fn tables_that_name_or_select_nothing_are_refused() {
    for (table, words) in [
        (
            "[zone.z]\nobjects = ['shelv']\nremove = true",
            "zone.z.objects: unknown object `shelv`; did you mean `shelf`?",
        ),
        (
            "[zone.z]\nsphere = 1\nposition = [50, 0, 0]\nstrength = 0.5",
            "zone.z: this selects nothing",
        ),
        (
            "[zone.z]\nparts = ['roof']\ncrush = true",
            "unknown part `roof`",
        ),
        ("[zone.z]\nsphere = 1", "does nothing"),
        (
            "[zone.z]\nstrength = { keys = [[2, 1], [1, 0]] }",
            "in order of time",
        ),
        (
            "[bond.b]\nobjects = ['wall', 'door']",
            "unknown object `door`",
        ),
        (
            "[bond.b]\nobjects = ['shelf']",
            "bond.b: this selects nothing",
        ),
        (
            "[joint.j]\ntype = 'hinge'\nobjects = ['shelf', 'wal']",
            "did you mean `wall`?",
        ),
        (
            "[joint.j]\ntype = 'hing'\nobjects = ['shelf']",
            "did you mean `hinge`?",
        ),
        (
            "[joint.j]\ntype = 'weld'\nobjects = ['shelf/99']",
            "there is no piece 99",
        ),
        (
            "[joint.j]\ntype = 'rope'\nobjects = ['shelf']",
            "other_position",
        ),
        (
            "[joint.j]\ntype = 'point'\nobjects = ['shelf']\nlower = 3",
            "unknown key `lower`",
        ),
        (
            "[object.far]\nsphere = 1\nposition = [9, 9, 9]\n[joint.j]\ntype = 'point'\nobjects = ['shelf', 'far']\nneighbours = 1",
            "joint.j: this selects nothing",
        ),
        (
            "[object.b]\nbuilding = { footprint = [[0, 0], [9, 9], [9, 0], [0, 5]] }",
            "cross themselves",
        ),
    ] {
        let folder = Folder::with("s.toml", format!("{SHELF}{table}"));
        folder.refuses(&["bake", "s.toml", "--backend", "cpu"], &["s.toml:", words]);
        assert_eq!(folder.listing(), ["s.toml"]);
    }
}

#[test]
fn a_thousand_overlapping_zones_all_act() {
    let zone = |index: u32| {
        format!(
            "zone.z{index} = {{ sphere = 1.2, position = [{}, 0, 0], strength = 0.999 }}\n",
            f64::from(index) * 1e-4
        )
    };
    let bar = "object.bar = { box = [4, 1, 1], fracture = { pattern = 'grid', cells = [4, 1, 1] }, position = [1, 0.5, 0] }\n";
    let folder = Folder::with(
        "s.toml",
        bar.to_owned() + &String::from_iter((0..1000).map(zone)),
    );
    folder.run(&["tables", "s.toml"]);
    let mut strengths = Vec::from_iter(
        folder
            .table("bonds.csv")
            .iter()
            .map(|bond| bond.number("tensile")),
    );
    strengths.sort_by(f64::total_cmp);
    // The bond at x = 0 is in all of them, that at x = 1 too, and that at x = 2 in none.
    for weakened in &strengths[..2] {
        assert!(
            (weakened / strengths[2] / 0.999f64.powi(1000) - 1.0).abs() < 1e-3,
            "{strengths:?}"
        );
    }
}

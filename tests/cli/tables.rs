//! Rules, and the tables that users edit.

use crate::support::{Folder, words};

const SCENE: &str = "frames = 12
    [object.'=wall']\nbox = [3, 2, 0.2]\nposition = [0, 1, 0]\nmaterial = 'brick'\nfracture = { pieces = 30 }\nanchor = 'ground'
    [object.ball]\nsphere = 0.3\nmaterial = 'steel'\nposition = [0, 1.2, -2]\nvelocity = [0, 0, 10]
    [object.lamp]\nbox = [0.2, 0.2, 0.2]\nposition = [4, 2, 0]
    [joint.cord]\ntype = 'rope'\nobjects = ['lamp']\nother_position = [4.5, 3, 0]
    [zone.weather]\nstrength = { noise = 0.3 }
    [rule.heavy]\nmaterials = ['brick']\nscale = { mass = 2 }\nnoise = { friction = 0.2 }\nset = { dirt = -0.5 }
    [rule.weak]\nof = 'bonds'\nbox = [9, 2, 9]\nscale = { strength = 0.5 }\n";
const ALL: &str = "tables={ pieces = 'pieces.csv', bonds = 'bonds.csv', joints = 'joints.csv' }";

#[test]
fn tables_that_are_fed_back_change_nothing_however_they_were_saved() {
    let folder = Folder::with("scene.toml", SCENE);
    assert_ne!(folder.bake("shot", "cpu", &[])["broken_bonds"], 0);
    let first = folder.points("shot");
    folder.run(&words("tables scene.toml"));
    assert_eq!(folder.table("pieces.csv")[0].text("name"), "'=wall/0");
    let mass: f64 = folder
        .table("pieces.csv")
        .iter()
        .filter(|row| row.text("dirt") == "-0.5")
        .map(|row| row.number("mass"))
        .sum();
    assert!((mass - 2.0 * 1.2 * 1900.0).abs() < 0.01);
    folder.refuses(&words("tables scene.toml"), &["pieces.csv", "--overwrite"]);

    for _ in 0..2 {
        assert_eq!(
            folder.bake("shot", "cpu", &["--set", ALL])["layers"][0]["reused"],
            true
        );
        assert!(folder.points("shot") == first);
        for name in ["pieces.csv", "bonds.csv", "joints.csv"] {
            let local = folder
                .text(name)
                .replace(',', ";")
                .replace('.', ",")
                .replace('\'', "");
            let (header, rows) = local.split_once('\n').unwrap();
            let header = header.to_uppercase().replace("DIRT", "dirt");
            folder.write(
                name,
                format!(
                    "\u{feff}Shot 40;;\r\n\r\n{header}\r\n;;\r\n{}",
                    rows.replace('\n', "\r\n")
                ),
            );
        }
    }
}

#[test]
fn edited_rows_change_the_bake_and_own_columns_pass_through() {
    let folder = Folder::with(
        "scene.toml",
        [
            SCENE,
            "[rule.chosen]\nwhere = { note = '=late' }\nset = { vx = 3 }",
        ]
        .concat(),
    );
    folder.write(
        "pieces.csv",
        "name,activation,vz,note\nball/0,0.25,0,=late\n",
    );
    folder.write(
        "joints.csv",
        "name,type,piece,other,removed,tag\ncord/0,,,,1,\npin,weld,lamp/0,,,007\n",
    );
    let tables = "tables={ pieces = 'pieces.csv', joints = 'joints.csv' }";
    assert_eq!(
        folder.bake("shot", "cpu", &["--set", tables])["broken_bonds"],
        0
    );
    let ball = folder.rows_of("shot", "ball");
    assert_eq!(
        (ball[6].vector(""), ball[6].text("note")),
        (ball[0].vector(""), "'=late")
    );
    assert!((ball[12].number("x") - 0.75).abs() < 1e-3 && ball[12].number("z") == -2.0);
    assert!((folder.rows_of("shot", "lamp")[12].number("y") - 2.0).abs() < 1e-3);
    assert!(
        folder
            .export("shot", "joints")
            .iter()
            .all(|row| (row.text("name"), row.text("tag")) == ("pin/0", "007"))
    );
}

#[test]
fn an_edited_bond_takes_its_new_strength_under_a_zone_too() {
    let folder = Folder::with("scene.toml", SCENE);
    folder.run(&words("tables scene.toml -o before"));
    let before = folder.table("before/bonds.csv");
    let (piece, other) = (before[20].text("piece_id"), before[20].text("other_id"));
    folder.write(
        "bonds.csv",
        format!("piece_id,other_id,tensile\n{piece},{other},12345\n"),
    );
    folder.run(&words(
        "tables scene.toml -o after --set tables.bonds=bonds.csv",
    ));
    let after = folder.table("after/bonds.csv");
    assert_eq!(after[20].number("tensile"), 12345.0);
    assert!(
        before
            .iter()
            .zip(&after)
            .all(|(a, b)| a.without("tensile") == b.without("tensile"))
    );
}

#[test]
fn faulty_tables_and_rules_name_their_cause() {
    let folder = Folder::with("scene.toml", SCENE);
    folder.run(&words("tables scene.toml"));
    let bake = words("bake scene.toml --set tables.pieces=pieces.csv --set seed=2");
    folder.refuses(&bake, &["pieces.csv:", "another fracture"]);
    for (table, cause) in [
        ("name,mass\nball/7,1", "no piece `ball/7`"),
        ("id,mass\n999,1", "no piece `999`"),
        ("name,mass\nball/0,-1", "`mass` must be"),
        ("name;mass\nball/0;1,500", "decimals or thousands"),
        ("name,layer\nball/0,fine", "unknown layer `fine`"),
        ("name,mass\nball/0,1\nball/0,2", "an earlier row"),
    ] {
        folder.write("pieces.csv", table);
        folder.refuses(&bake, &["pieces.csv:", cause]);
    }
    folder.refuses(
        &words("bake scene.toml --set rule.heavy.scale.mas=2"),
        &["unknown attribute `mas`", "`mass`"],
    );
    folder.refuses(
        &words("bake scene.toml --set rule.heavy.where.mass=7"),
        &["rule.heavy", "selects nothing"],
    );
}

#[test]
fn a_table_that_is_not_utf8_is_refused_only_where_that_matters() {
    let folder = Folder::with("scene.toml", SCENE);
    let tables = words("tables scene.toml -o after --set tables.pieces=pieces.csv");
    for (table, cause) in [
        (&b"name;mass\nball/0;1\xa0234"[..], "pieces.csv:2"),
        (b"name,note\nball/0,caf\xe9", "pieces.csv:2"),
        (b"n\0a\0m\0e\0\n\0", "UTF-16"),
    ] {
        folder.write("pieces.csv", table);
        folder.refuses(&tables, &[cause, "save the file as UTF-8"]);
    }
    folder.write("pieces.csv", b"Pi\xe8ces\nname,note\nball/0,caf\xc3\xa9");
    folder.run(&tables);
    assert!(folder.text("after/pieces.csv").contains("café"));
}

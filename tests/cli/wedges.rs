//! `spalt wedge`.

use serde_json::json;

use crate::{
    inputs::SHOT,
    support::{Folder, words},
};

#[test]
fn wedges_share_what_does_not_change_and_match_plain_bakes() {
    let folder = Folder::with("scene.toml", SHOT);
    let report = folder.json(&words("wedge scene.toml --backend cpu --set frames=8 --vary object.ball.velocity=[0,0,12],[0,0,20] --vary object.pot.fracture.pieces=4..6:2"));
    let wedges = report["wedges"].as_array().unwrap();
    assert_eq!(
        wedges[2]["values"],
        json!({ "object.ball.velocity": "[0,0,20]", "object.pot.fracture.pieces": "4" })
    );
    let reused = Vec::from_iter(
        wedges
            .iter()
            .map(|wedge| [0, 1].map(|layer| wedge["layers"][layer]["reused"] == true)),
    );
    assert_eq!(
        reused,
        [[false, false], [true, false], [false, false], [true, false]]
    );
    folder.bake(
        "plain",
        "cpu",
        &words(
            "--set frames=8 --set object.ball.velocity=[0,0,20] --set object.pot.fracture.pieces=6",
        ),
    );
    assert!(folder.frames("plain") == folder.frames("scene-wedges/wedge-004.spalt"));
    assert!(
        folder
            .read("scene-wedges/contact_sheet.png")
            .starts_with(b"\x89PNG")
    );
}

#[test]
fn a_bad_value_is_refused_before_any_bake() {
    let folder = Folder::with("scene.toml", SHOT);
    folder.refuses(
        &words("wedge scene.toml --vary object.ball.material=steel,cheese"),
        &["cheese"],
    );
    folder.refuses(
        &words("wedge scene.toml --vary seed=1..100 --vary fps=1..100"),
        &["10000 wedges"],
    );
    assert_eq!(folder.listing(), ["scene.toml"]);
}

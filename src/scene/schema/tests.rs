use std::{fs, path::Path};

use super::{Subschema, reference};
use crate::scene::{Scene, data, deserialize::read_scene, document};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

#[test]
fn the_page_of_keys_is_current() {
    let (path, page) = (Path::new(ROOT).join("docs/keys.md"), reference::page());
    if std::env::var_os("SPALT_UPDATE_DOCS").is_some() {
        fs::write(&path, &page).unwrap();
    }
    assert!(
        fs::read_to_string(path).unwrap().lines().eq(page.lines()),
        "docs/keys.md is stale; run this test with SPALT_UPDATE_DOCS=1"
    );
}

#[test]
fn each_key_stands_on_a_page_that_its_table_links() {
    let definitions = Subschema::scene().json["definitions"].as_object().unwrap();
    let mut missing = Vec::new();
    for (name, json) in definitions {
        let links = json["description"].as_str().unwrap().split('`');
        let pages = links.filter(|text| text.starts_with("docs/"));
        let mut text = String::from_iter(
            pages.map(|page| fs::read_to_string(Path::new(ROOT).join(page)).unwrap()),
        );
        if text.is_empty() {
            continue;
        }
        // The keys that choose pieces and regions are explained once, for all tables.
        text += include_str!("../../../docs/rigging.md");
        let words = Vec::from_iter(text.split(|c: char| !c.is_alphanumeric() && c != '_'));
        let table = Subschema::scene().child(json);
        let tables = table.variants().map(|variant| variant.1).chain([table]);
        let keys = tables.flat_map(Subschema::keys).map(|key| key.0);
        missing.extend(
            keys.filter(|key| !words.contains(key))
                .map(|key| format!("{name}.{key}")),
        );
    }
    assert!(missing.is_empty(), "{missing:?}");
}

#[test]
fn every_whole_number_has_a_range_so_that_it_fits_its_field() {
    fn check(key: &str, schema: Subschema) {
        for form in schema
            .forms()
            .into_iter()
            .filter(|form| form.name.is_none())
        {
            assert!(
                form.json_type() != "integer" || form.range.is_some(),
                "{key}"
            );
            form.item(0).into_iter().for_each(|item| check(key, item));
        }
    }
    let scene = Subschema::scene();
    let definitions = scene.json["definitions"].as_object().unwrap().values();
    for table in definitions.map(|json| scene.child(json)).chain([scene]) {
        table
            .keys()
            .for_each(|(key, json)| check(key, table.child(json)));
    }
}

#[test]
fn the_shipped_scenes_survive_being_written_and_read_again() {
    for name in ["wall", "street", "facade", "tile"] {
        let path = Path::new(ROOT).join(format!("scenes/{name}.toml"));
        let read = |text: &str| read_scene(&document::parse(&path, text, &[]).unwrap()).unwrap();
        let keys = read(&fs::read_to_string(&path).unwrap());
        assert_eq!(read(&toml::to_string(&keys).unwrap()), keys);
        Scene::from_data(&path, &keys).unwrap();
    }
}

#[test]
fn a_scene_made_in_code_is_checked_as_a_file_is() {
    let ball = |radius| {
        let ball = data::Object {
            sphere: Some(radius),
            ..Default::default()
        };
        let keys = data::Scene {
            object: [("ball".into(), ball)].into(),
            seed: u64::MAX,
            ..Default::default()
        };
        Scene::from_data(Path::new("shot"), &keys)
    };
    assert_eq!(
        ball(0.5)
            .unwrap()
            .build(&|_| ())
            .unwrap()
            .model
            .pieces
            .len(),
        1
    );
    assert_eq!(
        ball(-1.0).unwrap_err().to_string(),
        "shot: object.ball.sphere: expected a number from 1e-5 to 100000, found -1"
    );
}

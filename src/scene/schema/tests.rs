use std::{collections::BTreeSet, path::Path};

use super::sections;
use crate::scene::Scene;

const OBJECTS: &str = "object.a = { mesh = 'queen.obj' }\nobject.b = { box = [1, 1, 1] }\nelement.e = { scene = 'tile.toml' }";

/// For each section, overrides that reach its kinds of table, with `?` for an unknown key.
const SAMPLES: [(&str, &str); 37] = [
    ("scene", "?"),
    ("solver", "solver={?}"),
    ("camera", "camera={position=[1,1,1],look_at=[0,0,0],?}"),
    ("material", "material.m={?}"),
    ("object", "object.a.?"),
    ("parts", "object.a.rule.r={parts='x',?}"),
    ("building", "object.b={building={footprint=[9,9],?}}"),
    ("interior", "object.a.interior={?}"),
    (
        "fracture",
        "object.a.fracture={pattern='voronoi|concrete|glass|wood|rock|slices',pieces=2,?}",
    ),
    (
        "plane",
        "object.a.fracture={pattern='slices',planes=[{point=[0,0,0],normal=[0,1,0],?}]}",
    ),
    ("level", "object.a.fracture={pieces=2,again={?}}"),
    ("detail", "object.a.detail={?}"),
    ("chunks", "object.a.chunks={?}"),
    ("flex", "object.a.flex={?}"),
    ("release", "object.a.release={time=1,?}"),
    ("host", "object.a.anchor={object='b',?}"),
    ("vehicle", "object.b={vehicle={?}}"),
    ("tree", "object.b={tree={?}} object.b={pole={?}}"),
    (
        "scatter",
        "object.a.scatter={area={min=[0,0],max=[9,9]},count=2,?}",
    ),
    ("region", "object.a.release={region={sphere=1,?}}"),
    ("corners", "zone.z={box={min=[0,0,0],max=[1,1,1],?}}"),
    ("keyed", "time_scale={keys=[[0,1]],?}"),
    ("varying", "zone.z={strength={value=1,?}}"),
    ("bond", "bond.x={?}"),
    ("zone", "zone.z={?}"),
    (
        "joint",
        "joint.j={objects=['a','b'],type='point|hinge|slider|cone_twist|weld|spring|rope',?}",
    ),
    ("animation", "animation.x={position=[0,0,0],?}"),
    ("guide", "guide.x={position=[0,0,0],?}"),
    (
        "force",
        "force.x={type='burst',radius=1,speed=1,?} force.x={type='wind',?} force.x={type='shake',amplitude=[1,0,0],?} force.x={type='shake',file='../tests/data/shake.csv',?}",
    ),
    ("sink", "sink.x={sphere=1,?}"),
    ("layer", "layer.x={?}"),
    ("debris", "debris.x={?}"),
    ("rule", "rule.x={?}"),
    ("tables", "tables={?}"),
    ("element", "element.e={scene='tile.toml',?}"),
    ("place", "place.p={element='e',?}"),
    ("fissure", "fissure.f={curve=[[0,0],[9,0]],?}"),
];
/// Sections that only other sections take.
const SHARED: [&str; 4] = ["mending", "selection", "strengths", "motion"];

/// One for each of a text's alternatives.
fn spelt_out(sample: &str) -> Vec<String> {
    let choices = sample
        .split('\'')
        .find(|text| text.contains('|'))
        .unwrap_or("?");
    choices
        .split('|')
        .map(|choice| sample.replace(choices, choice).replace('?', "qqqq=1"))
        .collect()
}

#[test]
fn the_index_has_exactly_the_keys_that_are_read() {
    let (path, mut faults) = (
        Path::new(env!("CARGO_MANIFEST_DIR")).join("scenes/any.toml"),
        Vec::new(),
    );
    for section in sections().filter(|section| !SHARED.contains(&section.name)) {
        let mut read = BTreeSet::new();
        for sample in SAMPLES
            .iter()
            .find(|sample| sample.0 == section.name)
            .unwrap()
            .1
            .split(' ')
            .flat_map(spelt_out)
        {
            let refusal = Scene::parse(&path, OBJECTS, &[sample])
                .unwrap_err()
                .to_string();
            match refusal.split_once("`qqqq`; choose from ") {
                Some((_, keys)) => read.extend(keys.split(", ").map(str::to_owned)),
                None => faults.push(refusal),
            }
        }
        let listed = BTreeSet::from_iter(section.properties().into_iter().map(|entry| entry.0));
        faults.extend(read.symmetric_difference(&listed).map(|key| {
            format!(
                "{}.{key} is only {}",
                section.name,
                if read.contains(key) { "read" } else { "listed" }
            )
        }));
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn each_key_stands_on_a_page_that_the_index_links() {
    let mut missing = Vec::new();
    for section in sections() {
        let words = BTreeSet::from_iter(
            section
                .pages()
                .flat_map(|page| page.split(|c: char| !c.is_alphanumeric() && c != '_')),
        );
        let keys = section
            .text
            .lines()
            .filter_map(super::row)
            .flat_map(|row| row.0);
        missing.extend(
            keys.filter(|key| section.name != "scene" && !words.contains(key))
                .map(|key| format!("{}.{key}", section.name)),
        );
    }
    assert!(missing.is_empty(), "{missing:?}");
}

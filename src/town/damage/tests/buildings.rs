use std::collections::{BTreeMap, BTreeSet};

use glam::{DVec2, dvec2};
use proptest::prelude::*;

use super::{cases, checked_chain, colliders, features};
use crate::{
    base::math::Random,
    procedural::structure::{
        Blueprint, BuildingSpec, Drawing, Roof, Templates, Usage, convex,
        plan::{
            Edge, Region, Ring, area, inside_distance, rectangle, region_area, region_edges,
            subtract, union,
        },
    },
    town::damage::{
        barrier::Barrier,
        block::at_height,
        building::Building,
        pole::Pole,
        ray_caster::RayCaster,
        state::{Geometry, MapFeature, State},
    },
};

/// A random footprint: wings at right angles, or a star with any angles. Some have a courtyard.
fn footprint(random: &mut Random) -> Region {
    let (size, is_star, has_yard) = (
        5.0 + 30.0 * random.unit(),
        random.unit() < 0.5,
        random.unit() < 0.4,
    );
    let corners = 4 + random.next_u64() as u32 % 7;
    let mut pair = || size * (0.2 + 0.5 * dvec2(random.unit(), random.unit()));
    let outline = if is_star {
        Ring::from_iter((0..corners).map(|corner| {
            DVec2::from_angle(
                std::f64::consts::TAU * (f64::from(corner) + pair().x / size) / f64::from(corners),
            ) * 1.3
                * pair().y
        }))
    } else {
        union(
            &[rectangle(-pair(), pair()), rectangle(-pair(), pair())],
            &[],
        )
        .remove(0)
        .remove(0)
    };
    let yard = (has_yard && size > 20.0)
        .then(|| rectangle(DVec2::splat(-0.08 * size), DVec2::splat(0.08 * size)));
    subtract(&[outline], yard.as_slice())
        .into_iter()
        .max_by_key(|region| area(&region[0]).to_bits())
        .unwrap()
}

fn spec(seed: u64) -> BuildingSpec {
    let mut random = Random::new(seed);
    let mut choice = |count: usize| random.below(count);
    let (usage, roof) = (
        [Usage::Residential, Usage::Commercial, Usage::Industrial][choice(3)],
        [Roof::Flat, Roof::Gabled, Roof::Hipped][choice(3)],
    );
    let (floors, material) = (1 + choice(4) as u32, ["brick", "wood"][choice(2)]);
    BuildingSpec {
        footprint: footprint(&mut random),
        neighbours: Vec::new(),
        passages: Vec::new(),
        floors,
        heights: [3.4, 3.0],
        usage,
        material,
        roof,
        is_canopy: false,
    }
}

fn drawn(spec: &BuildingSpec, seed: u64) -> (Drawing, Blueprint) {
    spec.generate(&Templates::default(), Random::new(seed))
        .unwrap()
}

fn assert_rooms_are_reached(state: &State) {
    let next = |room: &MapFeature| {
        Vec::from_iter(
            room.properties["connections"]
                .as_array()
                .unwrap()
                .iter()
                .map(|id| id.as_str().unwrap().to_owned()),
        )
    };
    let rooms = BTreeMap::from_iter(
        features(state, "room").map(|room| (room.text("room").to_owned(), next(room))),
    );
    let mut reached = BTreeSet::from(["outside".to_owned()]);
    while let Some(room) = rooms
        .iter()
        .find(|(id, next)| !reached.contains(*id) && next.iter().any(|id| reached.contains(id)))
    {
        reached.insert(room.0.clone());
    }
    assert_eq!(reached.len(), rooms.len() + 1);
}

fn assert_outputs_agree(state: &State) {
    let colliders = colliders(state.standing.iter().chain(&state.rubble));
    let ray_caster = RayCaster::new(&colliders);
    let first_hit = |feature: &MapFeature, [along, up]: [f64; 2], reach: f64| {
        let (line, y) = (
            Edge::between([feature.line()[0], feature.line()[1]]),
            feature.number("bottom") + up * (feature.number("top") - feature.number("bottom")),
        );
        let [from, to] =
            [-reach, reach].map(|depth| at_height(line.at(along * line.length, depth), y));
        ray_caster
            .crossings(from, to)
            .first()
            .map(|hit| &colliders[hit.0].points)
    };
    for place in [[0.5, 0.5], [0.1, 0.1], [0.9, 0.9], [0.1, 0.9]] {
        for opening in features(state, "opening").filter(|opening| {
            matches!(opening.text("type"), "door" | "breach" | "hole" | "divider")
        }) {
            assert_eq!(
                first_hit(opening, place, 0.5),
                None,
                "at {place:?}: {} {:?}",
                opening.properties,
                opening.line()
            );
        }
        for wall in features(state, "wall").filter(|wall| wall.text("condition") != "destroyed") {
            assert!(
                first_hit(wall, place, 0.01).is_some(),
                "open at {place:?}: {}",
                wall.properties
            );
        }
    }
    let destroyed = features(state, "wall").filter(|wall| wall.text("condition") == "destroyed");
    assert!(
        destroyed
            .map(|wall| wall.text("wall"))
            .eq(features(state, "rubble").map(|rubble| rubble.text("wall")))
    );
    for rubble in features(state, "rubble") {
        let Geometry::Area(region) = &rubble.geometry else {
            panic!()
        };
        let [from, to] = [0.05, 0.1]
            .map(|up| at_height(convex::centre(&region[0]), rubble.number("bottom") + up));
        assert!(!ray_caster.crossings(from, to).is_empty());
    }
}

proptest! {
    #![proptest_config(cases(40))]

    #[test]
    fn rooms_fill_each_floor_and_each_wall_parts_two_spaces(seed: u64) {
        let spec = spec(seed);
        let (drawing, blueprint) = drawn(&spec, seed);
        assert_eq!(Drawing::parse(&drawing.to_toml()).unwrap(), drawing);
        for floor in &blueprint.floors {
            let rooms: f64 = floor.rooms.iter().map(|room| region_area(&room.region)).sum();
            // Only a hut may have to lose corners to get a door.
            let whole = if region_area(&spec.footprint) > 15.0 { spec.footprint.clone() } else { floor.region() };
            assert!((rooms / region_area(&whole) - 1.0).abs() < 5e-3);
            for wall in &floor.walls {
                let beside = [1.0, -1.0].map(|side| floor.room_at(wall.line().at(wall.line().length / 2.0, side * (wall.thickness / 2.0 + 0.02))));
                assert!(wall.sides[0] != wall.sides[1] && (beside == wall.sides || wall.line().length < 1.0), "{wall:?}");
            }
        }
    }

    #[test]
    fn a_building_only_shrinks_stays_passable_and_agrees_with_its_map(seed: u64, states in 3..9_u32, centre in proptest::option::of(-40.0..40.0)) {
        let blueprint = drawn(&spec(seed), seed).1;
        let states = checked_chain(&mut Building::new(&blueprint, centre.map(|x| dvec2(x, 5.0)), Random::new(seed)), states);
        for (number, state) in states.iter().enumerate() {
            assert_rooms_are_reached(state);
            assert_outputs_agree(state);
            assert!(number == 0 || features(state, "opening").all(|opening| opening.properties["glazed"] == false));
        }
        let last = &states[states.len() - 1];
        assert!(features(last, "room").count() == 0 && features(last, "heap").count() > 0);
    }

    #[test]
    fn walls_and_poles_only_shrink(seed: u64, x in 1.0..30.0, height in 0.3..9.0) {
        let line = [(DVec2::ZERO, 0.0), (dvec2(x, 3.0), 0.5), (dvec2(x, 9.0), 0.0)];
        let states = checked_chain(&mut Barrier::new(&line, [0.3, height], None, Random::new(seed)), 5);
        states.iter().for_each(assert_outputs_agree);
        assert!(features(&states[4], "wall").all(|wall| wall.text("condition") == "destroyed"));
        checked_chain(&mut Pole::new(1.0 + height, None, Random::new(seed)), 4);
    }
}

fn block() -> BuildingSpec {
    BuildingSpec {
        footprint: vec![rectangle(dvec2(-20.0, -7.0), dvec2(20.0, 7.0))],
        floors: 3,
        usage: Usage::Residential,
        ..spec(1)
    }
}

#[test]
fn a_party_wall_never_has_an_opening() {
    let neighbour = vec![rectangle(dvec2(-30.0, 7.1), dvec2(30.0, 20.0))];
    let blueprint = drawn(
        &BuildingSpec {
            neighbours: vec![neighbour],
            ..block()
        },
        1,
    )
    .1;
    for state in checked_chain(&mut Building::new(&blueprint, None, Random::new(1)), 8) {
        assert!(features(&state, "wall").any(|wall| wall.properties["party"] == true));
        assert!(
            !features(&state, "opening").any(|opening| opening.line().iter().all(|at| at.y > 6.6))
        );
    }
}

#[test]
fn a_round_kiosk_gets_a_door() {
    let round = Ring::from_iter(
        (0..24).map(|corner| 1.5 * DVec2::from_angle(f64::from(15 * corner).to_radians())),
    );
    let blueprint = drawn(
        &BuildingSpec {
            footprint: vec![round],
            ..block()
        },
        1,
    )
    .1;
    assert!(
        blueprint.floors[0]
            .walls
            .iter()
            .flat_map(|wall| &wall.openings)
            .any(|opening| !opening.glazed)
    );
}

#[test]
fn a_passage_leads_through_the_ground_floor() {
    let blueprint = drawn(
        &BuildingSpec {
            passages: vec![rectangle(dvec2(1.0, -9.0), dvec2(4.5, 9.0))],
            ..block()
        },
        1,
    )
    .1;
    let colliders = colliders(
        &checked_chain(&mut Building::new(&blueprint, None, Random::new(1)), 2)[0].standing,
    );
    let crossings = |y: f64| {
        RayCaster::new(&colliders)
            .crossings(
                at_height(dvec2(2.7, -9.0), y),
                at_height(dvec2(2.7, 9.0), y),
            )
            .len()
    };
    assert!(crossings(0.2) == 0 && crossings(2.5) == 0 && crossings(3.6) > 0);
    let passage = blueprint.floors[0]
        .rooms
        .iter()
        .find(|room| room.purpose == "passage")
        .unwrap();
    assert!(inside_distance(&region_edges(&passage.region), dvec2(2.75, 0.0)) > 1.7);
}

#[test]
fn the_side_toward_the_centre_suffers_more() {
    let blueprint = drawn(&block(), 1).1;
    for side in [-1.0, 1.0] {
        let state = &checked_chain(
            &mut Building::new(&blueprint, Some(dvec2(25.0 * side, 0.0)), Random::new(1)),
            3,
        )[1];
        let near = features(state, "wall")
            .filter(|wall| wall.text("condition") == "destroyed")
            .map(|wall| wall.line()[0].x * side > 0.0);
        let (near, far): (Vec<_>, Vec<_>) = near.partition(|&is_near| is_near);
        assert!(
            near.len() > 2 * far.len(),
            "{} and {}",
            near.len(),
            far.len()
        );
    }
}

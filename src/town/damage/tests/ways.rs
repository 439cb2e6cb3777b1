use glam::{DVec2, DVec3, dvec2};
use proptest::prelude::*;

use super::{cases, checked_chain, colliders, features};
use crate::{
    base::math::Random,
    procedural::structure::plan::rectangle,
    town::{
        damage::{
            block::at_height,
            ray_caster::RayCaster,
            route::{Clearance, OPEN_SKY, Obstacle, Passability},
            site::{Ground, Kind, Placement},
            way::{Way, WayClass, WaySection, sections},
        },
        map::{Elevation, Projection},
    },
};

fn way(kind: Kind, width: f64, line: Vec<DVec2>) -> Way {
    let clearance = Clearance {
        width,
        height: if kind == Kind::Tunnel { 4.5 } else { OPEN_SKY },
        is_drivable: true,
    };
    Way {
        line,
        class: WayClass {
            kind,
            layer: i32::from(kind != Kind::Road),
            clearance,
            is_oneway: false,
            is_passage: false,
        },
    }
}

fn built(ways: &[Way], elevation: Option<&Elevation>) -> Vec<Vec<(Placement, WaySection)>> {
    sections(
        ways,
        &Ground {
            projection: &Projection::default(),
            elevation,
        },
    )
}

fn winding(random: &mut Random) -> Vec<DVec2> {
    let (mut at, mut angle) = (DVec2::ZERO, 0.0);
    let step = |_| {
        angle += 1.6 * (random.unit() - 0.5);
        at += DVec2::from_angle(angle) * (8.0 + 30.0 * random.unit());
        at
    };
    (0..4).map(step).collect()
}

proptest! {
    #![proptest_config(cases(30))]

    #[test]
    fn ways_only_get_worse_and_end_cut(seed: u64, kind in 0..3_usize, width in 3.0..14.0, size in 0.8..4.0) {
        let kind = [Kind::Bridge, Kind::Tunnel, Kind::Road][kind];
        for (_, section) in built(&[way(kind, width, winding(&mut Random::new(seed)))], None).remove(0) {
            let states = checked_chain(&mut *section.damageable(size, None, Random::new(seed)), 6);
            let edges = Vec::from_iter(states.iter().flat_map(|state| features(state, "edge")));
            let rank = |name: &str| ["nobody", "crawling", "walking", "vehicles"].iter().position(|other| *other == name);
            for [before, after] in edges.array_windows() {
                assert!(rank(after.text("passable")) <= rank(before.text("passable")) && after.number("cdb") >= before.number("cdb"));
                assert!(["clear_width", "clear_height"].iter().all(|key| after.number(key) <= before.number(key)));
            }
            assert_eq!([edges[0].text("passable"), edges[5].text("passable")], ["vehicles", if kind == Kind::Road { "walking" } else { "nobody" }]);
            // A walker along the middle finds footing and headroom in the first state, and not in
            // the last.
            let can_walk = |state: usize| {
                let colliders = colliders(states[state].standing.iter().chain(&states[state].rubble));
                let ray_caster = RayCaster::new(&colliders);
                (1..200).map(|step| section.at(section.length() * f64::from(step) / 200.0, 0.013)).all(|(segment, at)| {
                    let hits = |[low, high]: [f64; 2]| !ray_caster.crossings(at_height(at, segment.height(at) + low), at_height(at + 0.01, segment.height(at) + high)).is_empty();
                    hits([-0.1, 0.0]) && !hits([0.2, 1.8])
                })
            };
            assert!(can_walk(0) && !can_walk(5));
        }
    }
}

#[test]
fn a_dropped_span_cuts_the_route_over_it() {
    let point = |x: f64| dvec2(x, 0.0);
    let ways = [
        way(Kind::Road, 6.0, vec![point(-50.0), point(0.0)]),
        way(Kind::Bridge, 6.0, vec![point(0.0), point(100.0)]),
        way(Kind::Road, 6.0, vec![point(150.0), point(100.0)]),
    ];
    let built_sections = Vec::from_iter(
        built(&ways, None)
            .into_iter()
            .flatten()
            .map(|section| section.1),
    );
    let connects = |dropped: Option<usize>| {
        let mut sets = crate::mesh::DisjointSets::new(100);
        for (index, section) in built_sections.iter().enumerate() {
            let state = section
                .damageable(1.5, None, Random::new(1))
                .state(f64::from(Some(index) == dropped));
            if features(&state, "edge").all(|edge| edge.text("passable") != "nobody") {
                sets.join(section.route.nodes[0] as u32, section.route.nodes[1] as u32);
            }
        }
        sets.root(built_sections[0].route.nodes[0] as u32)
            == sets.root(built_sections[5].route.nodes[0] as u32)
    };
    assert!(
        built_sections.len() == 6 && connects(None) && (1..5).all(|span| !connects(Some(span)))
    );
}

#[test]
fn ramps_meet_the_ground_and_a_bridge_runs_straight_over_a_valley() {
    let heights = |kind, elevation| {
        let built_sections = built(
            &[way(kind, 6.0, vec![DVec2::ZERO, dvec2(200.0, 0.0)])],
            elevation,
        )
        .remove(0);
        let all = Vec::from_iter(built_sections.iter().flat_map(|(place, section)| {
            section
                .segments
                .iter()
                .flat_map(|segment| segment.heights.map(|height| height + place.position.y))
        }));
        DVec3::new(all[0], all[all.len() / 2], all[all.len() - 1]) - 0.04
    };
    let valley =
        Elevation::parse("ncols 3 nrows 1 xllcenter 0 yllcenter 0 cellsize 100 50 0 60").unwrap();
    assert!(heights(Kind::Bridge, None).abs_diff_eq(DVec3::new(0.0, 6.0, 0.0), 1e-6));
    assert!(heights(Kind::Tunnel, None).abs_diff_eq(DVec3::new(0.0, -6.5, 0.0), 1e-6));
    assert!(heights(Kind::Bridge, Some(&valley)).abs_diff_eq(DVec3::new(50.0, 55.0, 60.0), 1e-3));
}

#[test]
fn staggered_obstacles_leave_the_gap_between_them() {
    let obstacle = |min: DVec2, max: DVec2, headroom| Obstacle {
        ring: rectangle(min, max),
        margins: [min.y, 8.0 - max.y],
        headroom,
    };
    let whole = Clearance {
        width: 8.0,
        height: 4.0,
        is_drivable: true,
    };
    let past = |second: f64, headroom| {
        whole.reduced_by(
            8.0,
            &[
                obstacle(DVec2::ZERO, dvec2(1.0, 5.0), headroom),
                obstacle(dvec2(second, 3.0), dvec2(second + 1.0, 8.0), headroom),
            ],
        )
    };
    let all = [
        past(9.0, 0.0),
        past(2.0, 0.0),
        past(1.0, 1.0),
        past(1.0, 0.2),
    ]
    .map(|left| (left.passability(), left.width, left.height));
    assert_eq!(
        all,
        [
            (Passability::Vehicles, 3.0, 4.0),
            (Passability::Walking, 1.0, 4.0),
            (Passability::Crawling, 8.0, 1.0),
            (Passability::Nobody, 0.0, 0.0)
        ]
    );
}

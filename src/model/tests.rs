use std::f64::consts::PI;

use glam::{DMat3, DQuat, DVec3, dvec3};

use super::*;
use crate::{
    base::{
        error::Result,
        material::CONCRETE,
        math::{Random, outer},
    },
    fracture::{Pattern, fracture},
    mesh::{Bounds, Solid},
};

const VORONOI: Pattern = Pattern::Voronoi { pieces: 60 };

fn empty() -> Model {
    Model::new(vec![CONCRETE], DVec3::ZERO, Some(0))
}

fn anchored(anchor: Anchor) -> Behaviour {
    Behaviour {
        anchor: Some(anchor),
        ..Behaviour::default()
    }
}

/// A box 2 by 1 by 0.5 m.
fn add_box(
    model: &mut Model,
    pattern: Pattern,
    at: DVec3,
    behaviour: Behaviour,
) -> Result<Option<String>> {
    let solid = Solid::cuboid(dvec3(2.0, 1.0, 0.5));
    let mut cut = fracture(&solid, pattern, Random::new(3), &|_| ())?;
    cut.place(DQuat::IDENTITY, at);
    model.add_object(cut, &behaviour)
}

fn ground_bonds(model: &Model) -> impl Iterator<Item = &Bond> {
    model.bonds.iter().filter(|bond| bond.other.is_none())
}

fn footprint(model: &Model) -> f64 {
    ground_bonds(model).map(|bond| bond.area).sum()
}

#[test]
fn ground_bonds_of_a_flat_base_add_up_to_its_area_and_section() {
    for pattern in [Pattern::Whole, VORONOI, Pattern::Grid { cells: [4, 3, 2] }] {
        for gap in [0.0, 0.004] {
            let (mut model, at) = (empty(), dvec3(1e4, 0.5 + gap, -3.0));
            let added = add_box(&mut model, pattern, at, anchored(Anchor::Ground)).unwrap();
            assert_eq!(added, None);
            assert!((footprint(&model) - 1.0).abs() < 1e-4);
            let about_middle = |bond: &Bond| {
                let arm = bond.centre - at.with_y(0.0);
                bond.second_moment + outer(arm, arm) * bond.area
            };
            let section: DMat3 = ground_bonds(&model).map(about_middle).sum();
            let right = DMat3::from_diagonal(dvec3(4.0, 0.0, 0.25) / 12.0);
            assert!(section.abs_diff_eq(right, 1e-4), "{section}");
        }
    }
}

#[test]
fn a_rounded_foot_gets_an_area_whether_it_touches_hovers_or_sinks() {
    for (gap, bedded) in [(0.0, 0.02), (0.01, 0.02), (-0.03, 0.05)] {
        let mut model = empty();
        let centre = dvec3(0.0, 1.0 + gap, 0.0);
        model
            .add_sphere(centre, 1.0, &anchored(Anchor::Ground))
            .unwrap();
        let cap = PI * (2.0 * bedded - bedded * bedded);
        let area = footprint(&model);
        assert!((area / cap - 1.0).abs() < 0.25, "{area} for {cap}");
    }
}

#[test]
fn every_buried_piece_is_held() {
    let mut model = empty();
    let added = add_box(&mut model, VORONOI, DVec3::ZERO, anchored(Anchor::Ground)).unwrap();
    assert!(added.unwrap().contains("0.5 m into the ground"));
    for (id, piece) in PieceId::enumerate(&model.pieces) {
        let held = ground_bonds(&model).any(|bond| bond.piece == id);
        assert!(held || piece.mass.centre.y > 0.0);
    }
}

#[test]
fn an_anchor_that_holds_nothing_is_an_error() {
    let refusal = |anchor| {
        let added = add_box(&mut empty(), VORONOI, DVec3::Y * 1.75, anchored(anchor));
        added.err().unwrap().to_string()
    };
    assert!(refusal(Anchor::Ground).contains("1.25 m above the ground"));
    let elsewhere = Anchor::Box(Bounds::of([DVec3::NEG_ONE, DVec3::ONE]));
    assert!(refusal(elsewhere).contains("no piece has its centre"));
}

#[test]
fn an_anchor_box_fixes_the_pieces_centred_in_it() {
    let mut model = empty();
    let left = Anchor::Box(Bounds::of([DVec3::splat(-9.0), dvec3(5.0, 9.0, 9.0)]));
    add_box(&mut model, VORONOI, DVec3::X * 5.0, anchored(left)).unwrap();
    for piece in &model.pieces {
        assert_eq!(piece.is_static, piece.mass.centre.x <= 5.0);
    }
}

#[test]
fn pieces_start_as_one_rigid_motion_about_the_centre_of_mass() {
    let behaviour = Behaviour {
        velocity: dvec3(1.0, 2.0, 3.0),
        angular_velocity: dvec3(0.0, 0.0, 2.0),
        bonded: false,
        ..Behaviour::default()
    };
    let (mut model, at) = (empty(), dvec3(7.0, 5.0, 0.0));
    add_box(&mut model, VORONOI, at, behaviour).unwrap();
    assert!(model.bonds.is_empty());
    let mass: f64 = model.pieces.iter().map(|piece| piece.mass.mass).sum();
    assert!((mass - 2400.0).abs() < 1e-6);
    for piece in &model.pieces {
        let right = behaviour.velocity + behaviour.angular_velocity.cross(piece.mass.centre - at);
        assert!(piece.velocity.abs_diff_eq(right, 1e-9));
        assert_eq!(piece.angular_velocity, behaviour.angular_velocity);
    }
}

#[test]
fn bonds_of_a_later_object_join_its_own_pieces() {
    let mut model = empty();
    model
        .add_sphere(DVec3::ZERO, 1.0, &Behaviour::default())
        .unwrap();
    add_box(&mut model, VORONOI, DVec3::Y * 5.0, Behaviour::default()).unwrap();
    assert!(model.bonds.len() > 100);
    for bond in &model.bonds {
        let ends = [bond.piece, bond.other.unwrap()];
        assert_eq!(ends.map(|id| model.pieces[id].object), [1, 1]);
    }
}

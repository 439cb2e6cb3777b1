use std::ops::Range;

use glam::{DVec3, dvec3};
use rapier3d::parry::{math::Pose, query, shape::SharedShape};

use super::{TestScene, any_rotation, any_shape, cuboid};
use crate::{
    base::math::Random,
    model::{BodyId, PieceId, Shape},
    sim::rigid::Contact,
};

fn in_parry(shape: &Shape) -> SharedShape {
    match shape {
        Shape::Sphere { radius } => SharedShape::ball(*radius),
        Shape::Facets(_) => unreachable!("test scenes have only solids"),
        Shape::Hulls(hulls) => SharedShape::convex_hull(hulls[0].vertices()).unwrap(),
    }
}

fn in_space() -> TestScene {
    let mut scene = TestScene::new();
    (scene.model.gravity, scene.model.ground) = (DVec3::ZERO, None);
    scene
}

struct Posed(Pose, SharedShape);

impl Posed {
    fn contact(&self, other: &Self) -> query::Contact {
        query::contact(&self.0, &*self.1, &other.0, &*other.1, 100.0)
            .unwrap()
            .unwrap()
    }

    /// The distance to another shape, which is zero where they overlap.
    fn distance(&self, other: &Self) -> f64 {
        let distance = query::distance(&self.0, &*self.1, &other.0, &*other.1);
        distance.unwrap().distance.into()
    }

    /// The support function: how far the shape reaches along a direction.
    fn reach(&self, direction: DVec3) -> f64 {
        let point = self
            .1
            .as_support_map()
            .unwrap()
            .support_point(&self.0, direction.as_vec3());
        point.as_dvec3().dot(direction)
    }

    fn distance_to(&self, point: DVec3) -> f64 {
        self.1
            .distance_to_point(&self.0, point.as_vec3(), true)
            .into()
    }
}

/// Pairs of bodies, far from each other. Returns each pair's position, and its shapes relative to that.
fn shape_pairs(random: &mut Random, gaps: Range<f64>) -> (TestScene, Vec<(DVec3, Posed, Posed)>) {
    let (mut scene, mut shape_pairs) = (in_space(), Vec::new());
    for index in 0..2197 {
        let place = DVec3::from(
            [index % 13, index / 13 % 13, index / 169].map(|i| f64::from(i - 6) * 10.0),
        );
        let shapes = [(); 2].map(|()| (any_shape(random), any_rotation(random)));
        let [a, mut b] = [(0, DVec3::ZERO), (1, random.direction() * 5.0)].map(|(side, at)| {
            let pose = Pose::from_parts(at.as_vec3(), shapes[side].1.as_quat());
            Posed(pose, in_parry(&shapes[side].0))
        });
        let apart = a.contact(&b);
        let gap = gaps.start + (gaps.end - gaps.start) * random.unit();
        b.0.translation -= apart.normal1 * (apart.dist - gap as f32);
        for ((shape, rotation), posed) in shapes.into_iter().zip([&a, &b]) {
            scene
                .add([(shape, place + posed.0.translation.as_dvec3())])
                .motion
                .rotation = rotation;
        }
        shape_pairs.push((place, a, b));
    }
    (scene, shape_pairs)
}

#[test]
fn contacts_match_parry() {
    let mut random = Random::new(5);
    // The gaps range from a good way inside each other to well outside the margin.
    let (scene, shape_pairs) = shape_pairs(&mut random, -0.04..0.04);
    for mut rigid in scene.backends() {
        let contacts = rigid.contacts(&scene.ids()).unwrap();
        let margin = f64::from(scene.margin());

        let (mut overlaps, mut local_minima) = (0, 0);
        for (index, (place, a, b)) in (0..).zip(&shape_pairs) {
            let right = f64::from(a.contact(b).dist);
            let Some(found) = contacts
                .iter()
                .find(|contact| contact.piece == PieceId(2 * index))
            else {
                assert!(
                    right > margin - 1e-3,
                    "pair {index} has no contact at {right}"
                );
                continue;
            };
            let gap_along = |normal: DVec3| -b.reach(-normal) - a.reach(normal);
            let on_a = found.point - *place;
            let on_b = on_a + found.normal * found.gap;
            let about = format!("pair {index}, {right} apart: {found:?}");
            assert!(
                (found.gap - gap_along(found.normal)).abs() < 1e-3,
                "{about}"
            );
            assert!(
                a.distance_to(on_a).max(b.distance_to(on_b)) < 0.01,
                "{about}"
            );

            // An overlap can have several ways out, each better than all near it. Any will do:
            // in a simulation the one that the hulls came in by is followed from step to step.
            overlaps += u32::from(right < 0.0);
            if (found.gap - right).abs() > 1e-3 {
                let mut nearby =
                    (0..200).map(|_| (found.normal + random.direction() * 0.02).normalize());
                assert!(
                    right < 0.0 && nearby.all(|n| gap_along(n) < found.gap + 2e-4),
                    "{about}"
                );
                local_minima += 1;
            }
        }
        assert!(
            overlaps > 1000 && local_minima < overlaps / 40,
            "{local_minima} of {overlaps}"
        );
    }
}

#[test]
fn incrementally_updated_contacts_match_parry() {
    let mut random = Random::new(6);
    let (mut scene, mut shape_pairs) = shape_pairs(&mut random, 0.0..0.02);
    // The bodies rotate too fast for a contact's points to be used again.
    for (body, _) in &mut scene.bodies {
        body.motion.angular_velocity = random.direction() * 2.0;
    }
    for mut rigid in scene.backends() {
        let margin = f64::from(scene.margin());
        let mut checked = 0;
        for step in 0..4 {
            rigid.step().unwrap();
            let states = rigid.states(&scene.ids()).unwrap();
            let contacts = rigid.contacts(&scene.ids()).unwrap();
            for (index, (place, a, b)) in shape_pairs.iter_mut().enumerate() {
                for (posed, state) in [&mut *a, &mut *b].into_iter().zip(&states[2 * index..]) {
                    let at = state.motion.position - *place;
                    posed.0 = Pose::from_parts(at.as_vec3(), state.motion.rotation.as_quat());
                }
                let right = a.distance(b);
                if right == 0.0 || right >= margin - 1e-3 {
                    continue;
                }
                let about = format!("step {step}, pair {index}, {right} apart");
                let found = contacts.iter().find(|c| c.piece == PieceId::new(2 * index));
                let normal = found.expect(&about).normal;
                let gap = -b.reach(-normal) - a.reach(normal);
                assert!(gap > right - 1e-3, "{about}: {gap} along {normal}");
                checked += 1;
            }
        }
        assert!(checked > 2000, "{checked}");
    }
}

/// The first body's contact on each back end.
fn only_contacts(scene: &TestScene) -> impl Iterator<Item = Option<Contact>> {
    let backends = scene.backends().into_iter();
    backends.map(|mut rigid| rigid.contacts(&[BodyId(0)]).unwrap().first().copied())
}

#[test]
fn a_small_cube_near_the_rim_of_a_wide_plate_is_pushed_up() {
    let mut scene = in_space();
    scene.add([(cuboid(dvec3(100.0, 0.05, 100.0)), DVec3::ZERO)]);
    scene.add([(cuboid(DVec3::splat(0.1)), dvec3(49.0, 0.07, 3.0))]);
    for contact in only_contacts(&scene) {
        let contact = contact.unwrap();
        assert!(
            contact.normal.y > 0.9999 && (contact.gap + 0.005).abs() < 1e-4,
            "{contact:?}"
        );
        assert!(
            contact.point.distance(dvec3(49.0, 0.025, 3.0)) < 1e-3,
            "{contact:?}"
        );
    }
}

#[test]
fn a_fast_ball_meets_only_what_lies_in_its_path() {
    for (height, hits) in [(0.55, true), (0.65, false)] {
        let mut scene = in_space();
        scene.add([(cuboid(DVec3::ONE), DVec3::ZERO)]);
        let ball = scene.add([(Shape::Sphere { radius: 0.1 }, dvec3(-1.2, height, 0.0))]);
        ball.motion.velocity = DVec3::X * 100.0;
        for contact in only_contacts(&scene) {
            assert_eq!(contact.is_some(), hits, "{contact:?}");
        }
    }
}

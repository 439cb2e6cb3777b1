use std::collections::BTreeSet;

use glam::{DVec3, Vec3};

use super::{TestScene, any_rotation, stone};
use crate::{
    base::math::Random,
    model::{BodyId, Shape},
    sim::Body,
};

/// Bodies whose sizes differ a thousandfold. Some are compound, static or fast.
fn jumble(seed: u64, bodies: u32) -> TestScene {
    let (mut scene, mut random) = (TestScene::new(), Random::new(seed));
    let width = 1.5 * f64::from(bodies).cbrt();
    for _ in 0..bodies {
        let radius = 0.02 * 1000_f64.powf(random.unit().powi(8) * 0.6 + random.unit() * 0.4);
        let centre = random.in_box(DVec3::ZERO, DVec3::splat(width));
        let pieces = if random.unit() < 0.1 { 12 } else { 1 };
        let shapes = (0..pieces).map(|_| {
            (
                stone(&mut random, DVec3::splat(radius)),
                centre + random.direction() * radius,
            )
        });
        let body = scene.add(shapes.collect::<Vec<_>>());
        body.immovable = random.unit() < 0.2;
        body.motion.rotation = any_rotation(&mut random);
        body.motion.velocity =
            random.direction() * 60.0 * random.unit().powi(6) * f64::from(!body.immovable);
    }
    scene
}

struct Bounded {
    low: Vec3,
    high: Vec3,
    body: BodyId,
    immovable: bool,
}

#[test]
fn pairs_match_brute_force() {
    for (seed, bodies) in [
        (1, 1),
        (2, 2),
        (3, 5),
        (4, 17),
        (5, 64),
        (6, 300),
        (7, 2500),
    ] {
        let mut scene = jumble(seed, bodies);
        let mut backends = scene.backends();
        // Moving some bodies makes a back end that keeps its pairs bring them up to date.
        for round in 0..3 {
            let (boxes, margin) = (swept_boxes(&scene), scene.margin());
            // The two sides round differently, so pairs on the very border may go either way.
            let needed = brute_force(&boxes, margin - 1e-4);
            let allowed = brute_force(&boxes, margin + 1e-4);
            assert!(bodies < 100 || needed.len() > boxes.len());
            let mut random = Random::new(seed + round);
            let edit = |(body, _): &mut (Body, _)| {
                (random.unit() < 0.3).then(|| {
                    body.motion.position += random.direction() * random.unit().powi(4);
                    body.immovable ^= !body.motion.is_moving();
                    *body
                })
            };
            let edits = Vec::from_iter(scene.bodies.iter_mut().filter_map(edit));
            for rigid in &mut backends {
                let pairs = rigid.pairs();
                let found = BTreeSet::from_iter(pairs.iter().map(|&[a, b]| (a, b)));
                assert_eq!(found.len(), pairs.len(), "a pair stands twice");
                assert!(
                    needed.is_subset(&found) && found.is_subset(&allowed),
                    "seed {seed}"
                );
                rigid.update_bodies(&edits).unwrap();
            }
        }
    }
}

fn swept_boxes(scene: &TestScene) -> Vec<Bounded> {
    let mut boxes = Vec::new();
    for (body, pieces) in &scene.bodies {
        for piece in pieces.iter().map(|&id| &scene.model.pieces[id]) {
            let Shape::Hulls(hulls) = &piece.shape else {
                continue;
            };
            let motion = body.motion.of_part(piece.mass.centre - body.mass.centre);
            let travel = motion.velocity * scene.settings.step * f64::from(!body.immovable);
            let corners = hulls[0].vertices().iter().flat_map(|vertex| {
                let corner = motion.position + motion.rotation * vertex.as_dvec3();
                [corner.as_vec3(), (corner + travel).as_vec3()]
            });
            boxes.push(Bounded {
                low: corners.clone().fold(Vec3::MAX, Vec3::min),
                high: corners.fold(Vec3::MIN, Vec3::max),
                body: body.id,
                immovable: body.immovable,
            });
        }
    }
    boxes
}

fn brute_force(boxes: &[Bounded], margin: f32) -> BTreeSet<(u32, u32)> {
    let mut pairs = BTreeSet::new();
    for (i, a) in (0..).zip(boxes) {
        if !a.immovable && a.low.y < margin {
            pairs.insert((i, boxes.len() as u32));
        }
        for (j, b) in (0..).zip(boxes).skip(i as usize + 1) {
            let near = (a.low - b.high).max(b.low - a.high).max_element() <= margin;
            if near && a.body != b.body && !(a.immovable && b.immovable) {
                pairs.insert((i, j));
            }
        }
    }
    pairs
}

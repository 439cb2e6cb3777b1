//! Properties that every chain must have, whatever its footprint or line.

mod buildings;
mod ways;

use std::collections::HashMap;

use glam::{DVec2, DVec3};
use proptest::test_runner::{Config, RngSeed};

use super::{
    block::Block,
    model::Collider,
    ray_caster::RayCaster,
    state::{Damageable, Geometry, MapFeature, State},
};
use crate::base::math::Random;

/// The same cases every time. PROPTEST_CASES asks for more.
fn cases(usual: u32) -> Config {
    let cases = std::env::var("PROPTEST_CASES")
        .ok()
        .and_then(|count| count.parse().ok());
    Config {
        cases: cases.unwrap_or(usual),
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 20,
        ..Config::default()
    }
}

fn colliders<'a>(blocks: impl IntoIterator<Item = &'a Block>) -> Vec<Collider> {
    blocks.into_iter().map(Block::collider).collect()
}

fn features<'a>(state: &'a State, kind: &'a str) -> impl Iterator<Item = &'a MapFeature> {
    state
        .features
        .iter()
        .filter(move |feature| feature.properties["kind"] == kind)
}

impl MapFeature {
    fn number(&self, key: &str) -> f64 {
        self.properties[key].as_f64().unwrap()
    }

    fn text(&self, key: &str) -> &str {
        self.properties[key].as_str().unwrap()
    }

    fn line(&self) -> &[DVec2] {
        let Geometry::Line(line) = &self.geometry else {
            panic!("{} is no line", self.properties)
        };
        line
    }
}

/// Evenly spaced states. Each is checked to be made of sound colliders, and to stand inside the one
/// before.
fn checked_chain(damageable: &mut dyn Damageable, count: u32) -> Vec<State> {
    let states = Vec::from_iter(
        (0..count).map(|step| damageable.state(f64::from(step) / f64::from(count - 1))),
    );
    states
        .iter()
        .flat_map(|state| state.standing.iter().chain(&state.rubble))
        .for_each(assert_closed_and_convex);
    for [before, after] in states.array_windows() {
        assert!(after.standing_volume() <= before.standing_volume() * (1.0 + 1e-6));
        let (colliders, mut random) = (colliders(&before.standing), Random::new(1));
        let ray_caster = RayCaster::new(&colliders);
        for block in &after.standing {
            let (points, centre) = (
                block.points(),
                block.points().iter().sum::<DVec3>() / block.points().len() as f64,
            );
            let point = points[random.below(points.len())].lerp(centre, 0.02);
            // Blocks leave hairline cracks between them.
            assert!(
                !ray_caster.crossings(point - 3e-3, point + 3e-3).is_empty(),
                "{point} stands, and did not before"
            );
        }
    }
    assert!(
        states[0].rubble.is_empty()
            && states[states.len() - 1].standing_volume() < states[0].standing_volume()
    );
    states
}

fn assert_closed_and_convex(block: &Block) {
    let (collider, mut sides) = (block.collider(), HashMap::new());
    for &[a, b, c] in &collider.triangles {
        [[a, b], [b, c], [c, a]]
            .into_iter()
            .for_each(|side| *sides.entry(side).or_insert(0) += 1);
    }
    assert!(
        sides
            .iter()
            .all(|(&[a, b], &count)| count == 1 && sides.get(&[b, a]) == Some(&1))
    );
    assert!(block.volume() > 0.0, "{:?}", collider.points);
    for (normal, point) in collider.planes() {
        assert!(
            collider
                .points
                .iter()
                .all(|&at| normal.dot(at - point) < 1e-4),
            "{:?}",
            collider.points
        );
    }
}

//! What must hold of every chain, whatever its footprint or line.

mod buildings;
mod ways;

use std::collections::HashMap;

use glam::{DVec2, DVec3};
use proptest::test_runner::{Config, RngSeed};

use super::{
    block::Block,
    model::Volume,
    probe::Probe,
    state::{Figure, Mark, Ruin, State},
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

fn colliders<'a>(blocks: impl IntoIterator<Item = &'a Block>) -> Vec<Volume> {
    blocks.into_iter().map(Block::collider).collect()
}

fn marks<'a>(state: &'a State, kind: &'a str) -> impl Iterator<Item = &'a Mark> {
    state
        .marks
        .iter()
        .filter(move |mark| mark.properties["kind"] == kind)
}

impl Mark {
    fn number(&self, key: &str) -> f64 {
        self.properties[key].as_f64().unwrap()
    }

    fn text(&self, key: &str) -> &str {
        self.properties[key].as_str().unwrap()
    }

    fn line(&self) -> &[DVec2] {
        let Figure::Line(line) = &self.figure else {
            panic!("{} is no line", self.properties)
        };
        line
    }
}

/// Evenly spaced. Each is checked to be made of sound volumes, and to stand inside the one before.
fn checked_chain(ruin: &mut dyn Ruin, count: u32) -> Vec<State> {
    let states =
        Vec::from_iter((0..count).map(|step| ruin.state(f64::from(step) / f64::from(count - 1))));
    states
        .iter()
        .flat_map(|state| state.standing.iter().chain(&state.rubble))
        .for_each(assert_closed_and_convex);
    for [before, after] in states.array_windows() {
        assert!(after.standing_volume() <= before.standing_volume() * (1.0 + 1e-6));
        let (volumes, mut random) = (colliders(&before.standing), Random::new(1));
        let probe = Probe::new(&volumes);
        for block in &after.standing {
            let (points, centre) = (
                block.points(),
                block.points().iter().sum::<DVec3>() / block.points().len() as f64,
            );
            let point = points[random.below(points.len())].lerp(centre, 0.02);
            // Blocks leave hairline cracks between them.
            assert!(
                !probe.crossings(point - 3e-3, point + 3e-3).is_empty(),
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
    let (volume, mut sides) = (block.collider(), HashMap::new());
    for &[a, b, c] in &volume.triangles {
        [[a, b], [b, c], [c, a]]
            .into_iter()
            .for_each(|side| *sides.entry(side).or_insert(0) += 1);
    }
    assert!(
        sides
            .iter()
            .all(|(&[a, b], &count)| count == 1 && sides.get(&[b, a]) == Some(&1))
    );
    assert!(block.volume() > 0.0, "{:?}", volume.points);
    for (normal, point) in volume.planes() {
        assert!(
            volume
                .points
                .iter()
                .all(|&at| normal.dot(at - point) < 1e-4),
            "{:?}",
            volume.points
        );
    }
}

//! The shape of stairs.

use glam::{DVec2, dvec2};

use super::{
    blueprint::{Role, Stairs},
    extrude::{Prism, horizontal_extrusion},
    plan::{Edge, Ring, rectangle},
};

const RISER: f64 = 0.19;
const MIN_TREAD: f64 = 0.1;
const THICKNESS: f64 = 0.15;
/// The gap on each side of the centre line between the flights, in metres.
const WELL: f64 = 0.04;
/// The length of the lower flight that stands on the floor, in metres.
const FOOT: f64 = 0.2;

impl Stairs {
    pub fn line(&self) -> Edge {
        Edge::between([self.from, self.to])
    }

    pub fn footprint(&self) -> Ring {
        self.line().rectangle(
            [0.0, self.line().length],
            [-self.width / 2.0, self.width / 2.0],
        )
    }

    /// The point where one stands before the first step.
    pub fn entry(&self) -> DVec2 {
        self.line().at(-0.25, 0.0)
    }

    /// The hole in the ceiling. It leaves a place for the foot of the next stairs.
    pub fn shaft(&self) -> Ring {
        let (line, half) = (self.line(), self.width / 2.0);
        let corners = [
            (FOOT, -half),
            (line.length, -half),
            (line.length, half),
            (0.0, half),
            (0.0, 0.0),
            (FOOT, 0.0),
        ];
        corners.map(|(along, depth)| line.at(along, depth)).to_vec()
    }

    pub(super) fn prisms(&self, level: f64, height: f64) -> [Prism; 3] {
        let (line, half, rise) = (self.line(), self.width / 2.0, height / 2.0);
        let run = line.length - half.min(0.35 * line.length);
        let steps = (rise / RISER).ceil().min((run / MIN_TREAD).floor());
        let step = dvec2(run, rise) / steps;
        let treads = (0..steps as u32).rev().map(f64::from).flat_map(|index| {
            [[1.0, 1.0], [0.0, 1.0]].map(|corner| (index + DVec2::from(corner)) * step)
        });
        let flight = |foot: &[DVec2]| {
            vec![
                foot.iter()
                    .copied()
                    .chain([dvec2(run, rise - THICKNESS)])
                    .chain(treads.clone())
                    .collect(),
            ]
        };
        let back = Edge::between([line.at(run, 0.0), self.from]);
        let landing = rectangle(dvec2(run, rise - THICKNESS), dvec2(line.length, rise));
        [
            Prism::new(
                Role::Stairs,
                flight(&[DVec2::ZERO, dvec2(FOOT, 0.0)]),
                horizontal_extrusion(line, level, [-half, -WELL]),
            ),
            Prism::new(
                Role::Stairs,
                vec![landing],
                horizontal_extrusion(line, level, [-half, half]),
            ),
            Prism::new(
                Role::Stairs,
                flight(&[dvec2(0.0, -THICKNESS)]),
                horizontal_extrusion(back, level + rise, [-half, -WELL]),
            ),
        ]
    }
}

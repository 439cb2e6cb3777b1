//! Compares each stage with a plain reference. The physics cases are in `sim::cases`.

mod broadphase;
mod narrowphase;
mod shaders;
mod stepping;

use glam::{DAffine3, DQuat, DVec3};

use super::GpuBackend;
use crate::{
    base::{
        material::CONCRETE,
        math::{MassProperties, Random},
    },
    gpu::test_device,
    mesh::Hull,
    model::{BodyId, Model, Piece, PieceId, Shape},
    sim::{Backend, Body, Settings},
};

const SETTINGS: Settings = Settings {
    step: 1.0 / 60.0,
    substeps: 4,
    length_scale: 1.0,
    impact_speed: 0.5,
    origin: DVec3::ZERO,
    sleep: false,
};

/// A model and its bodies.
struct TestScene {
    model: Model,
    bodies: Vec<(Body, Vec<PieceId>)>,
    settings: Settings,
}

impl TestScene {
    fn new() -> Self {
        Self {
            model: Model::new(vec![CONCRETE], DVec3::NEG_Y * 9.81, Some(0)),
            bodies: Vec::new(),
            settings: SETTINGS,
        }
    }

    /// One body of the shapes, each with its centre of mass at the given place.
    fn add(&mut self, shapes: impl IntoIterator<Item = (Shape, DVec3)>) -> &mut Body {
        let first = self.model.pieces.len();
        for (shape, centre) in shapes {
            let mass = match &shape {
                Shape::Facets(_) => unreachable!("test scenes have only solids"),
                Shape::Hulls(hulls) => hulls[0].mass_properties(CONCRETE.density),
                Shape::Sphere { radius } => {
                    let mass = CONCRETE.density * 4.19 * f64::from(*radius).powi(3);
                    let inertia = glam::DMat3::IDENTITY * 0.4 * mass * f64::from(*radius).powi(2);
                    MassProperties {
                        mass,
                        centre,
                        inertia,
                    }
                }
            };
            self.model.pieces.push(Piece {
                object: self.bodies.len() as u32,
                label: Default::default(),
                surface: Default::default(),
                material: 0,
                mass: MassProperties { centre, ..mass },
                shape,
                is_static: false,
                velocity: DVec3::ZERO,
                angular_velocity: DVec3::ZERO,
            });
        }
        let mass = MassProperties::combined(self.model.pieces[first..].iter().map(|p| p.mass));
        let body = Body::in_initial_pose(BodyId::new(self.bodies.len()), mass);
        let pieces = PieceId::all(self.model.pieces.len()).skip(first).collect();
        &mut self.bodies.push_mut((body, pieces)).0
    }

    /// Returns `None` where there is no adapter.
    fn start(&self) -> Option<GpuBackend> {
        Some(self.filled(GpuBackend::new(&test_device()?, &self.model, self.settings).unwrap()))
    }

    fn filled(&self, mut backend: GpuBackend) -> GpuBackend {
        let bodies: Vec<_> = self
            .bodies
            .iter()
            .map(|(body, pieces)| (*body, &pieces[..]))
            .collect();
        backend.set_bodies(&bodies).unwrap();
        backend
    }

    fn ids(&self) -> Vec<BodyId> {
        BodyId::all(self.bodies.len()).collect()
    }
}

fn hull_of(points: &[DVec3]) -> Shape {
    let mut hull = Hull::from_points(points).unwrap();
    hull.transform(&DAffine3::from_translation(
        -hull.mass_properties(1.0).centre,
    ));
    Shape::Hulls(vec![hull])
}

fn cuboid(size: DVec3) -> Shape {
    let corner = |i: u32| size * DVec3::from([1, 2, 4].map(|bit| f64::from(i & bit != 0)));
    hull_of(&(0..8).map(corner).collect::<Vec<_>>())
}

fn stone(random: &mut Random, radii: DVec3) -> Shape {
    let count = 6 + random.next_u64() % 27;
    hull_of(
        &(0..count)
            .map(|_| random.direction() * radii)
            .collect::<Vec<_>>(),
    )
}

fn any_rotation(random: &mut Random) -> DQuat {
    DQuat::from_axis_angle(random.direction(), random.unit() * std::f64::consts::TAU)
}

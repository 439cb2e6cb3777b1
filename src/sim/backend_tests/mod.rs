//! The stages of both back ends, against plain references and against each other. The physics cases
//! are in `sim::cases`.

mod ambient;
mod broadphase;
mod narrowphase;
mod stepping;
mod twins;

use std::collections::BTreeMap;

use glam::{DAffine3, DQuat, DVec3, dvec3};

use crate::{
    base::{
        material::CONCRETE,
        math::{MassProperties, Random},
    },
    gpu::test_device,
    mesh::Hull,
    model::{BodyId, Model, Piece, PieceId, Shape},
    sim::{Body, Damping, RigidSolver, Settings, cpu::CpuSolver, gpu::GpuSolver},
};

pub const SETTINGS: Settings = Settings {
    step: 1.0 / 60.0,
    substeps: 4,
    length_scale: 1.0,
    impact_speed: 0.5,
    origin: DVec3::ZERO,
    sleep: false,
    damping: Damping::NONE,
};

/// The results of the coming step's stages. Hulls are named by their numbers, the lower first.
pub trait Inspect: RigidSolver {
    /// The hulls whose AABBs overlap.
    fn pairs(&mut self) -> Vec<[u32; 2]>;

    /// Each contact's colour.
    fn colours(&mut self) -> BTreeMap<[u32; 2], u32>;

    fn recolour(&mut self, _: &BTreeMap<[u32; 2], u32>) {
        unreachable!("only the CPU back end takes another's colours");
    }
}

/// A model and its bodies.
pub struct TestScene {
    pub model: Model,
    pub bodies: Vec<(Body, Vec<PieceId>)>,
    pub settings: Settings,
}

impl TestScene {
    pub fn new() -> Self {
        Self {
            model: Model::new(vec![CONCRETE], DVec3::NEG_Y * 9.81, Some(0)),
            bodies: Vec::new(),
            settings: SETTINGS,
        }
    }

    /// One body of the shapes, each with its centre of mass at the given place.
    pub fn add(&mut self, shapes: impl IntoIterator<Item = (Shape, DVec3)>) -> &mut Body {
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
        self.add_pieces_from(first)
    }

    fn add_last_piece(&mut self) -> &mut Body {
        self.add_pieces_from(self.model.pieces.len() - 1)
    }

    fn add_pieces_from(&mut self, first: usize) -> &mut Body {
        let mass = MassProperties::combined(self.model.pieces[first..].iter().map(|p| p.mass));
        let body = Body::in_initial_pose(BodyId::new(self.bodies.len()), mass);
        let pieces = PieceId::all(self.model.pieces.len()).skip(first).collect();
        &mut self.bodies.push_mut((body, pieces)).0
    }

    /// The CPU back end, and then the GPU one where there is an adapter.
    fn backends(&self) -> Vec<Box<dyn Inspect>> {
        let cpu = self.filled(CpuSolver::new(&self.model, self.settings));
        let gpu = test_device().map(|device| -> Box<dyn Inspect> {
            Box::new(self.filled(GpuSolver::new(&device, &self.model, self.settings).unwrap()))
        });
        [Box::new(cpu) as _].into_iter().chain(gpu).collect()
    }

    fn margin(&self) -> f32 {
        super::rules::World::new(&self.model, &self.settings).margin
    }

    pub fn filled<B: RigidSolver>(&self, mut rigid: B) -> B {
        let bodies: Vec<_> = self
            .bodies
            .iter()
            .map(|(body, pieces)| (*body, &pieces[..]))
            .collect();
        rigid.set_bodies(&bodies).unwrap();
        rigid
    }

    pub fn ids(&self) -> Vec<BodyId> {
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

pub fn cuboid(size: DVec3) -> Shape {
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

fn any_shape(random: &mut Random) -> Shape {
    let size = random.in_box(DVec3::splat(0.3), DVec3::ONE);
    match random.next_u64() % 6 {
        0 => Shape::Sphere {
            radius: size.x as f32 / 2.0,
        },
        1 => cuboid(size),
        2 => cuboid(size * dvec3(3.0, 0.05, 2.0)),
        3 => {
            let rim = |i: u32| DQuat::from_rotation_y(f64::from(i / 2) * 0.39) * DVec3::X * size.x;
            hull_of(
                &(0..32)
                    .map(|i| rim(i) + DVec3::Y * f64::from(i % 2))
                    .collect::<Vec<_>>(),
            )
        }
        _ => stone(random, size),
    }
}

/// Stones that fall into a heap under a slab, and a tray whose many contacts cannot be coloured.
pub fn heap(side: u32) -> TestScene {
    let (mut scene, mut random) = (TestScene::new(), Random::new(7));
    for index in 0..side * side * 4 {
        let cell = [index % side, index / (side * side), index / side % side];
        let centre = DVec3::from(cell.map(f64::from)) * 0.9 + 0.55;
        scene
            .add([(stone(&mut random, DVec3::splat(0.45)), centre)])
            .reports_impacts = true;
    }
    let width = f64::from(side) * 0.9;
    scene.add([(
        cuboid(dvec3(width, 0.3, width)),
        dvec3(width / 2.0, 4.0, width / 2.0),
    )]);
    // The slab may come to lie on only a few stones, but a tray touches all of its cubes.
    scene.add([(cuboid(dvec3(6.0, 0.3, 6.0)), dvec3(-20.0, 0.15, 0.0))]);
    for index in 0..36 {
        let [x, z] = [index % 6, index / 6].map(|cell| f64::from(cell) - 2.5);
        scene.add([(cuboid(DVec3::splat(0.8)), dvec3(x - 20.0, 0.7, z))]);
    }
    scene
}

//! Random bodies thrown about a closed room, against what must hold whatever they do.

use std::ops::Range;

use glam::{DQuat, DVec3, dvec3};

use super::{
    Check, assert_passes,
    scene::{CaseRun, CaseScene, FPS, G},
};
use crate::{
    base::{error::Result, fuzz_rounds, material::Material, math::Random},
    gpu::test_device,
    mesh::{
        Bounds,
        soup::{Mesh, Vertex},
    },
    model::{Behaviour, Piece, PieceId},
    sim::Processor,
};

const CPU_SCENES: u64 = 24;
const GPU_SCENES: u64 = 4;
/// The bodies start in the cells of a cubic grid that fills the room.
const CELLS_PER_SIDE: u32 = 3;
const CELL: f64 = 2.2;
const HALF_ROOM: f64 = CELL * CELLS_PER_SIDE as f64 / 2.0;
const WALL_THICKNESS: f64 = 0.005;
const MAX_SECONDS: f64 = 60.0;

const MASSES: Range<f64> = 0.1..1000.0;
const SPEEDS: Range<f64> = 1.0..300.0;
const SPINS: Range<f64> = 0.1..100.0;

/// The energy may rise by what lifts all bodies this many metres, and by this fraction.
const LIFT_ALLOWANCE: f64 = 0.001;
const ENERGY_TOLERANCE: f64 = 0.01;

#[test]
fn on_the_cpu() {
    throw_all(CPU_SCENES, &Processor::Cpu);
}

#[test]
fn on_the_gpu() {
    if let Some(device) = test_device() {
        throw_all(GPU_SCENES, &Processor::Gpu(device));
    }
}

fn throw_all(scenes: u64, processor: &Processor) {
    for seed in 0..fuzz_rounds(scenes) {
        assert_passes(throw(seed, processor).map(Vec::from));
    }
}

fn throw(seed: u64, processor: &Processor) -> Result<[Check; 3]> {
    let scene = random_scene(seed)?;
    let bodies =
        Vec::from_iter(PieceId::enumerate(&scene.model.pieces).filter(|entry| !entry.1.is_static));
    let weight = G * bodies.iter().map(|entry| entry.1.mass.mass).sum::<f64>();
    let energy = |run: &CaseRun| -> f64 {
        let of_body = |&(id, piece): &(PieceId, &Piece)| {
            let motion = run.motion(id);
            piece.mass.kinetic_energy(&motion)
                + piece.mass.mass * G * (motion.position.y + HALF_ROOM)
        };
        bodies.iter().map(of_body).sum()
    };
    let mut run = scene.start(processor)?;
    let (mut lowest, mut rise, mut farthest) = (energy(&run), 0.0_f64, 0.0_f64);
    let ids = run.simulation.state.clusters.ids();
    while run.simulation.awake_bodies()? > 0 && run.simulation.time() < MAX_SECONDS {
        run.advance(1.0 / FPS)?;
        let tolerance = ENERGY_TOLERANCE * lowest + LIFT_ALLOWANCE * weight;
        rise = rise.max((energy(&run) - lowest) / tolerance);
        // Pushing out of a penetration gives back the height that it took.
        let contacts = run.simulation.rigid_solver().contacts(&ids)?;
        let depth = contacts
            .iter()
            .map(|contact| -contact.gap)
            .fold(0.0, f64::max);
        lowest = lowest.min(energy(&run) + depth * weight);
        let reach = |entry: &(PieceId, _)| run.motion(entry.0).position.abs().max_element();
        farthest = bodies.iter().map(reach).fold(farthest, f64::max);
    }
    let seconds = run.simulation.time().round();
    Ok([
        Check::at_most(
            format!("scene {seed}: rise in energy, over the tolerance"),
            rise,
            1.0,
        ),
        Check::at_most(
            format!("scene {seed}: farthest centre (m)"),
            farthest,
            HALF_ROOM + WALL_THICKNESS,
        ),
        Check::count(
            format!("scene {seed}: bodies awake after {seconds} s"),
            run.simulation.awake_bodies()?,
            0,
        ),
    ])
}

fn log_uniform(random: &mut Random, range: Range<f64>) -> f64 {
    range.start * (range.end / range.start).powf(random.unit())
}

fn random_scene(seed: u64) -> Result<CaseScene> {
    let (mut scene, mut random) = (CaseScene::new(), Random::named(seed, "random scene"));
    scene.model.ground = None;
    add_room(&mut scene, seed.is_multiple_of(2))?;
    for cell in 0..CELLS_PER_SIDE.pow(3) {
        let indices =
            [0, 1, 2].map(|axis| f64::from(cell / CELLS_PER_SIDE.pow(axis) % CELLS_PER_SIDE));
        add_body(
            &mut scene,
            (DVec3::from(indices) + 0.5) * CELL - HALF_ROOM,
            &mut random,
        )?;
        let (id, model) = (scene.last_piece(), &mut scene.model);
        let factor = log_uniform(&mut random, MASSES) / model.piece(id).mass.mass;
        let material = model.own_material(id);
        *material = Material {
            density: material.density * factor,
            friction: 0.2 + 0.8 * random.unit(),
            rolling_friction: 0.02 + 0.2 * random.unit(),
            restitution: 0.8 * random.unit().powi(2),
            ..*material
        };
        let piece = &mut model.pieces[id];
        (piece.mass.mass, piece.mass.inertia) =
            (piece.mass.mass * factor, piece.mass.inertia * factor);
        piece.velocity = random.direction() * log_uniform(&mut random, SPEEDS);
        piece.angular_velocity = random.direction() * log_uniform(&mut random, SPINS);
    }
    Ok(scene)
}

/// A foil, a rod, a block, a ball or a lump.
fn add_body(scene: &mut CaseScene, place: DVec3, random: &mut Random) -> Result<()> {
    let rotation =
        DQuat::from_axis_angle(random.direction(), std::f64::consts::TAU * random.unit());
    let size = random.in_box(DVec3::splat(0.2), DVec3::ONE);
    let thin = log_uniform(random, 0.001..0.03);
    match random.next_u64() % 5 {
        0 => scene
            .rotated_block(size.with_y(thin), rotation, place)
            .map(drop),
        1 => scene
            .rotated_block(dvec3(2.0 * size.x, 3.0 * thin, 3.0 * thin), rotation, place)
            .map(drop),
        2 => scene.rotated_block(size, rotation, place).map(drop),
        3 => scene
            .ball(size.x / 2.0, place, &Behaviour::default())
            .map(drop),
        _ => {
            let points = Vec::from_iter((0..12).map(|_| random.direction() * size / 2.0));
            scene.hull(&points, place).map(drop)
        }
    }
}

/// The walls are thin slabs, or else triangles.
fn add_room(scene: &mut CaseScene, is_of_slabs: bool) -> Result<()> {
    let mut mesh = Mesh::unnamed();
    mesh.positions
        .extend(Bounds::of([DVec3::ZERO]).grown(HALF_ROOM).corners());
    for (axis, side) in (0..3).flat_map(|axis| [(axis, 0), (axis, 1)]) {
        let normal = DVec3::AXES[axis] * (2.0 * f64::from(side) - 1.0);
        if is_of_slabs {
            let size =
                (DVec3::ONE - normal.abs()) * 2.1 * HALF_ROOM + normal.abs() * WALL_THICKNESS;
            scene
                .block(size, normal * (HALF_ROOM + WALL_THICKNESS / 2.0))?
                .is_static = true;
        }
        let [u, v] = [1, 2].map(|next| 1 << ((axis + next) % 3));
        let corner = |offset: u32| Vertex {
            position: side << axis | offset,
            ..Vertex::default()
        };
        mesh.add_polygon(&[0, u, u | v, v].map(corner), 0, 0);
    }
    if is_of_slabs {
        Ok(())
    } else {
        scene.triangle_collider(&mesh)
    }
}

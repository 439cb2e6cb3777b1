//! Bodies that must stand, come to rest and bear loads.

use glam::{DQuat, DVec3, dvec3};

use super::{
    Check,
    scene::{CaseRun, CaseScene, FPS, G},
};
use crate::{
    base::{
        error::Result,
        material::{CONCRETE, Material},
    },
    fracture::Pattern,
    mesh::Solid,
    model::{Behaviour, PieceId},
    sim::Processor,
};

pub fn stack(processor: &Processor) -> Result<Vec<Check>> {
    stands_and_weighs(stacked(1.0, DVec3::ZERO)?, 0.03, processor)
}

pub fn pyramid(processor: &Processor) -> Result<Vec<Check>> {
    let mut scene = CaseScene::new();
    for row in 0..30 {
        for place in 0..30 - row {
            let x = 1.05 * (f64::from(place) + f64::from(row) / 2.0);
            scene.block(DVec3::ONE, dvec3(x, f64::from(row) + 0.5, 0.0))?;
        }
    }
    stands_and_weighs(scene, 0.08, processor)
}

/// Checks rows of 1 m cubes that touch only the rows above and below.
fn stands_and_weighs(mut scene: CaseScene, most: f64, processor: &Processor) -> Result<Vec<Check>> {
    scene.sleep = false;
    let mut run = scene.start(processor)?;
    let travel = run.peak(10.0, CaseRun::farthest_travel)?;
    let (mut weight, mut reaction) = (0.0, 0.0);
    for (piece, impulse) in scene.model.pieces.iter().zip(&run.frame.impulses) {
        // Alternating signs cancel what two rows do to each other, and leave the ground's reaction.
        let sign = (-1.0_f64).powi(piece.mass.centre.y as i32);
        reaction += sign * f64::from(impulse.total) * FPS;
        weight += piece.mass.mass * G;
    }
    Ok(vec![
        Check::at_most("farthest travel (m)", travel, most),
        Check::near("ground reaction (N)", reaction, weight, 1.0),
    ])
}

pub fn scaled_stacks(processor: &Processor) -> Result<Vec<Check>> {
    let stands = |(scale, distance): (f64, f64)| {
        let scene = stacked(scale, dvec3(0.8, 0.0, 0.6) * distance)?;
        let travel = scene
            .start(processor)?
            .peak(3.0, CaseRun::farthest_travel)?;
        let what = format!("travel of {scale} m cubes {distance} m from the origin (m)");
        Ok(Check::at_most(what, travel, 0.03 * scale))
    };
    [(0.01, 0.0), (100.0, 0.0), (1.0, 1e4)]
        .into_iter()
        .map(stands)
        .collect()
}

fn stacked(scale: f64, foot: DVec3) -> Result<CaseScene> {
    let mut scene = CaseScene::new();
    for level in 0..10 {
        let height = (f64::from(level) + 0.5) * scale;
        scene.block(DVec3::splat(scale), foot + DVec3::Y * height)?;
    }
    Ok(scene)
}

pub fn thin_shard(processor: &Processor) -> Result<Vec<Check>> {
    let mut scene = CaseScene::new();
    scene.sleep = false;
    let rotation = DQuat::from_scaled_axis(dvec3(0.4, 0.2, 0.9));
    scene.rotated_block(dvec3(1.0, 0.05, 0.05), rotation, DVec3::Y * 1.5)?;
    scene.rotated_block(dvec3(1.0, 0.05, 0.6), rotation, dvec3(0.0, 1.5, 5.0))?;
    let mut run = scene.start(processor)?;
    run.advance(3.0)?;
    let angular_speed = |run: &CaseRun| {
        run.motion(PieceId(0))
            .angular_velocity
            .length()
            .max(run.motion(PieceId(1)).angular_velocity.length())
    };
    Ok(vec![
        Check::at_most("speed (m/s)", run.peak(0.25, CaseRun::top_speed)?, 0.001),
        Check::at_most("spin (rad/s)", run.peak(0.25, angular_speed)?, 0.01),
        Check::near(
            "height of the rod (m)",
            run.motion(PieceId(0)).position.y,
            0.025,
            5.0,
        ),
        Check::near(
            "height of the plate (m)",
            run.motion(PieceId(1)).position.y,
            0.025,
            5.0,
        ),
    ])
}

pub fn sleeping_pile(processor: &Processor) -> Result<Vec<Check>> {
    let mut scene = CaseScene::new();
    scene.rubble(20, 5, 0.5)?;
    scene.block(DVec3::splat(0.5), dvec3(-12.0, 0.25, 0.0))?;
    let (mut run, missile) = (scene.start(processor)?, scene.last_piece());
    let mut seconds = 0.0;
    while run.simulation.awake_bodies()? > 0 && seconds < 15.0 {
        run.advance(0.5)?;
        seconds += 0.5;
    }
    let awake = run.simulation.awake_bodies()?;
    let before: Vec<DVec3> = PieceId::all(missile.index())
        .map(|piece| run.travel(piece))
        .collect();
    run.simulation.throw(missile, dvec3(15.0, 3.5, 0.0))?;
    run.advance(1.0)?;
    let moved =
        PieceId::all(missile.index()).filter(|&id| run.travel(id).distance(before[id]) > 0.05);
    Ok(vec![
        Check::count(format!("pieces awake after {seconds} s"), awake, 0),
        Check::at_least("pieces moved by the throw", moved.count() as f64, 1.0),
    ])
}

pub fn slab_on_cubes(processor: &Processor) -> Result<Vec<Check>> {
    let mut scene = CaseScene::new();
    add_slab_on_cubes(&mut scene, 0.0)?;
    let mut run = scene.start(processor)?;
    let travel = run.peak(3.0, CaseRun::farthest_travel)?;
    Ok(vec![Check::at_most(
        "farthest sinking or sliding (m)",
        travel,
        0.05,
    )])
}

/// Mass scaling solves squeezed bodies as heavier than they are, which must not slow a fall.
pub fn falling_slabs_on_cubes(processor: &Processor) -> Result<Vec<Check>> {
    let mut scene = CaseScene::new();
    for floor in [100.0, 101.2, 102.4] {
        add_slab_on_cubes(&mut scene, floor)?;
    }
    let mut run = scene.start(processor)?;
    run.advance(2.0)?;
    let speeds = run.pieces().map(|piece| -run.motion(piece).velocity.y);
    let slowest = speeds.fold(f64::MAX, f64::min);
    Ok(vec![Check::near(
        "least speed after 2 s (m/s)",
        slowest,
        2.0 * G,
        1.0,
    )])
}

fn add_slab_on_cubes(scene: &mut CaseScene, floor: f64) -> Result<()> {
    scene.block(dvec3(10.0, 1.0, 10.0), DVec3::Y * (floor + 0.7))?;
    for cube in 0..9 {
        let [x, z] = [cube % 3, cube / 3].map(|place| 4.0 * f64::from(place - 1));
        scene.block(DVec3::splat(0.2), dvec3(x, floor + 0.1, z))?;
    }
    Ok(())
}

pub fn block_on_rubble(processor: &Processor) -> Result<Vec<Check>> {
    let mut scene = CaseScene::of(Material {
        restitution: 0.0,
        tensile: 1e15,
        shear: 1e15,
        compressive: 1e15,
        ..CONCRETE
    });
    // The rubble settles while the block falls.
    let (size, drop) = (dvec3(5.0, 4.0, 5.0), 15.0 * 15.0 / (2.0 * G));
    let grid = Pattern::Grid {
        cells: [14, 11, 14],
    };
    let start = DVec3::Y * (0.7 + drop + size.y / 2.0);
    scene.cut(
        &Solid::cuboid(size),
        (grid, 1),
        start,
        &Behaviour::default(),
    )?;
    scene.rubble(12, 2, 0.5)?;
    let mut run = scene.start(processor)?;
    let block = |run: &CaseRun| run.frame.clusters[0].motion;
    let (mut landing, mut rebound, mut lowest) = (0.0_f64, 0.0_f64, f64::MAX);
    run.watch(2.5, |run| {
        landing = landing.max(-block(run).velocity.y);
        rebound = rebound.max(block(run).velocity.y);
        lowest = lowest.min(block(run).position.y - size.y / 2.0);
    })?;
    Ok(vec![
        Check::near("landing speed (m/s)", landing, 15.0, 5.0),
        Check::at_most("rebound (m/s)", rebound, 1.5),
        Check::at_least("least height of its underside (m)", lowest, 0.2),
    ])
}

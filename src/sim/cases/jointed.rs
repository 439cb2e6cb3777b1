//! Joints, and kinematic objects.

use std::f64::consts::{FRAC_PI_6, TAU};

use glam::{DVec3, dvec3};

use super::{
    Check,
    scene::{CaseRun, CaseScene, FPS, G, anchored},
};
use crate::{
    base::error::Result,
    fracture::Pattern,
    mesh::Solid,
    model::{
        Behaviour,
        JointKind::{self, *},
        JointParameter::{self, *},
        PieceId,
    },
    sim::Processor,
};

const PIVOT: DVec3 = dvec3(0.0, 10.0, 0.0);
/// The mass of the block that `arm` adds.
const MASS: f64 = 2400.0 * 0.1 * 0.2 * 0.3;

/// A small block whose centre lies at `offset` from the pivot.
fn arm(mut scene: CaseScene, offset: DVec3) -> Result<CaseScene> {
    scene.block(dvec3(0.1, 0.2, 0.3), PIVOT + offset)?;
    Ok(scene)
}

fn on_pivot(
    scene: CaseScene,
    kind: JointKind,
    offset: DVec3,
    parameters: &[(JointParameter, f64)],
) -> Result<CaseScene> {
    let mut scene = arm(scene, offset)?;
    scene.joint(kind, (PieceId(0), None), [PIVOT; 2], parameters);
    Ok(scene)
}

/// The period of a measure that swings about zero, from its rising crossings.
fn period(run: &mut CaseRun, seconds: f64, measure: impl Fn(&CaseRun) -> f64) -> Result<f64> {
    let (mut last, mut frame, mut crossings) = (measure(run), 0.0, Vec::new());
    run.watch(seconds, |run| {
        let now = measure(run);
        crossings.extend((last < 0.0 && now >= 0.0).then(|| (frame + last / (last - now)) / FPS));
        (last, frame) = (now, frame + 1.0);
    })?;
    Ok(crossings
        .first()
        .zip(crossings.last())
        .map_or(0.0, |(first, last)| {
            (last - first) / (crossings.len() - 1) as f64
        }))
}

pub fn breaking_joint(processor: &Processor) -> Result<Vec<Check>> {
    let mut checks = Vec::new();
    for (substeps, (share, breaks)) in [2, 4, 16]
        .into_iter()
        .flat_map(|n| [(n, (1.02, 0)), (n, (0.98, 1))])
    {
        let mut scene = on_pivot(
            CaseScene::new(),
            Point,
            DVec3::NEG_Y,
            &[(BreakForce, share * MASS * G)],
        )?;
        scene.substeps = Some(substeps);
        let mut run = scene.start(processor)?;
        run.advance(1.0)?;
        let what = format!("breaks at a limit of {share} weights and {substeps} substeps");
        checks.push(Check::count(
            what,
            usize::from(run.frame.joints[0].broken && run.travel(PieceId(0)).y < -1.0),
            breaks,
        ));
    }
    Ok(checks)
}

pub fn keyed_joint(processor: &Processor) -> Result<Vec<Check>> {
    let mut scene = arm(CaseScene::new(), DVec3::X)?;
    scene.block(DVec3::splat(0.5), PIVOT)?;
    scene.animate([PIVOT, PIVOT + dvec3(6.0, 2.0, 0.0)], DVec3::Y * 270.0, 2.0);
    scene.joint(
        Weld,
        (PieceId(0), Some(PieceId(1))),
        [PIVOT + DVec3::X * 0.5; 2],
        &[],
    );
    let mut run = scene.start(processor)?;
    let lag = |run: &CaseRun| {
        run.motion(PieceId(0))
            .position
            .distance(run.motion(PieceId(1)).of_part(DVec3::X).position)
    };
    Ok(vec![
        Check::at_most("greatest lag (m)", run.peak(3.0, lag)?, 0.01),
        Check::at_most(
            "miss of the last key (m)",
            run.motion(PieceId(0))
                .position
                .distance(PIVOT + dvec3(6.0, 2.0, 1.0)),
            0.002,
        ),
    ])
}

pub fn pendulum(processor: &Processor) -> Result<Vec<Check>> {
    let mut scene = CaseScene::new();
    let (x, y) = 5_f64.to_radians().sin_cos();
    scene.steel_ball(0.05, PIVOT + dvec3(x, -y, 0.0), DVec3::ZERO)?;
    scene.joint(Point, (PieceId(0), None), [PIVOT; 2], &[]);
    let (mut run, side) = (scene.start(processor)?, |run: &CaseRun| {
        run.motion(PieceId(0)).position.x
    });
    Ok(vec![
        Check::near("period (s)", period(&mut run, 8.0, side)?, 2.007, 1.0),
        Check::near("swing after 8 s (m)", run.peak(2.0, side)?, x, 3.0),
    ])
}

pub fn hinge(processor: &Processor) -> Result<Vec<Check>> {
    let angle = |parameters: &[(JointParameter, f64)], seconds: f64| {
        let scene = on_pivot(CaseScene::new(), Hinge, dvec3(1.0, 0.0, 0.4), parameters)?;
        let mut run = scene.start(processor)?;
        run.advance(seconds).map(|()| {
            (run.motion(PieceId(0)).position - PIVOT)
                .truncate()
                .to_angle()
        })
    };
    let moment = MASS * G;
    Ok(vec![
        Check::near(
            "angle at its lower limit",
            angle(&[(Lower, -FRAC_PI_6)], 2.0)?,
            -FRAC_PI_6,
            2.0,
        ),
        Check::near(
            "angle that a motor turns in 2 s",
            angle(&[(MotorSpeed, 0.5)], 2.0)?,
            1.0,
            2.0,
        ),
        Check::at_most(
            "angle with a motor too weak",
            angle(&[(MotorSpeed, 0.5), (MotorStrength, 0.8 * moment)], 0.5)?,
            -0.1,
        ),
        Check::near(
            "sag on a spring",
            angle(&[(Stiffness, 10.0 * moment), (Damping, 2.0 * moment)], 2.0)?,
            -0.0995,
            2.0,
        ),
    ])
}

pub fn slider(processor: &Processor) -> Result<Vec<Check>> {
    let mut scene = on_pivot(CaseScene::new(), Slider, DVec3::X, &[(Upper, 1.5)])?;
    scene.model.joints[0].axis = dvec3(0.0, -0.6, 0.8);
    let mut run = scene.start(processor)?;
    run.advance(0.5)?;
    let early = run.travel(PieceId(0)).length();
    run.advance(1.0)?;
    Ok(vec![
        Check::near("slide in 0.5 s (m)", early, 0.6 * G / 8.0, 2.0),
        Check::at_most(
            "miss of its stop (m)",
            run.travel(PieceId(0)).distance(dvec3(0.0, -0.9, 1.2)),
            0.005,
        ),
    ])
}

pub fn cone_twist(processor: &Processor) -> Result<Vec<Check>> {
    let limits = [
        (Swing, FRAC_PI_6),
        (Lower, -0.2),
        (Upper, 0.2),
        (Damping, 20.0),
    ];
    let scene = on_pivot(CaseScene::new(), ConeTwist, dvec3(0.1, 0.0, 1.0), &limits)?;
    let mut run = scene.start(processor)?;
    run.advance(3.0)?;
    let rotation = run.motion(PieceId(0)).rotation;
    Ok(vec![
        Check::near(
            "swing",
            (rotation * DVec3::Z).angle_between(DVec3::Z),
            FRAC_PI_6,
            3.0,
        ),
        Check::near("twist", 2.0 * (rotation.z / rotation.w).atan(), -0.2, 5.0),
    ])
}

pub fn weld(processor: &Processor) -> Result<Vec<Check>> {
    let offset = dvec3(1.0, 0.3, -0.5);
    let scene = on_pivot(CaseScene::new(), Weld, offset, &[])?;
    let weak = on_pivot(CaseScene::new(), Weld, offset, &[(BreakTorque, MASS * G)])?;
    let (mut run, mut breaking) = (scene.start(processor)?, weak.start(processor)?);
    run.advance(2.0)?;
    breaking.advance(1.0)?;
    let (load, lift) = (run.frame.joints[0], DVec3::Y * MASS * G);
    Ok(vec![
        Check::at_most("sag (m)", run.farthest_travel(), 0.002),
        Check::at_most(
            "error of its force (%)",
            100.0 * load.force.as_dvec3().distance(lift) / lift.y,
            1.0,
        ),
        Check::at_most(
            "error of its torque (%)",
            100.0 * load.torque.as_dvec3().distance(offset.cross(lift)) / lift.y,
            1.0,
        ),
        Check::at_least("fall from a weak one (m)", breaking.farthest_travel(), 4.0),
    ])
}

pub fn spring(processor: &Processor) -> Result<Vec<Check>> {
    let hung = |parameters: &[(JointParameter, f64)]| -> Result<CaseScene> {
        let mut scene = arm(CaseScene::new(), DVec3::NEG_Y)?;
        scene.joint(
            Spring,
            (PieceId(0), None),
            [PIVOT - DVec3::Y, PIVOT],
            parameters,
        );
        Ok(scene)
    };
    let (stiffness, sag) = (MASS * TAU * TAU, G / (TAU * TAU));
    let (free, torn) = (
        hung(&[(Stiffness, stiffness)])?,
        hung(&[(Stiffness, stiffness), (BreakDistance, 1.5 * sag)])?,
    );
    let period = period(&mut free.start(processor)?, 4.0, |run| {
        run.travel(PieceId(0)).y + sag
    })?;
    Ok(vec![
        Check::near("period (s)", period, 1.0, 1.0),
        Check::at_least(
            "fall from one that tears (m)",
            torn.start(processor)?.peak(1.0, CaseRun::farthest_travel)?,
            2.0,
        ),
    ])
}

/// The rope has 1 m of slack or a little more, so that the jerk comes in different substeps.
pub fn rope(processor: &Processor) -> Result<Vec<Check>> {
    let fall = |slack: f64, weights: f64| {
        let mut scene = arm(CaseScene::new(), DVec3::NEG_Y)?;
        scene.joint(
            Rope,
            (PieceId(0), None),
            [PIVOT - DVec3::Y, PIVOT],
            &[(Length, 1.0 + slack), (BreakForce, weights * MASS * G)],
        );
        scene.start(processor)?.peak(1.2, CaseRun::farthest_travel)
    };
    let mut checks = vec![Check::near(
        "fall on a strong rope (m)",
        fall(1.0, 1e3)?,
        1.0,
        1.0,
    )];
    for slack in [1.0, 1.016, 1.032, 1.048] {
        checks.push(Check::at_least(
            "fall on one that the jerk snaps (m)",
            fall(slack, 5.0)?,
            2.0,
        ));
    }
    Ok(checks)
}

/// A slab of 50,000 pieces lies on the ground with one edge, and hangs from a rope at the other.
pub fn jointed_cluster(processor: &Processor) -> Result<Vec<Check>> {
    let mut scene = CaseScene::new();
    let (size, grid) = (
        dvec3(10.0, 1.0, 5.0),
        Pattern::Grid {
            cells: [100, 10, 50],
        },
    );
    scene.cut(
        &Solid::cuboid(size),
        (grid, 1),
        DVec3::Y * 1.0,
        &Behaviour::default(),
    )?;
    let end = dvec3(4.95, 1.45, 0.0);
    let piece = PieceId(99 + 9 * 100 + 25 * 1000);
    scene
        .model
        .bonds
        .iter_mut()
        .for_each(|bond| bond.material = bond.material.strengthened(100.0));
    scene
        .block(dvec3(0.2, 0.5, 5.0), dvec3(-4.95, 0.25, 0.0))?
        .is_static = true;
    scene.joint(Rope, (piece, None), [end, end + DVec3::Y * 5.0], &[]);
    let mut run = scene.start(processor)?;
    let travel = run.peak(1.0, |run| run.travel(piece).length())?;
    Ok(vec![
        Check::at_most("travel (m)", travel, 0.01),
        Check::near(
            "force in the rope (N)",
            run.frame.joints[0].force.y.into(),
            0.5 * 2400.0 * G * size.element_product(),
            3.0,
        ),
        Check::count("broken bonds", run.broken_bonds, 0),
    ])
}

pub fn keyed_ram(processor: &Processor) -> Result<Vec<Check>> {
    let mut scene = CaseScene::new();
    let (wall, middle) = (Solid::cuboid(dvec3(4.0, 3.0, 0.2)), DVec3::Y * 1.5);
    scene.cut(
        &wall,
        (Pattern::Voronoi { pieces: 200 }, 1),
        middle,
        &anchored(),
    )?;
    let ram = scene.steel_ball(0.4, middle - DVec3::Z, DVec3::ZERO)?;
    scene.animate(
        [middle - DVec3::Z, middle + DVec3::Z * 3.0],
        DVec3::ZERO,
        0.5,
    );
    let mut run = scene.start(processor)?;
    let fastest = run.peak(0.75, CaseRun::top_speed)?;
    let in_the_way = PieceId::all(ram.index())
        .filter(|&piece| scene.model.piece(piece).mass.centre.distance(middle) < 0.3);
    Ok(vec![
        Check::at_most(
            "miss of the last key (m)",
            run.travel(ram).distance(DVec3::Z * 4.0),
            1e-9,
        ),
        Check::count(
            "pieces left in its way",
            in_the_way
                .filter(|&piece| run.travel(piece).length() < 0.5)
                .count(),
            0,
        ),
        Check::at_most("top speed (m/s)", fastest, 20.0),
    ])
}

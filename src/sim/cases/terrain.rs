//! Static meshes that collide as triangles.

use glam::{DVec3, dvec3};

use super::{
    Check,
    scene::{CaseRun, CaseScene},
};
use crate::{
    base::error::Result,
    mesh::soup::{Mesh, Vertex},
    model::PieceId,
    sim::Processor,
};

/// A height field 16 m square, in squares of 0.4 m. Every other square is wound the wrong way.
fn field(mut scene: CaseScene, height: impl Fn(f64) -> f64) -> Result<CaseScene> {
    const SIDE: u32 = 41;
    let mut mesh = Mesh::unnamed();
    for index in 0..SIDE * SIDE {
        let [x, z] = [index % SIDE, index / SIDE].map(|line| 0.4 * f64::from(line) - 8.0);
        mesh.positions.push(dvec3(x, height(x), z));
    }
    for corner in (0..SIDE * (SIDE - 1)).filter(|corner| corner % SIDE < SIDE - 1) {
        let order = if corner % 2 == 0 {
            [0, SIDE, SIDE + 1, 1]
        } else {
            [0, 1, SIDE + 1, SIDE]
        };
        mesh.add_polygon(
            &order.map(|step| Vertex {
                position: corner + step,
                ..Vertex::default()
            }),
            0,
            0,
        );
    }
    scene.model.ground = None;
    scene.triangle_collider(&mesh)?;
    Ok(scene)
}

/// The answers are those of the endless ground.
pub fn sliding_over_triangles(processor: &Processor) -> Result<Vec<Check>> {
    let mut scene = field(
        CaseScene::with_friction(0.3).without_rolling_friction(),
        |_| 0.0,
    )?;
    let heading = dvec3(0.96, 0.0, 0.28);
    scene.block(DVec3::ONE, dvec3(-6.0, 0.5, -4.0))?.velocity = heading * 5.0;
    scene
        .block(dvec3(0.3, 0.1, 0.3), dvec3(-6.0, 0.05, -1.0))?
        .velocity = heading * 5.0;
    let ball = scene.steel_ball(0.2, dvec3(-7.0, 0.2, 2.0), heading * 7.0)?;
    let mut run = scene.start(processor)?;
    let hop = run.peak(2.0, |run| {
        (1..=ball.0)
            .map(PieceId)
            .map(|piece| run.travel(piece).y.abs())
            .fold(0.0, f64::max)
    })?;
    Ok(vec![
        Check::near(
            "slide of a large block (m)",
            run.travel(PieceId(1)).length(),
            4.247,
            2.0,
        ),
        Check::near(
            "slide of a small block (m)",
            run.travel(PieceId(2)).length(),
            4.247,
            2.0,
        ),
        Check::near(
            "speed of a ball (m/s)",
            run.motion(ball).velocity.length(),
            5.0,
            2.0,
        ),
        Check::at_most("highest hop (m)", hop, 0.005),
    ])
}

/// A hull would fill the valley.
pub fn rubble_in_valley(processor: &Processor) -> Result<Vec<Check>> {
    let height = |x: f64| 0.5 * x.abs() - 8.0;
    let mut scene = field(CaseScene::new(), height)?;
    scene.rubble(5, 4, 0.5)?;
    let mut run = scene.start(processor)?;
    run.advance(6.0)?;
    let places = Vec::from_iter(run.pieces().skip(1).map(|piece| run.motion(piece).position));
    let heights = || places.iter().map(|at| at.y - height(at.x));
    Ok(vec![
        Check::at_least(
            "least height over the mesh (m)",
            heights().fold(f64::MAX, f64::min),
            0.05,
        ),
        Check::at_most(
            "greatest height over the mesh (m)",
            heights().fold(0.0, f64::max),
            1.5,
        ),
        Check::at_most("top speed (m/s)", run.peak(0.25, CaseRun::top_speed)?, 0.1),
    ])
}

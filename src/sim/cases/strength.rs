//! Bonded objects that must break, or must not.

use glam::{DVec3, dvec3};

use super::{
    Check,
    scene::{CaseRun, CaseScene, G, anchored},
};
use crate::{
    base::error::Result,
    fracture::Pattern,
    mesh::Solid,
    model::{Behaviour, PieceId},
    sim::Processor,
};

const WALL_PIECES: usize = 1500;
const BULLSEYE: DVec3 = dvec3(0.0, 2.5, 0.0);

/// A ball that is aimed at the middle of the wall.
#[derive(Clone, Copy)]
struct Throw {
    seed: u64,
    speed: f64,
    /// The distance of the ball's front from the middle of the wall.
    distance: f64,
}

pub fn heavy_ball_and_wall(processor: &Processor) -> Result<Vec<Check>> {
    heavy_ball(processor, Throw::at(30.0))
}

pub fn small_ball_and_wall(processor: &Processor) -> Result<Vec<Check>> {
    small_ball(processor, Throw::at(2.0))
}

pub fn plug_in_wall(processor: &Processor) -> Result<Vec<Check>> {
    plug(processor, Throw::at(5.0))
}

pub fn dropped_cube(processor: &Processor) -> Result<Vec<Check>> {
    drop_cube(processor, 300, 1)
}

pub fn momentum(processor: &Processor) -> Result<Vec<Check>> {
    collide_in_space(processor, 8.0, 1)
}

impl Throw {
    fn at(speed: f64) -> Self {
        Self {
            seed: 1,
            speed,
            distance: 0.2,
        }
    }

    fn flight_time(self) -> f64 {
        self.distance / self.speed
    }

    /// The wall stands across the Z axis.
    fn scene(self, radius: f64) -> Result<(CaseScene, PieceId)> {
        let mut scene = CaseScene::new();
        let pattern = Pattern::Voronoi {
            pieces: WALL_PIECES,
        };
        scene.cut(
            &Solid::cuboid(dvec3(12.0, 5.0, 0.2)),
            (pattern, self.seed),
            BULLSEYE,
            &anchored(),
        )?;
        let centre = BULLSEYE - DVec3::Z * (self.distance + radius);
        // The ball falls no lower while it passes the wall.
        let rise = 0.5 * G * (self.distance + 2.0 * radius) / self.speed;
        let ball = scene.steel_ball(radius, centre, dvec3(0.0, rise, self.speed))?;
        Ok((scene, ball))
    }
}

fn heavy_ball(processor: &Processor, throw: Throw) -> Result<Vec<Check>> {
    let (scene, ball) = throw.scene(0.5)?;
    let mut run = scene.start(processor)?;
    let fastest = run.peak(0.55 + throw.flight_time(), CaseRun::top_speed)?;
    let still = PieceId::all(ball.index()).filter(|&piece| run.travel(piece).length() < 1e-3);
    let leaving = run.motion(ball).velocity.z;
    Ok(vec![
        Check::between(
            "the ball's speed (m/s)",
            leaving,
            0.5 * throw.speed..=throw.speed - 0.5,
        ),
        Check::at_most("top speed (m/s)", fastest, 2.5 * throw.speed),
        Check::at_least(
            "share of the wall unmoved",
            still.count() as f64 / f64::from(ball.0),
            0.5,
        ),
    ])
}

fn small_ball(processor: &Processor, throw: Throw) -> Result<Vec<Check>> {
    let (scene, ball) = throw.scene(0.03)?;
    let mut run = scene.start(processor)?;
    run.advance(0.1 + throw.flight_time())?;
    Ok(vec![
        Check::count("broken bonds", run.broken_bonds, 0),
        Check::at_most(
            "the ball's speed onwards (m/s)",
            run.motion(ball).velocity.z,
            0.0,
        ),
    ])
}

fn plug(processor: &Processor, throw: Throw) -> Result<Vec<Check>> {
    let (mut scene, ball) = throw.scene(0.5)?;
    for bond in &mut scene.model.bonds {
        bond.broken = bond.centre.distance(BULLSEYE) < 0.8;
    }
    let mut run = scene.start(processor)?;
    run.advance(0.5 + throw.flight_time())?;
    let in_the_way = |&piece: &PieceId| {
        let start = scene.model.pieces[piece].mass.centre;
        start.distance(BULLSEYE) < 0.4 && run.travel(piece).length() < 0.2
    };
    Ok(vec![
        Check::at_least(
            "the ball's depth past the wall (m)",
            run.motion(ball).position.z - 0.6,
            0.0,
        ),
        Check::at_least(
            "the ball's speed (m/s)",
            run.motion(ball).velocity.z,
            0.4 * throw.speed,
        ),
        Check::count(
            "pieces left in its way",
            PieceId::all(ball.index()).filter(in_the_way).count(),
            0,
        ),
    ])
}

fn drop_cube(processor: &Processor, pieces: usize, seed: u64) -> Result<Vec<Check>> {
    let mut scene = CaseScene::new();
    let pattern = (Pattern::Voronoi { pieces }, seed);
    scene.cut(
        &Solid::cuboid(DVec3::ONE),
        pattern,
        DVec3::Y * 10.5,
        &Behaviour::default(),
    )?;
    let mut run = scene.start(processor)?;
    run.advance(1.375)?;
    let in_the_air = run.broken_bonds;
    run.advance(1.0)?;
    let share = |count: usize| count as f64 / pieces as f64;
    let strewn =
        (run.pieces()).filter(|&piece| run.motion(piece).position.with_y(0.0).length() > 1.0);
    Ok(vec![
        Check::count("bonds broken in free fall", in_the_air, 0),
        Check::at_least("parts for each piece", share(run.frame.clusters.len()), 0.2),
        Check::at_least("share of pieces over 1 m away", share(strewn.count()), 0.1),
    ])
}

fn collide_in_space(processor: &Processor, speed: f64, seed: u64) -> Result<Vec<Check>> {
    let mut scene = CaseScene::in_space();
    for (size, position, velocity) in [
        (
            dvec3(1.0, 1.0, 1.0),
            dvec3(-0.8, 0.0, 0.0),
            dvec3(1.5, 0.1, 0.0),
        ),
        (
            dvec3(0.6, 1.5, 0.8),
            dvec3(0.6, 0.6, 0.2),
            dvec3(-0.5, 0.0, 0.1),
        ),
    ] {
        let behaviour = Behaviour {
            velocity: velocity * speed,
            angular_velocity: dvec3(0.5, 1.0, -0.5),
            ..Behaviour::default()
        };
        scene.cut(
            &Solid::cuboid(size),
            (Pattern::Voronoi { pieces: 80 }, seed),
            position,
            &behaviour,
        )?;
    }
    let totals = |run: &CaseRun| {
        let (mut momentum, mut energy) = (DVec3::ZERO, 0.0);
        for (id, piece) in run.pieces().zip(&scene.model.pieces) {
            let (mass, motion) = (&piece.mass, run.motion(id));
            momentum += motion.velocity * mass.mass;
            energy += mass.kinetic_energy(&motion);
        }
        (momentum, energy)
    };
    let mut run = scene.start(processor)?;
    let (momentum, mut energy) = totals(&run);
    let (mut drift, mut rise) = (0.0_f64, 0.0_f64);
    run.watch(0.5, |run| {
        let now = totals(run);
        drift = drift.max(now.0.distance(momentum) / momentum.length());
        rise = rise.max(now.1 / energy - 1.0);
        energy = now.1;
    })?;
    Ok(vec![
        Check::at_least("parts", run.frame.clusters.len() as f64, 5.0),
        Check::at_most("change of momentum (%)", 100.0 * drift, 0.1),
        Check::at_most("greatest rise of energy in a frame (%)", 100.0 * rise, 0.01),
    ])
}

/// The cases hold for other cuts, and wherever in a step the impact falls.
#[cfg(test)]
mod tests {
    use super::*;
    use crate::sim::cases::assert_passes;

    #[test]
    fn walls_of_other_seeds_break_alike() {
        for seed in 2..8 {
            let throw = |speed: f64| Throw {
                seed,
                speed,
                distance: 0.1 + 0.004 * seed as f64 * speed,
            };
            assert_passes(heavy_ball(&Processor::Cpu, throw(30.0)));
            assert_passes(small_ball(&Processor::Cpu, throw(2.0)));
            assert_passes(plug(&Processor::Cpu, throw(5.0)));
        }
    }

    #[test]
    fn blocks_of_other_seeds_break_alike() {
        for (seed, pieces, speed) in [(2, 30, 20.0), (3, 100, 6.0), (4, 1000, 12.0)] {
            assert_passes(drop_cube(&Processor::Cpu, pieces, seed));
            assert_passes(collide_in_space(&Processor::Cpu, speed, seed));
        }
    }
}

//! Bonded objects under sustained load.

use glam::{DAffine3, DQuat, DVec3, dvec3};

use super::{
    Check,
    scene::{CaseRun, CaseScene, G, anchored},
};
use crate::{
    base::{
        error::Result,
        material::{BRICK, CONCRETE, Material},
        math::Motion,
    },
    fracture::Pattern,
    mesh::{Bounds, Solid},
    model::{Anchor, Behaviour, JointKind, PieceId},
    sim::{EquilibriumScope, Processor, StaticEquilibrium},
};

/// How much of a beam lies in its wall.
const CLAMPED: f64 = 0.5;
const BEAM_HEIGHT: f64 = 6.0;

/// A beam 0.2 m square, along +X from a wall at x = 0.
fn cantilever(mut scene: CaseScene, length: f64, pattern: Pattern, seed: u64) -> Result<CaseScene> {
    let wall = Bounds {
        min: DVec3::splat(-100.0),
        max: dvec3(0.0, 100.0, 100.0),
    };
    let clamped = Behaviour {
        anchor: Some(Anchor::Box(wall)),
        ..Behaviour::default()
    };
    let centre = dvec3((length - CLAMPED) / 2.0, BEAM_HEIGHT, 0.0);
    scene.cut(
        &Solid::cuboid(dvec3(length + CLAMPED, 0.2, 0.2)),
        (pattern, seed),
        centre,
        &clamped,
    )?;
    Ok(scene)
}

/// A grid of blocks 0.1 m long, and `across` to a side.
fn blocks(length: f64, across: usize) -> Pattern {
    Pattern::Grid {
        cells: [((length + CLAMPED) * 10.0).round() as usize, across, across],
    }
}

fn equilibrium(scene: &CaseScene, processor: &Processor) -> Result<StaticEquilibrium> {
    scene
        .start(processor)?
        .simulation
        .solve_equilibrium(EquilibriumScope::Everything)
}

fn reaction(equilibrium: &StaticEquilibrium, percent: f64) -> Check {
    Check::near(
        "reaction (N)",
        equilibrium.ground_reaction,
        equilibrium.weight,
        percent,
    )
}

fn stands(what: &str, scene: &CaseScene, processor: &Processor) -> Result<Check> {
    let mut run = scene.start(processor)?;
    run.advance(1.0)?;
    Ok(Check::count(
        format!("bonds broken in {what}"),
        run.broken_bonds,
        0,
    ))
}

fn falls(what: &str, scene: &CaseScene, processor: &Processor) -> Result<Check> {
    let mut run = scene.start(processor)?;
    Ok(Check::at_least(
        format!("fall of {what} (m)"),
        run.peak(1.0, CaseRun::farthest_travel)?,
        1.0,
    ))
}

pub fn cantilever_of_blocks(processor: &Processor) -> Result<Vec<Check>> {
    let mut checks = Vec::new();
    for across in [1, 2] {
        let [short, long] = [2.8, 3.0]
            .map(|length| cantilever(CaseScene::new(), length, blocks(length, across), 1));
        let short = short?;
        let equilibrium = equilibrium(&short, processor)?;
        checks.extend([
            Check::near(
                "load of 2.8 m",
                equilibrium.peak_utilisation().into(),
                3.0 * 2400.0 * G * 2.8 * 2.8 / 0.2 / 3e6,
                1.0,
            ),
            reaction(&equilibrium, 0.1),
            stands("2.8 m", &short, processor)?,
            falls("3.0 m", &long?, processor)?,
        ]);
    }
    Ok(checks)
}

pub fn voronoi_cantilever(processor: &Processor) -> Result<Vec<Check>> {
    voronoi_cantilevers(processor, 1)
}

fn voronoi_cantilevers(processor: &Processor, seed: u64) -> Result<Vec<Check>> {
    let mut checks = Vec::new();
    for (pieces, [short, long]) in [(60, [2.0, 3.8]), (300, [2.5, 3.4]), (600, [2.5, 3.4])] {
        let beam = |length| cantilever(CaseScene::new(), length, Pattern::Voronoi { pieces }, seed);
        let name = |length: f64| format!("{length} m of {pieces} pieces");
        checks.push(stands(&name(short), &beam(short)?, processor)?);
        checks.push(falls(&name(long), &beam(long)?, processor)?);
    }
    Ok(checks)
}

const CHIMNEY: DVec3 = dvec3(1.6, 24.0, 1.6);
const FIRST_LEAN: f64 = 0.12;

/// A brick chimney that leans about `pivot`. That is `offset` along its foot from the middle.
fn chimney(pivot: DVec3, offset: f64, seed: u64) -> Result<CaseScene> {
    let mut scene = CaseScene::of(BRICK);
    let lean = DQuat::from_rotation_z(-FIRST_LEAN);
    let solid = Solid::cuboid(CHIMNEY).transformed(&DAffine3::from_quat(lean));
    let centre = pivot + lean * dvec3(-offset, CHIMNEY.y / 2.0, 0.0);
    let pattern = (Pattern::Voronoi { pieces: 300 }, seed);
    scene.cut(&solid, pattern, centre, &Behaviour::default())?;
    Ok(scene)
}

/// The height at frame 0 at which a chimney first parts above its foot, and its top's motion then.
fn parting(scene: &CaseScene, processor: &Processor) -> Result<(f64, Motion)> {
    let mut run = scene.start(processor)?;
    let height = |piece: PieceId| scene.model.piece(piece).mass.centre.y;
    let top = run
        .pieces()
        .max_by(|&a, &b| height(a).total_cmp(&height(b)))
        .unwrap_or(PieceId(0));
    for _ in 0..60 {
        let mut parting = None;
        run.watch(0.1, |run| {
            let upper = run
                .pieces()
                .filter(|&piece| run.frame.cluster_of[piece] == run.frame.cluster_of[top]);
            let lowest = upper.map(height).fold(f64::MAX, f64::min);
            parting = parting.or((lowest > 0.1 * CHIMNEY.y).then(|| (lowest, run.motion(top))));
        })?;
        if let Some(parting) = parting {
            return Ok(parting);
        }
    }
    Ok(Default::default())
}

/// The chimney starts leaning just past its balance, on the edge of its foot.
pub fn toppled_chimney(processor: &Processor) -> Result<Vec<Check>> {
    let (crack, top) = parting(&chimney(DVec3::ZERO, CHIMNEY.x / 2.0, 1)?, processor)?;
    Ok(vec![
        Check::between(
            "height of the break (m)",
            crack,
            0.1 * CHIMNEY.y..=0.5 * CHIMNEY.y,
        ),
        Check::at_least(
            "height of the top as it breaks (m)",
            top.position.y,
            0.25 * CHIMNEY.y,
        ),
    ])
}

/// A chimney with a sound foot is bent by its own fall (Varieschi and Kamiya 2003). In this one, the
/// tension first reaches the brick's strength at a lean of 24°, and 0.39 of the way up.
pub fn hinged_chimney(processor: &Processor) -> Result<Vec<Check>> {
    const PIVOT: DVec3 = dvec3(0.0, 1.0, 0.0);
    let mut checks = Vec::new();
    for seed in 1..=3 {
        let mut scene = chimney(PIVOT, 0.0, seed)?;
        for bond in scene
            .model
            .bonds
            .iter_mut()
            .filter(|bond| bond.centre.y < 2.0)
        {
            bond.material = bond.material.strengthened(100.0);
        }
        let distance = |piece: &PieceId| scene.model.piece(*piece).mass.centre.distance(PIVOT);
        let foot = PieceId::all(scene.model.pieces.len())
            .min_by(|a, b| distance(a).total_cmp(&distance(b)))
            .unwrap_or(PieceId(0));
        scene.joint(JointKind::Hinge, (foot, None), [PIVOT; 2], &[]);
        let (crack, top) = parting(&scene, processor)?;
        let lean = FIRST_LEAN + top.rotation.angle_between(DQuat::IDENTITY);
        checks.extend([
            Check::near(
                "share of the height",
                (crack - PIVOT.y) / CHIMNEY.y,
                0.39,
                30.0,
            ),
            Check::near("lean (°)", lean.to_degrees(), 24.0, 30.0),
        ]);
    }
    Ok(checks)
}

/// A 1.5 m cantilever has a load of 0.265 from its own weight, and bears 222 kg at 1.35 m.
pub fn weight_on_beam(processor: &Processor) -> Result<Vec<Check>> {
    let loaded = |mass: f64| -> Result<CaseScene> {
        let mut scene = cantilever(CaseScene::new(), 1.5, blocks(1.5, 1), 1)?;
        let size = dvec3(0.3, mass / 2400.0 / 0.3 / 0.6, 0.6);
        scene.block(size, dvec3(1.35, BEAM_HEIGHT + 0.1 + size.y / 2.0, 0.0))?;
        Ok(scene)
    };
    let light = loaded(190.0)?;
    let equilibrium = equilibrium(&light, processor)?;
    Ok(vec![
        Check::near(
            "load",
            equilibrium.peak_utilisation().into(),
            0.265 + 0.735 * 190.0 / 222.0,
            3.0,
        ),
        reaction(&equilibrium, 1.0),
        stands("a beam with 190 kg", &light, processor)?,
        falls("a beam with 255 kg", &loaded(255.0)?, processor)?,
    ])
}

/// The middle of a rod of half-length `r` bears `ρ ω² r² / 2`, so this one bursts at 50 rad/s.
pub fn spinning_rod(processor: &Processor) -> Result<Vec<Check>> {
    let parts = |rate: f64| -> Result<usize> {
        let mut scene = CaseScene::in_space();
        let spun = Behaviour {
            angular_velocity: DVec3::Y * rate,
            ..Behaviour::default()
        };
        scene.cut(
            &Solid::cuboid(dvec3(2.0, 0.1, 0.1)),
            (Pattern::Grid { cells: [10, 1, 1] }, 1),
            DVec3::ZERO,
            &spun,
        )?;
        let mut run = scene.start(processor)?;
        run.advance(0.5)?;
        Ok(run.frame.clusters.len())
    };
    Ok(vec![
        Check::count("parts at 48 rad/s", parts(48.0)?, 1),
        Check::at_least("parts at 52 rad/s", parts(52.0)? as f64, 2.0),
    ])
}

/// A column that bears 120 kN must not go on propping up a block of 188 kN.
pub fn crushed_column(processor: &Processor) -> Result<Vec<Check>> {
    let sinking = |block_height: f64| {
        let mut scene = CaseScene::of(Material {
            compressive: 3e6,
            ..CONCRETE
        });
        for [x, z] in [[-1.0, -1.0], [-1.0, 1.0], [1.0, -1.0], [1.0, 1.0]] {
            scene.cut(
                &Solid::cuboid(dvec3(0.2, 1.0, 0.2)),
                (Pattern::Grid { cells: [1, 5, 1] }, 1),
                dvec3(x, 0.5, z),
                &anchored(),
            )?;
        }
        scene.block(
            dvec3(4.0, block_height, 4.0),
            DVec3::Y * (1.0 + block_height / 2.0),
        )?;
        let mut run = scene.start(processor)?;
        run.advance(3.0).map(|()| -run.travel(scene.last_piece()).y)
    };
    Ok(vec![
        Check::at_most("sinking under 38 kN a column (m)", sinking(0.4)?, 0.01),
        Check::at_least("sinking under 188 kN a column (m)", sinking(2.0)?, 0.5),
    ])
}

/// The tower's foot bears 0.47 MPa, through contacts alone.
pub fn unanchored_tower(processor: &Processor) -> Result<Vec<Check>> {
    let mut scene = CaseScene::new();
    scene.cut(
        &Solid::cuboid(dvec3(3.0, 20.0, 3.0)),
        (Pattern::Voronoi { pieces: 500 }, 1),
        DVec3::Y * 10.0,
        &Behaviour::default(),
    )?;
    let equilibrium = equilibrium(&scene, processor)?;
    Ok(vec![
        reaction(&equilibrium, 1.0),
        Check::between(
            "load",
            equilibrium.peak_utilisation().into(),
            0.47 / 30.0..=0.5,
        ),
        stands("the tower", &scene, processor)?,
    ])
}

/// The beam cracks at its root, swings down on its bars and hangs. Bars that are too weak snap.
pub fn reinforced_beam(processor: &Processor) -> Result<Vec<Check>> {
    let tip_height = |reinforcement: f64| {
        let scene = cantilever(
            CaseScene::of(Material {
                reinforcement,
                ..CONCRETE
            }),
            3.2,
            blocks(3.2, 1),
            1,
        )?;
        let mut run = scene.start(processor)?;
        run.advance(4.0)
            .map(|()| run.motion(scene.last_piece()).position.y)
    };
    Ok(vec![
        Check::between(
            "height of the tip on 0.5 MPa (m)",
            tip_height(5e5)?,
            BEAM_HEIGHT - 3.6..=BEAM_HEIGHT - 1.0,
        ),
        Check::at_most("height of the tip on 0.02 MPa (m)", tip_height(2e4)?, 1.0),
    ])
}

#[cfg(test)]
#[test]
fn voronoi_cantilevers_of_other_seeds_stand_and_fall_alike() {
    (2..12).for_each(|seed| super::assert_passes(voronoi_cantilevers(&Processor::Cpu, seed)));
}

#[cfg(test)]
#[test]
fn a_sleeping_cluster_keeps_its_load_while_another_moves() {
    let mut scene = CaseScene::new();
    let (tower, layers) = (
        Solid::cuboid(dvec3(2.0, 4.0, 2.0)),
        Pattern::Grid { cells: [1, 4, 1] },
    );
    scene
        .cut(&tower, (layers, 1), DVec3::Y * 2.0, &Behaviour::default())
        .unwrap();
    scene
        .steel_ball(0.5, dvec3(9.0, 500.0, 0.0), DVec3::ZERO)
        .unwrap();
    let mut run = scene.start(&Processor::Cpu).unwrap();
    run.advance(6.0).unwrap();
    assert_eq!(run.frame.impulses[0].total, 0.0, "it sleeps");
    let load = run.frame.utilisations[0].into();
    super::assert_passes(Ok(vec![Check::near(
        "load",
        load,
        3.0 * 2400.0 * G / 30e6,
        10.0,
    )]));
}

//! Collision hulls must not fill a hollow.

use glam::{DVec3, dvec3};

use super::{
    Check,
    scene::{CaseRun, CaseScene},
};
use crate::{
    base::error::{Error, Result},
    fracture::Pattern,
    mesh::{
        Solid,
        soup::{Mesh, Vertex},
    },
    model::Behaviour,
    sim::Processor,
};

pub fn loose_concave_object(processor: &Processor) -> Result<Vec<Check>> {
    let mut scene = CaseScene::in_space();
    let loose = Behaviour {
        bonded: false,
        ..Behaviour::default()
    };
    scene.cut(
        &ell()?,
        (Pattern::Voronoi { pieces: 60 }, 1),
        DVec3::ZERO,
        &loose,
    )?;
    nothing_moves(&scene, processor)
}

pub fn cube_in_notch(processor: &Processor) -> Result<Vec<Check>> {
    let mut scene = CaseScene::in_space();
    for (pattern, z) in [
        (Pattern::Whole, 0.0),
        (Pattern::Voronoi { pieces: 12 }, 5.0),
    ] {
        scene.cut(&ell()?, (pattern, 1), DVec3::Z * z, &Behaviour::default())?;
        scene.block(DVec3::ONE, dvec3(1.5, 1.5, z + 0.5))?;
    }
    nothing_moves(&scene, processor)
}

fn nothing_moves(scene: &CaseScene, processor: &Processor) -> Result<Vec<Check>> {
    let mut run = scene.start(processor)?;
    Ok(vec![
        Check::count("overlap warnings", run.simulation.warnings()?.len(), 0),
        Check::at_most(
            "farthest travel (m)",
            run.peak(0.5, CaseRun::farthest_travel)?,
            1e-4,
        ),
    ])
}

/// A 2 × 2 × 1 m block without the metre cube at its greatest X and Y.
fn ell() -> Result<Solid> {
    let outline = [[0, 0], [2, 0], [2, 1], [1, 1], [1, 2], [0, 2]];
    let mut mesh = Mesh::unnamed();
    for z in [0.0, 1.0] {
        (mesh.positions).extend(outline.map(|[x, y]| dvec3(f64::from(x), f64::from(y), z)));
    }
    let sides = (0..6).map(|i| vec![i, (i + 1) % 6, (i + 1) % 6 + 6, i + 6]);
    for face in sides.chain([(0..6).rev().collect(), (6..12).collect()]) {
        let vertex = Vertex::plain;
        mesh.add_polygon(&face.into_iter().map(vertex).collect::<Vec<_>>(), 0, 0);
    }
    Solid::new(mesh).map_err(|faults| Error::failure(faults.join("; ")))
}

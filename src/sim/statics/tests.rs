//! The solver against a dense elimination that shares none of its algebra.

use glam::DVec3;

use super::{
    six::Six,
    structure::{Accuracy, Grip, Structure},
};
use crate::{
    fracture::Pattern,
    math::Random,
    mesh::Solid,
    model::{Anchor, Behaviour, Model},
    sim::{cases::Stage, clusters::Clusters, stress::Stress},
};

/// Each bond's stress, with six unknowns about each piece's own centre. A free body is held by
/// its first piece.
fn dense_stresses(
    model: &Model,
    structure: &Structure,
    loads: &[Six],
    is_free: bool,
) -> Vec<Stress> {
    let size = 6 * loads.len();
    // For each unknown of a bond's pieces: the opening and the turn that one unit of it makes.
    let strains = |bond: u32| {
        let bond = &model.bonds[bond as usize];
        let sides = bond.pieces().zip([-1.0, 1.0]);
        Vec::from_iter(sides.flat_map(|(piece, sign)| {
            let arm = bond.centre - model.piece(piece).mass.centre;
            (0..6).map(move |k| {
                let axis = DVec3::AXES[k % 3] * sign;
                (
                    6 * piece as usize + k,
                    if k < 3 {
                        [axis, DVec3::ZERO]
                    } else {
                        [axis.cross(arm), axis]
                    },
                )
            })
        }))
    };
    let mut rows = vec![vec![0.0; size + 1]; size];
    for member in &structure.members {
        let (bond, strains) = (&model.bonds[member.bond as usize], strains(member.bond));
        let polar = bond.section.diagonal().element_sum();
        for (&(i, [d, t]), &(j, [e, u])) in strains
            .iter()
            .flat_map(|a| strains.iter().map(move |b| (a, b)))
        {
            rows[i][j] += f64::from(member.law.stiffness)
                * (bond.area * d.dot(e) + t.dot(u * polar - bond.section * u));
        }
    }
    for (piece, load) in (0..).zip(loads) {
        let own = Six::wrench(-structure.arm(piece), load.linear(), load.angular());
        (0..6).for_each(|k| rows[6 * piece as usize + k][size] = own.0[k]);
    }
    let first = if is_free { 6 } else { 0 };
    for k in first..size {
        let (done, rest) = rows.split_at_mut(k + 1);
        for row in rest.iter_mut().filter(|row| row[k] != 0.0) {
            let factor = row[k] / done[k][k];
            row[k..]
                .iter_mut()
                .zip(&done[k][k..])
                .for_each(|(value, pivot)| *value -= factor * pivot);
        }
    }
    let mut x = vec![0.0; size];
    for k in (first..size).rev() {
        x[k] = (rows[k][size] - (k + 1..size).map(|j| rows[k][j] * x[j]).sum::<f64>()) / rows[k][k];
    }
    let stress = |member: &super::structure::Member| {
        let part = |part: usize| {
            strains(member.bond)
                .iter()
                .map(|(i, strain)| strain[part] * x[*i])
                .sum::<DVec3>()
        };
        let [mean, gradient] =
            [0, 1].map(|index| (part(index) * f64::from(member.law.stiffness)).as_vec3a());
        Stress { mean, gradient }
    };
    structure.members.iter().map(stress).collect()
}

fn block(size: DVec3, pieces: usize, seed: u64, anchor: Option<Anchor>) -> Model {
    let mut stage = Stage::new();
    let behaviour = Behaviour {
        anchor,
        ..Behaviour::default()
    };
    (stage.cut(
        &Solid::cuboid(size),
        (Pattern::Voronoi { pieces }, seed),
        DVec3::Y * size.y / 2.0,
        &behaviour,
    ))
    .unwrap();
    stage.model
}

#[test]
fn loads_agree_with_a_dense_solve() {
    let mut iterated = 0;
    for seed in 0..16 {
        let (mut random, is_free) = (Random::new(seed), seed % 2 == 1);
        let size = random.in_box(DVec3::splat(0.3), DVec3::splat(4.0));
        let model = block(
            size,
            5 + 14 * seed as usize,
            seed,
            (!is_free).then_some(Anchor::Ground),
        );
        let clusters = Clusters::new(&model);
        let structure = Structure::new(&model, &clusters, 0, &[Grip::FULL; 0]);
        let pushed = |piece: u32| {
            let mut random = Random::new(seed + 100 * u64::from(piece));
            Six::new(random.direction(), random.direction())
                * if random.unit() < 0.2 { 3e4 } else { 0.0 }
        };
        let loads = structure.loads(DVec3::new(3.0, 1.0, -2.0) * f64::from(is_free), pushed);
        let exact = dense_stresses(&model, &structure, &loads, is_free);
        let peak = structure
            .members
            .iter()
            .zip(&exact)
            .map(|(member, stress)| member.law.load(stress))
            .fold(0.0, f32::max);
        for (accuracy, allowed) in [
            (Accuracy::ForReporting, 0.001 * peak),
            (Accuracy::ForBreaking, 0.01 * peak.max(1.0)),
        ] {
            let solution = structure.solve(&loads, &vec![Six::ZERO; loads.len()], accuracy);
            iterated += usize::from(solution.iterations > 3);
            for (member, exact) in structure.members.iter().zip(&exact) {
                let (load, right) = (
                    member.law.load(&member.stress(&solution.displacements)),
                    member.law.load(exact),
                );
                assert!(
                    (load - right).abs() <= allowed,
                    "seed {seed}: {load} is not {right}"
                );
            }
        }
    }
    assert!(
        iterated >= 8,
        "only {iterated} were too large for the exact method"
    );
}

#[test]
fn iterations_hardly_grow_with_the_number_of_pieces() {
    for pieces in [1000, 20_000] {
        let model = block(DVec3::new(30.0, 60.0, 1.0), pieces, 1, Some(Anchor::Ground));
        let clusters = Clusters::new(&model);
        let structure = Structure::new(&model, &clusters, 0, &[]);
        let loads = structure.loads(DVec3::ZERO, |_| Six::new(DVec3::Z * 100.0, DVec3::ZERO));
        let solution = structure.solve(
            &loads,
            &vec![Six::ZERO; loads.len()],
            Accuracy::ForReporting,
        );
        let total = loads.iter().map(Six::linear).sum::<DVec3>();
        assert!(
            solution.iterations <= 40,
            "{} for {pieces}",
            solution.iterations
        );
        assert!(
            (structure.reaction(&solution.displacements) + total).length() < 1e-3 * total.length()
        );
    }
}

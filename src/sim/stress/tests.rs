//! The solver against a dense elimination that shares none of its algebra.

use glam::DVec3;

use super::{
    bond_law::Stress,
    convergence::Accuracy,
    structure::{ClusterView, CrackState, Structure},
};
use crate::{
    base::math::Random,
    fracture::Pattern,
    mesh::Solid,
    model::{Anchor, Behaviour, BodyId, BondId, Model, PieceId},
    sim::{
        cases::CaseScene,
        spatial::{DSpatialVector, SpatialVector},
        split::clusters::Clusters,
    },
};

/// Each bond's stress, with six unknowns about each piece's own centre. A free body is held by
/// its first piece.
fn dense_stresses(
    model: &Model,
    structure: &Structure,
    loads: &[SpatialVector],
    is_free: bool,
) -> Vec<Stress> {
    let size = 6 * loads.len();
    // Each unknown of a bond's pieces, with the opening and the rotation that one unit of it makes.
    let strains = |bond: BondId| {
        let bond = &model.bonds[bond];
        let sides = bond.pieces().zip([-1.0, 1.0]);
        Vec::from_iter(sides.flat_map(|(piece, sign)| {
            let arm = bond.centre - model.piece(piece).mass.centre;
            (0..6).map(move |k| {
                let axis = DVec3::AXES[k % 3] * sign;
                (
                    6 * piece.index() + k,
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
        let (bond, strains) = (&model.bonds[member.bond], strains(member.bond));
        let polar = bond.second_moment.diagonal().element_sum();
        for (&(i, [d, t]), &(j, [e, u])) in strains
            .iter()
            .flat_map(|a| strains.iter().map(move |b| (a, b)))
        {
            rows[i][j] += f64::from(member.law.stiffness)
                * (bond.area * d.dot(e) + t.dot(u * polar - bond.second_moment * u));
        }
    }
    for (piece, &load) in loads.iter().enumerate() {
        (0..6).for_each(|k| rows[6 * piece + k][size] = load.as_f64().to_array()[k]);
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

pub fn block(size: DVec3, pieces: usize, seed: u64, anchor: Option<Anchor>) -> Model {
    let mut scene = CaseScene::new();
    let behaviour = Behaviour {
        anchor,
        ..Behaviour::default()
    };
    (scene.cut(
        &Solid::cuboid(size),
        (Pattern::Voronoi { pieces }, seed),
        DVec3::Y * size.y / 2.0,
        &behaviour,
    ))
    .unwrap();
    scene.model
}

/// A wall 9 m high, cut into splinters that are 12 times as long as they are wide.
pub fn splintered(pieces: usize, grain: [u8; 3]) -> Model {
    let text = format!(
        "[object.wall]\nbox = [6, 9, 0.8]\nposition = [0, 4.5, 0]\nanchor = 'ground'
        fracture = {{ pattern = 'wood', pieces = {pieces}, grain = {grain:?} }}"
    );
    let scene = crate::scene::Scene::parse("scene".as_ref(), &text, &[]).unwrap();
    scene.build(&|_| ()).unwrap().model
}

fn first<'a>(
    model: &'a Model,
    clusters: &'a Clusters,
    crack_states: &'a [CrackState],
) -> ClusterView<'a> {
    ClusterView {
        id: BodyId(0),
        model,
        clusters,
        crack_states,
    }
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
        let view = first(&model, &clusters, &[]);
        let structure = Structure::new(view);
        let applied = |piece: PieceId| {
            let mut random = Random::new(seed + 100 * u64::from(piece.0));
            DSpatialVector::new(random.direction(), random.direction())
                * if random.unit() < 0.2 { 3e4 } else { 0.0 }
        };
        let loads = view.loads(
            &structure.pieces,
            model.gravity,
            DVec3::new(3.0, 1.0, -2.0) * f64::from(is_free),
            applied,
        );
        let exact = dense_stresses(&model, &structure, &loads, is_free);
        let peak = structure
            .members
            .iter()
            .zip(&exact)
            .map(|(member, stress)| member.law.utilisation(stress))
            .fold(0.0, f32::max);
        for (accuracy, allowed) in [
            (Accuracy::ForReporting, 0.001 * peak),
            (Accuracy::ForBreaking, 0.01 * peak.max(1.0)),
        ] {
            let solution = structure.solve(
                loads.clone(),
                vec![SpatialVector::ZERO; loads.len()],
                accuracy,
            );
            iterated += usize::from(solution.iterations > 3);
            for (member, exact) in structure.members.iter().zip(&exact) {
                let (load, right) = (
                    member
                        .law
                        .utilisation(&member.stress(&solution.displacements)),
                    member.law.utilisation(exact),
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
        let view = first(&model, &clusters, &[]);
        let structure = Structure::new(view);
        let loads = view.loads(&structure.pieces, model.gravity, DVec3::ZERO, |_| {
            DSpatialVector::new(DVec3::Z * 100.0, DVec3::ZERO)
        });
        let solution = structure.solve(
            loads.clone(),
            vec![SpatialVector::ZERO; loads.len()],
            Accuracy::ForReporting,
        );
        let total = loads
            .iter()
            .map(|load| load.linear.as_dvec3())
            .sum::<DVec3>();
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

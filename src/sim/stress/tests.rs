//! The solver against a dense elimination that shares none of its algebra.

use glam::DVec3;

use super::{
    bond_law::Stress,
    convergence::Accuracy,
    device::{DeviceSolver, SHADERS},
    solving::Solved,
    structure::{ClusterView, CrackState, Structure},
    upload::LAYOUTS,
};
use crate::{
    base::math::{Motion, Random},
    fracture::Pattern,
    gpu::{assert_layouts, assert_translates, test_device},
    mesh::Solid,
    model::{Anchor, Behaviour, BodyId, BondId, BondMaterial, Model, PieceId},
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

fn block(size: DVec3, pieces: usize, seed: u64, anchor: Option<Anchor>) -> Model {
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

#[test]
fn the_stress_shaders_translate_and_agree_on_their_records() {
    SHADERS.iter().for_each(assert_translates);
    assert_layouts(&SHADERS, LAYOUTS);
}

/// A load that, with the block's rotation, bends a block 9 m high until some bonds fail.
fn bending(view: ClusterView, pieces: &[PieceId]) -> [Vec<SpatialVector>; 2] {
    let (model, guess) = (view.model, vec![SpatialVector::ZERO; pieces.len()]);
    let applied = |piece: PieceId| {
        let height = model.piece(piece).mass.centre.y - 4.5;
        DSpatialVector::new(
            DVec3::Z * height * height * 5e4 / model.pieces.len() as f64,
            DVec3::ZERO,
        )
    };
    [
        view.loads(pieces, model.gravity, DVec3::Z * 12.0, applied),
        guess,
    ]
}

fn on_device(solver: &mut DeviceSolver, view: ClusterView) -> Option<Solved> {
    solver.solve(view, |pieces| bending(view, pieces)).unwrap()
}

#[track_caller]
fn assert_as_on_host(view: ClusterView, found: &Solved) {
    let structure = Structure::new(view);
    let [loads, guess] = bending(view, &structure.pieces);
    let exact = structure.solve(loads, guess, Accuracy::ForReporting);
    let right = Solved::on_host(view.model, &structure, exact);
    let own = found
        .pieces
        .iter()
        .zip(&found.piece_utilisations)
        .filter(|entry| view.has(*entry.0));
    assert!(own.clone().map(|entry| entry.0).eq(&right.pieces));
    for ((piece, load), right_load) in own.zip(&right.piece_utilisations) {
        assert!(
            (load - right_load).abs() <= 0.01 * right.failure_set.peak,
            "piece {piece}: {load} is not {right_load}"
        );
    }
    let [failed, right_failed] = [found, &right].map(|all| &all.failure_set.failures.bonds);
    let shared = failed
        .iter()
        .filter(|bond| right_failed.contains(bond))
        .count();
    assert!(
        shared > 0 && 10 * shared >= 9 * failed.len().max(right_failed.len()),
        "{shared} of {} and {}",
        failed.len(),
        right_failed.len()
    );
}

fn bits(solved: &Solved) -> &[u32] {
    bytemuck::cast_slice(&solved.displacements)
}

/// Cracks a twentieth of the bonds, and leaves half of them open.
fn crack(model: &Model, clusters: &mut Clusters) -> Vec<CrackState> {
    let mut crack_states = vec![CrackState::CLOSED; model.bonds.len()];
    for bond in (0..model.bonds.len()).step_by(20) {
        clusters.break_bond(model, BondId::new(bond));
        crack_states[bond] = CrackState([[0.0; 3], [1.0, 0.3, 0.6]][bond / 20 % 2]);
    }
    crack_states
}

#[test]
fn the_device_finds_the_loads_and_failures_that_the_host_does() {
    let Some(device) = test_device() else { return };
    let mut solver = DeviceSolver::new(&device).unwrap();
    for (seed, pieces) in [(0, 2500), (1, 4000), (2, 40), (3, 700)] {
        let anchor = (seed % 2 == 0).then_some(Anchor::Ground);
        let model = block(DVec3::new(6.0, 9.0, 0.8), pieces, seed, anchor);
        let mut clusters = Clusters::new(&model);
        let crack_states = crack(&model, &mut clusters);
        let view = first(&model, &clusters, &crack_states);
        solver.restore(Vec::new());
        let found = on_device(&mut solver, view).unwrap();
        assert_as_on_host(view, &found);
        assert_eq!(bits(&on_device(&mut solver, view).unwrap()), bits(&found));
    }
}

/// The cluster cracks, is weakened, sheds pieces and comes off the ground.
#[test]
fn the_device_follows_a_cluster_as_it_changes_and_repeats_after_a_restore() {
    let Some(device) = test_device() else { return };
    let model = block(DVec3::new(6.0, 9.0, 0.8), 2500, 0, Some(Anchor::Ground));
    let [mut solver, mut restored] = [(); 2].map(|()| DeviceSolver::new(&device).unwrap());
    let (mut clusters, mut crack_states) = (Clusters::new(&model), Vec::new());
    on_device(&mut solver, first(&model, &clusters, &crack_states));
    let all = || BondId::enumerate(&model.bonds);
    for change in 0..4 {
        match change {
            0 => crack_states = crack(&model, &mut clusters),
            1 => {
                for (id, bond) in all().step_by(7) {
                    let (tensile, young) = (0.5 * bond.material.tensile, 0.5 * bond.material.young);
                    clusters.set_bond_material(
                        &model,
                        id,
                        BondMaterial {
                            tensile,
                            young,
                            ..bond.material
                        },
                    );
                }
            }
            2 => {
                for (id, bond) in all().filter(|(_, bond)| {
                    bond.pieces()
                        .any(|piece| model.piece(piece).mass.centre.y > 8.0)
                }) {
                    let is_high = |piece| model.piece(piece).mass.centre.y > 8.0;
                    if !bond.pieces().all(is_high) {
                        clusters.break_bond(&model, id);
                    }
                }
            }
            _ => all()
                .filter(|(_, bond)| bond.other.is_none())
                .for_each(|(id, _)| clusters.break_bond(&model, id)),
        }
        clusters.split(BodyId(0), Motion::default(), &model);
        let view = first(&model, &clusters, &crack_states);
        restored.restore(solver.save());
        let found = on_device(&mut solver, view).unwrap();
        assert_eq!(found.pieces.len(), model.pieces.len(), "it was made anew");
        assert_as_on_host(view, &found);
        assert!(
            bits(&on_device(&mut restored, view).unwrap()) == bits(&found),
            "change {change}"
        );
    }
    assert!(clusters.list.len() > 1 && !clusters.get(BodyId(0)).immovable);
}

/// The upper half of a wall hangs on one bond, which is as soft as a sliver of sealant.
#[test]
fn a_part_that_swings_on_a_hinge_breaks_only_that() {
    let mut solver = test_device().map(|device| DeviceSolver::new(&device).unwrap());
    for (seed, pieces, softness) in [
        (0, 2500, 1e-7),
        (1, 2500, 1e-10),
        (2, 60, 1e-7),
        (3, 700, 1e-5),
    ] {
        let anchor = (seed % 2 == 0).then_some(Anchor::Ground);
        let mut model = block(DVec3::new(6.0, 9.0, 0.8), pieces, seed, anchor);
        let is_high = |piece: PieceId| model.piece(piece).mass.centre.y > 4.5;
        let mut crossing = Vec::from_iter(BondId::all(model.bonds.len()).filter(|&id| {
            let bond = &model.bonds[id];
            bond.other
                .is_some_and(|other| is_high(other) != is_high(bond.piece))
        }));
        crossing.sort_by(|&a, &b| model.bonds[a].area.total_cmp(&model.bonds[b].area));
        let hinge = crossing.pop().unwrap();
        model.bonds[hinge].material.young *= softness;
        let mut clusters = Clusters::new(&model);
        (crossing.iter()).for_each(|&bond| clusters.break_bond(&model, bond));
        clusters.split(BodyId(0), Motion::default(), &model);
        let crack_states = vec![CrackState::OPEN; model.bonds.len()];
        let view = first(&model, &clusters, &crack_states);

        let structure = Structure::new(view);
        let [loads, guess] = bending(view, &structure.pieces);
        let solution = structure.solve(loads, guess, Accuracy::ForBreaking);
        let on_host = Solved::on_host(&model, &structure, solution);
        let in_shaders = solver.as_mut().map(|solver| {
            solver.restore(Vec::new());
            on_device(solver, view).unwrap()
        });
        for solved in [on_host].into_iter().chain(in_shaders) {
            let failures = solved.failure_set.failures;
            assert_eq!(
                (failures.bonds, failures.crushed),
                (vec![hinge], vec![]),
                "seed {seed}"
            );
        }
    }
}

/// Posts that only a static base joins leave the coarsest level a node each.
#[test]
fn the_device_solves_more_separate_parts_than_its_exact_level_holds() {
    let Some(device) = test_device() else { return };
    let mut scene = CaseScene::new();
    let (slab, grid) = (
        Solid::cuboid(DVec3::new(6.0, 3.0, 6.0)),
        Pattern::Grid { cells: [14, 4, 14] },
    );
    scene
        .cut(&slab, (grid, 0), DVec3::Y * 1.5, &Behaviour::default())
        .unwrap();
    let mut model = scene.model;
    model
        .pieces
        .iter_mut()
        .for_each(|piece| piece.is_static = piece.mass.centre.y < 0.75);
    model
        .bonds
        .retain(|bond| bond.normal.y.abs() > 0.5 || bond.centre.y < 0.75);
    let clusters = Clusters::new(&model);
    let view = first(&model, &clusters, &[]);
    assert_as_on_host(
        view,
        &on_device(&mut DeviceSolver::new(&device).unwrap(), view).unwrap(),
    );
}

#[test]
fn only_a_cluster_whose_springs_pass_a_binding_is_left_to_the_host() {
    let Some(mut device) = test_device() else {
        return;
    };
    let model = block(DVec3::ONE, 8000, 1, Some(Anchor::Ground));
    let clusters = Clusters::new(&model);
    for (bytes_per_bond, fits) in [(31, false), (56, true)] {
        device.binding_bytes = (bytes_per_bond * model.bonds.len()) as u64;
        let solved = on_device(
            &mut DeviceSolver::new(&device).unwrap(),
            first(&model, &clusters, &[]),
        );
        assert_eq!(solved.is_some(), fits);
    }
}

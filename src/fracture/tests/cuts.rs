use glam::{DAffine3, DMat3, DQuat, DVec3};

use super::{
    check::{at_grazing_sites, at_sites, cut, grid, voronoi},
    shapes::*,
};
use crate::{
    base::math::{MassProperties, Random},
    fracture::{Pattern, fracture},
    mesh::{Solid, repair::read_solid},
    testing::corpus_file,
};

#[test]
fn no_cap_bridges_a_hole_or_a_notch() {
    for solid in [plate_with_two_holes(), letter_u(), torus()] {
        for seed in 0..1000 {
            voronoi(&solid, 2 + seed as usize % 7, seed);
        }
        voronoi(&solid, 1000, 0);
    }
}

#[test]
fn a_cavity_survives() {
    let solid = hollow_box();
    assert_eq!((solid.volume(), solid.repairs().len()), (26.0, 0));
    for seed in 0..100 {
        voronoi(&solid, 1 + seed as usize % 20, seed);
    }
    let cavity_uncut = at_sites(&solid, &[DVec3::ZERO, DVec3::X]);
    let mut volumes: Vec<f64> = cavity_uncut.fragments.iter().map(|f| f.mass.mass).collect();
    volumes.sort_by(f64::total_cmp);
    assert!((volumes[0] - 4.5).abs() < 1e-12 && (volumes[1] - 21.5).abs() < 1e-12);
}

#[test]
fn each_rung_in_a_cell_is_its_own_piece() {
    let cut = grid(&ladder(), [3, 1, 1]);
    assert_eq!((cut.fragments.len(), cut.faces.len()), (8, 12));
    for rung in 0..6 {
        let centre = DVec3::new(3.0, 0.5 + 2.0 * f64::from(rung), 0.5);
        let is_there = |at: DVec3| at.distance(centre) < 1e-12;
        assert!(
            cut.fragments
                .iter()
                .any(|fragment| is_there(fragment.mass.centre))
        );
        assert!(
            cut.faces
                .iter()
                .any(|face| is_there(face.centre - DVec3::X))
        );
    }
}

#[test]
fn grid_planes_may_pass_through_vertices_edges_and_faces() {
    let cube = Solid::cuboid(DVec3::ONE);
    for solid in [
        plate_with_two_holes(),
        letter_u(),
        hollow_box(),
        ladder(),
        torus(),
        cube,
    ] {
        for cells in (0..216).map(|i| [1 + i % 6, 1 + i / 6 % 6, 1 + i / 36]) {
            grid(&solid, cells);
        }
    }
    let bricks = grid(&hollow_box(), [3; 3]);
    assert_eq!((bricks.fragments.len(), bricks.faces.len()), (26, 48));
}

#[test]
fn sites_may_be_on_a_lattice_equal_nearly_equal_or_outside() {
    let solids = [plate_with_two_holes(), letter_u(), hollow_box(), torus()];
    let mut random = Random::new(3);
    for round in 0..1500 {
        let solid = &solids[round % 4];
        let around = solid.bounds().grown(1.0);
        let step = [1.0, 0.5, 1.0][round % 3];
        let mut site = || (random.in_box(around.min, around.max) / step).round() * step;
        let mut sites: Vec<DVec3> = (0..2 + round % 23).map(|_| site()).collect();
        sites.extend([sites[0], sites[1] + 1e-9, DVec3::splat(100.0)]);
        at_sites(solid, &sites);
    }
    let place = |i: i32| DVec3::new((i % 4).into(), (i / 4 % 4).into(), (i / 16).into()) - 1.5;
    let cut = at_sites(
        &Solid::cuboid(DVec3::splat(4.0)),
        &Vec::from_iter((0..64).map(place)),
    );
    assert_eq!((cut.fragments.len(), cut.faces.len()), (64, 144));
}

#[test]
fn a_shaken_lattice_of_sites_is_cut_soundly() {
    let solids = [plate_with_two_holes(), letter_u(), hollow_box(), torus()];
    let mut random = Random::new(4);
    for round in 0..1200 {
        let (solid, shake) = (&solids[round % 4], 0.1f64.powi(3 + round as i32 % 13));
        let around = solid.bounds().grown(0.5);
        let mut sites: Vec<DVec3> = Vec::new();
        for _ in 0..2 + round % 29 {
            let site = random.in_box(around.min, around.max).floor() + 0.5;
            if sites.iter().all(|other| other.distance(site) > 0.5) {
                sites.push(site + random.direction() * shake);
            }
        }
        if (1e-13..1e-7).contains(&shake) {
            at_grazing_sites(solid, &sites);
        } else {
            at_sites(solid, &sites);
        }
    }
}

#[test]
fn random_solids_are_cut_soundly() {
    for seed in 0..600 {
        let mut random = Random::new(seed);
        let mut solid = random_solid(&mut random);
        if seed % 4 != 0 {
            solid = solid.transformed(&random_placement(&mut random));
        }
        voronoi(&solid, 1 + random.below(40), seed);
        cut(
            &solid,
            Pattern::Grid {
                cells: [0; 3].map(|_| 1 + random.below(5)),
            },
            seed,
        );
    }
}

#[test]
fn thin_and_hollow_shapes_get_the_count_asked_for() {
    let aslant = DAffine3::from_quat(DQuat::from_scaled_axis(DVec3::new(0.5, 0.7, 0.4)));
    let rod = Solid::cuboid(DVec3::new(10.0, 0.01, 0.01)).transformed(&aslant);
    let pane = Solid::cuboid(DVec3::new(2.0, 1.0, 0.002)).transformed(&aslant);
    let shard = Solid::cuboid(DVec3::new(1.0, 1.0, 1e-6));
    assert_eq!(cut(&shard, Pattern::Whole, 0).fragments[0].hulls.len(), 1);
    for solid in [rod, pane, shard, bowl(0.005), ladder(), Solid::sphere(1.0)] {
        for wanted in [20, 300] {
            let count = voronoi(&solid, wanted, 1).fragments.len();
            assert!(count.abs_diff(wanted) * 10 <= wanted, "{count} of {wanted}");
        }
    }
}

#[test]
fn a_sliver_joins_its_neighbour() {
    let sites = [
        DVec3::ZERO,
        DVec3::new(1.0 - 2e-6, 0.0, 0.0),
        DVec3::new(-0.5, 0.0, 0.0),
    ];
    let cut = at_sites(&Solid::cuboid(DVec3::ONE), &sites);
    assert_eq!((cut.fragments.len(), cut.faces.len()), (2, 1));
}

#[test]
fn mass_and_sections_are_exact_and_turn_with_the_object() {
    let mut cut = grid(&Solid::cuboid(DVec3::new(1.0, 2.0, 3.0)), [2, 1, 1]);
    cut.place(
        DQuat::from_rotation_z(std::f64::consts::FRAC_PI_2),
        DVec3::Z,
    );
    let whole = MassProperties::combined(cut.fragments.iter().map(|fragment| fragment.mass));
    assert!(
        whole
            .inertia
            .abs_diff_eq(DMat3::from_diagonal(DVec3::new(5.0, 6.5, 2.5)), 1e-12)
    );
    let [face] = cut.faces[..] else { panic!() };
    assert!(face.centre.abs_diff_eq(DVec3::Z, 1e-12) && face.normal.abs_diff_eq(DVec3::Y, 1e-12));
    assert!(
        face.section
            .abs_diff_eq(DMat3::from_diagonal(DVec3::new(2.0, 0.0, 4.5)), 1e-12)
    );
}

#[test]
fn the_thread_count_changes_nothing() {
    let with = |threads| {
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .unwrap();
        let pattern = Pattern::Voronoi { pieces: 400 };
        pool.install(|| fracture(&torus(), pattern, Random::new(1), &|_| ()).unwrap())
    };
    assert!(with(1) == with(4));
}

#[test]
fn public_meshes_keep_their_volume() {
    let volumes = [
        ("spot_triangulated.obj", 0.718258788),
        ("wingnut.obj", 22.0966389),
        ("plate_holes.stl", 767362.113),
        ("multibody_ascii.stl", 0.00742322055),
    ];
    for (name, volume) in volumes {
        let Some(path) = corpus_file(&format!("meshes/{name}")) else {
            return;
        };
        let solid = read_solid(&path).unwrap();
        assert!((solid.volume() / volume - 1.0).abs() < 1e-6, "{name}");
        for pieces in [1, 7, 300, 2000] {
            voronoi(&solid, pieces, 1);
        }
        // The wing nut's surface crosses itself where this grid cuts it.
        if name != "wingnut.obj" {
            grid(&solid, [4, 6, 8]);
        }
    }
}

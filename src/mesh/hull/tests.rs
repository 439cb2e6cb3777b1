use glam::DQuat;

use super::*;
use crate::base::math::Random;

/// Checks that a hull is closed and convex, with sound face normals.
fn assert_valid(hull: &Hull) {
    let vertices: Vec<DVec3> = hull.vertices().iter().map(|v| v.as_dvec3()).collect();
    let size = Bounds::of(vertices.iter().copied()).diagonal();
    let mut edges = Vec::new();
    for face in hull.faces() {
        edges.extend((0..face.len()).map(|i| [face[i], face[(i + 1) % face.len()]]));
        let areas = hull.triangles(face).map(|[a, b, c]| (b - a).cross(c - a));
        let normal = areas.sum::<DVec3>().normalize();
        let origin = vertices[usize::from(face[0])];
        assert!(
            vertices
                .iter()
                .all(|&v| normal.dot(v - origin) < 2e-3 * size)
        );
    }
    assert!(edges.iter().all(|&[a, b]| edges.contains(&[b, a])));
    assert_eq!(vertices.len() + hull.faces().count(), edges.len() / 2 + 2);
    assert!(vertices.len() <= MAX_HULL_VERTICES);
    assert!(hull.mass_properties(1.0).mass > 0.0);
}

fn lattice(size: DVec3) -> impl Iterator<Item = DVec3> {
    let point = move |i: i32| DVec3::new((i % 5).into(), (i / 5 % 5).into(), (i / 25).into());
    (0..125).map(move |i| point((i * 37 + 62) % 125) * size / 4.0)
}

#[test]
fn a_turned_lattice_with_duplicates_is_a_box() {
    let mut random = Random::new(1);
    for _ in 0..200 {
        let size = DVec3::new(1.0, 2.0, 3.0);
        let turn = DQuat::from_scaled_axis(random.direction());
        let points: Vec<DVec3> = lattice(size)
            .chain(lattice(size))
            .map(|p| turn * p)
            .collect();
        let hull = Hull::from_points(&points).unwrap();
        assert_valid(&hull);
        assert_eq!((hull.vertices().len(), hull.faces().count()), (8, 6));
        assert!((hull.mass_properties(2.0).mass - 12.0).abs() < 1e-5);
    }
}

#[test]
fn a_box_has_the_textbook_inertia() {
    let points: Vec<DVec3> = lattice(DVec3::new(1.0, 2.0, 3.0)).collect();
    let mass = Hull::from_points(&points).unwrap().mass_properties(2.0);
    assert!(mass.centre.abs_diff_eq(DVec3::new(0.5, 1.0, 1.5), 1e-12));
    let expected = glam::DMat3::from_diagonal(DVec3::new(13.0, 10.0, 5.0));
    assert!(mass.inertia.abs_diff_eq(expected, 1e-12));
}

#[test]
fn a_shard_has_a_hull_and_a_flat_set_has_none() {
    let shard: Vec<DVec3> = lattice(DVec3::new(1.0, 1.0, 1e-6)).collect();
    let hull = Hull::from_points(&shard).unwrap();
    assert_valid(&hull);
    assert_eq!(hull.vertices().len(), 8);
    let on_circle = |i| DVec3::new(f64::sin(i), f64::cos(i), f64::sin(i));
    let mut flat: Vec<DVec3> = (0..7).map(|i| on_circle(f64::from(i))).collect();
    for count in 0..=7 {
        assert_eq!(Hull::from_points(&flat[..count]), None);
    }
    assert_eq!(Hull::from_points(&[DVec3::ONE; 5]), None);
    flat.push(DVec3::Z);
    let pyramid = Hull::from_points(&flat).unwrap();
    assert_valid(&pyramid);
    assert_eq!(pyramid.faces().map(<[u8]>::len).max(), Some(7));
}

#[test]
fn random_clouds_give_valid_hulls_of_their_own_points() {
    let mut random = Random::new(2);
    for round in 0..1500 {
        let mut point = || match round % 3 {
            0 => random.direction(),
            1 => (random.direction() * 2.0).round() + random.direction() * 1e-6,
            _ => random
                .direction()
                .clamp(DVec3::splat(-0.5), DVec3::splat(0.3)),
        };
        let points: Vec<DVec3> = (0..16 + round % 200).map(|_| point()).collect();
        let hull = Hull::from_points(&points).unwrap();
        assert_valid(&hull);
        let is_input = |v: &Vec3| points.iter().any(|p| p.as_vec3() == *v);
        assert!(hull.vertices().iter().all(is_input));
    }
}

//! Solids to cut.

use std::f64::consts::TAU;

use glam::{DAffine3, DQuat, DVec2, DVec3, IVec3};

use crate::{
    base::math::Random,
    mesh::{Bounds, Solid, soup::Mesh},
};

/// Unit cubes. Its flat sides are full of collinear points.
pub fn voxels(size: [i32; 3], is_filled: impl Fn(IVec3) -> bool) -> Solid {
    let size = IVec3::from(size);
    let is_filled = |at: IVec3| at.min_element() >= 0 && at.cmplt(size).all() && is_filled(at);
    let place = |i: i32| IVec3::new(i % size.x, i / size.x % size.y, i / (size.x * size.y));
    let mut mesh = Mesh::unnamed();
    for at in (0..size.element_product())
        .map(place)
        .filter(|&at| is_filled(at))
    {
        let corners = Bounds::of([at.as_dvec3(), at.as_dvec3() + 1.0]).corners();
        let steps = IVec3::AXES.into_iter().flat_map(|axis| [axis, -axis]);
        for (_, side) in steps
            .zip(Bounds::SIDES)
            .filter(|&(step, _)| !is_filled(at + step))
        {
            mesh.add_loose_polygon(&side.map(|corner| corners[corner as usize]));
        }
    }
    Solid::new(mesh).unwrap()
}

pub fn plate_with_two_holes() -> Solid {
    voxels([5, 1, 3], |at| at.z != 1 || at.x % 2 == 0)
}

pub fn letter_u() -> Solid {
    voxels([3, 3, 1], |at| at.x != 1 || at.y == 0)
}

pub fn hollow_box() -> Solid {
    voxels([3; 3], |at| at != IVec3::ONE)
}

/// Six rungs between rails at x = 0 and x = 5.
pub fn ladder() -> Solid {
    voxels([6, 11, 1], |at| at.x % 5 == 0 || at.y % 2 == 0)
}

/// An anticlockwise outline in XY, from z = 0 to `depth`.
pub fn prism(outline: &[DVec2], depth: f64) -> Solid {
    let mut mesh = Mesh::unnamed();
    mesh.add_loose_polygon(&Vec::from_iter(outline.iter().map(|at| at.extend(depth))));
    mesh.add_loose_polygon(&Vec::from_iter(
        outline.iter().rev().map(|at| at.extend(0.0)),
    ));
    for (a, b) in outline.iter().zip(outline.iter().cycle().skip(1)) {
        mesh.add_loose_polygon(&[
            a.extend(0.0),
            b.extend(0.0),
            b.extend(depth),
            a.extend(depth),
        ]);
    }
    Solid::new(mesh).unwrap()
}

/// A closed anticlockwise profile in XY, turned about Y.
pub fn lathe(profile: &[DVec2], segments: usize) -> Solid {
    let turn =
        |step: usize| DQuat::from_rotation_y(TAU * (step % segments) as f64 / segments as f64);
    let mut mesh = Mesh::unnamed();
    for (&a, &b) in profile.iter().zip(profile.iter().cycle().skip(1)) {
        for step in 0..segments {
            let quad = [(a, step), (a, step + 1), (b, step + 1), (b, step)];
            mesh.add_loose_polygon(&quad.map(|(at, step)| turn(step) * at.extend(0.0)));
        }
    }
    Solid::new(mesh).unwrap()
}

pub fn torus() -> Solid {
    let point = |step| DVec2::X + 0.4 * DVec2::from_angle(TAU * f64::from(step) / 8.0);
    lathe(&Vec::from_iter((0..8).map(point)), 12)
}

/// The lower half of a shell around the origin, of outer radius 1.
pub fn bowl(thickness: f64) -> Solid {
    let arc =
        (0..=12).map(|step| DVec2::from_angle(TAU * f64::from(step) / 48.0).rotate(DVec2::NEG_Y));
    let inner = arc.clone().rev().map(|at| at * (1.0 - thickness));
    lathe(&Vec::from_iter(arc.chain(inner)), 48)
}

/// Stars; walls with ragged tops; rings with ragged profiles.
pub fn random_solid(random: &mut Random) -> Solid {
    let corners = 3 + random.next_u64() % 20;
    let ray = |step| DVec2::from_angle(TAU * step as f64 / corners as f64) * (0.1 + random.unit());
    let star: Vec<DVec2> = (0..corners).map(ray).collect();
    match random.next_u64() % 3 {
        0 => prism(&star, 0.01 + random.unit()),
        1 => lathe(
            &Vec::from_iter(star.iter().map(|at| at + 1.2 * DVec2::X)),
            3 + corners as usize / 2,
        ),
        _ => {
            let heights: Vec<u64> = (0..25).map(|_| random.next_u64() % 6).collect();
            let height = |at: IVec3| heights[(at.x + 5 * at.z) as usize];
            voxels([5; 3], |at| {
                at.y == 0 || at.x % 2 == 0 && (at.y as u64) < height(at)
            })
        }
    }
}

pub fn random_placement(random: &mut Random) -> DAffine3 {
    let stretch = random.in_box(DVec3::splat(0.2), DVec3::splat(2.0));
    let scale = stretch * 10f64.powf(6.0 * random.unit() - 3.0) * (random.unit() - 0.3).signum();
    let turn = DQuat::from_scaled_axis(random.direction() * 3.0 * random.unit());
    DAffine3::from_scale_rotation_translation(
        scale,
        turn,
        scale * random.direction() * 1e3 * random.unit().powi(4),
    )
}

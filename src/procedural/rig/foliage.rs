//! The default mesh of a tree or a pole that has no model.

use std::f64::consts::TAU;

use glam::{DQuat, DVec3, Vec2};

use super::{
    Tree, TreeKind,
    modelling::{add_hull, flat_materials},
    skeleton::Segment,
};
use crate::{
    base::math::Random,
    mesh::{
        Bounds,
        soup::{Mesh, Vertex},
    },
};

const SIDES: u32 = 8;
const CLUMPS: usize = 9;

pub fn grow(tree: &Tree, segments: &[Segment], random: &mut Random) -> Mesh {
    let green = tree
        .colour
        .unwrap_or([0.07 + 0.08 * random.unit() as f32, 0.2, 0.04]);
    let materials = match tree.kind {
        TreeKind::Tree => flat_materials(&[
            ("bark", [0.14, 0.085, 0.05]),
            ("leaves", green),
            ("shaded_leaves", green.map(|value| 0.6 * value)),
        ]),
        _ => flat_materials(&[
            ("pole", tree.colour.unwrap_or([0.2, 0.22, 0.24])),
            ("lamp", [0.9, 0.85, 0.6]),
        ]),
    };
    let mut mesh = Mesh {
        materials,
        ..Mesh::unnamed()
    };
    segments
        .chunk_by(|_, next| next.embedded == 0.0)
        .for_each(|limb| add_tube(&mut mesh, limb));
    for segment in segments.iter().filter(|segment| segment.leaves > 0.0) {
        for clump in 0..CLUMPS {
            let centre =
                segment.at(0.5 + 0.5 * random.unit()) + random.direction() * (0.7 * segment.leaves);
            let size = segment.leaves * (0.3 + 0.2 * random.unit()) * DVec3::new(1.0, 0.7, 1.0);
            let points = Vec::from_iter((0..12).map(|_| centre + random.direction() * size));
            add_hull(&mut mesh, &points, 1 + u32::from(clump % 3 == 0));
        }
    }
    if let (TreeKind::LampPost, Some(arm)) = (tree.kind, segments.last()) {
        let half = DVec3::new(5.0, 1.3, 2.5) * arm.radii[0];
        add_hull(
            &mut mesh,
            &Bounds::of([arm.ends[1] - half, arm.ends[1] + half]).corners(),
            1,
        );
    }
    mesh
}

/// Adds one closed tube along a chain of segments.
fn add_tube(mesh: &mut Mesh, limb: &[Segment]) {
    let direction = |index: usize| {
        let [from, to] = limb[index.min(limb.len() - 1)].ends;
        (to - from).normalize()
    };
    let first_rotation = DQuat::from_rotation_arc(DVec3::Y, direction(0));
    let ring = |index: usize| {
        let (segment, end) = (&limb[index.saturating_sub(1)], index.min(1));
        let along = (direction(index.saturating_sub(1)) + direction(index)).normalize();
        let rotation = DQuat::from_rotation_arc(direction(0), along) * first_rotation;
        let first = mesh.positions.len() as u32;
        let vertex = |side: u32| {
            let (x, z) = (TAU * f64::from(side % SIDES) / f64::from(SIDES)).sin_cos();
            let normal = rotation * DVec3::new(x, 0.0, z);
            mesh.positions
                .push(segment.ends[end] + normal * segment.radii[end]);
            Vertex {
                position: first + side,
                normal: normal.as_vec3(),
                uv: Vec2::new(side as f32 / SIDES as f32, index as f32),
            }
        };
        Vec::from_iter((0..=SIDES).map(vertex))
    };
    let rings = Vec::from_iter((0..=limb.len()).map(ring));
    for (pair, side) in rings
        .windows(2)
        .flat_map(|pair| (0..SIDES as usize).map(move |side| (pair, side)))
    {
        mesh.add_polygon(
            &[
                pair[0][side],
                pair[0][side + 1],
                pair[1][side + 1],
                pair[1][side],
            ],
            0,
            0,
        );
    }
    let flat = |vertex: &Vertex| Vertex::plain(vertex.position);
    mesh.add_polygon(&Vec::from_iter(rings[0][1..].iter().rev().map(flat)), 0, 0);
    mesh.add_polygon(
        &Vec::from_iter(rings[limb.len()][1..].iter().map(flat)),
        0,
        0,
    );
}

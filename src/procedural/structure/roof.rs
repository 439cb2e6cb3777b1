//! The roof that stands on the top slab.
//!
//! Each edge of a pitched roof raises a plane over the wedge between its corners' bisectors, and
//! the roof is the lowest of those planes.

use glam::{DVec2, DVec3};

use super::{
    blueprint::{Role, Roof},
    extrude::Prism,
    plan::{Edge, Ring, clip, intersect, region_edges, subtract},
};

/// The thickness of the parapet, the eaves and the gables, in metres.
const RIM: f64 = 0.25;
const PARAPET_HEIGHT: f64 = 0.7;
/// The pitch as rise over run, and a panel's vertical thickness in metres.
const PITCH: f64 = 0.6;
const PANEL: f64 = 0.18;

pub fn prisms(roof: Roof, outline: &[Ring], level: f64) -> Vec<Prism> {
    let (edges, neighbours) = (region_edges(outline), neighbours(outline));
    let rim = Vec::from_iter(edges.iter().map(|edge| edge.band(RIM)));
    if roof == Roof::Flat {
        let parapets = intersect(outline, &rim).into_iter();
        return parapets
            .map(|ring| Prism::vertical(Role::Roof, ring, [level, level + PARAPET_HEIGHT]))
            .collect();
    }
    let is_gable = if roof == Roof::Gabled {
        gables(&edges, &neighbours)
    } else {
        vec![false; edges.len()]
    };
    let sloping = (0..edges.len()).filter(|&index| !is_gable[index]);
    let wedges = Vec::from_iter(
        sloping.map(|index| (index, wedge(&edges, &is_gable, index, neighbours[index]))),
    );
    let mut members = Vec::new();
    for (index, own) in &wedges {
        let edge = edges[*index];
        // The earlier of two collinear edges wins the tie.
        let lower = |(other, wedge): &(usize, Ring)| {
            let tie = if other < index { -1e-6 } else { 1e-6 };
            clip(wedge, |at| {
                edges[*other].depth_of(at) - edge.depth_of(at) + tie
            })
        };
        let hidden = Vec::from_iter(wedges.iter().filter(|other| other.0 != *index).map(lower));
        let face = subtract(
            &intersect(outline, std::slice::from_ref(own)).concat(),
            &hidden,
        )
        .concat();
        let top =
            move |at: DVec2| DVec3::new(at.x, level + PANEL + PITCH * edge.depth_of(at), at.y);
        let panels = subtract(&face, &rim).into_iter();
        members.extend(panels.map(|panel| {
            Prism::new(Role::Roof, panel, move |at| {
                [top(at) - DVec3::Y * PANEL, top(at)]
            })
        }));
        let walls = intersect(&face, &rim).into_iter();
        members.extend(
            walls.map(|wall| {
                Prism::new(Role::Roof, wall, move |at| [top(at).with_y(level), top(at)])
            }),
        );
    }
    members
}

/// Which edges are gables: the ends of wings, chosen narrowest first.
fn gables(edges: &[Edge], neighbours: &[[usize; 2]]) -> Vec<bool> {
    let mut order = Vec::from_iter(0..edges.len());
    order.sort_by_key(|&index| edges[index].length.to_bits());
    let mut is_gable = vec![false; edges.len()];
    for index in order {
        let [first, last] = edges[index].turning_angles;
        let is_end = first.min(last) > 0.5 && (first + last - std::f64::consts::PI).abs() < 0.7;
        is_gable[index] = is_end && neighbours[index].iter().all(|&other| !is_gable[other]);
    }
    is_gable
}

/// The indices of the edges before and after each edge in its ring.
fn neighbours(rings: &[Ring]) -> Vec<[usize; 2]> {
    let mut all = Vec::new();
    for count in rings.iter().map(Vec::len) {
        let first = all.len();
        all.extend(
            (0..count)
                .map(|index| [index + count - 1, index + 1].map(|other| first + other % count)),
        );
    }
    all
}

fn wedge(edges: &[Edge], is_gable: &[bool], index: usize, neighbours: [usize; 2]) -> Ring {
    let (edge, far) = (
        edges[index],
        edges.iter().map(|edge| edge.length).sum::<f64>() / 2.0,
    );
    let around = edge.rectangle([-far, far], [-0.01, far]);
    let sides = neighbours.into_iter().zip(edge.turning_angles);
    sides.fold(around, |wedge, (other, turn)| match is_gable[other] {
        true => clip(&wedge, |at| -edges[other].depth_of(at) - 0.01),
        false => clip(&wedge, |at| {
            (edge.depth_of(at) - edges[other].depth_of(at)) * turn.signum()
        }),
    })
}

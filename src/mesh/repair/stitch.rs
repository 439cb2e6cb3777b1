//! Sorts a mesh into closed bodies and open shells, stitching what only nearly meets.

use std::collections::{HashMap, HashSet};

use super::{RepairAction, RepairLog};
use crate::mesh::{
    AabbTree, Bounds,
    inspection::Inspection,
    nearest_on_segment,
    soup::{Mesh, Vertex},
    weld::Welding,
};

pub struct Sorted {
    pub bodies: Vec<Body>,
    /// The open shells. Each is wound one way, unless it is non-orientable.
    pub open: Vec<Mesh>,
}

/// A closed mesh that is wound outward.
pub struct Body {
    mesh: Mesh,
    was_inside_out: bool,
}

impl Body {
    pub fn outward(mut mesh: Mesh, log: &mut RepairLog) -> Self {
        let was_inside_out = mesh.volume() < 0.0;
        if was_inside_out {
            mesh.turn_inside_out();
            log.add(RepairAction::Turned, mesh.triangles.len());
        }
        Self {
            mesh,
            was_inside_out,
        }
    }
}

pub fn sort(inspection: &Inspection, weld: f64, log: &mut RepairLog) -> Sorted {
    let mut bodies = take_closed(inspection, log);
    let shells = &inspection.shells;
    let shell_of = |triangle: usize| &shells.shells[shells.shell_of[triangle] as usize];
    if inspection.faults().is_empty() {
        let flat = shells.shells.iter().filter(|shell| shell.is_flat);
        log.add(RepairAction::DroppedFlat, flat.count());
        return Sorted {
            bodies,
            open: Vec::new(),
        };
    }
    // The back of a flat, two-sided sheet may be triangulated differently from its front.
    let mesh = &inspection.mesh;
    let facing =
        |triangle: usize| crate::mesh::area_normal(mesh.corners(&mesh.triangles[triangle]));
    let is_left = |&triangle: &usize| match shell_of(triangle) {
        shell if shell.is_closed && shell.is_flat => {
            let first = facing(shell.triangles[0] as usize).normalize_or_zero();
            first.dot(facing(triangle).normalize_or_zero()) > -0.999
        }
        shell => !is_sound(inspection, shell.triangles[0]),
    };
    let mut rest = mesh.with_only(
        (0..mesh.triangles.len())
            .filter(is_left)
            .map(|t| mesh.triangles[t]),
    );
    if rest.triangles.is_empty() {
        return Sorted {
            bodies,
            open: Vec::new(),
        };
    }
    let welding = Welding::within(&mut rest, weld);
    log.add(RepairAction::DroppedEmpty, welding.dropped_triangles);
    log.add(
        RepairAction::DroppedDoubles,
        drop_doubles(&mut rest, &welding),
    );
    let welding = Welding::within(&mut rest, weld);
    log.add(
        RepairAction::Stitched,
        split_at_junctions(&mut rest, &welding, weld),
    );
    let welding = Welding::within(&mut rest, weld);
    let stitched = Inspection::welded(rest, welding);
    bodies.extend(take_closed(&stitched, log));
    let label = |triangle: usize| {
        (!is_sound(&stitched, triangle as u32)).then(|| stitched.shells.shell_of[triangle])
    };
    let mut open = stitched
        .welded_mesh()
        .divided(stitched.shells.shells.len(), label);
    open.retain(|shell| shell.area() > weld * shell.bounds().diagonal());
    open.iter_mut().for_each(close_slits);
    Sorted { bodies, open }
}

fn is_sound(inspection: &Inspection, triangle: u32) -> bool {
    let shells = &inspection.shells;
    let shell = &shells.shells[shells.shell_of[triangle as usize] as usize];
    shell.encloses() && !shell.is_non_orientable
}

/// The closed bodies, each with its cavities.
fn take_closed(inspection: &Inspection, log: &mut RepairLog) -> Vec<Body> {
    let Inspection {
        welding, shells, ..
    } = inspection;
    let label = |triangle: usize| {
        let shell = shells.shell_of[triangle];
        is_sound(inspection, triangle as u32)
            .then(|| shells.shells[shell as usize].cavity_in.unwrap_or(shell))
    };
    let turned = (0..shells.flipped.len()).filter(|&t| shells.flipped[t] && label(t).is_some());
    log.add(RepairAction::Turned, turned.count());
    log.add(RepairAction::Welded, welding.closed_gaps);
    log.add(RepairAction::DroppedEmpty, welding.dropped_triangles);
    let meshes = inspection.welded_mesh().divided(shells.shells.len(), label);
    let bodies = meshes
        .into_iter()
        .zip(&shells.shells)
        .map(|(mesh, shell)| Body {
            mesh,
            was_inside_out: shell.volume < 0.0,
        });
    bodies
        .filter(|body| !body.mesh.triangles.is_empty())
        .collect()
}

/// Keeps the first of the triangles on the same three places, and counts the others.
fn drop_doubles(mesh: &mut Mesh, welding: &Welding) -> usize {
    let (mut seen, mut places) = (
        HashSet::new(),
        welding.places.as_chunks::<3>().0.iter().copied(),
    );
    mesh.triangles.retain(|_| {
        let mut corners = places.next().unwrap_or_default();
        corners.sort_unstable();
        seen.insert(corners)
    });
    welding.places.len() / 3 - mesh.triangles.len()
}

/// Splits open edges at T-junctions, and counts those.
fn split_at_junctions(mesh: &mut Mesh, welding: &Welding, width: f64) -> usize {
    let mut loose = Vec::from_iter(welding.open.iter().flat_map(|&edge| welding.ends(edge)));
    loose.sort_unstable();
    loose.dedup();
    let at = |vertex: u32| mesh.positions[vertex as usize];
    let tree = AabbTree::new(loose.iter().map(|&vertex| Bounds::of([at(vertex)])));
    let mut junctions = HashMap::new();
    for &edge in &welding.open {
        let (ends, own) = (
            welding.ends(edge).map(at),
            &welding.places[edge as usize / 3 * 3..][..3],
        );
        let near = tree.overlapping(&Bounds::of(ends).grown(width)).into_iter();
        let mut on = Vec::from_iter(near.map(|index| loose[index as usize]).filter(|&vertex| {
            let foot = nearest_on_segment(ends, at(vertex));
            !own.contains(&vertex)
                && foot.distance(at(vertex)) < width
                && ends.iter().all(|end| end.distance(foot) > width)
        }));
        on.sort_by_key(|&vertex| at(vertex).distance(ends[0]).to_bits());
        junctions.extend((!on.is_empty()).then_some((edge, on)));
    }
    for (triangle, first) in std::mem::take(&mut mesh.triangles)
        .into_iter()
        .zip((0..).step_by(3))
    {
        if !(first..first + 3).any(|edge| junctions.contains_key(&edge)) {
            mesh.triangles.push(triangle);
            continue;
        }
        let shading = mesh.shading(&triangle);
        let outline = (first..).zip(triangle.vertices).flat_map(|(edge, corner)| {
            [corner]
                .into_iter()
                .chain(junctions.get(&edge).into_iter().flatten().copied())
        });
        let polygon = Vec::from_iter(outline.map(|position| {
            let (normal, uv) = shading.at(mesh.positions[position as usize]);
            Vertex {
                position,
                normal,
                uv,
            }
        }));
        mesh.add_polygon(&polygon, triangle.material, triangle.part);
    }
    junctions.values().map(Vec::len).sum()
}

/// Closes the edges that were left open on both sides because a third shell shares them.
fn close_slits(shell: &mut Mesh) {
    let rim = shell.boundary();
    let (mut first_at, mut same) = (HashMap::new(), HashMap::new());
    for &[vertex, _] in &rim {
        let place = shell.positions[vertex as usize]
            .to_array()
            .map(f64::to_bits);
        same.insert(vertex, *first_at.entry(place).or_insert(vertex));
    }
    for vertex in shell
        .triangles
        .iter_mut()
        .flat_map(|triangle| &mut triangle.vertices)
    {
        *vertex = same.get(vertex).copied().unwrap_or(*vertex);
    }
}

/// The bodies from `closed` on had holes. One of the others that the file winds inward, and that
/// lies inside such a body, is its cavity.
pub fn adopt_cavities(mut bodies: Vec<Body>, closed: usize) -> Vec<Mesh> {
    let mut filled = bodies.split_off(closed);
    for host in filled.iter_mut().filter(|host| !host.was_inside_out) {
        let (bounds, mut bvh) = (host.mesh.bounds(), None);
        let mut is_cavity = |body: &mut Body| {
            let mut points = body.mesh.positions.iter();
            body.was_inside_out
                && points.all(|&at| {
                    bounds.contains(at)
                        && bvh.get_or_insert_with(|| host.mesh.bvh()).winding(at) > 0
                })
        };
        for mut cavity in Vec::from_iter(bodies.extract_if(.., &mut is_cavity)) {
            cavity.mesh.turn_inside_out();
            host.mesh.append(&cavity.mesh);
        }
    }
    bodies
        .into_iter()
        .chain(filled)
        .map(|body| body.mesh)
        .collect()
}

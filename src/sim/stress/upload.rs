//! Writes a resident cluster and its coarse levels to the device's buffers, one level after the
//! other.
//!
//! Springs and faces are split into buffers of 32 bytes an element, so that bindings of 128 MiB
//! hold four million of them.

use bytemuck::{Pod, Zeroable};
use glam::Vec3;

use super::{
    coarse_levels::{CoarseLevel, MAX_EXACT},
    device::{buffers, kernels},
    ldlt::SkylineLdlt,
    network::{Network, by_node},
    resident::ResidentCluster,
    spring::{Spring, Symmetric},
    structure::{CrackState, Member},
};
use crate::{
    base::error::Result,
    gpu::{AnyBuffer, Buffer, Compute, records, untyped},
};

/// The workgroup size of `cycle.wgsl`.
pub const WORKGROUP_SIZE: u32 = 64;
/// A buffer gets one part in this many to spare: the coarse levels change in size from solve to
/// solve, and a buffer that grows must be filled again.
const SPARE_DIVISOR: usize = 16;

const NODE_BUFFERS: [AnyBuffer; 14] = untyped![buffers:
    centres, compliances, link_starts, member_starts, aggregate_of, aggregate_members, residuals,
    presmoothed, corrections, correction_forces, directions, direction_forces, displacements,
    node_utilisations,
];
/// The buffers of the fields of `Spring`, in their order.
const SPRING_BUFFERS: [Buffer<SpringPart>; 3] = [
    buffers::spring_arms,
    buffers::translational_stiffnesses,
    buffers::rotational_stiffnesses,
];
const FACE_BUFFERS: [AnyBuffer; 7] = untyped![buffers:
    faces, face_strengths, face_moments, face_stresses, face_rates, face_utilisations, critical_faces,
];

/// One of the three fields of a `Spring`.
pub type SpringPart = [f32; 8];
type SpringParts = [SpringPart; 3];

records! {
    struct Level { first_node: u32, first_link: u32, first_spring: u32, nodes: u32 }
    struct Merge { aggregates: [u32; 2], first_part: u32, parts: u32 }
    struct Face { normal: Vec3, stiffness: f32, nodes: [u32; 2]; pad 2 }
    struct FaceStrength { strengths: Vec3, friction: f32, grip: Vec3, state: u32 }
    struct Assessment { peak: f32, intact_peak: f32, unsettled: u32, critical_count: u32 }
    struct Swing { is_far: u32, has_hinge: u32 }
    struct CriticalFace { mean: Vec3, member: u32, gradient: Vec3; pad 1 }
}

/// The buffers are blank, or hold the cluster as it was before its `stale` members changed.
/// Returns whether there was room.
pub fn upload(
    compute: &mut Compute,
    resident: &ResidentCluster,
    stale: &[u32],
    coarse_levels: &[CoarseLevel],
) -> Result<bool> {
    let (levels, needs) = lay_out(resident, coarse_levels);
    if needs
        .iter()
        .any(|&(buffer, count)| count as u64 > compute.max_elements(buffer))
    {
        return Ok(false);
    }
    let fits = needs
        .iter()
        .all(|&(buffer, count)| count <= compute.length(buffer));
    if fits {
        update_finest(compute, &resident.structure.members, stale)?;
    } else {
        for (buffer, count) in needs {
            compute.reserve(
                buffer,
                (count + count / SPARE_DIVISOR).min(compute.max_elements(buffer) as usize),
            )?;
        }
        write_finest(compute, resident);
    }
    compute.write(buffers::levels, &levels)?;
    make_levels(compute, &levels, coarse_levels)?;
    invert_coarsest(
        compute,
        levels[coarse_levels.len()],
        &coarse_levels[coarse_levels.len() - 1].network,
    )?;
    Ok(true)
}

/// Returns where each level starts, and the length that each buffer needs.
fn lay_out(
    resident: &ResidentCluster,
    coarse_levels: &[CoarseLevel],
) -> (Vec<Level>, Vec<(AnyBuffer, usize)>) {
    let (mut levels, mut end) = (Vec::new(), Level::zeroed());
    for network in [&resident.network].into_iter().chain(
        coarse_levels
            .iter()
            .map(|coarse_level| &coarse_level.network),
    ) {
        end.nodes = network.nodes() as u32;
        levels.push(end);
        end.first_node += end.nodes;
        end.first_link += network.links.len() as u32;
        end.first_spring += network.springs.len() as u32;
    }
    let counts = [end.first_node, end.first_spring, end.first_link].map(|count| count as usize);
    let nodes = counts[0] + levels.len();
    (
        levels,
        lengths(
            [nodes, counts[1], counts[2]],
            resident.structure.members.len(),
        ),
    )
}

/// The buffers' lengths for these counts over all levels.
pub fn lengths([nodes, springs, links]: [usize; 3], faces: usize) -> Vec<(AnyBuffer, usize)> {
    (NODE_BUFFERS.map(|buffer| (buffer, nodes)).into_iter())
        .chain(SPRING_BUFFERS.map(|buffer| (buffer.untyped(), springs)))
        .chain(FACE_BUFFERS.map(|buffer| (buffer, faces)))
        .chain([
            (buffers::node_links.untyped(), links),
            (
                buffers::partial_sums.untyped(),
                nodes.div_ceil(WORKGROUP_SIZE as usize),
            ),
            (buffers::exact_scratch.untyped(), 6 * MAX_EXACT),
        ])
        .collect()
}

fn write_links(compute: &mut Compute, depth: usize, level: Level, network: &Network<f32>) {
    compute.write_at(
        buffers::centres,
        level.first_node as usize,
        &network.centres,
    );
    compute.write_at(
        buffers::link_starts,
        level.first_node as usize + depth,
        &network.starts,
    );
    compute.write_at(
        buffers::node_links,
        level.first_link as usize,
        &network.links,
    );
}

fn write_finest(compute: &mut Compute, resident: &ResidentCluster) {
    // Members go in runs, whose memory is reused and stays in the cache.
    const RUN: usize = 1 << 16;
    write_links(compute, 0, Level::zeroed(), &resident.network);
    for (first, members) in (0..)
        .step_by(RUN)
        .zip(resident.structure.members.chunks(RUN))
    {
        let count = members.len();
        for (buffer, values) in split(&by_node(count, |index| members[index].spring())) {
            compute.write_at(buffer, first, &values);
        }
        compute.write_at(
            buffers::faces,
            first,
            &by_node(count, |index| face(&members[index])),
        );
        compute.write_at(
            buffers::face_strengths,
            first,
            &by_node(count, |index| face_strength(&members[index])),
        );
        compute.write_at(
            buffers::face_moments,
            first,
            &by_node(count, |index| Symmetric::of(members[index].law.gyration)),
        );
    }
}

fn update_finest(compute: &mut Compute, members: &[Member], stale: &[u32]) -> Result<()> {
    let member = |index: usize| &members[stale[index] as usize];
    for (buffer, values) in split(&by_node(stale.len(), |index| member(index).spring())) {
        compute.scatter(buffer, stale, &values)?;
    }
    compute.scatter(
        buffers::faces,
        stale,
        &by_node(stale.len(), |index| face(member(index))),
    )?;
    compute.scatter(
        buffers::face_strengths,
        stale,
        &by_node(stale.len(), |index| face_strength(member(index))),
    )
}

/// Builds the coarse levels' springs, and the compliances of all levels.
fn make_levels(
    compute: &mut Compute,
    levels: &[Level],
    coarse_levels: &[CoarseLevel],
) -> Result<()> {
    compute.reserve(buffers::cg_steps, levels.len())?;
    for (depth, (coarse_level, &[fine, coarse])) in
        coarse_levels.iter().zip(levels.array_windows()).enumerate()
    {
        write_links(compute, depth + 1, coarse, &coarse_level.network);
        compute.write_at(
            buffers::aggregate_of,
            fine.first_node as usize,
            &coarse_level.aggregates.aggregate_of,
        );
        compute.write_at(
            buffers::aggregate_members,
            fine.first_node as usize,
            &coarse_level.aggregates.members,
        );
        compute.write_at(
            buffers::member_starts,
            coarse.first_node as usize + depth + 1,
            &coarse_level.aggregates.starts,
        );
        compute.write(buffers::merges, &coarse_level.merges)?;
        compute.write(buffers::merge_parts, &coarse_level.parts)?;
        compute.run_with(
            kernels::coarsen::merge_springs,
            coarse_level.merges.len() as u32,
            [depth as u32, 0, 0],
        );
    }
    for (depth, level) in (0..).zip(levels) {
        compute.run_with(
            kernels::coarsen::find_compliances,
            level.nodes,
            [depth, 0, 0],
        );
    }
    Ok(())
}

fn invert_coarsest(compute: &mut Compute, level: Level, network: &Network<f32>) -> Result<()> {
    if network.is_diagonal() {
        return Ok(());
    }
    let mut springs = vec![Spring::default(); network.springs.len()];
    let first = level.first_spring as usize;
    let read = compute.read_each(SPRING_BUFFERS, first..first + springs.len())?;
    for (part, parts) in read.into_iter().enumerate() {
        for (spring, values) in springs.iter_mut().zip(parts) {
            bytemuck::cast_mut::<_, SpringParts>(spring)[part] = values;
        }
    }
    let factorisation =
        SkylineLdlt::new(&network.with_springs(springs), usize::MAX).expect("it has no budget");
    compute.write(buffers::inverse_factor, &factorisation.inverse_root())
}

fn split(springs: &[Spring]) -> impl Iterator<Item = (Buffer<SpringPart>, Vec<SpringPart>)> {
    let parts = bytemuck::cast_slice::<_, SpringParts>(springs);
    (0..3).map(move |part| {
        (
            SPRING_BUFFERS[part],
            parts.iter().map(|parts| parts[part]).collect(),
        )
    })
}

fn face(member: &Member) -> Face {
    Face {
        normal: member.law.normal.into(),
        stiffness: member.law.stiffness,
        nodes: member.nodes,
        padding: [0; 2],
    }
}

fn face_strength(member: &Member) -> FaceStrength {
    let material = &member.law.material;
    FaceStrength {
        strengths: Vec3::new(material.tensile, material.compressive, material.shear),
        friction: material.friction,
        grip: member.crack.unwrap_or(CrackState::CLOSED).0.into(),
        state: u32::from(member.crack.is_some()) + u32::from(member.is_gone),
    }
}

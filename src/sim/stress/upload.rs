//! A resident and its tiers in the device's arrays, one level after the other.
//!
//! Springs and faces are split into arrays of 32 bytes an element, so that bindings of 128 MiB
//! hold four million of them.

use bytemuck::{Pod, Zeroable};
use glam::Vec3;

use super::{
    coarse_levels::{MAX_EXACT, Tier},
    ldlt::Direct,
    network::{Network, by_node},
    resident::Resident,
    spring::{Spring, Symmetric},
    structure::{Grip, Member},
};
use crate::{
    base::error::Result,
    gpu::{Compute, records},
};

/// As in `cycle.wgsl`.
pub const GROUP: u32 = 64;
/// The tiers change in size from solve to solve, and an array that grows must be filled again.
const SPARE_SHARE: usize = 16;

#[rustfmt::skip]
const NODE_ARRAYS: [&str; 14] = [
    "centres", "compliances", "link_starts", "member_starts", "group_of", "group_members", "node_forces",
    "drafts", "results", "responses", "directions", "resistances", "solutions", "node_loads",
];
/// In the order of `Spring`'s fields.
const SPRING_ARRAYS: [&str; 3] = ["spring_arms", "spring_shiftings", "spring_turnings"];
#[rustfmt::skip]
const FACE_ARRAYS: [&str; 7] = ["faces", "face_holds", "face_spreads", "face_stresses", "face_rates", "face_loads", "notable"];

type Thirds = [[f32; 8]; 3];

records! {
    struct Level { first_node: u32, first_link: u32, first_spring: u32, nodes: u32 }
    struct Merge { groups: [u32; 2], first_part: u32, parts: u32 }
    struct Face { normal: Vec3, stiffness: f32, nodes: [u32; 2]; pad 2 }
    struct Hold { strengths: Vec3, friction: f32, grip: Vec3, state: u32 }
    struct Assessment { peak: f32, peak_of_bonds: f32, unsettled: u32, notable: u32 }
    struct Notable { mean: Vec3, member: u32, gradient: Vec3; pad 1 }
}

/// The arrays are blank, or hold the resident as it was before its `stale` members changed.
/// Returns whether there was room.
pub fn upload(
    compute: &mut Compute,
    resident: &Resident,
    stale: &[u32],
    tiers: &[Tier],
) -> Result<bool> {
    let (levels, needs) = lay_out(resident, tiers);
    if needs
        .iter()
        .any(|&(name, count)| count as u64 > compute.most_elements(name))
    {
        return Ok(false);
    }
    let fits = needs
        .iter()
        .all(|&(name, count)| count <= compute.length(name));
    if fits {
        patch_finest(compute, &resident.structure.members, stale)?;
    } else {
        for (name, count) in needs {
            compute.reserve(
                name,
                (count + count / SPARE_SHARE).min(compute.most_elements(name) as usize),
            )?;
        }
        write_finest(compute, resident);
    }
    compute.write("levels", &levels)?;
    make_levels(compute, &levels, tiers)?;
    invert_coarsest(
        compute,
        levels[tiers.len()],
        &tiers[tiers.len() - 1].network,
    )?;
    Ok(true)
}

/// With the length that each array needs.
fn lay_out(resident: &Resident, tiers: &[Tier]) -> (Vec<Level>, Vec<(&'static str, usize)>) {
    let (mut levels, mut end) = (Vec::new(), Level::zeroed());
    for network in [&resident.network]
        .into_iter()
        .chain(tiers.iter().map(|tier| &tier.network))
    {
        end.nodes = network.nodes() as u32;
        levels.push(end);
        end.first_node += end.nodes;
        end.first_link += network.links.len() as u32;
        end.first_spring += network.springs.len() as u32;
    }
    let nodes = end.first_node as usize + levels.len();
    let needs = (NODE_ARRAYS.map(|name| (name, nodes)).into_iter())
        .chain(SPRING_ARRAYS.map(|name| (name, end.first_spring as usize)))
        .chain(FACE_ARRAYS.map(|name| (name, resident.structure.members.len())))
        .chain([
            ("node_links", end.first_link as usize),
            ("partial_sums", nodes.div_ceil(GROUP as usize)),
            ("halfway", 6 * MAX_EXACT),
        ]);
    (levels, needs.collect())
}

fn write_links(compute: &mut Compute, depth: usize, level: Level, network: &Network<f32>) {
    compute.write_at("centres", level.first_node as usize, &network.centres);
    compute.write_at(
        "link_starts",
        level.first_node as usize + depth,
        &network.starts,
    );
    compute.write_at("node_links", level.first_link as usize, &network.links);
}

fn write_finest(compute: &mut Compute, resident: &Resident) {
    // In runs, whose memory is used again and stays in the cache.
    const RUN: usize = 1 << 16;
    write_links(compute, 0, Level::zeroed(), &resident.network);
    for (first, members) in (0..)
        .step_by(RUN)
        .zip(resident.structure.members.chunks(RUN))
    {
        let count = members.len();
        for (name, third) in split(&by_node(count, |index| members[index].spring())) {
            compute.write_at(name, first, &third);
        }
        compute.write_at(
            "faces",
            first,
            &by_node(count, |index| face(&members[index])),
        );
        compute.write_at(
            "face_holds",
            first,
            &by_node(count, |index| hold(&members[index])),
        );
        compute.write_at(
            "face_spreads",
            first,
            &by_node(count, |index| Symmetric::of(members[index].law.spread)),
        );
    }
}

fn patch_finest(compute: &mut Compute, members: &[Member], stale: &[u32]) -> Result<()> {
    let member = |index: usize| &members[stale[index] as usize];
    for (name, third) in split(&by_node(stale.len(), |index| member(index).spring())) {
        compute.write_each(name, stale, &third)?;
    }
    compute.write_each(
        "faces",
        stale,
        &by_node(stale.len(), |index| face(member(index))),
    )?;
    compute.write_each(
        "face_holds",
        stale,
        &by_node(stale.len(), |index| hold(member(index))),
    )
}

/// The tiers' springs, and the compliances of all levels.
fn make_levels(compute: &mut Compute, levels: &[Level], tiers: &[Tier]) -> Result<()> {
    compute.reserve("strides", levels.len())?;
    for (depth, (tier, &[fine, coarse])) in tiers.iter().zip(levels.array_windows()).enumerate() {
        write_links(compute, depth + 1, coarse, &tier.network);
        compute.write_at("group_of", fine.first_node as usize, &tier.groups.group_of);
        compute.write_at(
            "group_members",
            fine.first_node as usize,
            &tier.groups.members,
        );
        compute.write_at(
            "member_starts",
            coarse.first_node as usize + depth + 1,
            &tier.groups.starts,
        );
        compute.write("merges", &tier.merges)?;
        compute.write("merge_parts", &tier.parts)?;
        compute.run_with(
            "coarsen.merge_springs",
            tier.merges.len() as u32,
            [depth as u32, 0, 0],
        );
    }
    for (depth, level) in (0..).zip(levels) {
        compute.run_with("coarsen.find_compliances", level.nodes, [depth, 0, 0]);
    }
    Ok(())
}

fn invert_coarsest(compute: &mut Compute, level: Level, network: &Network<f32>) -> Result<()> {
    if network.is_unjoined() {
        return Ok(());
    }
    let mut springs = vec![Spring::default(); network.springs.len()];
    for (part, name) in SPRING_ARRAYS.into_iter().enumerate() {
        let thirds = compute.read_at(name, level.first_spring as usize, springs.len())?;
        for (spring, third) in springs.iter_mut().zip(thirds) {
            bytemuck::cast_mut::<_, Thirds>(spring)[part] = third;
        }
    }
    let direct = Direct::new(&network.with_springs(springs), usize::MAX).expect("it has no budget");
    compute.write("inverse_root", &direct.inverse_root())
}

fn split(springs: &[Spring]) -> impl Iterator<Item = (&'static str, Vec<[f32; 8]>)> {
    let thirds = bytemuck::cast_slice::<_, Thirds>(springs);
    (0..3).map(move |part| {
        (
            SPRING_ARRAYS[part],
            thirds.iter().map(|thirds| thirds[part]).collect(),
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

fn hold(member: &Member) -> Hold {
    let mortar = &member.law.mortar;
    Hold {
        strengths: Vec3::new(mortar.tensile, mortar.compressive, mortar.shear),
        friction: mortar.friction,
        grip: member.crack.unwrap_or(Grip::FULL).0.into(),
        state: u32::from(member.crack.is_some()) + u32::from(member.is_gone),
    }
}

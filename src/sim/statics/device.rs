//! A large cluster's iterations and break tests in compute shaders. The host builds the levels,
//! and judges the few bonds and cracks that the device lists.

use bytemuck::{Pod, Zeroable};
use glam::Vec3;

use super::{
    accuracy::{Accuracy, Convergence},
    multigrid::Multigrid,
    network::by_node,
    spring::{Screw, Symmetric},
    structure::{Grip, Member, Structure},
    verdict::{Findings, least_failing},
};
use crate::{
    error::Result,
    gpu::{Compute, Device, Shader, records, wgsl},
    sim::stress::Stress,
};

/// Smaller clusters are solved sooner by the host's threads, all at once.
const FEWEST_PIECES: usize = 10_000;
/// The exact solve is dense, so its cost grows with the square of this.
const MOST_EXACT: usize = 128;
/// Jacobi sweeps need half as many again as the host's.
const ITERATIONS_A_CHECK: usize = 6;
/// As in `cycle.wgsl`.
const GROUP: u32 = 64;
const TEAM: u32 = 8;

pub const SHADERS: [Shader; 2] = [
    Shader {
        name: "cycle",
        parts: &[wgsl!("stress/network"), wgsl!("stress/cycle")],
    },
    Shader {
        name: "faces",
        parts: &[wgsl!("stress/network"), wgsl!("stress/faces")],
    },
];

#[rustfmt::skip]
const NODE_ARRAYS: [&str; 14] = [
    "centres", "compliances", "link_starts", "member_starts", "group_of", "group_members", "node_forces",
    "drafts", "results", "responses", "directions", "resistances", "solutions", "node_loads",
];
const FACE_ARRAYS: [&str; 4] = ["faces", "face_stresses", "face_loads", "notable"];

records! {
    struct Level { first_node: u32, first_link: u32, first_spring: u32, nodes: u32 }
    struct Face {
        normal: Vec3, stiffness: f32, strengths: Vec3, friction: f32, grip: Vec3, is_crack: u32,
        spread: Symmetric, nodes: [u32; 2]; pad 2
    }
    struct Assessment { peak: f32, peak_of_bonds: f32, unsettled: u32, notable: u32 }
    struct Notable { mean: Vec3, member: u32, gradient: Vec3; pad 1 }
}

pub struct DeviceSolver {
    pub compute: Compute,
}

/// How a step of conjugate gradients goes on from those before it.
#[derive(Clone, Copy, PartialEq)]
enum Stride {
    First,
    Unrelated,
    Conjugate,
}

impl DeviceSolver {
    pub fn is_worth(pieces: usize) -> bool {
        pieces >= FEWEST_PIECES
    }

    pub fn new(device: &Device) -> Result<Self> {
        let compute = Compute::new(device, &SHADERS)?;
        Ok(Self { compute })
    }

    /// With the displacements. `None` where the cluster does not fit the device's bindings.
    pub(super) fn solve(
        &mut self,
        structure: &Structure,
        loads: &[Screw],
        guess: &[Screw],
    ) -> Result<Option<(Vec<Screw>, Findings)>> {
        let grid = Multigrid::new(structure.network(), MOST_EXACT);
        let faces = structure.members.len() as u32;
        if grid.coarsest.nodes() > MOST_EXACT || !self.upload(&grid, &structure.members)? {
            return Ok(None);
        }
        self.compute.write("node_forces", loads)?;
        self.compute.write("results", guess)?;
        self.compute.stage("stress");
        self.step_finest(&grid, faces, Stride::First);
        let mut convergence = Convergence::new(Accuracy::ForBreaking, structure.is_large());
        let mut stride = Stride::Unrelated;
        loop {
            for _ in 0..ITERATIONS_A_CHECK {
                self.cycle(&grid, 0);
                self.step_finest(
                    &grid,
                    faces,
                    std::mem::replace(&mut stride, Stride::Conjugate),
                );
            }
            self.compute.clear("assessment");
            let args = [0, convergence.failing().to_bits(), 0];
            self.compute.run_with("faces.assess_faces", faces, args);
            let found = self.assessment()?;
            if convergence.is_reached(found.peak, found.unsettled == 0) {
                let findings = self.findings(faces, loads.len(), found.peak_of_bonds)?;
                return Ok(Some((
                    self.compute.read("solutions", loads.len())?,
                    findings,
                )));
            }
        }
    }

    /// Returns whether there was room.
    fn upload(&mut self, grid: &Multigrid, members: &[Member]) -> Result<bool> {
        let (mut levels, mut end) = (Vec::new(), Level::zeroed());
        for network in (0..=grid.levels.len()).map(|depth| grid.network(depth)) {
            end.nodes = network.nodes() as u32;
            levels.push(end);
            end.first_node += end.nodes;
            end.first_link += network.links.len() as u32;
            end.first_spring += network.springs.len() as u32;
        }
        let nodes = end.first_node as usize + levels.len();
        let needs = (NODE_ARRAYS.map(|name| (name, nodes)).into_iter())
            .chain(FACE_ARRAYS.map(|name| (name, members.len())))
            .chain([
                ("node_links", end.first_link as usize),
                ("springs", end.first_spring as usize),
                ("partial_sums", nodes.div_ceil(GROUP as usize)),
                ("halfway", 6 * MOST_EXACT),
                ("strides", levels.len()),
            ]);
        let compute = &mut self.compute;
        if (needs.clone()).any(|(name, count)| count as u64 > compute.most_elements(name)) {
            return Ok(false);
        }
        needs
            .into_iter()
            .try_for_each(|(name, count)| compute.reserve(name, count))?;
        for (depth, place) in levels.iter().enumerate() {
            let (network, first) = (grid.network(depth), place.first_node as usize);
            compute.write_at("centres", first, &network.centres);
            compute.write_at("link_starts", first + depth, &network.starts);
            compute.write_at("node_links", place.first_link as usize, &network.links);
            compute.write_at("springs", place.first_spring as usize, &network.springs);
            if let Some(level) = grid.levels.get(depth) {
                let first_group = first + network.nodes();
                compute.write_at("compliances", first, &level.compliances);
                compute.write_at("group_of", first, &level.groups.group_of);
                compute.write_at("group_members", first, &level.groups.members);
                compute.write_at(
                    "member_starts",
                    first_group + depth + 1,
                    &level.groups.starts,
                );
            }
        }
        compute.write("levels", &levels)?;
        compute.write("inverse_root", &grid.direct.inverse_root())?;
        compute.write(
            "faces",
            &by_node(members.len(), |index| face(&members[index])),
        )?;
        Ok(true)
    }

    fn cycle(&mut self, grid: &Multigrid, depth: usize) {
        let nodes = grid.network(depth).nodes() as u32;
        let here = [depth as u32, 0, 0];
        if depth == grid.levels.len() {
            self.compute.run_with("cycle.begin_exact", 6 * nodes, here);
            return self.compute.run_with("cycle.end_exact", nodes, here);
        }
        let (groups, twice) = (
            grid.network(depth + 1).nodes() as u32,
            grid.descends_twice(depth + 1),
        );
        if depth == 0 {
            self.compute.run_with("cycle.find_left_overs", nodes, here);
            self.compute.run_with("cycle.load_groups", groups, here);
        } else {
            (self.compute).run_with("cycle.load_coarse_groups", TEAM * groups, here);
        }
        self.cycle(grid, depth + 1);
        if twice {
            self.step_coarse(groups, depth + 1, Stride::First);
            self.cycle(grid, depth + 1);
            self.step_coarse(groups, depth + 1, Stride::Conjugate);
        }
        let args = [depth as u32, twice.into(), 0];
        if depth == 0 {
            self.compute.run_with("cycle.follow_groups", nodes, args);
            self.compute.run_with("cycle.sweep_again", nodes, args);
        } else {
            (self.compute).run_with("cycle.sweep_coarse_again", nodes, args);
        }
    }

    fn step_coarse(&mut self, nodes: u32, depth: usize, stride: Stride) {
        let args = [depth as u32, (stride == Stride::Conjugate).into(), 0];
        self.compute.run_with("cycle.respond", nodes, args);
        (self.compute).run_with("cycle.take_coarse_stride", nodes, args);
    }

    fn step_finest(&mut self, grid: &Multigrid, faces: u32, stride: Stride) {
        let (nodes, compute) = (grid.network(0).nodes() as u32, &mut self.compute);
        let [turns, adds] =
            [stride == Stride::Conjugate, stride != Stride::First].map(|flag| [0, flag.into(), 0]);
        compute.run("cycle.respond", nodes);
        compute.run_with("cycle.choose_stride", GROUP, turns);
        compute.run_with("cycle.take_stride", nodes, adds);
        compute.run_with("faces.stress_faces", faces, adds);
    }

    fn assessment(&mut self) -> Result<Assessment> {
        Ok(self.compute.read("assessment", 1)?[0])
    }

    fn findings(&mut self, faces: u32, nodes: usize, peak: f32) -> Result<Findings> {
        self.compute.clear("node_loads");
        let args = [0, least_failing(peak).to_bits(), 0];
        self.compute.run_with("faces.test_faces", faces, args);
        let listed = self.assessment()?.notable as usize;
        let mut notable: Vec<Notable> = self.compute.read("notable", listed)?;
        notable.sort_unstable_by_key(|notable| notable.member);
        let stress = |notable: &Notable| {
            let (mean, gradient) = (notable.mean.into(), notable.gradient.into());
            (notable.member, Stress { mean, gradient })
        };
        Ok(Findings {
            node_loads: self.compute.read("node_loads", nodes)?,
            notable: notable.iter().map(stress).collect(),
        })
    }
}

fn face(member: &Member) -> Face {
    let (law, mortar) = (&member.law, &member.law.mortar);
    Face {
        normal: law.normal.into(),
        stiffness: law.stiffness,
        strengths: Vec3::new(mortar.tensile, mortar.compressive, mortar.shear),
        friction: mortar.friction,
        grip: member.crack.unwrap_or(Grip::FULL).0.into(),
        is_crack: member.crack.is_some().into(),
        spread: Symmetric::of(law.spread),
        nodes: member.nodes,
        padding: [0; 2],
    }
}

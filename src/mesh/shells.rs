//! Connected surfaces: which way each faces, and which are cavities in others.

use glam::DVec3;

use super::{
    Bounds, TriangleBvh, area_normal,
    soup::Mesh,
    weld::{NO_TWIN, Welding},
};

/// A closed shell that is thinner than this fraction of its size encloses nothing.
const FLAT: f64 = 1e-9;
const MAX_SAMPLES: usize = 200;

pub struct Shells {
    pub shells: Vec<Shell>,
    /// Each triangle's shell.
    pub shell_of: Vec<u32>,
    /// Whether each triangle is wound against its shell or, once `new` has ended, against the
    /// outside.
    pub flipped: Vec<bool>,
    /// Edges at which no winding suits both triangles, as on a Möbius strip.
    pub non_orientable: Vec<u32>,
}

pub struct Shell {
    pub triangles: Vec<u32>,
    /// The volume, signed by the winding of most of the triangles.
    pub volume: f64,
    pub is_closed: bool,
    pub is_flat: bool,
    pub is_non_orientable: bool,
    /// The shell in which this one is a cavity.
    pub cavity_in: Option<u32>,
}

impl Shells {
    pub fn new(mesh: &Mesh, welding: &Welding) -> Self {
        let count = mesh.triangles.len();
        let mut shells = Self {
            shells: Vec::new(),
            shell_of: vec![u32::MAX; count],
            flipped: vec![false; count],
            non_orientable: Vec::new(),
        };
        for seed in 0..count as u32 {
            if shells.shell_of[seed as usize] == u32::MAX {
                let twists = shells.non_orientable.len();
                let triangles = shells.flood(seed, welding);
                let shell = Shell {
                    is_non_orientable: shells.non_orientable.len() > twists,
                    ..shells.measure(mesh, welding, triangles)
                };
                shells.shells.push(shell);
            }
        }
        if shells
            .shells
            .iter()
            .filter(|shell| shell.encloses())
            .count()
            > 1
        {
            shells.nest(mesh);
        }
        for shell in shells.shells.iter().filter(|shell| shell.encloses()) {
            if (shell.volume < 0.0) != shell.cavity_in.is_some() {
                shell
                    .triangles
                    .iter()
                    .for_each(|&t| shells.flipped[t as usize] ^= true);
            }
        }
        shells
    }

    fn flood(&mut self, seed: u32, welding: &Welding) -> Vec<u32> {
        let shell = self.shells.len() as u32;
        self.shell_of[seed as usize] = shell;
        let (mut triangles, mut visited) = (vec![seed], 0);
        while let Some(&triangle) = triangles.get(visited) {
            visited += 1;
            for edge in 3 * triangle..3 * triangle + 3 {
                let twin = welding.twins[edge as usize];
                if twin == NO_TWIN {
                    continue;
                }
                let disagree = welding.ends(edge) == welding.ends(twin);
                let (across, flipped) = (
                    twin as usize / 3,
                    self.flipped[triangle as usize] != disagree,
                );
                if self.shell_of[across] != shell {
                    (self.shell_of[across], self.flipped[across]) = (shell, flipped);
                    triangles.push(across as u32);
                } else if self.flipped[across] != flipped && edge < twin {
                    self.non_orientable.push(edge);
                }
            }
        }
        if 2 * triangles
            .iter()
            .filter(|&&t| self.flipped[t as usize])
            .count()
            > triangles.len()
        {
            triangles
                .iter()
                .for_each(|&t| self.flipped[t as usize] ^= true);
        }
        triangles
    }

    fn corners(&self, mesh: &Mesh, triangle: u32) -> [DVec3; 3] {
        let [a, b, c] = mesh.corners(&mesh.triangles[triangle as usize]);
        if self.flipped[triangle as usize] {
            [a, c, b]
        } else {
            [a, b, c]
        }
    }

    fn measure(&self, mesh: &Mesh, welding: &Welding, triangles: Vec<u32>) -> Shell {
        let corners = triangles
            .iter()
            .map(|&triangle| self.corners(mesh, triangle));
        let bounds = Bounds::of(corners.clone().flatten());
        let cone = |corners: [DVec3; 3]| area_normal(corners).dot(corners[0] - bounds.centre());
        let volume = corners.clone().map(cone).sum::<f64>() / 3.0;
        let area: f64 = corners.map(|corners| area_normal(corners).length()).sum();
        let mut twins = triangles
            .iter()
            .flat_map(|&t| &welding.twins[3 * t as usize..][..3]);
        Shell {
            is_closed: twins.all(|&twin| twin != NO_TWIN),
            is_flat: volume.abs() <= FLAT * area * bounds.diagonal(),
            triangles,
            volume,
            is_non_orientable: false,
            cavity_in: None,
        }
    }

    /// A shell wholly in another's material is a cavity, unless the file winds it outward and it is
    /// a part of its own or reaches the other's surface.
    fn nest(&mut self, mesh: &Mesh) {
        let bvh = mesh.bvh();
        let size = |shell: &Shell| shell.volume.abs().to_bits();
        let mut order: Vec<usize> = (0..self.shells.len())
            .filter(|&s| self.shells[s].encloses())
            .collect();
        order.sort_by_key(|&shell| !size(&self.shells[shell]));
        for index in order {
            let around = self.shells_around(mesh, &bvh, index, 1.0);
            let shell = &self.shells[index];
            let host = around
                .into_iter()
                .min_by_key(|&other| size(&self.shells[other as usize]));
            let host = host.filter(|&host| self.shells[host as usize].cavity_in.is_none());
            let part = |shell: &Shell| mesh.triangles[shell.triangles[0] as usize].part;
            let is_cavity_in = |number: &u32| {
                let host = &self.shells[*number as usize];
                let is_clear = || self.shells_around(mesh, &bvh, index, -1.0).contains(number);
                size(host) > size(shell)
                    && (host.volume * shell.volume < 0.0
                        || (part(host) == part(shell) && is_clear()))
            };
            self.shells[index].cavity_in = host.filter(is_cavity_in);
        }
    }

    /// The shells that hold all of this one: just inside its surface for a `side` of 1, and just
    /// outside for -1.
    fn shells_around(&self, mesh: &Mesh, bvh: &TriangleBvh, index: usize, side: f64) -> Vec<u32> {
        let shell = &self.shells[index];
        let triangles = shell
            .triangles
            .iter()
            .step_by(shell.triangles.len().div_ceil(MAX_SAMPLES));
        let samples = triangles.flat_map(|&triangle| {
            let [a, b, c] = self.corners(mesh, triangle);
            let (middle, normal) = ((a + b + c) / 3.0, area_normal([a, b, c]));
            let depth = normal * (1e-4 * side * shell.volume.signum() / normal.length().sqrt());
            [middle, a, b, c].map(|corner| corner.lerp(middle, 0.05) - depth)
        });
        let mut always: Option<Vec<u32>> = None;
        for sample in samples.filter(|sample| sample.is_finite()) {
            let mut around = bvh.groups_around(sample, &self.shell_of);
            around.retain(|&mut other| {
                other as usize != index && self.shells[other as usize].encloses()
            });
            let always = always.get_or_insert_with(|| around.to_vec());
            always.retain(|other| around.contains(other));
            if always.is_empty() {
                break;
            }
        }
        always.unwrap_or_default()
    }

    /// The volume of the closed shells, less their cavities.
    pub fn volume(&self) -> f64 {
        let sign = |shell: &Shell| if shell.cavity_in.is_some() { -1.0 } else { 1.0 };
        let closed = self.shells.iter().filter(|shell| shell.encloses());
        closed.map(|shell| sign(shell) * shell.volume.abs()).sum()
    }
}

impl Shell {
    pub fn encloses(&self) -> bool {
        self.is_closed && !self.is_flat
    }
}

//! Constructive solid geometry (CSG): uniting and subtracting any number of closed meshes.

use std::collections::BTreeSet;

use rayon::prelude::*;

use super::{
    RepairAction, RepairLog,
    boolean::{Boolean, Operation},
    crossing::{crossing, crossing_triangles},
    perturb::{PerturbedMesh, Sources, grown},
    slivers::remove_slivers,
};
use crate::{
    base::math::Random,
    mesh::{
        AabbTree, Bounds, DisjointSets, Solid, TriangleBvh, edges::edges_of, median_split,
        soup::Mesh,
    },
};

/// The perturbation, as a fraction of the whole mesh's size. It must be more than files lose by
/// rounding.
const GROWTH: f64 = 5e-7;
const SLIVER: f64 = 4.0 * GROWTH;
/// Shells that reach no farther into each other than this fraction of the mesh's size only touch.
const TOUCHING: f64 = 2.5e-6;
/// Each attempt perturbs the shells differently.
const ATTEMPTS: u64 = 4;
/// Shells are left overlapping if their edges pass through faces more often than so many times for each triangle, and
/// so many times in all. Their union would be out of all proportion.
const MAX_CROSSINGS: [usize; 2] = [4, 5000];
/// So is a shell that passes through itself more often than this, since its union would have stray faces.
const MAX_OWN_CROSSINGS: usize = 100;

/// Which shells count as meeting.
#[derive(Clone, Copy, PartialEq)]
pub enum Contact {
    Overlapping,
    Touching,
}

pub struct Csg {
    size: f64,
}

impl Csg {
    pub fn new(size: f64) -> Self {
        Self { size }
    }

    pub fn any_overlap(&self, bodies: &[Mesh]) -> bool {
        !self
            .pairs(&Vec::from_iter(bodies), Contact::Overlapping, |_, _| true)
            .is_empty()
    }

    /// The `wanted` pairs of bodies that meet, the lower first.
    pub fn pairs(
        &self,
        bodies: &[&Mesh],
        contact: Contact,
        wanted: impl Fn(usize, usize) -> bool + Sync,
    ) -> Vec<[usize; 2]> {
        let growth = self.size
            * if contact == Contact::Touching {
                GROWTH
            } else {
                -TOUCHING
            };
        let moved = |(index, body): (usize, &&Mesh)| {
            let mesh = Mesh {
                positions: grown(body, growth, &mut Random::new(index as u64)),
                triangles: body.triangles.clone(),
                ..Mesh::default()
            };
            (mesh.bounds(), mesh.bvh())
        };
        let moved: Vec<(Bounds, TriangleBvh)> = bodies.par_iter().enumerate().map(moved).collect();
        let tree = AabbTree::new(moved.iter().map(|body| body.0));
        let of_body = |first: usize| {
            let mut others = Vec::from_iter(
                tree.overlapping(&moved[first].0)
                    .into_iter()
                    .map(|other| other as usize),
            );
            others.retain(|&other| {
                let [a, b] = [&moved[first], &moved[other]];
                first < other
                    && wanted(first, other)
                    && (reaches_into(&a.1, b) || reaches_into(&b.1, a))
            });
            others.sort_unstable();
            others.into_iter().map(move |other| [first, other])
        };
        (0..bodies.len())
            .into_par_iter()
            .flat_map_iter(of_body)
            .collect()
    }

    /// Unites the bodies that meet. Returns `None` where that fails.
    pub fn unite(
        &self,
        bodies: Vec<Mesh>,
        contact: Contact,
        log: &mut RepairLog,
    ) -> Option<Vec<Mesh>> {
        if bodies.len() < 2 {
            return Some(bodies);
        }
        let mut sets = DisjointSets::new(bodies.len());
        let pairs = self.pairs(&Vec::from_iter(&bodies), contact, |_, _| true);
        let met = BTreeSet::from_iter(pairs.concat());
        let is_knotted =
            |own: &usize| crossing_triangles(&bodies[*own], 0).len() / 2 > MAX_OWN_CROSSINGS;
        let knotted: BTreeSet<usize> = met.into_par_iter().filter(is_knotted).collect();
        log.add(RepairAction::LeftOverlapping, knotted.len());
        for [a, b] in pairs
            .into_iter()
            .filter(|pair| !pair.iter().any(|own| knotted.contains(own)))
        {
            sets.join(a as u32, b as u32);
        }
        let (set_of, count) = sets.into_labels();
        let mut groups = vec![Vec::new(); count];
        (set_of.into_iter().zip(bodies)).for_each(|(set, body)| groups[set as usize].push(body));
        let is_tangled = |group: &Vec<Mesh>| {
            let whole = Mesh::joined(group.iter().filter(|_| group.len() > 1));
            let most = (MAX_CROSSINGS[0] * whole.triangles.len()).max(MAX_CROSSINGS[1]);
            group.len() > 1 && crossing_triangles(&whole, 0).len() / 2 > most
        };
        let groups: Vec<_> = groups
            .into_par_iter()
            .map(|own| (is_tangled(&own), own))
            .collect();
        for (is_tangled, group) in groups.iter().filter(|own| own.1.len() > 1) {
            log.add(
                if *is_tangled {
                    RepairAction::LeftOverlapping
                } else {
                    RepairAction::United
                },
                group.len(),
            );
        }
        let unite = |(is_tangled, group): (bool, Vec<Mesh>)| match is_tangled || group.len() == 1 {
            true => Some(group),
            false => {
                Some(Solid::from_closed(self.combine(&[], &Vec::from_iter(&group))?)?.bodies())
            }
        };
        let united: Option<Vec<_>> = groups.into_par_iter().map(unite).collect();
        Some(united?.concat())
    }

    /// A body that passes through itself, without the faces that lie inside it. It is `None` for one that does not, or
    /// that cannot be mended so.
    pub fn unite_with_itself(&self, body: &Mesh) -> Option<Mesh> {
        if crossing_triangles(body, 0).is_empty() {
            return None;
        }
        let (mut sources, growth, mut random) =
            (Sources::default(), GROWTH * self.size, Random::new(0));
        let mut perturbed = sources.perturb(body, growth, &mut random);
        (perturbed.points.iter_mut())
            .for_each(|point| point.grown += random.direction() * (0.2 * growth));
        let boolean = Boolean {
            sources: &sources,
            growth,
        };
        let mut result = boolean.unite_with_itself(&perturbed)?;
        let points = Vec::from_iter(result.points.iter().map(|point| point.original));
        remove_slivers(&points, &mut result.faces, SLIVER * self.size);
        let mesh = sources.mesh(points, &result.faces);
        let is_sound =
            mesh.boundary().is_empty() && (0.5..1.0).contains(&(mesh.volume() / body.volume()));
        (is_sound && Solid::from_closed(mesh.clone()).is_some()).then_some(mesh)
    }

    /// What is left of `kept` outside `removed`. Neither may be empty. New faces take the part and
    /// material of what was kept near them.
    pub fn subtract(&self, kept: &[&Mesh], removed: &[&Mesh]) -> Option<Mesh> {
        self.combine(kept, removed)
    }

    /// Subtracts `removed` from `kept`, or unites `removed` where `kept` is empty.
    fn combine(&self, kept: &[&Mesh], removed: &[&Mesh]) -> Option<Mesh> {
        (0..ATTEMPTS).find_map(|seed| self.attempt(kept, removed, Random::new(seed)))
    }

    fn attempt(&self, kept: &[&Mesh], removed: &[&Mesh], mut random: Random) -> Option<Mesh> {
        let (mut sources, growth, mut whole) = (
            Sources::default(),
            GROWTH * self.size,
            PerturbedMesh::default(),
        );
        (kept.iter())
            .for_each(|mesh| whole.append(sources.perturb(mesh, -0.1 * growth, &mut random)));
        let (own, originals) = (sources.0.len() as u32, whole.probe());
        let mut operands = Vec::from_iter(removed.iter().map(|mesh| {
            let perturbed = sources.perturb(mesh, growth, &mut random);
            (perturbed.bounds().centre(), perturbed)
        }));
        let boolean = Boolean {
            sources: &sources,
            growth,
        };
        let mut result = union_of(&mut operands, &boolean)?;
        if !kept.is_empty() {
            result = boolean.apply(Operation::Difference, &whole, &result)?;
        }
        let points = Vec::from_iter(result.points.iter().map(|point| point.original));
        remove_slivers(&points, &mut result.faces, SLIVER * self.size);
        let mut mesh = sources.mesh(points, &result.faces);
        for (triangle, _) in (mesh.triangles.iter_mut().zip(&result.faces))
            .filter(|(_, face)| own > 0 && face.source >= own)
        {
            let middle = triangle
                .vertices
                .iter()
                .map(|&v| mesh.positions[v as usize] / 3.0)
                .sum();
            let like =
                sources.0[originals.nearest(middle, f64::INFINITY, |_| true)?.0 as usize].triangle;
            (triangle.part, triangle.material, triangle.normals) =
                (like.part, like.material, Default::default());
        }
        mesh.boundary().is_empty().then_some(mesh)
    }
}

/// Unites neighbours first, so that each face takes part in few booleans.
fn union_of(
    operands: &mut [(glam::DVec3, PerturbedMesh)],
    boolean: &Boolean,
) -> Option<PerturbedMesh> {
    if let [(_, only)] = operands {
        return Some(std::mem::take(only));
    }
    let (low, high) = median_split(operands, operands.len() / 2, |perturbed| perturbed.0);
    let (low, high) = rayon::join(|| union_of(low, boolean), || union_of(high, boolean));
    boolean.apply(Operation::Union, &low?, &high?)
}

/// Whether an edge of one surface crosses the other, or the first lies inside the other.
fn reaches_into(own: &TriangleBvh, (bounds, other): &(Bounds, TriangleBvh)) -> bool {
    let crosses = |triangle: u32| {
        let corners = own.triangles[triangle as usize];
        edges_of(corners).into_iter().any(|ends| {
            let mut near = other.tree.overlapping(&Bounds::of(ends)).into_iter();
            near.any(|face| crossing(ends, other.triangles[face as usize]).is_some())
        })
    };
    let corner = own.triangles[0][0];
    (bounds.contains(corner) && other.winding(corner) > 0)
        || own.tree.overlapping(bounds).into_iter().any(crosses)
}

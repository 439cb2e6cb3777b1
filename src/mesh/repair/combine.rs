//! Uniting and subtracting any number of closed meshes.

use rayon::prelude::*;

use super::{
    Deed, Log,
    boolean::{Boolean, Operation},
    crossing::crossing,
    husk::{Husk, Sources, grown},
    tidy::tidy,
};
use crate::{
    base::math::Random,
    mesh::{Bounds, BoxTree, DisjointSets, Probe, Solid, edges::edges_of, halve, soup::Mesh},
};

/// These three are shares of the whole mesh's size. Growth must be more than files lose by rounding.
const GROWTH: f64 = 5e-7;
const SLIVER: f64 = 4.0 * GROWTH;
/// Shells that reach no farther into each other only touch.
const TOUCHING: f64 = 2.5e-6;
/// Each grows the shells otherwise.
const ATTEMPTS: u64 = 4;

/// Which shells count as meeting.
#[derive(Clone, Copy, PartialEq)]
pub enum Contact {
    Overlapping,
    Touching,
}

pub struct Combiner {
    size: f64,
}

impl Combiner {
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
            (mesh.bounds(), mesh.probe())
        };
        let moved: Vec<(Bounds, Probe)> = bodies.par_iter().enumerate().map(moved).collect();
        let tree = BoxTree::new(moved.iter().map(|body| body.0));
        let of_body = |first: usize| {
            let mut others = Vec::from_iter(
                tree.meeting(&moved[first].0)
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

    /// Bodies that meet become one. `None` where that fails.
    pub fn unite(&self, bodies: Vec<Mesh>, contact: Contact, log: &mut Log) -> Option<Vec<Mesh>> {
        if bodies.len() < 2 {
            return Some(bodies);
        }
        let mut sets = DisjointSets::new(bodies.len());
        for [a, b] in self.pairs(&Vec::from_iter(&bodies), contact, |_, _| true) {
            sets.join(a as u32, b as u32);
        }
        let (set_of, count) = sets.into_labels();
        let mut groups = vec![Vec::new(); count];
        (set_of.into_iter().zip(bodies)).for_each(|(set, body)| groups[set as usize].push(body));
        log.add(
            Deed::United,
            groups.iter().map(Vec::len).filter(|&count| count > 1).sum(),
        );
        let unite = |group: Vec<Mesh>| match group.len() {
            1 => Some(group),
            _ => Some(Solid::from_closed(self.combine(&[], &Vec::from_iter(&group))?)?.bodies()),
        };
        let united: Option<Vec<_>> = groups.into_par_iter().map(unite).collect();
        Some(united?.concat())
    }

    /// What is left of `kept` outside `removed`. Neither may be empty. New faces take the part and
    /// material of what was kept near them.
    pub fn subtract(&self, kept: &[&Mesh], removed: &[&Mesh]) -> Option<Mesh> {
        self.combine(kept, removed)
    }

    /// With nothing kept, the union of `removed`.
    fn combine(&self, kept: &[&Mesh], removed: &[&Mesh]) -> Option<Mesh> {
        (0..ATTEMPTS).find_map(|seed| self.attempt(kept, removed, Random::new(seed)))
    }

    fn attempt(&self, kept: &[&Mesh], removed: &[&Mesh], mut random: Random) -> Option<Mesh> {
        let (mut sources, growth, mut whole) =
            (Sources::default(), GROWTH * self.size, Husk::default());
        (kept.iter()).for_each(|mesh| whole.append(sources.husk(mesh, -0.1 * growth, &mut random)));
        let (own, originals) = (sources.0.len() as u32, whole.probe());
        let mut husks = Vec::from_iter(removed.iter().map(|mesh| {
            let husk = sources.husk(mesh, growth, &mut random);
            (husk.bounds().centre(), husk)
        }));
        let boolean = Boolean {
            sources: &sources,
            growth,
        };
        let mut result = union_of(&mut husks, &boolean)?;
        if !kept.is_empty() {
            result = boolean.apply(Operation::Difference, &whole, &result)?;
        }
        let points = Vec::from_iter(result.points.iter().map(|point| point.home));
        tidy(&points, &mut result.faces, SLIVER * self.size);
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
        mesh.rim().is_empty().then_some(mesh)
    }
}

/// Neighbours first, so that each face takes part in few booleans.
fn union_of(husks: &mut [(glam::DVec3, Husk)], boolean: &Boolean) -> Option<Husk> {
    if let [(_, only)] = husks {
        return Some(std::mem::take(only));
    }
    let (low, high) = halve(husks, husks.len() / 2, |husk| husk.0);
    let (low, high) = rayon::join(|| union_of(low, boolean), || union_of(high, boolean));
    boolean.apply(Operation::Union, &low?, &high?)
}

/// Whether an edge of the surface crosses the other, or it lies inside.
fn reaches_into(own: &Probe, (bounds, other): &(Bounds, Probe)) -> bool {
    let crosses = |triangle: u32| {
        let corners = own.triangles[triangle as usize];
        edges_of(corners).into_iter().any(|ends| {
            let mut near = other.tree.meeting(&Bounds::of(ends)).into_iter();
            near.any(|face| crossing(ends, other.triangles[face as usize]).is_some())
        })
    };
    let corner = own.triangles[0][0];
    (bounds.contains(corner) && other.winding(corner) > 0)
        || own.tree.meeting(bounds).into_iter().any(crosses)
}

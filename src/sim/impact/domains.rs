//! Divides a large lattice into regions of equal work (recursive coordinate bisection, Berger and
//! Bokhari 1987).
//!
//! A thread takes neighbouring domains, and the same ones in every sweep. So only the nodes on a border
//! pass between the processors' caches, which is slower than working them out.

use glam::Vec3A;
use rayon::prelude::*;

use super::posed::PosedIsland;

/// A sample stands for this many ringing pieces or contacts, which take about as long.
const PIECES_PER_SAMPLE: usize = 10;
const CONTACTS_PER_SAMPLE: usize = 15;
const MAX_SAMPLES_PER_DOMAIN: usize = 96;

#[derive(Default)]
pub struct Domains {
    /// A complete binary tree of planes, in breadth-first order, each as its axis and offset.
    planes: Vec<(usize, f32)>,
}

impl Domains {
    pub fn new(posed: &PosedIsland) -> Self {
        let pieces = posed.island.ringing.iter().step_by(PIECES_PER_SAMPLE);
        let contacts = posed.island.contacts.iter().step_by(CONTACTS_PER_SAMPLE);
        let samples = pieces.len() + contacts.len();
        let count = samples.div_ceil(MAX_SAMPLES_PER_DOMAIN).next_power_of_two();
        let mut domains = Self {
            planes: vec![(0, 0.0); count - 1],
        };
        if count > 1 {
            let points = (pieces.map(|entry| posed.centre_of(entry.0)))
                .chain(contacts.map(|contact| contact.point));
            domains.bisect(
                0,
                &mut Vec::from_iter(points.map(|point| posed.local(point))),
            );
        }
        domains
    }

    fn bisect(&mut self, plane: usize, points: &mut [Vec3A]) {
        if plane >= self.planes.len() {
            return;
        }
        let [low, high] =
            [Vec3A::min, Vec3A::max].map(|extreme| points.iter().copied().fold(points[0], extreme));
        let (axis, middle) = ((high - low).max_position(), points.len() / 2);
        points.select_nth_unstable_by(middle, |a, b| a[axis].total_cmp(&b[axis]));
        self.planes[plane] = (axis, points[middle][axis]);
        let (below, above) = points.split_at_mut(middle);
        self.bisect(2 * plane + 1, below);
        self.bisect(2 * plane + 2, above);
    }

    pub fn count(&self) -> usize {
        self.planes.len() + 1
    }

    /// The domain of a point, given from the lattice's origin.
    pub fn at(&self, point: Vec3A) -> usize {
        let mut plane = 0;
        while let Some(&(axis, offset)) = self.planes.get(plane) {
            plane = 2 * plane + 1 + usize::from(point[axis] >= offset);
        }
        plane - self.planes.len()
    }
}

/// Works through tasks, each given with its domain. The results are in order of domain, and then of task.
pub fn by_domain<T: Send, R: Send>(
    tasks: impl Iterator<Item = (usize, T)>,
    work: impl Fn(&mut T) -> R + Sync,
) -> impl Iterator<Item = R> {
    let mut tasks = Vec::from_iter(tasks.map(|(domain, task)| (domain, task, None)));
    tasks.sort_by_key(|entry| entry.0);
    let run = |(_, task, result): &mut (usize, T, Option<R>)| *result = Some(work(task));
    match Vec::from_iter(tasks.chunk_by_mut(|a, b| a.0 == b.0)).as_mut_slice() {
        // A wave that spreads from a few contacts fills one domain with many tasks.
        [only] => only.par_iter_mut().for_each(run),
        several => (several.par_iter_mut().with_max_len(1))
            .for_each(|domain| domain.iter_mut().for_each(run)),
    }
    tasks.into_iter().filter_map(|entry| entry.2)
}

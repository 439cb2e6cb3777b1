//! A direct solver for networks that are small or slender: LDLᵀ within the matrix's skyline
//! (Jennings 1966).

use super::{network::Network, spring::Spring};
use crate::sim::spatial::{DSpatialVector, SpatialVector};

pub struct SkylineLdlt {
    /// Each node's place in the order of elimination.
    place_of: Vec<usize>,
    /// Each row's first column, and where the row starts in `values`. A row ends on its diagonal,
    /// which holds the inverse pivot.
    rows: Vec<(usize, usize)>,
    values: Vec<f64>,
}

impl SkylineLdlt {
    /// Returns `None` where factorising would take more multiplications than `budget`.
    pub fn new(network: &Network, budget: usize) -> Option<Self> {
        let place_of = reverse_cuthill_mckee(network);
        let mut firsts = Vec::from_iter(0..network.nodes());
        for (node, &place) in place_of.iter().enumerate() {
            let places = network.neighbours(node).map(|other| place_of[other]);
            firsts[place] = places.fold(place, usize::min);
        }
        let work: usize = firsts
            .iter()
            .enumerate()
            .map(|(place, first)| 108 * (place - first).pow(2))
            .sum();
        (work <= budget).then(|| {
            let mut factorisation = Self::empty(place_of, &firsts);
            factorisation.fill(network);
            factorisation.factorise();
            factorisation
        })
    }

    fn empty(place_of: Vec<usize>, firsts: &[usize]) -> Self {
        let mut length = 0;
        let row = |row: usize| {
            let (first, start) = (6 * firsts[row / 6], length);
            length += row + 1 - first;
            (first, start)
        };
        let rows = (0..6 * firsts.len()).map(row).collect();
        Self {
            place_of,
            rows,
            values: vec![0.0; length],
        }
    }

    fn fill(&mut self, network: &Network) {
        let is_free = network.is_free();
        for node in 0..network.nodes() {
            let place = self.place_of[node];
            // Any spring can hold a free network still, as its loads balance.
            let held = if is_free && node == 0 { 2.0 } else { 1.0 };
            for link in network.links_of(node) {
                let (spring, side) = network.spring(link);
                self.add([place, place], &block(spring, [side, side]), held);
                if let Some(&other) = self.place_of.get(link.other as usize)
                    && other < place
                {
                    self.add([place, other], &block(spring, [side, 1 - side]), -1.0);
                }
            }
        }
    }

    fn add(&mut self, [high, low]: [usize; 2], block: &[DSpatialVector; 6], factor: f64) {
        for (row, values) in (6 * high..).zip(block) {
            let (first, start) = self.rows[row];
            for (column, value) in (6 * low..=row).zip(values.to_array()) {
                self.values[start + column - first] += factor * value;
            }
        }
    }

    fn factorise(&mut self) {
        for (row, &(first, start)) in self.rows.iter().enumerate() {
            let (done, rest) = self.values.split_at_mut(start);
            let (own, diagonal) = rest[..=row - first].split_at_mut(row - first);
            for column in first..row {
                let (other_first, other_start) = self.rows[column];
                let from = first.max(other_first);
                let other = &done[other_start + from - other_first..][..column - from];
                own[column - first] -= dot(&own[from - first..column - first], other);
            }
            let mut pivot = diagonal[0];
            for (column, value) in (first..).zip(own) {
                let (other_first, other_start) = self.rows[column];
                let scaled = *value * done[other_start + column - other_first];
                pivot -= scaled * *value;
                *value = scaled;
            }
            diagonal[0] = inverse_pivot(pivot, diagonal[0]);
        }
    }

    fn rows(&self) -> impl DoubleEndedIterator<Item = (usize, usize, &[f64])> {
        (self.rows.iter().enumerate())
            .map(|(row, &(first, start))| (row, first, &self.values[start..=start + row - first]))
    }

    fn forward_substitute(&self, x: &mut [f64]) {
        for (row, first, values) in self.rows() {
            x[row] -= dot(&values[..row - first], &x[first..row]);
        }
    }

    pub fn solve(&self, loads: &[SpatialVector]) -> Vec<SpatialVector> {
        let mut x = vec![0.0; self.rows.len()];
        for (&load, &place) in loads.iter().zip(&self.place_of) {
            x[6 * place..][..6].copy_from_slice(&load.as_f64().to_array());
        }
        self.forward_substitute(&mut x);
        (self.rows()).for_each(|(row, first, values)| x[row] *= values[row - first]);
        for (row, first, values) in self.rows().rev() {
            let known = x[row];
            x[first..row]
                .iter_mut()
                .zip(values)
                .for_each(|(x, value)| *x -= value * known);
        }
        self.place_of
            .iter()
            .map(|&place| DSpatialVector::from_array(x.as_chunks().0[place]).as_f32())
            .collect()
    }
}

/// A 6 × 6 stiffness block: for each unit twist of the node at one side, the wrench that it makes
/// about the other side's.
fn block(spring: &Spring, sides: [usize; 2]) -> [DSpatialVector; 6] {
    let [moving, loaded] = sides.map(|side| spring.arms[side].as_dvec3());
    let [translational, rotational] =
        [spring.translational, spring.rotational].map(|part| part.matrix().as_dmat3());
    std::array::from_fn(|axis| {
        let mut unit = [0.0; 6];
        unit[axis] = 1.0;
        let unit = DSpatialVector::from_array(unit);
        let force = translational * unit.at(moving).linear;
        DSpatialVector::wrench(loaded, force, rotational * unit.angular)
    })
}

/// Elimination can leave a pivot nothing but rounding error.
fn inverse_pivot(pivot: f64, diagonal: f64) -> f64 {
    if diagonal > 0.0 {
        pivot.max(1e-15 * diagonal).recip()
    } else {
        0.0
    }
}

/// Four running sums, so that the additions need not wait for each other.
fn dot(a: &[f64], b: &[f64]) -> f64 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<4>(), b.as_chunks::<4>());
    let mut sums = [0.0; 4];
    for (a, b) in a.iter().zip(b) {
        sums = [
            sums[0] + a[0] * b[0],
            sums[1] + a[1] * b[1],
            sums[2] + a[2] * b[2],
            sums[3] + a[3] * b[3],
        ];
    }
    sums.iter().sum::<f64>() + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f64>()
}

/// Reverse Cuthill-McKee ordering (Cuthill and McKee 1969; George 1971): breadth first from a far
/// end, and then backwards. Neighbours are not sorted by degree.
fn reverse_cuthill_mckee(network: &Network) -> Vec<usize> {
    let count = network.nodes();
    let breadth_first = |starts: &mut dyn Iterator<Item = usize>| {
        let (mut order, mut seen, mut visited) = (Vec::with_capacity(count), vec![false; count], 0);
        for start in starts {
            order.extend((!std::mem::replace(&mut seen[start], true)).then_some(start));
            while let Some(&node) = order.get(visited) {
                visited += 1;
                let next = network.neighbours(node);
                order.extend(next.filter(|&next| !std::mem::replace(&mut seen[next], true)));
            }
        }
        order
    };
    let order = breadth_first(&mut breadth_first(&mut (0..count)).into_iter().rev());
    let mut place_of = vec![0; count];
    order
        .into_iter()
        .rev()
        .enumerate()
        .for_each(|(place, node)| place_of[node] = place);
    place_of
}

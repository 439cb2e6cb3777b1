//! An exact solve for networks that are small or slender: LDLᵀ within the matrix's envelope.

use super::{
    network::{Neighbours, Network},
    six::{Block, Six, inverse_pivot},
};

pub struct Direct {
    /// Each node's place in the order of elimination.
    place_of: Vec<usize>,
    /// For each row, its first column and where it starts in `values`. It ends on its diagonal,
    /// which holds the inverse pivot.
    rows: Vec<(usize, usize)>,
    values: Vec<f64>,
}

impl Direct {
    /// `None` where it would take more multiplications than `budget`.
    pub fn new(network: &Network, budget: usize) -> Option<Self> {
        let place_of = narrow_order(network);
        let mut firsts = Vec::from_iter(0..network.nodes());
        for (a, b, _) in network.springs() {
            let (high, low) = (place_of[a].max(place_of[b]), place_of[a].min(place_of[b]));
            firsts[high] = firsts[high].min(low);
        }
        let work: usize = firsts
            .iter()
            .enumerate()
            .map(|(place, first)| 108 * (place - first).pow(2))
            .sum();
        (work <= budget).then(|| {
            let mut direct = Self::empty(place_of, &firsts);
            direct.fill(network);
            direct.factorise();
            direct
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
        for (node, block) in network.diagonal().iter().enumerate() {
            // Any spring can hold a free network still, as its loads balance.
            let holds = !network.is_supported() && node == 0;
            self.put([node, node], block, if holds { 2.0 } else { 1.0 });
        }
        network
            .springs()
            .for_each(|(a, b, spring)| self.put([a, b], spring, -1.0));
    }

    fn put(&mut self, nodes: [usize; 2], block: &Block, factor: f64) {
        let [a, b] = nodes.map(|node| 6 * self.place_of[node]);
        for (row, values) in (a.max(b)..).zip(&block.0) {
            let (first, start) = self.rows[row];
            for (column, value) in (a.min(b)..=row).zip(values.0) {
                self.values[start + column - first] = factor * value;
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

    pub fn solve(&self, loads: &[Six]) -> Vec<Six> {
        let mut x = vec![0.0; self.rows.len()];
        for (load, &place) in loads.iter().zip(&self.place_of) {
            x[6 * place..][..6].copy_from_slice(&load.0);
        }
        let rows = || {
            (self.rows.iter().enumerate()).map(|(row, &(first, start))| {
                (row, first, &self.values[start..=start + row - first])
            })
        };
        for (row, first, values) in rows() {
            x[row] -= dot(&values[..row - first], &x[first..row]);
        }
        rows().for_each(|(row, first, values)| x[row] *= values[row - first]);
        for (row, first, values) in rows().rev() {
            let known = x[row];
            x[first..row]
                .iter_mut()
                .zip(values)
                .for_each(|(x, value)| *x -= value * known);
        }
        self.place_of
            .iter()
            .map(|&place| Six(x.as_chunks().0[place]))
            .collect()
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

/// Reverse Cuthill-McKee: breadth first from a far end, and then backwards.
fn narrow_order(network: &Network) -> Vec<usize> {
    let (neighbours, count) = (Neighbours::new(network), network.nodes());
    let breadth_first = |starts: &mut dyn Iterator<Item = usize>| {
        let (mut order, mut seen, mut visited) = (Vec::with_capacity(count), vec![false; count], 0);
        for start in starts {
            order.extend((!std::mem::replace(&mut seen[start], true)).then_some(start));
            while let Some(&node) = order.get(visited) {
                visited += 1;
                let next = neighbours.of(node).iter().map(|neighbour| neighbour.0);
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

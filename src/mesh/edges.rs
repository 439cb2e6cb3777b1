//! Multisets of directed edges between numbered points.

use std::collections::HashMap;

pub type Edge = [u32; 2];

pub fn edges_of<T: Copy>([a, b, c]: [T; 3]) -> [[T; 2]; 3] {
    [[a, b], [b, c], [c, a]]
}

pub fn undirected([a, b]: Edge) -> Edge {
    [a.min(b), a.max(b)]
}

/// Removes the pairs of edges that join the same points in opposite directions.
pub fn cancel_twins(edges: &mut Vec<Edge>) {
    edges.sort_unstable_by_key(|&[a, b]| (a.min(b), a.max(b)));
    let mut kept = 0;
    for index in 0..edges.len() {
        let [a, b] = edges[index];
        if kept > 0 && edges[kept - 1] == [b, a] {
            kept -= 1;
        } else {
            edges[kept] = [a, b];
            kept += 1;
        }
    }
    edges.truncate(kept);
}

/// The boundary: the edges that have no twin. A closed surface has none.
pub fn boundary_of(triangles: impl Iterator<Item = [u32; 3]>) -> Vec<Edge> {
    let mut edges = triangles.flat_map(edges_of).collect();
    cancel_twins(&mut edges);
    edges
}

/// Chains edges into loops that visit no point twice. As many must leave each point as reach it.
pub fn loops(edges: &[Edge]) -> Vec<Vec<u32>> {
    let mut onward: HashMap<u32, Vec<u32>> = HashMap::new();
    for &[from, to] in edges {
        onward.entry(from).or_default().push(to);
    }
    let mut loops = Vec::new();
    for &[start, _] in edges {
        let (mut path, mut place_of) = (vec![start], HashMap::from([(start, 0)]));
        while let Some(next) = (path.last()).and_then(|last| onward.get_mut(last)?.pop()) {
            let place = *place_of.entry(next).or_insert(path.len());
            if place < path.len() {
                let ring = path.split_off(place);
                ring[1..]
                    .iter()
                    .for_each(|point| _ = place_of.remove(point));
                loops.push(ring);
            }
            path.push(next);
        }
    }
    loops
}

/// The edges of a loop.
pub fn loop_edges(ring: &[u32]) -> impl Iterator<Item = Edge> + Clone {
    (0..ring.len()).map(|index| [ring[index], ring[(index + 1) % ring.len()]])
}

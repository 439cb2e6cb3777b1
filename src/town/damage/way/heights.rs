//! How high bridges rise and how deep tunnels sink. Their ramps lie within their own lines.

use std::{cmp::Reverse, collections::BinaryHeap};

use smallvec::SmallVec;

use super::network::{Node, Way, WayClass};
use crate::town::damage::site::Kind;

/// A ramp's slope, as rise over run.
const GRADE: f64 = 0.15;
const BRIDGE_LAYER: f64 = 6.0;
/// The thickness of a tunnel's roof and the ground over it, in metres.
const COVER: f64 = 2.0;

/// Whether a node is at ground level: on a road, or where a bridge or a tunnel ends or meets
/// another kind of way.
pub fn is_on_ground(node: &Node, ways: &[Way]) -> bool {
    let kind = |link: &(u32, u32)| ways[link.1 as usize].class.kind;
    node.links.len() < 2
        || node
            .links
            .iter()
            .any(|link| kind(link) == Kind::Road || kind(link) != kind(&node.links[0]))
}

fn full_lift(class: &WayClass) -> f64 {
    let layers = f64::from(class.layer.abs().max(1));
    layers
        * if class.kind == Kind::Bridge {
            BRIDGE_LAYER
        } else {
            class.clearance.height + COVER
        }
}

/// The height of each node.
pub fn node_heights(nodes: &[Node], ways: &[Way]) -> Vec<f64> {
    let class = |link: &(u32, u32)| &ways[link.1 as usize].class;
    let is_raised = |node: &usize| {
        nodes[*node]
            .links
            .iter()
            .any(|link| class(link).kind != Kind::Road)
    };
    let raised = || (0..nodes.len()).filter(is_raised);
    let lift = |node: &Node| {
        if is_on_ground(node, ways) {
            0.0
        } else {
            node.links
                .iter()
                .map(|link| full_lift(class(link)))
                .fold(f64::MAX, f64::min)
        }
    };
    let ramps = nearest(
        nodes,
        ways,
        raised().map(|node| (node, lift(&nodes[node]) / GRADE)),
        1,
    );
    let abutments = nearest(
        nodes,
        ways,
        raised()
            .filter(|&node| is_on_ground(&nodes[node], ways))
            .map(|node| (node, 0.0)),
        2,
    );
    let height = |(index, node): (usize, &Node)| {
        if is_on_ground(node, ways) {
            return node.ground;
        }
        // A way over a valley or under a hill runs straight from end to end.
        let straight = match abutments[index][..] {
            [(a, to_a), (b, to_b)] => {
                (nodes[a].ground * to_b + nodes[b].ground * to_a) / (to_a + to_b)
            }
            _ => node.ground,
        };
        let lift = GRADE * ramps[index][0].1;
        if class(&node.links[0]).kind == Kind::Bridge {
            straight.max(node.ground + lift)
        } else {
            straight.min(node.ground - lift)
        }
    };
    nodes.iter().enumerate().map(height).collect()
}

/// Each node's nearest `count` sources along bridges and tunnels, with their distances, by
/// multi-source Dijkstra. Each source comes with an initial distance.
fn nearest(
    nodes: &[Node],
    ways: &[Way],
    sources: impl Iterator<Item = (usize, f64)>,
    count: usize,
) -> Vec<SmallVec<[(usize, f64); 2]>> {
    let mut found = vec![SmallVec::<[(usize, f64); 2]>::new(); nodes.len()];
    let mut front =
        BinaryHeap::from_iter(sources.map(|(node, start)| Reverse((start.to_bits(), node, node))));
    while let Some(Reverse((bits, node, source))) = front.pop() {
        if found[node].len() == count || found[node].iter().any(|known| known.0 == source) {
            continue;
        }
        found[node].push((source, f64::from_bits(bits)));
        let links = nodes[node]
            .links
            .iter()
            .filter(|link| ways[link.1 as usize].class.kind != Kind::Road);
        let onward = links
            .map(|link| link.0 as usize)
            .filter(|&next| !is_on_ground(&nodes[next], ways));
        front.extend(onward.map(|next| {
            Reverse((
                (f64::from_bits(bits) + nodes[node].at.distance(nodes[next].at)).to_bits(),
                next,
                source,
            ))
        }));
    }
    found
}

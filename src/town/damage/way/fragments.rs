//! Splits a deck or a roof into fragments, each with the damage at which it falls.

use glam::{DVec2, dvec2};

use super::section::{Segment, WaySection};
use crate::{
    base::math::Random,
    procedural::structure::{
        convex,
        plan::{Edge, Ring, area, cleaned, clip, extent, extents_overlap, overlap},
    },
};

/// Fragments grow where a section would have more.
const MAX_FRAGMENTS: f64 = 3000.0;
/// Full damage drops everything within this many metres of a line across the way.
const CUT: f64 = 1.0;

pub struct Fragment<'a> {
    pub segment: &'a Segment,
    /// The distance at which the fragment's segment starts.
    pub start: f64,
    pub ring: Ring,
    pub onset: f64,
    /// Whether the final cut across the way takes this fragment.
    pub is_in_cut: bool,
    pub seed: u64,
}

/// The fragments reach `margin` beyond each side of the way. Damage starts at one side and spreads.
pub fn split_into_fragments<'a>(
    section: &'a WaySection,
    margin: f64,
    size: f64,
    centre: Option<DVec2>,
    random: &mut Random,
) -> Vec<Fragment<'a>> {
    let (length, half) = (section.length(), section.half_width() + margin);
    let largest = (1.5 * size * size).max(2.0 * half * length / MAX_FRAGMENTS);
    let aim = centre.map_or_else(
        || dvec2(length * (0.35 + 0.3 * random.unit()), random.unit() - 0.5),
        |centre| section.local(centre),
    );
    let focus = dvec2(
        aim.x.clamp(0.25 * length, 0.75 * length),
        half.copysign(aim.y),
    );
    let (mut fragments, mut is_anchored) = (Vec::new(), Vec::new());
    for (segment, start) in section.measured_segments() {
        let mut rings = Vec::new();
        segment
            .band([-half, half])
            .into_iter()
            .for_each(|ring| split(ring, largest, random, &mut rings));
        for ring in rings {
            let own = |at: DVec2| segment.line.local(at) + DVec2::X * start;
            let [from, to] = extent(ring.iter().map(|&at| own(at))).map(|corner| corner.x);
            let distance =
                own(convex::centre(&ring)).distance(focus) / (2.0 * half).max(0.3 * length);
            let (onset, is_in_cut) = (
                0.68 * distance + 0.16 * random.unit(),
                from < focus.x + CUT && to > focus.x - CUT,
            );
            is_anchored.push(from < 0.01 || to > length - 0.01);
            fragments.push(Fragment {
                segment,
                start,
                ring,
                onset: onset.clamp(0.01, if is_in_cut { 1.0 } else { 9.0 }),
                is_in_cut,
                seed: random.next_u64(),
            });
        }
    }
    drop_islands(&mut fragments, &is_anchored);
    fragments
}

/// Splits a ring recursively, roughly across its longest chord.
fn split(ring: Ring, largest: f64, random: &mut Random, parts: &mut Vec<Ring>) {
    if area(&ring) <= largest {
        return parts.push(ring);
    }
    let chords = ring.iter().flat_map(|&a| ring.iter().map(move |&b| [a, b]));
    let longest = Edge::between(
        chords
            .max_by_key(|[a, b]| a.distance(*b).to_bits())
            .unwrap_or_default(),
    );
    let through = longest.at(longest.length * (0.35 + 0.3 * random.unit()), 0.0);
    let normal = longest
        .along
        .rotate(DVec2::from_angle(0.9 * (random.unit() - 0.5)));
    for side in [1.0, -1.0] {
        if let Some(half) = cleaned(clip(&ring, |at| side * normal.dot(at - through))) {
            if area(&half) < 0.999 * area(&ring) {
                split(half, largest, random, parts)
            } else {
                parts.push(half)
            }
        }
    }
}

/// Brings onsets forward, so that a fragment falls at the latest when no neighbours connect it to
/// an end.
fn drop_islands(fragments: &mut [Fragment], is_anchored: &[bool]) {
    let rings = Vec::from_iter(
        fragments
            .iter()
            .map(|fragment| scaled(&fragment.ring, 1.05)),
    );
    let extents = Vec::from_iter(rings.iter().map(|ring| extent(ring.iter().copied())));
    let mut held = Vec::from_iter(
        fragments
            .iter()
            .zip(is_anchored)
            .map(|(fragment, &is_anchored)| if is_anchored { fragment.onset } else { 0.01 }),
    );
    let mut waiting = Vec::from_iter(0..fragments.len());
    while let Some(place) = (0..waiting.len()).max_by_key(|&place| held[waiting[place]].to_bits()) {
        let own = waiting.swap_remove(place);
        fragments[own].onset = held[own];
        for &other in waiting.iter().filter(|&&other| {
            extents_overlap(extents[own], extents[other]) && overlap(&rings[own], &rings[other])
        }) {
            held[other] = held[other].max(held[own].min(fragments[other].onset));
        }
    }
}

/// A ring scaled about its centre.
pub fn scaled(ring: &[DVec2], factor: f64) -> Ring {
    let centre = convex::centre(ring);
    ring.iter().map(|&at| centre.lerp(at, factor)).collect()
}

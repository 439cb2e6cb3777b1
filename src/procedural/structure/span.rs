//! Intervals along lines.

use glam::DVec2;

use super::plan::{Edge, Ring, extent, inside_distance, region_edges};

/// An interval from one distance along a line to a greater one.
pub type Span = [f64; 2];

pub fn length([from, to]: Span) -> f64 {
    to - from
}

pub fn middle([from, to]: Span) -> f64 {
    from.midpoint(to)
}

pub fn longest(spans: impl IntoIterator<Item = Span>) -> Option<Span> {
    spans
        .into_iter()
        .max_by(|a, b| length(*a).total_cmp(&length(*b)))
}

/// The parts of `whole` that `taken` does not cover.
pub fn gaps(whole: Span, taken: impl IntoIterator<Item = Span>) -> Vec<Span> {
    let mut taken = Vec::from_iter(taken);
    taken.sort_by(|a, b| a[0].total_cmp(&b[0]));
    let (mut free, mut from) = (Vec::new(), whole[0]);
    for [start, end] in taken.into_iter().chain([[whole[1]; 2]]) {
        let to = start.min(whole[1]);
        free.extend((to > from + 1e-6).then_some([from, to]));
        from = from.max(end);
    }
    free
}

/// The interval that a ring covers when projected onto a line.
pub fn projection(line: &Edge, ring: &[DVec2]) -> Span {
    extent(ring.iter().map(|&at| line.local(at))).map(|corner| corner.x)
}

/// The intervals where the infinite line through an edge runs inside a region.
pub fn chords(line: &Edge, region: &[Ring]) -> Vec<Span> {
    let sides = region
        .iter()
        .flat_map(|ring| ring.iter().zip(ring.iter().cycle().skip(1)));
    let crossing = |(&from, &to): (&DVec2, &DVec2)| {
        let [from, to] = [from, to].map(|at| line.local(at));
        ((from.y > 0.0) != (to.y > 0.0)).then(|| from.lerp(to, from.y / (from.y - to.y)).x)
    };
    let mut crossings = Vec::from_iter(sides.filter_map(crossing));
    crossings.sort_by(f64::total_cmp);
    crossings.as_chunks().0.to_vec()
}

/// The intervals where the edge itself runs inside a region.
pub fn parts_inside(edge: &Edge, region: &[Ring]) -> Vec<Span> {
    let whole = [0.0, edge.length];
    gaps(whole, gaps(whole, chords(edge, region)))
}

/// A point well inside a region.
pub fn interior_point(region: &[Ring]) -> DVec2 {
    let (sides, [min, max]) = (region_edges(region), extent(region[0].iter().copied()));
    let points = [0.5, 0.31, 0.69, 0.13, 0.87]
        .into_iter()
        .flat_map(|fraction| {
            let start = min.lerp(max, fraction);
            let line = Edge::between([start, start + DVec2::X]);
            chords(&line, region)
                .into_iter()
                .map(move |chord| line.at(middle(chord), 0.0))
        });
    let best = |best: (DVec2, f64), point| {
        let depth = inside_distance(&sides, point);
        if depth > best.1 + 0.01 {
            (point, depth)
        } else {
            best
        }
    };
    points.fold((min, f64::MIN), best).0
}

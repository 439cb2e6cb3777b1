//! Takes out the walls that leave slivers, rooms with no place for a door, or blocked passages.

use super::{
    BuildingSpec, PASSAGE, STAIRWELL, is_in, openings::MIN_DOOR_SPAN, rounded, template::Template,
};
use crate::{
    mesh::DisjointSets,
    procedural::structure::{
        drawing::{COURTYARD, Kind, Label, Line, Storey},
        plan::{Ring, perimeter, region_area},
        resolve::StoreyPlan,
        spaces::Segment,
        span::{self, interior_point},
    },
};

const MIN_AREA: f64 = 2.5;
/// The smallest ratio of area to perimeter, in metres. For a long room it is half the width.
const MIN_AREA_PER_PERIMETER: f64 = 0.42;

/// Returns the storey without those walls, or `None` if the walls meet in too many places.
pub fn merged(
    draft: &Storey,
    spec: &BuildingSpec,
    template: &Template,
    passages: &[Ring],
) -> Option<Storey> {
    let plan = StoreyPlan::new(draft, spec.material)?;
    let regions = &plan.spaces.regions;
    let points = Vec::from_iter(regions.iter().map(|region| interior_point(region)));
    let purpose = |(&own, &at)| {
        if own != COURTYARD && is_in(passages, at) {
            PASSAGE
        } else {
            own
        }
    };
    let purposes = Vec::from_iter(plan.purposes.iter().zip(&points).map(purpose));
    let mut sets = groups(&plan, &purposes);
    let roots = Vec::from_iter((0..regions.len() as u32).map(|space| sets.root(space) as usize));

    // Each group is named after its highest-ranking space.
    let mut leaders = Vec::from_iter(0..regions.len());
    let rank = |space: usize| {
        (
            [STAIRWELL, PASSAGE]
                .iter()
                .position(|&name| name == purposes[space]),
            region_area(&regions[space]).to_bits(),
        )
    };
    for (space, &root) in roots.iter().enumerate() {
        leaders[root] = std::cmp::max_by_key(leaders[root], space, |&space| rank(space));
    }
    let kind = |segment: &Segment| {
        let sides = segment.sides.map(|space| {
            space
                .filter(|&space| purposes[space] != COURTYARD)
                .map(|space| leaders[roots[space]])
        });
        let [from, to] = segment.ends;
        match sides {
            [a, b] if a == b => None,
            [Some(a), Some(b)] if template.are_open(purposes[a], purposes[b]) => {
                Some(Kind::Divider)
            }
            [Some(_), Some(_)] => Some(Kind::Wall),
            _ if is_in(passages, from.midpoint(to)) => Some(Kind::Divider),
            _ => Some(draft.walls[segment.line].kind),
        }
    };
    let runs = plan
        .spaces
        .segments
        .chunk_by(|a, b| a.line == b.line && a.ends[1] == b.ends[0] && kind(a) == kind(b));
    let walls = runs.filter_map(|run| {
        Some(Line::new(
            [run[0].ends[0], run[run.len() - 1].ends[1]].map(rounded),
            kind(&run[0])?,
        ))
    });
    let named = (0..regions.len()).filter(|&space| leaders[roots[space]] == space);
    let rooms = named.map(|space| Label {
        purpose: purposes[space].to_owned(),
        at: rounded(points[space]),
    });
    Some(Storey {
        walls: walls.collect(),
        rooms: rooms.collect(),
        ..draft.clone()
    })
}

/// The sets of spaces that each become one room.
fn groups(plan: &StoreyPlan, purposes: &[&str]) -> DisjointSets {
    let regions = &plan.spaces.regions;
    let between =
        |(segment, approach): (&Segment, [f64; 2])| match (plan.sides(segment), segment.sides) {
            ([Some(_), Some(_)], [Some(a), Some(b)]) => Some((
                [a, b],
                span::length(approach),
                segment.ends[0].distance(segment.ends[1]),
            )),
            _ => None,
        };
    let mut borders = Vec::from_iter(
        plan.spaces
            .segments
            .iter()
            .zip(plan.approaches())
            .filter_map(between),
    );
    borders.sort_by(|a, b| b.2.total_cmp(&a.2));
    let is_sliver = |region: &Vec<Ring>| {
        region_area(region) < MIN_AREA.max(MIN_AREA_PER_PERIMETER * perimeter(region))
    };
    let mut is_sliver = Vec::from_iter(regions.iter().map(is_sliver));
    let [mut rooms, mut reached] = [(); 2].map(|()| DisjointSets::new(regions.len()));
    for &(spaces, approach, _) in &borders {
        let [a, b] = spaces.map(|space| rooms.root(space as u32));
        let in_passage = spaces.map(|space| purposes[space] == PASSAGE);
        let slivers = [a, b].map(|root| is_sliver[root as usize]);
        let is_merged =
            in_passage == [true; 2] || in_passage == [false; 2] && slivers.contains(&true);
        if is_merged {
            rooms.join(a, b);
            is_sliver[a.min(b) as usize] = slivers == [true; 2];
        }
        if is_merged || approach >= MIN_DOOR_SPAN + 0.05 {
            reached.join(a, b);
        }
    }
    for [a, b] in borders
        .iter()
        .map(|border| border.0.map(|space| space as u32))
    {
        if reached.root(a) != reached.root(b) {
            reached.join(a, b);
            rooms.join(a, b);
        }
    }
    rooms
}

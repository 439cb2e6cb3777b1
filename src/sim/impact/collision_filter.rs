//! Collision filters that let small parts out of their sockets in the cluster that they broke from.
//!
//! Voronoi pieces interlock. Real ones chip their way out, but rigid hulls would jam, and stop a
//! wrecking ball on the hole that it has just made.

use glam::DVec3;

use crate::{
    base::error::Result,
    mesh::{AabbTree, Bounds},
    model::{BodyId, Model, Piece, PieceId},
    sim::{
        backend::{Backend, Body, Contact},
        collide::geometry::PosedShape,
        split::clusters::{Clusters, CollisionFilter},
    },
};

/// A part passes through a cluster only if that is immovable or this many times heavier.
const MIN_MASS_RATIO: f64 = 10.0;
const MAX_PIECES: usize = 4;
/// A part must move its own size in this many seconds, or it would be seen inside its host.
const MAX_EXIT_TIME: f64 = 0.1;
/// Less overlap than this share of a piece's size is clear.
const CLEARANCE_SHARE: f64 = 0.02;

pub struct SocketFilter<'m> {
    model: &'m Model,
    /// The pieces' bounds at frame 0, which is how they still lie within any one cluster.
    tree: AabbTree,
    step: f64,
}

impl<'m> SocketFilter<'m> {
    pub fn new(model: &'m Model, step: f64) -> Self {
        let pieces = if model.bonds.is_empty()
            && model.direction.controls.is_empty()
            && model.joints.is_empty()
        {
            &[][..]
        } else {
            &model.pieces
        };
        Self {
            model,
            tree: AabbTree::new(pieces.iter().map(Piece::bounds)),
            step,
        }
    }

    /// The cluster that a small part broke from.
    pub fn host(&self, id: BodyId, clusters: &Clusters) -> Option<BodyId> {
        let part = clusters.get(id);
        if part.immovable || part.pieces.len() > MAX_PIECES || clusters.ignored_body(id).is_some() {
            return None;
        }
        let weight = |id: BodyId| match clusters.get(id) {
            cluster if cluster.immovable => f64::MAX,
            cluster => cluster.mass.mass,
        };
        (part
            .pieces
            .iter()
            .flat_map(|&piece| clusters.graph.around(piece)))
        .filter_map(|&(_, other)| Some(clusters.id_of(other?)))
        .max_by(|&a, &b| weight(a).total_cmp(&weight(b)))
        .filter(|&host| weight(host) > MIN_MASS_RATIO * part.mass.mass)
    }

    /// Whether a part is still in its socket, and on its way out. `pressed` is an impulse with
    /// which it is wedged against the host, and which would speed it up if it were let through.
    pub fn is_leaving(&self, body: &Body, host: &Body, pressed: f64, clusters: &Clusters) -> bool {
        let home = host.motion.of_part(body.mass.centre - host.mass.centre);
        let sizes = clusters.get(body.id).pieces.iter();
        let size = (sizes.map(|&piece| self.model.size_of(piece))).fold(0.0, f64::max);
        let is_quick = |speed: f64| speed * MAX_EXIT_TIME > size;
        body.motion.position.distance(home.position) < 2.0 * size
            && (is_quick(pressed / body.mass.mass)
                || is_quick(body.motion.velocity.distance(home.velocity))
                    && self.may_overlap(body, host, clusters))
    }

    /// Lets out the parts that are about to hit their own sockets, and drops those impacts.
    pub fn filter_leaving(
        &self,
        impacts: &mut Vec<Contact>,
        clusters: &mut Clusters,
        backend: &mut dyn Backend,
    ) -> Result<()> {
        let bodies = |impact: &Contact, clusters: &Clusters| {
            let (a, b) = (clusters.id_of(impact.piece), clusters.id_of(impact.other?));
            Some([[a, b], [b, a]])
        };
        let mut pairs: Vec<[BodyId; 2]> = (impacts.iter())
            .filter_map(|impact| bodies(impact, clusters))
            .flatten()
            .filter(|&[id, other]| self.host(id, clusters) == Some(other))
            .collect();
        pairs.sort_unstable();
        pairs.dedup();
        let mut leaving = Vec::new();
        for [body, host] in bodies_now(&pairs, clusters, backend)? {
            if self.is_leaving(&body, &host, 0.0, clusters) {
                clusters.set_filter(
                    body.id,
                    Some(CollisionFilter {
                        host: host.id,
                        until: 0.0,
                    }),
                );
                leaving.push(clusters.body(body.id, body.motion));
            }
        }
        let passes = |[id, other]: [BodyId; 2]| clusters.ignored_body(id) == Some(other);
        impacts.retain(|impact| !bodies(impact, clusters).into_iter().flatten().any(passes));
        backend.update_bodies(&leaving)
    }

    /// Ends the filters of the parts that are clear of their hosts. `active` has the last step's
    /// active bodies.
    pub fn unfilter_clear(
        &self,
        time: f64,
        active: &[BodyId],
        clusters: &mut Clusters,
        backend: &mut dyn Backend,
    ) -> Result<()> {
        let mut clear = Vec::new();
        let is_active = |id: BodyId| active.binary_search(&id).is_ok();
        let may_move = |host: BodyId| match clusters.get(host) {
            cluster if cluster.immovable => cluster.is_kinematic(),
            _ => is_active(host) || !clusters.reports_impacts(host),
        };
        let due = clusters.filters().filter(|&(id, filter)| {
            filter.until <= time && (is_active(id) || may_move(filter.host))
        });
        let pairs = Vec::from_iter(due.map(|(id, filter)| [id, filter.host]));
        for [body, host] in bodies_now(&pairs, clusters, backend)? {
            let is_moving = body.motion.velocity != host.motion.velocity;
            // A part that has come to rest inside keeps its filter, rather than be thrown out.
            if is_moving && !self.may_overlap(&body, &host, clusters) {
                clusters.set_filter(body.id, None);
                clear.push(clusters.body(body.id, body.motion));
            }
        }
        backend.update_bodies(&clear)
    }

    /// Whether the two may overlap now or within the next step.
    fn may_overlap(&self, body: &Body, host: &Body, clusters: &Clusters) -> bool {
        let to_rest = |point: DVec3| {
            host.mass.centre + host.motion.rotation.inverse() * (point - host.motion.position)
        };
        clusters.get(body.id).pieces.iter().any(|&piece| {
            let own = PosedShape::in_body(self.model, piece, body.mass.centre, &body.motion);
            let centre = own.motion.position;
            let travel = (own.motion.velocity - host.motion.velocity_at(centre)) * self.step;
            let path = Bounds::of([centre, centre + travel].map(to_rest)).grown(own.radius());
            let slack = CLEARANCE_SHARE * self.model.size_of(piece);
            let hits = |other: PieceId| {
                let other = PosedShape::in_body(self.model, other, host.mass.centre, &host.motion);
                !own.is_separated_along(&other, travel, other.motion.position - centre, slack)
            };
            let mut met = false;
            self.tree.search(
                |bounds| bounds.overlaps(&path),
                |item| {
                    let other = PieceId(item);
                    met = met || (clusters.id_of(other) == host.id && hits(other));
                },
            );
            met
        })
    }
}

fn bodies_now(
    pairs: &[[BodyId; 2]],
    clusters: &Clusters,
    backend: &mut dyn Backend,
) -> Result<Vec<[Body; 2]>> {
    let motions = clusters.motions(pairs.as_flattened().iter().copied(), backend)?;
    Ok(pairs
        .iter()
        .map(|pair| pair.map(|id| clusters.body(id, motions[&id])))
        .collect())
}

//! Ends each collision filter once its two bodies are clear of each other.

use glam::DVec3;

use crate::{
    base::error::Result,
    mesh::{AabbTree, Bounds},
    model::{BodyId, Model, Piece, PieceId},
    sim::{
        collide::geometry::PosedShape,
        rigid::{Body, RigidSolver},
        rules::breaking::CLEARANCE_SHARE,
        split::{breakage::Breakage, clusters::Clusters},
    },
};

pub struct FilterExpiry {
    /// The pieces' bounds at frame 0, which is how they still lie within any one cluster.
    tree: AabbTree,
    step: f64,
}

impl FilterExpiry {
    pub fn new(model: &Model, step: f64) -> Self {
        let pieces = if model.bonds.is_empty()
            && model.direction.controls.is_empty()
            && model.joints.is_empty()
        {
            &[][..]
        } else {
            &model.pieces[..model.unused_spares().start().index()]
        };
        Self {
            tree: AabbTree::new(pieces.iter().map(Piece::bounds)),
            step,
        }
    }

    /// Ends the filters of the parts that are clear of their hosts. `active` has the last step's
    /// active bodies.
    pub fn unfilter_clear(
        &self,
        active: &[BodyId],
        breakage: &mut Breakage,
        rigid: &mut dyn RigidSolver,
    ) -> Result<()> {
        let (model, time, clusters) = (breakage.model, breakage.time, &mut *breakage.clusters);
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
        for [body, host] in bodies_now(&pairs, clusters, rigid)? {
            let is_moving = body.motion.velocity != host.motion.velocity;
            // A part that has come to rest inside keeps its filter, rather than be thrown out.
            if is_moving && !self.may_overlap(&body, &host, model, clusters) {
                clusters.set_filter(body.id, None);
                clear.push(clusters.body(body.id, body.motion));
            }
        }
        rigid.update_bodies(&clear)
    }

    /// Whether the two may overlap now or within the next step.
    fn may_overlap(&self, body: &Body, host: &Body, model: &Model, clusters: &Clusters) -> bool {
        let to_rest = |point: DVec3| {
            host.mass.centre + host.motion.rotation.inverse() * (point - host.motion.position)
        };
        clusters.get(body.id).pieces.iter().any(|&piece| {
            let own = PosedShape::in_body(model, piece, body.mass.centre, &body.motion);
            let centre = own.motion.position;
            let travel = (own.motion.velocity - host.motion.velocity_at(centre)) * self.step;
            let path = Bounds::of([centre, centre + travel].map(to_rest)).grown(own.radius());
            let slack = CLEARANCE_SHARE * model.size_of(piece);
            let hits = |other: PieceId| {
                let other = PosedShape::in_body(model, other, host.mass.centre, &host.motion);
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
    rigid: &mut dyn RigidSolver,
) -> Result<Vec<[Body; 2]>> {
    let motions = clusters.motions(pairs.as_flattened().iter().copied(), rigid)?;
    Ok(pairs
        .iter()
        .map(|pair| pair.map(|id| clusters.body(id, motions[&id])))
        .collect())
}

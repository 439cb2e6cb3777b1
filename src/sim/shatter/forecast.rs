//! The pieces that are about to be hit or bent past their strength, from one frame's motions and impulses.

use glam::DVec3;
use rapier3d::parry::{
    math::Pose,
    query::{ShapeCastOptions, details::cast_shapes_support_map_support_map},
};
use rayon::prelude::*;

use super::{Outlook, strength::PieceStrength};
use crate::{
    base::math::Motion,
    mesh::{AabbTree, Bounds},
    model::{Model, PieceId},
    sim::collide::geometry::convex_parts,
};

/// The forecast reaches this share of a frame beyond the next chance to cut, since velocities change.
const SPARE_FRAMES: f64 = 0.3;
/// A light striker stresses only this many times its own mass of a piece.
const ENGAGED_MASS_RATIO: f64 = 20.0;
/// A piece that a heavy body strikes, or that leads one into the ground, takes the energy of this many times its mass.
const MAX_DRIVING_MASS_RATIO: f64 = 4.0;
/// A piece is cut at this share of the force that would snap it, so that its new bonds decide whether it does.
const BENDING_SHARE: f64 = 0.7;
/// Slower pieces are resting, in metres per second.
const MIN_SPEED: f64 = 0.01;

pub struct Blow {
    pub piece: PieceId,
    /// The point that is struck, where it lay at frame 0.
    pub point: DVec3,
    /// In J/m³.
    pub energy_density: f64,
}

pub type Candidate<'a> = (PieceId, &'a PieceStrength);

struct Forecast<'a> {
    model: &'a Model,
    outlook: &'a Outlook<'a>,
    seconds: f64,
    /// Each cluster's inverse mass. It is zero for one that is kinematic, or is held where it was modelled.
    inverse_masses: Vec<f64>,
}

/// The hardest blow on each candidate that has one, in the order of the pieces.
pub fn blows(model: &Model, candidates: &[Candidate], outlook: &Outlook) -> Vec<Blow> {
    if candidates.is_empty() {
        return Vec::new();
    }
    let forecast = Forecast {
        model,
        outlook,
        seconds: outlook.seconds_per_frame * (f64::from(outlook.delay) + 1.0 + SPARE_FRAMES),
        inverse_masses: inverse_masses(model, outlook),
    };
    let alone = (candidates.par_iter()).flat_map_iter(|&own| {
        [
            forecast.on_ground(own),
            forecast.in_bursts(own),
            forecast.bent(own),
        ]
    });
    let mut blows: Vec<Blow> = alone.flatten().collect();
    blows.extend(forecast.between_pieces(candidates));
    blows.sort_by(|a, b| {
        (a.piece.cmp(&b.piece)).then(b.energy_density.total_cmp(&a.energy_density))
    });
    blows.dedup_by_key(|blow| blow.piece);
    blows
}

fn inverse_masses(model: &Model, Outlook { frame, .. }: &Outlook) -> Vec<f64> {
    let mut masses = vec![0.0; frame.clusters.len()];
    for (piece, &cluster) in model.pieces.iter().zip(&frame.cluster_of) {
        masses[cluster] += if piece.is_static {
            f64::INFINITY
        } else {
            piece.mass.mass
        };
    }
    let grounded = model.bonds.iter().filter(|bond| bond.other.is_none());
    for cluster in grounded.map(|bond| frame.cluster_of[bond.piece]) {
        let own = &frame.clusters[cluster];
        if own.motion.position.distance(own.rest_centre) < 1e-5 && !own.motion.is_moving() {
            masses[cluster] = f64::INFINITY;
        }
    }
    masses.into_iter().map(f64::recip).collect()
}

impl Forecast<'_> {
    fn motion(&self, id: PieceId) -> Motion {
        (self.outlook.frame).piece_motion(id, self.model.piece(id).mass.centre)
    }

    fn inverse_mass(&self, id: PieceId) -> f64 {
        self.inverse_masses[self.outlook.frame.cluster_of[id]]
    }

    /// A blow at an arm from the piece's centre, in the axes of frame 0, if that overloads it.
    fn blow(
        &self,
        (id, strength): Candidate,
        arm: DVec3,
        speed: f64,
        inverse_mass: f64,
    ) -> Option<Blow> {
        let own = &self.model.piece(id).mass;
        let mass_ratio = (inverse_mass * own.mass).recip();
        let of_own_mass = 0.5 * self.model.material_of(id).density * speed * speed;
        let engaged_share = (ENGAGED_MASS_RATIO * mass_ratio).min(1.0);
        let is_overloaded = of_own_mass * mass_ratio > engaged_share * strength.breaking_energy;
        let taken = of_own_mass * mass_ratio.min(MAX_DRIVING_MASS_RATIO) / engaged_share.sqrt();
        (speed > MIN_SPEED && is_overloaded).then(|| Blow {
            piece: id,
            point: own.centre + arm,
            energy_density: taken.max(strength.breaking_energy),
        })
    }

    /// The vertices that land within a hundredth of the window of the first count as one, so that a face lands in its
    /// middle.
    fn on_ground(&self, own: Candidate) -> Option<Blow> {
        let (motion, shape) = (self.motion(own.0), &self.model.piece(own.0).shape);
        if self.model.ground.is_none() || !motion.is_moving() {
            return None;
        }
        let gained = 0.5 * self.model.gravity.y * self.seconds;
        let landings = shape.parts().flatten().filter_map(|vertex| {
            let point = motion.of_part(vertex.as_dvec3());
            let height = (point.position.y - f64::from(shape.convex_radius())).max(0.0);
            let speed = -point.velocity.y
                - if height > 0.01 * own.1.extents.x {
                    gained
                } else {
                    0.0
                };
            (height < speed * self.seconds)
                .then(|| (height / speed, vertex.as_dvec3().extend(speed)))
        });
        let landings = Vec::from_iter(landings);
        let first = landings.iter().map(|own| own.0).reduce(f64::min)?;
        let together = landings
            .iter()
            .filter(|own| own.0 < first + 0.01 * self.seconds);
        let mean = together.clone().map(|own| own.1).sum::<glam::DVec4>() / together.count() as f64;
        self.blow(own, mean.truncate(), mean.w, self.inverse_mass(own.0))
    }

    fn in_bursts(&self, own: Candidate) -> Option<Blow> {
        let (direction, time) = (&self.model.direction, self.outlook.time);
        let starting = (direction.bursts.iter()).filter(|burst| {
            let selection = &direction.burst_selections[burst.selection as usize];
            (time..time + self.seconds).contains(&burst.start)
                && selection.binary_search(&own.0).is_ok()
        });
        let blows = starting.filter_map(|burst| {
            let motion = self.motion(own.0);
            let arm = motion.rotation.inverse() * (burst.position - motion.position);
            let speed = burst.velocity_at(motion.position).length();
            self.blow(own, arm, speed, self.model.piece(own.0).mass.mass.recip())
        });
        blows.max_by(|a, b| a.energy_density.total_cmp(&b.energy_density))
    }

    /// Half of a beam's contact forces are its load, and the other half come from its supports.
    fn bent(&self, (id, strength): Candidate) -> Option<Blow> {
        let impulse = f64::from(self.outlook.frame.impulses[id].total);
        let overload = 0.5 * impulse / self.outlook.seconds_per_frame / strength.breaking_force;
        (overload > BENDING_SHARE).then(|| Blow {
            piece: id,
            point: self.model.piece(id).mass.centre,
            energy_density: strength.breaking_energy,
        })
    }

    fn between_pieces(&self, candidates: &[Candidate]) -> Vec<Blow> {
        let (frame, pieces) = (self.outlook.frame, &self.model.pieces);
        let is_moving = |motion: &Motion| motion.velocity.length() > MIN_SPEED;
        if !frame
            .clusters
            .iter()
            .any(|cluster| is_moving(&cluster.motion))
        {
            return Vec::new();
        }
        let swept = |id: PieceId| {
            let (motion, shape) = (self.motion(id), &pieces[id].shape);
            let corners = (shape.parts().flatten()).map(|at| motion.rotation * at.as_dvec3());
            let Bounds { min, max } = Bounds::of(corners).grown(shape.convex_radius().into());
            let ends = [0.0, self.seconds].map(|time| motion.position + motion.velocity * time);
            (
                motion,
                Bounds::of(ends.into_iter().flat_map(|at| [at + min, at + max])),
            )
        };
        let paths: Vec<_> = candidates.par_iter().map(|own| swept(own.0)).collect();
        let tree = AabbTree::new(paths.iter().map(|path| path.1));
        let others = (0..self.model.unused_spares().start().0)
            .into_par_iter()
            .map(PieceId);
        let blows = (others.filter(|&id| frame.is_present(id))).flat_map_iter(|other| {
            let (motion, bounds) = swept(other);
            let near = tree
                .overlapping(&bounds)
                .into_iter()
                .map(|index| index as usize);
            let apart = near.filter(move |&index| {
                frame.cluster_of[candidates[index].0] != frame.cluster_of[other]
            });
            let paths = &paths;
            apart.filter_map(move |index| {
                self.struck_by(candidates[index], &paths[index].0, (other, &motion))
            })
        });
        blows.collect()
    }

    /// Casts each convex part along the two pieces' relative velocity (van den Bergen 2004).
    fn struck_by(
        &self,
        own: Candidate,
        motion: &Motion,
        (other, its): (PieceId, &Motion),
    ) -> Option<Blow> {
        let inverse_mass = self.inverse_mass(own.0) + self.inverse_mass(other);
        let to_own = motion.rotation.inverse();
        let velocity = to_own * (its.velocity - motion.velocity);
        self.blow(own, DVec3::ZERO, velocity.length(), inverse_mass)?;
        let pose = Pose::from_parts(
            (to_own * (its.position - motion.position)).as_vec3(),
            (to_own * its.rotation).as_quat(),
        );
        let options = ShapeCastOptions {
            stop_at_penetration: false,
            ..ShapeCastOptions::with_max_time_of_impact(self.seconds as f32)
        };
        let [shape, striker] = [own.0, other].map(|id| &self.model.piece(id).shape);
        let pairs = convex_parts(shape).flat_map(|a| convex_parts(striker).map(move |b| (a, b)));
        let hits = pairs.filter_map(|(a, b)| {
            cast_shapes_support_map_support_map(&pose, velocity.as_vec3(), &a, &b, options)
        });
        let hit = hits.min_by(|a, b| a.time_of_impact.total_cmp(&b.time_of_impact))?;
        let speed = -velocity.dot(hit.normal1.as_dvec3());
        self.blow(own, hit.witness1.as_dvec3(), speed, inverse_mass)
    }
}

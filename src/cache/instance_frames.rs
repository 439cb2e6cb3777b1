//! Instanced caches in each frame of a shot. Each instance plays at its own offset and rate.

use glam::DVec3;

use super::{Cache, InstancedCaches, Particle, Particles};
use crate::{
    base::error::Result,
    model::{
        BodyId, BondId, Header, IdRange, PieceId, PlacedElement, Shot, ShotEmitter, ShotPiece,
        frame::{Break, Cluster, Frame, JointLoad, PieceImpulse, Tie},
    },
};

/// Where an instance is in its element's cache, at one frame of the shot.
struct Playhead {
    /// The element's first frame at or after this time, and the blend weight of that frame against
    /// the one before.
    later: u32,
    weight: f64,
    /// The element's simulated seconds per simulated second of the shot.
    time_scale: f64,
}

impl PlacedElement {
    fn playhead(&self, element: &Cache, time: f64) -> Playhead {
        let (header, last) = (&element.shot.header, f64::from(element.last_frame));
        let place = (time - self.start) * self.rate * header.fps;
        let place = if (place - place.round()).abs() < 1e-6 {
            place.round()
        } else {
            place
        };
        let later = place.clamp(0.0, last).ceil() as u32;
        let length = header.time_of(later.max(1)) - header.time_of(later.max(1) - 1);
        Playhead {
            later,
            weight: 1.0 - (f64::from(later) - place.clamp(0.0, last)),
            time_scale: if (0.0..=last).contains(&place) {
                self.rate * length * header.fps
            } else {
                0.0
            },
        }
    }

    /// The shot's time for one of the element's simulated times.
    fn time(&self, element: &Header, own: f64) -> f64 {
        let times = &element.extras.times;
        let played = match times.partition_point(|&time| time < own) {
            later if later == 0 || later == times.len() => own,
            later => {
                (later as f64 - (times[later] - own) / (times[later] - times[later - 1]))
                    / element.fps
            }
        };
        self.start + played / self.rate
    }
}

impl InstancedCaches {
    /// Adds the instances to a frame. Each instance reserves one cluster number per piece, so that
    /// the numbers stay the same from frame to frame.
    pub(super) fn add_to_frame(&self, own: &Shot, number: u32, frame: &mut Frame) -> Result<()> {
        let (header, mut first_bond) = (&own.header, own.bonds.len());
        for placed in &header.library.placed {
            let (element, axes) = (&self.elements[placed.element as usize], placed.warp.axes());
            let [before, now] = [number.saturating_sub(1), number]
                .map(|number| placed.playhead(element, header.time_of(number)));
            let mut played = Frame::clone(&*self.frame(placed.element, now.later)?);
            if now.weight < 1.0 {
                played.rewind(&*self.frame(placed.element, now.later - 1)?, now.weight);
            }
            let (first, pieces, ground) =
                (frame.cluster_of.len(), &element.shot.pieces, frame.ground);
            frame.clusters.resize(first, Cluster::default());
            let place = |cluster: &Cluster| {
                let mut motion = placed.warp.motion(&cluster.motion, &axes, now.time_scale);
                motion.position += ground;
                Cluster {
                    rest_centre: placed.warp.point(cluster.rest_centre),
                    motion,
                    presence: cluster.presence,
                }
            };
            if placed.warp.is_rigid() {
                frame.cluster_of.extend(
                    played
                        .cluster_of
                        .iter()
                        .map(|id| BodyId::new(first + id.index())),
                );
                frame.clusters.extend(played.clusters.iter().map(place));
            } else {
                // A warped cluster would jump when it splits, so each piece is a cluster of its
                // own.
                frame.cluster_of.extend(IdRange::new(
                    BodyId::new(first),
                    BodyId::new(first + pieces.len()),
                ));
                frame.clusters.extend(PieceId::enumerate(pieces).map(
                    |(id, &ShotPiece { rest_centre, .. })| {
                        place(&Cluster {
                            rest_centre,
                            motion: played.piece_motion(id, rest_centre),
                            presence: played.presence(id),
                        })
                    },
                ));
            }
            let (rotation, handedness) = (axes.as_mat3(), axes.determinant().signum() as f32);
            frame.utilisations.extend(&played.utilisations);
            frame
                .joints
                .extend(played.joints.iter().map(|load| JointLoad {
                    force: rotation * load.force,
                    torque: rotation * load.torque * handedness,
                    ..*load
                }));
            frame.ties.extend(played.ties.iter().map(|tie| Tie {
                bond: BondId::new(first_bond + tie.bond.index()),
                force: rotation * tie.force,
            }));
            frame
                .impulses
                .resize(first + pieces.len(), PieceImpulse::default());
            for passed in before.later + 1..=now.later {
                let passed = self.frame(placed.element, passed)?;
                frame.impulses[first..]
                    .iter_mut()
                    .zip(&passed.impulses)
                    .for_each(|(sum, impulse)| sum.add(*impulse));
                frame.breaks.extend(passed.breaks.iter().map(|event| {
                    Break {
                        bond: BondId::new(first_bond + event.bond.index()),
                        time: placed
                            .time(&element.shot.header, event.time)
                            .min(header.time_of(number)),
                        position: placed.warp.point(event.position) + ground,
                        velocity: rotation * event.velocity * now.time_scale as f32,
                    }
                }));
            }
            first_bond += element.shot.bonds.len();
        }
        Ok(())
    }

    pub(super) fn broken_bonds(&self, header: &Header, number: u32) -> Result<u64> {
        let broken = |placed: &PlacedElement| {
            let element = &self.elements[placed.element as usize];
            element.broken_bonds(placed.playhead(element, header.time_of(number)).later)
        };
        header.library.placed.iter().map(broken).sum()
    }

    /// Adds the instances' particles. `header` must already list their emitters.
    pub(super) fn add_particles(
        &self,
        header: &Header,
        number: u32,
        ground: DVec3,
        all: &mut Particles,
    ) -> Result<()> {
        let (library, emitters) = (&header.library, &header.extras.emitters);
        all.emitted.resize(emitters.len(), 0);
        for (instance, placed) in (0..).zip(&library.placed) {
            let (element, name) = (
                &self.elements[placed.element as usize],
                &library.elements[placed.element as usize].name,
            );
            let (own, now) = (
                &element.shot.header,
                placed.playhead(element, header.time_of(number)),
            );
            let find = |emitter: &ShotEmitter| {
                emitters
                    .iter()
                    .position(|known| known.name == format!("{name}/{}", emitter.name))
            };
            let (numbers, played) = (
                Vec::from_iter(own.extras.emitters.iter().map(find)),
                element.particles(now.later)?,
            );
            let lead_time = (1.0 - now.weight)
                * (own.time_of(now.later) - own.time_of(now.later.saturating_sub(1)));
            if all.list.is_empty() {
                all.origin = placed.warp.point(played.origin);
            }
            for (number, born) in numbers.iter().zip(&played.emitted) {
                number.iter().for_each(|&number| {
                    all.emitted[number] = all.emitted[number].saturating_add(*born)
                });
            }
            let (origin, axes) = (all.origin, placed.warp.axes().as_mat3());
            all.list.extend(played.list.iter().filter_map(|particle| {
                let at = played.origin + particle.position.as_dvec3()
                    - particle.velocity.as_dvec3() * lead_time;
                let serial = particle
                    .id
                    .wrapping_mul(library.placed.len() as u32)
                    .wrapping_add(instance)
                    % (1 << Particle::SERIAL_BITS);
                Some(Particle {
                    id: (numbers[particle.emitter()]? as u32) << Particle::SERIAL_BITS | serial,
                    position: (placed.warp.point(at) + ground - origin).as_vec3(),
                    velocity: axes * particle.velocity * now.time_scale as f32,
                    birth: placed.time(own, particle.birth.into()) as f32,
                    ..*particle
                })
            }));
        }
        Ok(())
    }
}

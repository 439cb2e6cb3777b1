//! A shot's elements, opened, and what their placements add to it.

use std::{
    collections::HashMap,
    path::Path,
    sync::{Arc, Mutex, PoisonError},
};

use glam::DVec3;
use rayon::prelude::*;

use super::{
    Attribute, Cache, Header, Lattice, Library, Particle, Particles, Placed, Points, Shot,
    ShotBond, ShotEmitter, ShotJoint, ShotPiece, take::Take,
};
use crate::{
    error::{Error, Result},
    frame::{Break, Cluster, Frame, JointLoad, PieceImpulse, Tie},
    mesh::Surface,
};

/// How deep elements may lie in elements.
pub const MOST_NESTED: u32 = 8;
/// Placements pass through the same frames one after another, so up to this many pieces' are kept.
const KEPT_PIECES: usize = 1 << 20;

#[derive(Default)]
pub struct Shelf {
    pub elements: Vec<Cache>,
    frames: Mutex<HashMap<(u32, u32), Arc<Frame>>>,
}

/// A placement at one frame of the shot.
struct Moment {
    /// The element's first frame that is not before it, and how far it lies on the way to that.
    later: u32,
    share: f64,
    /// The element's simulated seconds for each of the shot's.
    pace: f64,
}

impl Placed {
    fn moment(&self, element: &Cache, time: f64) -> Moment {
        let (header, last) = (&element.shot.header, f64::from(element.last_frame));
        let place = (time - self.start) * self.rate * header.fps;
        let place = if (place - place.round()).abs() < 1e-6 {
            place.round()
        } else {
            place
        };
        let later = place.clamp(0.0, last).ceil() as u32;
        let length = header.time_of(later.max(1)) - header.time_of(later.max(1) - 1);
        Moment {
            later,
            share: 1.0 - (f64::from(later) - place.clamp(0.0, last)),
            pace: if (0.0..=last).contains(&place) {
                self.rate * length * header.fps
            } else {
                0.0
            },
        }
    }

    /// The shot's time for one of the element's simulated times.
    fn time(&self, element: &Header, own: f64) -> f64 {
        let times = &element.staging.times;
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

impl Shelf {
    pub fn open(cache: &Path, library: &Library, depth: u32) -> Result<Self> {
        let open = |element: &super::Element| {
            let take = Take::of_element(cache, &element.folder)
                .filter(|take| take.is_finished() && depth < MOST_NESTED);
            let advice = format!(
                "its element `{}` is missing from the folder `elements`; copy the whole cache, or bake again",
                element.name
            );
            Cache::nested(
                cache.to_owned(),
                take.ok_or_else(|| Error::in_file(cache, advice))?,
                0,
                depth + 1,
            )
        };
        Ok(Self {
            elements: library.elements.iter().map(open).collect::<Result<_>>()?,
            ..Self::default()
        })
    }

    /// Whether the library's numbers all lie within the header's lists.
    pub(super) fn fits(&self, header: &Header) -> bool {
        let names_fit =
            header
                .library
                .elements
                .iter()
                .zip(&self.elements)
                .all(|(element, cache)| {
                    let own = &cache.shot.header;
                    element.first_part as usize + own.parts.len() <= header.parts.len()
                        && element.first_material as usize + own.materials.len()
                            <= header.materials.len()
                        && element.first_detail as usize + own.details.len() <= header.details.len()
                        && element.first_joint as usize + own.joints.len() <= header.joints.len()
                });
        let is_sound = |placed: &Placed| {
            (placed.element as usize) < self.elements.len()
                && (placed.object as usize) < header.objects.len()
                && placed.rate > 0.0
                && placed.warp.axes().is_finite()
        };
        names_fit && !header.layers.is_empty() && header.library.placed.iter().all(is_sound)
    }

    /// Their pieces, bonds and joints. They are in the first layer.
    pub fn add_to(&self, shot: &mut Shot) {
        let Shot {
            header,
            pieces,
            bonds,
            joints,
            ..
        } = shot;
        let mut counts = vec![0; header.joints.len()];
        for placed in &header.library.placed {
            let (names, own) = (
                &header.library.elements[placed.element as usize],
                &self.elements[placed.element as usize].shot,
            );
            let (first, warp, axes) = (
                pieces.len() as u32,
                placed.warp,
                placed.warp.axes().as_mat3(),
            );
            pieces.extend((0..).zip(&own.pieces).map(|(index, piece)| ShotPiece {
                object: placed.object,
                index,
                part: names.first_part + piece.part,
                layer: 0,
                detail: piece.detail.map(|detail| names.first_detail + detail),
                mass: piece.mass,
                rest_centre: warp.point(piece.rest_centre),
            }));
            bonds.extend(own.bonds.iter().map(|bond| ShotBond {
                piece: first + bond.piece,
                other: bond.other.map(|other| first + other),
                centre: warp.point(bond.centre),
                normal: axes * bond.normal,
                area: bond.area,
            }));
            joints.extend(own.joints.iter().map(|joint| {
                let group = names.first_joint + joint.group;
                counts[group as usize] += 1;
                ShotJoint {
                    group,
                    index: counts[group as usize] - 1,
                    piece: first + joint.piece,
                    other: joint.other.map(|other| first + other),
                    anchors: joint.anchors.map(|at| warp.point(at)),
                }
            }));
        }
    }

    /// Their lattices, attributes and emitters, which only readers need. `own` is the shot without them.
    pub(super) fn add_staging(&self, shot: &mut Shot, own: &Shot) {
        let mut firsts = [own.pieces.len(), own.bonds.len(), own.joints.len()];
        for placed in &own.header.library.placed {
            let element = &self.elements[placed.element as usize].shot;
            shot.header
                .staging
                .lattices
                .extend(element.header.staging.lattices.iter().map(|lattice| {
                    Lattice {
                        first_piece: firsts[0] as u32 + lattice.first_piece,
                        segments: lattice
                            .segments
                            .iter()
                            .map(|ends| ends.map(|at| placed.warp.point(at)))
                            .collect(),
                    }
                }));
            for attribute in &element.attributes {
                let known = shot
                    .attributes
                    .iter()
                    .position(|other| (other.of, &other.name) == (attribute.of, &attribute.name));
                let place = known.unwrap_or_else(|| {
                    shot.attributes.push(Attribute {
                        of: attribute.of,
                        name: attribute.name.clone(),
                        values: Vec::new(),
                    });
                    shot.attributes.len() - 1
                });
                let values = &mut shot.attributes[place].values;
                values.resize(firsts[attribute.of as usize], String::new());
                values.extend_from_slice(&attribute.values);
            }
            for (points, count) in [
                (Points::Pieces, element.pieces.len()),
                (Points::Bonds, element.bonds.len()),
                (Points::Joints, element.joints.len()),
            ] {
                firsts[points as usize] += count;
            }
        }
        let emitters = &mut shot.header.staging.emitters;
        for (names, element) in own.header.library.elements.iter().zip(&self.elements) {
            for emitter in &element.shot.header.staging.emitters {
                let name = format!("{}/{}", names.name, emitter.name);
                if emitters.iter().all(|known| known.name != name)
                    && emitters.len() < Particle::MOST_EMITTERS
                {
                    emitters.push(ShotEmitter {
                        name,
                        ..emitter.clone()
                    });
                }
            }
        }
    }

    pub fn surfaces(&self, library: &Library) -> Result<Vec<Surface>> {
        let originals: Vec<Vec<Surface>> = self
            .elements
            .iter()
            .map(Cache::surfaces)
            .collect::<Result<_>>()?;
        let of_placed = |placed: &Placed| {
            let (element, warp) = (placed.element as usize, placed.warp);
            let first = library.elements[element].first_material;
            originals[element]
                .iter()
                .zip(&self.elements[element].shot.pieces)
                .map(move |(surface, piece)| {
                    let mut surface = warp.surface(surface, piece.rest_centre);
                    surface
                        .triangles
                        .iter_mut()
                        .for_each(|triangle| triangle.material += first);
                    surface
                })
        };
        Ok(library.placed.par_iter().flat_map_iter(of_placed).collect())
    }

    fn frame(&self, element: u32, number: u32) -> Result<Arc<Frame>> {
        let kept = || self.frames.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(frame) = kept().get(&(element, number)) {
            return Ok(frame.clone());
        }
        let (frame, mut kept) = (
            Arc::new(self.elements[element as usize].frame(number)?),
            kept(),
        );
        if kept.len() * frame.cluster_of.len().max(64) > KEPT_PIECES {
            kept.clear();
        }
        kept.insert((element, number), frame.clone());
        Ok(frame)
    }

    /// Each placement has a cluster number for each of its pieces, so that those stay the same.
    pub(super) fn add_to_frame(&self, own: &Shot, number: u32, frame: &mut Frame) -> Result<()> {
        let (header, mut first_bond) = (&own.header, own.bonds.len() as u32);
        for placed in &header.library.placed {
            let (element, axes) = (&self.elements[placed.element as usize], placed.warp.axes());
            let [before, now] = [number.saturating_sub(1), number]
                .map(|number| placed.moment(element, header.time_of(number)));
            let mut played = Frame::clone(&*self.frame(placed.element, now.later)?);
            if now.share < 1.0 {
                played.rewind(&*self.frame(placed.element, now.later - 1)?, now.share);
            }
            let (first, pieces, ground) =
                (frame.cluster_of.len(), &element.shot.pieces, frame.ground);
            frame.clusters.resize(first, Cluster::default());
            let place = |cluster: &Cluster| {
                let mut motion = placed.warp.motion(&cluster.motion, &axes, now.pace);
                motion.position += ground;
                Cluster {
                    rest_centre: placed.warp.point(cluster.rest_centre),
                    motion,
                    presence: cluster.presence,
                }
            };
            if placed.warp.is_rigid() {
                frame
                    .cluster_of
                    .extend(played.cluster_of.iter().map(|id| first as u32 + id));
                frame.clusters.extend(played.clusters.iter().map(place));
            } else {
                // A bent cluster would jump when it splits, so each piece goes its own way.
                frame
                    .cluster_of
                    .extend(first as u32..(first + pieces.len()) as u32);
                frame.clusters.extend((0..).zip(pieces).map(
                    |(id, &ShotPiece { rest_centre, .. })| {
                        place(&Cluster {
                            rest_centre,
                            motion: played.piece_motion(id, rest_centre),
                            presence: played.presence(id),
                        })
                    },
                ));
            }
            let (turn, sense) = (axes.as_mat3(), axes.determinant().signum() as f32);
            frame.loads.extend(&played.loads);
            frame
                .joints
                .extend(played.joints.iter().map(|load| JointLoad {
                    force: turn * load.force,
                    torque: turn * load.torque * sense,
                    ..*load
                }));
            frame.ties.extend(played.ties.iter().map(|tie| Tie {
                bond: first_bond + tie.bond,
                force: turn * tie.force,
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
                        bond: first_bond + event.bond,
                        time: placed
                            .time(&element.shot.header, event.time)
                            .min(header.time_of(number)),
                        position: placed.warp.point(event.position) + ground,
                        velocity: turn * event.velocity * now.pace as f32,
                    }
                }));
            }
            first_bond += element.shot.bonds.len() as u32;
        }
        Ok(())
    }

    pub(super) fn broken_bonds(&self, header: &Header, number: u32) -> Result<u64> {
        let broken = |placed: &Placed| {
            let element = &self.elements[placed.element as usize];
            element.broken_bonds(placed.moment(element, header.time_of(number)).later)
        };
        header.library.placed.iter().map(broken).sum()
    }

    /// `header` has their emitters.
    pub(super) fn add_particles(
        &self,
        header: &Header,
        number: u32,
        ground: DVec3,
        all: &mut Particles,
    ) -> Result<()> {
        let (library, emitters) = (&header.library, &header.staging.emitters);
        all.born.resize(emitters.len(), 0);
        for (turn, placed) in (0..).zip(&library.placed) {
            let (element, name) = (
                &self.elements[placed.element as usize],
                &library.elements[placed.element as usize].name,
            );
            let (own, now) = (
                &element.shot.header,
                placed.moment(element, header.time_of(number)),
            );
            let find = |emitter: &ShotEmitter| {
                emitters
                    .iter()
                    .position(|known| known.name == format!("{name}/{}", emitter.name))
            };
            let (numbers, played) = (
                Vec::from_iter(own.staging.emitters.iter().map(find)),
                element.particles(now.later)?,
            );
            let early = (1.0 - now.share)
                * (own.time_of(now.later) - own.time_of(now.later.saturating_sub(1)));
            if all.list.is_empty() {
                all.origin = placed.warp.point(played.origin);
            }
            for (number, born) in numbers.iter().zip(&played.born) {
                number
                    .iter()
                    .for_each(|&number| all.born[number] = all.born[number].saturating_add(*born));
            }
            let (origin, axes) = (all.origin, placed.warp.axes().as_mat3());
            all.list.extend(played.list.iter().filter_map(|particle| {
                let at = played.origin + particle.position.as_dvec3()
                    - particle.velocity.as_dvec3() * early;
                let serial = particle
                    .id
                    .wrapping_mul(library.placed.len() as u32)
                    .wrapping_add(turn)
                    % (1 << Particle::SERIAL_BITS);
                Some(Particle {
                    id: (numbers[particle.emitter()]? as u32) << Particle::SERIAL_BITS | serial,
                    position: (placed.warp.point(at) + ground - origin).as_vec3(),
                    velocity: axes * particle.velocity * now.pace as f32,
                    birth: placed.time(own, particle.birth.into()) as f32,
                    ..*particle
                })
            }));
        }
        Ok(())
    }
}

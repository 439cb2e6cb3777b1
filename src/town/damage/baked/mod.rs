//! Damage states from the frames of a bake.
//!
//! A piece stands until it has left its place in one of the frames, and is rubble from then on.

mod floors;
mod lane;
mod pieces;

use std::collections::BTreeMap;

use glam::{DAffine3, DVec2, DVec3, Vec3Swizzles};
use rayon::prelude::*;

use super::{
    Output,
    block::at_height,
    chain::{Chain, Entry},
    model::{Collider, StateModel},
    ray_caster::RayCaster,
    site::{Identity, Kind, Placement},
    state::{MapFeature, obstacle_between, rounded},
};
use crate::{
    base::{
        error::{Error, Result},
        monitor::Monitor,
    },
    cache::Cache,
    mesh::{Bounds, Surface},
    model::{PieceId, frame::Presence},
    playback::export::UniqueNames,
    procedural::structure::{
        Blueprint, Drawing, convex,
        plan::{Ring, cleaned},
    },
};
use lane::Lane;
use pieces::Piece;

/// A piece that has moved more metres than this has fallen.
const FALLEN_DISTANCE: f64 = 0.1;
/// A frame in which nothing moved more metres than this shows nothing new.
const STILL_DISTANCE: f64 = 0.005;
/// The low-detail mesh leaves out the smallest pieces, up to this fraction of the volume.
const LOW_DETAIL_OMISSION: f64 = 0.1;
/// Rubble is outlined in grid cells of this many metres.
const HEAP_CELL: f64 = 2.0;

pub struct Bake<'a> {
    cache: &'a Cache,
    surfaces: Vec<Surface>,
    frames: &'a [u32],
    kind: Kind,
    monitor: &'a dyn Monitor,
}

pub struct Object {
    pub identity: Identity,
    /// Whether the object has more than one piece.
    pub breaks: bool,
    number: usize,
    pieces: Vec<PieceId>,
}

/// A piece's status in one frame.
#[derive(Clone, Copy, PartialEq)]
pub enum PieceStatus {
    Standing,
    Fallen(DAffine3),
    Gone,
}

impl<'a> Bake<'a> {
    pub fn new(
        cache: &'a Cache,
        frames: &'a [u32],
        kind: Kind,
        monitor: &'a dyn Monitor,
    ) -> Result<Self> {
        Ok(Self {
            cache,
            surfaces: cache.surfaces()?,
            frames,
            kind,
            monitor,
        })
    }

    /// The bake's objects. Debris that later layers add belongs to none of them.
    pub fn objects(&self) -> Vec<Object> {
        let (shot, mut names) = (&self.cache.shot, UniqueNames::default());
        let mut members = vec![Vec::new(); shot.header.objects.len()];
        PieceId::enumerate(&shot.pieces)
            .filter(|(_, piece)| piece.detail.is_none())
            .for_each(|(id, piece)| members[piece.object as usize].push(id));
        let object = |(number, pieces): (usize, Vec<PieceId>)| {
            let name = &shot.header.objects[number];
            let middle = || {
                Bounds::of(pieces.iter().map(|&id| shot.pieces[id].rest_centre))
                    .centre()
                    .with_y(0.0)
            };
            let position = shot
                .header
                .placements
                .get(number)
                .map_or_else(middle, |placement| placement.translation);
            let identity = Identity {
                id: self.kind.id(name, None, &mut names),
                source_id: name.clone(),
                section: 0,
                kind: self.kind,
                name: None,
                place: Placement::new(position.xz(), position.y),
            };
            Object {
                identity,
                breaks: pieces.len() > 1,
                number,
                pieces,
            }
        };
        members
            .into_iter()
            .enumerate()
            .filter(|entry| !entry.1.is_empty())
            .map(object)
            .collect()
    }

    /// The object's blueprint, if it has one, and the transform from that to the structure's
    /// coordinates.
    fn blueprint(&self, object: &Object) -> Result<Option<(Blueprint, DAffine3)>> {
        let header = &self.cache.shot.header;
        let Some((text, placement)) = header
            .blueprints
            .get(&object.identity.source_id)
            .zip(header.placements.get(object.number))
        else {
            return Ok(None);
        };
        let blueprint = Drawing::parse(text)
            .and_then(|drawing| drawing.blueprint())
            .map_err(Error::input)?;
        Ok(Some((
            blueprint,
            DAffine3::from_translation(-object.identity.place.position) * *placement,
        )))
    }

    /// The status of each piece, in each frame that shows something new.
    fn statuses(&self, object: &Object, pieces: &[Piece]) -> Result<Vec<Vec<PieceStatus>>> {
        let mut all = vec![vec![PieceStatus::Standing; pieces.len()]];
        for &number in self.frames.iter().filter(|&&number| number > 0) {
            let (frame, before) = (self.cache.frame(number)?, &all[all.len() - 1]);
            let status = |((&id, piece), &before): ((&PieceId, &Piece), &PieceStatus)| {
                let (position, rotation) = frame
                    .piece_motion(id, self.cache.shot.pieces[id].rest_centre)
                    .pose();
                let pose = DAffine3::from_rotation_translation(
                    rotation,
                    position - object.identity.place.position,
                );
                match (
                    frame.presence(id),
                    piece
                        .pose(before)
                        .map(|before| piece.displacement(&before, &pose)),
                ) {
                    (Presence::Here, Some(displacement))
                        if displacement
                            < if before == PieceStatus::Standing {
                                FALLEN_DISTANCE
                            } else {
                                STILL_DISTANCE
                            } =>
                    {
                        before
                    }
                    (Presence::Here, _) => PieceStatus::Fallen(pose),
                    _ => PieceStatus::Gone,
                }
            };
            let statuses = Vec::from_iter(object.pieces.iter().zip(pieces).zip(before).map(status));
            if statuses == *before {
                self.monitor.warn(&format!(
                    "frame {number} gets no state of {}, since nothing more has fallen",
                    object.identity.id
                ));
            } else {
                all.push(statuses);
            }
        }
        Ok(all)
    }

    pub(super) fn chain(&self, object: &Object, output: &Output) -> Result<Entry> {
        let piece = |&id: &PieceId| {
            Piece::new(
                &self.surfaces[id],
                self.cache.shot.pieces[id].rest_centre - object.identity.place.position,
            )
        };
        let pieces: Vec<Piece> = object.pieces.par_iter().map(piece).collect();
        let (statuses, blueprint) = (self.statuses(object, &pieces)?, self.blueprint(object)?);
        let outline = convex::hull(
            pieces
                .iter()
                .flat_map(|piece| piece.colliders(PieceStatus::Standing))
                .flat_map(|volume| volume.points)
                .map(DVec3::xz),
        );
        let placed = |(blueprint, placement): &(Blueprint, DAffine3)| {
            blueprint.floors[0]
                .region()
                .iter()
                .map(|ring| {
                    ring.iter()
                        .map(|&at| placement.transform_point3(at_height(at, 0.0)).xz())
                        .collect()
                })
                .collect()
        };
        let mut chain = Chain::new(
            output,
            &object.identity,
            vec![
                blueprint
                    .as_ref()
                    .map_or_else(|| vec![outline.clone()], placed),
            ],
            statuses.len(),
        );
        let (whole, mut damage, mut lane) = (
            pieces.iter().map(|piece| piece.volume).sum::<f64>(),
            -1e-3,
            None,
        );
        for (statuses, to_come) in statuses.iter().zip((0..statuses.len() as u32).rev()) {
            let standing: f64 = pieces
                .iter()
                .zip(statuses)
                .filter(|entry| *entry.1 == PieceStatus::Standing)
                .map(|entry| entry.0.volume)
                .sum();
            // Rubble that only settles further must still count as more damage.
            damage = rounded(
                (1.0 - standing / whole)
                    .min(1.0 - 1e-3 * f64::from(to_come))
                    .max(damage + 1e-3),
            );
            let model = self.model(&pieces, statuses);
            let (ray_caster, mut features) = (
                RayCaster::new(&model.colliders),
                heaps(&model.colliders[model.standing..]),
            );
            if let Some((blueprint, placement)) = &blueprint {
                features.extend(floors::features(
                    blueprint,
                    placement,
                    &ray_caster,
                    model.standing,
                    &pieces,
                    statuses,
                ));
            }
            if matches!(self.kind, Kind::Bridge | Kind::Tunnel | Kind::Road) {
                let ground = self
                    .cache
                    .shot
                    .header
                    .ground
                    .then_some(-object.identity.place.position.y);
                features.push(
                    lane.get_or_insert_with(|| {
                        Lane::new(&object.identity, &outline, ground, &model, &ray_caster)
                    })
                    .feature(&ray_caster),
                );
            }
            chain.add(damage, standing, &model, &features)?;
        }
        chain.finish(&[])
    }

    fn model(&self, pieces: &[Piece], statuses: &[PieceStatus]) -> StateModel {
        let mut model = StateModel {
            materials: self.cache.shot.header.materials.clone(),
            visible: Surface::default(),
            low_detail: Surface::default(),
            colliders: Vec::new(),
            standing: 0,
        };
        let mut volumes = Vec::from_iter(pieces.iter().map(|piece| piece.volume));
        volumes.sort_by(f64::total_cmp);
        let mut spare = LOW_DETAIL_OMISSION * volumes.iter().sum::<f64>();
        let least = volumes.into_iter().find(|volume| {
            spare -= volume;
            spare < 0.0
        });
        for is_standing in [true, false] {
            model.standing = model.colliders.len();
            for (piece, &status) in pieces
                .iter()
                .zip(statuses)
                .filter(|entry| (*entry.1 == PieceStatus::Standing) == is_standing)
            {
                piece.append_to(status, |_| true, &mut model.visible);
                piece.append_to(
                    status,
                    |is_inner| {
                        if is_standing {
                            !is_inner
                        } else {
                            Some(piece.volume) >= least
                        }
                    },
                    &mut model.low_detail,
                );
                model.colliders.extend(piece.colliders(status));
            }
        }
        model
    }
}

fn heaps(rubble: &[Collider]) -> Vec<MapFeature> {
    let mut cells = BTreeMap::<[i64; 2], Vec<DVec2>>::new();
    for points in rubble.iter().map(|volume| &volume.points) {
        cells
            .entry((points[0].xz() / HEAP_CELL).floor().as_i64vec2().into())
            .or_default()
            .extend(points.iter().map(|&at| at.xz()));
    }
    let rings: Vec<Ring> = cells
        .into_values()
        .filter_map(|points| cleaned(convex::hull(points)))
        .collect();
    let bounds = Bounds::of(rubble.iter().flat_map(|volume| &volume.points).copied());
    MapFeature::areas(
        "heap",
        &rings,
        &obstacle_between(bounds.min.y, bounds.max.y),
    )
}

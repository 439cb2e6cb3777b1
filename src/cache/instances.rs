//! Instanced caches: the elements that a shot places, and the pieces, bonds and joints that their
//! instances add to it.

use std::{
    collections::HashMap,
    path::Path,
    sync::{Arc, Mutex, PoisonError},
};

use rayon::prelude::*;

use super::{Cache, Particle, take::Take};
use crate::{
    base::error::{Error, Result},
    mesh::Surface,
    model::{
        Attribute, Cage, Header, Library, PieceId, PlacedElement, PointKind, Shot, ShotBond,
        ShotEmitter, ShotJoint, ShotPiece, TreeSkeleton, frame::Frame,
    },
};

/// How deeply elements may be nested in elements.
pub const MAX_NESTING: u32 = 8;
/// The limit on decoded frames kept in memory, counted in pieces. Instances pass through the same
/// frames one after another.
const MAX_CACHED_PIECES: usize = 1 << 20;

#[derive(Default)]
pub struct InstancedCaches {
    pub elements: Vec<Cache>,
    frames: Mutex<HashMap<(u32, u32), Arc<Frame>>>,
}

impl InstancedCaches {
    pub fn open(cache: &Path, library: &Library, depth: u32) -> Result<Self> {
        let open = |element: &crate::model::Element| {
            let take = Take::of_element(cache, &element.folder)
                .filter(|take| take.is_finished() && depth < MAX_NESTING);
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

    /// Whether all of the library's indices lie within the header's lists.
    pub(super) fn is_consistent_with(&self, header: &Header) -> bool {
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
        let is_valid = |placed: &PlacedElement| {
            (placed.element as usize) < self.elements.len()
                && (placed.object as usize) < header.objects.len()
                && placed.rate > 0.0
                && placed.warp.axes().is_finite()
        };
        names_fit && !header.layers.is_empty() && header.library.placed.iter().all(is_valid)
    }

    /// Adds the instances' pieces, bonds and joints, in the first layer.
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
            let (first, warp, axes) = (pieces.len(), placed.warp, placed.warp.axes().as_mat3());
            let in_shot = |piece: PieceId| PieceId::new(first + piece.index());
            pieces.extend((0..).zip(&own.pieces).map(|(index, piece)| ShotPiece {
                object: placed.object,
                index,
                part: names.first_part + piece.part,
                layer: 0,
                descent: None,
                is_ductile: piece.is_ductile,
                detail: piece.detail.map(|detail| names.first_detail + detail),
                mass: piece.mass,
                rest_centre: warp.point(piece.rest_centre),
            }));
            Arc::make_mut(bonds).extend(own.bonds.iter().map(|bond| ShotBond {
                piece: in_shot(bond.piece),
                other: bond.other.map(in_shot),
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
                    piece: in_shot(joint.piece),
                    other: joint.other.map(in_shot),
                    anchors: joint.anchors.map(|at| warp.point(at)),
                }
            }));
        }
    }

    /// Adds the instances' skeletons, cages, attributes and emitters, which only readers need. `own` is
    /// the shot without instances.
    pub(super) fn add_extras(&self, shot: &mut Shot, own: &Shot) {
        let mut firsts = [own.pieces.len(), own.bonds.len(), own.joints.len()];
        for placed in &own.header.library.placed {
            let element = &self.elements[placed.element as usize].shot;
            shot.header
                .extras
                .skeletons
                .extend(element.header.extras.skeletons.iter().map(|skeleton| {
                    TreeSkeleton {
                        first_piece: PieceId::new(firsts[0] + skeleton.first_piece.index()),
                        segments: skeleton
                            .segments
                            .iter()
                            .map(|ends| ends.map(|at| placed.warp.point(at)))
                            .collect(),
                    }
                }));
            let first_material =
                own.header.library.elements[placed.element as usize].first_material;
            let warped = |bar: &Vec<_>| bar.iter().map(|&at| placed.warp.point(at)).collect();
            let cages = element.header.extras.cages.iter().map(|cage| Cage {
                object: placed.object,
                material: first_material + cage.material,
                bars: cage.bars.iter().map(warped).collect(),
                ..*cage
            });
            shot.header.extras.cages.extend(cages);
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
                (PointKind::Pieces, element.pieces.len()),
                (PointKind::Bonds, element.bonds.len()),
                (PointKind::Joints, element.joints.len()),
            ] {
                firsts[points as usize] += count;
            }
        }
        let emitters = &mut shot.header.extras.emitters;
        for (names, element) in own.header.library.elements.iter().zip(&self.elements) {
            for emitter in &element.shot.header.extras.emitters {
                let name = format!("{}/{}", names.name, emitter.name);
                if emitters.iter().all(|known| known.name != name)
                    && emitters.len() < Particle::MAX_EMITTERS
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
        let of_placed = |placed: &PlacedElement| {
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

    pub(super) fn frame(&self, element: u32, number: u32) -> Result<Arc<Frame>> {
        let cached = || self.frames.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(frame) = cached().get(&(element, number)) {
            return Ok(frame.clone());
        }
        let (frame, mut cached) = (
            Arc::new(self.elements[element as usize].frame(number)?),
            cached(),
        );
        if cached.len() * frame.cluster_of.len().max(64) > MAX_CACHED_PIECES {
            cached.clear();
        }
        cached.insert((element, number), frame.clone());
        Ok(frame)
    }
}

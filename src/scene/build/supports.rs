//! Anchors between objects, and checks of what supports each piece once all tables are applied.

use super::{BuiltScene, Scene, object::Object};
use crate::{
    base::error::{Error, Result},
    mesh::DisjointSets,
    model::{Bond, Model, PieceId, Shape},
    procedural::rig::{Neighbours, PieceSelection},
};

impl Scene {
    /// The index of the object that `object` is anchored to.
    pub(super) fn host_of(&self, object: &Object) -> Result<Option<u32>> {
        let Some((host, _)) = &object.host else {
            return Ok(None);
        };
        let others = self
            .objects
            .iter()
            .filter(|other| other.name != object.name);
        let found = self
            .objects
            .iter()
            .position(|other| other.name == host.name && other.name != object.name);
        found
            .map(|number| Some(number as u32))
            .ok_or_else(|| host.unknown("object", others.map(|other| other.name.as_str())))
    }

    /// Returns a test of whether a bond anchors one object to another.
    pub(super) fn anchor_test<'a>(
        &self,
        model: &'a Model,
    ) -> Result<impl Fn(&Bond) -> bool + use<'a>> {
        let hosts: Vec<Option<u32>> = self
            .objects
            .iter()
            .map(|object| self.host_of(object))
            .collect::<Result<_>>()?;
        Ok(move |bond: &Bond| {
            let [a, b] =
                [bond.piece, bond.other.unwrap_or(bond.piece)].map(|id| model.piece(id).object);
            hosts[a as usize] == Some(b) || hosts[b as usize] == Some(a)
        })
    }

    pub(super) fn anchor_to_objects(
        &self,
        BuiltScene { model, .. }: &mut BuiltScene,
    ) -> Result<()> {
        for (object, number) in self.objects.iter().zip(0..) {
            let (Some(host), Some((reference, distance))) = (self.host_of(object)?, &object.host)
            else {
                continue;
            };
            let pieces = model
                .pieces_of(host.min(number))
                .chain(model.pieces_of(host.max(number)));
            let candidates = PieceSelection {
                pieces: pieces.collect(),
                within_objects: false,
            };
            let mut bonds = candidates.bonds_on_faces(model, distance.max(1e-5));
            if bonds.is_empty() {
                bonds = candidates.bonds_to_nearest(
                    model,
                    Neighbours {
                        count: 1,
                        distance: *distance,
                    },
                );
            }
            if bonds.is_empty() {
                return Err(reference.place.error(format!(
                    "no piece lies within {distance} m of that object; move it, or raise `distance`"
                )));
            }
            model.bonds.extend(bonds);
        }
        Ok(())
    }

    /// Lets kinematic pieces that have a release become dynamic, and breaks the bonds between
    /// pieces on different tracks.
    pub(super) fn resolve_supports(
        &self,
        BuiltScene { model, shot, .. }: &mut BuiltScene,
    ) -> Result<()> {
        for id in PieceId::all(model.pieces.len()) {
            let (control, piece) = (model.control_of(id), &mut model.pieces[id]);
            let object = &self.objects[piece.object as usize];
            piece.is_static &= control.track.is_none() || !control.has_activation();
            if !piece.is_static && matches!(piece.shape, Shape::Facets(_)) {
                let name = shot.header.piece_name(piece);
                return Err(object.place("mesh").error(format!(
                    "`{name}` collides as triangles, which cannot be simulated; give the object its own `release`, or a `fracture`"
                )));
            }
            // A piece with an initial velocity is held during the preroll, until frame 0.
            if model.direction.preroll > 0.0
                && !control.has_activation()
                && piece.velocity.abs() + piece.angular_velocity.abs() != glam::DVec3::ZERO
            {
                model.control_mut(id).time = Some(0.0);
            }
        }
        if model.direction.tracks.is_empty() {
            return Ok(());
        }
        let is_anchor = self.anchor_test(model)?;
        let track = |piece: Option<PieceId>| piece.and_then(|id| model.control_of(id).track);
        let is_severed = Vec::from_iter(
            model
                .bonds
                .iter()
                .map(|bond| track(Some(bond.piece)) != track(bond.other) && !is_anchor(bond)),
        );
        drop(is_anchor);
        model
            .bonds
            .iter_mut()
            .zip(is_severed)
            .for_each(|(bond, is_severed)| bond.broken |= is_severed);
        self.check_single_supports(model)
    }

    /// Refuses a rigid body that is held to two things that move differently.
    fn check_single_supports(&self, model: &Model) -> Result<()> {
        let intact = || model.bonds.iter().filter(|bond| !bond.broken);
        let mut sets = DisjointSets::new(model.pieces.len());
        intact().for_each(|bond| sets.join(bond.piece.0, bond.other.unwrap_or(bond.piece).0));
        let pinned = PieceId::all(model.pieces.len())
            .filter(|&id| model.piece(id).is_static || model.control_of(id).track.is_some());
        let grounded = intact()
            .filter(|bond| bond.other.is_none())
            .map(|bond| (bond.piece, None));
        let mut supports = vec![None; model.pieces.len()];
        for (piece, track) in pinned
            .map(|id| (id, model.control_of(id).track))
            .chain(grounded)
        {
            let root = sets.root(piece.0);
            if *supports[root as usize].get_or_insert(track) != track {
                let is_joined =
                    |number: &u32| model.pieces_of(*number).any(|id| sets.root(id.0) == root);
                let anchored = (0..self.objects.len() as u32)
                    .filter(is_joined)
                    .map(|number| &self.objects[number as usize])
                    .find(|object| object.host.is_some());
                let fault = "this would hold it to two things that move differently; anchor it to one of them";
                return Err(anchored.map_or_else(
                    || Error::input(fault),
                    |object| object.place("anchor").error(fault),
                ));
            }
        }
        Ok(())
    }
}

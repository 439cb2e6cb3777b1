//! The keys with which a table says how pieces move: `position` and `rotation`, or a `file`.

use std::{collections::BTreeMap, path::PathBuf};

use glam::{DAffine3, DVec3};

use super::{
    BuiltScene, Context, Scene, data,
    document::Node,
    keyframes::{constant_curves, curves},
    values::Reference,
};
use crate::{
    base::{
        curve::Curve,
        error::{Error, Result},
        math::MassProperties,
    },
    mesh::{Animation, Wanted},
    model::{PieceId, Track},
};

#[derive(Debug)]
pub enum Motion {
    Keys {
        position: Option<[Curve; 3]>,
        angles: Option<[Curve; 3]>,
    },
    /// The animation in a file. Without `node`, each piece follows the node that has its name,
    /// or its part's or object's.
    File {
        path: PathBuf,
        node: Option<Reference>,
        clip: Option<Reference>,
    },
}

impl Motion {
    pub fn read(keys: &data::Motion, table: &Node, context: &Context) -> Result<Self> {
        let keyed = |value: &Option<_>, key| {
            value
                .as_ref()
                .map(|value| curves(value, table.at(key)))
                .transpose()
        };
        let (position, angles) = (
            keyed(&keys.position, "position")?,
            keyed(&keys.rotation, "rotation")?,
        );
        let path = context.files.optional_file(&keys.file, table.at("file"))?;
        let [node, clip] = [(&keys.node, "node"), (&keys.clip, "clip")]
            .map(|(name, key)| Reference::optional(name, table.at(key)));
        match (path, position.is_some() || angles.is_some()) {
            (Some(path), false) => Ok(Self::File { path, node, clip }),
            (None, true) if node.is_none() && clip.is_none() => Ok(Self::Keys { position, angles }),
            _ => Err(table
                .place
                .error("give either `position` and `rotation` with keys, or an animated `file`")),
        }
    }

    /// Adds the pieces' tracks to the model. A piece whose node does not move gets none.
    pub fn tracks(
        &self,
        pieces: &[PieceId],
        scene: &Scene,
        built: &mut BuiltScene,
    ) -> Result<Vec<Option<u32>>> {
        let BuiltScene {
            model,
            shot,
            warnings,
            ..
        } = built;
        let (path, node, clip) = match self {
            Self::File { path, node, clip } => (path, node, clip),
            Self::Keys { position, angles } => {
                let centre =
                    MassProperties::combined(pieces.iter().map(|&id| model.piece(id).mass)).centre;
                let track = Track::Keys {
                    position: position.clone().unwrap_or(constant_curves(centre)),
                    angles: angles.clone().unwrap_or(constant_curves(DVec3::ZERO)),
                };
                return Ok(vec![Some(model.add_track(track)); pieces.len()]);
            }
        };
        let comes_from_file =
            |id: &PieceId| scene.objects[model.piece(*id).object as usize].comes_from(path);
        let wanted = Wanted {
            shapes: pieces.iter().any(comes_from_file),
            motion: true,
        };
        let animation = scene.animation(path, clip.as_ref(), wanted)?;
        let notes = scene.animation_notes(&animation).into_iter();
        warnings.extend(notes.map(|note| format!("{}: {note}", path.display())));
        let deforms = |id: &PieceId| {
            let part = animation
                .named
                .get(&shot.header.parts[model.piece(*id).label.part as usize]);
            node.is_none() && comes_from_file(id) && part.is_some_and(|&own| animation.deforms(own))
        };
        let (deformed, mut on_surface) = (
            Vec::from_iter(pieces.iter().copied().filter(deforms)),
            BTreeMap::new(),
        );
        for own in Vec::from_iter(
            deformed.chunk_by(|a, b| model.piece(*a).object == model.piece(*b).object),
        ) {
            let placement = scene.objects[model.piece(own[0]).object as usize].placement();
            let tracks = scene.tracks_on_surface((&animation, path), placement, own, model)?;
            on_surface.extend(
                own.iter()
                    .zip(tracks)
                    .map(|(&id, track)| (id, model.add_track(track))),
            );
        }
        let named = node
            .as_ref()
            .map(|node| find_node(node, &animation))
            .transpose()?;
        let mut known = BTreeMap::new();
        let mut track_of = |&id: &PieceId| {
            if let Some(&track) = on_surface.get(&id) {
                return Some(track);
            }
            let piece = model.piece(id);
            let names = [
                &shot.header.piece_name(piece),
                &shot.header.parts[piece.label.part as usize],
                &shot.header.objects[piece.object as usize],
            ];
            let animated = animation.animated_ancestor(named.or_else(|| {
                names
                    .iter()
                    .find_map(|name| animation.named.get(*name).copied())
            })?)?;
            let object = &scene.objects[piece.object as usize];
            let is_own = object.comes_from(path);
            Some(
                *known
                    .entry((animated, is_own.then_some(piece.object)))
                    .or_insert_with(|| {
                        let path = animation.path(animated);
                        // An object's own file models it in the node's rest pose. Any other file
                        // gives only its motion from time 0.
                        let (placement, start) = if is_own {
                            (object.placement(), path.at_rest())
                        } else {
                            (DAffine3::IDENTITY, path.at(0.0))
                        };
                        model.add_track(Track::Node {
                            to_node: (placement * start).inverse(),
                            path,
                            placement,
                        })
                    }),
            )
        };
        let tracks = Vec::from_iter(pieces.iter().map(&mut track_of));
        let is_flat = |track: &u32| matches!(model.direction.tracks[*track as usize], Track::Node { to_node, .. } if !to_node.is_finite());
        let fault = match tracks.iter().flatten().next() {
            None => {
                "no node that is named as these pieces, their parts or their objects has keys for its translation or rotation"
            }
            Some(_) if known.values().any(is_flat) => "a node that moves has a scale of zero",
            Some(_) => return Ok(tracks),
        };
        Err(Error::in_file(path, fault))
    }
}

fn find_node(wanted: &Reference, animation: &Animation) -> Result<usize> {
    let found = animation.named.get(&wanted.name).copied();
    found
        .ok_or_else(|| wanted.unknown("node", animation.named.keys().take(200).map(String::as_str)))
}

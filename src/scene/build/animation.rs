//! Kinematic pieces and their release: `release`, and the `[animation.NAME]` and `[guide.NAME]`
//! tables.

use super::{
    BuiltScene, Context, Scene, data,
    document::Node,
    files::SceneFiles,
    keyframes::curve,
    motion::Motion,
    object::Object,
    region::{RegionTable, moving_region},
    selection::Selection,
    shape::ObjectShape,
};
use crate::{
    base::{curve::Curve, error::Result},
    model::{Guide, Model, PieceId},
};

#[derive(Debug)]
pub struct Release {
    time: Option<f64>,
    impulse: Option<f64>,
    region: Option<RegionTable>,
}

#[derive(Debug)]
pub struct AnimationTable {
    selection: Selection,
    motion: Motion,
    release: Option<Release>,
    table: Node,
}

#[derive(Debug)]
pub struct GuideTable {
    selection: Selection,
    motion: Motion,
    strength: Curve,
    limit: f64,
    table: Node,
}

impl Release {
    pub fn read(
        keys: &Option<data::OrFalse<data::Release>>,
        table: &Node,
        files: &SceneFiles,
    ) -> Result<Option<Self>> {
        let Some(keys) = keys.as_ref().and_then(data::OrFalse::enabled) else {
            return Ok(None);
        };
        if *keys == data::Release::default() {
            return Err(table
                .place
                .error("give it a `time`, an `impulse` or a `region`"));
        }
        let region = keys
            .region
            .as_ref()
            .map(|keys| moving_region(keys, table.at("region"), files));
        Ok(Some(Self {
            time: keys.time,
            impulse: keys.impulse,
            region: region.transpose()?,
        }))
    }

    fn hold(&self, pieces: &[PieceId], scene: &Scene, model: &mut Model) -> Result<()> {
        let regions = &mut model.direction.regions;
        regions.extend(
            self.region
                .as_ref()
                .map(|own| own.build(scene))
                .transpose()?,
        );
        let region = self.region.as_ref().map(|_| regions.len() as u32 - 1);
        for &piece in pieces {
            let control = model.control_mut(piece);
            (control.time, control.impulse, control.region) = (self.time, self.impulse, region);
        }
        Ok(())
    }
}

fn make_kinematic(pieces: &[PieceId], tracks: Vec<Option<u32>>, model: &mut Model) {
    for (&piece, track) in pieces.iter().zip(tracks).filter(|entry| entry.1.is_some()) {
        model.control_mut(piece).track = track;
        model.pieces[piece].is_static = true;
    }
}

impl Object {
    pub(super) fn animate(&self, number: u32, scene: &Scene, built: &mut BuiltScene) -> Result<()> {
        let pieces = Vec::from_iter(built.model.pieces_of(number));
        if let Some(track) = &self.track {
            let track = built.model.add_track(track.clone());
            make_kinematic(&pieces, vec![Some(track); pieces.len()], &mut built.model);
        } else if let (true, ObjectShape::Mesh(path)) = (self.is_animated, &self.shape)
            && built.model.control_of(pieces[0]).track.is_none()
        {
            let tracks = Motion::File {
                path: path.clone(),
                node: None,
                clip: self.clip.clone(),
            }
            .tracks(&pieces, scene, built);
            make_kinematic(
                &pieces,
                tracks.map_err(|cause| self.place("animation").blame(cause))?,
                &mut built.model,
            );
        }
        self.release
            .iter()
            .try_for_each(|release| release.hold(&pieces, scene, &mut built.model))
    }
}

impl AnimationTable {
    pub fn read(keys: &data::Animation, table: &Node, context: &Context) -> Result<Self> {
        Ok(Self {
            selection: Selection::read(&keys.selection, table, context)?,
            motion: Motion::read(&keys.motion, table, context)?,
            release: Release::read(&keys.release, table.at("release"), context.files)?,
            table: table.clone(),
        })
    }

    pub fn apply(&self, scene: &Scene, built: &mut BuiltScene) -> Result<()> {
        let pieces =
            self.selection
                .nonempty_pieces(&self.table, &built.model, &built.shot.header)?;
        let tracks = self
            .motion
            .tracks(&pieces, scene, built)
            .map_err(|cause| self.table.place_of("file").blame(cause))?;
        let keyed = Vec::from_iter(
            pieces
                .iter()
                .zip(&tracks)
                .filter(|entry| entry.1.is_some())
                .map(|entry| *entry.0),
        );
        make_kinematic(&pieces, tracks, &mut built.model);
        self.release
            .iter()
            .try_for_each(|release| release.hold(&keyed, scene, &mut built.model))
    }
}

impl GuideTable {
    pub fn read(keys: &data::Guide, table: &Node, context: &Context) -> Result<Self> {
        Ok(Self {
            selection: Selection::read(&keys.selection, table, context)?,
            motion: Motion::read(&keys.motion, table, context)?,
            strength: curve(&keys.strength, table.at("strength"))?,
            limit: keys.limit.unwrap_or(f64::MAX),
            table: table.clone(),
        })
    }

    pub fn apply(&self, scene: &Scene, built: &mut BuiltScene) -> Result<()> {
        let mut pieces =
            self.selection
                .nonempty_pieces(&self.table, &built.model, &built.shot.header)?;
        pieces.retain(|&id| !built.model.piece(id).is_static);
        if pieces.is_empty() {
            return Err(self
                .table
                .place
                .error("this selects nothing: a guide pulls only pieces that can move"));
        }
        let tracks = self
            .motion
            .tracks(&pieces, scene, built)
            .map_err(|cause| self.table.place_of("file").blame(cause))?;
        let pieces = pieces
            .into_iter()
            .zip(tracks)
            .filter_map(|(piece, track)| Some((piece, track?)))
            .collect();
        built.model.direction.guides.push(Guide {
            pieces,
            strength: self.strength.clone(),
            limit: self.limit,
        });
        Ok(())
    }
}

//! Keyed pieces and their hand-over: `release`, and the `[animation.NAME]` and `[guide.NAME]` tables.

use super::{
    Built, Context, Scene,
    document::{Node, Value},
    form::Form,
    motion::Motion,
    object::Object,
    region::{read_region, shaped},
    selection::Selection,
    varying::TIME,
};
use crate::{
    base::{curve::Curve, error::Result},
    model::{Guide, Model, PieceId, Region},
};

#[derive(Debug)]
pub struct Release {
    time: Option<f64>,
    impulse: Option<f64>,
    region: Option<Region>,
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
    /// `false` gives none, so that `--set` can take it away.
    pub fn read(node: &Node) -> Result<Option<Self>> {
        if matches!(node.value, Value::Boolean(false)) {
            return Ok(None);
        }
        let region = |node: &Node| shaped(node.table(|keys| read_region(keys, node, true))?, node);
        let release = node.table(|keys| {
            Ok(Self {
                time: keys.number("time", TIME)?,
                impulse: keys.number("impulse", 0.0..=1e30)?,
                region: keys.read("region", region)?,
            })
        })?;
        match release {
            Self {
                time: None,
                impulse: None,
                region: None,
            } => Err(node
                .place
                .error("give it a `time`, an `impulse` or a `region`")),
            _ => Ok(Some(release)),
        }
    }

    fn hold(&self, pieces: &[PieceId], model: &mut Model) {
        let regions = &mut model.direction.regions;
        regions.extend(self.region.clone());
        let region = self.region.as_ref().map(|_| regions.len() as u32 - 1);
        for &piece in pieces {
            let cue = model.cue_mut(piece);
            (cue.time, cue.impulse, cue.region) = (self.time, self.impulse, region);
        }
    }
}

fn key(pieces: &[PieceId], tracks: Vec<Option<u32>>, model: &mut Model) {
    for (&piece, track) in pieces.iter().zip(tracks).filter(|entry| entry.1.is_some()) {
        model.cue_mut(piece).track = track;
        model.pieces[piece as usize].fixed = true;
    }
}

impl Object {
    pub(super) fn animate(&self, number: u32, scene: &Scene, built: &mut Built) -> Result<()> {
        let pieces = Vec::from_iter(built.model.pieces_of(number));
        if let Some(track) = &self.track {
            let track = built.model.add_track(track.clone());
            key(&pieces, vec![Some(track); pieces.len()], &mut built.model);
        } else if let (true, Form::Mesh(path)) = (self.is_animated, &self.form) {
            let tracks = Motion::File {
                path: path.clone(),
                node: None,
            }
            .tracks(&pieces, scene, built);
            key(
                &pieces,
                tracks.map_err(|cause| self.place("animation").blame(cause))?,
                &mut built.model,
            );
        }
        self.release
            .iter()
            .for_each(|release| release.hold(&pieces, &mut built.model));
        Ok(())
    }
}

impl AnimationTable {
    pub fn read(table: &Node, context: &Context) -> Result<Self> {
        table.table(|keys| {
            Ok(Self {
                selection: Selection::read(keys, context)?,
                motion: Motion::read(keys, table, context)?,
                release: keys.read("release", Release::read)?.flatten(),
                table: table.clone(),
            })
        })
    }

    pub fn apply(&self, scene: &Scene, built: &mut Built) -> Result<()> {
        let pieces = self
            .selection
            .some_pieces(&self.table, &built.model, &built.shot)?;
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
        key(&pieces, tracks, &mut built.model);
        self.release
            .iter()
            .for_each(|release| release.hold(&keyed, &mut built.model));
        Ok(())
    }
}

impl GuideTable {
    pub fn read(table: &Node, context: &Context) -> Result<Self> {
        table.table(|keys| {
            Ok(Self {
                selection: Selection::read(keys, context)?,
                motion: Motion::read(keys, table, context)?,
                strength: keys
                    .read("strength", |node| node.keyed(0.0..=1.0))?
                    .unwrap_or(Curve::constant(1.0)),
                limit: keys.number("limit", 0.0..=1e30)?.unwrap_or(f64::MAX),
                table: table.clone(),
            })
        })
    }

    pub fn apply(&self, scene: &Scene, built: &mut Built) -> Result<()> {
        let mut pieces = self
            .selection
            .some_pieces(&self.table, &built.model, &built.shot)?;
        pieces.retain(|&id| !built.model.piece(id).fixed);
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

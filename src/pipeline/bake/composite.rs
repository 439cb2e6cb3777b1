//! Composites layers into frames of the whole shot. Each piece comes from its own layer.

use std::collections::BTreeSet;

use crate::{
    base::error::Result,
    cache::{IdMap, StoredLayer},
    model::{
        BodyId, PieceId, Shot,
        frame::{Cluster, Frame, JointLoad, PieceImpulse, Presence},
    },
};

pub struct Compositor<'a> {
    shot: &'a Shot,
    sources: Vec<SourceLayer<'a>>,
}

struct SourceLayer<'a> {
    layer: &'a StoredLayer,
    ids: IdMap,
    /// The pieces that this layer supplies, as pairs of their ids in the layer and in the shot.
    pieces: Vec<[PieceId; 2]>,
    /// The first cluster number of this layer in the shot. It needs at most one per piece.
    first: u32,
    /// The number in the shot of each of the layer's clusters, relative to `first`.
    numbers: Vec<Option<u32>>,
    used: u32,
    free_numbers: BTreeSet<u32>,
}

impl<'a> Compositor<'a> {
    /// Pieces of layers beyond `layers` come from the last one given, as far as it has them.
    pub fn new(shot: &'a Shot, layers: &[&'a StoredLayer]) -> Self {
        let mut first = 0;
        let source = |(number, &layer): (u32, &&'a StoredLayer)| {
            let (ids, last) = (IdMap::between(layer.shot(), shot), layers.len() as u32 - 1);
            let pairs = PieceId::enumerate(&ids.pieces).filter_map(|(own, id)| Some([own, (*id)?]));
            let pieces =
                Vec::from_iter(pairs.filter(|pair| shot.pieces[pair[1]].layer.min(last) == number));
            let next = first + pieces.len() as u32;
            let first = std::mem::replace(&mut first, next);
            SourceLayer {
                layer,
                ids,
                pieces,
                first,
                numbers: Vec::new(),
                used: 0,
                free_numbers: BTreeSet::new(),
            }
        };
        Self {
            shot,
            sources: (0..).zip(layers).map(source).collect(),
        }
    }

    /// Frames must be asked for in order, so that clusters keep their numbers.
    pub fn frame(&mut self, number: u32) -> Result<Frame> {
        let (count, unplaced) = (self.shot.pieces.len(), BodyId(u32::MAX));
        let mut whole = Frame {
            cluster_of: vec![unplaced; count],
            impulses: vec![PieceImpulse::default(); count],
            utilisations: vec![0.0; count],
            joints: vec![JointLoad::default(); self.shot.joints.len()],
            ..Frame::default()
        };
        for (layer, source) in (0..).zip(&mut self.sources) {
            let frame = source.layer.frame(number)?;
            source.place(&frame, &mut whole);
            // A later layer cannot change even the impulses of an earlier one.
            let mapped =
                PieceId::enumerate(&source.ids.pieces).filter_map(|(own, id)| Some((own, (*id)?)));
            for (own, id) in mapped.filter(|&(_, id)| self.shot.pieces[id].layer >= layer) {
                whole.impulses[id].add(frame.impulses[own]);
                whole.utilisations[id] = whole.utilisations[id].max(frame.utilisations[own]);
            }
            for (load, id) in frame.joints.iter().zip(&source.ids.joints) {
                id.iter().for_each(|&id| whole.joints[id] = *load);
            }
            whole.ties.extend(source.ids.ties(&frame));
            // Each layer repeats the breaks of the one before.
            whole.breaks = source.ids.breaks(&frame).collect();
        }
        if whole.cluster_of.contains(&unplaced) {
            let spare = BodyId::new(whole.clusters.len());
            whole
                .cluster_of
                .iter_mut()
                .for_each(|id| *id = spare.min(*id));
            whole.clusters.push(Cluster {
                presence: Presence::Gone,
                ..Cluster::default()
            });
        }
        Ok(whole)
    }
}

impl SourceLayer<'_> {
    fn place(&mut self, frame: &Frame, whole: &mut Frame) {
        let mut is_used = vec![false; frame.clusters.len().max(self.numbers.len())];
        self.pieces
            .iter()
            .for_each(|&[own, _]| is_used[frame.cluster_of[own]] = true);
        self.numbers.resize(is_used.len(), None);
        for (number, _) in self
            .numbers
            .iter_mut()
            .zip(&is_used)
            .filter(|entry| !entry.1)
        {
            self.free_numbers.extend(number.take());
        }
        for (number, _) in self
            .numbers
            .iter_mut()
            .zip(&is_used)
            .filter(|entry| *entry.1 && entry.0.is_none())
        {
            let taken = self.free_numbers.pop_first().unwrap_or(self.used);
            (*number, self.used) = (Some(taken), self.used.max(taken + 1));
        }
        whole
            .clusters
            .resize((self.first + self.used) as usize, Cluster::default());
        for &[own, id] in &self.pieces {
            let cluster = frame.cluster_of[own];
            let number = BodyId(self.first + self.numbers[cluster].unwrap_or(0));
            whole.cluster_of[id] = number;
            whole.clusters[number] = frame.clusters[cluster];
        }
    }
}

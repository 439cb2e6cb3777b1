//! Maps the ids of one shot to those of another, by name.

use std::collections::HashMap;

use crate::model::{
    BodyId, BondId, JointId, PieceId, Shot, ShotBond, ShotPiece,
    frame::{Break, Cluster, Frame, Presence, Tie},
};

/// The id in the target shot of each of the source shot's pieces, bonds and joints, if it has one.
pub struct IdMap {
    pub pieces: Vec<Option<PieceId>>,
    pub bonds: Vec<Option<BondId>>,
    pub joints: Vec<Option<JointId>>,
    /// The numbers of pieces and joints in the target shot.
    counts: [usize; 2],
}

fn matched<K: std::hash::Hash + Eq, Id: From<u32>>(
    from: impl Iterator<Item = K>,
    to: impl Iterator<Item = K>,
) -> Vec<Option<Id>> {
    let ids: HashMap<K, u32> = to.zip(0..).collect();
    from.map(|name| ids.get(&name).map(|&id| id.into()))
        .collect()
}

impl IdMap {
    pub fn between(from: &Shot, to: &Shot) -> Self {
        fn names(shot: &Shot) -> impl Iterator<Item = (&str, u32)> {
            (shot.pieces.iter()).map(|piece: &ShotPiece| {
                (
                    shot.header.objects[piece.object as usize].as_str(),
                    piece.index,
                )
            })
        }
        let pieces: Vec<Option<PieceId>> = matched(names(from), names(to));
        let name = |bond: &ShotBond, id: &dyn Fn(PieceId) -> Option<PieceId>| {
            (
                id(bond.piece),
                bond.other.map(id),
                bond.centre.to_array().map(f64::to_bits),
            )
        };
        let bonds = matched(
            from.bonds
                .iter()
                .map(|bond| name(bond, &|piece| pieces[piece])),
            to.bonds.iter().map(|bond| name(bond, &Some)),
        );
        let [old, new] =
            [from, to].map(|shot| shot.joints.iter().map(|joint| shot.joint_name(joint)));
        Self {
            pieces,
            bonds,
            joints: matched(old, new),
            counts: [to.pieces.len(), to.joints.len()],
        }
    }

    pub fn breaks(&self, frame: &Frame) -> impl Iterator<Item = Break> {
        frame.breaks.iter().filter_map(|event| {
            Some(Break {
                bond: self.bonds[event.bond]?,
                ..*event
            })
        })
    }

    pub fn ties(&self, frame: &Frame) -> impl Iterator<Item = Tie> {
        frame.ties.iter().filter_map(|tie| {
            Some(Tie {
                bond: self.bonds[tie.bond]?,
                ..*tie
            })
        })
    }

    /// Remaps a frame. Pieces that only the target shot has are absent, in one further cluster.
    pub fn frame(&self, frame: &Frame) -> Frame {
        let mut clusters = frame.clusters.clone();
        let spare = BodyId::new(clusters.len());
        let cluster_of = scattered(&frame.cluster_of, &self.pieces, vec![spare; self.counts[0]]);
        clusters.extend(cluster_of.contains(&spare).then(|| Cluster {
            presence: Presence::Gone,
            ..Cluster::default()
        }));
        let mut remapped = Frame {
            cluster_of,
            clusters,
            impulses: scattered(
                &frame.impulses,
                &self.pieces,
                vec![Default::default(); self.counts[0]],
            ),
            utilisations: scattered(&frame.utilisations, &self.pieces, vec![0.0; self.counts[0]]),
            joints: scattered(
                &frame.joints,
                &self.joints,
                vec![Default::default(); self.counts[1]],
            ),
            breaks: self.breaks(frame).collect(),
            ties: self.ties(frame).collect(),
            ground: frame.ground,
        };
        if self.pieces.contains(&None) {
            drop_empty_clusters(&mut remapped);
        }
        remapped
    }
}

fn scattered<T: Copy, Id: Copy + Into<u32>>(
    values: &[T],
    ids: &[Option<Id>],
    mut all: Vec<T>,
) -> Vec<T> {
    for (&value, id) in values.iter().zip(ids) {
        id.iter().for_each(|&id| all[id.into() as usize] = value);
    }
    all
}

fn drop_empty_clusters(frame: &mut Frame) {
    let mut used = frame.cluster_of.clone();
    used.sort_unstable();
    used.dedup();
    frame.clusters = used.iter().map(|&id| frame.clusters[id]).collect();
    frame
        .cluster_of
        .iter_mut()
        .for_each(|id| *id = BodyId::new(used.partition_point(|other| other < id)));
}

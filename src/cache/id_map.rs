//! Maps the ids of one shot to those of another, by name.

use std::collections::HashMap;

use crate::model::{
    BodyId, BondId, Descent, JointId, PieceId, Shot, ShotBond, ShotPiece,
    frame::{Break, Cluster, Frame, Presence, Tie},
};

/// The id in the target shot of each of the source shot's pieces, bonds and joints, if it has one.
pub struct IdMap {
    pub pieces: Vec<Option<PieceId>>,
    pub bonds: Vec<Option<BondId>>,
    pub joints: Vec<Option<JointId>>,
    /// The numbers of pieces and joints in the target shot.
    counts: [usize; 2],
    /// The target's fragments that the source lacks, each with the ancestor that it has, by target ids.
    riders: Vec<[PieceId; 2]>,
    /// The target's parts of each source bond that the two have divided differently.
    bond_parts: HashMap<BondId, Vec<BondId>>,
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
        fn names(shot: &Shot) -> impl Iterator<Item = (&str, u32, Option<Descent>)> {
            // A piece's first heir stands for it.
            (shot.pieces.iter()).map(|piece: &ShotPiece| {
                let descent = piece.descent.filter(|own| own.number > 0);
                (
                    shot.header.objects[piece.object as usize].as_str(),
                    piece.index,
                    descent,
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
        let mut ids = Self {
            pieces,
            bonds,
            joints: matched(old, new),
            counts: [to.pieces.len(), to.joints.len()],
            riders: Vec::new(),
            bond_parts: HashMap::new(),
        };
        if to.pieces.iter().any(|piece| piece.descent.is_some()) {
            ids.match_fragments(from, to);
        }
        ids
    }

    /// Two bakes of one shot have the same fragments up to some frame, and others after it.
    fn match_fragments(&mut self, from: &Shot, to: &Shot) {
        let mut is_shared = vec![false; to.pieces.len()];
        self.pieces
            .iter()
            .flatten()
            .for_each(|&id| is_shared[id] = true);
        let in_target = shared_ancestors(to, |id| is_shared[id]);
        let in_source = shared_ancestors(from, |id| self.pieces[id].is_some());
        let riders = PieceId::enumerate(&in_target).filter(|&(id, &ancestor)| id != ancestor);
        self.riders = riders.map(|(id, &ancestor)| [id, ancestor]).collect();

        // The parts of a bond keep its normal.
        let name = |bond: &ShotBond, id: &dyn Fn(PieceId) -> Option<PieceId>| {
            (
                id(bond.piece),
                bond.other.map(id),
                bond.normal.to_array().map(f32::to_bits),
            )
        };
        let mut is_shared = vec![false; to.bonds.len()];
        self.bonds
            .iter()
            .flatten()
            .for_each(|&id| is_shared[id] = true);
        let mut parts: HashMap<_, Vec<BondId>> = HashMap::new();
        for (id, bond) in BondId::enumerate(to.bonds.iter()).filter(|own| !is_shared[own.0]) {
            parts
                .entry(name(bond, &|piece| Some(in_target[piece])))
                .or_default()
                .push(id);
        }
        for (id, bond) in
            BondId::enumerate(from.bonds.iter()).filter(|own| self.bonds[own.0].is_none())
        {
            let own = parts.remove(&name(bond, &|piece| self.pieces[in_source[piece]]));
            self.bond_parts.extend(own.map(|own| (id, own)));
        }
    }

    fn parts_of(&self, bond: BondId) -> impl Iterator<Item = BondId> {
        let parts = self.bond_parts.get(&bond).into_iter().flatten().copied();
        self.bonds[bond].into_iter().chain(parts)
    }

    pub fn breaks(&self, frame: &Frame) -> impl Iterator<Item = Break> {
        (frame.breaks.iter()).flat_map(|event| {
            self.parts_of(event.bond)
                .map(|bond| Break { bond, ..*event })
        })
    }

    pub fn ties(&self, frame: &Frame) -> impl Iterator<Item = Tie> {
        frame.ties.iter().filter_map(|tie| {
            Some(Tie {
                bond: self.parts_of(tie.bond).next()?,
                ..*tie
            })
        })
    }

    /// Remaps a frame. Pieces that only the target shot has are absent, in one further cluster.
    pub fn frame(&self, frame: &Frame) -> Frame {
        let mut clusters = frame.clusters.clone();
        let spare = BodyId::new(clusters.len());
        let mut cluster_of =
            scattered(&frame.cluster_of, &self.pieces, vec![spare; self.counts[0]]);
        (self.riders.iter()).for_each(|&[id, ancestor]| cluster_of[id] = cluster_of[ancestor]);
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
            cuts: frame.cuts.clone(),
        };
        if self.pieces.contains(&None) {
            drop_empty_clusters(&mut remapped);
        }
        remapped
    }
}

/// Each piece itself, or for a fragment that is not shared the nearest ancestor that is. Parents come before their
/// fragments.
fn shared_ancestors(shot: &Shot, is_shared: impl Fn(PieceId) -> bool) -> Vec<PieceId> {
    let (mut ancestors, mut known) = (Vec::new(), HashMap::new());
    for (id, piece) in PieceId::enumerate(&shot.pieces) {
        let ancestor = piece.descent.map_or(id, |descent| {
            let parent = known.get(&[piece.object, piece.index, descent.parent]);
            let ancestor = parent.copied().filter(|_| !is_shared(id)).unwrap_or(id);
            known.insert([piece.object, piece.index, descent.number], ancestor);
            ancestor
        });
        ancestors.push(ancestor);
    }
    ancestors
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

//! Puts the fragments that one layer has cut into a built scene, in the places of their parents.

use smallvec::smallvec;

use super::BuiltScene;
use crate::model::{
    Bond, BondId, Lineage, Model, Parts, PieceId, PointKind, ShotBond, nearest_piece,
    replace_by_parts,
};

/// A layer's model once its pieces have been cut.
pub struct CutLayer {
    pub model: Model,
    pub lineage: Lineage,
    /// The ids that its pieces and bonds, apart from the spares, have in the whole model.
    pub pieces: Vec<PieceId>,
    pub bonds: Vec<BondId>,
}

impl BuiltScene {
    /// The model must have its surfaces. Afterwards an object's pieces have consecutive ids again.
    pub fn add_fragments(&mut self, mut layer: CutLayer) {
        let (pieces, ids) = self.replace_pieces(&mut layer);
        let bonds = self.replace_bonds(&layer, &pieces, &ids);
        let parts = |id: PieceId| pieces[id].clone();
        self.model.hand_down(parts, |id| bonds[id].clone());
        let spawners = self.spawners.iter_mut().map(|spawner| &mut spawner.1);
        let emitting = (self.emitters.iter_mut().chain(spawners)).map(|own| &mut own.pieces);
        for list in emitting.chain(self.winds.iter_mut().map(|wind| &mut wind.pieces)) {
            replace_by_parts(list, parts);
        }

        let Self { model, shot, .. } = self;
        shot.pieces = model.shot_pieces();
        let kept = model.bonds.iter().filter(|bond| !bond.broken);
        shot.bonds = Vec::from_iter(kept.map(ShotBond::of)).into();
        for (stored, joint) in shot.joints.iter_mut().zip(&model.joints) {
            (stored.piece, stored.other) = (joint.piece, joint.base);
        }
        for skeleton in &mut shot.header.extras.skeletons {
            skeleton.first_piece = pieces[skeleton.first_piece][0];
        }
        for attribute in &mut shot.attributes {
            attribute.values = match attribute.of {
                PointKind::Pieces => repeated(&attribute.values, &pieces),
                PointKind::Bonds => repeated(&attribute.values, &bonds),
                PointKind::Joints => continue,
            };
        }
    }

    /// Returns the new ids of each old piece, and the new id of each of the layer's.
    fn replace_pieces(&mut self, layer: &mut CutLayer) -> (Vec<Parts<PieceId>>, Vec<PieceId>) {
        let (model, mut roots) = (&mut self.model, layer.pieces.clone());
        // Spares are taken in order, and so are the numbers of one piece's fragments.
        for own in layer
            .lineage
            .pieces
            .iter()
            .filter(|own| own.id != own.parent)
        {
            roots.push(roots[own.parent]);
        }
        let mut members: Vec<Parts<PieceId>> = vec![Parts::new(); model.pieces.len()];
        PieceId::enumerate(&roots).for_each(|(own, &root)| members[root].push(own));
        let (mut parts, mut ids) = (Vec::new(), vec![PieceId(0); roots.len()]);
        for (piece, members) in std::mem::take(&mut model.pieces).into_iter().zip(&members) {
            let first = model.next_piece();
            if members.len() < 2 {
                model.pieces.push(piece);
            }
            for (id, &own) in (first.0..).zip(members) {
                ids[own] = PieceId(id);
                if members.len() > 1 {
                    let surface = std::mem::take(&mut layer.model.pieces[own].surface);
                    model
                        .pieces
                        .push_mut(layer.model.pieces[own].clone())
                        .surface = surface;
                }
            }
            parts.push(Parts::from_iter(model.pieces_from(first)));
        }
        let direction = &mut model.direction;
        direction.controls = repeated(&direction.controls, &parts);
        direction.area_tensors = repeated(&direction.area_tensors, &parts);
        for &id in parts.iter().filter(|parts| parts.len() > 1).flatten() {
            if let Some(tensor) = direction.area_tensors.get_mut(id.index()) {
                *tensor = model.pieces[id].surface.area_tensor();
            }
        }
        (parts, ids)
    }

    /// Returns the new ids of each old bond. The bonds between fragments come last, but for the removed ones.
    fn replace_bonds(
        &mut self,
        layer: &CutLayer,
        pieces: &[Parts<PieceId>],
        ids: &[PieceId],
    ) -> Vec<Parts<BondId>> {
        let model = &mut self.model;
        let (mut members, mut inner) = (vec![Parts::new(); model.bonds.len()], Vec::new());
        for (id, root) in layer.lineage.bond_roots() {
            match root {
                Some(root) => members[layer.bonds[root]].push(id),
                None => inner.push(id),
            }
        }
        let of_layer = |&id: &BondId| {
            let bond = &layer.model.bonds[id];
            Bond {
                piece: ids[bond.piece],
                other: bond.other.map(|other| ids[other]),
                ..*bond
            }
        };
        let (mut bonds, mut parts) = (Vec::new(), Vec::new());
        for (bond, members) in model.bonds.iter().zip(&members) {
            if bond.broken {
                bonds.extend(std::mem::take(&mut inner).iter().map(of_layer));
            }
            let first = bonds.len();
            bonds.extend(members.iter().map(of_layer));
            // A bond to a later layer has not been divided.
            let end = |piece: PieceId| nearest_piece(&model.pieces, &pieces[piece], bond.centre);
            bonds.extend(members.is_empty().then(|| Bond {
                piece: end(bond.piece),
                other: bond.other.map(end),
                ..*bond
            }));
            parts.push(match members.len() {
                0 => smallvec![BondId::new(first)],
                _ => (first..bonds.len()).map(BondId::new).collect(),
            });
        }
        bonds.extend(inner.iter().map(of_layer));
        model.bonds = bonds;
        parts
    }
}

/// Each value once for each of its parts. The values may end early.
fn repeated<T: Clone, Id>(values: &[T], parts: &[Parts<Id>]) -> Vec<T> {
    let runs = values.iter().zip(parts);
    (runs.flat_map(|(value, parts)| std::iter::repeat_n(value.clone(), parts.len()))).collect()
}

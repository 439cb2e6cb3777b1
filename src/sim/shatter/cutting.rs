//! Replaces pieces by their fragments, in a model that has spares.

use std::collections::HashMap;

use glam::{DAffine3, DVec3};
use rayon::prelude::*;
use smallvec::smallvec;

use super::{Shatterer, division::divide_bonds, name_of, strength::PieceStrength};
use crate::{
    base::math::{MassProperties, Random},
    fracture::{Fracture, shatter},
    mesh::{Hull, Surface},
    model::{
        Bond, BondId, BondOrigin, Descent, Lineage, Model, Parts, Piece, PieceCut, PieceId,
        PieceLabel, PieceOrigin, Shape,
    },
};

/// An heir has as many hulls as its parent. Those that it does not need lie inside it, at this scale.
const FILLER_SCALE: f64 = 0.05;
/// A cut is made again if a fragment has under this share of the mean volume, as the solvers could not step it.
const MIN_VOLUME_SHARE: f64 = 1e-4;

impl Shatterer<'_> {
    /// Makes the cuts of one frame, which ends at `time`. One that fails, or that the spares cannot hold, is left out.
    pub(super) fn cut_together(
        &mut self,
        model: &mut Model,
        cuts: &[PieceCut],
        ids: &[PieceId],
        time: f64,
    ) -> Lineage {
        let fracture = |(cut, &id): (&PieceCut, &PieceId)| self.fracture(model, id, cut);
        let fractures: Vec<_> = cuts.par_iter().zip(ids).map(fracture).collect();
        let mut bonds_of: HashMap<PieceId, Vec<BondId>> =
            ids.iter().map(|&id| (id, Vec::new())).collect();
        for (id, bond) in BondId::enumerate(&model.bonds) {
            note_bond(&mut bonds_of, id, bond);
        }
        let mut made = Lineage::default();
        for (&id, fracture) in ids.iter().zip(fractures) {
            let (bonds, first) = (bonds_of.remove(&id).unwrap_or_default(), made.bonds.len());
            match fracture {
                Some(fracture) => self.replace(
                    model,
                    (id, &bonds),
                    fracture,
                    (cuts[0].frame, time),
                    &mut made,
                ),
                None => self.strengths[id] = None,
            }
            for own in made.bonds[first..]
                .iter()
                .filter(|own| own.parent != Some(own.id))
            {
                note_bond(&mut bonds_of, own.id, &model.bonds[own.id]);
            }
        }
        hand_down(model, &made);
        made
    }

    fn surface<'a>(&'a self, model: &'a Model, id: PieceId) -> &'a Surface {
        match model.piece(id).label.descent {
            Some(_) if !model.piece(id).surface.triangles.is_empty() => &model.piece(id).surface,
            _ => self.settings.surfaces[id],
        }
    }

    /// A piece's fragments in their places at frame 0, the largest first. There are no more than were asked for.
    fn fracture(&self, model: &Model, id: PieceId, cut: &PieceCut) -> Option<Fracture> {
        let (centre, most) = (model.piece(id).mass.centre, cut.fragments as usize);
        let blow = (model.material_of(id).fragments, cut.point - centre);
        let seed = [cut.name[1], cut.name[2], cut.frame].map(u64::from);
        let seed = (seed.into_iter()).fold(self.settings.seed, |seed, word| {
            Random::new(seed ^ word).next_u64()
        });
        let counts = std::iter::successors(Some(most), |count| Some(count * 3 / 4));
        let attempt = |count| shatter(self.surface(model, id), blow, count, Random::new(seed));
        let mut attempts = counts.take_while(|&count| count > 1).map_while(attempt);
        let least = MIN_VOLUME_SHARE * model.size_of(id).powi(3) / most as f64;
        let mut fracture = attempts.find(|own| {
            own.fragments.len() <= most + most / 8
                && own.fragments.iter().all(|own| own.mass.mass > least)
        })?;
        let volume = |&index: &usize| fracture.fragments[index].mass.mass.to_bits();
        let largest = (0..fracture.fragments.len()).max_by_key(volume)?;
        fracture.fragments.swap(0, largest);
        for index in fracture
            .faces
            .iter_mut()
            .flat_map(|face| &mut face.fragments)
        {
            if *index == 0 || *index == largest as u32 {
                *index = largest as u32 - *index;
            }
        }
        fracture.place(glam::DQuat::IDENTITY, centre);
        (fracture.fragments.len() > 1).then_some(fracture)
    }

    fn replace(
        &mut self,
        model: &mut Model,
        (id, bonds): (PieceId, &[BondId]),
        fracture: Fracture,
        (frame, time): (u32, f64),
        made: &mut Lineage,
    ) {
        let (Some(mut spares), Some(strength)) = (model.spares, self.strengths[id]) else {
            return;
        };
        let (object, added) = (
            model.piece(id).object as usize,
            fracture.fragments.len() as u32 - 1,
        );
        let ids = Vec::from_iter(
            [id].into_iter()
                .chain((0..added).map(|n| PieceId(spares.next_piece.0 + n))),
        );
        let pieces = self.pieces_of(model, id, &fracture, frame);
        let surface_of =
            |other: PieceId| (model.piece(other).mass.centre, self.surface(model, other));
        let parts = divide_bonds(model, (id, bonds), (&pieces, &ids), surface_of);
        let new_bonds = fracture.faces.len() + parts.iter().map(|own| own.len() - 1).sum::<usize>();
        if added > self.settings.budgets[object]
            || spares.next_bond.index() + new_bonds > model.bonds.len()
        {
            return;
        }
        self.settings.budgets[object] -= added;
        spares.next_piece.0 += added;

        for (&own, piece) in ids.iter().zip(pieces) {
            if let Some(tensor) = model.direction.area_tensors.get_mut(own.index()) {
                *tensor = piece.surface.area_tensor();
            }
            (model.pieces[own], model.direction.controls[own]) = (piece, model.control_of(id));
            self.strengths[own] = PieceStrength::new(model, own, Some((&strength, time)));
            self.ids.insert(name_of(model, own), own);
            made.pieces.push(PieceOrigin {
                id: own,
                parent: id,
                frame,
            });
        }
        let inner = (fracture.faces.iter()).map(|face| {
            (
                None,
                false,
                model.bond_across(face, |index| ids[index as usize]),
            )
        });
        let outer = bonds.iter().zip(parts).flat_map(|(&whole, parts)| {
            (parts.into_iter().enumerate()).map(move |(rank, part)| (Some(whole), rank == 0, part))
        });
        for (parent, is_heir, bond) in Vec::from_iter(outer.chain(inner)) {
            let id = parent.filter(|_| is_heir).unwrap_or(spares.next_bond);
            spares.next_bond.0 += u32::from(!is_heir);
            made.bonds.push(BondOrigin {
                id,
                parent,
                frame,
                piece: bond.piece,
                centre: bond.centre,
            });
            model.bonds[id] = bond;
        }
        model.spares = Some(spares);
    }

    /// The fragments as pieces. Together they have exactly their parent's mass and centre.
    fn pieces_of(&self, model: &Model, id: PieceId, fracture: &Fracture, frame: u32) -> Vec<Piece> {
        let (parent, [object, index, number]) = (model.piece(id), name_of(model, id));
        let siblings = self
            .ids
            .range([object, index, 0]..=[object, index, u32::MAX]);
        let last = siblings.last().map_or(0, |entry| entry.0[2]);
        let whole = MassProperties::combined(fracture.fragments.iter().map(|own| own.mass));
        let piece = |(rank, fragment): (u32, &crate::fracture::Fragment)| {
            let mut mass = fragment
                .mass
                .with_density_scaled(parent.mass.mass / whole.mass);
            mass.centre += parent.mass.centre - whole.centre;
            let own = Descent {
                number: if rank == 0 { number } else { last + rank },
                parent: number,
                frame,
            };
            let hulls = if rank == 0 {
                parent.shape.parts().count()
            } else {
                1
            };
            Piece {
                mass,
                shape: Shape::Hulls(exactly(hulls, &fragment.hulls)),
                velocity: parent.velocity
                    + parent
                        .angular_velocity
                        .cross(mass.centre - parent.mass.centre),
                label: PieceLabel {
                    descent: parent.label.descent.filter(|_| rank == 0).or(Some(own)),
                    ..parent.label
                },
                surface: fragment.surface.clone(),
                ..*parent
            }
        };
        (0..).zip(&fracture.fragments).map(piece).collect()
    }
}

fn note_bond(bonds_of: &mut HashMap<PieceId, Vec<BondId>>, id: BondId, bond: &Bond) {
    for piece in bond.pieces() {
        bonds_of.entry(piece).and_modify(|bonds| bonds.push(id));
    }
}

/// So many hulls for the shape of some, since the solvers keep their hulls' numbers.
fn exactly(count: usize, hulls: &[Hull]) -> Vec<Hull> {
    let mut hulls = hulls.to_vec();
    if hulls.len() > count {
        let points = hulls[count - 1..].iter().flat_map(Hull::vertices);
        let merged = Hull::from_points(&Vec::from_iter(points.map(|at| at.as_dvec3())));
        hulls.splice(count - 1..count - 1, merged);
    }
    let (mut filler, centre) = (hulls[0].clone(), hulls[0].mass_properties(1.0).centre);
    let shrinking = DAffine3::from_scale(DVec3::splat(FILLER_SCALE));
    filler.transform(&(DAffine3::from_translation(centre * (1.0 - FILLER_SCALE)) * shrinking));
    hulls.resize(count, filler);
    hulls
}

fn hand_down(model: &mut Model, made: &Lineage) {
    let (mut pieces, mut bonds) = (HashMap::<_, Parts<_>>::new(), HashMap::<_, Parts<_>>::new());
    for own in &made.pieces {
        pieces.entry(own.parent).or_default().push(own.id);
    }
    for (id, root) in made.bond_roots() {
        root.iter()
            .for_each(|&root| bonds.entry(root).or_default().push(id));
    }
    model.hand_down(
        |id| pieces.get(&id).cloned().unwrap_or(smallvec![id]),
        |id| bonds.get(&id).cloned().unwrap_or(smallvec![id]),
    );
}

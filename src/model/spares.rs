//! The spare pieces and bonds that fragments take, and how fragments inherit all that names their parents.

use glam::{DMat3, DVec3, Vec3};
use smallvec::SmallVec;

use super::{
    Bond, BondId, BondMaterial, IdRange, Model, Piece, PieceControl, PieceId, Shape, Shot,
    ShotBond, ShotPiece, ZoneAction,
};
use crate::base::material::CONCRETE;

/// The object that spare pieces belong to. No object of a scene can have a line break in its name.
const SPARE_OBJECT: &str = "spare\n";
/// A fragment in a solid has about six bonds of its own, and takes parts of its parent's. The second number is for a
/// small budget.
const SPARE_BONDS: [usize; 2] = [8, 64];

/// The spares lie after all other pieces and bonds. The last piece is never taken, and holds the unused bonds.
#[derive(Clone, Copy, Debug)]
pub struct Spares {
    pub first_piece: PieceId,
    pub first_bond: BondId,
    /// The first of each that has not been taken.
    pub next_piece: PieceId,
    pub next_bond: BondId,
}

/// The ids that one piece or bond has become.
pub type Parts<Id> = SmallVec<[Id; 2]>;

/// The numbers of spare pieces and bonds for so many fragments.
fn spare_counts(fragments: usize) -> [usize; 2] {
    [fragments + 1, SPARE_BONDS[0] * fragments + SPARE_BONDS[1]]
}

impl Model {
    /// Adds absent pieces and broken bonds, for so many fragments. `object` is one that no piece has.
    pub fn add_spares(&mut self, fragments: usize, object: u32) {
        let ([pieces, bonds], place) = (spare_counts(fragments), self.pieces[0].mass.centre);
        let (first_piece, first_bond) = (self.next_piece(), BondId::new(self.bonds.len()));
        self.spares = Some(Spares {
            first_piece,
            first_bond,
            next_piece: first_piece,
            next_bond: first_bond,
        });
        let corners = [DVec3::ZERO, DVec3::X, DVec3::Y, DVec3::Z];
        let mut piece = Piece::of_points(object, &corners, place, self.materials[0].density)
            .expect("a tetrahedron has a volume");
        piece.is_static = true;
        for index in 0..pieces as u32 {
            piece.label.index = index;
            self.pieces.push(piece.clone());
        }
        for id in self.pieces_from(first_piece) {
            *self.control_mut(id) = PieceControl {
                spawns_later: true,
                ..PieceControl::default()
            };
        }
        if !self.direction.area_tensors.is_empty() {
            (self.direction.area_tensors).resize(self.pieces.len(), glam::Mat3::ZERO);
        }
        let bond = Bond {
            piece: PieceId::new(self.pieces.len() - 1),
            other: None,
            area: 1.0,
            centre: place,
            normal: DVec3::NEG_Y,
            second_moment: DMat3::IDENTITY,
            material: BondMaterial::between(&CONCRETE, &CONCRETE),
            broken: true,
        };
        self.bonds.resize(self.bonds.len() + bonds, bond);
    }

    /// The numbers of pieces and bonds without the spares.
    pub fn modelled_counts(&self) -> [usize; 2] {
        self.spares
            .map_or([self.pieces.len(), self.bonds.len()], |spares| {
                [spares.first_piece.index(), spares.first_bond.index()]
            })
    }

    /// The spare pieces that no fragment has taken.
    pub fn unused_spares(&self) -> IdRange<PieceId> {
        self.pieces_from((self.spares).map_or(self.next_piece(), |spares| spares.next_piece))
    }

    /// Puts the parts of each piece and bond in its place, wherever a zone, force or joint names it. The pieces and
    /// bonds themselves must be the new ones already.
    pub fn hand_down(
        &mut self,
        pieces: impl Fn(PieceId) -> Parts<PieceId>,
        bonds: impl Fn(BondId) -> Parts<BondId>,
    ) {
        for zone in self.zones.list_mut() {
            replace_by_parts(&mut zone.bonds, &bonds);
            if let Some(ZoneAction::Crush(crushed)) = &mut zone.action {
                replace_by_parts(crushed, &pieces);
            }
        }
        let edits = std::mem::take(&mut self.bond_edits).into_iter();
        let edits =
            edits.flat_map(|(id, own)| bonds(id).into_iter().map(move |id| (id, own.clone())));
        self.bond_edits = edits.collect();

        let direction = &mut self.direction;
        let winds = direction.winds.iter_mut().map(|wind| &mut wind.pieces);
        let sinks = direction.sinks.iter_mut().map(|sink| &mut sink.pieces);
        for list in winds.chain(sinks).chain(&mut direction.burst_selections) {
            replace_by_parts(list, &pieces);
        }
        // Pieces that are guided, or hold a storey spring, are never cut.
        for (piece, _) in (direction.guides.iter_mut()).flat_map(|guide| &mut guide.pieces) {
            *piece = pieces(*piece)[0];
        }
        for spring in &mut direction.storey_springs {
            [spring.upper, spring.lower] = [spring.upper, spring.lower].map(|id| pieces(id)[0]);
            spring.bond = bonds(spring.bond)[0];
        }
        for joint in &mut self.joints {
            let [own, base] = joint.anchors;
            joint.piece = nearest_piece(&self.pieces, &pieces(joint.piece), own);
            joint.base = (joint.base).map(|id| nearest_piece(&self.pieces, &pieces(id), base));
        }
    }
}

/// Keeps the list in rising order.
pub fn replace_by_parts<Id: Copy + Ord>(list: &mut Vec<Id>, parts: impl Fn(Id) -> Parts<Id>) {
    *list = list.iter().flat_map(|&id| parts(id)).collect();
    list.sort_unstable();
}

/// The one of some pieces that holds a point, or is nearest to it.
pub fn nearest_piece(pieces: &[Piece], among: &[PieceId], point: DVec3) -> PieceId {
    let distance = |id: PieceId| {
        let (piece, point) = (&pieces[id], point - pieces[id].mass.centre);
        let Shape::Hulls(hulls) = &piece.shape else {
            return point.length();
        };
        let distances = hulls.iter().map(|hull| hull.height_of(point));
        distances.fold(f64::MAX, f64::min)
    };
    match among {
        [only] => *only,
        _ => (among.iter().copied())
            .min_by(|&a, &b| distance(a).total_cmp(&distance(b)))
            .expect("a piece has at least one part"),
    }
}

impl Shot {
    /// Adds rows for the spares of a model that has so many bonds.
    pub fn add_spares(&mut self, fragments: usize, modelled_bonds: usize) {
        let ([pieces, bonds], object) = (spare_counts(fragments), self.header.objects.len() as u32);
        self.header.objects.push(SPARE_OBJECT.into());
        let first = self.pieces[0];
        self.pieces
            .extend((0..pieces as u32).map(|index| ShotPiece {
                object,
                index,
                descent: None,
                ..first
            }));
        // A bond's centre is its name. Spares are taken alike only by models that have as many bonds.
        let spare = |id: usize| ShotBond {
            piece: PieceId(0),
            other: None,
            centre: DVec3::new(id as f64, modelled_bonds as f64, f64::MAX),
            normal: Vec3::ZERO,
            area: 0.0,
        };
        let ids = self.bonds.len()..modelled_bonds + bonds;
        std::sync::Arc::make_mut(&mut self.bonds).extend(ids.map(spare));
    }

    pub fn is_spare(&self, piece: PieceId) -> bool {
        self.header.objects[self.pieces[piece].object as usize] == SPARE_OBJECT
    }

    pub fn has_spares(&self) -> bool {
        (self.header.objects.last()).is_some_and(|name| name == SPARE_OBJECT)
    }
}

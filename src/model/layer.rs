//! The part of a model that one layer simulates.

use super::{
    Bond, BondId, Burst, Direction, Guide, Joint, JointId, Model, Piece, PieceControl, PieceId,
    Sink, StoreySpring, Wind, Zone, ZoneAction,
};
use crate::mesh::{DisjointSets, Surface};

/// An impact that would give a riding piece this many metres per second knocks it off.
const KNOCK_OFF_SPEED: f64 = 5.0;

/// One layer's pieces, those of the layers before, and the later ones that are bonded to these.
pub struct LayerModel {
    pub model: Model,
    /// The ids that the pieces, bonds and joints have in the whole model, in rising order.
    pub pieces: Vec<PieceId>,
    pub bonds: Vec<BondId>,
    pub joints: Vec<JointId>,
}

/// New numbers for some of a list's items.
struct IdMap<I> {
    old: Vec<I>,
    new: Vec<Option<I>>,
}

impl<I: Copy + From<u32> + Into<u32>> IdMap<I> {
    fn new(count: usize, keeps: impl Fn(I) -> bool) -> Self {
        let old = Vec::from_iter((0..count as u32).map(I::from).filter(|&id| keeps(id)));
        let mut new = vec![None; count];
        for (id, &old) in (0..).zip(&old) {
            new[Self::index(old)] = Some(I::from(id));
        }
        Self { old, new }
    }

    fn of_used(count: usize, used: impl Iterator<Item = I>) -> Self {
        let mut is_used = vec![false; count];
        used.for_each(|id| is_used[Self::index(id)] = true);
        Self::new(count, |id| is_used[Self::index(id)])
    }

    fn index(id: I) -> usize {
        Into::<u32>::into(id) as usize
    }

    fn get(&self, old: I) -> Option<I> {
        self.new[Self::index(old)]
    }

    fn kept(&self, old: I) -> I {
        self.get(old)
            .expect("what is kept refers only to what is kept")
    }

    fn pick<'a, T>(&'a self, items: &'a [T]) -> impl Iterator<Item = &'a T> {
        self.old.iter().filter_map(|&id| items.get(Self::index(id)))
    }
}

impl Model {
    /// Returns the first layer that each piece takes part in. `is_anchor` tells the bonds by which
    /// a later layer holds on to an earlier one without weighing on it.
    pub fn first_layers(&self, is_anchor: impl Fn(&Bond) -> bool) -> Vec<u32> {
        let mut sets = DisjointSets::new(self.pieces.len());
        for bond in self.bonds.iter().filter(|bond| !bond.broken) {
            let Some(other) = bond.other else { continue };
            if !is_anchor(bond) {
                sets.join(bond.piece.0, other.0);
            }
        }
        let (set_of, count) = sets.into_labels();
        let mut first = vec![u32::MAX; count];
        for (&set, piece) in set_of.iter().zip(&self.pieces) {
            first[set as usize] = piece.label.layer.min(first[set as usize]);
        }
        set_of.into_iter().map(|set| first[set as usize]).collect()
    }

    /// Extracts one layer's model. Its pieces have no surfaces.
    pub fn layer_model(&self, layer: u32) -> LayerModel {
        let label = |id: PieceId| self.piece(id).label;
        let pieces = IdMap::new(self.pieces.len(), |id| label(id).first_layer <= layer);
        let is_cached = |id: PieceId| label(id).layer < layer;
        let has = |id: PieceId| pieces.get(id).is_some();
        let bonds = IdMap::new(self.bonds.len(), |id: BondId| {
            self.bonds[id].pieces().all(has)
        });
        let joints = IdMap::new(self.joints.len(), |id: JointId| {
            let ends = self.joints[id].pieces();
            ends.map(|piece| label(piece).layer).max() == Some(layer)
        });
        let sets = IdMap::of_used(
            self.joint_sets.len(),
            joints.pick(&self.joints).map(|joint| joint.set),
        );
        let control = |&id: &PieceId| {
            let (own, in_later_layer) = (self.control_of(id), label(id).layer > layer);
            if label(id).first_layer == layer {
                return PieceControl {
                    in_later_layer,
                    ..own
                };
            }
            let is_rider = label(id).layer == layer && !self.piece(id).is_static;
            let impulse = is_rider.then(|| KNOCK_OFF_SPEED * self.piece(id).mass.mass);
            PieceControl {
                impulse,
                replayed: true,
                in_later_layer,
                ..PieceControl::default()
            }
        };
        let piece = |&id: &PieceId| Piece {
            is_static: self.piece(id).is_static || is_cached(id),
            shape: self.piece(id).shape.clone(),
            surface: Surface::default(),
            ..*self.piece(id)
        };
        let bond = |bond: &Bond| Bond {
            piece: pieces.kept(bond.piece),
            other: bond.other.map(|other| pieces.kept(other)),
            ..*bond
        };
        let joint = |joint: &Joint| Joint {
            set: sets.kept(joint.set),
            piece: pieces.kept(joint.piece),
            base: joint.base.map(|base| pieces.kept(base)),
            ..*joint
        };
        let live = IdMap {
            old: Vec::new(),
            new: PieceId::enumerate(&pieces.new)
                .map(|(id, new)| new.filter(|_| !is_cached(id)))
                .collect(),
        };
        let edits = self.bond_edits.iter();
        let mut model = Self {
            pieces: pieces.old.iter().map(piece).collect(),
            bonds: bonds.pick(&self.bonds).map(bond).collect(),
            zones: self
                .zones
                .iter()
                .filter_map(|zone| self.zone_for(zone, &live, &bonds))
                .collect(),
            joint_sets: sets.pick(&self.joint_sets).cloned().collect(),
            joints: joints.pick(&self.joints).map(joint).collect(),
            bond_edits: edits
                .filter_map(|(&id, edits)| Some((bonds.get(id)?, edits.clone())))
                .collect(),
            direction: self.direction.for_layer(
                pieces.old.iter().map(control).collect(),
                &pieces,
                &live,
                &bonds,
            ),
            materials: self.materials.clone(),
            material_origins: self.material_origins.clone(),
            ..*self
        };
        model.direction.drop_unused();
        LayerModel {
            model,
            pieces: pieces.old,
            bonds: bonds.old,
            joints: joints.old,
        }
    }

    /// The part of a zone that acts on pieces that are not cached.
    fn zone_for(&self, zone: &Zone, live: &IdMap<PieceId>, bonds: &IdMap<BondId>) -> Option<Zone> {
        let is_live = |&&id: &&BondId| {
            self.bonds[id]
                .pieces()
                .any(|piece| live.get(piece).is_some())
        };
        let bonds = Vec::from_iter(
            zone.bonds
                .iter()
                .filter(is_live)
                .filter_map(|&id| bonds.get(id)),
        );
        let action = match &zone.action {
            Some(ZoneAction::Crush(pieces)) => Some(ZoneAction::Crush(renumbered(pieces, live)?)),
            _ if bonds.is_empty() => return None,
            other => other.clone(),
        };
        Some(Zone {
            bonds,
            action,
            parameters: zone.parameters.clone(),
            ..*zone
        })
    }
}

/// Returns `None` where no id is left.
fn renumbered(ids: &[PieceId], numbering: &IdMap<PieceId>) -> Option<Vec<PieceId>> {
    let left = Vec::from_iter(ids.iter().filter_map(|&id| numbering.get(id)));
    (!left.is_empty()).then_some(left)
}

impl Direction {
    fn for_layer(
        &self,
        controls: Vec<PieceControl>,
        pieces: &IdMap<PieceId>,
        live: &IdMap<PieceId>,
        bonds: &IdMap<BondId>,
    ) -> Self {
        let guide = |guide: &Guide| {
            let pieces = guide
                .pieces
                .iter()
                .filter_map(|&(id, track)| Some((live.get(id)?, track)));
            Some(Guide {
                pieces: pieces.collect(),
                strength: guide.strength.clone(),
                ..*guide
            })
            .filter(|guide| !guide.pieces.is_empty())
        };
        let selections = Vec::from_iter(
            self.burst_selections
                .iter()
                .map(|ids| renumbered(ids, live)),
        );
        let kept = IdMap::new(selections.len(), |index: u32| {
            selections[index as usize].is_some()
        });
        let burst = |burst: &Burst| {
            Some(Burst {
                selection: kept.get(burst.selection)?,
                ..*burst
            })
        };
        let wind = |wind: &Wind| {
            Some(Wind {
                pieces: renumbered(&wind.pieces, live)?,
                ..wind.clone()
            })
        };
        let sink = |sink: &Sink| {
            Some(Sink {
                pieces: renumbered(&sink.pieces, live)?,
                ..sink.clone()
            })
        };
        let spring = |spring: &StoreySpring| {
            let (upper, lower) = (pieces.get(spring.upper)?, pieces.get(spring.lower)?);
            Some(StoreySpring {
                bond: bonds.get(spring.bond)?,
                upper,
                lower,
                ..*spring
            })
        };
        let winds = Vec::from_iter(self.winds.iter().filter_map(wind));
        Self {
            controls,
            tracks: self.tracks.clone(),
            regions: self.regions.clone(),
            guides: self.guides.iter().filter_map(guide).collect(),
            bursts: self.bursts.iter().filter_map(burst).collect(),
            burst_selections: selections.into_iter().flatten().collect(),
            area_tensors: pieces
                .pick(&self.area_tensors)
                .filter(|_| !winds.is_empty())
                .copied()
                .collect(),
            winds,
            shakes: self.shakes.clone(),
            sinks: self.sinks.iter().filter_map(sink).collect(),
            storey_springs: self.storey_springs.iter().filter_map(spring).collect(),
            preroll: self.preroll,
        }
    }

    /// Drops unused tracks and regions, so that what only a later layer uses is no input of this
    /// one.
    fn drop_unused(&mut self) {
        let guided = self
            .guides
            .iter()
            .flat_map(|guide| &guide.pieces)
            .map(|entry| entry.1);
        let tracks = IdMap::of_used(
            self.tracks.len(),
            self.controls
                .iter()
                .filter_map(|control| control.track)
                .chain(guided),
        );
        let regions = IdMap::of_used(
            self.regions.len(),
            self.controls.iter().filter_map(|control| control.region),
        );
        for control in &mut self.controls {
            control.track = control.track.map(|id| tracks.kept(id));
            control.region = control.region.map(|id| regions.kept(id));
        }
        for (_, track) in self.guides.iter_mut().flat_map(|guide| &mut guide.pieces) {
            *track = tracks.kept(*track);
        }
        self.tracks = tracks.pick(&self.tracks).cloned().collect();
        self.regions = regions.pick(&self.regions).cloned().collect();
    }
}

//! An object's `bars`.

use std::path::PathBuf;

use super::{data, document::Node, files::SceneFiles, object::Object};
use crate::{
    base::error::Result,
    mesh::{DisjointSets, area_normal, read_lines},
    model::{Cage, Model, PieceId},
    procedural::reinforcement::{BarLayout, lay_bars},
};

const DEFAULT_SPACING: f64 = 0.2;
/// The default spacing widens so that an object has at most this many metres of bar.
const MAX_DEFAULT_LENGTH: f64 = 1e4;
const DEFAULT_COVER: f64 = 0.03;
/// The default diameter is this share of the spacing, up to so many metres.
const DEFAULT_DIAMETER: [f64; 2] = [0.1, 0.032];
/// By default a bar's axis lies no deeper than this share of a member's thickness.
const MAX_COVER_SHARE: f64 = 0.3;
/// Members that are thinner than this many diameters get no bars.
const MIN_THICKNESS_DIAMETERS: f64 = 2.5;

#[derive(Debug)]
pub struct BarsTable {
    keys: data::Bars,
    curves: Option<PathBuf>,
    is_asked_for: bool,
}

impl BarsTable {
    pub fn read(
        keys: &Option<data::Toggle<data::Bars>>,
        node: &Node,
        by_default: bool,
        files: &SceneFiles,
    ) -> Result<Option<Self>> {
        let Some(own) = keys
            .as_ref()
            .unwrap_or(&data::Toggle::Flag(by_default))
            .enabled()
        else {
            return Ok(None);
        };
        if own.curves.is_some() && own.cover.is_some() {
            return Err(node
                .place_of("cover")
                .error("the `curves` say where the bars lie; remove this"));
        }
        Ok(Some(Self {
            curves: files.optional_file(&own.curves, node.at("curves"))?,
            keys: own,
            is_asked_for: keys.is_some(),
        }))
    }

    /// The cage of the object with this number, still without its material. It is `None` if it would be empty.
    pub fn cage(&self, object: &Object, number: u32, model: &Model) -> Result<Option<Cage>> {
        let pieces = self.concrete(number, model);
        let outer_area = |id: PieceId| {
            let (centre, surface) = (model.piece(id).mass.centre, &model.piece(id).surface);
            let outer = surface.triangles.iter().filter(|face| !face.inner);
            outer
                .map(|face| area_normal(surface.corners(face, centre)).length())
                .sum::<f64>()
        };
        let area: f64 = pieces.iter().map(|&id| outer_area(id)).sum();
        let spacing =
            (self.keys.spacing).unwrap_or(DEFAULT_SPACING.max(2.0 * area / MAX_DEFAULT_LENGTH));
        let diameter = (self.keys.diameter)
            .unwrap_or((DEFAULT_DIAMETER[0] * spacing).min(DEFAULT_DIAMETER[1]));
        let mut cage = Cage {
            object: number,
            material: 0,
            diameter,
            spacing,
            bars: Vec::new(),
        };
        let check_length = |length: f64| {
            match length <= Cage::MAX_SPACINGS * spacing {
            true => Ok(()),
            false => Err(object.place("bars").error(format!(
                "this would give {length:.0} m of bar, which is over {} times its `spacing`; widen that",
                Cage::MAX_SPACINGS
            ))),
        }
        };
        if let Some(path) = &self.curves {
            cage.bars = read_lines(path).map_err(|cause| object.place("bars").blame(cause))?;
            (cage.bars.iter_mut().flatten())
                .for_each(|at| *at = object.placement().transform_point3(*at));
        } else {
            check_length(2.0 * area / spacing)?;
            for member in members(&pieces, model) {
                let volume: f64 = member.iter().map(|&id| model.size_of(id).powi(3)).sum();
                let thickness = 2.0 * volume / member.iter().map(|&id| outer_area(id)).sum::<f64>();
                let default = (DEFAULT_COVER + 0.5 * diameter).min(MAX_COVER_SHARE * thickness);
                let cover = (self.keys.cover).map_or(default, |cover| cover + 0.5 * diameter);
                let placed = member
                    .iter()
                    .map(|&id| (model.piece(id).mass.centre, &model.piece(id).surface));
                if thickness > MIN_THICKNESS_DIAMETERS * diameter {
                    cage.bars.extend(lay_bars(
                        &Vec::from_iter(placed),
                        BarLayout { spacing, cover },
                    ));
                }
            }
        }
        check_length(cage.length())?;
        if self.is_asked_for && (cage.bars.is_empty() || pieces.is_empty()) {
            return Err(object.place("bars").error(match pieces.is_empty() {
                true => "no piece of this object is of a material with `reinforcement` that cracks; use one such as \"reinforced_concrete\"",
                false => "no bar fits inside this object; lower `cover` and `diameter`",
            }));
        }
        Ok((!cage.bars.is_empty()).then_some(cage))
    }

    /// The pieces that get bars. By default an object has none if it cannot break, or has bars of its own.
    fn concrete(&self, number: u32, model: &Model) -> Vec<PieceId> {
        let (all, is_ductile) = (model.pieces_of(number), |id| {
            model.material_of(id).elongation > 0.0
        });
        let is_needless =
            all.clone().all(|id| model.piece(id).is_static) || all.clone().any(is_ductile);
        let is_reinforced =
            |&id: &PieceId| model.material_of(id).reinforcement > 0.0 && !is_ductile(id);
        all.filter(is_reinforced)
            .filter(|_| self.is_asked_for || !is_needless)
            .collect()
    }
}

/// The sets of some sorted pieces that are bonded to each other. The object's bonds must be the model's last.
fn members(pieces: &[PieceId], model: &Model) -> Vec<Vec<PieceId>> {
    let (mut sets, row) = (DisjointSets::new(pieces.len()), |id| {
        pieces.binary_search(&id).ok()
    });
    let own = model.bonds.iter().rev();
    let own = own.take_while(|bond| {
        pieces
            .first()
            .is_some_and(|&id| model.piece(id).object == model.piece(bond.piece).object)
    });
    for (a, b) in own.filter_map(|bond| row(bond.piece).zip(row(bond.other?))) {
        sets.join(a as u32, b as u32);
    }
    let (labels, count) = sets.into_labels();
    let mut members = vec![Vec::new(); count];
    (pieces.iter().zip(labels)).for_each(|(&id, label)| members[label as usize].push(id));
    members
}

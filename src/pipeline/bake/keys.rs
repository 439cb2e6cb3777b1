//! The keys under which the store keeps a layer.

use serde::{Serialize, Serializer};

use super::BakeContext;
use crate::{
    base::material::Material,
    cache::StoreKey,
    model::{Model, Piece, PieceId, Shot},
    sim::Shattering,
};

#[derive(Clone, Copy, PartialEq)]
pub struct LayerKeys {
    /// The hash of all of the layer's inputs.
    pub full: StoreKey,
    /// The hash of all inputs but the length. A shorter layer with the same prefix key has the same
    /// first frames.
    pub prefix: StoreKey,
}

impl LayerKeys {
    /// The model and the shot are the layer's own, and `earlier` holds the previous layer's keys.
    pub fn new(
        context: BakeContext,
        number: u32,
        (model, shot, shattering): (&Model, &Shot, Option<&Shattering>),
        earlier: Option<Self>,
        position_bits: u8,
    ) -> Self {
        let (scene, processor) = (context.scene, context.processor);
        let machine = processor.identity();
        let approved = context.approved().map(|approved| approved.key(number));
        let settings = (
            scene.timeline.solver(&scene.solver),
            scene.strengthen,
            position_bits,
        );
        let library = serde_json::to_string(&shot.header.library).unwrap_or_default();
        let cutting = shattering.map(|own| {
            let budget = |piece: &Piece| own.budgets[piece.object as usize];
            let pieces =
                (model.pieces.iter().zip(&own.surfaces)).filter(|entry| budget(entry.0) > 0);
            // The store's cuts name their objects by number.
            let pieces =
                pieces.map(|(piece, surface)| (piece.object, budget(piece), &surface.positions));
            (own.seed, Vec::from_iter(pieces))
        });
        let prefix = StoreKey::of(&(
            cutting,
            SimulationInputs(model, shot),
            settings,
            machine,
            earlier.map(|keys| keys.prefix),
            approved,
            library,
        ));
        Self {
            full: StoreKey::of(&(prefix, shot.header.frames)),
            prefix,
        }
    }
}

/// All of a model that a simulation depends on. It has no index into the scene's objects or
/// materials, which shift when a later layer gains one.
struct SimulationInputs<'a>(&'a Model, &'a Shot);

impl Serialize for SimulationInputs<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        let Self(model, shot) = *self;
        let physical = |material: u32| Material {
            colour: [0.0; 3],
            ..model.materials[material as usize]
        };
        let piece = |id: PieceId| {
            let piece = model.piece(id);
            let name = (
                &shot.header.objects[piece.object as usize],
                piece.label.index,
                piece.label.descent,
            );
            (
                name,
                physical(piece.material),
                &piece.mass,
                &piece.shape,
                piece.is_static,
                [piece.velocity, piece.angular_velocity],
                model.control_of(id),
            )
        };
        let pieces = Vec::from_iter(PieceId::all(model.pieces.len()).map(piece));
        let joints = Vec::from_iter(shot.joints.iter().map(|joint| shot.joint_name(joint)));
        let zones = Vec::from_iter(
            model
                .zones
                .iter()
                .filter(|zone| zone.action.is_some() || !zone.bonds.is_empty()),
        );
        let rigging = (
            &model.bonds,
            &model.bond_edits,
            zones,
            &model.joint_sets,
            &model.joints,
            joints,
        );
        (
            pieces,
            rigging,
            &model.direction,
            model.gravity,
            model.ground.map(physical),
        )
            .serialize(serializer)
    }
}

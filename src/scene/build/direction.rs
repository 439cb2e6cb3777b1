//! The tables that direct a shot, and the order in which all that follows cutting is applied.

use super::{
    BuiltScene, Context, Scene,
    animation::{AnimationTable, GuideTable},
    camera::CameraTable,
    data,
    debris::DebrisTable,
    document::Node,
    forces::ForceTable,
    layers::Layers,
    points::Edits,
    rigging::number_bonds,
    shape::ObjectShape,
    values::read_each,
};
use crate::{
    base::error::Result,
    cache::{Cache, Store},
    sim::load_path,
};

/// The storey height in metres of a structure that has none of its own.
const STOREY_HEIGHT: f64 = 3.0;

/// The tables that direct a shot. Each list is in order of name.
#[derive(Debug)]
pub struct Directing {
    preroll: f64,
    camera: Option<CameraTable>,
    animations: Vec<AnimationTable>,
    guides: Vec<GuideTable>,
    forces: Vec<ForceTable>,
    debris: Vec<DebrisTable>,
    layers: Layers,
    edits: Edits,
}

impl Directing {
    pub fn read(scene: &data::Scene, root: &Node, context: &Context) -> Result<Self> {
        let layers = Layers::read(&scene.layer, root.at("layer"), context)?;
        let mut forces = read_each(&scene.force, root.at("force"), |_, keys, table| {
            ForceTable::read(keys, table, context)
        })?;
        forces.extend(read_each(
            &scene.sink,
            root.at("sink"),
            |_, keys, table| ForceTable::read_sink(keys, table, context),
        )?);
        let camera = scene
            .camera
            .as_ref()
            .map(|keys| CameraTable::read(keys, root.at("camera"), context.files));
        Ok(Self {
            preroll: scene.preroll,
            camera: camera.transpose()?,
            animations: read_each(&scene.animation, root.at("animation"), |_, keys, table| {
                AnimationTable::read(keys, table, context)
            })?,
            guides: read_each(&scene.guide, root.at("guide"), |_, keys, table| {
                GuideTable::read(keys, table, context)
            })?,
            debris: read_each(&scene.debris, root.at("debris"), |name, keys, table| {
                DebrisTable::read(name, keys, table, context, &layers)
            })?,
            edits: Edits::read(scene, root, context)?,
            forces,
            layers,
        })
    }
}

impl Scene {
    /// `built` has the pieces of all objects, and the bonds within each.
    pub(super) fn rig_and_direct(
        &self,
        built: &mut BuiltScene,
        elements: Option<(&[Cache], &Store)>,
    ) -> Result<()> {
        let direction = &self.directing;
        built.model.direction.preroll = direction.preroll;
        (0..)
            .zip(&self.objects)
            .try_for_each(|(number, object)| object.animate(number, self, built))?;
        direction
            .animations
            .iter()
            .try_for_each(|table| table.apply(self, built))?;
        self.anchor_to_objects(built)?;
        self.rigging.apply(self, built)?;
        built.join_rigs();
        direction.layers.assign(built)?;
        direction.edits.apply(&self.materials, built)?;
        built.keep_rigs_together();
        self.resolve_supports(built)?;
        number_bonds(&mut built.model, &mut built.shot);
        self.add_storey_springs(built)?;
        direction
            .guides
            .iter()
            .try_for_each(|table| table.apply(self, built))?;
        elements
            .map(|(elements, store)| self.place_elements(elements, store, built))
            .transpose()?;
        built.root_trees();
        let mut selections = Default::default();
        direction
            .forces
            .iter()
            .try_for_each(|table| table.apply(self, built, &mut selections))?;
        if !built.model.direction.winds.is_empty() {
            built.model.direction.area_tensors = built
                .model
                .pieces
                .iter()
                .map(|piece| piece.surface.area_tensor())
                .collect();
            built.set_wind_areas();
        }
        direction
            .debris
            .iter()
            .try_for_each(|table| table.apply(built))?;
        direction.layers.settle(self, built)?;
        direction
            .camera
            .iter()
            .try_for_each(|camera| camera.apply(self, built))
    }

    fn add_storey_springs(&self, BuiltScene { model, .. }: &mut BuiltScene) -> Result<()> {
        for (number, object) in (0..).zip(&self.objects) {
            let Some(flex) = object.flex else { continue };
            let storey = match &object.shape {
                ObjectShape::Building(design) => design.storey_height() * object.scale.y.abs(),
                _ => STOREY_HEIGHT,
            };
            let pieces = model.pieces_of(number);
            let springs =
                flex.storey_springs(model, pieces.clone(), storey, &load_path(model, pieces));
            if springs.is_empty() {
                let advice = "no bonds of this object cross from one storey to the next; give it a `fracture`, or a lower `height` here";
                return Err(object.place("flex").error(advice));
            }
            model.direction.storey_springs.extend(springs);
        }
        Ok(())
    }
}

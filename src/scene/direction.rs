//! The tables that direct a shot, and the order in which all that follows cutting is applied.

use super::{
    Built, Context, Scene,
    animation::{AnimationTable, GuideTable},
    camera::CameraTable,
    debris::DebrisTable,
    forces::ForceTable,
    form::Form,
    layers::Layers,
    points::Edits,
    rigging::number_bonds,
    values::Keys,
};
use crate::{
    base::error::Result,
    cache::{Cache, Store},
    mesh::Surface,
    sim::load_path,
};

/// In metres, for a structure that does not say.
const STOREY_HEIGHT: f64 = 3.0;

/// Each list is in order of name.
#[derive(Debug)]
pub struct Direction {
    preroll: f64,
    camera: Option<CameraTable>,
    animations: Vec<AnimationTable>,
    guides: Vec<GuideTable>,
    forces: Vec<ForceTable>,
    debris: Vec<DebrisTable>,
    layers: Layers,
    edits: Edits,
}

impl Direction {
    pub fn read(keys: &mut Keys, context: &Context) -> Result<Self> {
        let layers = Layers::read(keys, context)?;
        let mut forces = keys.tables("force", |_, table| ForceTable::read(table, context))?;
        forces.extend(keys.tables("sink", |_, table| ForceTable::read_sink(table, context))?);
        Ok(Self {
            preroll: keys.number("preroll", 0.0..=1e4)?.unwrap_or(0.0),
            camera: keys.read("camera", |table| CameraTable::read(table, context.files))?,
            animations: keys
                .tables("animation", |_, table| AnimationTable::read(table, context))?,
            guides: keys.tables("guide", |_, table| GuideTable::read(table, context))?,
            debris: keys.tables("debris", |name, table| {
                DebrisTable::read(name, table, context, &layers)
            })?,
            edits: Edits::read(keys, context)?,
            forces,
            layers,
        })
    }
}

impl Scene {
    /// `built` has the pieces of all objects, and the bonds within each.
    pub(super) fn rig_and_direct(
        &self,
        built: &mut Built,
        elements: Option<(&[Cache], &Store)>,
    ) -> Result<()> {
        let direction = &self.direction;
        built.model.direction.preroll = direction.preroll;
        (0..)
            .zip(&self.objects)
            .try_for_each(|(number, object)| object.animate(number, self, built))?;
        direction
            .animations
            .iter()
            .try_for_each(|table| table.apply(self, built))?;
        self.anchor_to_objects(built)?;
        self.rigging.apply(built)?;
        built.join_rigs();
        direction.layers.assign(built)?;
        direction.edits.apply(&self.materials, built)?;
        built.keep_rigs_together();
        self.settle_holds(built)?;
        number_bonds(&mut built.model, &mut built.shot);
        self.add_seams(built)?;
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
            .try_for_each(|table| table.apply(built, &mut selections))?;
        if !built.model.direction.winds.is_empty() {
            built.model.direction.skins = built.surfaces.iter().map(Surface::skin).collect();
            built.set_sails();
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

    fn add_seams(&self, Built { model, .. }: &mut Built) -> Result<()> {
        for (number, object) in (0..).zip(&self.objects) {
            let Some(flex) = object.flex else { continue };
            let storey = match &object.form {
                Form::Building(design) => design.storey_height() * object.scale.y.abs(),
                _ => STOREY_HEIGHT,
            };
            let pieces = model.pieces_of(number);
            let seams = flex.seams(model, pieces.clone(), storey, &load_path(model, pieces));
            if seams.is_empty() {
                let advice = "no bonds of this object cross from one storey to the next; give it a `fracture`, or a lower `height` here";
                return Err(object.place("flex").error(advice));
            }
            model.direction.seams.extend(seams);
        }
        Ok(())
    }
}

//! Adds the rigid bodies that an emitter has made to a built scene.

use glam::DAffine3;

use super::BuiltScene;
use crate::{
    debris::Spawn,
    mesh::{Hull, Surface},
    model::{Piece, PieceControl, PieceLabel, RenderMaterial, Shape, ShotEmitter},
};

impl BuiltScene {
    /// Adds the bodies as one more object, which has the emitter's name.
    pub fn add_spawns(&mut self, emitter: &ShotEmitter, layer: u32, spawns: Vec<Spawn>) {
        let Self { model, shot, .. } = self;
        let (header, first) = (&mut shot.header, model.next_piece());
        let [object, part, render_material] = [
            header.objects.len(),
            header.parts.len(),
            header.materials.len(),
        ]
        .map(|count| count as u32);
        header.objects.push(emitter.name.clone());
        header.parts.push(emitter.name.clone());
        header.placements.push(DAffine3::IDENTITY);
        header
            .materials
            .push(RenderMaterial::new(&emitter.name, emitter.colour));
        for spawn in spawns {
            let Some(mut hull) = Hull::from_points(&spawn.vertices) else {
                continue;
            };
            let material = model.origin_of(spawn.source);
            let mut mass = hull.mass_properties(model.materials[material as usize].density);
            hull.transform(&DAffine3::from_translation(-mass.centre));
            mass.centre = spawn.position;
            let id = model.next_piece();
            let surface = Surface::of_hull(&hull, render_material);
            let shape = Shape::Hulls(vec![hull]);
            model.pieces.push(Piece {
                object,
                material,
                mass,
                shape,
                is_static: false,
                velocity: spawn.velocity,
                angular_velocity: spawn.angular_velocity,
                label: PieceLabel {
                    index: id.0 - first.0,
                    part,
                    layer,
                    first_layer: layer,
                    ..PieceLabel::default()
                },
                surface,
            });
            *model.control_mut(id) = PieceControl {
                time: Some(spawn.time),
                spawns_later: true,
                ..PieceControl::default()
            };
        }
        shot.pieces = model.shot_pieces();
        let spawned = model.pieces_from(first);
        // A force or sink that acts on all pieces acts on the new ones too.
        let direction = &mut model.direction;
        let winds = direction.winds.iter_mut().map(|wind| &mut wind.pieces);
        let lists = winds
            .chain(&mut direction.burst_selections)
            .chain(direction.sinks.iter_mut().map(|sink| &mut sink.pieces));
        lists
            .filter(|pieces| pieces.len() == first.index())
            .for_each(|pieces| pieces.extend(spawned.clone()));
        if !direction.area_tensors.is_empty() {
            direction
                .area_tensors
                .extend(spawned.map(|id| model.pieces[id].surface.area_tensor()));
        }
    }
}

//! Adds the rigid bodies that an emitter has made to a built scene.

use glam::DAffine3;

use super::BuiltScene;
use crate::{
    debris::Spawn,
    mesh::{Hull, Surface},
    model::{Piece, PieceControl, RenderMaterial, Shape, ShotEmitter, ShotPiece},
};

impl BuiltScene {
    /// Adds the bodies as one more object, which has the emitter's name.
    pub fn add_spawns(&mut self, look: &ShotEmitter, layer: u32, spawns: Vec<Spawn>) {
        let Self {
            model,
            shot,
            surfaces,
            first_layers,
            ..
        } = self;
        let (header, first) = (&mut shot.header, model.pieces.len() as u32);
        let [object, part, drawn] = [
            header.objects.len(),
            header.parts.len(),
            header.materials.len(),
        ]
        .map(|count| count as u32);
        header.objects.push(look.name.clone());
        header.parts.push(look.name.clone());
        header.placements.push(DAffine3::IDENTITY);
        header
            .materials
            .push(RenderMaterial::new(&look.name, look.colour));
        for spawn in spawns {
            let Some(mut hull) = Hull::from_points(&spawn.vertices) else {
                continue;
            };
            let material = model.origin_of(spawn.source);
            let mut mass = hull.mass_properties(model.materials[material as usize].density);
            hull.transform(&DAffine3::from_translation(-mass.centre));
            mass.centre = spawn.position;
            let id = model.pieces.len() as u32;
            surfaces.push(Surface::of_hull(&hull, drawn));
            let shape = Shape::Hulls(vec![hull]);
            model.pieces.push(Piece {
                object,
                material,
                mass,
                shape,
                is_static: false,
                velocity: spawn.velocity,
                angular_velocity: spawn.angular_velocity,
            });
            *model.control_mut(id) = PieceControl {
                time: Some(spawn.time),
                spawns_later: true,
                ..PieceControl::default()
            };
            shot.pieces.push(ShotPiece {
                object,
                index: id - first,
                part,
                layer,
                detail: None,
                mass: mass.mass,
                rest_centre: mass.centre,
            });
            first_layers.push(layer);
        }
        // A force or sink that acts on all pieces acts on the new ones too.
        let direction = &mut model.direction;
        let winds = direction.winds.iter_mut().map(|wind| &mut wind.pieces);
        let lists = winds
            .chain(&mut direction.burst_selections)
            .chain(direction.sinks.iter_mut().map(|sink| &mut sink.pieces));
        lists
            .filter(|pieces| pieces.len() == first as usize)
            .for_each(|pieces| pieces.extend(first..model.pieces.len() as u32));
        if !direction.area_tensors.is_empty() {
            direction
                .area_tensors
                .extend(surfaces[first as usize..].iter().map(Surface::area_tensor));
        }
    }
}

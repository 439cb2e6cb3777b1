//! The render materials of structures, chosen by their use and building material.

use crate::mesh::{Mapping, Texture, TextureSlot};
use glam::Vec3;

use super::texture::{self, Pattern};
use crate::{base::math::Random, model::RenderMaterial, procedural::structure::Usage};

/// An index into a state's render materials.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum MaterialSlot {
    Facade,
    Plaster,
    Concrete,
    Roof,
    Glass,
    Rubble,
    Asphalt,
    Soil,
    Metal,
}

#[derive(Clone, Copy)]
pub struct Appearance {
    facade: (Vec3, Pattern),
    roof: (Vec3, Pattern),
}

impl Appearance {
    pub fn new(usage: Usage, material: &str, random: &mut Random) -> Self {
        let (colours, pattern) = match (material, usage) {
            ("brick", Usage::Commercial) => {
                ([[0.62, 0.46, 0.24], [0.5, 0.3, 0.17]], Pattern::Bricks)
            }
            ("brick", _) => ([[0.42, 0.15, 0.09], [0.52, 0.27, 0.15]], Pattern::Bricks),
            ("wood", _) => ([[0.4, 0.09, 0.06], [0.62, 0.45, 0.18]], Pattern::Boards),
            ("stone", _) => ([[0.5, 0.46, 0.38], [0.4, 0.38, 0.36]], Pattern::Panels),
            ("glass", _) => ([[0.3, 0.46, 0.52], [0.24, 0.36, 0.46]], Pattern::Panels),
            ("steel", _) | (_, Usage::Industrial) => {
                ([[0.26, 0.34, 0.42], [0.4, 0.44, 0.42]], Pattern::Ribs)
            }
            (_, Usage::Commercial) => ([[0.6, 0.6, 0.58], [0.42, 0.46, 0.5]], Pattern::Panels),
            (_, Usage::Residential) => ([[0.74, 0.62, 0.4], [0.68, 0.5, 0.42]], Pattern::Plain),
        };
        let roof = match usage {
            Usage::Residential => (Vec3::new(0.3, 0.11, 0.07), Pattern::Boards),
            Usage::Commercial => (Vec3::new(0.15, 0.17, 0.18), Pattern::Panels),
            Usage::Industrial => (Vec3::new(0.28, 0.3, 0.32), Pattern::Ribs),
        };
        Self {
            facade: (
                Vec3::from(colours[0]).lerp(colours[1].into(), random.unit() as f32),
                pattern,
            ),
            roof,
        }
    }

    /// The render materials in the order of `MaterialSlot`. `dirt` is from 0 to 1.
    pub fn materials(&self, dirt: f64) -> Vec<RenderMaterial> {
        let concrete = Vec3::new(0.48, 0.47, 0.45);
        let textured = |name, (tint, pattern): (Vec3, Pattern)| {
            let (image, mean) = texture::cached(pattern, dirt);
            let mut look = RenderMaterial::new(name, (tint * mean).into());
            look.inner_colour = (tint.lerp(concrete, 0.6) * 0.8).into();
            look.pbr.tint = tint.into();
            (look.pbr).set_map(
                TextureSlot::Colour,
                image.map(Texture::Image),
                Mapping::default(),
            );
            look
        };
        let mut glass = RenderMaterial::new("glass", [0.12, 0.2, 0.26]);
        (glass.pbr.opacity, glass.pbr.roughness) = (0.55, 0.1);
        vec![
            textured("facade", self.facade),
            textured("plaster", (Vec3::new(0.74, 0.72, 0.66), Pattern::Plain)),
            textured("concrete", (concrete, Pattern::Plain)),
            textured("roof", self.roof),
            glass,
            textured(
                "rubble",
                (self.facade.0.lerp(concrete, 0.55), Pattern::Gravel),
            ),
            textured("asphalt", (Vec3::splat(0.11), Pattern::Plain)),
            textured("soil", (Vec3::new(0.27, 0.18, 0.11), Pattern::Gravel)),
            textured("metal", (Vec3::new(0.24, 0.27, 0.28), Pattern::Plain)),
        ]
    }
}

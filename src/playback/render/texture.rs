//! The maps of materials, decoded for the ray tracer.

use std::{collections::HashMap, sync::Arc};

use glam::{Vec2, Vec4};
use image::{
    RgbaImage,
    imageops::{sample_bilinear, sample_nearest},
};

use crate::{
    mesh::{Image, Mapping, Texture, TextureSlot, Wrap, linear_of},
    model::RenderMaterial,
};

/// Larger maps are reduced to this many pixels a side, since nothing else filters them.
const MAX_SIDE: u32 = 1024;

pub struct Sampler {
    image: Arc<RgbaImage>,
    mapping: Mapping,
}

/// A map is `None` if its image is not loaded, or cannot be decoded.
pub struct MaterialMaps {
    pub colour: Option<Sampler>,
    pub opacity: Option<Sampler>,
    pub emission: Option<Sampler>,
}

impl MaterialMaps {
    pub fn decode_all(materials: &[RenderMaterial]) -> Vec<Self> {
        let mut decoded = HashMap::new();
        let mut sampler = |material: &RenderMaterial, slot| {
            let map = material.pbr.map(slot)?;
            let Texture::Image(image) = &map.texture else {
                return None;
            };
            Some(Sampler {
                image: decoded
                    .entry(image.name.clone())
                    .or_insert_with(|| decode(image))
                    .clone()?,
                mapping: map.mapping,
            })
        };
        let maps = |material| Self {
            colour: sampler(material, TextureSlot::Colour),
            opacity: sampler(material, TextureSlot::Opacity),
            emission: sampler(material, TextureSlot::Emission),
        };
        materials.iter().map(maps).collect()
    }
}

fn decode(image: &Image) -> Option<Arc<RgbaImage>> {
    let mut whole = image.decode()?;
    if whole.width().max(whole.height()) > MAX_SIDE {
        whole = whole.thumbnail(MAX_SIDE, MAX_SIDE);
    }
    Some(Arc::new(whole.into_rgba8()))
}

impl Sampler {
    /// `uv_of` gives the point's place in a UV set.
    fn texel(&self, uv_of: impl Fn(usize) -> Vec2) -> Vec4 {
        let uv = self.mapping.transformed(uv_of(self.mapping.uv_set.into()));
        let [u, v] = [0, 1].map(|axis| match self.mapping.wrap[axis] {
            Wrap::Repeat => uv[axis].rem_euclid(1.0),
            Wrap::Clamp => uv[axis].clamp(0.0, 1.0),
            Wrap::Mirror => 1.0 - (uv[axis].rem_euclid(2.0) - 1.0).abs(),
        });
        let sample = if self.mapping.is_nearest {
            sample_nearest
        } else {
            sample_bilinear
        };
        let texel = sample(self.image.as_ref(), u, 1.0 - v).map_or([255; 4], |texel| texel.0);
        Vec4::from(texel.map(f32::from)) / 255.0
    }

    /// In linear RGB.
    pub fn colour(&self, uv_of: impl Fn(usize) -> Vec2) -> glam::Vec3A {
        linear_of(self.texel(uv_of).truncate()).into()
    }

    pub fn number(&self, uv_of: impl Fn(usize) -> Vec2) -> f32 {
        self.texel(uv_of)[usize::from(self.mapping.channel).min(3)]
    }
}

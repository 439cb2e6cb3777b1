//! Physically based rendering (PBR) materials: what a source file says about a material beyond its colour.

use std::collections::{BTreeMap, BTreeSet};

use glam::Vec3;
use serde::{Deserialize, Serialize};

use super::{Image, Mapping, Texture, TextureMap, TextureSlot};

/// Each number or colour is a factor on its map. `docs/cache.md` gives the stored form.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PbrMaterial {
    pub roughness: f32,
    pub metallic: f32,
    pub opacity: f32,
    /// The share of light that passes through and is refracted, as by glass.
    pub transmission: f32,
    /// In linear RGB, which may exceed 1.
    pub emission: [f32; 3],
    /// Whether the colour map's alpha is the opacity map.
    pub has_holes: bool,
    /// Where the opacity map is below this, there is a hole. At 0 the map is blended.
    pub alpha_cutoff: f32,
    pub has_vertex_colours: bool,
    /// A factor on the colour map and on vertex colours.
    pub tint: [f32; 3],
    colour_map: Option<Image>,
    normal_map: Option<Image>,
    /// Without a mapping, it has roughness in green and metalness in blue, as in glTF.
    roughness_map: Option<Image>,
    other_maps: BTreeMap<TextureSlot, Image>,
    /// The absolute paths of the textures that were not copied.
    references: BTreeMap<TextureSlot, Option<String>>,
    mappings: BTreeMap<TextureSlot, Mapping>,
}

impl Default for PbrMaterial {
    fn default() -> Self {
        Self {
            roughness: 0.9,
            metallic: 0.0,
            opacity: 1.0,
            transmission: 0.0,
            emission: [0.0; 3],
            has_holes: false,
            alpha_cutoff: 0.5,
            has_vertex_colours: false,
            tint: [1.0; 3],
            colour_map: None,
            normal_map: None,
            roughness_map: None,
            other_maps: BTreeMap::new(),
            references: BTreeMap::new(),
            mappings: BTreeMap::new(),
        }
    }
}

impl PbrMaterial {
    pub fn is_plain(&self) -> bool {
        *self == Self::default()
    }

    pub fn is_see_through(&self) -> bool {
        self.transmission > 0.0 || self.opacity < 1.0 || self.alpha_cutoff == 0.0
    }

    /// Whether `tint` takes the place of the material's plain colour.
    pub fn is_tinted(&self) -> bool {
        self.has_vertex_colours || self.own_map(TextureSlot::Colour).is_some()
    }

    pub fn map(&self, slot: TextureSlot) -> Option<TextureMap> {
        let channel_of = |slot, channel| {
            let mut map: TextureMap = self.own_map(slot)?;
            map.mapping.channel = channel;
            Some(map)
        };
        let is_packed = !self.mappings.contains_key(&TextureSlot::Roughness);
        match slot {
            TextureSlot::Roughness if is_packed => channel_of(slot, 1),
            TextureSlot::Metallic if is_packed && self.own_map(slot).is_none() => {
                channel_of(TextureSlot::Roughness, 2)
            }
            TextureSlot::Opacity if self.has_holes => {
                channel_of(TextureSlot::Colour, Mapping::ALPHA)
            }
            _ => self.own_map(slot),
        }
    }

    fn own_map(&self, slot: TextureSlot) -> Option<TextureMap> {
        let image = match slot {
            TextureSlot::Colour => self.colour_map.as_ref(),
            TextureSlot::Normal => self.normal_map.as_ref(),
            TextureSlot::Roughness => self.roughness_map.as_ref(),
            _ => self.other_maps.get(&slot),
        };
        let reference = || self.references.get(&slot)?.clone().map(Texture::Reference);
        Some(TextureMap {
            texture: image.cloned().map(Texture::Image).or_else(reference)?,
            mapping: self.mappings.get(&slot).copied().unwrap_or_default(),
        })
    }

    /// Without a texture, nothing changes.
    pub fn set_map(&mut self, slot: TextureSlot, texture: Option<Texture>, mapping: Mapping) {
        match (texture, slot) {
            (None, _) => return,
            (Some(Texture::Reference(path)), _) => _ = self.references.insert(slot, Some(path)),
            (Some(Texture::Image(image)), TextureSlot::Colour) => self.colour_map = Some(image),
            (Some(Texture::Image(image)), TextureSlot::Normal) => self.normal_map = Some(image),
            (Some(Texture::Image(image)), TextureSlot::Roughness) => {
                self.roughness_map = Some(image)
            }
            (Some(Texture::Image(image)), _) => _ = self.other_maps.insert(slot, image),
        }
        self.mappings.insert(slot, mapping);
    }

    /// For formats that do not say which channel an opacity map is in: it is alpha, where the picture has that.
    pub fn find_opacity_in_alpha(&mut self) {
        let Some(map) = self.own_map(TextureSlot::Opacity) else {
            return;
        };
        self.has_holes =
            (self.own_map(TextureSlot::Colour)).is_some_and(|own| own.texture == map.texture);
        if matches!(map.texture, Texture::Image(image) if image.has_alpha()) {
            (self.mappings).insert(
                TextureSlot::Opacity,
                map.mapping.with_channel(Mapping::ALPHA),
            );
        }
    }

    pub fn textures(&self) -> impl Iterator<Item = Texture> {
        (TextureSlot::ALL.into_iter()).filter_map(|slot| Some(self.own_map(slot)?.texture))
    }

    /// One warning for each file that these materials refer to, and do not hold.
    pub fn reference_warnings<'a>(all: impl IntoIterator<Item = &'a Self>) -> BTreeSet<String> {
        let warning = |texture| match texture {
            Texture::Image(_) => None,
            Texture::Reference(path) => Some(format!(
                "the texture {path} stays a reference, and is not copied: spalt copies only images \
                 that it can read, from under the model's folder, the scene's, or its `texture_folders`"
            )),
        };
        let textures = all.into_iter().flat_map(Self::textures);
        textures.filter_map(warning).collect()
    }

    pub fn images(&self) -> impl Iterator<Item = &Image> {
        let named = [&self.colour_map, &self.normal_map, &self.roughness_map];
        named.into_iter().flatten().chain(self.other_maps.values())
    }

    pub fn images_mut(&mut self) -> impl Iterator<Item = &mut Image> {
        let named = [
            &mut self.colour_map,
            &mut self.normal_map,
            &mut self.roughness_map,
        ];
        named
            .into_iter()
            .flatten()
            .chain(self.other_maps.values_mut())
    }
}

/// Decodes sRGB (IEC 61966-2-1).
pub fn linear_of(srgb: Vec3) -> Vec3 {
    srgb.map(|own| {
        if own > 0.04045 {
            ((own + 0.055) / 1.055).powf(2.4)
        } else {
            own / 12.92
        }
    })
}

pub fn srgb_of(linear: Vec3) -> Vec3 {
    linear.map(|own| {
        if own > 0.003_130_8 {
            1.055 * own.powf(2.4_f32.recip()) - 0.055
        } else {
            12.92 * own
        }
    })
}

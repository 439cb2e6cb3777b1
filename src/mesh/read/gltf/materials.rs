//! glTF's materials. A faulty value is left at its default, but losing a texture to a stray byte is an error.

use std::collections::HashMap;

use glam::{Vec2, Vec3};
use serde_json::Value;

use super::{
    Document, Parsed,
    accessor::{check_uri, find_uri},
    index_in, items,
};
use crate::{
    base::text::quoted,
    mesh::{
        Image, Mapping, PbrMaterial, SurfaceMaterial, Texture, TextureSlot, Wrap,
        read::{Reading, textures::reference},
        scene::SourceScene,
    },
};

const TRANSMISSION: &str = "KHR_materials_transmission";
const EMISSIVE_STRENGTH: &str = "KHR_materials_emissive_strength";

impl Document<'_> {
    pub(super) fn add_materials(
        &self,
        scene: &mut SourceScene,
        reading: &mut Reading,
    ) -> Parsed<()> {
        let mut loaded = HashMap::new();
        for (index, source) in items(&self.lists["materials"]).iter().enumerate() {
            let name = source["name"]
                .as_str()
                .map_or(format!("material_{index}"), str::to_owned);
            let (factors, extensions) = (&source["pbrMetallicRoughness"], &source["extensions"]);
            let mut pbr = factors_of(source);
            for (slot, info, channel) in [
                (TextureSlot::Colour, &factors["baseColorTexture"], 0),
                (
                    TextureSlot::Roughness,
                    &factors["metallicRoughnessTexture"],
                    1,
                ),
                (
                    TextureSlot::Metallic,
                    &factors["metallicRoughnessTexture"],
                    2,
                ),
                (TextureSlot::Normal, &source["normalTexture"], 0),
                (TextureSlot::Occlusion, &source["occlusionTexture"], 0),
                (TextureSlot::Emission, &source["emissiveTexture"], 0),
                (
                    TextureSlot::Transmission,
                    &extensions[TRANSMISSION]["transmissionTexture"],
                    0,
                ),
            ] {
                let texture = &self.lists["textures"][index_in(&info["index"])];
                let webp = &texture["extensions"]["EXT_texture_webp"]["source"];
                let Some(image) = texture["source"].as_u64().or(webp.as_u64()) else {
                    if !texture.is_null() {
                        reading.note(format!(
                            "a texture of the material {} is in a format that is not read",
                            quoted(&name)
                        ));
                    }
                    continue;
                };
                if let std::collections::hash_map::Entry::Vacant(entry) = loaded.entry(image) {
                    entry.insert(self.image(image as usize, reading)?);
                }
                let sampler = &self.lists["samplers"][index_in(&texture["sampler"])];
                pbr.set_map(
                    slot,
                    loaded[&image].clone(),
                    mapping(info, sampler).with_channel(channel),
                );
            }
            let has_map = pbr.map(TextureSlot::Colour).is_some();
            pbr.has_holes =
                has_map && matches!(source["alphaMode"].as_str(), Some("MASK" | "BLEND"));
            if pbr.has_holes {
                pbr.alpha_cutoff =
                    number(&source["alphaCutoff"], 0.5) * f32::from(source["alphaMode"] == "MASK");
            }
            let used = extensions
                .as_object()
                .into_iter()
                .flat_map(|own| own.keys());
            for lost in
                used.filter(|own| ![TRANSMISSION, EMISSIVE_STRENGTH].contains(&own.as_str()))
            {
                reading.note(format!(
                    "the material extension {} is not carried",
                    quoted(lost)
                ));
            }
            // A factor only tints a texture, so it is not the colour that people see.
            let colour = (!has_map).then_some(pbr.tint);
            scene.add_material(SurfaceMaterial { name, colour, pbr });
        }
        Ok(())
    }

    fn image(&self, index: usize, reading: &mut Reading) -> Parsed<Option<Texture>> {
        let image = &self.lists["images"][index];
        let embedded = |bytes: Option<&[u8]>| Image::validated(bytes?, "").map(Texture::Image);
        let found = match image["uri"].as_str() {
            Some(uri) if !uri.starts_with("data:") => {
                let file = find_uri(uri, reading.path).filter(|file| file.is_file());
                if file.is_none() {
                    check_uri(uri).map_err(|cause| format!("the texture {cause}"))?;
                }
                return Ok(reading.found_texture(uri, file));
            }
            Some(uri) => embedded(self.buffers.load(Some(uri)).ok().as_deref()),
            // A buffer can be any file too.
            None => match self.buffers.file_of_view(index_in(&image["bufferView"])) {
                Some(file) if !reading.folders.contain(&file) => reference(&file),
                _ => embedded(self.buffers.view(index_in(&image["bufferView"]))),
            },
        };
        if found.is_none() {
            reading.note(format!("image {index} cannot be read"));
        }
        Ok(found)
    }
}

fn number(value: &Value, default: f32) -> f32 {
    (value
        .as_f64()
        .map(|own| own as f32)
        .filter(|own| own.is_finite()))
    .unwrap_or(default)
}

fn numbers<const N: usize>(list: &Value, default: f32) -> [f32; N] {
    std::array::from_fn(|index| number(&list[index], default))
}

fn factors_of(source: &Value) -> PbrMaterial {
    let (factors, extensions) = (&source["pbrMetallicRoughness"], &source["extensions"]);
    let share = |value: &Value, default: f32| number(value, default).clamp(0.0, 1.0);
    let [tint @ .., alpha] =
        numbers::<4>(&factors["baseColorFactor"], 1.0).map(|own| own.clamp(0.0, 1.0));
    let strength = number(&extensions[EMISSIVE_STRENGTH]["emissiveStrength"], 1.0).max(0.0);
    let mut pbr = PbrMaterial::default();
    (pbr.tint, pbr.opacity) = (
        tint,
        if source["alphaMode"] == "BLEND" {
            alpha
        } else {
            1.0
        },
    );
    pbr.roughness = share(&factors["roughnessFactor"], 1.0);
    pbr.metallic = share(&factors["metallicFactor"], 1.0);
    pbr.transmission = share(&extensions[TRANSMISSION]["transmissionFactor"], 0.0);
    pbr.emission = (Vec3::from(numbers(&source["emissiveFactor"], 0.0))
        .clamp(Vec3::ZERO, Vec3::ONE)
        * strength)
        .into();
    pbr
}

fn mapping(info: &Value, sampler: &Value) -> Mapping {
    const NEAREST: u64 = 9728;
    let transform = &info["extensions"]["KHR_texture_transform"];
    let wrap = |key: &str| match sampler[key].as_u64() {
        Some(33071) => Wrap::Clamp,
        Some(33648) => Wrap::Mirror,
        _ => Wrap::Repeat,
    };
    let from_top = Mapping {
        uv_set: number(&transform["texCoord"], number(&info["texCoord"], 0.0)) as u8,
        channel: 0,
        scale: Vec2::from(numbers(&transform["scale"], 1.0)),
        rotation: number(&transform["rotation"], 0.0),
        offset: Vec2::from(numbers(&transform["offset"], 0.0)),
        wrap: ["wrapS", "wrapT"].map(wrap),
        is_nearest: sampler["magFilter"] == NEAREST,
        strength: number(&info["scale"], number(&info["strength"], 1.0)),
    };
    from_top.unflipped()
}

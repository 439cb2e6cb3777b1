//! Materials in the forms of OBJ and glTF.

use std::{
    collections::BTreeSet,
    io::{self, Write},
};

use serde_json::{Value, json};

use super::{
    names::UniqueNames,
    packing::{packed, packed_rgb},
};
use crate::{
    mesh::{Mapping, PbrMaterial, TextureMap, TextureSlot, Wrap},
    model::RenderMaterial,
};

/// Unique names for the outer and the inner faces of each material.
pub fn material_names(
    materials: &[RenderMaterial],
    name: fn(&mut UniqueNames, &str) -> String,
) -> Vec<[String; 2]> {
    let mut names = UniqueNames::default();
    let outer = Vec::from_iter(
        materials
            .iter()
            .map(|material| name(&mut names, &material.name)),
    );
    outer
        .into_iter()
        .map(|outer| [outer.clone(), names.distinct(outer + "_inner")])
        .collect()
}

/// Writes an MTL file. If `has_images`, it names the textures, which must lie beside it.
pub fn write_library(
    out: &mut impl Write,
    materials: &[RenderMaterial],
    names: &[[String; 2]],
    has_images: bool,
) -> io::Result<()> {
    for (material, [outer, inner]) in materials.iter().zip(names) {
        let pbr = &material.pbr;
        let is_mapped = has_images && pbr.map(TextureSlot::Colour).is_some();
        let [red, green, blue] = if is_mapped {
            pbr.tint
        } else {
            material.base_colour(false)
        };
        writeln!(out, "\nnewmtl {outer}\nKd {red} {green} {blue}")?;
        write_finish(out, pbr)?;
        for (keyword, slot) in [
            ("map_Kd", TextureSlot::Colour),
            ("map_d", TextureSlot::Opacity),
            ("map_Pr", TextureSlot::Roughness),
            ("map_Pm", TextureSlot::Metallic),
            ("map_Ke", TextureSlot::Emission),
            ("map_Bump", TextureSlot::Normal),
        ] {
            if let Some(TextureMap { texture, mapping }) = pbr.map(slot).filter(|_| has_images) {
                writeln!(
                    out,
                    "{keyword} {}{}",
                    map_options(slot, &mapping),
                    texture.name()
                )?;
            }
        }
        let [red, green, blue] = material.base_colour(true);
        writeln!(out, "\nnewmtl {inner}\nKd {red} {green} {blue}")?;
        write_finish(out, &material.pbr_of(true))?;
    }
    Ok(())
}

/// The options of a map statement, each with a space after it.
fn map_options(slot: TextureSlot, mapping: &Mapping) -> String {
    let (scale, offset) = (mapping.scale, mapping.offset);
    let channel = ["", "g", "b"]
        .get(usize::from(mapping.channel))
        .filter(|own| !own.is_empty());
    let options = [
        (slot == TextureSlot::Normal).then(|| format!("-bm {} ", mapping.strength)),
        mapping.has_transform().then(|| {
            format!(
                "-s {} {} 1 -o {} {} 0 ",
                scale.x, scale.y, offset.x, offset.y
            )
        }),
        (mapping.wrap == [Wrap::Clamp; 2]).then(|| "-clamp on ".into()),
        channel.map(|own| format!("-imfchan {own} ")),
    ];
    options.into_iter().flatten().collect()
}

fn write_finish(out: &mut impl Write, pbr: &PbrMaterial) -> io::Result<()> {
    if !pbr.is_plain() {
        writeln!(
            out,
            "Pr {}\nPm {}\nd {}",
            pbr.roughness, pbr.metallic, pbr.opacity
        )?;
    }
    if let [red, green, blue] = pbr.emission
        && pbr.emission != [0.0; 3]
    {
        writeln!(out, "Ke {red} {green} {blue}")?;
    }
    if pbr.transmission > 0.0 {
        writeln!(
            out,
            "illum 7\nNi {}\nTf {1} {1} {1}",
            RenderMaterial::IOR,
            pbr.transmission
        )?;
    }
    Ok(())
}

/// `texture` gives a map's index in the file, or `None` if glTF cannot hold it. The extensions that are used are added
/// to `extensions`.
pub fn gltf_material(
    material: &RenderMaterial,
    inner: bool,
    extensions: &mut BTreeSet<String>,
    mut texture: impl FnMut(&TextureMap) -> Option<usize>,
) -> Value {
    use TextureSlot::*;
    const TRANSMISSION: &str = "KHR_materials_transmission";
    let pbr = material.pbr_of(inner);
    let mut extension = |name: &str| {
        extensions.insert(name.to_owned());
        name.to_owned()
    };
    let [red, green, blue] = material
        .colour_factor(inner)
        .map(|value| value.clamp(0.0, 1.0));
    let mut json = json!({
        "name": format!("{}{}", material.name, if inner { "_inner" } else { "" }),
        "pbrMetallicRoughness": {
            "baseColorFactor": [red, green, blue, pbr.opacity],
            "metallicFactor": pbr.metallic,
            "roughnessFactor": pbr.roughness,
        },
    });
    if pbr.transmission > 0.0 {
        json["extensions"][extension(TRANSMISSION)] =
            json!({ "transmissionFactor": pbr.transmission });
    }
    if pbr.emission != [0.0; 3] {
        let strength = pbr.emission.into_iter().fold(1.0, f32::max);
        json["emissiveFactor"] = json!(pbr.emission.map(|own| own / strength));
        if strength > 1.0 {
            json["extensions"][extension("KHR_materials_emissive_strength")] =
                json!({ "emissiveStrength": strength });
        }
    }
    let in_red = |slot| packed([pbr.map(slot), None, None, None]);
    let packed_factors = packed([None, pbr.map(Roughness), pbr.map(Metallic), None]);
    let maps: [(&[&str], _, _); 6] = [
        (
            &["pbrMetallicRoughness", "baseColorTexture"],
            packed_rgb(pbr.map(Colour), pbr.map(Opacity)),
            None,
        ),
        (
            &["pbrMetallicRoughness", "metallicRoughnessTexture"],
            packed_factors,
            None,
        ),
        (
            &["normalTexture"],
            packed_rgb(pbr.map(Normal), None),
            Some("scale"),
        ),
        (&["occlusionTexture"], in_red(Occlusion), Some("strength")),
        (
            &["emissiveTexture"],
            packed_rgb(pbr.map(Emission), None),
            None,
        ),
        (
            &["extensions", TRANSMISSION, "transmissionTexture"],
            in_red(Transmission).filter(|_| pbr.transmission > 0.0),
            None,
        ),
    ];
    for (keys, map, strength) in maps {
        let Some((index, mapping)) =
            map.and_then(|map| Some((texture(&map)?, map.mapping.flipped())))
        else {
            continue;
        };
        let info = keys.iter().fold(&mut json, |own, key| &mut own[key]);
        *info = json!({ "index": index, "texCoord": mapping.uv_set.min(crate::mesh::Primvars::MAX_COLUMNS as u8) });
        strength
            .into_iter()
            .for_each(|key| info[key] = json!(mapping.strength));
        if mapping.has_transform() {
            info["extensions"][extension("KHR_texture_transform")] = json!({ "scale": mapping.scale, "rotation": mapping.rotation, "offset": mapping.offset });
        }
    }
    if pbr.opacity < 1.0 || pbr.map(Opacity).is_some() {
        let is_masked = pbr.opacity == 1.0 && pbr.alpha_cutoff > 0.0;
        json["alphaMode"] = json!(if is_masked { "MASK" } else { "BLEND" });
        json["doubleSided"] = json!(true);
        if is_masked {
            json["alphaCutoff"] = json!(pbr.alpha_cutoff);
        }
    }
    json
}

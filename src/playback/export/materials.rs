//! Materials in the forms of OBJ and glTF.

use std::io::{self, Write};

use serde_json::{Value, json};

use super::names::UniqueNames;
use crate::{
    mesh::{PbrMaterial, Texture, TextureSlot},
    model::RenderMaterial,
};

/// The glTF extension for glass.
pub const TRANSMISSION: &str = "KHR_materials_transmission";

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
        let colour_map = pbr.texture(TextureSlot::Colour).filter(|_| has_images);
        let [red, green, blue] = colour_map
            .as_ref()
            .map_or(material.base_colour(false), |_| pbr.tint);
        writeln!(out, "\nnewmtl {outer}\nKd {red} {green} {blue}")?;
        write_finish(out, pbr)?;
        let normal_map = pbr.texture(TextureSlot::Normal).filter(|_| has_images);
        for (keyword, image) in [
            ("map_Kd", colour_map.clone()),
            ("map_d", colour_map.filter(|_| pbr.has_holes)),
            ("map_Bump -bm 1", normal_map),
        ] {
            image.map_or(Ok(()), |image| writeln!(out, "{keyword} {}", image.name()))?;
        }
        let [red, green, blue] = material.base_colour(true);
        writeln!(out, "\nnewmtl {inner}\nKd {red} {green} {blue}")?;
        write_finish(out, &material.pbr_of(true))?;
    }
    Ok(())
}

fn write_finish(out: &mut impl Write, pbr: &PbrMaterial) -> io::Result<()> {
    if !pbr.is_plain() {
        writeln!(
            out,
            "Pr {}\nPm {}\nd {}",
            pbr.roughness, pbr.metallic, pbr.opacity
        )?;
    }
    if pbr.transmission > 0.0 {
        writeln!(
            out,
            "Ni {}\nTf {1} {1} {1}",
            RenderMaterial::IOR,
            pbr.transmission
        )?;
    }
    Ok(())
}

/// `texture` gives a texture's index in the file, or `None` if glTF cannot hold it.
pub fn gltf_material(
    material: &RenderMaterial,
    inner: bool,
    mut texture: impl FnMut(Texture) -> Option<usize>,
) -> Value {
    let maps = [
        TextureSlot::Colour,
        TextureSlot::Roughness,
        TextureSlot::Normal,
    ]
    .map(|map| {
        let own = material.pbr.texture(map).filter(|_| !inner)?;
        Some(json!({ "index": texture(own)? }))
    });
    let pbr = material.pbr_of(inner);
    let [red, green, blue] = if maps[0].is_some() {
        pbr.tint
    } else {
        material.base_colour(inner)
    }
    .map(|value| value.clamp(0.0, 1.0));
    let mut json = json!({
        "name": format!("{}{}", material.name, if inner { "_inner" } else { "" }),
        "pbrMetallicRoughness": {
            "baseColorFactor": [red, green, blue, pbr.opacity],
            "metallicFactor": pbr.metallic,
            "roughnessFactor": pbr.roughness,
        },
    });
    let [colour, roughness, normal] = maps;
    for (key, map) in [
        ("baseColorTexture", colour),
        ("metallicRoughnessTexture", roughness),
    ] {
        map.into_iter()
            .for_each(|map| json["pbrMetallicRoughness"][key] = map);
    }
    normal
        .into_iter()
        .for_each(|map| json["normalTexture"] = map);
    if pbr.transmission > 0.0 {
        json["extensions"][TRANSMISSION] = json!({ "transmissionFactor": pbr.transmission });
    }
    if pbr.opacity < 1.0 || pbr.has_holes {
        json["alphaMode"] = json!(if pbr.opacity < 1.0 { "BLEND" } else { "MASK" });
        json["doubleSided"] = json!(true);
    }
    json
}

//! `UsdPreviewSurface` materials, with their textures.

use std::{
    collections::{BTreeMap, BTreeSet},
    io,
};

use glam::{Vec3, Vec4};

use super::{
    ROOT,
    points::role,
    value::{Attribute, Content, Layer, Metadata, StringType, Value},
};
use crate::{
    base::error::Result,
    mesh::{PbrMaterial, Texture, TextureMap, TextureSlot, Wrap},
    model::RenderMaterial,
    playback::export::{
        Playback, file_set::FileSet, materials::material_names, names::UniqueNames,
    },
    playback::render_geometry::RenderGeometry,
};

pub struct Materials {
    /// The shot's materials, followed by one per emitter.
    materials: Vec<RenderMaterial>,
    names: Vec<[String; 2]>,
    /// Whether each material's outer and inner faces are used.
    is_used: Vec<[bool; 2]>,
    /// The path of each texture, by its name.
    images: BTreeMap<String, String>,
}

/// The metadata that a prim with a material binding needs.
pub fn material_binding_api() -> Metadata<'static> {
    vec![("apiSchemas", Value::Prepended("MaterialBindingAPI"))]
}

/// The primvar of a UV set.
pub fn uv_name(set: usize) -> String {
    if set == 0 {
        "st".into()
    } else {
        format!("st{set}")
    }
}

impl Materials {
    pub fn new(
        playback: &Playback,
        geometry: &RenderGeometry,
        file_set: &mut FileSet,
    ) -> Result<Self> {
        let header = &playback.shot.header;
        let mut materials = header.materials.clone();
        materials.extend(header.extras.emitters.iter().map(|emitter| {
            let mut own = RenderMaterial::new(&emitter.name, emitter.colour);
            own.pbr.opacity = emitter.opacity;
            own
        }));
        let (mut is_used, mut images) = (vec![[false; 2]; materials.len()], BTreeMap::new());
        for triangle in playback
            .pieces
            .iter()
            .flat_map(|&id| &geometry.surfaces[id].triangles)
        {
            is_used[triangle.material as usize][usize::from(triangle.inner)] = true;
        }
        (geometry.bars.curves.iter()).for_each(|curve| is_used[curve.material as usize][0] = true);
        playback
            .emitters
            .iter()
            .for_each(|emitter| is_used[header.materials.len() + emitter][0] = true);
        for texture in materials
            .iter()
            .zip(&is_used)
            .filter(|entry| entry.1[0])
            .flat_map(|entry| entry.0.pbr.textures())
        {
            let path = match &texture {
                Texture::Image(image) => file_set.add_image(image)?,
                Texture::Reference(path) => path.clone(),
            };
            images.insert(texture.name().to_owned(), path);
        }
        Ok(Self {
            names: material_names(&materials, UniqueNames::identifier),
            materials,
            is_used,
            images,
        })
    }

    pub fn name(&self, material_id: u32, inner: bool) -> &str {
        &self.names[material_id as usize][usize::from(inner)]
    }

    fn path(&self, material_id: u32, inner: bool) -> String {
        format!("/{ROOT}/materials/{}", self.name(material_id, inner))
    }

    pub fn bind(&self, layer: &mut dyn Layer, material_id: u32, inner: bool) -> io::Result<()> {
        layer.relationship("material:binding", &self.path(material_id, inner))
    }

    /// Also names the material for the add-on, since Blender binds none to points and curves.
    pub fn bind_with_name(&self, layer: &mut dyn Layer, material_id: u32) -> io::Result<()> {
        self.bind(layer, material_id, false)?;
        let name = Value::text(self.name(material_id, false));
        layer.attribute(Attribute::with_default(
            "userProperties:spalt_material",
            "string",
            name,
        ))
    }

    pub fn write(&self, layer: &mut dyn Layer) -> io::Result<()> {
        layer.open("materials", Some("Scope"), Vec::new())?;
        for (material_id, inner) in (0..self.materials.len() as u32)
            .flat_map(|material_id| [(material_id, false), (material_id, true)])
        {
            if self.is_used[material_id as usize][usize::from(inner)] {
                self.write_one(layer, material_id, inner)?;
            }
        }
        layer.close()
    }

    fn write_one(&self, layer: &mut dyn Layer, material_id: u32, inner: bool) -> io::Result<()> {
        let (path, own) = (
            self.path(material_id, inner),
            &self.materials[material_id as usize],
        );
        let pbr = own.pbr_of(inner);
        layer.open(self.name(material_id, inner), Some("Material"), Vec::new())?;
        layer.attribute(Attribute::new(
            "outputs:surface",
            "token",
            Content::Connected(format!("{path}/surface.outputs:surface")),
        ))?;
        let factors = [
            (
                "diffuseColor",
                TextureSlot::Colour,
                "color3f",
                Vec3::from(own.colour_factor(inner)),
            ),
            (
                "roughness",
                TextureSlot::Roughness,
                "float",
                Vec3::splat(pbr.roughness),
            ),
            (
                "metallic",
                TextureSlot::Metallic,
                "float",
                Vec3::splat(pbr.metallic),
            ),
            (
                "opacity",
                TextureSlot::Opacity,
                "float",
                Vec3::splat(pbr.opacity * (1.0 - pbr.transmission)),
            ),
            (
                "emissiveColor",
                TextureSlot::Emission,
                "color3f",
                Vec3::from(pbr.emission),
            ),
            ("occlusion", TextureSlot::Occlusion, "float", Vec3::ONE),
            ("normal", TextureSlot::Normal, "normal3f", Vec3::Z),
        ];
        if pbr.transmission > 0.0 {
            layer.attribute(role("glass"))?;
        }
        let mut inputs = surface_settings(&pbr);
        for (name, slot, kind, factor) in factors {
            let content = match pbr.map(slot) {
                Some(map) => self.write_texture(layer, (&path, name), (slot, &map), factor)?,
                None if slot == TextureSlot::Colour && pbr.has_vertex_colours => write_reader(
                    layer,
                    &path,
                    "displayColor",
                    "float3",
                    Some(Vec3::from(own.colour)),
                )?,
                None if matches!(slot, TextureSlot::Occlusion | TextureSlot::Normal) => continue,
                None if kind == "float" => Content::Default(Value::number(factor.x)),
                None => Content::Default(Value::number(factor)),
            };
            inputs.push(Attribute::new(&format!("inputs:{name}"), kind, content));
        }
        shader(
            layer,
            "surface",
            "UsdPreviewSurface",
            inputs,
            &[("surface", "token")],
        )?;
        let sets = TextureSlot::ALL
            .iter()
            .filter_map(|&slot| Some(pbr.map(slot)?.mapping.uv_set));
        for set in BTreeSet::from_iter(sets) {
            write_reader(layer, &path, &uv_name(set.into()), "float2", None)?;
        }
        layer.close()
    }

    /// Writes the shaders for one input of the material at `path`, and returns the connection to them.
    fn write_texture(
        &self,
        layer: &mut dyn Layer,
        (path, name): (&str, &str),
        (slot, TextureMap { texture, mapping }): (TextureSlot, &TextureMap),
        factor: Vec3,
    ) -> io::Result<Content<'static>> {
        let mut uvs = format!("{path}/{}.outputs:result", uv_name(mapping.uv_set.into()));
        if mapping.has_transform() {
            let inputs = vec![
                Attribute::new("inputs:in", "float2", Content::Connected(uvs)),
                Attribute::with_default("inputs:scale", "float2", Value::number(mapping.scale)),
                Attribute::with_default(
                    "inputs:rotation",
                    "float",
                    Value::number(mapping.rotation.to_degrees()),
                ),
                Attribute::with_default(
                    "inputs:translation",
                    "float2",
                    Value::number(mapping.offset),
                ),
            ];
            shader(
                layer,
                &format!("{name}_transform"),
                "UsdTransform2d",
                inputs,
                &[("result", "float2")],
            )?;
            uvs = format!("{path}/{name}_transform.outputs:result");
        }
        let (strength, channel) = (
            mapping.strength,
            ["r", "g", "b", "a"][usize::from(mapping.channel).min(3)],
        );
        let tilt = Vec3::new(strength, strength, 1.0);
        let (space, scale, bias, output) = match slot {
            TextureSlot::Colour | TextureSlot::Emission => {
                ("sRGB", factor.extend(1.0), Vec4::ZERO, ("rgb", "float3"))
            }
            TextureSlot::Normal => (
                "raw",
                (2.0 * tilt).extend(1.0),
                -tilt.extend(0.0),
                ("rgb", "float3"),
            ),
            _ => (
                "raw",
                Vec4::splat(factor.x * strength),
                Vec4::splat(1.0 - strength),
                (channel, "float"),
            ),
        };
        let file = Value::String(StringType::Asset, self.images[texture.name()].clone());
        let mut inputs = vec![
            Attribute::with_default("inputs:file", "asset", file),
            Attribute::new("inputs:st", "float2", Content::Connected(uvs)),
            Attribute::with_default("inputs:scale", "float4", Value::number(scale)),
            Attribute::with_default("inputs:bias", "float4", Value::number(bias)),
        ];
        let [s, t] = mapping.wrap.map(|own| match own {
            Wrap::Repeat => "repeat",
            Wrap::Clamp => "clamp",
            Wrap::Mirror => "mirror",
        });
        let tokens = [
            ("inputs:sourceColorSpace", space),
            ("inputs:wrapS", s),
            ("inputs:wrapT", t),
        ];
        inputs.extend(
            tokens.map(|(name, token)| Attribute::with_default(name, "token", Value::token(token))),
        );
        shader(layer, name, "UsdUVTexture", inputs, &[output])?;
        Ok(Content::Connected(format!(
            "{path}/{name}.outputs:{}",
            output.0
        )))
    }
}

/// The inputs of a surface that take no maps.
fn surface_settings(pbr: &PbrMaterial) -> Vec<Attribute<'static>> {
    let settings = [
        (pbr.transmission > 0.0).then_some(("inputs:ior", RenderMaterial::IOR)),
        (pbr.map(TextureSlot::Opacity)).map(|_| ("inputs:opacityThreshold", pbr.alpha_cutoff)),
    ];
    let attribute = |(name, value)| Attribute::with_default(name, "float", Value::number(value));
    settings.into_iter().flatten().map(attribute).collect()
}

/// Writes a shader that reads a primvar, and has its name. Returns the connection to it.
fn write_reader(
    layer: &mut dyn Layer,
    path: &str,
    name: &str,
    kind: &'static str,
    fallback: Option<Vec3>,
) -> io::Result<Content<'static>> {
    let mut inputs = vec![Attribute::with_default(
        "inputs:varname",
        "string",
        Value::text(name),
    )];
    inputs.extend(
        fallback.map(|own| Attribute::with_default("inputs:fallback", kind, Value::number(own))),
    );
    shader(
        layer,
        name,
        &format!("UsdPrimvarReader_{kind}"),
        inputs,
        &[("result", kind)],
    )?;
    Ok(Content::Connected(format!("{path}/{name}.outputs:result")))
}

fn shader(
    layer: &mut dyn Layer,
    name: &str,
    id: &str,
    inputs: Vec<Attribute>,
    outputs: &[(&str, &'static str)],
) -> io::Result<()> {
    layer.open(name, Some("Shader"), Vec::new())?;
    layer.attribute(Attribute::uniform_token("info:id", id))?;
    let outputs = outputs
        .iter()
        .map(|(name, kind)| Attribute::new(&format!("outputs:{name}"), kind, Content::Declared));
    inputs
        .into_iter()
        .chain(outputs)
        .try_for_each(|attribute| layer.attribute(attribute))?;
    layer.close()
}

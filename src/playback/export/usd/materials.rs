//! `UsdPreviewSurface` materials, with their textures.

use std::{collections::BTreeMap, io};

use glam::{Vec3, Vec4};

use super::{
    ROOT,
    points::role,
    value::{Attribute, Content, Layer, Metadata, StringType, Value},
};
use crate::{
    base::error::Result,
    mesh::{PbrMaterial, Texture, TextureSlot},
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

impl Materials {
    pub fn new(
        playback: &Playback,
        geometry: &RenderGeometry,
        file_set: &mut FileSet,
    ) -> Result<Self> {
        let header = &playback.shot.header;
        let mut materials = header.materials.clone();
        materials.extend(header.extras.emitters.iter().map(|emitter| RenderMaterial {
            pbr: PbrMaterial {
                opacity: emitter.opacity,
                ..PbrMaterial::default()
            },
            ..RenderMaterial::new(&emitter.name, emitter.colour)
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
        let input = |name: &str,
                     kind,
                     image: Option<&Texture>,
                     (shader, output): (&str, &str),
                     value: Value<'static>| {
            let content = image.map_or(Content::Default(value), |_| {
                Content::Connected(format!("{path}/{shader}.outputs:{output}"))
            });
            Attribute::new(&format!("inputs:{name}"), kind, content)
        };
        let textures = [
            TextureSlot::Colour,
            TextureSlot::Roughness,
            TextureSlot::Normal,
        ]
        .map(|map| pbr.texture(map));
        let [colour, packed, normal] = textures.each_ref().map(Option::as_ref);
        let mut inputs = vec![
            input(
                "diffuseColor",
                "color3f",
                colour,
                ("colour", "rgb"),
                Value::number(Vec3::from(own.base_colour(inner))),
            ),
            input(
                "roughness",
                "float",
                packed,
                ("roughness", "g"),
                Value::number(pbr.roughness),
            ),
            input(
                "metallic",
                "float",
                packed,
                ("roughness", "b"),
                Value::number(pbr.metallic),
            ),
            input(
                "opacity",
                "float",
                colour.filter(|_| pbr.has_holes),
                ("colour", "a"),
                Value::number(pbr.opacity * (1.0 - pbr.transmission)),
            ),
        ];
        if pbr.transmission > 0.0 {
            inputs.push(Attribute::with_default(
                "inputs:ior",
                "float",
                Value::number(RenderMaterial::IOR),
            ));
            layer.attribute(role("glass"))?;
        }
        inputs.extend(normal.map(|map| {
            input(
                "normal",
                "normal3f",
                Some(map),
                ("normal", "rgb"),
                Value::number(Vec3::Z),
            )
        }));
        shader(
            layer,
            "surface",
            "UsdPreviewSurface",
            inputs,
            &[("surface", "token")],
        )?;
        let maps = [
            (
                "colour",
                colour,
                "sRGB",
                Vec3::from(pbr.tint).extend(pbr.opacity),
                Vec4::ZERO,
            ),
            (
                "roughness",
                packed,
                "raw",
                Vec4::new(1.0, pbr.roughness, pbr.metallic, 1.0),
                Vec4::ZERO,
            ),
            (
                "normal",
                normal,
                "raw",
                Vec4::new(2.0, 2.0, 2.0, 1.0),
                Vec3::NEG_ONE.extend(0.0),
            ),
        ];
        for (name, image, space, scale, bias) in maps {
            let Some(image) = image else { continue };
            let mut inputs = vec![
                Attribute::with_default(
                    "inputs:file",
                    "asset",
                    Value::String(StringType::Asset, self.images[image.name()].clone()),
                ),
                Attribute::new(
                    "inputs:st",
                    "float2",
                    Content::Connected(format!("{path}/uv.outputs:result")),
                ),
                Attribute::with_default("inputs:scale", "float4", Value::number(scale)),
                Attribute::with_default("inputs:bias", "float4", Value::number(bias)),
            ];
            let tokens = [
                ("inputs:sourceColorSpace", space),
                ("inputs:wrapS", "repeat"),
                ("inputs:wrapT", "repeat"),
            ];
            inputs.extend(
                tokens.map(|(name, token)| {
                    Attribute::with_default(name, "token", Value::token(token))
                }),
            );
            shader(
                layer,
                name,
                "UsdUVTexture",
                inputs,
                &[
                    ("rgb", "float3"),
                    ("g", "float"),
                    ("b", "float"),
                    ("a", "float"),
                ],
            )?;
        }
        if pbr.textures().next().is_some() {
            let inputs = vec![Attribute::with_default(
                "inputs:varname",
                "string",
                Value::text("st"),
            )];
            shader(
                layer,
                "uv",
                "UsdPrimvarReader_float2",
                inputs,
                &[("result", "float2")],
            )?;
        }
        layer.close()
    }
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

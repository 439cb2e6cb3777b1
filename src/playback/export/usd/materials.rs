//! Preview surfaces, with their textures.

use std::{collections::BTreeMap, io};

use glam::{Vec3, Vec4};

use super::{
    ROOT,
    value::{Attribute, Content, Layer, Metadata, Value, Wording},
};
use crate::{
    base::error::Result,
    mesh::{Finish, Map, Surface, Texture},
    model::Look,
    playback::export::{Playback, bundle::Bundle, materials::material_names, names::Names},
};

pub struct Materials {
    /// The shot's, and then one for each emitter.
    looks: Vec<Look>,
    names: Vec<[String; 2]>,
    /// As `names`.
    is_used: Vec<[bool; 2]>,
    /// The pictures' paths, by their names.
    images: BTreeMap<String, String>,
}

/// What a prim with a material needs.
pub fn bound() -> Metadata<'static> {
    vec![("apiSchemas", Value::Prepended("MaterialBindingAPI"))]
}

impl Materials {
    pub fn new(playback: &Playback, surfaces: &[Surface], bundle: &mut Bundle) -> Result<Self> {
        let header = &playback.shot.header;
        let mut looks = header.materials.clone();
        looks.extend(header.staging.emitters.iter().map(|emitter| Look {
            finish: Finish {
                opacity: emitter.opacity,
                ..Finish::default()
            },
            ..Look::new(&emitter.name, emitter.colour)
        }));
        let (mut is_used, mut images) = (vec![[false; 2]; looks.len()], BTreeMap::new());
        for triangle in playback
            .pieces
            .iter()
            .flat_map(|&id| &surfaces[id as usize].triangles)
        {
            is_used[triangle.material as usize][usize::from(triangle.inner)] = true;
        }
        playback
            .emitters
            .iter()
            .for_each(|emitter| is_used[header.materials.len() + emitter][0] = true);
        for texture in looks
            .iter()
            .zip(&is_used)
            .filter(|entry| entry.1[0])
            .flat_map(|entry| entry.0.finish.textures())
        {
            let path = match &texture {
                Texture::Image(image) => bundle.add_image(image)?,
                Texture::Reference(path) => path.clone(),
            };
            images.insert(texture.name().to_owned(), path);
        }
        Ok(Self {
            names: material_names(&looks, Names::identifier),
            looks,
            is_used,
            images,
        })
    }

    pub fn name(&self, look: u32, inner: bool) -> &str {
        &self.names[look as usize][usize::from(inner)]
    }

    fn path(&self, look: u32, inner: bool) -> String {
        format!("/{ROOT}/materials/{}", self.name(look, inner))
    }

    pub fn bind(&self, layer: &mut dyn Layer, look: u32, inner: bool) -> io::Result<()> {
        layer.relationship("material:binding", &self.path(look, inner))
    }

    pub fn write(&self, layer: &mut dyn Layer) -> io::Result<()> {
        layer.open("materials", Some("Scope"), Vec::new())?;
        for (look, inner) in
            (0..self.looks.len() as u32).flat_map(|look| [(look, false), (look, true)])
        {
            if self.is_used[look as usize][usize::from(inner)] {
                self.write_one(layer, look, inner)?;
            }
        }
        layer.close()
    }

    fn write_one(&self, layer: &mut dyn Layer, look: u32, inner: bool) -> io::Result<()> {
        let (path, own) = (self.path(look, inner), &self.looks[look as usize]);
        let finish = if inner {
            &Finish::default()
        } else {
            &own.finish
        };
        layer.open(self.name(look, inner), Some("Material"), Vec::new())?;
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
            let content = image.map_or(Content::Fixed(value), |_| {
                Content::Connected(format!("{path}/{shader}.outputs:{output}"))
            });
            Attribute::new(&format!("inputs:{name}"), kind, content)
        };
        let textures = [Map::Colour, Map::Roughness, Map::Normal].map(|map| finish.texture(map));
        let [colour, packed, normal] = textures.each_ref().map(Option::as_ref);
        let mut inputs = vec![
            input(
                "diffuseColor",
                "color3f",
                colour,
                ("colour", "rgb"),
                Value::number(Vec3::from(own.colour_of(inner))),
            ),
            input(
                "roughness",
                "float",
                packed,
                ("roughness", "g"),
                Value::number(finish.roughness),
            ),
            input(
                "metallic",
                "float",
                packed,
                ("roughness", "b"),
                Value::number(finish.metallic),
            ),
            input(
                "opacity",
                "float",
                colour.filter(|_| finish.has_holes),
                ("colour", "a"),
                Value::number(finish.opacity),
            ),
        ];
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
                Vec3::from(finish.tint).extend(finish.opacity),
                Vec4::ZERO,
            ),
            (
                "roughness",
                packed,
                "raw",
                Vec4::new(1.0, finish.roughness, finish.metallic, 1.0),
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
                Attribute::fixed(
                    "inputs:file",
                    "asset",
                    Value::Word(Wording::Asset, self.images[image.name()].clone()),
                ),
                Attribute::new(
                    "inputs:st",
                    "float2",
                    Content::Connected(format!("{path}/uv.outputs:result")),
                ),
                Attribute::fixed("inputs:scale", "float4", Value::number(scale)),
                Attribute::fixed("inputs:bias", "float4", Value::number(bias)),
            ];
            let tokens = [
                ("inputs:sourceColorSpace", space),
                ("inputs:wrapS", "repeat"),
                ("inputs:wrapT", "repeat"),
            ];
            inputs.extend(
                tokens.map(|(name, token)| Attribute::fixed(name, "token", Value::token(token))),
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
        if finish.textures().next().is_some() {
            let inputs = vec![Attribute::fixed(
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

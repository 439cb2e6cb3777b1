//! `UsdPreviewSurface` networks.

use glam::{Vec2, Vec3, Vec4};
use openusd::{
    ar::{self, ResolvedPath, Resolver},
    sdf::{self, Value},
    usd::Prim,
};

use super::{
    Importer, Parsed,
    values::{self, described},
};
use crate::{
    base::{
        paths::{extension, folder_of},
        text::quoted,
    },
    mesh::{
        Image, Mapping, SurfaceMaterial, Texture, TextureSlot, Wrap, read::textures::find_file,
    },
};

/// The most connections that are followed from one input, since they may form a cycle.
const MAX_CONNECTIONS: usize = 32;

/// Where an input gets its value.
enum Source {
    Value(Option<Value>),
    /// A shader's id, the shader and the name of its output.
    Output(String, Prim, String),
}

impl Importer<'_, '_> {
    /// `uv_sets` has the names of those of the prim's mesh.
    pub(super) fn bound_material(
        &mut self,
        prim: &Prim,
        uv_sets: &[String],
    ) -> Parsed<Option<u32>> {
        let Some(path) = self.binding(prim)? else {
            return Ok(None);
        };
        let key = (path, uv_sets.to_vec());
        if !self.materials.contains_key(&key) {
            let material = self.material(&self.stage.prim(key.0.clone()), uv_sets)?;
            self.materials
                .insert(key.clone(), self.scene.add_material(material));
        }
        Ok(Some(self.materials[&key]))
    }

    fn source(&self, prim: &Prim, name: &str) -> Parsed<Source> {
        let (mut prim, mut name) = (prim.clone(), name.to_owned());
        for _ in 0..MAX_CONNECTIONS {
            let connections = prim
                .attribute(name.as_str())
                .connections()
                .map_err(described)?;
            let Some((path, property)) = connections.first().and_then(sdf::Path::split_property)
            else {
                break;
            };
            (prim, name) = (self.stage.prim(path), property.to_owned());
            let id = self.values(&prim).text("info:id")?;
            if let Some(output) = name.strip_prefix("outputs:").filter(|_| !id.is_empty()) {
                return Ok(Source::Output(id, prim, output.to_owned()));
            }
        }
        Ok(Source::Value(self.values(&prim).get(&name)?))
    }

    fn input(&self, shader: &Prim, name: &str) -> Parsed<Option<Value>> {
        Ok(match self.source(shader, &format!("inputs:{name}"))? {
            Source::Value(value) => value,
            Source::Output(..) => None,
        })
    }

    /// A number fills all components.
    fn vector_input(&self, shader: &Prim, name: &str, default: f32) -> Parsed<Vec4> {
        let own = self
            .input(shader, name)?
            .map(values::numbers)
            .unwrap_or_default();
        let component = |axis: usize| own.get(axis).or(own.first()).map(|&own| own as f32);
        Ok(std::array::from_fn(|axis| {
            component(axis)
                .filter(|own| own.is_finite())
                .unwrap_or(default)
        })
        .into())
    }

    fn material(&mut self, prim: &Prim, uv_sets: &[String]) -> Parsed<SurfaceMaterial> {
        let mut material = SurfaceMaterial {
            name: prim.path().name().unwrap_or_default().to_owned(),
            ..SurfaceMaterial::default()
        };
        let lost = |what: &str| {
            format!(
                "{what} of the material {} is not carried",
                quoted(&material.name)
            )
        };
        let shader = match self.source(prim, "outputs:surface")? {
            Source::Output(id, shader, _) if id == "UsdPreviewSurface" => shader,
            _ => {
                self.reading
                    .note(lost("the shader") + ", since it is no UsdPreviewSurface");
                return Ok(material);
            }
        };
        let (pbr, mut factors) = (&mut material.pbr, Vec::new());
        for (name, slot, default) in [
            ("diffuseColor", TextureSlot::Colour, 0.18),
            ("emissiveColor", TextureSlot::Emission, 0.0),
            ("roughness", TextureSlot::Roughness, 0.5),
            ("metallic", TextureSlot::Metallic, 0.0),
            ("opacity", TextureSlot::Opacity, 1.0),
            ("normal", TextureSlot::Normal, 0.0),
            ("occlusion", TextureSlot::Occlusion, 1.0),
        ] {
            factors.push(match self.source(&shader, &format!("inputs:{name}"))? {
                Source::Output(id, texture, output) if id == "UsdUVTexture" => {
                    let channel = ["r", "g", "b", "a"].iter().position(|own| *own == output);
                    let scale = self.vector_input(&texture, "scale", 1.0)?;
                    let mapping = Mapping {
                        channel: channel.unwrap_or(0) as u8,
                        strength: if slot == TextureSlot::Normal && scale.z == 2.0 {
                            0.5 * scale.x
                        } else {
                            1.0
                        },
                        ..self.mapping(&texture, uv_sets)?
                    };
                    pbr.set_map(slot, self.texture(&texture)?, mapping);
                    match pbr.map(slot) {
                        Some(_) => channel.map_or(scale, |own| Vec4::splat(scale[own])),
                        None => Vec4::splat(default),
                    }
                }
                Source::Output(id, ..)
                    if id.starts_with("UsdPrimvarReader") && slot == TextureSlot::Colour =>
                {
                    pbr.has_vertex_colours = true;
                    Vec4::ONE
                }
                Source::Output(..) => {
                    self.reading.note(lost(&format!("`{name}`")));
                    Vec4::splat(default)
                }
                Source::Value(_) => self.vector_input(&shader, name, default)?,
            });
        }
        pbr.tint = factors[0].truncate().clamp(Vec3::ZERO, Vec3::ONE).into();
        pbr.emission = factors[1].truncate().max(Vec3::ZERO).into();
        [pbr.roughness, pbr.metallic, pbr.opacity] =
            [2, 3, 4].map(|own| factors[own].x.clamp(0.0, 1.0));
        if pbr.map(TextureSlot::Opacity).is_some() {
            pbr.alpha_cutoff = self.vector_input(&shader, "opacityThreshold", 0.0)?.x;
        } else if pbr.opacity == 0.0 {
            // A preview surface without opacity is glass, which still reflects.
            (pbr.opacity, pbr.transmission) = (1.0, 1.0);
        }
        for name in ["clearcoat", "displacement"] {
            let is_connected = matches!(
                self.source(&shader, &format!("inputs:{name}"))?,
                Source::Output(..)
            );
            if is_connected || self.vector_input(&shader, name, 0.0)?.x != 0.0 {
                self.reading.note(lost(&format!("`{name}`")));
            }
        }
        material.colour = (!pbr.is_tinted()).then_some(pbr.tint);
        Ok(material)
    }

    fn mapping(&self, texture: &Prim, uv_sets: &[String]) -> Parsed<Mapping> {
        let text = |shader: &Prim, name| {
            Parsed::Ok(
                self.input(shader, name)?
                    .and_then(values::text)
                    .unwrap_or_default(),
            )
        };
        let wrap = |name| {
            Parsed::Ok(match text(texture, name)?.as_str() {
                "clamp" | "black" => Wrap::Clamp,
                "mirror" => Wrap::Mirror,
                _ => Wrap::Repeat,
            })
        };
        let mut mapping = Mapping {
            wrap: [wrap("wrapS")?, wrap("wrapT")?],
            ..Mapping::default()
        };
        let mut source = self.source(texture, "inputs:st")?;
        if let Source::Output(id, shader, _) = &source
            && id == "UsdTransform2d"
        {
            let pair = |name, default| {
                self.vector_input(shader, name, default)
                    .map(|own| Vec2::new(own.x, own.y))
            };
            (mapping.scale, mapping.offset) = (pair("scale", 1.0)?, pair("translation", 0.0)?);
            mapping.rotation = pair("rotation", 0.0)?.x.to_radians();
            source = self.source(shader, "inputs:in")?;
        }
        if let Source::Output(_, reader, _) = source {
            let name = text(&reader, "varname")?;
            mapping.uv_set = uv_sets.iter().position(|own| *own == name).unwrap_or(0) as u8;
        }
        Ok(mapping)
    }

    fn texture(&mut self, shader: &Prim) -> Parsed<Option<Texture>> {
        let Some(Value::AssetPath(asset)) = self.input(shader, "file")? else {
            return Ok(None);
        };
        let resolved = asset.resolved_path().filter(|own| !own.is_empty());
        if let Some(path) = resolved
            && let Some((package, _)) = ar::split_package_relative_path_outer(path)
            && (self.reading.folders.contain(package.as_ref()) || !self.reading.wanted.shapes)
        {
            let bytes = self
                .resolver
                .open_asset(&ResolvedPath::new(path))
                .and_then(|mut own| own.read_all());
            let kind = extension(path.trim_end_matches(']').as_ref());
            if let Some(image) = bytes.ok().and_then(|bytes| Image::validated(&bytes, &kind)) {
                return Ok(Some(Texture::Image(image)));
            }
        }
        let file = resolved
            .map(std::path::PathBuf::from)
            .filter(|own| own.is_file())
            .or_else(|| {
                let layers = shader
                    .attribute("inputs:file")
                    .property_stack()
                    .unwrap_or_default();
                let mut folders = layers
                    .iter()
                    .map(|own| own.0.as_ref())
                    .chain([self.reading.path])
                    .map(folder_of);
                folders.find_map(|folder| find_file(asset.as_str(), folder))
            });
        Ok(self.reading.found_texture(asset.as_str(), file))
    }
}

//! Physically based rendering (PBR) materials and their textures: what a source file says about a
//! material beyond its colour.

use std::{collections::BTreeSet, fmt, io::Cursor, sync::Arc};

use image::{ImageError, ImageFormat, ImageReader};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::base::paths::extension;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PbrMaterial {
    pub roughness: f32,
    pub metallic: f32,
    pub opacity: f32,
    /// The share of light that passes through and is refracted, as by glass.
    pub transmission: f32,
    /// Whether the colour map's alpha cuts holes, as in leaves.
    pub has_holes: bool,
    /// A factor on the colour map.
    pub tint: [f32; 3],
    pub colour_map: Option<Image>,
    pub normal_map: Option<Image>,
    /// Roughness is in the green channel and metalness in the blue, as in glTF.
    pub roughness_map: Option<Image>,
    pub references: References,
}

/// The absolute paths of the textures that were not copied.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct References {
    colour_map: Option<String>,
    normal_map: Option<String>,
    roughness_map: Option<String>,
}

/// The role of a texture in a material.
#[derive(Clone, Copy)]
pub enum TextureSlot {
    Colour,
    Normal,
    Roughness,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Texture {
    Image(Image),
    /// The absolute path of a file that exports point to, and do not copy.
    Reference(String),
}

/// A picture file, as it was found. JSON holds only its name.
#[derive(Clone, PartialEq)]
pub struct Image {
    /// The file's checksum and length, with an extension.
    pub name: String,
    /// The file's content, which is empty until it is loaded.
    pub bytes: Arc<[u8]>,
}

impl Default for PbrMaterial {
    fn default() -> Self {
        Self {
            roughness: 0.9,
            metallic: 0.0,
            opacity: 1.0,
            transmission: 0.0,
            has_holes: false,
            tint: [1.0; 3],
            colour_map: None,
            normal_map: None,
            roughness_map: None,
            references: References::default(),
        }
    }
}

impl PbrMaterial {
    pub fn is_plain(&self) -> bool {
        *self == Self::default()
    }

    pub fn is_see_through(&self) -> bool {
        self.transmission > 0.0 || self.opacity < 1.0
    }

    pub fn texture(&self, map: TextureSlot) -> Option<Texture> {
        let (image, reference) = match map {
            TextureSlot::Colour => (&self.colour_map, &self.references.colour_map),
            TextureSlot::Normal => (&self.normal_map, &self.references.normal_map),
            TextureSlot::Roughness => (&self.roughness_map, &self.references.roughness_map),
        };
        let image = image.clone().map(Texture::Image);
        image.or_else(|| reference.clone().map(Texture::Reference))
    }

    pub fn set_texture(&mut self, map: TextureSlot, texture: Option<Texture>) {
        let (image, reference) = match map {
            TextureSlot::Colour => (&mut self.colour_map, &mut self.references.colour_map),
            TextureSlot::Normal => (&mut self.normal_map, &mut self.references.normal_map),
            TextureSlot::Roughness => (&mut self.roughness_map, &mut self.references.roughness_map),
        };
        (*image, *reference) = match texture {
            Some(Texture::Image(own)) => (Some(own), None),
            Some(Texture::Reference(path)) => (None, Some(path)),
            None => (None, None),
        };
    }

    pub fn textures(&self) -> impl Iterator<Item = Texture> {
        let maps = [
            TextureSlot::Colour,
            TextureSlot::Normal,
            TextureSlot::Roughness,
        ];
        maps.into_iter().filter_map(|map| self.texture(map))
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
        [&self.colour_map, &self.normal_map, &self.roughness_map]
            .into_iter()
            .flatten()
    }

    pub fn images_mut(&mut self) -> impl Iterator<Item = &mut Image> {
        [
            &mut self.colour_map,
            &mut self.normal_map,
            &mut self.roughness_map,
        ]
        .into_iter()
        .flatten()
    }
}

impl Image {
    const KINDS: [&str; 8] = ["png", "jpg", "exr", "tif", "tiff", "tga", "bmp", "webp"];

    /// Wraps a user's file. Returns `None` unless its header is that of an image.
    pub fn validated(bytes: &[u8], extension: &str) -> Option<Self> {
        // TGA alone has no signature.
        let signed = image::guess_format(bytes).ok();
        let format = signed.or((extension == "tga").then_some(ImageFormat::Tga))?;
        match ImageReader::with_format(Cursor::new(bytes), format).into_dimensions() {
            // A sound header may name a colour space that the crate cannot decode.
            Err(ImageError::Unsupported(_)) if signed.is_some() => {}
            other => _ = other.ok()?,
        }
        let known = format.extensions_str();
        Self::new(
            bytes,
            known
                .iter()
                .find(|own| **own == extension)
                .or(known.first())?,
        )
    }

    /// Wraps an image that spalt made or stored. Returns `None` where its format is unknown.
    pub fn new(bytes: &[u8], extension: &str) -> Option<Self> {
        let kind = match bytes {
            [0x89, b'P', b'N', b'G', ..] => "png",
            [0xff, 0xd8, ..] => "jpg",
            [] => return None,
            _ => Self::KINDS[2..].iter().find(|kind| **kind == extension)?,
        };
        Some(Self {
            name: format!(
                "{:08x}{:08x}.{kind}",
                crc32fast::hash(bytes),
                bytes.len() as u32
            ),
            bytes: bytes.into(),
        })
    }

    pub fn is_name(name: &str) -> bool {
        name.split_once('.').is_some_and(|(stem, kind)| {
            stem.len() == 16
                && stem.bytes().all(|byte| byte.is_ascii_hexdigit())
                && Self::KINDS.contains(&kind)
        })
    }
}

impl Texture {
    /// The image's file name, or the reference's path.
    pub fn name(&self) -> &str {
        match self {
            Self::Image(image) => &image.name,
            Self::Reference(path) => path,
        }
    }

    /// The media type, or `None` where glTF cannot hold the format.
    pub fn media_type(&self) -> Option<&'static str> {
        match extension(self.name().as_ref()).as_str() {
            "png" => Some("image/png"),
            "jpg" | "jpeg" => Some("image/jpeg"),
            _ => None,
        }
    }
}

impl fmt::Debug for Image {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.name)
    }
}

impl Serialize for Image {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            self.name.serialize(serializer)
        } else {
            (&self.name, &*self.bytes).serialize(serializer)
        }
    }
}

impl<'de> Deserialize<'de> for Image {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (name, bytes): (String, Vec<u8>) = if deserializer.is_human_readable() {
            (Deserialize::deserialize(deserializer)?, Vec::new())
        } else {
            Deserialize::deserialize(deserializer)?
        };
        Self::is_name(&name)
            .then(|| Self {
                name,
                bytes: bytes.into(),
            })
            .ok_or_else(|| serde::de::Error::custom("a texture has a wrong name"))
    }
}

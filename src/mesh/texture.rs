//! Textures, and how they lie on a surface.

use std::{fmt, io::Cursor, sync::Arc};

use glam::Vec2;
use image::{DynamicImage, ImageError, ImageFormat, ImageReader};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::base::paths::extension;

/// The role of a texture in a material.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum TextureSlot {
    #[serde(rename = "colour_map")]
    Colour,
    #[serde(rename = "normal_map")]
    Normal,
    #[serde(rename = "roughness_map")]
    Roughness,
    #[serde(rename = "metallic_map")]
    Metallic,
    #[serde(rename = "opacity_map")]
    Opacity,
    #[serde(rename = "emission_map")]
    Emission,
    #[serde(rename = "occlusion_map")]
    Occlusion,
    #[serde(rename = "transmission_map")]
    Transmission,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Wrap {
    Repeat,
    Clamp,
    Mirror,
}

/// How a texture is looked up. UVs are scaled, rotated and then offset, as by `UsdTransform2d`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Mapping {
    pub uv_set: u8,
    /// The channel that a map of one number reads, from 0 for red to 3 for alpha.
    pub channel: u8,
    pub scale: Vec2,
    /// Anticlockwise, in radians.
    pub rotation: f32,
    pub offset: Vec2,
    pub wrap: [Wrap; 2],
    /// Whether texels are drawn as squares, without filtering.
    pub is_nearest: bool,
    /// The factor on the effect of a normal or occlusion map.
    pub strength: f32,
}

#[derive(Clone, Debug, PartialEq)]
pub struct TextureMap {
    pub texture: Texture,
    pub mapping: Mapping,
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

impl TextureSlot {
    pub const ALL: [Self; 8] = [
        Self::Colour,
        Self::Normal,
        Self::Roughness,
        Self::Metallic,
        Self::Opacity,
        Self::Emission,
        Self::Occlusion,
        Self::Transmission,
    ];
}

impl Default for Mapping {
    fn default() -> Self {
        Self {
            uv_set: 0,
            channel: 0,
            scale: Vec2::ONE,
            rotation: 0.0,
            offset: Vec2::ZERO,
            wrap: [Wrap::Repeat; 2],
            is_nearest: false,
            strength: 1.0,
        }
    }
}

impl Mapping {
    pub const ALPHA: u8 = 3;

    pub fn with_channel(self, channel: u8) -> Self {
        Self { channel, ..self }
    }

    pub fn has_transform(&self) -> bool {
        (self.scale, self.rotation, self.offset) != (Vec2::ONE, 0.0, Vec2::ZERO)
    }

    pub fn transformed(&self, uv: Vec2) -> Vec2 {
        self.offset + Vec2::from_angle(self.rotation).rotate(self.scale * uv)
    }

    /// The same mapping for V counted from the other edge, as glTF counts it. There the rotation is clockwise, so it stays.
    pub fn flipped(self) -> Self {
        let corner = self.transformed(Vec2::Y);
        Self {
            offset: Vec2::new(corner.x, 1.0 - corner.y),
            ..self
        }
    }

    /// The inverse of `flipped`.
    pub fn unflipped(self) -> Self {
        let arm = Vec2::from_angle(self.rotation).rotate(self.scale * Vec2::Y);
        Self {
            offset: Vec2::new(self.offset.x, 1.0 - self.offset.y) - arm,
            ..self
        }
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

    /// `None` for an image that is not loaded, or cannot be decoded.
    pub fn decode(&self) -> Option<DynamicImage> {
        let format = ImageFormat::from_path(&self.name).ok()?;
        image::load_from_memory_with_format(&self.bytes, format).ok()
    }

    pub fn has_alpha(&self) -> bool {
        let reader =
            |format| ImageReader::with_format(Cursor::new(&self.bytes), format).into_decoder();
        let decoder = ImageFormat::from_path(&self.name).and_then(reader);
        decoder.is_ok_and(|own| image::ImageDecoder::color_type(&own).has_alpha())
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

//! What a source file says about a material beyond its colour.

use std::{fmt, sync::Arc};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Finish {
    pub roughness: f32,
    pub metallic: f32,
    pub opacity: f32,
    /// Whether the colour map's alpha cuts holes, as in leaves.
    pub has_holes: bool,
    /// A factor on the colour map.
    pub tint: [f32; 3],
    pub colour_map: Option<Image>,
    pub normal_map: Option<Image>,
    /// As in glTF: roughness is green, and metal blue.
    pub roughness_map: Option<Image>,
}

/// A picture file, as it was found. JSON holds only its name.
#[derive(Clone, PartialEq)]
pub struct Image {
    /// Its checksum, and an extension.
    pub name: String,
    /// Empty where they have not been loaded.
    pub bytes: Arc<[u8]>,
}

impl Default for Finish {
    fn default() -> Self {
        Self {
            roughness: 0.9,
            metallic: 0.0,
            opacity: 1.0,
            has_holes: false,
            tint: [1.0; 3],
            colour_map: None,
            normal_map: None,
            roughness_map: None,
        }
    }
}

impl Finish {
    pub fn is_plain(&self) -> bool {
        *self == Self::default()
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

    /// `None` for what is no picture.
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

    /// Where glTF can hold it.
    pub fn media_type(&self) -> Option<&'static str> {
        [(".png", "image/png"), (".jpg", "image/jpeg")]
            .into_iter()
            .find(|kind| self.name.ends_with(kind.0))
            .map(|kind| kind.1)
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

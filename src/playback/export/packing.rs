//! Maps as the PNG or JPEG images that glTF takes, with each number in the channel where it expects that.

use std::io::Cursor;

use image::{ImageFormat, RgbaImage, imageops};

use crate::mesh::{Image, Texture, TextureMap};

/// One texture that has each map in the channel of its place, and is white elsewhere. It takes the first map's mapping.
/// A texture that is only a reference can be neither converted nor combined.
pub fn packed(maps: [Option<TextureMap>; 4]) -> Option<TextureMap> {
    let placed = (0..)
        .zip(&maps)
        .filter_map(|(channel, map)| Some((channel, map.as_ref()?)));
    let first = placed.clone().next()?.1;
    let is_in_place = |(channel, map): (u8, &TextureMap)| {
        (channel, &map.texture) == (map.mapping.channel, &first.texture)
    };
    let as_it_is = first.texture.media_type().map(|_| first.clone());
    if as_it_is.is_some() && placed.clone().all(is_in_place) {
        return as_it_is;
    }
    let decoded = |(channel, map): (u8, &TextureMap)| match &map.texture {
        Texture::Image(image) => Some((
            channel,
            map.mapping.channel.min(3),
            image.decode()?.into_rgba8(),
        )),
        Texture::Reference(_) => None,
    };
    let Some(sources) = placed.map(decoded).collect::<Option<Vec<_>>>() else {
        return as_it_is;
    };
    let (width, height) = sources.iter().map(|own| own.2.dimensions()).max()?;
    let mut whole = RgbaImage::from_pixel(width, height, [u8::MAX; 4].into());
    for (to, from, mut source) in sources {
        if source.dimensions() != (width, height) {
            source = imageops::resize(&source, width, height, imageops::Triangle);
        }
        (whole.pixels_mut().zip(source.pixels()))
            .for_each(|(own, texel)| own[to.into()] = texel[from.into()]);
    }
    let mut bytes = Cursor::new(Vec::new());
    whole.write_to(&mut bytes, ImageFormat::Png).ok()?;
    Some(TextureMap {
        texture: Texture::Image(Image::new(bytes.get_ref(), "png")?),
        ..*first
    })
}

/// A map of colours or normals, with an opacity map if it has one.
pub fn packed_rgb(rgb: Option<TextureMap>, alpha: Option<TextureMap>) -> Option<TextureMap> {
    let channel = |channel| {
        rgb.clone().map(|own| TextureMap {
            mapping: own.mapping.with_channel(channel),
            ..own
        })
    };
    packed([channel(0), channel(1), channel(2), alpha])
}

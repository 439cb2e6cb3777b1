//! False colour: pieces coloured by what happens to them, and the legend of those colours.

use std::{collections::BTreeSet, f32::consts::TAU};

use glam::Vec3A;

use super::{
    environment::tone_map,
    evenly_spaced,
    label::{self, Corner},
    picture::Picture,
};
use crate::{
    base::{error::Result, math::Random},
    cache::Cache,
    model::{BodyId, PieceId, RenderMaterial, Shot, frame::Frame},
};

/// Linear colours from zero to the top of the scale: blue, cyan, green, yellow, red.
const RAMP: [Vec3A; 5] = [
    Vec3A::new(0.03, 0.08, 0.45),
    Vec3A::new(0.02, 0.45, 0.6),
    Vec3A::new(0.15, 0.6, 0.08),
    Vec3A::new(0.85, 0.7, 0.02),
    Vec3A::new(0.85, 0.03, 0.02),
];
const SAMPLED_FRAMES: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Colouring {
    Material,
    /// The sustained load on each piece's bonds, where 1 is breaking
    Load,
    /// One colour for all pieces that are still bonded together
    Cluster,
    /// Each piece's speed, in metres per second
    Speed,
    /// The sum of each piece's contact impulses in a frame, in newton seconds
    Impulse,
    /// One colour for each part of the source files
    Part,
    /// One colour for each material of the source files
    SourceMaterial,
}

#[derive(Clone, Copy)]
pub struct ColourMap {
    colouring: Colouring,
    /// The value that is drawn red. `None` if the colouring has no scale.
    pub scale_max: Option<f32>,
}

impl ColourMap {
    /// If `scale_max` is `None`, the scale is fitted to the whole shot, so that separate renders
    /// match.
    pub fn new(colouring: Colouring, scale_max: Option<f32>, cache: &Cache) -> Result<Self> {
        let scale_max = match (colouring, scale_max) {
            (
                Colouring::Material
                | Colouring::Cluster
                | Colouring::Part
                | Colouring::SourceMaterial,
                _,
            ) => None,
            (_, Some(scale_max)) => Some(scale_max),
            (Colouring::Load, None) => Some(1.0),
            (_, None) => Some(
                Self {
                    colouring,
                    scale_max,
                }
                .auto_scale_max(cache)?,
            ),
        };
        Ok(Self {
            colouring,
            scale_max,
        })
    }

    /// The greatest 90th percentile of the positive values in any sampled frame, rounded up.
    fn auto_scale_max(&self, cache: &Cache) -> Result<f32> {
        let mut scale_max = 0.0_f32;
        for number in evenly_spaced(&Vec::from_iter(0..=cache.last_frame), SAMPLED_FRAMES) {
            let mut values = self.values(&cache.shot, &cache.frame(number)?);
            values.retain(|&value| value > 0.0);
            values.sort_unstable_by(f32::total_cmp);
            scale_max = scale_max.max(values.get(values.len() * 9 / 10).copied().unwrap_or(0.0));
        }
        Ok(round_up(scale_max))
    }

    fn values(&self, shot: &Shot, frame: &Frame) -> Vec<f32> {
        let value = |id: PieceId| match self.colouring {
            Colouring::Speed => frame
                .piece_motion(id, shot.pieces[id].rest_centre)
                .velocity
                .length() as f32,
            Colouring::Impulse => frame.impulses[id].total,
            _ => frame.utilisations[id],
        };
        PieceId::all(shot.pieces.len()).map(value).collect()
    }

    /// Each piece's colour, or an empty list if pieces keep their materials' colours.
    pub fn colours(&self, shot: &Shot, frame: &Frame) -> Vec<Vec3A> {
        let of_cluster =
            |&cluster: &BodyId| 0.35 + 0.33 * Random::new(cluster.0.into()).direction().as_vec3a();
        match (self.colouring, self.scale_max) {
            (Colouring::Cluster, _) => frame.cluster_of.iter().map(of_cluster).collect(),
            (Colouring::Part, _) => (shot.pieces.iter())
                .map(|piece| swatch(piece.part as usize))
                .collect(),
            (_, Some(scale_max)) => self
                .values(shot, frame)
                .into_iter()
                .map(|value| ramp(value / scale_max))
                .collect(),
            _ => Vec::new(),
        }
    }

    /// The names that have a colour each, in the order of `swatch`.
    fn names<'a>(&self, shot: &'a Shot) -> Vec<&'a str> {
        match self.colouring {
            Colouring::Part => shot.header.parts.iter().map(String::as_str).collect(),
            Colouring::SourceMaterial => Vec::from_iter(BTreeSet::from_iter(
                shot.header.materials.iter().map(|own| own.name.as_str()),
            )),
            _ => Vec::new(),
        }
    }

    /// Each part or source material, with its colour in sRGB.
    pub fn key(&self, shot: &Shot) -> Vec<(String, [u8; 3])> {
        let names = self.names(shot).into_iter().enumerate();
        names
            .map(|(index, name)| (name.to_owned(), tone_map(swatch(index))))
            .collect()
    }

    /// The materials to draw with.
    pub fn materials(&self, shot: &Shot) -> Vec<RenderMaterial> {
        let names = self.names(shot);
        let drawn = |own: &RenderMaterial| match self.colouring {
            Colouring::Material => own.clone(),
            Colouring::SourceMaterial => RenderMaterial::new(
                &own.name,
                swatch(names.partition_point(|&name| name < own.name.as_str())).into(),
            ),
            _ => RenderMaterial::new(&own.name, own.colour),
        };
        shot.header.materials.iter().map(drawn).collect()
    }

    pub fn is_false_colour(&self) -> bool {
        self.colouring != Colouring::Material
    }

    /// Draws the colour ramp along the bottom edge, with the value at each end.
    pub fn draw_legend(&self, picture: &mut Picture) {
        let Some(scale_max) = self.scale_max else {
            return;
        };
        let (width, height) = (picture.size.width, picture.size.height);
        for row in picture
            .pixels
            .chunks_mut(width)
            .skip(height.saturating_sub((height / 50).max(2)))
        {
            (0..).zip(row).for_each(|(x, pixel): (u16, _)| {
                *pixel = tone_map(ramp(f32::from(x) / width as f32))
            });
        }
        label::draw(picture, "0", Corner::BottomLeft);
        label::draw(picture, &scale_max.to_string(), Corner::BottomRight);
    }
}

/// Rounds up to 1, 2 or 5 times a power of ten.
pub fn round_up(value: f32) -> f32 {
    if value <= 0.0 {
        return 1.0;
    }
    let power = value.log10().floor() as i32;
    let steps = [1, 2, 5, 10].map(|step| format!("{step}e{power}").parse().unwrap_or(value));
    steps
        .into_iter()
        .find(|&step| step >= value)
        .unwrap_or(value)
}

/// Hues a golden angle apart, so that any few differ clearly.
fn swatch(index: usize) -> Vec3A {
    let hue = (index as f64 * 0.381_966).fract() as f32;
    let wave = (TAU * (hue - Vec3A::new(0.0, 1.0, 2.0) / 3.0)).map(f32::cos);
    (0.5 + 0.42 * wave).powf(2.2) * [1.0, 0.55][index / 5 % 2]
}

fn ramp(fraction: f32) -> Vec3A {
    let place = fraction.clamp(0.0, 1.0) * (RAMP.len() - 1) as f32;
    let lower = (place as usize).min(RAMP.len() - 2);
    RAMP[lower].lerp(RAMP[lower + 1], place - lower as f32)
}

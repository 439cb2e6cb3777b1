//! All that is drawn of a shot's pieces: their surfaces, with cracks, rough detail, skin weights and bars.

use std::{borrow::Cow, collections::BTreeMap};

use super::{
    bars::Bars,
    cracks::{Cracks, NEVER},
    skinning::Skinning,
};
use crate::{
    base::{error::Result, math::Random},
    cache::Cache,
    fracture::{Detail, roughen_surfaces},
    mesh::{Surface, SurfaceTriangle},
    model::{PieceId, Shot},
};

#[derive(Default)]
pub struct RenderGeometry {
    /// Each piece's closed surface, relative to its rest centre.
    pub surfaces: Vec<Surface>,
    pub cracks: Cracks,
    pub skinning: Skinning,
    pub bars: Bars,
}

/// Which pieces get rough detail.
#[derive(Clone, Copy)]
pub enum DetailChoice {
    AsInScene,
    Off,
    Everywhere(Detail),
}

/// Faces that move with a piece, and show from one frame on.
pub struct Part<'a> {
    pub piece: PieceId,
    pub first_frame: u32,
    pub surface: Cow<'a, Surface>,
}

impl RenderGeometry {
    /// The cache's own surfaces, without detail.
    pub fn of(cache: &Cache) -> Result<Self> {
        Self::new(cache, cache.surfaces()?, DetailChoice::Off)
    }

    pub fn new(cache: &Cache, mut surfaces: Vec<Surface>, detail: DetailChoice) -> Result<Self> {
        let cracks = Cracks::find(cache, &mut surfaces)?;
        let bars = Bars::new(cache, &surfaces, &cracks)?;
        add_detail(cache, &mut surfaces, &cracks, detail)?;
        Ok(Self {
            skinning: Skinning::new(&cache.shot, &mut surfaces, &cracks),
            surfaces,
            cracks,
            bars,
        })
    }

    /// The frame from which a face is drawn. An opaque piece hides its inner faces by itself, so it stays closed.
    fn first_frame(&self, shot: &Shot, face: &SurfaceTriangle) -> u32 {
        match shot.header.materials[face.material as usize]
            .pbr
            .is_see_through()
        {
            true => self.cracks.frame_of(face),
            false => 0,
        }
    }

    /// A piece with all its faces.
    pub fn whole(&self, piece: PieceId) -> Part<'_> {
        Part {
            piece,
            first_frame: 0,
            surface: Cow::Borrowed(&self.surfaces[piece]),
        }
    }

    /// A piece's faces by the frames from which they are drawn. The first part is always drawn.
    pub fn parts(&self, shot: &Shot, piece: PieceId) -> Vec<Part<'_>> {
        let surface = &self.surfaces[piece];
        let part = |first_frame, surface| Part {
            piece,
            first_frame,
            surface,
        };
        let is_whole = self.skinning.influences.contains_key(&piece)
            || surface
                .triangles
                .iter()
                .all(|face| self.first_frame(shot, face) == 0);
        if is_whole {
            return vec![self.whole(piece)];
        }
        let mut by_frame = BTreeMap::from([(0, Vec::new())]);
        for face in &surface.triangles {
            by_frame
                .entry(self.first_frame(shot, face))
                .or_default()
                .push(*face);
        }
        by_frame.remove(&NEVER);
        let parts = by_frame
            .into_iter()
            .map(|(frame, faces)| part(frame, Cow::Owned(surface.part(faces))));
        parts.collect()
    }

    /// A piece's surface without the faces that are not yet drawn in a frame.
    pub fn shown<'a>(
        &self,
        shot: &Shot,
        surface: Cow<'a, Surface>,
        number: u32,
    ) -> Cow<'a, Surface> {
        let is_shown = |face: &SurfaceTriangle| self.first_frame(shot, face) <= number;
        match surface.triangles.iter().all(is_shown) {
            true => surface,
            false => Cow::Owned(surface.part(surface.triangles.iter().copied().filter(is_shown))),
        }
    }
}

fn add_detail(
    cache: &Cache,
    surfaces: &mut [Surface],
    cracks: &Cracks,
    choice: DetailChoice,
) -> Result<()> {
    let (header, mut groups) = (&cache.shot.header, BTreeMap::<_, Vec<_>>::new());
    for (piece, surface) in cache.shot.pieces.iter().zip(surfaces) {
        let group = groups.entry((piece.object, piece.detail)).or_default();
        group.push((piece.rest_centre, surface));
    }
    // In a bake that is still running, any face may yet open.
    let is_finished = cache.is_finished();
    let is_open = |face: &SurfaceTriangle| !is_finished || cracks.is_laid_open(face);
    for ((object, own), pieces) in groups {
        let detail = match choice {
            DetailChoice::AsInScene => own.map(|own| header.details[own as usize]),
            DetailChoice::Off => None,
            DetailChoice::Everywhere(detail) => Some(detail),
        };
        if let Some(detail) = detail {
            let seed = Random::named(0, &header.objects[object as usize]).next_u64();
            roughen_surfaces(pieces, (&detail, &is_open), seed)?;
        }
    }
    Ok(())
}

//! The frames of an earlier bake that `--from` keeps.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use crate::{
    base::error::{Error, Result},
    cache::{Cache, IdMap, Particle, Particles, StoreKey},
    model::{PieceId, Shot, ShotPiece, frame::Frame},
    scene::{BuiltScene, Scene},
};

pub struct ApprovedFrames {
    pub frame: u32,
    pub(super) cache: Cache,
    path: PathBuf,
    /// The earlier bake's layers, each with its key. A cache from before there were layers gets a
    /// made-up key.
    layers: Vec<(Cache, StoreKey)>,
    /// The last simulated frame that the kept frames need.
    simulated: u32,
}

impl ApprovedFrames {
    pub fn open(path: &Path, frame: u32, scene: &Scene) -> Result<Self> {
        let cache = Cache::open(path)?;
        cache.protect();
        let refuse = |cause: String| Err(Error::in_file(path, cause));
        if frame > cache.last_frame.min(scene.frames) {
            let (has, asked) = (cache.last_frame, scene.frames);
            return refuse(format!(
                "there is no frame {frame} to go on from: the cache ends at {has}, and the scene at {asked}"
            ));
        }
        let mut layers = Vec::new();
        for record in cache.provenance().layers {
            let Ok(layer) = cache.store().layer(record.key) else {
                return refuse(format!(
                    "its store no longer has the layer `{}`; bake its scene again first",
                    record.name
                ));
            };
            layers.push((layer, record.key));
        }
        if layers.is_empty() {
            // A cache without layers is its own only layer, and nothing records its inputs.
            layers.push((
                Cache::open(path)?,
                StoreKey::of(&std::time::SystemTime::now()),
            ));
        }
        let header = &cache.shot.header;
        let is_in_step = (0..=frame)
            .all(|number| (header.time_of(number) - scene.timeline.time_of(number)).abs() < 1e-9);
        if !is_in_step || layers[0].0.shot.header.fps != scene.timeline.solver(&scene.solver).fps {
            return refuse(format!(
                "the scene's `fps` or `time_scale` is not as it was for this cache; keep both up to frame {frame}, and whether there is slow motion at all"
            ));
        }
        Ok(Self {
            frame,
            path: path.to_owned(),
            cache,
            layers,
            simulated: scene.timeline.source_of(frame).0,
        })
    }

    pub(super) fn position_bits(&self) -> u8 {
        self.cache.position_bits
    }

    pub(super) fn key(&self, layer: u32) -> (StoreKey, u32) {
        (self.layers[layer as usize].1, self.frame)
    }

    /// Fails unless the scene has the same pieces in the same layers, and still has its emitters.
    pub(super) fn check(&self, built: &BuiltScene) -> Result<()> {
        let (old, new) = (&without_fragments(&self.cache.shot), &built.shot);
        let refuse = |change: String| {
            Err(Error::in_file(
                &self.path,
                format!("{change}; --from can change forces, guides and bonds, but not the pieces"),
            ))
        };
        if old.header.layers != new.header.layers {
            return refuse(format!(
                "it has the layers {}, and the scene {}",
                old.header.layers.join(", "),
                new.header.layers.join(", ")
            ));
        }
        let ids = IdMap::between(new, old);
        for (piece, id) in new.pieces.iter().zip(&ids.pieces) {
            let same = id
                .map(|id| &old.pieces[id])
                .filter(|old| old.layer == piece.layer);
            if same.is_none_or(|old| old.rest_centre.distance(piece.rest_centre) > 1e-6) {
                return refuse(format!(
                    "the scene's piece `{}` is new, cut otherwise or in another layer",
                    new.piece_name(piece)
                ));
            }
        }
        let is_spawned = |object: u32| {
            built
                .spawners
                .iter()
                .any(|spawner| spawner.1.appearance.name == old.header.objects[object as usize])
        };
        let kept = BTreeSet::from_iter(ids.pieces.iter().flatten().copied());
        match PieceId::enumerate(&old.pieces)
            .find(|(id, piece)| !kept.contains(id) && !is_spawned(piece.object))
        {
            Some((_, piece)) => refuse(format!(
                "the scene no longer has the piece `{}`",
                old.piece_name(piece)
            )),
            None => Ok(()),
        }
    }

    /// Passes a layer's kept frames to `write`. Returns the last with its number.
    pub(super) fn replay(
        &self,
        layer: u32,
        shot: &Shot,
        write: &mut impl FnMut(u32, &Frame) -> Result<()>,
    ) -> Result<(u32, Frame)> {
        let layer = &self.layers[layer as usize].0;
        let (ids, mut frame) = (IdMap::between(&layer.shot, shot), Frame::default());
        for number in 0..=self.simulated {
            frame = ids.frame(&layer.frame(number)?);
            write(number, &frame)?;
        }
        let last = layer.frame(self.simulated)?;
        // An earlier layer's fragment that is cut after the kept frames rides on one that is kept.
        let is_lost = |&(id, new): &(PieceId, &Option<PieceId>)| {
            new.is_none() && last.is_present(id) && layer.shot.pieces[id].descent.is_none()
        };
        match PieceId::enumerate(&ids.pieces).find(is_lost) {
            Some((id, _)) if layer.shot.is_spare(id) => Err(Error::in_file(
                &self.path,
                "the kept frames have more fragments than the scene allows; keep its `shatter` as it was",
            )),
            Some((id, _)) => {
                let name = layer.shot.piece_name(&layer.shot.pieces[id]);
                Err(Error::in_file(
                    &self.path,
                    format!(
                        "the scene no longer makes the piece `{name}`; keep its emitter as it was"
                    ),
                ))
            }
            None => Ok((self.simulated, frame)),
        }
    }

    /// A kept frame's particles, renumbered for the emitters of `shot`.
    pub(super) fn particles(&self, number: u32, shot: &Shot) -> Result<Particles> {
        let (mut particles, emitters) =
            (self.cache.particles(number)?, &shot.header.extras.emitters);
        let old = self.cache.shot.header.extras.emitters.iter();
        let numbers = Vec::from_iter(
            old.map(|old| emitters.iter().position(|emitter| emitter.name == old.name)),
        );
        let born = |own: usize| {
            numbers
                .iter()
                .position(|&number| number == Some(own))
                .map_or(0, |old| particles.emitted[old])
        };
        particles.emitted = (0..emitters.len()).map(born).collect();
        particles.list.retain_mut(|particle| {
            let Some(number) = numbers[particle.emitter()] else {
                return false;
            };
            particle.id ^= ((particle.emitter() ^ number) as u32) << Particle::SERIAL_BITS;
            true
        });
        Ok(particles)
    }
}

/// A shot's pieces as they were before any shattered, and no bonds.
fn without_fragments(shot: &Shot) -> Shot {
    let families = (shot.pieces).chunk_by(|a, b| (a.object, a.index) == (b.object, b.index));
    let whole = |fragments: &[ShotPiece]| {
        let mass: f64 = fragments.iter().map(|own| own.mass).sum();
        ShotPiece {
            descent: None,
            mass,
            rest_centre: fragments
                .iter()
                .map(|own| own.rest_centre * (own.mass / mass))
                .sum(),
            ..fragments[0]
        }
    };
    Shot {
        pieces: families.map(whole).collect(),
        bonds: Default::default(),
        ..shot.clone()
    }
}

//! A shot as USD. `docs/usd.md` lists its prims.

mod binary;
mod links;
mod materials;
mod mesh;
mod packing;
mod points;
mod primvars;
mod reel;
mod text;
mod transforms;
mod value;

use std::{
    fs::File,
    io::{self, BufWriter},
    path::{Path, PathBuf},
};

use glam::{DVec2, DVec3, Vec3};

use super::{Extra, Playback, bundle::Bundle, names::Names, tracks::Tracks};
use crate::{
    base::{
        error::{Error, Result},
        math::{Motion, median},
        output::scratch_beside,
        paths::extension,
    },
    mesh::Surface,
    model::PieceId,
    playback::lattice::Lattices,
};
use binary::BinaryLayer;
use materials::Materials;
use mesh::Joined;
use points::role;
use reel::{Reel, Take};
use text::TextLayer;
use value::{Attribute, Layer, Metadata, Value, Wording};

const ROOT: &str = "shot";
/// A clip ends after so many frames or bytes, unless it is asked otherwise.
const CLIP: (usize, u64) = (250, 256 << 20);
/// In metres. A shot that lies further out gets an origin of its own, as its points are f32.
const FAR: f64 = 200.0;

#[derive(Clone, Copy, PartialEq)]
pub enum UsdLayout {
    Rest,
    Transforms,
    Deforming,
}

struct Stage<'a> {
    playback: &'a Playback<'a>,
    surfaces: &'a [Surface],
    layout: UsdLayout,
    lattices: Lattices,
    materials: Materials,
    rigid: Joined,
    trees: Joined,
    bonds: Vec<u32>,
    joints: Vec<u32>,
    /// The names of their prims.
    emitters: Vec<String>,
    origin: DVec3,
}

/// Each with the time from which it plays.
type Clips = Vec<(String, f64)>;

/// `clip_frames` is the length of a value clip, or 0 for none. Returns the files.
pub fn write_usd(
    playback: &Playback,
    surfaces: &[Surface],
    layout: UsdLayout,
    clip_frames: Option<usize>,
    path: &Path,
) -> Result<Vec<PathBuf>> {
    let corners: usize = playback
        .pieces
        .iter()
        .map(|&id| 3 * surfaces[id as usize].triangles.len())
        .sum();
    if layout != UsdLayout::Transforms && i32::try_from(corners).is_err() {
        return Err(Error::in_file(
            path,
            "one USD mesh cannot hold so many triangles; use --layout transforms, or --detail off",
        ));
    }
    let mut bundle = Bundle::new(path);
    let stage = Stage::new(playback, surfaces, layout, &mut bundle)?;
    let (reel, clips) = stage.record(clip_frames, &mut bundle, path)?;
    let mut metadata = vec![("kind", Value::token("component"))];
    if !clips.is_empty() {
        let manifest = bundle
            .write_beside(&format!("clip.manifest.{}", extension(path)), |out| {
                write_layer(out, path, Vec::new(), |layer| reel.write_clip(layer, ROOT))
            })?;
        metadata.push(("clips", stage.clip_set(clips, manifest)));
    }
    let state = |frame: &_, thing: usize| {
        let (id, motion) = (
            stage.rigid.pieces[thing],
            playback.motion(frame, stage.rigid.pieces[thing]),
        );
        (
            Motion {
                position: motion.position - stage.origin,
                ..motion
            },
            frame.is_present(id),
        )
    };
    let tracks = (layout == UsdLayout::Transforms)
        .then(|| Tracks::record(playback, stage.rigid.pieces.len(), path, state))
        .transpose()?;
    bundle.write(path, |out| {
        write_layer(out, path, stage.metadata(), |layer| {
            stage.write(layer, metadata, &reel, tracks)
        })
    })?;
    bundle.commit()
}

/// In the format that `path` asks for.
fn write_layer(
    out: &mut BufWriter<&File>,
    path: &Path,
    metadata: Metadata,
    fill: impl FnOnce(&mut dyn Layer) -> io::Result<()>,
) -> io::Result<()> {
    let layer: &mut dyn Layer = if extension(path) == "usda" {
        &mut TextLayer::new(out, metadata)?
    } else {
        &mut BinaryLayer::new(out, metadata)?
    };
    fill(layer)?;
    layer.finish()
}

impl<'a> Stage<'a> {
    fn new(
        playback: &'a Playback,
        surfaces: &'a [Surface],
        layout: UsdLayout,
        bundle: &mut Bundle,
    ) -> Result<Self> {
        let (shot, lattices, mut names) = (
            &*playback.shot,
            Lattices::new(&playback.shot, surfaces),
            Names::default(),
        );
        let (trees, rigid) = playback
            .pieces
            .iter()
            .partition(|id| lattices.influences.contains_key(id));
        let chosen = |extra, pieces: &mut dyn Iterator<Item = PieceId>| {
            Vec::from_iter(
                (0..)
                    .zip(pieces)
                    .filter(|&(_, piece)| playback.wants(extra) && playback.has(piece))
                    .map(|entry| entry.0),
            )
        };
        // Of the whole shot, so that exports of its layers match.
        let middle = DVec3::from([0, 1, 2].map(|axis| {
            median(shot.pieces.iter().map(|piece| piece.rest_centre[axis])).unwrap_or(0.0)
        }));
        Ok(Self {
            playback,
            surfaces,
            layout,
            lattices,
            materials: Materials::new(playback, surfaces, bundle)?,
            rigid: Joined::new(rigid, surfaces),
            trees: Joined::new(trees, surfaces),
            bonds: chosen(Extra::Bonds, &mut shot.bonds.iter().map(|bond| bond.piece)),
            joints: chosen(
                Extra::Joints,
                &mut shot.joints.iter().map(|joint| joint.piece),
            ),
            emitters: playback
                .emitters
                .iter()
                .map(|&emitter| names.identifier(&shot.header.staging.emitters[emitter].name))
                .collect(),
            origin: if middle.length() * playback.space.metres > FAR {
                middle.round()
            } else {
                DVec3::ZERO
            },
        })
    }

    fn place(&self, at: DVec3) -> Vec3 {
        (at - self.origin).as_vec3()
    }

    fn time(&self, frame: u32) -> f64 {
        self.playback.label(frame) as f64
    }

    fn span(&self) -> [f64; 2] {
        [0, self.playback.frames.len() - 1].map(|index| self.time(self.playback.frames[index]))
    }

    /// The name of the mesh that a piece is part of.
    fn mesh_of(&self, id: PieceId) -> &'static str {
        match self.layout {
            _ if self.lattices.influences.contains_key(&id) => "trees",
            UsdLayout::Rest => "rest",
            _ => "mesh",
        }
    }

    fn has_points(&self) -> bool {
        self.layout != UsdLayout::Transforms && !self.playback.pieces.is_empty()
    }

    /// Leaves the frames on the reel, or else in clips.
    fn record(
        &self,
        clip_frames: Option<usize>,
        bundle: &mut Bundle,
        path: &Path,
    ) -> Result<(Reel, Clips)> {
        let (playback, failed) = (self.playback, |cause| Error::writing(path, cause));
        let (mut reel, mut clips) = (Reel::new(scratch_beside(path)?), Clips::new());
        let (mut is_broken, mut seen) = (vec![false; playback.shot.bonds.len()], 0);
        let (most_frames, most_bytes) = clip_frames.map_or(CLIP, |frames| {
            (if frames == 0 { usize::MAX } else { frames }, u64::MAX)
        });
        for (index, &number) in playback.frames.iter().enumerate() {
            for passed in (seen..=number).filter(|_| !self.bonds.is_empty()) {
                playback
                    .cache
                    .breaks(passed)?
                    .into_iter()
                    .for_each(|bond| is_broken[bond as usize] = true);
            }
            seen = number + 1;
            let (take, is_last) = (
                self.take(number, &is_broken)?,
                index + 1 == playback.frames.len(),
            );
            reel.record(self.time(number), &take).map_err(failed)?;
            let is_full = reel.frame_count() > most_frames
                || (reel.bytes > most_bytes && reel.frame_count() > 8);
            if !take.0.is_empty() && if is_last { !clips.is_empty() } else { is_full } {
                let name = format!("clip.{:04}.{}", clips.len(), extension(path));
                clips.push((
                    bundle.write_beside(&name, |out| {
                        write_layer(out, path, Vec::new(), |layer| reel.write_clip(layer, ROOT))
                    })?,
                    reel.start(),
                ));
                reel.clear();
                // The next starts with this frame too, so that times between two clips are right.
                (!is_last)
                    .then(|| reel.record(self.time(number), &take))
                    .transpose()
                    .map_err(failed)?;
            }
            (playback.progress)();
        }
        Ok((reel, clips))
    }

    fn take(&self, number: u32, is_broken: &[bool]) -> Result<Take> {
        let (frame, pace, mut take) = (
            &self.playback.frame(number)?,
            self.playback.pace(number),
            Take::default(),
        );
        if self.has_points() {
            self.pose_pieces((frame, pace), &mut take);
        }
        self.deforming()
            .for_each(|(name, mesh)| mesh.pose(name, self, (frame, pace), &mut take));
        self.pose_debris(&self.playback.particles(number)?, pace, &mut take);
        if !self.bonds.is_empty() {
            self.pose_bonds(frame, is_broken, &mut take);
        }
        if !self.joints.is_empty() {
            self.pose_joints(frame, &mut take);
        }
        self.playback
            .eye(number)
            .iter()
            .for_each(|eye| self.pose_camera(eye, &mut take));
        Ok(take)
    }

    fn deforming(&self) -> impl Iterator<Item = (&'static str, &Joined)> {
        let rigid = (self.layout == UsdLayout::Deforming).then_some(("mesh", &self.rigid));
        rigid
            .into_iter()
            .chain([("trees", &self.trees)])
            .filter(|entry| !entry.1.pieces.is_empty())
    }

    fn clip_set(&self, clips: Clips, manifest: String) -> Value<'static> {
        let active = Value::collected(
            clips
                .iter()
                .enumerate()
                .map(|(index, clip)| DVec2::new(clip.1, index as f64)),
        );
        let set = vec![
            ("double2[]", "active", active),
            (
                "asset[]",
                "assetPaths",
                Value::Words(
                    Wording::Asset,
                    clips.into_iter().map(|clip| clip.0).collect(),
                ),
            ),
            (
                "asset",
                "manifestAssetPath",
                Value::Word(Wording::Asset, manifest),
            ),
            ("string", "primPath", Value::text(&format!("/{ROOT}"))),
            (
                "double2[]",
                "times",
                Value::collected(self.span().map(DVec2::splat)),
            ),
        ];
        Value::Dictionary(vec![("dictionary", "default", Value::Dictionary(set))])
    }

    fn metadata(&self) -> Metadata<'static> {
        let (space, fps, [start, end]) = (
            self.playback.space,
            self.playback.shot.header.fps,
            self.span(),
        );
        let numbers = [
            ("metersPerUnit", space.metres),
            ("startTimeCode", start),
            ("endTimeCode", end),
            ("timeCodesPerSecond", fps),
            ("framesPerSecond", fps),
        ];
        let tokens = [
            ("defaultPrim", ROOT),
            ("upAxis", if space.is_z_up { "Z" } else { "Y" }),
        ];
        tokens
            .map(|(name, token)| (name, Value::token(token)))
            .into_iter()
            .chain(numbers.map(|(name, number)| (name, Value::number(number))))
            .collect()
    }

    fn write(
        &self,
        layer: &mut dyn Layer,
        metadata: Metadata,
        reel: &Reel,
        tracks: Option<Tracks>,
    ) -> io::Result<()> {
        let playback = self.playback;
        layer.open(ROOT, Some("Xform"), metadata)?;
        if self.origin != DVec3::ZERO {
            layer.attribute(Attribute::fixed(
                "xformOp:translate",
                "double3",
                Value::number(self.origin),
            ))?;
            layer.attribute(transforms::order(&["translate"]))?;
        }
        self.materials.write(layer)?;
        if self.layout == UsdLayout::Rest && !self.rigid.pieces.is_empty() {
            self.rigid.open(layer, "rest", self)?;
            self.rigid.write_rest(layer, self, |id| {
                playback.shot.pieces[id as usize].rest_centre - self.origin
            })?;
            self.rigid.write_labels(layer, self, &playback.pieces)?;
            layer.attribute(role("rest"))?;
            self.rigid.close(layer, self)?;
        }
        tracks.map_or(Ok(()), |mut tracks| self.write_objects(layer, &mut tracks))?;
        for (name, mesh) in self.deforming() {
            mesh.open(layer, name, self)?;
            mesh.write_labels(layer, self, &playback.pieces)?;
            reel.write(layer, name)?;
            mesh.close(layer, self)?;
        }
        self.has_points()
            .then(|| self.write_pieces(layer, reel))
            .transpose()?;
        (!self.emitters.is_empty())
            .then(|| self.write_debris(layer, reel))
            .transpose()?;
        (!self.bonds.is_empty())
            .then(|| self.write_bonds(layer, reel))
            .transpose()?;
        (!self.joints.is_empty())
            .then(|| self.write_joints(layer, reel))
            .transpose()?;
        playback
            .eye(playback.frames[0])
            .map_or(Ok(()), |eye| self.write_camera(layer, &eye, reel))?;
        layer.close()
    }
}

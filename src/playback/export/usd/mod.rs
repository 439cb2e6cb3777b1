//! A shot as USD. `docs/usd.md` lists its prims.

mod bars;
mod binary;
mod constraints;
mod materials;
mod mesh;
mod packing;
mod points;
mod primvars;
mod spool;
mod text;
mod transforms;
mod value;

use std::{
    fs::File,
    io::{self, BufWriter},
    path::{Path, PathBuf},
};

use glam::{DVec2, DVec3, Vec3};
use rayon::prelude::*;

use super::{Extra, Playback, file_set::FileSet, names::UniqueNames, tracks::Tracks};
use crate::{
    base::{
        error::{Error, Result},
        math::{Motion, median},
        output::scratch_beside,
        paths::extension,
    },
    model::{BondId, JointId, PieceId, frame::Frame},
    playback::render_geometry::RenderGeometry,
};
use binary::BinaryLayer;
use materials::Materials;
use mesh::MergedMesh;
use points::role;
use spool::{FrameSamples, SampleSpool};
use text::TextLayer;
use value::{Attribute, Layer, Metadata, StringType, Value};

const ROOT: &str = "shot";
/// The default limits of a value clip, in frames and in bytes.
const CLIP_LIMITS: (usize, u64) = (250, 256 << 20);
/// The distance in metres beyond which a shot gets an origin of its own, as its points are f32.
const MAX_ORIGIN_DISTANCE: f64 = 200.0;

#[derive(Clone, Copy, PartialEq)]
pub enum UsdLayout {
    Rest,
    Transforms,
    Deforming,
}

/// Writes one shot as a USD stage.
struct StageWriter<'a> {
    playback: &'a Playback<'a>,
    geometry: &'a RenderGeometry,
    layout: UsdLayout,
    materials: Materials,
    /// The pieces that do not bend.
    rigid: Vec<PieceId>,
    /// The merged meshes that are not empty, by their names.
    meshes: Vec<(&'static str, MergedMesh<'a>)>,
    bonds: Vec<BondId>,
    joints: Vec<JointId>,
    /// The names of the emitters' prims.
    emitters: Vec<String>,
    origin: DVec3,
}

/// Each value clip's path, and the time code from which it is active.
type Clips = Vec<(String, f64)>;

/// Writes the stage, and returns its files. `clip_frames` is the length of a value clip, or 0 for
/// no clips.
pub fn write_usd(
    playback: &Playback,
    geometry: &RenderGeometry,
    layout: UsdLayout,
    clip_frames: Option<usize>,
    path: &Path,
) -> Result<Vec<PathBuf>> {
    let corners: usize = playback
        .pieces
        .iter()
        .map(|&id| 3 * geometry.surfaces[id].triangles.len())
        .sum();
    if layout != UsdLayout::Transforms && i32::try_from(corners).is_err() {
        return Err(Error::in_file(
            path,
            "one USD mesh cannot hold so many triangles; use --layout transforms, or --detail off",
        ));
    }
    let mut file_set = FileSet::new(path);
    let stage = StageWriter::new(playback, geometry, layout, &mut file_set)?;
    let (spool, clips) = stage.record(clip_frames, &mut file_set, path)?;
    let mut metadata = vec![("kind", Value::token("component"))];
    if !clips.is_empty() {
        let manifest = file_set
            .write_sidecar(&format!("clip.manifest.{}", extension(path)), |out| {
                write_layer(out, path, Vec::new(), |layer| spool.write_clip(layer, ROOT))
            })?;
        metadata.push(("clips", stage.clip_set(clips, manifest)));
    }
    let states = |frame: &Frame| {
        let state = |&id: &PieceId| {
            let motion = playback.motion(frame, id);
            let position = motion.position - stage.origin;
            (Motion { position, ..motion }, frame.is_present(id))
        };
        stage
            .rigid
            .par_iter()
            .with_min_len(1024)
            .map(state)
            .collect()
    };
    let tracks = (layout == UsdLayout::Transforms)
        .then(|| Tracks::record(playback, stage.rigid.len(), path, states))
        .transpose()?;
    file_set.write(path, |out| {
        write_layer(out, path, stage.metadata(), |layer| {
            stage.write(layer, metadata, &spool, tracks)
        })
    })?;
    file_set.commit()
}

/// Writes a layer in the format that the extension of `path` asks for.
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

/// The name of the mesh that a piece is part of.
fn mesh_of(geometry: &RenderGeometry, layout: UsdLayout, id: PieceId) -> &'static str {
    match layout {
        _ if geometry.skinning.is_bent(id) => "bent",
        _ if geometry.skinning.is_patch(id) => "animated",
        _ if geometry.skinning.influences.contains_key(&id) => "trees",
        UsdLayout::Rest => "rest",
        _ => "mesh",
    }
}

impl<'a> StageWriter<'a> {
    fn new(
        playback: &'a Playback,
        geometry: &'a RenderGeometry,
        layout: UsdLayout,
        file_set: &mut FileSet,
    ) -> Result<Self> {
        let (shot, mut names) = (&*playback.shot, UniqueNames::default());
        let in_mesh = |name| {
            playback
                .pieces
                .iter()
                .copied()
                .filter(move |&id| mesh_of(geometry, layout, id) == name)
        };
        let parts = |name, id| match name {
            "rest" => vec![geometry.whole(id)],
            _ => geometry.parts(shot, id),
        };
        let meshes = ["rest", "mesh", "trees", "bent", "animated"].into_iter();
        let meshes = meshes.filter(|&name| name != "mesh" || layout == UsdLayout::Deforming);
        let meshes = meshes.map(|name| {
            (
                name,
                MergedMesh::new(in_mesh(name).flat_map(|id| parts(name, id)).collect()),
            )
        });
        let is_chosen = |extra, piece| playback.wants(extra) && playback.has(piece);
        // The median is over the whole shot, so that exports of its layers match.
        let middle = DVec3::from([0, 1, 2].map(|axis| {
            median(shot.pieces.iter().map(|piece| piece.rest_centre[axis])).unwrap_or(0.0)
        }));
        Ok(Self {
            playback,
            geometry,
            layout,
            materials: Materials::new(playback, geometry, file_set)?,
            rigid: in_mesh("rest").chain(in_mesh("mesh")).collect(),
            meshes: meshes.filter(|entry| !entry.1.parts.is_empty()).collect(),
            bonds: BondId::all(shot.bonds.len())
                .filter(|&id| is_chosen(Extra::Bonds, shot.bonds[id].piece))
                .collect(),
            joints: JointId::all(shot.joints.len())
                .filter(|&id| is_chosen(Extra::Joints, shot.joints[id].piece))
                .collect(),
            emitters: playback
                .emitters
                .iter()
                .map(|&emitter| names.identifier(&shot.header.extras.emitters[emitter].name))
                .collect(),
            origin: if middle.length() * playback.space.metres_per_unit > MAX_ORIGIN_DISTANCE {
                middle.round()
            } else {
                DVec3::ZERO
            },
        })
    }

    fn local_position(&self, at: DVec3) -> Vec3 {
        (at - self.origin).as_vec3()
    }

    fn time(&self, frame: u32) -> f64 {
        self.playback.frame_label(frame) as f64
    }

    fn span(&self) -> [f64; 2] {
        [0, self.playback.frames.len() - 1].map(|index| self.time(self.playback.frames[index]))
    }

    fn has_points(&self) -> bool {
        self.layout != UsdLayout::Transforms && !self.playback.pieces.is_empty()
    }

    /// Samples every frame. The samples are left in the spool, or else written to value clips.
    fn record(
        &self,
        clip_frames: Option<usize>,
        file_set: &mut FileSet,
        path: &Path,
    ) -> Result<(SampleSpool, Clips)> {
        let (playback, failed) = (self.playback, |cause| Error::writing(path, cause));
        let (mut spool, mut clips) = (SampleSpool::new(scratch_beside(path)?), Clips::new());
        let (mut is_broken, mut seen) = (vec![false; playback.shot.bonds.len()], 0);
        let (max_frames, max_bytes) = clip_frames.map_or(CLIP_LIMITS, |frames| {
            (if frames == 0 { usize::MAX } else { frames }, u64::MAX)
        });
        for (index, &number) in playback.frames.iter().enumerate() {
            for passed in (seen..=number).filter(|_| !self.bonds.is_empty()) {
                playback
                    .cache
                    .breaks(passed)?
                    .into_iter()
                    .for_each(|bond| is_broken[bond] = true);
            }
            seen = number + 1;
            let (samples, is_last) = (
                self.sample_frame(number, &is_broken)?,
                index + 1 == playback.frames.len(),
            );
            spool.record(self.time(number), &samples).map_err(failed)?;
            let is_full = spool.frame_count() > max_frames
                || (spool.bytes > max_bytes && spool.frame_count() > 8);
            if !samples.0.is_empty() && if is_last { !clips.is_empty() } else { is_full } {
                let name = format!("clip.{:04}.{}", clips.len(), extension(path));
                clips.push((
                    file_set.write_sidecar(&name, |out| {
                        write_layer(out, path, Vec::new(), |layer| spool.write_clip(layer, ROOT))
                    })?,
                    spool.start(),
                ));
                spool.clear();
                // The next clip starts with this frame too, so that times between two clips are
                // right.
                (!is_last)
                    .then(|| spool.record(self.time(number), &samples))
                    .transpose()
                    .map_err(failed)?;
            }
            (playback.progress)();
        }
        Ok((spool, clips))
    }

    fn sample_frame(&self, number: u32, is_broken: &[bool]) -> Result<FrameSamples> {
        let (frame, time_scale, mut samples) = (
            &self.playback.frame(number)?,
            self.playback.time_scale(number),
            FrameSamples::default(),
        );
        if self.has_points() {
            self.sample_pieces((frame, time_scale), &mut samples);
        }
        for (name, mesh) in self.meshes.iter().filter(|entry| entry.0 != "rest") {
            mesh.sample(name, self, (number, frame, time_scale), &mut samples);
        }
        self.sample_bars(number, frame, &mut samples);
        self.sample_debris(&self.playback.particles(number)?, time_scale, &mut samples);
        if !self.bonds.is_empty() {
            self.sample_bonds(frame, is_broken, &mut samples);
        }
        if !self.joints.is_empty() {
            self.sample_joints(frame, &mut samples);
        }
        self.playback
            .camera_sample(number)
            .iter()
            .for_each(|camera_sample| self.sample_camera(camera_sample, &mut samples));
        Ok(samples)
    }

    fn clip_set(&self, clips: Clips, manifest: String) -> Value<'static> {
        let active = Value::array_from_iter(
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
                Value::Strings(
                    StringType::Asset,
                    clips.into_iter().map(|clip| clip.0).collect(),
                ),
            ),
            (
                "asset",
                "manifestAssetPath",
                Value::String(StringType::Asset, manifest),
            ),
            ("string", "primPath", Value::text(&format!("/{ROOT}"))),
            (
                "double2[]",
                "times",
                Value::array_from_iter(self.span().map(DVec2::splat)),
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
            ("metersPerUnit", space.metres_per_unit),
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
        spool: &SampleSpool,
        tracks: Option<Tracks>,
    ) -> io::Result<()> {
        let playback = self.playback;
        layer.open(ROOT, Some("Xform"), metadata)?;
        if self.origin != DVec3::ZERO {
            layer.attribute(Attribute::with_default(
                "xformOp:translate",
                "double3",
                Value::number(self.origin),
            ))?;
            layer.attribute(transforms::xform_op_order(&["translate"]))?;
        }
        self.materials.write(layer)?;
        tracks.map_or(Ok(()), |mut tracks| self.write_objects(layer, &mut tracks))?;
        for (name, mesh) in &self.meshes {
            mesh.open(layer, name, self)?;
            mesh.write_labels(layer, self, &playback.pieces)?;
            if *name == "rest" {
                mesh.write_rest(layer, |id| {
                    playback.shot.pieces[id].rest_centre - self.origin
                })?;
                layer.attribute(role("rest"))?;
            } else {
                spool.write(layer, name)?;
            }
            mesh.close(layer, self)?;
        }
        self.write_bars(layer, spool)?;
        self.has_points()
            .then(|| self.write_pieces(layer, spool))
            .transpose()?;
        (!self.emitters.is_empty())
            .then(|| self.write_debris(layer, spool))
            .transpose()?;
        (!self.bonds.is_empty())
            .then(|| self.write_bonds(layer, spool))
            .transpose()?;
        (!self.joints.is_empty())
            .then(|| self.write_joints(layer, spool))
            .transpose()?;
        playback
            .camera_sample(playback.frames[0])
            .map_or(Ok(()), |camera_sample| {
                self.write_camera(layer, &camera_sample, spool)
            })?;
        layer.close()
    }
}

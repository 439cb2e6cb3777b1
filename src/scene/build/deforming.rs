//! Meshes that their files animate by skins, morph targets, scale keys or point caches.

use std::path::Path;

use glam::{DAffine3, DVec3};

use super::{
    Scene,
    cut::{Cut, Geometry, check_size},
    object::Object,
    values::Reference,
};
use crate::{
    base::{
        error::{Error, Result},
        math::significant,
    },
    mesh::{
        Animation, Bounds, Wanted,
        patches::{DeformingMesh, RigidFit, TOLERANCE},
        read_scene,
        scene::is_sound,
        soup::Mesh,
    },
    model::{Model, PieceId, RegionMesh, Track},
};

/// Each point is tested against every triangle of a region on the GPU.
const MAX_REGION_TRIANGLES: usize = 20_000;

impl Scene {
    pub(super) fn animation(
        &self,
        path: &Path,
        clip: Option<&Reference>,
        wanted: Wanted,
    ) -> Result<Animation> {
        let scene = read_scene(path, wanted, &self.texture_folders)?;
        let names = scene.clips.iter().map(|own| own.name.as_str());
        // Blender's FBX puts the object's name before that of its action.
        let find = |wanted: &Reference| {
            let exact = names.clone().position(|own| own == wanted.name);
            let found = exact.or_else(|| {
                names
                    .clone()
                    .position(|own| own.rsplit('|').next() == Some(&wanted.name))
            });
            found.ok_or_else(|| match names.clone().all(str::is_empty) {
                true => wanted
                    .place
                    .error("the file has no named clips; remove this"),
                false => wanted.unknown("clip", names.clone().take(200)),
            })
        };
        let clip = clip.map(find).transpose()?;
        Ok(Animation::new(
            scene,
            clip,
            self.start_frame as f64 / self.solver.fps,
        ))
    }

    /// What a user should know about an animation.
    pub(super) fn animation_notes(&self, animation: &Animation) -> Vec<String> {
        let first = self.start_frame as f64 + animation.span[0] * self.solver.fps;
        let late =
            format!("its animation starts at frame {first:.0}, after the shot; set `start_frame`");
        let is_late = animation.span[0] > self.timeline.time_of(self.frames).max(1.0);
        animation
            .note
            .iter()
            .cloned()
            .chain(is_late.then_some(late))
            .collect()
    }

    /// The last frame at which an animation is sampled: that after its end or the shot's.
    fn last_sample(&self, animation: &Animation) -> usize {
        let seconds = animation.span[1].min(self.timeline.time_of(self.frames));
        (seconds * self.solver.fps).ceil() as usize + 1
    }

    /// The patches of an object that only follows its animation, unless that moves all its parts rigidly.
    pub(super) fn deforming_cut(&self, object: &Object, path: &Path) -> Result<Option<Cut>> {
        let animation = self.animation(path, object.clip.as_ref(), Wanted::ALL)?;
        if !animation
            .scene
            .drawn()
            .iter()
            .any(|own| animation.deforms(own.0))
        {
            return Ok(None);
        }
        let mesh = checked_mesh(&animation, path)?;
        check_size(
            object,
            DVec3::splat(
                (object.from_file.matrix3 * mesh.bounds().size())
                    .abs()
                    .max_element(),
            ),
        )?;
        let mut cut = object.plain_cut((), &mesh);
        cut.repairs = [mesh.notes.clone(), self.animation_notes(&animation)].concat();
        let (primvars, samples) = (
            mesh.primvars.clone(),
            (self.solver.fps, self.last_sample(&animation)),
        );
        let DeformingMesh { patches, tolerance } =
            DeformingMesh::new(&animation, mesh, object.placement(), samples);
        if tolerance > 3.0 * TOLERANCE {
            let share = significant(100.0 * tolerance, 2);
            (cut.repairs).push(format!(
                "it stretches so much that it is followed only to within {share}% of its size"
            ));
        }
        let mut cut = cut.with_geometry(Geometry::Patches(patches));
        cut.geometry
            .transfer_primvars(primvars.as_deref(), object.placement());
        Ok(Some(cut))
    }

    /// Tracks for pieces that were cut from the rest pose. Each follows the part of the surface that is around it.
    pub(super) fn tracks_on_surface(
        &self,
        (animation, path): (&Animation, &Path),
        placement: DAffine3,
        pieces: &[PieceId],
        model: &Model,
    ) -> Result<Vec<Track>> {
        checked_mesh(animation, path)?;
        let mut rest =
            (animation.scene.at_rest().mesh()).map_err(|cause| Error::in_file(path, cause))?;
        rest.transform_from(0, 0, &placement);
        let bvh = rest.bvh();
        let points_near = |&id: &PieceId| {
            let piece = model.piece(id);
            let mut triangles = bvh.tree.overlapping(&piece.bounds());
            triangles.extend(
                bvh.nearest(piece.mass.centre, f64::INFINITY, |_| true)
                    .map(|own| own.0),
            );
            let points = Vec::from_iter(
                triangles
                    .into_iter()
                    .flat_map(|own| rest.triangles[own as usize].vertices),
            );
            (
                RigidFit::new(points.iter().map(|&own| rest.positions[own as usize])),
                points,
            )
        };
        let (fits, mut poses) = (
            Vec::from_iter(pieces.iter().map(points_near)),
            vec![Vec::new(); pieces.len()],
        );
        for frame in 0..=self.last_sample(animation) {
            let positions = animation.pose(frame as f64 / self.solver.fps).positions();
            for ((fit, points), poses) in fits.iter().zip(&mut poses) {
                poses.push(
                    fit.pose(
                        points
                            .iter()
                            .map(|&own| placement.transform_point3(positions[own as usize])),
                    ),
                );
            }
        }
        let track = |((fit, _), poses): (&(RigidFit, _), _)| Track::Sampled {
            rate: self.solver.fps,
            centre: fit.centre,
            poses,
        };
        Ok(fits.iter().zip(poses).map(track).collect())
    }

    /// A mesh as a region. It keeps its place and its clip beside an object that comes from the same file.
    pub(super) fn region_mesh(&self, path: &Path, clip: Option<&Reference>) -> Result<RegionMesh> {
        let owner = self.object_from(path);
        let animation = self.animation(
            path,
            clip.or(owner.and_then(|own| own.clip.as_ref())),
            Wanted::ALL,
        )?;
        let (mesh, placement) = (
            checked_mesh(&animation, path)?,
            owner.map(Object::placement).unwrap_or_default(),
        );
        if mesh.triangles.len() > MAX_REGION_TRIANGLES {
            let advice = format!(
                "a region has at most {MAX_REGION_TRIANGLES} triangles, and this has {}; use a proxy",
                mesh.triangles.len()
            );
            return Err(Error::in_file(path, advice));
        }
        let sample = |frame: usize| {
            let positions = animation
                .pose(frame as f64 / self.solver.fps)
                .positions()
                .into_iter();
            positions
                .map(|at| placement.transform_point3(at).as_vec3())
                .collect()
        };
        Ok(RegionMesh {
            triangles: mesh.triangles.iter().map(|own| own.vertices).collect(),
            rate: self.solver.fps,
            samples: (0..=self.last_sample(&animation)).map(sample).collect(),
        })
    }
}

/// The mesh at frame 0, of an animation that stays within bounds.
fn checked_mesh(animation: &Animation, path: &Path) -> Result<Mesh> {
    const CHECKS: usize = 16;
    const MAX_REACH: f64 = 1e6;
    let mesh = (animation.pose(0.0).mesh()).map_err(|cause| Error::in_file(path, cause))?;
    let is_bounded = |index: usize| {
        let positions = animation
            .pose(animation.span[1] * index as f64 / CHECKS as f64)
            .positions();
        positions.iter().all(|&at| is_sound(at))
            && Bounds::of(positions).diagonal() < MAX_REACH * mesh.bounds().diagonal()
    };
    match mesh.area() > 1e-9 * mesh.bounds().diagonal().powi(2) && (0..=CHECKS).all(is_bounded) {
        true => Ok(mesh),
        false => Err(Error::in_file(
            path,
            "it has no area at frame 0, or its animation is not finite; start it from a scale above zero",
        )),
    }
}

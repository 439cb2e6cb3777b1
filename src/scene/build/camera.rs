//! The `[camera]` table.

use std::path::PathBuf;

use glam::DVec3;

use super::{BuiltScene, Scene, data, document::Node, files::SceneFiles, values::Reference};
use crate::{
    base::error::Result,
    mesh::{Bounds, Wanted},
    model::{Camera, CameraPath},
};

#[derive(Debug)]
#[expect(clippy::large_enum_variant, reason = "a scene has one")]
pub enum CameraTable {
    Still(Camera),
    Animated {
        path: PathBuf,
        name: Option<Reference>,
        clip: Option<Reference>,
        focal_length: Option<f64>,
        table: Node,
    },
}

impl CameraTable {
    pub fn read(keys: &data::Camera, table: &Node, files: &SceneFiles) -> Result<Self> {
        let path = files.optional_file(&keys.file, table.at("file"))?;
        let [name, clip] = [(&keys.node, "node"), (&keys.clip, "clip")]
            .map(|(name, key)| Reference::optional(name, table.at(key)));
        if let (Some(name), None) = (name.as_ref().or(clip.as_ref()), &path) {
            return Err(name
                .place
                .error("this names something in a `file`; give that file, or remove this key"));
        }
        let field_of_view = keys
            .lens
            .map(|own| Camera::field_of_view_of(own, Camera::APERTURE));
        let fault = match (
            keys.position.map(DVec3::from),
            keys.look_at.map(DVec3::from),
            path,
        ) {
            (None, None, Some(path)) => {
                return Ok(Self::Animated {
                    path,
                    name,
                    clip,
                    focal_length: keys.lens,
                    table: table.clone(),
                });
            }
            (_, _, Some(_)) => "the `file` places the camera; remove position and look_at",
            (Some(position), Some(look_at), _) if position != look_at => {
                return Ok(Self::Still(Camera {
                    position,
                    look_at,
                    field_of_view: field_of_view.unwrap_or(Camera::FIELD_OF_VIEW),
                }));
            }
            (Some(_), Some(_), _) => "position and look_at are the same point; move one",
            _ => "give both position and look_at, or leave the camera out",
        };
        Err(table.place.error(fault))
    }

    pub fn apply(
        &self,
        scene: &Scene,
        BuiltScene {
            model,
            shot,
            warnings,
            ..
        }: &mut BuiltScene,
    ) -> Result<()> {
        let (path, wanted, clip, given_length, table) = match self {
            Self::Animated {
                path,
                name,
                clip,
                focal_length,
                table,
            } => (path, name.as_ref(), clip.as_ref(), focal_length, table),
            Self::Still(camera) => {
                shot.header.camera = Some(*camera);
                return Ok(());
            }
        };
        let animation = scene
            .animation(path, clip, Wanted::MOTION)
            .map_err(|cause| table.place_of("file").blame(cause))?;

        let notes = animation
            .scene
            .notes
            .iter()
            .filter(|note| note.contains("camera"))
            .cloned();
        let notes = notes.chain(scene.animation_notes(&animation));
        warnings.extend(notes.map(|note| format!("{}: {note}", table.place_of("file"))));
        let cameras = Vec::from_iter(animation.cameras());
        let found =
            (cameras.iter()).find(|camera| wanted.is_none_or(|wanted| wanted.name == camera.0));
        let Some(&(_, camera, lens)) = found else {
            return Err(match wanted.filter(|_| !cameras.is_empty()) {
                Some(wanted) => wanted.unknown("camera", cameras.iter().map(|camera| camera.0)),
                None => table
                    .place_of("file")
                    .error("it has no perspective camera; export it with its cameras"),
            });
        };
        // The camera keeps its place beside an object that comes from the same file.
        let placement = scene.object_from(path).map(|object| object.placement());
        let (placement, node) = (placement.unwrap_or_default(), animation.path(camera));
        let pose = |frame: u32| {
            let transform = placement * node.at(f64::from(frame) / scene.solver.fps);
            (
                transform.translation,
                transform.to_scale_rotation_translation().1.normalize(),
            )
        };
        let poses = Vec::from_iter((0..=scene.frames).map(pose));
        if !poses
            .iter()
            .all(|pose| pose.0.is_finite() && pose.1.is_finite())
        {
            return Err(table
                .place_of("file")
                .error("its camera has a scale of zero"));
        }
        let ((position, rotation), centre) = (
            poses[0],
            Bounds::of(model.pieces.iter().map(|piece| piece.mass.centre)).centre(),
        );
        let look_at = position + rotation * DVec3::NEG_Z * position.distance(centre).max(1e-3);
        let field_of_view = |frame: u32| {
            let length = given_length
                .or(animation.focal_length(camera, f64::from(frame) / scene.solver.fps));
            Camera::field_of_view_of(
                length.filter(|&own| own > 0.0).unwrap_or(lens.focal_length),
                lens.film_back,
            )
        };
        let mut zoom = Vec::from_iter((0..=scene.frames).map(field_of_view));
        let field_of_view = zoom[0];
        if zoom.iter().all(|&own| own == field_of_view) {
            zoom.clear();
        }
        shot.header.camera = Some(Camera {
            position,
            look_at,
            field_of_view,
        });
        shot.header.extras.camera_path = Some(CameraPath {
            field_of_view,
            poses,
            film_back: Some(lens.film_back),
            zoom,
        });
        Ok(())
    }
}

//! The `[camera]` table.

use std::path::PathBuf;

use glam::DVec3;

use super::{
    BuiltScene, Scene, data, document::Node, files::SceneFiles, shape::ObjectShape,
    values::Reference,
};
use crate::{
    base::error::Result,
    mesh::Bounds,
    model::{Camera, CameraPath},
};

#[derive(Debug)]
pub enum CameraTable {
    Still(Camera),
    Animated {
        path: PathBuf,
        name: Option<Reference>,
        field_of_view: Option<f64>,
        table: Node,
    },
}

impl CameraTable {
    pub fn read(keys: &data::Camera, table: &Node, files: &SceneFiles) -> Result<Self> {
        let path = files.optional_file(&keys.file, table.at("file"))?;
        let name = keys
            .node
            .as_ref()
            .map(|name| Reference::new(name, table.at("node")));
        if let (Some(name), None) = (&name, &path) {
            return Err(name
                .place
                .error("this names a camera in a `file`; give that file, or remove this key"));
        }
        let field_of_view = keys.lens.map(Camera::field_of_view_of);
        let fault = match (
            keys.position.map(DVec3::from),
            keys.look_at.map(DVec3::from),
            path,
        ) {
            (None, None, Some(path)) => {
                return Ok(Self::Animated {
                    path,
                    name,
                    field_of_view,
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
        BuiltScene { model, shot, .. }: &mut BuiltScene,
    ) -> Result<()> {
        let (path, wanted, of_lens, table) = match self {
            Self::Animated {
                path,
                name,
                field_of_view,
                table,
            } => (path, name.as_ref(), field_of_view, table),
            Self::Still(camera) => {
                shot.header.camera = Some(*camera);
                return Ok(());
            }
        };
        let animation = scene
            .animation(path)
            .map_err(|cause| table.place_of("file").blame(cause))?;

        let found = animation
            .cameras
            .iter()
            .find(|camera| wanted.is_none_or(|wanted| wanted.name == camera.0));
        let Some(&(_, node, field_of_view)) = found else {
            return Err(match wanted.filter(|_| !animation.cameras.is_empty()) {
                Some(wanted) => wanted.unknown(
                    "camera",
                    animation.cameras.iter().map(|camera| camera.0.as_str()),
                ),
                None => table
                    .place_of("file")
                    .error("it has no perspective camera; export it with its cameras"),
            });
        };
        // The camera keeps its place beside an object that comes from the same file.
        let owner = scene
            .objects
            .iter()
            .find(|object| matches!(&object.shape, ObjectShape::Mesh(own) if own == path));
        let (placement, node) = (
            owner.map(|object| object.placement()).unwrap_or_default(),
            animation.path(node),
        );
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
        let field_of_view = of_lens.unwrap_or(field_of_view);
        shot.header.camera = Some(Camera {
            position,
            look_at,
            field_of_view,
        });
        shot.header.extras.camera_path = Some(CameraPath {
            field_of_view,
            poses,
        });
        Ok(())
    }
}

//! FBX, binary or text, through ufbx.

use std::collections::HashMap;

use glam::{DAffine3, DQuat, DVec3, DVec4, Vec2, Vec3, Vec4};
use ufbx::{BakedVec3, MaterialMap};

use super::{Parsed, Reading, cut_short, splines::nurbs_polyline, textures::find_file};
use crate::{
    base::{
        paths::{extension, folder_of},
        text::quoted,
    },
    mesh::{
        Image, Mapping, SurfaceMaterial, Texture, TextureSlot, Wrap,
        scene::{
            Channel, Clip, Joint, Lens, MAX_DEPTH, Polygons, Primvar, SceneNode, Scope,
            SkinWeights, SourceScene, SourceShape, Transform,
        },
    },
};

/// ufbx may take this many bytes for each of the file's, beyond a first allowance. Deflate expands by 1,032 at most.
const MEMORY_LIMIT: [usize; 2] = [2_000, 256 << 20];
/// Curves that are not linear are sampled so often each second.
const SAMPLE_RATE: f64 = 120.0;

struct Importer<'a, 'r> {
    reading: &'a mut Reading<'r>,
    scene: SourceScene,
    /// The scene's node for each of the file's, and the node that has its geometry.
    places: Vec<[usize; 2]>,
    /// The shape of each mesh with some materials.
    shapes: HashMap<(u32, Vec<u32>), usize>,
    /// The material for each of the file's on a mesh with some UV sets.
    materials: HashMap<(u32, Vec<String>), u32>,
}

pub fn read(bytes: &[u8], reading: &mut Reading) -> Parsed<SourceScene> {
    let allocator = || ufbx::AllocatorOpts {
        memory_limit: MEMORY_LIMIT[0] * bytes.len() + MEMORY_LIMIT[1],
        ..Default::default()
    };
    let options = ufbx::LoadOpts {
        temp_allocator: allocator(),
        result_allocator: allocator(),
        file_format: ufbx::FileFormat::Fbx,
        ignore_geometry: !reading.wanted.shapes,
        ignore_animation: !reading.wanted.motion,
        use_blender_pbr_material: true,
        node_depth_limit: MAX_DEPTH as u32,
        index_error_handling: ufbx::IndexErrorHandling::AbortLoading,
        inherit_mode_handling: ufbx::InheritModeHandling::HelperNodes,
        target_axes: ufbx::CoordinateAxes::right_handed_y_up(),
        target_camera_axes: ufbx::CoordinateAxes::right_handed_y_up(),
        target_unit_meters: 1.0,
        ..Default::default()
    };
    let unreadable = |cause: ufbx::Error| {
        cut_short(format_args!(
            "cannot read it as FBX ({})",
            cause.description
        ))
    };
    let file = ufbx::load_memory(bytes, options).map_err(unreadable)?;
    let mut importer = Importer {
        reading,
        scene: SourceScene::new(),
        places: vec![[0; 2]; file.nodes.len()],
        shapes: HashMap::new(),
        materials: HashMap::new(),
    };
    importer.scene.convention = affine(&file.root_node.node_to_parent);
    let mut shown = Vec::new();
    importer.add_node(&file.root_node, None, Some(&mut shown))?;
    for node in shown {
        (importer.add_geometry(node))
            .map_err(|cause| format!("{}: {cause}", quoted(&node.element.name)))?;
    }
    for stack in file
        .anim_stacks
        .iter()
        .filter(|_| importer.reading.wanted.motion)
        .collect::<Vec<_>>()
    {
        let options = ufbx::BakeOpts {
            temp_allocator: allocator(),
            result_allocator: allocator(),
            resample_rate: SAMPLE_RATE,
            ..Default::default()
        };
        let baked = ufbx::bake_anim(&file, &stack.anim, options).map_err(unreadable)?;
        importer.add_clip(&file, &stack.element.name, &baked)?;
    }
    for (count, what) in [
        (file.nurbs_surfaces.len(), "NURBS surfaces"),
        (file.cache_deformers.len(), "geometry caches"),
    ] {
        if count > 0 {
            importer.reading.note(format!("its {what} are not read"));
        }
    }
    Ok(importer.scene)
}

fn vector(own: ufbx::Vec3) -> DVec3 {
    DVec3::new(own.x, own.y, own.z)
}

fn vector4(own: ufbx::Vec4) -> DVec4 {
    DVec4::new(own.x, own.y, own.z, own.w)
}

fn quaternion(own: ufbx::Quat) -> DQuat {
    DQuat::from_xyzw(own.x, own.y, own.z, own.w)
}

fn transform(own: &ufbx::Transform) -> Transform {
    Transform::new(
        vector(own.translation),
        quaternion(own.rotation),
        vector(own.scale),
    )
}

fn affine(own: &ufbx::Matrix) -> DAffine3 {
    DAffine3::from_cols_array_2d(&[
        [own.m00, own.m10, own.m20],
        [own.m01, own.m11, own.m21],
        [own.m02, own.m12, own.m22],
        [own.m03, own.m13, own.m23],
    ])
}

fn primvar<T: Copy>(
    values: &[T],
    indices: &[u32],
    widened: impl Fn(T) -> DVec4,
) -> Option<Primvar> {
    (!values.is_empty()).then(|| Primvar {
        scope: Scope::Corner,
        values: values.iter().map(|&own| widened(own).as_vec4()).collect(),
        indices: indices.to_vec(),
    })
}

fn morph_channels(mesh: &ufbx::Mesh) -> impl Iterator<Item = &ufbx::BlendChannel> {
    (mesh.blend_deformers.iter()).flat_map(|own| own.channels.iter().map(|channel| &**channel))
}

/// The film back is the part that the picture takes.
fn lens(camera: &ufbx::Camera) -> Option<Lens> {
    let (focal_length, slopes) = (camera.focal_length_mm, camera.field_of_view_tan);
    let lens = Lens::new(
        focal_length,
        [slopes.x, slopes.y].map(|own| 2.0 * focal_length * own),
    );
    lens.filter(|_| camera.projection_mode == ufbx::ProjectionMode::Perspective)
}

impl Importer<'_, '_> {
    /// `shown` gathers the visible nodes. It is `None` under a hidden one.
    fn add_node<'f>(
        &mut self,
        node: &'f ufbx::Node,
        parent: Option<usize>,
        shown: Option<&mut Vec<&'f ufbx::Node>>,
    ) -> Parsed<()> {
        let name = node.element.name.to_string();
        let place = self.scene.add_node(SceneNode {
            name: name.clone(),
            parent,
            rest: parent.map_or(Transform::default(), |_| transform(&node.local_transform)),
            lens: node.camera.as_deref().and_then(lens),
            ..SceneNode::default()
        })?;
        let of_geometry = match node.has_geometry_transform {
            true => self.scene.add_node(SceneNode {
                name,
                parent: Some(place),
                rest: transform(&node.geometry_transform),
                ..SceneNode::default()
            })?,
            false => place,
        };
        self.places[node.element.typed_id as usize] = [place, of_geometry];
        let mut shown = shown.filter(|_| node.visible);
        shown.iter_mut().for_each(|all| all.push(node));
        (node.children.iter())
            .try_for_each(|child| self.add_node(child, Some(place), shown.as_deref_mut()))
    }

    fn add_geometry(&mut self, node: &ufbx::Node) -> Parsed<()> {
        let place = self.places[node.element.typed_id as usize][1];
        self.scene.nodes[place].curves = node
            .all_attribs
            .iter()
            .flat_map(|own| curves(own))
            .collect();
        let Some(mesh) = node.mesh.as_deref() else {
            return Ok(());
        };
        let uv_sets = Vec::from_iter(mesh.uv_sets.iter().map(|own| own.name.to_string()));
        let materials = Vec::from_iter(
            node.materials
                .iter()
                .map(|own| self.material(own, &uv_sets)),
        );
        if !self.reading.wanted.shapes {
            return Ok(());
        }
        let key = (mesh.element.typed_id, materials);
        if !self.shapes.contains_key(&key) {
            self.scene.materials[0].pbr.has_vertex_colours |=
                mesh.vertex_color.exists && key.1.is_empty();
            let shape = self.scene.add_shape(shape(mesh, &key.1)?);
            self.shapes.insert(key.clone(), shape);
        }
        let joint = |cluster: &ufbx::Ref<ufbx::SkinCluster>| Joint {
            node: (cluster.bone_node.as_ref())
                .map_or(place, |own| self.places[own.element.typed_id as usize][0]),
            inverse_bind: affine(&cluster.geometry_to_bone),
        };
        let own = &mut self.scene.nodes[place];
        own.shape = Some(self.shapes[&key]);
        own.morph_weights = morph_channels(mesh).map(|channel| channel.weight).collect();
        if let Some(skin) = mesh.skin_deformers.first() {
            own.joints = skin.clusters.iter().map(joint).collect();
            if skin.skinning_method as u32 >= ufbx::SkinningMethod::DualQuaternion as u32 {
                self.reading
                    .note("dual quaternion skins are blended linearly");
            }
        }
        Ok(())
    }

    fn material(&mut self, source: &ufbx::Material, uv_sets: &[String]) -> u32 {
        let key = (source.element.typed_id, uv_sets.to_vec());
        if let Some(&known) = self.materials.get(&key) {
            return known;
        }
        let (maps, mut material) = (&source.pbr, SurfaceMaterial::default());
        let plain = |map: &MaterialMap| {
            let value = map
                .texture
                .as_ref()
                .map_or(vector4(map.value_vec4), |_| DVec4::ONE)
                .as_vec4();
            (value.is_finite() && (map.has_value || map.texture.is_some()))
                .then(|| value.max(Vec4::ZERO))
        };
        let share =
            |map: &MaterialMap, default: f32| plain(map).map_or(default, |own| own.x.min(1.0));
        let colour = plain(&maps.base_color).filter(|_| maps.base_color.texture.is_none());
        material.colour = colour.map(|own| {
            (own.truncate() * share(&maps.base_factor, 1.0))
                .min(Vec3::ONE)
                .into()
        });
        material.name = source.element.name.to_string();
        let pbr = &mut material.pbr;
        (pbr.roughness, pbr.metallic) = (
            share(&maps.roughness, pbr.roughness),
            share(&maps.metalness, 0.0),
        );
        let glow = plain(&maps.emission_color).unwrap_or_default().truncate();
        pbr.emission = (glow * plain(&maps.emission_factor).map_or(1.0, |own| own.x)).into();
        // Lambert and Phong materials have only a transparency, which is the product of a factor and a colour.
        let clearness =
            share(&maps.transmission_factor, 0.0) * share(&maps.transmission_color, 0.0);
        let clear_map = [
            &maps.opacity,
            &source.fbx.transparency_color,
            &source.fbx.transparency_factor,
        ];
        let clear_map = clear_map.into_iter().find(|own| own.texture.is_some());
        match (
            source.features.pbr.enabled && source.shader_type != ufbx::ShaderType::BlenderPhong,
            clear_map,
        ) {
            (true, _) => (pbr.opacity, pbr.transmission) = (share(&maps.opacity, 1.0), clearness),
            (_, None) => pbr.opacity = share(&maps.opacity, 1.0 - clearness),
            _ => {}
        }
        for (slot, map) in [
            (TextureSlot::Colour, &maps.base_color),
            (TextureSlot::Normal, &maps.normal_map),
            (TextureSlot::Roughness, &maps.roughness),
            (TextureSlot::Metallic, &maps.metalness),
            (TextureSlot::Emission, &maps.emission_color),
            (TextureSlot::Occlusion, &maps.ambient_occlusion),
            (TextureSlot::Opacity, clear_map.unwrap_or(&maps.opacity)),
        ] {
            if let Some(texture) = map
                .texture
                .as_ref()
                .and_then(|own| own.file_textures.first())
            {
                pbr.set_map(slot, self.texture(texture), mapping(texture, uv_sets));
            }
        }
        pbr.find_opacity_in_alpha();
        if source.textures.len() > pbr.textures().count() {
            self.reading.note(format!(
                "some textures of the material {} are not carried",
                quoted(&material.name)
            ));
        }
        *self
            .materials
            .entry(key)
            .or_insert(self.scene.add_material(material))
    }

    fn texture(&mut self, source: &ufbx::Texture) -> Option<Texture> {
        let names = [
            &source.relative_filename,
            &source.absolute_filename,
            &source.filename,
        ]
        .map(|own| &**own);
        let name = names
            .into_iter()
            .find(|name| !name.is_empty())
            .unwrap_or_default();
        Image::validated(&source.content, &extension(name.as_ref()))
            .map(Texture::Image)
            .or_else(|| {
                let file = names
                    .iter()
                    .find_map(|name| find_file(name, folder_of(self.reading.path)));
                self.reading.found_texture(name, file)
            })
    }

    fn add_clip(&mut self, file: &ufbx::Scene, name: &str, baked: &ufbx::BakedAnim) -> Parsed<()> {
        let mut clip = Clip {
            name: name.to_owned(),
            ..Clip::default()
        };
        let vectors = |keys: &[BakedVec3]| {
            Channel::linear(
                keys.iter()
                    .map(|key| (key.time, vector(key.value).extend(0.0))),
            )
        };
        for own in &baked.nodes {
            let keys = clip
                .nodes
                .entry(self.places[own.typed_id as usize][0])
                .or_default();
            let rotations = own
                .rotation_keys
                .iter()
                .map(|key| (key.time, quaternion(key.value).into()));
            (keys.translation, keys.scale) = (
                Some(vectors(&own.translation_keys)?),
                Some(vectors(&own.scale_keys)?),
            );
            keys.rotation = Some(Channel::linear(rotations)?);
        }
        let properties = baked.elements.iter().flat_map(|element| {
            (element.props.iter()).map(|own| ((element.element_id, &*own.name), &*own.keys))
        });
        let properties = HashMap::<_, _>::from_iter(properties);
        let channel = |element: &ufbx::Element, name: &str, value: &dyn Fn(f64) -> f64| {
            let keys = properties.get(&(element.element_id, name))?.iter();
            Some(Channel::of_numbers(
                keys.map(|key| (key.time, value(key.value.x))),
            ))
        };
        for (node, &[place, of_geometry]) in file.nodes.iter().zip(&self.places) {
            for (target, own) in node
                .mesh
                .iter()
                .flat_map(|mesh| morph_channels(mesh))
                .enumerate()
            {
                if let Some(keys) =
                    channel(&own.element, "DeformPercent", &|percent| percent / 100.0)
                {
                    (clip.nodes.entry(of_geometry).or_default().morph_weights)
                        .push((target, keys?));
                }
            }
            let Some(camera) = node.camera.as_deref() else {
                continue;
            };
            let angle = match camera.aperture_mode {
                ufbx::ApertureMode::Vertical => camera.field_of_view_tan.y,
                _ => camera.field_of_view_tan.x,
            };
            let of_angle =
                |degrees: f64| camera.focal_length_mm * angle / (0.5 * degrees).to_radians().tan();
            let zoom = channel(&camera.element, "FocalLength", &|length| length)
                .or_else(|| channel(&camera.element, "FieldOfView", &of_angle));
            if let Some(keys) = zoom {
                clip.nodes.entry(place).or_default().focal_length = Some(keys?);
            }
        }
        self.scene.clips.push(clip);
        Ok(())
    }
}

fn shape(mesh: &ufbx::Mesh, materials: &[u32]) -> Parsed<SourceShape> {
    let uv_set = |own: &ufbx::UvSet| {
        primvar(&own.vertex_uv.values, &own.vertex_uv.indices, |uv| {
            DVec4::new(uv.x, uv.y, 0.0, 0.0)
        })
    };
    let (normals, colours) = (&mesh.vertex_normal, &mesh.vertex_color);
    let linear = |own| {
        crate::mesh::linear_of(vector4(own).truncate().as_vec3())
            .as_dvec3()
            .extend(own.w)
    };
    let polygons = Polygons {
        positions: mesh.vertices.iter().copied().map(vector).collect(),
        counts: mesh.faces.iter().map(|face| face.num_indices).collect(),
        indices: mesh.vertex_indices.to_vec(),
        is_clockwise: false,
        normals: primvar(&normals.values, &normals.indices, |own| {
            vector(own).extend(0.0)
        }),
        uv_sets: mesh.uv_sets.iter().filter_map(uv_set).collect(),
        colours: primvar(&colours.values, &colours.indices, linear),
    };
    let mut shape = polygons.into_shape(|face| {
        let slot = mesh.face_material.get(face).map_or(0, |&own| own as usize);
        Some(materials.get(slot).copied().unwrap_or(0))
    })?;
    if let Some(skin) = mesh.skin_deformers.first() {
        let of_vertex = |own: &ufbx::SkinVertex| {
            let weights = skin
                .weights
                .iter()
                .skip(own.weight_begin as usize)
                .take(own.num_weights as usize);
            SkinWeights::from_iter(weights.map(|own| (own.cluster_index, own.weight as f32)))
        };
        shape.weights = skin.vertices.iter().map(of_vertex).collect();
    }
    let offsets = |channel: &ufbx::BlendChannel| {
        let targets = channel.target_shape.iter();
        let pairs = targets.flat_map(|own| own.offset_vertices.iter().zip(&own.position_offsets));
        pairs
            .map(|(&vertex, &offset)| (vertex, vector(offset).as_vec3()))
            .collect()
    };
    shape.morphs = morph_channels(mesh).map(offsets).collect();
    Ok(shape)
}

fn curves(element: &ufbx::Element) -> Vec<Vec<DVec3>> {
    if let Some(own) = ufbx::as_nurbs_curve(element) {
        let mut control = Vec::from_iter(own.control_points.iter().copied().map(vector4));
        control.extend_from_within(..own.basis.num_wrap_control_points.min(control.len()));
        return Vec::from_iter(nurbs_polyline(
            &control,
            own.basis.order as usize,
            &own.basis.knot_vector,
        ));
    }
    let Some(own) = ufbx::as_line_curve(element) else {
        return Vec::new();
    };
    let line = |segment: &ufbx::LineSegment| {
        let indices = own
            .point_indices
            .iter()
            .skip(segment.index_begin as usize)
            .take(segment.num_indices as usize);
        Vec::from_iter(
            indices
                .filter_map(|&index| own.control_points.get(index as usize).copied().map(vector)),
        )
    };
    own.segments
        .iter()
        .map(line)
        .filter(|line| line.len() > 1)
        .collect()
}

fn mapping(source: &ufbx::Texture, uv_sets: &[String]) -> Mapping {
    let placement = transform(&source.uv_transform);
    let flat = |own: DVec3| Some(own.truncate().as_vec2()).filter(|own| own.is_finite());
    let wrap = |mode| {
        if mode == ufbx::WrapMode::Clamp {
            Wrap::Clamp
        } else {
            Wrap::Repeat
        }
    };
    Mapping {
        uv_set: uv_sets
            .iter()
            .position(|name| **name == *source.uv_set)
            .unwrap_or(0) as u8,
        scale: flat(placement.scale).unwrap_or(Vec2::ONE),
        rotation: placement.rotation.to_scaled_axis().z as f32,
        offset: flat(placement.translation).unwrap_or_default(),
        wrap: [source.wrap_u, source.wrap_v].map(wrap),
        ..Mapping::default()
    }
}

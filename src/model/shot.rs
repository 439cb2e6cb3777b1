//! What a cache says about its shot, apart from the frames.

use std::{borrow::Cow, collections::BTreeMap, sync::Arc};

use glam::{DAffine3, DMat3, DQuat, DVec3, Vec3};
use serde::{Deserialize, Serialize};

use super::{Bond, Descent, Library};
use crate::{
    fracture::Detail,
    mesh::{PbrMaterial, SurfaceMaterial},
    model::{IdRange, Piece, PieceId},
};

#[derive(Clone, Debug, PartialEq)]
pub struct Shot {
    pub header: Header,
    pub pieces: Vec<ShotPiece>,
    /// They are the bulk of a shot, so its copies share them.
    pub bonds: Arc<Vec<ShotBond>>,
    pub joints: Vec<ShotJoint>,
    pub attributes: Vec<Attribute>,
}

/// What a point table has one row for.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum PointKind {
    Pieces,
    Bonds,
    Joints,
}

/// A user's own column.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attribute {
    pub of: PointKind,
    pub name: String,
    /// The values by id. The list may end early.
    pub values: Vec<String>,
}

/// The part of a shot that does not grow with its pieces.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Header {
    pub fps: f64,
    /// The number of the last frame planned. Frame 0 is the start.
    pub frames: u32,
    /// What frame 0 is called in exports for other tools.
    pub start_frame: i64,
    pub camera: Option<Camera>,
    /// Whether there is an endless floor at y = 0.
    pub ground: bool,
    pub backend: String,
    pub adapter: String,
    /// What `SurfaceTriangle::material` indexes, for all pieces alike.
    pub materials: Vec<RenderMaterial>,
    pub objects: Vec<String>,
    /// Names of the source files' nodes.
    pub parts: Vec<String>,
    pub layers: Vec<String>,
    pub joints: Vec<JointGroup>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub details: Vec<Detail>,
    /// Each object's transform from the coordinates of its file to the world at frame 0. The list
    /// may be empty.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub placements: Vec<DAffine3>,
    /// The text of the blueprints that objects were built from, by the objects' names.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub blueprints: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "Library::is_empty")]
    pub library: Library,
    #[serde(flatten)]
    pub extras: HeaderExtras,
}

/// The part of a header that only some shots have.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct HeaderExtras {
    pub gravity: Option<DVec3>,
    /// Each frame's time in simulated seconds, where there is a time scale.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub times: Vec<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub camera_path: Option<CameraPath>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub emitters: Vec<ShotEmitter>,
    #[serde(rename = "lattices", skip_serializing_if = "Vec::is_empty")]
    pub skeletons: Vec<TreeSkeleton>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub cages: Vec<Cage>,
}

/// The reinforcing bars of an object, as they lie at frame 0.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cage {
    /// An index into `Header::objects`.
    pub object: u32,
    /// An index into `Header::materials`.
    pub material: u32,
    pub diameter: f64,
    /// The width of the cage's mesh.
    pub spacing: f64,
    /// Each bar's corners.
    pub bars: Vec<Vec<DVec3>>,
}

impl Cage {
    /// The most that all of a cage's bars may measure, in multiples of its spacing.
    pub const MAX_SPACINGS: f64 = 2e6;

    pub fn length(&self) -> f64 {
        let sides = self.bars.iter().flat_map(|bar| bar.windows(2));
        sides.map(|ends| ends[0].distance(ends[1])).sum()
    }
}

/// The skeleton of a tree: the pieces whose surfaces bend.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TreeSkeleton {
    pub first_piece: PieceId,
    /// The two ends of each piece from that on, at frame 0.
    pub segments: Vec<[DVec3; 2]>,
}

impl TreeSkeleton {
    pub fn pieces(&self) -> IdRange<PieceId> {
        let end = self
            .first_piece
            .0
            .saturating_add(self.segments.len() as u32);
        IdRange::new(self.first_piece, PieceId(end))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CameraPath {
    /// The vertical field of view, in radians.
    pub field_of_view: f64,
    /// Each frame's pose. The rotation takes -Z to the line of sight.
    pub poses: Vec<(DVec3, DQuat)>,
    /// The width and height of the film back, in millimetres.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub film_back: Option<[f64; 2]>,
    /// Each frame's vertical field of view, for a camera that zooms.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub zoom: Vec<f64>,
}

impl CameraPath {
    pub fn field_of_view_at(&self, frame: u32) -> f64 {
        let own = self.zoom.get(frame as usize).or(self.zoom.last());
        own.copied().unwrap_or(self.field_of_view)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ShotEmitter {
    pub name: String,
    #[serde(rename = "type")]
    pub kind: ParticleKind,
    pub colour: [f32; 3],
    pub opacity: f32,
}

/// How particles are drawn.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ParticleKind {
    Chips,
    Shards,
    Dust,
}

/// The joints of one table of the scene.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct JointGroup {
    pub name: String,
    #[serde(rename = "type")]
    pub kind: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ShotJoint {
    /// An index into `Header::joints`.
    pub group: u32,
    /// The joint's index within its group.
    pub index: u32,
    pub piece: PieceId,
    /// `None` is the world.
    pub other: Option<PieceId>,
    /// The anchors on `piece` and on `other`, at frame 0.
    pub anchors: [DVec3; 2],
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Camera {
    pub position: DVec3,
    pub look_at: DVec3,
    /// The vertical field of view, in radians.
    #[serde(default = "Camera::default_field_of_view")]
    pub field_of_view: f64,
}

/// How a material is drawn, in linear RGB.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RenderMaterial {
    pub name: String,
    pub colour: [f32; 3],
    /// The colour of the faces that cuts made.
    pub inner_colour: [f32; 3],
    /// The PBR material of the outer faces.
    #[serde(
        rename = "finish",
        default,
        skip_serializing_if = "PbrMaterial::is_plain"
    )]
    pub pbr: PbrMaterial,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ShotPiece {
    /// An index into `Header::objects`.
    pub object: u32,
    /// The piece's index within its object.
    pub index: u32,
    /// An index into `Header::parts`.
    pub part: u32,
    /// An index into `Header::layers`.
    pub layer: u32,
    /// An index into `Header::details`.
    pub detail: Option<u32>,
    pub descent: Option<Descent>,
    /// Whether its material yields, so that it is drawn bent.
    pub is_ductile: bool,
    pub mass: f64,
    /// The centre of mass at frame 0.
    pub rest_centre: DVec3,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ShotBond {
    pub piece: PieceId,
    /// `None` is the ground.
    pub other: Option<PieceId>,
    pub centre: DVec3,
    /// The normal points out of `piece`.
    pub normal: Vec3,
    pub area: f32,
}

impl Header {
    /// The simulated seconds from frame 0 to a frame.
    pub fn time_of(&self, frame: u32) -> f64 {
        self.extras
            .times
            .get(frame as usize)
            .copied()
            .unwrap_or(f64::from(frame) / self.fps)
    }

    /// A piece's name, `OBJECT/INDEX`.
    pub fn piece_name(&self, piece: &Piece) -> String {
        self.name_within(piece.object, piece.label.index)
    }

    fn name_within(&self, object: u32, index: u32) -> String {
        format!("{}/{index}", self.objects[object as usize])
    }
}

impl Attribute {
    pub fn value(&self, id: usize) -> &str {
        self.values.get(id).map_or("", String::as_str)
    }
}

impl Shot {
    pub fn attributes_of(&self, points: PointKind) -> impl Iterator<Item = &Attribute> + Clone {
        self.attributes
            .iter()
            .filter(move |attribute| attribute.of == points)
    }

    /// `TABLE/INDEX`.
    pub fn joint_name(&self, joint: &ShotJoint) -> String {
        format!(
            "{}/{}",
            self.header.joints[joint.group as usize].name, joint.index
        )
    }

    /// `OBJECT/INDEX`, or `OBJECT/INDEX.K` for a fragment.
    pub fn piece_name(&self, piece: &ShotPiece) -> String {
        format!(
            "{}/{}",
            self.header.objects[piece.object as usize],
            piece.name_in_object()
        )
    }

    /// The name of the piece that a fragment was cut from. It is empty for other pieces.
    pub fn parent_name(&self, piece: &ShotPiece) -> String {
        let name = |_| self.header.name_within(piece.object, piece.index);
        piece.descent.map(name).unwrap_or_default()
    }
}

impl ShotPiece {
    /// `INDEX`, or `INDEX.K` for a fragment.
    pub fn name_in_object(&self) -> String {
        match self.descent {
            Some(descent) => format!("{}.{}", self.index, descent.number),
            None => self.index.to_string(),
        }
    }
}

impl ShotBond {
    pub fn of(bond: &Bond) -> Self {
        Self {
            piece: bond.piece,
            other: bond.other,
            centre: bond.centre,
            normal: bond.normal.as_vec3(),
            area: bond.area as f32,
        }
    }
}

impl Camera {
    /// The default field of view.
    pub const FIELD_OF_VIEW: f64 = 40f64.to_radians();
    /// The film back's width and height in millimetres.
    pub const APERTURE: [f64; 2] = [36.0, 20.25];

    pub fn new(position: DVec3, look_at: DVec3) -> Self {
        Self {
            position,
            look_at,
            field_of_view: Self::FIELD_OF_VIEW,
        }
    }

    fn default_field_of_view() -> f64 {
        Self::FIELD_OF_VIEW
    }

    /// The vertical field of view of a lens of so many millimetres.
    pub fn field_of_view_of(focal_length: f64, [_, film_height]: [f64; 2]) -> f64 {
        2.0 * (0.5 * film_height / focal_length).atan()
    }

    /// The rotation that takes -Z to the line of sight, and keeps the horizon level.
    pub fn rotation(&self) -> DQuat {
        let back = (self.position - self.look_at).normalize_or(DVec3::Z);
        let right = DVec3::Y.cross(back).normalize_or(DVec3::X);
        DQuat::from_mat3(&DMat3::from_cols(right, back.cross(right), back))
    }
}

impl RenderMaterial {
    /// The index of refraction of all that has transmission.
    pub const IOR: f32 = 1.5;

    /// Makes a material whose inner colour stands out against `colour`.
    pub fn new(name: &str, colour: [f32; 3]) -> Self {
        const SHADE: Vec3 = Vec3::new(0.66, 0.55, 0.42);
        const CHALK: Vec3 = Vec3::new(0.8, 0.72, 0.55);
        let outer = Vec3::from(colour);
        let is_pale = outer.x < 1.5 * outer.y && outer.y > 0.25;
        let inner = if is_pale {
            outer * SHADE
        } else {
            outer.lerp(CHALK, 0.7)
        };
        Self {
            name: name.to_owned(),
            colour,
            inner_colour: inner.into(),
            pbr: PbrMaterial::default(),
        }
    }

    /// Converts a mesh file's material. `name` and `colour` stand in for what the file leaves out.
    pub fn of(source: &SurfaceMaterial, name: &str, colour: [f32; 3]) -> Self {
        let name = if source.name.is_empty() {
            name
        } else {
            &source.name
        };
        let mut pbr = source.pbr.clone();
        // A tint that acts on nothing would keep plain materials from being alike.
        if !pbr.is_tinted() {
            pbr.tint = [1.0; 3];
        }
        Self {
            pbr,
            ..Self::new(name, source.colour.unwrap_or(colour))
        }
    }

    /// Makes it glass, unless its file has given it a texture or an opacity.
    pub fn with_transmission(mut self, transmission: f32) -> Self {
        if transmission > 0.0 && self.pbr.opacity == 1.0 && self.pbr.textures().next().is_none() {
            (self.pbr.transmission, self.pbr.roughness, self.pbr.metallic) =
                (transmission, 0.0, 0.0);
            self.inner_colour = self.colour;
        }
        self
    }

    /// The PBR material of the outer or inner faces. Glass is glass throughout.
    pub fn pbr_of(&self, inner: bool) -> Cow<'_, PbrMaterial> {
        if !inner {
            return Cow::Borrowed(&self.pbr);
        }
        let mut own = PbrMaterial::default();
        if self.pbr.transmission > 0.0 {
            (own.transmission, own.roughness) = (self.pbr.transmission, self.pbr.roughness);
            (own.metallic, own.opacity) = (self.pbr.metallic, self.pbr.opacity);
        }
        Cow::Owned(own)
    }

    /// The colour for a shader. Light that passes through one surface is only faintly tinted.
    pub fn base_colour(&self, inner: bool) -> [f32; 3] {
        let power = 1.0 - 0.9 * self.pbr.transmission;
        self.colour_of(inner)
            .map(|value| value.max(0.0).powf(power))
    }

    /// The factor on the colour map and on vertex colours, or else the plain colour.
    pub fn colour_factor(&self, inner: bool) -> [f32; 3] {
        match !inner && self.pbr.is_tinted() {
            true => self.pbr.tint,
            false => self.base_colour(inner),
        }
    }

    pub fn srgb(&self, inner: bool) -> [u8; 3] {
        self.colour_of(inner)
            .map(|value| (255.0 * value.max(0.0).powf(1.0 / 2.2) + 0.5) as u8)
    }

    pub fn colour_of(&self, inner: bool) -> [f32; 3] {
        if inner {
            self.inner_colour
        } else {
            self.colour
        }
    }
}

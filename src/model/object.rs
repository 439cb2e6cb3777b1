//! Turns an object's fragments into pieces and bonds.

use glam::{DMat3, DVec3};

use super::{BondMaterial, Model, Piece, PieceId, PieceLabel, Shape, Track, footprint::GroundBed};
use crate::{
    base::{
        error::{Error, Result},
        math::{MassProperties, Random},
    },
    fracture::{Fracture, Fragment, Pattern, fracture},
    mesh::{Bounds, Solid, TriangleCollider, patches::Patch},
};

/// All about an object but its shape and place.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Behaviour {
    /// An index into `Model::materials`.
    pub material: u32,
    pub is_static: bool,
    /// Whether the object's pieces are bonded to each other.
    pub bonded: bool,
    pub anchor: Option<Anchor>,
    pub velocity: DVec3,
    /// The angular velocity about the whole object's centre of mass, in radians per second.
    pub angular_velocity: DVec3,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Anchor {
    Ground,
    /// Pieces centred in the box are static.
    Box(Bounds),
}

impl Default for Behaviour {
    fn default() -> Self {
        Self {
            material: 0,
            is_static: false,
            bonded: true,
            anchor: None,
            velocity: DVec3::ZERO,
            angular_velocity: DVec3::ZERO,
        }
    }
}

impl Model {
    /// Adds fragments that lie in their place in the world. It fails only where the anchor holds
    /// nothing, and may return a warning about the anchor. Each label's part is its fragment's.
    pub fn add_object(&mut self, cut: Fracture, behaviour: &Behaviour) -> Result<Option<String>> {
        self.add_assembly(cut, behaviour, |_| behaviour.material)
    }

    /// Adds fragments like `add_object`, with a material for each group.
    pub fn add_assembly(
        &mut self,
        cut: Fracture,
        behaviour: &Behaviour,
        material_of: impl Fn(u32) -> u32,
    ) -> Result<Option<String>> {
        let first = self.next_piece();
        let warning = self.anchor(&cut.fragments, behaviour.anchor, &material_of)?;
        let object = self.next_object();
        let weigh = |fragment: &Fragment| {
            let density = self.materials[material_of(fragment.group) as usize].density;
            fragment.mass.with_density_scaled(density)
        };
        let centre = MassProperties::combined(cut.fragments.iter().map(weigh)).centre;
        for (index, fragment) in (0..).zip(cut.fragments) {
            let mass = weigh(&fragment);
            let is_static = behaviour.is_static_at(mass.centre);
            let moving = |vector| if is_static { DVec3::ZERO } else { vector };
            self.pieces.push(Piece {
                object,
                material: material_of(fragment.group),
                mass,
                shape: Shape::Hulls(fragment.hulls),
                is_static,
                velocity: moving(
                    behaviour.velocity + behaviour.angular_velocity.cross(mass.centre - centre),
                ),
                angular_velocity: moving(behaviour.angular_velocity),
                label: PieceLabel {
                    index,
                    part: fragment.part,
                    ..PieceLabel::default()
                },
                surface: fragment.surface,
            });
        }
        for face in cut.faces.iter().filter(|_| behaviour.bonded) {
            self.bonds
                .push(self.bond_across(face, |fragment| PieceId(first.0 + fragment)));
        }
        Ok(warning)
    }

    /// Adds one static piece that collides as the triangles that it is made of.
    pub fn add_collider(&mut self, collider: TriangleCollider, material: u32) -> &mut Piece {
        let (id, density) = (self.next_piece(), self.materials[material as usize].density);
        self.pieces.push(Piece {
            object: self.next_object(),
            material,
            mass: collider.mass.with_density_scaled(density),
            shape: Shape::Facets(collider.facets),
            is_static: true,
            velocity: DVec3::ZERO,
            angular_velocity: DVec3::ZERO,
            label: PieceLabel::default(),
            surface: collider.surface,
        });
        &mut self.pieces[id]
    }

    /// Adds a deforming mesh, whose patches have `rate` poses a second.
    pub fn add_patches(&mut self, patches: Vec<Patch>, material: u32, rate: f64) {
        let object = self.next_object();
        for (
            index,
            Patch {
                part,
                collider,
                poses,
            },
        ) in (0..).zip(patches)
        {
            let (id, centre) = (self.next_piece(), collider.mass.centre);
            let piece = self.add_collider(collider, material);
            (piece.object, piece.label.index, piece.label.part) = (object, index, part);
            self.control_mut(id).track = Some(self.add_track(Track::Sampled {
                rate,
                centre,
                poses,
            }));
        }
    }

    pub fn next_object(&self) -> u32 {
        self.pieces.last().map_or(0, |piece| piece.object + 1)
    }

    /// Adds one piece that collides and weighs as an exact sphere. Only its surface has facets.
    pub fn add_sphere(
        &mut self,
        centre: DVec3,
        radius: f64,
        behaviour: &Behaviour,
    ) -> Result<Option<String>> {
        let mut cut = fracture(
            &Solid::sphere(radius),
            Pattern::Whole,
            Random::new(0),
            &|_| (),
        )?;
        let volume = 4.0 / 3.0 * std::f64::consts::PI * radius.powi(3);
        cut.fragments[0].mass = MassProperties {
            mass: volume,
            centre,
            inertia: DMat3::IDENTITY * (0.4 * volume * radius * radius),
        };
        let id = self.next_piece();
        let warning = self.add_object(cut, behaviour)?;
        let radius = radius as f32;
        self.pieces[id].shape = Shape::Sphere { radius };
        Ok(warning)
    }

    /// Anchors the fragments that are about to be added. Returns a warning, if there is one.
    fn anchor(
        &mut self,
        fragments: &[Fragment],
        anchor: Option<Anchor>,
        material_of: impl Fn(u32) -> u32,
    ) -> Result<Option<String>> {
        match anchor {
            None => Ok(None),
            Some(Anchor::Box(region)) => check_selects(region, fragments).map(|()| None),
            Some(Anchor::Ground) => {
                let bed = GroundBed::of(fragments)?;
                let ids = (self.pieces.len()..).map(PieceId::new);
                let bonds = ids.zip(fragments).filter_map(|(id, part)| {
                    let material = &self.materials[material_of(part.group) as usize];
                    bed.bond(id, part, BondMaterial::between(material, material))
                });
                self.bonds.extend(bonds);
                Ok(bed.warning())
            }
        }
    }
}

impl Behaviour {
    fn is_static_at(&self, centre: DVec3) -> bool {
        self.is_static
            || matches!(self.anchor, Some(Anchor::Box(region)) if region.contains(centre))
    }
}

fn check_selects(region: Bounds, fragments: &[Fragment]) -> Result<()> {
    let centres = fragments.iter().map(|fragment| fragment.mass.centre);
    if centres.clone().any(|centre| region.contains(centre)) {
        return Ok(());
    }
    let Bounds { min, max } = Bounds::of(centres);
    Err(Error::input(format!(
        "no piece has its centre in this box; in world coordinates, \
         the centres lie between {min:.3} and {max:.3}"
    )))
}

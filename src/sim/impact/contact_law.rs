//! How stiff and how strong a contact is in a lattice.

use glam::{DVec3, Vec3A};

use super::{
    ImpactContext,
    posed::{PosedIsland, inverse_mass},
    state::ContactState,
};
use crate::{
    model::{BondMaterial, PieceId},
    sim::{
        rigid::Contact,
        rules::{
            FAR,
            breaking::{
                CONTACT_STIFFNESS, CRACK_OPENING_RATIO, CRUSH_BAND_DEPTH, CRUSHED_AT,
                MIN_CRUSHING_SECONDS, PLASTIC_WAVE_FRACTION, POINT_LOAD_RATIO,
            },
        },
    },
};

/// All of a contact's link that does not depend on when the wave comes. `Link` explains the fields that it
/// shares with this.
pub struct ContactLaw {
    pub points: [Vec3A; 2],
    pub normal: Vec3A,
    /// The gap at the start of the step, and the seconds until it closes.
    pub gap: f32,
    pub time_to_touch: f32,
    pub state: ContactState,
    /// The stiffness is in newtons per metre, and the strength in newtons.
    pub stiffness: f32,
    pub strength: f32,
    pub friction: f32,
    pub peak_depth: f32,
    pub max_yielded: f32,
    pub max_slip: f32,
    /// How much of the contact's depth at the start of the step its link does not count as yielded.
    pub unyielded_overlap: f32,
}

impl PosedIsland<'_> {
    /// A contact is as stiff as the time step allows, with each side's mass split among that side's
    /// `counts` of contacts (Tonge et al. 2012). There is no law where neither side can give.
    pub fn contact_law(&self, contact: &Contact, counts: [f32; 2]) -> Option<ContactLaw> {
        let (model, points) = (self.context.model, contact.points());
        let sides = contact.pieces().zip(points).zip(counts);
        let inverse_mass: f32 = sides
            .map(|((piece, point), count)| count * self.inverse_mass_at(piece, point, contact))
            .sum();
        if inverse_mass == 0.0 {
            return None;
        }
        // A joint bears at once, has no friction, crushes nothing, and never slides off.
        let joint = ContactLaw {
            points: [self.local(points[0]), self.local(points[1])],
            normal: contact.normal.as_vec3a(),
            gap: contact.gap as f32,
            time_to_touch: contact.time_to_touch(self.context.settings) as f32,
            state: self.context.state.ringing.contact(contact),
            stiffness: CONTACT_STIFFNESS / (inverse_mass * self.stable_step.powi(2)),
            strength: FAR,
            friction: 0.0,
            peak_depth: FAR,
            max_yielded: FAR,
            max_slip: FAR,
            unyielded_overlap: 0.0,
        };
        if let Some(stop) = contact.stop {
            return Some(ContactLaw {
                state: ContactState {
                    yielded: 1.0,
                    ..joint.state
                },
                strength: stop.strength,
                ..joint
            });
        }
        let friction = |piece: Option<PieceId>| {
            let material = piece.map(|id| model.piece(id).material).or(model.ground);
            model.materials[material.unwrap_or(0) as usize].friction as f32
        };
        let peak_depth = self.context.contact_peak_depth(contact);
        Some(ContactLaw {
            strength: self.context.bearing_force(contact),
            friction: friction(Some(contact.piece)).midpoint(friction(contact.other)),
            peak_depth,
            max_yielded: (1.0 + self.context.splitting_opening(contact) / peak_depth)
                .min(CRUSHED_AT),
            max_slip: self.context.least_size(contact.pieces()),
            unyielded_overlap: (-joint.gap - joint.state.yielded.max(1.0) * peak_depth).max(0.0),
            ..joint
        })
    }

    /// The inverse effective mass that a piece's node will have at a point, along the direction of
    /// the contact's force in which it is greatest.
    fn inverse_mass_at(&self, piece: PieceId, point: DVec3, contact: &Contact) -> f32 {
        let cluster = self.context.clusters.of_piece(piece);
        let (mass, centre) = match (self.context.can_deform(piece), cluster.immovable) {
            (true, _) => (&self.context.model.piece(piece).mass, self.centre_of(piece)),
            (false, false) => (&cluster.mass, self.motion_of(piece).position),
            (false, true) => return 0.0,
        };
        let (inverse, arm) = (
            inverse_mass(mass, self.motion_of(piece), Vec3A::ZERO),
            (point - centre).as_vec3a(),
        );
        let normal = contact.normal.as_vec3a();
        // A stop has no friction, and so no force across its normal.
        let (u, v) = match contact.stop {
            Some(_) => (normal, normal),
            None => normal.any_orthonormal_pair(),
        };
        inverse
            .along(arm, normal)
            .max(inverse.along(arm, u))
            .max(inverse.along(arm, v))
    }
}

impl ImpactContext<'_> {
    /// A corner or an edge splits its piece, and has no crush band.
    fn contact_peak_depth(&self, contact: &Contact) -> f32 {
        let travel = MIN_CRUSHING_SECONDS * contact.closing_speed as f32;
        let crush_band = match contact.is_face() {
            true => CRUSH_BAND_DEPTH.max(travel),
            false => 0.0,
        };
        self.peak_depth(contact.pieces(), crush_band)
    }

    /// A face bears its material's strength over the area that touches, or in a fast blow the stress of a
    /// plastic wave. A corner or an edge has no area, and bears what splits its piece.
    fn bearing_force(&self, contact: &Contact) -> f32 {
        let speed = contact.closing_speed as f32;
        let ratio = POINT_LOAD_RATIO * contact.touching_points.min(2) as f32;
        let of_piece = |piece: PieceId| {
            let loose = self.parameters.crush_strengths[piece];
            let splitting = ratio * self.strongest(piece, |bond| bond.tensile) * loose.size.powi(2);
            let wave = PLASTIC_WAVE_FRACTION * self.parameters.impedances[piece] * speed;
            let pressure = (self.strongest(piece, BondMaterial::uniaxial_strength)).max(wave);
            splitting
                .max(pressure * contact.touching_area)
                .max(loose.residual)
                + self.shock_factor(piece) * speed * speed
        };
        let bonded = contact.pieces().filter(|&piece| self.can_deform(piece));
        bonded.map(of_piece).fold(FAR, f32::min)
    }

    /// A piece splits once its crack has opened by this much. So a tough one resists for longer.
    fn splitting_opening(&self, contact: &Contact) -> f32 {
        let opening =
            |bond: BondMaterial| CRACK_OPENING_RATIO * bond.fracture_energy / bond.tensile;
        (self
            .splitting_pieces(contact)
            .map(|piece| self.strongest(piece, opening)))
        .fold(FAR, f32::min)
    }

    fn splitting_pieces(&self, contact: &Contact) -> impl Iterator<Item = PieceId> {
        (contact.pieces()).filter(|&piece| !contact.is_face() && self.can_deform(piece))
    }
}

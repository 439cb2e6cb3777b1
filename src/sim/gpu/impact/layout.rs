//! The impact stage's shaders, buffers and records, as the host sees them. The WGSL explains the records,
//! and tests compare the two.

use bytemuck::{Pod, Zeroable};
use glam::{IVec3, Vec3};

use crate::{
    gpu::{Shader, constants, opaque_records, records},
    sim::{gpu::layout, rules::breaking::MAX_CHAIN_LENGTH},
};

constants! {
    // The bits of a piece's flags.

    PINNED_PIECE: u32 = 1;
    CRUSHED_PIECE: u32 = 2;
    /// The piece makes its cluster kinematic. It may do so by replaying an earlier layer.
    DRIVEN_PIECE: u32 = 4;
    REPLAYED_PIECE: u32 = 8;
    /// The piece is held until an impact activates it.
    WAITING_PIECE: u32 = 16;
    /// The piece is pinned, and has over `MAX_BONDS_PER_PIECE` bonds.
    BASE_PIECE: u32 = 32;
    /// The piece's displacement under the sustained load is known.
    HAS_DISPLACEMENT: u32 = 64;
    ABSENT_PIECE: u32 = 128;
    /// A sustained load has crushed the piece, which has yet to be split off.
    #[allow(dead_code, reason = "only shaders use it")]
    SPALLING_PIECE: u32 = 256;
    /// A charge has, and the piece has yet to get its collision filter.
    #[allow(dead_code, reason = "only shaders use it")]
    BLASTED_PIECE: u32 = 512;
    JOINTED_PIECE: u32 = 1024;
    /// The piece is pinned until it is released. It has the second flag from then until its body is split.
    HELD_PIECE: u32 = 2048;
    #[allow(dead_code, reason = "only shaders use it")]
    RELEASED_PIECE: u32 = 4096;
    /// The piece belongs to this layer or an earlier one.
    OWN_LAYER_PIECE: u32 = 8192;

    // The bits of a `ClusterRecord`'s flags.

    /// The cluster is to be solved under its sustained load.
    PENDING: u32 = 1;
    /// Its bonds or pieces have changed since the sustained load's stage last looked.
    ALTERED: u32 = 2;
    /// It has split off in the present period of sampling.
    SPLIT_OFF: u32 = 4;
    /// Bonds of it have broken outside a lattice, and it has yet to be split.
    #[allow(dead_code, reason = "only shaders use it")]
    CUT: u32 = 8;
    /// Its pieces have changed since the ties were last bound.
    REMADE: u32 = 16;
    /// It has a `DRIVEN_PIECE`.
    DRIVEN_CLUSTER: u32 = 32;
    /// It is absent because it has been left to a later layer.
    HANDED_ON: u32 = 64;

    // A `Presence`.

    IS_HERE: u32 = 0;
    IS_GONE: u32 = 1;
    IS_HANDED_ON: u32 = 2;

    // The `time_step` of a `BondBreak` that is no lattice's.

    #[allow(dead_code, reason = "only shaders use it")]
    AFTER_BLOWS: u32 = 0xfffffffe;
    /// The bond has broken as it did in the layer before, whose event the host has.
    REPLAYED_BREAK: u32 = 0xffffffff;

    // The marks of bodies. The rings of loose bodies have those between the first two.

    TOUCHED: u32 = 1;
    JOINED: u32 = TOUCHED + MAX_CHAIN_LENGTH;
    STRUCK: u32 = JOINED + 1;

    // The slots of `impact_dispatches`, by what a kernel has a thread for.

    OVER_NODES: u32 = 0;
    OVER_BONDS: u32 = 1;
    OVER_CONTACTS: u32 = 2;
    OVER_LINKS: u32 = 3;
    /// Added to one of those, this gives a slot that is empty until the last time step has been taken.
    FINISHED: u32 = 4;
    OVER_ENDS: u32 = 8;
    OVER_ITEMS: u32 = 9;
    OVER_EDITED_BODIES: u32 = 10;

    /// An island that runs ahead may go on for this many time steps too long.
    TIME_STEPS_PER_CHECK: u32 = 8;
}

/// A shader that works on the resident pieces and bonds. It may have further constants.
macro_rules! shader {
    ($name:literal $(+ $constants:ident)?: $($part:literal),+) => {{
        use $crate::{gpu::wgsl, sim::{gpu, rules}};
        Shader {
            name: $name,
            parts: &[
                rules::WGSL, rules::breaking::WGSL, gpu::layout::WGSL, gpu::impact::layout::WGSL,
                $($constants,)? wgsl!("shared/types"), wgsl!("shared/math"), wgsl!("shared/bond_stress"),
                wgsl!("impact/step"), wgsl!("impact/model"), wgsl!("stress/records"), $(wgsl!($part)),+
            ],
        }
    }};
}
pub(in crate::sim::gpu) use shader;

#[rustfmt::skip]
pub const SHADERS: [Shader; 6] = [
    shader!("bond_edits": "impact/edits"),
    shader!("islands": "shared/hull", "shared/separation", "shared/world_contact", "shared/union_find", "impact/notches", "impact/types", "impact/contacts", "impact/sources", "impact/blows", "impact/islands"),
    shader!("impact_plan": "impact/plan"),
    shader!("lattice": "direct/controls", "shared/union_find", "shared/inertia", "impact/notches", "impact/types", "impact/contacts", "split/sums", "split/merge", "impact/begin", "impact/slots", "impact/recoil", "impact/contact_law", "impact/friction", "impact/cohesion", "impact/links", "impact/nodes", "impact/run_ahead"),
    shader!("parts": "shared/union_find", "shared/inertia", "shared/piece_impulses", "impact/types", "impact/contacts", "split/types", "split/sums", "split/parts", "impact/write_back"),
    shader!("new_bodies": "shared/inertia", "impact/types", "split/types", "split/sums", "split/bodies"),
];

pub mod kernels {
    crate::gpu::kernel_handles! {
        bond_edits { put_bonds }
        islands {
            find_blow_energies, drop_weak_blows, mark_struck, mark_ringing, mark_ring, unite_stops, group_stops,
            mark_groups,
            mark_joined, unite_bodies, find_islands, flag_items, list_items, describe_contacts,
        }
        impact_plan { plan_lattice, plan_write_back }
        lattice {
            begin_nodes, key_ends, assign_slots, key_bodies, begin_body_sums, merge_sums, find_recoils,
            begin_bonds, begin_contacts, set_contact_laws, advance_links, advance_nodes,
            check_islands, freeze_links, freeze_nodes, finish_bonds,
        }
        parts {
            unite_pieces, key_parts, begin_part_sums, find_heaviest_parts, choose_main_parts, flag_new_bodies,
            make_parts, follow_contacts, find_peaks, keep_contacts, keep_bonds, keep_pieces,
            finish_breaks,
        }
        new_bodies { begin_edits, move_pieces, make_bodies, filter_sockets }
    }
}

pub mod buffers {
    use super::*;
    use crate::{model::BondId, sim::spatial::SpatialVector};

    crate::gpu::buffer_handles! {
        // What never changes
        piece_shapes: PieceShape,
        piece_bond_starts: u32,
        piece_bonds: BondId,
        bond_shapes: BondShape,
        bond_balls: [f32; 4],

        // What one step leaves to the next
        piece_states: PieceState,
        bond_materials: BondMaterial,
        break_times: u32,
        ringing_pieces: RingingPiece,
        ringing_bonds: RingingBond,
        bond_serials: u32,
        kept_contacts: KeptContact,
        old_kept_contacts: KeptContact,
        kept_chains: u32,
        old_kept_chains: u32,

        // What the host writes for each step
        inputs: ImpactInputs,
        bond_edits: BondEdit,

        // Islands
        stops: Stop,
        stop_reports: [u32; 4],
        impact_dispatches: layout::Dispatch,
        body_marks: u32,
        group_marks: u32,
        lattice_bodies: LatticeBody,
        piece_nodes: u32,

        // The lattice
        nodes: Node,
        node_motions: NodeMotion,
        node_events: u32,
        end_slots: u32,
        slots: SpatialVector,
        slot_links: u32,
        link_flags: u32,
        link_stresses: LinkStress,
        faces: LinkFace,
        bond_links: BondLink,
        bond_strengths: BondStrengths,
        contacts: Contact,
        contact_links: ContactLink,

        // Splitting
        node_outcomes: NodeOutcome,
        node_sums: NodeSum,
        parts: Part,

        // What the host reads
        lattice: Lattice,
        impact_counters: ImpactCounters,
        breaks: BondBreak,
    }
}

records! {
    struct ImpactInputs {
        bonds: u32, stops: u32, max_nodes: u32, max_bonds: u32, max_contacts: u32, step: u32, serial: u32,
        may_edit: u32, first_storey: u32, first_tie: u32, follows_blows: u32, substeps: f32,
        typical_toughness: f32, ram_mass: f32
    }
    struct Lattice {
        nodes: u32, bonds: u32, contacts: u32, time_steps: u32, time_step: f32, stable_step: f32
    }
    struct ImpactCounters {
        nodes: u32, bonds: u32, contacts: u32, has_room: u32, is_finished: u32,
        shortest_step: u32, running_at: u32, first_break: u32, new_bodies: u32
    }
    struct PieceShape {
        centre: Vec3, mass: f32, cell: IVec3, core_hull: u32, moments: Vec3, size: f32,
        products: Vec3, friction: f32, peak_force: f32, residual_force: f32, impedance: f32,
        stable_step: f32, object_step: f32, support_toughness: f32, material_impedance: f32,
        max_chip_pieces: u32, hinge_inertia: f32; pad 3
    }
    struct PieceState { translation: Vec3, flags: u32, turn: Vec3; pad 1 }
    struct RingingPiece { velocity: Vec3, serial: u32, spin: Vec3; pad 1 }
    struct BondShape {
        normal: Vec3, area: f32, gyration: Vec3, strained_length: f32,
        gyration_products: Vec3, max_young: f32, arm_a: Vec3, support_strength: f32,
        arm_b: Vec3, peak_depth: f32, pieces: [u32; 2], crushed_end: u32, tearing_angle: f32
    }
    struct BondMaterial {
        strengths: [f32; 4], young: f32, fracture_energy: f32, reinforcement: f32, stretch: f32
    }
    struct BondEdit { material: BondMaterial, bond: u32; pad 3 }
    struct RingingBond { mean: Vec3, softening: f32, gradient: Vec3, yielded: f32 }
    struct KeptContact { key: [u32; 2], force: f32, yielded: f32, serial: u32, next: u32 }
    struct BondBreak { velocity: Vec3, bond: u32, position: Vec3, time_step: u32, step: u32, delay: f32; pad 2 }
}

opaque_records! {
    Contact: 64,
    Stop: 112,
    LatticeBody: 64,
    Node: 80,
    NodeMotion: 32,
    LinkStress: 32,
    LinkFace: 48,
    BondLink: 80,
    BondStrengths: 24,
    ContactLink: 48,
    NodeOutcome: 20,
    NodeSum: 80,
    Part: 64,
}

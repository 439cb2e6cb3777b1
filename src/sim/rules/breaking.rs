//! The tuning constants of breaking. Those of contact limits are in the parent module. A bond's
//! utilisation is its stress over its strength.

crate::gpu::constants! {
    // Bonds

    /// A face narrower than this fraction of its piece is softer in proportion, as the material around
    /// it gives. Stiff, it would take all the misfit between two rigid pieces and fail for no reason.
    SLIVER_WIDTH_FRACTION: f64 = 0.5;
    /// A bond that parts in a lattice frees about this many times its own elastic energy, since its
    /// neighbours relax too. It is fitted, so that a finely cut block shatters when it is dropped.
    ENERGY_RELEASE_RATIO: f32 = 5.0;
    /// A bond that is sheared or pressed apart is this many times as ductile as one that is pulled open, since
    /// its faces grind. Concrete then takes 12 times its fracture energy in shear, and 300 times in compression.
    GRINDING_WORK_RATIO: f32 = 3.0;
    /// A plastic hinge in a lattice tears once it has flowed by this many times its elastic strain, as mild steel does.
    MAX_PLASTIC_FLOW: f32 = 100.0;
    /// A bond at the tip of a crack keeps this much of its strength, even with no fracture energy.
    MIN_NOTCH_FACTOR: f32 = 0.01;
    /// A piece with more bonds is a base that others stand on. No crack runs through it, and this many of
    /// its bonds stand for all.
    MAX_BONDS_PER_PIECE: usize = 64;

    // Crushing

    /// A face that fails in compression crushes a piece only if it is this fraction of the piece's
    /// section. A smaller one just chips.
    CRUSHING_AREA_FRACTION: f64 = 0.3;
    /// A failure is one of compression only if the mean pressure is this fraction of that at the face's edge.
    MIN_PRESSED_FRACTION: f32 = 0.4;
    /// A bonded piece splits at this many times its tensile strength on a corner, and twice that on an
    /// edge or a small face. A loose one, which lies on several of these, splits at the second ratio.
    POINT_LOAD_RATIO: f32 = 1.25;
    SPLITTING_RATIO: f32 = 4.0;
    /// Material that is hit too fast to spread compacts, at about a tenth of its modulus. Its plastic
    /// wave travels at this fraction of the speed of sound. The digit is fitted to dropped blocks.
    PLASTIC_WAVE_FRACTION: f32 = 0.3;
    /// A crushed piece bears this fraction of the force that crushed it, and at least this many times its
    /// own weight, or a heap of weak pieces would sink into itself.
    /// Surfaces that have just met bear the same fraction of their crushing force.
    RESIDUAL_FRACTION: f32 = 0.01;
    MIN_RESIDUAL_WEIGHTS: f32 = 20.0;
    /// A face bears most once it has yielded by this fraction of its piece's size, or of a typical piece's.
    /// The piece is crushed at this many times that depth. For concrete that takes 0.3 MJ/m³.
    PEAK_DEPTH_FRACTION: f32 = 0.01;
    CRUSHED_AT: f32 = 2.0;
    /// Crushing a face takes the work of its strength over about this many metres, however finely it is cut
    /// (Nakamura and Higai 2001), or over a fast blow's travel in this many seconds. With a shorter pulse, a
    /// faster blow would break less. Both deepen the peak of a small piece, up to this fraction of its size.
    CRUSH_BAND_DEPTH: f32 = 0.0025;
    MIN_CRUSHING_SECONDS: f32 = 1.6e-4;
    MAX_PEAK_DEPTH_FRACTION: f32 = 0.1;
    /// A crack bears nothing once it has opened by this many times its fracture energy over its tensile
    /// strength (Cornelissen et al. 1986).
    CRACK_OPENING_RATIO: f32 = 5.14;
    /// Crushed pieces are compacted only where the cosine between their approach and their normal is
    /// above this. Those that grind past each other must not jam.
    HEAD_ON_COSINE: f32 = 0.9;
    /// A piece that a charge or a sustained load crushes spalls sideways at this many of its own sizes
    /// per second, up to this many metres per second. So it does not stay under what it carried.
    SPALLING_RATE: f64 = 3.0;
    MAX_SPALLING_SPEED: f64 = 2.0;
    /// A blown-out piece passes through a dynamic neighbour of this many times its mass sooner than through a
    /// static one. Its filter ends once the overlap is under the second share of its size.
    MIN_LOAD_RATIO: f64 = 10.0;
    CLEARANCE_SHARE: f64 = 0.02;

    // Layers

    /// No contact leaves an overlap of this share of a piece's size.
    DEEP_OVERLAP_SHARE: f64 = 0.1;
    /// A body may be trapped if a replayed one gives it this many metres per second in a step.
    TRAPPING_SPEED: f64 = 2.0;

    // Joints

    /// A stop passes a torque as a force on a lever. The lever is this many radii of gyration long, so that
    /// the force is too small to matter.
    LEVERAGE: f32 = 100.0;
    /// A stop that ends the step at this share of its limit is being torn apart. The rest is rounding.
    TEARING_SHARE: f32 = 0.999;
    /// The joint between two storeys breaks once it has a smaller share than this of what joined them.
    MIN_STOREY_SHARE: f64 = 0.04;
    /// One thread solves a chain, so a longer one is solved as several.
    MAX_CHAIN_PINS: usize = 256;

    // Bursts and wind

    /// A burst's wave stresses a bond by about this share of `density × sound speed × velocity`.
    SHOCK_STRESS_SHARE: f64 = 0.25;
    /// Wind wakes a body that it pushes with this share of its weight. What hangs or sways gives to the least
    /// breeze.
    WAKING_SHARE: f64 = 0.1;
    WAKING_SHARE_OF_JOINTED: f64 = 1e-4;

    // Reinforcement

    TIES_PER_PAIR: usize = 3;
    /// Bars pull out of two chips at this share of their stretch. A heap of chips that stay tied would never come
    /// to rest.
    PULL_OUT_SHARE: f64 = 0.15;
    /// A bar's plastic moment over its yield force, in metres: 2/3π of the diameter, for bars of 5 mm. Without it,
    /// a lump would swing on its tie for ever.
    BENDING_LEVER: f64 = 0.001;
    /// A rectangle's plastic modulus over its area is √3/2 times its radius of gyration.
    PLASTIC_LEVER_RATIO: f64 = 0.866;
    /// Yielding spreads over this many times a member's depth, however finely it is cut. No hinge folds further than
    /// this many radians, where its two sides would lie on each other.
    MIN_HINGE_DEPTHS: f64 = 3.0;
    MAX_TEARING_ANGLE: f64 = 2.8;
    /// A bent fibre does not neck, so it bears this many times the elongation of a tensile test.
    BEND_STRAIN_RATIO: f64 = 2.0;

    // Which blows are followed

    /// A contact that closes within this many steps counts as a blow. The back ends round differently,
    /// and a blow that they take unseen would meet a cluster of infinite strength.
    BLOW_HORIZON: f64 = 1.01;
    /// A blow is followed if it brings this fraction of the work of breaking the struck piece free.
    MIN_ENERGY_FRACTION: f64 = 0.4;
    /// Bodies that would overlap by less than this fraction of their size or travel only graze.
    GRAZE_FRACTION: f64 = 0.02;
    /// A body this many times heavier than a typical piece reports blows even without bonds, as it can
    /// drive loose pieces into a cluster.
    RAM_MASS_RATIO: f64 = 8.0;
    /// A blow is followed through this many bodies in a row. Beyond them, the contact limits hold it.
    MAX_CHAIN_LENGTH: u32 = 3;
    /// A chain counts as taut at this fraction of its length. Nearer to straight, its links' inertia
    /// would stop the load before the impact solver saw a blow.
    TAUT_FRACTION: f64 = 0.97;

    // The lattice

    /// No built-in material carries sound faster, in metres per second. A stiffer one would only cost
    /// time steps.
    MAX_WAVE_SPEED: f32 = 6000.0;
    /// A lattice takes at least this many time steps in a step, however soft its material is.
    MIN_TIME_STEPS: f32 = 8.0;
    /// A bond's viscosity, in time steps. It calms the ringing of single pieces and leaves long waves.
    BOND_VISCOSITY: f32 = 0.25;
    /// A contact's (angular frequency × time step)², and its viscosity in time steps. Together they damp
    /// it nearly critically.
    CONTACT_STIFFNESS: f32 = 0.1;
    CONTACT_VISCOSITY: f32 = 4.0;
    /// Central differences are stable while (ω × time step)² (1 + 2 × viscosity) is under 4. Bonds may
    /// use this much of that, and contacts need the rest.
    BOND_STABILITY: f32 = 3.1;
    /// A crack bears nothing once its sides have slid by this fraction of its width. From then on the
    /// hulls collide.
    MAX_SLIP_FRACTION: f32 = 0.25;
    /// The wave has reached a piece once a bond of it has this utilisation.
    ARRIVAL_UTILISATION: f32 = 0.05;
    /// A sustained load leaves a blow at least this fraction of a bond's strength. Less would be under
    /// what the wave's arrival is judged by.
    MIN_REMAINING_FRACTION: f32 = ARRIVAL_UTILISATION;
    /// Ringing below this utilisation can break nothing more. A lattice that has stayed below it for
    /// this many time steps, with nothing pushing, skips ahead.
    QUIET_UTILISATION: f32 = 0.3;
    QUIET_STEPS: u32 = 32;
    /// Between blows, ringing decays with this time constant: 5% damping at 16 Hz.
    RINGING_SECONDS: f32 = 0.2;
    /// A striker may sink this fraction of its size into a cluster that bends under it. From there the
    /// lattice runs ahead of the scene, by up to this many seconds in a step.
    MAX_HIDDEN_FRACTION: f32 = 0.35;
    MAX_RUN_AHEAD: f32 = 0.5;
    /// After a plastic hinge has formed, the lattice waits so long for the next, and at most so long beyond the step.
    NEXT_HINGE_SECONDS: f32 = 0.008;
    MAX_MECHANISM_SECONDS: f32 = 0.05;

    // Sustained load

    /// The longest that a change of load goes unanswered, in seconds.
    LOAD_PERIOD: f64 = 0.1;
    /// That of a model with ductile bonds. A frame cannot sway until the load through its first hinges has made the rest.
    DUCTILE_LOAD_PERIOD: f64 = 0.02;
    /// Each period is sampled so often, and each piece takes its median sample.
    SAMPLES_PER_PERIOD: usize = 3;
    /// A cluster is solved again once its loads have changed by this share of the force that would snap its
    /// weakest piece off, times the share of its strength that is spare, which counts as at least the second.
    CAPACITY_SHARE: f64 = 0.2;
    MIN_SPARE_CAPACITY: f32 = 0.05;
    /// A smaller change of acceleration is not worth a solve, in metres per second squared.
    MIN_ACCELERATION_CHANGE: f64 = 0.05;
    /// A part with this share of its cluster's mass is still that cluster, less some chips.
    BULK_SHARE: f64 = 0.8;
    /// A solve has converged when no utilisation changes between two checks by more than this share of itself
    /// or of 1, plus the second share of how far it is below failing.
    UTILISATION_TOLERANCE: f32 = 0.01;
    TOLERANCE_BELOW_FAILING: f32 = 0.05;
    /// A cluster with this utilisation cracks in wide bands, whose edges need not be exact. It is enough that
    /// the highest changes by less than this share between two checks.
    PLAINLY_FAILING_UTILISATION: f32 = 3.0;
    STEADY_PEAK_CHANGE: f32 = 0.1;
    /// A joint's load was a jerk if it has since fallen by this factor.
    JERK_RATIO: f64 = 2.0;
    /// The worst bonds fail first, which may relieve the others. So a bond fails only if its utilisation
    /// is at least the highest near it, and the highest in its cluster, raised to these exponents.
    NEAR_PEAK_EXPONENT: f32 = 0.5;
    PEAK_EXPONENT: f32 = 0.35;
    /// How far around a bond a higher load holds it back, in widths of a typical bond.
    NEIGHBOURHOOD: f64 = 4.0;
    /// Faces of one piece lie in series where the cosine between them is under this.
    OPPOSITE_COSINE: f32 = -0.5;
    /// A bond with this utilisation has been animated to next to no strength, and waits for no other.
    IMMEDIATE_FAILURE_UTILISATION: f32 = 1e4;
    /// A cluster is a mechanism where a failing bond has this strain, and a piece is displaced by this many
    /// widths of a typical bond. Rounding such a displacement to f32 strains concrete to its strength.
    MIN_HINGE_STRAIN: f32 = 1.0;
    MAX_SWING: f64 = 300.0;
    /// Hinges with this share of the worst one's strain break with it.
    WORST_HINGE_SHARE: f32 = 0.01;
    /// A crack whose stress is off by this fraction of its tensile strength is worth another solve, up
    /// to this many in a row.
    MISFIT_FRACTION: f32 = 0.2;
    MAX_CRACK_ITERATIONS: u8 = 3;
    /// Below this utilisation, a crack that closes may save the bonds that would fail.
    MARGINAL_UTILISATION: f32 = 2.0;
    /// A cluster is solved for about this many pieces per step, and up to this many times as often when
    /// it is far overloaded. A small one gets several rounds, so that its cracks run. This delays a
    /// break by at most `LOAD_PERIOD`.
    PIECES_PER_STEP: usize = 1000;
    MAX_URGENCY: f32 = 8.0;
    MAX_ROUNDS: usize = 6;
}

//! The entry points of each of `SHADERS`.

use crate::gpu::kernel_handles;

kernel_handles! {
    edit { put_bodies, get_motions, wake_bodies, move_pieces, forget_shape }
    exclusions { exclude_pairs }

    // Collide
    aabbs { begin_pass, update_aabbs }
    bvh { measure_scene, make_keys, store_leaf_order, refit_leaves, refit_level }
    pairs { count_pairs, write_pairs }
    refresh { refresh_pairs }
    manifold { update_incrementally, search_fully }
    wake { wake_islands, wake_jointed, wake_unsupported }
    colour { count_contacts, keep_colours, assign_colours, make_keys, store_colour_starts }
    select { select_bodies, select_ring }
    report { report_impacts, report_selected, report_forces }

    // Solve
    plan { plan_dispatches }
    prepare { prepare_constraints }
    ambient { find_ambient_forces, choose_leaders, add_guide_forces, wake_guided, wake_in_ambient }
    mass_scaling { propagate_loads }
    integrate {
        begin_step, integrate_velocities, warm_start_overflow, apply_accumulators,
        integrate_positions, end_step,
    }
    biased { solve_colour, solve_small_colours, count_splits, solve_overflow }
    relax { solve_colour, solve_small_colours, count_splits, solve_overflow }
    restitution { solve_colour, solve_small_colours, count_splits, solve_overflow }
    joints { begin_joints, solve_joints }
    chains { begin_chains, solve_chains }
    scenery_guard { stop_at_scenery }
    store { store_impulses }
    sleep { reset_islands, unite_by_contacts, unite_by_joints, mark_awake_islands, sleep_islands }
}

//! What can be checked without an adapter.

use glam::{DMat3, DQuat, DVec3};

use crate::{
    base::math::Random,
    gpu::{assert_handles, assert_layouts, assert_translates},
    sim::{
        gpu::{buffers, convert::principal_axes, kernels, layout::*, shaders::SHADERS},
        solve::constraint::MAX_ROWS,
    },
};

fn modules() -> Vec<naga::Module> {
    SHADERS
        .iter()
        .map(|shader| shader.parse().unwrap().0)
        .collect()
}

#[test]
fn every_shader_translates_to_spir_v_msl_and_hlsl() {
    SHADERS.iter().for_each(assert_translates);
}

#[test]
fn records_lie_as_the_shaders_expect() {
    assert_layouts(&SHADERS, LAYOUTS);
}

#[test]
fn handles_match_the_shaders() {
    assert_handles(&SHADERS, buffers::ALL, kernels::ALL);
}

#[test]
fn constants_agree_with_the_shaders() {
    let modules = modules();
    let in_shader = |name: &str| {
        let found = modules.iter().find_map(|module| {
            let mut constants = module.constants.iter();
            let (_, constant) = constants.find(|(_, c)| c.name.as_deref() == Some(name))?;
            Some(&module.global_expressions[constant.init])
        });
        match found.expect(name) {
            naga::Expression::Literal(naga::Literal::U32(value)) => f64::from(*value),
            naga::Expression::Literal(naga::Literal::F32(value)) => f64::from(*value),
            other => panic!("{name} is {other:?}"),
        }
    };
    macro_rules! compare {
        ($($name:ident),+) => {
            $(assert_eq!(in_shader(stringify!($name)), $name as f64, stringify!($name));)+
        };
    }
    compare!(
        NONE,
        STATIC,
        ASLEEP,
        REPORTS_IMPACTS,
        DIRTY,
        KINEMATIC,
        ABSENT,
        REPLAYED,
        MAX_ROWS,
        COLOURS,
        OVERFLOW,
        SLEEPING,
        MAX_SMALL_COLOUR_SIZE
    );
    compare!(
        PAIR_BITS,
        CACHED_PARTNERS,
        MASS_SCALING_ROUNDS,
        PACKED_ONE,
        COARSE_ONE,
        IMPULSE_UNITS
    );
}

#[test]
fn principal_axes_rebuild_the_inertia() {
    let mut random = Random::new(3);
    for moments in [
        [1.0, 1.0, 1.0],
        [1.0, 1.0, 2.0],
        [1e-4, 1.0, 1.0],
        [5.0, 10.0, 13.0],
    ] {
        for _ in 0..200 {
            let turned = |axes, moments| {
                let axes = DMat3::from_quat(axes);
                axes * DMat3::from_diagonal(moments) * axes.transpose()
            };
            let axes = DQuat::from_axis_angle(random.direction(), 6.0 * random.unit());
            let inertia = turned(axes, DVec3::from(moments));
            let (axes, moments) = principal_axes(inertia);
            assert!(turned(axes, moments).abs_diff_eq(inertia, 1e-8));
        }
    }
}

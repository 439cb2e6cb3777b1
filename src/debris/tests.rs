use bytemuck::Zeroable;

use super::{
    device::{DeviceFlight, SHADERS},
    flight::Environment,
    records::*,
    *,
};
use crate::{
    base::{material::CONCRETE, math::Random},
    cache::samples::Sample,
    fracture::{Pattern, fracture},
    gpu::{assert_layouts, assert_translates, test_device},
    mesh::Solid,
    model::Behaviour,
};

#[test]
fn the_shader_translates_and_its_records_lie_as_ours() {
    SHADERS.iter().for_each(assert_translates);
    assert_layouts(&SHADERS, LAYOUTS);
}

#[test]
fn the_shader_flies_particles_as_the_cpu_does() {
    let Some(device) = test_device() else { return };
    let mut model = Model::new(vec![CONCRETE], DVec3::Y * -9.81, Some(0));
    let mut cut = fracture(
        &Solid::cuboid(DVec3::splat(2.0)),
        Pattern::Voronoi { pieces: 30 },
        Random::new(1),
        &|_| (),
    )
    .unwrap();
    cut.place(glam::DQuat::IDENTITY, DVec3::Y);
    model.add_object(cut, &Behaviour::default()).unwrap();
    let sample = Sample::cubes(
        1.0,
        &[&Vec::from_iter(
            model.pieces.iter().map(|piece| piece.mass.centre),
        )],
    );
    let moved = sample.loose(|id, motion| {
        motion.position.x += 0.05 * (id % 2) as f64;
        motion.rotation = glam::DQuat::from_rotation_z(0.03 * (id % 2) as f64);
    });
    let mut obstacles = Obstacles::new(&model);
    obstacles.set_motion(&sample.still(), &moved);
    let mut random = Random::new(2);
    let mut state = |_| ParticleState {
        position: random
            .in_box(DVec3::new(-1.5, 0.02, -1.5), DVec3::new(1.5, 2.5, 1.5))
            .as_vec3(),
        velocity: (random.direction() * 8.0 * random.unit()).as_vec3(),
        size: 0.03,
        drag: 5.0 * random.unit() as f32,
        resting_on: NONE,
        ..ParticleState::zeroed()
    };
    let (first, gravity) = (
        Vec::from_iter((0..4000).map(&mut state)),
        model.gravity.as_vec3(),
    );
    let kinds = [KindParameters {
        gravity: 1.0,
        restitution: 0.3,
        friction: 0.6,
        radius_fraction: 0.25,
        ..KindParameters::zeroed()
    }];
    let waves = [Wave {
        number: Vec3::ONE,
        amplitude: Vec3::X,
        ..Wave::zeroed()
    }];
    let nodes = obstacles.nodes.len() as u32;
    let conditions = Conditions {
        gravity,
        start: 1.0,
        seconds: 0.04,
        floor: obstacles.floor,
        waves: 1,
        nodes,
    };
    let (mut on_cpu, mut on_device) = (first.clone(), first.clone());
    let environment = Environment {
        conditions,
        waves: &waves,
        kinds: &kinds,
        obstacles: &obstacles,
    };
    on_cpu
        .iter_mut()
        .for_each(|state| environment.integrate(state));
    let mut flight = DeviceFlight::new(&device, &obstacles, &kinds).unwrap();
    flight
        .fly(&mut on_device, &conditions, &waves, &obstacles)
        .unwrap();

    let count = |others: &[ParticleState], apart: f32| {
        on_cpu
            .iter()
            .zip(others)
            .filter(|(a, b)| a.velocity.distance(b.velocity) > apart)
            .count()
    };
    assert!(count(&first, 2.5) > 100, "few have bounced");
    // A path that only grazes an edge may go either way.
    assert!(count(&on_device, 1e-2) < 10, "{}", count(&on_device, 1e-2));
}

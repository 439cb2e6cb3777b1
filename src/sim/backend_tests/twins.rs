//! Each stage of the CPU back end against its shader, on random input. The shaders pack vertices and
//! anchors, so the two agree closely and not bit for bit.

use std::collections::{BTreeMap, BTreeSet};

use glam::{DQuat, DVec3, dvec3};

use super::{Inspect, TestScene, any_rotation, any_shape, cuboid, heap, stone};
use crate::{
    base::math::Random,
    mesh::{
        TriangleCollider,
        soup::{Mesh, Vertex},
    },
    model::{BodyId, JointId, Shape},
    sim::{
        Body, Damping,
        rigid::{BodyState, Contact, CrushStrength, Wanted},
        rules::{COLOURS, LOCKING_STRAIN, OVERFLOW, STEPS_PER_SLEEP_CHECK},
        solve::ambient::Ambient,
        solve::constraint::{
            Constraint, ConstraintEnd, Coordinate, JointState, RowLaw, TRANSLATIONS, UNBOUNDED,
        },
    },
};

pub type Twins = [Box<dyn Inspect>; 2];

/// The CPU back end and the GPU one, or `None` where there is no adapter.
pub fn twins(scene: &TestScene) -> Option<Twins> {
    scene.backends().try_into().ok()
}

/// Steps both in the GPU's colours, since the order of a sweep changes its result.
fn step(twins: &mut Twins) {
    step_in(twins, &Ambient::default());
}

pub fn step_in([cpu, gpu]: &mut Twins, ambient: &Ambient) {
    cpu.recolour(&gpu.colours());
    cpu.advance(ambient, &Wanted::default()).unwrap();
    gpu.advance(ambient, &Wanted::default()).unwrap();
}

/// The largest difference between two states of a body of about 1 m, in metres or metres per second.
fn difference(a: &BodyState, b: &BodyState) -> f64 {
    let (a, b) = (a.motion, b.motion);
    let turn = 2.0 * (a.rotation.inverse() * b.rotation).xyz().length();
    let speeds =
        a.velocity.distance(b.velocity) + 0.5 * a.angular_velocity.distance(b.angular_velocity);
    (a.position.distance(b.position) + 0.5 * turn).max(speeds)
}

/// The bodies' differences, in rising order.
pub fn differences(twins: &mut Twins, scene: &TestScene) -> Vec<f64> {
    let [cpu, gpu] = twins
        .each_mut()
        .map(|rigid| rigid.states(&scene.ids()).unwrap());
    let mut found = Vec::from_iter(cpu.iter().zip(&gpu).map(|(a, b)| difference(a, b)));
    found.sort_by(f64::total_cmp);
    found
}

pub fn percentile(sorted: &[f64], percent: usize) -> f64 {
    sorted[(sorted.len() - 1) * percent / 100]
}

pub fn throw(body: &mut Body, speed: f64, random: &mut Random) {
    body.motion.rotation = any_rotation(random);
    body.motion.velocity = random.direction() * speed * random.unit();
    body.motion.angular_velocity = random.direction() * speed * random.unit();
}

/// A static sheet of hills, 24 m square.
fn add_hills(scene: &mut TestScene, random: &mut Random) {
    let mut mesh = Mesh::unnamed();
    let point = |index: u32| {
        dvec3(
            f64::from(index % 13) * 2.0,
            random.unit(),
            f64::from(index / 13) * 2.0,
        )
    };
    mesh.positions.extend((0..169).map(point));
    for corner in (0..156).filter(|corner| corner % 13 < 12) {
        let vertex = |offset: u32| Vertex {
            position: corner + offset,
            ..Vertex::default()
        };
        mesh.add_polygon(&[0, 13, 14, 1].map(vertex), 0, 0);
    }
    scene
        .model
        .add_collider(TriangleCollider::new(&mesh).unwrap(), 0);
    scene.add_last_piece().immovable = true;
}

#[test]
fn contacts_agree() {
    let (mut scene, mut random) = (TestScene::new(), Random::new(11));
    add_hills(&mut scene, &mut random);
    for _ in 0..700 {
        let place = random.in_box(dvec3(0.0, 0.3, 0.0), dvec3(30.0, 3.0, 24.0));
        let speed = if random.unit() < 0.2 { 40.0 } else { 2.0 };
        throw(
            scene.add([(any_shape(&mut random), place)]),
            speed,
            &mut random,
        );
    }
    let Some(twins) = twins(&scene) else { return };
    // A piece can have several contacts with the hills, in the same order on both back ends.
    let [cpu, gpu] = twins.map(|mut rigid| {
        let mut by_pieces: BTreeMap<_, Vec<Contact>> = BTreeMap::new();
        for contact in rigid.contacts(&scene.ids()).unwrap() {
            by_pieces
                .entry((contact.piece, contact.other))
                .or_default()
                .push(contact);
        }
        by_pieces
    });
    let is_near = |(a, b): (&Contact, &Contact)| {
        (a.gap - b.gap).abs() < 1e-3
            && a.normal.distance(b.normal) < 1e-2
            && a.point.distance(b.point) < 1e-2
            && (a.closing_speed - b.closing_speed).abs() < 0.05
    };
    let agrees = |(pieces, own): &(_, &Vec<Contact>)| {
        (gpu.get(*pieces))
            .is_some_and(|other| own.len() == other.len() && own.iter().zip(other).all(is_near))
    };
    let (agreeing, all) = (cpu.iter().filter(agrees).count(), cpu.len().max(gpu.len()));
    assert!(
        all > 1000 && agreeing * 100 > all * 97,
        "{agreeing} of {all}"
    );
}

#[test]
fn the_same_contacts_overflow_and_no_colour_moves_a_body_twice() {
    let scene = heap(16);
    let ground = scene.model.pieces.len() as u32;
    let overflows = scene.backends().into_iter().map(|mut rigid| {
        let (mut first_overflow, mut max_coloured) = (None, 0);
        for _ in 0..150 {
            let (colours, mut moved) = (rigid.colours(), BTreeSet::new());
            for (&[a, b], &colour) in colours.iter().filter(|entry| *entry.1 != OVERFLOW) {
                assert!(
                    colour < COLOURS
                        && moved.insert((a, colour))
                        && (b == ground || moved.insert((b, colour)))
                );
            }
            let overflow = Vec::from_iter(
                colours
                    .iter()
                    .filter(|entry| *entry.1 == OVERFLOW)
                    .map(|entry| *entry.0),
            );
            max_coloured = max_coloured.max(colours.len() - overflow.len());
            first_overflow.get_or_insert(overflow);
            rigid.step().unwrap();
        }
        assert!(max_coloured > 1000, "{max_coloured}");
        first_overflow.unwrap()
    });
    let overflows = Vec::from_iter(overflows);
    assert!(
        overflows
            .iter()
            .all(|own| own.len() > 20 && *own == overflows[0])
    );
}

/// Covers preparing, mass scaling, all sweeps, the overflow, warm starts and the stored impulses.
#[test]
fn a_heap_is_solved_alike() {
    let mut scene = heap(8);
    scene.model.materials[0].restitution = 0.3;
    let mut settling = scene.backends().swap_remove(0);
    settling.steps(60);
    let (states, mut random) = (settling.states(&scene.ids()).unwrap(), Random::new(12));
    for ((body, _), state) in scene.bodies.iter_mut().zip(states) {
        throw(body, 1.0, &mut random);
        (body.motion.position, body.motion.rotation) = state.motion.pose();
    }
    let Some(mut twins) = twins(&scene) else {
        return;
    };
    assert!(
        twins[1]
            .colours()
            .values()
            .any(|&colour| colour == OVERFLOW)
    );
    (0..2).for_each(|_| step(&mut twins));
    let found = differences(&mut twins, &scene);
    assert!(
        percentile(&found, 50) < 1e-3 && percentile(&found, 90) < 1e-2,
        "{found:?}"
    );
    let [cpu, gpu] = twins.map(|mut rigid| {
        let impulses = rigid.snapshot()().unwrap().impulses;
        impulses
            .iter()
            .map(|impulse| f64::from(impulse.total))
            .sum::<f64>()
    });
    assert!((cpu / gpu - 1.0).abs() < 1e-3, "{cpu} and {gpu}");
}

/// Blocks of 19 t land at up to 6 m/s on cubes, of which a third are crushed and a third yield.
#[test]
fn contact_limits_agree() {
    let (mut scene, mut random) = (TestScene::new(), Random::new(15));
    let mut falls = Vec::new();
    for index in 0..60 {
        let (place, depth) = (DVec3::X * 5.0 * f64::from(index), 0.05 * random.unit());
        let cube = scene.add([(cuboid(DVec3::splat(0.5)), place + DVec3::Y * 0.25)]);
        let is_crushed = index % 3 == 1;
        cube.crush_strength = Some(CrushStrength {
            peak: 4e5,
            residual: 4e4,
            size: 0.5,
            is_crushed,
        });
        cube.is_yielding = index % 3 == 2;
        let block = scene.add([(cuboid(DVec3::splat(2.0)), place + DVec3::Y * (1.5 - depth))]);
        block.motion.velocity.y = -(1.0 + 5.0 * random.unit());
        falls.push((-block.motion.velocity.y, block.mass.mass));
    }
    let ids = Vec::from_iter(scene.ids().into_iter().skip(1).step_by(2));
    let speeds = Vec::from_iter(scene.backends().into_iter().map(|mut rigid| {
        rigid.step().unwrap();
        let states = rigid.states(&ids).unwrap();
        Vec::from_iter(states.iter().map(|state| -state.motion.velocity.y))
    }));
    for (index, (speed, mass)) in falls.into_iter().enumerate() {
        let shock = 300.0 * speed * speed / (f64::from(LOCKING_STRAIN) * 0.5);
        let right = [4e5 + shock, 4e4 + shock, 0.0][index % 3];
        for own in &speeds {
            let force = mass * ((speed - own[index]) / scene.settings.step + 9.81);
            assert!(
                (force - right).abs() < 0.01 * right + 100.0,
                "{index}: {force} {right}"
            );
            assert!((own[index] - speeds[0][index]).abs() < 1e-3, "{index}");
        }
    }
}

/// A background slab falls on a cube that lies on the ground, or creeps on from deep inside it. A soft
/// contact then takes some steps to reach the limit.
#[test]
fn a_background_body_presses_no_harder_than_its_limit() {
    for (speed, depth, steps) in [(5.0, 0.0, 1), (0.1, 0.2, 6)] {
        let mut scene = TestScene::new();
        let cube = scene.add([(cuboid(DVec3::splat(0.5)), DVec3::Y * 0.25)]);
        let (id, mass) = (cube.id, cube.mass.mass);
        let slab = scene.add([(cuboid(DVec3::splat(2.0)), DVec3::Y * (1.5 - depth))]);
        (slab.immovable, slab.is_background, slab.motion.velocity.y) = (true, true, -speed);
        let limit = mass * (2.0 * speed + 500.0 * scene.settings.step);
        for mut rigid in scene.backends() {
            let wanted = Wanted {
                impulses_on: &[id],
                ..Wanted::default()
            };
            let reports = (0..steps).map(|_| rigid.advance(&Ambient::default(), &wanted).unwrap());
            let contacts = reports.reduce(|_, last| last).unwrap().impulses;
            let pressed = contacts.iter().find(|contact| contact.other.is_some());
            let share = pressed.unwrap().impulse / limit;
            assert!((share - 1.0).abs() < 0.01, "{speed}: {share}");
        }
    }
}

#[test]
fn free_bodies_are_integrated_alike() {
    let (mut scene, mut random) = (TestScene::new(), Random::new(13));
    scene.model.ground = None;
    scene.settings.damping = Damping {
        linear: 0.3,
        angular: 0.6,
    };
    for index in 0..200 {
        let body = scene.add([(any_shape(&mut random), DVec3::X * 100.0 * f64::from(index))]);
        throw(body, 60.0, &mut random);
        body.immovable = index % 10 == 0;
    }
    let Some(mut twins) = twins(&scene) else {
        return;
    };
    (0..5).for_each(|_| step(&mut twins));
    let found = differences(&mut twins, &scene);
    assert!(percentile(&found, 100) < 2e-3, "{found:?}");
}

/// No contact foresees these forces, so only the guard stops the bodies.
#[test]
fn scenery_stops_cores_alike() {
    let (mut scene, mut random) = (TestScene::new(), Random::new(14));
    add_hills(&mut scene, &mut random);
    for index in 0..100 {
        let place = dvec3(
            f64::from(index % 10) * 3.5 + 1.0,
            0.0,
            f64::from(index / 10) * 3.5 + 1.0,
        );
        if index % 2 == 0 {
            scene
                .add([(any_shape(&mut random), place + DVec3::Y * 2.0)])
                .immovable = true;
        }
        scene.add([(
            stone(&mut random, DVec3::splat(0.2)),
            place + DVec3::Y * 4.5,
        )]);
    }
    for _ in 0..4 {
        let Some(mut twins) = twins(&scene) else {
            return;
        };
        let ambient = Ambient {
            acceleration: (0.05 * random.direction() - DVec3::Y) * 4e4,
            ..Ambient::default()
        };
        step_in(&mut twins, &ambient);
        let states = twins[0].states(&scene.ids()).unwrap();
        assert!(states.iter().all(|state| state.motion.position.y > -0.1));
        let found = differences(&mut twins, &scene);
        assert!(percentile(&found, 100) < 1e-2, "{found:?}");
    }
}

fn any_rows(random: &mut Random) -> Vec<(Coordinate, RowLaw)> {
    use Coordinate::*;
    let (limit, spring) = (
        RowLaw::Limit {
            lower: -0.01,
            upper: 0.02,
        },
        RowLaw::Spring {
            stiffness: 1e5,
            damping: 1e3,
            rest: 0.1,
        },
    );
    let (motor, friction) = (
        RowLaw::Motor {
            speed: 1.0,
            strength: 3e3,
        },
        RowLaw::Friction { strength: 5e3 },
    );
    // A swing of zero has no direction, so its limit must not act in the first substep.
    let up_to = |upper| RowLaw::Limit {
        lower: -UNBOUNDED,
        upper,
    };
    let (locks, others): (&[Coordinate], &[_]) = match random.next_u64() % 7 {
        0 => (&TRANSLATIONS, &[]),
        1 => (&[X, Y, Z, Twist, SwingY, SwingZ], &[]),
        2 => (
            &[X, Y, Z, SwingY, SwingZ],
            &[(Twist, motor), (Twist, limit)],
        ),
        3 => (&[Y, Z, Twist, SwingY, SwingZ], &[(X, spring), (X, limit)]),
        4 => (
            &TRANSLATIONS,
            &[(SwingY, spring), (Twist, friction), (Swing, up_to(0.2))],
        ),
        5 => (&[], &[(Distance, spring), (Distance, up_to(0.31))]),
        _ => (&[], &[(X, friction), (Y, friction), (Z, friction)]),
    };
    let locks = locks.iter().map(|&coordinate| (coordinate, RowLaw::Lock));
    locks.chain(others.iter().copied()).collect()
}

/// The joints form a random tree, with hubs, and with chains where they are pins.
#[test]
fn joints_and_chains_are_solved_alike() {
    let (mut scene, mut random) = (TestScene::new(), Random::new(15));
    scene.model.ground = None;
    let mut joints = Vec::new();
    for index in 0..400_usize {
        let base = index
            .checked_sub(if index % 4 == 0 { 4 } else { 1 })
            .filter(|_| index % 20 != 0);
        let place = dvec3(
            (index % 4) as f64,
            (index / 4 % 5) as f64,
            (index / 20) as f64,
        ) * 1.5;
        let shape = match index % 7 {
            0 => Shape::Sphere { radius: 0.3 },
            _ => stone(&mut random, dvec3(0.5, 0.3, 0.4)),
        };
        let body = scene.add([(shape, place)]);
        throw(body, 3.0, &mut random);
        body.motion.rotation = DQuat::IDENTITY;
        let (anchor, rows) = (place + random.direction() * 0.5, any_rows(&mut random));
        // A distance of zero has no direction.
        let slack = random.direction() * 0.3 * f64::from(rows[0].0 == Coordinate::Distance);
        let end = |index: Option<usize>| ConstraintEnd {
            id: index.map(BodyId::new),
            anchor,
            centre: index.map_or(anchor, |index| scene.bodies[index].0.mass.centre),
            inverse_mass: index.map_or(0.0, |index| scene.bodies[index].0.mass.mass.recip()),
        };
        let constraint = Constraint {
            body: ConstraintEnd {
                anchor: anchor + slack,
                ..end(Some(index))
            },
            base: end(base),
            frames: [any_rotation(&mut random); 2],
            collide: false,
            rows,
        };
        joints.push((JointId::new(index), Some(constraint)));
    }
    let Some(twins) = twins(&scene) else { return };
    // Limits and friction amplify rounding in a few joints. So the yardstick is how far the CPU back
    // end strays from itself when the first velocities change in their fifth digit.
    for (body, _) in &mut scene.bodies {
        body.motion.velocity += random.direction() * 3e-5;
    }
    let perturbed = scene.backends().swap_remove(0);
    let [cpu, gpu] = twins;
    let [cpu, gpu, perturbed] = [cpu, gpu, perturbed].map(|mut rigid| {
        rigid.set_joints(&joints).unwrap();
        let joints = rigid.steps(3).joints;
        (rigid.states(&scene.ids()).unwrap(), joints)
    });
    let of_joint = |(a, b): (&JointState, &JointState)| {
        let loads = a.force.distance(b.force) + a.torque.distance(b.torque);
        let poses = (a.distance - b.distance).abs() + (a.angle - b.angle).abs();
        loads / (a.force.length() + 100.0) + poses + a.point.distance(b.point)
    };
    let [found, yardstick] = [gpu, perturbed].map(|other| {
        let bodies = cpu.0.iter().zip(&other.0).map(|(a, b)| difference(a, b));
        let joints = cpu.1.iter().zip(&other.1).map(of_joint);
        [Vec::from_iter(bodies), Vec::from_iter(joints)].map(|mut all| {
            all.sort_by(f64::total_cmp);
            [50, 90, 99].map(|percent| percentile(&all, percent))
        })
    });
    let pairs = found.as_flattened().iter().zip(yardstick.as_flattened());
    println!("{found:?} against {yardstick:?}");
    assert!(pairs.into_iter().all(|(own, other)| *own < 5.0 * other));
    assert!(found.iter().all(|percentiles| percentiles[0] < 1e-4));
}

#[test]
fn islands_fall_asleep_in_the_same_steps() {
    let (mut scene, mut random) = (TestScene::new(), Random::new(16));
    scene.settings.sleep = true;
    for stack in 0..40 {
        let drop = random.unit().powi(2);
        for level in 0..1 + random.next_u64() % 4 {
            let place = dvec3(3.0 * f64::from(stack), 0.5 + drop + level as f64, 0.0);
            scene.add([(cuboid(DVec3::ONE), place)]);
        }
    }
    let Some(mut twins) = twins(&scene) else {
        return;
    };
    let mut sleep_steps = [(); 2].map(|()| vec![0_u32; scene.bodies.len()]);
    for _ in 0..120 {
        step(&mut twins);
        for (rigid, steps) in twins.iter_mut().zip(&mut sleep_steps) {
            for (state, steps) in rigid.states(&scene.ids()).unwrap().iter().zip(steps) {
                *steps += u32::from(state.asleep);
            }
        }
    }
    // Rounding can put a timer on either side of one check.
    let [cpu, gpu] = sleep_steps;
    let lags = Vec::from_iter(cpu.iter().zip(&gpu).map(|(a, b)| a.abs_diff(*b)));
    let late = lags.iter().filter(|&&lag| lag > 0).count();
    assert!(
        10 * late < lags.len() && lags.iter().all(|&lag| lag <= STEPS_PER_SLEEP_CHECK),
        "{lags:?}"
    );
    assert!(
        !cpu.contains(&0) && BTreeSet::from_iter(&cpu).len() > 3,
        "{cpu:?}"
    );
}

//! Wind, shaking and guides, on both back ends.

use glam::{DMat3, DVec3, dvec3};

use super::{
    Inspect, TestScene, any_rotation, any_shape, cuboid,
    twins::{differences, percentile, step_in, throw, twins},
};
use crate::{
    base::{curve::Curve, math::Random},
    model::{BodyId, Guide, PieceId, Track, Wave, WindField},
    sim::{
        Body,
        momentum::rotated_tensor,
        rigid::Wanted,
        solve::{
            ambient::{Air, Ambient, Exposure},
            guides::{GuideTable, TargetSource},
        },
    },
};

/// Two winds of gusts, far from the origin, on bodies so light that the drag is stiff.
#[test]
fn wind_and_shaking_move_bodies_alike() {
    let (mut scene, mut random) = (TestScene::new(), Random::new(21));
    (scene.model.ground, scene.settings.origin) = (None, dvec3(7e4, 0.0, -3e4));
    for index in 0..200 {
        let place = scene.settings.origin + DVec3::X * 5.0 * f64::from(index);
        throw(
            scene.add([(any_shape(&mut random), place)]),
            5.0,
            &mut random,
        );
    }
    let Some(mut twins) = twins(&scene) else {
        return;
    };
    let exposure = |&id: &BodyId| {
        let areas = DMat3::from_diagonal(random.in_box(DVec3::ONE, DVec3::splat(400.0)));
        let exposure = Exposure {
            air: id.0 % 2,
            area_tensor: rotated_tensor(areas, any_rotation(&mut random)),
            waking_force: 0.0,
        };
        (id, (id.0 % 5 > 0).then_some(exposure))
    };
    let exposures = Vec::from_iter(scene.ids().iter().map(exposure));
    let first = twins[0].states(&scene.ids()).unwrap();
    (twins.iter_mut()).for_each(|rigid| rigid.set_exposures(&exposures).unwrap());
    let mut random = Random::new(22);
    let mut wave = |_| Wave {
        wave_vector: random.direction(),
        phase: 6.0 * random.unit(),
        amplitude: random.direction() * 20.0,
    };
    let air = |drag_coefficient| Air {
        field: WindField((0..5).map(&mut wave).collect()),
        drag_coefficient,
    };
    let ambient = Ambient {
        acceleration: dvec3(6.0, 0.0, 0.0),
        airs: [1.0, 2.0].map(air).into(),
        ..Ambient::default()
    };
    step_in(&mut twins, &ambient);
    let last = twins[0].states(&scene.ids()).unwrap();
    let change = |id: usize| last[id].motion.velocity - first[id].motion.velocity;
    assert!(change(0).distance(dvec3(6.0, -9.81, 0.0) / 60.0) < 1e-5);
    assert!((0..200).filter(|&id| change(id).length() > 1.0).count() > 100);
    let found = differences(&mut twins, &scene);
    assert!(percentile(&found, 100) < 5e-3, "{found:?}");
}

#[test]
fn wind_wakes_what_it_pushes_hard_enough_and_shaking_wakes_all() {
    let mut scene = TestScene::new();
    scene.settings.sleep = true;
    for x in [0.0, 3.0, 6.0] {
        scene.add([(cuboid(DVec3::ONE), dvec3(x, 0.5, 0.0))]);
    }
    // A wind of 10 m/s pushes a cube of 1 m with 60 N.
    let exposure = |waking_force| Exposure {
        air: 0,
        area_tensor: DMat3::IDENTITY * 2.0,
        waking_force,
    };
    let steady = Wave {
        wave_vector: DVec3::ZERO,
        phase: std::f64::consts::FRAC_PI_2,
        amplitude: DVec3::X * 10.0,
    };
    for mut rigid in scene.backends() {
        rigid.steps(60);
        assert!(rigid.blows().unwrap().is_none());
        let exposures = [
            (BodyId(0), Some(exposure(59.0))),
            (BodyId(1), Some(exposure(61.0))),
        ];
        rigid.set_exposures(&exposures).unwrap();
        for (wakes_all, asleep) in [(false, [false, true, true]), (true, [false; 3])] {
            let air = Air {
                field: WindField(vec![steady]),
                drag_coefficient: 1.0,
            };
            let ambient = Ambient {
                wakes_all,
                airs: vec![air],
                ..Ambient::default()
            };
            rigid.advance(&ambient, &Wanted::default()).unwrap();
            let states = rigid.states(&scene.ids()).unwrap();
            assert_eq!(
                Vec::from_iter(states.iter().map(|state| state.asleep)),
                asleep
            );
            assert!(rigid.blows().unwrap().is_some());
        }
    }
}

/// A track that goes from `start` to `end`, and turns by `degrees`, in one second.
fn add_track(scene: &mut TestScene, [start, end]: [DVec3; 2], degrees: DVec3) -> u32 {
    let lines = |from: DVec3, to: DVec3| {
        [0, 1, 2].map(|axis| Curve {
            keys: vec![[0.0, from[axis]], [1.0, to[axis]]],
            smooth: false,
        })
    };
    scene.model.add_track(Track::Keys {
        position: lines(start, end),
        angles: lines(DVec3::ZERO, degrees),
    })
}

fn guides_in_step(scene: &TestScene, step: u32) -> Ambient {
    let (sources, seconds) = (GuideTable::new(&scene.model).sources, scene.settings.step);
    Ambient {
        targets: TargetSource::targets(&sources, &scene.model, f64::from(step) * seconds, seconds),
        ..Ambient::default()
    }
}

fn run(rigid: &mut dyn Inspect, scene: &TestScene, steps: std::ops::Range<u32>) {
    for step in steps {
        rigid
            .advance(&guides_in_step(scene, step), &Wanted::default())
            .unwrap();
    }
}

/// Far from the origin, two guides share some bodies, and each has two tracks.
#[test]
fn guides_pull_alike() {
    let (mut scene, mut random) = (TestScene::new(), Random::new(23));
    let origin = dvec3(7e4, 0.0, -3e4);
    (scene.model.ground, scene.settings.origin) = (None, origin);
    for index in 0..200 {
        let place = origin + DVec3::X * 10.0 * f64::from(index);
        let body = scene.add([(any_shape(&mut random), place)]);
        throw(body, 5.0, &mut random);
        body.immovable = index % 10 == 0;
    }
    for (strength, every) in [(1.0, 2), (0.3, 3)] {
        let tracks = [40.0, -70.0].map(|roll| {
            let path = [origin, origin + random.direction() * 3.0];
            add_track(&mut scene, path, dvec3(roll, 0.1, 0.0))
        });
        let pieces = PieceId::all(200).step_by(every);
        scene.model.direction.guides.push(Guide {
            pieces: pieces.map(|id| (id, tracks[id.index() / 100])).collect(),
            strength: Curve::constant(strength),
            limit: f64::MAX,
        });
    }
    assert_eq!(GuideTable::new(&scene.model).rounds.len(), 2);
    let Some(mut twins) = twins(&scene) else {
        return;
    };
    (0..5).for_each(|step| step_in(&mut twins, &guides_in_step(&scene, step)));
    let found = differences(&mut twins, &scene);
    assert!(percentile(&found, 100) < 2e-3, "{found:?}");
}

/// The cube lies 2 m from the axis of a track that rises and makes a quarter turn.
#[test]
fn a_guide_wakes_a_body_and_carries_it_along_its_track() {
    let mut scene = TestScene::new();
    scene.settings.sleep = true;
    let pieces = [1.5, 2.5].map(|x| (cuboid(DVec3::ONE), dvec3(x, 0.5, 0.0)));
    scene.add(pieces);
    let track = add_track(&mut scene, [DVec3::ZERO, DVec3::Y * 3.0], DVec3::Y * 90.0);
    scene.model.direction.guides.push(Guide {
        pieces: PieceId::all(2).map(|id| (id, track)).collect(),
        strength: Curve::constant(1.0),
        limit: f64::MAX,
    });
    for mut rigid in scene.backends() {
        rigid.steps(60);
        assert!(rigid.blows().unwrap().is_none());
        run(&mut *rigid, &scene, 0..100);
        let motion = rigid.states(&[BodyId(0)]).unwrap()[0].motion;
        assert!(
            motion.position.distance(dvec3(0.0, 3.5, -2.0)) < 1e-3,
            "{motion:?}"
        );
        assert!(
            (motion.rotation * DVec3::X).distance(DVec3::NEG_Z) < 1e-3,
            "{motion:?}"
        );
    }
}

/// The track is played backwards, from 2 m away to where the cube lies.
#[test]
fn a_guide_lets_go_of_a_distant_sleeper_without_waking_it() {
    let mut scene = TestScene::new();
    scene.settings.sleep = true;
    scene.add([(cuboid(DVec3::ONE), DVec3::Y * 0.5)]);
    let track = add_track(&mut scene, [DVec3::ZERO, DVec3::X * 2.0], DVec3::ZERO);
    scene.model.direction.guides.push(Guide {
        pieces: vec![(PieceId(0), track)],
        strength: Curve::constant(1.0),
        limit: 0.5,
    });
    for mut rigid in scene.backends() {
        rigid.steps(60);
        for step in (0..=60).rev() {
            rigid
                .advance(&guides_in_step(&scene, step), &Wanted::default())
                .unwrap();
            assert!(rigid.blows().unwrap().is_none(), "{step}");
        }
    }
}

/// The track leaves the body behind, and then waits where its parts are put.
#[test]
fn a_guide_that_has_let_go_takes_no_part_back_even_after_a_restore() {
    let mut scene = TestScene::new();
    scene.model.ground = None;
    scene.add([0.0, 2.0].map(|x| (cuboid(DVec3::ONE), DVec3::X * x)));
    let track = add_track(&mut scene, [DVec3::ZERO, DVec3::Y * 50.0], DVec3::ZERO);
    scene.model.direction.guides.push(Guide {
        pieces: PieceId::all(2).map(|id| (id, track)).collect(),
        strength: Curve::constant(0.1),
        limit: 1.0,
    });
    let pieces = [[PieceId(0)], [PieceId(1)]];
    let parts = pieces.each_ref().map(|own| {
        let mass = scene.model.piece(own[0]).mass;
        let mut body = Body::in_initial_pose(BodyId(own[0].0), mass);
        body.motion.position.y = 50.0;
        (body, &own[..])
    });
    for (mut first, mut second) in scene.backends().into_iter().zip(scene.backends()) {
        run(&mut *first, &scene, 0..60);
        second.restore(&first.save(Vec::new()).unwrap()).unwrap();
        second.set_bodies(&parts).unwrap();
        run(&mut *second, &scene, 60..66);
        for state in second.states(&[BodyId(0), BodyId(1)]).unwrap() {
            assert!((state.motion.velocity.y + 0.981).abs() < 1e-4, "{state:?}");
        }
    }
}

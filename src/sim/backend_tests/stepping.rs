use glam::{DQuat, DVec3, dvec3};

use super::{Inspect, TestScene, cuboid};
use crate::{
    model::{BodyId, Joint, JointId, JointKind, JointSet, PieceId, Wheel},
    sim::{
        Body, Constraint, ConstraintEnd, RigidSolver, RowLaw, TRANSLATIONS,
        cpu::CpuSolver,
        rigid::{Contact, CrushStrength, Wanted},
        solve::ambient::Ambient,
    },
};

#[test]
fn an_island_wakes_whole_and_keeps_its_impulses() {
    let mut scene = TestScene::new();
    scene.settings.sleep = true;
    for level in 0..8 {
        scene.add([(cuboid(DVec3::ONE), dvec3(0.0, 0.5 + f64::from(level), 0.0))]);
    }
    scene.add([(cuboid(DVec3::ONE), dvec3(5.0, 0.5, 0.0))]);
    for mut rigid in scene.backends() {
        let run = |rigid: &mut Box<dyn Inspect>, steps| {
            rigid.steps(steps);
            rigid.states(&scene.ids()).unwrap()
        };
        let asleep = run(&mut rigid, 120);
        assert!(asleep.iter().all(|state| state.asleep));
        let mut top = scene.bodies[7].0;
        top.motion = asleep[7].motion;
        rigid.update_bodies(&[top]).unwrap();
        let woken = run(&mut rigid, 2);
        assert!(woken[..8].iter().all(|state| !state.asleep) && woken[8].asleep);
        assert!(
            woken
                .iter()
                .all(|state| state.motion.velocity.length() < 0.02),
            "{woken:?}"
        );
    }
}

#[test]
fn a_body_falls_through_the_one_that_it_passes_through() {
    let mut scene = TestScene::new();
    scene.add([(cuboid(DVec3::splat(2.0)), DVec3::Y)]).immovable = true;
    scene
        .add([(cuboid(DVec3::splat(0.5)), dvec3(0.5, 2.25, 0.0))])
        .ignored_body = Some(BodyId(0));
    scene.add([(cuboid(DVec3::splat(0.5)), dvec3(-0.5, 2.25, 0.0))]);
    for mut rigid in scene.backends() {
        rigid.steps(60);
        let heights = rigid
            .states(&[BodyId(1), BodyId(2)])
            .unwrap()
            .into_iter()
            .map(|state| state.motion.position.y);
        assert!(
            heights
                .zip([0.25, 2.25])
                .all(|(height, right)| (height - right).abs() < 0.01)
        );
    }
}

#[test]
fn a_kinematic_body_does_not_press_a_piece_into_what_it_stands_on() {
    let mut scene = TestScene::new();
    // One cube on the ground, and one on a static plinth.
    let floors = [dvec3(0.0, 0.0, 0.0), dvec3(10.0, 2.0, 0.0)];
    for floor in floors {
        scene.add([(cuboid(DVec3::ONE), floor + 0.5 * DVec3::Y)]);
    }
    scene
        .add([(cuboid(DVec3::splat(2.0)), floors[1] - DVec3::Y)])
        .immovable = true;
    for floor in floors {
        let press = scene.add([(cuboid(dvec3(4.0, 2.0, 4.0)), floor + 2.0 * DVec3::Y)]);
        press.immovable = true;
        press.motion.velocity = -0.4 * DVec3::Y;
    }
    for mut rigid in scene.backends() {
        for step in 0..60 {
            rigid.step().unwrap();
            for (state, floor) in rigid
                .states(&[BodyId(0), BodyId(1)])
                .unwrap()
                .iter()
                .zip(floors)
            {
                let sunk = floor.y + 0.5 - state.motion.position.y;
                assert!(sunk < 0.05, "step {step}: {sunk} m into {floor}");
            }
        }
        let press = rigid.states(&[BodyId(3)]).unwrap()[0].motion.position;
        assert!((press.y - 1.6).abs() < 1e-3, "{press}");
    }
}

/// The first pass finds the support gone, and the second knows nothing of it.
#[test]
fn a_sleeping_body_wakes_although_another_edit_follows_the_loss_of_its_support() {
    let mut scene = TestScene::new();
    scene.settings.sleep = true;
    for place in [dvec3(0.0, 0.5, 0.0), dvec3(10.0, 0.5, 0.0)] {
        scene.add([(cuboid(DVec3::ONE), place)]).immovable = true;
    }
    scene.add([(cuboid(DVec3::splat(0.5)), DVec3::Y * 1.25)]);
    for is_resumed in [false, true] {
        for (mut rigid, fresh) in scene.backends().into_iter().zip(scene.backends()) {
            rigid.steps(60);
            for index in 0..2 {
                let mut support = scene.bodies[index].0;
                support.ignored_body = Some(BodyId(2));
                rigid.update_bodies(&[support]).unwrap();
                rigid.contacts(&scene.ids()).unwrap();
            }
            if is_resumed {
                let saved = std::mem::replace(&mut rigid, fresh)
                    .save(Vec::new())
                    .unwrap();
                rigid.restore(&saved).unwrap();
            }
            rigid.steps(60);
            let height = rigid.states(&[BodyId(2)]).unwrap()[0].motion.position.y;
            assert!((height - 0.25).abs() < 0.01, "{height}");
        }
    }
}

/// At 3 m/s, it is only gravity that closes the first gap within the step.
#[test]
fn a_new_contact_is_a_blow_if_gravity_closes_it() {
    for (falls, blows) in [(0.4, 1), (0.9, 0)] {
        let mut scene = TestScene::new();
        let step = scene.settings.step;
        let gap = 3.0 * step + falls * 9.81 * step * step;
        let cube = scene.add([(cuboid(DVec3::ONE), DVec3::Y * (0.5 + gap))]);
        (cube.reports_impacts, cube.motion.velocity.y) = (true, -3.0);
        for mut rigid in scene.backends() {
            assert_eq!(
                rigid.blows().unwrap().unwrap_or_default().len(),
                blows,
                "{falls}"
            );
        }
    }
}

/// The second scene has more contacts than a step's own wait would read.
#[test]
fn a_step_reports_the_weights_of_bodies_awake_or_asleep() {
    for cubes in [1, 1500] {
        let mut scene = TestScene::new();
        scene.settings.sleep = true;
        for index in 0..cubes {
            let place = dvec3(f64::from(index % 40), 0.25, f64::from(index / 40)) * 2.0;
            scene.add([(cuboid(DVec3::ONE), place)]);
        }
        let (ids, weight) = (
            scene.ids(),
            -scene.model.gravity.y * scene.bodies[0].0.mass.mass,
        );
        let wanted = Wanted {
            forces_on: &ids,
            ..Wanted::default()
        };
        for mut rigid in scene.backends() {
            rigid.steps(10);
            for (idle_steps, has_moved) in [(1, true), (1, true), (50, false)] {
                rigid.steps(idle_steps);
                let report = rigid.advance(&Ambient::default(), &wanted).unwrap();
                assert_eq!(
                    (report.has_moved, report.forces.len()),
                    (has_moved, ids.len())
                );
                for own in report.forces {
                    assert!((own.force.y / weight - 1.0).abs() < 0.01, "{own:?}");
                }
            }
        }
    }
}

/// In a row of ten cubes, the third is static.
#[test]
fn rings_of_contacts_spread_through_dynamic_bodies() {
    let mut scene = TestScene::new();
    scene.model.ground = None;
    for index in 0..10 {
        let cube = scene.add([(cuboid(DVec3::ONE), DVec3::X * f64::from(index))]);
        cube.immovable = index == 2;
    }
    for mut rigid in scene.backends() {
        for (first, rings, right) in [(4, 0, 3..5), (4, 1, 2..6), (4, 3, 2..8), (2, 1, 0..4)] {
            let contacts = rigid.contacts_around(&[BodyId(first)], rings).unwrap();
            let left = |contact: &Contact| contact.pieces().min().unwrap().0;
            let mut found = Vec::from_iter(contacts.iter().map(left));
            found.sort_unstable();
            assert_eq!(found, Vec::from_iter(right), "{first} {rings}");
        }
    }
}

#[test]
fn a_sleeping_body_falls_when_an_edit_takes_its_support() {
    let mut scene = TestScene::new();
    scene.settings.sleep = true;
    for index in 0..5 {
        let place = dvec3(10.0 * f64::from(index), 0.5, 0.0);
        scene.add([(cuboid(DVec3::ONE), place)]).immovable = index > 0;
        scene.add([(cuboid(DVec3::splat(0.5)), place + DVec3::Y * 0.75)]);
    }
    for mut rigid in scene.backends() {
        rigid.steps(60);
        assert!(rigid.blows().unwrap().is_none());
        let mut supports = [0, 2, 4, 6, 8].map(|index| scene.bodies[index].0);
        for support in &mut supports[..2] {
            (support.absent, support.immovable) = (true, true);
        }
        supports[2].motion.position.z += 5.0;
        supports[2].has_jumped = true;
        supports[3].ignored_body = Some(BodyId(7));
        let pieces = supports.map(|body: Body| [PieceId(body.id.0)]);
        let edits = supports.into_iter().zip(pieces.iter().map(|own| &own[..]));
        rigid.set_bodies(&Vec::from_iter(edits)).unwrap();
        rigid.step().unwrap();
        let tops = [1, 3, 5, 7, 9].map(BodyId);
        assert!(
            rigid.states(&tops).unwrap()[4].asleep,
            "its support has only been set again"
        );
        rigid.steps(60);
        for (state, height) in rigid
            .states(&tops)
            .unwrap()
            .iter()
            .zip([0.25, 0.25, 0.25, 0.25, 1.25])
        {
            assert!((state.motion.position.y - height).abs() < 0.01, "{state:?}");
        }
    }
}

#[test]
fn a_fragment_that_is_jammed_in_a_concave_one_breaks_its_lip_and_rests() {
    let mut scene = TestScene::new();
    scene.settings.sleep = true;
    // The slot between a thick jaw and a thin one is 0.3 m wide, and the block in it 0.5 m.
    let jaws = [(1.0, -0.5), (0.1, 0.35)]
        .map(|(width, x)| (cuboid(dvec3(width, 3.0, 3.0)), dvec3(x, 1.5, 0.0)));
    scene.add(jaws);
    scene.add([(cuboid(dvec3(0.5, 1.0, 1.0)), dvec3(0.1, 1.5, 0.0))]);
    for (body, _) in &mut scene.bodies {
        body.crush_strength = Some(CrushStrength {
            peak: 1e6,
            residual: 1e4,
            size: 1.0,
            is_crushed: false,
        });
    }
    for mut rigid in scene.backends() {
        rigid.steps(240);
        let on_thick_jaw = rigid.contacts(&[BodyId(1)]).unwrap()[0];
        assert!(on_thick_jaw.gap > -0.003, "{on_thick_jaw:?}");
        assert!(rigid.blows().unwrap().is_none());
    }
}

#[test]
fn a_background_lift_bears_a_heavy_load_on_a_light_pad() {
    let mut scene = TestScene::new();
    let lift = scene.add([(cuboid(dvec3(4.0, 1.0, 4.0)), DVec3::Y * 0.5)]);
    (lift.immovable, lift.is_background, lift.motion.velocity.y) = (true, true, 0.1);
    // The load weighs as much as 96 pads.
    scene.add([(cuboid(dvec3(1.0, 0.25, 1.0)), DVec3::Y * 1.125)]);
    scene.add([(cuboid(dvec3(4.0, 1.5, 4.0)), DVec3::Y * 2.0)]);
    for mut rigid in scene.backends() {
        rigid.steps(120);
        let height = rigid.states(&[BodyId(2)]).unwrap()[0].motion.position.y;
        assert!((height - 2.2).abs() < 0.02, "{height}");
    }
}

#[test]
fn the_number_of_threads_changes_no_bit() {
    let mut scene = super::heap(40);
    // With stones on top too, the slab is the first body of some contacts and the second of others.
    for index in 0..400 {
        let [x, z] = [index % 20, index / 20].map(|cell| 1.0 + 1.7 * f64::from(cell));
        scene.add([(cuboid(DVec3::splat(0.5)), dvec3(x, 4.4, z))]);
    }
    scene.settings.sleep = true;
    let [one, several] = [1, 7].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .unwrap();
        pool.install(|| {
            let mut rigid = scene.filled(CpuSolver::new(&scene.model, scene.settings));
            rigid.steps(120);
            let snapshot = rigid.snapshot()().unwrap();
            (
                snapshot.motions,
                snapshot.impulses,
                rigid.profile().contacts,
            )
        })
    });
    assert!(one == several && one.2 > 10_000, "{} contacts", one.2);
}

#[test]
fn a_joint_from_a_static_body_reports_its_anchor() {
    let (mut scene, anchor) = (TestScene::new(), dvec3(3.0, 9.0, 0.0));
    scene
        .add([(cuboid(DVec3::ONE), anchor + DVec3::Y)])
        .immovable = true;
    scene.add([(cuboid(DVec3::ONE), anchor - DVec3::Y)]);
    let [body, base] = [0, 1].map(|index| ConstraintEnd {
        id: Some(BodyId::new(index)),
        anchor,
        centre: scene.bodies[index].0.mass.centre,
        inverse_mass: index as f64 / scene.bodies[index].0.mass.mass,
    });
    let constraint = Constraint {
        body,
        base,
        frames: [DQuat::IDENTITY; 2],
        collide: true,
        rows: TRANSLATIONS.map(|axis| (axis, RowLaw::Lock)).into(),
    };
    for mut rigid in scene.backends() {
        (rigid.set_joints(&[(JointId(0), Some(constraint.clone()))])).unwrap();
        let state = rigid.steps(20).joints[0];
        let weight = scene.model.gravity / base.inverse_mass;
        assert!(state.point.distance(anchor) < 1e-4, "{state:?}");
        assert!(
            state.force.distance(weight) < 0.01 * weight.length(),
            "{state:?}"
        );
    }
}

/// The proxy holds the cube 0.25 m above a slab.
#[test]
fn a_piece_that_drops_its_proxy_loses_its_contacts_at_once() {
    let mut scene = TestScene::new();
    scene.add([(cuboid(DVec3::splat(0.5)), DVec3::Y * 1.5)]);
    (scene.add([(cuboid(dvec3(4.0, 1.0, 4.0)), DVec3::Y * 0.5)])).immovable = true;
    scene.model.joint_sets.push(JointSet {
        kind: JointKind::Wheel(Wheel {
            up: DVec3::Y,
            radius: 0.5,
            ahead: 0.0,
            left: 0.0,
        }),
        parameters: Vec::new(),
        collide: false,
    });
    scene.model.joints.push(Joint {
        set: 0,
        piece: PieceId(0),
        base: None,
        anchors: [DVec3::ZERO; 2],
        axis: DVec3::X,
    });
    for mut rigid in scene.backends() {
        rigid.steps(10);
        let (mut body, pieces) = scene.bodies[0].clone();
        body.motion = rigid.states(&[body.id]).unwrap()[0].motion;
        assert!((body.motion.position.y - 1.5).abs() < 0.01);
        rigid.drop_proxy(PieceId(0));
        rigid.set_bodies(&[(body, &pieces)]).unwrap();
        rigid.steps(6);
        let speed = rigid.states(&[body.id]).unwrap()[0].motion.velocity.y;
        assert!((speed + 0.981).abs() < 0.01, "{speed}");
    }
}

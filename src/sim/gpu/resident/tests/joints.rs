//! Joints, their stops and chains, storey springs and wheels.

use glam::DVec3;

use super::*;

/// A tower of 24 blocks on three storey joints.
const TOWER: &str = "[object.tower]\nbox = [2, 12, 2]\nposition = [0, 6, 0]\nanchor = 'ground'
    fracture = { pattern = 'grid', cells = [2, 12, 1] }\n";
const CRASH: &str =
    "[object.car]\nvehicle = { strength = 0.2 }\nposition = [0, 1, 5]\nrotation = [30, 0, 10]
    velocity = [0, -14, 0]\n";

/// Five light links and a weight hang in a row from the beam's end. `more` are further keys of the weight and then of
/// the last joint.
fn chain(more: [&str; 2]) -> String {
    let mut text = CANTILEVER.to_owned();
    for link in 0..6 {
        let (top, is_last) = (8.8 - 0.3 * f64::from(link), link == 5);
        let [size, body, joint] = if is_last {
            ["0.25, 0.25, 0.25", more[0], more[1]]
        } else {
            ["0.05, 0.25, 0.05", "", ""]
        };
        let above = if link == 0 {
            "beam".into()
        } else {
            format!("link{}", link - 1)
        };
        text += &format!(
            "[object.link{link}]\nbox = [{size}]\nposition = [1.1, {}, 0]\n{body}
            [joint.pin{link}]\ntype = 'point'\nobjects = ['link{link}', '{above}']\nposition = [1.1, {top}, 0]
            collide = false\n{joint}\n",
            top - 0.15
        );
    }
    text
}

/// The device's values must be within a share of the host's greatest, which is returned.
fn assert_same_values(
    both: &[Vec<Frame>; 2],
    share: f32,
    values: impl Fn(&Frame) -> Vec<f32>,
) -> f32 {
    let [expected, found] = both
        .each_ref()
        .map(|frames| Vec::from_iter(frames.iter().flat_map(&values)));
    let most = expected.iter().copied().fold(0.0, f32::max);
    for (index, (expected, found)) in expected.iter().zip(found).enumerate() {
        assert!(
            (found - expected).abs() <= share * most,
            "{index}: {found}, and not {expected}"
        );
    }
    most
}

fn forces(frame: &Frame) -> Vec<f32> {
    frame
        .joints
        .iter()
        .map(|load| load.force.length())
        .collect()
}

fn twins(text: &str, distance: f64) -> Option<[Vec<Frame>; 2]> {
    assert_same_motion(&TestLayer::of(&model_of(text)), distance)
}

/// Sweeps alone would leave the chain stretched by centimetres.
#[test]
fn a_chain_swings_and_loads_its_beam_alike() {
    let Some(both) = twins(&chain(["velocity = [0, 0, 1]", ""]), 1e-3) else {
        return;
    };
    assert!(assert_same_values(&both, 0.02, forces) > 300.0);
    assert!(assert_same_values(&both, 0.02, |frame| frame.utilisations.clone()) > 0.05);
}

/// The cable has more pins than one chain may, and the four rods make a ring.
#[test]
fn long_chains_and_rings_are_found_alike() {
    let mut text = format!(
        "{CANTILEVER}[object.cable]\nbox = [0.1, 52, 0.1]\nposition = [5, 30, 0]\nbonds = false
        fracture = {{ pattern = 'grid', cells = [1, 260, 1] }}
        [joint.top]\ntype = 'point'\nobjects = ['cable']\nposition = [5, 56, 0]
        [joint.links]\ntype = 'point'\nobjects = ['cable']\nneighbours = 2\ncollide = false\n"
    );
    let corners = [[-9, 0], [-8, 0], [-8, 1], [-9, 1]];
    for (rod, [x, z]) in corners.into_iter().enumerate() {
        let (next, [far_x, far_z]) = ((rod + 1) % 4, corners[(rod + 1) % 4]);
        let [mid_x, mid_z] = [x + far_x, z + far_z].map(|sum| f64::from(sum) / 2.0);
        text += &format!(
            "[object.rod{rod}]\nbox = [0.9, 0.1, 0.1]\nposition = [{mid_x}, 20, {mid_z}]
            rotation = [0, {}, 0]\nvelocity = [0, {}, 0]
            [joint.corner{rod}]\ntype = 'point'\nobjects = ['rod{rod}', 'rod{next}']
            position = [{far_x}, 20, {far_z}]\ncollide = false\n",
            90 * rod,
            0.2 * rod as f64
        );
    }
    if let Some(both) = twins(&text, 1e-3) {
        assert!(assert_same_values(&both, 0.02, forces) > 5000.0);
    }
}

#[test]
fn a_chain_goes_with_the_piece_that_it_hangs_from() {
    let text = format!("{}{MIDDLE}remove = true", chain(["", ""]));
    if let Some((broken, moved, _)) = assert_alike(&text, 0.02) {
        assert!(broken == 1 && moved > 1.0, "{broken} {moved}");
    }
}

#[test]
fn a_limit_that_falls_to_zero_releases_a_sleeping_weight_alike() {
    let release = "break_force = { keys = [[0.8, 1e6], [0.8, 0]] }";
    if let Some((_, moved, last)) = assert_alike(&chain(["", release]), 1e-3) {
        assert!(moved > 0.1 && broken_joints(&last) == [5], "{moved}");
    }
}

#[test]
fn a_jerk_through_a_tether_tears_its_weakest_joint_alike() {
    let text = chain(["velocity = [0, -6, 0]", "break_force = 800"]);
    if let Some((broken, _, last)) = assert_alike(&text, 0.05) {
        assert!(broken == 0 && broken_joints(&last) == [5], "{broken}");
    }
}

/// The rope's ends cannot move against each other, so it has no rows, and no measured distance.
#[test]
fn a_rope_that_bears_nothing_stays_within_its_break_distance() {
    let rope = "[joint.stay]\ntype = 'rope'\nobjects = ['beam']\nposition = [1.1, 9, 0]
        other_position = [1.1, 11, 0]\nbreak_distance = 0.5";
    if let Some((_, _, last)) = assert_alike(&format!("{CANTILEVER}{rope}"), 1e-3) {
        assert!(last.joints.len() == 1 && !last.joints[0].broken);
    }
}

/// Each kind of stop takes a blow that would break the beam, or the joint before it.
#[test]
fn blows_pass_through_stops_alike() {
    let weight =
        "[object.weight]\nbox = [0.5, 0.5, 0.5]\nmaterial = 'steel'\nposition = [1.1, 8, 0]";
    for (motion, joint, breaks_bonds) in [
        ("velocity = [0, -4, 0]", "type = 'rope'\nlength = 1.2", true),
        (
            "velocity = [0, -4, 0]",
            "type = 'rope'\nlength = 1.2\nbreak_force = 2000",
            false,
        ),
        (
            "velocity = [0, -4, 0]",
            "type = 'slider'\nlower = -0.2\nupper = 0.2",
            true,
        ),
        (
            "velocity = [0, -4, 0]",
            "type = 'spring'\nstiffness = 1e8",
            true,
        ),
        (
            "spin = [0, 900, 0]",
            "type = 'hinge'\nlower = -40\nupper = 40\nbreak_torque = 500",
            false,
        ),
    ] {
        let text = format!(
            "{CANTILEVER}{weight}\n{motion}\n[joint.own]\nobjects = ['weight', 'beam']\n{joint}"
        );
        let (Some(device), model) = (test_device(), model_of(&text)) else {
            return;
        };
        let [expected, found] = [ON_HOST, ON_DEVICE].map(|items| {
            let (mut simulation, _) = TestLayer::of(&model).begin(&device, items);
            let frames =
                Vec::from_iter((0..3).map(|_| simulation.advance().unwrap().wait().unwrap()));
            let weight = frames[2].piece_motion(PieceId(8), model.pieces[8].mass.centre);
            (
                !broken(&frames).is_empty(),
                broken_joints(&frames[2]),
                weight,
            )
        });
        assert!(
            (found.0, &found.1) == (expected.0, &expected.1),
            "{joint}: {found:?}, and not {expected:?}"
        );
        assert!(
            found.0 == breaks_bonds && found.1.is_empty() == breaks_bonds,
            "{joint}: {found:?}"
        );
        let change = found.2.velocity.distance(expected.2.velocity);
        assert!(change < 0.2, "{joint}: {found:?}, and not {expected:?}");
    }
}

/// The door lies inside the beam, which it does not collide with.
#[test]
fn a_keyed_motor_turns_a_door_to_its_limit_alike() {
    let door = "[object.door]\nbox = [0.6, 0.6, 0.04]\nposition = [1.2, 9, 0]
        [joint.hinge]\ntype = 'hinge'\nobjects = ['door', 'beam']\nposition = [0.9, 9, 0]\ncollide = false
        upper = 15\nmotor_strength = 50\nmotor_speed = { keys = [[0.55, 0], [0.6, 60]] }";
    if let Some((_, moved, _)) = assert_alike(&format!("{CANTILEVER}{door}"), 1e-3) {
        let chord = 0.6 * 7.5f64.to_radians().sin();
        assert!((moved - chord).abs() < 0.005, "{moved}");
    }
}

#[test]
fn storeys_sway_and_load_their_bonds_alike() {
    let more = "flex = { period = 1 }\n[force.quake]\ntype = 'shake'\namplitude = [0.02, 0, 0.02]\nfrequency = 1";
    let Some(both) = twins(&format!("{TOWER}{more}"), 1e-3) else {
        return;
    };
    let top = both[1][FRAMES / 2].clusters.iter();
    assert!(top.clone().count() > 2 && top.clone().any(|own| own.motion.velocity != DVec3::ZERO));
    assert!(assert_same_values(&both, 0.03, |frame| frame.utilisations.clone()) > 0.01);
}

#[test]
fn storey_springs_tear_and_regroup_alike() {
    let quake = "flex = { period = 1, drift = 0.002 }
        [force.quake]\ntype = 'shake'\namplitude = [0.03, 0, 0]\nfrequency = 1";
    let cut = "flex = true\n[zone.slit]\nbox = { min = [-0.1, 0, -2], max = [0.1, 13, 2] }\nremove = true\nstart = 0.3";
    for (more, least) in [(quake, 2), (cut, 12)] {
        if let Some((broken, ..)) = assert_alike(&format!("{TOWER}{more}"), 0.01) {
            assert!(broken >= least, "{more}: {broken}");
        }
    }
}

/// A rigid core joins all levels, so their springs lie between one body and itself.
#[test]
fn springs_within_one_body_stay_whole() {
    let core = "flex = { height = 0.7 }\n[object.core]\nbox = [1, 12, 2]\nposition = [1.5, 6, 0]\nanchor = 'ground'
        [bond.joined]\nobjects = ['tower', 'core']";
    let text = format!("{}{core}", TOWER.replace("[2, 12, 1]", "[2, 34, 1]"));
    if let Some((broken, ..)) = assert_alike(&text, 1e-3) {
        assert_eq!(broken, 0);
    }
}

/// A loose wheel collides as its own hull, and so lies flat. Its proxy would leave it a radius high.
#[test]
fn a_wheel_that_has_come_off_takes_its_true_shape() {
    let Some(device) = test_device() else { return };
    let model = model_of(
        "[object.car]\nvehicle = { strength = 0.001 }\nposition = [0, 1.1, 0]\nrotation = [90, 0, 0]",
    );
    let [expected, found] = [ON_HOST, ON_DEVICE].map(|items| {
        let last = TestLayer::of(&model).frames(&device, items).pop().unwrap();
        let height = |(piece, radius): (PieceId, f32)| {
            last.piece_motion(piece, model.piece(piece).mass.centre)
                .position
                .y
                / f64::from(radius)
        };
        model.wheels().map(height).fold(f64::MAX, f64::min)
    });
    assert!(
        found < 0.6 && (found - expected).abs() < 0.05,
        "{found}, and not {expected}"
    );
}

#[test]
fn joints_repeat_bit_for_bit() {
    let chain = chain([
        "velocity = [0, 0, 1]",
        "break_force = { keys = [[0.6, 1e6], [0.6, 0]] }",
    ]);
    let tower = TOWER.replace("[0, 6, 0]", "[9, 6, 0]");
    let model = model_of(&format!(
        "{chain}{MIDDLE}remove = true\n{CRASH}{tower}flex = {{ period = 1, drift = 0.002 }}
        [force.quake]\ntype = 'shake'\namplitude = [0.03, 0, 0]\nfrequency = 1"
    ));
    if let Some(frames) = assert_repeats(&TestLayer::of(&model)) {
        assert!(broken_joints(&frames[FRAMES - 1]).len() > 1 && broken(&frames).len() > 3);
    }
}

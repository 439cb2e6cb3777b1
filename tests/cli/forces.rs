//! Bursts, wind, shaking and flex.

use std::f64::consts::TAU;

use crate::{
    support::{Folder, Row, words},
    tools::backends,
};

#[test]
fn a_burst_throws_loose_pieces_by_its_falloff_and_holes_a_wall() {
    let scene = "frames = 12
        [object.ball]\nsphere = 0.2\nposition = [0, 2, 2]
        [object.wall]\nbox = [8, 4, 0.3]\nposition = [0, 2, -1]\nfracture = { pieces = 200 }\nanchor = 'ground'
        [force.bang]\ntype = 'burst'\nposition = [0, 2, 0]\nradius = 4\nspeed = 6\nduration = 0.01";
    let folder = Folder::with("scene.toml", scene);
    for backend in backends() {
        assert!(
            folder.bake("shot", backend, &[])["broken_bonds"].as_u64() > Some(30),
            "{backend}"
        );
        assert!(
            (folder.rows_of("shot", "ball")[1].number("vz") - 1.5).abs() < 0.01,
            "{backend}"
        );
        assert!(
            folder
                .rows_of("shot", "wall")
                .iter()
                .any(|row| row.number("z") < -1.4),
            "{backend}"
        );
        assert_eq!(
            folder.bake("shot", backend, &words("--set force.bang.speed=0.05"))["broken_bonds"],
            0
        );
    }
}

#[test]
fn wind_drags_bodies_and_blows_a_wall_over_by_its_pressure() {
    let scene = "frames = 24
        [object.crate]\nbox = [1, 1, 1]\nposition = [9, 20, 0]
        [object.wall]\nbox = [4, 3, 0.2]\nposition = [0, 1.5, 0]\nmaterial = 'brick'\nanchor = 'ground'
        fracture = { pattern = 'grid', cells = [2, 6, 1] }
        [force.gale]\ntype = 'wind'\nvelocity = [0, 0, 28]\ndrag = 1";
    let folder = Folder::with("scene.toml", scene);
    for backend in backends() {
        // The foot bears 675 times the pressure, and holds 0.456 MPa. That is a wind of 33.5 m/s.
        assert_eq!(
            folder.bake("shot", backend, &[])["broken_bonds"],
            0,
            "{backend}"
        );
        let expected = 0.6 * 28.0 * 28.0 / 2400.0 / 4.0;
        assert!(
            (folder.rows_of("shot", "crate")[6].number("vz") / expected - 1.0).abs() < 0.02,
            "{backend}"
        );
        assert_ne!(
            folder.bake(
                "shot",
                backend,
                &["--set", "force.gale.velocity=[0, 0, 39]"]
            )["broken_bonds"],
            0,
            "{backend}"
        );
    }
}

#[test]
fn a_block_keeps_to_shaken_ground_until_friction_gives() {
    let scene = "frames = 48
        [object.block]\nbox = [1, 0.2, 1]\nposition = [0, 0.1, 0]
        [object.mark]\nbox = [1, 1, 1]\nposition = [0, 0.5, 5]\nfixed = true
        [force.quake]\ntype = 'shake'\nfile = 'record.csv'\nscale = 0.3";
    let folder = Folder::with("scene.toml", scene);
    let row = |step: u32| {
        format!(
            "{};{:.4}\n",
            f64::from(step) / 100.0,
            (TAU * f64::from(step) / 50.0).cos()
        )
        .replace('.', ",")
    };
    folder.write(
        "record.csv",
        "Station 4\nTime (s);X (g)\n".to_owned() + &String::from_iter((0..200).map(row)),
    );
    for backend in backends() {
        let widest = |scale: &str| {
            folder.bake("shot", backend, &["--set", scale]);
            let (block, mark) = (
                folder.rows_of("shot", "block"),
                folder.rows_of("shot", "mark"),
            );
            let slips = block
                .iter()
                .zip(&mark)
                .map(|(block, mark)| (block.number("x") - mark.number("x")).abs());
            (slips.fold(0.0, f64::max), mark[6].number("x"))
        };
        let (slip, shift) = widest("force.quake.scale=0.3");
        assert!(
            slip < 0.003 && (0.028..0.04).contains(&shift),
            "{backend} {slip} {shift}"
        );
        assert!(widest("force.quake.scale=1.2").0 > 0.02, "{backend}");
    }
    folder.write("record.csv", "time,x\n0,1\n0.2,1\n0.1,1");
    folder.refuses(
        &words("bake scene.toml"),
        &["record.csv:4", "times must rise"],
    );
}

#[test]
fn a_shaken_tower_with_flex_sways_and_recovers_or_fails() {
    let scene = "frames = 168
        [object.tower]\nbox = [4, 18, 4]\nposition = [0, 9, 0]\nmaterial = 'reinforced_concrete'\nanchor = 'ground'
        fracture = { pieces = 120 }\nflex = { period = 1, damping = 0.15 }
        [force.quake]\ntype = 'shake'\namplitude = [0.04, 0, 0]\nfrequency = 1\nduration = 3";
    let folder = Folder::with("scene.toml", scene);
    for backend in backends() {
        assert_eq!(
            folder.bake("shot", backend, &[])["broken_bonds"],
            0,
            "{backend}"
        );
        let frames = folder.points("shot");
        let height = |id: &usize| frames[0][*id].number("y").to_bits();
        let [foot, top] = [
            (0..frames[0].len()).min_by_key(height).unwrap(),
            (0..frames[0].len()).max_by_key(height).unwrap(),
        ];
        let lean = |frame: &Vec<Row>| frame[top].vector("") - frame[foot].vector("");
        let sways = Vec::from_iter(
            frames
                .iter()
                .map(|frame| lean(frame).distance(lean(&frames[0]))),
        );
        let widest = sways.iter().copied().fold(0.0, f64::max);
        assert!(
            (0.08..0.3).contains(&widest) && sways[168] < 0.01,
            "{backend} {widest} {}",
            sways[168]
        );
        let violent = [
            "--set",
            "force.quake.amplitude=[0.5, 0, 0]",
            "--set",
            "frames=72",
        ];
        assert_ne!(
            folder.bake("shot", backend, &violent)["broken_bonds"],
            0,
            "{backend}"
        );
    }
}

#[test]
fn a_building_with_flex_stands_and_bears_a_mild_quake() {
    let scene = "frames = 48
        [object.tower]\nbuilding = { footprint = [12, 10], storeys = 4 }\nfracture = { pieces = 500 }\nflex = true
        [force.quake]\ntype = 'shake'\namplitude = [0.01, 0, 0]\nfrequency = 1";
    let folder = Folder::with("scene.toml", scene);
    for backend in backends() {
        assert_eq!(
            folder.bake("shot", backend, &[])["broken_bonds"],
            0,
            "{backend}"
        );
    }
}

#[test]
fn each_of_many_bursts_moves_what_it_reaches_and_selects() {
    let table = |index: u32| {
        let x = 3 * index;
        // The even ones reach all objects and select one. The odd ones reach one.
        let reach = match index % 2 {
            0 => format!("radius = 1e4, objects = 'o{index:03}'"),
            _ => "radius = 2".into(),
        };
        format!(
            "object.o{index:03} = {{ box = [1, 1, 1], position = [{x}, 2, 0] }}
            force.f{index} = {{ type = 'burst', position = [{x}, 1, 0], speed = {}, falloff = 0, {reach} }}\n",
            1 + index % 7
        )
    };
    let scene =
        "frames = 2\ngravity = [0, 0, 0]\n".to_owned() + &String::from_iter((0..300).map(table));
    let last = Folder::baked(&scene, "cpu").points("s.spalt").remove(2);
    assert_eq!(last.len(), 300);
    for (index, row) in last.iter().enumerate() {
        let expected = glam::DVec3::Y * (1 + index % 7) as f64;
        assert!(row.vector("v").distance(expected) < 1e-3, "{row:?}");
    }
}

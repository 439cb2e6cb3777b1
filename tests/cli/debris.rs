//! Particles and events.

use crate::{
    support::{Folder, Row, words},
    tools::backends,
};

const SCENE: &str = "frames = 72
    [object.wall]\nbox = [3, 2, 0.2]\nposition = [0, 1, 0]\nmaterial = 'brick'\nfracture = { pieces = 60 }\nanchor = 'ground'
    [object.table]\nbox = [6, 0.5, 4]\nposition = [0, 0.25, 2.5]\nfixed = true
    [object.ball]\nsphere = 0.3\nmaterial = 'steel'\nposition = [0, 1.2, -2]\nvelocity = [0, 0, 10]
    [debris.chips]\nmaterials = ['brick']\nper_area = 100\n";

fn in_frame(rows: &[Row], frame: f64) -> impl Iterator<Item = &Row> + Clone {
    rows.iter().filter(move |row| row.number("frame") == frame)
}

#[test]
fn no_breaks_means_no_particles() {
    let folder = Folder::with("scene.toml", SCENE);
    let report = folder.bake("shot", "cpu", &["--set", "object.ball.velocity=[0, 0, -1]"]);
    assert!(report["broken_bonds"] == 0 && report["particles"] == 0);
    assert!(folder.export("shot", "particles").is_empty());
}

#[test]
fn each_particle_starts_at_the_place_and_time_of_its_event() {
    let scene = "ground = false
        [object.wall]\nbox = [3, 2, 0.2]\nfracture = { pieces = 60 }\nvelocity = [1, 2, 3]\nspin = [0, 40, 0]
        [zone.crack]\nremove = true\nstart = 0.1\nsweep = [10, 0, 0]
        [debris.chips]\nper_area = 100\nspeed = 0\ndrag = 0\ngravity = 0\nlifetime = 0.1";
    let folder = Folder::with("scene.toml", scene);
    for backend in backends() {
        let made = folder.bake("shot", backend, &words("--set frames=12"))["particles"]
            .as_f64()
            .unwrap();
        let mut events = folder.export("shot", "events");
        events.retain(|event| event.text("type") == "bond");
        let area: f64 = events.iter().map(|event| event.number("area")).sum();
        assert!(
            made > 50.0 && (made / (100.0 * area) - 1.0).abs() < 0.1,
            "{backend}"
        );
        for particle in folder.export("shot", "particles") {
            let age = particle.number("frame") / 24.0 - particle.number("birth");
            let is_source = |event: &Row| {
                let offset = particle.vector("") - event.vector("v") * age - event.vector("");
                let on_face = offset.dot(event.vector("n")).abs() < 1e-3
                    && offset.length_squared() < event.number("area") / 3.1;
                (event.number("time") - particle.number("birth")).abs() < 1e-6 && on_face
            };
            assert!(
                age > -1e-6 && events.iter().any(is_source),
                "{backend} {particle:?}"
            );
        }
    }
}

#[test]
fn particles_keep_their_ids_and_settle_on_the_ground_and_on_pieces() {
    let folder = Folder::with("scene.toml", SCENE);
    for backend in backends() {
        let made = folder.bake("shot", backend, &[])["particles"]
            .as_u64()
            .unwrap() as usize;
        let rows = folder.export("shot", "particles");
        let last = in_frame(&rows, 72.0);
        assert_eq!(last.clone().count(), made);
        assert!(
            in_frame(&rows, 12.0)
                .zip(last.clone())
                .all(|(a, b)| a.text("id") == b.text("id") && a.text("size") == b.text("size"))
        );
        assert!(last.clone().all(|row| row.number("y") > 0.0));
        assert!(
            last.clone()
                .filter(|row| row.vector("v").length() < 0.3)
                .count()
                > made * 8 / 10,
            "{backend}"
        );
        let over_table =
            last.filter(|row| row.number("x").abs() < 2.9 && (0.6..4.4).contains(&row.number("z")));
        let (count, sunk) = (
            over_table.clone().count(),
            over_table.filter(|row| row.number("y") < 0.5).count(),
        );
        // A piece that lands on one can press it in.
        assert!(
            count > 20 && sunk < count / 10,
            "{backend} {sunk} of {count}"
        );
    }
}

#[test]
fn impacts_emit_from_their_threshold_and_dust_is_drawn() {
    let scene = "frames = 36\n[camera]\nposition = [0, 2, 8]\nlook_at = [0, 1, 0]
        [object.block]\nbox = [1, 1, 1]\nposition = [0, 3.5, 0]
        [debris.puff]\ntype = 'dust'\non = 'impacts'\nmeasure = 'total'\nimpulse = 15000\nper_energy = 2";
    let folder = Folder::with("scene.toml", scene);
    assert!(folder.bake("dusty", "cpu", &[])["particles"].as_u64() > Some(50));
    let event = &folder.export("dusty", "events")[0];
    assert!(
        event.text("type") == "impact"
            && event.number("y").abs() < 0.1
            && (event.number("time") - 0.78).abs() < 0.05
    );
    assert_eq!(
        folder.bake("clean", "cpu", &words("--set debris.puff.impulse=30000"))["particles"],
        0
    );
    let picture = |cache: &str, frame: &str| {
        folder.run(&[
            "render", cache, "-o", "look.png", "--frames", frame, "--size", "64x48",
        ]);
        folder.read("look.png")
    };
    assert!(
        picture("dusty", "5") == picture("clean", "5")
            && picture("dusty", "30") != picture("clean", "30")
    );
}

#[test]
fn dust_and_chips_have_the_scale_of_what_broke() {
    let cut_first = "fracture = { pieces = 30 }\n[zone.all]\nremove = true\nstart = 0.06";
    let struck = "shatter = true\n[object.ball]\nsphere = 0.04\nmaterial = 'steel'
        position = [-2, 0, 0]\nvelocity = [40, 0, 0]";
    for (side, breaking) in [(0.2, cut_first), (20.0, cut_first), (0.2, struck)] {
        let scene = format!(
            "frames = 2\nground = false\n[object.block]\nbox = [{side}, {side}, {side}]
            {breaking}\n[debris.dust]\ntype = 'dust'\n[debris.chips]"
        );
        let rows = Folder::baked(&scene, "cpu").export("s.spalt", "particles");
        for (emitter, shares) in [("dust", 0.09..0.5), ("chips", 0.007..0.051)] {
            let own = Vec::from_iter(rows.iter().filter(|row| row.text("emitter") == emitter));
            assert!((100..10_000).contains(&own.len()), "{side} {emitter}");
            assert!(
                own.iter()
                    .all(|row| shares.contains(&(row.number("size") / side)))
            );
        }
    }
}

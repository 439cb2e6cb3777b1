//! Box3D on the bodies of `spalt bench`, beside the CPU back end and plain rapier.
//!
//! `cargo bench --bench box3d -- [pile|boxes|joints] [--bodies N] [--steps N]`
//!
//! The variable `SPALT` names another spalt binary to compare with.

use std::{
    collections::HashMap,
    error::Error,
    path::Path,
    process::{Command, ExitCode, Stdio},
    time::Instant,
};

use boxddd::{
    BodyId, BodyType, BoxHull, Foundation, Hull, JointId, Quat, SphericalJointDef, Transform, Vec3,
    World,
};
use clap::Parser;
use serde::Deserialize;
use serde_json::{Value, json};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// As `spalt bench` has them.
const GRAVITY: f32 = 9.81;
const DENSITY: f32 = 2400.0;
const FRICTION: f32 = 0.6;
const STEP: f32 = 1.0 / 60.0;
const SUBSTEPS: i32 = 4;

/// Box3D's `B3_MAX_WORKERS`.
const MAX_WORKERS: usize = 32;
/// Box3D has no half-space, so the ground is a box that reaches this many metres past the bodies.
const GROUND_MARGIN: f32 = 50.0;

/// The table's rows: a key of `spalt bench --json`, its label, the factor to the label's unit, and
/// the decimals.
const ROWS: [(&str, &str, f64, usize); 7] = [
    ("ms_per_step", "mean step (ms)", 1.0, 2),
    ("mean_penetration", "mean penetration (mm)", 1e3, 3),
    ("max_penetration", "deepest penetration (mm)", 1e3, 1),
    ("mean_height", "mean height (m)", 1.0, 3),
    ("kinetic_energy", "energy left (J)", 1.0, 0),
    ("broken_joints", "broken joints", 1.0, 0),
    (
        "mean_joint_separation",
        "mean joint separation (mm)",
        1e3,
        3,
    ),
];

#[derive(Parser)]
struct Arguments {
    #[arg(default_value = "pile", value_parser = ["pile", "boxes", "joints"])]
    name: String,
    /// The number of bodies [default: as for `spalt bench`]
    #[arg(long, value_name = "N")]
    bodies: Option<u32>,
    /// The number of steps of 1/60 s
    #[arg(long, value_name = "N", default_value_t = 180)]
    steps: u32,
    /// Cargo passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

/// A body as `--write-bodies` gives it.
#[derive(Deserialize)]
struct Body {
    position: [f32; 3],
    points: Vec<[f32; 3]>,
    #[serde(default)]
    joints: Vec<Joint>,
}

#[derive(Deserialize)]
struct Joint {
    base: Option<usize>,
    anchor: [f32; 3],
    break_force: f32,
}

struct Box3d {
    world: World,
    bodies: Vec<BodyId>,
    joint_indices: HashMap<JointId, usize>,
    broken: Vec<bool>,
}

impl Box3d {
    fn new(scene: &[Body], has_ground: bool) -> Result<Self> {
        let foundation = Foundation::initialize_default()?;
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        // With workers and no task system, Box3D runs its own scheduler.
        let settings = foundation
            .world_def_builder()
            .gravity([0.0, -GRAVITY, 0.0])
            .worker_count(cores.min(MAX_WORKERS) as u32)
            .enable_sleep(false)
            .enable_continuous(false);
        let mut world = foundation.create_world(settings.build()?)?;
        let material = foundation.shape_def_builder().density(DENSITY);
        let material = material.friction(FRICTION).build()?;
        let fixed = world.create_body(foundation.body_def_builder().build()?)?;
        if has_ground {
            let coordinates = scene.iter().flat_map(|body| body.position);
            let half = coordinates.map(f32::abs).fold(0.0, f32::max) + GROUND_MARGIN;
            let slab = BoxHull::offset(half, 1.0, half, [0.0, -1.0, 0.0])?;
            world.create_hull_shape(fixed, &material, &slab)?;
        }
        let (mut bodies, mut joint_indices) = (Vec::new(), HashMap::new());
        for body in scene {
            let dynamic = foundation.body_def_builder().body_type(BodyType::Dynamic);
            let id = world.create_body(dynamic.position(body.position).build()?)?;
            if let Some([x, y, z]) = half_extents(&body.points) {
                world.create_hull_shape(id, &material, &BoxHull::new(x, y, z)?)?;
            } else {
                let points = Vec::from_iter(body.points.iter().copied().map(Vec3::from));
                let hull = Hull::from_points(&points, points.len() as i32)?;
                world.create_created_hull_shape(id, &material, &hull)?;
            }
            bodies.push(id);
            for joint in &body.joints {
                let frame = |origin: [f32; 3]| {
                    let anchor = [0, 1, 2].map(|axis| joint.anchor[axis] - origin[axis]);
                    Transform::new(anchor.into(), Quat::IDENTITY)
                };
                let (base, origin) = match joint.base {
                    Some(base) => (bodies[base], scene[base].position),
                    None => (fixed, [0.0; 3]),
                };
                let ball = SphericalJointDef::new(base, id)
                    .local_frame_a(frame(origin))
                    .local_frame_b(frame(body.position))
                    .collide_connected(false)
                    .force_threshold(joint.break_force);
                joint_indices.insert(world.create_spherical_joint(ball)?, joint_indices.len());
            }
        }
        Ok(Self {
            world,
            bodies,
            broken: vec![false; joint_indices.len()],
            joint_indices,
        })
    }

    /// Steps, and removes the joints that report a force over their threshold.
    fn step(&mut self) -> Result<()> {
        self.world.step(STEP, SUBSTEPS)?;
        for event in self.world.joint_events()? {
            self.world.destroy_joint(event.joint_id, true)?;
            self.broken[self.joint_indices[&event.joint_id]] = true;
        }
        Ok(())
    }

    /// The state as `--measure` reads it.
    fn outcome(&self) -> Result<Value> {
        let array = |vector: Vec3| [vector.x, vector.y, vector.z];
        let motion = |&id: &BodyId| {
            let (p, q) = (self.world.body_position(id)?, self.world.body_rotation(id)?);
            Ok(json!({
                "position": [p.x, p.y, p.z],
                "rotation": [q.v.x, q.v.y, q.v.z, q.s],
                "velocity": array(self.world.body_linear_velocity(id)?),
                "spin": array(self.world.body_angular_velocity(id)?),
            }))
        };
        let motions: Result<Vec<Value>> = self.bodies.iter().map(motion).collect();
        Ok(json!({ "motions": motions?, "broken": self.broken }))
    }
}

/// The half extents of a hull that is a box along the axes.
fn half_extents(points: &[[f32; 3]]) -> Option<[f32; 3]> {
    let half = points.first()?.map(f32::abs);
    let is_corner = |point: &[f32; 3]| (0..3).all(|i| (point[i].abs() - half[i]).abs() < 1e-6);
    (points.len() == 8 && points.iter().all(is_corner)).then_some(half)
}

impl Arguments {
    /// Runs `spalt bench` with these options, the last of which takes `file`.
    fn spalt(&self, options: &[&str], file: &Path) -> Result<Value> {
        let binary = std::env::var_os("SPALT").unwrap_or(env!("CARGO_BIN_EXE_spalt").into());
        let output = Command::new(&binary)
            .args(["bench", &self.name, "--backend=cpu", "--json"])
            .args(self.bodies.map(|bodies| format!("--bodies={bodies}")))
            .args(options)
            .arg(file)
            .stderr(Stdio::inherit())
            .output()
            .map_err(|cause| format!("cannot start {}: {cause}", binary.display()))?;
        if !output.status.success() {
            return Err(format!("spalt ended with {}", output.status).into());
        }
        Ok(serde_json::from_slice(&output.stdout)?)
    }

    /// Returns Box3D's figures, under the keys of `spalt bench`.
    fn box3d(&self, scene: &[Body], folder: &Path) -> Result<Value> {
        let mut box3d = Box3d::new(scene, self.name != "joints")?;
        let start = Instant::now();
        (0..self.steps).try_for_each(|_| box3d.step())?;
        let seconds = start.elapsed().as_secs_f64();
        let file = folder.join("outcome.json");
        std::fs::write(&file, box3d.outcome()?.to_string())?;
        let mut figures = self.spalt(&["--measure"], &file)?;
        figures["ms_per_step"] = json!(1e3 * seconds / f64::from(self.steps));
        Ok(figures)
    }
}

fn compare(arguments: &Arguments) -> Result<()> {
    let c_flags = option_env!("CFLAGS").unwrap_or_default();
    if !(c_flags.contains("-O3") && c_flags.contains("-DNDEBUG")) {
        eprintln!("warning: Box3D is slower than it can be; add -O3 -DNDEBUG to CFLAGS");
    }
    let folder = tempfile::tempdir()?;
    let file = folder.path().join("bodies.json");
    let steps = format!("--steps={}", arguments.steps);
    let ours = arguments.spalt(&[&steps, "--peer=rapier", "--write-bodies"], &file)?;
    let scene: Vec<Body> = serde_json::from_slice(&std::fs::read(file)?)?;
    let box3d = arguments.box3d(&scene, folder.path())?;

    let figures =
        |key: &str| [&ours[key], &ours[format!("peer_{key}")], &box3d[key]].map(Value::as_f64);
    println!(
        "{} at {}, {} steps, {} threads\n",
        arguments.name, ours["bodies"], ours["steps"], ours["threads"]
    );
    println!("{:<28}{:>12}{:>12}{:>12}", "", "spalt", "rapier", "Box3D");
    for (key, label, factor, decimals) in ROWS {
        let row = figures(key);
        if row.iter().any(Option::is_some) {
            let [a, b, c] = row.map(|figure| figure.unwrap_or(f64::NAN) * factor);
            println!("{label:<28}{a:>12.decimals$}{b:>12.decimals$}{c:>12.decimals$}");
        }
    }
    if let [Some(spalt), Some(rapier), Some(box3d)] = figures("ms_per_step") {
        let faster = if rapier < box3d { "rapier" } else { "Box3D" };
        let ratio = spalt / rapier.min(box3d);
        println!("\nspalt takes {ratio:.2} of the time of the faster peer, {faster}");
    }
    Ok(())
}

fn main() -> ExitCode {
    if let Err(error) = compare(&Arguments::parse()) {
        eprintln!("error: {error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

//! Throws a ball through a wall, and says which piece flew farthest.

use spalt::{Backend, Model, Simulation};

const SCENE: &str = r#"
[object.wall]
box = [3, 2, 0.2]
position = [0, 1, 0]
fracture = { pieces = 100 }
anchor = "ground"

[object.ball]
sphere = 0.3
material = "steel"
position = [0, 1, -2]
velocity = [0, 0, 15]
"#;

fn main() -> Result<(), spalt::Error> {
    let model = Model::from_toml(SCENE)?;
    let mut simulation = Simulation::new(&model, Backend::Cpu)?;
    while simulation.time() < 1.0 {
        simulation.step()?;
    }
    let pieces = model.piece_names().into_iter().zip(simulation.poses());
    let of_wall = pieces.filter(|(name, _)| name.starts_with("wall/"));
    if let Some((name, pose)) = of_wall.max_by(|a, b| a.1.position[2].total_cmp(&b.1.position[2])) {
        println!("{name} flew {:.1} m", pose.position[2]);
    }
    Ok(())
}

//! Arguments, progress and printing. Each subcommand has a file with its `Arguments` and `run`.

mod addon;
mod bake;
mod bench;
mod check;
mod choices;
mod damage;
mod doctor;
mod export;
mod farm;
mod fracture;
mod frames;
mod geometry;
mod info;
mod new;
mod processor;
mod progress;
mod render;
mod report;
mod tables;
mod values;
mod view;
mod wedge;

use std::{panic, process::ExitCode};

use clap::{Args, CommandFactory, Parser, Subcommand};

use crate::{
    base::{
        error::{Error, Result},
        interrupt,
    },
    scene::schema,
};
use report::{Report, note};

/// A GPU-accelerated rigid-body fracture simulator.
#[derive(Parser)]
#[command(name = "spalt", version)]
struct CommandLine {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    global: Global,
}

#[derive(Subcommand)]
enum Command {
    /// Write one of the examples, or list them
    New(new::Arguments),
    /// Cut a scene's objects, simulate them and write a cache
    Bake(bake::Arguments),
    /// Bake variations of a scene, and draw them side by side
    Wedge(wedge::Arguments),
    /// Write a job for a render farm, as an Open Job Description template or a Slurm script
    Farm(farm::Arguments),
    /// Say whether a scene stands under its own weight, and where it is loaded most
    Check(check::Arguments),
    /// Write a scene's pieces, bonds and joints as CSV tables, which can be edited and read back by
    /// the scene
    Tables(tables::Arguments),
    /// Repair and cut a mesh, and write its pieces as OBJ or GLB, or draw an exploded view
    Fracture(Box<fracture::Arguments>),
    /// Measure speed, memory and contact quality
    Bench(bench::Arguments),
    /// Say what a cache holds, or a mesh's parts and faults
    Info(info::Arguments),
    /// Write a cache as USD, GLB, OBJ, PLY or a CSV table
    Export(export::Arguments),
    /// Draw a cache as a contact sheet, stills or a movie
    Render(render::Arguments),
    /// Play a cache, or edit a blueprint, in a web browser
    View(view::Arguments),
    /// Make chains of damage states from a map, a blueprint or a bake
    Damage(Box<damage::Arguments>),
    /// Write the add-on that imports shots into Blender
    Addon(addon::Arguments),
    /// List the graphics adapters, and run the physics cases on the chosen one
    Doctor(doctor::Arguments),
    /// Print a JSON Schema of scene files, for editors
    Schema,
    /// Print a script that makes a shell complete spalt's arguments
    Completions { shell: clap_complete::Shell },
}

#[derive(Args)]
#[command(next_help_heading = "Options of every command")]
struct Global {
    /// Print the result as one JSON object
    #[arg(long, global = true)]
    json: bool,
    /// The number of CPU threads [default: one per core]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    /// A graphics adapter, by its index or by part of its name; `spalt doctor` lists them
    #[arg(long, global = true, value_name = "INDEX|NAME")]
    adapter: Option<String>,
}

/// Runs the `spalt` command on this process's arguments.
pub fn run_command_line() -> ExitCode {
    let command_line = CommandLine::parse();
    // Scripts expect status 1 for a fault of ours, where a panic would give 101.
    let outcome = panic::catch_unwind(|| run(command_line))
        .unwrap_or_else(|_| Err(Error::failure("this is a bug in spalt; please report it")));
    let Err(error) = outcome else {
        return ExitCode::SUCCESS;
    };
    note(format_args!("error: {error}"));
    if crate::gpu::has_hung() {
        // The driver's exit handlers would wait for its threads, or free what they still use.
        signal_hook::low_level::exit(1);
    }
    ExitCode::from(match error {
        Error::Input(_) => 2,
        Error::Failure(_) => 1,
    })
}

fn run(CommandLine { command, global }: CommandLine) -> Result<()> {
    interrupt::install_handlers()
        .map_err(|cause| Error::failure(format!("cannot handle signals: {cause}")))?;
    start_threads(global.threads)?;
    let report: Report = match command {
        Command::Bake(arguments) => bake::run(arguments, &global)?,
        Command::New(arguments) => new::run(arguments)?,
        Command::Wedge(arguments) => wedge::run(arguments, &global)?,
        Command::Farm(arguments) => farm::run(arguments, &global)?,
        Command::Schema => Report::new(schema(), format!("{:#}", schema())),
        Command::Completions { shell } => completions(shell),
        Command::Check(arguments) => check::run(arguments, &global)?,
        Command::Doctor(arguments) => doctor::run(arguments, &global)?,
        Command::Fracture(arguments) => fracture::run(*arguments)?,
        Command::Bench(arguments) => bench::run(arguments, &global)?,
        Command::Tables(arguments) => tables::run(arguments)?,
        Command::Info(arguments) => info::run(arguments)?,
        Command::Export(arguments) => export::run(arguments)?,
        Command::View(arguments) => return view::run(arguments, &global),
        Command::Damage(arguments) => damage::run(*arguments)?,
        Command::Addon(arguments) => addon::run(arguments)?,
        Command::Render(arguments) => render::run(arguments)?,
    };
    report.print(global.json)
}

fn completions(shell: clap_complete::Shell) -> Report {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut CommandLine::command(), "spalt", &mut script);
    let script = String::from_utf8_lossy(&script);
    Report::new(serde_json::json!({ "script": script }), script)
}

fn start_threads(count: Option<u16>) -> Result<()> {
    rayon::ThreadPoolBuilder::new()
        .num_threads(count.map_or(0, usize::from))
        .build_global()
        .map_err(|cause| Error::failure(format!("cannot start threads: {cause}")))
}

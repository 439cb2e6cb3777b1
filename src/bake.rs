//! The bake: fracture, simulate, cache.

use std::{path::Path, sync::mpsc, thread};

use crate::{
    cache::{Claim, Summary, Writer},
    check::Findings,
    error::Result,
    monitor::Monitor,
    scene::{Built, Scene},
    sim::{PendingFrame, Processor, Scope, Simulation},
};

pub fn bake(
    scene: &Scene,
    folder: &Path,
    processor: &Processor,
    monitor: &dyn Monitor,
) -> Result<Summary> {
    let claim = Claim::new(folder)?;

    monitor.begin("cutting", Some(scene.pieces_asked_for()));
    let Built {
        model,
        mut shot,
        surfaces,
        warnings,
    } = scene.build(&|done| monitor.reach(done))?;
    shot.header.backend = processor.backend_name().into();
    shot.header.adapter = processor.adapter_name();

    monitor.begin("preparing", None);
    let mut simulation = Simulation::new(&model, &shot.header.objects, &scene.solver, processor)?;
    for warning in warnings.iter().chain(&simulation.warnings()?) {
        monitor.warn(warning);
    }
    let findings = Findings::new(scene, &model, &shot, &mut simulation, Scope::Structures)?;
    findings
        .warnings()
        .iter()
        .for_each(|warning| monitor.warn(warning));
    let mut writer = claim.begin(&shot, &surfaces)?;
    drop(surfaces);

    monitor.begin("simulating", Some(scene.frames.into()));
    writer.append(&simulation.frame().wait()?)?;
    let frames = (1..=scene.frames).map(|number| {
        simulation
            .advance()
            .inspect(|_| monitor.reach(number.into()))
    });
    write_meanwhile(&mut writer, frames)?;
    writer.finish()
}

/// Reads back, compresses and writes each frame while the next is simulated.
fn write_meanwhile<'m>(
    writer: &mut Writer,
    frames: impl Iterator<Item = Result<PendingFrame<'m>>>,
) -> Result<()> {
    thread::scope(|scope| {
        let (sender, receiver) = mpsc::sync_channel::<PendingFrame>(1);
        let writing = scope.spawn(move || {
            receiver
                .iter()
                .try_for_each(|frame| writer.append(&frame.wait()?))
        });
        for frame in frames {
            // Only a writer that has failed hangs up, and its error follows.
            if sender.send(frame?).is_err() {
                break;
            }
        }
        drop(sender);
        writing
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

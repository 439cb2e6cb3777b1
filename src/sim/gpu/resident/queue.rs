//! The commands that the device has yet to confirm, and what the host does when one has closed the gate
//! (`gpu/compute/gate.rs`).

use std::collections::VecDeque;

use super::{Constants, ResidentState, commands::Command, forecast::COLOUR_LAG, status::Status};
use crate::{
    base::error::Result,
    gpu::{LateRead, Mark},
    sim::gpu::{GpuSolver, HostState, collide::Pass, layout::Counts},
};

/// Once this many steps are unconfirmed, the host waits until only the second number are. So it seldom waits, and
/// the device always has work.
const MAX_STEPS_AHEAD: usize = COLOUR_LAG - 1;
const MIN_STEPS_AHEAD: usize = 2;

#[derive(Default)]
pub struct Queue {
    entries: VecDeque<Entry>,
    /// The number of the last command. Zero is an open gate.
    number: u32,
}

struct Entry {
    command: Command,
    number: u32,
    has_gate: bool,
    before: Recording,
    /// The status after the command, if that was asked for, and the frame.
    status: Option<LateRead>,
    frame: Option<LateRead>,
}

/// All that recording a command changes on the host.
#[derive(Clone)]
struct Recording {
    mark: Mark,
    state: HostState,
    resident: ResidentState,
    constants: Option<Constants>,
    counts: Counts,
    pass: Option<Pass>,
    has_unread_pass: bool,
    solved_step: Option<u64>,
    collision_passes: u64,
}

impl GpuSolver {
    fn entries(&mut self) -> &mut VecDeque<Entry> {
        &mut self.resident().queue.entries
    }

    fn has_unconfirmed_commands(&self) -> bool {
        (self.resident.as_ref()).is_some_and(|own| !own.queue.entries.is_empty())
    }

    /// Records a command. It need not be kept if it cannot fail, and nothing before it can.
    pub(super) fn issue(&mut self, command: Command) -> Result<()> {
        let before = self.recording();
        self.mirror = None;
        self.compute.set_gated(true);
        let recorded = self.record(&command);
        let gate = self.give_up_on_error(recorded)?;
        let queue = &mut self.resident().queue;
        queue.number = queue.number.checked_add(1).unwrap_or(1);
        let number = queue.number;
        if let Some((kernel, y)) = gate {
            self.compute.run_with(kernel, 1, [number, y, 0]);
        }
        let frame = matches!(command, Command::Frame(_)).then(|| self.read_frame());
        self.compute.set_gated(false);
        if gate.is_none() && frame.is_none() && !self.has_unconfirmed_commands() {
            self.compute.keep_until(self.compute.mark());
            return Ok(());
        }
        let is_posted = matches!(command, Command::PostStatus | Command::Frame(_));
        let status = is_posted.then(|| self.compute.read_parts_later(&Status::parts(), true));
        self.entries().push_back(Entry {
            command,
            number,
            has_gate: gate.is_some(),
            before,
            status,
            frame,
        });
        Ok(())
    }

    /// A thread that waits for a frame hears of an error when its command is dropped.
    fn give_up_on_error<T>(&mut self, result: Result<T>) -> Result<T> {
        if result.is_err() {
            self.drop_commands();
        }
        result
    }

    pub(in crate::sim::gpu) fn drop_commands(&mut self) {
        if self.resident.is_some() {
            self.entries().clear();
            self.compute.reopen_at(self.compute.mark());
        }
    }

    /// Ends a step, and takes in the statuses that have come.
    pub(super) fn keep_pace(&mut self) -> Result<()> {
        // The next step would most likely be recorded in vain.
        if self.resident().forecast.is_at_rest {
            return self.settle();
        }
        self.issue(Command::PostStatus)?;
        let is_step = |entry: &&Entry| matches!(entry.command, Command::PostStatus);
        while self.entries().iter().filter(is_step).count() >= MAX_STEPS_AHEAD {
            let last = self
                .entries()
                .iter()
                .rev()
                .filter(is_step)
                .nth(MIN_STEPS_AHEAD);
            let number = last.map(|entry| entry.number);
            self.confirm_posted(number)?;
        }
        self.confirm_posted(None)
    }

    /// Waits until every frame but the last has been confirmed.
    pub(super) fn confirm_earlier_frames(&mut self) -> Result<()> {
        let is_frame = |entry: &&Entry| entry.frame.is_some();
        while let Some(entry) = self.entries().iter().rev().filter(is_frame).nth(1) {
            let number = entry.number;
            self.confirm_posted(Some(number))?;
        }
        Ok(())
    }

    /// Waits until every command has been confirmed.
    pub(in crate::sim::gpu) fn settle(&mut self) -> Result<()> {
        while self.has_unconfirmed_commands() {
            let last = self.entries().iter().rfind(|entry| entry.status.is_some());
            match last.map(|entry| entry.number) {
                Some(number) => self.confirm_posted(Some(number))?,
                None => {
                    let status = self.compute.read_parts(Status::parts(), Status::new);
                    let status = self.give_up_on_error(status)?;
                    self.accept_latest(&status)?;
                }
            }
        }
        Ok(())
    }

    /// Takes in the statuses that have come, in order, after waiting for that of one command.
    pub(super) fn confirm_posted(&mut self, awaited: Option<u32>) -> Result<()> {
        let result = self.try_confirm_posted(awaited);
        self.give_up_on_error(result)
    }

    fn try_confirm_posted(&mut self, awaited: Option<u32>) -> Result<()> {
        let entries = &self
            .resident
            .as_ref()
            .expect("it has commands")
            .queue
            .entries;
        let entry = entries.iter().find(|entry| Some(entry.number) == awaited);
        if let Some(read) = entry.and_then(|entry| entry.status.as_ref()) {
            self.compute.wait_for(read)?;
        }
        while let Some(index) = self
            .entries()
            .iter()
            .position(|entry| entry.status.is_some())
        {
            let entry = &mut self.entries()[index];
            let Some(read) = entry.status.take_if(|read| read.has_come()) else {
                break;
            };
            let (solved_step, step) = (entry.before.solved_step, entry.before.resident.step);
            let status = self.compute.collect(read, Status::new)?;
            self.accept(&status, index + 1, (solved_step, step))?;
        }
        Ok(())
    }

    /// Takes a status that was read after all commands. None of those may have a status of its own.
    fn accept_latest(&mut self, status: &Status) -> Result<()> {
        let (count, steps) = (
            self.entries().len(),
            (self.solved_step, self.resident().state.step),
        );
        let result = self.accept(status, count, steps);
        self.give_up_on_error(result)
    }

    /// Takes the status after the first `count` commands.
    fn accept(&mut self, status: &Status, count: usize, steps: (Option<u64>, u32)) -> Result<()> {
        if status.gate != 0 {
            return self.recover(status);
        }
        self.learn_from(status, steps);
        for entry in Vec::from_iter(self.entries().drain(..count)) {
            if let (Command::Frame(sender), Some(frame)) = (entry.command, entry.frame) {
                self.deliver_frame(&sender, frame, status);
            }
        }
        if (self.entries().iter()).all(|entry| !entry.has_gate && entry.status.is_none()) {
            self.entries().clear();
        }
        let next = self.entries().front().map(|entry| entry.before.mark);
        self.compute.keep_until(next.unwrap_or(self.compute.mark()));
        if next.is_none() {
            self.catch_up_with(status);
        }
        Ok(())
    }

    /// Goes back to the command that has closed the gate, and records it and those after it again. The device is
    /// as that command left it.
    fn recover(&mut self, status: &Status) -> Result<()> {
        let mut entries = std::mem::take(self.entries());
        let failed = entries.iter().position(|entry| entry.number == status.gate);
        let mut entries = entries.split_off(failed.expect("the gate has a command's number"));
        let is_lattice = matches!(
            entries[0].command,
            Command::Split | Command::Blows | Command::ContinueLattice
        );
        // A lattice that had room has broken bonds already, and only needs more time steps.
        let after = entries.get(1).map(|next| next.before.clone());
        let after = after.unwrap_or_else(|| self.recording());
        if is_lattice && after.resident.lattice.is_some() && status.impacts.has_room != 0 {
            entries[0].before = after;
            entries[0].command = Command::ContinueLattice;
        }
        self.go_back_to(entries[0].before.clone());
        self.make_room_for(&entries[0].command, status)?;
        self.repeated_commands += 1;
        for (index, entry) in entries.into_iter().enumerate() {
            self.issue(entry.command)?;
            // It may fail again, and all after it would be recorded in vain.
            if index == 0 {
                self.settle()?;
            }
        }
        Ok(())
    }

    fn recording(&mut self) -> Recording {
        Recording {
            mark: self.compute.mark(),
            state: self.state,
            resident: self.resident().state,
            constants: self.resident().constants,
            counts: self.counts,
            pass: self.pass.clone(),
            has_unread_pass: self.has_unread_pass,
            solved_step: self.solved_step,
            collision_passes: self.collision_passes,
        }
    }

    fn go_back_to(&mut self, earlier: Recording) {
        self.compute.reopen_at(earlier.mark);
        (self.state, self.counts, self.pass) = (earlier.state, earlier.counts, earlier.pass);
        (self.has_unread_pass, self.solved_step) = (earlier.has_unread_pass, earlier.solved_step);
        self.collision_passes = earlier.collision_passes;
        let resident = self.resident();
        (resident.state, resident.constants) = (earlier.resident, earlier.constants);
    }
}

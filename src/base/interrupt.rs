//! SIGTERM and Ctrl-C. The process removes its temporary files and ends by that signal, but work
//! that has something to save first can defer that.

use std::{
    io,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
    thread,
    time::{Duration, Instant},
};

use signal_hook::consts::{SIGINT, SIGTERM};

use super::temporary;

const POLL_INTERVAL: Duration = Duration::from_millis(20);
/// `timeout` and schedulers signal both a process and its group, which is one request.
const REPEAT_WINDOW: Duration = Duration::from_secs(1);

/// The first signal, or 0.
static SIGNAL: AtomicUsize = AtomicUsize::new(0);
static DEFERRALS: AtomicUsize = AtomicUsize::new(0);

/// While one exists, only a second Ctrl-C ends the process.
pub struct Deferral(());

/// Only the command line calls this. A program that uses the library keeps its own handlers.
pub fn install_handlers() -> io::Result<()> {
    let arrived = Arc::new(AtomicUsize::new(0));
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register_usize(signal, arrived.clone(), signal as usize)?;
    }
    thread::Builder::new().spawn(move || watch(&arrived))?;
    Ok(())
}

fn watch(arrived: &AtomicUsize) {
    while arrived.load(SeqCst) == 0 {
        thread::sleep(POLL_INTERVAL);
    }
    SIGNAL.store(arrived.swap(0, SeqCst), SeqCst);
    let first = Instant::now();
    let is_repeated =
        || arrived.swap(0, SeqCst) == SIGINT as usize && first.elapsed() > REPEAT_WINDOW;
    while DEFERRALS.load(SeqCst) > 0 && !is_repeated() {
        thread::sleep(POLL_INTERVAL);
    }
    exit()
}

pub fn is_requested() -> bool {
    SIGNAL.load(SeqCst) != 0
}

/// Ends the process by the signal that has arrived, so that a shell's loop stops as well.
pub fn exit() -> ! {
    temporary::remove_all();
    let signal = SIGNAL.load(SeqCst) as i32;
    let _ = signal_hook::low_level::emulate_default_handler(signal);
    std::process::exit(128 + signal)
}

pub fn defer() -> Deferral {
    DEFERRALS.fetch_add(1, SeqCst);
    Deferral(())
}

impl Drop for Deferral {
    fn drop(&mut self) {
        DEFERRALS.fetch_sub(1, SeqCst);
    }
}

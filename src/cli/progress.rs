//! Progress bars on standard error. Without a terminal they draw nothing.

use std::{
    sync::{Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::report::warn;
use crate::base::monitor::Monitor;

/// A bar with the time left. It goes away when dropped.
pub fn bar(label: &str, length: u64) -> ProgressBar {
    let template = "{msg} [{wide_bar}] {pos}/{len}, {eta} left";
    start(ProgressBar::new(length), label, template)
}

/// A spinner, for work whose length is unknown. It goes away when dropped.
pub fn spinner(label: &str) -> ProgressBar {
    let template = "{msg} {spinner} {elapsed}";
    start(ProgressBar::new_spinner(), label, template)
}

fn start(bar: ProgressBar, label: &str, template: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template).expect("the templates are valid");
    let bar = bar
        .with_style(style.progress_chars("=> "))
        .with_message(label.to_owned())
        .with_finish(ProgressFinish::AndClear);
    if !bar.is_hidden() {
        bar.enable_steady_tick(Duration::from_millis(200));
    }
    bar
}

/// Shows one stage at a time.
#[derive(Default)]
pub struct TerminalMonitor(Mutex<Option<ProgressBar>>);

impl TerminalMonitor {
    fn current(&self) -> MutexGuard<'_, Option<ProgressBar>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Monitor for TerminalMonitor {
    fn begin(&self, stage: &str, length: Option<u64>) {
        let mut current = self.current();
        // The old bar must clear its line before the new one draws.
        *current = None;
        *current = Some(length.map_or_else(|| spinner(stage), |length| bar(stage, length)));
    }

    fn reach(&self, done: u64) {
        if let Some(bar) = &*self.current() {
            bar.set_position(done.max(bar.position()));
        }
    }

    fn warn(&self, message: &str) {
        match &*self.current() {
            Some(bar) => bar.suspend(|| warn(message)),
            None => warn(message),
        }
    }
}

//! Progress bars on standard error. Without a terminal they draw nothing.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// A bar with the time left. It goes away when dropped.
pub fn bar(label: &str, length: u64) -> ProgressBar {
    let template = "{msg} [{wide_bar}] {pos}/{len}, {eta} left";
    start(ProgressBar::new(length), label, template)
}

/// For work whose length is unknown. It goes away when dropped.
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

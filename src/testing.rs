//! What unit tests share.

use std::{io::Write, path::PathBuf};

/// A file of the public corpus, or `None` and a notice where `SPALT_CORPUS` is unset.
pub fn corpus_file(name: &str) -> Option<PathBuf> {
    let corpus = std::env::var_os("SPALT_CORPUS");
    if corpus.is_none() {
        skip("SPALT_CORPUS is not set");
    }
    corpus.map(|folder| PathBuf::from(folder).join(name))
}

/// Skips a test for want of something that the test script installs; under that script, fails.
pub fn skip_unless_required(reason: &str) {
    assert!(
        std::env::var_os("SPALT_REQUIRE_TOOLS").is_none(),
        "{reason}"
    );
    skip(reason);
}

fn skip(reason: &str) {
    let thread = std::thread::current();
    let test = thread.name().unwrap_or("a test");
    // The harness captures `eprintln!`, but not this.
    let _ = writeln!(std::io::stderr(), "skipped {test}: {reason}");
}

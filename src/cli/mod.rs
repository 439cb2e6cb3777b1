//! Arguments, progress and printing.

use std::process::ExitCode;

/// Runs the `spalt` command on this process's arguments.
pub fn run_command_line() -> ExitCode {
    todo!()
}

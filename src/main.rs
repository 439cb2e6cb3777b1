//! The `spalt` command.

/// Cutting and the stress solves allocate all the time, on all threads.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    spalt::run_command_line()
}

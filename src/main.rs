//! The `spalt` command.

/// Cutting and the stress solves allocate all the time, on all threads.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    // Mesa's device-selection layer looks for a Wayland socket, and prints errors where there is no
    // folder to look in, as on farm nodes.
    let folder = std::env::var_os("XDG_RUNTIME_DIR").unwrap_or_default();
    if cfg!(target_os = "linux") && !std::path::Path::new(&folder).is_absolute() {
        // SAFETY: no other thread has been started.
        unsafe { std::env::set_var("XDG_RUNTIME_DIR", "/dev/null") };
    }
    spalt::run_command_line()
}

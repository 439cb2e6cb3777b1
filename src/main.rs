//! The `spalt` command.

/// Cutting and the stress solves allocate all the time, on all threads.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    // Mesa's device-selection layer looks for a Wayland socket, and prints errors where there is no
    // folder to look in, as on farm nodes. There it is turned off, unless it is to choose a device.
    let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    if !["XDG_RUNTIME_DIR", "MESA_VK_DEVICE_SELECT", "DRI_PRIME"]
        .into_iter()
        .any(is_set)
    {
        // SAFETY: no other thread has been started.
        unsafe { std::env::set_var("NODEVICE_SELECT", "1") };
    }
    spalt::run_command_line()
}

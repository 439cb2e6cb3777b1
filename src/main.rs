fn main() -> std::process::ExitCode {
    spalt::run_command_line()
}

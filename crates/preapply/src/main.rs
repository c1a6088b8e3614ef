//! The `preapply` binary.

fn main() -> std::process::ExitCode {
    preapply::cli::main(std::env::args_os())
}

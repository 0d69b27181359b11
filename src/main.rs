//! The `duda` binary.

fn main() -> std::process::ExitCode {
    duda::main()
}

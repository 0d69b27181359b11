//! Asks the linker for a smaller binary, in the ways that this machine's linker and C library support.

use std::env;
use std::path::Path;
use std::process::{Command, Output};

/// Polars is built without optimisation, which leaves many identical functions.
const MERGE_FUNCTIONS: &str = "-Wl,--icf=all";
/// It takes glibc 2.36 to load such a binary.
const PACK_RELOCATIONS: &str = "-Wl,-z,pack-relative-relocs";

fn main() -> std::io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    let mut flags = vec![MERGE_FUNCTIONS];
    // A CUDA build is often copied to a cluster or a workstation with an older C library.
    if env::var_os("CARGO_FEATURE_CUDA").is_none() {
        flags.push(PACK_RELOCATIONS);
    }
    let folder = env::var_os("OUT_DIR").unwrap_or_default();
    std::fs::write(Path::new(&folder).join("probe.rs"), "fn main() {}")?;
    // A probe says nothing of another target or linker.
    let is_native = env::var_os("HOST") == env::var_os("TARGET") && env::var_os("RUSTC_LINKER").is_none();
    for flag in flags.into_iter().filter(|flag| is_native && works(flag, folder.as_ref())) {
        println!("cargo::rustc-link-arg-bins={flag}");
    }
    Ok(())
}

/// Whether an empty program links with the flag, and then runs.
fn works(flag: &str, folder: &Path) -> bool {
    let succeeds =
        |command: &mut Command| command.output().is_ok_and(|Output { status, .. }| status.success());
    let own_flags = env::var("CARGO_ENCODED_RUSTFLAGS").unwrap_or_default();
    let mut compile = Command::new(env::var_os("RUSTC").unwrap_or_default());
    compile.args(own_flags.split_terminator('\x1f')).arg(format!("-Clink-arg={flag}"));
    compile.arg(folder.join("probe.rs")).arg("--out-dir").arg(folder);
    succeeds(&mut compile) && succeeds(&mut Command::new(folder.join("probe")))
}

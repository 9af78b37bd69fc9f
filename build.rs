//! Compiles the library that `linklens run` preloads, an empty one for 32-bit programs, and the one that
//! `linklens inline` preloads into gfortran. All go into the binary.

use std::path::{Path, PathBuf};
use std::process::Command;

const SOURCE: &str = "src/watch/observer.c";
const KERNELS: &str = "src/inline/gfortran/kernels";
const PLUGIN: &str = "src/inline/gfortran/plugin";

fn main() {
    [SOURCE, KERNELS, PLUGIN].iter().for_each(|path| println!("cargo::rerun-if-changed={path}"));
    let folder = PathBuf::from(std::env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    let machine = std::env::var("CARGO_CFG_TARGET_ARCH").expect("cargo sets the target");
    let compiler = cc::Build::new().get_compiler();
    for (name, flags, machines) in
        [("observer.so", &[][..], &["x86_64", "aarch64"][..]), ("empty.so", &["-m32", "-DEMPTY"], &["x86_64"])]
    {
        let output = folder.join(name);
        if !machines.contains(&machine.as_str()) {
            std::fs::write(output, "").expect("cannot write to OUT_DIR");
            continue;
        }
        // The tail calls need -O2, and it must need no library.
        let mut command = Command::new(compiler.path());
        command.args([
            "-O2",
            "-fPIC",
            "-shared",
            "-nostdlib",
            "-ffreestanding",
            "-fno-stack-protector",
            "-U_FORTIFY_SOURCE",
        ]);
        command.args(["-fvisibility=hidden", "-s", "-Wl,-z,noexecstack,-z,noseparate-code,--hash-style=both"]);
        run(command.args(flags).arg(SOURCE).arg("-o").arg(output));
    }
    build_plugin(&folder, &compiler);
}

fn build_plugin(folder: &Path, compiler: &cc::Tool) {
    let target = std::env::var("TARGET").expect("cargo sets the target");
    if target != "x86_64-unknown-linux-gnu" {
        for name in ["kernels.s", "checked_kernels.s", "plugin.so"] {
            std::fs::write(folder.join(name), "").expect("cannot write to OUT_DIR");
        }
        return;
    }
    for (name, flag) in [("kernels.s", "-UCHECKED"), ("checked_kernels.s", "-DCHECKED")] {
        // Each kernel must lie whole in its section, and call nothing but what the source names.
        let mut command = Command::new(compiler.path());
        command.args([
            "-O2",
            "-S",
            "-g0",
            "-march=x86-64",
            "-falign-functions=64",
            "-fPIC",
            "-ffunction-sections",
            "-fno-jump-tables",
        ]);
        command.arg(if compiler.is_like_clang() { "-fno-verbose-asm" } else { "-fno-reorder-blocks-and-partition" });
        command.args(["-fno-builtin", "-fno-plt", "-fno-stack-protector", "-U_FORTIFY_SOURCE"]);
        run(command.args([flag, &format!("{KERNELS}/kernels.c"), "-o"]).arg(folder.join(name)));
    }
    let mut command = Command::new(std::env::var_os("RUSTC").expect("cargo sets RUSTC"));
    command.args([
        "--edition=2024",
        "--crate-type=cdylib",
        "--crate-name=plugin",
        "--cfg=as_plugin",
        "--target",
        &target,
    ]);
    command.args(["-Cpanic=abort", "-Copt-level=2", "-Clto", "-Cstrip=symbols"]);
    command.args(std::env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    run(command.arg(format!("{PLUGIN}/lib.rs")).arg("-o").arg(folder.join("plugin.so")));
}

fn run(command: &mut Command) {
    assert!(command.status().is_ok_and(|status| status.success()), "this failed: {command:?}");
}

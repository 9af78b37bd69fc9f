//! `linklens bind` against gfortran and LLVM Flang, with callers in C, C++ and Python.

#[path = "../common/mod.rs"]
mod common;

mod example;
mod hazards;
mod inputs;
mod packages;
mod zoo;

use common::{Build, Finished};

const GFORTRAN: &str = "gfortran";
const FLANG: &str = "flang-new-19";

/// Debian's, which has NumPy.
const PYTHON: &str = "PYTHONPATH=out /usr/bin/python3 -B -W error";

const WARNINGS: &str = "-Wall -Wextra -Wpedantic -Werror";
const VALGRIND: &str = "valgrind -q --error-exitcode=9 --leak-check=full";

/// A build folder with a copy of one of the project's.
fn copy_of(folder: &str) -> Build {
    let build = Build::empty();
    build.step(&format!("cp -R '{}/{folder}/.' .", env!("CARGO_MANIFEST_DIR")));
    build
}

/// For Python, after `bind_sanitized`. Its own allocator would hide its blocks, and it leaves much for the end.
const SANITIZED: &str = "LD_PRELOAD=$(gcc -print-file-name=libasan.so) ASAN_OPTIONS=detect_leaks=0 PYTHONMALLOC=malloc";

fn bind_sanitized(build: &Build, arguments: &str) -> Finished {
    build.step(&format!("CFLAGS='-O0 -fsanitize=address' '{}' bind -o out {arguments}", common::LINKLENS))
}

/// Runs `linklens bind -o out`, which must succeed. Optimising the extension would only take time.
fn bind(build: &Build, arguments: &str) -> Finished {
    build.step(&format!("CFLAGS='-O0 -g -Wall -Wextra -Werror' '{}' bind -o out {arguments}", common::LINKLENS))
}

/// What follows `cc main.c` in the command that `bind` printed.
fn link_flags(bound: &Finished) -> &str {
    let line = bound.stdout.lines().find_map(|line| line.strip_prefix("  cc main.c ")?.strip_suffix(" -o main"));
    line.unwrap_or_else(|| panic!("no link command was printed\n{bound}"))
}

fn read(build: &Build, file: &str) -> String {
    std::fs::read_to_string(build.folder().join(file)).unwrap_or_else(|error| panic!("{file}: {error}"))
}

/// One field of each entry in a list of `out/NAME.json`, by the entry's Fortran name.
fn reported(build: &Build, name: &str, list: &str, field: &str) -> std::collections::BTreeMap<String, String> {
    let report: serde_json::Value = serde_json::from_str(&read(build, &format!("out/{name}.json"))).unwrap();
    let text = |entry: &serde_json::Value, key: &str| entry[key].as_str().unwrap_or_default().to_owned();
    report[list].as_array().unwrap().iter().map(|entry| (text(entry, "fortran"), text(entry, field))).collect()
}

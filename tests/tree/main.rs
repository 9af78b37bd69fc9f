//! `linklens tree`, on the installed GCC's output and on the dumps in tests/dumps.

mod choosing;
#[path = "../common/mod.rs"]
mod common;
mod folding;
mod formats;
mod page;
mod trouble;

use std::fs;
use std::path::Path;

use common::Build;

fn stored(name: &str) -> Vec<u8> {
    fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/dumps").join(name)).unwrap()
}

/// A folder with these files of tests/dumps.
fn with_stored(names: &[&str]) -> Build {
    Build::new(names.iter().map(|name| (name, stored(name))))
}

/// What a run that must succeed prints.
#[track_caller]
fn tree(build: &Build, arguments: &str) -> String {
    let done = build.linklens(&format!("tree {arguments}"));
    assert!(done.succeeded(), "{done}");
    done.stdout
}

#[track_caller]
fn assert_holds(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "`{part}` is not in:\n{text}");
    }
}

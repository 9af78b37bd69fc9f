//! `linklens inline`, judged by LLVM's verifier and by running what it makes.

#[path = "../common/mod.rs"]
mod common;

mod classic;
mod compile;
mod files;
mod flang;
mod gfortran;
mod random_statements;

use std::fs;
use std::path::{Path, PathBuf};

use common::Build;
use serde_json::Value;

const FLANGS: [&str; 2] = ["flang-new-19", "flang-22"];

/// For the second compile of `guarded.F90`.
const RENAMED: &str = "-Dquery=inlined_query -Dbuild=inlined_build";

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/inline").join(name)
}

fn fixture_text(name: &str) -> String {
    fs::read_to_string(fixture(name)).unwrap()
}

fn build_with(fixtures: &[&str]) -> Build {
    Build::new(fixtures.iter().map(|name| (name, fixture_text(name))))
}

fn read(build: &Build, name: &str) -> String {
    fs::read_to_string(build.folder().join(name)).unwrap()
}

/// Runs `linklens inline`, which must succeed, and gives its report.
fn inline(build: &Build, arguments: &str) -> Value {
    let done = build.linklens(&format!("inline --format json {arguments}"));
    assert!(done.succeeded(), "{done}");
    done.json()
}

/// One field of each call in the report's list `inlined` or `left`.
fn column<'a>(report: &'a Value, list: &str, field: &str) -> Vec<&'a str> {
    report[list].as_array().unwrap().iter().map(|site| site[field].as_str().unwrap()).collect()
}

//! Whole builds, under `linklens run` and with linklens as a launcher.

#[path = "../common/mod.rs"]
mod common;

mod action;
mod launcher;
mod observer;
mod patch;
mod probes;
mod recompile;
mod run;
mod seeing;
mod vendor;

use serde_json::Value;

use common::{Build, LINKLENS};

const USES_COS: &str = "#include <math.h>\nint main(int count, char **words) { return cos(count) > 2; }\n";
const USES_SIN: &str = "#include <math.h>\nint main(int count, char **words) { return sin(count) > 2; }\n";
const CALLS_WRONGLY: &str = "int twice(int);\nint main(void) { return twice(0) * 0; }\n";
const TWICE: &str = "double twice(double x) { return x + x; }\n";

fn causes(report: &Value) -> Vec<&str> {
    report["findings"].as_array().unwrap().iter().map(|finding| finding["cause"].as_str().unwrap()).collect()
}

fn script(build: &Build, name: &str, text: &str) {
    build.write(name, format!("#!/bin/sh\n{text}\n"));
    build.step(&format!("chmod +x {name}"));
}

//! The script of the GitHub Action, with the variables that a runner gives it.

use serde_json::Value;

use super::{CALLS_WRONGLY, TWICE, USES_COS};
use crate::common::{Build, Finished, LINKLENS};

/// Gives the step, and what it has added to the files of outputs and of the job's summary.
fn step(build: &Build, variables: &str, name: &str) -> (Finished, String, String) {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/packaging/action");
    let done = build.shell(&format!(
        "export RUNNER_TEMP=$TMPDIR GITHUB_OUTPUT=../outputs GITHUB_PATH=../outputs GITHUB_STEP_SUMMARY=../summary
         : >../outputs; : >../summary; PATH=$(dirname '{LINKLENS}'):$PATH {variables} '{script}' {name}"
    ));
    let read = |name| std::fs::read_to_string(build.folder().with_file_name(name)).unwrap();
    (done, read("outputs"), read("summary"))
}

#[test]
fn a_failed_build_leaves_sarif_and_a_summary() {
    let build = Build::new([("main.c", USES_COS), ("Makefile", "app: main.c\n\tgcc -g main.c -o app\n")]);
    let (done, outputs, summary) = step(&build, "INPUT_DENY=error INPUT_RUN='make\ntouch later'", "build");
    assert!(done.status == 2 && !build.folder().join("later").exists(), "{done}");
    assert!(
        ["`missing-library`", "**Fix**", "+LDLIBS += -lm"].iter().all(|it| summary.matches(it).count() == 1),
        "{summary}"
    );
    let sarif: Value =
        serde_json::from_slice(&std::fs::read(outputs.trim().strip_prefix("sarif=").unwrap()).unwrap()).unwrap();
    let result = &sarif["runs"][0]["results"][0];
    assert_eq!(result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"], "main.c", "{result}");
}

#[test]
fn the_inputs_decide_whether_a_silent_fault_fails_the_job() {
    let build = Build::new([("main.c", CALLS_WRONGLY), ("twice.c", TWICE)]);
    build.step("gcc -g -c main.c twice.c");
    for (inputs, status) in [
        ("INPUT_DENY=error", 1),
        ("INPUT_DENY=none", 0),
        ("INPUT_DENY=error INPUT_OPTIONS='--allow\ncall-mismatch'", 0),
    ] {
        let (done, _, summary) = step(&build, &format!("{inputs} INPUT_RUN='gcc main.o twice.o'"), "build");
        assert_eq!((done.status, summary.contains("call-mismatch")), (status, !inputs.contains("allow")), "{done}");
    }
}

#[test]
fn linklens_is_built_only_where_neither_the_path_nor_the_cache_has_it() {
    let build = Build::empty();
    build.step("mkdir tools && for it in bash cat dirname find getconf realpath sha256sum sort tr uname xargs; do ln -s $(command -v $it) tools; done");
    assert_eq!(step(&build, "", "find").1, "");
    assert!(step(&build, "PATH=$PWD/tools", "find").1.starts_with("key=linklens-"));
    build.step(&format!("mkdir -p $TMPDIR/linklens/bin && ln -s '{LINKLENS}' $TMPDIR/linklens/bin"));
    let (done, path, _) = step(&build, "PATH=$PWD/tools", "install");
    assert!(done.succeeded() && path.ends_with("/linklens/bin\n"), "{done}");
}

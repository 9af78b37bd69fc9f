//! How a patch is tried, reported and applied. `tests/patches.rs` has what it says.

use super::common::{contents, listing};
use super::*;

const RULES: &str = "all: a b\n\na: a.o\n\t$(CC) $< -o $@\n\nb: b.o\n\t$(CC) $< -o $@\n";
const PROJECT: &str = "cmake_minimum_required(VERSION 3.20)\nproject(x C)\nadd_executable(a a.c)\n";

fn two_programs(rules: &str) -> Build {
    Build::new([("a.c", USES_COS), ("b.c", USES_SIN), ("Makefile", rules)])
}

#[test]
fn a_trial_writes_nothing_and_runs_nothing_of_the_projects() {
    let recipe = "\t$(CC) $< -o $@\n\t-./a && echo ran >> Makefile\n\t-sh check.sh\n\t-touch ../outside\n";
    let build = two_programs(&format!("a: a.o\n{recipe}\ttest ! -e checked && ! grep -qx ran Makefile\n"));
    build.write("check.sh", "touch checked");
    build.write("CMakeLists.txt", PROJECT);
    build.shell("make; cmake -B out && cmake --build out");
    for (choice, view) in [("", "an overlay"), ("copy", "a copy")] {
        for command in ["make", "make -C out"] {
            build.shell(command);
            let before = contents(&build.folder());
            let done = build.shell(&format!("LINKLENS_TRIAL={choice} {LINKLENS} run --format json -- {command}"));
            let tried = done.json()["remedy"]["tried"].to_string();
            let has_overlays = build.shell("unshare -Urm true").succeeded();
            assert!(tried.contains("whole build succeeds") && (tried.contains(view) || !has_overlays), "{done}");
            assert!(contents(&build.folder()) == before && !build.folder().join("../outside").exists(), "{done}");
        }
    }
    assert_eq!(listing(&build.tmpdir()), [].into());
}

#[test]
fn the_patch_takes_the_commands_place_and_is_in_each_format() {
    let build = two_programs(RULES);
    let (plain, verbose) = (build.linklens("make"), build.linklens("run --verbose -- make"));
    assert!(plain.stderr.contains("\n+\t$(CC) $< $(LDLIBS) -o $@\n") && !plain.stderr.contains("fix for"), "{plain}");
    assert!(verbose.stderr.contains("cc a.o -lm -o a"), "{verbose}");
    assert!(!build.linklens("run --no-patch -- make").stderr.contains("+++"));

    let advice = &build.linklens("run --format json -- make").json()["fix"]["build_system"];
    assert_eq!([&advice["name"], &advice["file"], &advice["lines"][0]], ["make", "Makefile", "LDLIBS += -lm"]);

    let sarif = build.linklens("run --format sarif -- make").json();
    let change = &sarif["runs"][0]["results"][0]["fixes"][0]["artifactChanges"][0];
    let mut lines = Vec::from_iter(RULES.split_inclusive('\n'));
    for it in change["replacements"].as_array().unwrap().iter().rev() {
        let [start, end] = ["startLine", "endLine"].map(|key| it["deletedRegion"][key].as_u64().unwrap() as usize - 1);
        lines.splice(start..end, it["insertedContent"]["text"].as_str());
    }
    build.write(change["artifactLocation"]["uri"].as_str().unwrap(), lines.concat());
    build.step("make");
}

#[test]
fn apply_goes_on_in_rounds_and_keeps_modes_links_and_line_ends() {
    let build = two_programs("");
    // A trial does not go on to so long a source, so the second fault shows only in the user's own build.
    build.write("b.c", format!("/* {} */\n{USES_SIN}", "x".repeat(20_000)));
    build.write("rules/main.mk", RULES.replace('\n', "\r\n").replace("$@\r", "$@ #\r"));
    build.step("chmod 640 rules/main.mk && ln -sf rules/main.mk Makefile");
    let done = build.linklens("--apply make");
    assert_eq!((done.status, done.stderr.matches("building again").count()), (0, 2), "{done}");
    assert_eq!(done.stderr.matches("+++ b/rules/main.mk").count(), 1, "{done}");
    build.step("test -L Makefile && test $(stat -c %a rules/main.mk) = 640 && ! grep -qv $(printf '\\r') Makefile");
    assert_eq!(build.step("ls -A . rules | xargs").stdout, ".: Makefile a a.c a.o b b.c b.o rules rules: main.mk\n");
}

#[test]
fn apply_takes_back_what_does_not_help() {
    let build = two_programs(RULES);
    // The command gives the variable a value of its own from its second run on, which no trial can foresee.
    let done = build.linklens("run --apply -- sh -c 'if test -e a.o; then make LDLIBS=; else make; fi'");
    assert!(done.status == 2 && done.stderr.contains("has been taken back"), "{done}");
    assert_eq!(build.step("cat Makefile").stdout, RULES);
}

#[test]
fn apply_leaves_alone_what_lies_above_its_folder() {
    let build = Build::new([("a.c", USES_COS), ("CMakeLists.txt", PROJECT)]);
    let done = build.shell(&format!("cmake -B out >&2 && cd out && {LINKLENS} run --apply --format json -- make"));
    let remedy = &done.json()["remedy"];
    assert!(remedy["patch"].is_null() && done.stderr.contains("../CMakeLists.txt lies outside"), "{done}");
    assert_eq!(
        (build.step("cat CMakeLists.txt").stdout.as_str(), &remedy["patch_elsewhere"]["directory"]),
        (PROJECT, &"..".into())
    );
    build.write("../patch", remedy["patch_elsewhere"]["patch"].as_str().unwrap());
    build.step("patch -p1 -i ../patch && make -C out");
}

#[test]
fn a_command_needs_no_subcommand_before_it() {
    let build = two_programs(RULES);
    assert!(build.linklens("gcc a.c -o a").stderr.contains("fix (verified to link)"));
    assert_eq!(build.linklens("sh -c 'exit 7'").status, 7);
    assert!(build.linklens("chekc a.o").stderr.contains("similar subcommand"));
    build.step("cp /bin/true here");
    for (typed, tip) in [
        ("no-such-compiler a.o", "on PATH"),
        ("here", "`./`"),
        ("CC=gcc make", "before `linklens`"),
        ("--aply make", "'--apply'"),
        ("--verison", "'--version'"),
    ] {
        let done = build.linklens(typed);
        assert!(done.status == 2 && done.stderr.contains(tip), "{done}");
    }
}

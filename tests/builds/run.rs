//! `linklens run`

use std::os::unix::process::ExitStatusExt;
use std::time::Duration;

use serde_json::json;

use super::common::listing;
use super::*;

const PLAIN_RULES: &str = "%: %.o\n\t$(CC) $(LDFLAGS) $< $(LDLIBS) -o $@\n";

fn two_programs() -> Build {
    Build::new([("a.c", USES_COS), ("b.c", USES_SIN), ("Makefile", &format!("all: a b\na b: {PLAIN_RULES}"))])
}

fn wrong_call() -> Build {
    let rules = "app: main.o twice.o\n\t$(CC) $^ -o $@\nCFLAGS = -g\n";
    Build::new([("main.c", CALLS_WRONGLY), ("twice.c", TWICE), ("Makefile", rules)])
}

#[test]
fn sees_the_links_of_each_driver_and_linker_and_changes_no_byte() {
    let build = two_programs();
    let each_linker = |driver| ["bfd", "gold", "lld", "mold"].map(|linker| format!("{driver} -fuse-ld={linker}"));
    let others = ["clang-19", "aarch64-linux-gnu-gcc", "clang-19 --target=aarch64-linux-gnu", "ccache gcc -flto"];
    let with_gcc = each_linker("gcc -B/usr/lib/llvm-19/bin");
    for driver in with_gcc.into_iter().chain(each_linker("clang-19")).chain(others.map(Into::into)) {
        build.step(&format!("rm -f a *.o && make a CC='{driver}' LDLIBS=-lm && mv a plain"));
        let failed = build.linklens(&format!("run --format json -- make a CC='{driver}'"));
        assert_eq!((failed.status, causes(&failed.json())), (2, vec!["missing-library"]), "{failed}");
        let passed = build.linklens(&format!("run --format json -- make a CC='{driver}' LDLIBS=-lm"));
        assert_eq!((passed.status, &passed.json()["links"][0]["output"]), (0, &json!("a")), "{passed}");
        build.step("cmp a plain");
    }
    assert_eq!(listing(&build.tmpdir()), [].into());
}

#[test]
fn a_fault_of_many_programs_appears_once_with_its_patch() {
    let build = two_programs();
    let done = build.linklens("run -- make -k -j2");
    assert_eq!((done.status, done.stderr.matches("error[").count()), (2, 1), "{done}");
    for expected in ["in the links of a and b", "+LDLIBS += -lm", "1 error, 0 warnings in 2 links"] {
        assert!(done.stderr.contains(expected), "no `{expected}`\n{done}");
    }
    let clean = build.linklens("run -- make -s -j2 LDLIBS=-lm");
    assert_eq!((clean.status, clean.stdout.as_str(), clean.stderr.as_str()), (0, "", ""));
}

#[test]
fn a_library_is_one_fault_however_many_of_its_symbols_each_link_lacks() {
    let build = Build::new([
        ("a.c", "#include <math.h>\nint main(int n) { return cos(n); }"),
        ("b.c", "#include <math.h>\nint main(int n) { return cos(n) + tan(n); }"),
    ]);
    let report = build.linklens("run --no-patch --format json -- make -k a b").json();
    assert_eq!(causes(&report), ["missing-library"]);
    assert_eq!(report["findings"][0]["links"], json!(["a", "b"]));
}

#[test]
fn a_silent_fault_in_a_library_of_many_programs_appears_once() {
    let rules =
        "all: p1 p2 p3\nCFLAGS = -g\nlibx.a: wrong.o twice.o\n\tar rcs $@ $^\np%: main.o libx.a\n\t$(CC) $^ -o $@\n";
    let build = Build::new([
        ("sub/main.c", "int wrong(void);\nint main(void) { return wrong(); }"),
        ("sub/wrong.c", &CALLS_WRONGLY.replace("main", "wrong")),
        ("sub/twice.c", TWICE),
        ("sub/Makefile", rules),
    ]);
    let done = build.linklens("run --format json --output report.json -- make -j2 -C sub");
    assert!(
        done.succeeded() && done.stdout.contains("ar rcs") && done.stderr.contains("error[call-mismatch]"),
        "{done}"
    );
    let report = build.step("cat report.json").json();
    assert_eq!(causes(&report), ["call-mismatch"]);
    assert_eq!(report["findings"][0]["links"], json!(["sub/p1", "sub/p2", "sub/p3"]));
    assert_eq!(report["findings"][0]["evidence"][0]["source"], "sub/wrong.c");
}

#[test]
fn different_faults_stay_apart() {
    let build = two_programs();
    build.write("b.c", "int absent(void);\nint main(void) { return absent(); }");
    build.write("c.c", "int missing(void);\nint main(void) { return missing(); }");
    let report = build.linklens("run --format json -- make -k a b c").json();
    assert_eq!(causes(&report), ["missing-library", "undefined", "undefined"]);
}

#[test]
fn deny_fails_the_run_only_after_the_whole_build() {
    let build = wrong_call();
    assert_eq!(build.linklens("run --deny error -- make").status, 1);
    build.step("./app");
    assert_eq!(build.linklens("run --deny error --allow call-mismatch -- make -B").status, 0);
}

#[test]
fn fix_mends_each_link_so_that_the_build_goes_on() {
    let build = two_programs();
    let done = build.linklens("run --fix --deny error -- make");
    assert!(done.succeeded() && done.stderr.contains("ran the fix for 2"), "{done}");
    build.step("./a && ./b");
}

#[test]
fn the_project_file_allows_findings_and_a_fault_in_it_stops_no_build() {
    let build = wrong_call();
    let allow = |rest: &str| build.write("linklens.toml", format!("[[allow]]\ncause = \"call-mismatch\"\n{rest}"));
    let run = || build.linklens("run --deny error -- make -sB");
    allow("symbol = 'twice'\nfile = 'main.c'\nreason = 'the result is not used'");
    assert_eq!((run().status, build.linklens("check main.o twice.o").status), (0, 0));
    assert!(
        build.step(&format!("mkdir sub && cd sub && {LINKLENS} link -- gcc ../main.o ../twice.o")).stderr.is_empty()
    );
    allow("file = 'other.c'\nreason = 'elsewhere'");
    assert_eq!(run().status, 1);
    allow("");
    let (built, checked) = (build.linklens("run -- make -sB"), build.linklens("check main.o twice.o"));
    assert_eq!((built.status, checked.status), (0, 2));
    for done in [built, checked] {
        assert_eq!(done.stderr.matches("linklens.toml: line 1: missing field `reason`").count(), 1, "{done}");
    }
}

#[test]
fn probes_stay_quiet_and_keep_their_results() {
    let checks = "AC_INIT([x],[1])\nAC_CONFIG_HEADERS([config.h])\nAC_PROG_CC\nAC_CHECK_FUNCS([cos no_such])\n\
                  AC_CHECK_LIB([absent],[f])\nAC_SEARCH_LIBS([sin],[m])\nAC_OUTPUT\n";
    let build =
        Build::new([("configure.ac", checks), ("probe.c", USES_COS), ("main.c", "int f(); int main() { f(); }")]);
    let plain = build.step("autoconf && autoheader && ./configure && cat config.h && rm config.h");
    let watched = build.step(&format!("{LINKLENS} run -- ./configure && cat config.h"));
    assert_eq!((watched.stdout, watched.stderr), (plain.stdout, plain.stderr));

    // A probe of no known kind is told by what becomes of it.
    let probe = "gcc probe.c -o probe 2>/dev/null || echo no";
    let passed = build.linklens(&format!("run -- sh -c '{probe}'"));
    assert_eq!((passed.status, passed.stdout.as_str(), passed.stderr.as_str()), (0, "no\n", ""));
    let failed = build.linklens(&format!("run --format json -- sh -c '{probe}; gcc main.c'"));
    assert_eq!(causes(&failed.json()), ["undefined"]);
}

#[test]
fn a_project_that_cmake_only_tries_is_a_probe() {
    let head = "cmake_minimum_required(VERSION 3.20)\nproject(x C)\n";
    let tries = "try_compile(HAS_IT ${PROJECT_BINARY_DIR}/timer ${PROJECT_SOURCE_DIR}/timer x)\n";
    let build = Build::new([("a.c", USES_COS), ("timer/t.c", "int etime(); int main() { etime(); }")]);
    build.write("CMakeLists.txt", format!("{head}{tries}add_executable(app a.c)"));
    build.write("timer/CMakeLists.txt", format!("{head}add_executable(t t.c)"));
    let done = build.linklens("run --format json -- sh -c 'cmake -B out && cmake --build out'");
    assert_eq!(causes(&done.json()), ["missing-library"]);
}

#[test]
fn a_linker_that_the_build_calls_itself_is_seen() {
    let build = Build::new([("a.c", "void f(void); void _start(void) { f(); }"), ("f.c", "void f(void) {}")]);
    build.step("gcc -c a.c f.c && ar rcs libf.a f.o");
    let report = build.linklens("run --format json -- sh -c 'ld --version && ld libf.a a.o'").json();
    assert_eq!((causes(&report), &report["fix"]["shell"]), (vec!["library-order"], &json!("ld a.o libf.a")));
}

#[test]
fn a_path_that_the_build_has_kept_works_after_the_run() {
    let build = Build::empty();
    let kept = build.linklens("run -- sh -c 'command -v ld; clang-19 -print-prog-name=ld'").stdout;
    assert_eq!(kept.lines().filter(|path| path.contains("linklens-stand-ins")).count(), 2, "{kept}");
    for path in kept.lines() {
        assert_eq!(build.step(&format!("{path} --version")).stdout, build.step("ld --version").stdout);
    }
    assert_eq!(build.linklens("run -- gcc -print-prog-name=ld").stdout, build.step("gcc -print-prog-name=ld").stdout);
}

#[test]
fn the_messages_of_parallel_links_do_not_mix_and_long_ones_are_cut() {
    let calls = |letter: char, count| {
        let calls: String = (0..count).map(|number| format!("{letter}_{number}();")).collect();
        format!("int main(void) {{ {calls} }}")
    };
    let build = two_programs();
    build.write("a.c", calls('a', 400));
    build.write("b.c", calls('b', 400));
    let whole = build.linklens("run --show-linker -- make -sk -j2 CFLAGS=-w").stderr;
    let linkers = whole.lines().take_while(|line| !line.starts_with("error["));
    let mut letters: Vec<_> = linkers.filter_map(|line| line.split("reference to `").nth(1)?.chars().next()).collect();
    assert_eq!(letters.len(), 800);
    letters.dedup();
    assert_eq!(letters.len(), 2);
    assert!(build.linklens("run -- make -s a").stderr.contains("more lines; the cause follows the build"));
}

#[test]
fn the_sarif_report_is_valid() {
    let build = wrong_call();
    build.write("größe x.c", USES_COS);
    build.linklens("run --format sarif --output all.sarif -- sh -c 'make; gcc -g \"größe x.c\"'");
    build.linklens("check --format sarif --output check.sarif main.o twice.o");
    build.linklens("link --format sarif --output clean.sarif -- gcc 'größe x.c' -lm");
    assert_eq!(build.step("cat all.sarif").json()["runs"][0]["results"].as_array().unwrap().len(), 2);
    build.write("bad.sarif", r#"{"version": "2.1.0", "runs": [{}]}"#);
    let schema = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/sarif-schema-2.1.0.json");
    let validate = |files| build.shell(&format!("/usr/bin/python3 -m jsonschema {files} '{schema}'"));
    let valid = validate("-i all.sarif -i check.sarif -i clean.sarif");
    assert!(valid.succeeded() && !validate("-i bad.sarif").succeeded(), "{valid}");
}

#[test]
fn the_build_keeps_its_status_its_input_and_its_result_whatever_befalls_linklens() {
    let build = two_programs();
    assert_eq!(build.shell(&format!("echo 7 | {LINKLENS} run -- sh -c 'read n; exit $n'")).status, 7);
    assert_eq!(build.linklens("run -- no-such-build").status, 127);
    for trouble in ["TMPDIR=/no/such/folder", "XDG_CACHE_HOME=/dev/null", "XDG_CACHE_HOME=$PWD/'a b:é'"] {
        build.step(&format!("{trouble} {LINKLENS} run --output no/folder/report -- make -B LDLIBS=-lm && ./a"));
    }
    build.step(&format!("{LINKLENS} run -- sh -c 'env -i PATH=\"$PATH\" make -B LDLIBS=-lm' && ./a"));
    build.step(&format!("{LINKLENS} run -- {LINKLENS} run -- make -B LDLIBS=-lm && ./a"));
}

#[test]
fn a_signal_reaches_the_build_and_leaves_no_files() {
    let build = Build::empty();
    script(&build, "slow", "trap 'touch stopped; exit' TERM\ntouch started\nwhile sleep 0.05; do :; done");
    let mut run = build.command(LINKLENS).args(["run", "--", "./slow"]).spawn().unwrap();
    while !build.folder().join("started").exists() {
        assert!(run.try_wait().unwrap().is_none(), "linklens ended before its build");
        std::thread::sleep(Duration::from_millis(10));
    }
    build.step(&format!("kill -TERM {}", run.id()));
    assert_eq!(run.wait().unwrap().signal(), Some(15));
    assert!(build.folder().join("stopped").exists());
    assert_eq!(listing(&build.tmpdir()), [].into());
}

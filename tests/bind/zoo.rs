//! Every way that a value crosses. The assertions are in the callers, in `zoo/`.

use crate::*;

fn serves_three_languages(compiler: &str) {
    let build = copy_of("tests/bind/zoo");
    let bound = bind_sanitized(&build, &format!("--name zoo --build . -- {compiler} -O0"));
    assert_eq!(reported(&build, "zoo", "skipped", "reason"), Default::default());
    assert_eq!(reported(&build, "zoo", "skipped_data", "reason"), Default::default());
    for caller in ["gcc -std=c11 use.c", "g++ -std=c++17 use.cpp"] {
        build.step(&format!("{caller} {WARNINGS} {} -o use && {VALGRIND} ./use", link_flags(&bound)));
    }
    let helgrind = "valgrind -q --error-exitcode=9 --tool=helgrind";
    build.step(&format!("gcc threads.c {} -o threads && {helgrind} ./threads", link_flags(&bound)));
    build.step(&format!("clang++-19 -std=c++20 {WARNINGS} -fsyntax-only -Iout use.cpp"));
    build.step(&format!("{SANITIZED} {PYTHON} use.py"));
}

#[test]
fn under_gfortran() {
    serves_three_languages(GFORTRAN);
}

#[test]
fn under_flang() {
    serves_three_languages(FLANG);
}

//! `linklens inline -- FC ...`

use std::fs;

use crate::common::{Build, LINKLENS, listing};
use crate::{FLANGS, build_with, column, fixture_text, inline, read};

const MODULE: &str = "module names
contains
  function label(a) result(s)
    character(*) :: a
    character(:), allocatable :: s
    s = trim(adjustl(a))//'!'
  end function
end module
";
const PROGRAM: &str = "use names\nprint '(a)', label('  hi  ')\nend\n";

fn project() -> Build {
    Build::new([("src/my names.f90", MODULE), ("main.f90", PROGRAM), ("mods/keep", "")])
}

fn needs_trim(build: &Build, object: &str) -> bool {
    let symbols = build.step(&format!("nm '{object}'")).stdout;
    symbols.contains("_FortranATrim") || symbols.contains("_gfortran_string_trim")
}

#[test]
fn leaves_the_same_files_as_the_compiler() {
    for flang in FLANGS {
        let (plain, ours) = (project(), project());
        let command = format!("{flang} -O2 -g -fPIC -Werror -J mods -c 'src/my names.f90' main.f90");
        plain.step(&command);
        let done = ours.linklens(&format!("inline --quiet -- {command}"));
        assert!(done.succeeded() && done.stderr.is_empty() && done.stdout.is_empty(), "{done}");
        assert_eq!(listing(&ours.folder()), listing(&plain.folder()));
        assert_eq!(listing(&ours.tmpdir()).len(), 0);
        assert!(needs_trim(&plain, "my names.o") && !needs_trim(&ours, "my names.o"));
        assert!(ours.linklens(&format!("inline -- {flang} main.o 'my names.o' -o app")).succeeded());
        assert_eq!(ours.step("./app").stdout, "hi!\n");
    }
}

#[test]
fn every_job_runs_as_env_says() {
    let build = project();
    build.write("src/bad.f90", "x = = 1\nend\n");
    build.step("touch bad.o src/bad.o");
    let done = build.linklens("inline -q -- env -i -C src PATH=/usr/bin flang-new-19 -O2 -c 'my names.f90' bad.f90");
    assert!(done.status == 1 && !needs_trim(&build, "src/my names.o"), "{done}");
    build.step("test -e bad.o && test ! -e src/bad.o");
}

#[test]
fn code_with_no_string_calls_is_the_same_to_the_byte() {
    let build = Build::new([("a.f90", "subroutine s(x, n)\nreal x(n)\nx = 2*x + sum(x)\nend\n")]);
    for flang in FLANGS {
        build.step(&format!("{flang} -O3 -ffast-math -c a.f90 -o plain.o"));
        inline(&build, &format!("-- {flang} -O3 -ffast-math -c a.f90 -o ours.o"));
        build.step("cmp plain.o ours.o");
    }
}

#[test]
fn compiles_and_links_in_one_command() {
    let build = project();
    build.write("flags", "-O2 -flto -fuse-ld=lld 'src/my names.f90' main.f90");
    let report = inline(&build, "-- flang-new-19 @flags -o app");
    assert_eq!(column(&report, "inlined", "file"), ["src/my names.f90"; 3], "{report}");
    assert_eq!(build.step("./app").stdout, "hi!\n");
}

#[test]
fn a_failed_compile_fails_as_the_compiler_does() {
    let files = [("bad.f90", "x = = 1\nend\n"), ("bad.o", "stale"), ("good.f90", MODULE)];
    for arguments in [
        "-c bad.f90 good.f90",
        "bad.f90 -o app",
        "-c absent.f90",
        "-fno-such-flag -c good.f90",
        "-fcolor-diagnostics -MD -c good.f90",
    ] {
        let (plain, ours) = (Build::new(files), Build::new(files));
        let expected = plain.shell(&format!("flang-new-19 -O1 {arguments}"));
        let done = ours.linklens(&format!("inline -q -- flang-new-19 -O1 {arguments}"));
        assert_eq!((done.status, &done.stderr), (expected.status, &expected.stderr));
        assert_eq!(listing(&ours.folder()), listing(&plain.folder()), "{arguments}");
    }
    assert_eq!(Build::empty().linklens("inline -- no-such-compiler -c a.f90").status, 127);
}

#[test]
fn an_untested_version_compiles_as_usual() {
    let build = project();
    build.write("flang", "#!/bin/bash\nflang-22 \"$@\" 2>&1 | sed 's/version 22/version 31/' >&2\n");
    build.step("chmod +x flang");
    let done = build.linklens("inline -- ./flang -O2 -c 'src/my names.f90' -o a.o");
    assert!(done.succeeded() && done.stderr.contains("this is LLVM Flang 31"), "{done}");
    assert!(needs_trim(&build, "a.o"));
}

#[test]
fn flang_without_optimisation_compiles_as_usual() {
    let build = project();
    for flags in ["-g", "-O2 -O0"] {
        let done = build.linklens(&format!("inline -q -- flang-new-19 {flags} -c 'src/my names.f90' -o a.o"));
        assert!(done.succeeded() && done.stderr.contains("without -O1 or more"), "{done}");
        assert!(needs_trim(&build, "a.o"));
    }
}

#[test]
fn serves_cmake_as_launcher_and_as_compiler() {
    let launcher = |fc| format!("FC={fc} cmake -G Ninja '-DCMAKE_Fortran_COMPILER_LAUNCHER={LINKLENS};inline;--'");
    let compiler = |fc| format!("FC='{LINKLENS} inline -- {fc}' cmake");
    for configure in ["flang-new-19", "gfortran"].into_iter().flat_map(|fc| [launcher(fc), compiler(fc)]) {
        let lists =
            "cmake_minimum_required(VERSION 3.24)\nproject(p Fortran)\nadd_executable(app main.f90 names.f90)\n";
        let build = Build::new([("names.f90", MODULE), ("main.f90", PROGRAM), ("CMakeLists.txt", lists)]);
        build.step(&format!("{configure} -DCMAKE_Fortran_FLAGS=-O2 -B out && cmake --build out"));
        assert_eq!(build.step("out/app").stdout, "hi!\n");
        assert!(!needs_trim(&build, "out/CMakeFiles/app.dir/names.f90.o"));
    }
}

/// Has the flags of Classic Flang's driver, with saved IR for its front end.
const CLASSIC_DRIVER: &str = r#"#!/bin/bash
echo "$*" >> log
case " $* " in
*" -### "*) echo ' "/opt/bin/flang1" "x"' >&2; echo ' "/opt/bin/flang2" "x"' >&2 ;;
*" -emit-flang-llvm "*) cp classic/opaque/bench.ll "${@: -1}" ;;
*) exec clang-19 "${@/#-module/-I}" ;;
esac
"#;

#[test]
fn classic_flang_is_run_in_two_halves() {
    let build = build_with(&["classic/opaque/bench.ll"]);
    build.write("src/bench.f90", fixture_text("classic/src/bench.f90"));
    build.write("pgf", CLASSIC_DRIVER);
    build.step("chmod +x pgf");
    let report = inline(&build, "-- ./pgf -O2 -module mods -MD -c src/bench.f90");
    assert_eq!(column(&report, "inlined", "routine"), ["f90_str_copy_klen"], "{report}");
    assert_eq!(build.step("nm bench.o | grep -e test_ -e f90_ | cut -c18-").stdout, "T test_\n");
    let first = "-O2 -module mods -MD src/bench.f90 -MF bench.d -MQ bench.o -Qunused-arguments -S -emit-flang-llvm -o ";
    assert!(read(&build, "log").lines().nth(1).unwrap().starts_with(first), "{}", read(&build, "log"));
    assert_eq!(fs::read_dir(build.tmpdir()).unwrap().count(), 0);
}

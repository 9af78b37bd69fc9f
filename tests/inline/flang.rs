//! LLVM Flang's calls, against its real runtime.

use std::collections::BTreeSet;

use crate::common::{Build, LINKLENS};
use crate::{FLANGS, RENAMED, build_with, column, inline, random_statements, read};

fn check_random_strings(flang: &str) {
    let build = build_with(&["guarded.F90", "guarded.c", "guarded.h"]);
    build.step(&format!("gcc -O1 -c guarded.c -o main.o && {flang} -c guarded.F90 -o plain.o"));
    let run = || {
        let run = build.step(&format!("{flang} main.o plain.o inlined.o -o random && ./random"));
        assert_eq!(run.stdout, "30000 rounds agree\n");
    };
    let report = inline(&build, &format!("-- {flang} -O3 {RENAMED} -c guarded.F90 -o inlined.o"));
    assert_eq!(report["notes"].as_array().unwrap().len(), 0, "{report}");
    run();

    // At -O0 both versions call every routine.
    build.step(&format!("{flang} -g {RENAMED} -S -emit-llvm guarded.F90 -o in.ll"));
    let report = inline(&build, "in.ll -o inlined.ll");
    let routines: BTreeSet<_> = column(&report, "inlined", "routine").into_iter().collect();
    assert_eq!(routines.len(), 9, "{routines:?}");
    assert_eq!(build.step(&format!("{flang} -g -c inlined.ll")).stderr, "");
    run();
    inline(&build, "inlined.ll -o again.ll");
    assert_eq!(read(&build, "again.ll"), read(&build, "inlined.ll"));
}

#[test]
fn version_19_agrees_with_its_runtime() {
    check_random_strings(FLANGS[0]);
}

#[test]
fn version_22_agrees_with_its_runtime() {
    check_random_strings(FLANGS[1]);
}

#[test]
fn random_statements_agree_with_the_plain_compile() {
    let is_long = std::env::var_os("LONG_TESTS").is_some();
    let (levels, count) = if is_long { (&["-O1 -g", "-O2", "-O3"][..], 60) } else { (&["-O1"][..], 6) };
    for (seed, flang) in [30, 40].into_iter().zip(FLANGS) {
        for (seed, level) in (seed..).zip(levels) {
            let report = random_statements::compare(flang, seed, count, level);
            assert!(column(&report, "inlined", "routine").len() > count, "{report}");
        }
    }
}

#[test]
fn results_last_as_long_as_each_kind_of_statement_needs() {
    let build = build_with(&["statements.f90"]);
    for (flang, flags) in FLANGS.into_iter().zip(["-O2 -fopenmp", "-O1 -g"]) {
        let expected = build.step(&format!("{flang} statements.f90 -o plain && ./plain")).stdout;
        let report = inline(&build, &format!("-- {flang} {flags} statements.f90 -o ours"));
        assert!(column(&report, "inlined", "routine").len() > 20, "{report}");
        assert_eq!(build.step("OMP_NUM_THREADS=2 ./ours").stdout, expected);
    }
}

#[test]
fn short_results_stay_off_the_heap() {
    let source = "subroutine s(d, a, b)\ncharacter(*) d, a, b\nd = trim(a)\nd = trim(a)//'/'//trim(b)\nend
subroutine t(a)\ncharacter(80) a\na = trim(adjustl(a))//adjustr(a)\nend\n";
    let build = Build::new([("a.f90", source)]);
    for flang in FLANGS {
        inline(&build, &format!("-- {flang} -O2 -g -c a.f90"));
        let symbols = build.step("nm -u a.o").stdout;
        assert!(!symbols.contains("_Fortran") && !symbols.contains("malloc"), "{flang}: {symbols}");
    }
}

const RECURSION: &str = "recursive subroutine visit(n, name, total)
  character(*) :: name
  integer :: n, total
  integer(8) :: here
  if (n < 2) print *, loc(here)
  if (n == 0) return
  call note(trim(name), adjustl(name), total)
  call tidy(name, name)
  total = total + index(trim(adjustl(name)), adjustr(name))
  call visit(n - 1, name, total)
  call note(trim(adjustl(name)), adjustr(name), total)
contains
  subroutine tidy(d, a)
    character(*) :: d, a
    d = adjustr(a)
  end subroutine
end
";

#[test]
fn a_frame_that_recursion_multiplies_does_not_grow() {
    let program = "character(6) :: name = ' node'\ninteger :: total = 0\ncall visit(1, name, total)\nend
subroutine note(a, b, total)\ncharacter(*) a, b\ninteger total\nend\n";
    let build = Build::new([("visit.f90", RECURSION), ("main.f90", program)]);
    let optimised = FLANGS.into_iter().chain(["gfortran"]).map(|compiler| format!("{compiler} -O2"));
    for compiler in optimised.chain([FLANGS[0].into()]) {
        let frame = |wrapper: &str| {
            let said = build.step(&format!("{wrapper} {compiler} visit.f90 main.f90 && ./a.out")).stdout;
            said.split_whitespace().map(|address| address.parse().unwrap()).reduce(u64::abs_diff).unwrap()
        };
        let (plain, ours) = (frame(""), frame(&format!("{LINKLENS} inline --")));
        assert!(ours <= plain, "{compiler}: {plain} bytes became {ours}");
    }
}

#[test]
fn cold_calls_stay_and_a_link_keeps_one_copy_of_the_shared_code() {
    let source = "subroutine s(a, b, k)\ncharacter(*) a, b\nprint *, trim(a)\nif (k > 0) error stop trim(b)
k = index(a, b) + index(b, a)\nend\n";
    let build = Build::new([("a.f90", source), ("b.f90", &source.replace("subroutine s", "subroutine t"))]);
    for flang in FLANGS {
        let report = inline(&build, &format!("-- {flang} -O2 -fPIC -c a.f90 b.f90"));
        assert_eq!(column(&report, "inlined", "routine"), ["_FortranAIndex1"; 4]);
        let reasons = column(&report, "left", "reason");
        assert!(reasons[0].contains("I/O statement") && reasons[1].contains("a stop"), "{report}");
        let copies = || build.step("ld -shared a.o b.o -o lib.so && nm lib.so | grep -c shared.index").stdout;
        assert_eq!(copies(), "1\n");
        // The other object may have to run on an older processor.
        inline(&build, &format!("-- {flang} -O2 -fPIC -march=haswell -c b.f90"));
        assert_eq!(copies(), "2\n");
    }
}

#[test]
fn a_borrowed_result_is_not_said_to_be_apart_from_its_variable() {
    let build = Build::new([("a.f90", "subroutine s(d, a, b)\ncharacter(*) d, a, b\nd = trim(b)//trim(a)\nend\n")]);
    let compile = "flang-22 -O2 -g -S -emit-llvm -mllvm -opt-bisect-limit=0 a.f90";
    let is_tagged = || {
        let text = read(&build, "a.ll");
        text.lines().find(|line| line.contains("load [1 x i8]")).unwrap().contains("!tbaa")
    };
    build.step(compile);
    assert!(is_tagged());
    inline(&build, &format!("-- {compile}"));
    assert!(!is_tagged());
}

const ASSIGNMENTS: &str = "
subroutine text(s, a)
  character(:), allocatable :: s
  character(*) :: a
  s = a
  s = 'literal'
  s = trim(a)//s
end
subroutine others(x, y, list, a)
  real, allocatable :: x(:), y
  character(:), allocatable :: list(:)
  character(*) :: a(:)
  x = y
  list = a
end
";

#[test]
fn only_assignments_of_strings_are_inlined_before_or_after_optimisation() {
    let build = Build::new([("a.f90", ASSIGNMENTS)]);
    for flang in FLANGS {
        for level in ["-O0", "-O3"] {
            build.step(&format!("{flang} {level} -S -emit-llvm a.f90 -o a.ll"));
            let report = inline(&build, "a.ll -o b.ll");
            assert_eq!(column(&report, "inlined", "function"), ["text_"; 4], "{flang} {level}: {report}");
            assert!(column(&report, "left", "function").contains(&"others_"), "{report}");
            build.step(&format!("{flang} -c b.ll"));
        }
    }
}

#[test]
fn other_versions_are_left_alone() {
    let build = Build::new([("a.f90", ASSIGNMENTS)]);
    build.step("flang-22 -S -emit-llvm a.f90 -o a.ll");
    let text = read(&build, "a.ll");
    for (new, reason) in [("flang version 23.", "this is LLVM Flang 23"), ("nameless ", "unknown version")] {
        let other = text.replace("flang version 22.", new);
        build.write("other.ll", &other);
        let report = inline(&build, "other.ll -o out.ll");
        assert!(column(&report, "left", "reason").iter().all(|given| given.contains(reason)), "{report}");
        assert_eq!(read(&build, "out.ll"), other);
    }
}

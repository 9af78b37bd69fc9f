//! gfortran, against the same compile without linklens.

use std::collections::BTreeSet;

use crate::common::{Build, LINKLENS, contents, listing};
use crate::{RENAMED, build_with, column, inline, random_statements};

/// GCC checks what the plugin makes, where it is asked to.
fn check_random_statements(gfortran: &str, seed: u64, count: usize, flags: &str) {
    let compiler = format!("{gfortran} -fopenmp -ffree-line-length-none");
    let report = random_statements::compare(&compiler, seed, count, &format!("{flags} -fchecking=2"));
    let routines: BTreeSet<_> = column(&report, "inlined", "routine").into_iter().collect();
    assert!(routines.len() >= 9, "{routines:?}");
    assert!(column(&report, "left", "routine").iter().all(|routine| routine.ends_with("_char4")));
}

/// The long form tries more, each level with and without AddressSanitizer, and the compilers in `MORE_GFORTRANS`.
#[test]
fn random_statements_agree_with_the_plain_compile() {
    if std::env::var_os("LONG_TESTS").is_none() {
        let flags = ["-O0", "-O1 -g -fsanitize=address", "-O2 -g -fPIC", "-O3"];
        return (1..).zip(flags).for_each(|(seed, flags)| check_random_statements("gfortran", seed, 15, flags));
    }
    let others = std::env::var("MORE_GFORTRANS").unwrap_or_default();
    for gfortran in ["gfortran"].into_iter().chain(others.split_terminator(':')) {
        for (seed, level) in (10..).zip(["-O0", "-O1 -g", "-O2 -g -fPIC", "-O3"]) {
            check_random_statements(gfortran, seed, 100, level);
            check_random_statements(gfortran, seed + 10, 50, &format!("{level} -fsanitize=address"));
        }
    }
}

/// The long form has lengths past 32 bits, and needs 9 GB of memory.
#[test]
fn huge_strings_are_joined_and_searched() {
    let length: u64 = if std::env::var_os("LONG_TESTS").is_some() { (1 << 32) + 9 } else { 1 << 24 };
    let source = format!(
        "character(:), allocatable :: a, d
allocate(character({length}_8) :: a, d)
a(:) = ''
a({length}_8 - 5:) = 'xy'
d(:) = trim(a)//'z'
print *, len_trim(d, 8), index(d, 'xyz', kind=8), scan(d, 'zy', kind=8), verify(d, ' ', kind=8)
print *, merge(1, 0, a < d), index(d, ' x', .true., 8)
d(:) = adjustl(a)
print *, index(d, 'y', kind=8), len_trim(d, 8)
end
"
    );
    let build = Build::new([("a.f90", source)]);
    inline(&build, "-- gfortran -O2 a.f90");
    let got: Vec<u64> = build.step("./a.out").stdout.split_whitespace().map(|word| word.parse().unwrap()).collect();
    assert_eq!(got, [length - 3, length - 5, length - 4, length - 5, 1, length - 6, 2, 2]);
}

/// The same C program as for Flang: strings that touch a page with no access.
#[test]
fn no_byte_outside_a_string_is_touched() {
    let build = build_with(&["guarded.F90", "guarded.c", "guarded.h"]);
    build.step("gfortran -O2 -c guarded.F90 -o plain.o");
    inline(&build, &format!("-- gfortran -O2 {RENAMED} -c guarded.F90 -o inlined.o"));
    let run = build.step("gfortran -O1 guarded.c plain.o inlined.o -o random && ./random");
    assert_eq!(run.stdout, "30000 rounds agree\n");
}

const WARNED: &str = "module words
contains
  subroutine s(d, a, k)
    use iso_fortran_env
    character(*) :: d, a
    character(4) :: unset, unused
    include 'part.inc'
    if (k > 1) j = k
    d = trim(a)//unset//compiler_options()
    k = j + index(a, 'x')
  end subroutine
end module
";

#[test]
fn all_but_the_code_is_the_compilers_own() {
    let files =
        [("my wörds.F90", WARNED), ("part.inc", "integer :: k, j\n"), ("mods/keep", ""), ("bad.f90", "x = = 1\nend\n")];
    for (arguments, status) in [("", 0), ("-Werror=maybe-uninitialized", 1), ("bad.f90", 1), ("-fno-such-flag", 1)] {
        let (plain, ours) = (Build::new(files), Build::new(files));
        let command = format!("gfortran -O2 -g -Wall -Wextra -MD -J mods -c 'my wörds.F90' {arguments}");
        let expected = plain.shell(&command);
        let done = ours.shell(&format!("mkdir '../a b:c' && TMPDIR='../a b:c' {LINKLENS} inline -q -- {command}"));
        assert_eq!((done.status, &done.stderr), (status, &expected.stderr));
        assert_eq!(listing(&ours.folder()), listing(&plain.folder()));
        let [theirs, mine] = [&plain, &ours].map(|build| {
            let mut files = contents(&build.folder());
            files.retain(|name, _| name.extension().is_none_or(|end| end != "o"));
            files
        });
        assert_eq!(mine, theirs);
        if status == 0 {
            assert!(done.stderr.contains("may be used uninitialized"), "{done}");
            let flags = |build: &Build| build.step("strings *.o | grep -e -Wextra -e 'GNU Fortran'").stdout;
            assert_eq!(flags(&ours), flags(&plain));
            assert!(!ours.step("nm -u *.o").stdout.contains("_gfortran_"));
        }
    }
}

#[test]
fn code_with_no_string_calls_is_the_same_to_the_byte() {
    let build = Build::new([("a.f90", "subroutine s(x, n)\nreal x(n)\nx = 2*x + sum(x)\nend\n")]);
    build.step("gfortran -O3 -g -c a.f90 -o plain.o");
    inline(&build, "-- gfortran -O3 -g -c a.f90 -o ours.o");
    build.step("cmp plain.o ours.o");
}

const JOINS: &str = "subroutine s(d, a, b, c)
character(*) d, a, b, c
d = a//b//c
if (trim(adjustl(a)) == b) d = trim(adjustl(a))//'/'//trim(b)//c
end
";

#[test]
fn assignments_need_no_temporary_and_a_link_keeps_one_copy_of_each_kernel() {
    let other = JOINS.replace("subroutine s", "subroutine t");
    let build = Build::new([("a.f90", JOINS), ("b.f90", &other)]);
    for level in ["-O0", "-O2"] {
        let report = inline(&build, &format!("-- gfortran {level} -fPIC -c a.f90 b.f90"));
        assert_eq!(report["inlined"][0]["line"], 3, "{report}");
        let calls = build.step("objdump -dr -j .text a.o").stdout;
        assert!(["malloc", "free", "reserve", "_gfortran_"].iter().all(|name| !calls.contains(name)), "{calls}");
        build.step("gfortran -shared a.o b.o -o lib.so");
        assert_eq!(build.step("nm lib.so | grep -c '__linklens_join3$'").stdout, "1\n");
        assert!(!build.step("nm -D lib.so").stdout.contains("linklens"));
    }
}

#[test]
fn len_trim_sees_what_was_stored_since_the_last() {
    let source = "character(40) :: s = 'a', t
do k = 1, 9
  s = s(:len_trim(s))//'bc'
  t = s(:len_trim(s))//')'
  print '(a)', t(:20)
end do
end
";
    let build = Build::new([("a.f90", source)]);
    let expected = build.step("gfortran a.f90 && ./a.out").stdout;
    for level in ["-O1", "-O3 -fsanitize=undefined"] {
        inline(&build, &format!("-- gfortran {level} a.f90"));
        assert_eq!(build.step("./a.out").stdout, expected);
    }
}

#[test]
fn an_operand_is_read_before_stores_that_gcc_has_merged() {
    let source = "subroutine s(d, a, b)\ncharacter d*32, a*16, b*16\ncall spoil(a//b, a)\ncontains
subroutine spoil(x, letters)\ncharacter x*32, letters(16)
letters(1) = '1'; letters(2) = '2'; letters(3) = '3'; letters(4) = '4'
letters(5) = '5'; letters(6) = '6'; letters(7) = '7'; letters(8) = '8'
d = x\nend subroutine\nend\n";
    let program = "character :: d*32, a*16 = 'abcdefghij', b*16 = 'z'\ncall s(d, a, b)\nprint '(a)', trim(d)\nend\n";
    let build = Build::new([("a.f90", source), ("main.f90", program)]);
    inline(&build, "-- gfortran -O2 -fno-tree-vectorize a.f90 main.f90");
    assert_eq!(build.step("./a.out").stdout, "abcdefghij      z\n");
}

#[test]
fn wrappers_and_a_temporary_folder_that_cannot_be_used_are_no_obstacle() {
    let build = Build::new([("a.f90", JOINS)]);
    let envs = ["env -i /usr/bin/gfortran", "env -u LD_PRELOAD gfortran", "env -S 'LD_PRELOAD= gfortran -g'"];
    for compiler in ["mpif90", "ccache gfortran", "gfortran -fcheck=all -fopenmp"].into_iter().chain(envs) {
        let done =
            build.shell(&format!("TMPDIR=absent CCACHE_DIR=cache {LINKLENS} inline -q -- {compiler} -O2 -c a.f90"));
        assert!(done.succeeded() && done.stderr.is_empty(), "{done}");
        assert!(!build.step("nm a.o").stdout.contains("_gfortran_concat_string"));
    }
}

#[test]
fn a_note_names_the_compiler_behind_env() {
    let done = Build::new([("a.f90", JOINS)]).linklens("inline -- env -i PATH=/usr/bin gfortran -flto -c a.f90");
    assert!(done.succeeded() && done.stderr.contains("cannot help with gfortran: -flto"), "{done}");
}

/// The standard forbids it, but old programs do it, and gfortran's temporaries make it work.
#[test]
fn dummy_arguments_may_overlap() {
    let source = "subroutine s(d, a, b)\ncharacter d*40, a*20, b*20\nd = b//a\nend
subroutine t(d, a, b)\ncharacter(*) d, a, b\nd = b//trim(a)//b\nend\n";
    let program = "character(40) :: x = 'abcdefghijklmnopqrstuvwxyz0123456789'
call s(x, x, x(21:))\nprint *, x\ncall t(x, x(3:9), x(2:5))\nprint *, x\nend\n";
    let build = Build::new([("a.f90", source), ("main.f90", program)]);
    let expected = build.step("gfortran -O3 a.f90 main.f90 && ./a.out").stdout;
    inline(&build, "-- gfortran -O3 -fschedule-insns a.f90 main.f90");
    assert_eq!(build.step("./a.out").stdout, expected);
}

#[test]
fn address_sanitizer_still_finds_a_string_that_is_too_short() {
    let program = "character(:), allocatable :: a\ncharacter(60) d\na = repeat('x', 20)\nn = 24
call s(d, a(:n), a, a)\nend\n";
    let build = Build::new([("a.f90", JOINS), ("main.f90", program)]);
    inline(&build, "-- gfortran -O1 -fsanitize=address a.f90 main.f90");
    let done = build.shell("./a.out");
    assert!(done.stderr.contains("heap-buffer-overflow") && done.stderr.contains("__linklens_"), "{done}");
}

#[test]
fn says_why_a_compile_cannot_be_helped() {
    let build = Build::new([("a.f90", JOINS)]);
    build.write("new", "#!/bin/bash\ngfortran \"$@\" 2>&1 | sed 's/gcc version 12/gcc version 31/' >&2\n");
    build.write("bare", "#!/bin/sh\nexec env -u LD_PRELOAD gfortran \"$@\"\n");
    build.write("cross", "#!/bin/bash\ngfortran \"$@\" 2>&1 | sed 's/^Target: x86_64/Target: aarch64/' >&2\n");
    build.step("chmod +x new bare cross");
    for (command, reason) in [
        ("gfortran -flto -ffat-lto-objects", "-flto leaves"),
        ("gfortran -m32", "-m32 makes"),
        ("gfortran -fsanitize=undefined,thread", "ThreadSanitizer"),
        ("gfortran -Werror=stack-usage=9999", "would count the temporaries"),
        ("gfortran -Wframe-larger-than=9999", "would count the temporaries"),
        ("./cross", "it compiles for aarch64"),
        ("./new", "only versions"),
        ("./bare", "loads no plugin"),
    ] {
        let done = build.linklens(&format!("inline -q -- {command} -O2 -c a.f90"));
        assert!(done.succeeded() && done.stderr.contains(reason), "{done}");
        assert!(build.step("readelf -sW a.o").stdout.contains("_gfortran_concat_string"));
    }
    assert_eq!(inline(&build, "-- gfortran -flto -fno-lto -c a.f90")["notes"].as_array().unwrap().len(), 0);
}

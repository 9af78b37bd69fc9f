//! The forms in which a library arrives, and the options.

use crate::*;

const MEAN: &str = "module stats\ncontains\nreal(8) function mean(x)\nreal(8), intent(in) :: x(:)\n\
                    mean = sum(x)/size(x)\nend function\nend module\n";

const CALL_MEAN: &str =
    "#include \"lib.h\"\nint main(void) { double x[] = {1, 3}; return stats_mean(linklens_vector(x, 2)) != 2; }\n";

fn python(build: &Build, expression: &str) -> String {
    build.step(&format!("{PYTHON} -c 'import lib; print({expression})'")).stdout.trim().to_owned()
}

#[test]
fn module_files_and_a_library_of_the_same_name_are_enough() {
    for compiler in [GFORTRAN, FLANG] {
        let build = Build::new([("stats.f90", MEAN), ("main.c", CALL_MEAN)]);
        build.step(&format!("mkdir lib && cd lib && {compiler} -fPIC -c ../stats.f90 && ar rcs liblib.a stats.o"));
        let bound = bind(&build, "--name lib --build lib/stats.mod -- -Llib -llib");
        build.step(&format!("cc main.c {} && ./a.out", link_flags(&bound)));
        assert_eq!(python(&build, "lib.stats.mean([1, 2])"), "1.5");
    }
}

#[test]
fn module_files_that_no_compiler_here_reads_still_give_headers() {
    let build = copy_of("src/fortran_mod/samples");
    let bound = bind(&build, "--name lib base.mod top.mod");
    assert!(bound.stdout.starts_with("Bound 4 of 4 procedures, 2 types"), "{bound}");
    build.step(&format!("g++ -std=c++17 {WARNINGS} -fsyntax-only -include out/lib.hpp -xc++ /dev/null"));
    let refused = build.linklens("bind --name lib -o out base.mod -- gfortran-12");
    assert!(refused.status == 2 && refused.stderr.contains("gfortran-12 cannot read base.mod"), "{refused}");
}

#[test]
fn the_printed_commands_build_what_build_would() {
    for compiler in [GFORTRAN, FLANG] {
        let build = Build::new([("my code/é.f90", MEAN), ("main.c", CALL_MEAN)]);
        let bound = bind(&build, &format!("--name lib 'my code/é.f90' -- {compiler} -std=f2018"));
        bound
            .stdout
            .lines()
            .filter(|line| line.starts_with("  "))
            .for_each(|line| _ = build.step(&line.replace("-O2", "-O0")));
        build.step("./main");
        assert_eq!(python(&build, "lib.stats.mean([1, 2])"), "1.5");
    }
}

#[test]
fn a_module_that_is_not_in_the_library_costs_only_itself() {
    let stray = "module stray\ntype t\nend type\ninteger :: n\ncontains\nsubroutine s(x)\nreal :: x(:)\nend\nend\n";
    let build = Build::new([("stats.f90", MEAN), ("stray.f90", stray), ("main.c", CALL_MEAN)]);
    build.step("gfortran -fPIC -c stats.f90 stray.f90");
    let bound = bind(&build, "--name lib --build stats.mod stray.mod stats.o");
    assert!(bound.stderr.contains("no library defines"), "{bound}");
    assert_eq!(reported(&build, "lib", "bound", "limit")["stray::s"], "no linked library defines it");
    build.step(&format!("cc main.c {} && ./a.out", link_flags(&bound)));
    assert!(build.shell(&format!("{PYTHON} -c 'import lib; lib.stray.n'")).stderr.contains("NotImplementedError"));
}

#[test]
fn sources_may_come_in_any_order_and_as_people_save_them() {
    let user = "#define TWICE(x) 2*x\r\nMODULE User\r\nUSE kinds\r\nCONTAINS\r\nREAL(WP) FUNCTION Scaled(X)\r\n\
                REAL(WP), INTENT(IN) :: X\r\nScaled = TWICE(X)*FACTOR\r\nEND FUNCTION\r\nEND MODULE";
    let old =
        "\tINTEGER FUNCTION OLD()\r\nC caf\u{e9}\r\n      INCLUDE 'size.inc'\r\n      OLD =\r\n     $ N\r\n      END";
    let build = Build::new([
        ("a.F90", user),
        ("b.For", old),
        ("include/size.inc", "      PARAMETER (N = 7)\n"),
        ("c.f90", "\u{feff}module kinds\ninteger, parameter :: wp = kind(1d0)\nend module\n"),
        ("main.f90", "program main\nend\n"),
    ]);
    let texts = || ["h", "hpp", "py", "json"].map(|end| read(&build, &format!("out/lib.{end}")));
    for compiler in [GFORTRAN, FLANG] {
        let flags = format!("-- {compiler} -DFACTOR=3 -I include");
        bind(&build, &format!("--name lib --build a.F90 b.For c.f90 main.f90 {flags}"));
        assert_eq!(python(&build, "lib.user.scaled(0.1) == 0.1 * 6, lib.old()"), "True 7");
        let first = texts();
        bind(&build, &format!("--name lib main.f90 c.f90 b.For a.F90 {flags}"));
        assert_eq!(texts(), first);
    }
    assert!(!common::listing(&build.folder()).iter().any(|file| file.extension().is_some_and(|end| end == "mod")));
}

#[test]
fn flags_that_change_kinds_and_symbols_are_obeyed() {
    let source = "function my_half(i)\nreal my_half\nmy_half = i/2.0\nend\nfunction at(f)\nat = f(1.5, 2)\nend\n";
    let build = Build::new([("f.f90", source)]);
    bind(&build, "--name lib --build f.f90 -- gfortran -fdefault-integer-8 -fdefault-real-8 -fsecond-underscore");
    assert!(read(&build, "out/lib.h").contains("double my_half_(int64_t *i) __asm__(\"my_half__\");"));
    assert_eq!(python(&build, "lib.my_half(2**40 + 1), lib.at(lambda x, n: x * n)"), "549755813888.5 3.0");
    bind(&build, "--name lib --build f.f90 -- gfortran -ff2c");
    assert_eq!(python(&build, "lib.my_half(3)"), "1.5");
}

#[test]
fn openmp_lines_and_threadprivate_blocks_count() {
    let block = "      SUBROUTINE SET\nC$    USE Z\n      COMMON /OWN/ N /NAMED/ M\n      BIND(C, NAME='Named') :: /NAMED/\n\
                 C$OMP THREADPRIVATE(/OWN/)\n      N = K\n      M = 2\n      END\n";
    let build = Build::new([
        ("a.f", block),
        ("b.f90", "module b\n  !$ use z\ninteger, bind(c) :: mine = k\n!$omp threadprivate(mine)\nend\n"),
        // The C library has a `y1` too. The link that keeps calls from it must still share data with the program.
        ("z.f90", "module z\ninteger, parameter :: k = 5\nend\nsubroutine y1() bind(c)\nend\n"),
        ("main.c", "#include \"lib.h\"\nint main(void) { set_(); return own_.n + Named.m + mine != 12; }\n"),
    ]);
    let bound = bind(&build, "--name lib --build a.f b.f90 z.f90 -- gfortran -fopenmp");
    build.step(&format!("cc main.c {} && ./a.out", link_flags(&bound)));
    build.step(&format!("g++ -std=c++17 -include lib.hpp -xc++ main.c {} && ./a.out", link_flags(&bound)));
}

#[test]
fn a_size_that_cpp_cannot_ask_for_is_not_checked() {
    let source = "module m\ncontains\nsubroutine s(any, untyped, x, y)\nreal :: any(..), x(size(any))\n\
                  type(*) :: untyped(:)\nreal :: y(size(untyped))\nend\nend\n";
    let build = Build::new([("m.f90", source)]);
    assert!(bind(&build, "--name lib m.f90 -- gfortran").stdout.starts_with("Bound 1 of 1"));
    build.step(&format!("g++ -std=c++17 {WARNINGS} -fsyntax-only -include out/lib.hpp -xc++ /dev/null"));
}

#[test]
fn main_programs_may_share_files_with_the_library_and_a_caller_may_replace_an_external() {
    let main = "#include \"lib.h\"\nint ierr_(void) { return 3; }\nint main(void) { return ask_() != 3; }\n";
    let build = Build::new([
        ("a.f90", "function ierr()\nierr = 1\nend\nprogram a\nend\n"),
        ("b.f90", "integer function ask()\nask = ierr()\nend\nprogram b\nend\n"),
        ("main.c", main),
    ]);
    for compiler in [GFORTRAN, FLANG] {
        let bound = bind(&build, &format!("--name lib --build a.f90 b.f90 -- {compiler}"));
        build.step(&format!("cc main.c {} && ./a.out", link_flags(&bound)));
    }
}

#[test]
fn flags_in_fc_count_as_flags() {
    let build = Build::new([("f.f90", "subroutine s\nend\n")]);
    build.step(&format!("FC='gfortran -fno-underscoring' '{}' bind --name lib -o out f.f90", common::LINKLENS));
    assert_eq!(reported(&build, "lib", "bound", "symbol")["s"], "s");
    bind(&build, "--name lib --build f.f90 -- env -u LANG gfortran -fsecond-underscore");
    assert_eq!(reported(&build, "lib", "bound", "symbol")["s"], "s_");
}

#[test]
fn a_heap_of_old_sources_gives_a_library_that_links() {
    let build = Build::new([
        ("blas/xerbla.f", "      FUNCTION IERR()\n      IERR = 1\n      END\n"),
        ("lapack/xerbla.f", "      FUNCTION IERR()\n      IERR = 2\n      END\n"),
        ("lapack/extra.f", "      SUBROUTINE EXTRA\n      CALL XBLAS(1)\n      END\n"),
        // Each compiles alone, but gfortran refuses the two calls in one file.
        ("lapack/other.f", "      SUBROUTINE OTHER\n      CALL XBLAS(1.0)\n      END\n"),
        ("main.c", "#include <math.h>\n#include \"m.h\"\nint main(void) { return cbrt(ierr_()) != 1; }\n"),
    ]);
    let bound = bind(&build, "--name m --build lapack/xerbla.f lapack/extra.f lapack/other.f blas/xerbla.f");
    assert!(bound.stderr.contains("define ierr; lapack/xerbla.f is left out"), "{bound}");
    assert!(bound.stderr.contains("needs xblas_") && bound.stdout.starts_with("Bound 3 of 3"), "{bound}");
    build.step(&format!("cc main.c {} && ./a.out", link_flags(&bound)));
}

#[test]
fn a_file_that_bind_did_not_write_is_never_overwritten() {
    for name in ["out/lib.h", "out/lib.py", "out/lib.json"] {
        let build = Build::new([("s.f90", "subroutine s\nend\n"), (name, "mine")]);
        let done = build.linklens("bind -o out --name lib s.f90");
        assert!(done.status == 2 && done.stderr.contains(&format!("{name} would be overwritten")), "{done}");
        assert_eq!(build.step("cat out/*").stdout, "mine");
    }
}

#[test]
fn a_library_that_is_linked_is_never_overwritten() {
    let build = Build::new([("stats.f90", MEAN)]);
    let before = build.step("gfortran -shared -fPIC stats.f90 -o liblib.so && cksum liblib.so").stdout;
    let done = build.linklens("bind --name lib -o . --build stats.mod -- -L. -llib");
    assert!(done.status == 2 && done.stderr.contains("liblib.so would be overwritten"), "{done}");
    assert_eq!(build.step("cksum liblib.so").stdout, before);
}

#[test]
fn only_and_skip_select_and_the_rest_is_accounted_for() {
    let build = copy_of("examples/bind");
    bind(&build, "--name lib geo.f90 tally.f --only 'GEO::*e*,tally' --skip circle,scale,shape");
    let bound = reported(&build, "lib", "bound", "c");
    assert_eq!(Vec::from_iter(bound.keys()), ["geo::area", "geo::hypotenuse", "geo::mean", "tally"]);
    assert_eq!(reported(&build, "lib", "skipped", "reason")["geo::scale"], "--skip names it");
    build.step(&format!("g++ -std=c++17 {WARNINGS} -fsyntax-only -include out/lib.hpp -xc++ /dev/null"));
}

#[test]
fn what_cannot_be_bound_has_a_reason() {
    let source = "module m\ntype, private :: secret\nend type\nexternal :: vague\ncontains\n\
                  subroutine takes(x)\ntype(secret) :: x\nend\nsubroutine may_take(x)\ntype(secret), optional :: x\nend\nend\n";
    let build = Build::new([("m.f90", source)]);
    for compiler in [GFORTRAN, FLANG] {
        let bound = bind(&build, &format!("--name lib m.f90 -- {compiler}"));
        assert!(bound.stdout.contains("not m::takes: `x` is of the private type m::secret"), "{bound}");
        assert!(reported(&build, "lib", "skipped", "reason")["m::vague"].contains("no interface"));
        assert!(reported(&build, "lib", "bound", "limit")["m::may_take"].starts_with("`x` is always absent"));
        bind(&build, &format!("--name lib --build m.f90 -- {compiler}"));
        let asked = build.shell(&format!("{PYTHON} -c 'import lib; lib.m.takes'"));
        assert!(asked.stderr.contains("AttributeError: m.takes is not bound: `x` is of the private type"), "{asked}");
    }
}

#[test]
fn trouble_is_named_and_leaves_earlier_output_in_place() {
    let build = Build::new([
        ("stats.f90", MEAN),
        ("again.f90", MEAN),
        ("broken.f90", "subroutine s\nx = = 1\nend\n"),
        ("needy.f90", "module needy\nuse absent\nend\n"),
        ("one.f90", "module one\nuse two\nend\n"),
        ("two.f90", "module two\nuse one\nend\n"),
        ("loop.f90", "include 'loop.f90'\n"),
        ("future.mod", "GFORTRAN module version '99' created from x.f90\n"),
        ("intel.mod", "\r\0\0\0\u{1}\0\0\0k820309"),
        ("notes.txt", ""),
        ("old-mac.f90", "subroutine s\rend\r"),
        ("free.f", MEAN),
        ("main.f90", "program main\nend\n"),
        ("STATS.MOD", ""),
    ]);
    build.step("gfortran -shared -fPIC -Wl,-soname,liblib.so stats.f90 -o liblib.so && head -c 60 stats.mod >cut.mod");
    bind(&build, "--name lib stats.f90");
    let contents = || build.step("cksum out/*").stdout;
    let before = contents();
    for (arguments, words) in [
        ("stats.f90 broken.f90", "broken.f90:2:"),
        ("needy.f90", "absent.mod"),
        ("stats.f90 again.f90", "`stats` is defined in both again.f90 and stats.f90"),
        ("one.f90 two.f90", "in a circle"),
        ("loop.f90", "loop.f90: its INCLUDE lines nest"),
        ("future.mod", "future.mod: gfortran module version '99' is not known"),
        ("intel.mod", "intel.mod: not a module file of gfortran or LLVM Flang"),
        ("cut.mod", "cut.mod: this module file is damaged"),
        ("stats.mod -- flang-new-19", "was written by gfortran"),
        ("stats.mod liblib.so", "choose another --name"),
        ("liblib.so", "name its sources or its module files"),
        ("notes.txt", "not a Fortran source"),
        ("old-mac.f90", "old-mac.f90: its lines end in CR alone"),
        ("free.f", "free.f does not compile"),
        ("main.f90", "main.f90: a main program has nothing to bind"),
        ("STATS.MOD", "look for it as stats.mod"),
        ("gone.f90", "cannot read gone.f90"),
        ("stats.f90 -- gcc", "neither gfortran nor LLVM Flang"),
        ("stats.f90 --only maen", "did you mean `mean`?"),
        ("--build stats.f90 -- -lnowhere", "cannot link liblib.so"),
    ] {
        let done = build.linklens(&format!("bind --name lib -o out {arguments}"));
        assert!(done.status == 2 && done.stderr.contains(words) && done.stdout.is_empty(), "{done}");
    }
    assert_eq!(contents(), before);
    assert!(common::listing(&build.tmpdir()).is_empty());
}

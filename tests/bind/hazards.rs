//! What could crash or silently give a wrong value. The assertions are in the callers, in `hazards/`.

use crate::*;

fn is_safe_in_c_and_cpp(build: &Build, bound: &Finished) {
    assert_eq!(reported(build, "hazards", "skipped", "reason"), Default::default());
    build.step(&format!("gcc {WARNINGS} -c out/hazards_stop.c"));
    let link = format!("hazards_stop.o {WARNINGS} {} -o use", link_flags(bound));
    build.step(&format!("g++ -std=c++17 -g use.cpp {link} && {VALGRIND} ./use"));
    assert_eq!(build.step(&format!("gcc -std=c11 use.c {link} && ./use")).stdout, "ERROR STOP worse input, 1\n");
    assert_eq!(build.shell("./use stop").status, 3, "without a handler, a stop ends the program");
    for fault in ["floats", "integers", "rank", "allocatable"] {
        let refused = build.shell(&format!("./use {fault}"));
        assert!(!refused.succeeded() && refused.stderr.contains("the descriptor does not fit real(8)"), "{refused}");
    }
}

#[test]
fn under_gfortran() {
    let build = copy_of("tests/bind/hazards");
    let bound = bind_sanitized(&build, "--name hazards --build --r-package . -- gfortran -O0 -g");
    is_safe_in_c_and_cpp(&build, &bound);
    build.step("mkdir r && MAKEFLAGS='CFLAGS=-O0 FCFLAGS=-O0' R CMD INSTALL --no-byte-compile -l r out/r/hazards");
    build.step("R_LIBS=r LC_ALL=C.UTF-8 Rscript use.R");
    build.step("Rscript -e 'for (page in Sys.glob(\"out/r/*/man/*\")) stopifnot(!length(tools::checkRd(page)))'");
    assert!(read(&build, "out/r/hazards/man/values-help.Rd").contains(r"The inner product; 100\% \{of\} it."));
    build.step(&format!("{SANITIZED} {PYTHON} use.py"));
}

#[test]
fn under_flang() {
    let build = copy_of("tests/bind/hazards");
    let bound = bind(&build, &format!("--name hazards --build . -- {FLANG} -O0"));
    is_safe_in_c_and_cpp(&build, &bound);
    build.step(&format!("{PYTHON} use.py"));
}

#[test]
fn openmp_threads_may_call_back() {
    let source = "module m\ncontains\nreal(8) function total(f)\ninterface\nreal(8) function f(i)\ninteger, value :: i\nend\n\
                  end interface\ntotal = 0\n!$omp parallel do reduction(+:total) num_threads(3)\ndo i = 1, 99\n\
                  total = total + f(i)\nend do\nend\nend\n";
    let python = "import lib, unittest\nfor _ in range(3):\n    assert lib.m.total(float) == 4950\n    \
                  unittest.TestCase().assertRaises(ZeroDivisionError, lib.m.total, lambda i: 1 / (i - 99))\n";
    let cpp = "#include \"lib.hpp\"\nint main() {\n\
               try { lib::m::total([](int i) { return i == 99 ? throw i : i; }); return 1; } catch (int) {}\n\
               return lib::m::total([](int i) { return i; }) != 4950; }\n";
    let build = Build::new([("m.f90", source), ("use.py", python), ("use.cpp", cpp)]);
    let bound = bind(&build, "--name lib --build m.f90 -- gfortran -fopenmp");
    build.step(&format!("{PYTHON} use.py && g++ -std=c++17 use.cpp {} && ./a.out", link_flags(&bound)));
}

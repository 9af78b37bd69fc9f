//! One small program for each thing that docs/machine-code.md says is reported, or left alone.

use crate::common::{Build, Random};

/// Each file is its name, the command that compiles it, and its text.
fn built(files: &[[&str; 3]]) -> Build {
    let build = Build::empty();
    for [name, compiler, text] in files {
        build.write(name, format!("{text}\n"));
        build.step(&format!("{compiler} -w -c {name}"));
    }
    build
}

/// A line for each finding, and one for each entry of `unchecked`.
fn said(build: &Build, arguments: &str) -> (Vec<String>, String) {
    let report = build.linklens(arguments).json();
    let line = |finding: &serde_json::Value| {
        let labels = finding["evidence"].as_array().unwrap().iter().map(|it| it["label"].as_str().unwrap());
        let [severity, cause, symbol] =
            [&finding["severity"], &finding["cause"], &finding["symbols"][0]["name"]].map(|it| it.as_str().unwrap());
        format!("{severity}[{cause}] {symbol}: {}", labels.collect::<Vec<_>>().join("; "))
    };
    (report["findings"].as_array().unwrap().iter().map(line).collect(), report["unchecked"].to_string())
}

fn findings(user: [&str; 3], definer: [&str; 3]) -> Vec<String> {
    said(&built(&[user, definer]), "check --format json a.o b.o").0
}

#[track_caller]
fn assert_one(findings: &[String], start: &str, phrase: &str) {
    assert!(matches!(findings, [one] if one.starts_with(start) && one.contains(phrase)), "{findings:#?}");
}

#[test]
fn faults_in_c_are_found_with_and_without_optimisation() {
    let calls = [
        ("int f(int); int main(void) { return f(3); }", "int f(double x) { return x * 9; }", "nothing in xmm0"),
        (
            "int f(int); __attribute__((noinline)) int g(int n) { return f(n) + 1; } int main(void) { return g(3); }",
            "int f(double x) { return x * 9; }",
            "nothing in xmm0",
        ),
        ("int f(int); int main(void) { return f(3); }", "int f(int *p) { return *p; }", "the number 3"),
        ("int f(float); int g(int n) { return f(n); }", "int f(double x) { return x * 9; }", "a float of 8 bytes"),
        ("int f(void); int g(void) { return f() + 1; }", "double f(void) { return 0.19; }", "result from rax"),
        ("double f(int); int g(void) { return f(2) * 3; }", "float f(int n) { return n; }", "a float of 4 bytes"),
    ];
    let variables = [
        ("extern long f; long g(void) { return f; }", "int f = 1;", "defines 4 bytes"),
        ("extern int f[]; void g(void) { f[2] = 1; }", "int f[2];", "from offset 8"),
        ("extern int f; void g(void) { f = 2; }", "const int f = 1;", "defines a constant"),
        ("int f(void); int g(void) { return f(); }", "int f = 1;", "defines a variable"),
        ("extern int f; int g(void) { return f; }", "int f(void) { return 1; }", "defines a function"),
    ];
    for compiler in ["gcc -O0", "gcc -O2 -fPIC -fno-plt", "clang-19 -O2"] {
        for (cause, faults) in [("call", &calls[..]), ("data", &variables[..])] {
            for (user, definer, phrase) in faults {
                let found = findings(["a.c", compiler, user], ["b.c", compiler, definer]);
                println!("{compiler}: {user}");
                assert_one(&found, &format!("warning[{cause}-mismatch] f:"), phrase);
            }
        }
    }
}

#[test]
fn the_types_of_one_side_are_held_against_the_code_of_the_other() {
    // Neither is certain from code alone: the float may pass through, and may be half of a struct.
    let user = "int f(int); int g(void) { return f(3) + 1; }";
    let definer = "int f(double x) { return x * 9; }";
    assert_eq!(findings(["a.c", "gcc -O2", user], ["b.c", "gcc -O2", definer]), [""; 0]);
    for [one, other] in [["gcc -O2 -g", "gcc -O2"], ["clang-19 -O0 -g", "gcc -O2 -g"]] {
        assert_one(&findings(["a.c", one, user], ["b.c", other, definer]), "warning[call-mismatch] f:", "xmm0");
    }
    let user = "double f(double); double g(void) { return f(3) + 1; }";
    assert_eq!(findings(["a.c", "gcc -O2", user], ["b.c", "gcc -O2", definer]), [""; 0]);
    let found = findings(["a.c", "gcc -O2 -g", user], ["b.c", "gcc -O2", definer]);
    assert_one(&found, "warning[call-mismatch] f:", "returns its result in rax");
}

#[test]
fn a_caller_in_c_is_held_against_a_stripped_fortran_library() {
    let library = "subroutine twice(x)\nreal(8) x\nx = x + x\nend\ninteger function width(s)\ncharacter(*) s\nwidth = len(s) + 1\nend\n\
                   subroutine greet\nprint *, 'hello'\nend";
    let calls = [
        ("-g", "void twice_(float *); int main(void) { float x = 1; twice_(&x); }", "call-mismatch", "8 bytes"),
        ("", "void twice_(int); int main(void) { twice_(5); }", "call-mismatch", "the number 5"),
        (
            "",
            "int width_(char *), rand(void); int main(void) { rand(); return width_(\"a\"); }",
            "hidden-length",
            "rsi",
        ),
    ];
    for compiler in ["gfortran", "flang-new-19"] {
        let build = built(&[["b.f90", &format!("{compiler} -O2 -fPIC"), library]]);
        build.step(&format!("{compiler} -shared -Wl,-s b.o -o libb.so"));
        for (flags, user, cause, phrase) in calls {
            build.write("a.c", user);
            build.step(&format!("gcc {flags} -c a.c"));
            let found = said(&build, "link --format json -- gcc a.o -L. -lb -lm -Wl,-rpath,$ORIGIN").0;
            assert_one(&found, &format!("warning[{cause}]"), phrase);
        }
    }
}

#[test]
fn a_caller_in_fortran_that_was_built_earlier_is_read() {
    for compiler in ["gfortran -g", "gfortran -O2", "flang-new-19", "flang-new-19 -O2"] {
        let by_address = ["a.f90", compiler, "call show(5)\nend"];
        let found = findings(by_address, ["b.c", "gcc -g", "int last; void show_(int n) { last = n; }"]);
        assert_one(&found, "warning[call-mismatch] show_:", "puts an address in rdi");
        assert_eq!(findings(by_address, ["b.c", "gcc -g", "int last; void show_(int *n) { last = *n; }"]), [""; 0]);
        let implicit = ["a.f90", compiler, "print *, count3(2.5) * 2\nend"];
        let found = findings(implicit, ["b.f90", compiler, "integer function count3(x)\ncount3 = x * 3\nend"]);
        assert_one(&found, "warning[call-mismatch] count3_:", "result from xmm0");
    }
}

#[test]
fn a_register_that_is_handed_on_is_blamed_once() {
    let main = ["a.c", "gcc", "int g(int); int main(void) { return g(3); }"];
    let definer = ["c.c", "gcc", "int f(double x) { return x * 9; }"];
    let middle = "int f(int); int g(int n) { return f(n) + 1; }";
    for (compiler, blamed) in [("gcc -O0", "f"), ("gcc -O2", "g")] {
        let found = said(&built(&[main, ["b.c", compiler, middle], definer]), "check --format json a.o b.o c.o").0;
        assert_one(&found, &format!("warning[call-mismatch] {blamed}:"), " at f+");
    }
}

#[test]
fn code_that_is_not_understood_is_listed_and_never_blamed() {
    let user = ["a.c", "gcc -O2", "int f(int); int main(void) { return f(3); }"];
    let cases =
        "case 0: return h(1); case 1: return h(5) + 1; case 2: return 9; case 3: return h(n) * 2; case 4: return x;";
    let table = format!("int h(int); int f(int n, double x) {{ x *= 3; switch (n) {{ {cases} }} return x * x; }}");
    let assembly = ".globl f\n.type f, @function\nf: cvttsd2si %xmm0, %eax\nret\n.size f, . - f";
    let chosen = "static int g(double x) { return x; } static void *pick(void) { return g; }\n\
                  int f(double) __attribute__((ifunc(\"pick\")));";
    let swift = "__attribute__((swiftcall)) int f(double x, __attribute__((swift_context)) int *p) { return *p * x; }";
    for (definer, reason) in [
        (["b.c", "gcc -O2", &table], "`f` has a jump table"),
        (["b.s", "gcc", assembly], "`f` is hand-written assembly"),
        (["b.c", "gcc -O2", chosen], "`f` is chosen when the program is loaded"),
        (["b.c", "clang-19 -O2", swift], "`f` does not follow the calling convention"),
        (["b.c", "gcc -O2", "int f(double x) { asm(\".fill 4200000, 1, 0x90\"); return x; }"], "`f` is too large"),
    ] {
        let (found, unchecked) = said(&built(&[user, definer]), "check --format json a.o b.o");
        assert!(found.is_empty() && unchecked.contains(reason), "{found:?} {unchecked}");
    }
}

#[test]
fn other_conventions_and_kept_registers_draw_no_finding() {
    let programs = [
        ("__attribute__((ms_abi)) double f(int *a, double b, int c)", "{ return *a * b + c; }", "f(&n, 2, 3)"),
        ("__attribute__((preserve_all)) void f(int *a, int b)", "{ *a = b; }", "(f(&n, 2), f(&n, 2), n)"),
        ("__attribute__((vectorcall)) double f(int *a, double b)", "{ return *a * b; }", "f(&n, 2)"),
        ("struct both { double x; long n; } f(double x)", "{ return (struct both){x, x}; }", "f(n).x + 1"),
    ];
    for compiler in ["clang-19 -O0", "clang-19 -O2"] {
        for (head, body, call) in programs {
            let user = format!("{head}; int rand(void); int main(void) {{ int n = rand(); return {call}; }}");
            let definer = format!("{head} {body}");
            assert_eq!(findings(["a.c", compiler, &user], ["b.c", compiler, &definer]), [""; 0], "{compiler}: {user}");
        }
    }
}

#[test]
fn clang_may_skip_the_register_behind_a_wide_integer() {
    let head = "long f(long a, long b, long c, long d, long e, __int128 wide, long last)";
    let user = format!("{head}; int rand(void); long g(void) {{ return rand() + f(1, 2, 3, 4, 5, 6, 7); }}");
    let definer = format!("{head} {{ return wide + last; }}");
    assert_eq!(findings(["a.c", "clang-19 -O2", &user], ["b.c", "clang-19 -O2 -g", &definer]), [""; 0]);
}

#[test]
fn unoptimised_flang_hands_an_address_on_untouched() {
    let dummies = "(x, n) bind(c)\nreal(8), value :: x\ninteger n";
    let user =
        format!("subroutine g{dummies}\ninterface\nsubroutine f{dummies}\nend\nend interface\ncall f(x, n)\nend");
    let definer = "void f(double unused, int *n) { *n = 1; }";
    assert_eq!(findings(["a.f90", "flang-new-19", &user], ["b.c", "gcc -O2", definer]), [""; 0]);
}

#[test]
fn damaged_code_never_crashes_the_check() {
    let text = "double OTHER(int *, double); extern long v_OTHER; int v_OWN;\n\
                double OWN(int *p, double x) { while (*p) x += *p++ > 3 ? OTHER(p, x) : v_OTHER; return x; }";
    let [one, other] = [["f", "g"], ["g", "f"]].map(|[own, other]| text.replace("OWN", own).replace("OTHER", other));
    let build = built(&[["a.c", "gcc -O0", &one], ["b.c", "gcc -O2", &other]]);
    let mut random = Random::default();
    for name in ["a.o", "b.o"] {
        let original = std::fs::read(build.folder().join(name)).unwrap();
        for _ in 0..50 {
            // The code follows the file's header.
            let mut damaged = original.clone();
            (0..2).for_each(|_| damaged[64 + random.below(100)] = random.below(256) as u8);
            build.write(name, damaged);
            let done = build.linklens("check a.o b.o");
            assert!(done.succeeded(), "{done}");
        }
        build.write(name, original);
    }
}

#[test]
fn a_large_link_leaves_the_calls_within_an_archive_to_check() {
    let each = |line: &str| (0..2001).map(|number| line.replace('#', &number.to_string())).collect::<String>();
    let user = format!("int f(void); int g(void) {{ {} return f() + 1; }}", each("void e#(void); e#();"));
    let definer = each("void e#(void) {}") + "double f(void) { return 0.5; } double h(void) { return 0.5; }";
    let main = "int g(void), h(void); int main(void) { return g() + h(); }";
    let build = built(&[["main.c", "gcc", main], ["a.c", "gcc", &user], ["b.c", "gcc", &definer]]);
    build.step("ar rcs libab.a a.o b.o");
    let (found, unchecked) = said(&build, "link --format json -- gcc main.o libab.a");
    assert_one(&found, "warning[call-mismatch] h:", "rax");
    assert!(unchecked.contains("only `linklens check`"), "{unchecked}");
    assert_one(&said(&build, "check --format json libab.a").0, "warning[call-mismatch] f:", "rax");
}

use crate::common::{Build, listing};
use crate::{assert_holds, tree};

fn names(build: &Build, arguments: &str) -> Vec<String> {
    let listed: serde_json::Value =
        serde_json::from_str(&tree(build, &format!("--list --format json {arguments}"))).unwrap();
    listed["functions"].as_array().unwrap().iter().map(|function| function["name"].as_str().unwrap().into()).collect()
}

#[test]
fn functions_from_headers_are_hidden_even_with_no_place_in_the_dump() {
    let build = Build::new([
        (
            "inc/util.h",
            "void g(void);\nstatic inline void bare(void) { g(); }\nstatic inline int id(int x) { return x; }\n#define MAKE(n) void made_##n(void) { g(); }\n",
        ),
        (
            "a.c",
            "#include \"util.h\"\nvoid mine(void) { bare(); }\nMAKE(one)\n#line 7 \"grammar.y\"\nint action(void) { return id(1); }\n",
        ),
    ]);
    assert_eq!(names(&build, "a.c -- -Iinc"), ["mine", "made_one", "action"]);
    assert_eq!(names(&build, "a.c --all -- gcc -Iinc"), ["bare", "id", "mine", "made_one", "action"]);
    assert_eq!(names(&build, "a.c -f id -- -Iinc"), ["id"]);
    build.step("gcc -E -Iinc a.c -o a.i");
    assert_eq!(names(&build, "a.i"), ["mine", "made_one", "action"]);
    let done = build.linklens("tree --list a.c -- -Iinc");
    assert_holds(&done.stdout, &["3  a.c:2        mine\n"]);
    assert_holds(&done.stderr, &["2 functions from headers are hidden; add --all"]);
}

#[test]
fn the_standard_library_is_hidden() {
    let source =
        "#include <vector>\nvoid g();\nvoid swap() { g(); }\nint main() { std::vector<int> v{1}; [&] { g(); }(); }";
    assert_eq!(names(&Build::new([("a.cc", source)]), "a.cc"), ["void swap()", "main()::<lambda()>", "int main()"]);
}

#[test]
fn a_function_is_chosen_as_people_name_it() {
    let build = Build::new([
        ("a.cc", "namespace n { int f(int a) { return a; } int f(char a) { return a; } }\nint ff() { return 1; }"),
        ("m.F90", "module m\ncontains\nsubroutine Area\nend\nsubroutine other\nend\nend\n"),
    ]);
    assert_eq!(names(&build, "a.cc -f f"), ["int n::f(int)", "int n::f(char)"]);
    assert_eq!(names(&build, "a.cc -f 'n::f(char)' -f 3"), ["int n::f(char)", "int ff()"]);
    assert_eq!(names(&build, "m.F90 -f AREA"), ["area"]);
    assert_eq!(names(&build, "m.F90 -f __m_MOD_other"), ["other"]);
    let done = build.linklens("tree m.F90 --function aera");
    assert_eq!(done.status, 2);
    assert_holds(&done.stderr, &["no function `aera`; the nearest is `area`"]);
}

#[test]
fn a_compile_takes_the_users_flags_and_leaves_nothing_behind() {
    let build = Build::new([
        ("dé jà/a b.c", "int f(void) { return N; }\r\n"),
        ("m.f90", "module m\ncontains\nsubroutine s\nend\nend\n"),
    ]);
    let before = listing(&build.folder());
    let text = tree(&build, "'dé jà/a b.c' -- gcc -DN=31 -O2 -MD -save-temps --coverage -c 'dé jà/a b.c' -o a.o");
    assert_holds(&text, &["f  a b.c:1", "integer_cst 31"]);
    assert!(!text.contains("debug_begin_stmt"), "{text}");
    assert_holds(&tree(&build, "m.f90"), &["s  m.f90:3"]);
    assert_eq!(listing(&build.folder()), before);
    assert_eq!(listing(&build.tmpdir()).len(), 0);
}

#[test]
fn headers_and_odd_endings_are_sources_too() {
    let build = Build::new([("a.hpp", "inline int f() { return 1; }"), ("a.inc", "int g(void) { return 1; }")]);
    assert_eq!(names(&build, "a.hpp"), ["int f()"]);
    assert_eq!(names(&build, "a.inc -- -x c"), ["g"]);
}

#[test]
fn a_fortran_procedure_is_chosen_by_its_module() {
    let module = |name| format!("module {name}\ncontains\nsubroutine run()\nend subroutine\nend module\n");
    let build = Build::new([("a.f90", module("one") + &module("two"))]);
    assert_eq!(tree(&build, "a.f90 --list -f RUN").lines().count(), 2);
    let chosen = tree(&build, "a.f90 --list -f Two::run");
    assert!(chosen.lines().count() == 1 && chosen.contains("a.f90:8"), "{chosen}");
}

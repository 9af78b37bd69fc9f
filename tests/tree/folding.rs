use crate::common::Build;
use crate::{assert_holds, tree, with_stored};

fn tree_of(file: &str, source: &str, arguments: &str) -> String {
    tree(&Build::new([(file, source)]), &format!("{file} {arguments}"))
}

/// The manual's first example is a source and then its tree.
#[test]
fn the_manual_shows_what_is_printed() {
    let blocks: Vec<_> = include_str!("../../docs/tree.md").split("```").collect();
    let source = blocks[1].strip_prefix("c\n").unwrap();
    let printed = blocks[3].strip_prefix("console\n$ linklens tree gcd.c\n").unwrap();
    assert_eq!(tree_of("gcd.c", source, ""), printed);
    assert_eq!(tree_of("gcd.c", source, "--format svg"), include_str!("../../docs/tree-gcd.svg"));
}

#[test]
fn a_return_is_a_few_nodes() {
    assert_eq!(
        tree(&with_stored(&["minimal-gcc12.original"]), "minimal-gcc12.original"),
        "answer  minimal.c:1\n\
         └─ bind_expr\n   \
            └─ return_expr\n      \
               └─ modify_expr = : int\n         \
                  ├─ result_decl <result> : int\n         \
                  └─ integer_cst 42 : int\n"
    );
}

#[test]
fn constants_have_the_values_that_were_written() {
    let source = "void f() { void use(int, ...); use(0, 4294967295u, -1, ~0ull, ~(unsigned __int128)0, \
        -((__int128)1 << 100), 0.1f, 0.1, (void *)-1, \"a \"); } char g() { return 'A'; }";
    assert_holds(
        &tree_of("a.c", source, ""),
        &[
            "4294967295 : unsigned int",
            "-1 : int",
            "18446744073709551615 : long long unsigned int",
            "340282366920938463463374607431768211455 :",
            "-1267650600228229401496703205376 :",
            "real_cst 0.1 : double",
            "0xffffffffffffffff : void *",
            "\"a \" : char[3]",
            "65 'A' : char",
        ],
    );
    assert_holds(&tree(&with_stored(&["retyped-gcc49.original"]), "retyped-gcc49.original"), &["case -5 ... -2"]);
}

#[test]
fn types_are_spelled_as_in_c() {
    let source = "typedef long big; struct s; void use(void *, ...);
        void f(void) { int (*a)[3]; const char *const *b; int (*c)(big, ...); struct s *d[2]; use(&a, &b, &c, &d); }";
    assert_holds(
        &tree_of("a.c", source, ""),
        &["a : int (*)[3]", "b : const char *const *", "c : int (*)(big, ...)", "d : struct s *[2]"],
    );
}

#[test]
fn an_initial_value_stands_under_its_variable() {
    let text = tree(&with_stored(&["loops-gcc12.original"]), "loops-gcc12.original -f classify");
    assert_holds(&text, &["var_decl hidden : int  (line 14)\n│  └─ init: call_expr report() : int"]);
}

#[test]
fn a_shared_operand_is_opened_once() {
    let text = tree_of("a.c", "int *next(void); void f(void) { *next() += 2; }", "");
    assert_eq!(text.matches("call_expr next()").count(), 1, "{text}");
    assert_holds(&text, &[" again)"]);
}

#[test]
fn an_empty_statement_is_one_leaf() {
    let text = tree_of("a.f90", "subroutine s(l)\nlogical l\nif (l) call t\nend", "");
    assert!(text.contains("else: nop_expr  (empty statement)\n") && !text.contains("integer_cst"), "{text}");
}

#[test]
fn what_gcc_omits_is_marked() {
    let build = with_stored(&["calls-gcc12.original", "classes-gcc12.original"]);
    assert_holds(
        &tree(&build, "calls-gcc12.original"),
        &["truth_and_expr : logical(kind=4)  (operands omitted by GCC)"],
    );
    assert_holds(
        &tree(&build, "classes-gcc12.original"),
        &["obj_type_ref : int (*)(const Shape *)  (operands omitted"],
    );
}

#[test]
fn a_whole_file_s_dump_lists_its_declarations() {
    let build =
        Build::new([("a.cc", "namespace n { struct P { int x; int get() { return x; } }; }\nint f() { return 7; }")]);
    build.step("g++ -c a.cc -fdump-lang-raw=whole");
    let text = tree(&build, "whole");
    assert_holds(&text, &["namespace_decl n", "field_decl x : int", "function_decl P::get", "integer_cst 7"]);
    assert!(!text.contains("__builtin_abort") && tree(&build, "whole --all").contains("__builtin_abort"));
    let one = tree(&build, "whole --function get");
    assert!(one.contains("component_ref .x") && !one.contains("integer_cst 7"), "{one}");
}

#[test]
fn root_and_depth_cut_the_tree_down() {
    let build = with_stored(&["minimal-gcc12.original"]);
    let cut = |flags| tree(&build, &format!("minimal-gcc12.original {flags}"));
    assert_eq!(
        cut("--root @3 --depth 1"),
        "answer  minimal.c:1\n└─ return_expr\n   └─ modify_expr = : int  (more under @5)\n"
    );
    assert_holds(&cut("--raw --root 9 --depth 1"), &["integer_cst @9  int: 42\n   └─ type: integer_type @7  algn: 32"]);
    // The heading, the root, and a line for each edge.
    assert_eq!(cut("--raw").lines().count(), 2 + 37);
}

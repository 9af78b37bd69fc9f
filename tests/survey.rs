//! `linklens plan`, `why` and `graph`, against what the linker really does.

mod common;

use serde_json::{Value, json};

use common::{Build, listing};

const LINE: &str = "gcc main.o -L. -lhigh -llow -lother -lspare -o app";

fn libraries() -> Build {
    let build = Build::new([
        ("main.c", "int high(void);\nint main(void) { return high(); }"),
        ("high.c", "int answer(void);\nint high(void) { return answer(); }"),
        ("idle.c", "int idle(void) { return 0; }"),
        ("low.c", "int answer(void) { return 1; }"),
        ("other.c", "int answer(void) { return 2; }"),
        ("weak.c", "__attribute__((weak)) int answer(void) { return 3; }"),
    ]);
    build.step(
        "gcc -g -fPIC -c *.c && ar rcs libhigh.a high.o idle.o && ar rcs liblow.a low.o && ar rcs libother.a other.o \
         && gcc -shared idle.o -o libspare.so && ar rcs libspare.a idle.o",
    );
    build
}

fn each<'a>(list: &'a Value, key: &'a str) -> impl Iterator<Item = &'a Value> {
    list.as_array().unwrap().iter().map(move |item| &item[key])
}

fn named<'a>(list: &'a Value, name: &str) -> &'a Value {
    list.as_array().unwrap().iter().find(|item| item["name"] == name).unwrap_or_else(|| panic!("no {name} in {list}"))
}

#[test]
fn the_plan_lists_the_files_that_the_linker_opens() {
    let build = libraries();
    build.write("x.f90", "end");
    for line in
        [LINE, "g++ -static main.o -L. -lhigh -llow -lspare -lm", "gfortran x.f90", "clang-19 main.o high.o low.o -lz"]
    {
        let files = listing(&build.folder());
        let plan = build.linklens(&format!("plan --format json -- {line}")).json();
        assert_eq!(listing(&build.folder()), files);
        let real = |path: &str| build.folder().join(path).canonicalize().ok().filter(|path| !path.ends_with("x.f90"));
        let planned = each(&plan["link"]["inputs"], "file").filter_map(|file| real(file.as_str().unwrap()));
        let traced = build.step(&format!("{line} -Wl,--trace")).stdout;
        let sets: [std::collections::BTreeSet<_>; 2] = [planned.collect(), traced.lines().filter_map(real).collect()];
        assert_eq!(sets[0], sets[1], "{line}");
    }
}

#[test]
fn the_plan_shows_steps_and_what_was_passed_over() {
    let build = libraries();
    build.step("mkdir arm late && aarch64-linux-gnu-gcc -shared low.c -o arm/libspare.so && cp libspare.a late");
    let plan = build.linklens("plan --format json -- gcc main.c -Larm -L. -Llate -lspare -labsent").json();
    assert!(each(&plan["steps"], "kind").eq(&[json!("compile"), json!("assemble"), json!("link")]));
    let spare = named(&plan["link"]["inputs"], "-lspare");
    assert_eq!(
        (&spare["file"], &spare["kind"], &spare["from"]),
        (&json!("libspare.so"), &json!("shared"), &json!("command"))
    );
    let reasons = ["it is for 64-bit AArch64", "shared comes before static", "its folder is searched later"];
    let given: Vec<_> = each(&spare["passed_over"], "reason").map(|reason| reason.as_str().unwrap()).collect();
    assert!(given.len() == 3 && given.iter().zip(reasons).all(|(given, start)| given.starts_with(start)), "{given:?}");
    assert_eq!(named(&plan["link"]["inputs"], "-labsent")["outcome"], "cannot be found");
    assert_eq!(named(&plan["link"]["inputs"], "crti.o")["from"], "driver");
    assert!(build.linklens("plan -- clang-19 -c main.c").stdout.contains("compile    main.c -> main.o"));
    assert_eq!(build.linklens("plan -- gcc -Wbogus main.c").status, 2);
}

#[test]
fn why_gives_the_chain_under_any_name_for_the_thing() {
    let build = libraries();
    for name in ["answer", "low.o", "'liblow.a(low.o)'", "liblow.a", "./liblow.a", "-llow", "low"] {
        let done = build.linklens(&format!("why {name} -- {LINE}"));
        let chain = "  main.o (main.c:2) needs `high` from libhigh.a(high.o)\n  \
                     libhigh.a(high.o) (high.c:2) needs `answer` from liblow.a(low.o)\n";
        assert!(done.succeeded() && done.stdout.contains(chain), "{done}");
    }
    for (name, reason) in [
        ("idle.o", "nothing needs a symbol"),
        ("-lother", "`answer` is needed, but comes from liblow.a(low.o)"),
        ("anwser", "the nearest is `answer`"),
    ] {
        let done = build.linklens(&format!("why {name} -- {LINE}"));
        assert!(done.status == 1 && done.stdout.contains(reason), "{done}");
    }
    assert!(
        build
            .linklens("why idle.o -- gcc main.o -u idle libhigh.a low.o")
            .stdout
            .contains("an option of the command asks")
    );
}

#[test]
fn why_knows_the_names_of_cxx_and_fortran() {
    let build = Build::new([
        ("a.cc", "namespace geo { int area(double); } int main() { return geo::area(1); }"),
        ("b.cc", "namespace geo { int area(double) { return 0; } }"),
        ("c.f90", "subroutine solve\nend"),
    ]);
    build.step("gcc -c a.cc b.cc c.f90");
    for (name, symbol) in [("geo::area", "_ZN3geo4areaEd"), ("'area(double)'", "_ZN3geo4areaEd"), ("SOLVE", "solve_")] {
        assert_eq!(
            build.linklens(&format!("why {name} --format json -- g++ a.o b.o c.o")).json()["answers"][0]["name"],
            symbol
        );
    }
}

#[test]
fn the_command_for_a_losing_definition_makes_it_win() {
    let build = libraries();
    for (line, before) in [
        (LINE, 1),
        ("gcc main.o -L. -lother -lhigh -llow -o app", 1),
        ("gcc main.o high.o weak.o libother.a -o app", 3),
        ("clang-19 main.o high.o low.o libother.a -o app -fuse-ld=lld", 1),
    ] {
        assert_eq!(build.shell(&format!("{line} && ./app")).status, before, "{line}");
        let answer = build.linklens(&format!("why answer --format json -- {line}")).json();
        let loser = &answer["answers"][0]["losers"][0];
        assert_eq!(loser["file"], "libother.a(other.o)", "{line}");
        assert_eq!(build.shell(&format!("{} && ./app", loser["fix"]["shell"].as_str().unwrap())).status, 2, "{line}");
    }
}

#[test]
fn the_graph_marks_backward_edges_cycles_and_unused_libraries() {
    let build = libraries();
    let graph = |line: &str| build.linklens(&format!("graph --format json -- gcc main.o {line}")).json();
    let flags = |graph: &Value, key| each(&graph["edges"], key).filter(|flag| **flag == true).count();
    let misordered = graph("liblow.a libhigh.a libspare.so");
    assert_eq!((flags(&misordered, "backward"), flags(&misordered, "breaks_link")), (1, 1));
    assert!(each(&misordered["nodes"], "unused").eq(&[false, false, false, true].map(Value::from)));
    for sound in
        ["libhigh.a liblow.a", "-Wl,--start-group liblow.a libhigh.a -Wl,--end-group", "liblow.a libhigh.a liblow.a"]
    {
        assert_eq!(flags(&graph(sound), "backward"), 0, "{sound}");
    }
    build.write("back.c", "int idle(void); int answer(void) { return idle(); }");
    build.step("gcc -c back.c && ar rcs libback.a back.o");
    assert!(each(&graph("libhigh.a libback.a")["nodes"], "cycle").eq(&[Value::Null, json!(1), json!(1)]));
}

#[test]
fn two_copies_of_a_template_make_no_cycle() {
    let build = Build::empty();
    let template = "template <class T> T twice(T x) { return x + x; }";
    build.write("main.cc", "int high(); int main() { return high(); }");
    build.write("high.cc", format!("{template} int low(); int high() {{ return twice(low()); }}"));
    build.write("low.cc", "template <class T> T twice(T); int low() { return twice(0); }");
    build.write("twice.cc", format!("{template} template int twice(int);"));
    build.step("g++ -c *.cc && ar rcs libhigh.a high.o && ar rcs liblow.a low.o twice.o");
    let graph = build.linklens("graph --format json -- g++ main.o libhigh.a liblow.a").json();
    assert!(each(&graph["edges"], "backward").eq(&[false, false].map(Value::from)), "{graph}");
}

#[test]
fn names_stay_text_in_both_pictures() {
    let build = libraries();
    let name = "lib<b>&amp;\"\\é\u{1}\u{fffe}.a";
    std::fs::rename(build.folder().join("liblow.a"), build.folder().join(name)).unwrap();
    for file in ["graph.SVG", "graph.dot"] {
        assert!(
            build.run(&[common::LINKLENS, "graph", "-o", file, "--", "gcc", "main.o", "libhigh.a", name]).succeeded()
        );
    }
    build.step("dot -Tsvg graph.dot -o by-dot.svg");
    let texts = "import sys, xml.etree.ElementTree as x; print(*x.parse(sys.argv[1]).getroot().itertext())";
    for file in ["graph.SVG", "by-dot.svg"] {
        let done = build.run(&["/usr/bin/python3", "-c", texts, file]);
        assert!(done.stdout.contains("lib<b>&amp;\"\\é\\u{1}\\u{fffe}.a"), "{done}");
    }
    assert_eq!(build.linklens("graph -o graph.pdf -- gcc main.o").status, 2);
}

#[test]
fn the_shell_and_man_accept_what_is_written_for_them() {
    let build = Build::empty();
    build.write("complete.sh", build.linklens("completions bash").stdout);
    let offered =
        ". ./complete.sh; COMP_WORDS=(linklens run --rec); COMP_CWORD=2; _linklens linklens --rec run; echo $COMPREPLY";
    assert_eq!(build.run(&["bash", "-c", offered]).stdout, "--recompile\n");
    build.write("all.1", build.linklens("man").stdout);
    assert!(build.linklens("man -o pages").succeeded());
    for page in ["all.1", "pages/linklens-graph.1"] {
        assert!(build.step(&format!("groff -man -Tascii -P-cbou {page}")).stdout.contains("--all-edges"), "{page}");
    }
}

/// `app` needs libhigh, which needs liblow. libother comes first, and has `answer` too.
fn built_program() -> Build {
    let build = libraries();
    build.step(
        "for name in low other; do gcc -shared $name.o -o lib$name.so; done &&
         gcc -shared high.o -L. -llow -Wl,-rpath,'$ORIGIN' -o libhigh.so &&
         gcc main.o -L. -Wl,--no-as-needed,-rpath,'$ORIGIN' -lhigh -lother -lspare -lm -o app",
    );
    build
}

#[test]
fn why_on_a_built_file_names_the_definition_that_a_run_takes() {
    let build = built_program();
    let answer = |name: &str| build.linklens(&format!("why {name} app --format json")).json()["answers"][0].clone();
    let symbol = answer("answer");
    assert_eq!(build.shell("./app").status, 2);
    assert_eq!(symbol["winner"], json!({"file": "libother.so", "source": "other.c", "line": 1}));
    assert!(each(&symbol["losers"], "file").eq(["liblow.so"]), "{symbol}");
    let preload = symbol["losers"][0]["help"].as_str().unwrap().split_once("set ").unwrap().1;
    assert_eq!(build.shell(&format!("{preload} ./app")).status, 1);
    for name in ["liblow.so", "-llow", "low", "./liblow.so"] {
        assert!(each(&answer(name)["chain"], "to").eq(["libhigh.so", "liblow.so"]), "{name}");
    }
    assert!(answer("libspare.so")["notes"].to_string().contains("no other file uses"));
    assert_eq!(answer("main")["winner"]["source"], "main.c");
    let unknown = build.linklens("why anwser app");
    assert!(unknown.status == 1 && unknown.stdout.contains("the nearest is `answer`"), "{unknown}");
    build.step("rm liblow.so && gcc -static main.o high.o low.o -o whole");
    let missing = build.linklens("why liblow.so app");
    assert!(missing.status == 1 && missing.stdout.contains("libhigh.so needs liblow.so"), "{missing}");
    assert!(build.linklens("why answer whole").stdout.contains("is linked into whole (low.c:1)"));
    assert_eq!(build.linklens("why answer main.o").status, 2);
}

#[test]
fn why_over_a_build_asks_each_link_in_its_own_folder() {
    let build = libraries();
    build.write("Makefile", "all: one\n\t$(MAKE) -C sub\none:\n\tgcc main.o libhigh.a liblow.a -o one\n");
    build.write("sub/Makefile", "two:\n\tgcc ../main.o -L.. -lhigh -lother -o two\n");
    let report = build.linklens("why answer --format json -- make").json();
    assert!(each(&report["answers"], "link").eq(["one", "sub/two"]), "{report}");
    assert!(each(&report["answers"], "winner").map(|it| &it["file"]).eq(["liblow.a(low.o)", "../libother.a(other.o)"]));
    let idle = build.linklens("why answer -- make");
    assert!(idle.status == 2 && idle.stderr.contains("linked nothing"), "{idle}");
    // A driver of unknown name is only asked.
    build.write("mine", "#!/bin/sh\nexec gcc \"$@\"\n");
    build.step("chmod +x mine");
    assert!(build.linklens("why answer -- ./mine main.o libhigh.a liblow.a -o never").succeeded());
    assert!(!build.folder().join("never").exists());
}

#[test]
fn the_graph_of_a_built_file_folds_the_toolchain() {
    let build = built_program();
    build.step("rm liblow.so");
    let graph = build.linklens("graph app --format json").json();
    assert_eq!(named(&graph["nodes"], "liblow.so")["kind"], "missing");
    assert_eq!(["libspare.so", "libother.so"].map(|it| &named(&graph["nodes"], it)["unused"]), [true, false]);
    let folded = build.linklens("graph app").stdout;
    assert!(folded.contains("3 libraries of the toolchain") && !folded.contains("libc.so.6"), "{folded}");
    assert!(build.linklens("graph --toolchain app").stdout.contains("\"app\" -> \"libc.so.6\""));

    assert!(build.linklens("graph app -o app.png").succeeded());
    let file = std::io::Cursor::new(std::fs::read(build.folder().join("app.png")).unwrap());
    let mut picture = png::Decoder::new(file).read_info().unwrap();
    let mut pixels = vec![0; picture.output_buffer_size().unwrap()];
    picture.next_frame(&mut pixels).unwrap();
    let (red, green) = ([0xcf, 0x22, 0x2e], [0xda, 0xfb, 0xe1]);
    assert!([red, green].iter().all(|colour| pixels.chunks(3).any(|it| it == colour)));
}

#[test]
fn the_help_opens_with_examples_and_lists_every_subcommand() {
    let build = libraries();
    let help = build.linklens("--help").stdout;
    assert_eq!(help.lines().take(6).filter(|line| line.starts_with("  linklens ")).count(), 3, "{help}");
    build.linklens("man -o pages");
    for page in common::stems(&build.folder().join("pages"), "1") {
        assert!(help.contains(&format!("\n  {} ", page.trim_start_matches("linklens-"))), "{page}\n{help}");
    }
    let mistyped = build.linklens("chekc main.o");
    assert!(mistyped.status == 2 && mistyped.stderr.contains("'check'"), "{mistyped}");
    for short in ["gcc", "--show-linker gcc", "-- gcc", "env gcc"] {
        let done = build.linklens(&format!("{short} main.o liblow.a libhigh.a"));
        assert!(done.status == 1 && done.stderr.contains("library-order"), "{done}");
    }
}

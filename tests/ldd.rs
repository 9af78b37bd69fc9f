//! Holds `linklens ldd` to the real ldd, and tests what it adds. The search's rules are tested in `src/loader`.

mod common;

use common::{Build, LINKLENS, stride};

/// Removes what only a run can tell.
const TIDY: &str = r"sed -E -e '/linux-(vdso|gate)/d' -e 's/ \(0x[0-9a-f]+\)$//'";

fn same(build: &Build, arguments: &str) {
    let run = |ldd: &str| build.step(&format!("{{ {ldd} {arguments}; echo exit $?; }} 2>&1 | {TIDY}")).stdout;
    let (theirs, ours) = (run("ldd"), run(&format!("'{LINKLENS}' ldd")));
    let difference = theirs.lines().zip(ours.lines()).find(|(theirs, ours)| theirs != ours);
    assert!(theirs == ours, "ldd {arguments}: theirs, then ours: {difference:#?}");
}

/// `app` needs liba, which needs libb. Both lie in `lib`, where only the program's RUNPATH points.
fn broken_build() -> Build {
    let build = Build::new([
        ("b.c", "int count; int b() { return 0; }"),
        ("a.c", "extern int count; int b(); int a() { return b() + count; }"),
        ("main.cc", "#include <iostream>\nextern \"C\" int a(); int main() { std::cout << a(); }"),
    ]);
    build.step(
        "mkdir lib && gcc -shared -fPIC b.c -o lib/libb.so && gcc -shared -fPIC a.c -Llib -lb -o lib/liba.so &&
         g++ main.cc -o app -Llib -la -Wl,--no-as-needed -lz -Wl,-rpath-link,lib,--enable-new-dtags,-rpath,'$ORIGIN/lib'",
    );
    build
}

#[test]
fn installed_programs() {
    let build = Build::empty();
    // Behind a link, ldd takes $ORIGIN from another folder than a real run does.
    build.step("find -L /usr/bin -maxdepth 1 -type f -readable -exec realpath {} + | sort -u > programs");
    assert!(build.step("cat programs").stdout.lines().count() > 200);
    same(&build, &format!("$(sed -n 1~{}p programs)", stride(8)));
}

#[test]
fn flags_and_refusals() {
    let build = broken_build();
    build.step(
        "gcc -c b.c && gcc -shared -nostdlib b.c -o bare.so && echo 'int main() {}' | gcc -static -xc - -o fixed",
    );
    for flags in ["", "-d", "-r", "-v", "-u", "--verbose -r"] {
        same(&build, &format!("{flags} app"));
        same(&build, &format!("{flags} lib/liba.so /usr/bin/ld.gold"));
    }
    for file in ["bare.so", "fixed", "b.o", "b.c", "nothing", "app nothing"] {
        same(&build, file);
    }
}

#[test]
fn a_library_that_is_too_old() {
    let build = Build::new([("a.c", "int a() { return 0; }"), ("main.c", "int a(); int main() { return a(); }")]);
    let library =
        |version| format!("echo '{version} {{a;}};' > map; gcc -shared a.c -o liba.so -Wl,--version-script=map");
    build.step(&format!("{}; gcc main.c -L. -la -Wl,-rpath,$PWD -o app; {}", library("V2"), library("V1")));
    same(&build, "-r -v app");
    assert_eq!(build.linklens("ldd --format json app").json()["files"][0]["missing_versions"][0]["version"], "V2");
}

#[test]
fn what_is_bound_at_the_start() {
    let build = Build::new([
        ("main.c", "extern int table[]; int main() { return table[0]; }"),
        ("tls.c", "extern __thread int counter; int f(void) { return counter; }"),
    ]);
    let library = |text: &str| build.step(&format!("echo '{text}' | gcc -shared -fPIC -xc - -o liba.so"));
    library("int table[4];");
    build.step("gcc main.c -L. -la -Wl,-rpath,$PWD -o app && gcc -shared -fPIC -mtls-dialect=gnu2 tls.c -o tls.so");
    same(&build, "-d tls.so");
    for (text, severity) in [
        ("int table[2];", None),
        ("int table[8];", Some("warning")),
        ("int table[8]; void fill(void) { table[7] = 1; }", Some("error")),
        ("__attribute__((visibility(\"protected\"))) int table[4];", Some("warning")),
    ] {
        library(text);
        same(&build, "-d app");
        assert_eq!(build.linklens("check --format json app").json()["findings"][0]["severity"].as_str(), severity);
    }
}

#[test]
fn scripts_read_the_release_of_glibc_from_the_version() {
    let release =
        |ldd: &str| Build::empty().step(&format!("{ldd} --version | awk '/GLIBC|GNU libc/ {{ print $NF }}'")).stdout;
    assert!(release("ldd").starts_with("2."));
    assert_eq!(release(&format!("'{LINKLENS}' ldd")), release("ldd"));
}

#[test]
fn a_link_to_a_program_finds_what_a_run_finds() {
    let build = broken_build();
    build.step("gcc -shared -fPIC a.c b.c -o lib/liba.so && mkdir bin && ln -s ../app bin/app && bin/app");
    let done = build.step(&format!("ln -s '{LINKLENS}' ldd; ./ldd bin/app"));
    assert!(done.stdout.contains("/build/lib/liba.so (0x"), "{done}");
}

#[test]
fn the_tree_says_why_and_where() {
    let build = broken_build();
    let done = build.linklens("ldd --tree app");
    let expected =
        ["[RUNPATH of ./app]", "│   └── libb.so => not found", "tried /usr/lib/libb.so", "lib/libb.so exists"];
    assert!(done.status == 1 && expected.iter().all(|text| done.stdout.contains(text)), "{done}");
    let report = build.linklens("ldd --format json -r app").json();
    assert_eq!(report["schema"], 1);
    assert_eq!(report["files"][0]["missing"][0]["name"], "libb.so");
    assert_eq!(report["files"][0]["undefined_symbols"].as_array().unwrap().len(), 2);
}

#[test]
fn what_ship_lists_is_enough_to_run() {
    let build = broken_build();
    let report = build.linklens("ldd --ship --library-path lib --format json app").json();
    let ship = &report["files"][0]["ship"];
    let copies = ship["copy"].as_array().unwrap();
    assert_eq!(Vec::from_iter(copies.iter().map(|copy| &copy["name"])), ["liba.so", "libz.so.1", "libb.so"]);
    let paths: Vec<_> = copies.iter().map(|copy| copy["path"].as_str().unwrap()).collect();
    build.step(&format!("mkdir away && cp app {} away && LD_LIBRARY_PATH=away away/app", paths.join(" ")));
    let newest =
        build.step(&format!("objdump -p app {} | grep -o 'GLIBC_[0-9.]*' | sort -V | tail -1", paths.join(" ")));
    assert_eq!(ship["needs"][0]["version"], newest.stdout.trim());
    assert!(build.linklens("ldd --ship --library-path lib app").stdout.contains("libstdc++ from GCC"));
}

#[test]
fn a_foreign_program_under_its_sysroot() {
    let build = Build::new([("main.c", "int main() {}")]);
    build.step("aarch64-linux-gnu-gcc main.c -o app");
    let done = build.linklens("ldd -r --sysroot /usr/aarch64-linux-gnu app");
    let expected =
        "\tlibc.so.6 => /usr/aarch64-linux-gnu/lib/libc.so.6\n\t/usr/aarch64-linux-gnu/lib/ld-linux-aarch64.so.1\n";
    assert_eq!(done.stdout, expected);
}

#[test]
fn ship_counts_named_versions_and_no_preload() {
    let build = Build::new([
        ("q.cc", "#include <typeinfo>\nint main() { return typeid(__float128).name()[0]; }"),
        ("p.c", "void __libc_early_init(); int main() { __libc_early_init(); }"),
    ]);
    build.step("g++ q.cc -o quad && gcc p.c -o private");
    let done = build.step(&format!("LD_PRELOAD=libz.so.1 '{LINKLENS}' ldd --ship quad private"));
    let expected = ["libstdc++ from GCC 5.1", "glibc with GLIBC_PRIVATE"];
    assert!(expected.iter().all(|text| done.stdout.contains(text)) && !done.stdout.contains("libz"), "{done}");
    assert_eq!(done.stdout.matches("glibc 2.").count(), 2, "{done}");
}

#[test]
fn a_copied_folder_runs_wherever_it_is_moved() {
    let build = Build::new([
        ("b.c", "int count = 40; int b() { return 2; }"),
        ("b.map", "B_1 { global: *; };"),
        ("a.c", "extern int count; int b(); int a() { return b() + count; }"),
        (
            "main.c",
            "#include <stdio.h>\nint a(); char large[1 << 28]; int main() { printf(\"%d\", a() + large[9999]); }",
        ),
        ("other.c", "int a() { return 0; }"),
    ]);
    build.step("mkdir other && gcc -shared -fPIC other.c -o other/liba.so");
    // libb is needed by its path, and liba has no note whose header could be taken. lld leaves no spare dynamic entry.
    for flags in ["-fuse-ld=bfd", "-fuse-ld=gold", "-fuse-ld=mold", "-B/usr/lib/llvm-19/bin -fuse-ld=lld"] {
        build.step(&format!(
            "rm -rf lib moved* && mkdir lib && gcc {flags} -shared -fPIC b.c -Wl,--version-script=b.map -o lib/libb.so &&
             gcc {flags} -shared -fPIC -nostdlib -Wl,--build-id=none a.c \"$PWD/lib/libb.so\" -o lib/liba.so &&
             gcc {flags} main.c -Llib -la -Wl,-rpath,\"$PWD/lib\" -o app && gcc {flags} -no-pie main.c -Llib -la -o fixed &&
             LD_LIBRARY_PATH=lib '{LINKLENS}' ldd --ship --copy-to away app fixed && rm -r lib && mv away 'moved é'"
        ));
        let run = "cd / && for name in app fixed; do LD_LIBRARY_PATH=\"$OLDPWD/other\" \"$OLDPWD/moved é/$name\"; done";
        assert_eq!(build.step(run).stdout, "4242", "{flags}");
        assert_eq!(build.step("readelf -aW moved*/* >/dev/null").stderr, "", "{flags}");
        assert!(build.folder().join("moved é/app").metadata().unwrap().len() < 1 << 20, "{flags}");
        assert_eq!(build.step(&format!("strip moved*/* && {run}")).stdout, "4242", "{flags}");
    }
}

#[test]
fn copies_replace_only_earlier_copies() {
    let build = broken_build();
    let refusal = |arguments: &str, words: &str| {
        let before = common::contents(&build.folder());
        let done = build.linklens(&format!("ldd --ship {arguments}"));
        assert!(done.status == 2 && done.stderr.contains(words), "{done}");
        assert!(before == common::contents(&build.folder()), "{done}");
    };
    refusal("--copy-to away app", "liba.so needs libb.so, which is missing");
    refusal("--library-path lib --copy-to . app", "app is there already");
    build.write("mine/libb.so", "my own");
    refusal("--library-path lib --copy-to mine app", "libb.so is there already");
    for _ in 0..2 {
        build.step(&format!("'{LINKLENS}' ldd --ship --library-path lib --copy-to away app && away/app"));
    }
    refusal("--copy-to away away/app", "app is there already");
}

#[test]
fn a_static_program_is_copied_as_it_is() {
    let build = broken_build();
    build.write("fixed.c", "#include <stdio.h>\nint main() { printf(\"%d\", N); }");
    let copy = format!("'{LINKLENS}' ldd --ship --library-path lib --copy-to away");
    // Each build replaces the copy of the last.
    for (number, flag) in ["-static", "-static-pie", "-static"].into_iter().enumerate() {
        build.step(&format!("gcc {flag} -DN={number} fixed.c -o fixed"));
        assert!(build.step(&format!("{copy} fixed")).stdout.starts_with("Copied 1 file into away, unchanged:"));
        let report = build.step(&format!("{copy} --format json fixed app")).json();
        assert!(report["files"][0]["error"].is_null() && report["files"][0]["ship"]["copy"] == serde_json::json!([]));
        assert_eq!(build.step("cmp fixed away/fixed && away/fixed && away/app").stdout, format!("{number}0"));
        assert!(build.step(&format!("'{LINKLENS}' ldd --ship fixed")).stdout.starts_with("Copy the file alone"));
    }
    build.step("echo mine > away/fixed && gcc -c b.c");
    for (file, words) in [("fixed", "is no earlier copy"), ("b.o", "b.o is not a dynamic executable")] {
        let done = build.linklens(&format!("ldd --ship --copy-to away {file}"));
        assert!(done.status == 2 && done.stderr.contains(words), "{done}");
    }
}

#[test]
fn a_foreign_program_is_copied_from_its_sysroot() {
    let build = Build::new([("a.c", "int a() { return 0; }"), ("main.c", "int a(); int main() { return a(); }")]);
    build.step(&format!(
        "i686-linux-gnu-gcc -shared a.c -o liba.so && i686-linux-gnu-gcc main.c ./liba.so -o app &&
         '{LINKLENS}' ldd --ship --sysroot /usr/i686-linux-gnu --copy-to away app"
    ));
    let done = build.step("readelf -aW away/app");
    assert!(done.stdout.contains("[liba.so]") && done.stdout.contains("[$ORIGIN]") && done.stderr.is_empty(), "{done}");
}

#[test]
fn ship_names_the_level_of_the_processor() {
    let code =
        "double f(double a, double b) { return a * b + a; }\nint main(int n, char **v) { return __builtin_ctz(n); }";
    let chosen = format!("__attribute__((target_clones(\"avx\", \"default\"))) {code}");
    let build = Build::new([("a.c", code), ("chosen.c", &chosen)]);
    for (arguments, expected) in [
        ("a.c", "any processor will do"),
        ("a.c -march=haswell", "x86-64-v3, probably"),
        ("a.c -Wl,-z,x86-64-v2", "is marked for a processor"),
        ("chosen.c", "any processor will do\nCode for up to x86-64-v3 in ./a.out"),
    ] {
        let done = build.step(&format!("gcc -O2 {arguments} && '{LINKLENS}' ldd --ship a.out"));
        assert!(done.stdout.contains(expected), "{done}");
    }
}

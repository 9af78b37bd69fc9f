//! Holds `linklens nm` to GNU nm's bytes and exit status, and tests what it adds.

mod common;

use common::{Build, LINKLENS, stride, words};

const SAMPLE: &str = r#"
#include <stdio.h>
int shared_count;
int start = 3;
static int own = 1;
const int limit = 1;
__thread int per_thread = 2;
extern int elsewhere;
extern int optional(void) __attribute__((weak));
__attribute__((weak)) int fallback(void) { return own++; }
static int next(void) { static int count; return count++; }
int a_function_with_a_long_name(void) { puts("x"); return next() + elsewhere + optional(); }
"#;

const SHAPES: &str = "
#include <string>
namespace geo {
struct Square { virtual double area() const; double side; static int made; };
int Square::made;
double Square::area() const
{ return side * side; }
std::string title(int sides) { static int calls; return std::string(sides + ++calls, 'x'); }
}
";

const GEO: &str = "
module geo
  real :: scale = 1
contains
  real function area(r)
    area = scale * r * r
  end function
end module
subroutine solve(x)
  call dgesv(x)
end subroutine
";

/// Each flag alone, and those that act on one another together.
const FLAGS: &str = ", -a, -A, -B, -C, -f sysv, -f posix, -f just-symbols, -g, -j, -l, -n, -p, -P, -r, -s, -S, -t d, \
    -t o -S, -u, -W, --size-sort, --defined-only, --without-symbol-versions, --with-symbol-versions --quiet, -nr, \
    -aS --size-sort, -r --size-sort -P, -APtd, -CAfsysv -a, -Csgj, -uCfs, -gW, -pr, -n --size-sort, --size-sort -n, \
    -P -B, -u --defined-only, --defined-only -u, --demangle --no-demangle, --extern --numeric, --ifunc-chars=Ij";

fn same_as(peer: &str, build: &Build, arguments: &str) {
    let run = |program: &str, first: &[&str]| {
        let output = build.command(program).env("LC_ALL", "C").args(first).args(words(arguments)).output();
        output.unwrap_or_else(|error| panic!("cannot run {program}; run scripts/test: {error}"))
    };
    let (theirs, ours) = (run(peer, &[]), run(LINKLENS, &["nm"]));
    if theirs.stdout != ours.stdout {
        let [theirs, ours] = [&theirs, &ours].map(|output| String::from_utf8_lossy(&output.stdout));
        let difference = theirs.lines().chain(["the end"]).zip(ours.lines().chain(["the end"])).find(|(a, b)| a != b);
        panic!("nm {arguments}: theirs, then ours: {difference:#?}");
    }
    assert_eq!(theirs.status.code(), ours.status.code(), "nm {arguments}");
}

fn same_over_all_flags(peer: &str, build: &Build, files: &str) {
    FLAGS.split(',').for_each(|flags| same_as(peer, build, &format!("{flags} {files}")));
}

fn same_on_installed(flags: &str, names: &[&str]) {
    let build = Build::empty();
    let paths: Vec<_> = names.iter().map(|name| build.step(&format!("gcc -print-file-name={name}")).stdout).collect();
    assert!(paths.iter().all(|path| path.starts_with('/')), "one of {names:?} is missing; run scripts/test");
    // With one plugin named, nm does not offer every member to each that is installed.
    let plugin = build.step("gcc -print-file-name=liblto_plugin.so").stdout;
    for more in FLAGS.split(',').step_by(stride(4)) {
        same_as("nm", &build, &format!("{more} --plugin {plugin} {flags} {}", paths.concat()));
    }
}

#[test]
fn libc_archive() {
    same_on_installed("", &["libc.a"]);
}

#[test]
fn runtime_archives() {
    same_on_installed("", &["libstdc++.a", "libgfortran.a"]);
}

#[test]
fn shared_runtimes() {
    same_on_installed("-D", &["libstdc++.so.6", "libgfortran.so.5"]);
    same_as("nm", &Build::empty(), "-DS /bin/ls");
}

#[test]
fn objects_archives_and_programs() {
    let build = Build::new([("a.c", SAMPLE), ("s.cc", SHAPES), ("geo.f90", GEO), ("note.txt", "hello\n")]);
    build.write("v.c", "void old(void) {} __asm__(\".symver old, api@V1\"); char big[1 << 20];");
    build.step(
        "gcc -c -fcommon -mcmodel=medium a.c v.c && g++ -c s.cc && gfortran -c geo.f90 &&
         i686-linux-gnu-gcc -c a.c -o narrow.o && gcc -c -xc /dev/null -o empty.o && strip empty.o &&
         ar rc 'lib é.a' a.o note.txt empty.o narrow.o && mkdir sub && ar rcT sub/thin.a s.o v.o &&
         ar rc inner.a a.o geo.o && ar rcT sub/merged.a v.o inner.a &&
         gcc -shared -fPIC a.c -o a.so && echo 'int main() {}' | gcc -xc - -o a.out",
    );
    same_over_all_flags("nm", &build, "a.o geo.o 'lib é.a' sub/thin.a sub/merged.a a.so a.out");
    same_over_all_flags("nm", &build, "s.o");
    build.write("flags", "-n 'lib é.a'\r\n--print-size\r\n");
    for arguments in ["", "@flags", "-D a.o", "nothing note.txt sub a.o", "-Z a.o", "-f x a.o", "--size-sort -u a.o"] {
        same_as("nm", &build, arguments);
    }
    assert_eq!(build.linklens("nm -U a.o").stdout, build.step("nm --defined-only a.o").stdout);
}

#[test]
fn source_lines() {
    let build = Build::new([("a.c", SAMPLE), ("s.cc", SHAPES), ("geo.f90", GEO)]);
    for flags in ["-g", "-gdwarf-4 -O2 -gz"] {
        build.step(&format!("gcc -c -fPIC {flags} a.c s.cc geo.f90 && g++ -shared s.o geo.o -o both.so"));
        same_as("nm", &build, "-l a.o s.o geo.o both.so");
        build.step("objcopy --only-keep-debug both.so apart && objcopy -S --add-gnu-debuglink=apart both.so bare.so");
        same_as("nm", &build, "-lDC both.so bare.so");
    }
    build.write("d.c", "extern int a, b;\nint *both[] = {&a, &b};\n__thread int first = 1;\n__thread int second;\n");
    build.step("gcc -g -c -fPIC d.c && gcc -shared d.o -o d.so");
    same_as("nm", &build, "-l d.o d.so");
    assert!(build.linklens("nm -l a.o").stdout.contains("a.c:4\n"));
}

#[test]
fn another_machine_as_its_own_nm_shows_it() {
    let build = Build::new([("a.c", SAMPLE)]);
    build.step("aarch64-linux-gnu-gcc -c a.c && aarch64-linux-gnu-gcc -shared -fPIC a.c -o a.so");
    for flags in ["", "-aS", "--special-syms -n", "-D", "-f sysv"] {
        same_as("aarch64-linux-gnu-nm", &build, &format!("{flags} a.o a.so"));
    }
}

#[test]
fn lto_objects_show_their_real_symbols() {
    let build = Build::new([("a.c", SAMPLE), ("s.cc", SHAPES)]);
    build.step("gcc -c -flto -fcommon a.c && g++ -c -flto -ffat-lto-objects s.cc && clang-19 -c -flto a.c -o bit.o");
    for flags in ["", "-p", "-S", "-P", "-C -f sysv", "-u"] {
        same_as("gcc-nm", &build, &format!("{flags} a.o s.o"));
    }
    let bitcode = build.linklens("nm bit.o").stdout;
    assert!(["T a_function_with", "D start", "U elsewhere"].iter().all(|line| bitcode.contains(line)), "{bitcode}");
    build.step("clang-19 -c -flto -ffat-lto-objects a.c -o fat.o");
    assert_eq!(build.linklens("nm fat.o").stdout, bitcode);
}

#[test]
fn explains_and_gives_json() {
    let build = Build::new([("a.c", SAMPLE), ("s.cc", SHAPES), ("geo.f90", GEO)]);
    build.step("gcc -c a.c s.cc geo.f90 && flang-new-19 -c geo.f90 -o flang.o && ar rc all.a s.o geo.o");
    let table = build.linklens("nm --explain a.o s.o geo.o flang.o").stdout;
    for cells in [
        ["function", "Fortran (gfortran", "geo::area ", "none: needs bind(c)  __geo_MOD_area"],
        ["variable", "Fortran (", "geo::scale ", " _QMgeoEscale"],
        ["needed symbol", "Fortran", " dgesv ", " dgesv_"],
        ["function", "C++ (g++", "geo::Square::area() const", "needs extern \"C\""],
        ["local function", "C (gcc", " next ", "private"],
    ] {
        assert!(table.lines().any(|row| cells.iter().all(|cell| row.contains(cell))), "{cells:?}\n{table}");
    }
    assert!(build.linklens("nm --demangle=fortran all.a").stdout.contains("T geo::area\n"));

    let report = build.linklens("nm --format json -g all.a nothing").json();
    assert_eq!(report["schema"], 1);
    assert_eq!(report["files"][1]["member"], "geo.o");
    assert_eq!(report["files"][1]["symbols"][0]["display"], "geo::area");
    assert_eq!(report["files"][2]["error"], "No such file");
}

#[test]
fn damage_is_reported_and_the_rest_is_listed() {
    let build = Build::new([("a.c", SAMPLE)]);
    build.step(
        "gcc -c -g a.c && head -c 300 a.o > cut.o && ar rcS l.a cut.o a.o && head -c -99 l.a > cut.a && mkfifo pipe",
    );
    let done = build.linklens("nm l.a cut.a pipe");
    assert!(done.status == 2 && done.stdout.contains("D start"), "{done}");
    assert!(["l.a(cut.o): is damaged", "cut.a(a.o)", "pipe"].iter().all(|name| done.stderr.contains(name)), "{done}");

    let whole = std::fs::read(build.folder().join("a.o")).unwrap();
    for at in (0..whole.len()).step_by(3) {
        let mut data = whole.clone();
        data[at] ^= 0xa5;
        build.write(format!("damaged/{at}.o"), data);
    }
    for flags in ["-al --size-sort", "-l --format json"] {
        let done = build.shell(&format!("'{LINKLENS}' nm {flags} damaged/* a.o"));
        assert!(
            !done.stderr.contains("panicked") && done.stdout.rsplit("a.o").next().unwrap().contains("start"),
            "{done}"
        );
    }
}

#[test]
fn stands_in_through_a_link_and_ends_quietly_on_a_closed_pipe() {
    let build = Build::empty();
    let done = build.step(&format!("ln -s '{LINKLENS}' nm; ./nm --quiet $(gcc -print-file-name=libc.a) | head -2"));
    assert!(done.stdout.ends_with(".o:\n") && done.stderr.is_empty(), "{done}");
}

#[test]
fn cs_statics_in_a_fortran_program_are_not_called_fortran() {
    let build = Build::new([
        ("p.f90", "call solve()\nend\nsubroutine solve()\nend\n"),
        ("c.c", "int next(void) { static int count; return count++; }"),
    ]);
    build.step("gfortran p.f90 c.c -o app");
    let report = build.linklens("nm --format json app").json();
    let symbols = report["files"][0]["symbols"].as_array().unwrap();
    let language = |name| symbols.iter().find(|symbol| symbol["name"] == name).unwrap()["language"].as_str();
    assert_eq!([language("solve_"), language("count.0")], [Some("Fortran"), None]);
}

#[test]
fn the_entries_of_the_plt() {
    let build = Build::new([("a.c", SAMPLE)]);
    for (peer, compiler) in [
        ("nm", "gcc"),
        ("nm", "gcc -fcf-protection -Wl,-z,ibtplt"),
        ("nm", "gcc -fuse-ld=gold"),
        ("nm", "i686-linux-gnu-gcc"),
        ("aarch64-linux-gnu-nm", "aarch64-linux-gnu-gcc"),
    ] {
        build.step(&format!("{compiler} -shared -fPIC a.c -o a.so && {compiler} -c a.c"));
        for flags in ["", "-DS", "-n", "-f sysv", "-u"] {
            same_as(peer, &build, &format!("--synthetic {flags} a.so a.o"));
        }
    }
    same_as("nm", &build, "--synthetic -DC /lib/x86_64-linux-gnu/libc.so.6 /lib/x86_64-linux-gnu/libstdc++.so.6");
}

#[test]
fn names_beyond_ascii() {
    let build = Build::new([("a.c", r#"int é, 漢字, a😀; asm(".globl \"x\xff\xc3y\x01\"\n\"x\xff\xc3y\x01\":");"#)]);
    build.step("gcc -c a.c");
    for how in ["default", "locale", "invalid", "x", "hex -f sysv", "q"] {
        same_as("nm", &build, &format!("--unicode={how} a.o"));
    }
    let escaped = build.linklens("nm -j --unicode=escape a.o").stdout;
    assert!(escaped.starts_with("a\\u01f600\n") && escaped.ends_with("\\u00e9\n\\u6f22\\u5b57\n"), "{escaped}");
}

#[test]
fn explain_keeps_its_columns_past_a_long_name() {
    let build = Build::new([("s.cc", SHAPES)]);
    build.step("g++ -c s.cc");
    let table = build.linklens("nm --explain s.o").stdout;
    let column = table.lines().find_map(|line| line.find("FROM C"));
    assert!(table.contains("basic_string<char"), "{table}");
    assert!(table.lines().filter_map(|line| line.find("none: ")).all(|at| Some(at) == column), "{table}");
}

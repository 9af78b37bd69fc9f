//! A driver in the manner of PGI's and NVHPC's: it refuses `-###`, takes `-Bstatic`, and starts the
//! linker itself.

use super::*;

const DRIVER: &str = r#"
for word; do
    case $word in
        '-###') echo "pgcc-Error-Unknown switch: $word" >&2; exit 1;;
        -c) exec gcc "$@";;
    esac
done
find() { gcc -print-file-name=$1; }
$LINKER -dynamic-linker /lib64/ld-linux-x86-64.so.2 $(find crt1.o) $(find crti.o) "$@" -Bdynamic \
    -L$(dirname $(find libc.so)) -lc $(find crtn.o)"#;

fn vendor_build(linker: &str) -> Build {
    let build = Build::new([
        ("main.c", "int high(void); int main(void) { return high(); }"),
        ("high.c", "int low(void); int high(void) { return low(); }"),
        ("low.c", "int low(void) { return 0; }"),
    ]);
    script(&build, "pgcc", &DRIVER.replace("$LINKER", linker));
    build.step("gcc -c *.c && ar rcs liblow.a low.o && ar rcs libhigh.a high.o && gcc -shared low.o -o liblow.so");
    build
}

#[test]
fn its_link_is_diagnosed_and_the_fix_keeps_a_library_static() {
    let build = vendor_build("/usr/bin/ld");
    let done = build.linklens("link --fix --format json -- ./pgcc main.o -L. -Bstatic -llow -Bdynamic -lhigh -o app");
    assert_eq!((done.status, causes(&done.json())), (0, vec!["library-order"]), "{done}");
    assert!(!build.step("./app && readelf -d app").stdout.contains("liblow"));
}

#[test]
fn its_plan_shows_the_static_file_and_nothing_is_written() {
    let build = vendor_build("/usr/bin/ld");
    let files = common::listing(&build.folder());
    let plan = build.linklens("plan -- ./pgcc main.o -L. -lhigh -Bstatic -llow -o app");
    assert!(plan.stdout.contains("not liblow.so: the link is static here") && plan.stdout.contains("-> app"), "{plan}");
    assert_eq!(common::listing(&build.folder()), files);
}

#[test]
fn one_that_passes_over_the_question_writes_no_output_for_it() {
    let build = vendor_build("ld");
    script(
        &build,
        "wrapper",
        "for word; do shift; [ \"$word\" = '-###' ] || set -- \"$@\" \"$word\"; done\nexec gcc \"$@\"",
    );
    let done = build.linklens("why low -- ./wrapper main.o libhigh.a liblow.a -o app");
    assert!(done.stdout.contains("comes from liblow.a(low.o)") && !build.folder().join("app").exists(), "{done}");
}

#[test]
fn run_sees_its_linker_on_the_path() {
    let report =
        vendor_build("ld").linklens("run --format json -- ./pgcc main.o -L. -Bstatic -llow -lhigh -o app").json();
    assert_eq!(causes(&report), ["library-order"]);
}

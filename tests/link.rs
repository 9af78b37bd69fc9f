//! `linklens link` as a wrapper: what it passes through, what it writes, and how it ends.
//! The diagnoses themselves are tested by the cases.

mod common;

use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::Stdio;
use std::time::Duration;

use common::{Build, LINKLENS, listing, offered_fix};

const MAIN: &str = "#include <stdio.h>\nint answer(void);\nint main(void) { printf(\"%d\\n\", answer()); }\n";
const ANSWER: &str = "int answer(void) { return 42; }\n";
const MISORDERED: &str = "gcc -L. -lanswer main.o -o app";

fn library_build() -> Build {
    let build = Build::new([("main.c", MAIN), ("answer.c", ANSWER)]);
    build.step("gcc -g -c main.c answer.c && ar rcs libanswer.a answer.o && rm answer.o answer.c");
    build
}

#[test]
fn a_clean_link_prints_nothing() {
    let done = library_build().linklens("link -- gcc main.o libanswer.a -o app");
    assert_eq!((done.status, done.stdout.as_str(), done.stderr.as_str()), (0, "", ""));
}

#[test]
fn the_json_report_has_the_documented_fields() {
    let done = library_build().linklens(&format!("link --format json -- {MISORDERED}"));
    let report = done.json();
    assert_eq!((done.status, &report["schema"], &report["linked"]), (1, &1.into(), &false.into()));
    let finding = &report["findings"][0];
    assert_eq!((&finding["cause"], &finding["severity"]), (&"library-order".into(), &"error".into()));
    assert_eq!(finding["symbols"][0], serde_json::json!({"name": "answer", "display": "answer"}));
    assert_eq!(
        (&finding["evidence"][0]["file"], &finding["evidence"][0]["member"]),
        (&"./libanswer.a".into(), &"answer.o".into())
    );
    assert_eq!((&finding["evidence"][1]["source"], &finding["evidence"][1]["line"]), (&"main.c".into(), &3.into()));
    assert_eq!(offered_fix(&report).unwrap().join(" "), "gcc -L. main.o -lanswer -o app");
}

#[test]
fn a_link_is_seen_behind_the_options_of_env() {
    let build = library_build();
    for env in ["env -i PATH=/usr/bin:/bin", "env -u CPATH --", "env -S 'A=1 B=2'"] {
        let report = build.linklens(&format!("link --format json -- {env} {MISORDERED}")).json();
        assert!(offered_fix(&report).unwrap().join(" ").ends_with("gcc -L. main.o -lanswer -o app"), "{env}: {report}");
    }
    // The files of the same names in our own folder are not the link's.
    build.step("mkdir there && cp main.o libanswer.a there");
    let report = build.linklens("link --format json -- env -C there gcc main.o libanswer.a").json();
    assert!(report["unchecked"][0]["reason"].as_str().unwrap().contains("env runs it in there"), "{report}");
}

#[test]
fn the_sarif_report_names_the_rule_and_the_place() {
    let report = library_build().linklens("link --format sarif -- gcc main.o -o app").json();
    let result = &report["runs"][0]["results"][0];
    assert_eq!(result["ruleId"], report["runs"][0]["tool"]["driver"]["rules"][0]["id"]);
    assert_eq!(result["locations"][0]["physicalLocation"]["region"]["startLine"], 3);
}

#[test]
fn fix_runs_the_repaired_command_and_exits_as_it_does() {
    let build = library_build();
    assert_eq!(build.linklens(&format!("link --fix -- {MISORDERED}")).status, 0);
    assert_eq!(build.step("./app").stdout, "42\n");
}

#[test]
fn a_static_line_that_names_only_a_debian_library_is_mended() {
    let ssl = "#include <openssl/ssl.h>\nint main(void) { return !SSL_CTX_new(TLS_method()); }";
    let lapack = "void dgesv_(); int main(void) { int n = 1, p, info; double a = 2, b = 6;\n\
                  dgesv_(&n, &n, &a, &n, &p, &b, &n, &info); return b != 3; }";
    let tiff = "#include <tiffio.h>\nint main(void) { TIFF *t = TIFFOpen(\"x.tif\", \"w\");\n\
                return !t || !TIFFSetField(t, TIFFTAG_COMPRESSION, COMPRESSION_LERC); }";
    for (source, library) in [(ssl, "ssl"), (lapack, "lapack"), (tiff, "tiff")] {
        let build = Build::new([("main.c", source)]);
        let done = build.linklens(&format!("link --fix -- gcc -static main.c -l{library} -o app"));
        assert!(done.succeeded() && done.stderr.contains("error[missing-library]"), "{done}");
        build.step("./app");
    }
}

#[test]
fn what_is_no_failed_link_gets_the_tools_own_message_and_status() {
    let build = Build::new([("broken.c", "int main(void) { return x; }"), ("main.c", MAIN)]);
    for line in [
        "gcc broken.c -o app",
        "gcc -c broken.c",
        "gcc -c main.c",
        "gcc --version",
        "gcc",
        "gcc absent.c",
        "gcc -Wbogus main.c",
    ] {
        let (plain, wrapped) = (build.shell(line), build.linklens(&format!("link -- {line}")));
        assert_eq!(
            (wrapped.status, &wrapped.stdout, &wrapped.stderr),
            (plain.status, &plain.stdout, &plain.stderr),
            "{line}"
        );
    }
}

#[test]
fn a_missing_driver_ends_as_in_a_shell() {
    let done = Build::empty().linklens("link -- no-such-cc main.o");
    assert_eq!((done.status, done.stderr.as_str()), (127, "linklens: no-such-cc: command not found\n"));
}

#[test]
fn compiler_warnings_are_kept_beside_the_diagnosis() {
    let build =
        Build::new([("main.c", "int absent_function(void);\nint main(void) { int idle; return absent_function(); }")]);
    let done = build.linklens("link -- gcc -Wall main.c");
    assert!(done.stderr.contains("unused variable") && done.stderr.contains("error[undefined]"), "{done}");
    assert!(!done.stderr.contains("ld returned"), "{done}");
    assert!(build.linklens("link --show-linker -- gcc main.c").stderr.contains("ld returned"));
}

#[test]
fn a_failure_with_no_rule_shows_the_linkers_words() {
    let done = library_build().linklens("link -- gcc main.o libanswer.a -Wl,--hash-style=none");
    assert!(done.stderr.contains("error[unexplained]") && done.stderr.contains("invalid hash style"), "{done}");
}

#[test]
fn an_allowed_cause_leaves_the_linkers_own_message() {
    let done = library_build().linklens(&format!("link --allow Library_Order -- {MISORDERED}"));
    assert!(
        done.status == 1 && !done.stderr.contains("error[") && done.stderr.contains("undefined reference"),
        "{done}"
    );
}

#[test]
fn hostile_names_stay_text_in_the_report_and_in_the_fix() {
    let build = library_build();
    let name = "a \u{1b}[31m'$(touch pwned)\n.o";
    std::fs::rename(build.folder().join("main.o"), build.folder().join(name)).unwrap();
    let done = build.run(&[LINKLENS, "link", "--", "gcc", "-L.", "-lanswer", name, "-o", "app"]);
    assert!(!done.stderr.contains('\u{1b}'), "{done}");
    assert!(build.run(&["bash", "-c", done.stderr.lines().last().unwrap()]).succeeded());
    assert_eq!(build.step("test ! -e pwned && ./app").stdout, "42\n");
}

#[test]
fn colour_is_for_terminals_only() {
    let build = library_build();
    let on_terminal = build
        .shell(&format!("env -u NO_COLOR -u CI TERM=xterm script -qec '{LINKLENS} link -- {MISORDERED}' /dev/null"));
    assert!(on_terminal.stdout.contains("\u{1b}["), "{on_terminal}");
    assert!(!build.linklens(&format!("link -- {MISORDERED}")).stderr.contains('\u{1b}'));
}

#[test]
fn an_interrupt_leaves_no_scratch_files() {
    let build = library_build();
    // A driver that hangs in the trial link, so that the interrupt comes while scratch files exist.
    build.write("gcc", "#!/bin/sh\ncase \"$*\" in *'###'*) ;; *linklens-*) touch \"$TMPDIR/busy\"; exec sleep 100;; esac\nexec /usr/bin/gcc \"$@\"\n");
    build.step("chmod +x gcc");
    let mut command = build.command("env");
    command.args(["--default-signal=INT", LINKLENS, "link", "--", "./gcc", "-L.", "-lanswer", "main.o"]);
    let mut child = command.stderr(Stdio::null()).process_group(0).spawn().unwrap();
    while !listing(&build.tmpdir()).iter().any(|path| path.ends_with("busy")) {
        assert!(child.try_wait().unwrap().is_none(), "linklens ended before its trial link");
        std::thread::sleep(Duration::from_millis(20));
    }
    build.step(&format!("kill -INT {}", child.id()));
    assert_eq!(child.wait().unwrap().signal(), Some(2));
    assert_eq!(listing(&build.tmpdir()), [].into());
}

#[test]
fn damaged_inputs_never_crash_the_diagnosis() {
    let build = library_build();
    build.write("shared.c", ANSWER);
    build.step("gcc -shared -fPIC shared.c -o libshared.so && rm shared.c");
    let mut random = common::Random::default();
    for round in 0..45 {
        let file = ["main.o", "libanswer.a", "libshared.so"][round % 3];
        let original = std::fs::read(build.folder().join(file)).unwrap();
        let mut damaged = original.clone();
        (0..12).for_each(|_| damaged[random.below(original.len())] = random.below(256) as u8);
        damaged.truncate(if round % 5 == 0 { random.below(original.len()) } else { original.len() });
        build.write(file, damaged);
        let done = build.linklens("link --format json -- gcc -L. -lanswer -lshared main.o -o app");
        assert!(!done.stderr.contains("panicked") && done.json()["schema"] == 1, "round {round}\n{done}");
        build.write(file, original);
    }
}

#[test]
fn every_cause_is_explained_and_in_the_manual() {
    let build = Build::empty();
    assert_eq!(
        build.linklens("explain --all").stdout,
        include_str!("../docs/causes.md"),
        "run `cargo run -- explain --all > docs/causes.md`"
    );
    assert!(build.linklens("explain extern-c").stdout.contains("extern \"C\""));
    let unknown = build.linklens("explain library-ordre");
    assert!(unknown.status == 2 && unknown.stderr.contains("`library-order`"), "{unknown}");
}

#[test]
fn the_examples_are_mended() {
    for example in ["mixed", "c-only"] {
        let build = Build::empty();
        let folder = std::path::Path::new(LINKLENS).parent().unwrap().display();
        let done = build.step(&format!(
            "cp {}/examples/{example}/* . && PATH='{folder}':$PATH sh build.sh --fix",
            env!("CARGO_MANIFEST_DIR")
        ));
        assert!(done.stderr.contains("error[library-order]"), "{done}");
    }
}

#[test]
fn on_a_terminal_the_compiler_keeps_its_colour_and_speaks_at_once() {
    let build = Build::new([
        ("main.c", "double sqrt(double); int main(int n) { int idle; return sqrt(n); }"),
        // It goes on only once its first words have reached the terminal.
        (
            "slow/gcc",
            "#!/bin/sh\n[ ! -t 2 ] || { echo early >&2; until grep -q early screen; do sleep .02; done; }\nexec gcc \"$@\"\n",
        ),
    ]);
    let command = format!("TERM=xterm script -fqec \"'{}' slow/gcc -Wunused main.c\" screen", common::LINKLENS);
    let done = build.shell(&format!("chmod +x slow/gcc; unset NO_COLOR GCC_COLORS; {command}"));
    assert_eq!((done.status, done.stdout.matches("\x1b[Kwarning: ").count()), (1, 1), "{done}");
    assert!(done.stdout.contains("main.c -lm") && !done.stdout.contains("\r\r"), "{done}");
}

//! Files that are damaged, or built to waste time and memory. Each must get an answer or a refusal
//! within 10 s of processor time and 2 GiB, and a wrapped link must keep its own result.

mod common;

use std::fs;

use common::{Build, Finished, LINKLENS, Random, words};

/// The kernel enforces the caps, so a busy machine does not change the verdict.
fn capped(build: &Build, arguments: &str) -> Finished {
    let start = ["prlimit", "--cpu=10", "--data=2147483648", LINKLENS].map(String::from);
    let done = build.run(&[start.as_slice(), &words(arguments)].concat());
    assert!(done.status <= 2 && !done.stderr.contains("panicked") && !done.stderr.contains("crashed"), "{done}");
    done
}

fn with_main() -> Build {
    let build = Build::new([("main.c", "int f(int); int main(void) { return f(1); }")]);
    build.step("gcc -g -c main.c");
    build
}

#[test]
fn cut_and_damaged_files_get_an_answer_from_each_reader() {
    let build = with_main();
    build.write("f.c", "struct s { int i; } v; int f(int x) { return x + v.i; }");
    build.step("gcc -g -fPIC -c f.c && ar rcs libf.a f.o && gcc -shared f.o -o libf.so");
    let mut random = Random::default();
    for name in ["f.o", "libf.a", "libf.so"] {
        let whole = fs::read(build.folder().join(name)).unwrap();
        for round in 0..8 {
            let mut bytes = whole.clone();
            match round % 2 {
                0 => bytes.truncate(random.below(whole.len())),
                _ => (0..40).for_each(|_| bytes[random.below(whole.len())] = random.below(256) as u8),
            }
            let file = format!("./bad-{name}");
            build.write(&file, bytes);
            for reader in ["nm -lC", "ldd -r", "check main.o", "find f", "why f -- gcc main.o"] {
                capped(&build, &format!("{reader} {file}"));
            }
            let plain = build.shell(&format!("gcc main.o {file}"));
            assert_eq!(capped(&build, &format!("link -- gcc main.o {file}")).status, plain.status);
        }
    }
}

#[test]
fn linker_scripts_that_name_each_other_are_refused() {
    let build = with_main();
    build.write("libself.so", "INPUT(-lself -lself)");
    build.write("libping.so", "GROUP(libpong.so libpong.so)");
    build.write("libpong.so", "INCLUDE libping.so");
    // No circle, but each level doubles the work.
    (0..15).for_each(|level| {
        build.write(format!("lib{level}.so"), format!("INPUT({})", format!("-l{} ", level + 1).repeat(8)))
    });
    build.write("lib15.so", "INPUT(-lm)");
    build.write("libdeep.so", "GROUP(".to_owned() + &"AS_NEEDED(".repeat(500_000));
    for library in ["self", "ping", "0", "deep"] {
        for question in ["plan", "why f", "graph"] {
            let done = capped(&build, &format!("{question} -- gcc main.o -L. -l{library}"));
            assert!((done.stderr.clone() + &done.stdout).contains("linker script"), "{done}");
        }
    }
}

#[test]
fn response_files_that_name_each_other_are_refused() {
    let build = with_main();
    build.write("ping", "main.o @pong @pong");
    build.write("pong", "@ping @ping");
    for command in ["plan -- gcc @ping", "plan -- gcc main.o -Wl,@ping", "nm @ping", "filt @ping"] {
        let done = capped(&build, command);
        assert!(!done.succeeded() && done.stderr.contains("name itself"), "{done}");
    }
    let wrapped = capped(&build, "link -- gcc @ping");
    assert_eq!((wrapped.status, wrapped.stderr), (1, build.shell("gcc @ping").stderr));
}

/// Each type is a pair of the one before, so the text doubles with every few bytes.
fn doubling_symbol() -> String {
    let digit = |number: u32| char::from_digit(number, 36).unwrap().to_ascii_uppercase();
    let pairs = (0..35).map(|last| format!("S_IS{0}_S{0}_E", digit(last)));
    format!("_Z1f1PIiiE{}", pairs.collect::<String>())
}

#[test]
fn symbols_that_expand_without_end_stay_as_they_are() {
    let build = with_main();
    for symbol in [doubling_symbol(), format!("_Z1f{}i", "P".repeat(100_000)), "_Z1fIT_EvT_".into(), "_RNvB_1a".into()]
    {
        assert_eq!(
            capped(&build, &format!("filt {symbol}")).stdout.len().min(1 << 20),
            symbol.len() + 1,
            "{symbol:.80}"
        );
    }
    // One such name is cheap to refuse. So must many be.
    let names: Vec<_> =
        (0..3000).map(|number| doubling_symbol().replacen("1f", &format!("5f{number:04}"), 1)).collect();
    build.write("many.s", format!(".data\n{}", names.iter().map(|name| format!(".quad {name}\n")).collect::<String>()));
    build.step("as --noexecstack many.s -o many.o");
    assert!(capped(&build, "nm -C many.o").stdout.contains(&names[2999]));
    assert!(!capped(&build, "why g -- gcc main.o many.o").succeeded());
    let report = capped(&build, "link --format json -- gcc main.o many.o -Wl,--no-demangle").json();
    assert_eq!(report["findings"][0]["cause"], "undefined");
}

#[test]
fn what_is_no_regular_file_is_refused_without_waiting() {
    let build = with_main();
    build.step("mkfifo pipe.o && ln -s loop.o loop.o");
    for file in ["pipe.o", "loop.o", "/dev/zero"] {
        for reader in ["nm", "ldd", "check", "check main.o --config", "check main.o --compile-commands"] {
            let done = capped(&build, &format!("{reader} {file}"));
            assert!(!done.succeeded() && (done.stderr.clone() + &done.stdout).contains(file), "{done}");
        }
    }
}

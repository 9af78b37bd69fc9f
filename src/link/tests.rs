//! The replay against the real GNU ld: the same verdict, and the same members in the same order.

use std::fmt::Write;
use std::path::Path;
use std::process::Command as Process;

use bstr::ByteSlice;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rayon::prelude::*;

use super::faults::unresolved;
use super::files::Files;
use super::resolve::{Assumptions, Resolution};
use super::workbench::Workbench;
use crate::binary::store::Store;
use crate::testing::{command, seeded};

#[derive(Debug, PartialEq, Eq)]
struct Verdict {
    links: bool,
    /// `archive(member)`, in the order in which they were taken.
    members: Vec<String>,
}

fn shell(folder: &Path, script: &str) -> bool {
    let done =
        Process::new("sh").args(["-c", script]).current_dir(folder).env_remove("LD_LIBRARY_PATH").output().unwrap();
    assert_ne!(done.status.code(), Some(127), "a tool is missing; scripts/test installs it: {}", done.stderr.as_bstr());
    done.status.success()
}

fn file_name(path: &str) -> String {
    path.rsplit('/').next().unwrap().to_owned()
}

/// The map is written even if the link fails, once all inputs have been read.
fn by_linker(folder: &Path, line: &str, map_option: &str) -> Verdict {
    let links = shell(folder, &format!("{line} {map_option}=link.map -o linked"));
    let map = std::fs::read_to_string(folder.join("link.map")).unwrap();
    let listed = map.split_once("Archive member included").map_or("", |(_, rest)| rest.split("\n\n").nth(1).unwrap());
    let members =
        listed.lines().filter_map(|line| line.split(' ').next()).filter(|word| word.contains(".a(")).map(file_name);
    Verdict { links, members: members.collect() }
}

fn by_replay(line: &str) -> Verdict {
    let store = Store::default();
    let files = Files::new(&store);
    let (line, inputs) = Workbench::new(&files).unwrap().locate(&command(line)).unwrap();
    let link = Resolution::new(&line, &inputs, &files, Assumptions::default());
    let members = link
        .units
        .iter()
        .filter_map(|unit| Some(file_name(&format!("{}({})", unit.path.display(), unit.member?.as_bstr()))));
    let links =
        inputs.problems.is_empty() && link.duplicates.is_empty() && unresolved(&line, &inputs, &link).is_empty();
    Verdict { links, members: members.collect() }
}

fn assert_agrees_on_program(source: &str, compile: &str, link: &str, fewest_members: usize) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("main.c"), source).unwrap();
    assert!(
        shell(folder.path(), &format!("{compile} -c main.c")),
        "cannot compile; scripts/test installs what is needed"
    );
    let line = link.replace("main.o", &folder.path().join("main.o").to_string_lossy());
    let real = by_linker(folder.path(), &line, "-Wl,-Map");
    assert!(real.members.len() >= fewest_members, "{real:?}");
    let replayed = by_replay(&line);
    let first_difference = replayed.members.iter().zip(&real.members).find(|(ours, theirs)| ours != theirs);
    assert_eq!(
        (replayed.links, replayed.members.len(), first_difference),
        (real.links, real.members.len(), None),
        "{link}"
    );
}

#[test]
fn agrees_with_the_map_of_a_static_glibc_program() {
    let source = "#include <math.h>\n#include <stdio.h>\n#include <pthread.h>\n\
                  int main(int n) { pthread_t t; return pthread_create(&t, 0, 0, 0) + printf(\"%f\", cos(n)); }";
    for driver in ["gcc", "aarch64-linux-gnu-gcc", "i686-linux-gnu-gcc"] {
        assert_agrees_on_program(source, driver, &format!("{driver} -static main.o -lm"), 300);
    }
}

#[test]
fn agrees_with_the_map_of_llvm_in_the_right_order_and_the_wrong_one() {
    let case: toml::Table = include_str!("../../tests/cases/order-llvm-shuffled.toml").parse().unwrap();
    for key in ["fix", "link"] {
        let line = case[key].as_str().unwrap().trim_end_matches(" -o app");
        assert_agrees_on_program(
            case["files"]["main.c"].as_str().unwrap(),
            "gcc -I/usr/lib/llvm-19/include",
            line,
            200,
        );
    }
}

const SYMBOLS: usize = 7;

#[derive(Clone, Copy, Debug)]
enum Mention {
    Defines,
    DefinesWeakly,
    DefinesInComdat,
    Common,
    Uses,
    UsesWeakly,
    /// In a section of its own, which `--gc-sections` drops.
    UsesInDeadCode,
    /// Listed as undefined, with no relocation against it.
    OnlyNames,
}

type Object = Vec<(usize, Mention)>;

fn object() -> impl Strategy<Value = Object> {
    use Mention::*;
    let mention = prop_oneof![
        6 => Just(Defines), 2 => Just(DefinesWeakly), 1 => Just(DefinesInComdat), 1 => Just(Common),
        5 => Just(Uses), 1 => Just(UsesWeakly), 1 => Just(UsesInDeadCode), 1 => Just(OnlyNames),
    ];
    prop::collection::btree_map(0..SYMBOLS, mention, 1..4).prop_map(|mentions| mentions.into_iter().collect())
}

/// Every definition of an object keeps all of its uses alive, by way of the section `.data.uses`.
fn assembly(object: &Object, is_main: bool) -> String {
    let mut text = String::from(".section .data.uses,\"aw\"\n.Luses: .quad 0\n");
    if is_main {
        text += ".globl _start\n_start:\n";
    }
    for &(number, mention) in object {
        let name = format!("s{number}");
        let body = format!(".type {name},@object\n.size {name},8\n{name}: .quad .Luses");
        _ = match mention {
            Mention::Defines => writeln!(text, ".section .data.{name},\"aw\"\n.globl {name}\n{body}"),
            Mention::DefinesWeakly => writeln!(text, ".section .data.{name},\"aw\"\n.weak {name}\n{body}"),
            Mention::DefinesInComdat => {
                writeln!(text, ".section .data.{name},\"awG\",@progbits,{name},comdat\n.globl {name}\n{body}")
            }
            Mention::Common => writeln!(text, ".comm {name},8"),
            Mention::Uses => writeln!(text, ".section .data.uses\n.quad {name}"),
            Mention::UsesWeakly => writeln!(text, ".section .data.uses\n.weak {name}\n.quad {name}"),
            Mention::UsesInDeadCode => writeln!(text, ".section .data.dead,\"aw\"\n.quad {name}"),
            Mention::OnlyNames => writeln!(text, ".globl {name}"),
        };
    }
    text
}

#[derive(Clone, Debug)]
struct Build {
    main: Vec<usize>,
    archives: Vec<Vec<Object>>,
    shared: Object,
    line: Vec<String>,
}

fn build() -> impl Strategy<Value = Build> {
    let library = || prop_oneof![4 => "-l[0-2]", 1 => "-l:lib[0-2]\\.a", 1 => Just("-lshared".to_owned()), 1 => Just("-lscript".to_owned())];
    let libraries = || prop::collection::vec(library(), 1..4).prop_map(|libraries| libraries.join(" "));
    let piece = prop_oneof![
        8 => library(),
        3 => libraries().prop_map(|inner| format!("--start-group {inner} --end-group")),
        1 => "--whole-archive -l[0-2] --no-whole-archive",
        2 => libraries().prop_map(|inner| format!("--push-state --as-needed {inner} --pop-state")),
        1 => "-Bstatic -lshared -Bdynamic",
        2 => "-u s[0-6]|--wrap=s[0-6] --defsym=__wrap_s0=0|--gc-sections",
    ];
    let archives = prop::collection::vec(prop::collection::vec(object(), 1..5), 3);
    let pieces = prop::collection::vec(piece, 1..7);
    (prop::collection::vec(0..SYMBOLS, 1..3), archives, object(), pieces, 0..8usize).prop_map(
        |(main, archives, mut shared, mut line, place)| {
            line.insert(usize::from(place == 0), "main.o".into());
            shared.retain(|(_, mention)| !matches!(mention, Mention::Common | Mention::OnlyNames));
            Build { main, archives, shared, line }
        },
    )
}

fn make(build: &Build, folder: &Path) {
    let mut script = String::new();
    let mut assemble = |name: &str, object: &Object| {
        std::fs::write(folder.join(format!("{name}.s")), assembly(object, name == "main")).unwrap();
        _ = write!(script, "as {name}.s -o {name}.o && ");
    };
    assemble("main", &build.main.iter().map(|&number| (number, Mention::Uses)).collect());
    assemble("shared", &build.shared);
    for (archive, members) in build.archives.iter().enumerate() {
        members.iter().enumerate().for_each(|(member, object)| assemble(&format!("m{archive}{member}"), object));
    }
    script += "ar rcs lib0.a m0?.o && ar rcs lib1.a m1?.o && ar rcs lib2.a m2?.o && ar rcs libshared.a shared.o && \
               ld -shared shared.o -o libshared.so && echo 'GROUP ( lib2.a -l1 )' > libscript.so";
    assert!(shell(folder, &script), "cannot build {build:?}");
}

/// Each build takes a dozen processes, so the seeds run side by side.
#[test]
fn agrees_with_gnu_ld_on_random_archives_and_lines() {
    (1..=4).into_par_iter().for_each(|seed| {
        proptest!(ProptestConfig { rng_seed: RngSeed::Fixed(seed), ..seeded(75) }, |(build in build())| {
            let folder = tempfile::tempdir().unwrap();
            make(&build, folder.path());
            let place = folder.path().display();
            let line = format!("ld -L{place} {}", build.line.join(" ").replace("main.o", &format!("{place}/main.o")));
            prop_assert_eq!(by_replay(&line), by_linker(folder.path(), &line, "-Map"));
        });
    });
}

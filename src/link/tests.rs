//! The replay against the real linkers: the same verdict, members, definitions and exports.

mod random;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::process::Command as Process;
use std::sync::Arc;

use bstr::{BString, ByteSlice};
use object::read::elf::{ElfFile64, ElfSymbol64};
use object::{Endianness, Object, ObjectSection, ObjectSymbol};
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::{RngSeed, TestRunner};
use random::{Build, NAMES};
use rayon::prelude::*;

use super::faults::unresolved;
use super::files::Files;
use super::inputs::Inputs;
use super::line::{Line, Output};
use super::liveness::live_sections;
use super::resolve::{Assumptions, Resolution};
use super::table::{Barrier, Key, Slot, Strength};
use super::unit::Unit;
use super::workbench::Workbench;
use crate::binary::store::Store;
use crate::testing::{command, is_long, linkers, seeded};
use crate::toolchain::linker::{Flavor, Linker};
use crate::toolchain::linker_options::LinkerOption;
use crate::toolchain::messages::{Complaint, Messages, loose_name};
use crate::toolchain::{as_word, linker_options, process};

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

fn members_in(map: &Path) -> Vec<String> {
    let map = std::fs::read_to_string(map).unwrap();
    let listed = map.split_once("Archive member included").map_or("", |(_, rest)| rest.split("\n\n").nth(1).unwrap());
    listed
        .lines()
        .filter_map(|line| line.split(' ').next())
        .filter(|word| word.contains(".a("))
        .map(file_name)
        .collect()
}

fn members_of(link: &Resolution) -> Vec<String> {
    let name = |unit: &Unit| Some(file_name(&format!("{}({})", unit.path.display(), unit.member?.as_bstr())));
    link.units.iter().filter_map(name).collect()
}

/// The map is written even if the link fails, once all inputs have been read.
fn by_linker(folder: &Path, line: &str) -> Verdict {
    let links = shell(folder, &format!("{line} -Wl,-Map=link.map -o linked"));
    Verdict { links, members: members_in(&folder.join("link.map")) }
}

fn by_replay(line: &str) -> Verdict {
    let store = Store::default();
    let files = Files::new(&store);
    let (line, inputs) = Workbench::new(&files).unwrap().locate(&command(line)).unwrap();
    let link = Resolution::new(&line, &inputs, &files, Assumptions::default());
    let links =
        inputs.problems.is_empty() && link.duplicates.is_empty() && unresolved(&line, &inputs, &link).is_empty();
    Verdict { links, members: members_of(&link) }
}

fn assert_agrees_on_program(source: &str, compile: &str, link: &str, fewest_members: usize) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("main.c"), source).unwrap();
    assert!(
        shell(folder.path(), &format!("{compile} -c main.c")),
        "cannot compile; scripts/test installs what is needed"
    );
    let line = link.replace("main.o", &folder.path().join("main.o").to_string_lossy());
    let real = by_linker(folder.path(), &line);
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

/// What can be seen of a link from outside.
#[derive(Debug, PartialEq, Eq)]
enum Outcome {
    Linked {
        /// The numbers of the objects that joined.
        objects: BTreeSet<usize>,
        /// Each symbol that an object defines in the output, with that object's number and whether it is exported.
        symbols: BTreeMap<String, (usize, bool)>,
    },
    /// With the symbols that are at fault.
    Failed(BTreeSet<String>),
}

impl Outcome {
    /// A linker may give up before it has found every fault.
    fn agrees_with_real(&self, real: &Self) -> bool {
        match (self, real) {
            (Self::Failed(ours), Self::Failed(theirs)) => {
                theirs.iter().all(|name| ours.contains(name) || ours.contains(name.trim_start_matches("__real_")))
                    && (!theirs.is_empty() || ours.contains(""))
            }
            _ => self == real,
        }
    }
}

/// The outcome, what the linker said, and from GNU ld the members in their order.
fn really_linked(linker: &Linker, words: &[BString], folder: &Path) -> Option<(Outcome, String, Vec<String>)> {
    let (output, map) = (folder.join("linked"), folder.join("link.map"));
    let mut command = process::prepare(&[&[as_word(&linker.path)], words].concat());
    command.arg("-o").arg(&output).env("LC_ALL", "C").env_remove("LD_LIBRARY_PATH");
    match linker.flavor {
        Flavor::Gnu => command.arg("-Map").arg(&map),
        Flavor::Gold => &mut command,
        Flavor::Lld => command.arg("--threads=1"),
        Flavor::Mold => command.args(["--no-fork", "--no-threads"]),
    };
    let done = command.output().unwrap();
    let said = done.stderr.to_str_lossy().into_owned();
    if !done.status.success() {
        let messages = Messages::parse(&done.stderr);
        let named = messages.list.iter().filter_map(|message| match &message.complaint {
            Complaint::Undefined(name) | Complaint::Duplicate(name) | Complaint::HiddenFromLibrary(name) => {
                Some(loose_name(name))
            }
            _ => None,
        });
        let mut named: BTreeSet<_> = named.collect();
        // mold 1.10 and gold crash where an expression or `-e` names a symbol that the link lacks.
        if done.status.code().is_none() || said.contains("internal error") {
            return None;
        }
        // A warning that was made fatal, or a complaint of another kind.
        let errors: String = said
            .lines()
            .filter(|line| !line.contains("warning: ") || words.contains(&"--fatal-warnings".into()))
            .collect::<Vec<_>>()
            .join(" ");
        if named.is_empty() {
            let words = errors.split(|c: char| !c.is_alphanumeric() && c != '_');
            named
                .extend(words.filter(|word| NAMES.contains(word) && messages.names(word.as_bytes())).map(String::from));
        }
        return Some((Outcome::Failed(named), said, Vec::new()));
    }
    let data = std::fs::read(&output).unwrap();
    let file = ElfFile64::<Endianness>::parse(&*data).unwrap();
    let origin = |symbol: &ElfSymbol64<Endianness>| {
        let section = file.section_by_index(symbol.section_index()?).ok()?;
        let (object, name) = random::stamp(section.data_range(symbol.address(), 8).ok()??)?;
        (symbol.name().ok()?.split('@').next() == Some(name)).then(|| (name.to_owned(), object))
    };
    let exported: BTreeSet<_> = file.dynamic_symbols().filter_map(|symbol| origin(&symbol)).collect();
    let symbols =
        file.symbols().filter_map(|symbol| origin(&symbol)).map(|it| (it.0.clone(), (it.1, exported.contains(&it))));
    let objects = file.symbols().filter_map(|symbol| random::number(symbol.name_bytes().ok()?)).collect();
    let members = if linker.flavor == Flavor::Gnu { members_in(&map) } else { Vec::new() };
    Some((Outcome::Linked { objects, symbols: symbols.collect() }, said, members))
}

/// GNU ld and gold keep some local symbols from `--gc-sections` for no reason but the order in which they learn
/// of them. By that order too, they export one that a library has under another version.
fn is_arbitrary(line: &Line, inputs: &Inputs, slot: &Slot) -> bool {
    let has = |is_it: fn(&LinkerOption) -> bool| line.options.iter().any(|(option, _)| is_it(option));
    let is_named = match line.flavor() {
        Flavor::Lld | Flavor::Mold => return false,
        Flavor::Gnu => slot.definition.is_none(),
        Flavor::Gold => {
            has(|it| matches!(it, LinkerOption::ExportSymbol(_) | LinkerOption::DynamicList(_)))
                || (slot.barrier != Some(Barrier::VersionScript)
                    && (line.export_dynamic || line.output == Output::Shared))
        }
    };
    let has_two_versions =
        slot.strength() > Some(Strength::Shared) && slot.in_library.is_some_and(|(_, it)| it.version.is_some());
    (line.gc_sections && slot.barrier.is_some() && (is_named || slot.is_named_by_library || slot.in_library.is_some()))
        || (has_two_versions && inputs.exports.has_local_patterns())
}

fn replayed(linker: &Arc<Linker>, words: &[BString]) -> Option<(Outcome, Vec<String>)> {
    let store = Store::default();
    let files = Files::new(&store);
    let line = Line::new(linker.clone(), linker_options::parse_all(words), &[]);
    let inputs = Inputs::locate(&line, &files);
    let link = Resolution::new(&line, &inputs, &files, Assumptions::default());
    if link.table.slots().any(|slot| is_arbitrary(&line, &inputs, slot)) {
        return None;
    }
    let faults = (unresolved(&line, &inputs, &link).into_iter().map(|it| it.key.name))
        .chain(link.duplicates.iter().map(|it| it.first.1.name))
        .chain(inputs.problems.iter().chain(&link.problems).map(|_| b"".as_slice()));
    let faults: BTreeSet<_> = faults.map(|name| name.to_str_lossy().into_owned()).collect();
    if !faults.is_empty() {
        return Some((Outcome::Failed(faults), Vec::new()));
    }
    let number = |unit: &Unit| unit.body.object()?.symbols.iter().find_map(|symbol| random::number(symbol.name));
    let live = line.gc_sections.then(|| live_sections(&line, &inputs, &link));
    let defined = |name: &str| {
        let slot = link.table.get(Key::plain(files.keep(name.as_bytes())))?;
        let (unit, symbol) = slot.definition?.source?;
        let section = (unit, symbol.section()?);
        let origin = (number(&link[unit])?, inputs.exports.exports(&line, slot));
        live.as_ref().is_none_or(|live| live.contains(&section)).then(|| (name.into(), origin))
    };
    let outcome = Outcome::Linked {
        objects: link.units.iter().filter_map(number).collect(),
        symbols: NAMES.into_iter().filter_map(defined).collect(),
    };
    Some((outcome, if linker.flavor == Flavor::Gnu { members_of(&link) } else { Vec::new() }))
}

/// Whether the link succeeds, or else how the replay differs. `None` for a link that has no one right outcome.
fn compare(linker: &Arc<Linker>, line: &[String], folder: &Path) -> Option<Result<bool, String>> {
    let words = random::words(line, folder);
    let (ours, our_order) = replayed(linker, &words)?;
    let (real, said, order) = really_linked(linker, &words, folder)?;
    Some(match ours.agrees_with_real(&real) && order == our_order {
        true => Ok(matches!(real, Outcome::Linked { .. })),
        false => Err(format!("linker: {real:?} {order:?}\nreplay: {ours:?} {our_order:?}\n{said}")),
    })
}

/// Takes away whatever the difference does not need, and describes what is left.
fn smallest(linker: &Arc<Linker>, mut build: Build, mut line: Vec<String>) -> String {
    let difference = |build: &Build, line: &[String]| {
        let folder = tempfile::tempdir().unwrap();
        build.write(folder.path()).then(|| compare(linker, line, folder.path())?.err()).flatten()
    };
    for at in (0..line.len()).rev() {
        let shorter = [&line[..at], &line[at + 1..]].concat();
        if line[at] != random::MAIN
            && random::fair(shorter.clone(), linker.flavor, linker.version) == shorter
            && difference(&build, &shorter).is_some()
        {
            line = shorter;
        }
    }
    let mut tried = 0;
    while let Some(smaller) = build.smaller().nth(tried) {
        if difference(&smaller, &line).is_some() { build = smaller } else { tried += 1 }
    }
    format!("{} {}\n{build}{}", linker.path.display(), line.join(" "), difference(&build, &line).unwrap_or_default())
}

/// Compares `count` links, and tells of the first that differ.
fn differences(linker: &Arc<Linker>, count: usize) -> Vec<String> {
    const LINES_PER_BUILD: usize = 8;
    let try_build = |seed: usize| {
        let mut runner = TestRunner::new(ProptestConfig { rng_seed: RngSeed::Fixed(seed as u64), ..seeded(1) });
        let folder = tempfile::tempdir().unwrap();
        let mut builds = std::iter::repeat_with(|| random::build().new_tree(&mut runner).unwrap().current());
        let (build, lines) = (builds.find(|build| build.write(folder.path())).unwrap(), random::line(linker));
        let drawn = std::iter::repeat_with(|| lines.new_tree(&mut runner).unwrap().current());
        let results = drawn.map(|line| Some(compare(linker, &line, folder.path())?.map_err(|_| (build.clone(), line))));
        let mut compared = 0;
        let enough = |result: &Option<_>| {
            let is_short = compared < LINES_PER_BUILD;
            compared += usize::from(result.is_some());
            is_short
        };
        results.take_while(enough).collect::<Vec<_>>()
    };
    let drawn: Vec<_> = (0..count / LINES_PER_BUILD).into_par_iter().flat_map_iter(try_build).collect();
    let passed_over = drawn.len() - count;
    let (agreeing, differing): (Vec<_>, Vec<_>) = drawn.into_iter().flatten().partition(Result::is_ok);
    let linked = agreeing.iter().filter(|it| matches!(it, Ok(true))).count();
    let name = linker.path.display();
    eprintln!(
        "{name}: {count} links, {linked} succeed, {} differ; {passed_over} more were passed over",
        differing.len()
    );
    assert!(linked * 5 > count && passed_over * 10 < count, "too few links show anything");
    let first: Vec<_> = differing.into_iter().filter_map(Result::err).take(6).collect();
    first.into_par_iter().map(|(build, line)| smallest(linker, build, line)).collect()
}

fn assert_agrees_on_random_links(flavor: Flavor) {
    let find =
        |name: String| which::which(&name).unwrap_or_else(|_| panic!("{name} is missing; scripts/test installs it"));
    let linkers = linkers()
        .into_iter()
        .map(|name| Arc::new(Linker::identify(&find(name), None)))
        .filter(|it| it.flavor == flavor);
    let all = Vec::from_iter(linkers.flat_map(|linker| differences(&linker, if is_long() { 10_000 } else { 96 })));
    assert!(all.is_empty(), "{}", all.join("\n"));
}

#[test]
fn agrees_with_gnu_ld_on_random_links() {
    assert_agrees_on_random_links(Flavor::Gnu);
}

#[test]
fn agrees_with_gold_on_random_links() {
    assert_agrees_on_random_links(Flavor::Gold);
}

#[test]
fn agrees_with_lld_on_random_links() {
    assert_agrees_on_random_links(Flavor::Lld);
}

#[test]
fn agrees_with_mold_on_random_links() {
    assert_agrees_on_random_links(Flavor::Mold);
}

use std::path::{Path, PathBuf};

use bstr::{BString, ByteSlice};

use crate::binary::Contents;
use crate::binary::elf::Target;
use crate::binary::store::map;
use crate::diagnose::case::Case;
use crate::diagnose::evidence::{grouped, quoted_names};
use crate::diagnose::inquiry::Inquiry;
use crate::diagnose::repair::placement::spellings;
use crate::diagnose::repair::providers::best_shared_library;
use crate::diagnose::repair::run_path;
use crate::link::line::Output;
use crate::loader::binding::{Lack, UndefinedSymbol};
use crate::loader::{Loader, Missing, ObjectId, Process, Reason, Settings};
use crate::progress;
use crate::report::{Cause, Evidence, Finding, Severity};
use crate::search::build_folder::is_users_own;
use crate::search::catalog::tidy;
use crate::search::is_same_file;
use crate::text::listed;
use crate::toolchain::command::Command;
use crate::toolchain::{as_path, as_word, shell};

pub const CAUSE: Cause = Cause {
    name: "load-failure",
    summary: "The link succeeds, but the loader will miss a library, a symbol or a version.",
    explanation: "\
`-L` tells the linker where a shared library is, and leaves no trace in the program. When that
starts, the loader seeks each library afresh, by its soname: in the run path, `LD_LIBRARY_PATH`,
`ld.so.cache` and the system's folders. It may find nothing, or an older copy.

    gcc hello.o -Llib -lgreeting -Wl,-rpath,'$ORIGIN/lib' -o app

records where to look; `$ORIGIN` is the program's own folder. That is stored as a RUNPATH, which
serves only the program's own dependencies. With `-Wl,--disable-new-dtags` it is an RPATH, which
serves theirs too.

linklens replays the search in its own environment, and runs nothing. Under CMake or libtool, or
with a run path that does not exist yet, the library may be due at installation, and the finding is
only a note.",
};

pub fn loader() -> Loader {
    Loader::new(Settings { library_path: std::env::var_os("LD_LIBRARY_PATH"), ..Settings::default() })
}

const OWN_PROGRAM: &str = "/proc/self/exe";

/// A loader that has read its cache and the C library, which need not wait for the linker.
pub fn prepared_loader() -> Loader {
    let loader = loader();
    _ = loader.load(OWN_PROGRAM.as_ref());
    loader
}

/// A program for another machine is loaded there, among files that we cannot see.
fn is_native(path: &Path) -> bool {
    let target = |path: &Path| Target::of(&map(path).ok()?);
    target(path).is_some_and(|its| Some(its) == target(OWN_PROGRAM.as_ref()))
}

fn load(loader: &Loader, file: &Path, stands_at: &Path) -> Option<Process> {
    let process =
        progress::step("replaying the loader", || is_native(file).then(|| loader.load_as(file, stands_at).ok()))??;
    process.missing_interpreter.is_none().then_some(process)
}

fn fault_count(process: &Process) -> usize {
    let versions = process.missing_versions().iter().filter(|missing| missing.lack == Lack::Fatal).count();
    process.missing.len() + versions + undefined_symbols(process).len()
}

/// The system's libraries fit each other, and resolving all their symbols takes time.
fn undefined_symbols(process: &Process) -> Vec<UndefinedSymbol> {
    let is_worth_it =
        process.missing.is_empty() && process.libraries().iter().any(|library| is_users_own(&library.path));
    if is_worth_it { process.undefined_symbols() } else { Vec::new() }
}

/// True if the trial's program loads, or the command was not changed to make it load.
pub fn is_no_worse(inquiry: &Inquiry, trial: &Path) -> bool {
    let output = as_path(inquiry.command.output());
    let counts = [output, trial].map(|file| load(&loader(), file, output).map_or(0, |process| fault_count(&process)));
    counts[1] == 0 || (counts[1] <= counts[0] && !run_path::is_changed(&inquiry.typed, &inquiry.command))
}

/// The libraries that a trial's program would not find.
pub fn missing_in_trial(command: &Command, trial: &Path) -> Vec<BString> {
    load(&loader(), trial, as_path(command.output()))
        .map(|process| process.missing.into_iter().map(|missing| missing.name).collect())
        .unwrap_or_default()
}

pub fn check_output(case: &mut Case, loader: &Loader) {
    let attempt = case.attempt.clone();
    if attempt.line.output == Output::Program && attempt.line.sysroot.is_none() {
        check_file(case, loader, as_path(attempt.command.output()));
    }
}

pub fn check_file(case: &mut Case, loader: &Loader, path: &Path) {
    // A library may count on its program's run path and symbols.
    let Some(process) =
        load(loader, path, path).filter(|process| process[ObjectId::PROGRAM].dynamic().interpreter().is_some())
    else {
        return;
    };
    let is_due_later = is_due_at_installation(case, &process);
    let mut findings = Vec::new();
    for group in grouped(&process.missing, |missing| missing.name.clone()) {
        findings.push(missing_library(case, &process, group[0]));
    }
    let mut versions = process.missing_versions();
    versions.retain(|missing| missing.lack == Lack::Fatal);
    for group in grouped(&versions, |missing| missing.library) {
        let first = group[0];
        let message = format!(
            "{} needs version {} of {}, and the copy that it will load lacks that",
            shown(&process, first.needed_by),
            first.version,
            process[first.library].name
        );
        findings.push(other_copy(case, &process, first.library, Finding::error(&CAUSE, message)));
    }
    for group in
        grouped(undefined_symbols(&process).into_iter().filter(|_| versions.is_empty()), |symbol| symbol.needed_by)
    {
        let symbols = || group.iter().map(|symbol| symbol.name.as_slice());
        let stale = process.ids().skip(1).find(|&id| {
            linked_copy(case, &process[id].name).is_some_and(|linked| !is_same_file(&linked, &process[id].path))
        });
        let is_lazy = group.iter().all(|symbol| symbol.is_lazy);
        let finding = Finding::error(
            &CAUSE,
            format!(
                "{} needs {}, which nothing that is loaded defines",
                shown(&process, group[0].needed_by),
                quoted_names(symbols())
            ),
        )
        .certain_if(!is_lazy || stale.is_some())
        .symbols(symbols())
        .notes(is_lazy.then(|| "the program starts, and stops when it first makes that call".into()));
        findings.push(match stale {
            Some(library) => other_copy(case, &process, library, finding),
            None => unlinked_library(case, symbols().collect(), finding),
        });
    }
    for (mut finding, repaired) in findings {
        if is_due_later {
            finding = Finding { severity: Severity::Note, ..finding }
                .note("the build seems to expect that after installation");
        }
        let repaired = repaired.filter(|_| !is_due_later && !case.attempt.is_of_files).map(|remedy| match remedy {
            Remedy::RunPath { folder, is_inherited } => run_path::add(&case.inquiry.command, &folder, is_inherited),
            Remedy::Library(words) => {
                let mut command = case.inquiry.command.clone();
                command.insert(command.end_of_inputs(), &words);
                command
            }
        });
        case.inquiry.warn(finding, repaired);
    }
}

enum Remedy {
    RunPath { folder: PathBuf, is_inherited: bool },
    Library(Vec<BString>),
}

/// A library was built without one that it calls, and this linker did not object.
fn unlinked_library(case: &Case, symbols: Vec<&[u8]>, finding: Finding) -> (Finding, Option<Remedy>) {
    let Some(path) = best_shared_library(case, &symbols) else {
        return (finding.help("link the library that defines it"), None);
    };
    let name = spellings(&case.attempt, &path, false).remove(0);
    // The program does not use it itself, so `--as-needed` would drop it.
    let words = [case.attempt.command.to_linker(b"--no-as-needed"), name.clone()].concat();
    let help =
        format!("link that library again with `{}`, or give the program `{}`", shell::join(&name), shell::join(&words));
    (
        finding.evidence([Evidence::new(case.shown(&path), "defines it, but is not loaded")]).help(help),
        Some(Remedy::Library(words)),
    )
}

fn shown(process: &Process, id: ObjectId) -> String {
    let path = tidy(&process[id].path);
    let current = std::env::current_dir().unwrap_or_default();
    path.strip_prefix(current).unwrap_or(&path).display().to_string()
}

/// The file that the link used for the library that is loaded under this name.
fn linked_copy(case: &Case, name: &[u8]) -> Option<PathBuf> {
    let named = case.attempt.inputs.list.iter().filter_map(|input| {
        if let Contents::Shared(library) = input.contents { Some((&input.path, library)) } else { None }
    });
    let mut libraries =
        named.chain(case.attempt.link().units.iter().filter_map(|unit| Some((&unit.path, unit.body.shared()?))));
    let found = libraries
        .find(|(path, library)| library.soname.or(path.file_name().map(|name| name.as_encoded_bytes())) == Some(name));
    found.map(|(path, _)| path.clone()).filter(|_| !case.attempt.is_of_files)
}

fn missing_library(case: &Case, process: &Process, missing: &Missing) -> (Finding, Option<Remedy>) {
    let (name, user) = (&missing.name, shown(process, missing.needed_by));
    let is_indirect = missing.needed_by != ObjectId::PROGRAM;
    let mut places: Vec<String> = Vec::new();
    for attempt in &missing.tried {
        let folder = attempt.path.parent().unwrap_or(&attempt.path).display();
        let place = match attempt.reason {
            Reason::Cache => "ld.so.cache".into(),
            Reason::SystemFolder => "the system's folders".into(),
            _ => folder.to_string(),
        };
        places.extend((!places.contains(&place)).then_some(place));
    }
    let finding = Finding::error(&CAUSE, format!("the loader will not find {name}, which {user} needs"))
        .evidence([Evidence::new(&user, format!("will seek it in {}", listed(places, 5)))]);
    let linked = linked_copy(case, name);
    let beside = linked
        .iter()
        .map(|path| path.with_file_name(as_path(name)))
        .chain(case.attempt.line.named_dirs.iter().map(|dir| dir.join(as_path(name))));
    let file = beside.chain(case.inquiry.build().namesakes(as_path(name)).cloned()).find(|path| path.is_file());
    match (file, linked) {
        (Some(file), _) => {
            let has_run_path = process[ObjectId::PROGRAM].dynamic().string(object::elf::DT_RUNPATH).is_some();
            let rule = if is_indirect && has_run_path {
                "the program's RUNPATH serves only its own dependencies, not those of its libraries"
            } else {
                "`-L` tells only the linker where to look; the loader needs a run path"
            };
            let folder = file.with_file_name(".");
            let flags = run_path::words(&folder, is_indirect, &process[ObjectId::PROGRAM].path);
            let finding = finding
                .evidence([Evidence::new(case.shown(&file), "is there")])
                .note(rule)
                .help(format!("link with `{flags}`, or put that folder in `LD_LIBRARY_PATH`"));
            (finding, Some(Remedy::RunPath { folder, is_inherited: is_indirect }))
        }
        (None, Some(linked)) => {
            let command = shell::join(&[
                "ln".into(),
                "-s".into(),
                linked.file_name().unwrap_or_default().as_encoded_bytes().into(),
                as_word(&linked.with_file_name(as_path(name))),
            ]);
            let finding = finding.evidence([Evidence::new(
                case.shown(&linked),
                format!("has the soname {name}, but no file has that name"),
            )]);
            (
                finding
                    .note("a program asks for a library by its soname, not by the name that it was linked under")
                    .help(format!("run `{command}`")),
                None,
            )
        }
        (None, None) => (finding.help("install it, or put its folder in the run path or in `LD_LIBRARY_PATH`"), None),
    }
}

/// Adds to a finding that the loader takes another copy of a library than the linker did.
fn other_copy(case: &Case, process: &Process, id: ObjectId, finding: Finding) -> (Finding, Option<Remedy>) {
    let loaded = &process[id];
    let why = match loaded.reason {
        Reason::Rpath(_) | Reason::Runpath(_) => "the run path",
        Reason::LibraryPath => "`LD_LIBRARY_PATH`",
        _ => "the system's folders",
    };
    let finding = finding.evidence([Evidence::new(shown(process, id), format!("is what the loader finds, by {why}"))]);
    let Some(linked) = linked_copy(case, &loaded.name)
        .filter(|linked| !is_same_file(linked, &loaded.path) && linked.with_file_name(as_path(&loaded.name)).exists())
    else {
        return (finding.help("install a release that has it, or build against the one that is installed"), None);
    };
    let is_inherited = loaded.needed_by != Some(ObjectId::PROGRAM) || loaded.reason == Reason::LibraryPath;
    let folder = linked.with_file_name(".");
    let help = format!(
        "put the linked copy first, with `{}`",
        run_path::words(&folder, is_inherited, &process[ObjectId::PROGRAM].path)
    );
    (
        finding.evidence([Evidence::new(case.shown(&linked), "is what the link used")]).help(help),
        Some(Remedy::RunPath { folder, is_inherited }),
    )
}

/// CMake and libtool give a program its final run path when they install it, or run it through a wrapper.
fn is_due_at_installation(case: &Case, process: &Process) -> bool {
    let is_managed = |word: &BString| ["CMakeFiles/", ".libs/"].iter().any(|mark| word.contains_str(mark));
    let program = process[ObjectId::PROGRAM].dynamic();
    let run_path =
        program.string(object::elf::DT_RUNPATH).or(program.string(object::elf::DT_RPATH)).unwrap_or_default();
    let is_future = |folder: &[u8]| folder.starts_with(b"/") && !as_path(folder).exists();
    case.attempt.command.args.iter().flat_map(|arg| &arg.bare).any(is_managed)
        || (!process.missing.is_empty() && run_path.split_str(":").any(is_future))
}

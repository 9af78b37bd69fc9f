use bstr::{BString, ByteSlice};

use crate::diagnose::attempt::Attempt;
use crate::diagnose::case::{Case, Need};
use crate::diagnose::evidence::grouped;
use crate::diagnose::repair::runtimes::{self, Remedy, Runtime};
use crate::diagnose::repair::{flags, placement, providers};
use crate::link::line::Output;
use crate::report::{Cause, Finding};
use crate::search::{is_archive_name, is_versioned_name, library_name};
use crate::toolchain::command::{ArgId, Command};
use crate::toolchain::driver::{self, Language};
use crate::toolchain::linker_options::LinkerOption;
use crate::toolchain::{as_path, shell};

pub const CAUSE: Cause = Cause {
    name: "missing-runtime",
    summary: "The runtime of a language or of a compiler flag is not on the line.",
    explanation: "\
Compiled code calls its compiler's support library: for exceptions and strings in C++, for input
and output in Fortran. Each driver adds only its own, so `gcc` links neither.

    gcc main.o table.o -o app                 # fails: table.o is Fortran
    gcc main.o table.o -lgfortran -o app      # links
    gfortran main.o median.o -lstdc++ -o app  # a Fortran program with a C++ part

`-fopenmp`, `-fsanitize=...` and `--coverage` add calls too, and must be given to the link as well
as to the compile. `ld` on its own adds nothing, not even the C library and the start files.",
};

pub fn belongs_to_runtime(symbol: &[u8]) -> bool {
    runtimes::ALL.iter().any(|runtime| (runtime.owns)(symbol))
}

pub fn check(case: &mut Case) {
    check_bare_linker(case);
    for runtime in runtimes::ALL {
        let needs = case.open_needs();
        let own: Vec<_> = needs.iter().filter(|need| (runtime.owns)(need.name())).collect();
        if own.is_empty() {
            continue;
        }
        let Some(Cure { attempt, added, spelling, advice }) = best_cure(case, runtime, &own) else {
            report_absent(case, runtime, &own);
            continue;
        };
        // A runtime brings other symbols along, as libstdc++ does those of libm.
        let missing = attempt.missing_keys();
        let cured = own.iter().copied().chain(needs.iter().filter(|need| !(runtime.owns)(need.name())));
        let cured: Vec<_> = cured.filter(|need| !missing.contains(&need.key)).collect();
        let finding = finding(case, runtime, &cured).help(advice);
        providers::record(case, &cured, finding, attempt, added, &spelling);
    }
}

fn finding(case: &Case, runtime: &Runtime, needs: &[&Need<'_>]) -> Finding {
    let program = case.inquiry.typed.program.rsplit_str("/").next().unwrap_or_default().as_bstr();
    let reason = match runtime.flag {
        Some(flag) => format!("`{flag}` adds it, and must be given to the link as well as to the compile"),
        None if case.attempt.command.has_flag("-nostdlib") => {
            format!("under `-nostdlib`, `{program}` does not add {}", runtime.library)
        }
        None => format!("`{program}` does not add {} by itself", runtime.library),
    };
    let evidence = needs.iter().flat_map(|need| need.users.iter().map(|(holder, _)| (holder, need.name())));
    let evidence = grouped(evidence, |(holder, _)| holder.path.clone()).into_iter().take(3).map(|uses| {
        let mut symbols: Vec<_> = uses.iter().map(|&(_, name)| name).collect();
        symbols.dedup();
        case.use_evidence(uses[0].0, None, &symbols)
    });
    Finding::error(
        &CAUSE,
        format!("{} needs the {} runtime, which is not on the line", case.user_name(needs[0]), runtime.title),
    )
    .evidence(evidence)
    .note(reason)
}

/// A runtime that is not installed here still explains its symbols. One that is on the line does not.
fn report_absent<'data>(case: &mut Case<'_, '_, 'data>, runtime: &Runtime, needs: &[&Need<'data>]) {
    let is_on_line = case.attempt.inputs.list.iter().any(|input| {
        library_name(&input.path)
            .is_some_and(|name| runtime.library.ends_with(name) && runtime.library.len() == name.len() + 3)
    });
    let keys: Vec<_> = needs.iter().map(|need| need.key).collect();
    if !is_on_line && case.catalog().definers(&keys).iter().all(Vec::is_empty) {
        let finding = finding(case, runtime, needs)
            .help(format!("link with the compiler that built it; {} was not found on this machine", runtime.library));
        case.explain(needs, finding, None);
    }
}

struct Cure<'data> {
    attempt: Attempt<'data>,
    added: Option<ArgId>,
    spelling: String,
    advice: String,
}

/// The first remedy that defines all of the symbols, or else the one that defines most.
fn best_cure<'data>(case: &Case<'_, '_, 'data>, runtime: &Runtime, needs: &[&Need<'data>]) -> Option<Cure<'data>> {
    let mut best: Option<(usize, Cure)> = None;
    for remedy in runtime.remedies {
        let Some(cure) = apply(case, remedy, needs).filter(|cure| case.is_no_worse(&cure.attempt)) else { continue };
        let missing = cure.attempt.missing_keys();
        let count = needs.iter().filter(|need| !missing.contains(&need.key)).count();
        if count == needs.len() {
            return Some(cure);
        }
        if count > best.as_ref().map_or(0, |(most, _)| *most) {
            best = Some((count, cure));
        }
    }
    best.map(|(_, cure)| cure)
}

fn apply<'data>(case: &Case<'_, '_, 'data>, remedy: &Remedy, needs: &[&Need<'data>]) -> Option<Cure<'data>> {
    let command = &case.attempt.command;
    let with_driver = |program: BString, new_flags: &[&str]| {
        // Another driver would compile the sources on the line as another language, or by other rules.
        let is_cxx = |(_, source): (_, &BString)| Language::of_file(as_path(source)) == Some(Language::Cxx);
        let keeps_sources =
            command.sources().all(|source| is_cxx(source) && driver::language(&program) == Some(Language::Cxx));
        // The needs of a library that a repair added are no reason to change the user's driver.
        let is_users_need =
            needs[0].user().and_then(|user| user.origin).is_none_or(|id| !case.added_for.contains_key(&id));
        (keeps_sources && is_users_need && !command.is_linker()).then_some(())?;
        let spelling = [program.to_string().as_str()].iter().chain(new_flags).copied().collect::<Vec<_>>().join(" ");
        let attempt = case.trying(|command| {
            command.program = program;
            flags::swap(command, &[], new_flags);
        })?;
        Some(Cure { attempt, added: None, advice: format!("link with `{spelling}`, which adds it"), spelling })
    };
    match *remedy {
        Remedy::Flag(flag) if !command.is_linker() => {
            let attempt = case.trying(|command| flags::swap(command, &[], &[flag]))?;
            Some(Cure { attempt, added: None, spelling: flag.into(), advice: format!("add `{flag}` to the link") })
        }
        Remedy::Sibling(language, new_flags) if driver::language(&command.program) == Some(Language::C) => {
            with_driver(driver::sibling(&command.program, language)?, new_flags)
        }
        Remedy::Driver(names, new_flags) if driver::language(&command.program) == Some(Language::C) => {
            let producer = needs[0].user()?.producer();
            with_driver(driver::matching_version(names, &producer)?, new_flags)
        }
        Remedy::Library(name) => {
            let catalog = case.catalog();
            let definers = catalog.definers(&needs.iter().map(|need| need.key).collect::<Vec<_>>());
            let mut paths: Vec<_> = definers
                .into_iter()
                .flatten()
                .map(|id| &catalog[id])
                .filter(|path| library_name(path) == Some(name))
                .collect();
            paths.sort_by_key(|path| (is_archive_name(path) != command.is_static(), is_versioned_name(path)));
            let placement::Addition { attempt, id, words } = placement::add_library(case, paths.first()?)?;
            let spelling = shell::join(&words);
            Some(Cure {
                attempt,
                added: Some(id),
                advice: format!("add `{spelling}` after the files that need it"),
                spelling,
            })
        }
        _ => None,
    }
}

/// `ld` alone, or a driver told to add nothing, links a C program without the code that calls `main`.
/// Adding `-lc` would link, and the program would crash.
fn check_bare_linker(case: &mut Case) {
    let attempt = case.attempt.clone();
    let has_start = attempt.inputs.roots.last().is_some_and(|entry| case.is_defined(entry) && *entry != b"main");
    let needs = case.open_needs();
    let lacks_start_files = match attempt.line.output {
        Output::Program => !has_start && case.is_defined(b"main"),
        // The start files define this for a library's static destructors.
        _ => needs.iter().any(|need| need.name() == b"__dso_handle"),
    };
    if !lacks_start_files {
        return;
    }
    let is_linker = attempt.command.is_linker();
    let repaired = case.trying(|command| match is_linker {
        true => *command = through_driver(command),
        false => flags::swap(command, &["-nostdlib", "-nodefaultlibs", "-nostartfiles", "-nolibc"], &[]),
    });
    let Some(repaired) = repaired.filter(|_| !needs.is_empty()) else { return };
    let missing = repaired.missing_keys();
    let cured: Vec<_> = needs.iter().filter(|need| !missing.contains(&need.key)).collect();
    let Some(first) = cured.first() else { return };
    let (culprit, help) = match is_linker {
        true => ("the linker on its own", format!("link through `{}`", repaired.command.program)),
        false => ("under `-nostdlib`, the driver", "take that flag out".into()),
    };
    let finding = Finding::error(
        &CAUSE,
        format!("{} needs the C runtime, which is not on the line", case.user_name(first)),
    )
    .evidence(case.uses_evidence(&cured).into_iter().take(3))
    .note(format!(
        "{culprit} adds neither the C library (`-lc`) nor the start files, which call `main` and the destructors"
    ))
    .help(help);
    case.explain(&cured, finding, Some(repaired));
}

fn through_driver(linking: &Command) -> Command {
    let mut command = linking.clone();
    command.program = driver::for_linker(&linking.program);
    command.args.clear();
    for arg in &linking.args {
        let words: Vec<BString> = match arg.option() {
            Some(
                LinkerOption::File(_) | LinkerOption::Library(_) | LinkerOption::SearchDir(_) | LinkerOption::Output(_),
            ) => arg.words.clone(),
            Some(LinkerOption::Entry(_) | LinkerOption::Emulation(_)) => Vec::new(),
            Some(LinkerOption::Static(true)) if arg.bare[0].ends_with(b"-static") => vec!["-static".into()],
            _ if arg.bare[0].ends_with(b"-shared") || arg.bare[0] == "-Bshareable" => vec!["-shared".into()],
            _ => arg.bare.iter().flat_map(|word| command.to_linker(word)).collect(),
        };
        let args = command.new_args(&words);
        command.args.extend(args);
    }
    command
}

use std::path::Path;

use bstr::ByteSlice;

use crate::binary::elf::Target;
use crate::binary::object_file::Lto;
use crate::binary::{Contents, Unreadable};
use crate::diagnose::attempt::Attempt;
use crate::diagnose::case::Case;
use crate::diagnose::evidence::{grouped, in_source, need_names};
use crate::diagnose::inquiry::Inquiry;
use crate::diagnose::lookalike::{Pair, needs_of, root_causes};
use crate::diagnose::repair::{flags, placement};
use crate::link::inputs::{Fault, Problem};
use crate::report::{Cause, Evidence, Finding};
use crate::search::build_folder::is_users_own;
use crate::search::library_name;
use crate::text::{by_count, listed};
use crate::toolchain::command::Arg;
use crate::toolchain::driver::{self, Language};
use crate::toolchain::linker::Flavor;
use crate::toolchain::linker_options::LinkerOption;
use crate::toolchain::messages::Complaint;
use crate::toolchain::{as_path, as_word, shell};

pub const CAUSE: Cause = Cause {
    name: "bad-input",
    summary: "An input is for another machine, has no index, is damaged, or holds LTO code that this link cannot read.",
    explanation: "\
The linker cannot use one of its files.

- All inputs must be for one machine. An object left from a `-m32` or cross build must be rebuilt.
- An archive needs an index of its symbols. `ranlib libx.a` writes one.
- An interrupted build or download leaves a cut or empty file, which `make` takes for finished.
- With `-flto`, an object holds the compiler's own intermediate code. Only a link by the same
  compiler can read it, and archives of such objects need `gcc-ar` or `llvm-ar`.
- A thin archive only names its members, so they must stay where they were. If they lie in other
  archives, as after `ar rcT all.a liba.a libb.a`, only GNU ld and gold can read it.

linklens never changes an input. It says how to remake it.",
};

/// A `-l` whose only file is the user's own, built for another machine.
pub fn is_own_but_foreign(problem: &Problem) -> bool {
    matches!(&problem.fault, Fault::NotFound { passed_over } if passed_over.iter().any(|(path, _)| is_users_own(path)))
}

fn foreign_file(problem: &Problem) -> Option<(&Path, Target)> {
    match &problem.fault {
        Fault::WrongMachine(target) => Some((&problem.path, *target)),
        Fault::NotFound { passed_over } => {
            passed_over.iter().find(|(path, _)| is_users_own(path)).map(|(path, target)| (path.as_path(), *target))
        }
        _ => None,
    }
}

/// A Fortran module file among the inputs, as a makefile's `$^` puts it there. GCC takes it for Modula-2.
pub fn check_module_files(inquiry: &mut Inquiry) {
    let is_module = |option: &LinkerOption| matches!(option, LinkerOption::File(name) if name.ends_with(b".mod") || name.ends_with(b".smod"));
    let modules: Vec<_> = inquiry.command.args.iter().filter(|arg| arg.option().is_some_and(is_module)).collect();
    if modules.is_empty() {
        return;
    }
    let mut repaired = inquiry.command.clone();
    modules.iter().for_each(|arg| repaired.remove(arg.id));
    let finding = Finding::error(
        &CAUSE,
        format!("the module file {} holds declarations for the compiler, and no code", modules[0].text()),
    )
    .evidence(modules.iter().map(|arg| inquiry.at_argument(arg.id, "cannot be linked")))
    .help("take it off the line; the module's code is in its object");
    inquiry.report_with(finding, Some(repaired));
}

pub fn check(case: &mut Case) {
    if check_foreign_archives(case) {
        return;
    }
    check_machines(case);
    check_lto(case);
    check_merged_archives(case);
    check_script_syntax(case);
    let attempt = case.attempt.clone();
    for problems in grouped(attempt.problems(), |problem| problem.path.clone()) {
        let problem = problems[0];
        let file = case.short(&problem.path);
        let place = problem.member.as_ref().map_or(file.clone(), |member| format!("{file}({member})"));
        let remake = remake_advice(case, &problem.path);
        if let Some((finding, repaired)) = libtool_library(case, problem) {
            case.report(finding, Some(repaired));
            continue;
        }
        let what = &problem.fault;
        let help = match what {
            Fault::NoIndex if is_stripped(case, &problem.path) => {
                "`strip` has taken its members' symbols too; build it again, and use only `strip -g` on an archive"
                    .into()
            }
            Fault::Empty | Fault::Unreadable(Unreadable::Damaged(_) | Unreadable::Io(_)) => remake,
            Fault::NoIndex => format!("run `ranlib {}`", shell::quote(&as_word(&problem.path))),
            Fault::EndlessScript => "correct the script".into(),
            Fault::Unreadable(Unreadable::LostMember(_)) => {
                "a thin archive only names its members; put them back, or make the archive without `T`".into()
            }
            Fault::Unreadable(Unreadable::Program) => {
                "if it is meant to be an object, compile it with `-c`; if a library, link it with `-shared`".into()
            }
            Fault::Unreadable(_) => "take it off the line, or put the real object or library in its place".into(),
            _ => continue,
        };
        let messages = &case.inquiry.messages;
        let is_silent_kind = matches!(problem.fault, Fault::Empty | Fault::EndlessScript);
        let is_named = [
            problem.path.file_name().map(|name| name.to_string_lossy()),
            problem.member.as_ref().map(|member| member.to_str_lossy()),
        ]
        .iter()
        .flatten()
        .any(|name| messages.mention(name));
        if is_named
            || (case.inquiry.is_changed && problem.fault != Fault::Empty)
            || (is_silent_kind && (!attempt.missing().is_empty() || !messages.blames_symbols()))
        {
            let mut evidence = Evidence {
                member: problem.member.as_ref().map(ToString::to_string),
                ..Evidence::new(case.shown(&problem.path), "cannot be linked")
            };
            evidence.argument = problem.request.origin.map(|id| id.typed_position());
            let stray = problem.request.origin.filter(|_| problem.member.is_none() && is_never_code(problem));
            let repaired = stray.and_then(|id| case.trying(|command| command.remove(id)));
            case.report(Finding::error(&CAUSE, format!("{place} {what}")).evidence([evidence]).help(help), repaired);
        }
    }
}

fn is_stripped(case: &Case, path: &Path) -> bool {
    let files = case.inquiry.bench.files;
    let Ok(Contents::Archive(archive)) = files.open(path) else { return false };
    let has_no_symbols = |offset| files.member(path, archive, offset).is_ok_and(|it| it.offered().next().is_none());
    archive.members().is_ok_and(|members| members.into_iter().all(has_no_symbols))
}

/// The library itself lies beside its `.la` file once it is installed, and in `.libs` until then.
fn libtool_library<'data>(case: &Case<'_, '_, 'data>, problem: &Problem) -> Option<(Finding, Attempt<'data>)> {
    let id = problem.request.origin.filter(|_| problem.path.extension().is_some_and(|ending| ending == "la"))?;
    let places = [problem.path.with_file_name(".libs").join(problem.path.file_name()?), problem.path.clone()];
    let mut files = places.iter().flat_map(|place| ["a", "so"].map(|ending| place.with_extension(ending)));
    let word = placement::path_word(&files.find(|file| file.is_file())?);
    let finding = Finding::error(&CAUSE, format!("{} {}", case.short(&problem.path), problem.fault))
        .evidence([case.inquiry.at_argument(id, "cannot be linked")])
        .help(format!("link through `libtool --mode=link`, or write `{}` in its place", shell::quote(&word)));
    Some((finding, case.trying(|command| command.replace(id, &[&word]))?))
}

/// A version script or a list of symbols, which the replay has no need to read.
fn check_script_syntax(case: &mut Case) {
    let script_of = |arg: &Arg| {
        let words = bstr::join("=", &arg.bare);
        let (_, file) = ["-version-script=", "-dynamic-list="].iter().find_map(|it| words.split_once_str(it))?;
        Some(file.to_str_lossy().into_owned())
    };
    let found = case.attempt.command.args.iter().filter_map(script_of).find_map(|file| {
        let mut complaints = case.inquiry.messages.of_kind(Complaint::Other);
        let said = complaints.find(|said| ["syntax error", "expected", "EOF"].iter().any(|it| said.contains(it)))?;
        let line = said.split_once(&format!("{file}:"))?.1.split(':').next()?.parse().ok().filter(|&line| line > 0);
        let evidence = Evidence::new(&file, "the linker stops here; the fault may be just before");
        let finding = Finding::error(&CAUSE, format!("the linker cannot read the script {file}"))
            .evidence(line.map(|line| in_source(evidence, Path::new(&file), line, String::new())))
            .quoting([said])
            .help("correct it; each name, and each closing brace, needs a `;` after it");
        Some(finding)
    });
    if let Some(finding) = found {
        case.report(finding, None);
    }
}

/// A library for macOS or Windows is an `ar` archive too. Linkers refuse it, or skip its members.
fn check_foreign_archives(case: &mut Case) -> bool {
    let attempt = case.attempt.clone();
    for input in attempt.inputs.list.iter().filter(|input| is_users_own(&input.path)) {
        let Contents::Archive(archive) = input.contents else { continue };
        let name = input.path.file_name().unwrap_or_default().to_string_lossy();
        if archive.target().is_some() || !case.inquiry.messages.mention(&name) {
            continue;
        }
        let foreign = archive.members().unwrap_or_default().into_iter().find_map(|offset| {
            match case.inquiry.bench.files.member(&input.path, archive, offset) {
                Err(why @ Unreadable::Foreign(_)) => Some((archive.member_name(offset).as_bstr(), why)),
                _ => None,
            }
        });
        let Some((member, why)) = foreign else { continue };
        let finding = Finding::error(&CAUSE, format!("{}({member}) {why}", case.short(&input.path)))
            .evidence(input.request.origin.map(|id| case.inquiry.at_argument(id, "cannot be linked")))
            .help("build or fetch the library for this system");
        case.report(finding, None);
        return true;
    }
    false
}

/// lld refuses a thin archive that points into other archives, and mold skips those members in silence.
fn check_merged_archives(case: &mut Case) {
    let attempt = case.attempt.clone();
    let flavor = attempt.line.flavor();
    for input in attempt.inputs.list.iter().filter(|_| matches!(flavor, Flavor::Lld | Flavor::Mold)) {
        let Contents::Archive(archive) = input.contents else { continue };
        let (messages, index) = (&case.inquiry.messages, archive.index.iter().filter(|_| archive.is_thin()).flatten());
        let mut missed = index.filter(|it| flavor == Flavor::Lld || messages.names(it.symbol));
        let Some(holder) = missed.find_map(|entry| archive.holder(entry.member)) else { continue };
        let (file, holder) = (case.short(&input.path), case.short(&holder));
        let finding = Finding::error(&CAUSE, format!("{file} points into {holder}, which {flavor} cannot follow"))
            .evidence([Evidence::new(case.shown(&input.path), "is a thin archive made of other archives")])
            .help("link with GNU ld, or put those archives themselves on the line");
        let repaired = case.trying(|command| flags::swap(command, &["-fuse-ld=", "--ld-path="], &["-fuse-ld=bfd"]));
        case.report(finding, repaired.filter(|repaired| repaired.line.flavor() == Flavor::Gnu));
        return;
    }
}

/// A module file, a header or the like, which a wildcard or a makefile's `$^` has swept onto the line.
fn is_never_code(problem: &Problem) -> bool {
    let is_code_name = library_name(&problem.path).is_some()
        || problem.path.extension().is_some_and(|ending| ending == "o" || ending == "ld" || ending == "map");
    !is_code_name
        && problem.request.script.is_none()
        && matches!(problem.fault, Fault::Unreadable(Unreadable::Text(_) | Unreadable::Foreign(_)))
}

fn remake_advice(case: &Case, path: &Path) -> String {
    match case.inquiry.build().source_for(path) {
        Some(source) => format!("delete it, and compile {} again", source.display()),
        None => "delete it, and build or fetch it again".into(),
    }
}

fn check_machines(case: &mut Case) {
    let attempt = case.attempt.clone();
    let foreign: Vec<_> = attempt
        .problems()
        .filter(|problem| problem.request.origin.is_some())
        .filter_map(|problem| Some((problem, foreign_file(problem)?)))
        .collect();
    let (Some(&(first, (path, target))), Some(wanted)) = (foreign.first(), attempt.inputs.target) else { return };
    let mut files: Vec<_> = foreign.iter().map(|(_, (path, _))| case.short(path)).collect();
    files.dedup();
    let verb = by_count(files.len(), "is", "are");
    let evidence = foreign.iter().map(|(problem, (path, target))| Evidence {
        member: problem.member.as_ref().map(ToString::to_string),
        argument: problem.request.origin.map(|id| id.typed_position()),
        ..Evidence::new(case.shown(path), format!("is for {target}"))
    });
    let finding =
        Finding::error(&CAUSE, format!("{} {verb} for {target}, but this link is for {wanted}", listed(&files, 3)))
            .evidence(evidence);

    let has_native_object =
        attempt.link().iter().any(|(id, unit)| attempt.origin(id).is_some() && unit.body.object().is_some());
    let is_sound = |repaired: &Attempt| {
        repaired.problems().all(|problem| foreign_file(problem).is_none() && problem.request.origin.is_some())
    };
    let other_driver = (!has_native_object).then(|| retarget(case, target, is_sound)).flatten();
    let other_copy = || {
        let id = first.request.origin.filter(|_| files.len() == 1)?;
        let copies = case.inquiry.build().namesakes(path).filter(|other| other.as_path() != path);
        copies.filter_map(|other| placement::redirect(case, id, other)).find(|(repaired, _)| is_sound(repaired))
    };
    match other_driver.or_else(other_copy) {
        Some((repaired, advice)) => case.report(finding.help(advice), Some(repaired)),
        None => case.report(
            finding.help(format!("rebuild {} with the compiler and flags of the rest", listed(&files, 3))),
            None,
        ),
    };
}

/// When every object is for the other machine, it is the link that is set up wrongly.
fn retarget<'data>(
    case: &Case<'_, '_, 'data>,
    target: Target,
    is_sound: impl Fn(&Attempt) -> bool,
) -> Option<(Attempt<'data>, String)> {
    let program = &case.attempt.command.program;
    let name = ["gcc", "g++", "gfortran"][driver::language(program).map_or(0, |language| language as usize).min(2)];
    let cross = format!("{}-linux-gnu-{name}", target.triple_name()?);
    let width = if target.is_64 { "-m64" } else { "-m32" };
    let by_flag = case
        .trying(|command| flags::swap(command, &["-m32", "-m64"], &[width]))
        .map(|attempt| (attempt, format!("link with `{width}`")));
    let by_driver = || {
        let attempt = case.trying(|command| {
            flags::swap(command, &["-m32", "-m64"], &[]);
            command.program = cross.as_str().into();
        });
        attempt.map(|attempt| (attempt, format!("link with `{cross}`")))
    };
    by_flag.filter(|(attempt, _)| is_sound(attempt)).or_else(by_driver).filter(|(attempt, _)| is_sound(attempt))
}

fn reads_lto(attempt: &Attempt, kind: Lto) -> bool {
    let plugin = if kind == Lto::Gcc { "liblto_plugin" } else { "LLVMgold" };
    let mut plugins =
        attempt.line.values(|option| if let LinkerOption::Plugin(path) = option { Some(path) } else { None });
    match attempt.line.flavor() {
        Flavor::Lld => kind == Lto::Llvm,
        _ => plugins.any(|path| path.contains_str(plugin)),
    }
}

fn check_lto(case: &mut Case) {
    let attempt = case.attempt.clone();
    let lto_units = attempt.link().iter().filter_map(|(id, unit)| Some((case.holder(id), unit.body.object()?.lto?)));
    let lto_units: Vec<_> = lto_units.collect();
    let Some((holder, kind)) = lto_units.iter().find(|(_, kind)| !reads_lto(&attempt, *kind)) else {
        const OTHER_VERSION: [&str; 4] =
            ["generated with LTO version", "generated with GCC compiler older", "Producer: 'LLVM", "Invalid record"];
        let said = case
            .inquiry
            .messages
            .list
            .iter()
            .find(|message| OTHER_VERSION.iter().any(|words| message.text.contains(words)));
        if let (Some(said), Some((holder, _))) = (said, lto_units.first()) {
            let finding = Finding::error(&CAUSE, "an input holds LTO code from another version of the compiler")
                .evidence([case.evidence(holder, "holds LTO code")])
                .quoting([said.text.as_str()])
                .help("compile every `-flto` object with the compiler that links");
            case.report(finding, None);
        }
        return;
    };
    let (code, compiler) = if *kind == Lto::Gcc { ("GCC's LTO code", "gcc") } else { ("LLVM bitcode", "clang") };
    let is_cxx = driver::language(&attempt.command.program) == Some(Language::Cxx);
    let name = match (kind, is_cxx) {
        (Lto::Gcc, true) => "g++",
        (Lto::Llvm, true) => "clang++",
        _ => compiler,
    };
    let program =
        match driver::is_llvm(&attempt.command.program) == (*kind == Lto::Llvm) && !attempt.command.is_linker() {
            true => Some(attempt.command.program.clone()),
            false if *kind == Lto::Gcc => Some(name.into()),
            false => driver::matching_version(&[name], &holder.producer()),
        };
    let can_read_all =
        |repaired: &Attempt| case.is_no_worse(repaired) && lto_units.iter().all(|(_, kind)| reads_lto(repaired, *kind));
    let flag_sets: &[&[&str]] =
        if *kind == Lto::Llvm { &[&["-flto"], &["-flto", "-fuse-ld=lld"]] } else { &[&["-flto"]] };
    let repaired = program.filter(|_| !attempt.command.is_linker()).and_then(|program| {
        let tries = flag_sets.iter().filter_map(|new| {
            case.trying(|command| {
                command.program = program.clone();
                flags::swap(command, &["-fuse-ld=", "-fno-lto", "-fno-use-linker-plugin"], new);
            })
        });
        // The plugin that Clang names for GNU ld is a package of its own.
        let has_plugins = |repaired: &Attempt| {
            repaired
                .line
                .options
                .iter()
                .all(|(option, _)| !matches!(option, LinkerOption::Plugin(path) if !as_path(path).exists()))
        };
        tries.filter(has_plugins).find(can_read_all)
    });
    let finding = Finding::error(&CAUSE, format!("{} holds {code}, which this link cannot read", case.name(holder)))
        .evidence([case.evidence(holder, format!("was compiled by {compiler} with `-flto`, and has no machine code"))])
        .help(format!(
            "link with `{compiler} -flto`{}, or compile it without `-flto`",
            if attempt.line.flavor() == Flavor::Lld { " and a linker other than lld" } else { "" }
        ));
    case.inquiry.unchecked.clear();
    case.report(finding, repaired);
}

/// A member defines the very symbol, but the archive's index does not say so.
pub fn explain_stale_index<'data>(case: &mut Case<'_, '_, 'data>, pairs: &[Pair<'data>]) {
    let is_unlisted = |pair: &Pair<'data>| {
        let is_exact = pair.symbol.name == pair.need.name()
            && pair.symbol.is_offered()
            && pair.symbol.version.is_none()
            && pair.need.key.version.is_none();
        (is_exact && pair.is_on_line && pair.holder.member.is_some() && !case.is_defined(pair.need.name()))
            .then_some(())
    };
    for ((), pairs) in root_causes(case, pairs, is_unlisted) {
        let (needs, holder) = (needs_of(&pairs), &pairs[0].holder);
        let tool = match holder.body.object().and_then(|object| object.lto) {
            Some(Lto::Gcc) => "gcc-ranlib",
            Some(Lto::Llvm) => "llvm-ranlib",
            None => "ranlib",
        };
        let finding = Finding::error(
            &CAUSE,
            format!("the index of {} does not list {}", case.short(&holder.path), need_names(&needs)),
        );
        let finding = case
            .contrast(finding, &pairs[..1], "defines it".into())
            .help(format!("run `{tool} {}`", shell::quote(&as_word(&holder.path))));
        case.explain(&needs, finding, None);
    }
}

/// `ar` stores any file, but indexes only the objects that it understands. The linker skips the rest in silence.
pub fn check_foreign_members(case: &mut Case) {
    let attempt = case.attempt.clone();
    let files = case.inquiry.bench.files;
    for input in attempt.inputs.list.iter().filter(|input| is_users_own(&input.path)) {
        let Contents::Archive(archive) = input.contents else { continue };
        let needs = case.open_needs();
        for offset in archive.members().unwrap_or_default().into_iter().filter(|_| !needs.is_empty()) {
            let Err(why) = files.member(&input.path, archive, offset) else { continue };
            let bytes = archive.member_data(offset).unwrap_or_default();
            let inside: Vec<_> =
                needs.iter().filter(|need| !case.is_settled(need.key) && bytes.contains_str(need.name())).collect();
            if inside.is_empty() {
                continue;
            }
            let member = archive.member_name(offset).as_bstr();
            let evidence = Evidence {
                member: Some(member.to_string()),
                ..Evidence::new(case.shown(&input.path), "has that name in it, but the linker skips the member")
            };
            let finding = Finding::error(&CAUSE, format!("{}({member}) {why}", case.short(&input.path)))
                .evidence(case.uses_evidence(&inside).into_iter().take(2).chain([evidence]))
                .help("make the archive from objects for this machine; to merge archives, extract their members with `ar x` first");
            case.explain(&inside, finding, None);
        }
    }
}

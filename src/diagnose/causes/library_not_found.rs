use std::path::{Path, PathBuf};

use bstr::{BString, ByteSlice};

use crate::diagnose::attempt::Attempt;
use crate::diagnose::case::Case;
use crate::diagnose::inquiry::Inquiry;
use crate::diagnose::repair::placement::{self, path_word};
use crate::diagnose::repair::{flags, substitutes};
use crate::link::inputs::{Fault, Problem, library_file_names};
use crate::report::{Cause, Evidence, Finding};
use crate::search::{is_archive_name, is_versioned_name, library_name};
use crate::text::listed;
use crate::toolchain::command::{Arg, ArgId, Role};
use crate::toolchain::edit::Switches;
use crate::toolchain::linker_options::LinkerOption;
use crate::toolchain::{as_path, as_word, joined, process, shell};

pub const CAUSE: Cause = Cause {
    name: "library-not-found",
    summary: "A `-l` name or a file cannot be found, or only in another form.",
    explanation: "\
For `-ltone` the linker looks for `libtone.so` and then `libtone.a`, in each `-L` folder and then
in its own. It adds the prefix and the ending itself, and does not look in subfolders. It fails if:

- the folder is not named: add `-L`;
- only `libtone.so.1` is there: the `libtone.so` link comes with the development package;
- `-static` or `-Bstatic` is in force, and there is no archive. A `-Bstatic` that no `-Bdynamic`
  ends holds for the driver's own libraries too;
- the name is not the file's: zlib is `-lz`, not `-lzlib` or `-llibz`.

GNU ld also opens the libraries that a shared library depends on. It looks for those as the loader
would, and not in the `-L` folders. `-Wl,-rpath-link,FOLDER` names more places.",
};

/// Files that the line names by path. Clang refuses these before it shows any linker line.
pub fn check_paths(inquiry: &mut Inquiry) {
    for arg in inquiry.command.clone().args {
        check_version_script(inquiry, &arg);
        let Role::Linker(LinkerOption::File(name)) = &arg.role else { continue };
        let path = as_path(name);
        if path.exists()
            || name.starts_with(b"=")
            || !(inquiry.is_changed || inquiry.messages.mention(&name.to_str_lossy()))
        {
            continue;
        }
        let build = inquiry.build();
        let namesakes: Vec<_> = build.namesakes(path).filter(|other| other.exists()).collect();
        let source = build
            .source_for(path)
            .filter(|_| path.extension().is_some_and(|ending| ending == "o") && !inquiry.command.is_linker());
        let installed = installed_namesake(inquiry, path);
        let (help, replacement) = match (&namesakes[..], source, installed) {
            ([only], ..) => (format!("it is at {}", only.display()), Some(path_word(only))),
            ([_, _, ..], ..) => {
                (format!("there is one at each of {}", listed(namesakes.iter().map(|path| path.display()), 3)), None)
            }
            (_, Some(source), _) => (
                format!("{} has not been compiled; compile it first, or name it here", source.display()),
                Some(path_word(source)),
            ),
            (.., Some(flag)) => {
                (format!("a file name is taken as a path, and not searched for; write `{flag}`"), Some(flag))
            }
            _ => ("check the path, and that the step which makes the file has run".into(), None),
        };
        let what = if path.is_symlink() { "is a link to a file that is gone" } else { "does not exist" };
        let finding = Finding::error(&CAUSE, format!("{name} {what}"))
            .evidence([inquiry.at_argument(arg.id, "not found")])
            .help(help);
        let repaired = replacement.map(|word| {
            let mut command = inquiry.command.clone();
            command.replace(arg.id, &[word]);
            command
        });
        inquiry.report_with(finding, repaired);
    }
}

fn check_version_script(inquiry: &mut Inquiry, arg: &Arg) {
    let words = bstr::join("=", &arg.bare);
    let Some((_, name)) = words.split_once_str("-version-script=").filter(|(_, name)| !as_path(name).exists()) else {
        return;
    };
    let finding = Finding::error(&CAUSE, format!("the version script {} does not exist", name.as_bstr()))
        .evidence([inquiry.at_argument(arg.id, "not found")])
        .help("correct the path, which counts from the folder that the link runs in");
    inquiry.report(finding, false);
}

/// `-l:FILE`, if the driver knows a library of that file name.
fn installed_namesake(inquiry: &Inquiry, path: &Path) -> Option<BString> {
    library_name(path)?;
    let name = as_word(Path::new(path.file_name()?));
    let question = [inquiry.command.head(), vec![joined(&[b"-print-file-name=", &name])]].concat();
    let answer = process::ask(&question).ok()?.stdout;
    answer.starts_with(b"/").then(|| joined(&[b"-l:", &name]))
}

pub fn check(case: &mut Case) {
    let mut seen = Vec::new();
    loop {
        let is_lost = |problem: &&Problem| {
            matches!(problem.fault, Fault::NotFound { .. } | Fault::SharedInStaticLink)
                && !super::bad_input::is_own_but_foreign(problem)
        };
        let attempt = case.attempt.clone();
        let Some(problem) = attempt
            .problems()
            .filter(is_lost)
            .find(|problem| !seen.contains(&(problem.path.clone(), problem.request.origin)))
        else {
            break;
        };
        seen.push((problem.path.clone(), problem.request.origin));
        let name = problem.request.library.as_ref().map_or(problem.path.to_string_lossy(), |name| name.to_str_lossy());
        if !case.inquiry.is_changed
            && !case.inquiry.messages.mention(name.trim_start_matches(':'))
            && problem.fault != Fault::SharedInStaticLink
        {
            continue;
        }
        let (finding, repaired) = match (problem.request.origin, &problem.request.library) {
            (Some(id), _) if problem.fault == Fault::SharedInStaticLink => only_shared(case, id, &problem.path),
            (Some(id), Some(library)) if problem.request.script.is_none() => lost_library(case, id, library, problem),
            (None, Some(library)) if let Some(found) = static_left_on(case, library, problem) => found,
            _ => lost_indirectly(case, problem),
        };
        // If one of the driver's own files is lost, so are the others.
        let is_toolchain_broken = problem.request.origin.is_none() && repaired.is_none();
        case.report(finding, repaired);
        if is_toolchain_broken {
            return;
        }
    }
    check_dependencies(case);
}

/// `-Bstatic` holds for the driver's own libraries too, and `libgcc_s` has no archive.
fn static_left_on<'data>(
    case: &Case<'_, '_, 'data>,
    library: &BString,
    problem: &Problem,
) -> Option<(Finding, Option<Attempt<'data>>)> {
    let command = &case.attempt.command;
    let last = command.args.iter().rposition(|arg| arg.option() == Some(&LinkerOption::Static(true)))?;
    let switch = command.args.get(last).filter(|_| problem.request.mode.is_static && !command.is_static())?;
    let end = command.end_of_inputs().max(last + 1);
    let repaired = case
        .trying(|command| command.insert_for_linker(end, b"-Bdynamic"))
        .filter(|repaired| repaired.problems().all(|other| other.path != problem.path))?;
    let finding = Finding::error(&CAUSE, format!("`-Bstatic` is left on, and `-l{library}` has no static form"))
        .evidence([case.inquiry.at_argument(switch.id, "holds to the end of the line")])
        .note(format!("`{}` adds its own libraries after all others", command.program))
        .help("add `-Wl,-Bdynamic` after the libraries that are to be static, or link with `-static`");
    Some((finding, Some(repaired)))
}

/// A file that a linker script or the driver asks for.
fn lost_indirectly<'data>(case: &Case<'_, '_, 'data>, problem: &Problem) -> (Finding, Option<Attempt<'data>>) {
    let wanted =
        problem.request.library.as_ref().map_or(problem.path.display().to_string(), |name| format!("-l{name}"));
    let finding = Finding::error(&CAUSE, format!("cannot find `{wanted}`"));
    let finding = match (&problem.request.script, problem.request.origin) {
        (Some(script), _) => finding
            .evidence([Evidence::new(case.shown(script), "is a linker script that asks for it")])
            .help("restore that file, or correct the script"),
        (None, Some(id)) => finding.evidence([case.inquiry.at_argument(id, "not found")]).help("check the path"),
        (None, None) => {
            let multilib =
                if case.attempt.command.has_flag("-m32") { "; for `-m32` on Debian, `gcc-multilib`" } else { "" };
            let form = if problem.request.mode.is_static { "static form of the " } else { "" };
            finding
                .note(format!("`{}` adds it by itself", case.attempt.command.program))
                .help(format!("install the {form}compiler's runtime and C library for this target{multilib}"))
        }
    };
    let names = [problem.path.clone(), problem.path.with_extension("a")];
    let mut copies = names.iter().flat_map(|name| case.inquiry.build().namesakes(name));
    let found = copies.find_map(|path| {
        let flag = joined(&[b"-L", &placement::folder_of(path)]);
        let repaired = case.trying(|command| _ = command.insert(command.end_of_inputs(), &[&flag]))?;
        let is_found = repaired.problems().all(|other| other.path != problem.path)
            && repaired.keeps_libraries_of(&case.attempt, None);
        is_found.then_some((path, flag, repaired))
    });
    match found {
        Some((path, flag, repaired)) => (
            finding
                .evidence([Evidence::new(path.display(), "is there, in a folder that is not searched")])
                .help(format!("add `{flag}`")),
            Some(repaired),
        ),
        None => (finding, None),
    }
}

fn lost_library<'data>(
    case: &Case<'_, '_, 'data>,
    id: ArgId,
    library: &[u8],
    problem: &Problem,
) -> (Finding, Option<Attempt<'data>>) {
    let flag = shell::quote(&joined(&[b"-l", library]));
    let is_static = problem.request.mode.is_static;
    let sought = library_file_names(library, is_static);
    let label = format!("no {} on the search path", bstr::join(" or ", &sought).as_bstr());
    let mut finding =
        Finding::error(&CAUSE, format!("cannot find `{flag}`")).evidence([case.inquiry.at_argument(id, label)]);
    if let Fault::NotFound { passed_over } = &problem.fault {
        let foreign = passed_over
            .iter()
            .take(1)
            .map(|(path, target)| Evidence::new(case.shown(path), format!("was passed over: it is for {target}")));
        finding = finding.evidence(foreign);
    }
    let absent_dirs = case.attempt.command.args.iter().filter_map(|arg| match arg.option()? {
        LinkerOption::SearchDir(dir) if !case.attempt.line.expand_sysroot(dir).is_dir() => {
            Some(format!("the folder of `{}` does not exist", arg.text()))
        }
        _ => None,
    });
    finding = finding.notes(absent_dirs.take(2));

    let mut files = case.attempt.inputs.search_dirs.iter().map(|dir| dir.join(as_path(&sought[0])));
    let dangling = files.find_map(|file| {
        Some(Evidence::new(
            case.shown(&file),
            format!("is a link to {}, which is gone", file.read_link().ok().filter(|_| !file.exists())?.display()),
        ))
    });
    let has_dangling_link = dangling.is_some();
    finding = finding.evidence(dangling);

    let candidates = substitutes::files_for(case, library);
    let usable = candidates.iter().filter(|(path, _)| !is_static || is_archive_name(path));
    let redirected = usable.filter_map(|(path, why)| Some((path, why, placement::redirect(case, id, path)?))).take(8);
    if let Some((path, why, (attempt, advice))) = redirected.min_by_key(|(.., (attempt, _))| attempt.missing().len()) {
        let lasting = (is_versioned_name(path) && !has_dangling_link)
            .then(|| format!("the library's development package has the {} link", sought[0]));
        let is_found_too = |lost: &&Problem| {
            lost.request.origin != Some(id) && attempt.problems().all(|other| other.path != lost.path)
        };
        let others: Vec<_> = case
            .attempt
            .problems()
            .filter(is_found_too)
            .filter_map(|lost| Some(format!("`-l{}`", lost.request.library.as_ref()?)))
            .collect();
        let others = (!others.is_empty()).then(|| format!("the same holds for {}", listed(others, 6)));
        return (
            finding.evidence([Evidence::new(case.shown(path), *why)]).notes(others).notes(lasting).help(advice),
            Some(attempt),
        );
    }
    if let Some((shared, _)) = candidates.iter().find(|_| is_static) {
        return only_shared(case, id, shared);
    }
    match substitutes::by_need(case, id, library) {
        Some((attempt, advice)) => (finding.help(advice), Some(attempt)),
        None => (finding.help("install the library's development package, or name its folder with `-L`"), None),
    }
}

fn only_shared<'data>(case: &Case<'_, '_, 'data>, id: ArgId, shared: &Path) -> (Finding, Option<Attempt<'data>>) {
    let name = case.short(shared);
    let is_all_static = case.attempt.command.is_static();
    let switch = if is_all_static { "-static" } else { "-Bstatic" };
    let finding = Finding::error(&CAUSE, format!("{name} is a shared library, and `{switch}` allows only static ones"))
        .evidence([case.inquiry.at_argument(id, format!("stands under `{switch}`"))]);
    let archive = shared.with_extension("a");
    if archive.is_file()
        && let Some((attempt, advice)) = placement::redirect(case, id, &archive)
    {
        return (finding.help(advice), Some(attempt));
    }
    let repaired = case.trying(|command| {
        let Some(at) = command.position(id) else { return };
        let arg = command.args.remove(at);
        flags::swap(command, &["-static-pie"], &[]);
        command.args.retain(|arg| !matches!(arg.flag(), Some(b"-static" | b"--static")));
        let at = command.past_closing_switches(at.saturating_sub(usize::from(is_all_static)).min(command.args.len()));
        command.insert_inputs(at, vec![arg], Switches::default());
        command.drop_empty_brackets();
    });
    let help = match is_all_static {
        true => "install or build its static form, or give up `-static`, as the fix does",
        false => "link it dynamically, after `-Wl,-Bdynamic`",
    };
    let is_found = |attempt: &Attempt| !attempt.problems().any(|problem| problem.request.origin == Some(id));
    (
        finding.evidence([Evidence::new(case.shown(shared), "is there, but no archive of that name")]).help(help),
        repaired.filter(is_found),
    )
}

/// A shared library's own dependency, where the lack of it leaves symbols undefined.
fn check_dependencies(case: &mut Case) {
    let mut seen: Vec<&[u8]> = Vec::new();
    loop {
        let attempt = case.attempt.clone();
        let Some(lost) = attempt.link().lost_dependencies.iter().find(|lost| !seen.contains(&lost.name)) else {
            return;
        };
        seen.push(lost.name);
        let user = case.holder(lost.needed_by);
        let needs = case.open_needs();
        let needs: Vec<_> = needs.iter().filter(|need| need.users.iter().any(|(holder, _)| holder.is(&user))).collect();
        if needs.is_empty() {
            continue;
        }
        let name = lost.name.as_bstr();
        let finding =
            Finding::error(&CAUSE, format!("{} depends on {name}, which the linker cannot find", case.name(&user)))
                .evidence(case.uses_evidence(&needs).into_iter().take(1));
        let copies: Vec<PathBuf> = case
            .catalog()
            .libraries()
            .filter(|path| path.file_name() == as_path(name).file_name())
            .map(Into::into)
            .collect();
        let found = copies.iter().filter_map(|path| {
            let flag = case.attempt.command.to_linker(&joined(&[b"-rpath-link=", &placement::folder_of(path)]));
            let repaired = case.trying(|command| _ = command.insert(command.end_of_inputs(), &flag))?;
            repaired
                .link()
                .lost_dependencies
                .iter()
                .all(|other| other.name != lost.name)
                .then_some((path, flag, repaired))
        });
        match found.min_by_key(|(.., repaired)| repaired.missing().len()) {
            Some((path, flag, repaired)) => {
                let finding = finding
                    .evidence([Evidence::new(case.shown(path), "is there")])
                    .note("GNU ld looks for a library's dependencies as the loader would, and not in the `-L` folders")
                    .help(format!("add `{}`; the program must find that folder when it runs, too", shell::join(&flag)));
                case.explain(&needs, finding, Some(repaired));
            }
            None => {
                let help = format!(
                    "install {name}, or rebuild {} against the version that this machine has",
                    case.name(&user)
                );
                case.explain(&needs, finding.help(help), None);
            }
        }
    }
}

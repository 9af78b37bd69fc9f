use std::path::Path;
use std::rc::Rc;

use super::proposal::Proposal;
use crate::facts::failure::Failure;
use crate::facts::file::{InputFile, file_evidence};
use crate::facts::link::Link;
use crate::facts::providers;
use crate::facts::providers::Provider;
use crate::facts::surroundings::FINDERS;
use crate::facts::undefined::{Undefined, symbols_of, uses};
use crate::facts::words::in_source;
use crate::facts::world::World;
use crate::remedy::command_line::{Spelt, folder_of};
use crate::remedy::edit::Edit;
use crate::remedy::settings;
use crate::report::setting::Shift;
use crate::report::{Cause, Evidence, Finding};
use crate::search::catalog::tidy;
use crate::search::{is_archive_name, is_same_file, modified, prefixes};
use crate::text::by_count;
use crate::toolchain::as_path;
use crate::toolchain::command::Arg;
use crate::toolchain::linker_options::LinkerOption;
use crate::toolchain::run_path::with_origin;
use bstr::ByteSlice;

pub const CAUSE: Cause = Cause {
    name: "wrong-library",
    summary: "The search picked a file that lacks the symbol, and another of that name has it.",
    messages: &["undefined reference to `grid_size'"],
    explanation: "\
For `-lgrid` the linker goes through the `-L` folders in order, then its own, and takes the first
`libgrid.so` or `libgrid.a` that it meets. In one folder the shared library wins. It does not look
further if that file lacks a symbol, so an old installed copy or a left-over `.so` hides a new one.

    gcc main.o -Lprefix/lib -Lfresh -lgrid -o app    # fails: takes the installed copy
    gcc main.o -Lfresh -Lprefix/lib -lgrid -o app    # links

Naming the file by its path, or as `-l:libgrid.a`, leaves the search no choice. `LIBRARY_PATH` is searched in
its order too, and CMake keeps the copy that it found first in `CMakeCache.txt`.

The reverse is a header of another release than the library, as when `CPATH` names an old prefix.",
};

pub fn check<'data>(facts: &Failure<'data>) -> Vec<Proposal<'data>> {
    let in_build = facts.providers_in_build();
    // An installed copy is asked for only when the build has nothing.
    let providers = if in_build.is_empty() { facts.installed_providers() } else { in_build };
    let proposal = |better: &Provider<'data>| {
        let ((picked, argument), edit) = (better.namesake.as_ref()?, substitution(&facts.link, better)?);
        let [old, new] = [picked, &better.path].map(|path| file_evidence(path, "").place());
        let option = argument.and_then(|id| facts.command.arg(id)?.option());
        let searched = argument.filter(|_| matches!(option, Some(LinkerOption::Library(_))));
        let rule = match is_same_file(folder_of(picked), folder_of(&better.path)) && is_archive_name(&better.path) {
            true => "in one folder, the linker prefers the shared library to the archive",
            false => "the linker takes the first file of that name on its search path, and looks no further",
        };
        let age = modified(&better.path).zip(modified(picked)).and_then(|(new, old)| new.duration_since(old).ok());
        let newer = if age.is_some_and(|age| age.as_secs() > 60) { ", and is newer" } else { "" };
        let (references, them) = (&better.references, by_count(better.references.len(), "it", "them"));
        let finding = Finding::error(
            &CAUSE,
            format!("the link takes {old}, which lacks {}; {new} has {them}", symbols_of(references)),
        )
        .evidence(searched.map(|id| facts.at_argument(id, format!("finds {old}"))))
        .evidence(uses(references, 2))
        .evidence([Evidence::new(new, format!("defines {them}{newer}"))])
        .notes((searched.is_some() || argument.is_none()).then(|| rule.into()));
        // This link cannot change what a library finds by its own run path.
        let finds_it = |user: &&InputFile| {
            let mut entries = user.body.shared().into_iter().flat_map(|it| &it.run_paths);
            entries.any(|entry| is_same_file(&with_origin(entry, &user.path), folder_of(picked)))
        };
        if let Some(user) = references.iter().filter_map(Undefined::user).find(finds_it) {
            let help = format!(
                "{} loads that copy by its own run path; build it against the other, or against what this one has",
                user.name()
            );
            return Some(Proposal::of(references, finding.help(help)));
        }
        let (finding, cure) = match argument {
            Some(_) => blame(facts.world(), finding, picked, &better.path, searched.is_some()),
            None => {
                let finding = taken_as_dependency(facts, finding, picked);
                let cure = Some(finding.help.clone()).filter(|it| !it.is_empty());
                (finding, cure)
            }
        };
        let help = move |it: &Spelt| cure.clone().unwrap_or(it.advice.clone());
        Some(Proposal::of(references, finding).remedy_saying([edit], help).only_with_remedy())
    };
    providers.iter().filter_map(proposal).collect()
}

/// Names the variable or the cache entry that has let the `picked` copy win, with the cure if that is not in the command.
fn blame(
    world: &World,
    finding: Finding,
    picked: &Path,
    better: &Path,
    is_searched: bool,
) -> (Finding, Option<String>) {
    let place = world.place_of(better);
    let [old, new] = [picked, better].map(|it| tidy(folder_of(it)).display().to_string());
    let ways = settings::library(world, better, Some(picked));
    if let Some((cache, entry)) = world.cmake_cache().and_then(|it| Some((it, it.entry_for(picked)?))) {
        let is_searched = place.is_some_and(|it| it.is_searched_by_cmake()) && ways.culprit.is_empty();
        let command =
            cache.command_to_forget(&cache.beside(entry), prefixes::prefix_of(better).filter(|_| !is_searched));
        let evidence = in_source(
            file_evidence(&cache.file(), "keeps what CMake once found"),
            &cache.file(),
            entry.line,
            &entry.name,
        );
        let note = format!("`{}` in CMakeCache.txt names that copy, and CMake does not search again", entry.name);
        let finding = finding.evidence([evidence]).note(note).notes(place.map(|it| it.in_words()));
        let is_on_path =
            !world.entries_where(&["PATH"], |it| is_same_file(&it.with_file_name("lib"), folder_of(picked))).is_empty();
        let finding = match ways.culprit.is_empty() {
            false => finding.note(format!("{} has {old} first", ways.culprit)).in_environment(ways.settings),
            true => finding
                .notes(
                    is_on_path.then(|| format!("CMake also looks beside each folder of `PATH`, which leads to {old}")),
                )
                .in_environment(Vec::new()),
        };
        return (finding, Some(format!("have CMake search anew: `{command}`")));
    }
    match ways.culprit.is_empty() {
        _ if is_same_file(folder_of(picked), folder_of(better)) => (finding, None),
        is_clear if !is_searched && (is_clear || !FINDERS.contains(&ways.settings[0][0].variable)) => (finding, None),
        false => {
            let cure = format!("in {}, have {new} come before {old}", ways.culprit);
            (finding.note(format!("{} leads to {old} first", ways.culprit)).in_environment(ways.settings), Some(cure))
        }
        true if world.is_outside(better) => {
            let note = place.map(|it| format!("{}, but the linker does not look there first", it.in_words()));
            (finding.notes(note).in_environment(ways.settings), None)
        }
        true => (finding, None),
    }
}

/// Says what has led the linker to a copy that only another library needs. The loader would be led there too.
fn taken_as_dependency(facts: &Failure, finding: Finding, picked: &Path) -> Finding {
    let is_its = |folder: &Path| is_same_file(folder, folder_of(picked));
    let names_it = |arg: &&Arg| match arg.option() {
        Some(LinkerOption::RunPath(list) | LinkerOption::DependencyPath(list)) => {
            list.split_str(":").map(as_path).any(is_its)
        }
        _ => false,
    };
    let (world, folder) = (facts.world(), tidy(folder_of(picked)));
    let taken = |by: &str| {
        format!("`{by}` has the linker take {} for the libraries that need one of that name", tidy(picked).display())
    };
    match (
        facts.command.args.iter().find(names_it),
        world.entries_where(&["LD_RUN_PATH", "LD_LIBRARY_PATH"], is_its).pop(),
    ) {
        (Some(flag), _) => {
            let cached =
                world.cmake_cache().and_then(|it| it.entries.iter().find(|it| it.value.parent().is_some_and(is_its)));
            let why =
                cached.map(|it| format!("CMake adds that run path since `{}` in CMakeCache.txt lies there", it.name));
            let help = format!(
                "keep {} out of the build; for conda's, deactivate it and configure in a fresh folder",
                folder.display()
            );
            Finding { notes: vec![taken(&flag.text())], ..finding }.notes(why).help(help).in_environment(Vec::new())
        }
        (_, Some((name, entry))) => Finding { notes: vec![taken(name)], ..finding }
            .help(format!("take {} out of `{name}`", entry.display()))
            .in_environment(vec![vec![Shift::DropEntry(entry).of(name)]]),
        _ => finding,
    }
}

/// Offers, as remedies, the other copies of a library that define all of these references.
pub fn or_other_copy<'data>(
    facts: &Failure<'data>,
    mut proposal: Proposal<'data>,
    references: &[Undefined<'data>],
) -> Proposal<'data> {
    let copies = providers::rank(&facts.link, providers::offers(&facts.link, references).concat());
    let copies = Vec::from_iter(copies.into_iter().filter(|it| it.references.len() == references.len()));
    if let Some((copy, (picked, argument))) = copies.iter().find_map(|it| Some((it, it.namesake.as_ref()?))) {
        let finding = proposal.findings.remove(0);
        let finding = match argument {
            Some(_) => {
                let (finding, cure) = blame(facts.world(), finding, picked, &copy.path, true);
                finding.notes(cure)
            }
            None => taken_as_dependency(facts, finding, picked),
        };
        // `-rpath-link` would get the link through, and leave the program with the wrong copy.
        if argument.is_none() && finding.is_environments {
            proposal.findings.insert(0, finding.evidence([file_evidence(&copy.path, "is another copy, and has it")]));
            return proposal;
        }
        proposal.findings.insert(0, finding);
    }
    copies.iter().fold(proposal, |proposal, copy| {
        let (place, own) = (file_evidence(&copy.path, "").place(), proposal.findings[0].help.clone());
        proposal.remedy_saying(substitution(&facts.link, copy), move |it| {
            format!("{place} has it, so {}; or {own}", it.advice)
        })
    })
}

/// An archive is no substitute for a shared library that another one loads: the process would have its state twice.
fn substitution(link: &Link, better: &Provider) -> Option<Edit> {
    let (picked, argument) = better.namesake.as_ref()?;
    let soname =
        link.shared_libraries().find(|file| file.path == *picked).and_then(|file| file.soname().map(<[u8]>::to_vec));
    let loads_it = |file: Rc<InputFile>| {
        file.body.shared().zip(soname.as_ref()).is_some_and(|(it, name)| it.dependencies.contains(&&name[..]))
    };
    match argument {
        _ if is_archive_name(&better.path) && link.shared_libraries().any(loads_it) => None,
        Some(id) => Some(Edit::UseInstead(*id, better.path.clone())),
        None => Some(Edit::DependenciesIn(folder_of(&better.path).into())),
    }
}

#[cfg(test)]
mod tests {
    use super::super::testing::{assert_first, on_failure};
    use super::check;

    #[test]
    fn a_namesake_with_the_symbol_takes_the_place_of_the_one_without() {
        let files = [("main.c.o", "U size"), ("libgrid.a", "T old"), ("new/libgrid.a", "T old T size")];
        assert_first(&on_failure(check, &files, "gcc main.c.o -lgrid", "size"), &["UseInstead", "new/libgrid.a"]);
    }
}

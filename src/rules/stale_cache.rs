//! CMake's cache names a library that is gone. The build stops before any link, for want of a rule to make it.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use walkdir::WalkDir;

use super::library_not_found::CAUSE;
use super::proposal::Proposal;
use crate::binary::store;
use crate::facts::build::Build;
use crate::facts::file::file_evidence;
use crate::facts::words::in_source;
use crate::packages::Manager;
use crate::report::Finding;
use crate::search::cmake_cache::{Cache, Entry, FILE_NAME};
use crate::search::origin::conda_prefix;
use crate::search::prefixes::Place;
use crate::search::{library_name, list, prefixes};
use crate::text::{distinct, grouped, listed};
use crate::toolchain::as_word;

pub fn check(facts: &Build) -> Vec<Proposal<'static>> {
    let proposal = |cache: &Cache, all: Vec<&Entry>| {
        let entry = all[0];
        let (name, gone) = (&entry.name, entry.value.display());
        let is_it = |it: &PathBuf| library_name(it) == library_name(&entry.value) && it.is_file();
        let places = prefixes::named(&[&facts.variables], Some(cache), &[]);
        let named = places.iter().find_map(|it| Some((list(&it.folder).into_iter().find(is_it)?, Some(it))));
        // An upgrade puts the next release beside the last.
        let beside = || {
            let prefix = prefixes::prefix_of(&entry.value)?;
            let folder = entry.value.parent()?.strip_prefix(prefix).ok()?;
            let others = list(prefix.parent()?).into_iter().rev().map(|it| it.join(folder));
            [prefix.join(folder)].into_iter().chain(others).flat_map(|it| list(&it)).find(is_it).map(|it| (it, None))
        };
        let copy = named.or_else(beside);
        let is_searched = copy.as_ref().is_some_and(|(_, by)| by.is_some_and(|it| it.is_searched_by_cmake()));
        let prefix = copy.as_ref().filter(|_| !is_searched).and_then(|(file, _)| prefixes::prefix_of(file));
        let kin = grouped(all.iter().flat_map(|it| cache.beside(it)), |it| &it.name);
        let command = cache.command_to_forget(&Vec::from_iter(kin.into_iter().map(|same| same[0])), prefix);
        let manager = manager_of(cache, entry).filter(|_| copy.is_none());
        let package = |it: &&Entry| Some(manager?.packages_with(library_name(&it.value)?).into_iter().next()?.name);
        let install = distinct(all.iter().filter_map(package));
        let first = match copy {
            Some(_) => String::new(),
            None if install.is_empty() => "install the library again, and ".into(),
            None => format!("install {}, and ", listed(&install, 4)),
        };
        let label = |by: Option<&Place>| {
            by.map_or("is there".into(), |by| format!("is there, and {} leads to it", by.named_by))
        };
        let finding = Finding::error(&CAUSE, format!("`{name}` in {FILE_NAME} names {gone}, which is gone"))
            .evidence([in_source(
                file_evidence(&cache.file(), "keeps what CMake once found"),
                &cache.file(),
                entry.line,
                name,
            )])
            .evidence(copy.as_ref().map(|(file, by)| file_evidence(file, label(*by))))
            .note("CMake does not search again for what is in its cache")
            .notes((all.len() > 1).then(|| {
                format!("the same holds for {}", listed(all[1..].iter().map(|it| format!("`{}`", it.name)), 4))
            }))
            .help(format!("{first}have it search anew: `{command}`"));
        Proposal::new(Finding { install, ..finding })
    };
    let of_cache = |cache: &Cache| {
        let is_gone = |it: &&Entry| {
            library_name(&it.value).is_some() && !it.value.exists() && !it.value.starts_with(&cache.folder)
        };
        let gone = cache.entries.iter().filter(is_gone).filter(|it| is_needed(&cache.folder, &it.value));
        Vec::from_iter(grouped(gone, |it| it.value.parent()).into_iter().map(|it| proposal(cache, it)))
    };
    facts.stopped.iter().flat_map(of_cache).collect()
}

/// The one that can have put the library there, or that serves the build's compilers.
fn manager_of(cache: &Cache, entry: &Entry) -> Option<Manager> {
    let mut compilers = cache.entries.iter().filter(|it| it.name.ends_with("_COMPILER"));
    match compilers.any(|it| conda_prefix(&it.value).is_some()) {
        true => Some(Manager::Conda),
        false => Manager::of_this_system().filter(|_| entry.value.starts_with("/usr/lib")),
    }
}

/// True if some rule of the build has the file among its prerequisites.
fn is_needed(build: &Path, file: &Path) -> bool {
    let spellings = [" ", "\\ ", "$ "].map(|space| as_word(file).replace(" ", space));
    let mut rules = WalkDir::new(build)
        .into_iter()
        .flatten()
        .filter(|it| ["build.make", "build.ninja"].iter().any(|name| it.file_name() == *name));
    rules.any(|it| store::map(it.path()).is_ok_and(|text| spellings.iter().any(|word| text.contains_str(word))))
}

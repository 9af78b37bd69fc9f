//! Adds the objects and libraries that define the missing symbols, and then those that they need.

use std::path::{Path, PathBuf};

use foldhash::HashSet;

use super::placement::{self, Addition};
use super::ranking::{Provider, Ranker, is_c_library};
use super::uncompiled;
use crate::diagnose::attempt::Attempt;
use crate::diagnose::case::{Case, Need};
use crate::diagnose::causes::undefined::meant_to_be_own;
use crate::diagnose::causes::{missing_definition, missing_library, missing_object, missing_runtime, wrong_library};
use crate::diagnose::evidence::Holder;
use crate::diagnose::lookalike::{Meaning, Pair};
use crate::link::table::Key;
use crate::report::Finding;
use crate::search::{is_archive_name, library_name};
use crate::toolchain::command::ArgId;
use crate::toolchain::{joined, shell};

/// How many of the best candidates are replayed before a symbol is given up.
const MOST_TRIES: usize = 8;

/// The file that was chosen for some needs, and what a finding should say about the choice.
pub struct Choice<'a, 'data> {
    pub path: PathBuf,
    pub needs: &'a [&'a Need<'data>],
    /// The words that were added to the line.
    pub spelling: String,
    pub reason: Option<String>,
    pub rivals: Vec<PathBuf>,
}

/// Looks in the build: its libraries and objects, and then its sources.
pub fn add_from_build(case: &mut Case) {
    let ranker = Ranker::default();
    loop {
        let needs = case.open_needs();
        let needs: Vec<_> = needs.iter().filter(|need| !missing_runtime::belongs_to_runtime(need.name())).collect();
        // The build's own files were not made for an installed library's needs, unless they are libraries too.
        let suits = |need: &Need, path: &Path| {
            need.user().is_none_or(|user| user.is_users_own()) || library_name(path).is_some()
        };
        let built = offers(case, &needs, |need, path, is_in_build| is_in_build && suits(need, path));
        let (stale, fresh) = built.into_iter().partition(|(_, path)| case.inquiry.build().is_stale(path));
        if !add_best(case, &ranker, fresh)
            && !add_best(case, &ranker, uncompiled::offers(case, &needs))
            && !add_best(case, &ranker, stale)
        {
            return;
        }
    }
}

/// Adds one installed library. `misnamed` are needs that the user's own code was meant to serve.
pub fn add_installed<'data>(case: &mut Case<'_, '_, 'data>, misnamed: &[&Pair<'data>]) {
    // A mangled name is no coincidence, and nor is one of the C library's.
    let mut doubtful: HashSet<Key> =
        misnamed.iter().filter(|pair| matches!(*pair.wanted, Meaning::Plain(_))).map(|pair| pair.need.key).collect();
    let needs = case.open_needs();
    let needs: Vec<_> = needs.iter().collect();
    // flang's runtime has GNU's intrinsics, such as `getarg_`, and they work only in flang's programs.
    let is_for_flang_only = |need: &Need, path: &Path| {
        matches!(library_name(path), Some("FortranRuntime" | "flang_rt.runtime"))
            && need.user().is_some_and(|user| ["GNU ", "GCC: "].iter().any(|it| user.producer().starts_with(it)))
    };
    let mut installed = offers(case, &needs, |need, path, is_in_build| !is_in_build && !is_for_flang_only(need, path));
    let ranker = Ranker::default();
    ranker.drop_accidents(case, &mut installed);
    let offered: Vec<_> = installed.iter().filter(|(_, path)| !is_c_library(path)).map(|&(need, _)| need).collect();
    doubtful.extend(meant_to_be_own(case, &offered));
    doubtful.extend(missing_definition::of_own_classes(case, &offered));
    let surely_needed: HashSet<PathBuf> =
        installed.iter().filter(|(need, _)| !doubtful.contains(&need.key)).map(|(_, path)| path.clone()).collect();
    installed.retain(|(_, path)| is_c_library(path) || surely_needed.contains(path));
    add_best(case, &ranker, installed);
}

/// The shared library that these symbols would best be taken from.
pub fn best_shared_library(case: &Case, symbols: &[&[u8]]) -> Option<PathBuf> {
    let need = |&name| Need { key: Key::plain(case.inquiry.bench.files.keep(name)), users: [].into() };
    let needs: Vec<_> = symbols.iter().map(need).collect();
    let is_shared = |_: &Need, path: &Path, _| library_name(path).is_some() && !is_archive_name(path);
    let offered = offers(case, &needs.iter().collect::<Vec<_>>(), is_shared);
    Ranker::default().rank(case, offered).into_iter().next().map(|provider| provider.path)
}

/// Adds a file that the caller has chosen.
pub fn add_file<'data>(case: &mut Case<'_, '_, 'data>, need: &Need<'data>, path: PathBuf) -> bool {
    add_best(case, &Ranker::default(), vec![(need, path)])
}

fn offers<'need, 'data>(
    case: &Case<'_, '_, 'data>,
    needs: &[&'need Need<'data>],
    accept: impl Fn(&Need, &Path, bool) -> bool,
) -> Vec<(&'need Need<'data>, PathBuf)> {
    if needs.is_empty() {
        return Vec::new();
    }
    let catalog = case.catalog();
    let definers = catalog.definers(&needs.iter().map(|need| need.key).collect::<Vec<_>>());
    let all = needs.iter().zip(definers).flat_map(|(&need, files)| files.into_iter().map(move |id| (need, id)));
    all.filter(|&(need, id)| accept(need, &catalog[id], catalog.is_in_build(id)))
        .map(|(need, id)| (need, catalog[id].to_owned()))
        .collect()
}

/// The best other copy of a library on the line that has these symbols, already put in its place.
pub fn better_copy<'data>(
    case: &Case<'_, '_, 'data>,
    needs: &[&Need<'data>],
) -> Option<(PathBuf, Attempt<'data>, String)> {
    let providers = Ranker::default().rank(case, offers(case, needs, |_, _, _| true));
    providers.iter().filter(|provider| provider.needs.len() == needs.len()).find_map(|provider| {
        let (attempt, advice) = replace_namesake(case, provider)?;
        Some((provider.path.clone(), attempt, advice))
    })
}

fn replace_namesake<'data>(
    case: &Case<'_, '_, 'data>,
    provider: &Provider<'_, 'data>,
) -> Option<(Attempt<'data>, String)> {
    let (attempt, advice) = match provider.namesake.as_ref()? {
        (_, Some(id)) => placement::redirect(case, *id, &provider.path)?,
        (_, None) => {
            let flag = joined(&[b"-rpath-link=", &placement::folder_of(&provider.path)]);
            let advice = format!(
                "add `{}`, and let the program find that copy when it runs",
                shell::join(&case.attempt.command.to_linker(&flag))
            );
            (case.trying(|command| command.insert_for_linker(0, &flag))?, advice)
        }
    };
    // The other copy must not lack what this one had.
    let lost = |key: Key<'data>| case.attempt.link().table.get(key).is_some_and(|slot| slot.definition.is_some());
    (serves(case, &attempt, &provider.needs) && !attempt.missing().iter().any(|missing| lost(missing.key)))
        .then_some((attempt, advice))
}

fn serves<'data>(case: &Case<'_, '_, 'data>, attempt: &Attempt<'data>, needs: &[&Need<'data>]) -> bool {
    let missing = attempt.missing_keys();
    case.is_no_worse(attempt) && needs.iter().any(|need| !missing.contains(&need.key))
}

fn add_best<'data>(case: &mut Case<'_, '_, 'data>, ranker: &Ranker, offers: Vec<(&Need<'data>, PathBuf)>) -> bool {
    let providers = ranker.rank(case, offers);
    for provider in providers.iter().take(MOST_TRIES) {
        if let Some((picked, origin)) = &provider.namesake
            && let Some((attempt, advice)) = replace_namesake(case, provider)
        {
            let finding = wrong_library::finding(case, picked, *origin, &provider.path, &provider.needs).help(advice);
            case.explain(&provider.needs, finding, Some(attempt));
            return true;
        }
        let is_library = library_name(&provider.path).is_some();
        let addition = if is_library {
            placement::add_library(case, &provider.path)
        } else {
            placement::add_object(case, &provider.path)
        };
        let Some(addition) = addition.filter(|addition| serves(case, &addition.attempt, &provider.needs)) else {
            continue;
        };
        let choice = Choice {
            path: provider.path.clone(),
            needs: &provider.needs,
            spelling: shell::join(&addition.words),
            reason: provider.reason.clone(),
            rivals: providers
                .iter()
                .filter(|other| other.is_rival_of(provider))
                .map(|other| other.path.clone())
                .collect(),
        };
        let finding =
            if is_library { missing_library::finding(case, &choice) } else { missing_object::finding(case, &choice) };
        let Addition { attempt, id, .. } = addition;
        let user = sole_installed_user(case, &provider.needs);
        match user.as_ref().and_then(|user| Some((user, case.wants_of.remove(user)?))) {
            Some((user, (place, mut spellings))) => {
                spellings.push(choice.spelling.clone());
                case.inquiry.findings[place] =
                    missing_library::with_one_more(case, &case.inquiry.findings[place], user, &choice, &spellings);
                case.wants_of.insert(user.clone(), (place, spellings));
                case.added_for.insert(id, place);
                case.adopt(attempt);
            }
            None => {
                let place = record(case, &provider.needs, finding, attempt, Some(id), &choice.spelling);
                case.wants_of.extend(user.map(|user| (user, (place, vec![choice.spelling.clone()]))));
            }
        }
        return true;
    }
    false
}

/// The installed library that the user named, if it alone has these needs. All that it lacks is one root cause.
fn sole_installed_user(case: &Case, needs: &[&Need]) -> Option<PathBuf> {
    let mut users = needs.iter().flat_map(|need| need.users.iter()).map(|(user, _)| user);
    let is_named = |user: &&Holder| user.origin.is_some_and(|id| !case.added_for.contains_key(&id));
    let first = users.clone().find(is_named).filter(|user| !user.is_users_own())?;
    users.all(|user| user.path == first.path || !is_named(&user)).then(|| first.path.clone())
}

/// Reports an addition. One that only an earlier addition needs is part of that one's root cause.
pub fn record<'data>(
    case: &mut Case<'_, '_, 'data>,
    needs: &[&Need<'data>],
    finding: Finding,
    attempt: Attempt<'data>,
    added: Option<ArgId>,
    spelling: &str,
) -> usize {
    const IN_TURN: &str = "that in turn needs ";
    let mut parents =
        needs.iter().flat_map(|need| need.users.iter()).map(|(user, _)| case.added_for.get(&user.origin?).copied());
    let parent = parents.next().flatten().filter(|_| parents.all(|parent| parent.is_some()));
    let place = match parent {
        None => case.explain(needs, finding, Some(attempt)),
        Some(parent) => {
            case.adopt(attempt);
            let notes = &mut case.inquiry.findings[parent].notes;
            match notes.iter_mut().find(|note| note.starts_with(IN_TURN)) {
                Some(note) => note.push_str(&format!(", `{spelling}`")),
                None => notes.push(format!("{IN_TURN}`{spelling}`")),
            }
            parent
        }
    };
    case.added_for.extend(added.map(|id| (id, place)));
    place
}

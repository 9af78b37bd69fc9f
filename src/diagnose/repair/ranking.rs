//! Chooses among the files that define the missing symbols.
//!
//! A command that links can still be wrong: `-llapack64` defines `dgesv_` too, and the program then
//! crashes. So the choice rests on evidence, of which [`Rank`] lists the kinds from strong to weak.

use std::cell::RefCell;
use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use foldhash::{HashMap, HashSet};

use crate::binary::symbol::Binding;
use crate::diagnose::case::{Case, Need};
use crate::diagnose::evidence::grouped;
use crate::link::table::{Key, Slot, Strength};
use crate::names::itanium::Entity;
use crate::search::build_folder::is_users_own;
use crate::search::catalog::{dependency_names, each_definition};
use crate::search::{is_archive_name, is_same_file, is_versioned_name, library_name, modified};
use crate::toolchain::command::ArgId;

/// Libraries that define the C library's functions in order to intercept them.
const INTERCEPTORS: [&str; 9] =
    ["asan", "tsan", "lsan", "ubsan", "hwasan", "clang_rt", "c_malloc_debug", "memusage", "SegFault"];
const C_LIBRARY: [&str; 9] = ["c", "m", "pthread", "dl", "rt", "resolv", "util", "gcc", "atomic"];
const STAND_INS: [&str; 11] =
    ["mock", "stub", "fake", "dummy", "test", "old", "bak", "backup", "compat", "debug", "dbg"];
/// BLAS and LAPACK share a few helpers. A file that repeats more than this is another copy.
const MOST_SHARED_DEFINITIONS: usize = 8;

pub fn is_c_library(path: &Path) -> bool {
    library_name(path).is_some_and(|name| name.split('-').next().is_some_and(|name| C_LIBRARY.contains(&name)))
        && !is_users_own(path)
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    has_right_integers: bool,
    repeats_nothing: bool,
    /// It has the name of a library on the line, so the search may have picked the wrong one.
    is_namesake: bool,
    /// A library that needs it, or that library's pkg-config file, says so.
    is_vouched_for: bool,
    is_no_stand_in: bool,
    is_c_library: bool,
    /// How many of the symbols it defines, together with the libraries that it depends on.
    reach: usize,
    is_library: bool,
    is_on_search_path: bool,
    has_link_name: bool,
    users: usize,
    is_shared: bool,
    name_length: Reverse<usize>,
    modified: Option<std::time::SystemTime>,
}

pub struct Provider<'need, 'data> {
    pub path: PathBuf,
    pub needs: Vec<&'need Need<'data>>,
    /// The file on the line that has the same name, and the argument behind it.
    pub namesake: Option<(PathBuf, Option<ArgId>)>,
    /// Why it is trusted.
    pub reason: Option<String>,
    rank: Rank,
}

impl Provider<'_, '_> {
    /// True if the choice between the two rests on weak evidence, or is one that users get wrong.
    pub fn is_rival_of(&self, chosen: &Self) -> bool {
        let is_same_library =
            library_name(&self.path).is_some() && library_name(&self.path) == library_name(&chosen.path);
        let covers_as_much = chosen.needs.iter().all(|need| self.needs.iter().any(|own| own.key == need.key));
        covers_as_much
            && !is_same_library
            && !chosen.rank.is_c_library
            && !is_same_file(&self.path, &chosen.path)
            && self.rank.is_vouched_for == chosen.rank.is_vouched_for
    }
}

#[derive(Default)]
pub struct Ranker {
    dependencies: RefCell<HashMap<PathBuf, Vec<String>>>,
}

impl Ranker {
    /// An archive is taken to need what the shared library beside it needs.
    fn dependencies(&self, path: &Path) -> Vec<String> {
        let shared = if is_archive_name(path) { path.with_extension("so") } else { path.into() };
        self.dependencies.borrow_mut().entry(shared).or_insert_with_key(|shared| dependency_names(shared)).clone()
    }

    /// `offers` pairs each need with a file that defines it. The best file comes first.
    pub fn rank<'need, 'data>(
        &self,
        case: &Case<'_, '_, 'data>,
        offers: Vec<(&'need Need<'data>, PathBuf)>,
    ) -> Vec<Provider<'need, 'data>> {
        let is_static = case.attempt.command.is_static();
        let is_usable = |path: &Path| match library_name(path) {
            Some(name) => {
                (!is_static || is_archive_name(path)) && !INTERCEPTORS.iter().any(|start| name.starts_with(start))
            }
            None => true,
        };
        let mut files = grouped(offers, |(_, path)| path.clone());
        files.retain(|file| {
            is_usable(&file[0].1) && !case.attempt.inputs.list.iter().any(|input| is_same_file(&input.path, &file[0].1))
        });
        let mut covered_by_name: HashMap<&str, HashSet<Key>> = HashMap::default();
        for (need, path) in files.iter().flatten() {
            covered_by_name.entry(library_name(path).unwrap_or_default()).or_default().insert(need.key);
        }
        let wants_wide_integers = !files.is_empty() && uses_wide_integers(case, files.iter().map(|file| file[0].0));
        let has_rivals = files.iter().any(|file| library_name(&file[0].1) != library_name(&files[0][0].1));

        let provider = |file: &Vec<(&'need Need<'data>, PathBuf)>| {
            let path = file[0].1.clone();
            let needs: Vec<_> = file.iter().map(|&(need, _)| need).collect();
            let name = library_name(&path);
            let namesake = namesake(case, &path);
            let reason = name.and_then(|name| self.voucher(case, name, &needs));
            let mut reach: HashSet<Key> = needs.iter().map(|need| need.key).collect();
            reach.extend(
                self.dependencies(&path).iter().filter_map(|name| covered_by_name.get(name.as_str())).flatten(),
            );
            let words = path.to_string_lossy().to_ascii_lowercase();
            let rank = Rank {
                has_right_integers: name
                    .is_none_or(|name| !is_numerical(name) || has_wide_integers(name) == wants_wide_integers),
                repeats_nothing: namesake.is_some()
                    || !has_rivals
                    || repeated_definitions(case, &path) <= MOST_SHARED_DEFINITIONS,
                is_namesake: namesake.is_some(),
                is_vouched_for: reason.is_some(),
                is_no_stand_in: !STAND_INS.iter().any(|word| {
                    words
                        .split(|c: char| !c.is_alphabetic())
                        .any(|part| part.trim_start_matches("lib").starts_with(word) || part.ends_with(word))
                }),
                is_c_library: is_c_library(&path),
                reach: reach.len(),
                is_library: name.is_some(),
                is_on_search_path: path.parent().is_some_and(|folder| {
                    case.attempt.inputs.search_dirs.iter().any(|dir| is_same_file(dir, &Path::new(".").join(folder)))
                }),
                has_link_name: !is_versioned_name(&path),
                users: name.filter(|_| has_rivals).map_or(0, |name| case.catalog().user_count(name)),
                is_shared: !is_archive_name(&path),
                name_length: Reverse(name.map_or(0, str::len)),
                modified: modified(&path).filter(|_| is_users_own(&path)),
            };
            Provider { path, needs, namesake, reason, rank }
        };
        let mut providers: Vec<_> = files.iter().map(provider).collect();
        providers.sort_by(|one, other| other.rank.cmp(&one.rank));
        providers
    }

    /// Takes out the installed files that have a name by accident. Among a thousand libraries some
    /// export `init` or `pop`; that links, and the program crashes.
    pub fn drop_accidents(&self, case: &Case, offers: &mut Vec<(&Need, PathBuf)>) {
        /// So many names in common are no accident.
        const CONVINCING: usize = 3;
        let all: HashSet<(&[u8], PathBuf)> = offers.iter().map(|(need, path)| (need.name(), path.clone())).collect();
        let is_accident = |file: &Vec<(&Need, PathBuf)>| {
            let (path, needs) = (&file[0].1, file.iter().map(|&(need, _)| need).collect::<Vec<_>>());
            let name = library_name(path).unwrap_or_default();
            let has_release_in_name = name.split('-').skip(1).any(|part| part.contains('.'))
                && !case.packages().list.iter().any(|package| package.libraries.iter().any(|other| other == name));
            let shared = path.with_extension("so");
            let is_kept_private = is_archive_name(path)
                && shared.exists()
                && !needs.iter().any(|need| all.contains(&(need.name(), shared.clone())));
            // A C++ name is as common as its class's, such as `Pool` or `Buffer`.
            let is_common_name = |need: &&Need| match Entity::parse(need.name()) {
                Some(entity) => entity.scope.len() < 2 && need.user().is_some_and(|user| user.is_users_own()),
                None => !need.name().starts_with(b"_") && !need.name().ends_with(b"_"),
            };
            (is_versioned_name(path) || has_release_in_name || is_kept_private)
                && needs.len() < CONVINCING
                && needs.iter().all(is_common_name)
                && self.voucher(case, name, &needs).is_none()
        };
        *offers = grouped(std::mem::take(offers), |(_, path)| path.clone())
            .into_iter()
            .filter(|file| !is_accident(file))
            .flatten()
            .collect();
    }

    /// Says which library on the line names this one as its dependency. Those that have the needs are asked first.
    fn voucher(&self, case: &Case, name: &str, needs: &[&Need]) -> Option<String> {
        let users = needs.iter().filter_map(|need| need.user()).map(|user| user.path.as_path());
        let on_line = case
            .attempt
            .inputs
            .list
            .iter()
            .filter(|input| input.request.origin.is_some_and(|id| !case.added_for.contains_key(&id)))
            .map(|input| input.path.as_path());
        let mut asked = HashSet::default();
        users.chain(on_line).filter(|path| asked.insert(*path)).find_map(|path| {
            let library = library_name(path)?;
            if case.packages().companions(library).contains(&name) {
                Some(format!("the pkg-config file of {} says so too", case.short(path)))
            } else if !self.dependencies(path).iter().any(|dependency| dependency == name) {
                None
            } else if is_archive_name(path) {
                Some(format!("an archive does not record what it needs, but lib{library}.so depends on it"))
            } else {
                Some(format!(
                    "{} depends on it, but that does not make its symbols available to others",
                    case.short(path)
                ))
            }
        })
    }
}

/// The library of the link that has this file's name.
fn namesake(case: &Case, path: &Path) -> Option<(PathBuf, Option<ArgId>)> {
    let name = library_name(path)?;
    let named = case
        .attempt
        .inputs
        .list
        .iter()
        .filter(|input| input.request.origin.is_some() && input.request.script.is_none());
    let dependencies = case
        .attempt
        .link()
        .units
        .iter()
        .filter(|unit| unit.input.is_none() && unit.path.file_name() == path.file_name());
    let mut files =
        named.map(|input| (&input.path, input.request.origin)).chain(dependencies.map(|unit| (&unit.path, None)));
    files
        .find(|(other, _)| library_name(other) == Some(name) && !is_same_file(other, path))
        .map(|(other, origin)| (other.clone(), origin))
}

/// How many of a file's symbols the user's inputs define already.
fn repeated_definitions(case: &Case, path: &Path) -> usize {
    let link = case.attempt.link();
    let is_users = |slot: &&Slot| {
        matches!(slot.strength(), Some(Strength::Strong | Strength::Shared))
            && slot
                .definition
                .and_then(|definition| definition.source)
                .is_some_and(|(unit, symbol)| symbol.binding == Binding::Global && case.attempt.origin(unit).is_some())
    };
    let defined: HashSet<&[u8]> = link.table.slots().filter(is_users).map(|slot| slot.key.name).collect();
    let mut count = 0;
    each_definition(path, None, &mut |key| count += usize::from(key.version.is_none() && defined.contains(key.name)));
    count
}

pub fn is_numerical(name: &str) -> bool {
    ["blas", "lapack", "blis", "mkl", "arpack"].iter().any(|part| name.contains(part))
}

/// Builds of BLAS and LAPACK with 64-bit integers have the same symbols, and `64` in their name.
pub fn has_wide_integers(name: &str) -> bool {
    is_numerical(name) && name.contains("64") && !name.contains("_lp64")
}

fn uses_wide_integers<'need, 'data: 'need>(case: &Case, needs: impl Iterator<Item = &'need Need<'data>>) -> bool {
    const FLAGS: [&str; 4] = ["-fdefault-integer-8", "-finteger-4-integer-8", "ILP64", "BLAS64"];
    let has_flag = |text: &[u8]| FLAGS.iter().any(|flag| text.contains_str(flag));
    case.attempt.command.args.iter().filter_map(|arg| arg.flag()).any(has_flag)
        || case.attempt.inputs.list.iter().any(|input| library_name(&input.path).is_some_and(has_wide_integers))
        || needs.filter_map(Need::user).take(4).any(|user| has_flag(user.producer().as_bytes()))
}

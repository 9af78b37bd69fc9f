//! The changes of the environment with which a build would use another library, header, flag or compiler.
//! Each function gives its ways with the smallest first, and what to say of the present value.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use bstr::{BString, ByteSlice};

use super::command_line::folder_of;
use super::edit::Edit;
use crate::facts::surroundings::{COMPILE_FLAGS, FINDERS, INCLUDE_PATHS, LINK_FLAGS};
use crate::facts::world::World;
use crate::report::setting::{Setting, Settings, Shift};
use crate::search::variables::Variables;
use crate::search::{is_same_file, library_name, list, prefixes};
use crate::text::{distinct, listed};
use crate::toolchain::command::Arg;
use crate::toolchain::driver::{self, Language};
use crate::toolchain::launcher::Launch;
use crate::toolchain::{as_path, as_word, joined, shell};

#[derive(Default)]
pub struct Ways {
    pub settings: Vec<Settings>,
    /// The variables that hold what must go, such as "`CPATH`". Empty if the environment is not at fault.
    pub culprit: String,
}

fn ways(settings: Vec<Settings>, culprits: impl IntoIterator<Item = &'static str>) -> Ways {
    Ways { settings, culprit: listed(distinct(culprits).into_iter().map(|it| format!("`{it}`")), 3) }
}

/// An entry of one of the [`FINDERS`] is a prefix, or a folder within one.
pub fn prefix_of_entry(entry: &Path) -> &Path {
    prefixes::prefix_of(entry).filter(|_| entry.ends_with("pkgconfig") || entry.ends_with("lib")).unwrap_or(entry)
}

/// Has `-l` find `file`, and not the `stale` one that it finds now.
pub fn library(world: &World, file: &Path, stale: Option<&Path>) -> Ways {
    let folder = folder_of(file).canonicalize().unwrap_or(folder_of(file).into());
    let flag = Shift::AddFlag(joined(&[b"-L", &as_word(&folder)]));
    let is_stale = |it: &Path| stale.is_some_and(|stale| is_same_file(it, folder_of(stale)));
    // An entry stays if it has other libraries, since another link may need those.
    let is_spare = stale.is_some_and(|stale| {
        let names = |folder| Vec::from_iter(list(folder).iter().filter_map(|it| library_name(it).map(str::to_owned)));
        names(folder_of(stale)).iter().all(|it| names(&folder).contains(it))
    });
    let flags = world.variable_with(&LINK_FLAGS, |it| it.strip_prefix(b"-L").is_some_and(|it| is_stale(as_path(it))));
    let entries = world.entries_where(&["LIBRARY_PATH"], is_stale);
    let [new, old] = [Some(file), stale].map(|it| prefixes::prefix_of(it?)?.canonicalize().ok());
    let finders = world.entries_where(&FINDERS, |it| Some(prefix_of_entry(it)) == old.as_deref());
    let finder = finders
        .into_iter()
        .filter(|(name, _)| *name != "CMAKE_PREFIX_PATH" || world.cmake_cache().is_some())
        .find_map(|(name, entry)| {
            let inner = entry.strip_prefix(prefix_of_entry(&entry)).ok()?;
            let better = new.as_ref()?.iter().chain(inner).collect::<PathBuf>();
            better.is_dir().then_some((name, better, entry))
        });
    match (flags.first(), entries.first()) {
        (None, None) if let Some((name, better, entry)) = finder => {
            ways(vec![vec![Shift::AddEntry(better, Some(entry)).of(name)]], [name])
        }
        (Some((name, old)), _) => {
            let dropped = is_spare.then(|| Shift::DropFlag(old.clone()).of(name));
            ways(vec![dropped.into_iter().chain([flag.of(name)]).collect()], [*name])
        }
        (_, Some((name, old))) => {
            let dropped = is_spare.then(|| Shift::DropEntry(old.clone()).of(name));
            ways(
                vec![[Shift::AddEntry(folder, Some(old.clone())).of(name)].into_iter().chain(dropped).collect()],
                [*name],
            )
        }
        _ => ways(vec![vec![Shift::AddEntry(folder, None).of("LIBRARY_PATH")], vec![flag.of("LDFLAGS")]], []),
    }
}

/// Has the compiler read the headers in `folder`, and not the `stale` one.
pub fn header(world: &World, folder: &Path, stale: &Path) -> Ways {
    let stale = stale.canonicalize().unwrap_or(stale.into());
    let is_above = |it: &Path| it.canonicalize().is_ok_and(|it| stale.starts_with(it));
    let flags = world.variable_with(&COMPILE_FLAGS, |it| {
        it.strip_prefix(b"-I").or(it.strip_prefix(b"-isystem")).is_some_and(|it| is_above(as_path(it)))
    });
    let entries = world.entries_where(INCLUDE_PATHS, is_above);
    let dropped = flags.iter().map(|(name, it)| Shift::DropFlag(it.clone()).of(name));
    let dropped = Vec::from_iter(dropped.chain(entries.iter().map(|(name, it)| Shift::DropEntry(it.clone()).of(name))));
    let added = match (flags.first(), entries.first()) {
        (Some((name, _)), _) => Shift::AddFlag(joined(&[b"-I", &as_word(folder)])).of(name),
        (_, Some((name, old))) => Shift::AddEntry(folder.into(), Some(old.clone())).of(name),
        _ => Shift::AddEntry(folder.into(), world.users().entries("CPATH").first().cloned()).of("CPATH"),
    };
    let culprits = Vec::from_iter(dropped.iter().map(|it| it.variable));
    let mut all = vec![dropped.clone(), [vec![added.clone()], dropped].concat(), vec![added]];
    all.retain(|it| !it.is_empty());
    ways(distinct(all), culprits)
}

/// Has the build go without the flags that `is_wrong` picks. If it has none of them from the environment, it gets `new`.
pub fn flags(world: &World, is_wrong: impl Fn(&[u8]) -> bool, new: Option<(&'static str, &str)>) -> Ways {
    let wrong = world.variable_with(&[&COMPILE_FLAGS[..], &LINK_FLAGS, &["CC", "CXX", "FC"]].concat(), is_wrong);
    let dropped = Vec::from_iter(wrong.iter().map(|(name, it)| Shift::DropFlag(it.clone()).of(name)));
    let added = new.map(|(name, flag)| [dropped.clone(), vec![Shift::AddFlag(flag.into()).of(name)]].concat());
    ways([dropped].into_iter().chain(added).filter(|it| !it.is_empty()).collect(), wrong.iter().map(|(name, _)| *name))
}

pub fn variable_of_driver(program: &[u8]) -> &'static str {
    match driver::language(program) {
        Some(Language::Cxx) => "CXX",
        Some(Language::Fortran) => "FC",
        _ => "CC",
    }
}

/// Has the build link with `new` in place of `old`.
pub fn compiler(world: &World, old: &[u8], new: &BString) -> Ways {
    let name = variable_of_driver(old);
    let is_old = |it: &BString| {
        [it.as_slice(), old].map(|it| which::which(as_path(it)).ok()).windows(2).all(|it| it[0] == it[1])
    };
    let is_named = world.users().words(name).iter().any(is_old);
    let is_default = world.users().get(name).is_none();
    ways(
        Vec::from_iter((is_named || is_default).then(|| vec![Shift::Program(new.clone()).of(name)])),
        is_named.then_some(name),
    )
}

/// The same change as the edits of a link command, where what they take out has come from a variable.
pub fn of_edits(world: &World, edits: &[Edit]) -> Option<Ways> {
    let typed = world.typed.as_ref()?;
    let variables_with = |arg: &Arg| {
        // One word of a variable may hold several options for the linker, and only a whole one can go.
        world.variable_with(&[&LINK_FLAGS[..], &COMPILE_FLAGS].concat(), |it| it == arg.words.concat())
    };
    let (mut settings, mut culprits) = (Vec::new(), Vec::new());
    for edit in edits {
        let (old, new): (Vec<&Arg>, Vec<BString>) = match edit {
            Edit::Remove(id) => (vec![typed.arg(*id)?], Vec::new()),
            Edit::Replace(id, words) => (vec![typed.arg(*id)?], words.clone()),
            Edit::LinkFlags(starts, new) | Edit::CompileFlags(starts, new) => {
                let is_old =
                    |arg: &&Arg| arg.flag().is_some_and(|flag| starts.iter().any(|it| flag.starts_with_str(it)));
                (typed.args.iter().filter(is_old).collect(), new.iter().map(|it| it.as_str().into()).collect())
            }
            Edit::Driver(new) => {
                let name = variable_of_driver(new);
                world.users().words(name).contains(&typed.program).then_some(())?;
                settings.push(Shift::Program(new.clone()).of(name));
                culprits.push(name);
                continue;
            }
            _ => return None,
        };
        for found in old.into_iter().map(variables_with) {
            culprits.push(found.first()?.0);
            settings.extend(found.into_iter().map(|(name, flag)| Shift::DropFlag(flag).of(name)));
        }
        let name = culprits.last().copied().filter(|it| it.ends_with("FLAGS")).unwrap_or("LDFLAGS");
        settings.extend(new.into_iter().map(|it| Shift::AddFlag(it).of(name)));
    }
    (!culprits.is_empty()).then(|| ways(vec![settings], culprits))
}

/// The value of a variable after these changes.
pub fn value_after(variables: &Variables, name: &str, settings: &[Setting]) -> Option<OsString> {
    let shifts = Vec::from_iter(settings.iter().filter(|it| it.variable == name).map(|it| &it.shift));
    if matches!(shifts.first(), Some(Shift::AddEntry(..) | Shift::DropEntry(_))) {
        let mut entries = variables.entries(name);
        for shift in shifts {
            if let Shift::AddEntry(folder, _) | Shift::DropEntry(folder) = shift {
                entries.retain(|it| it != folder && !is_same_file(it, folder));
            }
            if let Shift::AddEntry(folder, before) = shift {
                entries.insert(
                    entries.iter().position(|it| Some(it) == before.as_ref()).unwrap_or(entries.len()),
                    folder.clone(),
                );
            }
        }
        return std::env::join_paths(entries).ok().filter(|it| !it.is_empty());
    }
    let mut words = variables.words(name);
    for shift in shifts {
        match shift {
            // A launcher and flags stay.
            Shift::Program(program) => {
                let at = Launch::of(&words).length;
                words.splice(at..words.len().min(at + 1), [program.clone()]);
            }
            Shift::DropFlag(flag) => words.retain(|it| it != flag),
            // The first folder wins, and the last of other flags.
            Shift::AddFlag(flag) if flag.starts_with_str("-L") || flag.starts_with_str("-I") => {
                words.retain(|it| it != flag);
                words.insert(0, flag.clone());
            }
            Shift::AddFlag(flag) => words.push(flag.clone()),
            Shift::AddEntry(..) | Shift::DropEntry(_) => {}
        }
    }
    (!words.is_empty()).then(|| shell::join(&words).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_rest_of_a_value_stays() {
        let old = [
            ("CC", "ccache gcc -m64"),
            ("FC", "env -u A f95 -O"),
            ("CFLAGS", "-O2 '-DA=b c' -static"),
            ("CPATH", "/a:/b:/c"),
        ];
        let old = Variables::from_iter(old.map(|(name, value)| (name.into(), value.into())));
        let after = |name, shift: Shift| value_after(&old, name, &[shift.of(name)]).unwrap();
        assert_eq!(after("CC", Shift::Program("gcc-11".into())), "ccache gcc-11 -m64");
        assert_eq!(after("FC", Shift::Program("gfortran-11".into())), "env -u A gfortran-11 -O");
        assert_eq!(after("CFLAGS", Shift::DropFlag("-static".into())), "-O2 '-DA=b c'");
        assert_eq!(after("CPATH", Shift::AddEntry("/c".into(), Some("/b".into()))), "/a:/c:/b");
        assert_eq!(value_after(&Variables::default(), "CPATH", &[Shift::DropEntry("/a".into()).of("CPATH")]), None);
    }
}

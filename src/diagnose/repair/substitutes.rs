//! What a `-l` that finds nothing was meant to name.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::placement;
use crate::diagnose::attempt::Attempt;
use crate::diagnose::case::Case;
use crate::search::{distinct_folders, is_archive_name, is_versioned_name, library_name, list};
use crate::text::typo_distance;
use crate::toolchain::as_path;
use crate::toolchain::command::ArgId;

/// The files that answer to the name, the likeliest first, each with a word on how.
pub fn files_for(case: &Case, library: &[u8]) -> Vec<(PathBuf, &'static str)> {
    let typed = library.strip_prefix(b":").unwrap_or(library).to_str_lossy();
    let as_file = Path::new(typed.trim());
    let bare = library_name(as_file).or(as_file.file_name().and_then(|name| name.to_str())).unwrap_or_default();
    // CMake hands on a target that it does not know, such as `ZLIB::ZLIB`, as a library's name,
    // and a library that it did not find as `ZLIB_LIBRARY-NOTFOUND`.
    let unfound = bare.strip_suffix("-NOTFOUND").and_then(|name| name.split("_LIB").next());
    let target = bare.rsplit_once("::").map(|(_, name)| name).or(unfound);
    let package = target.unwrap_or(bare).to_ascii_lowercase();
    let mut packages = [bare, &format!("lib{bare}"), &package].map(|name| case.packages().named(name)).into_iter();
    let packaged = packages.find_map(|package| package);
    let packaged = packaged.and_then(|package| case.packages().libraries_of(package).first().copied());
    let likeness = |path: &Path| {
        let name = library_name(path)?;
        let has_prefix = path.file_name()?.as_encoded_bytes().starts_with(b"lib");
        Some(match name {
            _ if name == typed && is_versioned_name(path) => {
                (1, "is there, but `-l` does not look for a name with a version")
            }
            _ if name == typed && !has_prefix => (1, "is there, but `-l` looks for a name that begins with `lib`"),
            _ if name == typed => (0, "is there, in a folder that is not searched"),
            _ if path.file_name()? == as_file.as_os_str() && library.starts_with(b":") => {
                (0, "is there, in a folder that is not searched")
            }
            _ if name == bare || Some(name) == bare.strip_prefix("lib") => {
                (2, "is there; `-l` takes its name without folder, `lib` or ending")
            }
            _ if name.eq_ignore_ascii_case(bare) => (3, "is there, with other capitals"),
            _ if target.is_some_and(|target| name.eq_ignore_ascii_case(target)) => {
                (3, "is there; the name on the line is CMake's for a library that it has not found")
            }
            _ if Some(name) == packaged => (4, "is the library of the package of that name"),
            _ => return None,
        })
    };
    let mut paths: Vec<PathBuf> = case.catalog().libraries().map(Into::into).collect();
    if !paths.iter().any(|path| likeness(path).is_some()) {
        // Debian keeps some libraries a level or two down, as in `hdf5/serial`.
        let below =
            |dirs: &[PathBuf]| dirs.iter().flat_map(|dir| list(dir)).filter(|path| path.is_dir()).collect::<Vec<_>>();
        let mut dirs = distinct_folders(case.attempt.inputs.search_dirs.clone());
        dirs.retain(|dir| dir.canonicalize().is_ok_and(|real| real != Path::new("/usr/lib")));
        let first = below(&dirs);
        paths = [below(&first), first].concat().iter().flat_map(|dir| list(dir)).collect();
    }
    paths.push(as_path(library).into());
    let mut found: Vec<_> = paths
        .into_iter()
        .filter_map(|path| Some((likeness(&path)?, path)))
        .filter(|(_, path)| path.is_file())
        .collect();
    found.retain(|(_, path)| {
        case.inquiry
            .bench
            .files
            .open(path)
            .is_ok_and(|contents| case.attempt.inputs.foreign_target(contents.target()).is_none())
    });
    // `libz.so.1` is a better name than `libz.so.1.2.13`.
    found.sort_by_key(|((rank, _), path)| {
        (*rank, is_versioned_name(path), is_archive_name(path), path.file_name().map(|name| name.len()))
    });
    found.into_iter().map(|((_, why), path)| (path, why)).collect()
}

/// With no file of that name anywhere, the link itself shows what is wanted: a library of a
/// similar name that has the missing symbols, or nothing at all.
pub fn by_need<'data>(case: &Case<'_, '_, 'data>, id: ArgId, library: &[u8]) -> Option<(Attempt<'data>, String)> {
    let attempt = &case.attempt;
    if attempt.missing().is_empty() {
        // A shared library may leave symbols open, and so shows nothing of what it needs.
        let dropped = case.trying(|command| command.remove(id)).filter(|_| attempt.line.checks_objects)?;
        return Some((dropped, "the link needs no symbol from it, so take it off the line; but if it is there to replace functions such as `malloc`, install it".into()));
    }
    let typed = library.to_str_lossy().to_ascii_lowercase();
    let unversioned = |name: &str| name.trim_end_matches(|c: char| !c.is_alphabetic()).to_owned();
    let catalog = case.catalog();
    let keys: Vec<_> = attempt.missing().iter().map(|missing| missing.key).collect();
    let mut definers: Vec<_> = catalog.definers(&keys).into_iter().flatten().collect();
    definers.sort_unstable();
    definers.dedup();
    let is_similar = |path: &&Path| {
        library_name(path).map(str::to_ascii_lowercase).is_some_and(|name| {
            let (name, typed) = (unversioned(&name), unversioned(&typed));
            typo_distance(&typed, &name).is_some()
                || (name.len().min(typed.len()) > 2 && (name.contains(&typed) || typed.contains(&name)))
        })
    };
    let mut similar: Vec<&Path> = definers.into_iter().map(|id| &catalog[id]).filter(is_similar).collect();
    similar.sort_by_key(|path| {
        (strsim::osa_distance(&typed, library_name(path).unwrap_or_default()), is_archive_name(path))
    });
    let repairs = similar.into_iter().take(8).filter_map(|path| placement::redirect(case, id, path));
    let (repaired, advice) = repairs
        .min_by_key(|(repaired, _)| repaired.missing().iter().filter(|missing| keys.contains(&missing.key)).count())?;
    Some((repaired, format!("{advice}: that library has the symbols that the link needs")))
}

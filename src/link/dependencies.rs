//! GNU ld loads the libraries that shared libraries need, to check that nothing stays undefined.
//! It looks for them as the loader would, and so not in the `-L` folders.

use std::path::{Path, PathBuf};

use bstr::{BString, ByteSlice};

use super::inputs::{Input, Inputs};
use super::resolve::Resolver;
use super::table::Strength;
use super::unit::{Body, Unit, UnitId};
use crate::binary::Contents;
use crate::binary::shared_object::SharedObject;
use crate::toolchain::run_path::with_origin;
use crate::toolchain::{as_path, as_word};

pub struct LostDependency<'data> {
    pub name: &'data [u8],
    pub needed_by: UnitId,
}

/// The name by which other files ask for this library.
pub fn soname(input: &Input, library: &SharedObject) -> BString {
    match (library.soname, &input.request.library, input.path.file_name()) {
        (Some(soname), _, _) => soname.into(),
        (None, Some(_), Some(file_name)) => as_word(Path::new(file_name)),
        _ => as_word(&input.path),
    }
}

pub fn load(resolver: &mut Resolver) {
    let copies = resolver.inputs.list.iter().any(|input| input.request.mode.copies_dependencies);
    if !resolver.line.checks_libraries && !copies {
        return;
    }
    let strength = if copies { Strength::Shared } else { Strength::Indirect };
    let system_dirs = std::cell::OnceCell::new();
    let mut next = 0;
    while let Some(unit) = resolver.result.units.get(next) {
        let (needed_by, needer_path) = (UnitId(next), unit.path.clone());
        next += 1;
        let Some(needer) = unit.body.shared() else { continue };
        for &name in &needer.dependencies {
            if !resolver.sonames.insert(name.into()) {
                continue;
            }
            // A library that `--as-needed` dropped still serves as another's dependency.
            let found = on_line(resolver.inputs, name).or_else(|| {
                let own_dirs = dirs_for(resolver, needer, &needer_path);
                search(resolver, name, own_dirs.iter().chain(system_dirs.get_or_init(|| system_folders(resolver))))
            });
            match found {
                Some((path, library)) => {
                    let unit = resolver.add_imports(Unit::new(None, path, Body::Shared(library)), library);
                    resolver.add_exports(unit, strength);
                }
                None => resolver.result.lost_dependencies.push(LostDependency { name, needed_by }),
            }
        }
    }
}

type Found<'data> = Option<(PathBuf, &'data SharedObject<'data>)>;

/// The command's shared library of this name, whether or not the link has kept it.
pub(super) fn on_line<'data>(inputs: &Inputs<'data>, name: &[u8]) -> Found<'data> {
    inputs.list.iter().find_map(|input| match input.contents {
        Contents::Shared(library) if soname(input, library) == name => Some((input.path.clone(), library)),
        _ => None,
    })
}

fn search<'a, 'data>(
    resolver: &Resolver<'_, 'data>,
    name: &[u8],
    dirs: impl Iterator<Item = &'a PathBuf>,
) -> Found<'data> {
    let as_written = name.contains(&b'/').then(|| as_path(name).to_owned());
    let mut candidates = as_written.into_iter().chain(dirs.map(|dir| dir.join(as_path(name))));
    candidates.find_map(|path| match resolver.files.open(&path) {
        Ok(Contents::Shared(library)) if resolver.inputs.foreign_target(Some(library.target)).is_none() => {
            Some((path, library))
        }
        _ => None,
    })
}

fn dirs_for(resolver: &Resolver, needer: &SharedObject, needer_path: &Path) -> Vec<PathBuf> {
    let variable = |name| std::env::var_os(name).map(|value| value.into_encoded_bytes());
    let mut dirs = resolver.line.dependency_dirs();
    let settings = [variable("LD_RUN_PATH").filter(|_| dirs.is_empty()), variable("LD_LIBRARY_PATH")];
    dirs.extend(settings.iter().flatten().flat_map(|path| path.split_str(":")).map(|it| as_path(it).into()));
    dirs.extend(needer.run_paths.iter().map(|it| resolver.line.under_sysroot(as_path(it))));
    dirs.iter().map(|dir| with_origin(&as_word(dir), needer_path)).collect()
}

/// The folders in `ld.so.conf`, then the linker's own.
fn system_folders(resolver: &Resolver) -> Vec<PathBuf> {
    let line = resolver.line;
    let mut files = vec![line.under_sysroot(Path::new("/etc/ld.so.conf"))];
    // Every distribution's file includes this folder, and nothing else.
    let included = std::fs::read_dir(line.under_sysroot(Path::new("/etc/ld.so.conf.d")));
    files.extend(included.into_iter().flatten().flatten().map(|entry| entry.path()));
    files[1..].sort();
    let texts = files.iter().filter(|file| file.extension().is_some_and(|ending| ending == "conf"));
    let mut dirs = Vec::new();
    for text in texts.filter_map(|file| resolver.files.bytes(file).ok()) {
        let named = text.lines().map(<[u8]>::trim).filter(|entry| entry.starts_with(b"/"));
        dirs.extend(named.map(|dir| line.under_sysroot(as_path(dir))));
    }
    [dirs, line.default_dirs.clone()].concat()
}

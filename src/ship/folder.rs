//! Copies files and their libraries into one folder, from which they load wherever it is moved.

use std::fs::{self, File, Permissions};
use std::io::Write;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use bstr::{BString, ByteSlice};
use indexmap::IndexMap;
use rustix::fs::XattrFlags;

use super::{Shipment, is_base, shipped};
use crate::binary::dynamic_edit::Edit;
use crate::binary::store;
use crate::loader::{Loader, Object, ObjectId, Process, Settings};
use crate::names;
use crate::output::identity;
use crate::toolchain::{as_path, as_word};

/// Ends each edited copy. Only a marked file is ever replaced by other bytes.
const MARK: &[u8] = b"\0copied by linklens\0";
/// The extended attribute that marks an unchanged copy, with its checksum.
const ATTRIBUTE: &str = "user.linklens.copy";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Names {
    Kept,
    /// Each library gets its checksum in its name, so that no other copy in a process can take its place.
    Unique,
}

pub struct Copied {
    /// The name in the folder, and the original. The files that were asked for come first.
    pub files: Vec<(PathBuf, PathBuf)>,
    /// False if all are static programs.
    pub has_run_path: bool,
    /// What the copies need of the other machine.
    pub shipment: Shipment,
}

struct Copy<'a> {
    name: BString,
    process: &'a Process,
    id: ObjectId,
    is_asked_for: bool,
}

/// The copies, by the device and inode of their originals.
type Copies<'a> = IndexMap<(u64, u64), Copy<'a>>;

/// The folder is made if need be. It gains nothing unless the loader's replay finds all that the copies need.
pub fn copy(files: &[PathBuf], loader: &Loader, folder: &Path, names: Names) -> Result<Copied> {
    let load = |file: &PathBuf| {
        let process = loader.load_even_static(file).map_err(|refusal| anyhow!("{} {refusal}", file.display()))?;
        ensure_loads(&process).map(|()| process)
    };
    let originals = files.iter().map(load).collect::<Result<Vec<_>>>()?;
    let copies = name_copies(&originals, names)?;
    for copy in copies.values() {
        let path = folder.join(as_path(&copy.name));
        let is_original = identity(&path).is_some_and(|it| copies.contains_key(&it));
        let is_free = path.symlink_metadata().is_err() || (!is_original && is_copy(&path, &copy.process[copy.id]));
        ensure!(is_free, "{} is there already, and is no earlier copy; name another folder", path.display());
    }
    let cannot_write = || format!("cannot write in {}", folder.display());
    fs::create_dir_all(folder).with_context(cannot_write)?;
    let stage = tempfile::Builder::new().prefix(".linklens-").tempdir_in(folder).with_context(cannot_write)?;
    for copy in copies.values() {
        write(copy, &copies, names, stage.path()).with_context(cannot_write)?;
    }

    let elsewhere = loader.afresh(Settings::default());
    for original in &originals {
        let path = stage.path().join(as_path(&copies[&original[ObjectId::PROGRAM].identity()].name));
        let process =
            elsewhere.load_even_static(&path).map_err(|refusal| anyhow!("the copy {} {refusal}", path.display()))?;
        ensure_same(original, &process, stage.path()).context("the copies would not load")?;
    }
    for name in copies.values().map(|copy| as_path(&copy.name)) {
        fs::rename(stage.path().join(name), folder.join(name)).with_context(cannot_write)?;
    }
    let files = copies.values().map(|copy| (as_path(&copy.name).into(), copy.process[copy.id].path.clone()));
    let has_run_path = originals.iter().any(|it| !it[ObjectId::PROGRAM].dynamic().is_static_program());
    Ok(Copied { files: files.collect(), has_run_path, shipment: Shipment::of(&originals, true) })
}

fn ensure_loads(process: &Process) -> Result<()> {
    let (name, advice) = (|id: ObjectId| &process[id].name, "`linklens ldd --tree -d` says more");
    if let Some(missing) = process.missing.first() {
        bail!("{} needs {}, which is missing; {advice}", name(missing.needed_by), missing.name);
    }
    if let Some(it) = process.missing_versions().iter().find(|it| it.lack.is_fatal()) {
        bail!("{} needs the version {}, which {} lacks; {advice}", name(it.needed_by), it.version, name(it.library));
    }
    // A library may leave symbols to the program that opens it.
    if process[ObjectId::PROGRAM].dynamic().interpreter().is_some()
        && let Some(it) = process.undefined_symbols().iter().find(|it| !it.is_lazy)
    {
        bail!("{} has an undefined symbol `{}`; {advice}", name(it.needed_by), names::display(&it.name));
    }
    Ok(())
}

fn ensure_same(original: &Process, copy: &Process, folder: &Path) -> Result<()> {
    ensure_loads(copy)?;
    let is_outside = |it: &&Object| it.path.parent().and_then(identity) != identity(folder);
    if let Some(stray) = shipped(copy).map(|id| &copy[id]).find(is_outside) {
        bail!("{} would come from outside the folder", stray.path.display());
    }
    let before = original.undefined_symbols();
    match copy.undefined_symbols().iter().find(|it| before.iter().all(|old| old.name != it.name)) {
        Some(lost) => bail!("`{}` would be an undefined symbol", names::display(&lost.name)),
        None => Ok(()),
    }
}

fn name_copies(originals: &[Process], names: Names) -> Result<Copies<'_>> {
    let asked_for = originals.iter().map(|process| (process, ObjectId::PROGRAM));
    let libraries = originals.iter().flat_map(|process| shipped(process).skip(1).map(move |id| (process, id)));
    let mut copies = Copies::new();
    for (process, id) in asked_for.chain(libraries) {
        let (object, is_asked_for) = (&process[id], id == ObjectId::PROGRAM);
        if copies.contains_key(&object.identity()) {
            continue;
        }
        let mut name = as_word(as_path(&object.name).file_name().unwrap_or_default().as_ref());
        if names == Names::Unique && !is_asked_for {
            let stem = name.find(".so").unwrap_or(name.len());
            name.splice(stem..stem, format!("-{:08x}", crc32fast::hash(object.data())).into_bytes());
        }
        if let Some(other) = copies.values().find(|it| it.name == name) {
            let (one, other) = (other.process[other.id].path.display(), object.path.display());
            bail!("{one} and {other} would both be {name}; give each program a folder of its own");
        }
        copies.insert(object.identity(), Copy { name, process, id, is_asked_for });
    }
    Ok(copies)
}

fn write(copy: &Copy, copies: &Copies, names: Names, folder: &Path) -> Result<()> {
    let object = &copy.process[copy.id];
    // The original's readers, without set-user-id.
    let mode = fs::metadata(&object.path).map_or(Permissions::from_mode(0o755), |it| it.permissions()).mode() & 0o777;
    let path = folder.join(as_path(&copy.name));
    let mut file = File::options().write(true).create_new(true).mode(mode | 0o600).open(path)?;
    // It needs no run path, and glibc's start-up for `-static-pie` crashes at one.
    if object.dynamic().is_static_program() {
        _ = rustix::fs::fsetxattr(&file, ATTRIBUTE, &checksum(object.data()), XattrFlags::empty());
        return Ok(file.write_all(object.data())?);
    }
    let renamed = Vec::from_iter(object.needs.iter().filter_map(|need| {
        let library = &copy.process[need.found?];
        let new = match copies.get(&library.identity()) {
            Some(copy) if !is_base(library) => copy.name.as_slice(),
            _ => need.name.rsplit_str("/").next()?,
        };
        (need.name != new).then_some((need.name.as_slice(), new))
    }));
    let soname = (names == Names::Unique && !copy.is_asked_for).then_some(copy.name.as_slice());
    let edited = Edit { run_path: b"$ORIGIN", soname, renamed: &renamed }.apply(object.data());
    let bytes = edited.map_err(|why| anyhow!("{} {why}", object.path.display()))?;
    Ok([&bytes, MARK].into_iter().try_for_each(|part| file.write_all(part))?)
}

fn checksum(data: &[u8]) -> [u8; 4] {
    crc32fast::hash(data).to_be_bytes()
}

fn is_copy(path: &Path, original: &Object) -> bool {
    let Some(data) = store::map(path).ok().filter(|_| !path.is_symlink()) else { return false };
    let mut noted = [0; 4];
    data.ends_with(MARK)
        || (rustix::fs::getxattr(path, ATTRIBUTE, &mut noted).is_ok() && noted == checksum(&data))
        || (original.dynamic().is_static_program() && *data == *original.data())
}

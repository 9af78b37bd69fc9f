//! The walk over a program's dependencies, and the search for each.

use std::cell::OnceCell;
use std::io::ErrorKind;
use std::ops::ControlFlow::{self, Break, Continue};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bstr::{BString, ByteSlice};
use foldhash::{HashMap, HashMapExt, HashSet};
use object::elf;

use super::files::{Failure, File};
use super::system::System;
use super::{Attempt, Loader, Missing, Need, Object, ObjectId, Open, Outcome, Process, Reason, Refusal, header};
use crate::binary::Unreadable;
use crate::text::distinct;
use crate::toolchain::{as_path, as_word, run_path};

/// Real programs try some thousands of paths. A file that asks for more than this is refused.
const MAX_ATTEMPTS: usize = 1_000_000;
/// So many entries of a run path are kept for the rules. The search takes them all.
const MAX_RUN_PATH: usize = 1000;
/// Few programs load more, so their tables need not grow.
const USUAL_OBJECTS: usize = 48;

pub fn load(loader: &Loader, path: &Path, stands_at: &Path, opens: &[Open]) -> Result<Process, Refusal> {
    let file = loader.files.open_afresh(path).map_err(|failure| match failure {
        Failure::Unopened(error) => Refusal::Unreadable(Unreadable::Io(error.to_string())),
        Failure::NotElf => Refusal::NotDynamic,
        Failure::Unreadable(why) | Failure::Damaged(why, _) => Refusal::Unreadable(why),
    })?;
    let dynamic = file.dynamic();
    if !dynamic.is_dynamic() {
        return Err(Refusal::NotDynamic);
    }
    let interpreter = dynamic.interpreter().map(as_path);
    if let Some(path) = interpreter.filter(|path| is_other_loader(path)) {
        return Err(Refusal::OtherLoader(path.into()));
    }
    let system = loader.systems.get(&loader.files, dynamic.layout.target, interpreter);
    let is_lost = interpreter.is_some() && system.interpreter.is_none();
    let missing_interpreter = is_lost.then(|| system.interpreter_path.clone());
    let mut walk = Walk {
        loader,
        system: &system,
        process: Process {
            objects: Vec::with_capacity(USUAL_OBJECTS),
            missing_interpreter,
            insists_on_version_table: system.insists_on_version_table,
            ..Process::default()
        },
        program_file: OnceCell::new(),
        names: HashMap::with_capacity(USUAL_OBJECTS),
        identities: HashMap::with_capacity(USUAL_OBJECTS),
        attempts: 0,
    };
    walk.add(&as_word(stands_at), None, Found { path: stands_at.into(), reason: Reason::Program, file }, Vec::new());
    walk.preload();
    walk.load_all_from(0)?;
    let mut global = Vec::from_iter(walk.process.ids());
    walk.process.scopes.push(global.clone());
    for open in opens {
        let own = walk.open(open)?;
        let both = if open.is_deep { [&own[..], &global] } else { [&global[..], &own] };
        walk.process.scopes.push(distinct(both.concat()));
        if open.is_global {
            global = distinct([global, own].concat());
        }
    }
    Ok(walk.process)
}

fn is_other_loader(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().as_bytes();
    ["ld-musl", "ld-uClibc", "ld-elf", "linker"].iter().any(|start| name.starts_with_str(start))
}

/// A running program's `$ORIGIN` is that of the file behind any link. A library's is not.
fn program_file(loader: &Loader, first: &Object) -> PathBuf {
    let (path, is_program) = (first.path.as_path(), first.dynamic().interpreter().is_some());
    let real = (is_program && path.is_symlink()).then(|| {
        let confined = loader.files.confined(path);
        if confined == path { path.canonicalize().ok() } else { Some(confined.into()) }
    });
    real.flatten().unwrap_or_else(|| path.into())
}

struct Walk<'a> {
    loader: &'a Loader,
    system: &'a System,
    process: Process,
    program_file: OnceCell<PathBuf>,
    /// Every name that a loaded object answers to.
    names: HashMap<BString, ObjectId>,
    identities: HashMap<(u64, u64), ObjectId>,
    attempts: usize,
}

struct Found {
    path: PathBuf,
    reason: Reason,
    file: Arc<File>,
}

/// A search ends at a library, or at a file that makes the loader give up.
type Search = ControlFlow<Option<Found>>;

impl Walk<'_> {
    fn load_all_from(&mut self, mut next: usize) -> Result<(), Refusal> {
        while next < self.process.objects.len() {
            self.load_needs_of(ObjectId(next))?;
            next += 1;
        }
        Ok(())
    }

    /// Gives the library and all that it depends on, breadth first.
    fn open(&mut self, open: &Open) -> Result<Vec<ObjectId>, Refusal> {
        let caller =
            self.loader.files.open(&open.caller).as_ref().ok().and_then(|it| self.identities.get(&it.identity));
        let (caller, first, name) =
            (caller.copied().unwrap_or(ObjectId::PROGRAM), self.process.objects.len(), as_word(&open.name));
        let root = self.find(&name, caller).map_err(|tried| self.miss(&name, caller, tried)).ok();
        self.process.opened.push(root);
        self.load_all_from(first)?;
        let (mut all, mut seen, mut read) = (Vec::from_iter(root), HashSet::from_iter(root), 0);
        while let Some(&id) = all.get(read) {
            all.extend(self.process[id].needs.iter().filter_map(|need| need.found).filter(|&it| seen.insert(it)));
            read += 1;
        }
        Ok(all)
    }

    fn miss(&mut self, name: &[u8], needed_by: ObjectId, tried: Vec<Attempt>) {
        let (loaded_before, group) = (self.process.objects.len(), self.process.scopes.len());
        self.process.missing.push(Missing { name: name.into(), needed_by, tried, loaded_before, group });
    }

    fn add(&mut self, name: &[u8], needed_by: Option<ObjectId>, found: Found, passed_over: Vec<Attempt>) -> ObjectId {
        let Found { path, reason, file } = found;
        let new = ObjectId(self.process.objects.len());
        let id = *self.identities.entry(file.identity).or_insert(new);
        for name in [needed_by.map(|_| name), file.dynamic().string(elf::DT_SONAME)].into_iter().flatten() {
            if !self.names.contains_key(name.as_bstr()) {
                self.names.insert(name.into(), id);
            }
        }
        if id == new {
            let (name, needs, group) = (name.into(), Vec::new(), self.process.scopes.len());
            let list = [elf::DT_RUNPATH, elf::DT_RPATH].into_iter().find_map(|tag| file.dynamic().string(tag));
            let (run_path, file) = (Vec::new(), file.clone());
            self.process.objects.push(Object {
                name,
                path,
                needed_by,
                reason,
                passed_over,
                needs,
                group,
                run_path,
                file,
            });
            if let Some(list) = list {
                let entries = list.split_str(":").take(MAX_RUN_PATH);
                self.process.objects[id.0].run_path =
                    entries.filter_map(|it| Some(self.anchored(&self.expand(it, id)?))).collect();
            }
        }
        id
    }

    /// The loader warns of a preload that it cannot find, and goes on.
    fn preload(&mut self) {
        let variable = self.loader.settings.preload.as_deref().unwrap_or_default().as_bytes();
        let lines = self.system.preload.lines().filter_map(|line| line.split_str("#").next());
        for name in [variable].into_iter().chain(lines).flat_map(|list| list.fields_with(|c| " \t:".contains(c))) {
            _ = self.find(name, ObjectId::PROGRAM);
        }
    }

    fn load_needs_of(&mut self, needer: ObjectId) -> Result<(), Refusal> {
        let file = self.process[needer].file.clone();
        for (tag, name) in file.dynamic().dependencies() {
            let found = match self.find(name, needer) {
                Ok(id) => Some(id),
                Err(_) if tag == elf::DT_AUXILIARY => continue,
                Err(tried) => {
                    self.miss(name, needer, tried);
                    None
                }
            };
            self.process.objects[needer.0].needs.push(Need { name: name.into(), found });
            if self.attempts > MAX_ATTEMPTS {
                let why = format!("loading it would try more than {MAX_ATTEMPTS} paths");
                return Err(Refusal::Unreadable(Unreadable::Damaged(why)));
            }
        }
        Ok(())
    }

    fn find(&mut self, written: &[u8], needer: ObjectId) -> Result<ObjectId, Vec<Attempt>> {
        // Most names are bare, and loaded already.
        let is_bare = !written.iter().any(|byte| b"$/".contains(byte));
        let path = if is_bare { None } else { Some(self.expand(written, needer).ok_or(Vec::new())?) };
        let name = path.as_ref().map_or(written, |path| path.as_os_str().as_bytes());
        if let Some(&id) = self.names.get(name.as_bstr()) {
            return Ok(id);
        }
        let mut tried = Vec::new();
        let search = self.search(name, needer, &mut tried);
        self.attempts += tried.len();
        match search {
            Break(Some(found)) => Ok(self.add(name, Some(needer), found, tried)),
            _ => Err(tried),
        }
    }

    fn search(&self, name: &[u8], needer: ObjectId, tried: &mut Vec<Attempt>) -> Search {
        let system = self.system;
        if let Some(file) = &system.interpreter
            && (file.dynamic().string(elf::DT_SONAME) == Some(name) || system.interpreter_path == as_path(name))
        {
            let path = system.interpreter_path.clone();
            return Break(Some(Found { path, reason: Reason::Interpreter, file: file.clone() }));
        }
        if name.contains(&b'/') {
            return self.try_file(as_path(name).into(), Reason::Path, tried);
        }
        let name = as_path(name);
        let runpath_of = |id: ObjectId| self.process[id].dynamic().string(elf::DT_RUNPATH);
        if runpath_of(needer).is_none() {
            let ancestors = std::iter::successors(Some(needer), |&id| self.process[id].needed_by);
            for owner in ancestors.filter(|&id| runpath_of(id).is_none()) {
                let list = self.process[owner].dynamic().string(elf::DT_RPATH);
                self.try_list(list, owner, name, Reason::Rpath(owner), tried)?;
            }
        }
        let variable = self.loader.settings.library_path.as_ref().map(|list| list.as_bytes().replace(";", ":"));
        self.try_list(variable.as_deref(), ObjectId::PROGRAM, name, Reason::LibraryPath, tried)?;
        self.try_list(runpath_of(needer), needer, name, Reason::Runpath(needer), tried)?;

        let shuns_system = self.process[needer].dynamic().has_flag(elf::DF_1_NODEFLIB);
        match system.cached(name.as_os_str().as_bytes()).map(|path| self.loader.files.rooted(path)) {
            Some(path) if shuns_system && system.folders.iter().any(|folder| path.starts_with(folder)) => {
                tried.push(Attempt { path, reason: Reason::Cache, outcome: Outcome::RuledOut })
            }
            Some(path) => self.try_file(path, Reason::Cache, tried)?,
            None => {
                tried.push(Attempt { path: system.cache_path.clone(), reason: Reason::Cache, outcome: Outcome::Absent })
            }
        }
        for folder in &system.folders {
            let reason = Reason::SystemFolder;
            if shuns_system {
                tried.push(Attempt { path: folder.join(name), reason, outcome: Outcome::RuledOut });
            } else {
                self.try_folder(folder, name, reason, tried)?;
                if ends_list(tried) {
                    break;
                }
            }
        }
        Continue(())
    }

    /// An empty entry in a list stands for the current folder. An empty list has no entries.
    fn try_list(
        &self,
        list: Option<&[u8]>,
        owner: ObjectId,
        name: &Path,
        reason: Reason,
        tried: &mut Vec<Attempt>,
    ) -> Search {
        let Some(list) = list.filter(|list| !list.is_empty()) else { return Continue(()) };
        let mut seen = HashSet::default();
        for entry in list.split_str(":") {
            let slashes = entry.iter().skip(1).rev().take_while(|&&byte| byte == b'/').count();
            let entry = &entry[..entry.len() - slashes];
            if let Some(folder) = self.expand(entry, owner).filter(|_| seen.insert(entry)) {
                self.try_folder(&folder, name, reason, tried)?;
                if ends_list(tried) {
                    break;
                }
            }
        }
        Continue(())
    }

    fn anchored(&self, path: &Path) -> PathBuf {
        self.loader.settings.folder.as_ref().map_or(path.into(), |folder| folder.join(path))
    }

    fn try_folder(&self, folder: &Path, name: &Path, reason: Reason, tried: &mut Vec<Attempt>) -> Search {
        let (files, is_relative, folder) = (&self.loader.files, folder.is_relative(), &self.anchored(folder));
        if files.is_folder(folder) {
            for tuned in self.system.tuned_folders.iter().map(|tuned| folder.join(tuned)) {
                if files.is_folder(&tuned) {
                    self.try_file(tuned.join(name), reason, tried)?;
                }
            }
        }
        let path = folder.join(name);
        match files.open(&path) {
            // The loader never asks whether a relative folder exists.
            Err(Failure::Unopened(error))
                if !matches!(error.kind(), ErrorKind::NotFound | ErrorKind::PermissionDenied)
                    && (is_relative || files.is_folder(folder)) =>
            {
                tried.push(Attempt { path, reason, outcome: Outcome::EndsList(error.to_string()) });
                Continue(())
            }
            _ => self.try_file(path, reason, tried),
        }
    }

    fn try_file(&self, path: PathBuf, reason: Reason, tried: &mut Vec<Attempt>) -> Search {
        let target = self.process[ObjectId::PROGRAM].dynamic().layout.target;
        let path = if path.is_absolute() { path } else { self.anchored(&path) };
        let outcome = match self.loader.files.open(&path) {
            Err(Failure::Unopened(_)) => Outcome::Absent,
            Err(Failure::NotElf) => Outcome::Unusable("is not an ELF file".into()),
            Err(Failure::Unreadable(why)) => Outcome::Unusable(why.to_string()),
            Err(Failure::Damaged(why, start)) => {
                header::objection(start, target).unwrap_or_else(|| Outcome::Unusable(why.to_string()))
            }
            Ok(file) => {
                let dynamic = file.dynamic();
                let layout = dynamic.layout;
                if let Some(objection) = header::objection(&file.bytes, target) {
                    objection
                } else if layout.file_type != elf::ET_DYN || !dynamic.is_dynamic() || dynamic.has_flag(elf::DF_1_PIE) {
                    Outcome::Unusable("is not a shared library".into())
                } else {
                    return Break(Some(Found { path, reason, file: file.clone() }));
                }
            }
        };
        let gives_up = matches!(outcome, Outcome::Unusable(_));
        tried.push(Attempt { path, reason, outcome });
        if gives_up { Break(None) } else { Continue(()) }
    }

    /// Fills in `$ORIGIN`, `$LIB` and `$PLATFORM`. An entry with a token of unknown value is dropped.
    fn expand(&self, text: &[u8], owner: ObjectId) -> Option<PathBuf> {
        let path = run_path::expand(text, &["ORIGIN", "LIB", "PLATFORM"], |token| match token {
            "ORIGIN" => self.origin(owner),
            "LIB" => Some(self.system.lib.clone()),
            _ => self.system.platform.map(Into::into),
        })?;
        // An origin is a path on this machine already.
        Some(if text.starts_with(b"/") { self.loader.files.rooted(&path) } else { path })
    }

    fn origin(&self, owner: ObjectId) -> Option<Vec<u8>> {
        let path = match owner {
            ObjectId::PROGRAM => self.program_file.get_or_init(|| program_file(self.loader, &self.process[owner])),
            _ => &self.process[owner].path,
        };
        let whole = if path.is_absolute() { path.clone() } else { std::env::current_dir().ok()?.join(path) };
        let whole = whole.as_os_str().as_bytes();
        Some(whole[..whole.rfind_byte(b'/')?.max(1)].to_vec())
    }
}

fn ends_list(tried: &[Attempt]) -> bool {
    matches!(tried.last(), Some(Attempt { outcome: Outcome::EndsList(_), .. }))
}

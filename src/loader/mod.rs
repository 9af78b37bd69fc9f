//! A model of how glibc's loader, ld.so, finds a program's libraries. It reads files and runs none.
//!
//! The loader walks the dependencies breadth first. A name that it has already loaded, or that is
//! a loaded library's soname, is not searched for again. Any other is searched for in:
//!
//! 1. the `RPATH` of the file that needs it, of the file that needed that one, and so on up to the
//!    program, unless the file that needs it has a `RUNPATH`;
//! 2. `LD_LIBRARY_PATH`;
//! 3. the `RUNPATH` of the file that needs it, and of no other;
//! 4. `ld.so.cache`;
//! 5. the folders that are built into the loader.

pub mod binding;
pub mod cache;
pub mod copies;
mod files;
mod header;
mod processor;
mod system;
#[cfg(test)]
mod tests;
mod walk;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bstr::BString;

use crate::binary::Unreadable;
use crate::binary::dynamic::Dynamic;
use crate::binary::elf::Target;
use crate::toolchain::as_word;
use files::{File, Files};
use system::Systems;

#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// The value of `LD_LIBRARY_PATH`.
    pub library_path: Option<OsString>,
    /// The value of `LD_PRELOAD`.
    pub preload: Option<OsString>,
    /// The folder that stands for `/`. Paths in the results start with it.
    pub sysroot: Option<PathBuf>,
    /// The process's current folder, where that is not ours.
    pub folder: Option<PathBuf>,
}

/// One call of `dlopen`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Open {
    pub name: PathBuf,
    /// The name as the program gave it, which the loader's messages repeat.
    pub asked_as: String,
    /// The file that calls, whose run path is searched. Any other path stands for the program.
    pub caller: PathBuf,
    pub is_global: bool,
    /// `RTLD_DEEPBIND`
    pub is_deep: bool,
    pub binds_now: bool,
}

/// Remembers every path that it has tried, so make a new one after files have changed.
pub struct Loader {
    settings: Settings,
    files: Arc<Files>,
    systems: Arc<Systems>,
}

impl Loader {
    pub fn new(settings: Settings) -> Self {
        Self { files: Files::new(settings.sysroot.as_deref()).into(), systems: Arc::default(), settings }
    }

    /// The loader of another process on this machine, which shares what this one has read.
    pub fn with(&self, settings: Settings) -> Self {
        let settings = Settings { sysroot: self.settings.sysroot.clone(), ..settings };
        Self { settings, files: self.files.clone(), systems: self.systems.clone() }
    }

    /// As [`Self::with`], for files that have changed since.
    pub fn afresh(&self, settings: Settings) -> Self {
        Self::new(Settings { sysroot: self.settings.sysroot.clone(), ..settings })
    }

    /// The same loader, with this list at the front of `LD_LIBRARY_PATH`.
    pub fn preferring(&self, mut list: OsString) -> Self {
        if let Some(rest) = self.settings.library_path.as_ref().filter(|rest| !rest.is_empty()) {
            list.extend([":".as_ref(), rest.as_os_str()]);
        }
        Self::new(Settings { library_path: Some(list), ..self.settings.clone() })
    }

    /// What would be loaded with this program or shared library.
    pub fn load(&self, path: &Path) -> Result<Process, Refusal> {
        self.load_as(path, path)
    }

    /// As [`Self::load`], but a static program gives a process too, in which it is alone.
    pub fn load_even_static(&self, path: &Path) -> Result<Process, Refusal> {
        let file = self.files.open_afresh(path).ok().filter(|file| file.dynamic().is_static_program());
        file.map_or_else(|| self.load(path), |file| Ok(Process::alone(path, file)))
    }

    /// The folders that ld.so.cache lists for this machine, sorted.
    pub fn cached_folders(&self, target: Target) -> Vec<PathBuf> {
        let system = self.systems.get(&self.files, target, None);
        system.cached_folders().into_iter().map(|folder| self.files.rooted(folder)).collect()
    }

    /// Reads `file`, but names it `stands_at` and takes `$ORIGIN` from there. That need not exist.
    pub fn load_as(&self, file: &Path, stands_at: &Path) -> Result<Process, Refusal> {
        walk::load(self, file, stands_at, &[])
    }

    /// A program, and then the libraries that it opens.
    pub fn load_and_open(&self, program: &Path, opens: &[Open]) -> Result<Process, Refusal> {
        walk::load(self, program, program, opens)
    }
}

/// Why a file's loading cannot be replayed. Reads as the end of "`file` ...".
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// A static program, an object, or no ELF file at all.
    NotDynamic,
    /// It asks for a loader with other rules, such as musl's.
    OtherLoader(PathBuf),
    Unreadable(Unreadable),
}

impl std::fmt::Display for Refusal {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::NotDynamic => write!(out, "is not a dynamic executable"),
            Self::OtherLoader(path) => write!(out, "is loaded by {}, which is not glibc's loader", path.display()),
            Self::Unreadable(why) => why.fmt(out),
        }
    }
}

/// A place in `Process::objects`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ObjectId(pub usize);

impl ObjectId {
    pub const PROGRAM: Self = Self(0);
}

#[derive(Default)]
pub struct Process {
    /// The program, then its libraries in the order in which they are searched for symbols.
    pub objects: Vec<Object>,
    /// One for each file that needs a library in vain: the loader searches afresh for each.
    pub missing: Vec<Missing>,
    /// The loader that the program names, if that file is not there.
    pub missing_interpreter: Option<PathBuf>,
    /// For the start, and then for each `dlopen`: the objects that its references are searched in.
    scopes: Vec<Vec<ObjectId>>,
    /// The library that each `dlopen` has found.
    pub opened: Vec<Option<ObjectId>>,
    /// The loader aborts at a versioned symbol that it finds in a library with no version table.
    insists_on_version_table: bool,
}

impl std::ops::Index<ObjectId> for Process {
    type Output = Object;

    fn index(&self, id: ObjectId) -> &Object {
        &self.objects[id.0]
    }
}

impl Process {
    fn alone(path: &Path, file: Arc<File>) -> Self {
        let (name, path, reason) = (as_word(path), path.into(), Reason::Program);
        let (needed_by, passed_over, needs, group, run_path) = Default::default();
        Self {
            objects: vec![Object { name, path, needed_by, reason, passed_over, needs, group, run_path, file }],
            scopes: vec![vec![ObjectId::PROGRAM]],
            ..Self::default()
        }
    }

    pub fn ids(&self) -> impl DoubleEndedIterator<Item = ObjectId> + use<> {
        (0..self.objects.len()).map(ObjectId)
    }

    /// Where the references of an object are searched for, in order.
    pub fn scope_of(&self, user: ObjectId) -> &[ObjectId] {
        &self.scopes[self[user].group]
    }

    /// An object that is marked for a higher x86-64 level than this processor's, with the two levels.
    pub fn beyond_processor(&self) -> Option<(&Object, u32, u32)> {
        let has = 1 + processor::Processor::of(self.objects[0].dynamic().layout.target).levels.len() as u32;
        let needs = self.objects.iter().map(|it| (it, it.marked_level().unwrap_or(0), has));
        needs.max_by_key(|&(_, needed, _)| needed).filter(|&(_, needed, _)| needed > has)
    }

    /// The loader that the program names, unless that is where every distribution has it.
    pub fn unusual_interpreter(&self) -> Option<&[u8]> {
        let program = self.objects[0].dynamic();
        program.interpreter().filter(|&path| path != system::usual_interpreter(program.layout.target).as_bytes())
    }

    pub fn reason_in_words(&self, reason: Reason) -> String {
        match reason {
            Reason::Program => "the program".into(),
            Reason::Interpreter => "the loader".into(),
            Reason::Path => "named by its path".into(),
            Reason::Rpath(owner) => format!("RPATH of {}", self[owner].name),
            Reason::LibraryPath => "LD_LIBRARY_PATH".into(),
            Reason::Runpath(owner) => format!("RUNPATH of {}", self[owner].name),
            Reason::Cache => "ld.so.cache".into(),
            Reason::SystemFolder => "system folder".into(),
        }
    }

    pub fn libraries(&self) -> &[Object] {
        &self.objects[1..]
    }
}

pub struct Object {
    /// The name by which it was first needed.
    pub name: BString,
    /// As the loader would spell it, with links and `..` left in.
    pub path: PathBuf,
    /// The first to need it. `None` for the program.
    pub needed_by: Option<ObjectId>,
    pub reason: Reason,
    /// The places that were tried before `path`.
    pub passed_over: Vec<Attempt>,
    pub needs: Vec<Need>,
    /// 0 if it is loaded at the start, or else the number of the `dlopen` that brings it, from 1.
    pub group: usize,
    /// The folders of its RUNPATH, or else of its RPATH.
    pub run_path: Vec<PathBuf>,
    file: Arc<File>,
}

impl Object {
    pub fn dynamic(&self) -> Dynamic<'_> {
        self.file.dynamic()
    }

    pub fn data(&self) -> &[u8] {
        &self.file.bytes
    }

    /// The device and the inode.
    pub fn identity(&self) -> (u64, u64) {
        self.file.identity
    }

    /// The x86-64 level, from 1, that it is marked for.
    pub fn marked_level(&self) -> Option<u32> {
        processor::level_needed(self.data())
    }
}

/// One `DT_NEEDED` entry, and what came of it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Need {
    pub name: BString,
    pub found: Option<ObjectId>,
}

/// Why the loader looked at a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    Program,
    /// It is the loader itself.
    Interpreter,
    /// The name holds a slash, so it needs no search.
    Path,
    Rpath(ObjectId),
    LibraryPath,
    Runpath(ObjectId),
    Cache,
    SystemFolder,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Missing {
    pub name: BString,
    pub needed_by: ObjectId,
    /// In order. A `glibc-hwcaps` folder is listed only where it exists.
    pub tried: Vec<Attempt>,
    /// How many objects had been loaded by then.
    pub loaded_before: usize,
    pub group: usize,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Attempt {
    /// The file that was tried; or the cache itself, where that has no entry.
    pub path: PathBuf,
    pub reason: Reason,
    pub outcome: Outcome,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    Absent,
    OtherMachine(Target),
    /// A system folder, which `-z nodefaultlib` rules out.
    RuledOut,
    /// It cannot be opened for this reason, at which the loader skips the rest of that list of folders.
    EndsList(String),
    /// A file that is no shared library. The loader gives up at it. Reads as the end of "`file` ...".
    Unusable(String),
}

//! What is built into one copy of ld.so. Distributions differ, so it is read from that file's strings.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use bstr::ByteSlice;
use foldhash::HashMap;
use object::{Endianness, elf};

use super::cache;
use super::files::{File, Files};
use super::processor::Processor;
use crate::binary::elf::Target;
use crate::binary::store;
use crate::toolchain::as_path;

pub struct System {
    target: Target,
    pub interpreter_path: PathBuf,
    pub interpreter: Option<Arc<File>>,
    pub folders: Vec<PathBuf>,
    /// What `$LIB` stands for.
    pub lib: Vec<u8>,
    pub platform: Option<&'static str>,
    /// The subfolders that are tried before each folder, best first.
    pub tuned_folders: Vec<PathBuf>,
    pub cache_path: PathBuf,
    cache: HashMap<Vec<u8>, Vec<cache::Entry>>,
    /// The text of `/etc/ld.so.preload`.
    pub preload: Vec<u8>,
    /// It has the assertion that a versioned symbol's library has a version table.
    pub insists_on_version_table: bool,
}

#[derive(Default)]
pub struct Systems(Mutex<Vec<Arc<System>>>);

impl Systems {
    /// A library names no interpreter, and gets its machine's usual one.
    pub fn get(&self, files: &Files, target: Target, interpreter: Option<&Path>) -> Arc<System> {
        let path = files.rooted(interpreter.unwrap_or(Path::new(usual_interpreter(target))));
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let found = known.iter().find(|system| system.target == target && system.interpreter_path == path).cloned();
        found.unwrap_or_else(|| {
            let system = Arc::new(System::read(files, target, path));
            known.push(system.clone());
            system
        })
    }
}

impl System {
    fn read(files: &Files, target: Target, interpreter_path: PathBuf) -> Self {
        let interpreter = files.open(&interpreter_path).as_ref().ok();
        let interpreter = interpreter.filter(|file| file.dynamic().layout.target == target).cloned();
        let image = interpreter.as_ref().map_or(&[][..], |file| &file.bytes);
        let folders = built_in_folders(image).unwrap_or_else(|| usual_folders(target));
        let lib = folders[0].find("/lib").map_or(&b"lib"[..], |at| &folders[0][at + 1..]).to_vec();
        let cache_path = files.rooted(as_path(built_in_cache(image).unwrap_or(b"/etc/ld.so.cache")));
        let map = |path: &Path| store::map(&files.confined(path)).ok();
        let processor = Processor::of(target);
        Self {
            target,
            folders: folders.iter().map(|folder| files.rooted(as_path(folder))).collect(),
            lib,
            platform: processor.platform,
            tuned_folders: tuned_folders(image, &processor),
            cache: map(&cache_path).map(|data| cache::parse(&data, target)).unwrap_or_default(),
            cache_path,
            preload: map(&files.rooted(Path::new("/etc/ld.so.preload"))).map(|text| text.to_vec()).unwrap_or_default(),
            insists_on_version_table: image.is_empty() || image.contains_str("version->filename == NULL"),
            interpreter,
            interpreter_path,
        }
    }

    pub fn cached_folders(&self) -> BTreeSet<&Path> {
        let plain = self.cache.values().flatten().filter(|entry| !entry.is_tuned);
        plain.filter_map(|entry| as_path(&entry.path).parent()).collect()
    }

    /// The cache's best entry for this processor.
    pub fn cached(&self, name: &[u8]) -> Option<&Path> {
        let entries = self.cache.get(name)?;
        let has_tuned = entries.iter().any(|entry| entry.is_tuned);
        let tuned = self.tuned_folders.iter().take_while(|_| has_tuned).find_map(|folder| {
            let is_inside = |path| as_path(path).parent().is_some_and(|parent| parent.ends_with(folder));
            entries.iter().find(|entry| entry.is_tuned && is_inside(&entry.path))
        });
        Some(as_path(&tuned.or_else(|| entries.iter().find(|entry| !entry.is_tuned))?.path))
    }
}

/// The first run of strings such as `/lib64/` and `/usr/lib64/`.
fn built_in_folders(image: &[u8]) -> Option<Vec<Vec<u8>>> {
    let is_folder = |text: &&[u8]| {
        text.starts_with(b"/")
            && text.ends_with(b"/")
            && text.contains_str("/lib")
            && text.iter().all(u8::is_ascii_graphic)
    };
    image.find_iter("\0/").find_map(|at| {
        let run = image[at + 1..].split_str("\0").take_while(is_folder);
        Some(run.map(|text| text[..text.len() - 1].to_vec()).collect::<Vec<_>>()).filter(|run| !run.is_empty())
    })
}

fn built_in_cache(image: &[u8]) -> Option<&[u8]> {
    let name = "/ld.so.cache";
    let end = image.find(format!("{name}\0"))? + name.len();
    image[..end].rsplit_str("\0").next().filter(|path| path.starts_with(b"/"))
}

fn tuned_folders(image: &[u8], processor: &Processor) -> Vec<PathBuf> {
    // glibc 2.33 brought the new scheme, and 2.37 dropped the old one.
    let has_new = image.is_empty() || image.contains_str("glibc-hwcaps");
    let has_old = !has_new || image.contains_str("Legacy HWCAP");
    let levels = processor.levels.iter().filter(|_| has_new);
    let mut folders: Vec<_> = levels.map(|level| Path::new("glibc-hwcaps").join(level)).collect();
    if has_old {
        let parts = [&["tls"], processor.platform.as_slice(), &processor.old_capabilities].concat();
        folders.extend((1..1 << parts.len()).rev().map(|chosen: usize| {
            let is_chosen = |index: &usize| chosen >> (parts.len() - 1 - index) & 1 == 1;
            (0..parts.len()).filter(is_chosen).map(|index| parts[index]).collect::<PathBuf>()
        }));
    }
    folders
}

/// Where the loader itself is not at hand: Debian's folders, then Red Hat's.
fn usual_folders(target: Target) -> Vec<Vec<u8>> {
    let debian = target.triple_name().map(|name| format!("lib/{}-linux-gnu", name.replace("i686", "i386")));
    let names = debian.into_iter().chain(target.is_64.then(|| "lib64".into())).chain(["lib".into()]);
    names.flat_map(|name| [format!("/{name}").into(), format!("/usr/{name}").into()]).collect()
}

pub fn usual_interpreter(target: Target) -> &'static str {
    match (target.machine, target.is_64, target.endian) {
        (elf::EM_X86_64, true, _) => "/lib64/ld-linux-x86-64.so.2",
        (elf::EM_X86_64, false, _) => "/libx32/ld-linux-x32.so.2",
        (elf::EM_386, ..) => "/lib/ld-linux.so.2",
        (elf::EM_AARCH64, ..) => "/lib/ld-linux-aarch64.so.1",
        (elf::EM_ARM, ..) => "/lib/ld-linux-armhf.so.3",
        (elf::EM_RISCV, true, _) => "/lib/ld-linux-riscv64-lp64d.so.1",
        (elf::EM_PPC64, _, Endianness::Little) => "/lib64/ld64.so.2",
        (elf::EM_PPC64, ..) => "/lib64/ld64.so.1",
        (elf::EM_S390, true, _) => "/lib/ld64.so.1",
        _ => "/lib/ld.so.1",
    }
}

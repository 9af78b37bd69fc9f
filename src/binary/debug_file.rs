//! Finds the debug information that was split off a linked file, where GDB would look for it.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use memmap2::Mmap;
use object::Endian;

use super::elf::Sections;
use super::store;

const DEBUG_ROOT: &str = "/usr/lib/debug";

/// By build id, or else by the name in `.gnu_debuglink`. A file from another build is not taken.
pub fn find(path: &Path, sections: &Sections) -> Option<Mmap> {
    by_build_id(sections).or_else(|| by_link(path, sections))
}

fn by_build_id(sections: &Sections) -> Option<Mmap> {
    /// The note's three words, and `GNU` with its zero.
    const NOTE_HEADER: usize = 16;
    let note = sections.named(".note.gnu.build-id")?.contents()?;
    let id: String = note.get(NOTE_HEADER..)?.iter().map(|byte| format!("{byte:02x}")).collect();
    let (folder, name) = id.split_at_checked(2)?;
    store::map(Path::new(&format!("{DEBUG_ROOT}/.build-id/{folder}/{name}.debug"))).ok()
}

fn by_link(path: &Path, sections: &Sections) -> Option<Mmap> {
    let link = sections.named(".gnu_debuglink")?.contents()?;
    let name = link.split_str("\0").next()?.to_path().ok()?;
    let checksum = sections.target.endian.read_u32(*link.last_chunk()?);
    let real = path.canonicalize().ok()?;
    let folder = real.parent()?;
    let folders: [PathBuf; 3] =
        [folder.into(), folder.join(".debug"), Path::new(DEBUG_ROOT).join(folder.strip_prefix("/").ok()?)];
    folders.iter().filter_map(|folder| store::map(&folder.join(name)).ok()).find(|map| crc32fast::hash(map) == checksum)
}

//! Maps files into memory, and keeps them there for as long as anything borrows from them.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use memmap2::Mmap;

/// The owner behind every `'data` lifetime.
#[derive(Default)]
pub struct Store {
    maps: elsa::sync::FrozenMap<PathBuf, Box<Mmap>>,
}

impl Store {
    pub fn read(&self, path: &Path) -> io::Result<&[u8]> {
        match self.maps.get(path) {
            Some(map) => Ok(map),
            None => Ok(self.maps.insert(path.to_owned(), Box::new(map(path)?))),
        }
    }
}

/// Maps a regular file. Anything else is refused, since opening a pipe can block for ever.
pub fn map(path: &Path) -> io::Result<Mmap> {
    let kind = std::fs::metadata(path)?.file_type();
    if !kind.is_file() {
        let what = if kind.is_dir() { "it is a folder" } else { "it is not a regular file" };
        return Err(io::Error::other(what));
    }
    // SAFETY: like a linker, we rely on nobody rewriting an input in place while it is read.
    unsafe { Mmap::map(&File::open(path)?) }
}

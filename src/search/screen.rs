//! Rules a file out for exact names with a few small reads. Mapping a thousand files costs more
//! than searching them, since each map and unmap stalls every thread.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;

use bstr::ByteSlice;
use foldhash::HashSet;
use memchr::memmem::Finder;
use object::archive::{Header, MAGIC};
use object::elf::{self, FileHeader64, SectionHeader64};
use object::read::elf::{FileHeader, SectionHeader};
use object::{Endian, Endianness};

use crate::binary::Format;

/// Small enough to stay in the processor's cache.
const PIECE: u64 = 64 << 10;

/// With more names than this, searching an archive's index is no faster than parsing it.
const MOST_NAMES_IN_INDEX: usize = 12;

pub struct Screen {
    /// As `.gnu.hash` holds them, where the lowest bit has another use.
    hashes: HashSet<u32>,
    finders: Option<Vec<Finder<'static>>>,
}

impl Screen {
    pub fn new(names: &[&[u8]]) -> Self {
        let finders = || names.iter().map(|name| Finder::new(name).into_owned()).collect();
        Self {
            hashes: names.iter().map(|name| elf::gnu_hash(name) | 1).collect(),
            finders: (names.len() <= MOST_NAMES_IN_INDEX).then(finders),
        }
    }

    /// True only where the file surely defines none of the names.
    pub fn rules_out(&self, path: &Path) -> bool {
        let may_hold = || {
            // Opening a pipe can block for ever.
            let file = path.is_file().then(|| File::open(path).ok())??;
            let mut start = [0; MAGIC.len() + size_of::<Header>()];
            file.read_exact_at(&mut start, 0).ok()?;
            match Format::of(&start) {
                Format::Archive => self.is_in_index(&file, &start),
                Format::Elf => self.is_in_hash_table(&file, &start),
                Format::Bitcode | Format::Other => None,
            }
        };
        may_hold() == Some(false)
    }

    /// The index is an archive's first member, under the name `/`.
    fn is_in_index(&self, file: &File, start: &[u8]) -> Option<bool> {
        let finders = self.finders.as_ref()?;
        let longest = finders.iter().map(|finder| finder.needle().len()).max()?;
        let (header, _) = object::from_bytes::<Header>(&start[MAGIC.len()..]).ok()?;
        let size = header.size.trim().to_str().ok()?.parse().ok().filter(|_| header.name.trim() == b"/")?;
        any_piece(file, (start.len() as u64, size), longest as u64, |piece| {
            finders.iter().any(|finder| ends_a_name(finder, piece))
        })
    }

    fn is_in_hash_table(&self, file: &File, start: &[u8]) -> Option<bool> {
        let header = FileHeader64::<Endianness>::parse(start).ok()?;
        let endian = header.endian().ok()?;
        let mut table = vec![0; usize::from(header.e_shnum(endian)) * size_of::<SectionHeader64<Endianness>>()];
        file.read_exact_at(&mut table, header.e_shoff(endian)).ok()?;
        let sections: &[SectionHeader64<Endianness>] = object::slice_from_all_bytes(&table).ok()?;
        let hashes = sections.iter().find(|section| section.sh_type(endian) == elf::SHT_GNU_HASH)?;
        let is_sought = |&word: &[u8; 4]| self.hashes.contains(&(endian.read_u32(word) | 1));
        any_piece(file, hashes.file_range(endian)?, 0, |piece| piece.as_chunks().0.iter().any(is_sought))
    }
}

/// In an index, a name ends with a NUL or the `@` of a version.
fn ends_a_name(finder: &Finder, piece: &[u8]) -> bool {
    // Matches may overlap, and `find_iter` would pass over the later one.
    let next = |&at: &usize| Some(at + 1 + finder.find(piece.get(at + 1..)?)?);
    let mut starts = std::iter::successors(finder.find(piece), next);
    starts.any(|at| matches!(piece.get(at + finder.needle().len()), Some(0 | b'@')))
}

/// Reads a range in pieces, each of which runs `overlap` bytes into the next.
fn any_piece(file: &File, (start, size): (u64, u64), overlap: u64, holds: impl Fn(&[u8]) -> bool) -> Option<bool> {
    let mut piece = Vec::new();
    for done in (0..size).step_by(PIECE as usize) {
        piece.resize((size - done).min(PIECE + overlap) as usize, 0);
        file.read_exact_at(&mut piece, start.checked_add(done)?).ok()?;
        if holds(&piece) {
            return Some(true);
        }
    }
    Some(false)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::search::catalog::each_definition;
    use crate::toolchain::{as_path, process};

    #[test]
    fn keeps_every_real_library_that_defines_a_name_and_rules_out_others() {
        for library in ["libc.a", "libc.so.6", "libz.a", "libz.so"] {
            let answer = process::ask(&["gcc".into(), format!("-print-file-name={library}").into()]).unwrap();
            let path = as_path(answer.stdout.trim()).to_owned();
            let mut names = Vec::new();
            each_definition(&path, None, &mut |key| names.push(key.name.to_vec()));
            assert!(!names.is_empty(), "{library} is missing; scripts/test installs it");
            for name in names.iter().step_by(7) {
                assert!(!Screen::new(&[b"nowhere_at_all", name]).rules_out(&path), "{library}: {}", name.as_bstr());
            }
            assert!(Screen::new(&[b"nowhere_at_all", b"deflat"]).rules_out(&path), "{library}");
        }
        assert!(ends_a_name(&Finder::new("aa"), b"aaa\0"));
    }
}

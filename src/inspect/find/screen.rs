//! Rules a file out for an exact name with a few small reads. Mapping a thousand files costs more
//! than searching them, since each map and unmap stalls every thread.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;

use bstr::ByteSlice;
use memchr::memmem::Finder;
use object::archive::{Header, MAGIC};
use object::elf::{self, FileHeader64, SectionHeader64};
use object::read::elf::{FileHeader, SectionHeader};
use object::{Endian, Endianness};

use crate::binary::Format;

/// Small enough to stay in the processor's cache.
const PIECE: u64 = 64 << 10;

/// True only where the file surely does not define `name`.
pub fn lacks(path: &Path, name: &[u8]) -> bool {
    let may_hold = || {
        let file = File::open(path).ok()?;
        let mut start = [0; MAGIC.len() + size_of::<Header>()];
        file.read_exact_at(&mut start, 0).ok()?;
        match Format::of(&start) {
            Format::Archive => index_holds(&file, &start, name),
            Format::Elf => hash_table_holds(&file, &start, name),
            Format::Bitcode | Format::Other => None,
        }
    };
    may_hold() == Some(false)
}

/// The index is an archive's first member, under the name `/`.
fn index_holds(file: &File, start: &[u8], name: &[u8]) -> Option<bool> {
    let (header, _) = object::from_bytes::<Header>(&start[MAGIC.len()..]).ok()?;
    let size = header.size.trim().to_str().ok()?.parse().ok().filter(|_| header.name.trim() == b"/")?;
    let finder = Finder::new(name);
    any_piece(file, (start.len() as u64, size), name.len() as u64, |piece| finder.find(piece).is_some())
}

/// `.gnu.hash` holds the hash of every exported name, less its lowest bit.
fn hash_table_holds(file: &File, start: &[u8], name: &[u8]) -> Option<bool> {
    let header = FileHeader64::<Endianness>::parse(start).ok()?;
    let endian = header.endian().ok()?;
    let mut table = vec![0; usize::from(header.e_shnum(endian)) * size_of::<SectionHeader64<Endianness>>()];
    file.read_exact_at(&mut table, header.e_shoff(endian)).ok()?;
    let sections: &[SectionHeader64<Endianness>] = object::slice_from_all_bytes(&table).ok()?;
    let hashes = sections.iter().find(|section| section.sh_type(endian) == elf::SHT_GNU_HASH)?;
    let hash = elf::gnu_hash(name) | 1;
    let holds = |piece: &[u8]| piece.as_chunks().0.iter().any(|&word| endian.read_u32(word) | 1 == hash);
    any_piece(file, hashes.file_range(endian)?, 0, holds)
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

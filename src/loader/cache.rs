//! `ld.so.cache`, in which ldconfig lists the libraries of the folders in `ld.so.conf`.

use bstr::ByteSlice;
use foldhash::HashMap;
use object::{Endian, elf};

use crate::binary::elf::Target;

const MAGIC: &[u8] = b"glibc-ld.so.cache1.1";
/// Before glibc 2.32, a table in an older format came first.
const OLD_MAGIC: &[u8] = b"ld.so-1.7.0";
const HEADER_SIZE: usize = 48;
const ENTRY_SIZE: usize = 24;
/// Linux opens no longer path.
const MAX_PATH: usize = 4096;

pub struct Entry {
    pub path: Vec<u8>,
    /// It stands in a subfolder for certain processors.
    pub is_tuned: bool,
}

/// The entries for one machine, by name. Like the loader, it takes a damaged cache for an empty one.
pub fn parse(data: &[u8], target: Target) -> HashMap<Vec<u8>, Vec<Entry>> {
    let word = |bytes: &[u8], at: usize| Some(target.endian.read_u32(*bytes.get(at..)?.first_chunk()?) as usize);
    let old_count = word(data, 12).filter(|_| data.starts_with(OLD_MAGIC));
    let start = old_count.map_or(0, |count| (16 + count * 12).next_multiple_of(if target.is_64 { 8 } else { 4 }));
    let table = data.get(start..).filter(|table| table.starts_with(MAGIC)).unwrap_or_default();
    let text = |at: Option<usize>| {
        let rest = table.get(at?..)?;
        Some(rest.get(..MAX_PATH).unwrap_or(rest).split_once_str("\0")?.0.to_vec())
    };
    let records = table.get(HEADER_SIZE..).unwrap_or_default().chunks_exact(ENTRY_SIZE);
    let mut entries: HashMap<_, Vec<_>> = HashMap::default();
    for record in records.take(word(table, MAGIC.len()).unwrap_or_default()) {
        if machine_mark(target).is_none_or(|mark| word(record, 0).is_some_and(|flags| flags >> 8 == mark))
            && let Some((name, path)) = text(word(record, 4)).zip(text(word(record, 8)))
        {
            entries.entry(name).or_default().push(Entry { path, is_tuned: record[16..] != [0; 8] });
        }
    }
    entries
}

/// How ldconfig tells apart the machines that can share one cache.
fn machine_mark(target: Target) -> Option<usize> {
    Some(match (target.machine, target.is_64) {
        (elf::EM_386 | elf::EM_PPC, _) | (elf::EM_S390, false) => 0,
        (elf::EM_X86_64, true) => 3,
        (elf::EM_S390, true) => 4,
        (elf::EM_PPC64, _) => 5,
        (elf::EM_X86_64, false) => 8,
        (elf::EM_AARCH64, true) => 10,
        _ => return None,
    })
}

//! The symbol tables that compilers put beside LTO code, for linkers that cannot read the code.

use std::borrow::Cow;

use bstr::ByteSlice;

use super::Unreadable;
use super::elf::Sections;
use super::symbol::{Binding, Place, Symbol, SymbolKind};

fn damaged() -> Unreadable {
    Unreadable::Damaged("its LTO code is cut short".into())
}

/// Each entry of GCC's table is a name, a COMDAT key, a kind, a visibility, a size and a slot.
pub fn gcc_symbols<'data>(sections: &Sections<'data>) -> Result<Vec<Symbol<'data>>, Unreadable> {
    let mut symbols = Vec::new();
    for section in sections.list.iter().filter(|s| s.name.starts_with(b".gnu.lto_.symtab")) {
        let Some(Cow::Borrowed(mut rest)) = section.contents() else { return Err(damaged()) };
        while !rest.is_empty() {
            let (name, after_name) = rest.split_once_str("\0").ok_or_else(damaged)?;
            let (comdat, after_key) = after_name.split_once_str("\0").ok_or_else(damaged)?;
            let (fields, next) = after_key.split_at_checked(14).ok_or_else(damaged)?;
            let (binding, place) = match fields[0] {
                0 if comdat.is_empty() => (Binding::Global, Place::Unplaced),
                0 | 1 => (Binding::Weak, Place::Unplaced),
                2 => (Binding::Global, Place::Undefined),
                3 => (Binding::Weak, Place::Undefined),
                _ => (Binding::Global, Place::Common),
            };
            symbols.push(Symbol { is_hidden: fields[1] >= 2, ..Symbol::new(name, binding, place) });
            rest = next;
        }
    }
    Ok(symbols)
}

/// The symbols of LLVM bitcode, or `None` where it was written without a table.
pub fn bitcode_symbols(data: &[u8]) -> Result<Option<Vec<Symbol<'_>>>, Unreadable> {
    Ok(bitcode_tables(data)?.and_then(|[table, strings]| read_bitcode_table(table, strings)))
}

/// The version of LLVM that wrote the bitcode.
pub fn bitcode_producer(data: &[u8]) -> Option<String> {
    let [table, strings] = bitcode_tables(data).ok()??;
    let version = strings.get(word(table, 1)? as usize..)?.get(..word(table, 2)? as usize)?;
    Some(version.to_str_lossy().into())
}

/// The symbol table, and the strings that it points into.
fn bitcode_tables(data: &[u8]) -> Result<Option<[&[u8]; 2]>, Unreadable> {
    const STRTAB_BLOCK: u32 = 23;
    const SYMTAB_BLOCK: u32 = 25;
    let (mut strings, mut table) = (None, None);
    let mut rest = data.get(4..).unwrap_or_default();
    // Each top-level block has two words before it: its id, between other fields, and its length.
    while let (Some(start), Some(words)) = (word(rest, 0), word(rest, 1))
        && start & 3 == 1
    {
        let (block, next) = rest[8..].split_at_checked(words as usize * 4).ok_or_else(damaged)?;
        match (start >> 2) & 0x7f {
            STRTAB_BLOCK => strings = blob(block),
            SYMTAB_BLOCK => table = blob(block),
            _ => {}
        }
        rest = next;
    }
    Ok(table.zip(strings).map(Into::into))
}

fn word(data: &[u8], index: usize) -> Option<u32> {
    Some(u32::from_le_bytes(*data.get(index * 4..)?.first_chunk()?))
}

/// The bytes of a block that holds one blob: 24 bits define and use its abbreviation, then its
/// length follows in 6-bit pieces, then the bytes from the next word on.
fn blob(block: &[u8]) -> Option<&[u8]> {
    let bits = u64::from_le_bytes(*block.first_chunk()?);
    let mut length = 0;
    for piece in 0..6 {
        let at = 24 + 6 * piece;
        length |= ((bits >> at) & 0x1f) << (5 * piece);
        if (bits >> at) & 0x20 == 0 {
            return block.get((at + 6usize).div_ceil(32) * 4..)?.get(..length as usize);
        }
    }
    None
}

fn read_bitcode_table<'data>(table: &[u8], strings: &'data [u8]) -> Option<Vec<Symbol<'data>>> {
    const ENTRY_SIZE: usize = 24;
    const NO_COMDAT: u32 = u32::MAX;
    let (start, count) = (word(table, 7)? as usize, word(table, 8)? as usize);
    let entries = table.get(start..)?.get(..count.checked_mul(ENTRY_SIZE)?)?;
    let mut symbols = Vec::with_capacity(count);
    for entry in entries.chunks_exact(ENTRY_SIZE) {
        let name = strings.get(word(entry, 0)? as usize..)?.get(..word(entry, 1)? as usize)?;
        let flags = word(entry, 5)?;
        let [undefined, weak, common, thread_local, global, internal_to_llvm, executable] =
            [3, 4, 5, 8, 10, 11, 13].map(|bit| flags & (1 << bit) != 0);
        if internal_to_llvm {
            continue;
        }
        let binding = match (global, weak || word(entry, 4)? != NO_COMDAT) {
            (false, _) => Binding::Local,
            (true, true) => Binding::Weak,
            (true, false) => Binding::Global,
        };
        let place = match (undefined, common) {
            (true, _) => Place::Undefined,
            (_, true) => Place::Common,
            _ => Place::Unplaced,
        };
        let kind = match (thread_local, executable) {
            (true, _) => SymbolKind::ThreadLocal,
            (_, true) => SymbolKind::Function,
            _ => SymbolKind::Data,
        };
        symbols.push(Symbol { kind, is_hidden: flags & 3 == 1, ..Symbol::new(name, binding, place) });
    }
    Some(symbols)
}

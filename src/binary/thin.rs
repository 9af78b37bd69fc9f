//! The headers of a thin archive, which only point at its members.
//!
//! `ar rcT all.a liba.a` points at each member inside `liba.a`, with a name of the form
//! `/NAME:OFFSET`. The `object` crate refuses those, so the headers are read here.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use object::archive::{Header, TERMINATOR, THIN_MAGIC};

use super::Unreadable;

#[derive(Clone, Copy)]
pub struct Pointer<'data> {
    /// A path from the thin archive's own folder.
    pub file: &'data [u8],
    /// If that file is an archive, where the member's header stands in it.
    pub member: Option<u64>,
}

impl Pointer<'_> {
    pub fn path(&self, thin_archive: &Path) -> PathBuf {
        thin_archive.with_file_name(self.file.to_os_str_lossy())
    }
}

pub struct ThinArchive<'data> {
    /// By the offset of each header, in order.
    pointers: Vec<(u64, Pointer<'data>)>,
}

impl<'data> ThinArchive<'data> {
    pub fn parse(data: &'data [u8]) -> Result<Self, Unreadable> {
        let (mut at, mut names, mut pointers) = (THIN_MAGIC.len(), &b""[..], Vec::new());
        while at < data.len() {
            let damaged = || Unreadable::Damaged(format!("the member's header at byte {at} is cut or wrong"));
            let (header, rest) = object::from_bytes::<Header>(&data[at..]).map_err(|()| damaged())?;
            let name = header.name.trim_ascii_end();
            // Only the index and the table of names are stored in the archive.
            let mut stored = &b""[..];
            if header.terminator != TERMINATOR {
                return Err(damaged());
            } else if matches!(name, b"/" | b"/SYM64/" | b"//") {
                stored = number(&header.size).and_then(|size| rest.get(..size)).ok_or_else(damaged)?;
                names = if name == b"//" { stored } else { names };
            } else {
                pointers.push((at as u64, pointer(name, names).ok_or_else(damaged)?));
            }
            at += size_of::<Header>() + stored.len().next_multiple_of(2);
        }
        Ok(Self { pointers })
    }

    pub fn members(&self) -> impl Iterator<Item = u64> {
        self.pointers.iter().map(|&(offset, _)| offset)
    }

    pub fn pointer(&self, offset: u64) -> Option<Pointer<'data>> {
        let place = self.pointers.binary_search_by_key(&offset, |&(offset, _)| offset).ok()?;
        Some(self.pointers[place].1)
    }
}

fn pointer<'data>(name: &'data [u8], names: &'data [u8]) -> Option<Pointer<'data>> {
    let Some(numbers) = name.strip_prefix(b"/") else {
        return Some(Pointer { file: name.strip_suffix(b"/").unwrap_or(name), member: None });
    };
    // GNU ar can leave the end of a member's own name behind the numbers.
    let numbers = numbers.split(|&byte| byte == b' ' || byte == b'/').next()?;
    let (start, member) = match numbers.split_once_str(":") {
        Some((start, member)) => (start, Some(number(member)? as u64)),
        None => (numbers, None),
    };
    let rest = names.get(number(start)?..)?;
    let longest = &rest[..rest.len().min(libc::PATH_MAX as usize + 2)];
    Some(Pointer { file: longest.split_once_str("/\n")?.0, member })
}

fn number(digits: &[u8]) -> Option<usize> {
    digits.trim_ascii_end().to_str().ok()?.parse().ok()
}

//! Readers for what a linker takes as input: ELF objects and shared libraries, archives,
//! LTO code and linker scripts. They know nothing of commands or of symbol resolution.

pub mod archive;
pub mod debug_files;
pub mod dwarf;
pub mod dynamic;
pub mod dynamic_edit;
pub mod elf;
pub mod line_index;
pub mod listing;
mod lto;
pub mod object_file;
pub mod plt;
pub mod script;
pub mod shared_object;
pub mod source_lines;
pub mod store;
mod string_table;
pub mod symbol;
pub mod thin;

use std::path::Path;

use archive::Archive;
use elf::Target;
use object_file::ObjectFile;
use script::Script;
use shared_object::SharedObject;
use store::Store;

/// Why a file cannot serve as a linker's input. Reads as the end of "`file` ...".
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Unreadable {
    Damaged(String),
    /// A whole file of a kind that no ELF linker takes.
    Foreign(&'static str),
    Program,
    /// Text that does not parse as a linker script, which is a linker's last guess.
    Text(String),
    /// A thin archive's member that is no longer where the archive says.
    LostMember(String),
    Io(String),
}

impl std::fmt::Display for Unreadable {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Damaged(how) => write!(out, "is damaged: {how}"),
            Self::Foreign(what) => write!(out, "is {what}, which an ELF linker cannot read"),
            Self::Program => write!(out, "is a linked program, not an object or a library"),
            Self::Text(why) => write!(out, "is text, and not a linker script: {why}"),
            Self::LostMember(why) => write!(out, "cannot be opened: {why}"),
            Self::Io(why) => write!(out, "cannot be read: {why}"),
        }
    }
}

impl From<object::Error> for Unreadable {
    fn from(error: object::Error) -> Self {
        Self::Damaged(error.to_string())
    }
}

/// What a file's first bytes say that it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Elf,
    Archive,
    Bitcode,
    Other,
}

impl Format {
    pub fn of(data: &[u8]) -> Self {
        match data {
            [0x7f, b'E', b'L', b'F', ..] => Self::Elf,
            [b'B', b'C', 0xc0, 0xde, ..] => Self::Bitcode,
            _ if data.starts_with(b"!<arch>\n") || data.starts_with(b"!<thin>\n") => Self::Archive,
            _ => Self::Other,
        }
    }
}

pub enum Contents<'data> {
    Object(ObjectFile<'data>),
    Shared(SharedObject<'data>),
    Archive(Archive<'data>),
    Script(Script),
}

impl<'data> Contents<'data> {
    pub fn parse(data: &'data [u8], path: &Path, store: &'data Store) -> Result<Self, Unreadable> {
        match Format::of(data) {
            Format::Elf => match elf::file_type(data)? {
                object::elf::ET_REL => ObjectFile::parse(data).map(Self::Object),
                object::elf::ET_DYN => SharedObject::parse(data).map(Self::Shared),
                _ => Err(Unreadable::Program),
            },
            Format::Bitcode => ObjectFile::parse(data).map(Self::Object),
            Format::Archive => Archive::parse(data, path, store).map(Self::Archive),
            Format::Other => match foreign_format(data) {
                Some(what) => Err(Unreadable::Foreign(what)),
                None => Script::parse(data).map(Self::Script).map_err(Unreadable::Text),
            },
        }
    }

    /// The machine that the file was built for. Scripts, bitcode and empty archives name none.
    pub fn target(&self) -> Option<Target> {
        match self {
            Self::Object(object) => object.target,
            Self::Shared(library) => Some(library.target),
            Self::Archive(archive) => archive.target(),
            Self::Script(_) => None,
        }
    }
}

/// Names a file that is neither ELF nor text, by the formats that reach link commands by mistake.
pub fn foreign_format(data: &[u8]) -> Option<&'static str> {
    Some(match data {
        [0xce | 0xcf, 0xfa, 0xed, 0xfe, ..] | [0xca, 0xfe, 0xba, 0xbe, ..] => "a macOS binary",
        [b'M', b'Z', _, 0, ..] | [0x64, 0x86 | 0xaa, ..] | [0x4c, 0x01, ..] => "a Windows binary",
        [0, b'a', b's', b'm', ..] => "WebAssembly",
        [0x1f, 0x8b, ..] => "gzip data (a Fortran module file, or a compressed download)",
        [b'g', b'p', b'c', b'h', ..] | [b'C', b'P', b'C', b'H', ..] => "a precompiled header",
        [b'#', ..] if data.split(|&byte| byte == b'\n').next()?.ends_with(b"libtool library file") => {
            "libtool's description of a library"
        }
        _ if data.starts_with(b"version https://git-lfs") => "a Git LFS pointer",
        _ if data.iter().take(1024).any(|&byte| byte == 0) => "data of an unknown format",
        _ => return None,
    })
}

//! One symbol of an object or shared library, whatever its ELF class.

use bstr::ByteSlice;
use object::read::elf::{FileHeader, Sym, SymbolTable};
use object::{Endianness, SectionIndex, SymbolIndex, elf};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binding {
    Local,
    Global,
    Weak,
    /// GCC's binding for statics of inline functions and templates: copies merge.
    Unique,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Undefined,
    Common,
    Absolute,
    Section(SectionIndex),
    /// Defined in LTO code, which has no sections yet.
    Unplaced,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SymbolKind {
    Function,
    Data,
    ThreadLocal,
    Section,
    File,
    Untyped,
}

#[derive(Clone, Copy, Debug)]
pub struct Symbol<'data> {
    /// The name without its version.
    pub name: &'data [u8],
    pub version: Option<&'data [u8]>,
    /// False for `name@VERSION`, which serves only references that ask for that version.
    pub is_default: bool,
    pub binding: Binding,
    pub place: Place,
    pub kind: SymbolKind,
    /// Hidden or internal visibility: not to be seen outside the file being linked.
    pub is_hidden: bool,
    /// An ifunc: its address is that of a resolver, which picks the real function.
    pub is_indirect: bool,
    /// False in LTO code, whose tables do not tell every kind of symbol apart.
    pub is_typed: bool,
    pub value: u64,
    pub size: u64,
}

impl<'data> Symbol<'data> {
    pub fn new(spelling: &'data [u8], binding: Binding, place: Place) -> Self {
        let (name, version, is_default) = split_version(spelling);
        let kind = SymbolKind::Untyped;
        Self {
            name,
            version,
            is_default,
            binding,
            place,
            kind,
            is_hidden: false,
            is_indirect: false,
            is_typed: false,
            value: 0,
            size: 0,
        }
    }

    pub fn is_defined(&self) -> bool {
        self.place != Place::Undefined
    }

    /// A definition that other files can refer to.
    pub fn is_offered(&self) -> bool {
        self.is_defined() && self.binding != Binding::Local
    }

    /// A reference that the link cannot leave open.
    pub fn is_needed(&self) -> bool {
        !self.is_defined() && self.binding == Binding::Global
    }

    pub fn section(&self) -> Option<SectionIndex> {
        match self.place {
            Place::Section(index) => Some(index),
            _ => None,
        }
    }
}

/// Splits `name@VERSION` and `name@@VERSION`, as objects and archive indexes spell them.
pub fn split_version(spelling: &[u8]) -> (&[u8], Option<&[u8]>, bool) {
    match spelling.find_byte(b'@').map(|at| (&spelling[..at], &spelling[at + 1..])) {
        None => (spelling, None, true),
        Some((name, [b'@', version @ ..])) => (name, Some(version), true),
        Some((name, version)) => (name, Some(version), false),
    }
}

/// Every entry of a table, in order, so that a relocation's symbol index fits the result.
pub(super) fn read_table<'data, Elf: FileHeader<Endian = Endianness>>(
    table: &SymbolTable<'data, Elf>,
    endian: Endianness,
) -> object::Result<Vec<Symbol<'data>>> {
    let mut symbols = Vec::with_capacity(table.len());
    for (index, raw) in table.enumerate() {
        symbols.push(read_entry(table, endian, index, raw)?);
    }
    Ok(symbols)
}

fn read_entry<'data, Elf: FileHeader<Endian = Endianness>>(
    table: &SymbolTable<'data, Elf>,
    endian: Endianness,
    index: SymbolIndex,
    raw: &Elf::Sym,
) -> object::Result<Symbol<'data>> {
    /// Where x86-64's medium code model puts large COMMON blocks.
    const SHN_X86_64_LCOMMON: elf::SymbolSection = elf::SymbolSection(0xff02);
    let binding = match raw.st_bind() {
        elf::STB_LOCAL => Binding::Local,
        elf::STB_WEAK => Binding::Weak,
        elf::STB_GNU_UNIQUE => Binding::Unique,
        _ => Binding::Global,
    };
    let place = match raw.st_shndx(endian) {
        elf::SHN_UNDEF => Place::Undefined,
        elf::SHN_COMMON | SHN_X86_64_LCOMMON => Place::Common,
        _ => table.symbol_section(endian, raw, index)?.map_or(Place::Absolute, Place::Section),
    };
    let kind = match raw.st_type() {
        elf::STT_FUNC | elf::STT_GNU_IFUNC => SymbolKind::Function,
        elf::STT_OBJECT | elf::STT_COMMON => SymbolKind::Data,
        elf::STT_TLS => SymbolKind::ThreadLocal,
        elf::STT_SECTION => SymbolKind::Section,
        elf::STT_FILE => SymbolKind::File,
        _ => SymbolKind::Untyped,
    };
    let mut symbol = Symbol {
        kind,
        is_hidden: matches!(raw.st_visibility(), elf::STV_HIDDEN | elf::STV_INTERNAL),
        is_typed: true,
        is_indirect: raw.st_type() == elf::STT_GNU_IFUNC,
        value: raw.st_value(endian).into(),
        size: raw.st_size(endian).into(),
        ..Symbol::new(b"", binding, place)
    };
    symbol.name = table.symbol_name(endian, raw)?;
    if kind != SymbolKind::File {
        (symbol.name, symbol.version, symbol.is_default) = split_version(symbol.name);
    }
    Ok(symbol)
}

//! A file's symbols as nm presents them, each with the letter that sums up its binding and section.

use bstr::ByteSlice;
use object::read::elf::{FileHeader, SectionHeader, SectionTable, Sym};
use object::{Endianness, SectionIndex, SymbolIndex, elf};

use super::elf::{Sections, header, with_class};
use super::string_table::StringTable;
use super::symbol::{Binding, Place, Symbol, SymbolKind};
use super::{Format, Unreadable, lto};

#[derive(Clone, Copy, Default)]
pub struct Request {
    /// `.dynsym` in place of `.symtab`.
    pub dynamic: bool,
    pub section_names: bool,
    /// Also the symbols of files and sections, which are a third of a C++ object's.
    pub for_debuggers: bool,
    /// Also the marks by which Arm and RISC-V tell code from data, such as `$d`.
    pub special: bool,
}

#[derive(Clone, Copy)]
pub struct Entry<'data> {
    pub name: &'data [u8],
    /// Empty except in `.dynsym`. In `.symtab` a version is part of the name.
    pub version: &'data [u8],
    pub is_default_version: bool,
    pub letter: u8,
    pub binding: Binding,
    /// `None` in LTO code, and for an entry of the PLT.
    pub kind: Option<elf::SymbolType>,
    pub is_hidden: bool,
    pub value: u64,
    pub size: u64,
    pub index: u32,
    /// Zero for a symbol that is in no section.
    pub section: u32,
    pub section_name: &'data [u8],
}

impl<'data> Entry<'data> {
    /// For what is in no ELF symbol table.
    pub fn bare(name: &'data [u8], letter: u8, binding: Binding) -> Self {
        let (version, section_name) = (b"", b"");
        Self {
            name,
            version,
            is_default_version: false,
            letter,
            binding,
            kind: None,
            is_hidden: false,
            value: 0,
            size: 0,
            index: 0,
            section: 0,
            section_name,
        }
    }

    pub fn is_undefined(&self) -> bool {
        // With `|`, this is not compiled into branches, which the processor could not foresee.
        (self.letter == b'U') | (self.letter == b'w') | (self.letter == b'v')
    }

    pub fn is_for_debuggers(&self) -> bool {
        matches!(self.kind, Some(elf::STT_SECTION | elf::STT_FILE))
    }
}

pub struct Listing<'data> {
    pub is_64: bool,
    /// Those that were not asked for count too.
    pub has_symbols: bool,
    pub entries: Vec<Entry<'data>>,
}

impl<'data> Listing<'data> {
    /// Gives `None` for what is neither ELF nor bitcode.
    pub fn parse(data: &'data [u8], request: Request) -> Option<Result<Self, Unreadable>> {
        match Format::of(data) {
            Format::Elf => Some(with_class!(read(data, request))),
            Format::Bitcode if request.dynamic => Some(Ok(Self::of_lto(Vec::new()))),
            Format::Bitcode => Some(read_bitcode(data)),
            Format::Archive | Format::Other => None,
        }
    }

    /// LTO code has no addresses yet, and nm gives it narrow columns.
    fn of_lto(entries: Vec<Entry<'data>>) -> Self {
        Self { is_64: false, has_symbols: !entries.is_empty(), entries }
    }
}

fn lto_entry<'data>(symbol: &Symbol<'data>, defined_letter: u8) -> Entry<'data> {
    let letter = match (symbol.place, symbol.binding) {
        (Place::Undefined, Binding::Weak) => b'w',
        (Place::Undefined, _) => b'U',
        (Place::Common, _) => b'C',
        (_, Binding::Weak) => b'W',
        _ => defined_letter,
    };
    Entry {
        version: symbol.version.unwrap_or_default(),
        is_default_version: symbol.is_default,
        is_hidden: symbol.is_hidden,
        ..Entry::bare(symbol.name, letter, symbol.binding)
    }
}

fn read_bitcode(data: &[u8]) -> Result<Listing<'_>, Unreadable> {
    let symbols = lto::bitcode_symbols(data)?.into_iter().flatten().filter(|symbol| symbol.binding != Binding::Local);
    let letter = |symbol: &Symbol| if symbol.kind == SymbolKind::Function { b'T' } else { b'D' };
    Ok(Listing::of_lto(symbols.map(|symbol| lto_entry(&symbol, letter(&symbol))).collect()))
}

/// A second table says, after a version byte, whether each symbol is a variable and whether it is zeroed.
fn read_gcc_lto(data: &[u8]) -> Result<Listing<'_>, Unreadable> {
    let sections = Sections::parse(data)?;
    let tables = sections.list.iter().filter(|section| section.name.starts_with(b".gnu.lto_.ext_symtab"));
    let kinds: Vec<u8> = tables.filter_map(|table| Some(table.contents()?.get(1..)?.to_vec())).flatten().collect();
    let letter = |index: usize| match kinds.get(2 * index..2 * index + 2) {
        Some([2, 1]) => b'B',
        Some([2, _]) => b'D',
        _ => b'T',
    };
    let symbols = lto::gcc_symbols(&sections)?;
    Ok(Listing::of_lto(symbols.iter().enumerate().map(|(index, symbol)| lto_entry(symbol, letter(index))).collect()))
}

fn read<'data, Elf: FileHeader<Endian = Endianness>>(
    data: &'data [u8],
    request: Request,
) -> Result<Listing<'data>, Unreadable> {
    const SHN_X86_64_LCOMMON: elf::SymbolSection = elf::SymbolSection(0xff02);
    let (header, endian) = header::<Elf>(data)?;
    let (machine, is_object) = (header.e_machine(endian), header.e_type(endian) == elf::ET_REL);
    let sections = header.sections(endian, data)?;
    // Of a fat object, which has machine code too, nm lists the LTO code.
    let excluded = sections.iter().filter(|section| section.sh_flags(endian).contains(elf::SHF_EXCLUDE));
    for section in excluded.filter(|_| is_object && !request.dynamic) {
        match sections.section_name(endian, section).unwrap_or_default() {
            name if name.starts_with(b".gnu.lto_.symtab") => return read_gcc_lto(data),
            b".llvm.lto" => return read_bitcode(section.data(endian, data)?),
            _ => {}
        }
    }
    let table = sections.symbols(endian, data, if request.dynamic { elf::SHT_DYNSYM } else { elf::SHT_SYMTAB })?;
    let versions = if request.dynamic { sections.versions(endian, data)? } else { None };
    let hides_marks = !request.special && matches!(machine, elf::EM_ARM | elf::EM_AARCH64 | elf::EM_RISCV);

    let names = sections.section(table.string_section()).and_then(|it| it.data(endian, data)).unwrap_or_default();
    let names = StringTable::new(names);
    prefetch(object::pod::bytes_of_slice(table.symbols()));
    let mut entries = Vec::with_capacity(table.len());
    for (index, raw) in table.enumerate().skip(1) {
        let (kind, size) = (raw.st_type(), raw.st_size(endian).into());
        if !request.for_debuggers && matches!(kind, elf::STT_SECTION | elf::STT_FILE) {
            continue;
        }
        let mut entry = Entry {
            name: names.get(raw.st_name(endian) as usize).map_or_else(|| table.symbol_name(endian, raw), Ok)?,
            version: b"",
            is_default_version: false,
            letter: b'a',
            binding: match raw.st_bind() {
                elf::STB_LOCAL => Binding::Local,
                elf::STB_WEAK => Binding::Weak,
                elf::STB_GNU_UNIQUE => Binding::Unique,
                _ => Binding::Global,
            },
            kind: Some(kind),
            is_hidden: matches!(raw.st_visibility(), elf::STV_HIDDEN | elf::STV_INTERNAL),
            value: raw.st_value(endian).into(),
            size,
            index: index.0 as u32,
            section: 0,
            section_name: b"*ABS*",
        };
        if hides_marks && is_mark(entry.name, machine) {
            continue;
        }
        match raw.st_shndx(endian) {
            elf::SHN_UNDEF => (entry.letter, entry.section_name) = (b'U', b"*UND*"),
            elf::SHN_COMMON => (entry.letter, entry.section_name, entry.value) = (b'C', b"*COM*", size),
            SHN_X86_64_LCOMMON if machine == elf::EM_X86_64 => {
                (entry.letter, entry.section_name, entry.value) = (b'C', b"LARGE_COMMON", size)
            }
            _ => {
                if let Some(at) = table.symbol_section(endian, raw, index)? {
                    place_in_section(&mut entry, &sections, at, endian, is_object, request)?;
                }
            }
        }
        if machine == elf::EM_ARM && kind == elf::STT_FUNC {
            // The lowest bit marks Thumb code.
            entry.value &= !1;
        }
        entry.letter = with_binding(&entry);
        if let Some(versions) = &versions {
            let versym = versions.version_index(endian, SymbolIndex(index.0));
            // Each version has a symbol of its own name, which is shown bare.
            if let Some(version) = versions.version(versym.index())?.filter(|version| version.name() != entry.name) {
                entry.version = version.name();
                entry.is_default_version = !versym.is_hidden() && version.file().is_none() && !entry.is_undefined();
            }
        }
        entries.push(entry);
    }
    Ok(Listing { is_64: header.is_class_64(), has_symbols: table.len() > 1, entries })
}

/// Memory that is read in order comes many times faster than it would entry by entry.
fn prefetch(bytes: &[u8]) {
    const CACHE_LINE: usize = 64;
    std::hint::black_box(bytes.iter().step_by(CACHE_LINE).fold(0, |all, byte| all | byte));
}

fn is_mark(name: &[u8], machine: elf::Machine) -> bool {
    match machine {
        elf::EM_RISCV => name.is_empty() || [".L", "$x", "$d"].iter().any(|start| name.starts_with_str(start)),
        _ => matches!(name, [b'$', b'a'..=b'z'] | [b'$', b'a'..=b'z', b'.', ..]),
    }
}

fn place_in_section<'data, Elf: FileHeader<Endian = Endianness>>(
    entry: &mut Entry<'data>,
    sections: &SectionTable<'data, Elf>,
    at: SectionIndex,
    endian: Endianness,
    is_object: bool,
    request: Request,
) -> object::Result<()> {
    const DEBUG_SECTIONS: [&str; 6] = [".debug", ".zdebug", ".gnu.debuglto_.debug", ".line", ".stab", ".gdb_index"];
    // Tools that drop a section can leave its symbols behind, which then count as absolute.
    let Ok(section) = sections.section(at) else { return Ok(()) };
    let flags = section.sh_flags(endian);
    let (is_loaded, is_written) = (flags.contains(elf::SHF_ALLOC), flags.contains(elf::SHF_WRITE));
    let stands_for_section = entry.kind == Some(elf::STT_SECTION) && entry.name.is_empty();
    let needs_name = request.section_names || stands_for_section || !is_loaded;
    entry.section_name = if needs_name { sections.section_name(endian, section)? } else { b"" };
    entry.section = at.0 as u32;
    if stands_for_section {
        entry.name = entry.section_name;
    }
    if is_object {
        entry.value = entry.value.wrapping_add(section.sh_addr(endian).into());
    }
    entry.letter = match (is_loaded, is_written) {
        _ if flags.contains(elf::SHF_EXECINSTR) => b't',
        _ if section.sh_type(endian) == elf::SHT_NOBITS => b'b',
        (true, true) => b'd',
        (true, false) => b'r',
        _ if DEBUG_SECTIONS.iter().any(|start| entry.section_name.starts_with_str(start)) => b'N',
        (false, false) => b'n',
        (false, true) => b'?',
    };
    Ok(())
}

/// Some bindings replace the section's letter, and a global one makes it a capital.
fn with_binding(entry: &Entry) -> u8 {
    let is_data = matches!(entry.kind, Some(elf::STT_OBJECT | elf::STT_COMMON));
    match (entry.letter, entry.binding) {
        (b'U', Binding::Weak) if is_data => b'v',
        (b'U', Binding::Weak) => b'w',
        (b'U' | b'C', _) => entry.letter,
        _ if entry.kind == Some(elf::STT_GNU_IFUNC) => b'i',
        (_, Binding::Weak) if is_data => b'V',
        (_, Binding::Weak) => b'W',
        (_, Binding::Unique) => b'u',
        (letter, Binding::Global) => letter.to_ascii_uppercase(),
        (letter, Binding::Local) => letter,
    }
}

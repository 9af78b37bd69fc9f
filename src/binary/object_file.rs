//! A relocatable object: the symbols that it offers and needs.

use bstr::ByteSlice;
use object::read::elf::{FileHeader, SectionHeader};
use object::{Endianness, SectionIndex, elf};

use super::elf::{Sections, Target, header, with_class};
use super::symbol::{Symbol, SymbolKind, read_table};
use super::{Format, Unreadable, foreign_format, lto};

/// What stands in an object in place of machine code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lto {
    Gcc,
    Llvm,
}

/// Sections of which a link keeps one copy: inline functions, templates and vtables.
pub struct ComdatGroup<'data> {
    pub signature: &'data [u8],
    pub sections: Vec<SectionIndex>,
}

pub struct ObjectFile<'data> {
    pub data: &'data [u8],
    pub target: Option<Target>,
    pub symbols: Vec<Symbol<'data>>,
    pub groups: Vec<ComdatGroup<'data>>,
    pub lto: Option<Lto>,
}

impl<'data> ObjectFile<'data> {
    pub fn parse(data: &'data [u8]) -> Result<Self, Unreadable> {
        match Format::of(data) {
            Format::Elf => with_class!(read(data)),
            Format::Bitcode => Ok(Self {
                data,
                target: None,
                // Bitcode without a symbol table is still a valid input.
                symbols: lto::bitcode_symbols(data)?.unwrap_or_default(),
                groups: Vec::new(),
                lto: Some(Lto::Llvm),
            }),
            Format::Archive => Err(Unreadable::Foreign("an archive inside an archive")),
            Format::Other => Err(Unreadable::Foreign(foreign_format(data).unwrap_or("text"))),
        }
    }

    /// The sections that the symbols stand in. LTO code has none.
    pub fn sections(&self) -> Option<Sections<'data>> {
        self.lto.is_none().then(|| Sections::parse(self.data).ok()).flatten()
    }

    /// The file that the object was compiled from, without its folder.
    pub fn source_name(&self) -> Option<&'data [u8]> {
        let path = self.symbols.iter().find(|symbol| symbol.kind == SymbolKind::File)?.name;
        path.rsplit_str("/").next()
    }

    /// What the compiler wrote about itself, such as `GCC: (Debian 12.2.0-14) 12.2.0`.
    pub fn comment(&self) -> Option<String> {
        if self.lto == Some(Lto::Llvm) {
            return lto::bitcode_producer(self.data);
        }
        let comment = Sections::parse(self.data).ok()?.named(".comment")?.contents()?;
        let first = comment.split_str("\0").find(|text| !text.is_empty())?;
        Some(first.to_str_lossy().into_owned())
    }

    pub fn offered(&self) -> impl Iterator<Item = &Symbol<'data>> {
        self.symbols.iter().filter(|symbol| symbol.is_offered())
    }

    /// The function or variable whose bytes hold this offset.
    pub fn symbol_at(&self, section: SectionIndex, offset: u64) -> Option<&Symbol<'data>> {
        self.symbols.iter().find(|symbol| {
            symbol.section() == Some(section)
                && offset.checked_sub(symbol.value).is_some_and(|inside| inside < symbol.size)
        })
    }
}

fn read<'data, Elf: FileHeader<Endian = Endianness>>(data: &'data [u8]) -> Result<ObjectFile<'data>, Unreadable> {
    let (header, endian) = header::<Elf>(data)?;
    if header.e_type(endian) != elf::ET_REL {
        return Err(Unreadable::Foreign("a linked file where an object must stand"));
    }
    let target = Target::of(data);
    let sections = header.sections(endian, data)?;
    let symbols = read_table(&sections.symbols(endian, data, elf::SHT_SYMTAB)?, endian)?;
    if symbols.iter().any(|symbol| symbol.name == b"__gnu_lto_slim") {
        let mut real = lto::gcc_symbols(&Sections::parse(data)?)?;
        real.extend(symbols.iter().filter(|symbol| symbol.kind == SymbolKind::File));
        let (groups, lto) = (Vec::new(), Some(Lto::Gcc));
        return Ok(ObjectFile { data, target, symbols: real, groups, lto });
    }

    let mut groups = Vec::new();
    for (index, section) in sections.enumerate() {
        if let Some((flags, members)) = section.group(endian, data)?
            && flags.contains(elf::GRP_COMDAT)
            && let Some(symbol) = symbols.get(section.sh_info(endian) as usize)
        {
            let signature = match (symbol.kind, symbol.section()) {
                (SymbolKind::Section, Some(named)) => sections.section_name(endian, sections.section(named)?)?,
                _ => symbol.name,
            };
            let members = members.iter().map(|member| SectionIndex(member.get(endian) as usize));
            groups.push(ComdatGroup { signature, sections: members.collect() });
        } else if section.sh_type(endian) == elf::SHT_PROGBITS && !section.sh_flags(endian).contains(elf::SHF_GROUP) {
            // The forerunner of groups, still found in 32-bit start files.
            let name = sections.section_name(endian, section)?;
            if let Some([_, b'.', signature @ ..]) = name.strip_prefix(b".gnu.linkonce.") {
                groups.push(ComdatGroup { signature, sections: vec![index] });
            }
        }
    }
    Ok(ObjectFile { data, target, symbols, groups, lto: None })
}

//! Loads DWARF for gimli.
//!
//! In an object, every address and most offsets are zero until relocated, and every code section
//! starts at zero. So the sections are laid end to end, and each value is relocated as it is read.

use std::borrow::Cow;

use gimli::{EndianSlice, RelocateReader, RunTimeEndian};
use object::{Endianness, SectionIndex};

use super::elf::{Relocations, Section, Sections};
use super::symbol::Symbol;

pub type Reader<'a> = RelocateReader<EndianSlice<'a, RunTimeEndian>, &'a Relocator>;

/// The relocated values of one debug section, sorted by offset.
#[derive(Debug, Default)]
pub struct Relocator {
    values: Vec<(usize, u64)>,
    adds_stored_value: bool,
}

impl Relocator {
    fn new(relocations: Relocations, symbols: &[Symbol], layout: &Layout) -> Self {
        let mut values: Vec<_> = (relocations.iter())
            .filter_map(|relocation| {
                let symbol = symbols.get(relocation.r_sym as usize)?;
                let start = symbol.section().map_or(0, |index| layout.address(index, symbol.value));
                Some((relocation.r_offset as usize, start.wrapping_add_signed(relocation.r_addend)))
            })
            .collect();
        values.sort_by_key(|&(offset, _)| offset);
        Self { values, adds_stored_value: !relocations.has_addends }
    }

    fn relocate(&self, offset: usize, stored: u64) -> u64 {
        match self.values.binary_search_by_key(&offset, |&(offset, _)| offset) {
            Ok(at) if self.adds_stored_value => self.values[at].1.wrapping_add(stored),
            Ok(at) => self.values[at].1,
            Err(_) => stored,
        }
    }
}

impl gimli::Relocate for &Relocator {
    fn relocate_address(&self, offset: usize, value: u64) -> gimli::Result<u64> {
        Ok(self.relocate(offset, value))
    }

    fn relocate_offset(&self, offset: usize, value: usize) -> gimli::Result<usize> {
        Ok(self.relocate(offset, value as u64) as usize)
    }
}

/// A made-up address for each section of an object. A linked file's addresses are real already.
pub struct Layout {
    starts: Vec<u64>,
}

impl Layout {
    fn new(sections: &Sections) -> Self {
        // Zero marks discarded code in DWARF, and the gap keeps an end from meeting a start.
        const GAP: u64 = 16;
        let mut next = GAP;
        let mut place = |section: &Section| {
            if !sections.is_relocatable || !section.is_allocated() {
                return 0;
            }
            let start = next;
            next = next.wrapping_add(section.size).wrapping_add(GAP);
            start
        };
        Self { starts: sections.list.iter().map(&mut place).collect() }
    }

    pub fn address(&self, section: SectionIndex, value: u64) -> u64 {
        self.starts.get(section.0).map_or(value, |start| start.wrapping_add(value))
    }
}

pub struct DebugInfo<'data> {
    sections: gimli::DwarfSections<(Cow<'data, [u8]>, Relocator)>,
    endian: RunTimeEndian,
    pub layout: Layout,
}

impl<'data> DebugInfo<'data> {
    /// `symbols` is the file's whole symbol table. Gives `None` for a file built without `-g`.
    pub fn load(sections: &Sections<'data>, symbols: &[Symbol]) -> Option<Self> {
        sections.named(".debug_info")?;
        let layout = Layout::new(sections);
        let load = |id: gimli::SectionId| {
            // Type units have sections of the same name, each in a group.
            let is_main = |section: &&Section| {
                section.name == id.name().as_bytes() && !section.flags.contains(object::elf::SHF_GROUP)
            };
            let Some(section) = sections.list.iter().find(is_main) else {
                return Ok(Default::default());
            };
            let contents = section.contents().ok_or(())?;
            Ok::<_, ()>((contents, Relocator::new(section.relocations, symbols, &layout)))
        };
        let endian = match sections.target.endian {
            Endianness::Little => RunTimeEndian::Little,
            Endianness::Big => RunTimeEndian::Big,
        };
        Some(Self { sections: gimli::DwarfSections::load(load).ok()?, endian, layout })
    }

    pub fn dwarf(&self) -> gimli::Dwarf<Reader<'_>> {
        self.sections
            .borrow(|(contents, relocator)| RelocateReader::new(EndianSlice::new(contents, self.endian), relocator))
    }
}

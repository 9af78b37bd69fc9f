//! The code of one object or shared library: where its functions lie, and what they refer to.

use std::borrow::Cow;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicI64, Ordering};

use bstr::ByteSlice;
use foldhash::HashMap;
use gimli::{BaseAddresses, EhFrame, EhFrameHdr, UnwindSection};
use object::elf::{self, FileHeader64};
use object::read::elf::{Crel, FileHeader, ProgramHeader};
use object::{Endianness, SectionIndex};

use super::callers::Callers;
use super::step::{Location, Machine, Stretch, Target};
use crate::binary::dynamic::{Dynamic, Layout};
use crate::binary::elf::Sections;
use crate::binary::symbol::{Binding, Symbol, SymbolKind};

/// No byte of real code is decoded nearly so often. It keeps the time in step with the file's size.
const DECODINGS_PER_BYTE: i64 = 64;

/// What is known of how a file's code was made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Maker {
    /// It sets every argument and result, to zero if the source left it undefined.
    Gcc,
    /// LLVM leaves the register of an undefined value as it finds it.
    OtherCompiler,
    /// The file is stripped of the compiler's name, so some of it may be written by hand.
    Unnamed,
    Hand,
}

/// A function, or a part that the compiler has moved out of one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Extent {
    pub start: Location,
    pub size: u64,
    pub symbol: Option<u32>,
}

impl Extent {
    pub fn holds(&self, at: Location) -> bool {
        at.section == self.start.section && at.offset.checked_sub(self.start.offset).is_some_and(|it| it < self.size)
    }
}

pub struct Image<'data> {
    pub symbols: &'data [Symbol<'data>],
    pub sections: Sections<'data>,
    pub maker: Maker,
    pub callers: OnceLock<Callers>,
    data: &'data [u8],
    functions: OnceLock<Vec<Extent>>,
    /// Where the entries of an object's unwind table begin.
    unwound: OnceLock<Vec<Location>>,
    by_name: OnceLock<HashMap<&'data [u8], Location>>,
    relocations: Vec<OnceLock<Vec<Crel>>>,
    /// A linked file's segments, each with its address.
    segments: Vec<(u64, &'data [u8])>,
    unwind_index: Option<u64>,
    /// The symbol of each entry in a linked file's GOT.
    slots: OnceLock<HashMap<u64, u32>>,
    bytes_left: AtomicI64,
}

impl<'data> Image<'data> {
    pub fn parse(data: &'data [u8], symbols: &'data [Symbol<'data>]) -> Option<Self> {
        let sections = Sections::parse(data).ok()?;
        let header = FileHeader64::<Endianness>::parse(data).ok()?;
        let endian = sections.target.endian;
        let (mut segments, mut unwind_index) = (Vec::new(), None);
        for segment in header.program_headers(endian, data).ok()? {
            match segment.p_type(endian) {
                elf::PT_LOAD => segments.push((segment.p_vaddr(endian), segment.data(endian, data).ok()?)),
                elf::PT_GNU_EH_FRAME => unwind_index = Some(segment.p_vaddr(endian)),
                _ => {}
            }
        }
        Some(Self {
            symbols,
            maker: maker(&sections, symbols),
            callers: OnceLock::new(),
            data,
            functions: OnceLock::new(),
            unwound: OnceLock::new(),
            by_name: OnceLock::new(),
            relocations: sections.list.iter().map(|_| OnceLock::new()).collect(),
            sections,
            segments,
            unwind_index,
            slots: OnceLock::new(),
            bytes_left: AtomicI64::new((data.len() as i64 + (1 << 16)) * DECODINGS_PER_BYTE),
        })
    }

    pub fn is_linked(&self) -> bool {
        !self.sections.is_relocatable
    }

    pub fn location_of(&self, symbol: &Symbol) -> Option<Location> {
        let section = symbol.section()?.0 as u32;
        Some(Location { section: if self.is_linked() { 0 } else { section }, offset: symbol.value })
    }

    pub fn flags_of(&self, symbol: &Symbol) -> Option<elf::SectionFlags> {
        Some(self.sections.get(symbol.section()?)?.flags)
    }

    pub fn functions(&self) -> &[Extent] {
        self.functions.get_or_init(|| {
            let sized =
                self.symbols.iter().enumerate().filter(|(_, it)| it.kind == SymbolKind::Function && it.size > 0);
            let extent = |(index, symbol): (usize, &Symbol)| {
                Some(Extent { start: self.location_of(symbol)?, size: symbol.size, symbol: Some(index as u32) })
            };
            let mut all: Vec<_> = sized.filter_map(extent).collect();
            // Of aliases, the name that other files know is kept.
            all.sort_by_key(|it| (it.start, self.symbol_of(it).is_some_and(|symbol| symbol.binding == Binding::Local)));
            all.dedup_by_key(|it| it.start);
            all
        })
    }

    pub fn symbol_of(&self, extent: &Extent) -> Option<&'data Symbol<'data>> {
        self.symbols.get(extent.symbol? as usize)
    }

    /// A compiler that writes an unwind table lists each of its functions, but not one in a top-level `asm`.
    pub fn is_hand_written(&self, extent: &Extent) -> bool {
        let starts = self.unwound.get_or_init(|| {
            let table = self.sections.named(".eh_frame").filter(|_| !self.is_linked() && !is_from_flang(self.symbols));
            let start = |entry: Crel| {
                let at = self.location_of(self.symbols.get(entry.r_sym as usize)?)?;
                Some(Location { offset: at.offset.wrapping_add_signed(entry.r_addend), ..at })
            };
            let mut starts: Vec<_> = table.iter().flat_map(|it| it.relocations.iter()).filter_map(start).collect();
            starts.sort_unstable();
            starts
        });
        // Room for patching may stand before the entry's start.
        let is_listed = starts.get(starts.partition_point(|&at| at < extent.start)).is_some_and(|&at| extent.holds(at));
        self.maker == Maker::Hand || !(is_listed || starts.is_empty())
    }

    /// The bytes from a constant without a name to the end of its section.
    pub fn literals_from(&self, at: Location) -> Option<&'data [u8]> {
        let section = self.sections.get(SectionIndex(at.section as usize))?;
        let is_named = |symbol: &Symbol| {
            let start = self.location_of(symbol);
            start.is_some_and(|start| Extent { start, size: symbol.size, symbol: None }.holds(at))
        };
        let Cow::Borrowed(contents) = section.contents().filter(|_| section.name.starts_with(b".rodata"))? else {
            return None;
        };
        contents.get(at.offset as usize..).filter(|_| !self.symbols.iter().any(is_named))
    }

    /// True for a part of a function, which is jumped to with the frame already made.
    pub fn is_part(&self, extent: &Extent) -> bool {
        self.symbol_of(extent)
            .is_none_or(|symbol| symbol.name.contains_str(".cold") || symbol.name.contains_str(".__part"))
    }

    /// The function that a cold part was moved out of, or else the extent itself.
    pub fn whole(&self, extent: Extent) -> Option<Extent> {
        if !self.is_part(&extent) {
            return Some(extent);
        }
        let by_name = self.by_name.get_or_init(|| {
            let functions = self.symbols.iter().filter(|symbol| symbol.kind == SymbolKind::Function);
            functions.filter_map(|symbol| Some((symbol.name, self.location_of(symbol)?))).collect()
        });
        self.extent_at(*by_name.get(self.symbol_of(&extent)?.name.split_once_str(".cold")?.0)?)
    }

    pub fn extent_at(&self, at: Location) -> Option<Extent> {
        let functions = self.functions();
        let named = functions[..functions.partition_point(|it| it.start <= at)].last().filter(|it| it.holds(at));
        named.copied().or_else(|| self.unwound_extent(at))
    }

    /// A linked file's unwind table has the bounds of the functions that are stripped of their names.
    fn unwound_extent(&self, at: Location) -> Option<Extent> {
        let endian = if self.sections.target.endian == Endianness::Big {
            gimli::RunTimeEndian::Big
        } else {
            gimli::RunTimeEndian::Little
        };
        let bases = BaseAddresses::default().set_eh_frame_hdr(self.unwind_index?);
        let index = EhFrameHdr::new(self.mapped(self.unwind_index?)?, endian).parse(&bases, 8).ok()?;
        let address = index.eh_frame_ptr().direct().ok()?;
        let (frames, bases) = (EhFrame::new(self.mapped(address)?, endian), bases.set_eh_frame(address));
        let offset = index.table()?.lookup(at.offset, &bases).ok()?.direct().ok()?.checked_sub(address)?;
        let entry = frames.fde_from_offset(&bases, (offset as usize).into(), EhFrame::cie_from_offset).ok()?;
        let start = Location { offset: entry.initial_address(), ..at };
        Some(Extent { start, size: entry.len(), symbol: None }).filter(|extent| extent.holds(at))
    }

    fn mapped(&self, address: u64) -> Option<&'data [u8]> {
        let inside = |&(start, bytes): &(u64, &'data [u8])| bytes.get(address.checked_sub(start)? as usize..);
        self.segments.iter().filter_map(inside).find(|bytes| !bytes.is_empty())
    }

    pub fn relocations(&self, section: u32) -> &[Crel] {
        let Some(sorted) = self.relocations.get(section as usize) else { return &[] };
        sorted.get_or_init(|| {
            let mut all: Vec<_> = self.sections.list[section as usize].relocations.iter().collect();
            all.sort_by_key(|relocation| relocation.r_offset);
            all
        })
    }

    /// At most `size` bytes of code.
    pub fn stretch(&self, start: Location, size: u64) -> Option<Stretch<'_>> {
        let bytes = match self.is_linked() {
            true => self.mapped(start.offset)?,
            false => {
                let section = self.sections.get(SectionIndex(start.section as usize))?;
                let is_code =
                    section.flags.contains(elf::SHF_EXECINSTR) && !section.flags.contains(elf::SHF_COMPRESSED);
                let Cow::Borrowed(contents) = is_code.then(|| section.contents())?? else { return None };
                contents.get(start.offset as usize..)?
            }
        };
        let bytes = bytes.get(..size as usize).unwrap_or(bytes);
        let relocations = self.relocations(start.section);
        let relocations = &relocations[relocations.partition_point(|it| it.r_offset < start.offset)..];
        Some(Stretch { start, bytes, relocations })
    }

    /// False once far more has been decoded than the file holds.
    pub fn may_decode(&self, bytes: usize) -> bool {
        self.bytes_left.fetch_sub(bytes as i64, Ordering::Relaxed) > 0
    }

    /// Makes a local symbol a place in the code, and a stub of the PLT the symbol that it stands for.
    pub fn settle(&self, machine: &Machine, target: Target) -> Target {
        let settled = || match target {
            Target::Symbol(index, offset) => {
                let symbol =
                    self.symbols.get(index as usize).filter(|it| it.binding == Binding::Local && !it.is_indirect)?;
                let start = self.location_of(symbol)?;
                Some(Target::Code(Location { offset: start.offset.wrapping_add_signed(offset), ..start }))
            }
            Target::Code(at) if self.is_linked() => {
                let slot = (machine.stub_slot)(self.stretch(at, 16)?)?;
                Some(self.slots().get(&slot).map_or(Target::Indirect, |&symbol| Target::Symbol(symbol, 0)))
            }
            _ => None,
        };
        settled().unwrap_or(target)
    }

    fn slots(&self) -> &HashMap<u64, u32> {
        self.slots.get_or_init(|| {
            let Ok(layout) = Layout::parse(self.data) else { return HashMap::default() };
            Dynamic::new(&layout, self.data).references().map(|it| (it.address, it.symbol as u32)).collect()
        })
    }
}

/// Flang leaves no name but this, and no unwind entry for a procedure that calls nothing.
fn is_from_flang(symbols: &[Symbol]) -> bool {
    symbols.iter().any(|symbol| symbol.kind == SymbolKind::File && symbol.name == b"FIRModule")
}

fn maker(sections: &Sections, symbols: &[Symbol]) -> Maker {
    let mut sources = symbols.iter().filter(|symbol| symbol.kind == SymbolKind::File);
    let is_assembly = |name: &[u8]| [".s", ".S", ".asm", ".sx"].iter().any(|ending| name.ends_with_str(ending));
    let comment = sections.named(".comment").and_then(|section| section.contents()).unwrap_or_default();
    let mut names = comment.split_str("\0").filter(|name| !name.is_empty()).peekable();
    match names.peek().copied() {
        _ if sources.any(|source| is_assembly(source.name)) => Maker::Hand,
        // A linked file has the name from its start files, whatever else went into it.
        Some(_) if !sections.is_relocatable => Maker::Unnamed,
        Some(_) if names.all(|name| name.starts_with(b"GCC: ")) => Maker::Gcc,
        Some(_) => Maker::OtherCompiler,
        None if is_from_flang(symbols) => Maker::OtherCompiler,
        None if sections.named(".eh_frame").is_some() => Maker::Unnamed,
        None => Maker::Hand,
    }
}

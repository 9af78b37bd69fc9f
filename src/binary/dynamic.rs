//! A program or library as the loader sees it. The loader reads segments and never sections, so a
//! file whose section table is gone still runs. Tables are decoded only as they are asked for.

use std::ops::Range;

use object::read::elf::{Dyn, FileHeader, ProgramHeader, Sym};
use object::{Endian, Endianness, Pod, StringTable, elf};

use super::Unreadable;
use super::elf::{Target, with_class};

/// Version indices have 15 bits.
const MAX_VERSIONS: usize = 1 << 15;

/// Where the loader's tables stand. It borrows nothing, so it can be kept beside the file's map.
pub struct Layout {
    pub target: Target,
    pub file_type: elf::FileType,
    interpreter: Option<Range<usize>>,
    /// Each loaded segment's address, and its place in the file.
    segments: Vec<(u64, Range<usize>)>,
    /// Empty in a file that is not dynamic.
    entries: Vec<(elf::DynamicTag, u64)>,
    strings: Range<usize>,
}

impl Layout {
    pub fn parse(data: &[u8]) -> Result<Self, Unreadable> {
        with_class!(read_layout(data))
    }

    pub(super) fn entries(&self) -> &[(elf::DynamicTag, u64)] {
        &self.entries
    }

    pub(super) fn value(&self, tag: elf::DynamicTag) -> Option<u64> {
        self.entries.iter().rev().find(|entry| entry.0 == tag).map(|entry| entry.1)
    }

    /// From the address that `tag` gives to the end of its segment.
    fn place(&self, tag: elf::DynamicTag) -> Option<Range<usize>> {
        let address = self.value(tag)?;
        self.segments.iter().find_map(|(start, range)| {
            let inside = usize::try_from(address.checked_sub(*start)?).ok()?;
            (inside < range.len()).then(|| range.start + inside..range.end)
        })
    }
}

fn read_layout<Elf: FileHeader<Endian = Endianness>>(data: &[u8]) -> Result<Layout, Unreadable> {
    let header = Elf::parse(data)?;
    let endian = header.endian()?;
    let mut layout = Layout {
        target: Target { machine: header.e_machine(endian), is_64: header.is_class_64(), endian },
        file_type: header.e_type(endian),
        interpreter: None,
        segments: Vec::new(),
        entries: Vec::new(),
        strings: 0..0,
    };
    for segment in header.program_headers(endian, data)? {
        let (start, size) = segment.file_range(endian);
        let range = || match start.checked_add(size) {
            Some(end) if end <= data.len() as u64 => Ok(start as usize..end as usize),
            _ => Err(Unreadable::Damaged(format!("it is cut short, at {} bytes", data.len()))),
        };
        match segment.p_type(endian) {
            _ if size == 0 => {}
            elf::PT_LOAD => layout.segments.push((segment.p_vaddr(endian).into(), range()?)),
            elf::PT_INTERP => layout.interpreter = Some(range()?),
            elf::PT_DYNAMIC => {
                range()?;
                let entries = segment.dynamic(endian, data)?.unwrap_or_default().iter();
                let entries = entries.map(|entry| (entry.d_tag(endian), entry.d_val(endian).into()));
                layout.entries = entries.take_while(|entry| entry.0 != elf::DT_NULL).collect();
            }
            _ => {}
        }
    }
    layout.strings = layout.place(elf::DT_STRTAB).unwrap_or_default();
    Ok(layout)
}

#[derive(Clone, Copy)]
pub struct VersionNeed<'data> {
    pub library: &'data [u8],
    pub name: &'data [u8],
    pub index: u16,
    pub is_weak: bool,
}

#[derive(Clone, Copy)]
pub struct DynamicSymbol<'data> {
    pub name: &'data [u8],
    pub binding: elf::SymbolBind,
    pub is_defined: bool,
    pub visibility: elf::SymbolVisibility,
    pub size: u64,
    /// On AArch64, a function with a convention of its own, which the loader never binds lazily.
    pub is_variant_call: bool,
    /// 0 and 1 stand for no version.
    pub version: u16,
    /// True for `name@VERSION`, as against `name@@VERSION`.
    pub is_old_version: bool,
}

/// A relocation that names a symbol.
pub struct Reference {
    pub symbol: usize,
    /// The place that the loader fills in.
    pub address: u64,
    /// A call through the PLT, which the loader may leave open until it is first made.
    pub is_call: bool,
    /// The program holds the variable, and takes its first value from a library.
    pub is_copy: bool,
}

#[derive(Clone, Copy)]
pub struct Dynamic<'data> {
    pub layout: &'data Layout,
    data: &'data [u8],
}

impl<'data> Dynamic<'data> {
    /// `layout` must have been parsed from `data`.
    pub fn new(layout: &'data Layout, data: &'data [u8]) -> Self {
        Self { layout, data }
    }

    pub fn is_dynamic(self) -> bool {
        !self.layout.entries.is_empty()
    }

    /// A program that the kernel starts with no loader. Under `-static-pie` it has a dynamic section all the same.
    pub fn is_static_program(self) -> bool {
        (self.layout.file_type == elf::ET_EXEC || self.has_flag(elf::DF_1_PIE))
            && self.layout.interpreter.is_none()
            && self.dependencies().next().is_none()
    }

    pub fn interpreter(self) -> Option<&'data [u8]> {
        self.data[self.layout.interpreter.clone()?].split(|&byte| byte == 0).next()
    }

    pub(super) fn string_table(self) -> Option<&'data [u8]> {
        self.table(elf::DT_STRTAB).get(..self.layout.value(elf::DT_STRSZ)?.try_into().ok()?)
    }

    pub(super) fn text(self, offset: u64) -> Option<&'data [u8]> {
        <StringTable>::new(&self.data[self.layout.strings.clone()]).get(offset.try_into().ok()?).ok()
    }

    pub fn string(self, tag: elf::DynamicTag) -> Option<&'data [u8]> {
        self.text(self.layout.value(tag)?)
    }

    /// `DT_NEEDED`, `DT_FILTER` and `DT_AUXILIARY`, in order.
    pub fn dependencies(self) -> impl Iterator<Item = (elf::DynamicTag, &'data [u8])> {
        let entries = self.layout.entries.iter();
        let named = entries.filter(|entry| matches!(entry.0, elf::DT_NEEDED | elf::DT_FILTER | elf::DT_AUXILIARY));
        named.filter_map(move |&(tag, offset)| Some((tag, self.text(offset)?)))
    }

    pub fn has_flag(self, flag: elf::DynamicFlags1) -> bool {
        self.layout.value(elf::DT_FLAGS_1).is_some_and(|flags| flags & flag.0 != 0)
    }

    pub fn binds_now(self) -> bool {
        self.has_flag(elf::DF_1_NOW)
            || self.layout.value(elf::DT_BIND_NOW).is_some()
            || self.layout.value(elf::DT_FLAGS).is_some_and(|flags| flags & elf::DF_BIND_NOW.0 != 0)
    }

    fn table(self, tag: elf::DynamicTag) -> &'data [u8] {
        &self.data[self.layout.place(tag).unwrap_or_default()]
    }

    /// The versions that the file defines, each with its index. The first is the file's own name.
    pub fn version_definitions(self) -> impl Iterator<Item = (u16, &'data [u8])> {
        let endian = self.layout.target.endian;
        let definitions = chain(self.table(elf::DT_VERDEF), move |it: &elf::Verdef<_>| it.vd_next.get(endian));
        definitions.map_while(move |(definition, rest)| {
            let first: &elf::Verdaux<_> = at(rest, definition.vd_aux.get(endian) as usize)?;
            Some((definition.vd_ndx.get(endian).0, self.text(first.vda_name.get(endian).into())?))
        })
    }

    pub fn version_needs(self) -> impl Iterator<Item = VersionNeed<'data>> {
        let endian = self.layout.target.endian;
        let libraries = chain(self.table(elf::DT_VERNEED), move |it: &elf::Verneed<_>| it.vn_next.get(endian));
        let needs = libraries.flat_map(move |(library, rest)| {
            let versions = rest.get(library.vn_aux.get(endian) as usize..).unwrap_or_default();
            chain(versions, move |it: &elf::Vernaux<_>| it.vna_next.get(endian)).map_while(move |(version, _)| {
                Some(VersionNeed {
                    library: self.text(library.vn_file.get(endian).into())?,
                    name: self.text(version.vna_name.get(endian).into())?,
                    index: version.vna_other.get(endian).0,
                    is_weak: version.vna_flags.get(endian).contains(elf::VER_FLG_WEAK),
                })
            })
        });
        needs.take(MAX_VERSIONS)
    }

    /// Each library that versions are needed of, with the place in the file of the word that names it.
    pub(super) fn versioned_libraries(self) -> impl Iterator<Item = (usize, &'data [u8])> {
        let (endian, end) = (self.layout.target.endian, self.layout.place(elf::DT_VERNEED).unwrap_or_default().end);
        let libraries = chain(self.table(elf::DT_VERNEED), move |it: &elf::Verneed<_>| it.vn_next.get(endian));
        libraries.filter_map(move |(library, rest)| {
            let place = end - rest.len() + std::mem::offset_of!(elf::Verneed<Endianness>, vn_file);
            Some((place, self.text(library.vn_file.get(endian).into())?))
        })
    }

    pub fn references(self) -> impl Iterator<Item = Reference> {
        let Target { machine, is_64, endian } = self.layout.target;
        let word = if is_64 { 8 } else { 4 };
        let calls_have_addends = self.layout.value(elf::DT_PLTREL) == Some(elf::DT_RELA.0 as u64);
        let tables = [
            (elf::DT_REL, elf::DT_RELSZ, false),
            (elf::DT_RELA, elf::DT_RELASZ, true),
            (elf::DT_JMPREL, elf::DT_PLTRELSZ, calls_have_addends),
        ];
        tables.into_iter().flat_map(move |(tag, size, has_addends)| {
            let table = self.table(tag);
            let table = table.get(..self.layout.value(size).unwrap_or_default() as usize).unwrap_or(table);
            table.chunks_exact(word * (2 + usize::from(has_addends))).filter_map(move |entry| {
                let (address, symbol, kind) = if is_64 {
                    let info = endian.read_u64(*entry[word..].first_chunk()?);
                    (endian.read_u64(*entry.first_chunk()?), (info >> 32) as usize, info as u32)
                } else {
                    let info = endian.read_u32(*entry[word..].first_chunk()?);
                    (endian.read_u32(*entry.first_chunk()?).into(), (info >> 8) as usize, info & 0xff)
                };
                let is_copy = copy_relocation(machine).is_some_and(|copy| copy.0 == kind);
                let is_call = tag == elf::DT_JMPREL && tls_descriptor(machine).is_none_or(|other| other.0 != kind);
                (symbol != 0).then_some(Reference { symbol, address, is_call, is_copy })
            })
        })
    }

    pub fn symbols(self) -> DynamicSymbols<'data> {
        DynamicSymbols {
            file: self,
            entries: self.table(elf::DT_SYMTAB),
            versions: self.table(elf::DT_VERSYM),
            gnu_hash: self.table(elf::DT_GNU_HASH),
            sysv_hash: self.table(elf::DT_HASH),
        }
    }
}

pub struct DynamicSymbols<'data> {
    file: Dynamic<'data>,
    entries: &'data [u8],
    versions: &'data [u8],
    gnu_hash: &'data [u8],
    sysv_hash: &'data [u8],
}

impl<'data> DynamicSymbols<'data> {
    pub fn get(&self, index: usize) -> Option<DynamicSymbol<'data>> {
        if self.file.layout.target.is_64 {
            self.decode::<elf::Sym64<_>>(index)
        } else {
            self.decode::<elf::Sym32<_>>(index)
        }
    }

    fn decode<Raw: Sym<Endian = Endianness>>(&self, index: usize) -> Option<DynamicSymbol<'data>> {
        const VARIANT_PCS: u8 = 0x80;
        let endian = self.file.layout.target.endian;
        let raw: &Raw = at(self.entries, index.checked_mul(size_of::<Raw>())?)?;
        let version = at::<elf::Versym<_>>(self.versions, index * 2).map(|version| version.0.get(endian));
        Some(DynamicSymbol {
            name: self.file.text(raw.st_name(endian).into())?,
            binding: raw.st_bind(),
            is_defined: raw.st_shndx(endian) != elf::SHN_UNDEF,
            visibility: raw.st_visibility(),
            size: raw.st_size(endian).into(),
            is_variant_call: self.file.layout.target.machine == elf::EM_AARCH64 && raw.st_other().0 & VARIANT_PCS != 0,
            version: version.map_or(0, |version| version.index().0),
            is_old_version: version.is_some_and(|version| version.is_hidden()),
        })
    }

    /// Asks the file's hash table for a `name` that it exports and that `accept` takes.
    pub fn export(
        &self,
        name: &[u8],
        mut accept: impl FnMut(DynamicSymbol<'data>) -> bool,
    ) -> Option<DynamicSymbol<'data>> {
        let is_exported = |symbol: &DynamicSymbol| {
            symbol.is_defined
                && symbol.binding != elf::STB_LOCAL
                && matches!(symbol.visibility, elf::STV_DEFAULT | elf::STV_PROTECTED)
        };
        let mut is_it =
            |index| self.get(index).filter(|it| it.name == name && is_exported(it)).is_some_and(&mut accept);
        self.get(if self.gnu_hash.is_empty() {
            self.ask_sysv(name, &mut is_it)
        } else {
            self.ask_gnu(name, &mut is_it)
        }?)
    }

    pub fn has_version_table(&self) -> bool {
        !self.versions.is_empty()
    }

    fn word(&self, table: &[u8], index: usize) -> Option<usize> {
        let bytes = table.get(index.checked_mul(4)?..)?.first_chunk()?;
        Some(self.file.layout.target.endian.read_u32(*bytes) as usize)
    }

    fn ask_gnu(&self, name: &[u8], is_it: &mut impl FnMut(usize) -> bool) -> Option<usize> {
        let word = |index| self.word(self.gnu_hash, index);
        let (bucket_count, first_symbol, hash) = (word(0)?, word(1)?, elf::gnu_hash(name) as usize);
        let buckets = 4 + word(2)? * if self.file.layout.target.is_64 { 2 } else { 1 };
        let mut index = word(buckets + hash.checked_rem(bucket_count)?).filter(|&index| index != 0)?;
        loop {
            // The lowest bit of a stored hash marks the end of its chain.
            let stored = word(buckets + bucket_count + index.checked_sub(first_symbol)?)?;
            if stored | 1 == hash | 1 && is_it(index) {
                return Some(index);
            }
            index = (stored & 1 == 0).then_some(index + 1)?;
        }
    }

    fn ask_sysv(&self, name: &[u8], is_it: &mut impl FnMut(usize) -> bool) -> Option<usize> {
        let word = |index| self.word(self.sysv_hash, index);
        let bucket_count = word(0)?;
        let first = word(2 + (elf::hash(name) as usize).checked_rem(bucket_count)?);
        let chain = std::iter::successors(first, |index| word(2 + bucket_count + index));
        chain.take(word(1)?.min(self.sysv_hash.len() / 4)).take_while(|&index| index != 0).find(|&index| is_it(index))
    }
}

fn at<T: Pod>(table: &[u8], offset: usize) -> Option<&T> {
    Some(object::from_bytes(table.get(offset..)?).ok()?.0)
}

/// Records that each give the distance to the next. Each comes with the bytes from its start on.
fn chain<T: Pod>(table: &[u8], next: impl Fn(&T) -> u32) -> impl Iterator<Item = (&T, &[u8])> {
    let records = std::iter::successors(at(table, 0).zip(Some(table)), move |&(record, rest)| {
        let rest = rest.get(Some(next(record)).filter(|&step| step != 0)? as usize..)?;
        Some((at(rest, 0)?, rest))
    });
    records.take(MAX_VERSIONS)
}

fn copy_relocation(machine: elf::Machine) -> Option<elf::RelocationType> {
    Some(match machine {
        elf::EM_X86_64 => elf::R_X86_64_COPY,
        elf::EM_386 => elf::R_386_COPY,
        elf::EM_AARCH64 => elf::R_AARCH64_COPY,
        elf::EM_ARM => elf::R_ARM_COPY,
        elf::EM_RISCV => elf::R_RISCV_COPY,
        elf::EM_PPC | elf::EM_PPC64 => elf::R_PPC_COPY,
        elf::EM_S390 => elf::R_390_COPY,
        _ => return None,
    })
}

/// These stand among the calls, but are bound at the start.
fn tls_descriptor(machine: elf::Machine) -> Option<elf::RelocationType> {
    Some(match machine {
        elf::EM_X86_64 => elf::R_X86_64_TLSDESC,
        elf::EM_386 => elf::R_386_TLS_DESC,
        elf::EM_AARCH64 => elf::R_AARCH64_TLSDESC,
        elf::EM_ARM => elf::R_ARM_TLS_DESC,
        _ => return None,
    })
}

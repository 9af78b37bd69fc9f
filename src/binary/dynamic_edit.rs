//! A copy of a program or library with another run path, and other names for itself and its libraries.
//!
//! No code or data moves. The longer string table goes into a new segment at the end, as does the dynamic
//! section where it has no spare entry. That segment takes the header of a note, which the loader does not need.

use object::read::elf::{FileHeader, ProgramHeader, SectionHeader};
use object::{Endian, Endianness, elf};

use super::Unreadable;
use super::dynamic::{Dynamic, Layout};
use super::elf::{Target, with_class};

/// The tables that only the dynamic section points to.
const MOVABLE: [elf::DynamicTag; 7] =
    [elf::DT_STRTAB, elf::DT_SYMTAB, elf::DT_HASH, elf::DT_GNU_HASH, elf::DT_VERSYM, elf::DT_VERDEF, elf::DT_VERNEED];

pub struct Edit<'a> {
    /// Replaces `DT_RPATH` and `DT_RUNPATH`. It is written as the former, which `LD_LIBRARY_PATH` cannot override.
    pub run_path: &'a [u8],
    pub soname: Option<&'a [u8]>,
    /// The old and the new name of libraries that the file needs.
    pub renamed: &'a [(&'a [u8], &'a [u8])],
}

impl Edit<'_> {
    pub fn apply(&self, data: &[u8]) -> Result<Vec<u8>, Unreadable> {
        with_class!(apply(data, self))
    }
}

#[derive(Clone, Copy)]
struct Segment {
    kind: elf::ProgramType,
    flags: u32,
    place: Place,
    memory_size: u64,
    align: u64,
}

#[derive(Clone, Copy)]
struct Place {
    offset: u64,
    address: u64,
    size: u64,
}

fn damaged(how: &str) -> Unreadable {
    Unreadable::Damaged(how.into())
}

fn no_room() -> Unreadable {
    damaged("it has no room for another segment")
}

fn apply<Elf: FileHeader<Endian = Endianness>>(data: &[u8], edit: &Edit) -> Result<Vec<u8>, Unreadable> {
    let layout = Layout::parse(data)?;
    let (dynamic, header, endian) = (Dynamic::new(&layout, data), Elf::parse(data)?, layout.target.endian);
    let mut image = Image { bytes: data.into(), target: layout.target };
    let (entries, strings) = edited_entries(dynamic, edit, &mut image)?;
    let mut segments = Vec::from_iter(header.program_headers(endian, data)?.iter().map(|it| Segment {
        kind: it.p_type(endian),
        flags: it.p_flags(endian).0,
        place: Place {
            offset: it.p_offset(endian).into(),
            address: it.p_vaddr(endian).into(),
            size: it.p_filesz(endian).into(),
        },
        memory_size: it.p_memsz(endian).into(),
        align: it.p_align(endian).into(),
    }));
    let old_dynamic = segments.iter().rfind(|it| it.kind == elf::PT_DYNAMIC && it.place.size > 0);
    let old_dynamic = old_dynamic.ok_or_else(|| damaged("it has no dynamic section"))?.place;

    let sections = header.section_headers(endian, data).unwrap_or_default();
    let place_of = |it: &Elf::SectionHeader| Place {
        offset: it.sh_offset(endian).into(),
        address: it.sh_addr(endian).into(),
        size: it.sh_size(endian).into(),
    };
    let old_strings = layout.value(elf::DT_STRTAB).unwrap_or_default();
    let (table, header_size) = (header.e_phoff(endian).into(), size_of::<Elf::ProgramHeader>() as u64);

    let mut added = new_segment(&segments, data.len() as u64).ok_or_else(no_room)?;
    let mut append = |image: &mut Image, bytes: &[u8]| {
        let used = added.place.size.next_multiple_of(8);
        let place =
            Place { offset: added.place.offset + used, address: added.place.address + used, size: bytes.len() as u64 };
        added.place.size = used + place.size;
        image.bytes.resize(place.offset as usize, 0);
        image.bytes.extend(bytes);
        place
    };
    // The new places, by the old addresses.
    let mut moved = vec![(old_strings, append(&mut image, &strings))];
    match spare_header(&segments) {
        Some(at) => _ = segments.remove(at),
        None if sections.is_empty() => return Err(no_room()),
        // The table grows over what follows it. Moved to the end, it would not survive strip.
        None => {
            let end = table + segments.len() as u64 * header_size;
            let is_in_way = |it: &Place| it.size > 0 && (end..end + header_size).contains(&it.offset);
            for old in sections.iter().map(place_of).filter(|it| is_in_way(it) && it.address != old_strings) {
                let is_movable = MOVABLE.iter().any(|&tag| layout.value(tag) == Some(old.address));
                let bytes = image.bytes.get(old.offset as usize..).and_then(|it| it.get(..old.size as usize));
                let bytes = bytes.filter(|_| is_movable && moved.len() <= MOVABLE.len()).ok_or_else(no_room)?.to_vec();
                moved.push((old.address, append(&mut image, &bytes)));
            }
            for segment in segments.iter_mut().filter(|it| it.kind == elf::PT_PHDR) {
                segment.place.size = end - table + header_size;
                segment.memory_size = segment.place.size;
            }
        }
    }
    let (word, mut flags) = (image.word(), elf::PF_R.0);
    let (mut new_dynamic, dynamic_size) = (old_dynamic, (entries.len() + 1) * 2 * word);
    if dynamic_size as u64 > old_dynamic.size {
        (new_dynamic, flags) = (append(&mut image, &vec![0; dynamic_size]), flags | elf::PF_W.0);
        moved.push((old_dynamic.address, new_dynamic));
    }
    let new_place = |address: u64| moved.iter().find(|it| it.0 == address).map(|it| it.1);

    for (number, (tag, value)) in entries.into_iter().chain([(elf::DT_NULL, 0)]).enumerate() {
        let value = match tag {
            elf::DT_STRSZ => strings.len() as u64,
            _ => new_place(value).filter(|_| MOVABLE.contains(&tag)).map_or(value, |it| it.address),
        };
        image.put_words(new_dynamic.offset as usize + number * 2 * word, &[tag.0 as u64, value]);
    }
    for segment in segments.iter_mut().filter(|it| it.kind == elf::PT_DYNAMIC) {
        (segment.place, segment.memory_size) = (new_dynamic, new_dynamic.size);
    }
    let after_loads = segments.iter().rposition(|it| it.kind == elf::PT_LOAD).map_or(0, |at| at + 1);
    segments.insert(after_loads, Segment { flags, memory_size: added.place.size, ..added });
    image.put_segments(table, &segments);

    // Linkers, strip and debuggers go by the sections. One that is empty or thread-local may share its address.
    for (number, section) in sections.iter().enumerate() {
        let (old, flags) = (place_of(section), section.sh_flags(endian));
        if let Some(Place { offset, address, size }) = new_place(old.address)
            && old.size > 0
            && flags.contains(elf::SHF_ALLOC)
            && !flags.contains(elf::SHF_TLS)
        {
            let start = header.e_shoff(endian).into() as usize + number * size_of::<Elf::SectionHeader>();
            image.put_words(start + 8 + word, &[address, offset, size]);
        }
    }
    Ok(image.bytes)
}

/// The dynamic entries, and the string table that they now point into.
type Entries = (Vec<(elf::DynamicTag, u64)>, Vec<u8>);

fn edited_entries(dynamic: Dynamic, edit: &Edit, image: &mut Image) -> Result<Entries, Unreadable> {
    let mut strings = dynamic.string_table().ok_or_else(|| damaged("its string table is cut short"))?.to_vec();
    let mut add = |text: &[u8]| {
        strings.extend(text.iter().chain(b"\0"));
        (strings.len() - text.len() - 1) as u64
    };
    let renamed = Vec::from_iter(edit.renamed.iter().map(|&(old, new)| (old, add(new))));
    let new_name = |name: &[u8]| renamed.iter().find(|it| it.0 == name).map(|it| it.1);
    let mut entries = Vec::new();
    for &(tag, value) in dynamic.layout.entries() {
        match tag {
            elf::DT_RPATH | elf::DT_RUNPATH => {}
            elf::DT_SONAME if edit.soname.is_some() => {}
            elf::DT_NEEDED | elf::DT_FILTER | elf::DT_AUXILIARY => {
                entries.push((tag, dynamic.text(value).and_then(new_name).unwrap_or(value)))
            }
            _ => entries.push((tag, value)),
        }
    }
    entries.extend(edit.soname.map(|name| (elf::DT_SONAME, add(name))));
    entries.push((elf::DT_RPATH, add(edit.run_path)));
    for (at, name) in dynamic.versioned_libraries() {
        new_name(name).into_iter().for_each(|name| image.put(at, &image.target.endian.write_u32(name as u32)));
    }
    Ok((entries, strings))
}

/// An unused header, or else a note's: first the one that repeats `PT_GNU_PROPERTY`.
fn spare_header(segments: &[Segment]) -> Option<usize> {
    let is_repeated = |note: &Segment| {
        let is_same = |it: &Segment| (it.place.offset, it.place.size) == (note.place.offset, note.place.size);
        segments.iter().any(|it| it.kind == elf::PT_GNU_PROPERTY && is_same(it))
    };
    let spare = segments.iter().enumerate().filter(|(_, it)| matches!(it.kind, elf::PT_NULL | elf::PT_NOTE));
    spare.max_by_key(|(_, it)| (it.kind == elf::PT_NULL, is_repeated(it))).map(|(at, _)| at)
}

/// An empty segment, past the end of the file and of its memory.
fn new_segment(segments: &[Segment], file_size: u64) -> Option<Segment> {
    let loads = || segments.iter().filter(|it| it.kind == elf::PT_LOAD);
    let align = loads().map(|it| it.align).max()?.max(1 << 12);
    let end = loads().map(|it| it.place.address.saturating_add(it.memory_size)).max()?;
    let offset = file_size.next_multiple_of(16);
    let address = end.checked_next_multiple_of(align)?.checked_add(offset % align).filter(|&it| it < 1 << 63)?;
    Some(Segment { kind: elf::PT_LOAD, flags: 0, place: Place { offset, address, size: 0 }, memory_size: 0, align })
}

struct Image {
    bytes: Vec<u8>,
    target: Target,
}

impl Image {
    fn word(&self) -> usize {
        if self.target.is_64 { 8 } else { 4 }
    }

    fn put(&mut self, at: usize, bytes: &[u8]) {
        self.bytes[at..][..bytes.len()].copy_from_slice(bytes);
    }

    fn put_words(&mut self, at: usize, values: &[u64]) {
        for (number, &value) in values.iter().enumerate() {
            match self.target.is_64 {
                true => self.put(at + number * 8, &self.target.endian.write_u64(value)),
                false => self.put(at + number * 4, &self.target.endian.write_u32(value as u32)),
            }
        }
    }

    fn put_segments(&mut self, offset: u64, segments: &[Segment]) {
        let (word, endian) = (self.word(), self.target.endian);
        let (flags_at, align_at, size) = if self.target.is_64 { (4, 48, 56) } else { (24, 28, 32) };
        for (number, segment) in segments.iter().enumerate() {
            let (at, place) = (offset as usize + number * size, segment.place);
            self.put(at, &endian.write_u32(segment.kind.0));
            self.put(at + flags_at, &endian.write_u32(segment.flags));
            self.put_words(at + word, &[place.offset, place.address, place.address, place.size, segment.memory_size]);
            self.put_words(at + align_at, &[segment.align]);
        }
        // `e_phnum`
        self.put(32 + 3 * word, &endian.write_u16(segments.len() as u16));
    }
}

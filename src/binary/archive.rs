//! A static library: a bag of objects, and an index that says which of them defines what.

use std::path::{Path, PathBuf};

use object::ReadRef;
use object::read::archive::{ArchiveFile, ArchiveMember, ArchiveOffset};

use super::Unreadable;
use super::elf::Target;
use super::store::Store;
use super::thin::{Pointer, ThinArchive};

/// Where a member's header stands in its archive.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct MemberOffset(u64);

pub struct IndexEntry<'data> {
    /// The name as the member spells it, with any `@VERSION`.
    pub symbol: &'data [u8],
    pub member: MemberOffset,
}

/// Where a member's bytes lie, for a reader that outlives the parsed archive.
pub struct Place {
    /// The file that a thin archive points at; otherwise the archive's own.
    pub file: Option<PathBuf>,
    /// The start and size, unless the member is the whole file.
    part: Option<(u64, u64)>,
}

impl Place {
    pub fn within<'a>(&self, file: &'a [u8]) -> Result<&'a [u8], Unreadable> {
        self.part.map_or(Ok(file), |(start, size)| file.read_bytes_at(start, size).map_err(|()| cut_short()))
    }

    pub fn size(&self) -> Option<u64> {
        self.part.map(|(_, size)| size)
    }
}

pub struct Archive<'data> {
    data: &'data [u8],
    file: ArchiveFile<'data>,
    thin: Option<ThinArchive<'data>>,
    path: PathBuf,
    store: &'data Store,
    /// `None` where `ar` was told to write no index.
    pub index: Option<Vec<IndexEntry<'data>>>,
}

impl<'data> Archive<'data> {
    /// `data` is the file at `path`. A thin archive's members are read into `store` as they are asked for.
    pub fn parse(data: &'data [u8], path: &Path, store: &'data Store) -> Result<Self, Unreadable> {
        let mut archive = Self::parse_without_index(data, path, store)?;
        archive.index = archive.read_index()?;
        Ok(archive)
    }

    pub fn parse_without_index(data: &'data [u8], path: &Path, store: &'data Store) -> Result<Self, Unreadable> {
        let file = ArchiveFile::parse(data)?;
        let thin = file.is_thin().then(|| ThinArchive::parse(data)).transpose()?;
        Ok(Self { data, file, thin, path: path.into(), store, index: None })
    }

    pub fn read_index(&self) -> Result<Option<Vec<IndexEntry<'data>>>, Unreadable> {
        let Some(symbols) = self.file.symbols()? else { return Ok(None) };
        let mut entries = Vec::with_capacity(symbols.size_hint().0);
        for symbol in symbols {
            let symbol = symbol?;
            entries.push(IndexEntry { symbol: symbol.name(), member: MemberOffset(symbol.offset().0) });
        }
        Ok(Some(entries))
    }

    pub fn is_thin(&self) -> bool {
        self.thin.is_some()
    }

    /// The machine of the first ELF member, by which linkers judge the whole archive.
    pub fn target(&self) -> Option<Target> {
        let members = self.file.members().map_while(Result::ok);
        members.take(8).find_map(|member| Target::of(member.data(self.data).ok()?))
    }

    /// Every member in order, whether or not the index lists it.
    pub fn members(&self) -> Result<Vec<MemberOffset>, Unreadable> {
        let (members, damage) = self.members_before_damage();
        damage.map_or(Ok(members), Err)
    }

    pub fn members_before_damage(&self) -> (Vec<MemberOffset>, Option<Unreadable>) {
        if let Some(thin) = &self.thin {
            return (thin.members().map(MemberOffset).collect(), None);
        }
        let mut damage = None;
        let members = self.file.members().map_while(|member| member.map_err(|error| damage = Some(error.into())).ok());
        let headers = members.filter_map(|member| member.header().map(std::ptr::from_ref));
        (headers.map(|header| MemberOffset((header.addr() - self.data.as_ptr().addr()) as u64)).collect(), damage)
    }

    pub fn place(&self, offset: MemberOffset) -> Result<Place, Unreadable> {
        let pointer = self.pointer(offset);
        let is_stored = pointer.is_none_or(|pointer| pointer.member.is_some());
        let part = is_stored.then(|| self.stored(offset)).transpose()?.map(|(member, _)| member.file_range());
        Ok(Place { file: pointer.map(|pointer| pointer.path(&self.path)), part })
    }

    /// Where a thin archive says that a member is; `None` in an ordinary archive.
    pub fn pointer(&self, offset: MemberOffset) -> Option<Pointer<'data>> {
        self.thin.as_ref()?.pointer(offset.0)
    }

    /// The ordinary archive that holds a thin archive's member, if one does.
    pub fn holder(&self, offset: MemberOffset) -> Option<PathBuf> {
        self.pointer(offset).filter(|pointer| pointer.member.is_some()).map(|pointer| pointer.path(&self.path))
    }

    /// A member that lies inside an archive, with that archive's bytes.
    fn stored(&self, offset: MemberOffset) -> Result<(ArchiveMember<'data>, &'data [u8]), Unreadable> {
        let (file, data, offset) = match self.pointer(offset) {
            Some(pointer @ Pointer { member: Some(offset), .. }) => {
                let data = self.read(pointer)?;
                (ArchiveFile::parse(data)?, data, offset)
            }
            _ => (self.file, self.data, offset.0),
        };
        let member = file.member(ArchiveOffset(offset)).ok().filter(|member| !member.is_thin());
        Ok((member.ok_or_else(cut_short)?, data))
    }

    fn read(&self, pointer: Pointer) -> Result<&'data [u8], Unreadable> {
        self.store.read(&pointer.path(&self.path)).map_err(|error| Unreadable::LostMember(error.to_string()))
    }

    pub fn member_name(&self, offset: MemberOffset) -> &'data [u8] {
        match self.pointer(offset) {
            Some(Pointer { file, member: None }) => file,
            pointer => self.stored(offset).map_or(pointer.map_or(b"?", |it| it.file), |(member, _)| member.name()),
        }
    }

    pub fn member_data(&self, offset: MemberOffset) -> Result<&'data [u8], Unreadable> {
        match self.pointer(offset) {
            Some(pointer @ Pointer { member: None, .. }) => self.read(pointer),
            _ => self.stored(offset).and_then(|(member, data)| member.data(data).map_err(|_| cut_short())),
        }
    }
}

fn cut_short() -> Unreadable {
    Unreadable::Damaged("the archive ends before this member does".into())
}

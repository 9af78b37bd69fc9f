//! A static library: a bag of objects, and an index that says which of them defines what.

use std::path::{Path, PathBuf};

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
        let file = ArchiveFile::parse(data)?;
        let mut index = None;
        if let Some(symbols) = file.symbols()? {
            let entries = index.insert(Vec::with_capacity(symbols.size_hint().0));
            for symbol in symbols {
                let symbol = symbol?;
                let member = MemberOffset(symbol.offset().0);
                entries.push(IndexEntry { symbol: symbol.name(), member });
            }
        }
        let thin = file.is_thin().then(|| ThinArchive::parse(data)).transpose()?;
        Ok(Self { data, file, thin, path: path.into(), store, index })
    }

    /// The machine of the first ELF member, by which linkers judge the whole archive.
    pub fn target(&self) -> Option<Target> {
        let members = self.file.members().map_while(Result::ok);
        members.take(8).find_map(|member| Target::of(member.data(self.data).ok()?))
    }

    /// Every member in order, whether or not the index lists it.
    pub fn members(&self) -> Result<Vec<MemberOffset>, Unreadable> {
        if let Some(thin) = &self.thin {
            return Ok(thin.members().map(MemberOffset).collect());
        }
        let mut offsets = Vec::new();
        for member in self.file.members() {
            if let Some(header) = member?.header() {
                let offset = std::ptr::from_ref(header).addr() - self.data.as_ptr().addr();
                offsets.push(MemberOffset(offset as u64));
            }
        }
        Ok(offsets)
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

//! A static library: a bag of objects, and an index that says which of them defines what.

use std::path::Path;

use bstr::ByteSlice;
use object::read::archive::{ArchiveFile, ArchiveMember, ArchiveOffset};

use super::Unreadable;
use super::elf::Target;
use super::store::Store;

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
    /// `None` where `ar` was told to write no index.
    pub index: Option<Vec<IndexEntry<'data>>>,
}

impl<'data> Archive<'data> {
    pub fn parse(data: &'data [u8]) -> Result<Self, Unreadable> {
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
        Ok(Self { data, file, index })
    }

    /// The machine of the first ELF member, by which linkers judge the whole archive.
    pub fn target(&self) -> Option<Target> {
        let members = self.file.members().map_while(Result::ok);
        members.take(8).find_map(|member| Target::of(member.data(self.data).ok()?))
    }

    /// Every member in order, whether or not the index lists it.
    pub fn members(&self) -> Result<Vec<MemberOffset>, Unreadable> {
        let mut offsets = Vec::new();
        for member in self.file.members() {
            if let Some(header) = member?.header() {
                let offset = std::ptr::from_ref(header).addr() - self.data.as_ptr().addr();
                offsets.push(MemberOffset(offset as u64));
            }
        }
        Ok(offsets)
    }

    fn member(&self, offset: MemberOffset) -> Result<ArchiveMember<'data>, Unreadable> {
        self.file.member(ArchiveOffset(offset.0)).map_err(|_| cut_short())
    }

    pub fn member_name(&self, offset: MemberOffset) -> &'data [u8] {
        self.member(offset).map_or(b"?", |member| member.name())
    }

    /// A member's bytes. A thin archive holds only paths, which start from its own folder.
    pub fn member_data(
        &self,
        offset: MemberOffset,
        archive_path: &Path,
        store: &'data Store,
    ) -> Result<&'data [u8], Unreadable> {
        let member = self.member(offset)?;
        if !member.is_thin() {
            return member.data(self.data).map_err(|_| cut_short());
        }
        let path = archive_path.with_file_name(member.name().to_os_str_lossy());
        store.read(&path).map_err(|error| Unreadable::LostMember(error.to_string()))
    }
}

fn cut_short() -> Unreadable {
    Unreadable::Damaged("the archive ends before this member does".into())
}

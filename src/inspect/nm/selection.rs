//! Which symbols nm shows, and in what order. Symbols that compare equal keep the file's order.

use bstr::ByteSlice;
use object::{SectionIndex, elf};
use rayon::prelude::*;

use crate::binary::elf::Sections;
use crate::binary::listing::{Entry, Listing};
use crate::binary::symbol::Binding;

/// Sorting fewer symbols is over before a thread has started.
pub const MANY: usize = 20_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Order {
    Name,
    Address,
    Size,
    Unsorted,
}

pub struct Selection {
    pub order: Order,
    pub is_reversed: bool,
    pub only_external: bool,
    pub only_undefined: bool,
    pub only_defined: bool,
    pub has_weak: bool,
}

impl Selection {
    fn keeps(&self, entry: &Entry) -> bool {
        let is_in_kind = match () {
            _ if self.only_undefined => entry.is_undefined(),
            _ if self.only_external => entry.binding != Binding::Local || entry.is_undefined(),
            _ => self.has_weak || entry.binding != Binding::Weak,
        };
        let has_size = || entry.size != 0 && !entry.is_undefined() && entry.section_name != b"*ABS*";
        is_in_kind && !(self.only_defined && entry.is_undefined()) && (self.order != Order::Size || has_size())
    }

    pub fn apply<'a, 'data>(&self, entries: &'a [Entry<'data>]) -> Vec<&'a Entry<'data>> {
        let mut kept: Vec<&Entry> = Vec::with_capacity(entries.len());
        kept.extend(entries.iter().filter(|entry| self.keeps(entry)));
        // Sorted backwards, equals must still keep the file's order.
        let flip = |kept: &mut [_]| {
            if self.is_reversed {
                kept.reverse()
            }
        };
        flip(&mut kept);
        if self.order == Order::Size {
            kept.sort_by_key(|entry| entry.value);
        }
        if self.order != Order::Unsorted {
            kept = by_name(&kept);
        }
        match self.order {
            Order::Address => kept.sort_by_key(|entry| (!entry.is_undefined()).then_some(entry.value)),
            Order::Size => kept.sort_by_key(|entry| entry.size),
            Order::Name | Order::Unsorted => {}
        }
        flip(&mut kept);
        kept
    }

    /// A section's own symbol has no size. To sort by size, nm gives it the distance to the next symbol.
    pub fn with_section_sizes<'data>(&self, listing: &Listing<'data>, data: &[u8]) -> Option<Vec<Entry<'data>>> {
        let sections = (self.order == Order::Size && listing.entries.iter().any(Entry::is_for_debuggers))
            .then(|| Sections::parse(data).ok())??;
        let is_placed = |entry: &&Entry| !entry.is_undefined() && entry.section_name != b"*ABS*";
        let mut entries: Vec<_> = listing.entries.iter().filter(is_placed).copied().collect();
        let is_file = |entry: &Entry| entry.name.ends_with_str(".o") || entry.name.ends_with_str(".a");
        entries.sort_by_key(|entry| (entry.value, !is_file(entry), entry.name));
        for at in 0..entries.len() {
            let Entry { kind: Some(elf::STT_SECTION), section, value, .. } = entries[at] else { continue };
            entries[at].size = match entries.get(at + 1) {
                Some(next) if next.section == section => next.value - value,
                _ => sections.get(SectionIndex(section as usize))?.size,
            };
        }
        Some(entries)
    }
}

/// Sorts a few bytes of each name at a time, as a number that ends in its place. Numbers are sorted without a branch.
fn by_name<'a, 'data>(entries: &[&'a Entry<'data>]) -> Vec<&'a Entry<'data>> {
    const STEP: usize = 12;
    /// So few are sooner compared whole.
    const FEW: usize = 4;
    let entry = |key: u128| entries[key as u32 as usize];
    let mut keys = Vec::from_iter(0..entries.len() as u128);
    let mut unsorted = vec![(keys.as_mut_slice(), 0)];
    while let Some((run, start)) = unsorted.pop() {
        if run.len() <= FEW {
            run.sort_by_key(|&key| &entry(key).name[start..]);
            continue;
        }
        for key in run.iter_mut() {
            let rest = entry(*key).name.get(start..).unwrap_or_default();
            let bytes = rest.first_chunk().copied().unwrap_or_else(|| {
                let mut padded = [0; 16];
                padded[..rest.len()].copy_from_slice(rest);
                padded
            });
            *key = u128::from_be_bytes(bytes) >> 32 << 32 | u128::from(*key as u32);
        }
        if run.len() < MANY {
            run.sort_unstable()
        } else {
            run.par_sort_unstable()
        }
        // A name holds no NUL, so one that ends here equals the rest of its run.
        let ties = run.chunk_by_mut(|a, b| a >> 32 == b >> 32).filter(|it| it.len() > 1 && (it[0] >> 32) as u8 != 0);
        unsorted.extend(ties.map(|it| (it, start + STEP)));
    }
    keys.into_iter().map(entry).collect()
}

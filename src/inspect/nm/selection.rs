//! Which symbols nm shows, and in what order. Symbols that compare equal keep the file's order.

use std::cmp::Ordering;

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
    pub has_debug_symbols: bool,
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
        is_in_kind
            && (self.has_debug_symbols || !entry.is_for_debuggers())
            && !(self.only_defined && entry.is_undefined())
            && (self.order != Order::Size || has_size())
    }

    pub fn apply<'a, 'data>(&self, entries: &'a [Entry<'data>]) -> Vec<&'a Entry<'data>> {
        let mut kept = Vec::with_capacity(entries.len());
        kept.extend(entries.iter().filter(|entry| self.keeps(entry)).map(|entry| (self.key(entry), entry)));
        let compare = |a: &(u128, &Entry), b: &(u128, &Entry)| {
            let (a, b) = if self.is_reversed { (b, a) } else { (a, b) };
            let by_place = || if self.order == Order::Size { a.1.value.cmp(&b.1.value) } else { Ordering::Equal };
            a.0.cmp(&b.0).then_with(|| a.1.name.cmp(b.1.name)).then_with(by_place)
        };
        match self.order {
            Order::Unsorted => {}
            _ if kept.len() < MANY => kept.sort_by(compare),
            _ => kept.par_sort_by(compare),
        }
        kept.into_iter().map(|(_, entry)| entry).collect()
    }

    /// What is compared before the names. The start of a name, as one number, settles most pairs.
    fn key(&self, entry: &Entry) -> u128 {
        match self.order {
            Order::Name => u128::from_be_bytes(entry.name.first_chunk().copied().unwrap_or_else(|| {
                let mut padded = [0; 16];
                padded[..entry.name.len()].copy_from_slice(entry.name);
                padded
            })),
            Order::Address if !entry.is_undefined() => u128::from(entry.value) + 1,
            Order::Size => entry.size.into(),
            Order::Address | Order::Unsorted => 0,
        }
    }

    /// A section's own symbol has no size. To sort by size, nm gives it the distance to the next symbol.
    pub fn with_section_sizes<'data>(&self, listing: &Listing<'data>, data: &[u8]) -> Option<Vec<Entry<'data>>> {
        let sections = (self.order == Order::Size && self.has_debug_symbols).then(|| Sections::parse(data).ok())??;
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

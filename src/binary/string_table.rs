//! A string table of which most will be read. One pass marks every NUL, so that no name needs a search:
//! a search stops at a place that the processor cannot foresee, and waits for memory name by name.

const BLOCK: usize = u64::BITS as usize;

pub struct StringTable<'data> {
    bytes: &'data [u8],
    /// For each block, a bit for each NUL in it, and the place of the first NUL beyond it.
    blocks: Vec<(u64, usize)>,
}

impl<'data> StringTable<'data> {
    pub fn new(bytes: &'data [u8]) -> Self {
        let (whole, rest) = bytes.as_chunks::<BLOCK>();
        let mut last = [u8::MAX; BLOCK];
        last[..rest.len()].copy_from_slice(rest);
        let mut blocks = Vec::from_iter(whole.iter().chain([&last]).map(|block| (nuls(block), 0)));
        let mut next = usize::MAX;
        for (number, (marks, beyond)) in blocks.iter_mut().enumerate().rev() {
            *beyond = next;
            next = first_mark(*marks, number * BLOCK, next);
        }
        Self { bytes, blocks }
    }

    /// `None` for a string that does not end within the table.
    pub fn get(&self, offset: usize) -> Option<&'data [u8]> {
        let &(marks, beyond) = self.blocks.get(offset / BLOCK)?;
        self.bytes.get(offset..first_mark(marks >> (offset % BLOCK), offset, beyond))
    }
}

fn first_mark(marks: u64, start: usize, otherwise: usize) -> usize {
    std::hint::select_unpredictable(marks == 0, otherwise, start + marks.trailing_zeros() as usize)
}

fn nuls(block: &[u8; BLOCK]) -> u64 {
    /// Moves the lowest bit of each byte into the top byte.
    const GATHER: u64 = 0x0102_0408_1020_4080;
    let flags = block.map(|byte| u8::from(byte == 0));
    let words = flags.as_chunks::<8>().0.iter().map(|word| u64::from_le_bytes(*word).wrapping_mul(GATHER) >> 56);
    words.enumerate().fold(0, |all, (number, marks)| all | marks << (8 * number))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    proptest! {
        #![proptest_config(seeded(256))]

        #[test]
        fn every_offset_gives_what_a_search_does(
            strings in prop::collection::vec(prop::collection::vec(1_u8.., 0..150), 0..6),
        ) {
            let bytes = strings.join(&0);
            let (marked, searched) = (StringTable::new(&bytes), <object::StringTable>::new(&bytes));
            for offset in 0..bytes.len() + 2 * BLOCK {
                prop_assert_eq!(marked.get(offset), searched.get(offset as u32).ok());
            }
        }
    }
}

//! Where a symbol is refused. Each limit is far above what compilers write for real programs.

/// Bytes in a symbol.
pub const MAX_SYMBOL: usize = 1 << 20;
/// Bytes in a symbol's demangled text.
pub const MAX_OUTPUT: usize = 1 << 20;
/// A diagnosis keeps thousands of names at once, where a filter holds one. Past this it shows the
/// symbol, which is the easier to read by then.
pub const MAX_KEPT: usize = 1 << 16;
/// Levels of recursion in the parser or the printer. It keeps both inside a 2 MiB stack.
pub const MAX_DEPTH: u32 = 512;
/// Steps of the parser or the printer. Empty packs cost work but print nothing, so size is not enough.
const MAX_STEPS: u32 = 1 << 21;

/// Counts depth and work for one symbol.
#[derive(Default)]
pub struct Budget {
    depth: u32,
    steps: u32,
}

impl Budget {
    pub fn spend(&mut self, steps: usize) -> Option<()> {
        self.steps = self.steps.saturating_add(u32::try_from(steps).ok()?);
        (self.steps <= MAX_STEPS).then_some(())
    }

    pub fn descend(&mut self) -> Option<()> {
        self.spend(1)?;
        (self.depth < MAX_DEPTH).then(|| self.depth += 1)
    }

    pub fn ascend(&mut self) {
        self.depth -= 1;
    }
}

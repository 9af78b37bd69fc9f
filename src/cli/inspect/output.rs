//! Writes pages out in order, with their messages in between.

use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::os::fd::AsFd;

use bstr::ByteSlice;

use crate::cli::say;
use crate::inspect::Page;
use crate::text::printable;

/// Standard output without Rust's line buffer, which would search all that passes for its last newline.
pub fn unbuffered() -> io::Result<File> {
    Ok(io::stdout().as_fd().try_clone_to_owned()?.into())
}

pub struct Output {
    out: File,
    /// A pipe gets names byte for byte. A terminal must not be made to obey them.
    is_terminal: bool,
    is_json: bool,
    has_items: bool,
    failures: usize,
}

impl Output {
    /// With `is_json`, the pages' items make up the list `files`.
    pub fn start(is_json: bool) -> io::Result<Self> {
        let mut out = unbuffered()?;
        if is_json {
            out.write_all(br#"{"schema": 1, "files": ["#)?;
        }
        Ok(Self { is_terminal: out.is_terminal(), out, is_json, has_items: false, failures: 0 })
    }

    pub fn write(&mut self, mut page: Page) -> io::Result<()> {
        if let Some(comma) = page.first_item.filter(|_| !self.has_items) {
            page.text[comma] = b' ';
            self.has_items = true;
        }
        let mut start = 0;
        for (end, message) in &page.messages {
            self.text(&page.text[start..*end])?;
            say(escaped(message) + "\n");
            start = *end;
        }
        self.failures += page.failures;
        self.text(&page.text[start..])
    }

    fn text(&mut self, text: &[u8]) -> io::Result<()> {
        if self.is_terminal && !self.is_json {
            self.out.write_all(escaped(&text.to_str_lossy()).as_bytes())
        } else {
            self.out.write_all(text)
        }
    }

    /// Gives the number of failures.
    pub fn finish(mut self) -> io::Result<usize> {
        if self.is_json {
            self.out.write_all(b"\n]}\n")?;
        }
        Ok(self.failures)
    }
}

fn escaped(text: &str) -> String {
    const LAYOUT: [char; 2] = ['\n', '\t'];
    let pieces = text.split_inclusive(LAYOUT).map(|piece| piece.split_at(piece.trim_end_matches(LAYOUT).len()));
    pieces.flat_map(|(text, layout)| [printable(text), layout.into()]).collect()
}

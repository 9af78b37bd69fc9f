//! `nm --unicode`

use std::io::Write;

use bstr::ByteSlice;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Unicode {
    /// As it is, and control characters too
    #[value(alias = "d")]
    Default,
    /// As it is
    #[value(aliases = ["l", "show", "s"])]
    Locale,
    /// {0xc3a9}
    #[value(alias = "i")]
    Invalid,
    /// <0xc3a9>
    #[value(alias = "x")]
    Hex,
    /// \u00e9
    #[value(alias = "e")]
    Escape,
    /// The same as escape
    #[value(alias = "h")]
    Highlight,
}

impl Unicode {
    /// Spells anew the name that runs from `start` to the end.
    pub fn respell(self, out: &mut Vec<u8>, start: usize) {
        let name = out.split_off(start);
        for (start, end, c) in name.char_indices() {
            let bytes = &name[start..end];
            let hex = || String::from_iter(bytes.iter().map(|byte| format!("{byte:02x}")));
            _ = match self {
                _ if c.is_ascii_control() => out.write_all(&[b'^', c as u8 ^ 0x40]),
                _ if c.is_ascii() || !bytes.is_utf8() => out.write_all(bytes),
                Self::Default | Self::Locale => out.write_all(bytes),
                Self::Invalid => write!(out, "{{0x{}}}", hex()),
                Self::Hex => write!(out, "<0x{}>", hex()),
                Self::Escape | Self::Highlight if c > '\u{ffff}' => write!(out, "\\u{:06x}", c as u32),
                Self::Escape | Self::Highlight => write!(out, "\\u{:04x}", c as u32),
            };
        }
    }
}

//! nm's own formats: BSD, POSIX, System V and bare names.

use std::hint::select_unpredictable;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;

use bstr::ByteSlice;
use object::elf;
use rayon::prelude::*;

use super::selection::MANY;
use super::{Chosen, Format, Options, Order, Subject, Unicode};
use crate::binary::listing::Entry;
use crate::binary::symbol::Binding;
use crate::inspect::Page;
use crate::names::demangler::Demangler;

/// Spells names as the options ask.
pub struct Namer<'a> {
    demangler: Option<Demangler<'a>>,
    shows_versions: bool,
    unicode: Unicode,
}

impl<'a> Namer<'a> {
    pub fn new(options: &'a Options) -> Self {
        Self {
            demangler: options.style.as_ref().map(Demangler::new),
            shows_versions: options.shows_versions,
            unicode: options.unicode,
        }
    }

    #[inline]
    pub fn write(&mut self, mut name: &[u8], out: &mut Vec<u8>) {
        if !self.shows_versions {
            name = &name[..name.find_byte(b'@').unwrap_or(name.len())];
        }
        let start = out.len();
        match &mut self.demangler {
            Some(demangler) => demangler.show(name, out),
            None => out.extend_from_slice(name),
        }
        if self.unicode != Unicode::Default {
            self.unicode.respell(out, start);
        }
    }

    #[inline(always)]
    fn write_entry(&mut self, entry: &Entry, out: &mut Vec<u8>) {
        self.write(entry.name, out);
        if self.shows_versions && !entry.version.is_empty() {
            out.extend_from_slice(if entry.is_default_version { b"@@" } else { b"@" });
            out.extend_from_slice(entry.version);
        }
    }
}

pub fn write(chosen: &Chosen, options: &Options, namer: &mut Namer, page: &mut Page) {
    let width = if chosen.listing.is_64 { 16 } else { 8 };
    write_heading(chosen.subject, width, options, page);
    let prefix = line_prefix(chosen.subject, options);
    let write_all = |entries: &[&Entry], namer: &mut Namer, out: &mut Vec<u8>| {
        for entry in entries {
            if !prefix.is_empty() {
                out.extend_from_slice(&prefix);
            }
            Row { entry, options, width }.write(namer, out);
            if let Some(line) = chosen.lines.and_then(|lines| lines.line_of(entry)) {
                out.push(b'\t');
                out.extend_from_slice(line.path.as_os_str().as_bytes());
                _ = write!(out, ":{}", line.number);
            }
            out.push(b'\n');
        }
    };
    if chosen.entries.len() < MANY || options.style.is_none() {
        return write_all(chosen.entries, namer, &mut page.text);
    }
    let pieces = chosen.entries.par_chunks(1024).map(|entries| {
        let mut out = Vec::new();
        write_all(entries, &mut Namer::new(options), &mut out);
        out
    });
    pieces.collect::<Vec<_>>().into_iter().for_each(|piece| page.text.extend(piece));
}

fn bracketed(subject: Subject) -> Vec<u8> {
    subject.member.map_or(subject.file.into(), |member| [subject.file, b"[", member, b"]"].concat())
}

fn write_heading(subject: Subject, width: usize, options: &Options, page: &mut Page) {
    let is_wanted = !options.names_file_on_each_line && (subject.member.is_some() || options.has_many_files);
    match options.format {
        Format::Bsd if is_wanted => page.put(&[b"\n", subject.member.unwrap_or(subject.file), b":\n"]),
        Format::Posix if is_wanted => page.put(&[&bracketed(subject), b":\n"]),
        Format::Sysv => {
            let what = if options.selection.only_undefined { "Undefined symbols" } else { "Symbols" };
            page.put(&[b"\n\n", what.as_bytes(), b" from ", &bracketed(subject), b":\n\n"]);
            let (value, size) = ("Value", "Size");
            page.line(format!(
                "Name                  {value:width$}Class        Type         {size:width$} Line  Section\n"
            ));
        }
        _ => {}
    }
}

fn line_prefix(subject: Subject, options: &Options) -> Vec<u8> {
    match options.format {
        _ if !options.names_file_on_each_line => Vec::new(),
        Format::JustSymbols => Vec::new(),
        Format::Posix => [&bracketed(subject), &b": "[..]].concat(),
        _ => [subject.file].into_iter().chain(subject.member).flat_map(|name| [name, b":"].concat()).collect(),
    }
}

struct Row<'a> {
    entry: &'a Entry<'a>,
    options: &'a Options,
    width: usize,
}

impl Row<'_> {
    fn write(&self, namer: &mut Namer, out: &mut Vec<u8>) {
        match self.options.format {
            Format::Bsd => self.bsd(namer, out),
            Format::Posix => self.posix(namer, out),
            Format::Sysv => self.sysv(namer, out),
            _ => namer.write_entry(self.entry, out),
        }
    }

    fn letter(&self) -> u8 {
        match self.entry.letter {
            b'i' => self.options.ifunc_letters[usize::from(self.entry.binding != Binding::Global)],
            letter => letter,
        }
    }

    fn number(&self, value: u64, width: usize, out: &mut Vec<u8>) {
        match self.options.radix {
            16 => {
                let digits = [(value >> 32) as u32, value as u32].map(|half| hexadecimal(half).to_be_bytes());
                out.extend_from_slice(&digits.as_flattened()[(value.leading_zeros() as usize / 4).min(16 - width)..]);
            }
            10 => _ = write!(out, "{:0width$}", value as i64),
            _ => _ = write!(out, "{value:0width$o}"),
        }
    }

    #[inline(always)]
    fn column(&self, value: u64, is_shown: bool, out: &mut Vec<u8>) {
        match is_shown {
            // The usual case takes no call and no branch, since it is much of the work of a plain listing.
            _ if (self.width, self.options.radix) == (16, 16) => {
                for half in [(value >> 32) as u32, value as u32] {
                    let text = select_unpredictable(is_shown, hexadecimal(half), u64::from_be_bytes([b' '; 8]));
                    out.extend_from_slice(&text.to_be_bytes());
                }
            }
            true => self.number(value, self.width, out),
            false => out.resize(out.len() + self.width, b' '),
        }
    }

    fn bsd(&self, namer: &mut Namer, out: &mut Vec<u8>) {
        let Self { entry, options, .. } = self;
        let is_size_first = options.selection.order == Order::Size && !options.shows_sizes;
        self.column(if is_size_first { entry.size } else { entry.value }, !entry.is_undefined(), out);
        if options.shows_sizes && entry.size != 0 && !entry.is_undefined() {
            out.push(b' ');
            self.column(entry.size, true, out);
        }
        out.extend_from_slice(&[b' ', self.letter(), b' ']);
        namer.write_entry(entry, out);
    }

    fn posix(&self, namer: &mut Namer, out: &mut Vec<u8>) {
        namer.write_entry(self.entry, out);
        out.extend_from_slice(&[b' ', self.letter(), b' ']);
        if self.entry.is_undefined() {
            return out.extend_from_slice(&[b' '; 8]);
        }
        self.number(self.entry.value, 1, out);
        out.push(b' ');
        if self.entry.size != 0 {
            self.number(self.entry.size, 1, out);
        }
    }

    fn sysv(&self, namer: &mut Namer, out: &mut Vec<u8>) {
        let (entry, start) = (self.entry, out.len());
        namer.write_entry(entry, out);
        out.resize(out.len().max(start + 20), b' ');
        out.push(b'|');
        self.column(entry.value, !entry.is_undefined(), out);
        let kind = entry.kind.filter(|&kind| kind != elf::STT_SECTION);
        _ = write!(out, "|   {}  |{:>18}|", self.letter() as char, kind.map(type_name).unwrap_or_default());
        self.column(entry.size, entry.size != 0, out);
        out.extend_from_slice(b"|     |");
        out.extend_from_slice(kind.map_or(b"", |_| entry.section_name));
    }
}

/// Spreads the eight digits to a byte each, and spells them all at once.
fn hexadecimal(value: u32) -> u64 {
    const EACH: u64 = u64::MAX / 255;
    let value = u64::from(value);
    let pairs = (value | value << 16) & 0x0000_ffff_0000_ffff;
    let bytes = (pairs | pairs << 8) & 0x00ff_00ff_00ff_00ff;
    let digits = (bytes | bytes << 4) & (15 * EACH);
    let letters = (digits + 6 * EACH) >> 4 & EACH;
    digits + u64::from(b'0') * EACH + letters * u64::from(b'a' - b'9' - 1)
}

fn type_name(kind: elf::SymbolType) -> String {
    const NAMES: [&str; 7] = ["NOTYPE", "OBJECT", "FUNC", "SECTION", "FILE", "COMMON", "TLS"];
    match kind.0 {
        known @ 0..7 => NAMES[usize::from(known)].into(),
        other @ 10..13 => format!("<OS specific>: {other}"),
        other @ 13.. => format!("<processor specific>: {other}"),
        other => format!("<unknown>: {other}"),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_digit_is_spelt_in_every_place() {
        for value in (0..16).map(|turn| 0x0123_4567_89ab_cdef_u64.rotate_left(4 * turn) as u32) {
            assert_eq!(super::hexadecimal(value).to_be_bytes(), format!("{value:08x}").as_bytes());
        }
    }
}

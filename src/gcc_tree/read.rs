//! Reads the text of a dump, in one pass.
//!
//! The format was never meant to be read back: strings are not escaped, so one may hold what looks
//! like a field, a node or a whole function. Two facts give a firm footing. Ids rise by one, and a
//! node is numbered when it is first referred to, so a graph is whole once no reference is ahead.

use std::fmt;
use std::ops::Range;

use anyhow::{Result, bail, ensure};
use bstr::ByteSlice;
use foldhash::HashMap;
use memchr::memmem::Finder;

use super::{Dump, Graph, StoredField, StoredNode, StoredValue, pasted};

/// The size of the largest dump that is read. `<iostream>` with `<vector>` gives 9 MB.
pub const MOST_BYTES: usize = 2 << 30;

/// GCC pads a string to this width.
const STRING_WIDTH: usize = 7;

/// Keys that have no value.
const LONE_KEYS: [&[u8]; 2] = [b"bitfield", b"spec"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stop {
    /// The line on which the first thing that could not be read begins.
    pub line: usize,
    /// The text ends too early; otherwise it holds something that GCC does not write.
    pub is_cut_off: bool,
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "the dump is {} at line {}", if self.is_cut_off { "cut off" } else { "damaged" }, self.line)
    }
}

impl Dump {
    /// Empty text is a dump with no functions: GCC writes that for a file that defines none.
    pub fn read(mut text: Vec<u8>) -> Result<Self> {
        ensure!(text.len() <= MOST_BYTES, "the dump is larger than the limit of {} GiB", MOST_BYTES >> 30);
        // The first line shows how the file was saved. Any other CR is part of a string.
        match text.find_byteset(b"\r\n").map(|end| &text[end..]) {
            Some([b'\r', b'\n', ..]) => text = text.replace("\r\n", "\n"),
            Some([b'\r', ..]) => text = text.replace("\r", "\n"),
            _ => {}
        }
        if pasted::has_lost_layout(&text) {
            text = pasted::restored(&text);
        }
        let mut reader = Reader::new(&text);
        let stop = reader.read_graphs().err().map(|is_cut_off| Stop {
            line: 1 + memchr::memchr_iter(b'\n', &text[..reader.last_start]).count(),
            is_cut_off: is_cut_off == Trouble::CutOff,
        });
        let Reader { words, graphs, nodes, fields, .. } = reader;
        match stop {
            Some(stop) if graphs.is_empty() && text.lines().any(|line| line.starts_with(b"@")) => {
                bail!("{stop}, before its first whole node; the nodes of a function start at `@1`")
            }
            Some(_) if graphs.is_empty() => bail!(
                "there are no numbered nodes in it; make the dump with -fdump-tree-original-raw (note the `-raw`)"
            ),
            _ => Ok(Self { text, words, graphs, nodes, fields, stop }),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Trouble {
    CutOff,
    Damaged,
}

struct Reader<'text> {
    text: &'text [u8],
    at: usize,
    /// Where the node or header in hand begins.
    last_start: usize,
    /// The highest id that the graph in hand has referred to.
    highest: u32,
    /// Fortran's strings have no final NUL.
    is_fortran: bool,
    length_key: Finder<'static>,
    word_numbers: HashMap<&'text [u8], u32>,
    words: Vec<String>,
    graphs: Vec<Graph>,
    nodes: Vec<StoredNode>,
    fields: Vec<StoredField>,
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

fn count_while(text: &[u8], belongs: impl Fn(u8) -> bool) -> usize {
    text.iter().position(|&byte| !belongs(byte)).unwrap_or(text.len())
}

fn skip_spaces(text: &[u8]) -> &[u8] {
    &text[count_while(text, |byte| byte == b' ')..]
}

/// The number at the start of `text`, and what follows it.
fn leading_number(text: &[u8]) -> Option<(u32, &[u8])> {
    let (digits, rest) = text.split_at(count_while(text, |byte| byte.is_ascii_digit()));
    let add = |sum: u32, digit: &u8| sum.checked_mul(10)?.checked_add(u32::from(digit - b'0'));
    Some((digits.iter().try_fold(0, add).filter(|_| !digits.is_empty())?, rest))
}

/// What follows the id, if `text` starts with this node.
pub(super) fn after_id(text: &[u8], id: u32) -> Option<&[u8]> {
    let (found, rest) = leading_number(text.strip_prefix(b"@")?)?;
    (found == id && rest.starts_with(b" ")).then_some(rest)
}

/// The key at the start of `text`, and what follows its colon.
fn leading_key(text: &[u8]) -> Option<(&[u8], &[u8])> {
    let mut length = count_while(text, is_word_byte);
    if text.starts_with(b"op ") {
        length = 3 + count_while(&text[3..], is_word_byte);
    }
    let rest = skip_spaces(&text[length..]).strip_prefix(b":").filter(|_| length > 0)?;
    // The operands of an OpenMP clause are written `op: : @5`.
    Some((&text[..length], rest.strip_prefix(b" :").filter(|_| &text[..length] == b"op").unwrap_or(rest)))
}

pub(super) fn starts_with_field(line: &[u8]) -> bool {
    leading_key(line).is_some() || LONE_KEYS.contains(&&line[..count_while(line, is_word_byte)])
}

/// Skips to the next field of a node, which may be on a line of its own, or else to the node's end.
fn skip_gap(text: &[u8]) -> &[u8] {
    let text = skip_spaces(text);
    if text.starts_with(b"\n     ") { skip_spaces(&text[1..]) } else { text }
}

impl<'text> Reader<'text> {
    fn new(text: &'text [u8]) -> Self {
        Self {
            text,
            at: if text.starts_with("\u{feff}".as_bytes()) { 3 } else { 0 },
            last_start: 0,
            highest: 0,
            is_fortran: false,
            length_key: Finder::new("lngt: "),
            word_numbers: HashMap::default(),
            words: Vec::new(),
            graphs: Vec::new(),
            nodes: Vec::new(),
            fields: Vec::new(),
        }
    }

    fn rest(&self) -> &'text [u8] {
        &self.text[self.at..]
    }

    fn go_to(&mut self, rest: &[u8]) {
        self.at = self.text.len() - rest.len();
    }

    /// What is wrong on the last line, if that has no end, is put down to a cut.
    fn trouble(&self) -> Trouble {
        if self.rest().contains(&b'\n') { Trouble::Damaged } else { Trouble::CutOff }
    }

    fn word(&mut self, word: &'text [u8]) -> u32 {
        *self.word_numbers.entry(word).or_insert_with(|| {
            self.words.push(word.to_str_lossy().into_owned());
            self.words.len() as u32 - 1
        })
    }

    fn read_graphs(&mut self) -> Result<(), Trouble> {
        while let Some(header) = self.read_header()? {
            let first = self.nodes.len();
            let outcome = self.read_nodes();
            if self.nodes.len() > first {
                self.graphs.push(Graph { header, nodes: first..self.nodes.len(), is_whole: outcome.is_ok() });
            }
            outcome?;
        }
        Ok(())
    }

    /// Moves to the next `@1`, and gives what stood before it.
    fn read_header(&mut self) -> Result<Option<Range<usize>>, Trouble> {
        let start = self.at;
        self.last_start = start + count_while(self.rest(), |byte| byte.is_ascii_whitespace());
        if self.last_start == self.text.len() {
            return Ok(None);
        }
        for line in self.rest().lines_with_terminator() {
            if after_id(line, 1).is_some() {
                return Ok(Some(start..self.at));
            } else if line.starts_with(b"@") {
                self.last_start = self.at;
                return Err(self.trouble());
            }
            self.at += line.len();
        }
        Err(Trouble::CutOff)
    }

    fn read_nodes(&mut self) -> Result<(), Trouble> {
        self.highest = 1;
        for id in 1.. {
            self.last_start = self.at;
            match after_id(self.rest(), id) {
                Some(rest) => self.go_to(skip_spaces(rest)),
                None if id > self.highest => break,
                None => return Err(self.trouble()),
            }
            self.read_node(id)?;
        }
        Ok(())
    }

    fn read_node(&mut self, id: u32) -> Result<(), Trouble> {
        let kind = &self.rest()[..count_while(self.rest(), is_word_byte)];
        if kind.is_empty() {
            return Err(self.trouble());
        }
        if id == 1 {
            self.is_fortran = kind == b"function_decl";
        }
        self.at += kind.len();
        let first = self.fields.len() as u32;
        loop {
            self.go_to(skip_gap(self.rest()));
            if self.rest().starts_with(b"\n") {
                break;
            }
            let (key, value) = self.read_field(kind, id)?;
            let key = self.word(key);
            self.fields.push(StoredField { key, value });
        }
        self.at += 1;
        // With nodes still to come, a line of this one may be lost too.
        if self.highest > id && skip_spaces(self.rest()).is_empty() {
            return Err(Trouble::CutOff);
        }
        let kind = self.word(kind);
        self.nodes.push(StoredNode { kind, fields: first..self.fields.len() as u32 });
        Ok(())
    }

    fn read_field(&mut self, kind: &[u8], id: u32) -> Result<(&'text [u8], StoredValue), Trouble> {
        let Some((key, rest)) = leading_key(self.rest()) else {
            let word = &self.rest()[..count_while(self.rest(), is_word_byte)];
            self.at += word.len();
            return if word.is_empty() { Err(self.trouble()) } else { Ok((word, self.take(0))) };
        };
        self.go_to(rest.strip_prefix(b" ").unwrap_or(rest));
        let value = match key {
            b"strg" => self.read_string(kind == b"string_cst", id)?,
            b"srcp" => self.read_position()?,
            b"qual" => self.read_qualifiers(),
            _ => self.read_plain_value()?,
        };
        Ok((key, value))
    }

    fn take(&mut self, length: usize) -> StoredValue {
        self.at += length;
        StoredValue::Text((self.at - length) as u32..self.at as u32)
    }

    /// Three columns, each a letter or a blank.
    fn read_qualifiers(&mut self) -> StoredValue {
        let columns = &self.rest()[..self.rest().len().min(3)];
        let columns = &columns[..count_while(columns, |byte| b"cvr ".contains(&byte))];
        self.at += columns.len() - columns.trim_ascii_start().len();
        self.take(columns.trim_ascii().len())
    }

    /// `FILE:LINE`. The name may hold anything, but no later field has a digit straight after a colon.
    fn read_position(&mut self) -> Result<StoredValue, Trouble> {
        let line = &self.rest()[..self.rest().find_byte(b'\n').ok_or(Trouble::CutOff)?];
        let colon =
            line.windows(2).rposition(|pair| pair[0] == b':' && pair[1].is_ascii_digit()).ok_or(Trouble::Damaged)?;
        Ok(self.take(colon + 1 + count_while(&line[colon + 1..], |byte| byte.is_ascii_digit())))
    }

    /// A reference, or words up to the next key, as in `note: pseudo tmpl`.
    fn read_plain_value(&mut self) -> Result<StoredValue, Trouble> {
        let text = skip_spaces(self.rest());
        self.go_to(text);
        if let Some(number) = text.strip_prefix(b"@") {
            let (id, rest) = leading_number(number).ok_or_else(|| self.trouble())?;
            self.highest = self.highest.max(id);
            self.go_to(rest);
            return Ok(StoredValue::Reference(id));
        }
        let word_length = |text| count_while(text, |byte| byte != b' ' && byte != b'\n');
        let mut length = word_length(text);
        while let Some(next) = text[length..].strip_prefix(b" ") {
            let word = &next[..word_length(next)];
            if word.is_empty() || LONE_KEYS.contains(&word) || leading_key(next).is_some() {
                break;
            }
            length += 1 + word.len();
        }
        Ok(self.take(length))
    }

    /// A string ends at the first `lngt: N` that agrees with it and that ends the node.
    fn read_string(&mut self, is_constant: bool, id: u32) -> Result<StoredValue, Trouble> {
        let text = self.rest();
        let found = self.length_key.find_iter(text).find_map(|key| {
            let (stated, after) = leading_number(&text[key + "lngt: ".len()..])?;
            let (padded, stated) = (&text[..key], stated as usize);
            let length = match is_constant {
                true => self.constant_length(padded.strip_suffix(b"  ")?, stated)?,
                false => (padded.trim_ascii_end().len() <= stated && stated < key).then_some(stated)?,
            };
            self.ends_node(after, id).then_some((length, key))
        });
        let (length, key) = found.ok_or(Trouble::CutOff)?;
        let value = self.take(length);
        self.go_to(&text[key..]);
        Ok(value)
    }

    /// The text of a constant stops at its first NUL, so its storage size is only an upper bound.
    fn constant_length(&self, padded: &[u8], storage: usize) -> Option<usize> {
        if padded.len() > STRING_WIDTH {
            return (padded.len() <= storage).then_some(padded.len());
        }
        let visible = padded.len() - padded.iter().rev().take_while(|&&byte| byte == b' ').count();
        // Blanks at the end look like padding, unless the size says that they belong.
        let filled = storage.saturating_sub(usize::from(!self.is_fortran));
        (visible <= storage).then_some(if filled <= padded.len() { filled.max(visible) } else { visible })
    }

    fn ends_node(&self, after_length: &[u8], id: u32) -> bool {
        let mut rest = skip_gap(after_length);
        if let Some(address) = rest.strip_prefix(b"addr: ") {
            rest = skip_spaces(&address[count_while(address, |byte| byte.is_ascii_hexdigit())..]);
        }
        let Some(next) = rest.strip_prefix(b"\n") else { return false };
        // Blank lines and the header take at most this many lines.
        let mut ahead = next.lines_with_terminator().take(8);
        if self.highest > id {
            after_id(next, id + 1).is_some() || ahead.next().is_none_or(|line| !line.ends_with(b"\n"))
        } else {
            match ahead.find(|line| line.starts_with(b"@")) {
                Some(line) => after_id(line, 1).is_some() || !line.ends_with(b"\n"),
                None => true,
            }
        }
    }
}

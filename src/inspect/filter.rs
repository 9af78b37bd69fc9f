//! Replaces the symbols in a stream of text, and passes all else through.

use std::io::{self, Read, Write};

use super::ordered;
use crate::names::demangler::{Demangler, Style};

const BLOCK: usize = 128 << 10;
/// A longer word is no symbol that we would demangle, so it is passed on in pieces.
const MAX_WORD: usize = 2 << 20;

pub struct Filter {
    pub style: Style,
    pub strips_underscore: bool,
}

/// The bytes that c++filt takes to be part of a symbol.
static IN_WORD: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0u8;
    while byte < 128 {
        table[byte as usize] = byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | b'.');
        byte += 1;
    }
    table
};

fn is_in_word(byte: &u8) -> bool {
    IN_WORD[usize::from(*byte)]
}

impl Filter {
    /// Assemblers put `.` or `$` before some names. Of these, c++filt keeps the dot.
    pub fn word(&self, word: &[u8], demangler: &mut Demangler, out: &mut Vec<u8>) {
        let start = out.len();
        let mut symbol = word;
        if let [mark @ (b'.' | b'$'), rest @ ..] = word {
            out.extend((*mark == b'.').then_some(b'.'));
            symbol = rest;
        }
        if self.strips_underscore {
            symbol = symbol.strip_prefix(b"_").unwrap_or(symbol);
        }
        if !demangler.demangle_into(symbol, out) {
            out.truncate(start);
            out.extend_from_slice(word);
        }
    }

    fn text(&self, mut text: &[u8]) -> Vec<u8> {
        let (mut demangler, mut out) = (Demangler::new(&self.style), Vec::with_capacity(text.len() * 2));
        while !text.is_empty() {
            let (gap, rest) = text.split_at(text.iter().position(is_in_word).unwrap_or(text.len()));
            let (word, rest) = rest.split_at(rest.iter().position(|byte| !is_in_word(byte)).unwrap_or(rest.len()));
            out.extend_from_slice(gap);
            self.word(word, &mut demangler, &mut out);
            text = rest;
        }
        out
    }

    /// Answers whatever has arrived before it waits for more, so a program can converse with it.
    pub fn stream(&self, mut input: impl Read + Send, mut output: impl Write + Send) -> io::Result<()> {
        let (mut unfinished, mut buffer) = (Vec::new(), vec![0; BLOCK]);
        let mut has_ended = false;
        let mut blocks = std::iter::from_fn(|| {
            while !has_ended {
                let fresh = match input.read(&mut buffer) {
                    Ok(length) => &buffer[..length],
                    Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                    Err(error) => {
                        has_ended = true;
                        return Some(Err(error));
                    }
                };
                has_ended = fresh.is_empty();
                let end = fresh.iter().rposition(|byte| !is_in_word(byte)).map(|at| at + 1);
                if end.is_some() || has_ended || unfinished.len() > MAX_WORD {
                    let (whole, rest) = fresh.split_at(end.unwrap_or(fresh.len()));
                    unfinished.extend_from_slice(whole);
                    return Some(Ok(std::mem::replace(&mut unfinished, rest.to_vec())));
                }
                unfinished.extend_from_slice(fresh);
            }
            None
        });
        let work = |block: io::Result<Vec<u8>>| block.map(|block| self.text(&block));
        let mut deliver = |text: io::Result<Vec<u8>>| output.write_all(&text?).and_then(|()| output.flush());
        // Threads pay only in a flood, and one that waits for input cannot be told that the reader has left.
        let is_flood = |block: &io::Result<Vec<u8>>| block.as_ref().is_ok_and(|block| block.len() > BLOCK / 4);
        while let Some(block) = blocks.next() {
            let mut goes_on = is_flood(&block);
            deliver(work(block))?;
            if goes_on {
                let flood = std::iter::from_fn(|| {
                    let block = goes_on.then(|| blocks.next()).flatten()?;
                    goes_on = is_flood(&block);
                    Some(block)
                });
                ordered::run(flood, work, &mut deliver)?;
            }
        }
        Ok(())
    }
}

//! Cuts textual IR into tokens and pairs its brackets. Line breaks mean nothing, as in LLVM.

use std::ops::Range;

use anyhow::{Result, bail};
use bstr::ByteSlice;

/// Keeps offsets within 32 bits.
pub const MAX_BYTES: usize = 2 << 30;

#[derive(Clone, Copy)]
struct Token {
    start: u32,
    end: u32,
    /// The closing bracket, for an opening one; otherwise the token itself.
    last: u32,
}

pub struct Tokens<'text> {
    text: &'text [u8],
    tokens: Vec<Token>,
}

impl<'text> Tokens<'text> {
    pub fn read(text: &'text [u8]) -> Result<Self> {
        refuse_other_formats(text)?;
        let line = |at: usize| text[..at].find_iter("\n").count() + 1;
        let mut tokens: Vec<Token> = Vec::new();
        let mut open = Vec::new();
        let mut at = 0;
        while let Some(span) = next_token(text, at) {
            let index = tokens.len() as u32;
            let word = &text[span.clone()];
            match word[0] {
                b'(' | b'[' | b'{' | b'<' => open.push(tokens.len()),
                closer @ (b')' | b']' | b'}' | b'>') => match open.pop().map(|opener| &mut tokens[opener]) {
                    Some(opener) if is_pair(text[opener.start as usize], closer) => opener.last = index,
                    _ => bail!("line {}: `{}` closes nothing", line(span.start), closer as char),
                },
                _ if word.find_iter("\"").count() == 1 => bail!("line {}: a string never ends", line(span.start)),
                _ => {}
            }
            tokens.push(Token { start: span.start as u32, end: span.end as u32, last: index });
            at = span.end;
        }
        if let Some(&opener) = open.first() {
            let start = tokens[opener].start as usize;
            bail!("line {}: `{}` is never closed; is the file cut short?", line(start), text[start] as char);
        }
        Ok(Self { text, tokens })
    }

    pub fn count(&self) -> usize {
        self.tokens.len()
    }

    /// The token's text, which is empty beyond either end of the file.
    pub fn get(&self, at: usize) -> &'text [u8] {
        self.tokens.get(at).map_or(b"", |token| &self.text[token.start as usize..token.end as usize])
    }

    pub fn is(&self, at: usize, word: &str) -> bool {
        self.get(at) == word.as_bytes()
    }

    pub fn is_among(&self, at: usize, words: &[&str]) -> bool {
        words.iter().any(|word| self.is(at, word))
    }

    /// The name after the sigil. `@"f"` and `@f` are the same.
    pub fn name(&self, at: usize, sigil: u8) -> Option<&'text [u8]> {
        let name = self.get(at).strip_prefix(&[sigil])?;
        Some(name.strip_prefix(b"\"").and_then(|name| name.strip_suffix(b"\"")).unwrap_or(name))
    }

    /// What follows the token, or the whole group that it opens.
    pub fn after(&self, at: usize) -> usize {
        self.tokens.get(at).map_or(at, |token| token.last as usize) + 1
    }

    /// The tokens of a range that stand outside any brackets, and the opening brackets.
    pub fn outermost(&self, range: Range<usize>) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(range.start), |&at| Some(self.after(at))).take_while(move |&at| at < range.end)
    }

    /// The comma-separated items within the bracket at `opener`.
    pub fn items(&self, opener: usize) -> Vec<Range<usize>> {
        let (mut start, end) = (opener + 1, self.after(opener) - 1);
        let mut items = Vec::new();
        for stop in self.outermost(start..end).filter(|&at| self.is(at, ",")).chain((start < end).then_some(end)) {
            items.push(start..stop);
            start = stop + 1;
        }
        items
    }

    /// Where a range of one or more tokens lies in the text.
    pub fn span(&self, range: Range<usize>) -> Range<usize> {
        self.tokens[range.start].start as usize..self.tokens[range.end - 1].end as usize
    }

    pub fn text(&self, range: Range<usize>) -> &'text [u8] {
        &self.text[self.span(range)]
    }
}

fn is_pair(opener: u8, closer: u8) -> bool {
    matches!(&[opener, closer], b"()" | b"[]" | b"{}" | b"<>")
}

fn next_token(text: &[u8], mut start: usize) -> Option<Range<usize>> {
    let past = |from: usize, end: &str| text[from..].find(end).map_or(text.len(), |at| from + at + end.len());
    loop {
        match &text[start..] {
            [] => return None,
            [b';', rest @ ..] => start += 1 + rest.find_byteset("\r\n").unwrap_or(rest.len()),
            [b'/', b'*', ..] => start = past(start + 2, "*/"),
            [space, ..] if space.is_ascii_whitespace() => start += 1,
            _ => break,
        }
    }
    let is_in_word = |byte: &&u8| byte.is_ascii_alphanumeric() || b"-$._".contains(byte);
    let end = match &text[start..] {
        // A quote within a string is written `\22`, so the next one ends it.
        [b'"', ..] => past(start + 1, "\""),
        [b'@' | b'%' | b'!' | b'$' | b'c', b'"', ..] => past(start + 2, "\""),
        [first, rest @ ..] if b"@%!#^".contains(first) || is_in_word(&first) => {
            start + 1 + rest.iter().take_while(is_in_word).count()
        }
        _ => start + 1,
    };
    Some(start..end)
}

fn refuse_other_formats(text: &[u8]) -> Result<()> {
    match text {
        [] => bail!("it is empty"),
        [b'B', b'C', 0xc0, 0xde, ..] | [0xde, 0xc0, 0x17, 0x0b, ..] => {
            bail!("it is LLVM bitcode, not textual IR; convert it with llvm-dis, or compile with -S -emit-llvm")
        }
        [0x7f, b'E', b'L', b'F', ..] => bail!("it is an ELF file, not textual LLVM IR; compile with -S -emit-llvm"),
        [0xef, 0xbb, 0xbf, ..] => bail!("it starts with a byte-order mark, which LLVM refuses; save it without one"),
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => bail!("it is in UTF-16, which LLVM refuses; save it as UTF-8"),
        _ if text.len() > MAX_BYTES => bail!("it is larger than the limit of 2 GiB"),
        _ => {}
    }
    let mut spans = std::iter::successors(next_token(text, 0), |span| next_token(text, span.end));
    let mut word = || spans.next().map_or(&b""[..], |span| &text[span]);
    match (word(), word()) {
        (b"" | b"define" | b"declare", _)
        | (b"target", b"triple" | b"datalayout")
        | (b"module", b"asm")
        | (b"attributes", [b'#', ..])
        | (b"source_filename" | [b'@' | b'%' | b'!' | b'$' | b'^', _, ..], b"=") => Ok(()),
        _ => bail!("it is not textual LLVM IR; for a Fortran source, run `linklens inline -- FC -c FILE`"),
    }
}

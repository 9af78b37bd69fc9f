//! Cuts source text into statements. This is only to find program units and a few names in them:
//! what a declaration means is left to the compiler.

use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SourceForm {
    Free,
    /// With the last column that counts.
    Fixed(usize),
}

/// In lower case, with no label, blanks or comments. Each string literal is a single `'`.
#[derive(Debug)]
pub struct Statement {
    pub text: String,
    pub lines: Range<usize>,
}

#[derive(Default)]
struct Cutter {
    done: Vec<Statement>,
    text: String,
    lines: Range<usize>,
    quote: Option<u8>,
}

impl Cutter {
    fn finish(&mut self) {
        let text = self.text.trim_start_matches(|c: char| c.is_ascii_digit());
        if !text.is_empty() {
            self.done.push(Statement { text: text.to_owned(), lines: self.lines.clone() });
        }
        self.text.clear();
        self.quote = None;
    }

    /// Takes one line's part of a statement, and says whether it ends with `&`.
    fn add(&mut self, number: usize, code: &[u8]) -> bool {
        let mut last = None;
        for &byte in code.iter().filter(|byte| !byte.is_ascii_whitespace()) {
            match (self.quote, byte) {
                (Some(quote), _) => self.quote = Some(quote).filter(|&quote| quote != byte),
                (None, b'!') => break,
                (None, b';') => self.finish(),
                (None, b'&') => {}
                (None, _) => {
                    if self.text.is_empty() {
                        self.lines.start = number;
                    }
                    self.quote = Some(byte).filter(|byte| b"'\"".contains(byte));
                    let kept = if self.quote.is_some() { b'\'' } else { byte.to_ascii_lowercase() };
                    self.text.push(if kept.is_ascii() { kept.into() } else { '?' });
                }
            }
            self.lines.end = number + 1;
            last = Some(byte);
        }
        last == Some(b'&')
    }
}

pub fn cut(lines: &[Vec<u8>], form: SourceForm) -> Vec<Statement> {
    let mut cutter = Cutter::default();
    for (number, line) in lines.iter().enumerate() {
        let indent = line.iter().take_while(|byte| byte.is_ascii_whitespace()).count();
        let is_in_sixth_column = form != SourceForm::Free && line.starts_with(b"     ") && indent == 5;
        if line.get(indent).is_none_or(|first| b"!#".contains(first) && !is_in_sixth_column) {
            continue;
        }
        let SourceForm::Fixed(width) = form else {
            if !cutter.add(number, line) {
                cutter.finish();
            }
            continue;
        };
        if b"cCdD*".contains(&line[0]) {
            continue;
        }
        // A tab stands for the first six columns, and a digit after it marks a continuation.
        let (continues, code) = match line.iter().take(6).position(|&byte| byte == b'\t') {
            Some(tab) if matches!(line.get(tab + 1), Some(b'1'..=b'9')) => (true, &line[tab + 2..]),
            Some(tab) => (false, &line[tab + 1..]),
            None => (line.get(5).is_some_and(|mark| !b" 0".contains(mark)), line.get(6..).unwrap_or_default()),
        };
        let code = &code[..code.len().min(width.saturating_sub(6))];
        if !continues && !code.trim_ascii().is_empty() {
            cutter.finish();
        }
        cutter.add(number, code);
    }
    cutter.finish();
    cutter.done
}

pub fn is_name_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '$'
}

/// The name at the start of the text, and the rest.
pub fn leading_name(text: &str) -> (&str, &str) {
    text.split_at(text.find(|c| !is_name_character(c)).unwrap_or(text.len()))
}

/// For text that starts with `(`: what the brackets hold, and what follows them.
pub fn bracketed(text: &str) -> Option<(&str, &str)> {
    let inner = text.strip_prefix('(')?;
    let mut depth = 1;
    let end = inner.find(|c| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        depth == 0
    })?;
    Some((&inner[..end], &inner[end + 1..]))
}

/// Splits at the separators that stand outside brackets.
pub fn split_outside<'a>(text: &'a str, separators: &str) -> Vec<&'a str> {
    let mut depth = 0;
    let parts = text.split(|c| {
        depth += i32::from("([".contains(c)) - i32::from(")]".contains(c));
        depth == 0 && separators.contains(c)
    });
    parts.filter(|part| !part.is_empty()).collect()
}

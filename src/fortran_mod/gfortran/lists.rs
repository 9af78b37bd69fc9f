//! The nested lists in which gfortran writes a module.

use anyhow::{Context, Result, bail, ensure};

use crate::fortran_mod::MOST_DEPTH;

#[derive(Debug)]
pub enum Item<'text> {
    /// A number or a keyword.
    Word(&'text str),
    /// What stands between quotes, still escaped.
    Quoted(&'text str),
    List(Vec<Item<'text>>),
}

static NOTHING: Item<'static> = Item::Word("");

/// What is missing or of another form reads as empty, which the callers take as "not stated".
impl<'text> Item<'text> {
    pub fn items(&self) -> &[Item<'text>] {
        if let Self::List(items) = self { items } else { &[] }
    }

    pub fn at(&self, index: usize) -> &Item<'text> {
        self.items().get(index).unwrap_or(&NOTHING)
    }

    pub fn text(&self) -> &'text str {
        match self {
            Self::Word(text) | Self::Quoted(text) => text,
            Self::List(_) => "",
        }
    }

    pub fn number(&self) -> usize {
        self.text().parse().unwrap_or(0)
    }

    pub fn has(&self, keyword: &str) -> bool {
        self.items().iter().any(|item| matches!(item, Self::Word(word) if *word == keyword))
    }
}

pub fn parse(text: &str) -> Result<Item<'_>> {
    let bytes = text.as_bytes();
    let (mut outer, mut current) = (Vec::new(), Vec::new());
    let mut at = 0;
    while let Some(&byte) = bytes.get(at) {
        let start = at;
        at += 1;
        match byte {
            b'(' => {
                ensure!(outer.len() < MOST_DEPTH, "its lists nest more than {MOST_DEPTH} deep");
                outer.push(std::mem::take(&mut current));
            }
            b')' => {
                let list = std::mem::replace(&mut current, outer.pop().context("a `)` closes nothing")?);
                current.push(Item::List(list));
            }
            b'\'' => {
                loop {
                    let Some(offset) = memchr::memchr(b'\'', &bytes[at..]) else { bail!("it ends inside a string") };
                    at += offset + 1;
                    if bytes.get(at) != Some(&b'\'') {
                        break;
                    }
                    at += 1;
                }
                current.push(Item::Quoted(&text[start + 1..at - 1]));
            }
            _ if byte.is_ascii_whitespace() => {}
            _ => {
                at +=
                    bytes[at..].iter().take_while(|byte| !byte.is_ascii_whitespace() && !b"()'".contains(byte)).count();
                current.push(Item::Word(&text[start..at]));
            }
        }
    }
    ensure!(outer.is_empty(), "it ends inside a list");
    Ok(Item::List(current))
}

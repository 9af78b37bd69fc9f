//! `nm --format json`: one item for each file or member.

use std::borrow::Cow;

use bstr::ByteSlice;
use serde::Serialize;

use super::explain::{Meaning, Origin, kind_of};
use super::{Chosen, Options, Subject};
use crate::binary::symbol::{Binding, split_version};
use crate::inspect::Page;

#[derive(Serialize)]
struct File<'a> {
    file: Cow<'a, str>,
    member: Option<Cow<'a, str>>,
    error: Option<&'a str>,
    symbols: Vec<Symbol<'a>>,
}

#[derive(Serialize)]
struct Symbol<'a> {
    name: Cow<'a, str>,
    display: String,
    version: Option<Cow<'a, str>>,
    default_version: bool,
    letter: char,
    kind: &'static str,
    binding: &'static str,
    defined: bool,
    hidden: bool,
    /// In hexadecimal, since many readers of JSON lose the low bits of a large number.
    value: Option<String>,
    size: u64,
    section: Option<Cow<'a, str>>,
    language: Option<&'static str>,
    compiler: Option<String>,
    c_name: Option<String>,
    source: Option<Cow<'a, str>>,
    line: Option<u64>,
}

fn file<'a>(subject: Subject<'a>, error: Option<&'a str>, symbols: Vec<Symbol<'a>>) -> File<'a> {
    File { file: subject.file.to_str_lossy(), member: subject.member.map(<[u8]>::to_str_lossy), error, symbols }
}

pub fn write_error(subject: Subject, message: &str, page: &mut Page) {
    page.item(&file(subject, Some(message), Vec::new()));
}

pub fn write(chosen: &Chosen, options: &Options, page: &mut Page) {
    let mut origin = Origin::of(chosen, options);
    let symbols = chosen.entries.iter().map(|entry| {
        let (name, version, is_default) = match entry.version {
            [] => split_version(entry.name),
            version => (entry.name, Some(version), entry.is_default_version),
        };
        let Meaning { language, compiler, source_name, c_name } = origin.meaning(entry);
        let line = chosen.lines.and_then(|lines| lines.line_of(entry));
        Symbol {
            name: name.to_str_lossy(),
            display: source_name,
            version: version.map(<[u8]>::to_str_lossy),
            default_version: is_default && version.is_some(),
            letter: entry.letter.into(),
            kind: kind_of(entry),
            binding: match entry.binding {
                Binding::Local => "local",
                Binding::Global => "global",
                Binding::Weak => "weak",
                Binding::Unique => "unique",
            },
            defined: !entry.is_undefined(),
            hidden: entry.is_hidden,
            value: (!entry.is_undefined()).then(|| format!("{:#x}", entry.value)),
            size: entry.size,
            section: (entry.section != 0).then(|| entry.section_name.to_str_lossy()),
            language,
            compiler,
            c_name: c_name.ok(),
            source: line.map(|line| line.path.to_string_lossy()),
            line: line.map(|line| line.number).filter(|&number| number != 0),
        }
    });
    page.item(&file(chosen.subject, None, symbols.collect()));
}

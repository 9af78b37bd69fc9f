//! Which library or object defines a name. There is no index on disk: an exact name is put to each
//! shared library's own hash table and each archive's own index.

pub mod places;
pub mod query;

use std::path::Path;

use bstr::ByteSlice;
use object::elf::ET_REL;
use rayon::prelude::*;
use serde::Serialize;

use crate::binary::archive::Archive;
use crate::binary::elf::{Target, file_type};
use crate::binary::object_file::ObjectFile;
use crate::binary::shared_object::SharedObject;
use crate::binary::store::{self, Store};
use crate::binary::symbol::{Symbol, split_version};
use crate::binary::{Format, Unreadable};
use crate::names::demangler::{Demangler, Style};
use crate::search::screen::Screen;
use crate::search::{is_archive_name, library_name};
use places::{Place, Places};
use query::{Match, Query};

#[derive(Serialize)]
pub struct Definer {
    pub file: String,
    /// What brings it into a link.
    pub flags: Vec<String>,
    /// Set where the file is not for this machine.
    pub machine: Option<String>,
    pub symbols: Vec<Definition>,
}

#[derive(Serialize, PartialEq, Eq, PartialOrd, Ord)]
pub struct Definition {
    pub display: String,
    pub name: String,
    pub version: Option<String>,
    /// False for `name@VERSION`, which is kept only for programs that were linked long ago.
    pub linkable: bool,
    pub member: Option<String>,
}

#[derive(Default)]
pub struct Answer {
    /// The build's own files, then what `-l` finds by itself, then the rest.
    pub definers: Vec<Definer>,
    pub unreadable: Vec<(String, String)>,
}

pub fn search(places: &Places, query: &Query) -> Answer {
    let everything = Style::everything();
    let screen = (query.kind == Match::Exact).then(|| Screen::new(&[query.name.as_bytes()]));
    let scan = |place: &Place| {
        let demangler = Demangler::new(&query.style);
        let mut scan = Scan { query, screen: screen.as_ref(), demangler, target: None, found: Vec::new() };
        let trouble = scan.file(place).err();
        let Scan { target, mut found, .. } = scan;
        let mut demangler = Demangler::new(&everything);
        found.iter_mut().for_each(|definition| definition.display = demangler.shown(definition.name.as_bytes()));
        found.sort();
        found.dedup();
        (target, found, trouble)
    };
    let mut answer = Answer::default();
    let scans: Vec<_> = places.files.par_iter().map(scan).collect();
    for (place, (target, symbols, trouble)) in places.files.iter().zip(scans) {
        let file = || place.path.to_string_lossy().into_owned();
        answer.unreadable.extend(trouble.map(|why| (file(), why.to_string())));
        if !symbols.is_empty() {
            let foreign = target.filter(|&its| places.target.is_some_and(|ours| ours != its));
            let machine = foreign.map(|its| its.to_string());
            answer.definers.push(Definer { file: file(), flags: places.flags(place), machine, symbols });
        }
    }
    answer.definers.sort_by_cached_key(Definer::drawbacks);
    answer
}

impl Definer {
    /// What speaks against linking this file, the gravest first.
    fn drawbacks(&self) -> [bool; 8] {
        /// These define the C library's names in order to watch its calls.
        const INTERPOSERS: [&str; 6] = ["asan", "hwasan", "lsan", "tsan", "c_malloc_debug", "memusage"];
        const RUNTIMES: [&str; 4] = ["c", "m", "stdc++", "gfortran"];
        let path = Path::new(&self.file);
        let name = library_name(path).unwrap_or_default();
        [
            self.machine.is_some(),
            self.symbols.iter().all(|symbol| !symbol.linkable),
            INTERPOSERS.contains(&name),
            path.is_absolute(),
            self.flags.len() > 1,
            self.flags.iter().any(|flag| flag.starts_with("-l:")),
            !RUNTIMES.contains(&name),
            is_archive_name(path),
        ]
    }
}

struct Scan<'a> {
    query: &'a Query,
    screen: Option<&'a Screen>,
    demangler: Demangler<'a>,
    target: Option<Target>,
    found: Vec<Definition>,
}

impl Scan<'_> {
    fn file(&mut self, place: &Place) -> Result<(), Unreadable> {
        if self.screen.is_some_and(|screen| screen.rules_out(&place.path)) {
            return Ok(());
        }
        let data = &store::map(&place.path).map_err(|error| Unreadable::Io(error.to_string()))?[..];
        self.target = Target::of(data);
        match Format::of(data) {
            Format::Archive => self.archive(place, data),
            Format::Elf if file_type(data)? != ET_REL => self.shared(data),
            Format::Elf | Format::Bitcode => self.object(data, None),
            Format::Other => Ok(()),
        }
    }

    fn consider(&mut self, (name, version, is_default): (&[u8], Option<&[u8]>, bool), member: Option<&[u8]>) {
        let has_version = self.query.version.as_ref().is_none_or(|wanted| version == Some(wanted.as_bytes()));
        if has_version && self.query.matches(name, &mut self.demangler) {
            let text = |bytes: &[u8]| bytes.to_str_lossy().into_owned();
            let (name, version, member) = (text(name), version.map(text), member.map(text));
            self.found.push(Definition { display: String::new(), name, version, linkable: is_default, member });
        }
    }

    fn consider_all<'s>(&mut self, symbols: impl Iterator<Item = &'s Symbol<'s>>, member: Option<&[u8]>) {
        symbols.for_each(|symbol| self.consider((symbol.name, symbol.version, symbol.is_default), member));
    }

    fn object(&mut self, data: &[u8], member: Option<&[u8]>) -> Result<(), Unreadable> {
        self.consider_all(ObjectFile::parse(data)?.offered(), member);
        Ok(())
    }

    fn shared(&mut self, data: &[u8]) -> Result<(), Unreadable> {
        match SharedObject::parse(data) {
            Ok(library) => self.consider_all(library.exports(), None),
            Err(Unreadable::Program) => {}
            Err(why) => return Err(why),
        }
        Ok(())
    }

    fn archive(&mut self, place: &Place, data: &[u8]) -> Result<(), Unreadable> {
        let store = Store::default();
        let archive = Archive::parse(data, &place.path, &store)?;
        if let Some(index) = &archive.index {
            for entry in index {
                let symbol = split_version(entry.symbol);
                if self.query.matches(symbol.0, &mut self.demangler) {
                    self.consider(symbol, Some(archive.member_name(entry.member)));
                }
            }
        } else {
            for member in archive.members()? {
                // An archive may hold other files than objects.
                _ = self.object(archive.member_data(member)?, Some(archive.member_name(member)));
            }
        }
        self.target = (!self.found.is_empty()).then(|| archive.target()).flatten();
        Ok(())
    }
}

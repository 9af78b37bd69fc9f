//! Turns files and symbols into evidence: the names that users know them by, and source lines.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use foldhash::{HashMap, HashSet};
use object::SectionIndex;

use super::case::{Case, Need};
use crate::binary::Contents;
use crate::binary::dwarf::DebugInfo;
use crate::binary::source_lines::SourceLine;
use crate::binary::symbol::Symbol;
use crate::link::table::Key;
use crate::link::unit::{Body, UnitId};
use crate::names::{self, fortran::ModuleEntity};
use crate::report::Evidence;
use crate::search::build_folder::is_users_own;
use crate::search::catalog::tidy;
use crate::search::sources::{self, Mention};
use crate::text::{listed, shorten};
use crate::toolchain::as_path;
use crate::toolchain::command::ArgId;
use crate::toolchain::driver::Language;

/// An object, member or shared library, whether or not it is part of the link.
#[derive(Clone)]
pub struct Holder<'data> {
    pub path: PathBuf,
    pub member: Option<&'data [u8]>,
    pub body: Body<'data>,
    /// The user's argument that names it.
    pub origin: Option<ArgId>,
}

impl<'data> Holder<'data> {
    pub fn is_users_own(&self) -> bool {
        is_users_own(&self.path)
    }

    pub fn is(&self, other: &Self) -> bool {
        self.path == other.path && self.member == other.member
    }

    /// The language that it was written in, where its symbols or its compiler tell.
    pub fn language(&self) -> Option<Language> {
        let by_source = self.body.object().and_then(|object| Language::of_file(as_path(object.source_name()?)));
        let is_fortran = |symbol: &Symbol| {
            ["_gfortran_", "_Fortran", "_QQ", "FIRModule"].iter().any(|start| symbol.name.starts_with_str(start))
                || symbol.name.to_str().is_ok_and(|name| ModuleEntity::parse(name).is_some())
        };
        by_source.or_else(|| self.body.symbols().iter().any(is_fortran).then_some(Language::Fortran))
    }

    pub fn debug_info(&self) -> Option<DebugInfo<'data>> {
        let object = self.body.object()?;
        DebugInfo::load(&object.sections()?, &object.symbols)
    }

    /// The compiler that made it, and from GCC with `-g`, its flags.
    pub fn producer(&self) -> String {
        self.debug_info().and_then(|info| info.producer()).or_else(|| self.body.object()?.comment()).unwrap_or_default()
    }
}

/// "`f`", "`f` and `g`", or "`f` and 12 more".
pub fn quoted_names<'name>(symbols: impl IntoIterator<Item = &'name [u8]>) -> String {
    let symbols: Vec<_> = symbols.into_iter().collect();
    let shown: Vec<_> = symbols.iter().take(3).map(|symbol| quoted(symbol)).collect();
    match symbols.len() {
        count if count <= 3 && shown.concat().len() < 60 => listed(shown, 3),
        1 => shown.concat(),
        count => format!("{} and {} more", shown[0], count - 1),
    }
}

pub fn quoted(symbol: &[u8]) -> String {
    const LONGEST: usize = 70;
    let name = tidy_types(&names::display(symbol));
    match name.split_once('(').filter(|(head, _)| name.len() > LONGEST && !head.is_empty()) {
        Some((head, _)) => format!("`{}(...)`", shorten(head, LONGEST)),
        None => format!("`{}`", shorten(&name, LONGEST)),
    }
}

/// Writes the standard library's types as sources do.
pub fn tidy_types(name: &str) -> String {
    let mut name = name.replace("std::__cxx11::", "std::").replace("std::__1::", "std::");
    for (long, short) in [
        ("std::basic_string<char, std::char_traits<char>, std::allocator<char> >", "std::string"),
        ("std::basic_string_view<char, std::char_traits<char> >", "std::string_view"),
        ("std::basic_ostream<char, std::char_traits<char> >", "std::ostream"),
        ("[abi:cxx11]", ""),
    ] {
        name = name.replace(long, short);
    }
    name
}

pub fn need_names<'need, 'data: 'need>(needs: impl IntoIterator<Item = &'need &'need Need<'data>>) -> String {
    quoted_names(needs.into_iter().map(|need| need.name()))
}

/// Evidence from source text, which names the source in place of an object.
pub fn from_mention(mention: &Mention, label: impl Into<String>) -> Evidence {
    Evidence {
        source: Some(mention.path.display().to_string()),
        line: Some(mention.line),
        excerpt: Some(mention.text.clone()),
        focus: mention.name.clone(),
        ..Evidence::new(mention.path.display(), label)
    }
}

impl<'data> Case<'_, '_, 'data> {
    /// A unit of the link as it would be in the right order.
    pub fn holder(&self, id: UnitId) -> Holder<'data> {
        let unit = &self.attempt.link()[id];
        Holder { path: unit.path.clone(), member: unit.member, body: unit.body, origin: self.attempt.origin(id) }
    }

    /// The part of a file off the line that defines a symbol. A script has no such part.
    pub fn definer_in(&self, path: &Path, name: &[u8]) -> Option<(Holder<'data>, Symbol<'data>)> {
        let files = self.inquiry.bench.files;
        let (member, body) = match files.open(path).ok()? {
            Contents::Object(object) => (None, Body::Object(object)),
            Contents::Shared(library) => (None, Body::Shared(library)),
            Contents::Archive(archive) => {
                let offset = archive.index.as_ref()?.iter().find(|entry| entry.symbol == name)?.member;
                (Some(archive.member_name(offset)), Body::Object(files.member(path, archive, offset).ok()?))
            }
            Contents::Script(_) => return None,
        };
        let symbol = *body.symbols().iter().find(|symbol| symbol.is_offered() && symbol.name == name)?;
        Some((Holder { path: path.into(), member, body, origin: None }, symbol))
    }

    /// A path as the user knows it: a scratch object goes by its source's name.
    pub fn shown(&self, path: &Path) -> String {
        self.inquiry.bench.source_of(path).unwrap_or_else(|| tidy(path)).display().to_string()
    }

    /// As [`Self::shown`], less the folder of an installed library.
    pub fn short(&self, path: &Path) -> String {
        // Nobody knows `libm.a` by the name of the file that its script leads to.
        let script = self
            .attempt
            .inputs
            .list
            .iter()
            .find(|input| input.path == path)
            .and_then(|input| input.request.script.as_deref());
        match script.unwrap_or(path).file_name() {
            Some(name) if !is_users_own(path) => name.to_string_lossy().into(),
            _ => self.shown(path.strip_prefix(".").unwrap_or(path)),
        }
    }

    /// `libx.a(y.o)`, for use in a sentence.
    pub fn name(&self, holder: &Holder) -> String {
        let file = self.short(&holder.path);
        holder.member.map_or(file.clone(), |member| format!("{file}({})", member.as_bstr()))
    }

    /// Who needs a symbol, for use in a sentence.
    pub fn user_name(&self, need: &Need) -> String {
        need.user().map_or("the command line".into(), |user| self.name(user))
    }

    pub fn evidence(&self, holder: &Holder, label: impl Into<String>) -> Evidence {
        Evidence {
            member: holder.member.map(|member| member.to_str_lossy().into()),
            ..Evidence::new(self.shown(&holder.path), label).brief(self.short(&holder.path))
        }
    }

    pub fn definition_evidence(&self, holder: &Holder, symbol: &Symbol, label: impl Into<String>) -> Evidence {
        let line = holder.debug_info().and_then(|info| info.line_of_definition(symbol));
        at_line(self.evidence(holder, label), line, symbol.name)
    }

    /// "main.o needs `f` and 2 more", at the first use.
    pub fn use_evidence(&self, holder: &Holder, site: Option<(SectionIndex, u64)>, symbols: &[&[u8]]) -> Evidence {
        let line = site.and_then(|(section, offset)| holder.debug_info()?.line_of_code(section, offset));
        let within = site
            .filter(|_| line.is_none() && symbols.len() == 1)
            .and_then(|(section, offset)| holder.body.object()?.symbol_at(section, offset));
        let within =
            within.filter(|symbol| symbol.name != b"MAIN__").map(|symbol| format!(", in {}", quoted(symbol.name)));
        let label = format!("needs {}{}", quoted_names(symbols.iter().copied()), within.unwrap_or_default());
        at_line(self.evidence(holder, label), line, symbols[0])
    }

    /// One piece of evidence for each file that has these needs.
    pub fn uses_evidence(&self, needs: &[&Need]) -> Vec<Evidence> {
        const MOST_WITH_LINES: usize = 20;
        let uses = needs.iter().flat_map(|need| need.users.iter().map(|(holder, site)| (holder, *site, need.name())));
        let by_file = grouped(uses, |(holder, ..)| holder.path.clone());
        let evidence = by_file.into_iter().enumerate().map(|(index, uses)| {
            let (first, site, _) = uses[0];
            let symbols: Vec<_> = uses.iter().filter(|(holder, ..)| holder.is(first)).map(|&(.., name)| name).collect();
            self.use_evidence(first, site.filter(|_| index < MOST_WITH_LINES), &symbols)
        });
        evidence.collect()
    }

    /// Where the sources and headers of the build have these identifiers.
    pub fn mentions(&self, identifiers: impl IntoIterator<Item = String>) -> Vec<Mention> {
        let build = self.inquiry.build();
        let paths: Vec<_> = build.headers.iter().chain(&build.sources).collect();
        sources::mentions(&paths, &identifiers.into_iter().collect())
    }

    pub fn is_defined(&self, name: &'data [u8]) -> bool {
        self.attempt.link().table.get(Key::plain(name)).is_some_and(|slot| slot.definition.is_some())
    }
}

fn at_line(evidence: Evidence, line: Option<SourceLine>, symbol: &[u8]) -> Evidence {
    let Some(SourceLine { path, line }) = line else { return evidence };
    in_source(evidence, &path, line, names::identifier(symbol))
}

/// Points evidence at a line of source, and at a word in it.
pub fn in_source(evidence: Evidence, path: &Path, line: u64, focus: String) -> Evidence {
    let current = std::env::current_dir().unwrap_or_default();
    let source = Some(path.strip_prefix(current).unwrap_or(path).display().to_string());
    Evidence { source, line: Some(line), excerpt: sources::read_line(path, line), focus, ..evidence }
}

/// Each symbol once, in the order in which they first appear.
pub fn distinct<'data>(symbols: impl Iterator<Item = &'data [u8]>) -> Vec<&'data [u8]> {
    let mut seen = HashSet::default();
    symbols.filter(|&symbol| seen.insert(symbol)).collect()
}

/// Groups items by a key, in the order in which the keys first appear.
pub fn grouped<T, K: std::hash::Hash + Eq>(items: impl IntoIterator<Item = T>, key: impl Fn(&T) -> K) -> Vec<Vec<T>> {
    let mut places = HashMap::default();
    let mut groups: Vec<Vec<T>> = Vec::new();
    for item in items {
        let place = *places.entry(key(&item)).or_insert(groups.len());
        groups.resize_with(groups.len().max(place + 1), Vec::new);
        groups[place].push(item);
    }
    groups
}

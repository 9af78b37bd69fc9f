//! Pairs each missing symbol with the definitions that were probably meant: those with the same
//! identifier in any language, scope, letter case or linkage.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use bstr::ByteSlice;
use foldhash::{HashMap, HashSet};

use super::case::{Case, Need};
use super::evidence::{Holder, grouped};
use crate::binary::Contents;
use crate::binary::archive::MemberOffset;
use crate::binary::symbol::{Symbol, SymbolKind};
use crate::link::files::Files;
use crate::link::inputs::Input;
use crate::link::table::Key;
use crate::link::unit::Body;
use crate::names::fortran::{Compiler, ModuleEntity, external_stem};
use crate::names::itanium::Entity;
use crate::report::Finding;
use crate::search::build_folder::is_users_own;
use crate::toolchain::driver::Language;

/// Names such as `size` and `operator()` are shared by thousands of unrelated functions.
const MOST_PAIRS_FOR_ONE_NEED: usize = 200;

/// What a symbol's spelling says.
#[derive(Clone, Debug)]
pub enum Meaning {
    Cxx(Entity),
    InModule { compiler: Compiler, module: String, name: String },
    Plain(String),
}

impl Meaning {
    pub fn of(symbol: &[u8]) -> Self {
        if let Some(entity) = Entity::parse(symbol) {
            return Self::Cxx(entity);
        }
        let text = symbol.to_str_lossy();
        // flang names an internal procedure after its host.
        if let Some((_, inner)) = text.strip_prefix("_QF").and_then(|rest| rest.rsplit_once('P')) {
            return Self::Plain(inner.into());
        }
        match ModuleEntity::guess(without_clone_suffix(&text)) {
            Some(ModuleEntity { compiler, module, name }) => {
                Self::InModule { compiler, module: module.into(), name: name.into() }
            }
            None => Self::Plain(without_clone_suffix(&text).into()),
        }
    }

    pub fn identifier(&self) -> &str {
        match self {
            Self::Cxx(Entity { name, .. }) | Self::InModule { name, .. } | Self::Plain(name) => name,
        }
    }

    pub fn entity(&self) -> Option<&Entity> {
        if let Self::Cxx(entity) = self { Some(entity) } else { None }
    }
}

/// Compilers number their private copies, as in `f.constprop.0` and `inner.2`.
pub fn without_clone_suffix(symbol: &str) -> &str {
    let is_numbered = symbol.rsplit_once('.').is_some_and(|(_, last)| last.parse::<u64>().is_ok());
    if is_numbered { symbol.split('.').next().unwrap_or(symbol) } else { symbol }
}

pub struct Pair<'data> {
    pub need: Need<'data>,
    pub wanted: Rc<Meaning>,
    pub holder: Holder<'data>,
    pub symbol: Symbol<'data>,
    pub given: Meaning,
    pub is_on_line: bool,
}

impl Pair<'_> {
    pub fn user_language(&self) -> Option<Language> {
        self.need.user()?.language()
    }
}

/// The definitions in one file, by the stem of their identifier. An installed archive's come from
/// its index, and have no details until their member is read.
type NameIndex<'data> = HashMap<String, Vec<(Option<MemberOffset>, &'data [u8], Option<Symbol<'data>>)>>;

#[derive(Default)]
pub struct NameIndexes<'data>(RefCell<HashMap<PathBuf, Rc<NameIndex<'data>>>>);

impl<'data> NameIndexes<'data> {
    fn of(&self, input: &Input<'data>, files: &'data Files<'data>) -> Rc<NameIndex<'data>> {
        self.0.borrow_mut().entry(input.path.clone()).or_insert_with(|| Rc::new(index_names(input, files))).clone()
    }
}

fn index_names<'data>(input: &Input<'data>, files: &'data Files<'data>) -> NameIndex<'data> {
    let mut index = NameIndex::default();
    let mut add = |member, name: &'data [u8], symbol: Option<Symbol<'data>>| {
        if symbol
            .is_none_or(|symbol| symbol.is_defined() && !matches!(symbol.kind, SymbolKind::File | SymbolKind::Section))
        {
            index.entry(external_stem(Meaning::of(name).identifier())).or_default().push((member, name, symbol));
        }
    };
    let is_own = is_users_own(&input.path);
    match input.contents {
        Contents::Object(object) if is_own => {
            object.symbols.iter().for_each(|symbol| add(None, symbol.name, Some(*symbol)))
        }
        Contents::Shared(library) => {
            let private = if is_own { library.private_symbols() } else { Vec::new() };
            library.exports().chain(&private).for_each(|symbol| add(None, symbol.name, Some(*symbol)));
        }
        Contents::Archive(archive) if is_own => {
            for offset in archive.members().unwrap_or_default() {
                let symbols = files.member(&input.path, archive, offset).into_iter().flat_map(|object| &object.symbols);
                symbols.for_each(|symbol| add(Some(offset), symbol.name, Some(*symbol)));
            }
        }
        Contents::Archive(archive) => {
            archive.index.iter().flatten().for_each(|entry| add(Some(entry.member), entry.symbol, None))
        }
        _ => {}
    }
    index
}

pub fn holder_in<'data>(
    input: &Input<'data>,
    member: Option<MemberOffset>,
    files: &'data Files<'data>,
) -> Option<Holder<'data>> {
    let (member, body) = match (input.contents, member) {
        (Contents::Object(object), _) => (None, Body::Object(object)),
        (Contents::Shared(library), _) => (None, Body::Shared(library)),
        (Contents::Archive(archive), Some(offset)) => {
            (Some(archive.member_name(offset)), Body::Object(files.member(&input.path, archive, offset).ok()?))
        }
        _ => return None,
    };
    Some(Holder { path: input.path.clone(), member, body, origin: input.request.origin })
}

/// The line's files once each, the user's own first.
fn distinct_inputs<'case, 'data>(case: &'case Case<'_, '_, 'data>) -> Vec<&'case Input<'data>> {
    let mut seen = HashSet::default();
    let mut inputs: Vec<_> = case.attempt.inputs.list.iter().filter(|input| seen.insert(&input.path)).collect();
    inputs.sort_by_key(|input| !is_users_own(&input.path));
    inputs
}

/// Looks in the files of the line, members that the link does not take included.
pub fn on_line<'data>(case: &Case<'_, '_, 'data>) -> Vec<Pair<'data>> {
    let needs = case.open_needs();
    if needs.is_empty() {
        return Vec::new();
    }
    let files = case.inquiry.bench.files;
    let indexes: Vec<_> =
        distinct_inputs(case).into_iter().map(|input| (input, case.name_indexes.of(input, files))).collect();
    let mut pairs = Vec::new();
    for need in needs {
        let wanted = Rc::new(Meaning::of(need.name()));
        let stem = external_stem(wanted.identifier());
        let mut entries: Vec<_> = indexes
            .iter()
            .flat_map(|(input, index)| index.get(&stem).into_iter().flatten().map(move |entry| (input, entry)))
            .collect();
        if entries.len() > MOST_PAIRS_FOR_ONE_NEED {
            // Mangled names begin with their scope, so the nearest are kept.
            entries.sort_by_key(|(_, (_, name, _))| {
                std::cmp::Reverse(name.iter().zip(need.name()).take_while(|(a, b)| a == b).count())
            });
            entries.truncate(MOST_PAIRS_FOR_ONE_NEED);
        }
        for (input, &(member, name, symbol)) in entries {
            let Some(holder) = holder_in(input, member, files) else { continue };
            let symbol = symbol.or_else(|| {
                holder.body.symbols().iter().find(|symbol| symbol.is_offered() && symbol.name == name).copied()
            });
            pairs.extend(symbol.map(|symbol| Pair {
                need: need.clone(),
                wanted: wanted.clone(),
                holder,
                symbol,
                given: Meaning::of(name),
                is_on_line: true,
            }));
        }
    }
    pairs
}

/// Tries the usual other spellings of each name on the libraries that are not on the line.
pub fn elsewhere<'data>(case: &Case<'_, '_, 'data>) -> Vec<Pair<'data>> {
    let mut questions = Vec::new();
    for need in case.open_needs().into_iter().filter(|need| need.user().is_some_and(Holder::is_users_own)) {
        let wanted = Rc::new(Meaning::of(need.name()));
        let stem = external_stem(wanted.identifier());
        for spelling in [wanted.identifier().to_owned(), format!("{stem}_"), stem] {
            questions.push((
                need.clone(),
                wanted.clone(),
                Key::plain(case.inquiry.bench.files.keep(spelling.as_bytes())),
            ));
        }
    }
    if questions.is_empty() {
        return Vec::new();
    }
    let answers = case.catalog().definers(&questions.iter().map(|&(.., key)| key).collect::<Vec<_>>());
    let pair = |((need, wanted, key), files): ((Need<'data>, Rc<Meaning>, Key), Vec<_>)| {
        let mut paths: Vec<&Path> = files.into_iter().map(|id| &case.catalog()[id]).collect();
        paths.sort_by_key(|path| (!is_users_own(path), path.as_os_str().len()));
        let (holder, symbol) = paths.into_iter().find_map(|path| case.definer_in(path, key.name))?;
        (key.name != need.name()).then(|| Pair {
            need,
            wanted,
            holder,
            symbol,
            given: Meaning::of(key.name),
            is_on_line: false,
        })
    };
    questions.into_iter().zip(answers).filter_map(pair).collect()
}

/// Every name that the user's own files on the line offer.
pub fn own_definitions<'data>(case: &Case<'_, '_, 'data>) -> Vec<(Holder<'data>, Symbol<'data>)> {
    let files = case.inquiry.bench.files;
    let mut definitions = Vec::new();
    for input in distinct_inputs(case).into_iter().filter(|input| is_users_own(&input.path)) {
        let index = case.name_indexes.of(input, files);
        let mut offered: Vec<_> = index
            .values()
            .flatten()
            .filter_map(|&(member, _, symbol)| Some((member, symbol.filter(Symbol::is_offered)?)))
            .collect();
        offered.sort_by_key(|(_, symbol)| symbol.name);
        definitions.extend(
            offered.into_iter().filter_map(|(member, symbol)| Some((holder_in(input, member, files)?, symbol))),
        );
    }
    definitions
}

/// For each need that is still open, the first of its pairs that `classify` knows. They come in
/// groups of one kind and one defining file, which is one root cause.
pub fn root_causes<'pairs, 'data, Kind: Copy + Eq + std::hash::Hash>(
    case: &Case<'_, '_, 'data>,
    pairs: impl IntoIterator<Item = &'pairs Pair<'data>>,
    classify: impl Fn(&Pair<'data>) -> Option<Kind>,
) -> Vec<(Kind, Vec<&'pairs Pair<'data>>)> {
    let mut open: HashSet<Key> = case.attempt.missing_keys();
    open.retain(|&key| !case.is_settled(key));
    let mut chosen = Vec::new();
    for pair in pairs {
        if open.contains(&pair.need.key)
            && let Some(kind) = classify(pair)
        {
            open.remove(&pair.need.key);
            chosen.push((kind, pair));
        }
    }
    let groups = grouped(chosen, |(kind, pair)| (*kind, pair.holder.path.clone()));
    groups.into_iter().map(|group| (group[0].0, group.into_iter().map(|(_, pair)| pair).collect())).collect()
}

pub fn needs_of<'pairs, 'data>(pairs: &[&'pairs Pair<'data>]) -> Vec<&'pairs Need<'data>> {
    pairs.iter().map(|pair| &pair.need).collect()
}

impl<'data> Case<'_, '_, 'data> {
    /// The two sides of the first pair, and a word on the rest.
    pub fn contrast(&self, finding: Finding, pairs: &[&Pair<'data>], label: String) -> Finding {
        let first = pairs[0];
        let others = (pairs.len() > 1)
            .then(|| format!("the same holds for {}", super::evidence::need_names(&needs_of(&pairs[1..]))));
        let off_line = (!first.is_on_line)
            .then(|| format!("{} is not on the line either, and must be added", self.short(&first.holder.path)));
        let uses = self.uses_evidence(&[&first.need]).into_iter().take(2);
        finding
            .evidence(uses.chain([self.definition_evidence(&first.holder, &first.symbol, label)]))
            .notes(others)
            .notes(off_line)
    }
}

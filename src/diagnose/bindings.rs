//! Which definition each reference of a link is bound to, and what both sides say about it.

use std::path::PathBuf;

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::case::Case;
use super::evidence::Holder;
use super::recompiled::{self, Twin};
use super::repair::{is_c_library, runtimes};
use crate::abi::from_calls;
use crate::abi::from_dwarf::{self, Questions};
use crate::abi::model::Facts;
use crate::binary::dwarf::DebugInfo;
use crate::binary::dynamic::{Dynamic, Layout};
use crate::binary::elf::Sections;
use crate::binary::store::Store;
use crate::binary::symbol::{Binding as SymbolBinding, Symbol, SymbolKind};
use crate::binary::{debug_files, store};
use crate::gcc_tree::{Dump, calls};
use crate::link::table::{Key, Slot};
use crate::link::unit::{Body, Reference, Unit, UnitId};
use crate::progress;
use crate::toolchain::scratch::tree_dump_of;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    /// The user refers to the symbol.
    Reference,
    /// The user defines it too, but the other definition takes its place.
    Replaced,
    /// Both are in one linked file, in different sources.
    Internal,
}

#[derive(Clone, Copy)]
pub struct Binding<'data> {
    pub relation: Relation,
    pub user: UnitId,
    pub used: &'data Symbol<'data>,
    pub definer: UnitId,
    pub defined: &'data Symbol<'data>,
}

/// False for what the driver adds and for the C library, whose declarations come from their own headers.
pub fn is_of_interest(case: &Case, unit: UnitId) -> bool {
    let path = &case.attempt.link()[unit].path;
    (case.attempt.origin(unit).is_some() || case.holder(unit).is_users_own())
        && !is_c_library(path)
        && !runtimes::is_runtime_library(path)
}

pub fn list<'data>(case: &Case<'_, '_, 'data>) -> Vec<Binding<'data>> {
    let link = case.attempt.link();
    let is_own: Vec<bool> = link.iter().map(|(id, _)| case.holder(id).is_users_own()).collect();
    // `check` takes files that may belong to several programs.
    let ambiguous: HashSet<_> = link.duplicates.iter().map(|duplicate| duplicate.first.1.name).collect();
    let mut bindings = Vec::new();
    for (user, unit) in link.iter() {
        let mut add = |relation, used: &'data Symbol<'data>, slot: Option<&Slot<'data>>| {
            let Some((definer, defined)) = slot.and_then(|slot| slot.definition?.source) else { return };
            // Two installed libraries were built to fit each other.
            if (is_own[user.0] || is_own[definer.0])
                && !ambiguous.contains(used.name)
                && (definer != user || relation == Relation::Internal)
                && used.name != b"main"
            {
                bindings.push(Binding { relation, user, used, definer, defined });
            }
        };
        let symbols = unit.body.symbols();
        for reference in &unit.references {
            reference
                .symbol
                .inspect(|&index| add(Relation::Reference, &symbols[index], Some(&link.table[reference.slot])));
        }
        let slot = |symbol: &Symbol<'data>| link.table.get(Key::plain(symbol.name));
        let is_replaced = |symbol: &Symbol<'data>| {
            slot(symbol).and_then(|slot| slot.definer()).is_some_and(|definer| definer != user && is_own[definer.0])
        };
        let interposable =
            std::cell::LazyCell::new(|| unit.body.shared().map(|library| reached_through_loader(library.data)));
        for symbol in symbols.iter().filter(|symbol| symbol.binding != SymbolBinding::Local) {
            if !symbol.is_defined() && symbol.binding == SymbolBinding::Weak {
                add(Relation::Reference, symbol, slot(symbol));
            } else if symbol.is_defined()
                && is_replaced(symbol)
                && interposable.as_ref().is_none_or(|names| names.contains(symbol.name))
            {
                add(Relation::Replaced, symbol, slot(symbol));
            } else if symbol.is_defined()
                && case.attempt.is_of_files
                && unit.body.shared().is_some()
                && case.attempt.origin(user).is_some()
            {
                add(Relation::Internal, symbol, slot(symbol).filter(|slot| slot.definer() == Some(user)));
            }
        }
    }
    bindings.retain(|binding| binding.relation != Relation::Replaced || !is_same_library_code(binding));
    bindings
}

/// What [`list`] leaves out, if `check` was given those very files. Only their machine code is compared.
pub fn between_installed<'data>(case: &Case<'_, '_, 'data>) -> Vec<Binding<'data>> {
    if !case.attempt.is_of_files {
        return Vec::new();
    }
    let link = case.attempt.link();
    let is_named: Vec<bool> =
        link.iter().map(|(id, _)| case.attempt.origin(id).is_some() && !case.holder(id).is_users_own()).collect();
    let ambiguous: HashSet<_> = link.duplicates.iter().map(|duplicate| duplicate.first.1.name).collect();
    let references = link.iter().flat_map(|(user, unit)| unit.references.iter().map(move |it| (user, unit, it)));
    let binding = |(user, unit, reference): (UnitId, &Unit<'data>, &Reference)| {
        let (used, (definer, defined)) =
            (&unit.body.symbols()[reference.symbol?], link.table[reference.slot].definition?.source?);
        (is_named[user.0] && is_named[definer.0] && user != definer && !ambiguous.contains(used.name))
            .then_some(Binding { relation: Relation::Reference, user, used, definer, defined })
    };
    references.filter_map(binding).collect()
}

/// The symbols that a shared library reaches through the loader, and which another file can so take over.
fn reached_through_loader(data: &[u8]) -> HashSet<Vec<u8>> {
    let Ok(layout) = Layout::parse(data) else { return HashSet::default() };
    let dynamic = Dynamic::new(&layout, data);
    let symbols = dynamic.symbols();
    dynamic.references().filter_map(|reference| Some(symbols.get(reference.symbol)?.name.to_vec())).collect()
}

/// Every C++ file has thousands of copies of the standard library's templates. Only those whose
/// sizes differ can hide a type with two layouts.
fn is_same_library_code(binding: &Binding) -> bool {
    const STANDARD: [&[u8]; 8] =
        [b"_ZSt", b"_ZNSt", b"_ZNKSt", b"_ZNSa", b"_ZN9__gnu_cxx", b"_ZNK9__gnu_cxx", b"_ZT", b"DW.ref."];
    binding.used.size == binding.defined.size && STANDARD.iter().any(|start| binding.used.name.starts_with(start))
}

/// What each unit's debug information says about the symbols of these bindings.
pub fn gather<'data>(case: &Case<'_, '_, 'data>, bindings: &[Binding<'data>]) -> HashMap<UnitId, Facts> {
    let mut questions: HashMap<UnitId, Questions> = HashMap::default();
    let interesting: Vec<bool> = case.attempt.link().iter().map(|(id, _)| is_of_interest(case, id)).collect();
    for binding in bindings.iter().filter(|binding| interesting[binding.user.0]) {
        let asked = questions.entry(binding.user).or_default();
        match binding.relation {
            Relation::Replaced => asked.definitions.push(*binding.used),
            // Of the C library, only the size and kind of a variable are compared.
            _ if interesting[binding.definer.0] || binding.defined.kind != SymbolKind::Function => {
                asked.declarations.push(binding.used.name)
            }
            _ => {}
        }
        if interesting[binding.definer.0] {
            questions.entry(binding.definer).or_default().definitions.push(*binding.defined);
        }
    }
    let twins = recompiled::twins(case, questions.keys().copied());
    let job = |(id, asked)| {
        let job = Job::new(case, &case.holder(id), asked);
        (id, if let Some(twin) = twins.get(&id) { job.asking(twin) } else { job })
    };
    let mut jobs: Vec<_> = questions.into_iter().map(job).collect();
    // The largest first, so that no thread is left with one at the end.
    jobs.sort_by_key(|(_, job)| std::cmp::Reverse(job.data.len()));
    progress::step("reading debug information", || {
        jobs.into_iter().par_bridge().filter_map(|(id, job)| Some((id, job.run()?))).collect()
    })
}

/// What a file that is not part of the link says about one of its definitions.
pub fn about<'data>(case: &Case<'_, '_, 'data>, holder: &Holder<'data>, symbol: Symbol<'data>) -> Option<Facts> {
    Job::new(case, holder, Questions { declarations: Vec::new(), definitions: vec![symbol] }).run()
}

struct Job<'a, 'data> {
    path: PathBuf,
    data: &'data [u8],
    body: Body<'data>,
    questions: Questions<'data>,
    /// The source of an object that was compiled in scratch.
    source: Option<PathBuf>,
    debug_roots: &'a [PathBuf],
}

impl<'a, 'data> Job<'a, 'data> {
    fn new(case: &Case<'_, 'a, 'data>, holder: &Holder<'data>, mut questions: Questions<'data>) -> Self {
        questions.definitions.sort_by_key(|symbol| (symbol.name, symbol.value));
        questions.definitions.dedup_by_key(|symbol| (symbol.name, symbol.value));
        let data = match holder.body {
            Body::Object(object) => object.data,
            Body::Shared(library) => library.data,
        };
        let bench = case.inquiry.bench;
        Self {
            path: holder.path.clone(),
            data,
            body: holder.body,
            questions,
            source: bench.source_of(&holder.path),
            debug_roots: &bench.debug_roots,
        }
    }

    /// The same questions, put to a second compile of the object's source.
    fn asking(mut self, twin: &Twin<'data>) -> Self {
        let own: HashMap<_, _> = twin.object.offered().map(|symbol| (symbol.name, *symbol)).collect();
        let definitions = &mut self.questions.definitions;
        *definitions = definitions.iter().filter_map(|symbol| own.get(symbol.name).copied()).collect();
        let (path, source) = (twin.path.clone(), Some(twin.source.clone()));
        Self { path, data: twin.object.data, body: Body::Object(twin.object), source, ..self }
    }

    fn run(&self) -> Option<Facts> {
        let store = Store::default();
        let sections = match self.body {
            Body::Object(object) => object.sections()?,
            Body::Shared(_) => Sections::parse(self.data).ok()?,
        };
        let separate =
            || DebugInfo::load(&debug_files::separate(&sections, &self.path, self.debug_roots, &store)?, &[]);
        let info = DebugInfo::load(&sections, self.body.symbols()).or_else(separate)?;
        let split = debug_files::split_units(&info, &self.path, &store);
        let mut facts = from_dwarf::read(&info, &split, sections.target, &self.questions);
        if let Some(source) = &self.source
            && let Ok(text) = store::map(&tree_dump_of(&self.path))
            && let Ok(dump) = Dump::read(text.to_vec())
        {
            from_calls::add(&mut facts, &calls::external_calls(&dump), source);
        }
        Some(facts)
    }
}

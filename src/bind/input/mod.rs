//! Learns what a library offers, from its sources or its module files.

mod bodies;
mod calls;
mod comments;
mod externals;
mod lines;
mod locals;
mod source;
mod units;
mod uses;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use bstr::BString;
use rayon::prelude::*;

use super::Workshop;
use crate::fortran_mod::{Common, Module, Procedure};
use crate::text::listed;
use comments::Comments;
use source::{Source, refused};
pub use source::{has_fixed_ending, is_source};
use units::Kind;
pub use uses::{Keep, Uses};

#[derive(Default)]
pub struct Library {
    /// The modules to bind, by name.
    pub modules: Vec<Module>,
    /// Those given as module files. What they pass on from modules that were not given is bound too.
    pub installed: BTreeSet<String>,
    /// The other modules that define the types in use.
    pub dependencies: Vec<Module>,
    pub externals: Vec<Arc<Procedure>>,
    /// Those declared in procedures, each time that they are.
    pub commons: Vec<Common>,
    pub inferred: BTreeMap<calls::Dummy, Arc<Procedure>>,
    /// External procedures whose interface is not known, with the reason.
    pub unread: Vec<(String, String)>,
    /// Every binding label in the sources.
    pub labels: Vec<String>,
    pub comments: Comments,
    /// The sources that make up the library, in an order in which they compile.
    pub sources: Vec<PathBuf>,
    /// Several of them hold a main program too, and nothing else is defined twice.
    pub has_only_main_twice: bool,
    /// With `--build`, their objects.
    pub objects: Vec<BString>,
    /// For a source package, their text.
    pub texts: Vec<Text>,
    pub uses: Uses,
    /// The flag that puts large local arrays on the stack, if the sources can bear it.
    pub stack_flag: Option<BString>,
}

/// A source as the compiler sees it, which needs no other file.
pub struct Text {
    pub bytes: Vec<u8>,
    pub is_free: bool,
    pub has_modules: bool,
}

pub fn read(
    sources: &[PathBuf],
    module_files: &[PathBuf],
    workshop: &Workshop,
    warnings: &mut Vec<String>,
) -> Result<Library> {
    let mut library = Library::default();
    let sources = in_order(sources.par_iter().map(|path| Source::read(path, workshop)).collect())?;
    let (programs, mut sources): (Vec<_>, Vec<_>) = sources.into_iter().partition(Source::is_only_program);
    let has_repeats = leave_out_repeats(&mut sources, warnings);
    library.has_only_main_twice =
        !has_repeats && sources.iter().flat_map(|source| source.units(Kind::Program)).count() > 1;
    sources.iter_mut().for_each(|source| library.comments.absorb(std::mem::take(&mut source.comments)));
    library.labels = sources.iter().flat_map(|source| &source.labels).map(|label| label.text.clone()).collect();
    let ours: BTreeSet<&str> = sources.iter().flat_map(Source::provides).collect();
    library.stack_flag = workshop.stack_flag().filter(|_| sources.iter().all(Source::is_free));
    for wave in waves(&sources)? {
        let compile = |&at: &usize| compile(&sources[at], at, library.stack_flag.as_slice(), workshop);
        let objects = in_order(wave.par_iter().map(compile).collect())?;
        library.texts.extend(wave.iter().filter(|_| workshop.packs_sources).map(|&at| sources[at].text()));
        library.objects.extend(objects.into_iter().flatten());
        library.sources.extend(wave.iter().map(|&at| sources[at].path.clone()));
    }
    // Text that begins no unit passes for a main program, as free form does in a file named `.f`.
    for program in programs.iter().filter(|source| source.units(Kind::Program).any(|unit| unit.name.is_empty())) {
        program.check(workshop)?;
    }
    let names = listed(programs.iter().map(|source| source.path.display()), 3);
    ensure!(!sources.is_empty() || !module_files.is_empty(), "{names}: a main program has nothing to bind");

    let mut loader = workshop.loader();
    for unit in sources.iter().flat_map(|source| source.units(Kind::Module)) {
        library.modules.push(loader.read(&workshop.folder.join(format!("{}.mod", unit.name)))?);
    }
    for path in module_files {
        let module = loader.read(path)?;
        if !ours.contains(module.name.as_str()) && library.installed.insert(module.name.clone()) {
            library.modules.push(module);
        }
    }
    library.modules.sort_by(|a, b| a.name.cmp(&b.name));

    let (externals, unread): (Vec<_>, Vec<_>) = in_order(externals::read(&sources, workshop))?.into_iter().unzip();
    (library.externals, library.unread) = (externals.concat(), unread.concat());
    library.externals.sort_by(|a, b| a.id.cmp(&b.id));
    library.externals.dedup_by(|a, b| a.id == b.id);
    bodies::read(&mut library, &sources, workshop);

    let mut wanted: BTreeSet<String> = sources.iter().flat_map(|source| source.outline.needs.iter().cloned()).collect();
    wanted.extend(library.modules.iter().flat_map(|module| module.types.keys()).map(|id| id.module.clone()));
    wanted.retain(|name| !library.modules.iter().any(|module| module.name == *name));
    // One that cannot be read costs only the procedures that need its types.
    library.dependencies = wanted.iter().filter_map(|name| loader.read(&loader.find(name)?).ok()).collect();
    let has_more = !module_files.is_empty() || !workshop.flags.link.is_empty() || !library.dependencies.is_empty();
    let can_store_procedures = has_more || sources.iter().any(|source| source.stores_procedures);
    let bodies = sources.into_iter().map(|source| source.outline.bodies);
    library.uses = Uses::read(bodies, can_store_procedures, module_files.is_empty());
    Ok(library)
}

/// As in an archive, the first definition of an external procedure stands. BLAS and LAPACK both have `xerbla.f`.
/// Says whether any repeat is left, in a file that holds more.
fn leave_out_repeats(sources: &mut Vec<Source>, warnings: &mut Vec<String>) -> bool {
    let mut has_repeats = false;
    let mut homes: BTreeMap<String, PathBuf> = BTreeMap::new();
    sources.retain(|source| {
        let mut repeated = BTreeMap::<&Path, Vec<&str>>::new();
        for unit in source.units(Kind::Procedure) {
            homes.get(&unit.name).into_iter().for_each(|home| repeated.entry(home).or_default().push(&unit.name));
        }
        let is_all = !repeated.is_empty() && repeated.values().flatten().count() == source.outline.units.len();
        has_repeats |= !is_all && !repeated.is_empty();
        for (home, names) in repeated {
            let (names, path, home) = (listed(names, 3), source.path.display(), home.display());
            let outcome = if is_all { format!("{path} is left out") } else { "the two will not link".into() };
            warnings.push(format!("both {home} and {path} define {names}; {outcome}"));
        }
        for unit in source.units(Kind::Procedure) {
            homes.entry(unit.name.clone()).or_insert_with(|| source.path.clone());
        }
        !is_all
    });
    has_repeats
}

/// The first error by the order of the files, not by which thread was quickest.
fn in_order<T>(results: Vec<Result<T>>) -> Result<Vec<T>> {
    results.into_iter().collect()
}

/// Groups of sources that need only the groups before them.
fn waves(sources: &[Source]) -> Result<Vec<Vec<usize>>> {
    let mut providers = BTreeMap::new();
    for (at, source) in sources.iter().enumerate() {
        for name in source.provides() {
            if let Some(other) = providers.insert(name, at).filter(|&other| other != at) {
                bail!(
                    "module `{name}` is defined in both {} and {}",
                    sources[other].path.display(),
                    source.path.display()
                );
            }
        }
    }
    let (mut waves, mut waiting) = (Vec::new(), BTreeSet::from_iter(0..sources.len()));
    while !waiting.is_empty() {
        let is_ready = |at: &usize| {
            let mut needed = sources[*at].outline.needs.iter().filter_map(|name| providers.get(name.as_str()));
            needed.all(|provider| provider == at || !waiting.contains(provider))
        };
        let wave: Vec<usize> = waiting.iter().copied().filter(is_ready).collect();
        if wave.is_empty() {
            let names = waiting.iter().map(|&at| sources[at].path.display());
            bail!("modules use each other in a circle, among {}", listed(names, 6));
        }
        wave.iter().for_each(|at| _ = waiting.remove(at));
        waves.push(wave);
    }
    Ok(waves)
}

/// Makes a source's module files, and with `--build` its object.
fn compile(source: &Source, number: usize, more: &[BString], workshop: &Workshop) -> Result<Option<BString>> {
    let object = workshop.builds.then(|| BString::from(format!("linklens_{number}.o")));
    let action = match &object {
        Some(object) => [workshop.code_flags(), vec!["-c".into(), "-o".into(), object.clone()]].concat(),
        // External procedures are compiled when they are wrapped.
        None if source.outline.units.iter().all(|unit| unit.kind == Kind::Procedure) => return Ok(None),
        None => vec!["-fsyntax-only".into()],
    };
    let arguments = [&workshop.flags.compile[..], more, &action, &workshop.source_words(&source.path)].concat();
    workshop.compile(&arguments).with_context(|| refused(&source.path))?;
    Ok(object)
}

/// All that is done with a source's text without a compiler.
#[cfg(any(test, fuzzing))]
pub fn scan_source(text: &[u8]) {
    use crate::fortran_mod::{Id, Type, Variable};
    use crate::source::fortran::statements;
    use bstr::ByteSlice;

    let lines: Vec<Vec<u8>> = text.lines().map(Into::into).collect();
    let called = Arc::new(Procedure { is_implicit: true, ..Procedure::default() });
    let dummy = Variable { name: "f".into(), ty: Type::Procedure(called), ..Variable::default() };
    let procedure = &Procedure { arguments: vec![dummy], ..Procedure::default() };
    for form in [statements::SourceForm::Free, statements::SourceForm::Fixed(72)] {
        let outline = units::outline(statements::cut(&lines, form));
        Comments::read(&outline.declarations, &lines, form);
        outline.bodies.iter().for_each(|body| drop(body.commons()));
        calls::infer(&[calls::Caller {
            procedure,
            bodies: outline.bodies.iter().collect(),
            locals: &locals::Locals::default(),
            kinds: super::flags::Flags::default().default_kinds(),
        }]);
        let ids: Vec<_> = outline.bodies.iter().map(|body| Id::new(&body.module, &body.name)).collect();
        let uses = Uses::read([outline.bodies].into_iter(), false, true);
        for procedure in ids.into_iter().map(|id| Procedure { id, ..procedure.clone() }) {
            _ = (uses.of_callback(&procedure, "f"), uses.of_target(&procedure, "f"), uses.writing(&procedure, "f"));
        }
    }
}

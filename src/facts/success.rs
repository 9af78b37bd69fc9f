//! The facts of files that are bound to each other: by a link that succeeded, or by `check`.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::LazyLock;

use bstr::{BString, ByteSlice};
use object::elf;

use super::bindings::list::{Binding, Relation};
use super::bindings::sides::{Account, Conflict, Sides};
use super::bindings::{by_code, unused};
use super::file::InputFile;
use super::libtool;
use super::link::Link;
use super::subject::Subject;
use crate::abi::spell;
use crate::binary::dynamic::{Dynamic, Layout};
use crate::binary::elf::Target;
use crate::binary::store::map;
use crate::binary::symbol::SymbolKind;
use crate::link::unit::UnitId;
use crate::loader::binding::UndefinedSymbol;
use crate::loader::copies::StaleCopy;
use crate::loader::{Loader, ObjectId, Process};
use crate::report::{Evidence, Tally, Unchecked};
use crate::search::origin::is_installed;
use crate::text::grouped;
use crate::toolchain::as_path;
use crate::toolchain::driver::Language;
use crate::{names, progress};

pub struct Success<'a, 'data> {
    pub link: &'a Link<'data>,
    pub sides: &'a Sides<'data>,
    /// The bindings whose two sides have types that disagree.
    pub conflicts: Vec<Conflict<'a, 'data>>,
    pub by_code: by_code::Outcome<'data>,
    /// The members of the project's archives that are in the link in no way.
    pub unused: Vec<Rc<InputFile<'data>>>,
    /// False where the programs have been run, or are replayed in their own environment.
    pub is_start_in_doubt: bool,
    /// Names the programs. It may have to wait for the linker.
    programs: &'a dyn Fn() -> Vec<Program>,
    processes: OnceCell<Vec<Process>>,
}

/// A file, and the place that it is meant for.
pub type Program = (PathBuf, PathBuf);

pub const OWN_PROGRAM: &str = "/proc/self/exe";

static OWN_TARGET: LazyLock<Option<Target>> = LazyLock::new(|| Target::of(&map(OWN_PROGRAM.as_ref()).ok()?));

/// Reads the loader's cache and the C library, which the loading of any program will need.
pub fn rehearse_loading(loader: &Loader) {
    LazyLock::force(&OWN_TARGET);
    _ = loader.load(OWN_PROGRAM.as_ref()).map(|process| process.missing_versions());
}

/// What the loader would do with `file` if it were at `place`. A program for another machine is
/// loaded there, among files that we cannot see, and a library may count on its program.
pub fn load(loader: &Loader, file: &Path, place: &Path) -> Option<Process> {
    let process = progress::step("replaying the loader", || loader.load_as(file, place).ok())?;
    if Some(process[ObjectId::PROGRAM].dynamic().layout.target) != *OWN_TARGET {
        return None;
    }
    let is_program = process[ObjectId::PROGRAM].dynamic().interpreter().is_some();
    (is_program && process.missing_interpreter.is_none()).then_some(process)
}

/// As [`load`], for the output of a link, which libtool may start through a wrapper.
pub fn load_linked(link: &Link, file: &Path, place: &Path) -> Option<Process> {
    let (loader, linked) = (&link.world.loader, link.shared_libraries().map(|it| it.path.clone()));
    load(libtool::wrapped(loader, place, linked).as_ref().unwrap_or(loader), file, place)
}

/// CMake and libtool give a program its final run path when they install it, or run it through a wrapper.
pub fn is_due_at_installation(link: &Link, process: &Process) -> bool {
    let is_managed = |word: &BString| ["CMakeFiles/", ".libs/"].iter().any(|mark| word.contains_str(mark));
    let program = process[ObjectId::PROGRAM].dynamic();
    let run_path = program.string(elf::DT_RUNPATH).or(program.string(elf::DT_RPATH)).unwrap_or_default();
    let is_future = |folder: &[u8]| folder.starts_with(b"/") && !as_path(folder).exists();
    link.world.typed.iter().flat_map(|it| &it.args).flat_map(|arg| &arg.bare).any(is_managed)
        || (!process.missing.is_empty() && run_path.split_str(":").any(is_future))
}

pub fn fault_count(process: &Process) -> usize {
    let versions = process.missing_versions().iter().filter(|missing| missing.lack.is_fatal()).count();
    process.missing.len() + versions + undefined_symbols(process).len() + harmful_copies(process).len()
}

/// A copy with room to spare does no harm.
pub fn harmful_copies(process: &Process) -> Vec<StaleCopy> {
    process.stale_copies().into_iter().filter(|copy| copy.is_outgrown() || copy.is_protected).collect()
}

/// The system's libraries fit each other, and resolving all their symbols takes time.
pub fn undefined_symbols(process: &Process) -> Vec<UndefinedSymbol> {
    match process.libraries().iter().all(|library| is_installed(&library.path)) {
        _ if !process.missing.is_empty() => Vec::new(),
        true => process.undefined_symbols_of([ObjectId::PROGRAM]),
        false => process.undefined_symbols(),
    }
}

impl<'a, 'data> Success<'a, 'data> {
    pub fn new(link: &'a Link<'data>, sides: &'a Sides<'data>, programs: &'a dyn Fn() -> Vec<Program>) -> Self {
        let conflicts = sides.conflicts();
        let by_code = by_code::compare(link, sides, &conflicts);
        Self {
            link,
            sides,
            conflicts,
            by_code,
            unused: unused::members(link),
            is_start_in_doubt: true,
            programs,
            processes: OnceCell::new(),
        }
    }

    pub fn processes(&self) -> &[Process] {
        let of_program = |(file, place): &Program| load_linked(self.link, file, place);
        self.processes.get_or_init(|| (self.programs)().iter().filter_map(of_program).collect())
    }

    /// How many references were compared, and why the others were not.
    pub fn coverage(&self) -> (Tally, Vec<Unchecked>) {
        let (mut tally, mut gaps) = self.sides.gaps(self.link);
        gaps.sort_by_key(|&(unit, _)| &self.link.file(unit).path);
        self.by_code.add_gaps(self.link, &mut tally, &mut gaps);
        let gaps = grouped(gaps, |(unit, reason)| (&self.link.file(*unit).path, reason.clone()));
        let unchecked = |(unit, reason): &(UnitId, String)| Unchecked {
            file: self.link.file(*unit).evidence("").file,
            reason: reason.clone(),
        };
        // `ar --record-libdeps` adds a member that holds only flags.
        let unread = self.link.problems().filter_map(|problem| {
            let member = problem.member.as_ref().filter(|&name| name != "__.LIBDEP")?;
            let reason = format!("its member {member} {}", problem.fault);
            Some(Unchecked { file: problem.path.display().to_string(), reason })
        });
        (tally, gaps.iter().map(|same| unchecked(&same[0])).chain(unread).chain(self.not_loaded()).collect())
    }

    /// The programs given to `check` whose loading cannot be replayed.
    fn not_loaded(&self) -> Vec<Unchecked> {
        let programs = if self.link.world.typed.is_none() { (self.programs)() } else { Vec::new() };
        let not_loaded = |(path, _): &Program| {
            let data = map(path).ok()?;
            let interpreter =
                Dynamic::new(&Layout::parse(&data).ok()?, &data).interpreter()?.to_str_lossy().into_owned();
            let is_loaded = self.processes().iter().any(|process| process[ObjectId::PROGRAM].path == *path);
            let reason =
                format!("its loading was not replayed, since its loader, {interpreter}, is not this machine's glibc");
            (!is_loaded).then(|| Unchecked { file: path.display().to_string(), reason })
        };
        programs.iter().filter_map(not_loaded).collect()
    }

    /// The conflicts of one kind, by their symbol.
    pub fn conflicts_where(&self, is_wanted: impl Fn(&Conflict) -> bool) -> Vec<Vec<&Conflict<'a, 'data>>> {
        grouped(self.conflicts.iter().filter(|it| is_wanted(it)), |it| {
            (it.binding.defined.name, it.binding.defined.version)
        })
    }

    /// The calls of functions that no debug information describes, and whose names end as Fortran's do.
    pub fn untyped_fortran_calls(&self) -> impl Iterator<Item = &Binding<'data>> {
        self.sides.bindings.iter().filter(|it| {
            (it.relation == Relation::Reference
                && it.defined.kind == SymbolKind::Function
                && it.defined.name.ends_with(b"_"))
                && self.sides.definers_account(it).is_none()
        })
    }

    /// The file that uses a symbol, and the one that defines it.
    pub fn ends(&self, binding: &Binding) -> [&InputFile<'data>; 2] {
        [binding.user, binding.definer].map(|unit| &**self.link.file(unit))
    }

    /// One side of a conflict at its source line. Where that cannot be read, the label has the declaration.
    pub fn side_evidence(&self, unit: UnitId, symbol: &[u8], account: Option<Account>, label: &str) -> Evidence {
        let name = names::identifier(symbol);
        let place = account.and_then(|account| account.interface.place.as_ref());
        let mut evidence = self.link.file(unit).evidence_at(place, &name, label);
        if let Some(account) =
            account.filter(|it| evidence.excerpt.is_none() && it.interface.language != Language::Fortran)
        {
            evidence.label += &format!(": `{}`", spell::in_c(account.view, &name));
        }
        evidence
    }

    /// Both sides of the first conflict, and then its other users.
    pub fn conflict_evidence(&self, conflicts: &[&Conflict]) -> Vec<Evidence> {
        let user =
            |it: &&Conflict| self.side_evidence(it.binding.user, it.binding.used.name, it.used, &it.mismatch.used_as);
        let Conflict { binding, defined, mismatch, .. } = conflicts[0];
        let definition = self.side_evidence(binding.definer, binding.defined.name, *defined, &mismatch.defined_as);
        let others = conflicts[1..].iter().take(100).map(|conflict| Evidence { excerpt: None, ..user(conflict) });
        [user(&conflicts[0]), definition].into_iter().chain(others).collect()
    }
}

impl<'data> From<&Binding<'data>> for Subject<'data> {
    fn from(binding: &Binding<'data>) -> Self {
        Self::Binding(binding.user, binding.defined.name)
    }
}

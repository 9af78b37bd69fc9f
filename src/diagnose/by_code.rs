//! Compares by their machine code the bindings that debug information leaves open, and reports on them.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::bindings::{self, Binding, Relation, is_of_interest};
use super::case::Case;
use super::causes::{call_mismatch, data_mismatch, hidden_length};
use super::comparison::{Account, Conflict, Sides};
use super::evidence::{grouped, in_source, quoted};
use crate::abi::MismatchKind;
use crate::abi::by_code::{Clash, Pair, Side};
use crate::abi::call::Convention;
use crate::binary::symbol::SymbolKind;
use crate::link::resolve::Resolution;
use crate::link::table::Key;
use crate::link::unit::{Body, UnitId};
use crate::machine_code::{File, FileId, Gap, Instruction, Program, Spot};
use crate::report::{Evidence, Finding, Tally};
use crate::toolchain::driver::Language;
use crate::{names, progress};

/// With more references than this, `link` leaves those within an archive to `check`, or it would outlast the linker.
const MOST_REFERENCES: usize = 2000;

struct Found<'data> {
    binding: Binding<'data>,
    clash: Clash,
    /// Of the user and of the definer. One that lies in a callee may be in a third unit.
    instructions: [Option<(UnitId, Instruction)>; 2],
    is_typed: [bool; 2],
}

impl Found<'_> {
    /// The definition hands the register on, and the instruction that uses it lies in another file.
    fn is_in_callee(&self) -> bool {
        self.instructions[1].as_ref().is_some_and(|(unit, _)| *unit != self.binding.definer)
    }
}

#[derive(Default)]
pub struct Outcome<'data> {
    found: Vec<Found<'data>>,
    /// Functions that are not understood.
    gaps: Vec<(UnitId, Gap, Vec<u8>)>,
    compared: usize,
    /// The references between installed files, which only `check` looks at.
    installed: usize,
    /// A member of each archive whose own references were left out.
    skipped: Vec<UnitId>,
}

pub fn compare<'data>(case: &Case<'_, '_, 'data>, sides: &Sides<'data>, conflicts: &[Conflict]) -> Outcome<'data> {
    let link = case.attempt.link();
    let interesting: Vec<bool> = link.iter().map(|(id, _)| is_of_interest(case, id)).collect();
    let settled: HashSet<_> = conflicts.iter().map(|it| (it.binding.user, it.binding.used.name)).collect();
    let is_open = |binding: &&Binding| {
        binding.relation == Relation::Reference
            && interesting[binding.user.0]
            && (interesting[binding.definer.0] || binding.defined.kind != SymbolKind::Function)
            && !settled.contains(&(binding.user, binding.used.name))
            && !sides.is_typed(binding)
    };
    let installed = bindings::between_installed(case);
    let has_code = |binding: &&Binding| {
        link[binding.user].body.object().is_some_and(|object| object.lto.is_none())
            && link[binding.definer].body.object().is_none_or(|object| object.lto.is_none())
            // Compilers make up vtables and the like.
            && !binding.used.name.starts_with(b"_ZT")
    };
    let mut open: Vec<_> = sides.bindings.iter().filter(is_open).chain(&installed).filter(has_code).copied().collect();
    let mut skipped = Vec::new();
    if !case.attempt.is_of_files && open.len() > MOST_REFERENCES {
        let is_within = |binding: &mut Binding| link[binding.user].input == link[binding.definer].input;
        skipped.extend(open.extract_if(.., is_within).map(|binding| binding.user));
        skipped.dedup_by_key(|&mut unit| link[unit].input);
    }
    open.sort_by_key(|binding| binding.user);
    let (Some(target), Some(convention), false) = (case.attempt.inputs.target, sides.convention, open.is_empty())
    else {
        return Outcome { skipped, ..Outcome::default() };
    };
    let files = link.iter().map(|(id, unit)| File {
        data: match unit.body {
            Body::Object(object) => object.data,
            Body::Shared(library) => library.data,
        },
        symbols: unit.body.symbols(),
        is_runtime: !interesting[id.0],
    });
    let resolve = |file: FileId, index: usize| {
        let (unit, symbol) = definition_of(link, UnitId(file.0), index)?;
        Some((FileId(unit.0), symbol))
    };
    let Some(program) = Program::new(target, files.collect(), &resolve) else { return Outcome::default() };
    let involved: HashSet<UnitId> = open.iter().flat_map(|binding| [binding.user, binding.definer]).collect();
    let fortran = involved.into_iter().filter(|&unit| hidden_length::is_fortran(case, unit)).collect();
    let comparer = Comparer { link, sides, program, convention, fortran, interesting: &interesting };
    let outcomes: Vec<_> = progress::step("reading machine code", || {
        open.par_chunk_by(|one, other| one.user == other.user).map(|bindings| comparer.of_one_user(bindings)).collect()
    });
    let installed = installed.iter().filter(has_code).count();
    outcomes.into_iter().fold(Outcome { installed, skipped, ..Outcome::default() }, |mut all, one| {
        all.found.extend(one.found);
        all.gaps.extend(one.gaps);
        all.compared += one.compared;
        all
    })
}

fn definition_of<'data>(
    link: &Resolution<'data>,
    unit: UnitId,
    index: usize,
) -> Option<(UnitId, &'data crate::binary::symbol::Symbol<'data>)> {
    let references = &link[unit].references;
    let slot = match references.binary_search_by_key(&Some(index), |reference| reference.symbol) {
        Ok(at) => &link.table[references[at].slot],
        Err(_) => link.table.get(Key::plain(link[unit].body.symbols().get(index)?.name))?,
    };
    slot.definition?.source
}

struct Comparer<'a, 'data> {
    link: &'a Resolution<'data>,
    sides: &'a Sides<'data>,
    program: Program<'a>,
    convention: Convention,
    fortran: HashSet<UnitId>,
    interesting: &'a [bool],
}

impl<'data> Comparer<'_, 'data> {
    fn of_one_user(&self, bindings: &[Binding<'data>]) -> Outcome<'data> {
        let user = bindings[0].user;
        let symbols = self.link[user].body.symbols();
        let indices: HashMap<u32, &Binding> =
            bindings.iter().filter_map(|it| Some((symbols.element_offset(it.used)? as u32, it))).collect();
        let sites = self.program.sites(FileId(user.0), &indices.keys().copied().collect());
        let mut outcome = Outcome::default();
        for (index, sites) in sites.iter().collect::<BTreeMap<_, _>>() {
            let binding = *indices[index];
            let (accounts, defined) = (self.sides.users_accounts(&binding), self.sides.definers_account(&binding));
            let is_typed = [!accounts.is_empty(), defined.is_some()];
            let pair = |used: Option<Account<'_>>| {
                let (user, definer) = (self.side(user, used), self.side(binding.definer, defined));
                Pair {
                    program: &self.program,
                    convention: self.convention,
                    sites,
                    user,
                    definer,
                    symbol: binding.defined,
                }
                .compare()
            };
            // Each call from Fortran is a declaration of its own, and it is not known which is which.
            let compared = pair(accounts.first().copied().filter(|_| accounts.len() == 1));
            outcome.gaps.extend(sites.gaps.iter().map(|&(function, gap)| (user, gap, function.to_vec())));
            match compared {
                Ok(clash) => {
                    let is_counted =
                        self.interesting[binding.definer.0] == self.interesting[user.0] && is_typed != [true; 2];
                    outcome.compared +=
                        usize::from(is_counted && !(sites.calls.is_empty() && sites.accesses.is_empty()));
                    outcome.found.extend(clash.map(|clash| {
                        let shown = |spot: Option<Spot>| Some((UnitId(spot?.file.0), self.program.instruction(spot?)?));
                        Found {
                            binding,
                            instructions: [Some(clash.used_at), clash.defined_at].map(shown),
                            clash,
                            is_typed,
                        }
                    }));
                }
                Err(gap) => outcome.gaps.push((binding.definer, gap, binding.defined.name.to_vec())),
            }
        }
        outcome
    }

    fn side<'facts>(&self, unit: UnitId, account: Option<Account<'facts>>) -> Side<'facts> {
        let is_fortran = account.map_or(self.fortran.contains(&unit), |it| it.interface.language == Language::Fortran);
        Side { file: FileId(unit.0), is_fortran, view: account.map(|account| account.view) }
    }
}

impl Outcome<'_> {
    pub fn report(&self, case: &mut Case) {
        let reported: HashSet<_> =
            case.inquiry.findings.iter().flat_map(|it| &it.symbols).map(|it| it.name.clone().into_bytes()).collect();
        // What a function's own call is blamed for is no fault of those who call that function.
        let nearest: HashSet<_> =
            self.found.iter().filter(|it| !it.is_in_callee()).map(|it| it.clash.defined_at).collect();
        let is_echo = |found: &Found| found.is_in_callee() && nearest.contains(&found.clash.defined_at);
        let fresh = self.found.iter().filter(|found| !reported.contains(found.binding.defined.name) && !is_echo(found));
        for group in grouped(fresh, |found| found.binding.defined.name) {
            let finding = finding(case, &group);
            case.inquiry.warn(finding, None);
        }
    }

    /// Adds to the count of references, and names for each file a function that was not understood.
    pub fn account_for_gaps(&self, case: &mut Case, tally: Tally) -> Tally {
        let attempt = case.attempt.clone();
        let mut by_file: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (unit, gap, function) in &self.gaps {
            by_file.entry((&attempt.link()[*unit].path, *gap)).or_default().push(function);
        }
        for ((path, gap), mut functions) in by_file {
            functions.sort_unstable();
            functions.dedup();
            let others = if functions.len() > 1 {
                format!(", like that of {} more", functions.len() - 1)
            } else {
                String::new()
            };
            let (file, name) = (case.shown(path), quoted(functions[0]));
            let reason = format!("the machine code of {name} {}{others}", gap.reason());
            case.inquiry.note_unchecked(file, reason);
        }
        for path in self.skipped.iter().map(|&unit| &attempt.link()[unit].path).collect::<BTreeSet<_>>() {
            let file = case.shown(path);
            case.inquiry.note_unchecked(
                file,
                "in so large a link, only `linklens check` reads its members' calls of each other",
            );
        }
        Tally { not_compared: tally.not_compared + self.installed, by_machine_code: self.compared, ..tally }
    }
}

fn finding(case: &Case, group: &[&Found]) -> Finding {
    let Found { binding, clash, is_typed, .. } = group[0];
    let symbol = binding.defined.name;
    let [user, definer] = [binding.user, binding.definer].map(|unit| case.name(&case.holder(unit)));
    let name = quoted(symbol);
    let call = format!("the call of {name} in {user} does not fit its definition in {definer}");
    let (cause, message, help) = match (&clash.mismatch.kind, clash.is_call) {
        (MismatchKind::HiddenLength, _) => {
            (&hidden_length::CAUSE, call, "pass each string's length as a `size_t`, after all other arguments")
        }
        (_, true) => (&call_mismatch::CAUSE, call, "declare it as it is defined"),
        (_, false) => (
            &data_mismatch::CAUSE,
            format!("{name} is one thing in {user} and another in {definer}"),
            "declare it as it is defined",
        ),
    };
    let untyped = [(user, is_typed[0]), (definer, is_typed[1])].into_iter().filter(|(_, is_typed)| !is_typed);
    let advice = match crate::text::listed(untyped.map(|(name, _)| name), 2) {
        files if files.is_empty() => "this is read from the machine code, since the caller has no prototype".into(),
        files => format!(
            "this is read from the machine code of {files}; -g would give the types, where the compiler describes them"
        ),
    };
    let used = |found: &&Found| {
        evidence(case, found.binding.user, &found.clash.mismatch.used_as, &found.instructions[0], symbol)
    };
    let finding = Finding::error(cause, message)
        .certain_if(false)
        .symbols([symbol])
        .evidence([used(&group[0])])
        .evidence([evidence(case, binding.definer, &clash.mismatch.defined_as, &group[0].instructions[1], symbol)])
        .evidence(group[1..].iter().take(100).map(used))
        .note(clash.mismatch.harm.clone())
        .note(advice)
        .help(help);
    match group[0].is_in_callee() {
        true => finding.note(format!("{name} hands the register on, so the fault may be in a call that it makes")),
        false => finding,
    }
}

fn evidence(case: &Case, unit: UnitId, phrase: &str, at: &Option<(UnitId, Instruction)>, symbol: &[u8]) -> Evidence {
    let holder = case.holder(unit);
    let Some((holder_of_code, instruction)) = at else { return case.evidence(&holder, phrase) };
    let place = match &instruction.function {
        Some((function, distance)) => format!("{}+{distance:#x}", names::identifier(function)),
        None => format!("{:#x}", instruction.offset),
    };
    let other = (*holder_of_code != unit).then(|| format!(" in {}", case.name(&case.holder(*holder_of_code))));
    let evidence = case.evidence(
        &holder,
        format!("{phrase}: `{}` at {place}{}", instruction.text, other.as_deref().unwrap_or_default()),
    );
    let info = holder.debug_info().filter(|_| other.is_none());
    match info.and_then(|info| info.line_of_code(instruction.section, instruction.offset)) {
        Some(line) => in_source(evidence, &line.path, line.line, names::identifier(symbol)),
        None => evidence,
    }
}

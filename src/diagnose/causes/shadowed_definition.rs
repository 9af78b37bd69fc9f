use std::path::Path;

use foldhash::HashSet;

use crate::abi::layout::Comparer;
use crate::abi::model::Place;
use crate::binary::Contents;
use crate::binary::symbol::{Binding as SymbolBinding, Place as SymbolPlace, Symbol, SymbolKind};
use crate::diagnose::bindings::{self, Binding, Relation};
use crate::diagnose::case::Case;
use crate::diagnose::comparison::{Account, Conflict, Sides};
use crate::diagnose::evidence::{Holder, grouped, quoted, quoted_names};
use crate::diagnose::left_out;
use crate::diagnose::repair::is_c_library;
use crate::link::inputs::Input;
use crate::link::resolve::Resolution;
use crate::link::table::Key;
use crate::link::unit::{Unit, UnitId};
use crate::names;
use crate::report::{Cause, Finding};
use crate::search::build_folder::is_users_own;
use crate::search::is_same_file;
use crate::search::sources::enclosing_condition;

pub const CAUSE: Cause = Cause {
    name: "shadowed-definition",
    summary: "Another definition wins silently over the one that was meant.",
    explanation: "\
A linker reports two definitions only when both are strong and both are in objects that it takes.
In every other case it picks one without a word:

- Of two libraries with one name in them, the earlier wins.
- A weak definition satisfies the reference, so the archive member with the real one stays out.
- A function of the program takes the place of a shared library's function of that name, even for
  the library's own calls. Make private functions `static` or hidden.
- Of two inline functions or variables with one name, one serves all files. Put local helpers in an
  unnamed namespace.

An override with the same signature, such as a program's own `malloc`, is taken to be meant.",
};

/// Reports the conflicts that come of a wrong definition having won, and gives back the others.
pub fn explain<'a, 'facts, 'data>(
    case: &mut Case<'_, '_, 'data>,
    sides: &Sides<'data>,
    conflicts: Vec<&'a Conflict<'facts, 'data>>,
) -> Vec<&'a Conflict<'facts, 'data>> {
    let mut others = Vec::new();
    for group in grouped(conflicts, |conflict| conflict.binding.defined.name) {
        let is_takeover = |conflict: &&Conflict| {
            let Binding { relation, used, defined, .. } = conflict.binding;
            let is_library = case.attempt.link()[conflict.binding.user].body.shared().is_some();
            relation == Relation::Replaced
                && (is_library || used.kind == SymbolKind::Function)
                && used.place != SymbolPlace::Common
                && defined.place != SymbolPlace::Common
        };
        match group.iter().copied().find(is_takeover) {
            Some(conflict) => report_takeover(case, conflict),
            None if report_system_name(case, group[0]) => {}
            None if report_earlier_library(case, sides, group[0]) => {}
            None => others.extend(group),
        }
    }
    others
}

fn report_takeover(case: &mut Case, conflict: &Conflict) {
    let Binding { user, used, definer, defined, .. } = conflict.binding;
    let (loser, winner) = (case.holder(user), case.holder(definer));
    let rule = match loser.body.shared() {
        Some(_) => "the loader gives each name one definition, so the library's own uses reach the other one too",
        None => "the linker keeps one definition of a weak or inline symbol, and all uses reach that one",
    };
    let finding = Finding::error(
        &CAUSE,
        format!(
            "{} of {} takes the place of a different one in {}",
            quoted(defined.name),
            case.name(&winner),
            case.name(&loser)
        ),
    )
    .certain_if(false)
    .symbols([defined.name])
    .evidence([case.side_evidence(
        definer,
        defined.name,
        conflict.defined,
        &format!("wins, and {}", conflict.mismatch.defined_as),
    )])
    .evidence([case.side_evidence(
        user,
        used.name,
        conflict.used,
        &format!("loses; its code {}", conflict.mismatch.used_as),
    )])
    .note(rule)
    .help("rename one of them, or make it `static`; if it is meant as an override, give it the same type");
    case.inquiry.warn(finding, None);
}

/// The declaration is from an installed header, so it is right, and the user's definition only shares its name.
fn report_system_name(case: &mut Case, conflict: &Conflict) -> bool {
    let Binding { user, definer, defined, relation, .. } = conflict.binding;
    let is_installed = |account: Option<Account>| Some(!is_users_own(&account?.interface.place.as_ref()?.path));
    let (attempt, winner) = (case.attempt.clone(), case.holder(definer));
    let has_it = |input: &&Input| {
        is_c_library(&input.path)
            && match input.contents {
                Contents::Shared(library) => library.exports().any(|symbol| symbol.name == defined.name),
                Contents::Archive(archive) => archive.index.iter().flatten().any(|entry| entry.symbol == defined.name),
                _ => false,
            }
    };
    if relation != Relation::Reference || is_installed(conflict.used) != Some(true) || !winner.is_users_own() {
        return false;
    }
    let Some(library) = attempt.inputs.list.iter().find(has_it) else { return false };
    let (name, library) = (quoted(defined.name), case.short(&library.path));
    let wins = format!("wins, and {}", conflict.mismatch.defined_as);
    let finding =
        Finding::error(&CAUSE, format!("{name} of {} takes the place of the one in {library}", case.name(&winner)))
            .certain_if(conflict.mismatch.is_certain)
            .symbols([defined.name])
            .evidence([
                case.side_evidence(definer, defined.name, conflict.defined, &wins),
                case.side_evidence(user, defined.name, conflict.used, &conflict.mismatch.used_as),
            ])
            .note("a definition in the program serves every use of that name, and the library's is not looked at")
            .help("rename it, or make it `static`; if it is meant as an override, give it the same type");
    case.inquiry.warn(finding, None);
    true
}

/// A later library may have the definition that fits the declaration.
fn report_earlier_library<'data>(
    case: &mut Case<'_, '_, 'data>,
    sides: &Sides<'data>,
    conflict: &Conflict<'_, 'data>,
) -> bool {
    let Binding { user, definer, defined, relation, .. } = conflict.binding;
    let Some(used) = conflict.used.filter(|_| relation == Relation::Reference) else { return false };
    let winner = case.holder(definer);
    let fitting = left_out::other_definitions(case, defined.name)
        .into_iter()
        .filter(|(holder, _)| !holder.is(&winner))
        .find_map(|(holder, symbol)| {
            let facts = bindings::about(case, &holder, symbol)?;
            let account = Account::new(&facts, facts.definitions.get(symbol.name)?);
            let fits =
                symbol.kind == defined.kind || used.view.signature().is_some() == (symbol.kind == SymbolKind::Function);
            let place = account.interface.place.clone();
            (fits && sides.compare_accounts(&mut Comparer::default(), symbol.name, used, account).is_none())
                .then_some((holder, place))
        });
    let Some((meant, place)) = fitting else { return false };
    let repaired = winner
        .origin
        .zip(meant.origin)
        .filter(|(one, other)| one != other && (winner.member.is_some() || winner.body.shared().is_some()))
        .and_then(|(early, late)| {
            case.amending(|command| {
                let (Some(to), Some(from)) = (command.position(early), command.position(late)) else { return };
                let switches = command.switches_at(from);
                let arg = command.args.remove(from);
                command.insert_inputs(to.min(from), vec![arg], switches);
            })
        });
    let finding = Finding::error(
        &CAUSE,
        format!(
            "{} is taken from {}, but the declaration fits the one in {}",
            quoted(defined.name),
            case.name(&winner),
            case.name(&meant)
        ),
    )
    .certain_if(conflict.mismatch.is_certain)
    .symbols([defined.name])
    .evidence([case.side_evidence(user, defined.name, Some(used), &conflict.mismatch.used_as)])
    .evidence([case.side_evidence(
        definer,
        defined.name,
        conflict.defined,
        &format!("wins, and {}", conflict.mismatch.defined_as),
    )])
    .evidence([case.evidence_at(
        &meant,
        place.as_ref(),
        &names::identifier(defined.name),
        "has the one that fits, which is never used",
    )])
    .note("the linker takes the first definition that it meets, and does not look for a second")
    .help(format!("rename one of them, or put {} first", case.short(&meant.path)));
    case.inquiry.warn(finding, repaired);
    true
}

/// A member that was taken for this very symbol, in place of a routine that a later library has for its
/// own use, is an override: so CBLAS replaces BLAS's `xerbla`. It is weak to be replaced in its turn.
fn replaces_a_librarys_own(link: &Resolution, weak: UnitId, library: &Path, name: &[u8]) -> bool {
    let slot = link.table.id(Key::plain(name));
    let uses_it = |unit: &Unit| unit.references.iter().any(|reference| Some(reference.slot) == slot);
    link[weak].pulled_for == slot
        && link[weak].path != library
        && link.units.iter().any(|unit| unit.path == library && uses_it(unit))
}

/// A strong definition in an archive is taken only for a symbol that is still undefined.
pub fn check_weak_defaults<'data>(case: &mut Case<'_, '_, 'data>, members: &[Holder<'data>]) {
    let attempt = case.attempt.clone();
    let link = attempt.link();
    let mut hidden = Vec::new();
    for member in members {
        for strong in member.body.symbols().iter().filter(|symbol| {
            symbol.is_offered() && symbol.binding == SymbolBinding::Global && symbol.place != SymbolPlace::Common
        }) {
            let winner = link.table.get(Key::plain(strong.name)).and_then(|slot| slot.definition?.source);
            let Some((unit, weak)) =
                winner.filter(|(unit, weak)| weak.binding == SymbolBinding::Weak && is_users_own(&link[*unit].path))
            else {
                continue;
            };
            let Some(object) = link[unit].body.object().filter(|object| object.lto.is_none()) else { continue };
            if replaces_a_librarys_own(link, unit, &member.path, strong.name) {
                continue;
            }
            // An inline function's strong twin has the same body. A template's is a specialisation.
            let is_inline = object
                .groups
                .iter()
                .any(|group| weak.section().is_some_and(|section| group.sections.contains(&section)));
            if !is_inline || names::display(weak.name).split('(').next().is_some_and(|name| name.contains('<')) {
                hidden.push((unit, weak, member.clone(), *strong));
            }
        }
    }
    for group in grouped(hidden, |(_, _, holder, _)| (holder.path.clone(), holder.member)) {
        let (unit, weak, member, strong) = &group[0];
        let symbols = || group.iter().map(|(_, weak, ..)| weak.name);
        let (advice, repaired) = left_out::force_in(case, member);
        let finding = Finding::error(
            &CAUSE,
            format!(
                "the weak {} in {} keeps the real one in {} out of the link",
                quoted_names(symbols()),
                case.name(&case.holder(*unit)),
                case.name(member)
            ),
        )
        .certain_if(false)
        .symbols(symbols())
        .evidence([
            case.definition_evidence(&case.holder(*unit), weak, "has a weak definition, which is used"),
            case.definition_evidence(member, strong, "has a strong one, which is not"),
        ])
        .note("a member is taken only for a symbol that is undefined, and a weak definition counts")
        .help(advice);
        case.inquiry.warn(finding, repaired);
    }
}

fn are_different_bodies(one: Account, other: Account) -> Option<bool> {
    let (first, second): (&Place, &Place) = (one.interface.place.as_ref()?, other.interface.place.as_ref()?);
    if !is_users_own(&first.path) || !is_users_own(&second.path) {
        return Some(false);
    }
    Some(match first.path == second.path || is_same_file(&first.path, &second.path) {
        // Two branches of an `#if`. Compilers differ on which line a function stands.
        true => {
            first.line != second.line
                && one.interface.producer == other.interface.producer
                && enclosing_condition(&first.path, first.line).is_some()
        }
        // An installed copy of a header is the same header.
        false if first.path.file_name() == second.path.file_name() => {
            std::fs::read(&first.path).ok()? != std::fs::read(&second.path).ok()?
        }
        false => true,
    })
}

/// The bytes of a function or variable, and the names that they refer to. A local name could be anything.
fn code(case: &Case, unit: UnitId, symbol: &Symbol) -> Option<(Vec<u8>, Vec<Vec<u8>>)> {
    let object = case.attempt.link()[unit].body.object()?;
    let sections = object.sections()?;
    let section = sections.get(symbol.section()?)?;
    let targets = section.relocations.iter().map(|relocation| {
        object
            .symbols
            .get(relocation.r_sym as usize)
            .filter(|target| target.binding != SymbolBinding::Local)
            .map(|target| target.name.to_vec())
    });
    Some((section.contents()?.into_owned(), targets.collect::<Option<_>>()?))
}

pub fn check_inline_bodies<'data>(case: &mut Case<'_, '_, 'data>, sides: &Sides<'data>, conflicts: &[Conflict]) {
    let attempt = case.attempt.clone();
    let in_conflict: HashSet<_> =
        conflicts.iter().map(|conflict| (conflict.binding.user, conflict.binding.definer)).collect();
    let is_inline = |&&Binding { relation, user, used, defined, .. }: &&Binding| {
        // A weak variable outside a group is a default, which is there to be replaced.
        let is_merged = || used.section().is_some_and(|section| attempt.link()[user].discarded.contains(&section));
        relation == Relation::Replaced
            && [used, defined].iter().all(|it| matches!(it.binding, SymbolBinding::Weak | SymbolBinding::Unique))
            && if used.kind == SymbolKind::Function { used.name.starts_with(b"_Z") } else { is_merged() }
    };
    let clashes = sides
        .bindings
        .iter()
        .filter(is_inline)
        .filter(|binding| !in_conflict.contains(&(binding.user, binding.definer)))
        .filter_map(|binding| {
            let (lost, kept) = (*sides.users_accounts(binding).first()?, sides.definers_account(binding)?);
            are_different_bodies(lost, kept)?.then_some(())?;
            let is_same_code = code(case, binding.user, binding.used)
                .is_some_and(|ours| Some(ours) == code(case, binding.definer, binding.defined));
            (!is_same_code).then_some((binding, lost, kept))
        });
    for group in grouped(clashes.collect::<Vec<_>>(), |(_, lost, kept)| {
        [lost, kept].map(|account| account.interface.place.as_ref().map(|place| place.path.clone()))
    }) {
        let (binding, lost, kept) = group[0];
        let symbols = || group.iter().map(|(binding, ..)| binding.defined.name);
        let [loser, winner] = [binding.user, binding.definer].map(|unit| case.short(&attempt.link()[unit].path));
        let (one, several, rule) = match binding.defined.kind {
            SymbolKind::Function => ("body", "bodies", "function, and every call that is not inlined runs that one"),
            _ => ("value", "values", "variable, and both files read and write that one"),
        };
        let finding = Finding::error(
            &CAUSE,
            format!("{winner} and {loser} have different {several} for the inline {}", quoted_names(symbols())),
        )
        .certain_if(false)
        .symbols(symbols())
        .evidence([
            case.side_evidence(
                binding.definer,
                binding.defined.name,
                Some(kept),
                &format!("has the {one} that is kept"),
            ),
            case.side_evidence(binding.user, binding.used.name, Some(lost), "has one that is dropped"),
        ])
        .note(format!("the linker keeps one copy of an inline {rule}"))
        .help("rename one of them, or make it `static` or put it in an unnamed namespace");
        case.inquiry.warn(finding, None);
    }
}

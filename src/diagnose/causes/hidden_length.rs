use crate::abi::spell;
use crate::binary::symbol::SymbolKind;
use crate::diagnose::bindings::Relation;
use crate::diagnose::case::Case;
use crate::diagnose::comparison::{Conflict, Sides, right_declaration};
use crate::diagnose::evidence::{distinct, grouped, quoted_names};
use crate::diagnose::repair::ranking::is_numerical;
use crate::link::unit::UnitId;
use crate::report::{Cause, Finding};
use crate::search::library_name;
use crate::text::by_count;
use crate::toolchain::driver::Language;

pub const CAUSE: Cause = Cause {
    name: "hidden-length",
    summary: "A call to Fortran leaves out, or mistypes, the hidden string lengths.",
    explanation: "\
For each `character` argument, even of one letter, Fortran takes the length as an extra argument
after all the others. Since gfortran 8 it is a `size_t`. So `dpotrf(uplo, n, a, lda, info)` is, in C:

    void dpotrf_(const char *uplo, const int *n, double *a, const int *lda, int *info, size_t);

Leaving it out often works, which is why so much code does. But a routine with `character(*)` reads
it, and one that ends in a call may overwrite the stack slot where it should have been. A
procedure with `bind(c)` takes no lengths.",
};

/// One finding for each library, since whoever omits one length omits them all.
pub fn report(case: &mut Case, conflicts: &[&Conflict]) {
    let attempt = case.attempt.clone();
    for group in grouped(conflicts.iter().copied(), |conflict| {
        (attempt.link()[conflict.binding.definer].input, conflict.mismatch.harm.clone())
    }) {
        let first = group[0];
        let symbols = distinct(group.iter().map(|conflict| conflict.binding.defined.name));
        let is_fortran_caller = first.used.is_some_and(|used| used.view.is_fortran());
        let finding = Finding::error(
            &CAUSE,
            format!(
                "the two sides of {} disagree on Fortran's hidden string lengths",
                quoted_names(symbols.iter().copied())
            ),
        )
        .certain_if(first.mismatch.is_certain)
        .symbols(symbols)
        .evidence(case.conflict_evidence(&group))
        .note(first.mismatch.harm.clone());
        let finding = match is_fortran_caller && !first.defined.is_some_and(|defined| defined.view.is_fortran()) {
            true => finding.help("in the definition, take each length as a `size_t` after all other parameters"),
            false => finding.help("declare it so, and pass each string's length:").code(right_declaration(first)),
        };
        case.inquiry.warn(finding, None);
    }
}

pub fn is_fortran(case: &Case, unit: UnitId) -> bool {
    let holder = case.holder(unit);
    holder
        .language()
        .map_or_else(|| library_name(&holder.path).is_some_and(is_numerical), |language| language == Language::Fortran)
}

/// Without debug information, it is still known that Fortran wants a length for each string.
pub fn check_undescribed<'data>(case: &mut Case<'_, '_, 'data>, sides: &Sides<'data>) {
    let attempt = case.attempt.clone();
    let is_external =
        |name: &[u8]| name.ends_with(b"_") && !name.starts_with(b"_") && !name.iter().any(u8::is_ascii_uppercase);
    let calls = sides.bindings.iter().filter(|binding| {
        binding.relation == Relation::Reference
            && binding.defined.kind == SymbolKind::Function
            && is_external(binding.defined.name)
    });
    let lacking = calls.filter(|binding| sides.definers_account(binding).is_none()).filter_map(|binding| {
        let used = sides.users_accounts(binding).into_iter().find(|used| !used.view.is_fortran())?;
        let signature = used.view.signature().filter(|signature| signature.is_complete && !signature.is_variadic)?;
        let types = || signature.parameters.iter().map(|parameter| used.view.at(parameter.type_id));
        let strings = types().filter(|view| view.is_string()).count();
        let lengths = types().filter(|view| view.integer_bytes().is_some()).count();
        (lengths < strings && is_fortran(case, binding.definer)).then(|| (binding, used, strings - lengths))
    });
    for group in grouped(lacking.collect::<Vec<_>>(), |(binding, ..)| attempt.link()[binding.definer].input) {
        let (binding, used, count) = group[0];
        let definer = case.holder(binding.definer);
        let symbols = distinct(group.iter().map(|(binding, ..)| binding.defined.name));
        let declared = spell::in_c(used.view, &String::from_utf8_lossy(binding.defined.name));
        let verb = by_count(symbols.len(), "is", "are");
        let finding = Finding::error(
            &CAUSE,
            format!("{} {verb} given strings without their hidden lengths", quoted_names(symbols.iter().copied())),
        )
        .certain_if(false)
        .symbols(symbols)
        .evidence([case.side_evidence(
            binding.user,
            binding.used.name,
            Some(used),
            &format!("passes no length for {count} {}", by_count(count, "string", "strings")),
        )])
        .evidence([
            case.evidence(&definer, "is Fortran, which takes a length for each string after all other arguments")
        ])
        .note("it often works, but the routine may read that argument, or overwrite its place on the caller's stack")
        .help("declare it so, and pass each string's length:")
        .code(declared.strip_suffix(')').map(|start| format!("{start}{});", ", size_t".repeat(count))));
        case.inquiry.warn(finding, None);
    }
}

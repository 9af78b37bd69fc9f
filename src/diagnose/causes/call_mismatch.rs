use crate::abi::model::{Scalar, Type};
use crate::abi::spell;
use crate::binary::symbol::SymbolKind;
use crate::diagnose::bindings::Relation;
use crate::diagnose::case::Case;
use crate::diagnose::comparison::{Conflict, Sides, right_declaration};
use crate::diagnose::evidence::{grouped, quoted, quoted_names};
use crate::diagnose::lookalike::Meaning;
use crate::diagnose::repair::ranking::{has_wide_integers, is_numerical};
use crate::report::{Cause, Finding};
use crate::search::library_name;
use crate::toolchain::as_path;

pub const CAUSE: Cause = Cause {
    name: "call-mismatch",
    summary: "Caller and definition disagree on parameters or result, in any pair of languages.",
    explanation: "\
A linker matches names and nothing else. Each side is compiled from its own declaration, so if the
two differ the link succeeds, and the function looks for its arguments where the caller did not
put them.

    int twice(int);                             // main.c
    double twice(double x) { return x + x; }    // twice.c: reads another register

C++ names hold the parameter types, but not the result's. Fortran passes everything by address
unless it has VALUE, takes an assumed-shape array by a descriptor, and does not check a call that
has no interface. A BLAS or LAPACK with `64` in its name has the usual symbols and 8-byte integers.

Without debug information, x86-64 code still shows which registers each side fills and reads. A
finding that rests on that is a warning, and `-g` would give the types.

Declare each function once, in a header or module that its definition uses too.",
};

pub fn report(case: &mut Case, conflicts: &[&Conflict]) {
    for group in grouped(conflicts.iter().copied(), |conflict| conflict.binding.defined.name) {
        let first = group[0];
        let symbol = first.binding.defined.name;
        let (Some(used), Some(defined)) = (first.used, first.defined) else { continue };
        let name = if symbol.starts_with(b"_Z") || used.view.is_fortran() {
            quoted(symbol)
        } else {
            format!("`{}`", String::from_utf8_lossy(symbol))
        };
        let types = [used, defined].map(|account| spell::in_c(account.view, ""));
        let message = match used.view.is_fortran()
            || defined.view.is_fortran()
            || types[0] == types[1]
            || types.concat().len() > 80
        {
            false => format!("{name} is called as `{}` but defined as `{}`", types[0], types[1]),
            true => format!(
                "the call of {name} in {} does not fit its definition in {}",
                case.name(&case.holder(first.binding.user)),
                case.name(&case.holder(first.binding.definer))
            ),
        };
        let is_implicit = used.view.signature().is_some_and(|signature| !signature.is_complete);
        let has_own_descriptor = defined.view.signature().is_some_and(|signature| {
            signature.parameters.iter().any(|parameter| {
                matches!(
                    defined.view.at(parameter.type_id).pointee().map(|target| target.get()),
                    Some(Type::Descriptor { is_standard: false, .. })
                )
            })
        });
        let finding = Finding::error(&CAUSE, message)
            .certain_if(group.iter().any(|conflict| conflict.mismatch.is_certain))
            .symbols([symbol])
            .evidence(case.conflict_evidence(&group))
            .notes(
                is_implicit
                    .then(|| "the caller has no prototype for it, and C then assumes a result of type `int`".into()),
            )
            .note(first.mismatch.harm.clone());
        if used.view.is_fortran() && matches!(Meaning::of(symbol), Meaning::InModule { .. }) {
            let help = "the caller was compiled against another `.mod` file; build the module and then its users again, with the same flags";
            case.inquiry.warn(finding.help(help), None);
            continue;
        }
        let finding = match used.view.is_fortran() {
            true => finding.help("give the caller this interface, and the compiler will check each call:"),
            false if has_own_descriptor => finding.help("give the procedure `bind(c)` and pass a `CFI_cdesc_t`, or make the dummy `x(n)` or `x(*)`. With `bind(c)`:"),
            false => finding.help("declare it as it is defined:"),
        };
        // With `bind(c)`, the symbol loses its underscore.
        let code = right_declaration(first)
            .map(|code| if has_own_descriptor && !used.view.is_fortran() { code.replacen("_(", "(", 1) } else { code });
        case.inquiry.warn(finding.code(code), None);
    }
}

/// An installed BLAS or LAPACK has no debug information, but its name says how wide its integers are.
pub fn check_integer_width<'data>(case: &mut Case<'_, '_, 'data>, sides: &Sides<'data>) {
    let attempt = case.attempt.clone();
    let calls = sides.bindings.iter().filter(|binding| {
        binding.relation == Relation::Reference
            && binding.defined.kind == SymbolKind::Function
            && binding.defined.name.ends_with(b"_")
    });
    let wrong = calls.filter(|binding| sides.definers_account(binding).is_none()).filter_map(|binding| {
        let unit = &attempt.link()[binding.definer];
        let names =
            [library_name(&unit.path), unit.body.shared().and_then(|library| library_name(as_path(library.soname?)))];
        let is_wide =
            names.iter().flatten().any(|name| has_wide_integers(name)) || binding.defined.name.ends_with(b"64_");
        // A library of the user's own may have been built either way, whatever it is called.
        let is_known = names.iter().flatten().any(|name| is_numerical(name))
            && (is_wide || !case.holder(binding.definer).is_users_own());
        sides.users_accounts(binding).into_iter().filter(|_| is_known).find_map(|used| {
            let mut targets = used.view.signature()?.parameters.iter().map(|parameter| {
                used.view.at(parameter.type_id).pointee().and_then(|target| target.elements().0.scalar())
            });
            Some((
                binding,
                used,
                is_wide,
                targets.position(|target| target == Some((Scalar::Integer, if is_wide { 4 } else { 8 })))?,
            ))
        })
    });
    for group in grouped(wrong.collect::<Vec<_>>(), |(binding, ..)| attempt.link()[binding.definer].input) {
        let (binding, used, is_wide, at) = group[0];
        let definer = case.holder(binding.definer);
        let library = case.short(&definer.path);
        let (passed, taken) = if is_wide { (4, 8) } else { (8, 4) };
        let mut symbols: Vec<_> = group.iter().map(|(binding, ..)| binding.defined.name).collect();
        symbols.dedup();
        let other = library_name(&definer.path)
            .map(|name| if is_wide { name.replace("64_", "").replace("64", "") } else { format!("{name}64") })
            .unwrap_or_default();
        let repaired =
            definer.origin.and_then(|id| case.amending(|command| command.replace(id, &[format!("-l{other}")])));
        let finding = Finding::error(
            &CAUSE,
            format!(
                "{library} takes {taken}-byte integers, but the call of {} passes {passed}-byte ones",
                quoted_names(symbols.iter().copied())
            ),
        )
        .certain_if(is_wide)
        .symbols(symbols)
        .evidence([case.side_evidence(
            binding.user,
            binding.used.name,
            Some(used),
            &format!("passes argument {} as the address of {passed} bytes", at + 1),
        )])
        .evidence([case.evidence(&definer, format!("is, by its name, the build with {}-bit integers", taken * 8))])
        .note(if is_wide {
            "each size is read together with the 4 bytes behind it"
        } else {
            "results fill only half of each integer, and arrays of integers are misread"
        })
        .help(format!("link `-l{other}`, or make every integer argument {taken} bytes wide"));
        case.inquiry.warn(finding, repaired);
    }
}

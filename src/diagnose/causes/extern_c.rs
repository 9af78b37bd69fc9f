use crate::binary::symbol::SymbolKind;
use crate::diagnose::case::Case;
use crate::diagnose::evidence::{quoted, tidy_types};
use crate::diagnose::lookalike::{Meaning, Pair, needs_of, root_causes};
use crate::diagnose::repair::{flags, is_c_library};
use crate::names::itanium::{Entity, Role};
use crate::report::{Cause, Finding};
use crate::toolchain::driver::Language;

pub const CAUSE: Cause = Cause {
    name: "extern-c",
    summary: "One side has a C name and the other a C++ name.",
    explanation: "\
C++ puts a function's parameter types into its symbol, so `int area(int)` becomes `_Z4areai`. C
and Fortran do not. `extern \"C\"` makes C++ use the plain name, and must be seen by the C++ side,
whether that calls the function or defines it. In a header for both languages:

    #ifdef __cplusplus
    extern \"C\" {
    #endif
    int area(int side);
    #ifdef __cplusplus
    }
    #endif

`g++` and `clang++` compile a `.c` file as C++, which has the same effect.",
};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Mangled {
    Caller,
    Definition,
}

/// A function that could have been declared `extern "C"`.
pub fn is_free_function(entity: &Entity) -> bool {
    entity.special.is_none()
        && entity.role == Role::Plain
        && entity.parameters.is_some()
        && entity.template_arguments.is_none()
        && entity.qualifiers.is_empty()
        && !entity.internal
}

/// False where a parameter is of a type that no C or Fortran function could take.
pub fn has_c_parameters(entity: &Entity) -> bool {
    entity
        .parameters
        .iter()
        .flatten()
        .all(|parameter| parameter.contains("std::complex") || !parameter.contains("std::"))
}

fn classify(pair: &Pair) -> Option<Mangled> {
    match (&*pair.wanted, &pair.given) {
        _ if !pair.symbol.is_offered() || pair.need.user().is_some_and(|user| user.is(&pair.holder)) => None,
        (Meaning::Cxx(entity), Meaning::Plain(name)) => {
            // An installed library has thousands of short names, which a C++ function may share by chance.
            let is_plausible =
                pair.holder.is_users_own() || (entity.scope.is_empty() && !is_c_library(&pair.holder.path));
            // A C header that is included inside a namespace gives its variables C++ names too.
            let is_c_variable = entity.parameters.is_none()
                && entity.special.is_none()
                && pair.symbol.kind == SymbolKind::Data
                && pair.holder.language() == Some(Language::C);
            ((is_free_function(entity) || is_c_variable)
                && has_c_parameters(entity)
                && entity.name == *name
                && is_plausible
                && name != "main")
                .then_some(Mangled::Caller)
        }
        (Meaning::Plain(name), Meaning::Cxx(entity)) => (is_free_function(entity)
            && entity.name == *name
            && (pair.holder.is_users_own() || entity.scope.is_empty()))
        .then_some(Mangled::Definition),
        _ => None,
    }
}

pub fn fits(pair: &Pair) -> bool {
    classify(pair).is_some()
}

pub fn explain<'data>(case: &mut Case<'_, '_, 'data>, pairs: &[Pair<'data>]) {
    for (side, pairs) in root_causes(case, pairs, classify) {
        let first = pairs[0];
        let needs = needs_of(&pairs);
        let (user, definer) = (case.user_name(&first.need), case.name(&first.holder));
        let name = first.given.identifier();
        let (entity, mangled, cxx_side) = match side {
            Mangled::Caller => (first.wanted.entity(), first.need.name(), first.need.user()),
            Mangled::Definition => (first.given.entity(), first.symbol.name, Some(&first.holder)),
        };
        let (message, label, place) = match side {
            Mangled::Caller => (
                format!("{user} calls `{name}` by its C++ name, but {definer} has it under a C name"),
                format!("defines plain `{name}`"),
                "where C++ declares it",
            ),
            Mangled::Definition => (
                format!("{user} calls `{name}` by its C name, but {definer} has it under a C++ name"),
                format!("defines {}", quoted(mangled)),
                "where C++ defines it, or in a header that the definition includes",
            ),
        };
        let mut finding = case
            .contrast(Finding::error(&CAUSE, message), &pairs, label)
            .note(format!("C++ puts the parameter types into the symbol: `{}`", String::from_utf8_lossy(mangled)));

        let c_source = cxx_side.filter(|holder| holder.language() == Some(Language::C));
        let repaired = c_source
            .and_then(|holder| holder.origin)
            .and_then(|id| case.mending(&needs, |command| flags::compile_as_c(command, id)));
        finding = match c_source {
            Some(holder) => finding.help(format!("{} is C, but was compiled as C++; compile it with a C compiler or `-x c`, or give the function C linkage:", case.name(holder))),
            None => finding.help(format!("give it C linkage {place}:")),
        };
        let finding = finding.code(entity.map(|entity| match entity.parameters {
            Some(_) => format!("extern \"C\" {};", declaration(case, entity)),
            None => format!("extern \"C\" /* its type */ {name};"),
        }));
        case.explain(&needs, finding, repaired);
    }
}

/// The function's declaration from the build's sources, or else what its symbol tells.
pub fn declaration(case: &Case, entity: &Entity) -> String {
    let mentions = case.mentions([entity.name.clone()]);
    let written =
        mentions.iter().filter(|mention| !mention.text.starts_with(char::is_whitespace)).find_map(|mention| {
            let text = mention.text.trim_start_matches("extern ");
            let (head, rest) = text.split_once('(')?;
            let end = rest.find([';', '{']).unwrap_or(rest.len());
            let is_declaration = head.trim_end().ends_with(&entity.name)
                && head.trim_end().len() > entity.name.len()
                && rest[..end].trim_end().ends_with(')');
            (is_declaration && Language::of_file(&mention.path) != Some(Language::Fortran))
                .then(|| format!("{head}({}", rest[..end].trim_end()))
        });
    written.unwrap_or_else(|| {
        format!(
            "/* result type */ {}({})",
            entity.name,
            tidy_types(&entity.parameters.clone().unwrap_or_default().join(", "))
        )
    })
}

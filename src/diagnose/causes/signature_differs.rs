use crate::binary::symbol::SymbolKind;
use crate::diagnose::case::Case;
use crate::diagnose::evidence::{quoted, tidy_types};
use crate::diagnose::lookalike::Pair;
use crate::names::itanium::{Entity, Role};
use crate::report::{Cause, Finding};
use crate::text::by_count;

pub const CAUSE: Cause = Cause {
    name: "signature-differs",
    summary: "A C++ definition has the same name but other parameters, qualifiers or scope.",
    explanation: "\
A C++ symbol holds the function's namespace, class, parameter types and `const`. If the definition
differs from the declaration in any of them, the compiler takes it for a second function, and the
declared one is never defined.

    int text_width(const char *s);      // text.h
    int text_width(char *s) { ... }     // text.cc: another function

`long` and `long long` are different types even where they have one size. `using namespace shop;`
does not put a definition into `shop`. Writing the definition as `int shop::width(...)` turns all
of these into compile errors. An object that was built before a header changed has the same effect.",
};

/// How two functions of one name differ, with the closest kinds first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Difference {
    Qualifiers,
    Parameters,
    Scope,
    ParameterCount,
}

fn difference(pair: &Pair) -> Option<Difference> {
    let wanted = pair.wanted.entity().filter(|entity| entity.special.is_none())?;
    let is_usable = pair.symbol.is_offered() && pair.symbol.name != pair.need.name() && pair.is_on_line;
    let Some(given) = pair.given.entity() else {
        // A variable outside all namespaces is not mangled.
        let is_unscoped_variable = wanted.parameters.is_none()
            && pair.symbol.kind == SymbolKind::Data
            && pair.symbol.name == wanted.name.as_bytes();
        return (is_usable && is_unscoped_variable && pair.holder.is_users_own()).then_some(Difference::Scope);
    };
    if !is_usable
        || given.special.is_some()
        || given.name != wanted.name
        || given.template_arguments != wanted.template_arguments
    {
        return None;
    }
    let count = |entity: &Entity| entity.parameters.as_ref().map(Vec::len);
    if is_member_against_free(wanted, given) || is_member_against_free(given, wanted) {
        return Some(Difference::Scope);
    }
    if wanted.scope != given.scope {
        // One side lacks a namespace or the class. Two different classes may well have a method of one name.
        let (long, short) = if wanted.scope.len() > given.scope.len() {
            (&wanted.scope, &given.scope)
        } else {
            (&given.scope, &wanted.scope)
        };
        let is_nested = long.starts_with(short)
            || long.ends_with(short)
            || (long.len() > 1 && long.last() == short.last())
            || short.len() > 1 && long.first() == short.first() && long.len() != short.len();
        // Libraries put their version into an inline namespace, as in `fmt::v9` and `icu_72`.
        let unnumbered = |scope: &[String]| scope.concat().replace(|c: char| c.is_ascii_digit(), "");
        let is_related = unnumbered(long) == unnumbered(short)
            || is_nested && (pair.holder.is_users_own() || long.first() == short.first());
        return (is_related && wanted.parameters == given.parameters).then_some(Difference::Scope);
    }
    match () {
        _ if wanted.parameters == given.parameters => {
            (wanted.qualifiers != given.qualifiers).then_some(Difference::Qualifiers)
        }
        // Classes have many constructors, and programs many `operator<<`.
        _ if wanted.role != Role::Plain && !are_near(wanted, given) => None,
        _ if count(wanted) == count(given) => Some(Difference::Parameters),
        _ => Some(Difference::ParameterCount),
    }
}

/// An operator may be a member, or a free function that takes the object first.
fn is_member_against_free(member: &Entity, free: &Entity) -> bool {
    let object_and_rest = free.parameters.as_ref().and_then(|parameters| parameters.split_first());
    member.role == Role::Operator
        && member.scope.len() == free.scope.len() + 1
        && object_and_rest.is_some_and(|(object, rest)| {
            object.starts_with(&member.scope.join("::")) && member.parameters.as_deref() == Some(rest)
        })
}

/// True if the parameters name the same classes, whatever their `const`, `*` and `&`.
fn are_near(wanted: &Entity, given: &Entity) -> bool {
    const BUILT_IN: [&str; 11] =
        ["const", "volatile", "unsigned", "signed", "long", "short", "int", "char", "float", "double", "bool"];
    let classes = |entity: &Entity| {
        let text = entity.parameters.clone().unwrap_or_default().join(" ");
        text.split(|c: char| !c.is_alphanumeric() && c != '_')
            .filter(|word| !word.is_empty() && !BUILT_IN.contains(word))
            .map(str::to_owned)
            .collect::<Vec<_>>()
    };
    classes(wanted) == classes(given)
}

pub fn explain<'data>(case: &mut Case<'_, '_, 'data>, pairs: &[Pair<'data>]) {
    for same_need in pairs.chunk_by(|one, other| one.need.key == other.need.key) {
        let ranked = same_need.iter().filter_map(|pair| Some((difference(pair)?, pair)));
        let distance = |pair: &Pair| pair.need.name().len().abs_diff(pair.symbol.name.len());
        let Some((difference, pair)) = ranked.min_by_key(|&(difference, pair)| (difference, distance(pair))) else {
            continue;
        };
        let Some(wanted) = pair.wanted.entity().filter(|_| !case.is_settled(pair.need.key)) else { continue };
        let (user, definer) = (case.user_name(&pair.need), case.name(&pair.holder));
        let message =
            format!("{user} needs {}, but {definer} defines {}", quoted(pair.need.name()), quoted(pair.symbol.name));
        let finding = case
            .contrast(Finding::error(&CAUSE, message), &[pair], format!("defines {}", quoted(pair.symbol.name)))
            .notes(describe(wanted, pair.given.entity(), difference));
        let signature = tidy_types(&pair.need.display());
        let finding = match difference {
            Difference::Scope if pair.given.entity().is_some_and(|given| given.scope.len() == wanted.scope.len()) && pair.holder.body.shared().is_some() => {
                finding.help(format!("if the namespace holds a version, the headers belong to another release than {definer}; use the two of one release"))
            }
            Difference::Scope => finding.help("write the definition with its full name, or correct the declaration:").code(signature),
            _ => finding.help("make the declaration and the definition agree; if they do already, one of the files is out of date. The caller declares:").code(signature),
        };
        case.explain(&[&pair.need], finding, None);
    }
}

fn describe(wanted: &Entity, given: Option<&Entity>, difference: Difference) -> Vec<String> {
    let scope = |entity: Option<&Entity>| {
        entity
            .filter(|entity| !entity.scope.is_empty())
            .map_or("outside any namespace or class".into(), |entity| format!("in `{}`", entity.scope.join("::")))
    };
    let (Some(given), false) = (given, difference == Difference::Scope) else {
        return vec![format!("it is declared {}, and defined {}", scope(Some(wanted)), scope(given))];
    };
    let (ours, theirs) = (wanted.parameters.clone().unwrap_or_default(), given.parameters.clone().unwrap_or_default());
    let mut notes = Vec::new();
    if ours.len() == theirs.len() {
        let differing = ours.iter().zip(&theirs).enumerate().filter(|(_, (ours, theirs))| ours != theirs);
        notes.extend(differing.map(|(index, (ours, theirs))| {
            format!(
                "parameter {} is `{}` in the call and `{}` in the definition",
                index + 1,
                tidy_types(ours),
                tidy_types(theirs)
            )
        }));
    } else {
        notes.push(format!(
            "the call has {} {} and the definition {}",
            ours.len(),
            by_count(ours.len(), "parameter", "parameters"),
            theirs.len()
        ));
    }
    if wanted.qualifiers != given.qualifiers {
        let shown =
            |qualifiers: &str| if qualifiers.is_empty() { "unqualified".into() } else { format!("`{qualifiers}`") };
        notes.push(format!(
            "the method is {} in the call and {} in the definition",
            shown(&wanted.qualifiers),
            shown(&given.qualifiers)
        ));
    }
    notes
}

use crate::binary::symbol::{Binding, SymbolKind};
use crate::diagnose::case::{Case, Need};
use crate::diagnose::evidence::{from_mention, quoted};
use crate::diagnose::lookalike::{self, Meaning, Pair, needs_of, root_causes};
use crate::diagnose::repair::providers;
use crate::names::fortran::external_stem;
use crate::report::{Cause, Evidence, Finding};
use crate::search::sources::{Mention, enclosing_condition, is_in_unnamed_namespace};
use crate::toolchain::driver::Language;

pub const CAUSE: Cause = Cause {
    name: "not-exported",
    summary: "The symbol is defined, but is `static`, hidden, private or cut by a version script.",
    explanation: "\
A definition is of no use to other files if it is kept inside its own:

- In C and C++, `static` does that. In C++ so do an unnamed namespace and, for a variable outside
  a class, `const` without `extern`.
- In Fortran, so does a `private` module procedure, and one that follows a program's `contains`.
- A shared library built with `-fvisibility=hidden` exports only what is marked
  `__attribute__((visibility(\"default\")))`. One linked with a version script exports only what
  the script lists under `global:`.

A stripped library keeps no record of what it hides, so there the cause shows as `undefined`.",
};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Barrier {
    /// Local to an object.
    File,
    /// Local to a shared library.
    Library,
    /// An object's hidden symbol, which a shared library needs.
    HiddenFromLibrary,
    /// An object declares it hidden, and only a shared library has it.
    HiddenReference,
}

const UNNAMED: &str = "(anonymous namespace)";
const UNNAMED_HELP: &str = "move the definition out of `namespace { }`";
const STATIC_HELP: &str = "take `static` off the definition and off any declaration before it";

/// True if the two would be one symbol but for internal linkage.
fn is_same_but_for_linkage(pair: &Pair) -> bool {
    match (&*pair.wanted, &pair.given) {
        (Meaning::Cxx(wanted), Meaning::Cxx(given)) => {
            let scope = given.scope.iter().filter(|part| *part != UNNAMED);
            wanted.special == given.special
                && wanted.name == given.name
                && wanted.parameters == given.parameters
                && scope.eq(&wanted.scope)
        }
        (Meaning::Plain(wanted), Meaning::Cxx(given)) => {
            *wanted == given.name && given.scope.iter().all(|part| part == UNNAMED)
        }
        (Meaning::Plain(wanted), Meaning::Plain(given)) if pair.holder.language() == Some(Language::Fortran) => {
            pair.symbol.kind == SymbolKind::Function && external_stem(wanted) == external_stem(given)
        }
        // A function's own static variable is numbered, as in `count.0`.
        (Meaning::Plain(wanted), Meaning::Plain(given)) => {
            wanted == given && (pair.symbol.kind == SymbolKind::Function || pair.symbol.name == pair.need.name())
        }
        (Meaning::InModule { module, name, .. }, Meaning::InModule { module: other, name: other_name, .. }) => {
            module == other && name == other_name
        }
        (Meaning::Plain(_), Meaning::InModule { .. }) => true,
        _ => false,
    }
}

fn classify(pair: &Pair) -> Option<Barrier> {
    let is_in_library = pair.holder.body.shared().is_some();
    let user = pair.need.user()?;
    if pair.symbol.binding == Binding::Local {
        return (!user.is(&pair.holder) && is_same_but_for_linkage(pair)).then_some(if is_in_library {
            Barrier::Library
        } else {
            Barrier::File
        });
    }
    let is_declared_hidden =
        || user.body.symbols().iter().any(|symbol| symbol.name == pair.need.name() && symbol.is_hidden);
    match (pair.is_on_line && pair.symbol.name == pair.need.name(), is_in_library) {
        (true, false) if pair.symbol.is_hidden && user.body.shared().is_some() => Some(Barrier::HiddenFromLibrary),
        (true, true) if is_declared_hidden() => Some(Barrier::HiddenReference),
        _ => None,
    }
}

pub fn fits(pair: &Pair) -> bool {
    classify(pair).is_some()
}

/// A shared library that holds the very symbol is the one that was meant, whatever else has it.
pub fn check_shared(case: &mut Case) {
    let pairs = lookalike::on_line(case);
    let certain = |pair: &Pair| {
        classify(pair).filter(|&barrier| barrier != Barrier::File && pair.symbol.name == pair.need.name())
    };
    for (barrier, pairs) in root_causes(case, &pairs, certain) {
        report(case, barrier, &pairs);
    }
}

pub fn explain<'data>(case: &mut Case<'_, '_, 'data>, pairs: &[Pair<'data>]) {
    for (barrier, pairs) in root_causes(case, pairs, classify) {
        report(case, barrier, &pairs);
    }
}

/// A private definition leaves no symbol if it is inlined or unused, or is in LTO code. Only its source shows it.
pub fn without_symbol(case: &Case, need: &Need, body: &Mention) -> Option<Finding> {
    let is_constant = Language::of_file(&body.path) == Some(Language::Cxx)
        && (body.is_led_by("constexpr") || body.lead.rsplit('*').next()?.contains("const "))
        && !body.is_led_by("extern")
        && !need.display().contains('(')
        && !body.text.contains(&format!("{}(", body.name));
    let (how, help) = match () {
        _ if enclosing_condition(&body.path, body.line).is_some() => return None,
        _ if body.is_led_by("static") => ("as `static`", STATIC_HELP),
        _ if is_constant => ("as `const`", "write `extern` on the definition, or include a header that has it there"),
        _ if is_in_unnamed_namespace(body) => ("in an unnamed namespace", UNNAMED_HELP),
        _ => return None,
    };
    let message = format!("{} defines {}, but {how}", case.shown(&body.path), quoted(need.name()));
    let finding = Finding::error(&CAUSE, message)
        .evidence(case.uses_evidence(&[need]).into_iter().take(2))
        .evidence([from_mention(body, "is private to this file")]);
    Some(finding.help(help))
}

fn report<'data>(case: &mut Case<'_, '_, 'data>, barrier: Barrier, pairs: &[&Pair<'data>]) {
    const EXPORT_MARK: &str = "__attribute__((visibility(\"default\")))";
    let first = pairs[0];
    let needs = needs_of(pairs);
    let (name, user, definer) = (quoted(first.need.name()), case.user_name(&first.need), case.name(&first.holder));
    let identifier = first.given.identifier();
    let error = |what: &str| Finding::error(&CAUSE, format!("{definer} defines {name}, but {what}"));
    let mut repaired = None;
    let finding = match (barrier, &first.given) {
        (Barrier::File | Barrier::Library, Meaning::InModule { module, .. })
            if barrier == Barrier::File || first.symbol.name != first.need.name() =>
        {
            error(&format!("it is private to module `{module}`"))
                .help("make it public in the module, and `use` that in the caller:")
                .code(format!("public :: {identifier}"))
        }
        (Barrier::File, _) if first.holder.language() == Some(Language::Fortran) => error("as an internal procedure")
            .note("what follows `contains` in a program or procedure is seen only there")
            .help("move it into a module, or out after the `end`"),
        (Barrier::File, Meaning::Cxx(entity)) if entity.scope.iter().any(|part| part == UNNAMED) => {
            error("in an unnamed namespace").help(UNNAMED_HELP)
        }
        (Barrier::File, Meaning::Cxx(entity)) if entity.parameters.is_none() => error("as `static` or `const`")
            .note("in C++, a `const` variable is private to its file unless it is declared `extern`")
            .help("write `extern` on the definition, or include a header that has it there; take out any `static`"),
        (Barrier::File, _) => error("as `static`").note("`static` keeps a name inside its own file").help(STATIC_HELP),
        (Barrier::Library, _) => {
            let mut finding = error("does not export it").note("it is hidden by `-fvisibility=hidden`, left out of a version script, or `static`; in the library these look alike");
            if let Some((path, attempt, advice)) = providers::better_copy(case, &needs) {
                finding = finding.note(format!("{} offers it; to link that, {advice}", case.short(&path)));
                repaired = Some(attempt);
            }
            match first.holder.body.symbols().iter().any(|symbol| symbol.is_offered() && symbol.version.is_some()) {
                true => finding.help("the library has a version script; add the name under `global:` there, and link the library again:").code(format!("{};", String::from_utf8_lossy(first.need.name()))),
                false => finding.help("mark its declaration for export, or list it in the version script, and rebuild the library:").code(EXPORT_MARK.to_owned()),
            }
        }
        (Barrier::HiddenFromLibrary, _) => error(&format!("with hidden visibility, so {user} cannot use it"))
            .help("mark the definition for export:")
            .code(EXPORT_MARK.to_owned()),
        (Barrier::HiddenReference, _) => error(&format!("{user} declares it hidden"))
            .note("a hidden symbol must be defined in the file being linked, not in a shared library")
            .help("take the hidden visibility, or the `#pragma GCC visibility`, off the declaration"),
    };
    let mut finding = case.contrast(finding, pairs, "defines it for its own use".into());
    if barrier == Barrier::File && finding.evidence.last().is_some_and(|evidence| evidence.source.is_none()) {
        let source = first.holder.body.object().and_then(|object| object.source_name());
        let mentions = case.mentions([identifier.to_owned()]);
        let definition = mentions.iter().find(|mention| {
            mention.is_definition && mention.path.file_name().map(|name| name.as_encoded_bytes()) == source
        });
        if let (Some(mention), Some(last)) = (definition, finding.evidence.last_mut()) {
            *last =
                Evidence { file: last.file.clone(), member: last.member.clone(), ..from_mention(mention, &last.label) };
        }
    }
    case.explain(&needs, finding, repaired);
}

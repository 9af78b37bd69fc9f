use bstr::ByteSlice;

use super::proposal::Proposal;
use super::wrong_library;
use crate::binary::symbol::Binding;
use crate::facts::failure::Failure;
use crate::facts::file::{file_evidence, short};
use crate::facts::lookalike::{Group, Lookalike, groups};
use crate::facts::providers::Provider;
use crate::facts::undefined::{Undefined, symbols_of, uses};
use crate::facts::words::quoted;
use crate::link::table;
use crate::report::{Cause, Finding};
use crate::toolchain::linker_options::LinkerOption;

pub const CAUSE: Cause = Cause {
    name: "not-exported",
    summary: "The symbol is defined, but is `static`, hidden, private or cut by a version script.",
    messages: &["undefined reference to `tally_total'", "hidden symbol `on_event' in main.o is referenced by DSO"],
    explanation: "\
A definition is of no use to other files if it is kept inside its own:

- In C and C++, `static` does that. In C++ so do an unnamed namespace and, for a variable outside
  a class, `const` without `extern`.
- In Fortran, so does a `private` module procedure, and one that follows a program's `contains`.
- A shared library built with `-fvisibility=hidden` exports only what is marked
  `__attribute__((visibility(\"default\")))`. One linked with a version script exports only what
  the script lists under `global:`.
- A program keeps from its shared libraries what is hidden, what its version script makes `local:`,
  and what comes from an archive that `--exclude-libs` names.

A stripped library keeps no record of what it hides. Unless its objects are at hand, the cause then
shows as `undefined`.",
};

const EXPORT: &str = "`__attribute__((visibility(\"default\")))`";

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Barrier {
    /// Local to a shared library.
    Library,
    /// An object's hidden symbol, which a shared library needs.
    HiddenFromLibrary,
    /// An object declares it hidden, and only a shared library has it.
    HiddenReference,
}

fn classify(it: &Lookalike) -> Option<Barrier> {
    let user = it.reference.user().filter(|_| it.symbol.name == it.reference.name() && !it.is_in_user())?;
    let is_declared_hidden =
        || user.body.symbols().iter().any(|symbol| symbol.name == it.symbol.name && symbol.is_hidden);
    match (it.file.is_shared(), it.symbol.binding == Binding::Local) {
        (true, true) => Some(Barrier::Library),
        (true, false) if is_declared_hidden() => Some(Barrier::HiddenReference),
        (false, false) if it.symbol.is_hidden && user.is_shared() => Some(Barrier::HiddenFromLibrary),
        _ => None,
    }
}

/// A shared library that holds the very symbol is the one that was meant, whatever else has it.
pub fn check<'data>(facts: &Failure<'data>) -> Vec<Proposal<'data>> {
    let proposal = |group: Group<'_, 'data, Barrier>| {
        let Lookalike { reference, file, .. } = group.first;
        let error = |what: &str| {
            Finding::error(&CAUSE, format!("{} defines {}, but {what}", file.name(), quoted(reference.name())))
        };
        let finding = match group.kind {
            Barrier::Library => error("does not export it")
                .note("it has hidden visibility, is left out of a version script, or is `static`; in the library these look alike")
                .help(match file.body.symbols().iter().any(|symbol| symbol.is_offered() && symbol.version.is_some()) {
                    true => format!("list `{}` under `global:` in the library's version script; if it is there already, it has hidden visibility, so give it {EXPORT}", reference.name().as_bstr()),
                    false => format!("if the library is linked with a version script or libtool's `-export-symbols`, list it there; if not, give its declaration or export macro {EXPORT}"),
                }),
            Barrier::HiddenFromLibrary => error(&format!("with hidden visibility, so {} cannot use it", reference.user_name()))
                .help(format!("give the definition {EXPORT}")),
            Barrier::HiddenReference => error(&format!("{} declares it hidden", reference.user_name()))
                .note("a hidden symbol must be defined in the file being linked, not in a shared library")
                .help("take the hidden visibility, or the `#pragma GCC visibility`, off the declaration"),
        };
        // A library's private helper may only share its name with what an installed header declares.
        let is_installed =
            || facts.installed_providers().iter().flat_map(|it| &it.references).any(|it| it.key == reference.key);
        let finding = finding
            .proved_if(group.kind != Barrier::Library || !facts.is_declared_elsewhere(reference) || !is_installed());
        let proposal = Proposal::of(&group.references, group.contrast(finding, "defines it for its own use"));
        if group.kind == Barrier::Library {
            wrong_library::or_other_copy(facts, proposal, &group.references)
        } else {
            proposal
        }
    };
    // The object shows which barrier it is, so it goes first.
    let by_objects = facts.providers_in_build().iter().filter_map(|it| by_its_object(facts, it));
    let made_local = facts.undefined().iter().filter_map(|it| made_local(facts, it));
    made_local
        .chain(by_objects)
        .chain(groups(facts.lookalikes_among_inputs(), classify).into_iter().map(proposal))
        .collect()
}

/// The link itself hides a definition that a shared library needs.
fn made_local<'data>(facts: &Failure<'data>, reference: &Undefined<'data>) -> Option<Proposal<'data>> {
    let (link, name) = (&facts.link, quoted(reference.name()));
    let slot = link.resolution.table.get(reference.key)?;
    let (unit, symbol) = slot.definition?.source?;
    let (who, evidence, help) = match slot.barrier? {
        table::Barrier::Visibility => return None,
        table::Barrier::ExcludeLibs => {
            let option =
                facts.command.args.iter().rfind(|it| matches!(it.option(), Some(LinkerOption::ExcludeLibs(_))));
            let help =
                format!("have `--exclude-libs` name only the other archives, and not {}", link.file(unit).short());
            (
                "`--exclude-libs`".to_owned(),
                option.map(|it| facts.at_argument(it.id, "hides what archives define")),
                help,
            )
        }
        table::Barrier::VersionScript => {
            let (script, pattern) = link.inputs.exports.making_local(reference.name(), &link.line)?;
            let evidence = file_evidence(script, format!("has `{pattern}` under `local:`"));
            let help = format!("list `{}` under `global:` in {}", reference.name().as_bstr(), short(script));
            (format!("the version script {}", short(script)), Some(evidence), help)
        }
    };
    let finding =
        Finding::error(&CAUSE, format!("{who} makes {name} local, so {} cannot use it", reference.user_name()))
            .evidence(reference.uses(1))
            .evidence([link.file(unit).definition_evidence(symbol, "defines it")])
            .evidence(evidence)
            .help(help);
    Some(Proposal::of_one(reference, finding))
}

/// A stripped library does not show what it hides, but the object that it was made from does.
fn by_its_object<'data>(facts: &Failure<'data>, provider: &Provider<'data>) -> Option<Proposal<'data>> {
    let (library, references) = (provider.copy_in.as_ref().or(provider.built_for.as_ref())?, &provider.references);
    let (file, symbol) =
        facts.world().definer_in(&provider.path, references[0].name()).filter(|(file, _)| !file.is_shared())?;
    // It may be in the link only as another library's dependency.
    if library.definition(symbol.name).is_some() {
        return None;
    }
    let (name, object, library) = (symbols_of(references), file.name(), library.name());
    let finding = match symbol.is_hidden {
        true => Finding::error(&CAUSE, format!("{library} does not export {name}, which has hidden visibility"))
            .help(format!("give its declaration or export macro {EXPORT}, or compile without `-fvisibility=hidden`; a version script cannot undo that")),
        false => Finding::error(
            &CAUSE,
            format!("{library} does not export {name}: it is probably out of date, or a version script hides that"),
        )
        .probable()
        .help(format!("link {library} again; if it has a version script, list the symbol there")),
    };
    let finding = (finding.proved_if(provider.copy_in.is_some()).evidence(uses(references, 2)))
        .evidence([file.definition_evidence(&symbol, format!("defines it, and seems to be part of {library}"))])
        .note(format!("linking {object} as well would give the process two copies of its code and variables"));
    Some(wrong_library::or_other_copy(facts, Proposal::of(references, finding), references))
}

use std::path::Path;

use super::duplicate_definition;
use crate::diagnose::case::{Case, Need};
use crate::diagnose::evidence::{Holder, quoted, quoted_names};
use crate::diagnose::lookalike;
use crate::diagnose::repair::{flags, placement, providers, uncompiled};
use crate::link::table::Key;
use crate::names;
use crate::report::{Cause, Finding};
use crate::search::{is_archive_name, library_name};
use crate::text::{listed, typo_distance};
use crate::toolchain::as_path;
use crate::toolchain::driver::Language;

pub const CAUSE: Cause = Cause {
    name: "no-entry",
    summary: "The program has no `main`, or has two.",
    explanation: "\
The start files that the driver adds call `main`, so a program needs exactly one. In Fortran the
`program` unit is it.

- No `main`: the command may be meant to build a library (`-shared`) or only to compile (`-c`). Or
  the function is misspelt, `static`, or inside a namespace.
- Two: a wildcard has picked up a test driver, or a Fortran file keeps a `program` beside the
  routines that a C `main` calls. Move the program to a file of its own.",
};

pub fn check_two_mains(case: &mut Case) {
    let attempt = case.attempt.clone();
    let mut clashes = duplicate_definition::confirmed(case, &attempt);
    clashes.retain(|clash| clash.first.1.name == b"main" && !duplicate_definition::is_same_code(case, clash));
    let Some(first) = clashes.first() else { return };
    let mains: Vec<_> = [first.first]
        .into_iter()
        .chain(clashes.iter().map(|clash| clash.second))
        .map(|(unit, symbol)| (unit, case.holder(unit), symbol))
        .collect();
    let is_fortran = |holder: &Holder| holder.language() == Some(Language::Fortran);
    let evidence = mains.iter().map(|(_, holder, symbol)| {
        case.definition_evidence(
            holder,
            symbol,
            if is_fortran(holder) { "has a Fortran `program`, which defines `main`" } else { "defines `main`" },
        )
    });
    let finding = Finding::error(
        &CAUSE,
        format!("{} each have a main program", listed(mains.iter().map(|(_, holder, _)| case.name(holder)), 4)),
    )
    .symbols([b"main".as_slice()])
    .evidence(evidence);

    // The output's name, or else a test's, is the only evidence of which program is meant.
    let stem = |path: &Path| {
        path.file_name().map(|name| name.to_string_lossy().split('.').next().unwrap_or_default().to_ascii_lowercase())
    };
    let own_stem = |holder: &Holder| {
        stem(&holder.member.map_or(Path::new(&case.shown(&holder.path)).into(), |member| as_path(member).to_owned()))
    };
    let output = stem(as_path(attempt.command.output()));
    let is_test = |name: &Option<String>| name.as_ref().is_some_and(|name| name.contains("test"));
    let named: Vec<_> = mains.iter().filter(|(_, holder, _)| own_stem(holder) == output).collect();
    let alike: Vec<_> = mains.iter().filter(|(_, holder, _)| is_test(&own_stem(holder)) == is_test(&output)).collect();
    let meant = [named, alike].into_iter().find(|candidates| candidates.len() == 1).map(|candidates| candidates[0].0);
    let spare: Vec<_> = mains
        .iter()
        .filter(|(unit, holder, _)| meant.is_some_and(|meant| meant != *unit) && holder.member.is_none())
        .map(|(_, holder, _)| holder)
        .collect();
    let repaired = (spare.len() + 1 == mains.len())
        .then(|| {
            case.mending(&[], |command| {
                spare.iter().filter_map(|holder| holder.origin).for_each(|id| command.remove(id))
            })
        })
        .flatten();
    let help = match repaired {
        Some(_) => format!(
            "the link needs nothing else from {}, so leave that off the line",
            listed(spare.iter().map(|holder| case.name(holder)), 3)
        ),
        None => "keep one: move the other main program to a file of its own, and leave that file off this link".into(),
    };
    case.report(finding.help(help), repaired);
}

pub fn check_no_main(case: &mut Case) {
    let needs = case.open_needs();
    let Some(need) = needs.iter().find(|need| need.name() == b"main") else { return };
    let output = as_path(case.attempt.command.output()).to_owned();
    let finding = Finding::error(&CAUSE, "the link makes a program, but nothing defines `main`");
    if library_name(&output).is_some() && !is_archive_name(&output) {
        let repaired = case.trying(|command| {
            flags::swap(command, &["-pie", "-no-pie"], &["-shared"]);
        });
        case.explain(
            &[need],
            finding
                .note(format!("the output is called {}, like a shared library", output.display()))
                .help("add `-shared`"),
            repaired,
        );
        return;
    }
    let other_goal = match output.extension().and_then(|ending| ending.to_str()) {
        Some("o") => Some("an object: add `-c` to compile one source, or `-r` to join objects"),
        Some("a") => Some("an archive: make it with `ar rcs`"),
        _ => None,
    };
    let definitions = lookalike::own_definitions(case);
    let near_miss = lookalike::on_line(case)
        .into_iter()
        .find(|pair| pair.need.key == need.key && pair.holder.is_users_own())
        .map(|pair| (pair.holder, pair.symbol));
    let near_miss = near_miss.or_else(|| {
        definitions.iter().find(|(_, symbol)| typo_distance("main", &names::identifier(symbol.name)).is_some()).cloned()
    });
    if other_goal.is_none() && near_miss.is_none() && add_main(case, need) {
        return;
    }
    let is_fortran = definitions.iter().any(|(holder, _)| holder.language() == Some(Language::Fortran));
    let finding = match (other_goal, near_miss) {
        (None, None) if case.is_defined(b"LLVMFuzzerTestOneInput") => {
            finding.help("this is a fuzz target, whose `main` comes with `clang -fsanitize=fuzzer`; link with that")
        }
        (Some(goal), _) => finding.help(format!("the output is named like {goal}")),
        (_, Some((holder, symbol))) => {
            let kind = if symbol.is_offered() { "" } else { "static " };
            let evidence = case.definition_evidence(&holder, &symbol, format!("defines {kind}{}", quoted(symbol.name)));
            finding
                .evidence([evidence])
                .help("it must be called `main`, in lower case, and be neither `static` nor in a namespace or class")
        }
        _ => {
            let evidence = definitions.first().map(|(holder, _)| {
                let names = definitions.iter().filter(|(other, _)| other.is(holder)).map(|(_, symbol)| symbol.name);
                case.evidence(holder, format!("defines {}", quoted_names(names)))
            });
            let entry = if is_fortran { "a Fortran `program`" } else { "`int main(...)`" };
            finding.evidence(evidence).help(format!(
                "write {entry}, or add the file that has it; for a library, add `-shared`; to compile only, add `-c`"
            ))
        }
    };
    case.explain(&[need], finding, None);
}

/// The file with `main` may simply have been left off, or be a test framework's own library.
fn add_main<'data>(case: &mut Case<'_, '_, 'data>, need: &Need<'data>) -> bool {
    let catalog = case.catalog();
    let on_line: Vec<_> = case
        .attempt
        .inputs
        .list
        .iter()
        .filter(|input| input.request.origin.is_some())
        .filter_map(|input| library_name(&input.path))
        .collect();
    let is_companion = |path: &Path| {
        library_name(path).is_some_and(|name| {
            on_line.iter().any(|other| name.starts_with(other) && name.to_ascii_lowercase().ends_with("main"))
        })
    };
    let definers = catalog.definers(&[Key::plain(b"main")]).remove(0).into_iter();
    let mut paths: Vec<_> = definers
        .filter(|&id| (catalog.is_in_build(id) && library_name(&catalog[id]).is_none()) || is_companion(&catalog[id]))
        .map(|id| catalog[id].to_owned())
        .collect();
    if paths.is_empty() {
        paths = uncompiled::offers(case, &[need]).into_iter().map(|(_, path)| path).collect();
    }
    // A `main` that uses nothing on the line belongs to another program.
    let uses_line = |addition: &placement::Addition| {
        let link = addition.attempt.link();
        let mut references = link
            .iter()
            .filter(|&(id, _)| addition.attempt.origin(id) == Some(addition.id))
            .flat_map(|(_, unit)| &unit.references);
        references.any(|reference| {
            link.table[reference.slot]
                .definer()
                .and_then(|unit| addition.attempt.origin(unit))
                .is_some_and(|origin| origin != addition.id)
        })
    };
    let fitting = paths.iter().take(8).filter(|path| {
        let addition = if library_name(path).is_some() {
            placement::add_library(case, path)
        } else {
            placement::add_object(case, path)
        };
        addition.is_some_and(|addition| uses_line(&addition))
    });
    match fitting.cloned().collect::<Vec<_>>()[..] {
        [ref only] => providers::add_file(case, need, only.clone()),
        _ => false,
    }
}

use std::collections::BTreeSet;

use crate::abi::data::compare;
use crate::binary::Contents;
use crate::binary::object_file::ObjectFile;
use crate::binary::symbol::{Symbol, SymbolKind};
use crate::diagnose::attempt::Attempt;
use crate::diagnose::bindings::about;
use crate::diagnose::case::Case;
use crate::diagnose::evidence::{Holder, from_mention, grouped, quoted, quoted_names};
use crate::diagnose::repair::flags;
use crate::link::resolve::Duplicate;
use crate::link::unit::UnitId;
use crate::names;
use crate::report::{Cause, Evidence, Finding};
use crate::search::sources::Mention;
use crate::text::{by_count, listed};
use crate::toolchain::as_path;
use crate::toolchain::driver::Language;
use crate::toolchain::edit::Switches;
use crate::toolchain::linker_options::LinkerOption;

pub const CAUSE: Cause = Cause {
    name: "duplicate-definition",
    summary: "A symbol is defined twice.",
    explanation: "\
A program may have one definition of each function and variable. Two usually arise because:

- a header defines it, so every source that includes the header does. Make a function `inline`
  (`static inline` in C). Declare a variable `extern` there, and define it in one source. GCC
  before version 10 merged such variables, and `-fcommon` still does;
- one file is on the line twice, or as both source and object, or is `#include`d by another;
- an archive's member is taken for one symbol and brings another that the program has too;
- `--whole-archive` is not switched off, and so takes in all of the libraries that follow.

`--allow-multiple-definition` would hide the fault and pick one at random, so it is never offered.",
};

/// The clashes that the linker complained of, or that a repair has brought out.
pub fn confirmed<'attempt, 'data>(case: &Case, attempt: &'attempt Attempt<'data>) -> Vec<&'attempt Duplicate<'data>> {
    let is_confirmed =
        |duplicate: &&Duplicate| case.inquiry.is_changed || case.inquiry.messages.names(duplicate.first.1.name);
    attempt.link().duplicates.iter().filter(is_confirmed).collect()
}

pub fn check(case: &mut Case) {
    check_open_whole_archive(case);
    let mut reported = Vec::new();
    loop {
        let attempt = case.attempt.clone();
        let mut duplicates = confirmed(case, &attempt);
        duplicates.retain(|duplicate| !reported.contains(&duplicate.first.1.name));
        // Two programs in one link share much else, and `no-entry` has named them.
        let mains: Vec<_> = duplicates
            .iter()
            .filter(|duplicate| duplicate.first.1.name == b"main" && !is_same_code(case, duplicate))
            .map(|duplicate| duplicate.second.0)
            .collect();
        duplicates.retain(|duplicate| !mains.contains(&duplicate.second.0));
        let mut groups = grouped(duplicates, |duplicate| duplicate.first.0);
        let revision = case.revision;
        while !groups.is_empty() && case.revision == revision {
            let group = groups.remove(0);
            reported.extend(group.iter().map(|duplicate| duplicate.first.1.name));
            let (finding, repaired) = judge(case, &group);
            case.report(finding, repaired);
        }
        if case.revision == revision {
            return;
        }
        reported.clear();
    }
}

/// True if the two definitions are in one file, or in copies of it.
pub fn is_same_code(case: &Case, duplicate: &Duplicate) -> bool {
    let [first, second] = [duplicate.first.0, duplicate.second.0].map(|unit| case.attempt.link()[unit].body.object());
    first.zip(second).is_some_and(|(first, second)| {
        let names = |object: &ObjectFile| object.offered().map(|symbol| symbol.name.to_vec()).collect::<BTreeSet<_>>();
        first.data == second.data
            || (first.source_name().is_some_and(|name| name.contains(&b'.'))
                && first.source_name() == second.source_name()
                && names(first) == names(second))
    })
}

fn check_open_whole_archive(case: &mut Case) {
    let attempt = case.attempt.clone();
    let command = &attempt.command;
    let opening = command.args.iter().rfind(|arg| arg.option() == Some(&LinkerOption::WholeArchive(true)));
    let duplicates = confirmed(case, &attempt);
    let is_drivers = |duplicate: &&&Duplicate| attempt.origin(duplicate.second.0).is_none();
    let (Some(opening), Some(sample)) = (opening, duplicates.iter().find(is_drivers)) else { return };
    if !command.switches_at(command.args.len()).whole_archive {
        return;
    }
    let repaired = case.trying(|command| command.insert_for_linker(command.end_of_inputs(), b"--no-whole-archive"));
    let finding = Finding::error(
        &CAUSE,
        "`--whole-archive` is never switched off, so it also takes in the driver's own libraries",
    )
    .symbols(duplicates.iter().map(|duplicate| duplicate.first.1.name))
    .evidence([case.inquiry.at_argument(opening.id, "holds to the end of the linker's line")])
    .evidence([case.evidence(
        &case.holder(sample.second.0),
        format!("is taken whole, and defines {} a second time", quoted(sample.second.1.name)),
    )])
    .help("add `-Wl,--no-whole-archive` after the archives that it is meant for");
    case.report(finding, repaired);
}

fn judge<'data>(case: &Case<'_, '_, 'data>, group: &[&Duplicate<'data>]) -> (Finding, Option<Attempt<'data>>) {
    let sample = group[0];
    let mut units: Vec<UnitId> =
        [sample.first.0].into_iter().chain(group.iter().map(|duplicate| duplicate.second.0)).collect();
    units.dedup();
    let mut symbols: Vec<_> = group.iter().map(|duplicate| duplicate.first.1.name).collect();
    symbols.sort_unstable();
    symbols.dedup();
    let (first, second) = (case.holder(sample.first.0), case.holder(sample.second.0));
    let places = listed(units.iter().map(|&unit| case.name(&case.holder(unit))), 3);
    let finding = Finding::error(
        &CAUSE,
        format!(
            "{} {} defined in {places}",
            quoted_names(symbols.iter().copied()),
            by_count(symbols.len(), "is", "are")
        ),
    )
    .symbols(symbols.iter().copied());
    let evidence = [
        case.definition_evidence(&first, sample.first.1, "defines it"),
        case.definition_evidence(&second, sample.second.1, "defines it again"),
    ];
    let clears = |repaired: &Attempt| {
        repaired.link().duplicates.len() < case.attempt.link().duplicates.len()
            && repaired.missing().len() <= case.attempt.missing().len()
    };
    let without =
        |holder: &Holder| holder.origin.and_then(|id| case.trying(|command| command.remove(id))).filter(clears);
    let is_whole =
        |unit: UnitId| case.attempt.link()[unit].member.is_some() && case.attempt.link()[unit].pulled_for.is_none();

    if first.origin.is_none() && group.iter().any(|duplicate| duplicate.first.1.name == b"_start") {
        let repaired = case.trying(|command| flags::swap(command, &[], &["-nostartfiles"])).filter(clears);
        let help = "a program with its own `_start` is linked with `-nostartfiles`";
        return (finding.evidence(evidence).help(help), repaired);
    }
    if let Some(unit) = [sample.second.0, sample.first.0].into_iter().find(|&unit| is_whole(unit)) {
        let holder = case.holder(unit);
        let is_repeat = first.path == second.path && first.origin != second.origin;
        let repaired = is_repeat
            .then(|| without(&second))
            .flatten()
            .or_else(|| outside_whole_archive(case, &holder).filter(clears));
        let help = if is_repeat {
            "name the archive once".into()
        } else {
            format!("keep {} out of `--whole-archive`, or take one of the definitions out", case.short(&holder.path))
        };
        return (
            finding
                .evidence(evidence)
                .note(format!("`--whole-archive` takes every member of {}, needed or not", case.short(&holder.path)))
                .help(help),
            repaired,
        );
    }
    if is_same_code(case, sample) && second.member.is_none() {
        // Of a source and its object, the source is the fresher.
        let spare = if case.inquiry.bench.source_of(&second.path).is_some() { &first } else { &second };
        let marks = [(&first, "is linked here"), (&second, "and again here")]
            .into_iter()
            .filter_map(|(holder, label)| Some(case.inquiry.at_argument(holder.origin?, label)));
        return (
            finding.evidence(marks).note("the same code is on the line twice").help("name it once"),
            without(spare),
        );
    }
    if let Some((holder, reason)) = [sample.second.0, sample.first.0]
        .into_iter()
        .find_map(|unit| Some((case.holder(unit), case.attempt.link()[unit].pulled_for?)))
        && !is_from_one_line(&evidence)
    {
        let reason = case.attempt.link().table[reason].key.name;
        let note = format!("{} is taken for {}, and a member comes as a whole", case.name(&holder), quoted(reason));
        if header_definition(case, sample.first.1).is_none() {
            return (
                finding
                    .evidence(evidence)
                    .note(note)
                    .help("rename one of them, make one `static`, or give the library's its own source file"),
                None,
            );
        }
    }
    in_source(case, finding, evidence, sample, without)
}

fn is_from_one_line(evidence: &[Evidence; 2]) -> bool {
    evidence[0].line.is_some() && (&evidence[0].source, evidence[0].line) == (&evidence[1].source, evidence[1].line)
}

fn header_definition(case: &Case, symbol: &Symbol) -> Option<Mention> {
    case.mentions([names::identifier(symbol.name)])
        .into_iter()
        .find(|mention| mention.is_definition && mention.is_in_header())
}

fn outside_whole_archive<'data>(case: &Case<'_, '_, 'data>, holder: &Holder) -> Option<Attempt<'data>> {
    let at = case.attempt.command.position(holder.origin?)?;
    // If it is the only archive there, taking it whole was the point.
    let whole = case
        .attempt
        .inputs
        .list
        .iter()
        .filter(|input| input.request.mode.whole_archive && matches!(input.contents, Contents::Archive(_)));
    (whole.map(|input| input.request.origin).next()? != holder.origin).then_some(())?;
    case.trying(|command| {
        let switches = Switches { whole_archive: false, ..command.switches_at(at) };
        let arg = command.args.remove(at);
        command.insert_inputs(command.past_closing_switches(at), vec![arg], switches);
    })
}

fn in_source<'data>(
    case: &Case<'_, '_, 'data>,
    finding: Finding,
    evidence: [Evidence; 2],
    sample: &Duplicate<'data>,
    without: impl Fn(&Holder) -> Option<Attempt<'data>>,
) -> (Finding, Option<Attempt<'data>>) {
    let symbol = sample.first.1;
    let (first, second) = (case.holder(sample.first.0), case.holder(sample.second.0));
    let included = [(&first, &second), (&second, &first)]
        .into_iter()
        .find_map(|(outer, inner)| Some((inner, includes(case, outer, inner)?)));
    if let Some((inner, mention)) = included {
        let help = format!("include a header there instead, or leave {} off the line", case.name(inner));
        return (
            finding.evidence([from_mention(&mention, "compiles the other file's code a second time")]).help(help),
            without(inner),
        );
    }
    let shared_line = match is_from_one_line(&evidence) {
        true => Some(Evidence {
            label: "every file that includes this defines it".into(),
            file: evidence[0].source.clone().unwrap_or_default(),
            member: None,
            brief: None,
            ..evidence[0].clone()
        }),
        false => header_definition(case, symbol)
            .map(|mention| from_mention(&mention, "every file that includes this defines it")),
    };
    let text = shared_line.as_ref().and_then(|evidence| evidence.excerpt.clone());
    let name = names::identifier(symbol.name);
    // A type that is defined in the same statement cannot be repeated.
    let heading = text
        .map(|text| text.split(['{', '=', ';']).next().unwrap_or_default().trim().to_owned())
        .filter(|heading| heading.contains(&name) && !heading.contains('}'));
    let is_c = first.language() == Some(Language::C);
    let is_zeroed = |(unit, symbol): (UnitId, &Symbol)| {
        let sections = case.attempt.link()[unit].body.object().and_then(|object| object.sections());
        sections.zip(symbol.section()).is_some_and(|(sections, index)| {
            sections.get(index).is_some_and(|section| section.kind == object::elf::SHT_NOBITS)
        })
    };
    let may_be_tentative =
        is_c && symbol.kind == SymbolKind::Data && (is_zeroed(sample.first) || is_zeroed(sample.second));
    let is_in_header = shared_line.is_some();
    let finding = finding.evidence(shared_line.map_or(evidence.into(), |line| vec![line]));
    let finding = match symbol.kind {
        _ if [symbol.kind, sample.second.1.kind].contains(&SymbolKind::Function)
            && symbol.kind != sample.second.1.kind =>
        {
            finding
                .note("one is a procedure, and the other a variable or COMMON block; they share one space of names")
                .help("rename one of them")
        }
        _ if first.language() == Some(Language::Fortran)
            && symbol.kind == SymbolKind::Data
            && !names::display(symbol.name).contains("::") =>
        {
            finding.note("both files give the COMMON block initial values").help("set them in one BLOCK DATA only")
        }
        SymbolKind::Data if heading.as_ref().is_some_and(|heading| heading.contains("::")) => {
            finding.help("move this line to one source file, or make the member `inline static` (C++17)")
        }
        SymbolKind::Function if is_in_header => {
            let keyword = if is_c { "static inline" } else { "inline" };
            let is_specifier = |word: &&str| ["extern", "inline"].contains(&word.trim_matches('_'));
            let is_inline = heading.as_ref().is_some_and(|heading| heading.contains("inline"));
            let heading =
                heading.map(|heading| heading.split(' ').skip_while(is_specifier).collect::<Vec<_>>().join(" "));
            finding
                .notes((is_inline && is_c).then(|| {
                    "since C99 `extern inline` emits a definition, and under `-fgnu89-inline` plain `inline` does"
                        .into()
                }))
                .help(format!(
                    "move the body to one source file, or make it `{keyword}`{}",
                    if heading.is_some() { ":" } else { "" }
                ))
                .code(heading.map(|heading| format!("{keyword} {heading}")))
        }
        SymbolKind::Data | SymbolKind::ThreadLocal if is_in_header || may_be_tentative => finding
            .notes(
                may_be_tentative
                    .then(|| "GCC before version 10 merged such variables; `-fcommon` brings that back".into()),
            )
            .help(format!(
                "define it in one source file, and declare it `extern` everywhere else{}",
                if heading.is_some() { ":" } else { "" }
            ))
            .code(heading.map(|heading| format!("extern {heading};"))),
        _ if first.language() == Some(Language::Fortran) => finding.help("take one of them out, or rename it"),
        _ => finding.help("take one of them out, rename it, or make it `static` if only its own file uses it"),
    };
    let merged = (may_be_tentative && can_merge(case) && case.attempt.command.sources().next().is_some())
        .then(|| case.trying(|command| flags::swap(command, &["-fno-common"], &["-fcommon"])));
    (finding, merged.flatten().filter(|repaired| repaired.link().duplicates.is_empty()))
}

/// True if every two definitions are of one type, so that making them one variable changes nothing.
fn can_merge(case: &Case) -> bool {
    case.attempt.link().duplicates.iter().all(|duplicate| {
        let [first, second] =
            [duplicate.first, duplicate.second].map(|(unit, symbol)| about(case, &case.holder(unit), *symbol));
        let views = [&first, &second].map(|facts| {
            facts.as_ref().and_then(|facts| Some(facts.view_of(facts.definitions.get(duplicate.first.1.name)?)))
        });
        duplicate.first.1.size == duplicate.second.1.size
            && views[0].zip(views[1]).is_none_or(|(one, other)| compare(&mut Default::default(), one, other).is_none())
    })
}

/// The line on which the source of `outer` includes the source of `inner`.
fn includes(case: &Case, outer: &Holder, inner: &Holder) -> Option<Mention> {
    let [outer, inner] = [outer, inner].map(|holder| holder.body.object()?.source_name().map(as_path));
    let (outer, inner) = (outer?, inner?.to_str()?);
    let first_word = inner.split(|c: char| !c.is_alphanumeric() && c != '_').next()?;
    let is_inclusion = |text: &str| text.to_ascii_lowercase().contains("include") && text.contains(inner);
    case.mentions([first_word.to_owned()])
        .into_iter()
        .find(|mention| mention.path.ends_with(outer) && is_inclusion(&mention.text))
}

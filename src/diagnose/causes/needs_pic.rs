use object::elf;

use crate::binary::symbol::{Binding, Place, SymbolKind};
use crate::diagnose::attempt::Attempt;
use crate::diagnose::case::Case;
use crate::diagnose::evidence::{Holder, quoted};
use crate::diagnose::repair::{flags, placement};
use crate::link::line::Output;
use crate::report::{Cause, Finding};
use crate::search::library_name;
use crate::text::{by_count, listed};
use crate::toolchain::messages::Complaint;

pub const CAUSE: Cause = Cause {
    name: "needs-pic",
    summary: "A relocation does not suit the output: `-fPIC`, `-no-pie` or `-mcmodel` is needed.",
    explanation: "\
A shared library, and the position-independent program that most compilers now make by default, is
loaded at an address that is not known when it is linked. Its code must not hold fixed addresses.

- Everything that goes into a shared library, archives too, must be compiled with `-fPIC`. The
  default, `-fPIE`, is not enough.
- A program needs `-fPIE` or `-fPIC` objects. If one cannot be rebuilt, link with `-no-pie`.

\"Relocation truncated to fit\" is another limit: on x86-64, code reaches static data by 32-bit
offsets, so more than 2 GB of arrays or COMMON blocks need `-mcmodel=medium`, or the heap.",
};

pub fn check(case: &mut Case) {
    let messages = &case.inquiry.messages;
    let [mut not_pic, out_of_range, others] = [Complaint::NotPic, Complaint::OutOfRange, Complaint::Other]
        .map(|kind| messages.of_kind(kind).map(str::to_owned).collect::<Vec<_>>());
    // Of a hidden symbol, GNU ld says this and gives no advice.
    not_pic.extend(others.iter().filter(|said| said.contains("can not be used when making")).cloned());
    let is_of_protected = |said: &&String| said.contains("cannot preempt symbol") || said.contains("protected symbol");
    if let Some(said) = others.iter().find(is_of_protected).filter(|_| not_pic.is_empty()) {
        protected_symbol(case, said);
    } else if !not_pic.is_empty() {
        position_dependent(case, &not_pic);
    } else if !out_of_range.is_empty() && case.attempt.missing().is_empty() && !case.inquiry.messages.blames_symbols() {
        too_far(case, &out_of_range);
    }
}

/// True if a message names this file as the one with the relocation.
fn is_named(holder: &Holder, said: &str) -> bool {
    // lld names the definition first.
    let said = said.split_once("referenced by").map_or(said, |(_, users)| users);
    let has_word = |word: &str| {
        said.match_indices(word).any(|(at, _)| !said[..at].ends_with(|c: char| c.is_alphanumeric() || "_-".contains(c)))
    };
    holder.path.file_name().is_some_and(|name| has_word(&name.to_string_lossy()))
        && holder.member.is_none_or(|member| has_word(&String::from_utf8_lossy(member)))
}

/// GNU ld stops at the first such object. For x86-64 we know the rule, and can name them all.
fn has_fixed_addresses(holder: &Holder, output: Output) -> bool {
    let Some((object, sections)) = holder.body.object().and_then(|object| Some((object, object.sections()?))) else {
        return false;
    };
    let mut relocations =
        sections.list.iter().filter(|section| section.is_allocated()).flat_map(|section| section.relocations.iter());
    sections.target.machine == elf::EM_X86_64
        && sections.target.is_64
        && relocations.any(|relocation| match relocation.r_type {
            elf::R_X86_64_32 | elf::R_X86_64_32S => {
                object.symbols.get(relocation.r_sym as usize).is_some_and(|symbol| symbol.place != Place::Absolute)
            }
            elf::R_X86_64_TPOFF32 => output == Output::Shared,
            elf::R_X86_64_PC32 => {
                output == Output::Shared
                    && object.symbols.get(relocation.r_sym as usize).is_some_and(|symbol| {
                        symbol.binding != Binding::Local && !symbol.is_hidden && symbol.kind == SymbolKind::Data
                    })
            }
            _ => false,
        })
}

fn culprits<'data>(
    case: &Case<'_, '_, 'data>,
    said: &[String],
    is_suspect: impl Fn(&Holder) -> bool,
) -> Vec<Holder<'data>> {
    let objects =
        case.attempt.link().iter().filter(|(_, unit)| unit.body.object().is_some()).map(|(id, _)| case.holder(id));
    let objects: Vec<_> = objects.collect();
    let is_source = |holder: &Holder| case.inquiry.bench.source_of(&holder.path).is_some();
    let found: Vec<_> = objects
        .iter()
        .filter(|holder| {
            (!is_source(holder) && said.iter().take(50).any(|said| is_named(holder, said)))
                || (holder.origin.is_some() && is_suspect(holder))
        })
        .cloned()
        .collect();
    // The linker knew a source's object only by a temporary name.
    if found.is_empty() { objects.into_iter().filter(is_source).collect() } else { found }
}

fn position_dependent(case: &mut Case, said: &[String]) {
    let output = case.attempt.line.output;
    let culprits = culprits(case, said, |holder| has_fixed_addresses(holder, output));
    if culprits.is_empty() {
        return;
    }
    let names = listed(culprits.iter().map(|holder| case.name(holder)), 3);
    let target = if output == Output::Shared { "a shared library" } else { "a position-independent program (PIE)" };
    let finding = Finding::error(
        &CAUSE,
        format!(
            "{names} {} compiled without `-fPIC`, and cannot go into {target}",
            by_count(culprits.len(), "was", "were")
        ),
    )
    .evidence(culprits.iter().map(|holder| case.evidence(holder, "has code that only works at a fixed address")))
    .quoting(said.iter().take(1).map(String::as_str));
    let are_sources = culprits.iter().all(|holder| case.inquiry.bench.source_of(&holder.path).is_some());
    let them = by_count(culprits.len(), "it", "them");
    let (help, repaired) = if are_sources {
        (
            "add `-fPIC`".into(),
            case.trying(|command| flags::swap(command, &["-fno-pi", "-fno-PI", "-fpie", "-fPIE"], &["-fPIC"])),
        )
    } else if output != Output::Shared {
        let is_static = case.attempt.command.is_static();
        let repaired = case.trying(|command| {
            command.args.retain(|arg| !matches!(arg.bare[0].as_slice(), b"-pie" | b"--pie" | b"-static-pie"));
            flags::swap(command, &[], &[if is_static { "-static" } else { "-no-pie" }]);
        });
        (
            format!(
                "compile {them} with `-fPIC`, or link with `-no-pie`, which gives up address randomisation for the program"
            ),
            repaired,
        )
    } else if case.attempt.command.is_static() {
        (
            "`-static` brings in code that is not made for shared libraries; take it out".into(),
            case.trying(|command| command.args.retain(|arg| arg.flag() != Some(b"-static"))),
        )
    } else if let Some((attempt, advice)) = position_independent_twin(case, &culprits) {
        (format!("compile {them} with `-fPIC`, or {advice}"), Some(attempt))
    } else {
        (format!("compile {them} again with `-fPIC`; in CMake, set `POSITION_INDEPENDENT_CODE` on the target"), None)
    };
    case.report(finding.help(help), repaired);
}

/// A program without `-fPIC` has its own copy of each library's variable that it uses.
fn protected_symbol(case: &mut Case, said: &String) {
    let culprits = culprits(case, std::slice::from_ref(said), |_| false);
    let names = listed(culprits.iter().map(|holder| case.name(holder)), 3);
    let are_sources = culprits.iter().all(|holder| case.inquiry.bench.source_of(&holder.path).is_some());
    if culprits.is_empty() {
        return;
    }
    let finding = Finding::error(&CAUSE, format!("a library's protected symbol is used without `-fPIC` by {names}"))
        .quoting([said.as_str()])
        .note("the program would need its own copy of the symbol, and the library would go on using another")
        .help(format!("compile {names} with `-fPIC`, or give the symbol default visibility"));
    let repaired = are_sources.then(|| case.trying(|command| flags::swap(command, &["-fno-pi", "-fpie"], &["-fPIC"])));
    case.report(finding, repaired.flatten());
}

/// The archive's `_pic` or shared form, where one lies beside it.
fn position_independent_twin<'data>(
    case: &Case<'_, '_, 'data>,
    culprits: &[Holder],
) -> Option<(Attempt<'data>, String)> {
    let archive = culprits
        .iter()
        .find(|holder| holder.member.is_some())
        .filter(|first| culprits.iter().all(|holder| holder.path == first.path))?;
    let name = library_name(&archive.path)?;
    let twins = ["_pic.a", "-pic.a", ".so"].map(|ending| archive.path.with_file_name(format!("lib{name}{ending}")));
    twins.iter().filter(|twin| twin.is_file()).find_map(|twin| placement::redirect(case, archive.origin?, twin))
}

fn too_far(case: &mut Case, said: &[String]) {
    const LIMIT: u64 = 1 << 31;
    let link = case.attempt.link();
    let mut variables: Vec<_> = link
        .iter()
        .filter_map(|(id, unit)| Some((id, unit.body.object()?)))
        .flat_map(|(id, object)| {
            object
                .symbols
                .iter()
                .filter(|symbol| symbol.is_defined() && symbol.size > LIMIT / 256)
                .map(move |symbol| (id, symbol))
        })
        .collect();
    variables.sort_by_key(|(_, symbol)| (std::cmp::Reverse(symbol.size), symbol.name));
    variables.dedup_by_key(|(_, symbol)| symbol.name);
    let total = variables.iter().fold(0u64, |total, (_, symbol)| total.saturating_add(symbol.size));
    if total < LIMIT / 2 {
        return;
    }
    let gigabytes = |size: u64| format!("{:.1} GB", size as f64 / 1e9);
    let culprits = culprits(case, said, |_| false);
    let names = listed(culprits.iter().filter(|holder| holder.origin.is_some()).map(|holder| case.name(holder)), 3);
    let model = if case.attempt.inputs.target.is_some_and(|target| target.machine == elf::EM_X86_64) {
        "-mcmodel=medium"
    } else {
        "-mcmodel=large"
    };
    let evidence = variables.iter().take(3).map(|&(id, symbol)| {
        case.definition_evidence(
            &case.holder(id),
            symbol,
            format!("has {} of {}", quoted(symbol.name), gigabytes(symbol.size)),
        )
    });
    let finding = Finding::error(
        &CAUSE,
        format!("{} of static data is more than the default code model can reach", gigabytes(total)),
    )
    .evidence(evidence)
    .quoting(said.iter().take(1).map(String::as_str))
    .help(format!(
        "compile {} with `{model}`, or allocate the large arrays at run time",
        if names.is_empty() { "the program" } else { &names }
    ));
    let are_sources = variables.iter().all(|&(id, _)| case.inquiry.bench.source_of(&link[id].path).is_some())
        && !case.attempt.command.has_flag(model);
    let repaired = are_sources.then(|| case.trying(|command| flags::swap(command, &["-mcmodel="], &[model]))).flatten();
    case.report(finding, repaired);
}

use bstr::ByteSlice;
use object::elf;

use crate::binary::Contents;
use crate::binary::elf::{Section, Sections};
use crate::binary::object_file::ObjectFile;
use crate::binary::symbol::{Binding, Symbol, SymbolKind};
use crate::diagnose::case::Case;
use crate::diagnose::evidence::{Holder, grouped, quoted};
use crate::diagnose::left_out;
use crate::diagnose::repair::runtimes;
use crate::link::table::{Key, Slot, Strength};
use crate::report::{Cause, Finding};
use crate::search::build_folder::is_users_own;
use crate::text::{by_count, listed};
use crate::toolchain::joined;

pub const CAUSE: Cause = Cause {
    name: "dropped-initializer",
    summary: "An archive member with constructors or BLOCK DATA is left out.",
    explanation: "\
The linker takes a member from an archive only to define a symbol that something needs. A file that
only registers itself, from a static object or a constructor function, offers no such symbol. It
stays out, and the program runs without it. So does a file that only adds to a table in a named
section, and `--as-needed` drops a shared library for the same reason.

gold and lld do the same to Fortran's BLOCK DATA, so the COMMON block starts as zeros.

    g++ convert.o -L. -Wl,--whole-archive -lformats -Wl,--no-whole-archive -o app

takes every member. Linking the object itself works too. For BLOCK DATA, name it in an `EXTERNAL`
statement of a routine that is linked.",
};

/// What compilers have every file run at the start: `<iostream>`, coverage and the sanitizers.
const ROUTINE: [&str; 10] = [
    "_ZNSt8ios_base4Init",
    "_ZSt21ios_base_library_init",
    "__cxa_atexit",
    "__dso_handle",
    "_GLOBAL_OFFSET_TABLE_",
    "__gcov_",
    "llvm_gc",
    "__asan_",
    "__tsan_",
    "__stack_chk_",
];

/// The parts of the C++ library whose use shows outside the file.
const OUTWARD: [&str; 10] =
    ["4cout", "4cerr", "4clog", "set_", "sync_with_stdio", "6global", "fstream", "filebuf", "filesystem", "6thread"];

fn is_routine(name: &[u8]) -> bool {
    ROUTINE.iter().any(|start| name.starts_with_str(start))
}

/// What it takes to build a string or a container of the file's own.
fn is_private_work(name: &[u8]) -> bool {
    matches!(name, b"memcpy" | b"memmove" | b"memset" | b"memcmp" | b"bcmp" | b"strlen" | b"_Unwind_Resume")
        || (runtimes::is_cxx(name) && !OUTWARD.iter().any(|part| name.contains_str(part)))
}

/// True for an object that is there for nothing but its constructors.
fn only_initializes(object: &ObjectFile) -> bool {
    let has_effect = |symbol: &Symbol| {
        let is_shared_data = symbol.is_offered()
            && symbol.kind == SymbolKind::Data
            && !symbol.name.starts_with(b"DW.ref")
            && !runtimes::is_cxx(symbol.name);
        is_shared_data || (symbol.is_needed() && !is_routine(symbol.name) && !is_private_work(symbol.name))
    };
    // A file of explicit template instances offers only weak symbols, and is there for those.
    object.offered().all(|symbol| symbol.binding != Binding::Global)
        && object.symbols.iter().any(has_effect)
        && object.sections().is_some_and(|sections| {
            sections.list.iter().any(|section| {
                section.size > 0 && (section.kind == elf::SHT_INIT_ARRAY || section.name.starts_with(b".ctors"))
            })
        })
}

/// False if the start-up code refers to nothing but the routine, or to a registry that the program does not have.
fn constructors_do_work<'data>(case: &Case<'_, '_, 'data>, object: &ObjectFile<'data>) -> bool {
    let Some(sections) = object.sections() else { return false };
    // Inline functions and templates stand in groups. What is left is the file's own code.
    let own_code = sections
        .list
        .iter()
        .filter(|section| section.flags.contains(elf::SHF_EXECINSTR) && !section.flags.contains(elf::SHF_GROUP));
    let targets = |section: &Section<'data>| {
        let symbols = section.relocations.iter().filter_map(|it| object.symbols.get(it.r_sym as usize));
        symbols.filter(|target| target.binding != Binding::Local && !is_routine(target.name))
    };
    // A registry starts empty, unlike what is put into it.
    let is_absent_registry = |target: &Symbol<'data>| {
        let slot = case.attempt.link().table.get(Key::plain(target.name)).filter(|slot| slot.definition.is_none());
        let members = slot.filter(|_| !target.is_defined()).map(|slot| left_out::members_offering(case, slot));
        members.iter().flatten().any(|(member, symbol)| has_values(member, symbol) == Some(false))
    };
    let at_start = own_code.clone().filter(|section| section.name.starts_with(b".text.startup"));
    own_code.flat_map(targets).next().is_some() && !at_start.flat_map(targets).any(is_absent_registry)
}

/// False for a variable that starts as zeros. `None` for what is no variable, or is in no section.
fn has_values(member: &Holder, symbol: &Symbol) -> Option<bool> {
    let sections = member.body.object().filter(|_| symbol.kind == SymbolKind::Data)?.sections()?;
    Some(sections.get(symbol.section()?)?.kind != elf::SHT_NOBITS)
}

/// The section that an object adds entries to, if it is there for nothing else and the program walks that section.
fn table_of<'data>(case: &Case<'_, '_, 'data>, object: &ObjectFile<'data>) -> Option<&'data [u8]> {
    let table = &case.attempt.link().table;
    let is_walked = |section: &&Section| {
        section.size > 0
            && section.is_allocated()
            && !section.name.starts_with(b".")
            && !section.name.starts_with(b"__")
            && table.get(Key::plain(case.inquiry.bench.files.keep(&joined(&[b"__start_", section.name])))).is_some()
    };
    let sections = object.sections()?;
    let (index, section) = sections.enumerate().find(|(_, section)| is_walked(section))?;
    let is_entry = |symbol: &Symbol| symbol.binding != Binding::Global || symbol.section() == Some(index);
    object.offered().all(is_entry).then_some(section.name)
}

fn check_table_entries<'data>(case: &mut Case<'_, '_, 'data>, members: &[Holder<'data>]) {
    let entries = members.iter().filter_map(|member| Some((member, table_of(case, member.body.object()?)?)));
    for group in grouped(entries.collect::<Vec<_>>(), |(member, _)| member.path.clone()) {
        let (first, section) = (group[0].0, group[0].1.as_bstr());
        let (advice, repaired) = left_out::force_whole(case, first);
        let names = listed(group.iter().map(|(member, _)| case.name(member)), 3);
        let label = "adds to that section, and has no symbol that anything asks for";
        let finding = Finding::error(&CAUSE, format!("the section `{section}` lacks the entries of {names}"))
            .certain_if(false)
            .evidence(group.iter().map(|(member, _)| case.evidence(member, label)))
            .note("the linker takes a member only to define a symbol that is needed")
            .help(advice);
        case.inquiry.warn(finding, repaired);
    }
}

/// `--as-needed` drops a shared library that exports nothing, and whose constructors register it with the program.
fn check_libraries<'data>(case: &mut Case<'_, '_, 'data>) {
    let attempt = case.attempt.clone();
    for input in attempt.inputs.list.iter().filter(|input| input.request.mode.as_needed && is_users_own(&input.path)) {
        let (Contents::Shared(library), Some(id)) = (input.contents, input.request.origin) else { continue };
        let link = attempt.link();
        let is_programs = |symbol: &Symbol<'data>| {
            let definer = link.table.get(Key::plain(symbol.name)).and_then(Slot::definer);
            definer.is_some_and(|unit| is_users_own(&link[unit].path))
        };
        // Some linkers export the bounds of the data, which have no size. The start files have one constructor.
        let is_plugin = library.exports().all(|symbol| symbol.binding != Binding::Global || symbol.size == 0)
            && library.symbols.iter().any(|symbol| symbol.is_needed() && is_programs(symbol))
            && Sections::parse(library.data).is_ok_and(|sections| {
                sections.named(".init_array").is_some_and(|list| list.size > if library.target.is_64 { 8 } else { 4 })
            });
        if !is_plugin || attempt.is_of_files {
            continue;
        }
        let name = library.soname.or(input.path.file_name().map(|name| name.as_encoded_bytes())).unwrap_or_default();
        let is_used =
            |slot: &Slot| slot.is_needed_by_object && slot.definer().is_some_and(|it| link[it].path == input.path);
        let is_loaded = link.table.slots().any(is_used)
            || link.units.iter().filter_map(|unit| unit.body.shared()).any(|other| other.dependencies.contains(&name));
        if is_loaded {
            continue;
        }
        let repaired = case.amending(|command| {
            let Some(at) = command.position(id) else { return };
            command.insert_for_linker(at + 1, b"--as-needed");
            command.insert_for_linker(at, b"--no-as-needed");
        });
        let message = format!("{} is left out, so its constructors never run", case.short(&input.path));
        let finding = Finding::error(&CAUSE, message)
            .certain_if(false)
            .evidence([case.inquiry.at_argument(id, "has code to run at the start, and no symbol that is needed")])
            .note("under `--as-needed`, which some drivers pass by themselves, such a library is never loaded")
            .help("put `-Wl,--no-as-needed` before it");
        case.inquiry.warn(finding, repaired);
    }
}

pub fn check<'data>(case: &mut Case<'_, '_, 'data>, members: Vec<Holder<'data>>) {
    check_table_entries(case, &members);
    check_constructors(case, members);
    check_libraries(case);
    check_block_data(case);
}

fn check_constructors<'data>(case: &mut Case<'_, '_, 'data>, mut members: Vec<Holder<'data>>) {
    members.retain(|it| it.body.object().is_some_and(|it| only_initializes(it) && constructors_do_work(case, it)));
    for group in grouped(members, |member| member.path.clone()) {
        let (advice, repaired) = left_out::force_in(case, &group[0]);
        let names = listed(group.iter().map(|member| case.name(member)), 3);
        let finding = Finding::error(
            &CAUSE,
            format!(
                "{names} {} left out, so {} constructors never run",
                by_count(group.len(), "is", "are"),
                by_count(group.len(), "its", "their")
            ),
        )
        .certain_if(false)
        .evidence(group.iter().map(|member| {
            case.evidence(member, "has code to run at the start, and no symbol that anything could ask for")
        }))
        .note("the linker takes a member only to define a symbol that is needed")
        .help(advice);
        case.inquiry.warn(finding, repaired);
    }
}

fn check_block_data(case: &mut Case) {
    let attempt = case.attempt.clone();
    for slot in attempt.link().table.slots().filter(|slot| slot.strength() == Some(Strength::Common)) {
        let mut members = left_out::members_offering(case, slot).into_iter();
        let has_values =
            |(member, symbol): &(Holder, Symbol)| member.is_users_own() && has_values(member, symbol) == Some(true);
        let (Some((member, symbol)), Some(user)) = (members.find(has_values), slot.definer()) else { continue };
        let (advice, repaired) = left_out::force_in(case, &member);
        let finding = Finding::error(
            &CAUSE,
            format!("{} is left out, so {} starts as zeros", case.name(&member), quoted(symbol.name)),
        )
        .certain_if(false)
        .symbols([symbol.name])
        .evidence([
            case.evidence(&case.holder(user), "uses the COMMON block"),
            case.evidence(&member, "has its initial values"),
        ])
        .note(format!("{} does not take a member just to give a COMMON block its values", attempt.line.flavor()))
        .help(advice);
        case.inquiry.warn(finding, repaired);
    }
}

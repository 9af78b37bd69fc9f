use bstr::ByteSlice;
use object::elf;

use crate::binary::object_file::ObjectFile;
use crate::binary::symbol::{Binding, Place, Symbol, SymbolKind};
use crate::diagnose::case::Case;
use crate::diagnose::evidence::{Holder, grouped, quoted};
use crate::diagnose::left_out;
use crate::link::table::Strength;
use crate::report::{Cause, Finding};
use crate::text::{by_count, listed};

pub const CAUSE: Cause = Cause {
    name: "dropped-initializer",
    summary: "An archive member with constructors or BLOCK DATA is left out.",
    explanation: "\
The linker takes a member from an archive only to define a symbol that something needs. A file that
only registers itself, from a static object or a constructor function, offers no such symbol. It
stays out, and the program runs without it.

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

/// True for an object that is there for nothing but its constructors.
fn only_initializes(object: &ObjectFile) -> bool {
    let has_effect = |symbol: &Symbol| {
        let is_shared_data = symbol.is_offered()
            && symbol.kind == SymbolKind::Data
            && !symbol.name.starts_with(b"DW.ref")
            && !symbol.name.starts_with(b"_ZSt");
        is_shared_data || (symbol.is_needed() && !ROUTINE.iter().any(|start| symbol.name.starts_with_str(start)))
    };
    // A file of explicit template instances offers only weak symbols, and is there for those.
    object.offered().all(|symbol| symbol.binding != Binding::Global)
        && object.symbols.iter().any(has_effect)
        && object.sections().is_some_and(|sections| {
            sections.list.iter().any(|section| {
                section.size > 0 && (section.kind == elf::SHT_INIT_ARRAY || section.name.starts_with(b".ctors"))
            })
        })
        && constructors_do_work(object)
}

/// False if all that runs at the start is the routine: no start-up code refers to anything else.
fn constructors_do_work(object: &ObjectFile) -> bool {
    let Some(sections) = object.sections() else { return false };
    // Inline functions and templates stand in groups. What is left is the file's own code.
    let own_code = sections
        .list
        .iter()
        .filter(|section| section.flags.contains(elf::SHF_EXECINSTR) && !section.flags.contains(elf::SHF_GROUP));
    let mut targets = own_code
        .flat_map(|section| section.relocations.iter())
        .filter_map(|relocation| object.symbols.get(relocation.r_sym as usize));
    targets.any(|target| {
        target.binding != Binding::Local && !ROUTINE.iter().any(|start| target.name.starts_with_str(start))
    })
}

pub fn check(case: &mut Case) {
    let mut members = left_out::own_members(case);
    members.retain(|member| member.body.object().is_some_and(only_initializes));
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

    let attempt = case.attempt.clone();
    for slot in attempt.link().table.slots().filter(|slot| slot.strength() == Some(Strength::Common)) {
        let mut members = left_out::members_offering(case, slot).into_iter();
        let has_values = |(member, symbol): &(Holder, Symbol)| {
            let sections = member.body.object().and_then(ObjectFile::sections);
            let section = sections.as_ref().zip(symbol.section()).and_then(|(sections, index)| sections.get(index));
            member.is_users_own()
                && symbol.place != Place::Common
                && symbol.kind == SymbolKind::Data
                && section.is_some_and(|section| section.kind != elf::SHT_NOBITS)
        };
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

//! The loads, stores and calls that code makes of a symbol, against the symbol's size and kind.

use object::elf;

use super::declared::Number;
use super::{Clash, Pair, clash, float_name};
use crate::binary::symbol::SymbolKind;
use crate::machine_code::Maker;
use crate::machine_code::step::Format;
use crate::machine_code::uses::Access;
use crate::text::by_count;

pub(super) fn compare(pair: &Pair) -> Option<Clash> {
    let found = match pair.symbol.kind {
        SymbolKind::Data | SymbolKind::ThreadLocal => {
            let is_per_thread = pair.symbol.kind == SymbolKind::ThreadLocal;
            let mut accesses = pair.sites.accesses.iter().filter(|access| access.is_per_thread == is_per_thread);
            called(pair).or_else(|| {
                accesses.find_map(|it| {
                    past_the_end(pair, it).or_else(|| other_float(pair, it)).or_else(|| into_constant(pair, it))
                })
            })
        }
        SymbolKind::Function => pair.sites.accesses.iter().find_map(|access| of_function(pair, access)),
        _ => None,
    };
    // Assembly may give a symbol any size and type.
    let is_compiled = |_: &Clash| pair.program.maker(pair.definer.file) != Maker::Hand;
    found.filter(is_compiled).map(|clash| Clash { is_call: false, ..clash })
}

fn described(access: &Access) -> String {
    let (verb, unit) =
        (if access.is_written { "writes" } else { "reads" }, by_count(access.bytes.into(), "byte", "bytes"));
    match access.offset {
        Some(0) | None => format!("{verb} {} {unit} of it", access.bytes),
        Some(offset) => format!("{verb} {} {unit} of it from offset {offset}", access.bytes),
    }
}

fn called(pair: &Pair) -> Option<Clash> {
    let site = pair.sites.calls.first()?;
    let is_code =
        pair.program.flags_of(pair.definer.file, pair.symbol).is_some_and(|it| it.contains(elf::SHF_EXECINSTR));
    let harm = "the call jumps into the variable's bytes, and crashes";
    (!is_code).then(|| clash(("calls it as a function".into(), site.spot()), ("defines a variable".into(), None), harm))
}

fn past_the_end(pair: &Pair, access: &Access) -> Option<Clash> {
    let (size, start) = (pair.symbol.size, u64::try_from(access.offset?).ok()?);
    // Blank COMMON has the size of its largest user, in whatever file.
    if size == 0 || start + u64::from(access.bytes) <= size || pair.symbol.name == b"__BLNK__" {
        return None;
    }
    // A copy or a loop of unknown length has a step for each width, and only those that fit ever run.
    let is_scalar = || pair.sites.accesses.iter().all(|other| (other.offset, other.bytes) == (Some(0), access.bytes));
    // A short string that is declared as a pointer may have any size.
    let is_wider_scalar = (access.bytes == 8 || (access.bytes < 8 && size.is_power_of_two()))
        && start == 0
        && (access.is_unavoidable || is_scalar());
    // An unrolled loop over an array without a bound has steps that never run, and a vector load may overhang.
    let is_sure_to_run = access.is_unavoidable && (start >= size || access.is_written);
    let defined = (format!("defines {size} {}", by_count(size as usize, "byte", "bytes")), None);
    let harm = "the rest is read from, or written over, whatever lies behind it";
    (is_wider_scalar || is_sure_to_run).then(|| clash((described(access), access.at), defined, harm))
}

fn other_float(pair: &Pair, access: &Access) -> Option<Clash> {
    let Number { is_float, bytes } = Number::of(pair.definer.view?)?;
    let (Format::Float(width), at) = access.format? else { return None };
    let kind = if is_float { "a float" } else { "an integer" };
    (width != bytes).then(|| {
        let used = (format!("computes with it as {}", float_name(width)), at);
        clash(used, (format!("defines {kind} of {bytes} bytes"), None), super::OTHER_WIDTH)
    })
}

fn into_constant(pair: &Pair, access: &Access) -> Option<Clash> {
    let flags = access.is_written.then(|| pair.program.flags_of(pair.definer.file, pair.symbol))??;
    let defined = ("defines a constant, in memory that cannot be written".into(), None);
    (!flags.contains(elf::SHF_WRITE) && access.is_unavoidable)
        .then(|| clash((described(access), access.at), defined, "the store crashes the program"))
}

/// Code that patches or inspects a function reads bytes of it, or calls it too.
fn of_function(pair: &Pair, access: &Access) -> Option<Clash> {
    let is_variable = access.offset == Some(0)
        && matches!(access.bytes, 4 | 8)
        && pair.sites.calls.is_empty()
        && pair.user.view.is_none();
    let harm = "reading it gives machine code, and writing to it crashes";
    is_variable.then(|| clash((described(access), access.at), ("defines a function".into(), None), harm))
}

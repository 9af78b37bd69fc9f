//! The registers that a caller reads after a call, against those that the definition sets.

use super::declared::{Declared, Value};
use super::{Call, Clash, clash, float_name};
use crate::machine_code::sites::CallSite;
use crate::machine_code::step::{Format, Register};
use crate::machine_code::uses::Usage;
use crate::machine_code::{Gap, Maker, Spot};

const OTHER_CLASS: &str =
    "integers and floats come back in different registers, so the result is whatever was left in this one";

pub(super) fn compare(call: &Call, site: &CallSite) -> Result<Option<Clash>, Gap> {
    let machine = call.pair.program.machine;
    // The second integer register is left out: the unwinder fills it for a handler behind the call.
    for &register in machine.integer_results.iter().take(1).chain(machine.float_results) {
        let usage = site.result(register);
        let Some(read) = reading(&usage).filter(|_| stated(&call.passed, register) != Some(None)) else { continue };
        let found = match never_set(call, site, register, &usage, read)? {
            None => other_float(call, register, &usage, read)?,
            found => found,
        };
        if found.is_some() {
            return Ok(found);
        }
    }
    Ok(None)
}

fn names_external_procedure(symbol: &[u8]) -> bool {
    symbol.ends_with(b"_") && !symbol.starts_with(b"_")
}

/// No compiler copies what a call has left in a register, unless that is the result.
fn reading(usage: &Usage) -> Option<Spot> {
    usage.first_copy.or(usage.first)
}

/// What a declaration has in a result register, if it is known whether it has anything.
fn stated(declared: &Option<Declared>, register: Register) -> Option<Option<Value>> {
    let results = declared.as_ref()?.results.as_ref()?;
    Some(results.iter().find(|(its, _)| *its == register).map(|&(_, value)| value))
}

fn never_set(
    call: &Call,
    site: &CallSite,
    register: Register,
    usage: &Usage,
    read: Spot,
) -> Result<Option<Clash>, Gap> {
    let (pair, machine) = (call.pair, call.pair.program.machine);
    let leaves = pair.program.leaves(call.entry, register)?;
    let is_integer = machine.integer_results.contains(&register);
    let is_unset = match stated(&call.taken, register) {
        Some(value) => value.is_none(),
        None => {
            // `double same(double x) { return x; }` writes nothing.
            let is_empty = || call.is_undeclared(site, register) || site.holds_nothing(register);
            // LLVM sets no register for the undefined half of a struct.
            let is_half = || {
                let is_read_and_set = |other| {
                    reading(&site.result(other)).is_some()
                        && pair
                            .program
                            .leaves(call.entry, other)
                            .is_ok_and(|it| it.value || it.as_found && machine.float_results.contains(&other))
                };
                call.maker(pair.definer) != Maker::Gcc
                    && machine.results().filter(|&other| other != register).any(is_read_and_set)
            };
            !leaves.value
                && (!leaves.as_found || is_integer || is_empty())
                && !is_half()
                && !pair.program.is_stub(call.entry)
        }
    };
    // f2c declares every subroutine as `int`, and such a result may be kept and never used.
    let is_idle = is_integer && pair.definer.is_fortran && !pair.user.is_fortran && usage.first.is_none();
    let (name, harm) = (call.name(register), OTHER_CLASS);
    // Half of a struct may well be what the other half was computed from.
    let rival = leaves.rival.filter(|rival| {
        let is_whole_result = stated(&call.passed, rival.register) == Some(None);
        // A Fortran function that returns a derived type comes in a module, or has `bind(c)`.
        let is_alone = rival.is_alone || (pair.definer.is_fortran && names_external_procedure(pair.symbol.name));
        stated(&call.taken, register).is_none()
            && (is_whole_result || (is_alone && reading(&site.result(rival.register)).is_none()))
    });
    if let (Some(rival), false) = (rival, is_idle) {
        let defined = (format!("returns its result in {}", call.name(rival.register)), Some(rival.at));
        return Ok(Some(clash((format!("takes the result from {name}"), read), defined, harm)));
    }
    Ok((is_unset && !is_idle && leaves.exit.is_some()).then(|| {
        clash(
            (format!("takes the result from {name}"), read),
            (format!("returns with no result in {name}"), leaves.exit),
            harm,
        )
    }))
}

fn other_float(call: &Call, register: Register, usage: &Usage, read: Spot) -> Result<Option<Clash>, Gap> {
    let (expected, used_at) = match (stated(&call.passed, register), usage.format) {
        (Some(Some(Value::Float(bytes))), _) => (bytes, read),
        (None, Some((Format::Float(bytes), at))) => (bytes, at),
        _ => return Ok(None),
    };
    let leaves = call.pair.program.leaves(call.entry, register)?;
    let (given, defined_at) = match (stated(&call.taken, register), leaves.float) {
        (Some(Some(Value::Float(bytes))), _) => (bytes, leaves.exit),
        (None, Some((bytes, at))) => (bytes, Some(at)),
        _ => return Ok(None),
    };
    let used = (format!("takes the result for {}", float_name(expected)), used_at);
    Ok((expected != given)
        .then(|| clash(used, (format!("returns {}", float_name(given)), defined_at), super::OTHER_WIDTH)))
}

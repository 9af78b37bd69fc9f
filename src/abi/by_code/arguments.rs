//! What a call leaves in each argument register, against what the definition does with it.

use super::declared::{Argument, Number, Value};
use super::{Call, Clash, clash, float_name};
use crate::abi::MismatchKind;
use crate::machine_code::origins::Holds;
use crate::machine_code::sites::CallSite;
use crate::machine_code::step::{Format, Register};
use crate::machine_code::uses::{Arguments, Usage};
use crate::machine_code::{Maker, Spot};

/// Linux maps nothing below this address.
const LOWEST_ADDRESS: u64 = 1 << 16;

/// One register at one call.
struct Passing<'a, 'data> {
    call: &'a Call<'a, 'data>,
    arguments: &'a Arguments,
    site: &'a CallSite<'a, 'data>,
    register: Register,
    holds: Holds,
    passed: Option<&'a Argument>,
    usage: Option<&'a Usage>,
    taken: Option<&'a Argument>,
}

pub(super) fn compare<'data>(
    call: &Call<'_, 'data>,
    arguments: &Arguments,
    site: &CallSite<'_, 'data>,
) -> Option<Clash> {
    call.pair.program.machine.arguments().find_map(|register| {
        let usage = arguments.usage(register).filter(|_| call.taken.as_ref().is_none_or(|it| !it.lacks(register)));
        let [passed, taken] = [&call.passed, &call.taken].map(|declared| declared.as_ref()?.argument(register));
        if usage.is_none() && taken.is_none() {
            return None;
        }
        let it = Passing { call, arguments, site, register, holds: site.holds(register), passed, usage, taken };
        it.missing()
            .or_else(|| it.value_for_address())
            .or_else(|| it.address_for_value())
            .or_else(|| it.other_float())
            .or_else(|| it.other_pointee())
            .or_else(|| it.narrow_literal())
    })
}

impl Passing<'_, '_> {
    fn name(&self) -> String {
        self.call.name(self.register)
    }

    /// Its own class of registers, and the other.
    fn classes(&self) -> [&'static [Register]; 2] {
        let machine = self.call.pair.program.machine;
        let (integers, floats) = (machine.integer_arguments, machine.float_arguments);
        if integers.contains(&self.register) { [integers, floats] } else { [floats, integers] }
    }

    /// An external or module procedure, which takes its arguments by address. One with `bind(c)` need not.
    fn is_plain_fortran(&self) -> bool {
        let name = self.call.pair.symbol.name;
        self.call.pair.definer.is_fortran
            && (name.ends_with(b"_") || name.starts_with(b"__") || name.starts_with(b"_Q"))
    }

    /// A register of the other class that the caller fills and the definition has no use for.
    fn spare(&self) -> Option<Register> {
        self.classes()[1].iter().copied().find(|&other| {
            let is_passed = match &self.call.passed {
                Some(passed) if passed.argument(other).is_some() => true,
                _ => self.site.set_for(other).is_some(),
            };
            is_passed && self.call.taken.as_ref().map_or(!self.arguments.touches(other), |taken| taken.lacks(other))
        })
    }

    /// The caller fills the first register of the other class that the definition's type lacks, and not this one.
    fn is_displaced(&self) -> bool {
        let Some(taken) = self.call.taken.as_ref().filter(|_| self.taken.is_some()) else { return false };
        let surplus = self.classes()[1].iter().find(|&&other| taken.lacks(other));
        surplus.is_some_and(|&other| self.site.is_filled(other)) && self.site.is_left_over(self.register)
    }

    fn missing(&self) -> Option<Clash> {
        let (call, pair) = (self.call, self.call.pair);
        let is_undeclared = call.is_undeclared(self.site, self.register);
        let is_displaced = self.is_displaced();
        let may_be_empty = matches!(self.holds, Holds::Nothing | Holds::Inherited);
        if self.passed.is_some() || !(is_undeclared || is_displaced || may_be_empty) {
            return None;
        }
        // A gap before an argument is an undefined value, or another convention.
        let mut later = self.classes()[0].iter().skip_while(|&&other| other != self.register);
        if later.any(|&other| self.site.set_for(other).is_some()) {
            return None;
        }
        // Assembly may save registers that it was never given.
        let is_compiled = call.maker(pair.definer) != Maker::Unnamed || pair.definer.is_fortran;
        let is_meant = self.taken.is_some() || self.usage.is_some_and(|usage| usage.is_meant && is_compiled);
        // LLVM sets no register for the undefined half of a struct, which the callee may well copy.
        let would_be_set = is_undeclared
            || call.maker(pair.user) == Maker::Gcc
            || pair.user.is_fortran
            || self.is_plain_fortran()
            || self.taken.is_some_and(|taken| taken.value != Value::Part);
        let spare = self.spare();
        let is_set_elsewhere = || pair.sites.calls.iter().any(|site| site.set_for(self.register).is_some());
        let is_needed = self.usage.is_some_and(|usage| usage.is_needed);
        // The other half of a struct would be used too.
        let is_sole = || pair.program.machine.arguments().all(|it| it == self.register || !self.arguments.touches(it));
        let is_wanted = (is_meant && would_be_set) || (spare.is_some() && (would_be_set || is_sole()));
        if !is_needed && (!is_wanted || is_set_elsewhere()) {
            return None;
        }
        // A volatile variable makes optimised code look unoptimised, so that alone is not enough.
        // Flang never saves an address that it is given, and so never loads it.
        let saves_all = !pair.user.is_fortran || call.maker(pair.user) == Maker::Gcc;
        let is_unloaded = || spare.is_some() && saves_all && self.site.would_have_loaded(self.register);
        // Fortran that took a float by VALUE would have a use for it.
        let is_float_for_address = self.is_plain_fortran()
            && !pair.user.is_fortran
            && self.usage.is_some_and(|usage| usage.is_always_dereferenced)
            && spare.is_some_and(|spare| self.site.is_filled(spare))
            && self.arguments.touches_none(pair.program.machine.float_arguments);
        let is_empty = is_undeclared || is_displaced || is_float_for_address;
        if !(is_empty || is_unloaded() || self.site.holds_nothing(self.register)) {
            return None;
        }
        let name = self.name();
        let used_as = match spare {
            Some(spare) => format!("fills {} and puts nothing in {name}", call.name(spare)),
            None => format!("puts nothing in {name}"),
        };
        let what = self.taken.map_or("an argument", |taken| &taken.title);
        let defined = (format!("takes {what} from {name}"), self.usage.and_then(|usage| usage.first));
        let is_length = match self.taken {
            Some(taken) => taken.is_hidden_length,
            // What Fortran takes last, and never goes through, is a string's length.
            None => {
                self.is_plain_fortran()
                    && !pair.user.is_fortran
                    && spare.is_none()
                    && pair.program.machine.integer_arguments[1..].contains(&self.register)
                    && self.usage.is_some_and(|usage| usage.accesses.is_empty())
            }
        };
        let harm = match spare {
            _ if is_length => {
                "Fortran gets each string's length as a hidden last argument; without it, it reads garbage"
            }
            _ if is_float_for_address => "Fortran takes each argument by its address, unless it has VALUE",
            Some(_) => {
                "integers and floats travel in different registers, so the value is whatever was left in the other one"
            }
            None => "the argument is whatever was left in that register",
        };
        let mut clash = clash((used_as, self.site.spot()), defined, harm);
        if is_length {
            clash.mismatch.kind = MismatchKind::HiddenLength;
        }
        Some(clash)
    }

    fn value_for_address(&self) -> Option<Clash> {
        let (pair, name) = (self.call.pair, self.name());
        let access = self.usage.and_then(|usage| usage.accesses.first());
        let is_always = self.usage.is_some_and(|usage| usage.is_always_dereferenced);
        // C may pass a small number in a pointer, and go through it only when it is a real one.
        let is_dummy = self.is_plain_fortran()
            && (self.taken.is_some_and(|taken| matches!(taken.value, Value::Pointer(Some(_))))
                || (access.is_some() && self.usage.is_some_and(|usage| usage.is_meant)));
        let used = match (self.holds, self.passed) {
            // A null pointer is an absent argument, or stands on a path that is never taken.
            (Holds::Constant { value: 0, at }, None) if is_always && is_dummy && !pair.user.is_fortran => {
                (format!("puts the number 0 in {name}"), at)
            }
            (Holds::Constant { value, at }, None) if value != 0 && value.unsigned_abs() < LOWEST_ADDRESS => {
                (format!("puts the number {value} in {name}"), at)
            }
            (_, Some(Argument { value: Value::Integer(bytes @ ..=4), title, .. })) => {
                (format!("passes {title} in {name} as an integer of {bytes} bytes"), self.site.spot())
            }
            // Some C keeps pointers in four bytes.
            (Holds::Number { format: Format::Integer(4), at }, None) if is_dummy => {
                (format!("puts an integer of 4 bytes in {name}"), at)
            }
            _ => return None,
        };
        let what = self.taken.map_or("it", |taken| &taken.title);
        let harm = match self.is_plain_fortran() {
            true => {
                "Fortran takes each argument by its address, unless it has VALUE; a value used as an address usually crashes"
            }
            false => "a value is used as an address, which usually crashes",
        };
        let defined = (format!("takes {what} for an address"), access.map(|access| access.at));
        (is_always || is_dummy).then(|| clash(used, defined, harm))
    }

    /// C may hash a pointer or test its alignment, so only a caller in Fortran is blamed.
    fn address_for_value(&self) -> Option<Clash> {
        let Holds::Address { at } = self.holds else { return None };
        let usage = self.usage.filter(|usage| usage.accesses.is_empty());
        let defined = match (self.taken, usage.and_then(|usage| usage.format)) {
            (Some(Argument { value: Value::Integer(bytes @ ..=4), title, .. }), _) => {
                (format!("takes {title} as an integer of {bytes} bytes"), usage.and_then(|usage| usage.first))
            }
            (None, Some((Format::Integer(4), at))) => ("computes with it as an integer of 4 bytes".into(), Some(at)),
            _ => return None,
        };
        let harm = "Fortran passes each argument by its address, unless the interface gives it VALUE";
        self.call
            .pair
            .user
            .is_fortran
            .then(|| clash((format!("puts an address in {}", self.name()), at), defined, harm))
    }

    fn other_float(&self) -> Option<Clash> {
        let (given, used_at) = match (self.passed, self.holds) {
            (Some(Argument { value: Value::Float(bytes), .. }), _) => (*bytes, self.site.spot()),
            (None, Holds::Number { format: Format::Float(bytes), at }) => (bytes, at),
            _ => return None,
        };
        let (wanted, defined_at) = match (self.taken, self.usage.and_then(|usage| usage.format)) {
            (Some(Argument { value: Value::Float(bytes), .. }), _) => {
                (*bytes, self.usage.and_then(|usage| usage.first))
            }
            (None, Some((Format::Float(bytes), at))) => (bytes, Some(at)),
            _ => return None,
        };
        let used = (format!("puts {} in {}", float_name(given), self.name()), used_at);
        (given != wanted)
            .then(|| clash(used, (format!("takes it for {}", float_name(wanted)), defined_at), super::OTHER_WIDTH))
    }

    /// `call f(1.0)` or `call f(1)`, where the dummy has eight bytes.
    fn narrow_literal(&self) -> Option<Clash> {
        let (Holds::Address { at }, true) = (self.holds, self.call.pair.user.is_fortran && self.passed.is_none())
        else {
            return None;
        };
        let mut loads = self.usage.iter().flat_map(|usage| &usage.accesses);
        let computed = loads.find_map(|it| it.format.filter(|_| it.is_unavoidable && it.offset == Some(0)));
        let (is_float, defined_at) = match (self.taken, computed) {
            (Some(Argument { value: Value::Pointer(Some(Number { is_float, bytes: 8 })), .. }), _) => {
                (*is_float, self.usage.and_then(|usage| usage.first))
            }
            (None, Some((format @ (Format::Float(8) | Format::Integer(8)), at))) => {
                (format == Format::Float(8), Some(at))
            }
            _ => return None,
        };
        let is_narrow = match self.site.literal(at)? {
            [_, _, _, _] => true,
            // With the padding behind it, it would be a number far below `tiny(1d0)`.
            bytes => is_float && bytes.get(4..8) == Some(&[0; 4]) && bytes[..4] != [0; 4],
        };
        let wanted = if is_float { float_name(8) } else { "an integer of 8 bytes".into() };
        is_narrow.then(|| {
            clash(
                (format!("puts in {} the address of a constant of 4 bytes", self.name()), at),
                (format!("takes it for {wanted}"), defined_at),
                "a literal such as `1.0` or `1` has 4 bytes, and the call does not convert it; write `1.0d0` or `1_8`",
            )
        })
    }

    /// A number of the same width may be reinterpreted on purpose, and a wide integer read in part.
    fn other_pointee(&self) -> Option<Clash> {
        let Argument { value: Value::Pointer(Some(Number { is_float, bytes })), title, .. } = self.passed? else {
            return None;
        };
        let is_fortran = self.is_plain_fortran();
        let mut accesses = self.usage?.accesses.iter().filter(|access| access.is_unavoidable || is_fortran);
        let (wanted, at): (String, Spot) = accesses.find_map(|access| match access.format? {
            (Format::Float(width), at) if width != *bytes => Some((float_name(width), at)),
            (Format::Integer(8), at) if is_fortran && *bytes < 8 => Some(("an integer of 8 bytes".into(), at)),
            _ => None,
        })?;
        let kind = if *is_float { "a float" } else { "an integer" };
        Some(clash(
            (format!("passes {title} as the address of {kind} of {bytes} bytes"), self.site.spot()),
            (format!("loads from it and computes with {wanted}"), Some(at)),
            "the data behind the pointer is read and written as another type, and past its end if that is wider",
        ))
    }
}

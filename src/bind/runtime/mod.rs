//! The model of a call that Python and R share.
//!
//! `surface` names what a host sees, and `tables` describes each call as C data. The C files here read those tables:
//! they hold every rule for arguments, and reach the host only through `host.h`.

mod commons;
pub mod surface;
mod tables;
mod words;

use super::guard;
use super::layout::WRITTEN_BY;
use super::names::Namer;
use super::plan::{Element, Plan, Routine, Target, UNSTATED_LENGTH};
use crate::names::fortran::Compiler;
use surface::Surface;

/// Each needs only those before it.
const CORE: [&str; 20] = [
    include_str!("../c/thunks.h"),
    include_str!("model.h"),
    include_str!("host.h"),
    include_str!("faults.c"),
    include_str!("pins.c"),
    include_str!("run.c"),
    include_str!("signals.c"),
    include_str!("traps.c"),
    include_str!("numbers.c"),
    include_str!("bounds.c"),
    include_str!("arrays.c"),
    include_str!("strings.c"),
    include_str!("objects.c"),
    include_str!("keeping.c"),
    include_str!("callbacks.c"),
    include_str!("overrides.c"),
    include_str!("calls.c"),
    include_str!("quick.c"),
    include_str!("elementals.c"),
    include_str!("generics.c"),
];

#[derive(Clone, Copy, PartialEq)]
pub enum Host {
    Python,
    R,
}

impl Host {
    pub fn namer(self) -> Namer<'static> {
        if self == Self::Python { Namer::python() } else { Namer::r() }
    }

    /// Why it cannot call what C can.
    pub fn why_not(self, plan: &Plan, routine: &Routine) -> Option<&'static str> {
        let called_back = routine.signature.callbacks().flat_map(|id| plan.callbacks[id].signature.all());
        if !routine.signature.all().chain(called_back).filter_map(|it| it.element()).all(|it| self.holds(it)) {
            return Some(match self {
                Self::Python => "NumPy has no quadruple precision and no integers of 16 bytes",
                Self::R => "R has no numbers of more than 8 bytes",
            });
        }
        (routine.signature.parameters.len() > 250).then_some("it has more than 250 arguments")
    }

    fn holds(self, element: Element) -> bool {
        match element {
            Element::Real(kind) | Element::Complex(kind) => {
                kind <= 8 || (kind == Target::LONG_DOUBLE && self == Self::Python)
            }
            other => other != Element::Integer(16),
        }
    }
}

/// One C file. `head` has the host's headers and settings, `own` its code, and `help` gives the text of each callable.
pub fn source(surface: &Surface, head: &str, own: &str, help: &[String]) -> String {
    let plan = surface.plan;
    let settings = [
        ("LL_NAME", format!("\"{}\"", plan.name)),
        ("LL_GFORTRAN", u8::from(plan.target.vendor == Compiler::Gfortran).to_string()),
        ("LL_CFI_VERSION", plan.target.descriptor_version.to_string()),
        ("LL_UNSTATED_LENGTH", UNSTATED_LENGTH.to_string()),
        ("LL_MOST_QUICK", tables::MOST_QUICK.to_string()),
        ("LL_HOST_COPIES", u8::from(surface.host == Host::R).to_string()),
        ("LL_CLASS_COUNT", plan.classes.len().to_string()),
        ("LL_ROUTINE_COUNT", surface.routines.len().to_string()),
    ];
    let settings: String = settings.iter().map(|(name, value)| format!("#define {name} {value}\n")).collect();
    format!(
        "/* Calls the Fortran library {}, as {} compiles it.\n   {WRITTEN_BY}; do not edit. */\n\n\
         #define _GNU_SOURCE 1\n{head}{settings}\n{}\n{}\n{own}\n{}",
        plan.name,
        plan.target.vendor,
        guard::source(plan),
        CORE.join("\n"),
        tables::write(surface, help)
    )
}

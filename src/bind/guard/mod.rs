//! The C code that catches a `stop` or a runtime error. The hosts have it built in, and C and C++ may add it.

use super::layout::WRITTEN_BY;
use super::plan::Plan;
use crate::names::fortran::Compiler;

pub fn source(plan: &Plan) -> String {
    let own =
        if plan.target.vendor == Compiler::Gfortran { include_str!("gfortran.c") } else { include_str!("flang.c") };
    [include_str!("hooks.c"), include_str!("stops.c"), own].join("\n")
}

/// The name of the function that sets a handler.
pub fn setter(plan: &Plan) -> String {
    format!("linklens_{}_on_stop", plan.name)
}

/// `LIB_stop.c`
pub fn handler(plan: &Plan) -> String {
    let (name, setter) = (&plan.name, setter(plan));
    format!(
        "/* Defines {setter}. Compile it into a program that must outlive a STOP in {name}.\n   {WRITTEN_BY}; do not edit. */\n\n\
         #pragma GCC diagnostic ignored \"-Wpedantic\"\n#define _GNU_SOURCE 1\n#define LL_LIBRARY_FILE \"lib{name}.so\"\n#define LL_ON_STOP {setter}\n\n{}\n{}",
        source(plan),
        include_str!("handler.c")
    )
}

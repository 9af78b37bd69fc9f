//! C++'s names for Fortran's types, and its spelling of bounds.

use crate::bind::c::types;
use crate::bind::plan::{Bound, Element, Inquiry, Plan};

/// The type of an element of an array.
pub fn element(element: Element) -> String {
    match element {
        Element::Complex(kind) if types::element(Element::Real(kind)) != "linklens_quad" => {
            format!("std::complex<{}>", types::element(Element::Real(kind)))
        }
        _ => types::element(element),
    }
}

pub fn scalar(it: Element) -> String {
    if let Element::Logical(_) = it { "bool".into() } else { element(it) }
}

/// A bound or a length. `ask` spells an inquiry about the parameter with an index, if C++ can make it.
pub fn bound(plan: &Plan, it: &Bound, ask: &dyn Fn(usize, Inquiry) -> Option<String>) -> Option<String> {
    let operand = |it: &Bound| match it {
        Bound::Binary(..) => Some(format!("({})", bound(plan, it, ask)?)),
        _ => bound(plan, it, ask),
    };
    let list = |all: &[Bound]| Some(all.iter().map(|it| bound(plan, it, ask)).collect::<Option<Vec<_>>>()?.join(", "));
    Some(match it {
        Bound::Integer(value) => value.to_string(),
        Bound::Probe(routine) => format!("::{}()", plan.routines[*routine].c_name),
        Bound::Of(at, inquiry) => ask(*at, *inquiry)?,
        Bound::Binary("**", left, right) => format!("linklens::power({}, {})", operand(left)?, operand(right)?),
        Bound::Binary(operator, left, right) => format!("{} {operator} {}", operand(left)?, operand(right)?),
        Bound::Call("abs", all) => format!("std::abs({})", list(all)?),
        Bound::Call("mod", all) => format!("({})", all.iter().map(operand).collect::<Option<Vec<_>>>()?.join(" % ")),
        Bound::Call(name, all) => format!("std::{name}<linklens::index>({{{}}})", list(all)?),
    })
}

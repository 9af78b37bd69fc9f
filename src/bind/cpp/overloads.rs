//! Makes the specifics of a generic into overloads among which C++ chooses as Fortran would.

use std::collections::BTreeSet;

use super::function::{Formal, Function};
use crate::bind::plan::{Element, Form};

/// Those that C++ cannot tell from another are left to their own names.
pub fn settle(mut overloads: Vec<Function>) -> Vec<Function> {
    tell_ranks_apart(&mut overloads);
    overloads.sort_by_key(|it| (disguises(it), std::cmp::Reverse(it.callback_precision)));
    let mut seen = BTreeSet::new();
    overloads.retain(|function| seen.insert(key(function)));
    keep_strings_from_bools(&mut overloads);
    tell_references_apart(&mut overloads);
    overloads
}

/// What tells a function from another of the same name.
fn key(function: &Function) -> Vec<String> {
    // Two callback types of different names can be one `std::function`.
    let plain =
        |it: &Formal| if let Form::Callback(Some(_)) = it.fortran.form { "callback".into() } else { it.ty.clone() };
    function.parameters.iter().map(plain).collect()
}

fn rank(formal: &Formal) -> usize {
    formal.fortran.declared.shape.rank().unwrap_or(0)
}

/// How many arguments look in C++ like something that they are not: logicals like integers, or tables like lists.
fn disguises(function: &Function) -> usize {
    let is_disguised = |it: &&Formal| match it.fortran.element() {
        Some(Element::Logical(2..)) => rank(it) > 0,
        _ => it.ty.contains("std::vector<") && rank(it) > 1,
    };
    function.parameters.iter().filter(is_disguised).count()
}

/// A span has no rank, so it is given one where nothing else tells `x(3)` from `x(3, 3)`.
fn tell_ranks_apart(overloads: &mut [Function]) {
    let shapes: Vec<(Vec<String>, Vec<usize>)> =
        overloads.iter().map(|it| (key(it), it.parameters.iter().map(rank).collect())).collect();
    for (function, (own_key, own_ranks)) in overloads.iter_mut().zip(&shapes) {
        for (at, formal) in function.parameters.iter_mut().enumerate() {
            if let Some(element) = formal.ty.strip_prefix("linklens::span<").and_then(|rest| rest.strip_suffix('>'))
                && shapes.iter().any(|(key, ranks)| key == own_key && ranks[at] != own_ranks[at])
            {
                formal.ty = format!("linklens::ranked<{element}, {}>", own_ranks[at]);
            }
        }
    }
}

/// Every number converts to every `ref`, so where nothing else differs each takes only its own type.
fn tell_references_apart(overloads: &mut [Function]) {
    const REF: &str = "linklens::ref<";
    let blurred = |ty: &String| if ty.starts_with(REF) { REF.into() } else { ty.clone() };
    let keys: Vec<Vec<String>> = overloads.iter().map(key).collect();
    for (function, own) in overloads.iter_mut().zip(&keys) {
        let rivals = keys.iter().filter(|other| other.iter().map(blurred).eq(own.iter().map(blurred)));
        for (at, formal) in function.parameters.iter_mut().enumerate() {
            if rivals.clone().any(|other| other[at] != own[at]) {
                formal.ty = formal.ty.replacen(REF, "linklens::exact_ref<", 1);
            }
        }
    }
}

/// C++ would rather turn a string literal into `bool` than into a `std::string_view`, and so call the wrong specific.
fn keep_strings_from_bools(overloads: &mut [Function]) {
    let is_text = |it: &Formal| it.ty.contains("std::string_view") || it.ty.contains("linklens::text");
    let places = overloads.iter().flat_map(|it| it.parameters.iter().enumerate());
    let places: BTreeSet<usize> = places.filter(|(_, it)| is_text(it)).map(|(at, _)| at).collect();
    for function in overloads {
        for (at, formal) in function.parameters.iter_mut().enumerate() {
            if formal.ty == "bool" && places.contains(&at) {
                formal.ty = format!("Bool_{}", formal.name);
                function.exact_bools.push(formal.ty.clone());
            }
        }
    }
}

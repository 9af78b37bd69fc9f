//! Writes the package's R code and its NAMESPACE.

use std::collections::BTreeMap;

use super::{SUPPORT, string};
use crate::bind::layout::{self, WRITTEN_BY};
use crate::bind::runtime::surface::{Entry, Surface};
use crate::fortran_mod::{Constant, Type};

/// The S3 class of an object. It bears the library's name, since all packages share one table of methods.
fn class_name(surface: &Surface, id: usize) -> String {
    format!("{}.{}", surface.plan.name, surface.classes[&id].space.name)
}

fn root_class(surface: &Surface) -> String {
    format!("{}_object", surface.plan.name)
}

fn or_null(number: Option<usize>) -> String {
    number.map_or("NULL".into(), |number| format!("{number}L"))
}

pub fn namespace(surface: &Surface, package: &str) -> String {
    let methods =
        [("\"$\"", "get"), ("\"$<-\"", "set"), ("print", "print"), ("Ops", "operate"), (".DollarNames", "complete")];
    let methods = methods.map(|(generic, own)| format!("S3method({generic}, {}, .{own})\n", root_class(surface)));
    let exports: String = surface.top.iter().map(|(name, _)| format!("export({name})\n")).collect();
    format!(
        "# {WRITTEN_BY}; do not edit.\nuseDynLib({package}, .registration = TRUE, .fixes = \".C_\")\nimportFrom(utils, .DollarNames)\n{}{exports}",
        methods.concat()
    )
}

/// The formal arguments of a callable's function, and how it passes them on.
pub fn arguments(surface: &Surface, number: usize) -> (Vec<String>, Vec<String>) {
    let Some(routine) = surface.plain_routine(&surface.callables[number]) else {
        return (vec!["...".into()], vec!["...".into()]);
    };
    let names = surface.names(&routine.signature);
    let spelt = surface.formals(routine, false).into_iter().map(|it| {
        let name = &names[it.at];
        let formal = if it.has_default || routine.signature.at(it.at).is_optional() {
            format!("{name} = NULL")
        } else {
            name.clone()
        };
        (formal, if it.is_by_name { format!("{name} = {name}") } else { name.clone() })
    });
    spelt.unzip()
}

fn value(surface: &Surface, entry: &Entry) -> Option<String> {
    Some(match entry {
        Entry::Callable(number) => {
            let (formals, actuals) = arguments(surface, *number);
            let call = format!(".Call(.C_call, {number}L, list({}))", actuals.join(", "));
            let is_silent = |&(id, _): &(usize, bool)| surface.outputs(&surface.routines[id]).is_empty();
            let call = if surface.callables[*number].specifics.iter().all(is_silent) {
                format!("invisible({call})")
            } else {
                call
            };
            format!("function({}) {call}", formals.join(", "))
        }
        Entry::Class(id) => format!("function(...) .construct({}, list(...))", string(class_name(surface, *id))),
        Entry::Space(number) => format!(".space_{number}"),
        Entry::Variable(..) => return None,
        Entry::Constant(_, Constant::Integer(value)) if value.unsigned_abs() <= i32::MAX as u64 => format!("{value}L"),
        Entry::Constant(_, Constant::Integer(value)) => value.to_string(),
        Entry::Constant(variable, Constant::Real(value)) => {
            exact(if variable.ty == Type::Real(4) { f64::from(*value as f32) } else { *value })
        }
        Entry::Constant(_, Constant::Logical(value)) => value.to_string().to_ascii_uppercase(),
        Entry::Constant(_, Constant::Text(bytes)) => string(bytes),
    })
}

/// R may misread the last digit of a decimal, and reads this exactly.
fn exact(value: f64) -> String {
    let (exponent, fraction) = ((value.to_bits() >> 52 & 0x7ff) as i64, value.to_bits() & ((1 << 52) - 1));
    let (whole, power) = if exponent == 0 { (fraction, -1074) } else { (fraction | 1 << 52, exponent - 1075) };
    format!("{}{whole:#x} * 2^{power} # {value:?}", if value.is_sign_negative() { "-" } else { "" })
}

fn class(surface: &Surface, id: usize, operators: &[(String, usize)]) -> String {
    let lineage: Vec<usize> = surface.plan.lineage(id).collect();
    let mut parts: BTreeMap<&str, indexmap::IndexMap<&str, String>> = BTreeMap::new();
    let mut add =
        |part, name, value: Option<String>| parts.entry(part).or_default().extend(value.map(|value| (name, value)));
    let number = |number: &usize| format!("{number}L");
    for space in lineage.iter().rev().map(|id| &surface.classes[id].space) {
        for (name, entry) in &space.entries {
            match entry {
                Entry::Callable(method) => add("methods", name, Some(number(method))),
                Entry::Variable(get, set) => [("get", get), ("set", set)]
                    .into_iter()
                    .for_each(|(part, it)| add(part, name, it.as_ref().map(number))),
                _ => {}
            }
        }
        space.unbound.iter().for_each(|(name, reason)| add("unbound", name, Some(string(reason))));
    }
    operators.iter().for_each(|(symbol, callable)| add("operators", symbol, Some(number(callable))));
    let names =
        lineage.iter().map(|id| class_name(surface, *id)).chain([root_class(surface)]).map(string).collect::<Vec<_>>();
    let part = |(part, rows): (&&str, &indexmap::IndexMap<&str, String>)| {
        let rows: Vec<String> = rows.iter().map(|(name, value)| format!("{} = {value}", string(name))).collect();
        layout::call("  ", &format!("{part} = list("), &rows, "),")
    };
    format!(
        ".classes[[{}]] <- list(\n{}  lineage = c({}), constructor = {}, number = {id}L\n)\n",
        names[0],
        parts.iter().map(part).collect::<String>(),
        names.join(", "),
        or_null(surface.classes[&id].constructor)
    )
}

pub fn write(surface: &Surface, operators: &BTreeMap<usize, Vec<(String, usize)>>) -> String {
    let mut text =
        format!("# {WRITTEN_BY}; do not edit.\n\n{SUPPORT}\n# ---- The library ----\n\n.classes <- list()\n");
    text.extend(operators.iter().map(|(id, operators)| class(surface, *id, operators)));
    let mut on_load = String::new();
    for (number, space) in surface.spaces.iter().enumerate() {
        text += &format!("\n# {}\n.space_{number} <- new.env(parent = emptyenv())\n", space.title);
        for (name, entry) in &space.entries {
            text.extend(value(surface, entry).map(|value| format!(".space_{number}${name} <- {value}\n")));
            if let Entry::Variable(get, set) = entry {
                on_load += &format!("  .variable(.space_{number}, \"{name}\", {}, {})\n", or_null(*get), or_null(*set));
            }
        }
        on_load += &format!("  .seal(.space_{number})\n");
    }
    text += &format!("\n.add_variables <- function() {{\n{on_load}}}\n\n");
    text.extend(surface.top.iter().filter_map(|(name, entry)| Some(format!("{name} <- {}\n", value(surface, entry)?))));
    text
}

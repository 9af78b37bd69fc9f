//! Writes `LIB.py`, which puts the extension's functions into modules and classes.

use super::{Operators, exports, string};
use crate::bind::layout::{self, WRITTEN_BY};
use crate::bind::names::PYTHON_BUILTINS;
use crate::bind::runtime::surface::{ClassView, Entry, Space, Surface};
use crate::fortran_mod::{Constant, Type};

fn or_none(number: Option<usize>) -> String {
    number.map_or("None".into(), |number| number.to_string())
}

/// An argument of a call that spans several lines.
fn table<K: AsRef<[u8]>>(keyword: &str, rows: impl IntoIterator<Item = (K, String)>) -> String {
    let rows: Vec<String> = rows.into_iter().map(|(key, value)| format!("{}: {value}", string(key))).collect();
    layout::call("    ", &format!("{keyword}={{"), &rows, "},")
}

fn unbound(space: &Space) -> String {
    table("unbound", space.unbound.iter().map(|(name, reason)| (name, string(reason))))
}

fn value(home: &str, entry: &Entry) -> String {
    match entry {
        Entry::Callable(number) if home.is_empty() => format!("_function({number})"),
        Entry::Callable(number) => format!("_function({number}, {})", string(home)),
        Entry::Class(id) => format!("_classes[{id}]"),
        Entry::Space(number) => format!("_spaces[{number}]"),
        Entry::Variable(get, set) => format!("_variable({}, {})", or_none(*get), or_none(*set)),
        Entry::Constant(_, Constant::Integer(value)) => value.to_string(),
        Entry::Constant(variable, Constant::Real(value)) if variable.ty == Type::Real(4) => {
            format!("{:?}", f64::from(*value as f32))
        }
        Entry::Constant(_, Constant::Real(value)) => format!("{value:?}"),
        Entry::Constant(_, Constant::Logical(value)) => if *value { "True" } else { "False" }.into(),
        Entry::Constant(_, Constant::Text(bytes)) => string(bytes),
    }
}

fn class(
    surface: &Surface,
    id: usize,
    ClassView { space, constructor }: &ClassView,
    operators: &[(String, usize)],
) -> String {
    let (plan, class) = (surface.plan, &surface.plan.classes[id]);
    let (mut components, mut methods) = (Vec::new(), Vec::new());
    for (name, entry) in &space.entries {
        match entry {
            Entry::Variable(get, set) => components.push((name, format!("({}, {})", or_none(*get), or_none(*set)))),
            Entry::Callable(number) => methods.push((name, number.to_string())),
            _ => {}
        }
    }
    methods.extend(operators.iter().map(|(name, number)| (name, number.to_string())));
    let overrides = plan.overrides.iter().filter(|it| it.class == id).enumerate();
    let overrides = overrides.map(|(at, it)| (&it.binding, it.withdrawn.as_ref().map_or(at.to_string(), string)));
    let bindings = overrides.chain(class.sealed.iter().map(|(name, reason)| (name, string(reason))));
    let constructors = constructor.map(|number| surface.help(&surface.callables[number]).1.join("\n"));
    let doc: Vec<String> = [space.title.clone()].into_iter().chain(class.comment.clone()).chain(constructors).collect();
    format!(
        "_class(\n    {id}, {}, {}, {},\n    constructor={},\n{}{}{}{})\n",
        string(&space.name),
        string(doc.join("\n\n")),
        or_none(class.base),
        or_none(*constructor),
        table("components", components),
        table("methods", methods),
        table("bindings", bindings.map(|(name, place)| (surface.host.namer().claim(name), place))),
        unbound(space),
    )
}

pub fn write(surface: &Surface, operators: &Operators, stamp: &str) -> String {
    let name = &surface.plan.name;
    let support =
        include_str!("support.py.in").replace("SETTINGS", &format!("_NAME, _STAMP = \"{name}\", \"{stamp}\""));
    let mut text = format!(
        "\"\"\"The Fortran library {name}. Each module is an attribute, and so is each external procedure.\n\n\
         {WRITTEN_BY}; do not edit.\n\"\"\"\n\n{support}\n\n# ---- The library ----\n\n"
    );
    text.extend(surface.classes.iter().map(|(id, view)| class(surface, *id, view, &operators[id])));
    for (number, space) in surface.spaces.iter().enumerate() {
        let members = table("members", space.entries.iter().map(|(name, entry)| (name, value(&space.name, entry))));
        let (name, title) = (string(&space.name), string(&space.title));
        text += &format!("_spaces[{number}] = _module(\n    {name}, {title},\n{members}{})\n", unbound(space));
    }
    for (name, entry) in &surface.top {
        text += &match PYTHON_BUILTINS.contains(name.as_str()) {
            true => format!("_publish(\"{name}\", {})\n", value("", entry)),
            false => format!("{name} = {}\n", value("", entry)),
        };
    }
    text + "\n" + &exports(surface)
}

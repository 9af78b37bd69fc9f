//! Writes `LIB.pyi`, for type checkers and editors.

use std::collections::{BTreeMap, BTreeSet};

use super::{Operators, exports, parameters};
use crate::bind::layout::{self, WRITTEN_BY};
use crate::bind::names::PYTHON_BUILTINS;
use crate::bind::plan::{Element, Form, Holding, Parameter, Routine};
use crate::bind::runtime::surface::{Entry, Space, Surface};
use crate::fortran_mod::{Constant, Intent};

const HEAD: &str = include_str!("stubs.pyi.in");

struct Stubs<'a> {
    surface: &'a Surface<'a>,
    /// The built-in names that something of the library's would hide.
    hidden: BTreeSet<&'a str>,
    /// The named tuples of outputs, by routine.
    outputs: BTreeMap<usize, String>,
}

pub fn write(surface: &Surface, operators: &Operators) -> String {
    let spaces = surface.spaces.iter().chain(surface.classes.values().map(|it| &it.space));
    let members = spaces.flat_map(|it| &it.entries).chain(&surface.top).map(|(name, _)| name.as_str());
    let arguments = surface.routines.iter().flat_map(|it| &it.signature.parameters).filter(|it| !it.is_in());
    let hidden = members.chain(arguments.map(Parameter::name)).filter(|name| PYTHON_BUILTINS.contains(name)).collect();
    let mut stubs = Stubs { surface, hidden, outputs: BTreeMap::new() };
    let mut text = String::new();
    for (id, view) in &surface.classes {
        let base = surface.plan.classes[*id].base.map_or("_FortranObject".into(), |base| stubs.class(base));
        text += &format!("\nclass {}({base}):\n{}", stubs.class(*id), stubs.body("    ", &view.space, true));
        for (name, _) in &operators[id] {
            let other = if matches!(&**name, "__pos__" | "__neg__" | "__invert__") { "" } else { ", other: _Any" };
            text += &format!("    def {name}(self{other}, /) -> _Any: ...\n");
        }
    }
    text.extend(surface.top.iter().map(|(name, entry)| format!("\n{}", stubs.entry("", name, entry, false))));
    let outputs: String = stubs.outputs.into_values().collect();
    format!(
        "# The types of {}.py.\n# {WRITTEN_BY}; do not edit.\n{HEAD}{outputs}{text}\n{}",
        surface.plan.name,
        exports(surface)
    )
}

fn docstring(indent: &str, title: &str, lines: &[String]) -> String {
    let escaped =
        |line: &String| format!("{indent}{}\n", line.trim_end().replace('\\', "\\\\").replace("\"\"", "\"\\\""));
    let body: String = layout::filled(lines, layout::WIDTH - indent.len()).iter().map(escaped).collect();
    if body.is_empty() {
        format!("{indent}\"\"\"{title}\"\"\"\n")
    } else {
        format!("{indent}\"\"\"{title}\n\n{body}{indent}\"\"\"\n")
    }
}

fn array(element: Element) -> String {
    let bits = element.size() * 8;
    let dtype = match element {
        Element::Integer(_) => format!("_np.int{bits}"),
        Element::Real(..=8) => format!("_np.float{bits}"),
        Element::Complex(..=8) => format!("_np.complex{bits}"),
        Element::Text => "_np.str_".into(),
        _ => "_Any".into(),
    };
    format!("_NDArray[{dtype}]")
}

impl Stubs<'_> {
    fn builtin(&self, name: &str) -> String {
        if self.hidden.contains(name) { format!("_builtins.{name}") } else { name.to_owned() }
    }

    fn class(&self, id: usize) -> String {
        format!("_type_{}", self.surface.plan.classes[id].c_name)
    }

    fn scalar(&self, element: Element) -> String {
        self.builtin(match element {
            Element::Integer(_) => "int",
            Element::Real(..=8) => "float",
            Element::Complex(..=8) => "complex",
            Element::Logical(_) => "bool",
            Element::Text => "str",
            _ => "_Any",
        })
    }

    /// What comes back. Where that may be `None`, a caller who knows better need not check.
    fn given(&self, it: &Parameter) -> String {
        let hint = match it.form {
            Form::Value(element) | Form::Reference(element) | Form::Described(element, Some(0), _) => {
                self.scalar(element)
            }
            Form::Array(element, _) | Form::Described(element, ..) => array(element),
            Form::Text | Form::NewText => self.builtin("str"),
            Form::Object(class, _) => self.class(class),
            Form::Objects(class, _) => format!("{}[{}]", self.builtin("list"), self.class(class)),
            Form::Callback(_) | Form::Any => "_Any".into(),
        };
        if it.is_nullable() && hint != "_Any" { hint + " | _Any" } else { hint }
    }

    fn taken(&self, it: &Parameter) -> String {
        match it.form {
            Form::Value(element) | Form::Reference(element) if it.intent != Intent::Out => {
                let hint = match element {
                    Element::Integer(_) => "_Integer".into(),
                    Element::Real(_) => "_Real".into(),
                    Element::Complex(_) => "_Complex".into(),
                    Element::Logical(_) => "_Logical".into(),
                    other => self.scalar(other),
                };
                if it.is_in() { hint } else { format!("{hint} | _NDArray[_Any]") }
            }
            Form::Array(Element::Text | Element::Untyped, _)
            | Form::Described(Element::Text | Element::Untyped, ..) => "_Any".into(),
            Form::Array(..) | Form::Described(..) if it.is_in() || it.holding() != Holding::Plain => {
                "_ArrayLike".into()
            }
            Form::Text | Form::NewText if it.intent != Intent::Out => "_Text".into(),
            Form::Objects(class, _) => format!("_Sequence[{}]", self.class(class)),
            Form::Callback(Some(_)) => "_Callable[..., _Any]".into(),
            Form::Array(element, _) | Form::Described(element, ..) => array(element),
            Form::Object(class, _) => self.class(class),
            _ => "_Any".into(),
        }
    }

    fn returned(&mut self, id: usize) -> String {
        let routine = &*self.surface.routines[id];
        let (outputs, names) = (self.surface.outputs(routine), self.surface.names(&routine.signature));
        match outputs[..] {
            [] => "None".into(),
            [only] => self.given(routine.signature.at(only)),
            _ => {
                let name = format!("_outputs_{}", routine.c_name);
                let field = |&at: &usize| format!("    {}: {}\n", names[at], self.given(routine.signature.at(at)));
                let text = format!("\nclass {name}(_NamedTuple):\n{}", outputs.iter().map(field).collect::<String>());
                self.outputs.insert(id, text);
                name
            }
        }
    }

    /// The parameters and the result of each way to call a routine.
    fn forms(&mut self, id: usize, is_chosen: bool) -> Vec<(Vec<String>, String)> {
        let (surface, returned) = (self.surface, self.returned(id));
        let routine: &Routine = &surface.routines[id];
        let (signature, names) = (&routine.signature, surface.names(&routine.signature));
        let form = |leaves_sizes: bool, is_over_arrays: bool| {
            let spell = |at: usize, has_default: bool| {
                let it = signature.at(at);
                let is_free = is_over_arrays || (it.intent == Intent::Out && (is_chosen || it.is_optional()));
                let hint = if is_free { "_Any".into() } else { self.taken(it) };
                let none = if (has_default || it.is_nullable()) && hint != "_Any" { " | None" } else { "" };
                format!("{}: {hint}{none}{}", names[at], if has_default { " = None" } else { "" })
            };
            let object = routine.owner.iter().flat_map(|_| [names[0].clone(), "/".into()]);
            let mut all: Vec<String> = object.chain(parameters(surface, routine, leaves_sizes, spell)).collect();
            // The type of an output, as in `value=float`, chooses among specifics.
            all.extend(is_chosen.then(|| format!("**_outputs: {}", self.builtin("type"))));
            (all, if is_over_arrays { "_Any".into() } else { returned.clone() })
        };
        let others = [
            surface.has_sizes(routine).then(|| form(true, false)),
            routine.declared.is_elemental.then(|| form(false, true)),
        ];
        [form(false, false)].into_iter().chain(others.into_iter().flatten()).collect()
    }

    fn function(&mut self, indent: &str, name: &str, number: usize, is_method: bool) -> String {
        let (surface, callable) = (self.surface, &self.surface.callables[number]);
        let mut forms = Vec::new();
        for &(id, _) in &callable.specifics {
            let new = self.forms(id, callable.specifics.len() > 1);
            forms.extend(new.into_iter().filter(|it| !forms.contains(it)).collect::<Vec<_>>());
        }
        let is_static = !indent.is_empty() && !is_method;
        let decorators =
            [(forms.len() > 1).then(|| "_overload".into()), is_static.then(|| self.builtin("staticmethod"))];
        let decorators: String = decorators.iter().flatten().map(|it| format!("{indent}@{it}\n")).collect();
        let (title, lines) = surface.help(callable);
        let mut bodies = [format!("\n{}", docstring(&format!("{indent}    "), &title, &lines))].into_iter();
        let define = |(all, returned): &(Vec<String>, String)| {
            let head = layout::call(indent, &format!("def {name}("), all, &format!(") -> {returned}:"));
            format!("{decorators}{}{}", head.trim_end(), bodies.next().unwrap_or(" ...\n".into()))
        };
        forms.iter().map(define).collect()
    }

    fn variable(&self, indent: &str, name: &str, get: Option<usize>, set: Option<usize>, is_component: bool) -> String {
        let last =
            |number: usize| self.surface.routines[self.surface.callables[number].specifics[0].0].signature.all().last();
        let hint = get.and_then(last).map_or("_Any".into(), |it| self.given(it));
        if !is_component {
            return format!("{indent}{name}: {hint}\n");
        }
        let setter = set.and_then(last).map(|it| {
            let none = if it.is_nullable() { " | None" } else { "" };
            format!("{indent}@{name}.setter\n{indent}def {name}(self, value: {}{none}) -> None: ...\n", self.taken(it))
        });
        format!(
            "{indent}@{}\n{indent}def {name}(self) -> {hint}: ...\n{}",
            self.builtin("property"),
            setter.unwrap_or_default()
        )
    }

    fn entry(&mut self, indent: &str, name: &str, entry: &Entry, is_of_class: bool) -> String {
        match *entry {
            Entry::Callable(number) => self.function(indent, name, number, is_of_class),
            Entry::Class(id) => format!("{indent}{name}: _TypeAlias = {}\n", self.class(id)),
            Entry::Variable(get, set) => self.variable(indent, name, get, set, is_of_class),
            Entry::Constant(_, constant) => {
                let hint = match constant {
                    Constant::Integer(_) => "int",
                    Constant::Real(_) => "float",
                    Constant::Logical(_) => "bool",
                    Constant::Text(_) => "str",
                };
                format!("{indent}{name}: _Final[{}]\n", self.builtin(hint))
            }
            Entry::Space(number) => {
                let body = self.body(&format!("{indent}    "), &self.surface.spaces[number], false);
                format!("{indent}class {name}(metaclass=_FortranModule):\n{body}")
            }
        }
    }

    fn body(&mut self, indent: &str, space: &Space, is_class: bool) -> String {
        let entries = space.entries.iter().map(|(name, entry)| self.entry(indent, name, entry, is_class));
        docstring(indent, &space.title, &[]) + &entries.collect::<String>()
    }
}

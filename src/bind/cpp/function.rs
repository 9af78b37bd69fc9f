//! One C++ function over one C function.

use std::collections::BTreeSet;

use super::Writer;
use crate::bind::c::types::{self, constant, declare};
use crate::bind::layout;
use crate::bind::names::Namer;
use crate::bind::plan::{Convention, Element, Form, Holding, Parameter, Routine, Signature, Slot, UNSTATED_LENGTH};
use crate::bind::spell;
use crate::fortran_mod::{Expression, Intent};

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Free,
    Method,
    Constructor,
}

pub struct Function {
    role: Role,
    notes: Vec<String>,
    returned: String,
    /// The type, the name, and the default of one that may be left out.
    parameters: Vec<(String, String, Option<&'static str>)>,
    /// The names that stand for `bool` where nothing may be converted to it.
    exact_bools: Vec<String>,
    is_const: bool,
    body: Vec<String>,
}

/// How one parameter looks in C++, and how it reaches C.
#[derive(Default)]
struct Passing {
    ty: String,
    absent: &'static str,
    local: Option<String>,
    main: String,
    length: String,
}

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

/// A bound or a length, where `leaf` gives an argument's value, size or length.
pub fn expression(it: &Expression, leaf: &dyn Fn(&str, &str, Option<i64>) -> String) -> String {
    let inner = |it: &Expression| match it {
        Expression::Binary(..) => format!("({})", expression(it, leaf)),
        _ => expression(it, leaf),
    };
    let list = |all: &[Expression]| all.iter().map(|it| expression(it, leaf)).collect::<Vec<_>>().join(", ");
    match it {
        Expression::Integer(value) => value.to_string(),
        Expression::Argument(name) => leaf("value", name, None),
        Expression::Binary("**", left, right) => format!("linklens::power({}, {})", inner(left), inner(right)),
        Expression::Binary(operator, left, right) => format!("{} {operator} {}", inner(left), inner(right)),
        Expression::Call(name @ ("max" | "min"), all) => format!("std::{name}<linklens::index>({{{}}})", list(all)),
        Expression::Call("abs", all) => format!("std::abs({})", list(all)),
        Expression::Call("mod", all) => format!("({})", all.iter().map(inner).collect::<Vec<_>>().join(" % ")),
        Expression::Call(function, all) => match all.first() {
            Some(Expression::Argument(name)) => leaf(function, name, all.get(1).and_then(Expression::constant)),
            _ => "0".into(),
        },
        Expression::Unknown => "0".into(),
    }
}

/// What a function's parameters are called, and so how its bounds are computed.
struct Frame<'a> {
    signature: &'a Signature,
    names: Vec<String>,
}

impl Frame<'_> {
    fn computed(&self, it: Option<&Expression>) -> Option<String> {
        let leaf = |function: &str, name: &str, dimension: Option<i64>| {
            let Some(at) = self.signature.parameters.iter().position(|it| it.name() == name) else { return "0".into() };
            let (parameter, name) = (self.signature.at(at), &self.names[at]);
            let is_unstated = parameter.intent == Intent::Unstated;
            let text = if is_unstated { format!("{name}.value") } else { name.clone() };
            match (function, dimension) {
                ("value", _) if is_unstated => format!("linklens::index(*{name}.get())"),
                ("value", _) => format!("linklens::index({name})"),
                ("size", Some(dimension)) => format!("{name}.extent({})", dimension - 1),
                ("size", None) => format!("linklens::index({name}.size())"),
                ("len", _) => format!("linklens::index({text}.size())"),
                _ => format!("linklens::index(linklens_trimmed({text}.data(), {text}.size()))"),
            }
        };
        it.filter(|it| self.signature.can_compute(it)).map(|it| expression(it, &leaf))
    }
}

impl Writer<'_> {
    pub(super) fn function(&self, routine: &Routine, role: Role) -> Function {
        let signature = &routine.signature;
        let count = signature.parameters.len();
        let mut namer = Namer::c();
        let mut names = namer.claim_all(&signature.parameters.iter().map(Parameter::name).collect::<Vec<_>>());
        names.push(namer.claim("result"));
        if role == Role::Method {
            names[0] = "*this".into();
        }
        let frame = Frame { signature, names };
        let locals: Vec<String> =
            frame.names.iter().map(|name| namer.claim(&format!("{}_c", name.trim_start_matches('*')))).collect();
        let mut passed: Vec<Passing> =
            (0..count).map(|at| self.pass(&frame, signature.at(at), &frame.names[at], &locals[at])).collect();
        let mut body: Vec<String> = passed.iter().filter_map(|it| it.local.clone()).collect();

        // A result that C does not return is passed as if it were an argument.
        let (result, holder) = (&frame.names[count], &locals[count]);
        let mut returned = "void".to_owned();
        if let Some(parameter) = &signature.result {
            let passing = self.pass(&frame, parameter, result, holder);
            returned = passing.ty.trim_end_matches(" &").to_owned();
            passed.push(match parameter.form {
                Form::NewText => {
                    body.push(format!("linklens::new_text {holder};"));
                    Passing { length: format!("&{holder}.size"), ..Passing::default() }
                }
                _ => passing,
            });
        }
        let actual = |slot| match slot {
            Slot::Main(at) => passed[at].main.clone(),
            Slot::Length(at) => passed[at].length.clone(),
        };
        let actuals: Vec<String> = signature.slots().into_iter().map(actual).collect();
        let call = |open: &str, close: &str| {
            layout::call("    ", &format!("{open}::{}(", routine.c_name), &actuals, &format!("){close};"))
                .trim()
                .to_owned()
        };

        let callbacks: Vec<usize> =
            (0..count).filter(|&at| matches!(signature.at(at).form, Form::Callback(Some(_)))).collect();
        let can_own = |at: &usize| {
            let it = signature.at(*at);
            matches!(it.form, Form::Object(_, Holding::Plain)) && !it.is_in() && !it.is_optional()
        };
        let mut owners: Vec<&String> = (0..count).filter(can_own).map(|at| &frame.names[at]).collect();
        owners.extend(signature.result.iter().filter(|it| matches!(it.form, Form::Object(..))).map(|_| result));
        let mut after = Vec::new();
        for at in callbacks {
            let key = format!("\"{} {}\"", routine.c_name, signature.at(at).name());
            after.extend(owners.iter().map(|owner| format!("{}.keep({owner}, {key});", locals[at])));
            after.extend(owners.is_empty().then(|| format!("{}.keep({key});", locals[at])));
        }
        after.extend((self.has_callbacks && routine.is_procedure()).then(|| "linklens::rethrow();".into()));

        let finish = |value: &str| {
            if role == Role::Constructor { format!("*this = {value}") } else { format!("return {value}") }
        };
        let wrapping = signature.returned().map(|it| match it.form {
            Form::NewText => (format!("{holder}.take("), ")".to_owned()),
            Form::Object(class, holding) => {
                (format!("{returned}(linklens::adopt, "), format!(", {})", self.owns(class, holding)))
            }
            Form::Value(element) if element.is_wide_logical() => (String::new(), " != 0".into()),
            _ => Default::default(),
        });
        let last = format!(
            "{};",
            finish(&if role == Role::Constructor { format!("std::move({result})") } else { result.clone() })
        );
        match (wrapping, &signature.result) {
            (Some((open, close)), _) if after.is_empty() => body.push(call(&finish(&open), &close)),
            (Some((open, close)), _) => {
                body.extend([vec![call(&format!("auto {result} = {open}"), &close)], after, vec![last]].concat())
            }
            (None, None) => body.extend([vec![call("", "")], after].concat()),
            (None, Some(_)) => {
                body.push(format!("{returned} {result}{{}};"));
                // What holds the result stores it as it goes out of scope.
                body.push(match &passed[count].local {
                    Some(local) => {
                        format!("{{\n        {local}\n        {}\n    }}", call("", "").replace('\n', "\n    "))
                    }
                    None => call("", ""),
                });
                body.extend([after, vec![last]].concat());
            }
        }

        let first = usize::from(role == Role::Method);
        let required = signature.parameters.iter().rposition(|it| !it.is_optional()).map_or(0, |at| at + 1);
        let parameter =
            |at: usize| (passed[at].ty.clone(), frame.names[at].clone(), (at >= required).then_some(passed[at].absent));
        let notes = [vec![spell::title(routine)], spell::notes(self.plan, routine, false)];
        let is_const = role == Role::Method && signature.at(0).is_in();
        Function {
            role,
            notes: notes.concat(),
            returned,
            parameters: (first..count).map(parameter).collect(),
            exact_bools: Vec::new(),
            is_const,
            body,
        }
    }

    /// Whether C++ must destroy a handle that it is given. A box is its own even if the object is not.
    pub(super) fn owns(&self, class: usize, holding: Holding) -> bool {
        holding != Holding::Pointer || !self.plan.classes[class].is_struct()
    }

    fn pass(&self, frame: &Frame, parameter: &Parameter, name: &str, local: &str) -> Passing {
        let (is_in, is_optional, is_out) =
            (parameter.is_in(), parameter.is_optional(), parameter.intent == Intent::Out);
        let is_unstated = parameter.intent == Intent::Unstated;
        let by_value = |ty: String, main: String| {
            let ty = if is_optional { format!("std::optional<{ty}>") } else { ty };
            Passing { ty, absent: "std::nullopt", main, ..Passing::default() }
        };
        let by_address = |ty: String, main: String| {
            let ty = declare(&constant(&ty, is_in), if is_optional { "*" } else { "&" });
            Passing { ty, absent: "nullptr", main, ..Passing::default() }
        };
        let plain = |ty: String, main: String| Passing { ty, absent: "{}", main, ..Passing::default() };
        let held = |passing: Passing, ty: &str, arguments: String, length: &str| Passing {
            local: Some(format!("linklens::{ty} {local}({arguments});")),
            length: format!("{local}.{length}"),
            ..passing
        };
        let address = if is_optional { name.to_owned() } else { format!("&{name}") };
        let unstated_length = if is_out { UNSTATED_LENGTH } else { 0 };
        let length = frame.computed(parameter.length()).unwrap_or(unstated_length.to_string());
        let strings = || "std::vector<std::string>".to_owned();

        match &parameter.form {
            Form::Value(it) => plain(scalar(*it), name.into()),
            Form::Reference(it) => {
                let mut passing = match parameter.intent {
                    Intent::In if is_optional => by_value(scalar(*it), format!("linklens::address({name})")),
                    Intent::In if !parameter.declared.is_target => by_value(scalar(*it), address),
                    Intent::Unstated => {
                        let main =
                            if is_optional { format!("linklens::address({name})") } else { format!("{name}.get()") };
                        by_value(format!("linklens::ref<{}>", scalar(*it)), main)
                    }
                    _ => by_address(scalar(*it), address),
                };
                if it.is_wide_logical() {
                    if is_out {
                        passing.main = format!("linklens::cleared({})", passing.main);
                    }
                    passing.main = format!("linklens::logical<{}>({}).get()", element(*it), passing.main);
                }
                passing
            }
            Form::Array(Element::Untyped, _) => plain(types::pointer("void", is_in), name.into()),
            Form::Described(Element::Untyped, ..) => plain(types::pointer("CFI_cdesc_t", is_in), name.into()),
            Form::Array(it, extents) => {
                let extents: Option<Vec<String>> =
                    extents.iter().map(|extent| frame.computed(extent.as_ref())).collect();
                if *it == Element::Text && frame.signature.convention != Convention::C {
                    let count = extents.map_or("0".into(), |all| {
                        all.iter().map(|it| format!("({it})")).collect::<Vec<_>>().join(" * ")
                    });
                    return held(
                        by_address(strings(), format!("{local}.data()")),
                        "texts",
                        format!("{address}, {length}, {count}"),
                        "size()",
                    );
                }
                let main = match extents {
                    Some(all) => format!("{name}.at_least({{{}}}, \"{name}\")", all.join(", ")),
                    None => format!("{name}.data()"),
                };
                plain(format!("linklens::span<{}>", constant(&element(*it), is_in)), main)
            }
            Form::Described(Element::Text, rank, holding) => {
                let ty = if *holding == Holding::Plain { "described_texts" } else { "allocatable_texts" };
                held(
                    by_address(strings(), format!("{local}.get()")),
                    ty,
                    format!("{address}, {length}, {}", rank.unwrap_or(1)),
                    "",
                )
            }
            Form::Described(it, None, _) => {
                plain(format!("linklens::described<{}>", constant(&element(*it), is_in)), format!("{name}.get()"))
            }
            Form::Described(it, Some(rank), holding) => {
                let (ty, viewed) = (element(*it), constant(&element(*it), is_in));
                let attribute = match holding {
                    Holding::Plain => "",
                    Holding::Allocatable => ", CFI_attribute_allocatable",
                    Holding::Pointer => ", CFI_attribute_pointer",
                };
                match holding {
                    _ if !parameter.is_replaced() => by_value(
                        format!("linklens::view<{viewed}, {rank}>"),
                        format!("linklens::described<{viewed}>({name}{attribute}).get()"),
                    ),
                    Holding::Pointer => by_address(
                        format!("linklens::view<{ty}, {rank}>"),
                        format!("linklens::pointer({address}).get()"),
                    ),
                    _ => by_address(
                        format!("linklens::array<{ty}, {rank}>"),
                        format!("linklens::allocatable({address}, {is_out}).get()"),
                    ),
                }
            }
            Form::Text => {
                let main = format!("{local}.data()");
                let (passing, arguments) = match parameter.intent {
                    Intent::In => (by_value("std::string_view".into(), main), format!("{name}, {length}")),
                    _ if is_unstated => {
                        (by_value("linklens::text".into(), main), format!("{name}, {length}, std::true_type()"))
                    }
                    Intent::Out => {
                        (by_address("std::string".into(), main), format!("linklens::blanked({address}), {length}"))
                    }
                    _ => (by_address("std::string".into(), main), format!("{address}, {length}")),
                };
                held(passing, "characters", arguments.trim_end_matches(", 0").into(), "size()")
            }
            Form::NewText => {
                held(by_address("std::string".into(), format!("{local}.address()")), "new_text", address, "length()")
            }
            Form::Object(class, holding) => {
                let ty = self.types.class(*class);
                let main = if parameter.is_replaced() {
                    format!("linklens::replaceable<{ty}>({address}, {is_out}, {}).get()", self.owns(*class, *holding))
                } else {
                    format!("linklens::handle<{ty}>({})", if *holding == Holding::Plain { name } else { &address })
                };
                by_address(self.class_name(*class), main)
            }
            Form::Objects(class, holding) => {
                let (list, ty) = (format!("std::vector<{}>", self.class_name(*class)), self.types.class(*class));
                let ty = format!("handles<{}, {ty}>", self.class_name(*class));
                if parameter.is_replaced() {
                    let arguments = format!("{address}, {}, std::true_type()", self.owns(*class, *holding));
                    return held(by_address(list, format!("{local}.address()")), &ty, arguments, "length()");
                }
                let least =
                    frame.computed(parameter.count().as_ref()).map(|count| format!(", {count}")).unwrap_or_default();
                held(by_address(list, format!("{local}.data")), &ty, address + &least, "size")
            }
            Form::Callback(None) => plain("linklens_function".into(), name.into()),
            Form::Callback(Some(id)) => {
                let (top, callback) = (&self.plan.cpp_namespace, &self.callbacks[id]);
                let passing = plain(format!("const ::{top}::{callback} &"), format!("{local}.get()"));
                held(passing, &format!("callback<::{top}::linklens_adapters::{callback}>"), name.into(), "")
            }
            Form::Any => by_value(
                "linklens::any".into(),
                if is_optional { format!("{name} ? {name}->get() : nullptr") } else { format!("{name}.get()") },
            ),
        }
    }
}

/// C++ would rather turn a string literal into `bool` than into a `std::string_view`, and so call the wrong specific.
pub fn keep_strings_from_bools(mut overloads: Vec<&mut Function>) {
    let is_text = |ty: &str| ty.contains("std::string_view") || ty.contains("linklens::text");
    let places = overloads.iter().flat_map(|it| it.parameters.iter().enumerate());
    let places: BTreeSet<usize> = places.filter(|(_, (ty, ..))| is_text(ty)).map(|(at, _)| at).collect();
    for Function { parameters, exact_bools, .. } in overloads.iter_mut().map(|it| &mut **it) {
        for (_, (ty, name, _)) in
            parameters.iter_mut().enumerate().filter(|(at, (ty, ..))| ty == "bool" && places.contains(at))
        {
            *ty = format!("Bool_{name}");
            exact_bools.push(ty.clone());
        }
    }
}

impl Function {
    /// What tells it from another of the same name.
    pub fn key(&self) -> Vec<String> {
        // Two callback types of different names can be one `std::function`.
        let plain = |ty: &str| if ty.contains("_callback") { "callback".into() } else { ty.to_owned() };
        self.parameters.iter().map(|(ty, ..)| plain(ty)).collect()
    }

    pub fn takes_nothing(&self) -> bool {
        self.parameters.iter().all(|(.., default)| default.is_some())
    }

    pub fn reverse(&mut self) {
        self.parameters.reverse();
    }

    fn head(&self, indent: &str, start: &str, name: &str, has_defaults: bool, end: &str) -> String {
        let parameters = self.parameters.iter().map(|(ty, name, default)| match default.filter(|_| has_defaults) {
            Some(default) => format!("{} = {default}", declare(ty, name)),
            None => declare(ty, name),
        });
        let name = if self.role == Role::Constructor { name.to_owned() } else { declare(&self.returned, name) };
        let close = format!("){}{end}", if self.is_const { " const" } else { "" });
        let default = if has_defaults { " = 0" } else { "" };
        let exact = |ty: &String| format!("class {ty}, std::enable_if_t<std::is_same_v<{ty}, bool>, int>{default}");
        let exact: Vec<String> = self.exact_bools.iter().map(exact).collect();
        let template = if exact.is_empty() { String::new() } else { layout::call(indent, "template <", &exact, ">") };
        template + &layout::call(indent, &format!("{start}{name}("), &parameters.collect::<Vec<_>>(), &close)
    }

    fn block(&self) -> String {
        format!("{{\n{}}}\n", self.body.iter().map(|line| format!("    {line}\n")).collect::<String>())
    }

    /// Inside its class.
    pub fn declaration(&self, name: &str) -> String {
        let start = if self.role == Role::Constructor { "explicit " } else { "" };
        format!("\n{}{}", super::comment("    ", &self.notes), self.head("    ", start, name, true, ";"))
    }

    pub fn member_definition(&self, class: &str, name: &str) -> String {
        let end = if self.role == Role::Constructor { format!(" : {class}(nullptr)") } else { String::new() };
        format!("\n{}{}", self.head("", "inline ", &format!("{class}::{name}"), false, &end), self.block())
    }

    pub fn definition(&self, name: &str) -> String {
        format!("\n{}{}{}", super::comment("", &self.notes), self.head("", "inline ", name, true, ""), self.block())
    }
}

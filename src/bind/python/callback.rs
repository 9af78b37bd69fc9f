//! For each interface: what a Python callable is given, and how what it returns is stored.

use super::Writer;
use super::kinds::{bound, kind};
use crate::bind::layout;
use crate::bind::names::Namer;
use crate::bind::plan::{Convention, Form, Inquiry, Parameter, Signature, Slot};
use crate::fortran_mod::{Expression, Intent};

/// As `_Callback` reads it.
fn role(parameter: &Parameter) -> char {
    match (&parameter.form, parameter.intent) {
        (Form::Reference(_) | Form::Text, Intent::Out) => 'o',
        (Form::Reference(_) | Form::Text, Intent::InOut) => 'u',
        (Form::Array(..) | Form::Described(..), Intent::Out) => 'a',
        _ => 'i',
    }
}

fn extents(signature: &Signature, names: &[String], all: &[Option<Expression>]) -> String {
    let ask = |at: usize, inquiry| {
        let local = &names[at];
        match inquiry {
            Inquiry::Value => format!("{local}.value"),
            Inquiry::Extent(dimension) => format!("{local}.value.shape[{dimension}]"),
            Inquiry::Size => format!("{local}.value.size"),
            Inquiry::Length => format!("_builtins.len({local}.held)"),
            Inquiry::TrimmedLength => format!("_builtins.len({local}.held.raw.rstrip())"),
        }
    };
    let one = |it: &Option<Expression>| {
        it.as_ref().and_then(|it| signature.bound(it)).map_or("None".into(), |it| bound(&it, &ask))
    };
    format!("[{}]", all.iter().map(one).collect::<Vec<_>>().join(", "))
}

impl Writer<'_> {
    /// As in `(x, y) -> result`.
    pub(super) fn callback_usage(&self, id: usize) -> String {
        let signature = &self.plan.callbacks[id].signature;
        let having = |roles: &'static str| {
            signature.parameters.iter().filter(move |it| roles.contains(role(it))).map(Parameter::name)
        };
        let gives: Vec<&str> = signature.result.iter().map(Parameter::name).chain(having("ou")).collect();
        let gives = if gives.is_empty() { String::new() } else { format!(" -> {}", gives.join(", ")) };
        format!("({}){gives}", having("iua").collect::<Vec<_>>().join(", "))
    }

    pub(super) fn callback(&self, id: usize) -> String {
        let (signature, name) = (&self.plan.callbacks[id].signature, &self.callbacks[&id]);
        let mut namer = Namer::python();
        let raw = namer.claim_all(&signature.all().map(Parameter::name).collect::<Vec<_>>());
        let lengths: Vec<String> = raw.iter().map(|name| namer.claim(&format!("{name}_len"))).collect();
        let locals: Vec<String> = raw.iter().map(|name| namer.claim(&format!("given_{name}"))).collect();
        let value = namer.claim("value");
        let count = signature.parameters.len();
        let kind_of = |it: &Parameter| it.element().and_then(kind).unwrap_or_default();

        let mut order: Vec<usize> = (0..count).collect();
        order.sort_by_key(|&at| matches!(signature.at(at).form, Form::Array(..)));
        let receive = |at: usize| {
            let (it, raw, kind) = (signature.at(at), &raw[at], kind_of(signature.at(at)));
            let written = if it.is_in() { "False" } else { "True" };
            let length = if signature.has_length(it) { &lengths[at] } else { "1" };
            // A subroutine's argument with no intent may well be its result.
            let is_cell = it.intent == Intent::Out || (it.intent == Intent::Unstated && signature.result.is_none());
            let cell = if is_cell { ", is_cell=True" } else { "" };
            let given = match &it.form {
                Form::Value(_) => format!("_Given({kind}.read({raw}))"),
                Form::Reference(_) => format!("_GivenScalar({kind}, {raw}{cell})"),
                Form::Text => {
                    format!("_GivenText({raw}, {length}{})", if it.intent == Intent::Out { cell } else { "" })
                }
                Form::Array(_, all) => {
                    let length = if length == "1" { String::new() } else { format!(", {length}") };
                    format!("_given_array({raw}, {kind}, {}, {written}{length})", extents(signature, &locals, all))
                }
                Form::Described(_, rank, _) => {
                    format!("_GivenArray({raw} and _described({raw}, {kind}, {}, None, {written}))", rank.unwrap_or(0))
                }
                Form::Object(class, _) => format!("_given_object({}, {raw})", self.classes[class]),
                _ => format!("_Given({raw} and _AnyValue.read({raw}))"),
            };
            format!("    {} = {given}\n", locals[at])
        };
        let deliver = signature.result.as_ref().map_or("None".into(), |it| match &it.form {
            Form::Value(_) => {
                format!("lambda {value}: {}.value(\"what the callback returns\", {value}).value", kind_of(it))
            }
            Form::Array(_, all) => format!(
                "_given_array({}, {}, {}, True).store",
                raw[count],
                kind_of(it),
                extents(signature, &locals, all)
            ),
            Form::Described(_, rank, _) => {
                format!("lambda {value}: _give_array({value}, {}, {}, {})", kind_of(it), rank.unwrap_or(0), raw[count])
            }
            Form::Object(class, _) => format!("lambda {value}: _give_object({value}, {})", self.classes[class]),
            _ => format!("lambda {value}: _give_text({value}, {})", lengths[count]),
        });

        let ctype = |it: &Parameter| {
            if let Form::Value(_) = it.form { format!("{}.ctype", kind_of(it)) } else { "_ctypes.c_void_p".into() }
        };
        let slot = |slot| match slot {
            Slot::Main(at) => (format!("{}: _Any", raw[at]), ctype(signature.at(at))),
            Slot::Length(at) => (
                format!("{}: _Any", lengths[at]),
                if at == count { "_ctypes.c_void_p" } else { "_ctypes.c_size_t" }.into(),
            ),
        };
        let (parameters, ctypes): (Vec<String>, Vec<String>) = signature.slots().into_iter().map(slot).unzip();
        let passed: Vec<&str> = signature.parameters.iter().filter(|it| role(it) != 'o').map(Parameter::name).collect();
        let is_limited = signature.convention == Convention::Shim;
        let settings = vec![
            format!("\"{}\"", passed.join(", ")),
            format!("\"{}\"", signature.parameters.iter().map(role).collect::<String>()),
            format!("_receive{name}"),
            if is_limited { "True" } else { "False" }.into(),
            signature.returned().map_or("None".into(), ctype),
        ];
        format!(
            "{}{}    return [{}], {deliver}\n\n\n{}",
            layout::call("", &format!("def _receive{name}("), &parameters, ") -> _Any:"),
            order.into_iter().map(receive).collect::<String>(),
            locals[..count].join(", "),
            layout::call("", &format!("{name} = _Callback("), &[settings, ctypes].concat(), ")")
        )
    }
}

//! The C types of parameters and results.

use crate::bind::names::Namer;
use crate::bind::plan::{Element, Form, Parameter, Plan, Signature, Slot, Target};

pub fn element(element: Element) -> String {
    let real = |kind| match kind {
        4 => "float",
        8 => "double",
        Target::LONG_DOUBLE => "long double",
        _ => "linklens_quad",
    };
    match element {
        Element::Logical(1) => "bool".into(),
        Element::Integer(4) | Element::Logical(4) => "int".into(),
        Element::Integer(16) => "linklens_int128".into(),
        Element::Integer(kind) | Element::Logical(kind) => format!("int{}_t", kind * 8),
        Element::Real(kind) => real(kind).into(),
        Element::Complex(kind) => {
            format!("linklens_complex_{}", real(kind).trim_start_matches("linklens_").replace(' ', "_"))
        }
        Element::Pointer => "void *".into(),
        Element::FunctionPointer => "linklens_function".into(),
        Element::Text => "char".into(),
        Element::Untyped => "void".into(),
    }
}

/// `double x` or `double *x`.
pub fn declare(ty: &str, name: &str) -> String {
    if ty.ends_with(['*', '&']) { format!("{ty}{name}") } else { format!("{ty} {name}") }
}

pub fn constant(ty: &str, is_const: bool) -> String {
    match (is_const, ty.ends_with('*')) {
        (false, _) => ty.to_owned(),
        (true, false) => format!("const {ty}"),
        (true, true) => format!("{ty}const"),
    }
}

pub fn pointer(ty: &str, is_const: bool) -> String {
    declare(&constant(ty, is_const), "*")
}

/// Spells the types of one header. `scope` is `::` where a nearer name could hide one of the header's.
pub struct Types<'a> {
    pub plan: &'a Plan,
    pub scope: &'static str,
    /// Has the names of the header's types, which a parameter must not hide.
    pub namer: Namer<'static>,
}

impl<'a> Types<'a> {
    pub fn new(plan: &'a Plan, scope: &'static str) -> Self {
        let mut namer = Namer::c();
        plan.classes.iter().for_each(|class| namer.reserve(&class.c_name));
        plan.callbacks.iter().for_each(|callback| namer.reserve(&callback.c_name));
        Self { plan, scope, namer }
    }

    pub fn class(&self, class: usize) -> String {
        format!("{}{}", self.scope, self.plan.classes[class].c_name)
    }

    fn parameter(&self, parameter: &Parameter) -> String {
        let is_const = parameter.is_in();
        match parameter.form {
            Form::Value(it) => element(it),
            Form::Reference(it) | Form::Array(it, _) => pointer(&element(it), is_const),
            Form::Described(..) => pointer("CFI_cdesc_t", is_const),
            Form::Text => pointer("char", is_const),
            Form::NewText => "char **".into(),
            Form::Object(class, _) if parameter.is_replaced() => format!("{} **", self.class(class)),
            Form::Objects(class, _) if parameter.is_replaced() => format!("{} ***", self.class(class)),
            Form::Object(class, _) => pointer(&self.class(class), is_const),
            Form::Objects(class, _) => pointer(&pointer(&self.class(class), false), true),
            Form::Callback(Some(id)) => format!("{}{}", self.scope, self.plan.callbacks[id].c_name),
            Form::Callback(None) => "linklens_function".into(),
            Form::Any if parameter.declared.shape.rank() != Some(0) => "const linklens_any_array *".into(),
            Form::Any => "const linklens_any *".into(),
        }
    }

    pub fn returned(&self, signature: &Signature) -> String {
        match signature.returned().map(|result| &result.form) {
            Some(Form::Value(it)) => element(*it),
            Some(Form::Object(class, _)) => pointer(&self.class(*class), false),
            Some(_) => "char *".into(),
            None => "void".into(),
        }
    }

    /// The declarations of the parameters, and their names by slot. The names of Fortran's arguments come first.
    pub fn parameters(&self, signature: &Signature, namer: &mut Namer) -> (Vec<String>, Vec<(String, String)>) {
        let mut main = namer.claim_all(&signature.parameters.iter().map(Parameter::name).collect::<Vec<_>>());
        main.extend(signature.result.iter().map(|_| namer.claim("result")));
        let with_length = |(parameter, name): (&Parameter, String)| {
            let length =
                if signature.has_length(parameter) { namer.claim(&format!("{name}_len")) } else { String::new() };
            (name, length)
        };
        let names: Vec<(String, String)> = signature.all().zip(main).map(with_length).collect();
        let declaration = |slot| match slot {
            Slot::Main(at) => declare(&self.parameter(signature.at(at)), &names[at].0),
            Slot::Length(at) => {
                declare(if signature.at(at).is_replaced() { "size_t *" } else { "size_t" }, &names[at].1)
            }
        };
        (signature.slots().into_iter().map(declaration).collect(), names)
    }
}

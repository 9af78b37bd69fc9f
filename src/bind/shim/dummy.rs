//! The `bind(c)` side of a signature, for the shim's procedures and for the C functions that they call back.

use super::code::colons;
use crate::bind::names::Namer;
use crate::bind::plan::{Element, Form, Holding, Parameter, Signature, Slot, Target};
use crate::bind::spell;
use crate::fortran_mod::{Expression, Shape};
use crate::names::fortran::Compiler;

pub fn numeric(element: Element) -> Option<String> {
    let real = |kind| match kind {
        4 => "c_float",
        8 => "c_double",
        Target::LONG_DOUBLE => "c_long_double",
        _ => "c_float128",
    };
    match element {
        Element::Integer(4) => Some("integer(c_int)".into()),
        Element::Integer(kind) => Some(format!("integer(c_int{}_t)", u32::from(kind) * 8)),
        Element::Real(kind) => Some(format!("real({})", real(kind))),
        Element::Complex(kind) => Some(format!("complex({}_complex)", real(kind))),
        _ => None,
    }
}

fn c_type(element: Element) -> String {
    match element {
        Element::Logical(1) => "logical(c_bool)".into(),
        Element::Logical(kind) => c_type(Element::Integer(kind)),
        Element::Pointer => "type(c_ptr)".into(),
        Element::FunctionPointer => "type(c_funptr)".into(),
        Element::Text => "character(kind=c_char)".into(),
        Element::Untyped => "type(*)".into(),
        _ => numeric(element).unwrap_or_default(),
    }
}

/// The extents if all are constants. Otherwise only the rank matters, and only to a generic.
pub fn known_extents(extents: &[Option<Expression>]) -> Option<Vec<String>> {
    extents.iter().map(|extent| Some(extent.as_ref()?.constant()?.to_string())).collect()
}

/// The names of the dummies, by the index of their parameter.
pub struct Dummies<'a> {
    pub signature: &'a Signature,
    pub main: Vec<String>,
    pub lengths: Vec<String>,
}

impl<'a> Dummies<'a> {
    pub fn new(signature: &'a Signature, namer: &mut Namer) -> Self {
        let mut main = namer.claim_all(&signature.parameters.iter().map(Parameter::name).collect::<Vec<_>>());
        main.extend(signature.result.iter().map(|_| "result".to_owned()));
        let length = |(parameter, name): (&Parameter, &String)| {
            if signature.has_length(parameter) { namer.claim(&format!("{name}_len")) } else { String::new() }
        };
        let lengths = signature.all().zip(&main).map(length).collect();
        Self { signature, main, lengths }
    }

    /// The first line of a procedure, and the word that ends it.
    pub fn header(&self, name: &str, bind: &str) -> (String, &'static str) {
        let slots = self.signature.slots().into_iter();
        let names: Vec<&str> = slots
            .map(|slot| match slot {
                Slot::Main(at) => self.main[at].as_str(),
                Slot::Length(at) => self.lengths[at].as_str(),
            })
            .collect();
        match self.signature.returned() {
            Some(_) => (format!("function {name}({}) result(result) {bind}", names.join(", ")), "end function"),
            None => (format!("subroutine {name}({}) {bind}", names.join(", ")), "end subroutine"),
        }
    }

    pub fn declarations(&self, keeps_ranks: bool, vendor: Compiler) -> Vec<String> {
        let mut lines = Vec::new();
        for (at, parameter) in self.signature.all().enumerate() {
            let is_result = at == self.signature.parameters.len();
            let (name, length) = (&self.main[at], &self.lengths[at]);
            lines.push(match parameter.form {
                Form::Value(element) if is_result => format!("{} :: result", c_type(element)),
                Form::NewText | Form::Object(..) if is_result => "type(c_ptr) :: result".into(),
                _ => declaration(parameter, name, keeps_ranks, vendor),
            });
            if parameter.is_replaced() && !length.is_empty() {
                let may_be_null = parameter.is_optional() || (is_result && parameter.form == Form::NewText);
                let optional = if may_be_null { ", optional" } else { "" };
                lines.push(format!("integer(c_size_t){}{optional} :: {length}", spell::intent(parameter.intent)));
            } else if !length.is_empty() {
                lines.push(format!("integer(c_size_t), value :: {length}"));
            }
        }
        lines
    }
}

fn declaration(parameter: &Parameter, name: &str, keeps_ranks: bool, vendor: Compiler) -> String {
    let optional = if parameter.is_optional() { ", optional" } else { "" };
    let target = if parameter.declared.is_target { ", target" } else { "" };
    let common = format!("{}{optional}", spell::intent(parameter.intent));
    match &parameter.form {
        Form::Value(element) => format!("{}, value :: {name}", c_type(*element)),
        Form::Reference(element) => format!("{}{common}{target} :: {name}", c_type(*element)),
        Form::Array(element, extents) if !element.is_converted() => {
            let bounds = known_extents(extents).unwrap_or_else(|| {
                [vec!["1".to_owned(); if keeps_ranks { extents.len() - 1 } else { 0 }], vec!["*".into()]].concat()
            });
            let shape = if bounds.is_empty() { String::new() } else { format!("({})", bounds.join(", ")) };
            format!("{}{common}{target} :: {name}{shape}", c_type(*element))
        }
        Form::Described(element, rank, holding) => {
            let ty = match (element, holding) {
                (Element::Text, Holding::Plain) => "character(kind=c_char, len=*)".into(),
                (Element::Text, _) => "character(kind=c_char, len=:)".into(),
                _ => c_type(*element),
            };
            // gfortran would copy even a contiguous array on its way to a contiguous dummy, but here it looks first.
            let is_packed = *holding == Holding::Plain && vendor == Compiler::Gfortran && !element.is_converted();
            let is_contiguous =
                parameter.declared.is_contiguous && name != "result" && (is_packed || *holding == Holding::Pointer);
            let holding = match holding {
                Holding::Plain => target,
                Holding::Allocatable => ", allocatable",
                Holding::Pointer => ", pointer",
            };
            let contiguous = if is_contiguous { ", contiguous" } else { "" };
            format!("{ty}{common}{holding}{contiguous} :: {name}{}", rank.map_or("(..)".into(), colons))
        }
        _ if parameter.is_replaced() => format!("type(c_ptr){common} :: {name}"),
        Form::Objects(..) => format!("type(c_ptr), intent(in), optional :: {name}(*)"),
        Form::Callback(_) => format!("type(c_funptr), value :: {name}"),
        Form::Any if parameter.declared.shape != Shape::Scalar => {
            format!("type(linklens_any_array), intent(in){optional} :: {name}")
        }
        Form::Any => format!("type(linklens_any), intent(in){optional} :: {name}"),
        _ => format!("type(c_ptr), value :: {name}"),
    }
}

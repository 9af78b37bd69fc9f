//! Python's names for Fortran's types: those of the runtime, and type hints.

use super::Writer;
use crate::bind::plan::{Bound, Element, Form, Holding, Inquiry, Parameter, Plan, Routine, Target};
use crate::fortran_mod::Intent;

/// NumPy's name, where it has one.
pub fn dtype(element: Element) -> Option<String> {
    Some(match element {
        Element::Integer(kind @ ..=8) => format!("int{}", kind * 8),
        Element::Real(kind @ ..=8) => format!("float{}", kind * 8),
        Element::Complex(kind @ ..=8) => format!("complex{}", u32::from(kind) * 16),
        Element::Real(Target::LONG_DOUBLE) => "longdouble".into(),
        Element::Complex(Target::LONG_DOUBLE) => "clongdouble".into(),
        Element::Logical(_) => "bool_".into(),
        Element::Text => "str_".into(),
        Element::Pointer | Element::FunctionPointer => "uintp".into(),
        Element::Untyped => "generic".into(),
        _ => return None,
    })
}

/// The runtime's `_Kind`.
pub fn kind(element: Element) -> Option<String> {
    Some(match element {
        Element::Logical(kind) => format!("_LOGICAL{}", kind * 8),
        Element::Text => "_TEXT".into(),
        Element::Pointer | Element::FunctionPointer => "_ADDRESS".into(),
        Element::Untyped => "_UNTYPED".into(),
        _ => format!("_{}", dtype(element)?.to_ascii_uppercase()),
    })
}

/// Why Python cannot call what C can.
pub fn why_not(plan: &Plan, routine: &Routine) -> Option<&'static str> {
    let callbacks = || routine.signature.callbacks().map(|id| &plan.callbacks[id].signature);
    let mut all = routine.signature.all().chain(callbacks().flat_map(|signature| signature.all()));
    if all.any(|it| it.element().is_some_and(|element| dtype(element).is_none())) {
        return Some("neither ctypes nor NumPy has quadruple precision or integers of 16 bytes");
    }
    let returns_complex =
        callbacks().filter_map(|it| it.returned()).any(|it| matches!(it.form, Form::Value(Element::Complex(_))));
    returns_complex.then_some("a ctypes callback cannot return a complex number")
}

/// A bound or a length. `ask` spells an inquiry about the parameter with an index.
pub fn bound(it: &Bound, ask: &dyn Fn(usize, Inquiry) -> String) -> String {
    let operand = |it: &Bound| match it {
        Bound::Binary(..) | Bound::Integer(..0) => format!("({})", bound(it, ask)),
        _ => bound(it, ask),
    };
    let list = |all: &[Bound]| all.iter().map(|it| bound(it, ask)).collect::<Vec<_>>().join(", ");
    match it {
        Bound::Integer(value) => value.to_string(),
        Bound::Of(at, inquiry) => ask(*at, *inquiry),
        Bound::Binary("/", left, right) => format!("_divide({}, {})", bound(left, ask), bound(right, ask)),
        Bound::Binary("**", left, right) => format!("_builtins.int({} ** {})", operand(left), operand(right)),
        Bound::Binary(operator, left, right) => format!("{} {operator} {}", operand(left), operand(right)),
        Bound::Call("mod", all) => format!("_remainder({})", list(all)),
        Bound::Call(name, all) => format!("_builtins.{name}({})", list(all)),
    }
}

impl Writer<'_> {
    fn scalar_hint(&self, element: Element) -> String {
        match element {
            Element::Integer(_) => self.builtin("int"),
            Element::Real(_) => self.builtin("float"),
            Element::Complex(_) => self.builtin("complex"),
            Element::Logical(_) => self.builtin("bool"),
            Element::Text => self.builtin("str"),
            _ => "_Any".into(),
        }
    }

    /// What Python gets. `T | _Any` is for what is seldom None, and should not have to be checked for it.
    pub(super) fn given_hint(&self, parameter: &Parameter) -> String {
        let hint = match parameter.form {
            Form::Value(it) | Form::Reference(it) | Form::Described(it, Some(0), _) => self.scalar_hint(it),
            Form::Array(it, _) | Form::Described(it, ..) => format!("_NDArray[_np.{}]", dtype(it).unwrap_or_default()),
            Form::Text | Form::NewText => self.builtin("str"),
            Form::Object(class, _) => self.classes[&class].clone(),
            Form::Objects(class, _) => format!("{}[{}]", self.builtin("list"), self.classes[&class]),
            Form::Callback(_) | Form::Any => "_Any".into(),
        };
        if parameter.is_nullable() && hint != "_Any" { hint + " | _Any" } else { hint }
    }

    /// What Python may pass.
    pub(super) fn taken_hint(&self, parameter: &Parameter) -> String {
        let is_unstated = parameter.intent == Intent::Unstated;
        let text = || format!("{} | {}", self.builtin("str"), self.builtin("bytes"));
        match parameter.form {
            Form::Reference(it) if is_unstated && self.scalar_hint(it) != "_Any" => {
                format!("{} | _NDArray[_Any]", self.scalar_hint(it))
            }
            Form::Value(it) | Form::Reference(it) | Form::Described(it, Some(0), _) => self.scalar_hint(it),
            Form::Array(Element::Text | Element::Untyped, _)
            | Form::Described(Element::Text | Element::Untyped, ..) => "_Any".into(),
            Form::Array(..) | Form::Described(..)
                if parameter.is_in() || parameter.holding() == Holding::Allocatable =>
            {
                "_ArrayLike".into()
            }
            Form::Array(it, _) | Form::Described(it, ..) => format!("_NDArray[_np.{}]", dtype(it).unwrap_or_default()),
            Form::Text if !parameter.is_in() => format!("{} | {}", text(), self.builtin("bytearray")),
            Form::Text | Form::NewText => format!("{} | _os.PathLike[_Any]", text()),
            Form::Object(class, _) => self.classes[&class].clone(),
            Form::Objects(class, _) => format!("_Sequence[{}]", self.classes[&class]),
            Form::Callback(_) => "_Callable[..., _Any]".into(),
            Form::Any => "_Any".into(),
        }
    }
}

//! Chooses the form of each argument and result. An error says why there is none.

use super::gather::Gatherer;
use super::*;
use crate::bind::spell;
use crate::fortran_mod::{Expression, Intent, Length, Shape, Type};
use crate::names::fortran::Compiler;

/// Each optional argument that cannot simply be passed on doubles the number of calls that the shim writes.
const MOST_BRANCHES: usize = 8;

pub type Crossing<T> = Result<T, String>;

pub fn holding(variable: &Variable) -> Holding {
    match (variable.is_pointer, variable.is_allocatable) {
        (true, _) => Holding::Pointer,
        (_, true) => Holding::Allocatable,
        _ => Holding::Plain,
    }
}

fn parameter(form: Form, variable: &Variable) -> Parameter {
    let intent = match variable.intent {
        _ if variable.is_value || matches!(form, Form::Callback(_)) => Intent::In,
        Intent::Unstated if holding(variable) != Holding::Plain => Intent::InOut,
        intent => intent,
    };
    Parameter::new(form, intent, variable.clone())
}

pub fn result(form: Form, variable: &Variable) -> Parameter {
    Parameter::new(form, Intent::Out, Variable { name: "result".into(), ..variable.clone() })
}

pub fn extents(shape: &Shape) -> Vec<Option<Expression>> {
    let Shape::Explicit(bounds) = shape else { return Vec::new() };
    bounds.iter().map(|bounds| bounds.extent()).collect()
}

pub fn element(ty: &Type) -> Crossing<Element> {
    Element::of(ty).ok_or_else(|| match ty {
        Type::Other(words) => format!("is {words}"),
        Type::Label => "is an alternate return".into(),
        Type::Unknown => "is of a type that could not be read".into(),
        other => format!("is {}, for which C has no type", spell::ty(other)),
    })
}

/// C++ passes and returns `std::complex<long double>` in another way than Fortran does its like.
fn fits_registers(element: Element) -> bool {
    !matches!(element, Element::Complex(10..) | Element::Untyped)
}

impl Gatherer<'_> {
    /// With `-ff2c`, not even a `bind(c)` function returns these as C expects.
    pub fn can_return(&self, element: Element) -> bool {
        fits_registers(element)
            && !(self.plan.target.is_f2c && matches!(element, Element::Real(4) | Element::Complex(_)))
    }

    /// Whether the procedure finds its `value` arguments where C puts them.
    pub fn finds_its_values(&self, procedure: &Procedure) -> bool {
        let values = procedure.arguments.iter().map(|it| Element::of(&it.ty).filter(|_| it.is_value));
        self.plan.target.misplaced_values(values).is_empty()
    }

    /// The signature of the procedure itself, if C can call it, or be called as it, without a shim.
    pub fn direct(&mut self, procedure: &Procedure, place: &str) -> Option<Signature> {
        if !self.finds_its_values(procedure) {
            return None;
        }
        let convention = if procedure.label.is_some() { Convention::C } else { Convention::Fortran };
        let is_c = convention == Convention::C;
        let mut signature = Signature { convention, ..Signature::default() };
        for argument in procedure.arguments.iter().filter(|argument| argument.ty != Type::Label) {
            let is_plain = holding(argument) == Holding::Plain;
            if argument.is_coarray || (argument.is_optional && (argument.is_value || !is_c)) {
                return None;
            }
            let form = match (&argument.ty, &argument.shape) {
                (Type::Procedure(called), _) if is_plain => {
                    let id = self.callback(procedure, argument, called, place).ok()?;
                    let is_direct = |id: usize| self.plan.callbacks[id].signature.convention != Convention::Shim;
                    id.is_none_or(is_direct).then_some(Form::Callback(id))?
                }
                (Type::Derived(id), Shape::Scalar) if is_c && is_plain && !argument.is_value => {
                    let class = self.class(id).ok().filter(|&class| self.plan.classes[class].is_struct())?;
                    Form::Object(class, Holding::Plain)
                }
                (Type::Character(_, Length::Assumed | Length::Deferred), _) if is_c => return None,
                (ty, shape) => match (Element::of(ty)?, shape) {
                    (element, Shape::Colons(_) | Shape::AnyRank) if is_c && !element.is_wide_logical() => {
                        Form::Described(element, shape.rank(), holding(argument))
                    }
                    _ if !is_plain => return None,
                    (_, Shape::Colons(_) | Shape::AnyRank) => return None,
                    (Element::Text, _) if argument.is_value => is_c.then_some(Form::Value(Element::Text))?,
                    (element, _) if argument.is_value => {
                        (*shape == Shape::Scalar && fits_registers(element)).then_some(Form::Value(element))?
                    }
                    (Element::Text, Shape::Scalar) => Form::Text,
                    (element, Shape::Scalar) if element != Element::Untyped => Form::Reference(element),
                    (element, _) => Form::Array(element, extents(shape)),
                },
            };
            signature.parameters.push(parameter(form, argument));
        }
        if procedure.arguments.iter().any(|argument| argument.ty == Type::Label) {
            let kind = if self.plan.target.vendor == Compiler::Gfortran { 4 } else { 8 };
            let chosen = Variable { ty: Type::Integer(kind), ..Variable::default() };
            signature.result = Some(result(Form::Value(Element::Integer(kind)), &chosen));
        }
        if let Some(value) = &procedure.result {
            let form = match (Element::of(&value.ty)?, &value.ty) {
                _ if value.shape != Shape::Scalar || holding(value) != Holding::Plain => return None,
                (element, _) if is_c => self.can_return(element).then_some(Form::Value(element))?,
                (_, Type::Character(_, Length::Assumed | Length::Given(Expression::Integer(_)))) => Form::Text,
                // Flang returns `type(c_ptr)` as it does any other derived type.
                (Element::Text | Element::Pointer | Element::FunctionPointer, _) => return None,
                (element, _) => self.can_return(element).then_some(Form::Value(element))?,
            };
            signature.result = Some(result(form, value));
        }
        Some(signature)
    }

    /// `may_omit` is for a procedure whose interface the shim imports, and need not write out.
    pub fn through_shim(&mut self, procedure: &Procedure, place: &str, may_omit: bool) -> Crossing<Signature> {
        let mut signature = Signature::default();
        for argument in &procedure.arguments {
            let form = match &argument.ty {
                Type::Procedure(_) if argument.is_pointer && argument.intent == Intent::Out => {
                    Err("hands back a procedure pointer".into())
                }
                Type::Procedure(called) => self.callback(procedure, argument, called, place).map(Form::Callback),
                _ => self.argument_form(argument),
            };
            let name = &argument.name;
            match form {
                Ok(form) => signature.parameters.push(parameter(form, argument)),
                Err(reason) if may_omit && argument.is_optional => {
                    signature.omissions.push(format!("`{name}` is always absent, since it {reason}"));
                }
                Err(reason) => return Err(format!("`{name}` {reason}")),
            }
        }
        let values =
            signature.parameters.iter().map(|it| if let Form::Value(value) = it.form { Some(value) } else { None });
        for at in self.plan.target.misplaced_values(values) {
            signature.parameters[at].form = Form::Reference(Element::Complex(8));
        }
        if signature.parameters.iter().filter(|it| it.needs_branch(self.plan.target.vendor)).count() > MOST_BRANCHES {
            return Err(format!(
                "more than {MOST_BRANCHES} of its optional arguments are values, pointers or allocatables"
            ));
        }
        if let Some(value) = &procedure.result {
            let form = self.result_form(value).map_err(|reason| format!("its result {reason}"))?;
            signature.result = Some(result(form, value));
        }
        Ok(signature)
    }

    fn argument_form(&mut self, argument: &Variable) -> Crossing<Form> {
        let holding = holding(argument);
        let is_in = argument.intent == Intent::In || argument.is_value;
        let is_out = argument.intent == Intent::Out;
        if argument.is_coarray {
            return Err("is a coarray".into());
        }
        Ok(match (&argument.ty, &argument.shape) {
            (Type::Derived(id) | Type::Class(id), Shape::Scalar) => {
                let class = self.class(id)?;
                if self.plan.classes[class].is_struct() && holding != Holding::Plain && !is_in && !is_out {
                    return Err("is a bind(c) struct that the procedure may replace".into());
                }
                Form::Object(class, holding)
            }
            (Type::Derived(id) | Type::Class(id), shape) => {
                let class = self.class_of_array(id, shape, holding)?;
                match holding {
                    Holding::Pointer if !is_out => return Err("is a pointer to an array of a derived type".into()),
                    Holding::Allocatable if matches!(argument.ty, Type::Class(_)) => {
                        return Err("is an allocatable polymorphic array".into());
                    }
                    _ => Form::Objects(class, if is_in { Holding::Plain } else { holding }),
                }
            }
            (Type::Unlimited, Shape::Scalar)
                if !is_out && (holding == Holding::Plain || is_in && argument.is_pointer) =>
            {
                Form::Any
            }
            (Type::Unlimited, shape)
                if holding == Holding::Plain && matches!(shape.rank(), Some(1..=MOST_ANY_RANK)) =>
            {
                Form::Any
            }
            (Type::Unlimited, _) => {
                return Err("is class(*), and of assumed rank or of a type that the procedure chooses".into());
            }
            (Type::Character(_, Length::Assumed), _)
                if holding != Holding::Plain && !(is_out && argument.is_allocatable) =>
            {
                return Err("is an allocatable or a pointer whose length the caller chooses".into());
            }
            (ty, shape) => match (element(ty)?, shape, holding) {
                (Element::Text, Shape::Scalar, Holding::Plain) => Form::Text,
                (Element::Text, Shape::Scalar, Holding::Allocatable) if is_in => Form::Text,
                (Element::Text, Shape::Scalar, Holding::Allocatable) => Form::NewText,
                (Element::Text, Shape::Scalar, Holding::Pointer) if is_out => Form::NewText,
                (element, Shape::Scalar | Shape::Colons(_), Holding::Pointer) if element.is_converted() && is_out => {
                    Form::Described(element, shape.rank(), Holding::Allocatable)
                }
                (Element::Text | Element::Logical(2..), _, Holding::Pointer) => {
                    return Err("is a pointer to characters or logicals".into());
                }
                (Element::Logical(2..), Shape::AnyRank, _) => return Err("is a logical array of assumed rank".into()),
                (Element::Untyped, Shape::Scalar, _) => Form::Array(Element::Untyped, Vec::new()),
                (element, Shape::Scalar, Holding::Plain) => {
                    let element = if element.is_wide_logical() { Element::Logical(1) } else { element };
                    let is_value = is_in && !argument.is_optional && !argument.is_target && fits_registers(element);
                    if is_value { Form::Value(element) } else { Form::Reference(element) }
                }
                (element, Shape::Explicit(_), _) => Form::Array(element, extents(shape)),
                (_, Shape::AnyRank, Holding::Allocatable | Holding::Pointer) => {
                    return Err("is an allocatable or a pointer of assumed rank".into());
                }
                (element, shape, holding) => Form::Described(element, shape.rank(), holding),
            },
        })
    }

    pub fn setter_parameter(&mut self, value: &Variable) -> Crossing<Parameter> {
        Ok(parameter(self.argument_form(value)?, value))
    }

    pub fn class_of_array(&mut self, id: &Id, shape: &Shape, holding: Holding) -> Crossing<usize> {
        let class = self.class(id)?;
        if self.plan.classes[class].is_abstract && holding != Holding::Pointer {
            Err("is an array of an abstract type".into())
        } else if shape.rank() != Some(1) && (holding != Holding::Plain || !matches!(shape, Shape::Explicit(_))) {
            Err("is an array of a derived type with more than one dimension".into())
        } else {
            Ok(class)
        }
    }

    pub fn result_form(&mut self, value: &Variable) -> Crossing<Form> {
        let owned = if value.is_pointer { Holding::Pointer } else { Holding::Allocatable };
        Ok(match (&value.ty, &value.shape) {
            (Type::Derived(id), Shape::Scalar) if !value.is_pointer => Form::Object(self.class(id)?, Holding::Plain),
            (Type::Derived(id) | Type::Class(id), Shape::Scalar) => Form::Object(self.class(id)?, owned),
            (Type::Class(_), _) if !value.is_pointer => return Err("is a polymorphic array".into()),
            (Type::Derived(id) | Type::Class(id), shape) => {
                Form::Objects(self.class_of_array(id, shape, owned)?, owned)
            }
            (Type::Procedure(_), _) => return Err("is a procedure pointer".into()),
            (Type::Unlimited, _) => return Err("is class(*)".into()),
            (Type::Character(_, Length::Assumed), _) if !value.is_parameter => {
                return Err("is a string whose length the caller chooses".into());
            }
            (ty, shape) => match (element(ty)?, shape) {
                (Element::Text, Shape::Scalar) => Form::NewText,
                (Element::Logical(_), Shape::Scalar) if !value.is_pointer => Form::Value(Element::Logical(1)),
                (element, Shape::Scalar) if !value.is_pointer && self.can_return(element) => Form::Value(element),
                (element, Shape::Scalar) if !value.is_pointer => Form::Reference(element),
                (element @ (Element::Text | Element::Logical(2..)), _) => {
                    Form::Described(element, shape.rank(), Holding::Allocatable)
                }
                (element, _) => Form::Described(element, shape.rank(), owned),
            },
        })
    }
}

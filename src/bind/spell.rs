//! Declarations in Fortran, and the notes that stand above a function in every language.

use super::plan::{Action, Form, Holding, Parameter, Plan, Routine};
use crate::fortran_mod::{Expression, Id, Intent, Length, Shape, Type, Variable};

/// How the names in a declaration are written.
pub trait Dialect {
    fn argument(&self, name: &str) -> String {
        name.to_owned()
    }

    fn derived_type(&self, id: &Id) -> String {
        id.name.clone()
    }

    fn unknown(&self) -> String {
        "...".into()
    }

    fn expression(&self, expression: &Expression) -> String {
        let operand = |it: &Expression| match it {
            Expression::Binary(..) | Expression::Integer(..0) => format!("({})", self.expression(it)),
            _ => self.expression(it),
        };
        match expression {
            Expression::Integer(value) => value.to_string(),
            Expression::Argument(name) => self.argument(name),
            Expression::Binary(operator @ ("+" | "-"), left, right) => {
                format!("{} {operator} {}", self.expression(left), operand(right))
            }
            Expression::Binary(operator, left, right) => format!("{}{operator}{}", operand(left), operand(right)),
            Expression::Call(name, arguments) => {
                format!("{name}({})", arguments.iter().map(|it| self.expression(it)).collect::<Vec<_>>().join(", "))
            }
            Expression::Designator(..) | Expression::Unknown => self.unknown(),
        }
    }

    /// An expression that is known in part is as good as unknown.
    fn whole(&self, expression: &Expression) -> String {
        if expression.is_known() { self.expression(expression) } else { self.unknown() }
    }

    /// Another spelling for the kinds of numbers.
    fn numeric(&self, _: &Type) -> Option<String> {
        None
    }

    fn ty(&self, ty: &Type) -> String {
        if let Some(spelt) = self.numeric(ty) {
            return spelt;
        }
        match ty {
            Type::Integer(kind) => format!("integer({kind})"),
            Type::Real(kind) => format!("real({kind})"),
            Type::Complex(kind) => format!("complex({kind})"),
            Type::Logical(kind) => format!("logical({kind})"),
            Type::Character(kind, length) => {
                let length = match length {
                    Length::Assumed => "*".into(),
                    Length::Deferred => ":".into(),
                    Length::Given(length) => self.whole(length),
                };
                if *kind == 1 { format!("character({length})") } else { format!("character({length}, kind={kind})") }
            }
            Type::Derived(id) => format!("type({})", self.derived_type(id)),
            Type::Class(id) => format!("class({})", self.derived_type(id)),
            Type::CPointer => "type(c_ptr)".into(),
            Type::CFunctionPointer => "type(c_funptr)".into(),
            Type::Assumed => "type(*)".into(),
            Type::Unlimited => "class(*)".into(),
            Type::Procedure(it) => if it.is_implicit { "external" } else { "procedure" }.into(),
            Type::Label | Type::Other(_) | Type::Unknown => self.unknown(),
        }
    }

    fn shape(&self, shape: &Shape) -> String {
        match shape {
            Shape::Scalar => String::new(),
            Shape::AnyRank => "(..)".into(),
            Shape::Colons(rank) => format!("({})", vec![":"; *rank].join(", ")),
            Shape::Explicit(all) => {
                let dimensions = all.iter().map(|bounds| {
                    let upper = bounds.upper.as_ref().map_or("*".into(), |upper| self.whole(upper));
                    if bounds.lower == Expression::Integer(1) {
                        upper
                    } else {
                        format!("{}:{upper}", self.whole(&bounds.lower))
                    }
                });
                format!("({})", dimensions.collect::<Vec<_>>().join(", "))
            }
        }
    }

    fn declaration(&self, variable: &Variable) -> String {
        let (ty, name) = (self.ty(&variable.ty), self.argument(&variable.name));
        format!("{ty}{} :: {name}{}", attributes(variable), self.shape(&variable.shape))
    }
}

/// For people to read.
struct Plain;

impl Dialect for Plain {}

pub fn ty(ty: &Type) -> String {
    Plain.ty(ty)
}

pub fn declaration(variable: &Variable) -> String {
    Plain.declaration(variable)
}

pub fn intent(intent: Intent) -> &'static str {
    match intent {
        Intent::In => ", intent(in)",
        Intent::Out => ", intent(out)",
        Intent::InOut => ", intent(inout)",
        Intent::Unstated => "",
    }
}

pub fn attributes(variable: &Variable) -> String {
    let flags = [
        (variable.is_value, ", value"),
        (variable.is_optional, ", optional"),
        (variable.is_allocatable, ", allocatable"),
        (variable.is_pointer, ", pointer"),
        (variable.is_contiguous, ", contiguous"),
        (variable.is_target, ", target"),
        (variable.is_protected, ", protected"),
        (variable.is_parameter, ", parameter"),
    ];
    flags.iter().filter(|(is_set, _)| *is_set).fold(intent(variable.intent).to_owned(), |all, (_, word)| all + word)
}

/// What a routine does, in one line.
pub fn title(routine: &Routine) -> String {
    match (&routine.action, &routine.declared.result) {
        (Action::Get(_), _) => format!("Gives {}.", routine.fortran),
        (Action::Set(_), _) => format!("Sets {}.", routine.fortran),
        (Action::Measure { .. }, _) => "Gives a size that the declaration of an argument refers to.".into(),
        _ if routine.is_array_form => format!("Applies {} to each element of arrays of one size.", routine.fortran),
        (_, Some(_)) => format!("The function {}.", routine.fortran),
        _ => format!("The subroutine {}.", routine.fortran),
    }
}

/// All that is said of a routine below its title.
pub fn notes(plan: &Plan, routine: &Routine, is_whole: bool) -> Vec<String> {
    [Vec::from_iter(routine.comment.clone()), declarations(routine, is_whole), warnings(plan, routine)].concat()
}

/// The declarations of a routine's arguments. Unless `is_whole`, only those that say more than a prototype does.
fn declarations(routine: &Routine, is_whole: bool) -> Vec<String> {
    if let Action::Get(place) | Action::Set(place) = &routine.action {
        let is_plain = place.variable.shape == Shape::Scalar && !matches!(place.variable.ty, Type::Character(..));
        return Vec::from_iter((is_whole || !is_plain).then(|| declaration(&place.variable)));
    }
    let says_more = |it: &&Parameter| match it.form {
        Form::Value(_) | Form::Reference(_) | Form::Object(_, Holding::Plain) | Form::Callback(_) => it.is_optional(),
        Form::Text => it.is_optional() || it.length().is_some_and(|length| *length != Expression::Integer(1)),
        _ => true,
    };
    let line = |it: &Parameter| match routine.argument_comments.get(it.name()) {
        Some(comment) => Some(format!("{}  ! {comment}", declaration(&it.declared))),
        None => (is_whole || says_more(&it)).then(|| declaration(&it.declared)),
    };
    let mut lines: Vec<String> = routine.signature.all().skip(routine.owner.iter().len()).filter_map(line).collect();
    if routine.declared.arguments.iter().any(|argument| argument.ty == Type::Label) {
        lines.push("The result is the number of the alternate return taken, or 0.".into());
    }
    lines
}

/// What is guessed, unknown or left out.
fn warnings(plan: &Plan, routine: &Routine) -> Vec<String> {
    let guess = |it: &Parameter| match (&it.form, &it.declared.ty) {
        (Form::Callback(None), _) => Some(format!("Nothing tells what `{}` takes.", it.name())),
        (Form::Callback(Some(id)), Type::Procedure(called)) if called.is_implicit => {
            let names: Vec<&str> = plan.callbacks[*id].signature.parameters.iter().map(Parameter::name).collect();
            Some(format!("`{}` has no interface; the sources call it with ({}).", it.name(), names.join(", ")))
        }
        _ if routine.signature.has_unknown_length(it) => {
            Some(format!("In C and C++, give `{}` strings of just the length that the library declares.", it.name()))
        }
        _ => None,
    };
    let omissions = routine.signature.omissions.iter().map(|omission| format!("{omission}."));
    routine.signature.parameters.iter().filter_map(guess).chain(omissions).collect()
}
